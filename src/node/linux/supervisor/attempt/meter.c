#include "node/linux/supervisor/attempt/meter.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/wording/endings.h"
#include "node/linux/supervisor/container/container.h"
#include "node/linux/supervisor/proc.h"
#include "node/linux/supervisor/sleep/job_processes.h"
#include "node/linux/supervisor/sleep/sleep.h"
#include "node/linux/supervisor/step/step.h"
#include "node/sampler.h"

struct meter {
    struct sampler sampler;
    int64_t idle_since_ms, earlier_cpu_ms;
    bool warned;
    /* Of the steps that have ended, for want of a cgroup. */
    int64_t steps_cpu_ms, steps_peak_bytes, last_step_ended_ms;
    bool missed_steps; /* some ran side by side, and no sample saw them */
    /* The last reading of a container's own cgroup, which goes with the container. */
    bool has_left_container;
    struct usage_reading in_container;
};

static struct usage_reading read_job(const struct supervisor *self, bool running);

struct job_cgroup *meter_cgroup(const struct supervisor *self)
{
    return self->container_cgroup ?: self->cgroup;
}

static int64_t next_sample_ms(const struct supervisor *self)
{
    return clock_steady_ms() + MAX(self->launch.sample_interval_s, 1) * 1000;
}

void meter_start(struct supervisor *self)
{
    int64_t now_ms = clock_steady_ms();
    self->meter = NEW(struct meter);
    *self->meter = (struct meter){ sampler_begin(now_ms), .idle_since_ms = now_ms };
    self->sample_ms = next_sample_ms(self);
    /* Unpacking its files and readying its image are not its own work. */
    if (self->launch.request.portable)
        self->meter->earlier_cpu_ms = read_job(self, false).cpu_ms;
}

void meter_add_step(struct supervisor *self, const struct order *report)
{
    struct meter *meter = self->meter;
    if (!meter)
        return;
    meter->steps_cpu_ms += report->step_cpu_ms;
    meter->steps_peak_bytes = MAX(meter->steps_peak_bytes, report->step_memory_bytes);
    if (report->step_began_ms < meter->last_step_ended_ms &&
        report->step_began_ms >= meter->sampler.sampled_ms)
        meter->missed_steps = true;
    meter->last_step_ended_ms = clock_steady_ms();
}

static struct usage_reading read_reaped(const struct supervisor *self)
{
    const struct meter *meter = self->meter;
    return (struct usage_reading){ self->reaped_cpu_us / 1000 + meter->steps_cpu_ms, 0,
                                   MAX(self->reaped_peak_bytes, meter->steps_peak_bytes) };
}

/* With no cgroup to ask. Memory that processes share is counted for each. */
static struct usage_reading read_processes(const struct supervisor *self)
{
    /* Among the fields that proc_read_stat() gives. */
    enum { FIRST_TIME = 11, LAST_TIME = 14, RESIDENT = 21 };
    struct usage_reading reading = read_reaped(self);
    AUTO(vec) pid_list ancestors = { 0 }, pids = { 0 };
    VEC_PUSH(&ancestors, getpid());
    steps_list_watchers(self->name, &ancestors);
    /* The fuller list takes longer to make. */
    if (self->sleeper || self->launch.reports_quiet)
        job_processes_list(self, &pids);
    else
        descendants_list_all(&ancestors, &pids);
    VEC_EACH(pid, &pids) {
        AUTO(strv) struct strv fields = { 0 };
        proc_read_stat(format_label("%d", *pid).text, &fields);
        for (size_t i = FIRST_TIME; i <= LAST_TIME && fields.count > RESIDENT; i++)
            reading.cpu_ms += strtoll(fields.items[i], NULL, 10) * 1000 / sysconf(_SC_CLK_TCK);
        if (fields.count > RESIDENT)
            reading.memory_bytes +=
                strtoll(fields.items[RESIDENT], NULL, 10) * sysconf(_SC_PAGESIZE);
    }
    return reading;
}

