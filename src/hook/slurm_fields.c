/* The main fields of job_desc and job_ptr, one row each. */
#include "base/file.h"
#include "dialect/slurm/values.h"
#include "hook/slurm.h"
#include "model/program_name.h"

/* Beyond 63 bits a number is a float, as it is in Slurm. */
static json_t *desc_number(uint64_t number)
{
    return number > INT64_MAX ? json_real((double)number) : json_integer((json_int_t)number);
}

void desc_put(struct desc *desc, const char *member, json_t *value)
{
    if (value)
        json_object_set_new(desc->job, member, value);
    else
        json_object_del(desc->job, member);
}

void desc_put_data(struct desc *desc, const char *key, json_t *value)
{
    AUTO(json) json_t *change = json_pack("{so?}", key, value);
    const json_t *data = json_object_get(desc->job, "dialect_data");
    if (json_is_object(data) || json_has(change, key))
        desc_put(desc, "dialect_data", value_merge(json_is_object(data) ? data : NULL, change));
}

json_t *desc_data(const struct desc *desc, const char *key)
{
    json_t *value = json_object_get(json_object_get(desc->job, "dialect_data"), key);
    return json_is_null(value) ? NULL : value;
}

static json_t *text_or_unset(const char *text)
{
    if (!text)
        return NULL;
    return *text ? value_of_text(text) : json_null();
}

static json_t *get_text(const struct desc *desc, const struct desc_field *field)
{
    json_t *value = json_object_get(desc->job, field->member);
    if (json_is_null(value))
        return desc->partial ? json_string("") : NULL;
    return json_incref(value);
}

static int set_text(struct desc *desc, const struct desc_field *field, const char *text,
                    struct error *err)
{
    desc_put(desc, field->member, text_or_unset(text));
    return 0;
}

/* Slurm's commands name the job before the hook sees it. */
static FIELD_GETTER(get_name)
{
    if (desc->partial || json_has(desc->job, "name"))
        return get_text(desc, field);
    if (json_has(desc->job, "script")) {
        AUTO(free) char *path = json_dup_text(desc->job, "script_path");
        return value_of_text(path_name(path ?: "script"));
    }
    AUTO(buf) struct buf word = { 0 };
    json_read_text(json_array_get(json_object_get(desc->job, "command"), 0), &word);
    AUTO(free) char *name = program_name(buf_text(&word), json_get_bool(desc->job, "use_shell"));
    return value_of_text(name);
}

/* Slurm gives a full path, and none for the output that a job has by default. */
static FIELD_GETTER(get_stream)
{
    AUTO(free) char *name = json_dup_text(desc->job, field->member),
                    *folder = json_dup_text(desc->job, "folder");
    if (!name && !desc->partial && str_equal(field->member, "input"))
        return json_string("/dev/null");
    if (!name || str_equal(name, "slurm-%j.out") || str_equal(name, "slurm-%A_%a.out"))
        return NULL;
    AUTO(free) char *path = folder && !strchr(folder, '%') ? path_join(folder, name) : NULL;
    return value_of_text(path ?: name);
}

static TEXT_SETTER(set_stream)
{
    AUTO(free) char *pattern = slurm_translate_pattern(text, json_has(desc->job, "array"), false);
    return set_text(desc, field, pattern, err);
}

static FIELD_GETTER(get_array)
{
    const char *indices = json_get_string(desc->job, field->member);
    json_int_t limit = json_get_int(desc->job, "array_limit");
    if (indices && limit)
        return json_sprintf("%s%%%" JSON_INTEGER_FORMAT, indices, limit);
    return get_text(desc, field);
}

static TEXT_SETTER(set_array)
{
    const char *percent = text ? strchr(text, '%') : NULL;
    int64_t limit = 0;
    if (percent)
        TRY(parse_int(percent + 1, 0, INT32_MAX, &limit, err));
    desc_put(desc, "array_limit", limit ? json_integer(limit) : NULL);
    AUTO(free) char *indices = text ? xstrndup(text, strcspn(text, "%")) : NULL;
    return set_text(desc, field, indices, err);
}

