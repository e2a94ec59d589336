/* Jobs and steps, as squeue and scontrol give them in JSON. */
#include <inttypes.h>

#include "base/system.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/json/objects.h"
#include "dialect/slurm/reports/figures.h"

/* Slurm's mark for a number of 32 bits that is not set, and its like for threads set aside. */
static const int64_t no_index = 4294967294, no_thread_spec = 32766;

static void put_exit(struct document *document, struct job_exit exit)
{
    struct label signal = signal_name(exit.signal);
    const char *status = exit.code ? "ERROR" : "SUCCESS";
    const struct key keys[] = {
        { "status", AS_LIST, .text = exit.signal ? "SIGNALED" : status },
        { "return_code", AS_NUMBER, .number = exit.signal ? NONE : exit.code },
        { "signal.id", AS_NUMBER, .number = exit.signal ?: NONE },
        { "signal.name", AS_TEXT, .text = exit.signal ? str_after(signal.text, "SIG") : "" },
    };
    DOCUMENT_PUT(document, keys, NULL);
}

void document_fill_exit(struct document *document, const void *job_row)
{
    put_exit(document, job_row_exit(job_row));
}

void document_fill_derived_exit(struct document *document, const void *job_row)
{
    put_exit(document, job_row_derived_exit(job_row));
}

/* Only a node knows which of its cores a job has, so they are numbered within the job. */
static void fill_cores(struct document *document, const void *share)
{
    for (int64_t core = 0; core < ((const struct share *)share)->cpus; core++) {
        const struct key keys[] = {
            { "index", AS_INTEGER, .number = core },
            { "status", AS_LIST, .text = "ALLOCATED" },
        };
        DOCUMENT_ADD(document, keys, NULL);
    }
}

static void fill_sockets(struct document *document, const void *share)
{
    const struct key keys[] = {
        { "index", AS_INTEGER },
        { "cores", AS_ARRAY, .fill = fill_cores },
    };
    DOCUMENT_ADD(document, keys, NULL, share);
}

/* What the job's running steps hold of one of its nodes. */
static struct share used_by_steps(const struct job_row *row, const char *node)
{
    struct share used = { 0 };
    VEC_EACH(step, &row->steps) {
        bool holds = step->ended_ms == NONE && !step->overlap;
        int64_t at = holds ? allocation_position(&step->shares, node) : NONE;
        used.cpus += at == NONE ? 0 : step->shares.items[at].cpus;
        used.memory_bytes += at == NONE ? 0 : step->shares.items[at].memory_bytes;
    }
    return used;
}

static void fill_allocation(struct document *document, const void *job_row)
{
    const struct job_row *row = job_row;
    VEC_EACH(share, &row->job.shares) {
        struct share used = used_by_steps(row, share->node);
        const struct key keys[] = {
            { "index", AS_INTEGER, .number = share - row->job.shares.items },
            { "name", AS_TEXT, .text = share->node },
            { "cpus.count", AS_INTEGER, .number = share->cpus },
            { "cpus.used", AS_INTEGER, .number = used.cpus },
            { "memory.used", AS_INTEGER, .number = used.memory_bytes / MIB },
            { "memory.allocated", AS_INTEGER, .number = share->memory_bytes / MIB },
            { "sockets", AS_ARRAY, .fill = fill_sockets },
        };
        DOCUMENT_ADD(document, keys, NULL, share);
    }
}

static void fill_resources(struct document *document, const void *job_row)
{
    const struct job_row *row = job_row;
    const struct key keys[] = {
        { "select_type", AS_LIST, .text = "CR_CORE_MEMORY" },
        { "nodes.count", AS_INTEGER, .number = row->job.node_count },
        { "nodes.select_type", AS_LIST, .text = "ONE_ROW" },
        { "nodes.list", AS_TEXT, .text = row->job.nodes },
        { "nodes.whole", AS_FLAG, .number = row->request.exclusive },
        { "nodes.allocation", AS_ARRAY, .fill = fill_allocation },
        { "cpus", AS_INTEGER, .number = row->job.cpus },
        { "threads_per_core", AS_NUMBER, .number = row->request.threads_per_core ?: NONE },
    };
    DOCUMENT_PUT(document, keys, NULL, row);
}

static void fill_gres_detail(struct document *document, const void *job_row)
{
    const struct job_row *row = job_row;
    VEC_EACH(share, &row->job.shares) {
        AUTO(buf) struct buf text = { 0 };
        slurm_put_share_gpus(&text, share);
        const struct key item[] = { { "", AS_TEXT, .text = text.data } };
        if (job_state_holds_resources(job_state_named(row->job.state)) && row->job.gpus_milli)
            DOCUMENT_PUT(document, item, NULL);
    }
}

