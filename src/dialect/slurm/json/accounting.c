/* Jobs and their steps, as sacct gives them in JSON. */
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/json/objects.h"
#include "dialect/slurm/reports/figures.h"
#include "dialect/slurm/reports/use.h"

static void put_cpu_time(struct document *document, const char *name, int64_t used_ms)
{
    const struct key keys[] = {
        { "seconds", AS_INTEGER, .number = MAX(used_ms, 0) / 1000 },
        { "microseconds", AS_INTEGER, .number = MAX(used_ms, 0) % 1000 * 1000 },
    };
    document_open(document, name, '{');
    DOCUMENT_PUT(document, keys, NULL);
    document_close(document, '}');
}

static int64_t seconds_of(int64_t time_ms)
{
    return MAX(time_ms, 0) / 1000;
}

static void fill_times(struct document *document, const void *job_row)
{
    const struct job_row *row = job_row;
    const struct key of_job[] = {
        { "elapsed", AS_INTEGER, .number = job_row_elapsed_s(row) },
        { "eligible", AS_INTEGER, .number = seconds_of(job_row_eligible_ms(row)) },
        { "end", AS_INTEGER, .number = seconds_of(row->job.ended_ms) },
        { "planned", AS_NUMBER, .number = job_row_waited_s(row) },
        { "start", AS_INTEGER, .number = seconds_of(row->job.started_ms) },
        { "submission", AS_INTEGER, .number = seconds_of(row->job.submitted_ms) },
        { "suspended", AS_INTEGER, .number = row->job.paused_s },
        { "limit", AS_LIMIT, .number = slurm_minutes(row->job.time_limit_s) },
    };
    const struct key of_step[] = {
        { "elapsed", AS_INTEGER, .number = job_row_elapsed_s(row) },
        { "end", AS_TIME, .number = job_row_ended_ms(row) },
        { "start", AS_TIME, .number = job_row_started_ms(row) },
        { "suspended", AS_INTEGER, .number = row->script ? row->job.paused_s : 0 },
        { "limit", AS_NUMBER, .number = UNLIMITED },
    };
    if (job_row_is_part(row))
        DOCUMENT_PUT(document, of_step, NULL);
    else
        DOCUMENT_PUT(document, of_job, NULL);
    struct cpu_time used = job_row_cpu_time(row);
    put_cpu_time(document, "system", used.system_ms);
    put_cpu_time(document, "total", used.total_ms);
    put_cpu_time(document, "user", used.user_ms);
}

static void put_use(struct document *document, const struct job_row *row, const char *name,
                    enum use_statistic statistic, bool is_output)
{
    document_open(document, name, '[');
    for (enum use_measure measure = 0; measure < USE_MEASURE_COUNT; measure++) {
        struct use_figure figure = job_row_use(row, measure, statistic);
        if (figure.value == NONE || !use_is_listed(measure, is_output))
            continue;
        const struct key place[] = {
            { "task", AS_INTEGER, .number = MAX(figure.rank, 0) },
            { "node", AS_TEXT, .text = figure.node },
        };
        document_open(document, NULL, '{');
        document_put_tres(document, use_tres(measure), figure.value);
        if (statistic == USE_MOST || statistic == USE_LEAST)
            DOCUMENT_PUT(document, place, NULL);
        document_close(document, '}');
    }
    document_close(document, ']');
}

static void put_statistics(struct document *document, const struct job_row *row, bool is_output)
{
    put_use(document, row, "max", USE_MOST, is_output);
    put_use(document, row, "min", USE_LEAST, is_output);
    put_use(document, row, "average", USE_MEAN, is_output);
    put_use(document, row, "total", USE_TOTAL, is_output);
}

static void fill_input_use(struct document *document, const void *row)
{
    put_statistics(document, row, false);
}

static void fill_output_use(struct document *document, const void *row)
{
    put_statistics(document, row, true);
}

struct step_list {
    struct document *document;
    bool (*is_listed)(const void *context, const struct job_row *part);
    const void *context;
};

static void add_step(void *context, const struct job_row *row)
{
    const struct step_list *list = context;
    if (!list->is_listed(list->context, row))
        return;
    AUTO(buf) struct buf nodes = { 0 };
    allocation shares = job_row_shares(row);
    VEC_EACH(share, &shares)
        buf_printf(&nodes, "%s,", share->node);
    int64_t frequency = row->script ? 0 : NONE;
    const struct key keys[] = {
        { "time", AS_OBJECT, .fill = fill_times },
        { "exit_code", AS_OBJECT, .fill = document_fill_exit },
        { "nodes.count", AS_INTEGER, .number = (int64_t)shares.count },
        { "nodes.range", AS_TEXT, "NodeList" },
        { "nodes.list", AS_LIST, .text = nodes.data },
        { "tasks.count", AS_INTEGER, .number = job_row_tasks(row) },
        { "CPU.requested_frequency.min", AS_NUMBER, .number = frequency },
        { "CPU.requested_frequency.max", AS_NUMBER, .number = frequency },
        { "CPU.governor", AS_TEXT, "ReqCPUFreqGov" },
        { "kill_request_user", AS_TEXT },
        { "state", AS_LIST, .text = job_row_recorded_state(row) },
        { "statistics.CPU.actual_frequency", AS_INTEGER },
        { "statistics.energy.consumed", AS_NUMBER },
        { "step.id", AS_TEXT, "JobIDRaw" },
        { "step.name", AS_TEXT, .text = job_row_name(row) },
        { "step.stderr", AS_TEXT },
        { "step.stdin", AS_TEXT },
        { "step.stdout", AS_TEXT },
        { "step.stderr_expanded", AS_TEXT },
        { "step.stdin_expanded", AS_TEXT },
        { "step.stdout_expanded", AS_TEXT },
        { "submit_line", AS_TEXT },
        { "task.distribution", AS_TEXT, "Layout" },
        { "tres.requested", AS_OBJECT, .fill = fill_input_use },
        { "tres.consumed", AS_OBJECT, .fill = fill_output_use },
        { "tres.allocated", AS_TRES, "AllocTRES" },
    };
    DOCUMENT_ADD(list->document, keys, slurm_account_fields, row);
}

