/* One row for each option of a job. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/system.h"
#include "dialect/slurm/request.h"
#include "dialect/slurm/values.h"
#include "model/constraint.h"

#define SETTER(name)                                                                               \
    static int name(const struct cli_option *option, void *target, const char *value,              \
                    struct error *err)

static void keep_typed(struct slurm_request *request, const char *key, const char *value)
{
    request->typed = request->typed ?: json_object();
    json_object_set_new(request->typed, key, json_string(value));
}

SETTER(keep)
{
    keep_typed(target, option->name, value);
    return 0;
}

SETTER(set_time)
{
    int64_t limit_s;
    TRY(slurm_parse_time_limit(value, &limit_s, err));
    return limit_s ? draft_set_number(target, "time_limit_s", limit_s, err)
                   : draft_set(target, "time_limit_s", NULL, err);
}

SETTER(set_begin)
{
    int64_t begin_ms;
    TRY(slurm_parse_moment(value, clock_wall_ms(), &begin_ms, err));
    return draft_set_number(target, "begin_ms", begin_ms, err);
}

SETTER(set_memory)
{
    struct slurm_request *request = target;
    struct request *asked = &request->draft.request;
    int64_t bytes;
    TRY(slurm_parse_size(value, &bytes, err));
    if (!option->data) {
        request->memory_per_gpu_bytes = bytes;
        return 0;
    }
    TRY(draft_set(target, option->data, NULL, err));
    asked->all_memory = !bytes;
    return bytes ? draft_set_number(target, option->data, bytes, err) : 0;
}

SETTER(set_nodes)
{
    const char *dash = strchr(value, '-');
    AUTO(free) char *least = xstrndup(value, strcspn(value, "-"));
    TRY(draft_set(target, "nodes", least, err));
    return draft_set(target, "max_nodes", dash ? dash + 1 : NULL, err);
}

/* "2", "a100:2", or for --gres a type alone or nothing, which are one GPU. */
static int set_gpu_count(struct draft *draft, const char *member, const char *text,
                         struct error *err)
{
    const char *colon = strrchr(text, ':');
    bool counted = colon || (*text && !text[strspn(text, "0123456789")]);
    AUTO(free) char *type = colon               ? xstrndup(text, colon - text)
                            : counted || !*text ? NULL
                                                : xstrdup(text);
    int64_t count = 1;
    if (counted)
        TRY(parse_int(colon ? colon + 1 : text, 0, INT32_MAX, &count, err));
    TRY(draft_set(draft, "gpu_type", count ? type : NULL, err));
    return draft_set_number(draft, member, count, err);
}

SETTER(set_gpus)
{
    if (strchr(value, ','))
        return fail(err, -EINVAL, "berth gives a job GPUs of one type only");
    keep_typed(target, option->name, value);
    return set_gpu_count(target, option->data, value, err);
}

SETTER(set_gres)
{
    struct draft *draft = target;
    AUTO(strv) struct strv entries = { 0 };
    strv_split(&entries, str_equal_nocase(value, "none") ? "" : value, ",");
    keep_typed(target, "gres", value);
    TRY(set_gpu_count(draft, "gpus", "0", err));
    VEC_EACH(entry, &entries) {
        const char *name = str_after(*entry, "gres:") ?: str_after(*entry, "gres/") ?: *entry;
        if (!str_equal(name, "gpu") && !str_after(name, "gpu:"))
            strv_add(&draft->request.consumables, name);
        else if (draft->request.gpus_milli)
            return fail(err, -EINVAL, "berth gives a job GPUs of one type only");
        else
            TRY(set_gpu_count(draft, "gpus", str_after(name, "gpu:") ?: "", err));
    }
    return 0;
}

SETTER(set_licences)
{
    strv_split(&((struct draft *)target)->request.consumables, value, ",");
    return 0;
}

SETTER(set_cpus_per_gpu)
{
    return parse_int(value, 1, 100000, &((struct slurm_request *)target)->cpus_per_gpu, err);
}