static json_t *get_list(const struct desc *desc, const struct desc_field *field)
{
    AUTO(strv) struct strv list = { 0 };
    AUTO(buf) struct buf text = { 0 };
    const json_t *value = json_object_get(desc->job, field->member);
    json_read_list(value, &list);
    strv_join(&text, &list, ",");
    return list.count || (value && desc->partial) ? value_of_text(buf_text(&text)) : NULL;
}

static int set_list(struct desc *desc, const struct desc_field *field, const char *text,
                    struct error *err)
{
    AUTO(strv) struct strv list = { 0 };
    strv_split(&list, text ?: "", ", ");
    json_t *none = text ? json_null() : NULL;
    json_t *array = list.count ? json_array() : none;
    VEC_EACH(item, &list)
        json_array_append_new(array, value_of_text(*item));
    desc_put(desc, field->member, array);
    return 0;
}

/* A member in Slurm's larger unit, rounded up. */
static json_t *get_in_units(const struct desc *desc, const char *member, int64_t unit)
{
    int64_t value = json_get_int(desc->job, member);
    return value > 0 ? json_integer((value - 1) / unit + 1) : NULL;
}

static json_t *get_count(const struct desc *desc, const struct desc_field *field)
{
    return get_in_units(desc, field->member, 1);
}

static int set_count(struct desc *desc, const struct desc_field *field, uint64_t number,
                     struct error *err)
{
    json_t *none = number == NO_VAL64 ? NULL : json_null();
    desc_put(desc, field->member, number && number < INFINITE ? desc_number(number) : none);
    return 0;
}

static FIELD_GETTER(get_node_cpus)
{
    return get_count(desc, field) ?: get_in_units(desc, "cpus_per_process", 1);
}

/* One number of nodes is both the fewest and the most. */
static json_t *get_max_nodes(const struct desc *desc, const struct desc_field *field)
{
    return get_count(desc, field) ?: get_in_units(desc, "nodes", 1);
}

static json_t *get_minutes(const struct desc *desc, const struct desc_field *field)
{
    return get_in_units(desc, field->member, MINUTE_S);
}

static int set_minutes(struct desc *desc, const struct desc_field *field, uint64_t number,
                       struct error *err)
{
    int64_t limit_s = number && number < INFINITE ? (int64_t)number * MINUTE_S : MAX_TIME_LIMIT_S;
    desc_put(desc, field->member, number == NO_VAL64 ? NULL : json_integer(limit_s));
    return 0;
}

static json_t *get_begin(const struct desc *desc, const struct desc_field *field)
{
    return get_in_units(desc, field->member, 1000) ?: json_integer(0);
}

static int set_begin(struct desc *desc, const struct desc_field *field, uint64_t number,
                     struct error *err)
{
    bool set = number && number != NO_VAL64;
    desc_put(desc, field->member, set ? desc_number(MIN(number, INFINITE) * 1000) : NULL);
    return 0;
}

static json_t *get_nice(const struct desc *desc, const struct desc_field *field)
{
    if (!json_has(desc->job, field->member))
        return NULL;
    return desc_number((uint64_t)json_get_int(desc->job, field->member) + NICE_OFFSET);
}

static int set_nice(struct desc *desc, const struct desc_field *field, uint64_t number,
                    struct error *err)
{
    int64_t nice = (int64_t)MIN(number, INFINITE) - NICE_OFFSET;
    desc_put(desc, field->member, number == NO_VAL64 ? NULL : json_integer(nice));
    return 0;
}

static json_t *get_shared(const struct desc *desc, const struct desc_field *field)
{
    return json_get_bool(desc->job, field->member) ? json_integer(0) : NULL;
}

static int set_shared(struct desc *desc, const struct desc_field *field, uint64_t number,
                      struct error *err)
{
    /* A node that is kept for one user, as 2 and 3 ask, is kept for one job here. */
    desc_put(desc, field->member, number == NO_VAL64 ? NULL : json_boolean(number != 1));
    return 0;
}

