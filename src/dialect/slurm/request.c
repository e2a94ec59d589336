#include "dialect/slurm/request.h"

#include <inttypes.h>

#include "base/text.h"
#include "dialect/slurm/launch.h"
#include "dialect/slurm/options.h"
#include "dialect/slurm/tasks/containers.h"

void slurm_request_cleanup(struct slurm_request *request)
{
    draft_cleanup(&request->draft);
    json_decref(request->typed);
    json_decref(request->settings);
    free(request->submitter.folder);
    strv_cleanup(&request->warnings);
}

void slurm_warn(struct slurm_request *request, const char *format, ...)
{
    struct buf warning = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&warning, format, args);
    va_end(args);
    strv_adopt(&request->warnings, buf_take(&warning));
}

const char *slurm_getenv(const struct slurm_request *request, const char *name)
{
    return env_get(&request->submitter.environment, name);
}

int slurm_read_file(const struct slurm_request *request, const char *path, int fd, struct buf *out,
                    struct error *err)
{
    if (!request->submitter.read_file)
        return fail(err, -EPERM, "the submitter's files cannot be read from here");
    return request->submitter.read_file(path, fd, out, err);
}

const char *slurm_setting(const struct slurm_request *request, const char *name)
{
    return json_get_string(request->settings, name);
}

bool slurm_flag(const struct slurm_request *request, const char *name)
{
    bool flag = false;
    struct error not_a_flag; /* a variable may hold any word, and such a one counts as no */
    parse_flag(slurm_setting(request, name) ?: "no", &flag, &not_a_flag);
    return flag;
}

const struct slurm_variable slurm_job_variables[] = {
    { "ACCOUNT", "account" },
    { "BURST_BUFFER", "bb" },
    { "CLUSTERS", "clusters" },
    { "CONSTRAINT", "constraint" },
    { "CONTAINER", "container" },
    { "CPUS_PER_GPU", "cpus-per-gpu" },
    { "DISTRIBUTION", "distribution" },
    { "EXCLUSIVE", "exclusive" },
    { "GPUS", "gpus" },
    { "GPUS_PER_NODE", "gpus-per-node" },
    { "GPUS_PER_TASK", "gpus-per-task" },
    { "GPU_BIND", "gpu-bind" },
    { "GRES", "gres" },
    { "HINT", "hint" },
    { "MEM_BIND", "mem-bind" },
    { "MEM_PER_CPU", "mem-per-cpu" },
    { "MEM_PER_GPU", "mem-per-gpu" },
    { "MEM_PER_NODE", "mem" },
    { "OVERCOMMIT", "overcommit" },
    { "PARTITION", "partition" },
    { "QOS", "qos" },
    { "RESERVATION", "reservation" },
    { "SIGNAL", "signal" },
    { "THREADS_PER_CORE", "threads-per-core" },
    { "TIMELIMIT", "time" },
    { "TRES_BIND", "tres-bind" },
    { "USE_MIN_NODES", "use-min-nodes" },
    { "WCKEY", "wckey" },
    { 0 },
};

static void forget_memory(struct slurm_request *request)
{
    struct request *asked = &request->draft.request;
    asked->memory_bytes = asked->memory_per_cpu_bytes = request->memory_per_gpu_bytes = 0;
    asked->all_memory = false;
}

static bool is_flag(const struct cli_option *option, const char *value)
{
    return !option->arg || (str_equal(option->name, "requeue") && !str_equal(value, "expedite"));
}

static bool turns_flag_on(const char *value)
{
    bool flag = !*value || strtol(value, NULL, 10) != 0;
    struct error not_a_flag; /* any other word counts as no */
    parse_flag(value, &flag, &not_a_flag);
    return flag;
}