SETTER(set_exclusive)
{
    if (!str_equal(value, "yes"))
        cli_warn("--exclusive=%s takes whole nodes here, as plain --exclusive does", value);
    return draft_set(target, "exclusive", "yes", err);
}

SETTER(set_constraint)
{
    struct request *request = &((struct draft *)target)->request;
    AUTO(buf) struct buf expression = { 0 };
    TRY(constraint_translate(value, &expression, err));
    TRY(draft_set(target, "require", expression.data, err));
    strv_cleanup(&request->features);
    if (!expression.length)
        strv_split(&request->features, value, "&,");
    json_object_del(((struct slurm_request *)target)->typed, "constraint");
    return expression.length ? keep(option, target, value, err) : 0;
}

/* Slurm's patterns are berth's, and a few more that are fixed for a batch script. */
SETTER(set_file)
{
    static const char *const fixed[][2] = {
        { "%J", "%j" }, { "%n", "0" }, { "%t", "0" }, { "%s", "batch" }, { "%%", "%%" }
    };
    AUTO(buf) struct buf pattern = { 0 };
    while (*value) {
        size_t i = 0;
        while (i < COUNT_OF(fixed) && !str_after(value, fixed[i][0]))
            i++;
        if (i < COUNT_OF(fixed))
            buf_puts(&pattern, fixed[i][1]);
        else
            buf_putc(&pattern, *value);
        value += i < COUNT_OF(fixed) ? 2 : 1;
    }
    return draft_set(target, option->data,
                     str_equal(pattern.data, "none") ? "/dev/null" : buf_text(&pattern), err);
}

SETTER(set_open_mode)
{
    if (!str_equal(value, "append") && !str_equal(value, "truncate"))
        return fail(err, -EINVAL, "'%.80s' is neither append nor truncate", value);
    ((struct draft *)target)->program.append = str_equal(value, "append");
    return 0;
}

SETTER(set_folder)
{
    draft_set_folder(target, value);
    return 0;
}

SETTER(set_array)
{
    AUTO(buf) struct buf bare = { 0 };
    for (; *value; value++)
        if (!strchr("[]", *value))
            buf_putc(&bare, *value);
    return draft_set_array(target, buf_text(&bare), err);
}

static int add_dependencies(struct strv *after, const char *text, struct error *err)
{
    static const char *const kinds[][2] = {
        { "afterok", "succeeded" },
        { "afternotok", "failed" },
        { "afterany", "ended" },
        { "after", "started" },
    };
    AUTO(strv) struct strv parts = { 0 };
    strv_split(&parts, text, ":");
    bool bare = *text >= '0' && *text <= '9';
    const char *condition = bare ? "ended" : NULL;
    for (size_t i = 0; i < COUNT_OF(kinds) && parts.count > 1; i++)
        condition = str_equal(parts.items[0], kinds[i][0]) ? kinds[i][1] : condition;
    if (!condition) {
        error_set(err, "berth cannot wait for '%.80s'", text);
        return fail_hint(err, -EINVAL,
                         "it has afterok, afternotok, afterany and after, each with job ids");
    }
    for (size_t i = !bare; i < parts.count; i++)
        strv_adopt(after, xasprintf("%s:%s", parts.items[i], condition));
    return 0;
}

SETTER(set_dependency)
{
    struct request *request = &((struct draft *)target)->request;
    AUTO(strv) struct strv entries = { 0 };
    request->after_any = strchr(value, '?');
    if (request->after_any && strchr(value, ','))
        return fail(err, -EINVAL, "use either ',' or '?' between dependencies");
    strv_split(&entries, value, ",?");
    strv_cleanup(&request->after);
    VEC_EACH(entry, &entries)
        TRY(add_dependencies(&request->after, *entry, err));
    if (request->after_any && request->after.count > entries.count)
        return fail(err, -EINVAL, "with '?', berth takes one job id in each part");
    return keep(option, target, value, err);
}

