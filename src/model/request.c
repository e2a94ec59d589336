#include "model/request.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "base/wording/items.h"
#include "base/wording/requests.h"
#include "model/mount.h"
#include "model/pattern.h"

/* These are far above any machine, and low enough that products of them fit in 64 bits. */
enum { MAX_NODES = 100000, MAX_PROCESSES = 10000000, MAX_GPUS = 1000000 };

#define RECORD struct ulimit
static const struct member ulimit_members[] = {
    { MEMBER("name", NAME, name), "as, core, cpu, data, fsize or stack" },
    { MEMBER("soft", INT, soft), "In bytes or seconds", .nullable = true },
    { MEMBER("hard", INT, hard), "The most that the job may raise it to", .nullable = true },
    { MEMBER("scaled", FLAG, scaled), "Multiply both by the job's processes on the node" },
    { 0 },
};
static const struct record_type ulimit_type = { sizeof(RECORD), ulimit_members };
#undef RECORD

#define RECORD struct request
static const struct member request_members[] = {
    { MEMBER("name", TEXT, name), "A name to know the job by", .max = KIB,
      .flags = NOT_IN_SHAPE | CAN_CHANGE_AFTER_START },
    { MEMBER("comment", TEXT, comment), "Free text", .max = 4 * KIB,
      .flags = NOT_IN_SHAPE | CAN_CHANGE_AFTER_START | ANY_NODE_CAN_CHANGE },
    { MEMBER("account", SITE_NAME, account), "The account that its use counts against" },
    { MEMBER("qos", TEXT, qos), "Its service level; only a label if the cluster defines none",
      .max = KIB },
    { MEMBER("queues", SITE_NAMES, queues), "Queues to try, in order", .max = KIB },
    { MEMBER("cpus", INT, cpus), "CPUs on each node", .min = 1, .max = MAX_CPUS },
    { MEMBER("memory_bytes", SIZE, memory_bytes), "Memory on each node", .min = MIB,
      .max = 1024 * TIB },
    { MEMBER("gpus", MILLI, gpus_milli), "GPUs on each node; a fraction shares one",
      .max = MAX_GPUS * WHOLE_GPU },
    { MEMBER("gpu_type", SITE_NAME, gpu_type), "The type of those GPUs; any if absent" },
    { MEMBER("gpu_memory_bytes", SIZE, gpu_memory_bytes),
      "The least memory that each of those GPUs has, by the size that it is sold under", .min = MIB,
      .max = TIB },
    { MEMBER("disk_bytes", SIZE, disk_bytes),
      "Scratch space on each node, which is set aside for it and which it is held to", .min = KIB,
      .max = 1024 * TIB },
    { MEMBER("threads_per_core", INT, threads_per_core),
      "Take whole cores, and count only this many threads of each as its CPUs", .min = 1,
      .max = MAX_THREADS_PER_CORE },
    { MEMBER("exclusive", FLAG, exclusive), "Take every CPU and GPU of each node" },
    { MEMBER("all_memory", FLAG, all_memory), "Take all the memory of each node" },
    { MEMBER("nodes", INT, nodes), "The number of nodes, or the fewest", .min = 1,
      .max = MAX_NODES },
    { MEMBER("max_nodes", INT, max_nodes), "The most nodes", .min = 1, .max = MAX_NODES },
    { MEMBER("processes", INT, processes), "Processes in all", .min = 1, .max = MAX_PROCESSES },
    { MEMBER("max_processes", INT, max_processes),
      "Take as many more as there is room for, up to this many", .min = 1, .max = MAX_PROCESSES },
    { MEMBER("processes_per_node", INT, processes_per_node),
      "Processes on each node; with `processes`, the most on one", .min = 1, .max = MAX_CPUS },
    { MEMBER("cpus_per_process", INT, cpus_per_process), "CPUs for each process", .min = 1,
      .max = MAX_CPUS },
    { MEMBER("gpus_per_process", INT, gpus_per_process), "GPUs for each process", .max = 1000 },
    { MEMBER("total_gpus", INT, total_gpus), "GPUs in all", .max = MAX_GPUS },
    { MEMBER("memory_per_cpu_bytes", SIZE, memory_per_cpu_bytes), "Memory for each CPU", .min = MIB,
      .max = 16 * TIB },
    { MEMBER("consumables", TEXTS, consumables), "Licences and the like, as NAME:COUNT",
      .max = KIB },
    { MEMBER("consumables_per_process", TEXTS, consumables_per_process),
      "The same, taken once for each process", .max = KIB },
    { MEMBER("features", SITE_NAMES, features), "Features that each node must have", .max = KIB },
    { MEMBER("required_nodes", HOSTS, required_nodes), "Nodes that it must get", .max = 16 * KIB },
    { MEMBER("excluded_nodes", HOSTS, excluded_nodes), "Nodes to avoid", .max = 16 * KIB },
    { MEMBER("require", TEXT, require), "An expression that each node must meet", .max = 8 * KIB },
    { MEMBER("rank", TEXT, rank), "An expression; nodes with a higher value are preferred",
      .max = 8 * KIB },
    { MEMBER("runtime", NAME, runtime), "What runs its image: podman, docker, apptainer or any",
      .flags = FIXED_AT_SUBMISSION },
    { MEMBER("platform", TEXT, platform),
      "Its nodes' system, processor or both, as in linux/aarch64; or any. The submitter's if "
      "absent",
      .max = 128 },
    { MEMBER("reservation", SITE_NAME, reservation),
      "Run only on this reservation's nodes, once it begins" },
    { MEMBER("portable", FLAG, portable),
      "Set by the controller if it brings its files along, and so needs no account on its node",
      .flags = FIXED_AT_SUBMISSION },
    { MEMBER("url_programs", NAMES, url_programs),
      "Set by the controller: the programs that its node needs for its URLs", .max = 256,
      .flags = FIXED_AT_SUBMISSION },
    { MEMBER("abilities", NAMES, abilities),
      "What its nodes must support; the controller adds what its program needs", .max = KIB,
      .flags = FIXED_AT_SUBMISSION },
    { MEMBER("guest", FLAG, guest),
      "Set by the controller if its owner has no Unix account, and so needs throw-away ids",
      .flags = FIXED_AT_SUBMISSION },
    { MEMBER("through", NAME, through),
      "Set by the controller: the ordinary node on which one of its owner's jobs submitted it",
      .flags = FIXED_AT_SUBMISSION },
    { MEMBER("reach", NAME, reach),
      "Set with that: `node` if it may run only where that node's "
      "files are, or `home` if anywhere",
      .flags = FIXED_AT_SUBMISSION },
    { MEMBER("workflow", INT, workflow), "Set by the controller: the workflow that it is a part of",
      .flags = NOT_IN_SHAPE | FIXED_AT_SUBMISSION | SAME_FOR_ALL_TASKS },
    { MEMBER("time_limit_s", DURATION, time_limit_s), "When to stop it; the queue's if absent",
      .min = 1, .max = MAX_TIME_LIMIT_S, .flags = CAN_CHANGE_AFTER_START | ANY_NODE_CAN_CHANGE },
    { MEMBER("priority", INT, priority),
      "Added to the priorities of its level and its queue; only admins may raise it",
      .max = TOP_PRIORITY, .flags = CAN_CHANGE_AFTER_START },
    { MEMBER("nice", INT, nice), "Lowers its priority; only admins may go below 0",
      .min = -INT32_MAX, .max = INT32_MAX, .flags = CAN_CHANGE_AFTER_START | ANY_NODE_CAN_CHANGE },
    { MEMBER("precedence", INT, precedence),
      "Of its owner's jobs that ask for the same, those with more start first", .min = -INT32_MAX,
      .max = INT32_MAX, .flags = NOT_IN_SHAPE | CAN_CHANGE_AFTER_START | ANY_NODE_CAN_CHANGE },
    { MEMBER("array_limit", INT, array_limit), "The most tasks of the array to run at once",
      .max = INT32_MAX,
      .flags = CAN_CHANGE_AFTER_START | ANY_NODE_CAN_CHANGE | SAME_FOR_ALL_TASKS },
    { MEMBER("begin_ms", INT, begin_ms), "Not before this time", .max = INT64_C(1) << 47,
      .flags = NOT_IN_SHAPE | ANY_NODE_CAN_CHANGE },
    { MEMBER("after", TEXTS, after),
      "What to wait for: ID, ID:failed, ID:ended, ID:started[+DURATION], ID:matching, "
      "ID:matching-ended or namesakes",
      .max = 3 * MIB, .flags = NOT_IN_SHAPE | ANY_NODE_CAN_CHANGE | SAME_FOR_ALL_TASKS },
    { MEMBER("after_any", FLAG, after_any), "One of `after` is enough",
      .flags = ANY_NODE_CAN_CHANGE | SAME_FOR_ALL_TASKS },
    { MEMBER("preemptible", FLAG, preemptible), "Use idle resources past any limit, and give way" },
    { MEMBER("pause_on_preempt", FLAG, pause_on_preempt),
      "When it is preempted, sleep and go on later, instead of being requeued" },
    { MEMBER("takes_turns", FLAG, takes_turns),
      "It may share GPUs with sleeping sessions, and sleeps when it is their turn",
      .flags = FIXED_AT_SUBMISSION },
    { MEMBER("wait_if_impossible", FLAG, wait_if_impossible),
      "Wait, instead of being refused, if no node could run it" },
    { MEMBER("wait_if_dependency_fails", FLAG, wait_if_dependency_fails),
      "Wait, instead of being cancelled, if `after` can no longer be met" },
    { MEMBER("retries", INT, retries), "Times to run it again after a failure", .max = 1000,
      .flags = NOT_IN_SHAPE },
    { MEMBER("rerun_if_lost", FLAG, rerun_if_lost), "Run it again if its node fails",
      .flags = NOT_IN_SHAPE },
    { MEMBER("max_resumes", INT, max_resumes),
      "Warn it before its time limit, and then run it again, up to this many times",
      .max = MAX_RESUMES, .flags = NOT_IN_SHAPE },
    { MEMBER("resume_exit_code", INT, resume_exit_code),
      "The exit status by which it asks to go on from a checkpoint", .min = 1, .max = 255,
      .flags = NOT_IN_SHAPE },
    { MEMBER("max_memory_bytes", SIZE, max_memory_bytes),
      "If it runs out of memory, run it again with twice as much on each node, up to this",
      .min = MIB, .max = 1024 * TIB },
    { MEMBER("next_memory", TEXT, next_memory),
      "An expression for the bytes that it gets when it runs again, in place of twice as many",
      .max = 8 * KIB, .flags = NOT_IN_SHAPE },
    { MEMBER("stop_signal", INT, stop_signal), "What asks it to stop, in place of SIGTERM",
      .max = 64, .flags = NOT_IN_SHAPE },
    { MEMBER("ulimits", RECORDS, ulimits), "Limits on each of its processes", .of = &ulimit_type,
      .flags = NOT_IN_SHAPE },
    { MEMBER("warn_signal", INT, warn_signal), "A signal to send before the limit", .max = 64,
      .flags = NOT_IN_SHAPE },
    { MEMBER("warn_before_s", DURATION, warn_before_s), "How long before", .max = DAY_S,
      .flags = NOT_IN_SHAPE },
    { MEMBER("warn_steps", FLAG, warn_steps), "Send that signal to its steps, not to its script",
      .flags = NOT_IN_SHAPE },
    { MEMBER("warn_all", FLAG, warn_all), "Send it to every process", .flags = NOT_IN_SHAPE },
    { MEMBER("notify", NAMES, notify), "When to send a notice: start, end, fail", .max = 64,
      .flags = NOT_IN_SHAPE | CAN_CHANGE_AFTER_START | ANY_NODE_CAN_CHANGE | SAME_FOR_ALL_TASKS },
    { MEMBER("notify_to", TEXT, notify_to), "Mail addresses, with commas; the user if absent",
      .max = KIB, .flags = NOT_IN_SHAPE | CAN_CHANGE_AFTER_START },
    { MEMBER("dialect_patch", OBJECT, dialect_patch),
      "A merge patch on `dialect_data`, which can differ from task to task", .max = 64 * KIB,
      .flags = NOT_IN_SHAPE | CAN_CHANGE_AFTER_START },
    { 0 },
};
const struct record_type request_type = { sizeof(RECORD), request_members };
#undef RECORD

