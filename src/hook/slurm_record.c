/* The fields in which a job in the queue, a job_ptr or one of slurm.jobs, differs from a job_desc.
 * The job's standing has most of them under Slurm's own names. */
#include <inttypes.h>

#include "hook/slurm.h"
#include "model/job.h"

static FIELD_GETTER(get_fact)
{
    json_t *fact = json_object_get(desc->standing, field->member ?: field->name);
    return json_is_integer(fact) && json_integer_value(fact) == NONE ? NULL : json_incref(fact);
}

static FIELD_GETTER(get_count)
{
    return get_fact(desc, field) ?: json_integer(0);
}

static json_t *get_asked(const struct desc *desc, const char *name)
{
    return desc_get(&(struct desc){ desc->review, desc->job }, name);
}

/* The row's `member` is the field of a job_desc that has the same value. */
static FIELD_GETTER(get_alias)
{
    return get_asked(desc, field->member);
}

static FIELD_GETTER(get_partition)
{
    return get_fact(desc, field)
               ?: get_asked(desc, field->name)
                      ?: json_incref(json_object_get(review_default_queue(desc->review), "name"));
}

static FIELD_GETTER(get_qos)
{
    return get_asked(desc, field->name) ?: json_string(USUAL_LEVEL);
}

static FIELD_GETTER(get_nice)
{
    return json_integer(NICE_OFFSET + json_get_int(desc->job, "nice"));
}

static FIELD_GETTER(get_min_nodes)
{
    return json_integer(desc_measure(desc, request_min_nodes));
}

static FIELD_GETTER(get_max_nodes)
{
    return json_integer(json_get_int(desc->job, "max_nodes") ?: json_get_int(desc->job, "nodes"));
}

static FIELD_GETTER(get_node_cpus)
{
    return json_integer(
        MAX(json_get_int(desc->job, "cpus"), MAX(json_get_int(desc->job, "cpus_per_process"), 1)));
}

/* Hooks test it for 0, which is a hold. */
static FIELD_GETTER(get_priority)
{
    return json_integer(!json_get_bool(desc->standing, "held"));
}

static FIELD_GETTER(get_state)
{
    static const int numbers[JOB_STATE_COUNT] = {
        [JOB_RUNNING] = 1,   [JOB_STOPPING] = 1,  [JOB_YIELDING] = 1, [JOB_LOST] = 1,
        [JOB_COMPLETED] = 3, [JOB_CANCELLED] = 4, [JOB_FAILED] = 5,   [JOB_TIMEOUT] = 6,
    };
    return json_integer(numbers[job_state_named(json_get_string(desc->standing, "state") ?: "")]);
}

/* With a `member`, it has Slurm's numbers for the resources, and not their names. */
static FIELD_GETTER(get_resources)
{
    if (strstr(field->name, "alloc") && !json_has(desc->standing, "nodes"))
        return NULL;
    int64_t cpus =
        json_get_int(desc->standing, "total_cpus") ?: desc_measure(desc, request_min_cpus);
    int64_t nodes =
        json_get_int(desc->standing, "total_nodes") ?: desc_measure(desc, request_min_nodes);
    int64_t gpus = (desc_measure(desc, request_min_gpus_milli) + WHOLE_GPU - 1) / WHOLE_GPU;
    int64_t megabytes = nodes * (json_get_int(desc->job, "memory_bytes") / MIB) +
                        cpus * (json_get_int(desc->job, "memory_per_cpu_bytes") / MIB);
    bool numbered = field->member;
    AUTO(buf) struct buf text = { 0 };
    buf_printf(&text, "%s=%" PRId64, numbered ? "1" : "cpu", cpus);
    if (megabytes)
        buf_printf(&text, numbered ? ",2=%" PRId64 : ",mem=%" PRId64 "M", megabytes);
    buf_printf(&text, ",%s=%" PRId64, numbered ? "4" : "node", nodes);
    if (gpus)
        buf_printf(&text, ",%s=%" PRId64, numbered ? "1001" : "gres/gpu", gpus);
    return json_string(buf_text(&text));
}

const struct desc_field record_fields[] = {
    { "array_job_id", NULL, get_count },
    { "array_task_cnt", NULL, get_fact },
    { "array_task_id", NULL, get_fact, .unset = NO_VAL },
    { "batch_host", NULL, get_fact },
    { "curr_dependency", "dependency", get_alias },
    { "end_time", NULL, get_count },
    { "gres_req", NULL, get_resources },
    { "group_id", "gid", get_fact, .unset = NO_VAL },
    { "job_id", "id", get_fact },
    { "job_state", NULL, get_state },
    { "max_nodes", NULL, get_max_nodes },
    { "min_nodes", NULL, get_min_nodes },
    { "nice", NULL, get_nice },
    { "nodes", NULL, get_fact },
    { "orig_dependency", "dependency", get_alias },
    { "partition", NULL, get_partition },
    { "pn_min_cpus", NULL, get_node_cpus },
    { "priority", NULL, get_priority },
    { "qos", NULL, get_qos },
    { "restart_cnt", NULL, get_count },
    { "resv_name", "reservation", get_alias },
    { "start_time", NULL, get_count },
    { "submit_time", NULL, get_count },
    { "total_cpus", NULL, get_count },
    { "total_nodes", NULL, get_count },
    { "tres_alloc_str", "numbered", get_resources },
    { "tres_fmt_alloc_str", NULL, get_resources },
    { "tres_fmt_req_str", NULL, get_resources },
    { "tres_req_str", "numbered", get_resources },
    { "user_id", "uid", get_fact, .unset = NO_VAL },
    { "user_name", "user", get_fact },

    /* Numbers that are the same for every job here. */
    { "best_switch", NULL, unset_get, .unset = 1 },
    { "delay_boot", NULL, unset_get },
    { "derived_ec", NULL, unset_get },
    { "direct_set_prio", NULL, unset_get },
    { "exit_code", NULL, unset_get },
    { "het_job_id", NULL, unset_get },
    { "het_job_offset", NULL, unset_get },
    { "pack_job_id", NULL, unset_get },
    { "pack_job_offset", NULL, unset_get },
    { "reboot", NULL, unset_get },
    { "req_switch", NULL, unset_get },
    { "resizing", NULL, unset_get },
    { "time_min", NULL, unset_get },
    { "wait4switch", NULL, unset_get },
    { "wait4switch_start", NULL, unset_get },
    { 0 },
};