static json_t *get_node_memory(const struct desc *desc, const struct desc_field *field)
{
    return json_get_bool(desc->job, "all_memory") ? json_integer(0)
                                                  : get_in_units(desc, "memory_bytes", MIB);
}

static json_t *get_cpu_memory(const struct desc *desc, const struct desc_field *field)
{
    return get_in_units(desc, "memory_per_cpu_bytes", MIB);
}

static json_t *get_either_memory(const struct desc *desc, const struct desc_field *field)
{
    AUTO(json) json_t *per_cpu = get_cpu_memory(desc, field);
    return per_cpu ? desc_number(MEM_PER_CPU | (uint64_t)json_integer_value(per_cpu))
                   : get_node_memory(desc, field);
}

static json_t *get_disk(const struct desc *desc, const struct desc_field *field)
{
    return get_in_units(desc, field->member, MIB);
}

static int set_disk(struct desc *desc, const struct desc_field *field, uint64_t number,
                    struct error *err)
{
    bool is_set = number && number != NO_VAL64;
    desc_put(desc, field->member, is_set ? desc_number(MIN(number, INFINITE) * MIB) : json_null());
    return 0;
}

/* Slurm keeps one number for memory, so a write in one spelling replaces the others. */
static int set_memory(struct desc *desc, const struct desc_field *field, uint64_t number,
                      struct error *err)
{
    static const char *const members[] = { "memory_bytes", "memory_per_cpu_bytes", "all_memory" };
    for (size_t i = 0; i < COUNT_OF(members); i++)
        desc_put(desc, members[i], number == NO_VAL64 ? NULL : json_null());
    if (number == NO_VAL64)
        return 0;
    const char *member = number & MEM_PER_CPU ? "memory_per_cpu_bytes" : field->member;
    uint64_t bytes = MIN(number & ~MEM_PER_CPU, INFINITE) * MIB;
    desc_put(desc, bytes ? member : "all_memory", bytes ? desc_number(bytes) : json_true());
    return 0;
}

int64_t desc_measure(const struct desc *desc, int64_t (*figure)(const struct request *))
{
    const json_t *base = desc->partial ? desc->review->call->current : NULL;
    AUTO(json) json_t *job = value_merge(base, desc->job);
    AUTO(request) struct request request = { 0 };
    struct error ignored; /* a bad write is reported when the whole rewrite is checked */
    record_read(&request_type, &request, job, &ignored);
    return figure(&request);
}

static json_t *get_min_cpus(const struct desc *desc, const struct desc_field *field)
{
    static const char *const members[] = {
        "cpus", "nodes", "processes", "processes_per_node", "cpus_per_process",
    };
    bool asked = !desc->partial;
    for (size_t i = 0; i < COUNT_OF(members); i++)
        asked = asked || json_object_get(desc->job, members[i]);
    return asked ? json_integer(desc_measure(desc, request_min_cpus)) : NULL;
}

static int set_min_cpus(struct desc *desc, const struct desc_field *field, uint64_t number,
                        struct error *err)
{
    uint64_t nodes = (uint64_t)desc_measure(desc, request_min_nodes);
    return set_count(desc, field, number < INFINITE ? (number + nodes - 1) / nodes : number, err);
}

static bool has_script_file(const struct desc *desc)
{
    return json_has(desc->job, "script") &&
           (json_has(desc->job, "script_path") ||
            json_array_size(json_object_get(desc->job, "command")));
}

static json_t *get_argv(const struct desc *desc, const struct desc_field *field)
{
    AUTO(strv) struct strv command = { 0 };
    AUTO(free) char *path = json_dup_text(desc->job, "script_path");
    if (has_script_file(desc))
        strv_add(&command, path ?: "");
    json_read_list(json_object_get(desc->job, "command"), &command);
    json_t *argv = command.count || desc->standing ? json_array() : NULL;
    VEC_EACH(word, &command)
        json_array_append_new(argv, value_of_text(*word));
    return argv;
}

static json_t *get_argc(const struct desc *desc, const struct desc_field *field)
{
    size_t words = json_array_size(json_object_get(desc->job, "command"));
    return desc_number(words + has_script_file(desc));
}

