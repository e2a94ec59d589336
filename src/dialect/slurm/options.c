/* One row for each option that sbatch, salloc and srun share, and that berth honours. */
#include <inttypes.h>

#include "base/file.h"
#include "base/hostlist.h"
#include "base/system.h"
#include "base/text.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/request.h"
#include "dialect/slurm/tasks/binding.h"
#include "dialect/slurm/values.h"
#include "model/constraint.h"
#include "model/gres.h"

#define SETTER(name) static CLI_SETTER(name)

static void keep_in(json_t **object, const char *key, const char *value)
{
    *object = *object ?: json_object();
    json_object_set_new(*object, key, json_string_nocheck(value));
}

CLI_SETTER(slurm_keep)
{
    if (utf8_valid_prefix(value, strlen(value)) != strlen(value))
        return fail(err, -EINVAL, "the value is not UTF-8 text");
    keep_in(&((struct slurm_request *)target)->typed, option->name, value);
    return 0;
}

CLI_SETTER(slurm_note)
{
    keep_in(&((struct slurm_request *)target)->settings, option->name, value);
    return 0;
}

CLI_SETTER(slurm_ignore)
{
    slurm_warn(target, "%s is ignored: %s", cli_spell(option).text, option->data);
    return 0;
}

SETTER(set_time)
{
    int64_t limit_s;
    TRY(slurm_parse_time_limit(value, &limit_s, err));
    /* With none, the job would get its queue's default. */
    return draft_set_number(target, "time_limit_s", limit_s ?: MAX_TIME_LIMIT_S, err);
}

SETTER(set_begin)
{
    const struct slurm_request *request = target;
    int64_t begin_ms;
    TRY(slurm_parse_moment(value, request->submitter.now_ms, +1, &begin_ms, err));
    return draft_set_number(target, "begin_ms", begin_ms, err);
}

SETTER(set_memory)
{
    struct slurm_request *request = target;
    int64_t bytes;
    TRY(slurm_parse_size(value, &bytes, err));
    if (!option->data) {
        request->memory_per_gpu_bytes = bytes;
        return 0;
    }
    TRY(draft_set(target, option->data, NULL, err));
    TRY(draft_set(target, "all_memory", bytes ? NULL : "yes", err));
    return bytes ? draft_set_number(target, option->data, bytes, err) : 0;
}

SETTER(set_disk)
{
    int64_t bytes;
    TRY(slurm_parse_size(value, &bytes, err));
    if (!bytes)
        return draft_set(target, "disk_bytes", NULL, err);
    return draft_set_number(target, "disk_bytes", bytes, err);
}

SETTER(set_hint)
{
    if (str_equal(value, "multithread"))
        return draft_set(target, "threads_per_core", NULL, err);
    if (!slurm_list_has("nomultithread,compute_bound,memory_bound", value))
        return fail(err, -EINVAL,
                    "'%.80s' is not nomultithread, multithread, compute_bound or memory_bound",
                    value);
    return draft_set_number(target, "threads_per_core", 1, err);
}

SETTER(set_tasks_per_core)
{
    return parse_int(value, 1, MAX_THREADS_PER_CORE,
                     &((struct slurm_request *)target)->tasks_per_core, err);
}

SETTER(set_nodes)
{
    const char *dash = strchr(value, '-');
    AUTO(free) char *least = xstrndup(value, strcspn(value, "-"));
    TRY(draft_set(target, "nodes", least, err));
    return draft_set(target, "max_nodes", dash ? dash + 1 : NULL, err);
}

static int set_gpu_count(struct draft *draft, const char *member, const struct gres *gpus,
                         struct error *err)
{
    TRY(draft_set(draft, "gpu_type", gpus->count && *gpus->type ? gpus->type : NULL, err));
    return draft_set_number(draft, member, gpus->count, err);
}

SETTER(set_gpus)
{
    if (strchr(value, ','))
        return fail(err, -EINVAL, "berth gives a job GPUs of one type only");
    TRY(slurm_keep(option, target, value, err));
    struct gres gpus;
    TRY(gres_parse_gpus(value, &gpus, err));
    return set_gpu_count(target, option->data, &gpus, err);
}

static int add_gres(struct draft *draft, const char *entry, struct error *err)
{
    const char *after_equals = str_after(gres_skip_prefix(entry), "gpu=");
    if (after_equals)
        return fail(err, -EINVAL, "the count follows a colon, as in gpu:%.20s", after_equals);
    struct gres gres;
    TRY(gres_parse(entry, &gres, err));
    if (gres_is_gpu(entry)) {
        if (draft->request.gpus_milli)
            return fail(err, -EINVAL, "berth gives a job GPUs of one type only");
        return set_gpu_count(draft, "gpus", &gres, err);
    }
    if (*gres.type)
        return fail(err, -EINVAL, "'%.80s' has a type, and in berth only GPUs do", entry);
    if (gres.counted)
        strv_adopt(&draft->request.consumables, xasprintf("%s:%" PRId64, gres.name, gres.count));
    else
        strv_add(&draft->request.consumables, gres.name);
    return 0;
}