#define RECORD struct program
#define RULE .max = 32 * KIB
static const struct member program_members[] = {
    { MEMBER("command", TEXTS, command), "The program and its arguments, or a script's arguments",
      .max = MIB, .flags = CAN_CHANGE | AN_ITEM_CAN_PATCH },
    { MEMBER("script_path", TEXT, script_path), "Where the script was read from", .max = 4 * KIB },
    { MEMBER("folder", TEXT, folder), "Where it starts; the user's home if absent", .max = 4 * KIB,
      .flags = CAN_CHANGE | AN_ITEM_CAN_PATCH },
    { MEMBER("group", TEXT, group), "Its primary group, if the user is in it", .max = 256 },
    { MEMBER("submit_host", TEXT, submit_host), "Where it was submitted", .max = 256 },
    { MEMBER("submit_platform", TEXT, submit_platform),
      "That machine's platform; the controller's if absent", .max = 128 },
    { MEMBER("input", TEXT, input), "A file for standard input", .max = 4 * KIB,
      .flags = CAN_CHANGE | AN_ITEM_CAN_PATCH },
    { MEMBER("output", TEXT, output), "A file for standard output", .max = 4 * KIB,
      .flags = CAN_CHANGE | AN_ITEM_CAN_PATCH },
    { MEMBER("error", TEXT, error), "A file for standard error; `output` if absent", .max = 4 * KIB,
      .flags = CAN_CHANGE | AN_ITEM_CAN_PATCH },
    { MEMBER("one_log", FLAG, one_log),
      "Its tasks share `output`, and each adds its own there in one piece as it ends",
      .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("items_are", NAME, items_are),
      "What `items` are: `text` (the default), or `patches`, which are merge patches in JSON on "
      "its command, folder, files, variables and dialect_data",
      .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("items_path", TEXT, items_path), "Where `items` were read from", .max = 4 * KIB,
      .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("umask", INT, umask), "Its file mode mask; 022 if absent", .max = 0777,
      .nullable = true },
    { MEMBER("append", FLAG, append), "Add to the output files instead of emptying them" },
    { MEMBER("attach", FLAG, attach), "Streams that have no file go to a client that attaches",
      .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("pty", FLAG, pty), "Those streams are a terminal", .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("idle", FLAG, idle),
      "Run nothing but steps, until it is cancelled or the client that attaches ends it",
      .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("linger_s", DURATION, linger_s),
      "End an `idle` job once no step, shell or SSH connection has run in it for this long",
      .min = 1, .max = MAX_TIME_LIMIT_S, .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("image", TEXT, image), "An image to run in; with `image_file`, only a label",
      .max = KIB },
    { MEMBER("image_file", NAME, image_file), "The hash of an uploaded image archive or SIF",
      .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("bundle", NAME, bundle),
      "The hash of an uploaded archive, in whose contents it starts", .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("in_top_folder", FLAG, in_top_folder),
      "Unpack the contents of the one folder that holds all of the bundle, and not that folder",
      .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("build", FLAG, build), "Run in an image built from the bundle's Dockerfile",
      .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("image_folder", TEXT, image_folder), "Where it starts inside its image",
      .max = 4 * KIB },
    { MEMBER("image_label", TEXT, image_label), "What later steps may call its image", .max = 256 },
    { MEMBER("image_overrides", TEXTS, image_overrides),
      "Variables such as PATH that are not to be left to its image", .max = 4 * KIB },
    { MEMBER("image_hides_home", FLAG, image_hides_home),
      "Its image does not see the owner's home" },
    { MEMBER("mounts", TEXTS, mounts), "Folders that its image sees, as SOURCE[:TARGET][:ro]",
      .max = 64 * KIB },
    { MEMBER("app", NAME, app), "Makes it a session of this app; POST /sessions sets these",
      .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("app_environment", NAME, app_environment), "The environment that was chosen for it",
      .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("app_listens", NAME, app_listens), "Where it is reached: socket, port or terminal" },
    { MEMBER("app_folder", TEXT, app_folder), "Where it starts, as a path from home",
      .max = 4 * KIB },
    { MEMBER("app_path", TEXT, app_path), "The PATH that was chosen for it", .max = 8 * KIB },
    { MEMBER("app_strips_prefix", FLAG, app_strips_prefix),
      "Its pages are asked for without the session's prefix" },
    { MEMBER("login_environment", FLAG, login_environment),
      "Add HOME, USER, LOGNAME and SHELL from the user's account" },
    { MEMBER("login_profile", FLAG, login_profile),
      "Add the variables that the user's login shell sets on the node, where it has none of that "
      "name" },
    { MEMBER("variables", TEXTS, variables), "NAME=VALUE entries, on top of `environment`",
      .max = MIB, .flags = CAN_CHANGE | AN_ITEM_CAN_PATCH },
    { MEMBER("transfer", NAME, transfer.when),
      "Run in a private folder, and copy files to it and back: `always`, or `if_needed`" },
    { MEMBER("transfer_inputs", TEXTS, transfer.inputs),
      "Files, folders and URLs to copy there; with a final slash, a folder's contents", .max = MIB,
      .flags = AN_ITEM_CAN_PATCH },
    { MEMBER("transfer_program", FLAG, transfer.program), "Copy the command's program too" },
    { MEMBER("transfer_outputs", TEXTS, transfer.outputs),
      "What to copy back; if absent, the files at its top that are new or changed", .max = MIB,
      .flags = AN_ITEM_CAN_PATCH },
    { MEMBER("transfer_only_listed", FLAG, transfer.only_listed),
      "Copy back no more than `transfer_outputs`, even if that is nothing" },
    { MEMBER("transfer_keep_paths", FLAG, transfer.keep_paths),
      "What is named by a relative path lands at that path, and not at the top" },
    { MEMBER("transfer_renames", TEXTS, transfer.renames),
      "Where outputs go, as NAME=PATH or NAME=URL; the name `.` stands for the folder of all "
      "others",
      .max = MIB, .flags = AN_ITEM_CAN_PATCH },
    { MEMBER("transfer_live_log", FLAG, transfer.live_log),
      "Copy its output and errors back while it runs" },
    { MEMBER("hold_if", TEXT, rules.hold.when), "Stop it and hold it once this is true", RULE },
    { MEMBER("hold_note", TEXT, rules.hold.note), "An expression for the `message` then", RULE },
    { MEMBER("hold_code", TEXT, rules.hold.code), "An expression for the `hold_code` then", RULE },
    { MEMBER("release_if", TEXT, rules.release),
      "End a hold that no person asked for since it was submitted, once this is true", RULE },
    { MEMBER("cancel_if", TEXT, rules.cancel), "Cancel it once this is true", RULE },
    { MEMBER("exit_hold_if", TEXT, rules.exit_hold.when),
      "Queue it again, held, if this is true as it exits", RULE },
    { MEMBER("exit_hold_note", TEXT, rules.exit_hold.note), "As `hold_note`", RULE },
    { MEMBER("exit_hold_code", TEXT, rules.exit_hold.code), "As `hold_code`", RULE },
    { MEMBER("rerun_if", TEXT, rules.rerun), "Queue it again if this is true as it exits", RULE },
    { MEMBER("hold_on_fault", FLAG, rules.hold_on_fault),
      "Queue it again, held, if it cannot be launched, runs out of memory or loses its outputs" },
    { MEMBER("hold_if_unlaunched", FLAG, rules.hold_if_unlaunched),
      "The same, only if it cannot be launched" },
    { MEMBER("overwrite", FLAG, overwrite),
      "Empty the output files at each attempt, not only the first" },
    { MEMBER("event_log", TEXT, event_log), "A file to which what happens to it is added",
      .max = 4 * KIB },
    { MEMBER("reads_node", FLAG, reads_node), "Its dialect wants its node's attributes at launch" },
    { MEMBER("use_shell", FLAG, use_shell),
      "A shell reads its command, or a script that has no #! or whose queue ignores that line" },
    { MEMBER("shell", TEXT, shell), "Which; the queue's if absent", .max = KIB,
      .flags = CAN_CHANGE },
    { MEMBER("dialect", NAME, dialect), "Whose rules the job keeps; berth's own if absent",
      .flags = SAME_FOR_ALL_TASKS },
    { MEMBER("dialect_data", OBJECT, dialect_data), "What only that dialect reads", .max = 64 * KIB,
      .flags = CAN_CHANGE | CAN_CHANGE_AFTER_START | AN_ITEM_CAN_PATCH },
    { 0 },
};
const struct record_type program_type = { sizeof(RECORD), program_members };
#undef RECORD