static json_t *get_job_id(const struct desc *desc, const struct desc_field *field)
{
    return json_incref(json_object_get(desc->review->call->current, "id"));
}

static json_t *get_user_name(const struct desc *desc, const struct desc_field *field)
{
    return text_or_unset(desc->review->call->user);
}

static json_t *get_default_account(const struct desc *desc, const struct desc_field *field)
{
    return text_or_unset(desc->review->call->default_account);
}

static json_t *get_user_id(const struct desc *desc, const struct desc_field *field)
{
    return desc->review->call->uid == NONE ? NULL : json_integer(desc->review->call->uid);
}

static json_t *get_group_id(const struct desc *desc, const struct desc_field *field)
{
    return desc->review->call->gid == NONE ? NULL : json_integer(desc->review->call->gid);
}

static json_t *get_priority(const struct desc *desc, const struct desc_field *field)
{
    return json_get_bool(desc->job, "hold") ? json_integer(0) : NULL;
}

static NUMBER_SETTER(set_priority)
{
    if (number && number != NO_VAL64)
        return fail(err, -ENOTSUP, "berth works a priority out by itself; write `nice` instead");
    desc_put(desc, "hold", number ? NULL : json_true());
    return 0;
}

static NUMBER_SETTER(set_requeue)
{
    desc_put(desc, "rerun_if_lost", number == NO_VAL64 ? NULL : json_boolean(number));
    if (!desc->partial)
        desc_put_data(desc, "no-requeue", number ? NULL : json_string("yes"));
    return 0;
}

static json_t *get_requeue(const struct desc *desc, const struct desc_field *field)
{
    if (json_has(json_object_get(desc->job, "dialect_data"), "no-requeue"))
        return json_integer(0);
    return json_get_bool(desc->job, "rerun_if_lost") ? json_integer(1) : NULL;
}

FIELD_GETTER(unset_get)
{
    return desc_number(field->unset);
}

static const struct desc_field fields[] = {
    { "account", "account", get_text, set_text },
    { "argc", NULL, get_argc },
    { "argv", NULL, get_argv },
    { "array_inx", "array", get_array, set_array },
    { "begin_time", "begin_ms", get_begin, .set_number = set_begin },
    { "comment", "comment", get_text, set_text },
    { "cpus_per_task", "cpus_per_process", get_count, .set_number = set_count, NO_VAL16 },
    { "default_account", NULL, get_default_account },
    { "environment", "environment", environment_get },
    { "exc_nodes", "excluded_nodes", get_text, set_text },
    { "features", "features", features_get, features_set },
    { "gres", "gpus", gpus_get, gpus_set },
    { "group_id", NULL, get_group_id, .unset = NO_VAL },
    { "job_id", NULL, get_job_id, .unset = NO_VAL },
    { "licenses", "consumables", get_list, set_list },
    { "mail_user", "notify_to", get_text, set_text },
    { "max_nodes", "max_nodes", get_max_nodes, .set_number = set_count, NO_VAL },
    { "min_cpus", "cpus", get_min_cpus, .set_number = set_min_cpus, NO_VAL },
    { "min_mem_per_cpu", "memory_per_cpu_bytes", get_cpu_memory, .set_number = set_memory },
    { "min_mem_per_node", "memory_bytes", get_node_memory, .set_number = set_memory },
    { "min_nodes", "nodes", get_count, .set_number = set_count, NO_VAL },
    { "name", "name", get_name, set_text },
    { "nice", "nice", get_nice, .set_number = set_nice, NO_VAL },
    { "ntasks_per_node", "processes_per_node", get_count, .set_number = set_count, NO_VAL16 },
    { "num_tasks", "processes", get_count, .set_number = set_count, NO_VAL },
    { "oversubscribe", "exclusive", get_shared, .set_number = set_shared, NO_VAL16 },
    { "partition", "queues", get_list, set_list },
    { "pn_min_cpus", "cpus", get_node_cpus, .set_number = set_count, NO_VAL16 },
    { "pn_min_memory", "memory_bytes", get_either_memory, .set_number = set_memory, NO_VAL64 },
    { "pn_min_tmp_disk", "disk_bytes", get_disk, .set_number = set_disk, NO_VAL },
    { "priority", NULL, get_priority, .set_number = set_priority, NO_VAL },
    { "qos", "qos", get_text, set_text },
    { "req_nodes", "required_nodes", get_text, set_text },
    { "requeue", NULL, get_requeue, .set_number = set_requeue, NO_VAL16 },
    { "reservation", "reservation", get_text, set_text },
    { "script", "script", get_text, set_text },
    { "shared", "exclusive", get_shared, .set_number = set_shared, NO_VAL16 },
    { "std_err", "error", get_stream, set_stream },
    { "std_in", "input", get_stream, set_stream },
    { "std_out", "output", get_stream, set_stream },
    { "threads_per_core", "threads_per_core", get_count, .set_number = set_count, NO_VAL16 },
    { "time_limit", "time_limit_s", get_minutes, .set_number = set_minutes, NO_VAL },
    { "tres_per_job", "total_gpus", gpus_get, gpus_set },
    { "tres_per_node", "gpus", gpus_get, gpus_set },
    { "tres_per_task", "gpus_per_process", gpus_get, gpus_set },
    { "user_id", NULL, get_user_id, .unset = NO_VAL },
    { "user_name", NULL, get_user_name },
    { "work_dir", "folder", get_text, set_text },
    { 0 },
};