int slurm_read_variables(struct slurm_request *request, const struct command *command,
                         const char *prefix, const struct slurm_variable *variables,
                         struct error *err)
{
    for (const struct slurm_variable *variable = variables; variable->name; variable++) {
        struct label name = format_label("%s%s", prefix, variable->name);
        const char *value = slurm_getenv(request, name.text);
        const struct cli_option *option =
            value ? cli_option_named(command, variable->option) : NULL;
        if (!option || (is_flag(option, value) ? !turns_flag_on(value) : !*value))
            continue;
        if (is_flag(option, value))
            value = "yes";
        if (str_equal(option->name, "mem") || str_after(option->name, "mem-per-"))
            forget_memory(request);
        bool is_on = str_equal(value, "1") && option->arg && str_equal(option->name, "exclusive");
        int rc = option->set(option, request, is_on ? "yes" : value, err);
        if (rc < 0)
            return fail_wrap(err, rc, "%s", name.text);
    }
    return 0;
}

/* For listings, which cut it short anyway. */
static void keep_submit_line(struct slurm_request *request, const struct cli_args *args)
{
    AUTO(buf) struct buf line = { 0 };
    buf_puts(&line, args->command->name);
    for (char *const *word = args->argv; word && *word && line.length < KIB; word++) {
        buf_putc(&line, ' ');
        text_put_visible(&line, *word);
    }
    request->typed = request->typed ?: json_object();
    json_object_set_new(
        request->typed, SLURM_SUBMIT_LINE,
        json_stringn(line.data, utf8_valid_prefix(line.data, MIN(line.length, KIB))));
}

int slurm_read_arguments(struct slurm_request *request, const struct cli_args *args,
                         struct error *err)
{
    if (cli_text(args, "mem") || cli_text(args, "mem-per-cpu") || cli_text(args, "mem-per-gpu"))
        forget_memory(request);
    keep_submit_line(request, args);
    return cli_apply(args, request, err);
}

/* Splits at the commas that are outside quotes, and drops the quotes. */
static void split_export(struct strv *words, const char *list)
{
    while (*list) {
        AUTO(buf) struct buf word = { 0 };
        for (char quote = 0; *list && (quote || *list != ','); list++) {
            if (*list == quote || (!quote && strchr("'\"", *list) && strchr(list + 1, *list)))
                quote = quote ? 0 : *list;
            else
                buf_putc(&word, *list);
        }
        list += *list == ',';
        if (word.length)
            strv_add(words, word.data);
    }
}

/* `name` is a path, or the number of a descriptor. */
static int read_export_file(const struct slurm_request *request, const char *name,
                            struct strv *words, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    int64_t fd = -1;
    bool is_descriptor = parse_int(name, 3, INT32_MAX, &fd, err) == 0;
    TRY(slurm_read_file(request, is_descriptor ? NULL : name, (int)fd, &text, err));
    for (size_t at = 0; at < text.length; at += strlen(text.data + at) + 1)
        strv_add(words, text.data + at);
    return 0;
}

int slurm_apply_export(struct slurm_request *request, struct error *err)
{
    const char *list = slurm_setting(request, "export"),
               *file = slurm_setting(request, "export-file");
    struct draft *draft = &request->draft;
    struct strv *env = &draft->payload.environment;
    AUTO(strv) struct strv words = { 0 };
    if (list || !file)
        split_export(&words, list ?: "ALL");
    if (file)
        TRY(read_export_file(request, file, &words, err));
    if (!strv_contains_nocase(&words, "all")) {
        draft->program.login_environment = true;
        for (size_t at = env->count; at-- > 0;) {
            AUTO(free) char *name = xstrndup(env->items[at], strcspn(env->items[at], "="));
            if (!strv_contains(&words, name) && !str_after(name, "SLURM_"))
                strv_remove(env, at);
        }
    }
    VEC_EACH(word, &words) {
        AUTO(free) char *name = xstrndup(*word, strcspn(*word, "="));
        if (strchr(*word, '='))
            env_set(env, name, "%s", strchr(*word, '=') + 1);
    }
    return 0;
}

