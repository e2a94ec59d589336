#include <assert.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/wording/endings.h"
#include "model/provider.h"
#include "node/linux/supervisor/attempt/meter.h"
#include "node/linux/supervisor/container/container.h"
#include "node/linux/supervisor/linger.h"
#include "node/linux/supervisor/sleep/job_processes.h"
#include "node/linux/supervisor/sleep/sleep.h"
#include "node/linux/supervisor/step/step.h"

/* A client that takes its output slowly holds the job's resources no longer than this. */
static const int64_t slow_client_ms = 2000;
/* Processes that are not our descendants end without our being told, so we look this often. */
static const int64_t longest_pause_ms = 100;

static sigset_t mask_signals(int how)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigprocmask(how, &watched, NULL);
    return watched;
}

int watch_init(struct supervisor *self, int control, int listener, struct error *err)
{
    self->control = control;
    self->report = self->awaited = -1;
    self->deadlines = deadlines_begin(clock_steady_ms());
    self->sample_ms = UNLIMITED;
    result_cleanup(&self->result);
    attachment_init(&self->attachment, listener);
    sigset_t watched = mask_signals(SIG_BLOCK);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    self->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    return self->signals < 0 ? fail_errno(err, "cannot watch for signals") : 0;
}

void watch_cleanup(struct supervisor *self)
{
    fd_cleanup(&self->control);
    fd_cleanup(&self->signals);
    buf_cleanup(&self->orders);
    buf_cleanup(&self->start_error);
    result_cleanup(&self->result);
    mask_signals(SIG_UNBLOCK);
}

/* Each process gets it once, and one that has left the job's cgroup is still a descendant. */
static void signal_job(struct supervisor *self, int signal)
{
    if (self->inherited.count && !self->cgroup)
        return job_processes_signal(self, signal);
    bool passed_on = container_signal(self->container, signal);
    /* Sent from outside too, it would reach the proxies and the runtime, and each would pass it on
     * again. */
    if (passed_on && signal != SIGKILL && signal != SIGSTOP && signal != SIGCONT)
        return;
    if (self->leads && !self->cgroup)
        steps_order(self->name, &(struct order){ .signal = signal });
    job_cgroup_signal(self->cgroup, signal);
    if (signal == SIGKILL || job_cgroup_is_empty(self->cgroup))
        descendants_signal(signal);
    /* A container's own cgroup goes when it is killed, so that waits until its use has been read.
     */
    if (signal != SIGKILL)
        job_cgroup_signal(self->container_cgroup, signal);
}

static void signal_target(struct supervisor *self, enum signal_target target, int signal)
{
    /* Only a wake may let it run, since its cards and cores may be lent. */
    if (signal == SIGCONT && !sleep_is_awake(self))
        return;
    if (target == TO_STEPS)
        steps_order(self->name, &(struct order){ .signal = signal });
    else if (target == TO_ALL_PROCESSES)
        signal_job(self, signal);
    else if (self->is_job && self->pid)
        kill(self->pid, signal);
}

static void perform(struct supervisor *self, struct actions actions)
{
    for (const struct action *action = actions.items; action < actions.items + actions.count;
         action++) {
        switch (action->kind) {
        case ACTION_SET_OUTCOME:
            result_set_outcome(&self->result, action->outcome, action->why);
            sleep_end(self);
            break;
        case ACTION_SIGNAL:
        case ACTION_WARN:
            signal_target(self, action->target, (int)action->signal);
            break;
        case ACTION_SUSPEND:
            signal_job(self, SIGSTOP);
            break;
        case ACTION_RESUME:
            signal_target(self, TO_ALL_PROCESSES, SIGCONT);
            break;
        case ACTION_STOP_STEPS:
            if (self->leads)
                steps_order(self->name,
                            &(struct order){ true, action->grace_s, .signalled = true });
            break;
        case ACTION_TERMINATE:
            signal_job(self, (int)action->signal);
            /* For processes that someone else has stopped. */
            signal_job(self, SIGCONT);
            break;
        case ACTION_KILL:
            /* A step that came during the grace has had no order, and would await its client. */
            if (self->leads && self->result.outcome)
                steps_order(self->name, &(struct order){ .stop = true, .signalled = true });
            signal_job(self, SIGKILL);
            break;
        }
    }
}