SETTER(set_gres)
{
    struct draft *draft = target;
    AUTO(strv) struct strv entries = { 0 };
    strv_split(&entries, str_equal_nocase(value, "none") ? "" : value, ",");
    TRY(slurm_keep(option, target, value, err));
    TRY(draft_set(draft, "gpus", NULL, err));
    if (!draft->request.total_gpus && !draft->request.gpus_per_process)
        TRY(draft_set(draft, "gpu_type", NULL, err));
    VEC_EACH(entry, &entries)
        TRY(add_gres(draft, *entry, err));
    return 0;
}

/* Templates leave these blank. */
SETTER(set_unless_empty)
{
    return draft_set(target, option->data, *value ? value : NULL, err);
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
        slurm_warn(target, "--exclusive=%s takes whole nodes here, as plain --exclusive does",
                   value);
    return draft_set(target, "exclusive", "yes", err);
}

SETTER(set_constraint)
{
    struct request *request = &((struct draft *)target)->request;
    AUTO(buf) struct buf expression = { 0 };
    TRY(constraint_translate(value, &expression, err));
    TRY(draft_set(target, "require", expression.data, err));
    TRY(draft_set(target, "features", NULL, err));
    if (!expression.length)
        strv_split(&request->features, value, "&,");
    json_object_del(((struct slurm_request *)target)->typed, "constraint");
    return expression.length ? slurm_keep(option, target, value, err) : 0;
}

SETTER(set_prefer)
{
    AUTO(free) char *enclosed = xasprintf("(%s)", value);
    AUTO(buf) struct buf expression = { 0 };
    TRY(constraint_translate(enclosed, &expression, err));
    TRY(slurm_keep(option, target, value, err));
    return draft_set(target, "rank", expression.data, err);
}

/* A value with a slash, or any for --nodefile, names a file. */
SETTER(set_node_list)
{
    if (!strchr(value, '/') && option->letter != 'F')
        return draft_set(target, option->data, *value ? value : NULL, err);
    AUTO(buf) struct buf text = { 0 }, list = { 0 };
    TRY(slurm_read_file(target, value, -1, &text, err));
    int rc = text_clean(&text, err);
    if (rc < 0)
        return fail_wrap(err, rc, "%s", value);
    for (char *rest = text.data, *line; rest && (line = text_next_line(&rest));) {
        line[strcspn(line, "#")] = '\0';
        buf_printf(&list, " %s", line);
    }
    AUTO(strv) struct strv names = { 0 };
    TRY(hostlist_expand(buf_text(&list), &names, err));
    if (!names.count)
        return fail(err, -EINVAL, "%s names no node", value);
    buf_truncate(&list, 0);
    slurm_put_hosts(&list, &names);
    return draft_set(target, option->data, list.data, err);
}

SETTER(set_tasks_per_gpu)
{
    return parse_int(value, 1, 4096, &((struct slurm_request *)target)->tasks_per_gpu, err);
}

/* "cpu=2,gres/gpu:a100=1" */
SETTER(set_per_task)
{
    AUTO(strv) struct strv entries = { 0 };
    strv_split(&entries, value, ",");
    VEC_EACH(entry, &entries) {
        const char *cpus = str_after(*entry, "cpu");
        if (cpus && *cpus) {
            TRY(draft_set(target, "cpus_per_process", cpus + 1, err));
            continue;
        }
        if (!str_after(*entry, "gres/") || !gres_is_gpu(*entry))
            return fail(err, -EINVAL,
                        "berth counts only cpu and gres/gpu for each task, not '%.80s'", *entry);
        struct gres gpus;
        TRY(gres_parse(*entry, &gpus, err));
        TRY(set_gpu_count(target, "gpus_per_process", &gpus, err));
    }
    return 0;
}

SETTER(set_hold)
{
    return parse_flag(value, &((struct draft *)target)->hold, err);
}

SETTER(set_folder)
{
    struct slurm_request *request = target;
    free(request->draft.program.folder);
    request->draft.program.folder = path_join(request->submitter.folder ?: "/", value);
    return 0;
}

SETTER(set_dependency)
{
    struct request *request = &((struct draft *)target)->request;
    TRY(draft_set(target, "after", NULL, err));
    TRY(draft_set(target, "after_any", NULL, err));
    TRY(slurm_keep(option, target, value, err));
    return slurm_parse_dependency(value, request, err);
}

