/* One row for each option that sbatch, salloc and srun share, and that berth honours. */
#include <ctype.h>

#include "base/file.h"
#include "base/system.h"
#include "base/text.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/options.h"
#include "dialect/slurm/request.h"
#include "dialect/slurm/tasks/binding.h"
#include "dialect/slurm/values.h"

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

void slurm_set_setting(struct slurm_request *request, const char *name, const char *value)
{
    keep_in(&request->settings, name, value);
}

char *slurm_first_choice(struct slurm_request *request, const struct cli_option *option,
                         const char *value, const char *separator)
{
    char *first = xstrndup(value, strcspn(value, separator));
    const char *rest = value + strlen(first);
    if (rest[strspn(rest, separator)])
        slurm_warn(request, "--%s is taken as %s: berth does not choose among several",
                   option->name, first);
    return first;
}

CLI_SETTER(slurm_ignore)
{
    slurm_warn(target, "%s is ignored: %s", cli_spell(option).text, option->data);
    /* Scripts count with the variable that this one sets. */
    return str_equal(option->name, "ntasks-per-socket") ? slurm_keep(option, target, value, err)
                                                        : 0;
}

CLI_SETTER(slurm_forward)
{
    return slurm_set_option(target, option->data, value, err);
}

SETTER(set_time)
{
    int64_t limit_s;
    TRY(slurm_parse_time_limit(value, &limit_s, err));
    /* With none, the job would get its queue's default. */
    limit_s = MIN(limit_s ?: MAX_TIME_LIMIT_S, MAX_TIME_LIMIT_S);
    return draft_set_number(target, "time_limit_s", limit_s, err);
}

SETTER(set_deadline)
{
    struct slurm_request *request = target;
    TRY(slurm_parse_moment(value, request->submitter.now_ms, +1, &request->deadline_ms, err));
    return 0;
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
    AUTO(strv) struct strv hints = { 0 };
    strv_split(&hints, value, ",");
    VEC_EACH(hint, &hints) {
        if (!slurm_list_has("nomultithread,multithread,compute_bound,memory_bound", *hint))
            return fail(err, -EINVAL,
                        "'%.80s' is not nomultithread, multithread, compute_bound or memory_bound",
                        *hint);
        /* --threads-per-core wins, wherever it stands. */
        if (!((struct slurm_request *)target)->counts_threads)
            TRY(draft_set(target, "threads_per_core",
                          str_equal_nocase(*hint, "multithread") ? NULL : "1", err));
    }
    return slurm_note(option, target, value, err);
}

SETTER(set_tasks_per_core)
{
    return parse_int(value, 1, MAX_THREADS_PER_CORE,
                     &((struct slurm_request *)target)->tasks_per_core, err);
}

/* Templates leave these blank. */
SETTER(set_unless_empty)
{
    return draft_set(target, option->data, *value ? value : NULL, err);
}

SETTER(set_reservation)
{
    AUTO(free) char *first = slurm_first_choice(target, option, value, ",");
    return draft_set(target, "reservation", *first ? first : NULL, err);
}

/* Slurm takes any text, such as <your address>. With no address in it, mail goes to the owner. */
SETTER(set_mail_user)
{
    AUTO(strv) struct strv others = { 0 };
    AUTO(free) char *addresses = mail_addresses_pick(value, &others);
    json_object_del(((struct slurm_request *)target)->typed, option->name);
    if (addresses && others.count)
        slurm_warn(target, "--mail-user: '%.80s' is not a mail address", others.items[0]);
    else if (others.count && text_is_visible(value))
        TRY(slurm_keep(option, target, value, err));
    return draft_set(target, "notify_to", addresses, err);
}

SETTER(set_cpus_per_gpu)
{
    return parse_int(value, 1, 100000, &((struct slurm_request *)target)->cpus_per_gpu, err);
}