#define RECORD struct payload
static const struct member payload_members[] = {
    { MEMBER("script", TEXT, script), "The text of a script to run", .max = MAX_SCRIPT_BYTES },
    { MEMBER("environment", TEXTS, environment), "NAME=VALUE entries", .max = MIB },
    { 0 },
};
const struct record_type payload_type = { sizeof(RECORD), payload_members };

static bool job_member_has(const char *name, enum job_member_flag flag)
{
    const struct member *member = record_member(&request_type, name);
    if (!member)
        member = record_member(&program_type, name);
    return member && (member->flags & flag);
}

static const char *first_key(const json_t *object, enum job_member_flag flag, bool has_it)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value)
        if (job_member_has(key, flag) == has_it)
            return key;
    return NULL;
}

const char *job_key_with(const json_t *object, enum job_member_flag flag)
{
    return first_key(object, flag, true);
}

const char *job_key_without(const json_t *object, enum job_member_flag flag)
{
    return first_key(object, flag, false);
}

void request_cleanup(struct request *request)
{
    record_clear(&request_type, request);
}

int amount_parse(const char *text, struct amount *ret, struct error *err)
{
    size_t length = strcspn(text, ":");
    struct amount amount = { .count = 1 };
    snprintf(amount.name, sizeof amount.name, "%.*s", (int)length, text);
    if (length >= sizeof amount.name || !str_is_site_name(amount.name) ||
        (text[length] && parse_int(text + length + 1, 0, MAX_AMOUNT, &amount.count, err) < 0))
        return fail_as(err, not_name_and_count, .value = text);
    *ret = amount;
    return 0;
}

