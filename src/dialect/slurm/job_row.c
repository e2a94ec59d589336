#include "dialect/slurm/job_row.h"

#include <inttypes.h>

#include "cli/jobs.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/values.h"
#include "model/launch.h"

void job_row_cleanup(struct job_row *row)
{
    job_view_cleanup(&row->job);
    request_cleanup(&row->request);
    json_decref(TAKE(row->data));
    VEC_EACH(step, &row->steps)
        step_cleanup(step);
    free(TAKE(row->steps.items));
    row->steps.count = row->steps.capacity = 0;
}

int job_row_read(struct job_row *row, struct json_span json, struct error *err)
{
    job_row_cleanup(row);
    TRY(record_scan(&job_view_type, &row->job, json, err));
    row->data = row->job.dialect_data ? json_loads(row->job.dialect_data, 0, NULL) : NULL;
    if (row->job.time_limit_s == MAX_TIME_LIMIT_S)
        row->job.time_limit_s = NONE;
    return row->job.request ? record_parse(&request_type, &row->request, row->job.request, err) : 0;
}

void job_row_each_part(const struct job_row *row, row_visitor *each, void *context)
{
    struct job_row part = *row;
    part.script = !row->job.idle && row->job.shares.count;
    if (part.script)
        each(context, &part);
    part.script = false;
    VEC_EACH(step, &row->steps) {
        part.step = step;
        if (step->attempt == row->job.attempts && row->job.shares.count)
            each(context, &part);
    }
}

void job_row_each_task(const struct job_row *row, row_visitor *each, void *context)
{
    if (row->job.tasks <= 1)
        return each(context, row);
    struct job_row task = *row;
    task.job.tasks = 1;
    VEC_EACH(run, &row->job.indices) {
        for (int64_t index = run->first; index <= run->last; index += run->step) {
            task.job.indices = (struct ranges){ &(struct run){ index, index, 1 }, 1 };
            task.job.index = index;
            each(context, &task);
        }
    }
}

/* The first row that fits a job names its state. The last few fit none, but tools ask for them. */
static const struct {
    const char *name, *brief;
    enum job_state state;
    bool paused;
    const char *outcome;
} states[] = {
    { "PENDING", "PD", JOB_PENDING },
    { "SUSPENDED", "S", JOB_RUNNING, .paused = true },
    { "RUNNING", "R", JOB_RUNNING },
    { "RUNNING", "R", JOB_LOST },
    { "COMPLETING", "CG", JOB_STOPPING },
    { "COMPLETING", "CG", JOB_YIELDING },
    { "COMPLETED", "CD", JOB_COMPLETED },
    { "OUT_OF_MEMORY", "OOM", JOB_FAILED, .outcome = OUTCOME_OUT_OF_MEMORY },
    { "NODE_FAIL", "NF", JOB_FAILED, .outcome = OUTCOME_LOST },
    { "FAILED", "F", JOB_FAILED },
    { "CANCELLED", "CA", JOB_CANCELLED },
    { "TIMEOUT", "TO", JOB_TIMEOUT },
    { "BOOT_FAIL", "BF" },
    { "CONFIGURING", "CF" },
    { "DEADLINE", "DL" },
    { "PREEMPTED", "PR" },
    { "REQUEUED", "RQ" },
    { "REQUEUE_FED", "RF" },
    { "REQUEUE_HOLD", "RH" },
    { "RESIZING", "RS" },
    { "RESV_DEL_HOLD", "RD" },
    { "REVOKED", "RV" },
    { "SIGNALING", "SI" },
    { "SPECIAL_EXIT", "SE" },
    { "STAGE_OUT", "SO" },
    { "STOPPED", "ST" },
};

const char *job_row_state(const struct job_row *row, bool brief)
{
    const struct job_view *job = &row->job;
    enum job_state state = job_state_named(job->state);
    for (size_t i = 0; state && i < COUNT_OF(states); i++)
        if (states[i].state == state && (!states[i].paused || job->paused) &&
            (!states[i].outcome || str_equal(states[i].outcome, job->outcome)))
            return brief ? states[i].brief : states[i].name;
    return "UNKNOWN";
}

bool job_row_is_in(const struct job_row *row, const char *list)
{
    return slurm_list_has(list, "all") || slurm_list_has(list, job_row_state(row, true)) ||
           slurm_list_has(list, job_row_state(row, false));
}