static int apply_tasks_per_gpu(struct slurm_request *slurm, struct error *err)
{
    struct draft *draft = &slurm->draft;
    const struct request *request = &draft->request;
    int64_t per_gpu = slurm->tasks_per_gpu;
    if (!per_gpu || (request->processes && request_min_gpus_milli(request)))
        return 0;
    if (request->processes)
        return draft_set_number(draft, "total_gpus", (request->processes + per_gpu - 1) / per_gpu,
                                err);
    if (request->total_gpus)
        return draft_set_number(draft, "processes", request->total_gpus * per_gpu, err);
    if (request->gpus_milli)
        return draft_set_number(draft, "processes_per_node",
                                request->gpus_milli / WHOLE_GPU * per_gpu, err);
    return fail(err, -EINVAL, "--ntasks-per-gpu needs --ntasks, --gpus, --gpus-per-node or --gres");
}

/* berth counts on each node, so these become what the job's fullest node would need. */
static int apply_per_gpu(struct slurm_request *slurm, struct error *err)
{
    struct draft *draft = &slurm->draft;
    const struct request *request = &draft->request;
    if (!slurm->cpus_per_gpu && !slurm->memory_per_gpu_bytes)
        return 0;
    int64_t nodes = request_min_nodes(request);
    int64_t gpus = (request_min_gpus_milli(request) / WHOLE_GPU + nodes - 1) / nodes;
    if (!gpus && slurm->memory_per_gpu_bytes)
        return fail(err, -EINVAL, "--mem-per-gpu needs GPUs to count");
    if (!gpus) {
        slurm_warn(slurm, "--cpus-per-gpu is ignored: the job has no GPUs");
        return 0;
    }
    if (slurm->cpus_per_gpu && request->cpus_per_process)
        return fail(err, -EINVAL, "give either --cpus-per-gpu or --cpus-per-task, not both");
    if (slurm->cpus_per_gpu)
        TRY(draft_set_number(draft, "cpus", gpus * slurm->cpus_per_gpu, err));
    if (slurm->memory_per_gpu_bytes && request->memory_bytes)
        return fail(err, -EINVAL, "memory is given both for each node and for each GPU");
    int64_t bytes = MIN(slurm->memory_per_gpu_bytes, INT64_MAX / gpus) * gpus;
    return bytes ? draft_set_number(draft, "memory_bytes", bytes, err) : 0;
}

static void keep_number(struct slurm_request *slurm, const char *key, int64_t value)
{
    slurm->typed = slurm->typed ?: json_object();
    if (value)
        json_object_set_new(slurm->typed, key, json_integer(value));
}

/* The job gets CPUs for one task on each node, and only its steps hear of the rest. */
static void apply_overcommit(struct slurm_request *slurm)
{
    struct request *request = &slurm->draft.request;
    if (!slurm_flag(slurm, "overcommit") || (!request->processes && !request->processes_per_node))
        return;
    keep_number(slurm, "ntasks", request_min_processes(request));
    if (request->gpus_per_process)
        request->total_gpus = request->gpus_per_process * request_min_processes(request);
    request->gpus_per_process = 0;
    request->nodes = request_min_nodes(request);
    request->processes = request->processes_per_node = 0;
}

/* The number of tasks wins over the counts that contradict it. */
static void reconcile_counts(struct slurm_request *slurm)
{
    struct request *request = &slurm->draft.request;
    if (request->processes && request->nodes > request->processes) {
        slurm_warn(slurm,
                   "%" PRId64 " tasks cannot fill %" PRId64 " nodes, so the job gets %" PRId64,
                   request->processes, request->nodes, request->processes);
        request->nodes = request->processes;
    }
    if (slurm_flag(slurm, "use-min-nodes"))
        request->max_nodes = 0;
    if (request->processes)
        request->max_nodes = MIN(request->max_nodes, request->processes);
    int64_t most = MAX(request->nodes, request->max_nodes) * request->processes_per_node;
    if (most && request->processes > most) {
        slurm_warn(slurm, "--ntasks-per-node is ignored: it leaves no room for %" PRId64 " tasks",
                   request->processes);
        request->processes_per_node = 0;
    }
}