static struct observation observe(const struct supervisor *self)
{
    return (struct observation){
        .now_ms = clock_steady_ms(),
        .has_outcome = self->result.outcome,
        .program_runs =
            self->launch.program.idle || (self->is_job && self->pid && self->report < 0),
        .finishing = self->finishing,
        .client_deadline_ms = self->attachment.give_up_ms,
    };
}

void watch_stop(struct supervisor *self, const char *outcome, const char *why, int64_t grace_s)
{
    perform(self, deadlines_stop(&self->deadlines, observe(self), outcome, why, grace_s));
}

static void obey(void *context, const struct order *order)
{
    struct supervisor *self = context;
    if (order->step_began_ms)
        meter_add_step(self, order);
    perform(self, deadlines_obey(&self->deadlines, observe(self), order));
    if (order->time_limit_s)
        sleep_note_deadlines(self);
    if (order->sleep.number && self->leads)
        sleep_obey(self, &order->sleep);
}

static void read_orders(struct supervisor *self)
{
    /* A shell's or a step's watcher holds the FIFO's writing end. It gets no orders by that, but is
     * woken when the job's supervisor has gone. */
    if (orders_read(self->control, &self->orders, obey, self))
        return;
    fd_cleanup(&self->control);
    watch_stop(self, OUTCOME_STOPPED, NULL, 0);
}

static void read_report(struct supervisor *self)
{
    if (self->report < 0)
        return;
    ssize_t got = read(self->report, buf_reserve(&self->start_error, KIB), KIB);
    buf_truncate(&self->start_error, MAX(got, 0));
    fd_cleanup(&self->report);
    /* On a full disk the job runs all the same, but no step or shell can join it. */
    if (got == 0 && self->is_job && self->pid)
        spool_note(self->name, "pid", format_label("%d", self->pid).text, &(struct error){ 0 });
}

int watch_take_signal(struct supervisor *self)
{
    struct signalfd_siginfo info;
    return read(self->signals, &info, sizeof info) > 0 ? (int)info.ssi_signo : 0;
}

static void reap(struct supervisor *self)
{
    if (watch_take_signal(self) == SIGTERM)
        watch_stop(self, OUTCOME_LOST,
                   getenv(PILOT_VARIABLE) ? PILOT_ENDED : words_of(ended_supervisor_told),
                   self->deadlines.terms.kill_grace_s);
    int status;
    pid_t pid;
    for (struct rusage use; (pid = wait4(-1, &status, WNOHANG, &use)) > 0;) {
        timeradd(&use.ru_utime, &use.ru_stime, &use.ru_utime);
        self->reaped_cpu_us += use.ru_utime.tv_sec * INT64_C(1000000) + use.ru_utime.tv_usec;
        self->reaped_system_us += use.ru_stime.tv_sec * INT64_C(1000000) + use.ru_stime.tv_usec;
        self->reaped_peak_bytes = MAX(self->reaped_peak_bytes, use.ru_maxrss * KIB);
        sleep_note_exit(self, pid);
        if (pid == self->runtime_pid)
            self->runtime_pid = 0;
        if (pid != self->pid)
            continue;
        self->pid = 0;
        self->status = status;
        read_report(self);
    }
    self->has_children = pid == 0;
}

/* Acts on the deadlines that have passed, and returns the next. */
static int64_t keep_time(struct supervisor *self)
{
    if (!self->result.outcome && clock_steady_ms() >= self->sample_ms)
        meter_sample(self);
    struct observation seen = observe(self);
    if (deadlines_need_heard_ms(&self->deadlines, seen))
        seen.heard_ms = spool_heard_ms();
    perform(self, deadlines_check(&self->deadlines, seen));
    int64_t next_ms = deadlines_next_ms(&self->deadlines, observe(self));
    if (self->result.outcome)
        return next_ms;
    int64_t sleep_ms = sleep_keep_time(self);
    return MIN(MIN(next_ms, sleep_ms), self->sample_ms);
}

