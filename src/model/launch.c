#include "model/launch.h"

#include <assert.h>
#include <inttypes.h>

#define RECORD struct launch
static const struct member launch_members[] = {
    { MEMBER("job", INT, job) },
    { MEMBER("array_id", INT, array_id) },
    { MEMBER("index", INT, index) },
    { MEMBER("position", INT, position) },
    { MEMBER("array", RANGES, array) },
    { MEMBER("cluster", NAME, cluster) },
    { MEMBER("user", TEXT, user) },
    { MEMBER("input", TEXT, input) },
    { MEMBER("output", TEXT, output) },
    { MEMBER("error", TEXT, error) },
    { MEMBER("kill_grace_s", DURATION, kill_grace_s) },
    { MEMBER("node_has_gpus", FLAG, node_has_gpus) },
    { MEMBER("transfers", FLAG, transfers) },
    { MEMBER("node_attributes", TEXTS, node_attributes) },
    { MEMBER("prolog", TEXT, prolog_epilog.prolog) },
    { MEMBER("epilog", TEXT, prolog_epilog.epilog) },
    { MEMBER("prolog_user", TEXT, prolog_epilog.user) },
    { MEMBER("epilog_user", TEXT, prolog_epilog.epilog_user) },
    { MEMBER("prolog_dialect", NAME, prolog_epilog.dialect) },
    { MEMBER("shell", TEXT, shell) },
    { MEMBER("ignore_shebang", FLAG, ignore_shebang) },
    { MEMBER("login_shells", NAMES, login_shells) },
    { MEMBER("scratch", TEXT, scratch) },
    { MEMBER("mounts", TEXTS, mounts) },
    { MEMBER("pam_service", NAME, pam_service) },
    { MEMBER("throwaway_ids", RANGES, throwaway_ids) },
    { MEMBER("max_processes", INT, max_processes) },
    { MEMBER("max_unpacked_bytes", SIZE, max_unpacked_bytes) },
    { MEMBER("sample_interval_s", DURATION, sample_interval_s) },
    { MEMBER("idle_warning_s", DURATION, idle.warning_s) },
    { MEMBER("idle_limit_s", DURATION, idle.limit_s) },
    { MEMBER("reports_quiet", FLAG, reports_quiet) },
    { 0 },
};
const struct record_type launch_type = { sizeof(RECORD), launch_members };
#undef RECORD

#define RECORD struct result
static const struct member result_members[] = {
    { MEMBER("outcome", NAME, outcome) },
    { MEMBER("message", TEXT, message), .max = 4 * KIB },
    { MEMBER("fault", NAME, fault) },
    { MEMBER("fault_errno", INT, fault_errno) },
    { MEMBER("exit_code", INT, exit_code), .nullable = true },
    { MEMBER("signal", INT, signal), .nullable = true },
    { MEMBER("results_bytes", SIZE, results_bytes), .nullable = true },
    { MEMBER("log_in_results", FLAG, log_in_results) },
    { MEMBER("all_delivered", FLAG, all_delivered) },
    { MEMBER("log_parts", RECORDS, log_parts), .of = &log_part_type },
    USE_MEMBERS,
    { MEMBER("ended_ms", INT, ended_ms) },
    { 0 },
};
const struct record_type result_type = { sizeof(RECORD), result_members };
static const struct member use_members[] = { USE_MEMBERS, { 0 } };
const struct record_type use_type = { sizeof(RECORD), use_members };
#undef RECORD

#define RECORD struct order
static const struct member order_members[] = {
    { MEMBER("stop", FLAG, stop) },
    { MEMBER("grace_s", DURATION, grace_s), .max = DAY_S },
    { MEMBER("time_limit_s", DURATION, time_limit_s), .max = MAX_TIME_LIMIT_S },
    { MEMBER("signal", INT, signal), .max = 64 },
    { MEMBER("only_script", FLAG, only_script) },
    { MEMBER("only_steps", FLAG, only_steps) },
    { MEMBER("pause", FLAG, pause) },
    { MEMBER("resume", FLAG, resume) },
    { MEMBER("sleep_number", INT, sleep.number) },
    { MEMBER("asleep", FLAG, sleep.asleep) },
    { MEMBER("stops_clock", FLAG, sleep.stops_clock) },
    { MEMBER("warn", FLAG, warn) },
    { MEMBER("signalled", FLAG, signalled) },
    { MEMBER("fault", TEXT, fault), .max = KIB },
    { MEMBER("disk_fault", TEXT, disk_fault), .max = KIB },
    { MEMBER("step_began_ms", INT, step_began_ms) },
    { MEMBER("step_cpu_ms", INT, step_cpu_ms) },
    { MEMBER("step_memory_bytes", SIZE, step_memory_bytes) },
    { 0 },
};
const struct record_type order_type = { sizeof(RECORD), order_members };

static const struct {
    const char *key;
    const struct record_type *type;
    size_t offset;
} parts[] = {
    { "launch", &launch_type, 0 },
    { "attempt", &attempt_type, offsetof(struct launch, attempt) },
    { "request", &request_type, offsetof(struct launch, request) },
    { "program", &program_type, offsetof(struct launch, program) },
    { "payload", &payload_type, offsetof(struct launch, payload) },
};

void launch_cleanup(struct launch *launch)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        record_clear(parts[i].type, (char *)launch + parts[i].offset);
}

const struct share *launch_share(const struct launch *launch)
{
    assert((size_t)launch->position < launch->attempt.shares.count);
    return &launch->attempt.shares.items[launch->position];
}

int launch_read(struct launch *launch, struct json_span message, struct error *err)
{
    launch_cleanup(launch);
    struct json_walk walk;
    int rc = json_walk_begin(&walk, message, '{', err);
    while (rc >= 0 && (rc = json_walk_next(&walk, err)) > 0)
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            if (json_span_is(walk.key, parts[i].key))
                TRY(record_scan(parts[i].type, (char *)launch + parts[i].offset, walk.value, err));
    TRY(rc);
    if (!launch->user || (size_t)launch->position >= launch->attempt.shares.count)
        return fail(err, -EBADMSG, "the launch names no user or no node");
    return program_check(&launch->program, &launch->payload, err);
}

struct result result_bare(const char *outcome, const char *message)
{
    struct result result = { 0 };
    result_cleanup(&result);
    result.outcome = (char *)outcome;
    result.message = (char *)message;
    return result;
}

void result_cleanup(struct result *result)
{
    record_clear(&result_type, result);
}

bool outcome_is_unlaunched(const char *outcome)
{
    return str_equal(outcome, OUTCOME_NOT_LAUNCHED) || str_equal(outcome, OUTCOME_PROLOG_FAILED) ||
           str_equal(outcome, OUTCOME_PROLOG_DEFERRED) ||
           str_equal(outcome, OUTCOME_PROLOG_REFUSED) || str_equal(outcome, OUTCOME_QUEUE_FAULT) ||
           str_equal(outcome, OUTCOME_GPU_FAULT) || str_equal(outcome, OUTCOME_NODE_FAULT);
}

struct label attempt_name(int64_t job, int64_t number)
{
    return format_label("%" PRId64 ".%" PRId64, job, number);
}

bool attempt_name_parse(const char *name, int64_t *job, int64_t *number)
{
    return name && scan_digits(&name, job) && *name++ == '.' && scan_digits(&name, number) &&
           !*name;
}