SETTER(set_signal)
{
    const char *colon = strrchr(value, ':'), *at = strchr(value, '@');
    const char *start = colon ? colon + 1 : value;
    struct request *request = &((struct draft *)target)->request;
    AUTO(free) char *name = xstrndup(start, strcspn(start, "@"));
    request->warn_steps = !memchr(value, 'B', start - value);
    TRY(signal_parse(name, &request->warn_signal, err));
    return parse_int(at ? at + 1 : "60", 0, UINT16_MAX, &request->warn_before_s, err);
}

SETTER(set_mail_type)
{
    static const char *const events[][2] = {
        { "BEGIN", "start" },        { "END", "end" }, { "FAIL", "fail" }, { "TIME_LIMIT", "fail" },
        { "ALL", "start,end,fail" },
    };
    struct strv *notify = &((struct draft *)target)->request.notify;
    AUTO(strv) struct strv words = { 0 };
    strv_split(&words, value, ",");
    VEC_EACH(word, &words) {
        AUTO(strv) struct strv more = { 0 };
        size_t i = 0;
        while (i < COUNT_OF(events) && !str_equal_nocase(*word, events[i][0]))
            i++;
        if (i < COUNT_OF(events))
            strv_split(&more, events[i][1], ",");
        else if (str_equal_nocase(*word, "none"))
            strv_cleanup(notify);
        else if (strncasecmp(*word, "TIME_LIMIT_", 11) != 0 &&
                 !slurm_list_has("REQUEUE,INVALID_DEPEND,STAGE_OUT,ARRAY_TASKS", *word))
            return fail(err, -EINVAL, "'%.80s' is not BEGIN, END, FAIL, ALL or NONE", *word);
        else
            slurm_warn(target, "--mail-type=%s is ignored: berth has BEGIN, END, FAIL and ALL",
                       *word);
        VEC_EACH(event, &more)
            if (!strv_contains(notify, *event))
                strv_add(notify, *event);
    }
    return 0;
}

SETTER(set_nice)
{
    return draft_set(target, "nice", str_equal(value, "yes") ? "100" : value, err);
}

SETTER(set_qos)
{
    TRY(draft_set(target, "qos", *value ? value : NULL, err));
    return slurm_keep(option, target, value, err);
}

SETTER(set_account)
{
    return draft_set(target, "account", *value ? value : NULL, err);
}