int64_t amount_of(const struct strv *amounts, const char *name)
{
    int64_t total = NONE;
    struct amount amount;
    struct error ignored;
    /* Entries that are malformed were refused when the list was read. */
    VEC_EACH(text, amounts)
        if (amount_parse(*text, &amount, &ignored) == 0 && str_equal_nocase(amount.name, name))
            total = MAX(total, 0) + amount.count;
    return total;
}

int64_t ulimit_resource(const char *name)
{
    static const char *const names[] = {
        [RLIMIT_AS] = "as",     [RLIMIT_CORE] = "core",   [RLIMIT_CPU] = "cpu",
        [RLIMIT_DATA] = "data", [RLIMIT_FSIZE] = "fsize", [RLIMIT_STACK] = "stack",
    };
    for (size_t i = 0; name && i < COUNT_OF(names); i++)
        if (str_equal(names[i], name))
            return (int64_t)i;
    return NONE;
}

static int check_ulimits(const struct request *request, struct error *err)
{
    uint64_t seen = 0;
    VEC_EACH(limit, &request->ulimits) {
        int64_t resource = ulimit_resource(limit->name);
        if (resource == NONE || seen >> resource & 1)
            return fail_as(err, bad_ulimit, .name = limit->name);
        seen |= UINT64_C(1) << resource;
    }
    return 0;
}