int slurm_translate_states(const char *list, struct buf *out, struct error *err)
{
    AUTO(strv) struct strv words = { 0 };
    strv_split(&words, list, ",");
    VEC_EACH(word, &words) {
        bool known = false;
        for (size_t i = 0; i < COUNT_OF(states); i++) {
            if (!str_equal_nocase(*word, "all") && !str_equal_nocase(*word, states[i].name) &&
                !str_equal_nocase(*word, states[i].brief))
                continue;
            known = true;
            if (states[i].state)
                buf_printf(out, "%s%s", out->length ? "," : "", job_state_name(states[i].state));
        }
        if (!known)
            return fail(err, -EINVAL, "Invalid job state specified: %.80s", *word);
    }
    return 0;
}

static const char *reason_of_failure(const char *outcome, int64_t signal)
{
    if (str_equal(outcome, OUTCOME_EXITED) && signal > 0)
        return "RaisedSignal";
    if (str_equal(outcome, OUTCOME_OUT_OF_MEMORY))
        return "OutOfMemory";
    if (str_equal(outcome, OUTCOME_LOST))
        return "NodeDown";
    return outcome_is_unlaunched(outcome) ? "JobLaunchFailure" : "NonZeroExitCode";
}

/* Slurm's limits are an association's or a QOS's, and a partition has those of a QOS. */
static const char *reason_of_limit(const char *section, const char *key)
{
    static const struct {
        const char *key, *of_association, *of_qos, *per_user, *per_account;
    } names[] = {
        { "max_jobs", "AssocGrpJobsLimit", "QOSGrpJobsLimit", "QOSMaxJobsPerUserLimit",
          "MaxJobsPerAccount" },
        { "max_cpus", "AssocGrpCpuLimit", "QOSGrpCpuLimit", "QOSMaxCpuPerUserLimit",
          "MaxCpuPerAccount" },
        { "max_memory", "AssocGrpMemLimit", "QOSGrpMemLimit", "QOSMaxMemoryPerUser",
          "MaxMemoryPerAccount" },
        { "max_gpus", "AssocGrpGRES", "QOSGrpGRES", "QOSMaxGRESPerUser", "MaxGRESPerAccount" },
    };
    bool is_account = str_equal(section, "account"), is_qos = slurm_list_has("qos,queue", section);
    if (!is_qos && str_equal(key, is_account ? "max_jobs_per_user" : "max_jobs"))
        return "AssocMaxJobsLimit";
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *whose = str_after(key, names[i].key);
        if (whose && !*whose)
            return is_qos ? names[i].of_qos : names[i].of_association;
        if (whose)
            return str_equal(whose, "_per_user") ? names[i].per_user : names[i].per_account;
    }
    return NULL;
}

const char *job_row_reason(const struct job_row *row)
{
    static const char *const reasons[REASON_COUNT] = {
        [REASON_NONE] = "None",
        [REASON_HELD] = "JobHeldUser",
        [REASON_DEPENDENCY] = "Dependency",
        [REASON_DEPENDENCY_FAILED] = "DependencyNeverSatisfied",
        [REASON_BEGIN_TIME] = "BeginTime",
        [REASON_ARRAY_LIMIT] = "JobArrayTaskLimit",
        [REASON_USER_LIMIT] = "QOSResourceLimit",
        [REASON_ACCOUNT_LIMIT] = "AssociationResourceLimit",
        [REASON_QUEUE_LIMIT] = "QOSResourceLimit",
        [REASON_QOS_LIMIT] = "QOSResourceLimit",
        [REASON_SHARED_LIMIT] = "QOSResourceLimit",
        [REASON_BUDGET] = "AssocGrpCPUMinutesLimit",
        [REASON_CONSUMABLE] = "Licenses",
        [REASON_RESOURCES] = "Resources",
        [REASON_PRIORITY] = "Priority",
        [REASON_RESERVATION] = "Reservation",
        [REASON_NODES_DOWN] = "ReqNodeNotAvail",
        [REASON_IMPOSSIBLE] = "BadConstraints",
    };
    const struct job_view *job = &row->job;
    enum job_state state = job_state_named(job->state);
    enum reason reason = reason_named(job->reason);
    if (state == JOB_FAILED)
        return reason_of_failure(job->outcome, job->signal);
    if (state == JOB_TIMEOUT)
        return "TimeLimit";
    const char *limit = job->limit_key ? reason_of_limit(job->limit_section, job->limit_key) : NULL;
    if (limit)
        return limit;
    if (reason == REASON_BUDGET && str_equal(job->spent_budget, "gpu_hours"))
        return "AssocGrpGRESMinutes";
    return reason == REASON_HELD && job->held_by_admin ? "JobHeldAdmin" : reasons[reason];
}

