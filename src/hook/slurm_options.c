/* The rest of job_desc's fields. Many are options that sbatch keeps in `dialect_data`, under the
 * key that the row's `member` names. */
#include "dialect/slurm/values.h"
#include "hook/slurm.h"
#include "model/constraint.h"
#include "model/entitlement.h"
#include "model/gres.h"
#include "model/recurring/recurring.h"

static FIELD_GETTER(get_data)
{
    return json_incref(desc_data(desc, field->member));
}

static TEXT_SETTER(set_data)
{
    if (desc->partial)
        return fail(err, -ENOTSUP, "an update cannot change it");
    desc_put_data(desc, field->member, text && *text ? value_of_text(text) : NULL);
    return 0;
}

static FIELD_GETTER(get_data_number)
{
    json_t *value = desc_data(desc, field->member);
    int64_t number;
    if (json_is_integer(value))
        return json_incref(value);
    if (parse_int(json_string_value(value) ?: "", 0, INT32_MAX, &number, &(struct error){ 0 }) < 0)
        return NULL;
    return json_integer(number);
}

static FIELD_GETTER(get_member)
{
    return json_incref(json_object_get(desc->job, field->member));
}

static TEXT_SETTER(set_dependency)
{
    AUTO(request) struct request request = { 0 };
    if (text && *text)
        TRY(slurm_parse_dependency(text, &request, err));
    json_t *after = json_array();
    VEC_EACH(entry, &request.after)
        json_array_append_new(after, value_of_text(*entry));
    desc_put(desc, "after", after);
    desc_put(desc, "after_any", json_boolean(request.after_any));
    return desc->partial ? 0 : set_data(desc, field, text, err);
}

static TEXT_SETTER(set_preference)
{
    AUTO(buf) struct buf expression = { 0 };
    AUTO(free) char *enclosed = text && *text ? xasprintf("(%s)", text) : NULL;
    if (enclosed)
        TRY(constraint_translate(enclosed, &expression, err));
    desc_put(desc, "rank", enclosed ? value_of_text(buf_text(&expression)) : json_null());
    return desc->partial ? 0 : set_data(desc, field, text, err);
}

static FIELD_GETTER(get_per_gpu)
{
    AUTO(json) json_t *amount = get_data_number(desc, field);
    if (!amount)
        return NULL;
    return json_sprintf("%sgpu:%" JSON_INTEGER_FORMAT,
                        slurm_style_gres_prefix(&desc->review->hook->style),
                        json_integer_value(amount));
}

/* berth counts on each node, so this becomes what the job's fullest node would need. */
static TEXT_SETTER(set_per_gpu)
{
    struct gres amount = { 0 };
    if (text && *text)
        TRY(gres_parse(text, &amount, err));
    int64_t nodes = desc_measure(desc, request_min_nodes);
    int64_t gpus = (desc_measure(desc, request_min_gpus_milli) / WHOLE_GPU + nodes - 1) / nodes;
    if (!desc->partial)
        desc_put_data(desc, field->member, amount.count ? json_integer(amount.count) : NULL);
    if (amount.count && !gpus)
        return 0;
    AUTO(json) json_t *total =
        amount.count ? json_integer(gpus * MIN(amount.count, INT32_MAX)) : json_null();
    return desc_set(desc, str_after(field->name, "mem") ? "min_mem_per_node" : "pn_min_cpus", total,
                    err);
}

/* By the bits of MAIL_JOB_BEGIN, MAIL_JOB_END and MAIL_JOB_FAIL. */
static const char *const mail_events[] = { "start", "end", "fail" };

static FIELD_GETTER(get_mail_type)
{
    AUTO(strv) struct strv events = { 0 };
    json_read_list(json_object_get(desc->job, field->member), &events);
    json_int_t bits = 0;
    for (size_t i = 0; i < COUNT_OF(mail_events); i++)
        bits |= strv_contains(&events, mail_events[i]) << i;
    return json_integer(bits);
}

static NUMBER_SETTER(set_mail_type)
{
    json_t *events = json_array();
    for (size_t i = 0; i < COUNT_OF(mail_events) && number != NO_VAL64; i++)
        if (number & BIT(i))
            json_array_append_new(events, json_string(mail_events[i]));
    desc_put(desc, field->member, events);
    return 0;
}

static FIELD_GETTER(get_site_factor)
{
    return json_get_int(desc->job, field->member) ? get_member(desc, field) : NULL;
}

static NUMBER_SETTER(set_site_factor)
{
    desc_put(desc, field->member,
             number == NO_VAL64 ? NULL : json_integer((json_int_t)MIN(number, INFINITE)));
    return 0;
}

static bool is_recurring(const struct desc *desc)
{
    JSON_EACH(variable, json_object_get(desc->job, "variables"))
        if (str_after(json_string_value(variable) ?: "", RECURRING_VARIABLE "="))
            return true;
    return false;
}

static FIELD_GETTER(get_cron_job)
{
    return json_boolean(is_recurring(desc));
}