static int check_amounts(const struct request *request, struct error *err)
{
    if (request->gpus_milli > WHOLE_GPU && request->gpus_milli % WHOLE_GPU)
        return fail_as(err, bad_gpu_fraction, .gpus = request->gpus_milli);
    if (request->gpus_milli % WHOLE_GPU && (request->total_gpus || request->gpus_per_process))
        return fail_as(err, gpu_fraction_combined);
    if (request->gpu_type && !request_min_gpus_milli(request))
        return fail_as(err, gpu_type_without_gpus);
    if (request->gpu_memory_bytes && !request_min_gpus_milli(request))
        return fail_as(err, gpu_memory_without_gpus);
    if (!!request->memory_bytes + !!request->memory_per_cpu_bytes + request->all_memory > 1)
        return fail_as(err, memory_given_twice);
    int64_t nodes = request_min_nodes(request);
    int64_t cpus_per_node = MAX(request_min_cpus(request) / nodes, 1);
    if (request->max_memory_bytes &&
        (request->all_memory || request->memory_bytes > request->max_memory_bytes ||
         request->memory_per_cpu_bytes > request->max_memory_bytes / cpus_per_node))
        return fail_as(err, max_memory_too_small, .most_bytes = request->max_memory_bytes);
    if (request->max_nodes && request->max_nodes < nodes)
        return fail_as(err, needs_more_than_max_nodes, .needed = nodes, .most = request->max_nodes);
    if (request->nodes && !request->max_nodes && request->nodes < nodes)
        return fail_as(err, needs_more_than_asked_nodes, .needed = nodes, .asked = request->nodes);
    if (request->processes && request->processes < nodes)
        return fail_as(err, more_nodes_than_processes);
    if (request->total_gpus && request->total_gpus < nodes)
        return fail_as(err, more_nodes_than_gpus);
    VEC_EACH(text, &request->consumables)
        TRY(amount_parse(*text, &(struct amount){ 0 }, err));
    VEC_EACH(text, &request->consumables_per_process) {
        struct amount each;
        TRY(amount_parse(*text, &each, err));
        if (each.count > INT32_MAX)
            return fail_as(err, not_name_and_count, .value = *text);
    }
    if (request->max_processes &&
        (!request->processes || request->max_processes < request->processes))
        return fail_as(err, bad_max_processes);
    return 0;
}