/* Waits for one thing to happen, but not past `until_ms`. */
static void wait_once(struct supervisor *self, int64_t until_ms)
{
    enum { SIGNALS = ATTACHMENT_POLL_COUNT, CONTROL, REPORT, AWAITED, ALARM, COUNT };
    bool was_stopped = self->result.outcome;
    int64_t next_ms = keep_time(self);
    /* If the job has just been stopped, the caller may be waiting for nothing else. */
    int64_t left_ms =
        !was_stopped && self->result.outcome ? 0 : MIN(next_ms, until_ms) - clock_steady_ms();
    struct pollfd fds[COUNT] = {
        [SIGNALS] = { self->signals, POLLIN },
        [CONTROL] = { self->control, POLLIN },
        [REPORT] = { self->report, POLLIN },
        [AWAITED] = { self->awaited, POLLIN },
    };
    fds[ALARM].fd =
        self->result.outcome ? -1 : job_cgroup_alarm(meter_cgroup(self), &fds[ALARM].events);
    attachment_prepare_poll(&self->attachment, fds);
    poll(fds, COUNT, (int)MAX(MIN(left_ms, INT32_MAX), 0));
    if (fds[ALARM].revents)
        meter_check_memory(self);
    if (fds[REPORT].revents)
        read_report(self);
    if (fds[AWAITED].revents) {
        self->runtime_pid = self->pid;
        self->pid = self->status = 0;
        self->has_children = true;
        read_report(self);
    }
    if (fds[SIGNALS].revents)
        reap(self);
    if (fds[CONTROL].revents)
        read_orders(self);
    attachment_handle_poll(&self->attachment, fds);
}

int watch_run(struct supervisor *self, struct process_plan *plan, struct error *err)
{
    assert(!self->pid);
    buf_truncate(&self->start_error, 0);
    self->is_alone = false;
    /* Nothing starts on a lease that has already run out. */
    if (!self->finishing && deadlines_need_heard_ms(&self->deadlines, observe(self)))
        keep_time(self);
    if (self->result.outcome && !self->finishing) {
        process_plan_close(plan);
        return fail(err, -ECANCELED, "%s", words_of(ended_stopped));
    }
    pid_t pid = process_start(plan, &self->report, err);
    process_plan_close(plan);
    TRY(pid);
    self->awaited = plan->ready ?: -1;
    for (self->pid = pid; self->pid;)
        wait_once(self, UNLIMITED);
    self->awaited = -1;
    if (self->start_error.length)
        return fail(err, -ENOEXEC, "%s", self->start_error.data);
    return process_exit_code(self->status);
}

int watch_run_tool(struct supervisor *self, struct process_plan *plan, const char *what,
                   struct buf *output, struct error *err)
{
    AUTO(fd) int collected = memfd_create("output", MFD_CLOEXEC);
    for (int stream = 1; stream < 3; stream++)
        if (plan->fds[stream] < 0)
            plan->fds[stream] = fcntl(collected, F_DUPFD_CLOEXEC, 0);
    deadlines_begin_tool(&self->deadlines, observe(self), plan->tool_limit);
    int status = watch_run(self, plan, err);
    deadlines_end_tool(&self->deadlines);
    if (status < 0)
        return fail_wrap(err, status, "%s", what);
    return tool_check(what, status, collected, output, err);
}