SETTER(set_exclusive)
{
    if (slurm_list_has("oversubscribe,no,0", value))
        return draft_set(target, "exclusive", NULL, err);
    if (!slurm_list_has("yes,exclusive,allocation", value))
        slurm_warn(target, "--exclusive=%s takes whole nodes here, as plain --exclusive does",
                   value);
    return draft_set(target, "exclusive", "yes", err);
}

SETTER(set_tasks_per_gpu)
{
    return parse_int(value, 1, 4096, &((struct slurm_request *)target)->tasks_per_gpu, err);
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
    request->warn_steps = !memchr(value, 'B', start - value) && !memchr(value, 'b', start - value);
    TRY(signal_parse(name, &request->warn_signal, err));
    return parse_int(!at     ? "60"
                     : at[1] ? at + 1
                             : "0",
                     0, UINT16_MAX, &request->warn_before_s, err);
}

SETTER(set_mail_type)
{
    /* There is nothing to stage out, so that mail would never be due. */
    static const char *const events[][2] = {
        { "BEGIN", "start" },        { "END", "end" },
        { "FAIL", "fail" },          { "TIME_LIMIT", "fail" },
        { "ALL", "start,end,fail" }, { "STAGE_OUT", "" },
    };
    struct strv *notify = &((struct draft *)target)->request.notify;
    AUTO(strv) struct strv words = { 0 }, asked = { 0 };
    strv_split(&words, value, ",");
    if (strv_contains_nocase(&words, "none")) {
        strv_cleanup(notify);
        return 0;
    }
    VEC_EACH(word, &words) {
        size_t i = 0;
        while (i < COUNT_OF(events) && !str_equal_nocase(*word, events[i][0]))
            i++;
        if (i < COUNT_OF(events))
            strv_split(&asked, events[i][1], ",");
        else if (words.count == 1 && strncasecmp(*word, "TIME_LIMIT_", 11) != 0 &&
                 !slurm_list_has("REQUEUE,INVALID_DEPEND,ARRAY_TASKS", *word))
            return fail(err, -EINVAL, "'%.80s' is not BEGIN, END, FAIL, ALL or NONE", *word);
        else
            slurm_warn(target, "--mail-type=%s is ignored: berth has BEGIN, END, FAIL and ALL",
                       *word);
    }
    VEC_EACH(event, &asked)
        if (!strv_contains(notify, *event))
            strv_add(notify, *event);
    return 0;
}

SETTER(set_nice)
{
    return draft_set(target, "nice", str_equal(value, "yes") ? "100" : value, err);
}

SETTER(set_qos)
{
    AUTO(free) char *first = slurm_first_choice(target, option, value, ",");
    TRY(draft_set(target, "qos", *first ? first : NULL, err));
    return slurm_keep(option, target, first, err);
}

SETTER(set_account)
{
    AUTO(free) char *name = str_lower(xstrdup(value));
    return draft_set(target, "account", *name ? name : NULL, err);
}