static struct usage_reading read_cgroup(const struct supervisor *self)
{
    return self->meter->has_left_container ? self->meter->in_container
                                           : job_cgroup_read(meter_cgroup(self));
}

/* Takes from the processes themselves what a cgroup's reading lacks. */
static struct usage_reading fill_gaps(const struct supervisor *self, struct usage_reading reading,
                                      bool running)
{
    /* Its processes are not our descendants, so what that cgroup does not tell stays unknown. */
    if (self->container_cgroup || self->meter->has_left_container)
        return reading;
    if (reading.cpu_ms != NONE && reading.memory_bytes != NONE &&
        (running || reading.peak_memory_bytes != NONE))
        return reading;
    struct usage_reading own = running ? read_processes(self) : read_reaped(self);
    return (struct usage_reading){
        reading.cpu_ms == NONE ? own.cpu_ms : reading.cpu_ms,
        reading.memory_bytes == NONE ? own.memory_bytes : reading.memory_bytes,
        reading.peak_memory_bytes == NONE ? own.peak_memory_bytes : reading.peak_memory_bytes
    };
}

static struct usage_reading read_job(const struct supervisor *self, bool running)
{
    return fill_gaps(self, read_cgroup(self), running);
}

/* NULL takes a warning back. Nothing waits for this to arrive, and the job goes on if it fails. */
static void send_warning(const struct supervisor *self, const char *text)
{
    if (fork() != 0)
        return;
    AUTO(buf) struct buf body = { 0 };
    struct api api = API_CLOSED;
    closefrom(STDERR_FILENO + 1);
    spool_point_api(&api);
    api.patience_ms = MINUTE_S * 1000;
    json_open(&body, NULL, '{');
    json_put_text(&body, "text", text);
    json_close(&body, '}');
    api_call(&api,
             &(struct api_call){ "PUT", format_label("/attempts/%s/warning", self->name).text,
                                 body.data },
             NULL, &(struct error){ 0 });
    _exit(0);
}

/* A reading that is missing counts as use. */
static void apply_idle_rule(struct supervisor *self, int64_t gpu_percent, int64_t now_ms)
{
    struct meter *meter = self->meter;
    struct idle_rule rule = self->launch.idle;
    if (rule.limit_s && (!rule.warning_s || rule.warning_s >= rule.limit_s))
        rule.warning_s = MAX(rule.limit_s / 2, 1);
    if (gpu_percent != 0 || self->deadlines.suspended) {
        if (meter->warned)
            send_warning(self, NULL);
        meter->idle_since_ms = now_ms;
        meter->warned = false;
    }
    int64_t idle_s = (now_ms - meter->idle_since_ms) / 1000;
    AUTO(buf) struct buf text = { 0 };
    if (meter->warned && rule.limit_s && idle_s >= rule.limit_s) {
        buf_puts(&text, phrase_of(ended_idle, .idle_s = rule.limit_s).text);
        watch_stop(self, OUTCOME_IDLE, text.data, self->launch.kill_grace_s);
    } else if (!meter->warned && rule.warning_s && idle_s >= rule.warning_s) {
        buf_puts(&text, rule.limit_s ? phrase_of(warning_idle_limit, .idle_s = rule.warning_s,
                                                 .limit_s = rule.limit_s)
                                           .text
                                     : phrase_of(warning_idle, .idle_s = rule.warning_s).text);
        send_warning(self, text.data);
        meter->warned = true;
    }
}

int64_t meter_memory_bytes(const struct supervisor *self)
{
    return MAX(read_job(self, true).memory_bytes, 0);
}

void meter_start_afresh(struct supervisor *self)
{
    int64_t now_ms = clock_steady_ms();
    self->sample_ms = next_sample_ms(self);
    apply_idle_rule(self, NONE, now_ms);
}