void watch_idle(struct supervisor *self)
{
    struct channel *channel = &self->attachment.channel;
    struct linger linger = { 0 };
    for (struct frame frame; !self->result.outcome;) {
        if (self->container && !self->runtime_pid) {
            meter_check_memory(self);
            return watch_stop(self, OUTCOME_LOST, words_of(ended_with_container), 0);
        }
        int64_t look_ms = linger_look(&linger, self);
        if (!look_ms) {
            self->result.exit_code = 0;
            return result_set_outcome(&self->result, OUTCOME_EXITED, NULL);
        }
        if (!channel_peek(channel, &frame)) {
            wait_once(self, look_ms);
            continue;
        }
        if (frame.type == FRAME_END && frame.length == 2) {
            self->result.exit_code = (unsigned char)frame.data[0];
            self->result.signal = frame.data[1] ?: NONE;
            result_set_outcome(&self->result, OUTCOME_EXITED, NULL);
        }
        channel_consume(channel);
    }
}

void watch_pause(struct supervisor *self, int64_t duration_ms)
{
    for (int64_t until_ms = clock_steady_ms() + duration_ms; clock_steady_ms() < until_ms;)
        wait_once(self, until_ms);
}

void watch_await_children(struct supervisor *self)
{
    while (self->has_children && !self->result.outcome)
        wait_once(self, UNLIMITED);
}

void watch_await_runtime(struct supervisor *self, int64_t patience_ms)
{
    int64_t until_ms = clock_steady_ms() + patience_ms;
    while (self->runtime_pid && clock_steady_ms() < until_ms)
        wait_once(self, until_ms);
}

/* Finding them reads the whole spool. Those of a supervisor that has died have let go of its FIFO.
 */
static bool has_steps(const struct supervisor *self)
{
    return self->leads && (self->has_taken_over || linger_has_watchers(self)) &&
           steps_are_running(self->name);
}

static void press_stragglers(struct supervisor *self, int64_t *pause_ms)
{
    perform(self, deadlines_end_stragglers(&self->deadlines, observe(self)));
    wait_once(self, clock_steady_ms() + *pause_ms);
    *pause_ms = MIN(2 * *pause_ms, longest_pause_ms);
}

/* Once the grace is over, the runtime's process is killed, and the container's end does the rest.
 */
static void empty_container(struct supervisor *self)
{
    int64_t pause_ms = 1;
    while (self->runtime_pid && (container_is_busy(self->container) || has_steps(self)))
        press_stragglers(self, &pause_ms);
    container_close(self);
    /* What is outside it has had no signal yet, and needs no long grace. */
    deadlines_note_all_gone(&self->deadlines);
}

void watch_end_stragglers(struct supervisor *self)
{
    sleep_end(self);
    if (self->is_alone)
        return;
    if (!self->launch.program.idle)
        deadlines_skip_notice(&self->deadlines);
    if (self->container && self->leads)
        empty_container(self);
    for (int64_t pause_ms = 1;
         self->has_children || !job_cgroup_is_empty(self->cgroup) || has_steps(self);)
        press_stragglers(self, &pause_ms);
    /* The last steps may have reported their use just as they went. */
    while (self->leads && poll(&(struct pollfd){ self->control, POLLIN }, 1, 0) > 0)
        read_orders(self);
    self->is_alone = true;
    deadlines_note_all_gone(&self->deadlines);
}

void watch_await_attach(struct supervisor *self, bool terminal)
{
    const struct attachment *attachment = &self->attachment;
    while (attachment->wanted && !self->result.outcome &&
           (terminal ? !channel_peek(&attachment->channel, &(struct frame){ 0 })
                     : attachment->client < 0))
        wait_once(self, UNLIMITED);
}

void watch_await_client(struct supervisor *self)
{
    struct attachment *attachment = &self->attachment;
    /* The job's resources are held for a client that may come back, but not for one that is slow.
     */
    int64_t release_ms = clock_steady_ms() + slow_client_ms;
    for (int64_t until_ms; !attachment_finish(attachment); wait_once(self, until_ms)) {
        int64_t now_ms = clock_steady_ms();
        until_ms = MIN(attachment->give_up_ms, self->deadlines.give_up_ms);
        if (now_ms >= until_ms)
            return;
        if (attachment->client < 0)
            release_ms = now_ms + slow_client_ms;
        if (now_ms >= release_ms)
            fd_cleanup(&self->control);
        else
            until_ms = MIN(until_ms, release_ms);
    }
}
