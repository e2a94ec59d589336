#include "dialect/slurm/reports/figures.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "dialect/slurm/admin/site.h"
#include "dialect/slurm/cluster.h"
#include "model/launch.h"
#include "model/ref.h"

bool job_row_is_part(const struct job_row *row)
{
    return row->step || row->script;
}

allocation job_row_shares(const struct job_row *row)
{
    if (row->step)
        return row->step->shares;
    return (allocation){ row->job.shares.items, row->script ? 1 : row->job.shares.count };
}

int64_t job_row_cpus(const struct job_row *row)
{
    allocation shares = job_row_shares(row);
    return shares.count ? allocation_cpus(&shares) : row->job.cpus;
}

int64_t job_row_tasks(const struct job_row *row)
{
    if (job_row_is_part(row))
        return row->step ? step_processes(row->step) : 1;
    int64_t tasks = row->job.shares.count ? 0 : request_min_processes(&row->request);
    VEC_EACH(share, &row->job.shares)
        tasks += share->processes;
    return json_get_int(row->data, "ntasks") ?: tasks;
}

int64_t job_row_megabytes_per_cpu(const struct job_row *row)
{
    return row->job.memory_per_cpu_bytes == NONE ? NONE : row->job.memory_per_cpu_bytes / MIB;
}

int64_t job_row_megabytes_per_node(const struct job_row *row)
{
    if (row->request.all_memory)
        return 0;
    bool is_known = row->job.memory_per_cpu_bytes == NONE && row->job.memory_bytes != NONE;
    return is_known ? row->job.memory_bytes / MIB : NONE;
}

void job_row_put_features(struct buf *out, const struct job_row *row)
{
    strv_join(out, &row->request.features, "&");
    if (!row->request.features.count && row->request.require)
        buf_puts(out, job_row_kept(row, "constraint", ""));
}

char *job_row_file_pattern(const struct job_row *row, const char *pattern)
{
    bool is_default = str_equal(pattern, "slurm-%j.out") || str_equal(pattern, "slurm-%A_%a.out");
    if (!pattern || *pattern == '/' || is_default || !row->job.folder)
        return xstrdup(pattern);
    return path_join(row->job.folder, pattern);
}

void slurm_put_share_gpus(struct buf *out, const struct share *share)
{
    AUTO(buf) struct buf list = { 0 };
    AUTO(ranges) struct ranges indices = { 0 };
    VEC_EACH(gpu, &share->gpus)
        buf_printf(&list, "%s%" PRId64, list.length ? "," : "", gpu->index);
    if (!list.length || ranges_parse(list.data, &indices, &(struct error){ 0 }) < 0)
        return;
    const char *type = share->gpus.items[0].type;
    bool typed = type && !str_equal(type, "gpu");
    buf_printf(out, "gpu:%s%s%zu(IDX:", typed ? type : "", typed ? ":" : "", share->gpus.count);
    ranges_format(out, &indices);
    buf_putc(out, ')');
}

int64_t job_row_eligible_ms(const struct job_row *row)
{
    enum reason reason = reason_named(row->job.reason);
    if (job_row_is_part(row))
        return job_row_started_ms(row);
    if ((row->job.held && row->job.started_ms == NONE) || reason == REASON_DEPENDENCY ||
        reason == REASON_DEPENDENCY_FAILED || reason == REASON_ARRAY_LIMIT)
        return NONE;
    return MAX(row->job.submitted_ms, row->request.begin_ms);
}

int64_t job_row_started_ms(const struct job_row *row)
{
    return row->step ? row->step->started_ms : row->job.started_ms;
}

int64_t job_row_ended_ms(const struct job_row *row)
{
    return row->step ? row->step->ended_ms : row->job.ended_ms;
}

/* A job that ended before it could start has its end for a start. */
int64_t job_row_expected_start_ms(const struct job_row *row)
{
    if (job_row_started_ms(row) != NONE)
        return job_row_started_ms(row);
    return row->job.ended_ms != NONE ? row->job.ended_ms : row->request.begin_ms ?: NONE;
}

int64_t job_row_expected_end_ms(const struct job_row *row)
{
    const struct job_view *job = &row->job;
    int64_t start_ms = job_row_expected_start_ms(row);
    if (job->ended_ms != NONE || start_ms == NONE || job->time_limit_s == NONE)
        return job->ended_ms;
    return start_ms + (job->time_limit_s + job->paused_s) * 1000;
}

int64_t job_row_considered_ms(const struct job_row *row)
{
    if (row->job.started_ms != NONE)
        return row->job.started_ms;
    return row->job.ended_ms == NONE && !row->job.held ? clock_wall_ms() : row->job.submitted_ms;
}

int64_t job_row_suspended_ms(const struct job_row *row)
{
    return row->job.paused ? row->job.started_ms + row->job.elapsed_s * 1000 : NONE;
}

int64_t job_row_elapsed_s(const struct job_row *row)
{
    if (!row->step)
        return row->job.elapsed_s;
    int64_t until_ms = row->step->ended_ms;
    if (until_ms == NONE)
        until_ms = row->job.started_ms + row->job.elapsed_s * 1000;
    return MAX(until_ms - row->step->started_ms, 0) / 1000;
}

int64_t job_row_waited_s(const struct job_row *row)
{
    int64_t from_ms = job_row_eligible_ms(row), until_ms = row->job.started_ms;
    if (until_ms == NONE)
        until_ms = row->job.ended_ms == NONE ? clock_wall_ms() : row->job.ended_ms;
    return from_ms == NONE ? 0 : MAX(until_ms / 1000 - from_ms / 1000, 0);
}