/* The address goes into a mail header and onto sendmail's command line, where some first characters
 * make it an option, a program or a file. */
int mail_address_check(const char *address, struct error *err)
{
    bool plain = *address && !strchr("-@/~$", *address) && text_is_visible(address) &&
                 !strpbrk(address, " \"(),:;<>[\\]`|");
    return plain ? 0 : fail_as(err, not_a_mail_address, .value = address);
}

char *mail_addresses_pick(const char *text, struct strv *others)
{
    AUTO(strv) struct strv entries = { 0 };
    AUTO(buf) struct buf picked = { 0 };
    strv_split(&entries, text, ",;");
    VEC_EACH(entry, &entries) {
        /* "Ana <ana@lab>" has an address within it, where "<name>@lab" is a blank to fill in. */
        char *address = str_trim(*entry), *inner = strchr(address, '<');
        if (inner && strchr(inner, '@') && str_equal(strchr(inner, '>'), ">")) {
            *strchr(inner, '>') = '\0';
            address = inner + 1;
        }
        if (mail_address_check(address, &(struct error){ 0 }) < 0) {
            strv_add(others, address);
            continue;
        }
        buf_separate(&picked, ",");
        buf_puts(&picked, address);
    }
    return picked.length ? buf_take(&picked) : NULL;
}