/* Those of Slurm's flags that say something which berth knows. */
static void put_flags(struct buf *out, const struct job_row *row)
{
    const struct request *request = &row->request;
    enum reason reason = reason_named(row->job.reason);
    if (json_has(row->data, SLURM_CRON))
        buf_puts(out, "CRON_JOB,");
    buf_printf(out, "%s,%s,%s,%s,%s", request->processes ? "EXACT_TASK_COUNT_REQUESTED" : "",
               request->cpus_per_process && !json_has(row->data, "cpus-per-gpu")
                   ? "EXACT_CPU_COUNT_REQUESTED"
                   : "",
               request->memory_bytes || request->memory_per_cpu_bytes ? "EXACT_MEMORY_REQUESTED"
                                                                      : "",
               job_state_holds_resources(job_state_named(row->job.state)) ? "JOB_WAS_RUNNING" : "",
               reason >= REASON_HELD && reason <= REASON_DEPENDENCY_FAILED ? "DEPENDENT" : "");
}

void document_add_job(struct document *document, const struct job_row *row)
{
    const struct job_view *job = &row->job;
    const struct request *request = &row->request;
    bool has_started = job->shares.count;
    int64_t eligible_ms = job_row_eligible_ms(row),
            most_nodes = request->max_nodes ?: request->nodes;
    AUTO(free) char *output = job_row_file_pattern(row, job->output_pattern);
    AUTO(free) char *error = job_row_file_pattern(row, job->error_pattern);
    AUTO(buf) struct buf flags = { 0 };
    put_flags(&flags, row);
    const struct key keys[] = {
        { "account", AS_TEXT, .text = job->account },
        { "accrue_time", AS_TIME, .number = eligible_ms },
        { "admin_comment", AS_TEXT },
        { "allocating_node", AS_TEXT, .text = job->submit_host },
        { "array_job_id", AS_NUMBER, .number = MAX(job->array_id, 0) },
        { "array_task_id", AS_NUMBER, .number = job->index },
        { "array_max_tasks", AS_NUMBER, .number = request->array_limit },
        { "array_task_string", AS_TEXT, job->tasks > 1 ? "ArrayTaskID" : NULL },
        { "association_id", AS_INTEGER, "AssocID" },
        { "batch_features", AS_TEXT },
        { "batch_flag", AS_FLAG, "BatchFlag" },
        { "batch_host", AS_TEXT, "BatchHost" },
        { "flags", AS_LIST, .text = flags.data },
        { "burst_buffer", AS_TEXT },
        { "burst_buffer_state", AS_TEXT },
        { "cluster", AS_TEXT, .text = document_cluster(document) },
        { "cluster_features", AS_TEXT },
        { "command", AS_TEXT, .text = job->script_path },
        { "comment", AS_TEXT, .text = job->comment },
        { "container", AS_TEXT, .text = job->image },
        { "container_id", AS_TEXT },
        { "container_type", AS_TEXT },
        { "contiguous", AS_FLAG },
        { "core_spec", AS_INTEGER },
        { "thread_spec", AS_INTEGER, .number = no_thread_spec },
        { "cores_per_socket", AS_NUMBER, .number = NONE },
        { "billable_tres", AS_REAL, .real = has_started ? (double)job->cpus : NONE },
        { "cpus_per_task", AS_NUMBER, "cpus-per-task" },
        { "cpu_frequency_minimum", AS_NUMBER, .number = NONE },
        { "cpu_frequency_maximum", AS_NUMBER, .number = NONE },
        { "cpu_frequency_governor", AS_NUMBER, .number = NONE },
        { "cpus_per_tres", AS_TEXT, "cpus-per-tres" },
        { "cron", AS_TEXT, ",cron" },
        { "deadline", AS_TIME },
        { "delay_boot", AS_NUMBER },
        { "dependency", AS_TEXT, "Dependency" },
        { "derived_exit_code", AS_OBJECT, .fill = document_fill_derived_exit },
        { "eligible_time", AS_TIME, .number = eligible_ms },
        { "end_time", AS_TIME, .number = job_row_expected_end_ms(row) },
        { "excluded_nodes", AS_TEXT, "ExcNodes" },
        { "exit_code", AS_OBJECT, .fill = document_fill_exit },
        { "extra", AS_TEXT },
        { "failed_node", AS_TEXT },
        { "features", AS_TEXT, "Feature" },
        { "federation_origin", AS_TEXT },
        { "federation_siblings_active", AS_TEXT },
        { "federation_siblings_viable", AS_TEXT },
        { "gres_detail", AS_ARRAY, .fill = fill_gres_detail },
        { "group_id", AS_INTEGER, "GroupID" },
        { "group_name", AS_TEXT, "GroupName" },
        { "het_job_id", AS_NUMBER },
        { "het_job_id_set", AS_TEXT },
        { "het_job_offset", AS_NUMBER },
        { "job_id", AS_INTEGER, .number = job->id },
        { "job_resources", has_started ? AS_OBJECT : AS_NULL, .fill = fill_resources },
        { "job_size_str", AS_LIST },
        { "job_state", AS_LIST, .text = job_row_state(row, false) },
        { "last_sched_evaluation", AS_TIME, .number = job_row_considered_ms(row) },
        { "licenses", AS_TEXT, "Licenses" },
        { "licenses_allocated", AS_TEXT, "LicensesAlloc" },
        { "mail_type", AS_LIST, ",mail-type" },
        { "mail_user", AS_TEXT, ",mail-user" },
        { "max_cpus", AS_NUMBER },
        { "max_nodes", AS_NUMBER, .number = has_started ? 0 : most_nodes },
        { "mcs_label", AS_TEXT },
        { "memory_per_tres", AS_TEXT, "mem-per-tres" },
        { "memory_update_delay", AS_INTEGER },
        { "memory_update_margin", AS_INTEGER },
        { "name", AS_TEXT, .text = job->name },
        { "network", AS_TEXT },
        { "nodes", AS_TEXT, .text = job->nodes },
        { "nice", AS_INTEGER, .number = request->nice },
        { "tasks_per_core", AS_NUMBER, .number = UNLIMITED },
        { "tasks_per_tres", AS_NUMBER, .number = json_get_int(row->data, "ntasks-per-gpu") },
        { "tasks_per_node", AS_NUMBER, .number = request->processes_per_node },
        { "tasks_per_socket", AS_NUMBER, .number = UNLIMITED },
        { "tasks_per_board", AS_NUMBER },
        { "cpus", AS_NUMBER, .number = job->cpus },
        { "node_count", AS_NUMBER, .number = job->node_count },
        { "tasks", AS_NUMBER, .number = job_row_tasks(row) },
        { "partition", AS_TEXT, .text = job->queue },
        { "prefer", AS_TEXT, "Prefer" },
        { "memory_per_cpu", AS_NUMBER, .number = job_row_megabytes_per_cpu(row) },
        { "memory_per_node", AS_NUMBER, .number = job_row_megabytes_per_node(row) },
        { "minimum_cpus_per_node", AS_NUMBER, "MinCpus" },
        { "minimum_tmp_disk_per_node", AS_NUMBER, .number = request->disk_bytes / MIB },
        { "preempt_time", AS_TIME },
        { "preemptable_time", AS_TIME, .number = job->preemptible ? job->started_ms : NONE },
        { "pre_sus_time", AS_NUMBER, .number = job->paused ? job->elapsed_s : 0 },
        { "hold", AS_FLAG, .number = job->held },
        { "priority", AS_NUMBER, .number = job_row_priority(row) },
        { "priority_by_partition", AS_LIST },
        { "profile", AS_LIST, .text = "NOT_SET" },
        { "qos", AS_TEXT, .text = job_row_qos(row) },
        { "reboot", AS_FLAG },
        { "required_nodes", AS_TEXT, "ReqNodes" },
        { "required_switches", AS_INTEGER },
        { "requeue", AS_FLAG, "Requeue" },
        { "resize_time", AS_TIME },
        { "restart_cnt", AS_INTEGER, .number = job_row_restarts(row) },
        { "resv_name", AS_TEXT, .text = request->reservation },
        { "scheduled_nodes", AS_TEXT },
        { "segment_size", AS_INTEGER },
        { "selinux_context", AS_TEXT },
        { "shared", AS_LIST },
        { "step_id.sluid", AS_TEXT, "Sluid" },
        { "step_id.job_id", AS_NUMBER, .number = job->id },
        { "step_id.step_het_component", AS_NUMBER, .number = NONE },
        { "step_id.step_id", AS_TEXT, .text = "entire" },
        { "sockets_per_board", AS_INTEGER },
        { "sockets_per_node", AS_NUMBER, .number = NONE },
        { "start_time", AS_TIME, .number = job_row_expected_start_ms(row) },
        { "state_description", AS_TEXT, ",signal" },
        { "state_reason", AS_TEXT, .text = job_row_reason(row) },
        { "standard_input", AS_TEXT, "STDIN" },
        { "standard_output", AS_TEXT, .text = output },
        { "standard_error", AS_TEXT, .text = error },
        { "stdin_expanded", AS_TEXT, "STDIN" },
        { "stdout_expanded", AS_TEXT, .text = job->output },
        { "stderr_expanded", AS_TEXT, .text = job->error_pattern ? job->error : NULL },
        { "submit_time", AS_TIME, .number = job->submitted_ms },
        { "submit_line", AS_TEXT, ",submit-line" },
        { "suspend_time", AS_TIME, .number = job_row_suspended_ms(row) },
        { "system_comment", AS_TEXT },
        { "time_limit", AS_LIMIT, .number = slurm_minutes(job->time_limit_s) },
        { "time_minimum", AS_NUMBER },
        { "threads_per_core", AS_NUMBER, "Threads" },
        { "tres_bind", AS_TEXT, "tres-bind" },
        { "tres_freq", AS_TEXT },
        { "tres_per_job", AS_TEXT, "tres-per-job" },
        { "tres_per_node", AS_TEXT, "tres-per-node" },
        { "tres_per_socket", AS_TEXT },
        { "tres_per_task", AS_TEXT, "tres-per-task" },
        { "tres_req_str", AS_TEXT, ",tres-asked" },
        { "tres_alloc_str", AS_TEXT, ",tres-held" },
        { "user_id", AS_INTEGER, "UserID" },
        { "user_name", AS_TEXT, .text = job->user },
        { "maximum_switch_wait_time", AS_INTEGER },
        { "wckey", AS_TEXT, "WCKey" },
        { "current_working_directory", AS_TEXT, .text = job->folder },
    };
    DOCUMENT_ADD(document, keys, slurm_job_fields, row);
}