enum {
    JOB_NTASKS_SET = 1 << 14,
    JOB_CPUS_SET = 1 << 15,
    CRON_JOB = 1 << 22,
    USE_DEFAULT_ACCT = 1 << 25,
    USE_DEFAULT_PART = 1 << 26,
    USE_DEFAULT_QOS = 1 << 27,
    USE_DEFAULT_WCKEY = 1 << 28,
};

static FIELD_GETTER(get_bitflags)
{
    const json_t *job = desc->job;
    int flags = (json_has(job, "processes") ? JOB_NTASKS_SET : 0) |
                (json_has(job, "cpus_per_process") ? JOB_CPUS_SET : 0) |
                (is_recurring(desc) ? CRON_JOB : 0);
    if (!desc->partial)
        flags |= (json_has(job, "account") ? 0 : USE_DEFAULT_ACCT) |
                 (json_has(job, "queues") ? 0 : USE_DEFAULT_PART) |
                 (json_has(job, "qos") ? 0 : USE_DEFAULT_QOS) |
                 (desc_data(desc, "wckey") ? 0 : USE_DEFAULT_WCKEY);
    return json_integer(flags);
}

static const char *account_of(const struct desc *desc)
{
    return json_get_string(desc->job, "account") ?: desc->review->call->default_account;
}

static FIELD_GETTER(get_default_qos)
{
    const struct review *review = desc->review;
    const char *level = default_level(review->hook->config, review->call->user, account_of(desc));
    return level ? value_of_text(level) : NULL;
}

static FIELD_GETTER(get_usable_qos)
{
    const struct hook_call *call = desc->review->call;
    AUTO(strv) struct strv names = { 0 };
    AUTO(buf) struct buf text = { 0 };
    list_usable_levels(desc->review->hook->config, (struct applicant){ call->user, call->groups },
                       account_of(desc), &names);
    strv_join(&text, &names, ",");
    return value_of_text(names.count ? buf_text(&text) : USUAL_LEVEL);
}

const struct desc_field option_fields[] = {
    { "alloc_node", "submit_host", get_member },
    { "assoc_qos", NULL, get_usable_qos },
    { "bitflags", NULL, get_bitflags },
    { "container", "image", get_member },
    { "cpus_per_tres", "cpus-per-gpu", get_per_gpu, set_per_gpu },
    { "cron_job", NULL, get_cron_job },
    { "default_qos", NULL, get_default_qos },
    { "dependency", "dependency", get_data, set_dependency },
    { "mail_type", "notify", get_mail_type, .set_number = set_mail_type },
    { "mem_per_tres", "mem-per-gpu", get_per_gpu, set_per_gpu },
    { "ntasks_per_gpu", "ntasks-per-gpu", get_data_number, .unset = NO_VAL16 },
    { "ntasks_per_tres", "ntasks-per-gpu", get_data_number, .unset = NO_VAL16 },
    { "prefer", "prefer", get_data, set_preference },
    { "site_factor", "priority", get_site_factor, .set_number = set_site_factor, NO_VAL },

    /* These are kept with the job, and have no other effect. */
    { "admin_comment", "admin_comment", get_data, set_data },
    { "extra", "extra", get_data, set_data },
    { "mcs_label", "mcs-label", get_data, set_data },
    { "wckey", "wckey", get_data, set_data },

    /* Numbers that no job has here. As nil, they would differ from NO_VAL, and so seem set. */
    { "boards_per_node", NULL, unset_get },
    { "contiguous", NULL, unset_get },
    { "cores_per_socket", NULL, unset_get, .unset = NO_VAL16 },
    { "cpu_freq_gov", NULL, unset_get, .unset = NO_VAL },
    { "cpu_freq_max", NULL, unset_get, .unset = NO_VAL },
    { "cpu_freq_min", NULL, unset_get, .unset = NO_VAL },
    { "delay_boot", NULL, unset_get, .unset = NO_VAL },
    { "end_time", NULL, unset_get },
    { "het_job_offset", NULL, unset_get, .unset = NO_VAL },
    { "immediate", NULL, unset_get },
    { "max_cpus", NULL, unset_get, .unset = NO_VAL },
    { "ntasks_per_board", NULL, unset_get },
    { "ntasks_per_core", NULL, unset_get, .unset = NO_VAL16 },
    { "ntasks_per_socket", NULL, unset_get, .unset = NO_VAL16 },
    { "pack_job_offset", NULL, unset_get, .unset = NO_VAL },
    { "power_flags", NULL, unset_get },
    { "reboot", NULL, unset_get, .unset = NO_VAL16 },
    { "req_switch", NULL, unset_get, .unset = NO_VAL },
    { "segment_size", NULL, unset_get },
    { "sockets_per_board", NULL, unset_get },
    { "sockets_per_node", NULL, unset_get, .unset = NO_VAL16 },
    { "spank_job_env_size", NULL, unset_get },
    { "time_min", NULL, unset_get, .unset = NO_VAL },
    { "wait4switch", NULL, unset_get, .unset = NO_VAL },
    { 0 },
};
