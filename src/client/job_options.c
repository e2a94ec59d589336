/* berth's own options for a job: on the command line, on #BERTH lines, and for `berth update`. */
#include "base/clock.h"
#include "base/system.h"
#include "client/commands.h"
#include "client/mount_option.h"
#include "model/ref.h"

#define SETTER(name)                                                                               \
    static int name(const struct cli_option *option, void *draft, const char *value,               \
                    struct error *err)

static bool is_repeated(const struct cli_option *option, struct draft *draft)
{
    if (strv_contains(&draft->given, option->name))
        return true;
    strv_add(&draft->given, option->name);
    return false;
}

/* For lists and conditions, which a user may well expect to add up. */
SETTER(set_or_clear)
{
    /* These options are applied again for each job of an HTCondor submit file, so warn once. */
    static struct strv warned;
    if (is_repeated(option, draft) && !strv_contains(&warned, option->name)) {
        strv_add(&warned, option->name);
        cli_warn("--%s is given more than once, and only the last counts", option->name);
    }
    return draft_set(draft, option->data, *value ? value : NULL, err);
}

SETTER(set_memory)
{
    static const char *const kinds[] = { "memory_bytes", "memory_per_cpu_bytes", "all_memory" };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        TRY(draft_set(draft, kinds[i], NULL, err));
    bool all = str_equal_nocase(value, "all");
    return draft_set(draft, all ? "all_memory" : option->data, all ? "yes" : value, err);
}

SETTER(set_or_any)
{
    return draft_set(draft, option->data, str_equal_nocase(value, "any") ? NULL : value, err);
}

SETTER(set_gpus)
{
    const char *colon = strchr(value, ':');
    AUTO(free) char *type = colon ? xstrndup(value, colon - value) : NULL;
    int rc = draft_set(draft, option->data, colon ? colon + 1 : value, err);
    if (rc < 0)
        return fail_hint(err, rc, "write a count, with or without a type: 2, 0.5 or a100:2%s",
                         colon && strchr(colon + 1, ':') ? ". A size goes in --gpu-memory" : "");
    if (str_equal(value, "0")) {
        TRY(draft_set(draft, "gpu_memory_bytes", NULL, err));
        return draft_set(draft, "gpu_type", NULL, err);
    }
    if (!type)
        return 0;
    return draft_set(draft, "gpu_type", str_equal_nocase(type, "any") ? NULL : type, err);
}

SETTER(set_nodes)
{
    const char *dash = *value ? strchr(value + 1, '-') : NULL;
    AUTO(free) char *least = xstrndup(value, dash ? (size_t)(dash - value) : strlen(value));
    TRY(draft_set(draft, "nodes", least, err));
    return draft_set(draft, "max_nodes", dash ? dash + 1 : NULL, err);
}

SETTER(set_begin)
{
    int64_t begin_ms;
    TRY(parse_time(value, clock_wall_ms(), +1, &begin_ms, err));
    return draft_set_number(draft, "begin_ms", str_equal_nocase(value, "now") ? 0 : begin_ms, err);
}

SETTER(set_warning)
{
    const char *at = strchr(value, '@');
    if (!at)
        return fail(err, -EINVAL, "'%.80s' is not a signal and a time, as in USR1@5m", value);
    AUTO(free) char *name = xstrndup(value, at - value);
    int64_t signal;
    TRY(signal_parse(name, &signal, err));
    TRY(draft_set_number(draft, "warn_signal", signal, err));
    return draft_set(draft, "warn_before_s", at + 1, err);
}

SETTER(set_resume)
{
    return draft_set(
        draft, "max_resumes",
        !value || str_equal(value, "yes") ? format_label("%d", DEFAULT_RESUMES).text : value, err);
}

SETTER(set_resume_exit_code)
{
    if (!((struct draft *)draft)->request.max_resumes && *value)
        TRY(draft_set_number(draft, "max_resumes", DEFAULT_RESUMES, err));
    return draft_set(draft, option->data, *value ? value : NULL, err);
}

SETTER(set_array)
{
    return draft_set_array(draft, value, err);
}

SETTER(add_after)
{
    struct strv *after = &((struct draft *)draft)->request.after;
    size_t before = after->count;
    ref_split_list(value, after);
    /* An id that a script failed to capture must not leave the job free to start. */
    return after->count > before ? 0 : fail(err, -EINVAL, "no job is named");
}

SETTER(set_hold)
{
    return parse_flag(value, &((struct draft *)draft)->hold, err);
}