static int check_notices(const struct request *request, struct error *err)
{
    VEC_EACH(event, &request->notify)
        if (!str_equal(*event, "start") && !str_equal(*event, "end") && !str_equal(*event, "fail"))
            return fail_as(err, unknown_notice, .value = *event);
    AUTO(strv) struct strv addresses = { 0 };
    strv_split(&addresses, request->notify_to ?: "user", ",");
    if (!addresses.count)
        return mail_address_check("", err);
    VEC_EACH(address, &addresses)
        TRY(mail_address_check(*address, err));
    return 0;
}

int request_check(const struct request *request, struct error *err)
{
    TRY(check_amounts(request, err));
    TRY(check_ulimits(request, err));
    return check_notices(request, err);
}

void request_put_shape(struct buf *out, const struct request *request)
{
    struct request shape = *request;
    /* The node that it came through matters only if it must run where that node's files are. */
    if (!str_equal(shape.reach, REACH_NODE))
        shape.through = shape.reach = NULL;
    record_put_except(out, NULL, &request_type, &shape, NOT_IN_SHAPE);
}

void request_set_memory(struct request *request, int64_t bytes)
{
    request->memory_bytes = bytes;
    request->memory_per_cpu_bytes = 0;
    request->all_memory = false;
}

int64_t request_min_nodes(const struct request *request)
{
    AUTO(strv) struct strv required = { 0 };
    struct error ignored;
    /* The list was checked when the request was read. */
    if (request->required_nodes)
        hostlist_expand(request->required_nodes, &required, &ignored);
    strv_sort_natural(&required);
    int64_t named = 0, per_node = request->processes_per_node;
    VEC_EACH(name, &required)
        named += name == required.items || !str_equal(name[-1], *name);
    int64_t to_hold = per_node ? (request->processes + per_node - 1) / per_node : 0;
    return MAX(MAX(request->nodes, 1), MAX(named, to_hold));
}