const struct cli_option slurm_job_options[] = {
    { "account", 'A', "NAME", "The account that its use counts against", set_account },
    { "begin", 'b', "TIME", "Not before this time", set_begin },
    { "chdir", 'D', "FOLDER", "Where it starts", set_folder },
    { "clusters", 'M', "NAMES", "Refuse unless this cluster is among them", slurm_note },
    { "comment", 0, "TEXT", "Free text", draft_option, "comment" },
    { "constraint", 'C', "FEATURES",
      "Features that its nodes must have, as in a&(b|c); brackets and counts are refused",
      set_constraint },
    { "cpus-per-gpu", 0, "N",
      "CPUs for each GPU; every node gets what the one with the most GPUs needs",
      set_cpus_per_gpu },
    { "cpus-per-task", 'c', "N", "CPUs for each task", draft_option, "cpus_per_process" },
    { "dependency", 'd', "LIST", "Jobs to wait for, as in afterok:12:13", set_dependency },
    { "distribution", 'm', "ORDER",
      "How ranks go to nodes and then to sockets, as in cyclic:block; arbitrary is refused",
      slurm_set_distribution },
    { "exclude", 'x', "NODES", "Nodes to avoid", set_node_list, "excluded_nodes" },
    { "exclusive", 0, "[user]", "Take every CPU and GPU of each node; for a step, as --exact",
      set_exclusive },
    { "gpu-bind", 0, "KIND",
      "Each task's GPUs: none, closest, per_task:N, single:N, map_gpu:LIST or mask_gpu:LIST",
      slurm_set_gpu_bind },
    { "gpus", 'G', "[TYPE:]N", "GPUs in all, of one type", set_gpus, "total_gpus" },
    { "gpus-per-node", 0, "[TYPE:]N", "GPUs on each node", set_gpus, "gpus" },
    { "gpus-per-task", 0, "[TYPE:]N", "GPUs for each task", set_gpus, "gpus_per_process" },
    { "gres", 0, "LIST", "On each node, as in gpu:a100:2; any other name is a consumable",
      set_gres },
    { "hold", 'H', NULL, "Keep it from starting until it is released", set_hold },
    { "hint", 0, "HINT", "Any but multithread is --threads-per-core=1", set_hint },
    { "job-name", 'J', "NAME", "A name to know it by", draft_option, "name" },
    { "licenses", 'L', "LIST", "Consumables, as in matlab:2", set_licences },
    { "mail-type", 0, "EVENTS", "When to send mail: BEGIN, END, FAIL, ALL or NONE", set_mail_type },
    { "mail-user", 0, "ADDRESS", "Where to", set_unless_empty, "notify_to" },
    { "mem", 0, "SIZE", "Memory on each node; 0 for all of it", set_memory, "memory_bytes" },
    { "tmp", 0, "SIZE", "Scratch space on each node, which the job is held to", set_disk },
    { "mem-bind", 0, "KIND", "Each task's memory: none, local, rank, map_mem:LIST or mask_mem:LIST",
      slurm_set_mem_bind },
    { "mem-per-cpu", 0, "SIZE", "Memory for each CPU", set_memory, "memory_per_cpu_bytes" },
    { "mem-per-gpu", 0, "SIZE",
      "Memory for each GPU; every node gets what the one with the most GPUs needs", set_memory },
    { "mincpus", 0, "N", "The fewest CPUs on each node", draft_option, "cpus" },
    { "nice", 0, "[N]", "Lower its priority", set_nice },
    { "nodefile", 'F', "FILE", "A file of nodes that it must get", set_node_list,
      "required_nodes" },
    { "nodelist", 'w', "NODES", "Nodes that it must get", set_node_list, "required_nodes" },
    { "nodes", 'N', "N[-M]", "How many nodes", set_nodes },
    { "ntasks", 'n', "N", "Tasks in all", draft_option, "processes" },
    { "ntasks-per-core", 0, "N", "For tasks of one CPU, as --threads-per-core",
      set_tasks_per_core },
    { "ntasks-per-gpu", 0, "N", "Tasks for each GPU", set_tasks_per_gpu },
    { "ntasks-per-node", 0, "N", "Tasks on each node", draft_option, "processes_per_node" },
    { "overcommit", 'O', NULL, "Allow more tasks than CPUs", slurm_note },
    { "partition", 'p', "QUEUES", "Queues to try, in order", draft_option, "queues" },
    { "prefer", 0, "FEATURES", "Features that its nodes should have, if such nodes are free",
      set_prefer },
    { "qos", 'q', "NAME", "Its service level; only recorded if the cluster defines none", set_qos },
    { "quiet", 'Q', NULL, "Say nothing but errors", slurm_note },
    { "reservation", 0, "NAME", "Run on a reservation's nodes, once it begins", set_unless_empty,
      "reservation" },
    { "signal", 0, "[B:]SIG@S",
      "Signal its steps, or with B: its script, S seconds before its limit", set_signal },
    { "threads-per-core", 0, "N", "Take whole cores, and count only this many threads of each",
      draft_option, "threads_per_core" },
    { "time", 't', "LIMIT", "MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS", set_time },
    { "tres-bind", 0, "LIST", "gres/gpu:KIND is --gpu-bind=KIND", slurm_set_tres_bind },
    { "tres-per-task", 0, "LIST", "For each task, as in cpu=2,gres/gpu=1", set_per_task },
    { "use-min-nodes", 0, NULL, "Take the fewest nodes of a range", slurm_note },
    { "wckey", 0, "KEY", "Recorded, for listings", slurm_keep },

    { "tasks-per-node", 0, "N", .set = draft_option, .data = "processes_per_node" },
    { 0 },
};

SETTER(set_open_mode)
{
    AUTO(free) char *mode = str_lower(xstrdup(value));
    if (!*mode || (!str_after("append", mode) && !str_after("truncate", mode)))
        return fail(err, -EINVAL, "'%.80s' is neither append nor truncate", value);
    ((struct draft *)target)->program.append = *mode == 'a';
    return 0;
}

SETTER(set_input)
{
    /* A name that is not UTF-8 is still used, though listings cannot show it as it was typed. */
    slurm_keep(option, target, value, err);
    return draft_set(target, "input", value, err);
}

const struct cli_option slurm_launch_options[] = {
    { "error", 'e', "FILE", "A file for standard error", draft_option, "error" },
    { "export", 0, "LIST", "The variables to pass on: ALL, NONE, names, or NAME=VALUE",
      slurm_note },
    { "input", 'i', "FILE", "A file for standard input", set_input },
    { "open-mode", 0, "MODE", "append or truncate", set_open_mode },
    { "output", 'o', "FILE", "A file for standard output", draft_option, "output" },
    { "test-only", 0, NULL, "Say when it would start, and queue nothing", slurm_note },
    { "propagate", 0, "[LIMITS]", SLURM_IGNORE("the stack's limit is passed on, and no other") },
    { 0 },
};