static int apply_deadline(struct slurm_request *slurm, struct error *err)
{
    const struct request *request = &slurm->draft.request;
    if (!slurm->deadline_ms)
        return 0;
    int64_t start_ms = MAX(request->begin_ms, slurm->submitter.now_ms);
    if (start_ms + request->time_limit_s * 1000 > slurm->deadline_ms) {
        error_set(err, "the job cannot end by its deadline, %s",
                  format_time(slurm->deadline_ms, "%FT%T").text);
        return fail_hint(err, -EINVAL, "give a later --deadline, or a shorter --time");
    }
    const char *other = slurm->draft.program.rules.cancel;
    AUTO(free) char *rule = xasprintf(
        "state == \"pending\" && time() + ifThenElse(isUndefined(time_limit_s), 0, time_limit_s) > "
        "%" PRId64 " || (%s)",
        slurm->deadline_ms / 1000, other ?: "false");
    return draft_set(&slurm->draft, "cancel_if", rule, err);
}

/* The job's steps read these variables. Those of an enclosing job must not reach them. */
static void pass_settings_on(struct slurm_request *slurm)
{
    static const struct slurm_variable passed[] = {
        { "SLURM_DISTRIBUTION", "distribution" },
        { "SLURM_EXPORT_ENV", "export" },
        { "SLURM_GPU_BIND", "gpu-bind" },
        { "SLURM_MEM_BIND", "mem-bind" },
        { "SLURM_HINT", "hint" },
        { "SLURM_OVERCOMMIT", "overcommit" },
    };
    struct strv *env = &slurm->draft.payload.environment;
    env_unset(env, "SLURM_LAUNCH_NODE_IPADDR");
    env_unset(env, "SLURM_SRUN_COMM_HOST");
    for (size_t i = 0; i < COUNT_OF(passed); i++) {
        const char *value = slurm_setting(slurm, passed[i].option);
        if (slurm_getenv(slurm, "SLURM_JOB_ID"))
            env_unset(env, passed[i].name);
        if (value)
            env_set(env, passed[i].name, "%s", str_equal(value, "yes") ? "1" : value);
    }
}

int slurm_request_finish(struct slurm_request *slurm, struct error *err)
{
    struct draft *draft = &slurm->draft;
    struct request *request = &draft->request;
    TRY(slurm_settle_gpus(slurm, err));
    TRY(slurm_count_threads(slurm, err));
    reconcile_counts(slurm);
    if (!request->threads_per_core && request->cpus_per_process <= 1)
        request->threads_per_core = slurm->tasks_per_core;
    TRY(apply_tasks_per_gpu(slurm, err));
    TRY(apply_per_gpu(slurm, err));
    TRY(slurm_settle_nodes(slurm, err));
    apply_overcommit(slurm);
    TRY(apply_deadline(slurm, err));
    TRY(slurm_apply_export(slurm, err));
    TRY(slurm_settle_container(slurm, false, err));
    pass_settings_on(slurm);
    if (slurm->submitter.stack_bytes && !request->ulimits.count)
        VEC_PUSH(&request->ulimits,
                 ((struct ulimit){ xstrdup("stack"), slurm->submitter.stack_bytes, NONE }));
    request->wait_if_dependency_fails =
        request->after.count && !slurm_flag(slurm, "kill-on-invalid-dep");

    keep_number(slurm, "deadline", slurm->deadline_ms / 1000);
    keep_number(slurm, "ntasks-per-core", slurm->tasks_per_core);
    keep_number(slurm, "cpus-per-gpu", slurm->cpus_per_gpu);
    keep_number(slurm, "mem-per-gpu", slurm->memory_per_gpu_bytes / MIB);
    keep_number(slurm, "ntasks-per-gpu", slurm->tasks_per_gpu);
    AUTO(buf) struct buf data = { 0 };
    json_open(&data, NULL, '{');
    json_put_text(&data, "submit_dir", slurm->submitter.folder);
    const char *key;
    json_t *value;
    json_object_foreach(slurm->typed, key, value)
        json_put_value(&data, key, value);
    json_close(&data, '}');
    draft->program.dialect = xstrdup("slurm");
    draft->program.dialect_data = buf_take(&data);
    return 0;
}