int64_t request_min_processes(const struct request *request)
{
    return request->processes ?: request_min_nodes(request) * (request->processes_per_node ?: 1);
}

int64_t request_min_cpus(const struct request *request)
{
    int64_t for_nodes = request_min_nodes(request) * request->cpus;
    int64_t for_processes = request_min_processes(request) * (request->cpus_per_process ?: 1);
    return MAX(for_nodes, for_processes);
}

int64_t request_min_gpus_milli(const struct request *request)
{
    int64_t for_nodes = request_min_nodes(request) * request->gpus_milli;
    int64_t for_processes = request_min_processes(request) * request->gpus_per_process;
    return MAX(for_nodes, MAX(for_processes, request->total_gpus) * WHOLE_GPU);
}

void program_cleanup(struct program *program)
{
    record_clear(&program_type, program);
}

void payload_cleanup(struct payload *payload)
{
    record_clear(&payload_type, payload);
}

bool program_has_image(const struct program *program)
{
    return program->image || program->image_file || program->build;
}

const char *program_runtime_needed(const struct program *program)
{
    if (program->build)
        return "podman";
    bool is_on_nodes = program->image && *program->image == '/' && !program->image_file;
    return is_on_nodes ? "apptainer" : NULL;
}

int app_listens_check(const char *name, struct error *err)
{
    if (str_equal(name, APP_ON_SOCKET) || str_equal(name, APP_ON_PORT) ||
        str_equal(name, APP_ON_TERMINAL))
        return 0;
    return fail_as(err, unknown_app_listener, .value = name);
}

static int check_transfer(const struct program *program, struct error *err)
{
    const struct transfer *transfer = &program->transfer;
    if (!transfer->when &&
        (transfer->inputs.count || transfer->outputs.count || transfer->renames.count))
        return fail_as(err, transfer_not_set);
    if (!transfer->when)
        return 0;
    if (!str_equal(transfer->when, TRANSFER_ALWAYS) &&
        !str_equal(transfer->when, TRANSFER_IF_NEEDED))
        return fail_as(err, unknown_transfer_mode, .value = transfer->when);
    if (program->bundle)
        return fail_as(err, bundle_with_transfer);
    if (program->idle || program->app || !program->folder)
        return fail_as(err, transfer_needs_folder);
    if (transfer->program && !program->command.count)
        return fail_as(err, transfer_without_program);
    VEC_EACH(rename, &transfer->renames)
        if (!strchr(*rename, '='))
            return fail_as(err, not_a_rename, .value = *rename);
    return 0;
}

static int check_one_log(const struct program *program, struct error *err)
{
    if (!program->one_log)
        return 0;
    if (pattern_uses(program->output, "jabr"))
        return fail_as(err, one_log_named_for_task, .path = program->output);
    if (program->bundle || program->transfer.when || program->attach || program->app)
        return fail_as(err, one_log_not_in_place);
    return 0;
}

int program_check(const struct program *program, const struct payload *payload, struct error *err)
{
    if (program->image && (!*program->image || *program->image == '-'))
        return fail_as(err, not_an_image, .value = program->image);
    if (program->build && (!program->bundle || program->image || program->image_file))
        return fail_as(err, build_needs_bundle);
    TRY(mounts_check(&program->mounts, err));
    if (program->mounts.count && !program_has_image(program))
        return fail_as(err, mounts_without_image);
    bool has_command = payload->script || program->command.count;
    if (program->idle && has_command)
        return fail_as(err, idle_job_with_program);
    if (!program->idle && !has_command && !program_has_image(program))
        return fail_as(err, nothing_to_run);
    if (program->folder && program->folder[0] != '/')
        return fail_as(err, folder_not_absolute, .path = program->folder);
    if (str_equal(program->input, "") || str_equal(program->output, "") ||
        str_equal(program->error, ""))
        return fail_as(err, empty_file_name);
    TRY(check_transfer(program, err));
    TRY(check_one_log(program, err));
    if (program->app && program->attach)
        return fail_as(err, session_attached);
    return program->app ? app_listens_check(program->app_listens, err) : 0;
}