SETTER(set_signal)
{
    const char *colon = strrchr(value, ':'), *at = strchr(value, '@');
    if (!colon || !memchr(value, 'B', colon - value)) {
        cli_warn("--signal without B: is for job steps, which this version does not have; no "
                 "signal will be sent");
        return 0;
    }
    struct request *request = &((struct draft *)target)->request;
    AUTO(free) char *name = xstrndup(colon + 1, strcspn(colon + 1, "@"));
    TRY(signal_parse(name, &request->warn_signal, err));
    return parse_int(at ? at + 1 : "60", 0, UINT16_MAX, &request->warn_before_s, err);
}

SETTER(set_mail_type)
{
    static const char *const events[][2] = {
        { "BEGIN", "start" },     { "END", "end" },       { "FAIL", "fail" },
        { "TIME_LIMIT", "fail" }, { "ALL", "start,end" }, { "NONE", "" },
    };
    struct strv *notify = &((struct draft *)target)->request.notify;
    AUTO(strv) struct strv words = { 0 };
    strv_split(&words, value, ",");
    strv_cleanup(notify);
    VEC_EACH(word, &words) {
        size_t i = 0;
        while (i < COUNT_OF(events) && !str_equal_nocase(*word, events[i][0]))
            i++;
        if (i < COUNT_OF(events))
            strv_split(notify, events[i][1], ",");
        else
            cli_warn("--mail-type=%s is ignored: berth has BEGIN, END, FAIL and ALL", *word);
    }
    return 0;
}

SETTER(set_nice)
{
    return draft_set(target, "nice", str_equal(value, "yes") ? "100" : value, err);
}

SETTER(set_switch)
{
    struct slurm_request *request = target;
    bool *flag = option->letter == 'H'                  ? &request->draft.hold
                 : option->letter == 'W'                ? &request->wait
                 : option->letter == 'Q'                ? &request->quiet
                 : str_equal(option->name, "parsable")  ? &request->parsable
                 : str_equal(option->name, "test-only") ? &request->test_only
                                                        : &request->kill_on_invalid_dependency;
    return parse_flag(value, flag, err);
}

SETTER(set_wrap)
{
    str_set(&((struct slurm_request *)target)->wrap, value);
    return 0;
}

SETTER(set_export)
{
    str_set(&((struct slurm_request *)target)->export, value);
    return 0;
}

/* `data` says why it has no effect; without that, berth does what it asks anyway. */
SETTER(pass_over)
{
    if (option->data)
        cli_warn("--%s is ignored: %s", option->name, option->data);
    return 0;
}

SETTER(set_qos)
{
    if (!str_equal(value, "normal"))
        cli_warn("--qos is only recorded: berth sets limits on users, accounts and queues");
    return keep(option, target, value, err);
}

#define NO_BINDING .set = pass_over, .data = "berth does not bind processes to cores"