/* Completion in a shell leaves a slash after a folder. */
static void set_path(char **target, const char *value)
{
    size_t length = strlen(value);
    free(*target);
    *target = xstrndup(value, length - (length > 1 && value[length - 1] == '/'));
}

SETTER(set_bundle)
{
    set_path(&((struct draft *)draft)->bundle_path, value);
    return 0;
}

SETTER(set_bundle_start)
{
    set_path(&((struct draft *)draft)->bundle_start, value);
    return 0;
}

SETTER(set_priority)
{
    if (str_equal_nocase(value, "top"))
        return draft_set_number(draft, option->data, TOP_PRIORITY, err);
    return draft_set(draft, option->data, value, err);
}

SETTER(set_folder)
{
    draft_set_folder(draft, value);
    return 0;
}

SETTER(add_mounts)
{
    return mount_option_read(value, &((struct draft *)draft)->program.mounts, err);
}

SETTER(set_transfer)
{
    struct program *program = &((struct draft *)draft)->program;
    program->transfer.when = program->transfer.when ?: xstrdup(TRANSFER_ALWAYS);
    struct transfer *transfer = &program->transfer;
    AUTO(buf) struct buf all = { 0 };
    if (is_repeated(option, draft))
        strv_join(&all, str_equal(option->name, "send") ? &transfer->inputs : &transfer->outputs,
                  ",");
    buf_separate(&all, ",");
    buf_puts(&all, value);
    return draft_set(draft, option->data, buf_text(&all), err);
}

const struct cli_option size_options[] = {
    { "cpus", 'c', "N", "CPUs on each node; 1 if not given", draft_option, "cpus" },
    { "memory", 'm', "SIZE",
      "Memory on each node, as in 8G, or `all`; the CPUs' share if not given", set_memory,
      "memory_bytes" },
    { "gpus", 'g', "[TYPE:]N", "GPUs on each node; a fraction such as 0.5 shares one", set_gpus,
      "gpus" },
    { "gpu-memory", 0, "SIZE", "The least memory that each of its GPUs has, as in 80G, or `any`",
      set_or_any, "gpu_memory_bytes" },
    { "time", 't', "DURATION",
      "Stop it after this long, as in 90m or 2d; the queue's limit if not given", draft_option,
      "time_limit_s" },
    { 0 },
};

const struct cli_option request_options[] = {
    { "name", 0, "NAME", "A name to know it by", draft_option, "name" },
    { "queue", 'q', "QUEUES", "A queue, or several to try in order", draft_option, "queues" },
    { "account", 0, "NAME", "The account that its use counts against", draft_option, "account" },
    { "qos", 0, "NAME", "Its service level; `berth queues --levels` lists them", set_or_clear,
      "qos" },
    { "nodes", 0, "N[-M]", "How many nodes; it starts on the first", set_nodes },
    { "disk", 0, "SIZE", "Scratch space on each node, as in 50G; whatever is spare if not given",
      draft_option, "disk_bytes" },
    { "gpu-type", 0, "TYPE", "The type of its GPUs, or `any`", set_or_any, "gpu_type" },
    { "total-gpus", 0, "[TYPE:]N", "GPUs in all, on as few nodes as can be", set_gpus,
      "total_gpus" },
    { "processes", 0, "N", "Room for this many processes in all", draft_option, "processes" },
    { "cpus-per-process", 0, "N", "CPUs for each of those", draft_option, "cpus_per_process" },
    { "memory-per-cpu", 0, "SIZE", "Memory for each CPU, in place of --memory", set_memory,
      "memory_per_cpu_bytes" },
    { "exclusive", 0, NULL, "Take every CPU and GPU of each node", draft_option, "exclusive" },
    { "consume", 0, "NAME:N,...", "Licences and other consumables", set_or_clear, "consumables" },
    { "features", 0, "NAMES", "Features that each node must have", set_or_clear, "features" },
    { "require", 0, "EXPR", "An expression that each node must meet, as in 'Cpus >= 32'",
      set_or_clear, "require" },
    { "platform", 0, "NAME",
      "Its nodes' kind, as in aarch64, linux/armv7l or any; this machine's if not given",
      set_or_clear, "platform" },
    { "rank", 0, "EXPR", "Prefer nodes for which this is higher", set_or_clear, "rank" },
    { "on", 0, "NODES", "Nodes that it must get", set_or_clear, "required_nodes" },
    { "not-on", 0, "NODES", "Nodes to avoid", set_or_clear, "excluded_nodes" },
    { "begin", 0, "TIME", "Not before 18:00, a date, or 2h from now", set_begin },
    { "nice", 0, "N", "Let other jobs go first; 100 halves its priority", draft_option, "nice" },
    { "priority", 0, "N|top", "For admins: move it up by this much, or ahead of all others",
      set_priority, "priority" },
    { "precedence", 0, "N", "Of your jobs that ask for the same, those with more start first",
      draft_option, "precedence" },
    { "preemptible", 0, NULL,
      "Use idle resources beyond your limits, and be requeued when they are needed", draft_option,
      "preemptible" },
    { "pause-on-preempt", 0, NULL, "When it is preempted, sleep and go on later, if it can",
      draft_option, "pause_on_preempt" },
    { "retries", 0, "N", "Run it again after a failure, up to N times", draft_option, "retries" },
    { "max-memory", 0, "SIZE",
      "If it runs out of memory, run it again with twice as much, up to this", set_or_clear,
      "max_memory_bytes" },
    { "resume", 0, "[N]",
      "Stop it just before its time limit and run it again, up to N times (20), to go on from its "
      "checkpoint",
      set_resume },
    { "resume-exit-code", 0, "N", "Also resume it whenever it exits with this status",
      set_resume_exit_code, "resume_exit_code" },
    { "warn", 0, "SIGNAL@TIME", "Signal it this long before its limit, as in USR1@5m",
      set_warning },
    { "array-limit", 0, "N", "The most tasks of its array to run at once", draft_option,
      "array_limit" },
    { "comment", 0, "TEXT", "Free text", set_or_clear, "comment" },
    { "notify-to", 0, "ADDRESS", "Where its notices are mailed; to you if not given", set_or_clear,
      "notify_to" },
    { 0 },
};