void document_add_step(struct document *document, const struct job_row *row)
{
    const struct job_view *job = &row->job;
    int64_t frequency = row->script ? 0 : NONE;
    const struct key keys[] = {
        { "array.job_id", AS_INTEGER, .number = MAX(job->array_id, 0) },
        { "array.task_id", AS_INTEGER, .number = job->index == NONE ? no_index : job->index },
        { "cluster", AS_TEXT, .text = document_cluster(document) },
        { "container", AS_TEXT, .text = job->image },
        { "container_id", AS_TEXT },
        { "container_type", AS_TEXT },
        { "cpu.frequency.min", AS_NUMBER, .number = frequency },
        { "cpu.frequency.max", AS_NUMBER, .number = frequency },
        { "cpu.frequency.governor", AS_NUMBER, .number = frequency },
        { "tres.per.cpu", AS_TEXT },
        { "tres.per.memory", AS_TEXT },
        { "tres.per.step", AS_TEXT },
        { "tres.per.node", AS_TEXT },
        { "tres.per.socket", AS_TEXT },
        { "tres.per.task", AS_TEXT },
        { "tres.allocation", AS_TEXT, row->step ? "AllocTRES" : NULL },
        { "tres.binding", AS_TEXT },
        { "tres.frequency", AS_TEXT },
        { "name", AS_TEXT, .text = job_row_name(row) },
        { "network", AS_TEXT },
        { "nodes", AS_TEXT, "NodeList" },
        { "number_cpus", AS_INTEGER, .number = row->step ? job_row_cpus(row) : 0 },
        { "number_tasks", AS_INTEGER, .number = job_row_tasks(row) },
        { "partition", AS_TEXT, .text = job->queue },
        { "reserved_ports", AS_TEXT },
        { "time.running", AS_NUMBER, .number = job_row_elapsed_s(row) },
        { "time.start", AS_TIME, .number = job_row_started_ms(row) },
        { "time.limit", AS_NUMBER, .number = UNLIMITED },
        { "srun.host", AS_TEXT },
        { "srun.pid", AS_INTEGER },
        { "state", AS_LIST, "State" },
        { "sluid", AS_TEXT, "SLUID" },
        { "id", AS_TEXT, "JobIDRaw" },
        { "stderr", AS_TEXT },
        { "stdin", AS_TEXT },
        { "stdout", AS_TEXT },
        { "stdin_expanded", AS_TEXT },
        { "stdout_expanded", AS_TEXT },
        { "stderr_expanded", AS_TEXT },
        { "submit_line", AS_TEXT },
        { "task.distribution", AS_TEXT, "Layout" },
        { "user", AS_TEXT, .text = job->user },
    };
    DOCUMENT_ADD(document, keys, slurm_account_fields, row);
}

static void add_task_state(void *document, const struct job_row *row)
{
    const struct key keys[] = {
        { "job_id", AS_TEXT, "JobArrayID" },
        { "state", AS_LIST, "State" },
    };
    DOCUMENT_ADD(document, keys, slurm_job_fields, row);
}

void document_add_job_state(struct document *document, const struct job_row *row)
{
    job_row_each_task(row, add_task_state, document);
}