const char *job_row_name(const struct job_row *row)
{
    if (row->step)
        return row->step->name ?: "";
    if (row->script)
        return "batch";
    return row->job.name ?: "";
}

void job_row_put_indices(struct buf *out, const struct job_row *row)
{
    const struct job_view *job = &row->job;
    if (!job->indices.count)
        return buf_puts(out, "N/A");
    /* Slurm writes a stride only in one long run. */
    int64_t count = ranges_size(&job->indices);
    bool spelled = job->indices.count > 1 || count <= 10;
    VEC_EACH(run, &job->indices) {
        buf_puts(out, run == job->indices.items ? "" : ",");
        bool apart = spelled && run->step > 1 && count <= 1000;
        ranges_format(
            out, &(struct ranges){ apart ? &(struct run){ run->first, run->first, 1 } : run, 1 });
        for (int64_t index = run->first + run->step; apart && index <= run->last;
             index += run->step)
            buf_printf(out, ",%" PRId64, index);
    }
    if (job->tasks > 1 && job->array_limit != NONE)
        buf_printf(out, "%%%" PRId64, job->array_limit);
}

void job_row_put_ref(struct buf *out, const struct job_row *row)
{
    const struct job_view *job = &row->job;
    buf_put_int(out, job->array_id == NONE ? job->id : job->array_id);
    if (job->array_id != NONE) {
        buf_puts(out, job->tasks > 1 ? "_[" : "_");
        job_row_put_indices(out, row);
        buf_puts(out, job->tasks > 1 ? "]" : "");
    }
    if (row->step)
        buf_printf(out, ".%" PRId64, row->step->number);
    buf_puts(out, row->script ? ".batch" : "");
}

int64_t job_row_memory_bytes(const struct job_row *row)
{
    const struct job_view *job = &row->job;
    int64_t bytes = job->shares.count ? 0 : MAX(job->memory_bytes, 0) * job->node_count;
    VEC_EACH(share, &job->shares)
        bytes += share->memory_bytes;
    return bytes;
}

struct label job_row_format_size(const struct job_row *row, int64_t bytes)
{
    static const char units[] = "KMGTP";
    if (!row->unit || bytes <= 0)
        return slurm_format_size(bytes);
    int64_t size = KIB << 10 * (strchr(units, row->unit) - units);
    return bytes % size ? format_label("%.2f%c", (double)bytes / (double)size, row->unit)
                        : format_label("%" PRId64 "%c", bytes / size, row->unit);
}

const char *job_row_kept(const struct job_row *row, const char *key, const char *absent)
{
    return json_get_string(row->data, key) ?: absent;
}

const char *job_row_qos(const struct job_row *row)
{
    return row->job.qos ?: job_row_kept(row, "qos", USUAL_LEVEL);
}

static void put_typed_gpus(struct buf *out, const char *type, int64_t milli)
{
    /* That is the type of cards which were declared without one. */
    if (type && !str_equal(type, "gpu"))
        buf_printf(out, ",gres/gpu:%s=%s", type, format_milli(milli).text);
}

void slurm_put_gpu_tres(struct buf *out, const allocation *shares, const char *type, int64_t milli)
{
    if (!milli)
        return;
    AUTO(json) json_t *held = json_object();
    VEC_EACH(share, shares)
        VEC_EACH(gpu, &share->gpus)
            if (gpu->type)
                json_object_set_new(held, gpu->type,
                                    json_integer(json_get_int(held, gpu->type) + gpu->milli));
    for (void *at = json_object_iter(held); at; at = json_object_iter_next(held, at))
        put_typed_gpus(out, json_object_iter_key(at),
                       json_integer_value(json_object_iter_value(at)));
    if (!shares->count)
        put_typed_gpus(out, type, milli);
    buf_printf(out, ",gres/gpu=%s", format_milli(milli).text);
}