const struct cli_option launch_options[] = {
    { "output", 'o', "FILE",
      "A file for its output; %j is the id, %a the index. `submit` uses berth-%j.out", draft_option,
      "output" },
    { "error", 'e', "FILE", "A separate file for standard error", draft_option, "error" },
    { "input", 0, "FILE", "A file for standard input", draft_option, "input" },
    { "append", 0, NULL, "Add to those files instead of emptying them", draft_option, "append" },
    { "folder", 0, "FOLDER", "Where it starts; here if not given", set_folder },
    { "image", 0, "NAME|FILE",
      "Run in a container: an image's name, or an archive or SIF to upload", draft_option,
      "image" },
    { "mount", 0, "PATH[:INSIDE][:ro]",
      "Show a folder of the node's in its container; may be repeated", add_mounts },
    { "bundle", 0, "ZIP|FOLDER",
      "Send these files along, start among them, and send back what it makes", set_bundle },
    { "start-in", 0, "FOLDER",
      "If one folder holds all of that zip: its name, or . to start above it", set_bundle_start },
    { "send", 0, "FILES",
      "Start among copies of these files or URLs, and copy back the files that it makes",
      set_transfer, "transfer_inputs" },
    { "bring", 0, "FILES", "Copy back only these", set_transfer, "transfer_outputs" },
    { "event-log", 0, "FILE", "Add a line of JSON to this file for all that happens to it",
      draft_option, "event_log" },
    { "hold-if", 0, "EXPR", "Stop it and hold it once this is true, as in 'ran_s > 3600'",
      set_or_clear, "hold_if" },
    { "release-if", 0, "EXPR", "Release it once this is true", set_or_clear, "release_if" },
    { "cancel-if", 0, "EXPR", "Cancel it once this is true", set_or_clear, "cancel_if" },
    { "rerun-if", 0, "EXPR", "Run it again if this is true as it exits, as in 'exit_code == 75'",
      set_or_clear, "rerun_if" },
    { "hold-on-fault", 0, NULL, "Hold it, instead of failing, if it cannot be launched",
      draft_option, "hold_on_fault" },
    { "runtime", 0, "NAME", "With podman, docker or apptainer; whichever the node has if not given",
      draft_option, "runtime" },
    { "array", 'a', "INDICES",
      "Run it once for each index, as in 1-1000%8, where 8 is the most at once", set_array },
    { "after", 0, "JOBS", "Wait for these to succeed; or ID:failed, ID:ended, ID:started",
      add_after },
    { "hold", 0, NULL, "Keep it from starting until it is released", set_hold },
    { "notify", 0, "EVENTS", "Send a notice at any of start, end and fail", draft_option,
      "notify" },
    { 0 },
};