const struct cli_option slurm_job_options[] = {
    { "account", 'A', "NAME", "The account that its use counts against", set_account },
    { "begin", 'b', "TIME", "Not before this time", set_begin },
    { "chdir", 'D', "FOLDER", "Where it starts", set_folder },
    { "clusters", 'M', "NAMES", "Refuse unless this cluster is among them", slurm_note },
    { "comment", 0, "TEXT", "Free text", draft_option, "comment" },
    { "constraint", 'C', "FEATURES",
      "Features that its nodes must have, as in a&(b|c); a*2 applies to all, and of [a|b] "
      "several nodes take a",
      slurm_set_constraint },
    { "cores-per-socket", 0, "N", "Only nodes that have as many", slurm_set_topology, "c" },
    { "cpus-per-gpu", 0, "N",
      "CPUs for each GPU; every node gets what the one with the most GPUs needs",
      set_cpus_per_gpu },
    { "cpus-per-task", 'c', "N", "CPUs for each task", draft_option, "cpus_per_process" },
    { "deadline", 0, "TIME", "Cancel it once it could no longer end by then", set_deadline },
    { "dependency", 'd', "LIST", "Jobs to wait for, as in afterok:12:13", set_dependency },
    { "distribution", 'm', "ORDER",
      "How ranks go to nodes and then to sockets, as in cyclic:block; arbitrary is refused",
      slurm_set_distribution },
    { "exclude", 'x', "NODES", "Nodes to avoid", slurm_set_node_list, "excluded_nodes" },
    { "exclusive", 0, "[user]", "Take every CPU and GPU of each node; for a step, as --exact",
      set_exclusive },
    { "extra", 0, "TEXT", "Recorded, for listings", slurm_keep },
    { "extra-node-info", 'B', "S:C:T",
      "--sockets-per-node, --cores-per-socket and --threads-per-core", slurm_set_topology, "sct" },
    { "gpu-bind", 0, "KIND",
      "Each task's GPUs: none, closest, per_task:N, single:N, map_gpu:LIST or mask_gpu:LIST",
      slurm_set_gpu_bind },
    { "gpus", 'G', "[TYPE:]N", "GPUs in all, of one type", slurm_set_gpus, "total_gpus" },
    { "gpus-per-node", 0, "[TYPE:]N", "GPUs on each node", slurm_set_gpus, "gpus" },
    { "gpus-per-socket", 0, "[TYPE:]N",
      "Times --sockets-per-node, the GPUs on each node; they may lie on any socket", slurm_keep },
    { "gpus-per-task", 0, "[TYPE:]N", "GPUs for each task", slurm_set_gpus, "gpus_per_process" },
    { "gres", 0, "LIST", "On each node, as in gpu:a100:2; any other name is a consumable",
      slurm_set_gres },
    { "hold", 'H', NULL, "Keep it from starting until it is released", set_hold },
    { "hint", 0, "HINT", "Any but multithread is --threads-per-core=1", set_hint },
    { "job-name", 'J', "NAME", "A name to know it by", set_unless_empty, "name" },
    { "licenses", 'L', "LIST", "Consumables, as in matlab:2; of a|b it takes a",
      slurm_set_licences },
    { "mail-type", 0, "EVENTS", "When to send mail: BEGIN, END, FAIL, ALL or NONE", set_mail_type },
    { "mail-user", 0, "ADDRESS", "Where to; the job's owner if this is no address", set_mail_user },
    { "mem", 0, "SIZE", "Memory on each node; 0 for all of it", set_memory, "memory_bytes" },
    { "tmp", 0, "SIZE", "Scratch space on each node, which the job is held to", set_disk },
    { "mem-bind", 0, "KIND", "Each task's memory: none, local, rank, map_mem:LIST or mask_mem:LIST",
      slurm_set_mem_bind },
    { "mem-per-cpu", 0, "SIZE", "Memory for each CPU", set_memory, "memory_per_cpu_bytes" },
    { "mem-per-gpu", 0, "SIZE",
      "Memory for each GPU; every node gets what the one with the most GPUs needs", set_memory },
    { "mincpus", 0, "N", "The fewest CPUs on each node", draft_option, "cpus" },
    { "nice", 0, "[N]", "Lower its priority", set_nice },
    { "nodefile", 'F', "FILE", "A file of nodes that it must get", slurm_set_node_list,
      "required_nodes" },
    { "nodelist", 'w', "NODES", "Nodes that it must get, or if it needs fewer, choose from",
      slurm_set_node_list, "required_nodes" },
    { "nodes", 'N', "N[-M]", "How many nodes; of a list, the sizes up to its first gap",
      slurm_set_nodes },
    { "ntasks", 'n', "N", "Tasks in all", draft_option, "processes" },
    { "ntasks-per-core", 0, "N", "For tasks of one CPU, as --threads-per-core",
      set_tasks_per_core },
    { "ntasks-per-gpu", 0, "N", "Tasks for each GPU", set_tasks_per_gpu },
    { "ntasks-per-node", 0, "N", "Tasks on each node", draft_option, "processes_per_node" },
    { "overcommit", 'O', NULL, "Allow more tasks than CPUs", slurm_note },
    { "partition", 'p', "QUEUES", "Queues to try, in order", draft_option, "queues" },
    { "prefer", 0, "FEATURES", "Features that its nodes should have, if such nodes are free",
      slurm_set_prefer },
    { "qos", 'q', "NAME", "Its service level; only recorded if the cluster defines none", set_qos },
    { "quiet", 'Q', NULL, "Say nothing but errors", slurm_note },
    { "reservation", 0, "NAME", "Run on a reservation's nodes, once it begins", set_reservation },
    { "resources", 0, "LIST", "Consumables, as --licenses", slurm_set_licences },
    { "signal", 0, "[B:]SIG@S",
      "Signal its steps, or with B: its script, S seconds before its limit", set_signal },
    { "sockets-per-node", 0, "N", "Only nodes that have as many", slurm_set_topology, "s" },
    { "threads-per-core", 0, "N", "Take whole cores, and count only this many threads of each",
      slurm_set_topology, "t" },
    { "time", 't', "LIMIT", "MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS", set_time },
    { "tres-bind", 0, "LIST", "gres/gpu:KIND is --gpu-bind=KIND", slurm_set_tres_bind },
    { "tres-per-task", 0, "LIST", "For each task, as in cpu=2,gres/gpu=1,license/ansys=1",
      slurm_set_per_task },
    { "use-min-nodes", 0, NULL, "Take the fewest nodes of a range", slurm_note },
    { "wckey", 0, "KEY", "Recorded, for listings", slurm_keep },

    /* Other spellings, and short forms that Slurm 22.05 takes. */
    { "cluster", 0, "NAMES", .set = slurm_forward, .data = "clusters" },
    { "cons", 0, "FEATURES", .set = slurm_forward, .data = "constraint" },
    { "ntasks-per-tres", 0, "N", .set = set_tasks_per_gpu },
    { "res", 0, "NAME", .set = slurm_forward, .data = "reservation" },
    { "tasks-per-node", 0, "N", .set = draft_option, .data = "processes_per_node" },
    { 0 },
};

