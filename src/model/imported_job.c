#include "model/imported_job.h"

#include "base/wording/cluster.h"
#include "model/config.h"
#include "model/request.h"

#define LATEST_MS (INT64_C(1) << 42)

/* Enough for any job, and few enough to fit the store's index. */
static const size_t most_types = 16;
/* In seconds of a CPU, or of a thousandth of a GPU. More could overflow the store's sums. */
static const int64_t most_use = INT64_C(3600000000000);

#define RECORD struct imported_job
static const struct member members[] = {
    { MEMBER("id", INT, id), "Its id in the other scheduler; required", .min = 1,
      .max = UINT32_MAX },
    { MEMBER("user", TEXT, user), "Its owner; required", .max = 256 },
    { MEMBER("account", SITE_NAME, account), "The account that its use counts against" },
    { MEMBER("queue", SITE_NAME, queue), "Where it ran; the default queue if absent" },
    { MEMBER("qos", SITE_NAME, qos), "Its service level" },
    { MEMBER("submitted_ms", INT, submitted_ms), "When it was submitted", .max = LATEST_MS },
    { MEMBER("started_ms", INT, started_ms), "When it started; required", .max = LATEST_MS },
    { MEMBER("ended_ms", INT, ended_ms), "When it ended; required", .max = LATEST_MS },
    { MEMBER("cpus", INT, cpus), "The CPUs that it held, over all its nodes", .max = 10000000 },
    { MEMBER("gpus", INT, gpus), "And the GPUs", .max = 100000 },
    { MEMBER("gpu_types", TEXTS, gpu_types), "The types of those that are known, as `a100:2`",
      .max = 2 * KIB },
    { 0 },
};
const struct record_type imported_job_type = { sizeof(RECORD), members };

void imported_job_cleanup(struct imported_job *job)
{
    record_clear(&imported_job_type, job);
}

int imported_job_check(const struct imported_job *job, int64_t now_ms, struct error *err)
{
    if (!job->id || !job->user || !*job->user || !job->started_ms)
        return fail_as(err, imported_job_incomplete);
    if (job->ended_ms < job->started_ms ||
        job->ended_ms - job->started_ms > MAX_TIME_LIMIT_S * 1000)
        return fail_as(err, imported_job_period, .job = job->id);
    if ((job->cpus + job->gpus * 1000) * ((job->ended_ms - job->started_ms) / 1000) > most_use)
        return fail_as(err, imported_job_too_large, .job = job->id);
    /* A minute allows for the clocks of two machines. */
    if (job->ended_ms > now_ms + MINUTE_S * 1000)
        return fail_as(err, imported_job_in_future, .job = job->id);
    int64_t typed_milli = 0;
    VEC_EACH(entry, &job->gpu_types) {
        struct typed_amount amount;
        TRY(typed_amount_parse(*entry, &amount, err));
        typed_milli += MIN(amount.milli, INT32_MAX);
    }
    if (job->gpu_types.count > most_types || typed_milli > job->gpus * 1000)
        return fail_as(err, imported_job_types, .job = job->id, .most = most_types);
    return 0;
}

struct attempt *imported_job_attempt(const struct imported_job *job)
{
    struct share share = { .cpus = job->cpus };
    int64_t untyped_milli = job->gpus * 1000;
    VEC_EACH(entry, &job->gpu_types) {
        struct typed_amount amount;
        if (typed_amount_parse(*entry, &amount, &(struct error){ 0 }) < 0)
            continue; /* imported_job_check() lets none through */
        VEC_PUSH(&share.gpus,
                 (struct gpu_share){ .type = xstrdup(amount.type), .milli = amount.milli });
        untyped_milli -= amount.milli;
    }
    if (untyped_milli)
        VEC_PUSH(&share.gpus, (struct gpu_share){ .milli = untyped_milli });
    struct attempt *attempt = attempt_new();
    attempt->started_ms = job->started_ms;
    attempt->ended_ms = job->ended_ms;
    VEC_PUSH(&attempt->shares, share);
    return attempt;
}