int64_t job_row_priority(const struct job_row *row)
{
    if (row->job.held)
        return 0;
    const json_t *standing =
        json_object_get(row->priorities, format_label("%" PRId64, row->job.id).text);
    return json_get_int(standing, "priority") ?: 1;
}

int64_t job_row_restarts(const struct job_row *row)
{
    return MAX(row->job.attempts - (row->job.started_ms != NONE), 0);
}

int64_t job_row_association_id(const struct job_row *row)
{
    return slurm_number_for(row->job.account ?: ROOT_ACCOUNT, row->job.user);
}

/* A SLUID is an "s" and 13 of these, which spell 64 bits. */
static const char sluid_digits[] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
enum { SLUID_LENGTH = 14, RESTART_BITS = 16 };
static const uint64_t sluid_mark = UINT64_C(1) << 63;

uint64_t slurm_unique_id(int64_t id, int64_t restarts)
{
    return sluid_mark | (uint64_t)id << RESTART_BITS | (uint16_t)restarts;
}

struct label slurm_format_sluid(uint64_t unique_id)
{
    struct label sluid = { "s" };
    for (size_t at = SLUID_LENGTH - 1; at > 0; at--, unique_id /= 32)
        sluid.text[at] = sluid_digits[unique_id % 32];
    return sluid;
}

void slurm_split_jobs(const char *list, struct strv *jobs)
{
    size_t first = jobs->count;
    ref_split_list(list, jobs);
    for (size_t i = first; i < jobs->count; i++) {
        AUTO(free) char *ref = xstrdup(jobs->items[i]);
        if (*ref != 's' || 1 + strspn(ref + 1, sluid_digits) != SLUID_LENGTH)
            continue;
        uint64_t unique_id = 0;
        for (size_t at = 1; at < SLUID_LENGTH; at++)
            unique_id = unique_id << 5 | (uint64_t)(strchr(sluid_digits, ref[at]) - sluid_digits);
        free(jobs->items[i]);
        jobs->items[i] = xasprintf("%" PRIu64 "%s", (unique_id & ~sluid_mark) >> RESTART_BITS,
                                   ref + SLUID_LENGTH);
    }
}

static const char *state_of_part(const char *outcome, struct job_exit exit)
{
    if (str_equal(outcome, OUTCOME_OUT_OF_MEMORY))
        return "OUT_OF_MEMORY";
    if (str_equal(outcome, OUTCOME_EXITED) && !exit.signal)
        return exit.code ? "FAILED" : "COMPLETED";
    return outcome_is_unlaunched(outcome) ? "FAILED" : "CANCELLED";
}

const char *job_row_recorded_state(const struct job_row *row)
{
    const char *state = job_row_state(row, false);
    if (job_row_ended_ms(row) == NONE)
        return str_equal(state, "COMPLETING") ? "RUNNING" : state;
    if (job_row_is_part(row))
        return state_of_part(row->step ? row->step->outcome : row->job.outcome, job_row_exit(row));
    if (row->is_superseded)
        return str_equal(row->job.outcome, OUTCOME_LOST) ? "NODE_FAIL" : "REQUEUED";
    return state;
}

static struct job_exit exit_of(int64_t code, int64_t signal)
{
    return (struct job_exit){ signal > 0 ? 0 : MAX(code, 0), MAX(signal, 0) };
}

struct job_exit job_row_exit(const struct job_row *row)
{
    if (row->step)
        return exit_of(row->step->exit_code, row->step->signal);
    if (job_state_named(row->job.state) == JOB_FAILED && outcome_is_unlaunched(row->job.outcome))
        return exit_of(MAX(row->job.exit_code, 1), NONE);
    return exit_of(row->job.exit_code, row->job.signal);
}

struct label job_row_format_exit(const struct job_row *row)
{
    const char *outcome = row->step ? row->step->outcome : row->job.outcome;
    return slurm_format_exit(str_equal(outcome, OUTCOME_OUT_OF_MEMORY) ? exit_of(0, 125)
                                                                       : job_row_exit(row));
}

struct job_exit job_row_derived_exit(const struct job_row *row)
{
    const struct step *worst = NULL;
    VEC_EACH(step, &row->steps)
        if (step->attempt == row->job.attempts && (!worst || step->exit_code > worst->exit_code))
            worst = step;
    return worst ? exit_of(worst->exit_code, worst->signal) : (struct job_exit){ 0 };
}

struct label slurm_format_exit(struct job_exit exit)
{
    return format_label("%" PRId64 ":%" PRId64, exit.code, exit.signal);
}

struct cpu_time job_row_cpu_time(const struct job_row *row)
{
    int64_t total_ms = row->step ? row->step->cpu_ms : row->job.cpu_ms;
    int64_t system_ms = row->step ? row->step->system_cpu_ms : row->job.system_cpu_ms;
    if (total_ms == NONE)
        return (struct cpu_time){ NONE, NONE, NONE };
    bool is_divided = system_ms != NONE;
    for (size_t i = 0; row->script && i < row->steps.count; i++) {
        const struct step *step = &row->steps.items[i];
        if (step->attempt != row->job.attempts)
            continue;
        total_ms = MAX(total_ms - MAX(step->cpu_ms, 0), 0);
        system_ms = MAX(system_ms - MAX(step->system_cpu_ms, 0), 0);
    }
    if (!is_divided)
        return (struct cpu_time){ total_ms, NONE, NONE };
    system_ms = MIN(system_ms, total_ms);
    return (struct cpu_time){ total_ms, total_ms - system_ms, system_ms };
}