SETTER(set_open_mode)
{
    int mode = tolower((unsigned char)*value);
    if (mode != 'a' && mode != 't')
        return fail(err, -EINVAL, "'%.80s' is neither append nor truncate", value);
    ((struct draft *)target)->program.append = mode == 'a';
    return 0;
}

SETTER(set_input)
{
    /* A name that is not UTF-8 is still used, though listings cannot show it as it was typed. */
    slurm_keep(option, target, value, err);
    return draft_set(target, "input", *value ? value : NULL, err);
}

SETTER(set_propagate)
{
    if (!slurm_list_has(value, "STACK") && !slurm_list_has("ALL,yes", value))
        ((struct slurm_request *)target)->submitter.stack_bytes = 0;
    if (!slurm_list_has("STACK,NONE", value))
        slurm_warn(target, "--propagate passes on the stack's limit, and no other");
    return 0;
}

const struct cli_option slurm_launch_options[] = {
    { "error", 'e', "FILE", "A file for standard error", set_unless_empty, "error" },
    { "export", 0, "LIST", "The variables to pass on: ALL, NONE, names, or NAME=VALUE",
      slurm_note },
    { "input", 'i', "FILE", "A file for standard input", set_input },
    { "open-mode", 0, "MODE", "append or truncate", set_open_mode },
    { "output", 'o', "FILE", "A file for standard output", set_unless_empty, "output" },
    { "test-only", 0, NULL, "Say when it would start, and queue nothing", slurm_note },
    { "propagate", 0, "[LIMITS]", "STACK or NONE; no other limit is passed on", set_propagate },
    { 0 },
};