const struct cli_option slurm_job_options[] = {
    { "account", 'A', "NAME", "The account that its use counts against", draft_option, "account" },
    { "array", 'a', "INDICES", "Run it once for each index, as in 1-100:2%8", set_array },
    { "begin", 'b', "TIME", "Not before this time", set_begin },
    { "chdir", 'D', "FOLDER", "Where it starts", set_folder },
    { "comment", 0, "TEXT", "Free text", draft_option, "comment" },
    { "constraint", 'C', "FEATURES", "Features that its nodes must have, as in a&(b|c)",
      set_constraint },
    { "cpus-per-gpu", 0, "N", "CPUs for each GPU", set_cpus_per_gpu },
    { "cpus-per-task", 'c', "N", "CPUs for each task", draft_option, "cpus_per_process" },
    { "dependency", 'd', "LIST", "Jobs to wait for, as in afterok:12:13", set_dependency },
    { "error", 'e', "FILE", "A file for standard error", set_file, "error" },
    { "exclude", 'x', "NODES", "Nodes to avoid", draft_option, "excluded_nodes" },
    { "exclusive", 0, "[user]", "Take every CPU and GPU of each node", set_exclusive },
    { "export", 0, "LIST", "The variables to pass on: ALL, NONE, names, or NAME=VALUE",
      set_export },
    { "gpus", 'G', "[TYPE:]N", "GPUs in all", set_gpus, "total_gpus" },
    { "gpus-per-node", 0, "[TYPE:]N", "GPUs on each node", set_gpus, "gpus" },
    { "gpus-per-task", 0, "[TYPE:]N", "GPUs for each task", set_gpus, "gpus_per_process" },
    { "gres", 0, "LIST", "On each node, as in gpu:a100:2", set_gres },
    { "hold", 'H', NULL, "Keep it from starting until it is released", set_switch },
    { "input", 'i', "FILE", "A file for standard input", set_file, "input" },
    { "job-name", 'J', "NAME", "A name to know it by", draft_option, "name" },
    { "kill-on-invalid-dep", 0, "yes|no", "Cancel it if its dependency can no longer be met",
      set_switch },
    { "licenses", 'L', "LIST", "Consumables, as in matlab:2", set_licences },
    { "mail-type", 0, "EVENTS", "When to send mail: BEGIN, END, FAIL or ALL", set_mail_type },
    { "mail-user", 0, "ADDRESS", "Where to", draft_option, "notify_to" },
    { "mem", 0, "SIZE", "Memory on each node; 0 for all of it", set_memory, "memory_bytes" },
    { "mem-per-cpu", 0, "SIZE", "Memory for each CPU", set_memory, "memory_per_cpu_bytes" },
    { "mem-per-gpu", 0, "SIZE", "Memory for each GPU", set_memory },
    { "mincpus", 0, "N", "The fewest CPUs on each node", draft_option, "cpus" },
    { "nice", 0, "[N]", "Lower its priority", set_nice },
    { "nodelist", 'w', "NODES", "Nodes that it must get", draft_option, "required_nodes" },
    { "nodes", 'N', "N[-M]", "How many nodes", set_nodes },
    { "ntasks", 'n', "N", "Tasks in all", draft_option, "processes" },
    { "ntasks-per-node", 0, "N", "Tasks on each node", draft_option, "processes_per_node" },
    { "open-mode", 0, "MODE", "append or truncate", set_open_mode },
    { "output", 'o', "FILE", "A file for standard output; slurm-%j.out if not given", set_file,
      "output" },
    { "parsable", 0, NULL, "Print only the job's id", set_switch },
    { "partition", 'p', "QUEUES", "Queues to try, in order", draft_option, "queues" },
    { "qos", 'q', "NAME", "Recorded, for the submit hook", set_qos },
    { "quiet", 'Q', NULL, "Print nothing but errors", set_switch },
    { "signal", 0, "B:SIG@S", "Signal the script S seconds before its limit", set_signal },
    { "test-only", 0, NULL, "Say when it would start, and queue nothing", set_switch },
    { "time", 't', "LIMIT", "MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS", set_time },
    { "wait", 'W', NULL, "Return when it ends, with its exit status", set_switch },
    { "wrap", 0, "COMMAND", "Run a shell command line in place of a script", set_wrap },

    { "tasks-per-node", 0, "N", .set = draft_option, .data = "processes_per_node" },
    { "no-requeue", .set = pass_over },
    { "no-kill", 'k', .set = pass_over },
    { "wait-all-nodes", 0, "0|1", .set = pass_over },
    { "requeue", .set = pass_over,
      .data = "a job runs again only under `berth submit --retries N`" },
    { "get-user-env", 0, "[MODE]", .set = pass_over, .data = "berth runs no login shell first" },
    { "hint", 0, "HINT", NO_BINDING },
    { "distribution", 'm', "ORDER", NO_BINDING },
    { "threads-per-core", 0, "N", NO_BINDING },
    { "ntasks-per-core", 0, "N", NO_BINDING },
    { 0 },
};