static const struct desc_field *find_in(const struct desc_field *table, const char *name)
{
    while (table->name && !str_equal(table->name, name))
        table++;
    return table->name ? table : NULL;
}

static const struct desc_field *find_field(const struct desc *desc, const char *name)
{
    const struct desc_field *field = desc->standing ? find_in(record_fields, name) : NULL;
    if (!field)
        field = find_in(fields, name);
    return field ?: find_in(option_fields, name);
}

json_t *desc_get(const struct desc *desc, const char *name)
{
    const struct desc_field *field = find_field(desc, name);
    if (!field)
        return NULL;
    json_t *value = field->get(desc, field);
    if (!value && field->unset)
        return desc_number(field->unset);
    return value;
}

/* Slurm takes a number where it wants text. */
static int write_text(struct desc *desc, const struct desc_field *field, const json_t *value,
                      struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    if (json_is_real(value))
        buf_printf(&text, "%.14g", json_real_value(value));
    else if (json_is_number(value))
        json_put_value(&text, NULL, value);
    else if (!json_is_null(value) && !json_read_text(value, &text))
        return fail(err, -EINVAL, "expected text");
    return field->set_text(desc, field, json_is_null(value) ? NULL : buf_text(&text), err);
}

/* Slurm takes text where it wants a number, and drops a fraction. */
static int write_number(struct desc *desc, const struct desc_field *field, const json_t *value,
                        struct error *err)
{
    const char *text = json_string_value(value);
    char *end = NULL;
    double number = text ? strtod(text, &end) : json_number_value(value);
    if (json_is_null(value) || number == NO_VAL || number >= (double)NO_VAL64 ||
        (field->unset && number == (double)field->unset))
        return field->set_number(desc, field, NO_VAL64, err);
    bool is_number = text ? *text && !*end : json_is_number(value);
    if (!is_number || !(number >= 0)) /* NaN fails that too */
        return fail(err, -EINVAL, "expected a number, 0 or more");
    return field->set_number(desc, field, (uint64_t)number, err);
}

int desc_set(struct desc *desc, const char *name, const json_t *value, struct error *err)
{
    const struct desc_field *field = find_field(desc, name);
    if (!field)
        return fail(err, -ENOTSUP, "berth has no such field");
    /* Fields are coarser than members: writing back what was read must not round the job. */
    AUTO(json) json_t *old = desc_get(desc, name);
    if (value_same(old, value))
        return 0;
    if (field->get == environment_get)
        return environment_set(desc, value, err);
    if (field->set_text)
        return write_text(desc, field, value, err);
    if (field->set_number)
        return write_number(desc, field, value, err);
    return fail(err, -ENOTSUP,
                field->get == unset_get ? "berth has no such setting" : "it can only be read");
}
