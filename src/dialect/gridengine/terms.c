#include "dialect/gridengine/terms.h"

#include <inttypes.h>

#include "dialect/gridengine/values.h"

#define RECORD struct terms
static const struct member members[] = {
    { MEMBER("name", TEXT, name), .max = 511 },
    { MEMBER("account", TEXT, account), .max = 256 },
    { MEMBER("project", SITE_NAME, project) },
    { MEMBER("script", TEXT, script), .max = 4 * KIB },
    { MEMBER("cwd", TEXT, cwd), .max = 4 * KIB },
    { MEMBER("input", TEXT, input), .max = 4 * KIB },
    { MEMBER("output", TEXT, output), .max = 4 * KIB },
    { MEMBER("error", TEXT, error), .max = 4 * KIB },
    { MEMBER("shell", TEXT, shell), .max = KIB },
    { MEMBER("merge", FLAG, merge) },
    { MEMBER("binary", FLAG, binary) },
    { MEMBER("no_shell", FLAG, no_shell) },
    { MEMBER("hard", TEXTS, hard) },
    { MEMBER("soft", TEXTS, soft) },
    { MEMBER("hard_queues", TEXTS, hard_queues) },
    { MEMBER("soft_queues", TEXTS, soft_queues) },
    { MEMBER("pe", TEXT, pe) },
    { MEMBER("slots", TEXT, slots) },
    { MEMBER("granted_pe", TEXT, granted_pe) },
    { MEMBER("tasks", TEXT, tasks) },
    { MEMBER("concurrency", INT, concurrency), .max = INT32_MAX },
    { MEMBER("priority", INT, priority), .min = -1023, .max = 1024 },
    { MEMBER("begin_ms", INT, begin_ms) },
    { MEMBER("after", TEXTS, after), .max = 48 * KIB },
    { MEMBER("after_tasks", TEXTS, after_tasks), .max = 4 * KIB },
    { MEMBER("restart", TEXT, restart) },
    { MEMBER("notify", FLAG, notify) },
    { MEMBER("reserve", FLAG, reserve) },
    { MEMBER("mail_events", TEXT, mail_events) },
    { MEMBER("mail_to", TEXTS, mail_to), .max = KIB },
    { MEMBER("context", TEXTS, context) },
    { MEMBER("submit_folder", TEXT, submit_folder) },
    { MEMBER("submit_host", TEXT, submit_host) },
    { 0 },
};
const struct record_type terms_type = { sizeof(RECORD), members };

void terms_cleanup(struct terms *terms)
{
    record_clear(&terms_type, terms);
}

void terms_read(struct terms *terms, const char *dialect, const char *dialect_data)
{
    struct error ignored; /* any submitter may write these, and bad ones must not stop a listing */
    if (str_equal(dialect, GRIDENGINE) && dialect_data)
        record_parse(&terms_type, terms, dialect_data, &ignored);
}

void terms_of_request(struct terms *terms, const struct request *request)
{
    int64_t gpus_milli = request_min_gpus_milli(request) / request_min_nodes(request);
    int64_t memory_bytes =
        request->memory_per_cpu_bytes
            ?: request->memory_bytes * request_min_nodes(request) / request_min_cpus(request);
    if (gpus_milli)
        env_set(&terms->hard, "gpu", "%s", format_milli(gpus_milli).text);
    if (request->time_limit_s)
        env_set(&terms->hard, "h_rt", "%" PRId64, request->time_limit_s);
    if (memory_bytes)
        env_set(&terms->hard, "h_rss", "%s", ge_format_megabytes(memory_bytes / MIB).text);
    strv_add_all(&terms->hard_queues, request->queues.items, request->queues.count);
    terms->project = xstrdup(request->account);
    terms->concurrency = request->array_limit;
    terms->begin_ms = request->begin_ms;
}