void meter_sample(struct supervisor *self)
{
    /* What its cards show meanwhile is their borrower's doing, or the driver's. */
    if (!sleep_is_awake(self)) {
        self->sample_ms = next_sample_ms(self);
        return;
    }
    struct usage_reading reading = read_job(self, true);
    struct gpu_reading gpus = job_gpus_read(self->gpus);
    sampler_add(&self->meter->sampler, &self->result, reading.cpu_ms - self->meter->earlier_cpu_ms,
                reading.memory_bytes, gpus);
    sampler_publish(self->name, &self->result);
    int64_t now_ms = clock_steady_ms();
    self->sample_ms = next_sample_ms(self);
    sleep_note_use(self, reading.cpu_ms, gpus.busy_percent);
    apply_idle_rule(self, gpus.busy_percent, now_ms);
}

void meter_check_memory(struct supervisor *self)
{
    if (!job_cgroup_is_out_of_memory(meter_cgroup(self)))
        return;
    struct usage_reading reading = job_cgroup_read(meter_cgroup(self));
    int64_t limit_bytes = launch_share(&self->launch)->memory_bytes;
    int64_t peak_bytes =
        reading.peak_memory_bytes == NONE ? limit_bytes : reading.peak_memory_bytes;
    const struct phrase why =
        phrase_of(ended_out_of_memory, .peak_bytes = peak_bytes, .limit_bytes = limit_bytes);
    /* What is left of a pipeline could go on to produce a wrong result. */
    watch_stop(self, OUTCOME_OUT_OF_MEMORY, why.text, 0);
}

void meter_leave_container(struct supervisor *self)
{
    if (self->meter && self->container_cgroup) {
        self->meter->in_container = read_job(self, false);
        self->meter->has_left_container = true;
    }
    self->container_cgroup = NULL;
}

/* Whether the peak in the result can be relied on. */
static bool has_whole_peak(const struct supervisor *self, int64_t kernels_peak_bytes)
{
    const struct result *result = &self->result;
    /* One that is well above ours was either file cache, or many processes between two samples. */
    if (kernels_peak_bytes != NONE)
        return kernels_peak_bytes <= result->peak_memory_bytes * 5 / 4 + 16 * MIB;
    return result->samples.count && !self->meter->missed_steps;
}

void meter_finish(struct supervisor *self)
{
    struct result *result = &self->result;
    struct usage_reading kernels = read_cgroup(self), reading = fill_gaps(self, kernels, false);
    result->run_ms = clock_steady_ms() - self->meter->sampler.began_ms;
    result->cpu_ms = MAX(result->cpu_ms, reading.cpu_ms - self->meter->earlier_cpu_ms);
    /* The controller adds that of the steps, from their own results. */
    if (!self->cgroup)
        result->cpu_ms -= self->meter->steps_cpu_ms;
    result->system_cpu_ms = kernels.system_cpu_ms;
    if (kernels.cpu_ms == NONE && !self->container)
        result->system_cpu_ms = self->reaped_system_us / 1000;
    result->system_cpu_ms = MIN(result->system_cpu_ms, result->cpu_ms);
    /* The kernel's peak counts file cache, which a job that reads a lot fills up to any limit. So
     * samples are believed first, beside the peak of its largest process. */
    bool trust_kernel = !result->samples.count || str_equal(result->outcome, OUTCOME_OUT_OF_MEMORY);
    /* A step's peak counts shared memory for each of its processes, and the kernel's does not. */
    int64_t largest_bytes =
        MAX(self->reaped_peak_bytes, MIN(self->meter->steps_peak_bytes, reading.peak_memory_bytes));
    if (self->container) {
        /* The runtime's own processes, and a pull, may have needed more than the job. */
        largest_bytes = container_use(self->container).peak_memory_bytes;
    }
    result->peak_memory_bytes = trust_kernel && reading.peak_memory_bytes != NONE
                                    ? reading.peak_memory_bytes
                                    : MAX(result->peak_memory_bytes, largest_bytes);
    result->use_is_whole = has_whole_peak(self, kernels.peak_memory_bytes);
}