void document_add_record(struct document *document, const struct job_row *row,
                         bool (*is_listed)(const void *context, const struct job_row *part),
                         const void *context)
{
    const struct job_view *job = &row->job;
    AUTO(free) char *output = job_row_file_pattern(row, job->output_pattern);
    AUTO(free) char *error = job_row_file_pattern(row, job->error_pattern);
    AUTO(buf) struct buf indices = { 0 };
    if (job->tasks > 1)
        job_row_put_indices(&indices, row);
    const struct key keys[] = {
        { "account", AS_TEXT, .text = job->account },
        { "comment.administrator", AS_TEXT },
        { "comment.job", AS_TEXT, .text = job->comment },
        { "comment.system", AS_TEXT },
        { "allocation_nodes", AS_INTEGER, .number = (int64_t)job->shares.count },
        { "array.job_id", AS_INTEGER, .number = MAX(job->array_id, 0) },
        { "array.limits.max.running.tasks", AS_INTEGER,
          .number = job->tasks > 1 ? row->request.array_limit : 0 },
        { "array.task_id", AS_NUMBER, .number = job->index },
        { "array.task", AS_TEXT, .text = indices.data },
        { "association.account", AS_TEXT, .text = job->account },
        { "association.cluster", AS_TEXT, .text = row->cluster },
        { "association.partition", AS_TEXT },
        { "association.user", AS_TEXT, .text = job->user },
        { "association.id", AS_INTEGER, "AssocID" },
        { "block", AS_TEXT },
        { "cluster", AS_TEXT, .text = row->cluster },
        { "constraints", AS_TEXT, "Constraints" },
        { "container", AS_TEXT, .text = job->image },
        { "sluid", AS_TEXT, "SLUID" },
        { "derived_exit_code", AS_OBJECT, .fill = document_fill_derived_exit },
        { "time", AS_OBJECT, .fill = fill_times },
        { "exclusive", AS_TEXT, "Exclusive" },
        { "exit_code", AS_OBJECT, .fill = document_fill_exit },
        { "extra", AS_TEXT },
        { "failed_node", AS_TEXT },
        { "flags", AS_LIST, .text = job->shares.count ? "STARTED_ON_SCHEDULE,START_RECEIVED" : "" },
        { "group", AS_TEXT, "Group" },
        { "het.job_id", AS_INTEGER },
        { "het.job_offset", AS_NUMBER, .number = NONE },
        { "job_id", AS_INTEGER, .number = job->id },
        { "name", AS_TEXT, .text = job->name },
        { "licenses", AS_TEXT, "Licenses" },
        { "mcs.label", AS_TEXT },
        { "nodes", AS_TEXT, "NodeList" },
        { "oversubscribe", AS_TEXT, "OverSubscribe" },
        { "partition", AS_TEXT, .text = job->queue },
        { "hold", AS_FLAG, .number = job->held },
        { "priority", AS_NUMBER, "Priority" },
        { "qos", AS_TEXT, "QOS" },
        { "qosreq", AS_TEXT, "QOSREQ" },
        { "required.CPUs", AS_INTEGER, "ReqCPUS" },
        { "required.memory_per_cpu", AS_NUMBER, .number = job_row_megabytes_per_cpu(row) },
        { "required.memory_per_node", AS_NUMBER, .number = job_row_megabytes_per_node(row) },
        { "kill_request_user", AS_TEXT, .text = job->cancelled_by },
        { "restart_cnt", AS_INTEGER, "Restarts" },
        { "reservation.id", AS_INTEGER,
          .number =
              row->request.reservation ? slurm_number_for(row->request.reservation, NULL) : 0 },
        { "reservation.name", AS_TEXT, "Reservation" },
        { "reservation.requested", AS_TEXT, "Reservation" },
        { "script", AS_TEXT },
        { "segment_size", AS_INTEGER },
        { "original_sluid", AS_TEXT, "OriginalSLUID" },
        { "stdin_expanded", AS_TEXT, "StdIn" },
        { "stdout_expanded", AS_TEXT, .text = job->output },
        { "stderr_expanded", AS_TEXT, .text = job->error_pattern ? job->error : NULL },
        { "stdout", AS_TEXT, .text = output },
        { "stderr", AS_TEXT, .text = error },
        { "stdin", AS_TEXT, "StdIn" },
        { "state.current", AS_LIST, .text = job_row_recorded_state(row) },
        { "state.reason", AS_TEXT, "Reason" },
        { "submit_line", AS_TEXT, "SubmitLine" },
        { "tres.allocated", AS_TRES, "AllocTRES" },
        { "tres.requested", AS_TRES, "ReqTRES" },
        { "used_gres", AS_TEXT },
        { "user", AS_TEXT, .text = job->user },
        { "wckey.wckey", AS_TEXT, "WCKey" },
        { "wckey.flags", AS_LIST },
        { "working_directory", AS_TEXT, .text = job->folder },
    };
    document_open(document, NULL, '{');
    DOCUMENT_PUT(document, keys, slurm_account_fields, row);
    document_open(document, "steps", '[');
    job_row_each_part(row, add_step, &(struct step_list){ document, is_listed, context });
    document_close(document, ']');
    document_close(document, '}');
}
