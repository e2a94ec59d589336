#include "model/advice.h"

#include <inttypes.h>

/* A shorter run is mostly start-up, so no advice is drawn from it. */
static const int64_t shortest_run_for_advice_s = 3;
/* Advice on CPUs leaves a quarter more than the job kept busy. */
static const int64_t cpu_headroom_milli = 1250;

static int64_t round_up(int64_t value, int64_t step)
{
    return MAX((value + step - 1) / step, 1) * step;
}

struct advice advice_for(const struct job_view *job, const struct result *use)
{
    struct advice advice = { 0 };
    if (use->cpu_ms == NONE || use->peak_memory_bytes == NONE || !job->shares.count)
        return advice;
    /* A job that slept through much of its time shows nothing of the time or CPUs that it needs. */
    bool slept_much = job->slept_s > job->awake_s / 10;
    bool short_of_memory = str_equal(job->outcome, OUTCOME_OUT_OF_MEMORY),
         short_of_time = str_equal(job->outcome, OUTCOME_TIMEOUT) &&
                         (!slept_much || job->awake_s >= job->time_limit_s * 9 / 10);
    /* A job that failed early shows nothing of what a whole run needs, and nor does one that may
     * have resumed from a checkpoint. */
    bool whole_run = str_equal(job->state, "completed") && job->attempts == 1 &&
                     use->run_ms >= shortest_run_for_advice_s * 1000;
    bool measured = whole_run && use->use_is_whole;
    /* Of several nodes, only the sum of the CPU time is known, and only the first one's GPUs. */
    bool measured_alone = measured && job->node_count == 1;
    int64_t busy_cpus =
        round_up(use->cpu_ms * cpu_headroom_milli / MAX(use->run_ms, 1), 1000) / 1000;
    int64_t needed_bytes = use->peak_memory_bytes * 5 / 4;
    needed_bytes = round_up(needed_bytes, needed_bytes > GIB ? GIB : 128 * MIB);
    int64_t needed_s =
        round_up(job->elapsed_s * 3 / 2, job->elapsed_s > HOUR_S ? HOUR_S : 5 * MINUTE_S);
    if (measured_alone && !slept_much && busy_cpus <= job->shares.items[0].cpus / 2)
        advice.cpus = busy_cpus;
    if (short_of_memory)
        advice.memory_bytes = 2 * job->memory_bytes;
    else if (measured && needed_bytes <= job->memory_bytes / 2)
        advice.memory_bytes = needed_bytes;
    if (short_of_time)
        advice.time_limit_s = 2 * job->time_limit_s;
    else if (whole_run && !slept_much &&
             (job->time_limit_s == NONE || needed_s <= job->time_limit_s / 2))
        advice.time_limit_s = needed_s;
    advice.no_gpus = measured_alone && use->gpu_percent == 0 && use->peak_gpu_memory_bytes < GIB;
    return advice;
}

static void put_option(struct buf *out, const char *name, const char *value)
{
    buf_separate(out, " ");
    buf_printf(out, "--%s %s", name, value);
}

void advice_put_options(struct buf *out, struct advice advice)
{
    if (advice.cpus)
        put_option(out, "cpus", format_label("%" PRId64, advice.cpus).text);
    if (advice.memory_bytes)
        put_option(out, "memory", format_size(advice.memory_bytes).text);
    if (advice.time_limit_s)
        put_option(out, "time", format_duration(advice.time_limit_s).text);
    if (advice.no_gpus)
        put_option(out, "gpus", "0");
}

void advice_put_changes(struct buf *out, struct advice advice)
{
    if (advice.cpus)
        json_put_int(out, "cpus", advice.cpus);
    if (advice.memory_bytes) {
        json_put_int(out, "memory_bytes", advice.memory_bytes);
        json_put_raw(out, "memory_per_cpu_bytes", "null");
        json_put_bool(out, "all_memory", false);
    }
    if (advice.time_limit_s)
        json_put_int(out, "time_limit_s", advice.time_limit_s);
    if (advice.no_gpus)
        json_put_int(out, "gpus", 0);
}
