#include "store/nap_rows.h"

#include <inttypes.h>

#include "store/batch.h"

#define RECORD struct past_sleeper
static const struct member members[] = {
    { MEMBER("job", INT, job) },
    { MEMBER("number", INT, number) },
    { MEMBER("ended_ms", INT, ended_ms) },
    { MEMBER("cpus", INT, cpus) },
    { MEMBER("gpus", MILLI, gpus_milli) },
    { MEMBER("user", TEXT, user) },
    { MEMBER("account", TEXT, account) },
    { MEMBER("preemptible", FLAG, preemptible) },
    { MEMBER("naps", RECORDS, naps), .of = &nap_type },
    { 0 },
};
static const struct record_type past_sleeper_type = { sizeof(RECORD), members };

/* A name starts with the attempt's end, which has 13 digits until the year 2286. So the names are
 * in order of time. */
void store_put_naps(struct store *store, const struct job *job)
{
    const struct attempt *attempt = job->attempt;
    AUTO(vec) nap_list naps = attempt_list_naps(attempt, attempt->ended_ms);
    if (!naps.count)
        return;
    const struct request request = job_request(job);
    const struct past_sleeper sleeper = {
        .job = job->id,
        .number = attempt->number,
        .ended_ms = attempt->ended_ms,
        .cpus = allocation_cpus(&attempt->shares),
        .gpus_milli = allocation_gpus_milli(&attempt->shares),
        .user = job->submission->user,
        .account = request.account,
        .preemptible = request.preemptible,
        .naps = naps,
    };
    AUTO(buf) struct buf json = { 0 };
    record_put(&json, NULL, &past_sleeper_type, &sleeper);
    struct label name = format_label("%" PRId64 ".%" PRId64 ".%" PRId64, attempt->ended_ms, job->id,
                                     attempt->number);
    store_put_object(store, "naps", name.text, json.data);
}

void store_delete_naps(struct store *store, int64_t first_job_id, int64_t last_job_id)
{
    store_write(store, SQL("DELETE FROM objects WHERE kind = 'naps' AND name IN "
                           "(SELECT ended_ms || '.' || job || '.' || number FROM attempts "
                           " WHERE job BETWEEN $1 AND $2)",
                           DB_INT(first_job_id), DB_INT(last_job_id)));
}

void past_sleeper_list_cleanup(past_sleeper_list *sleepers)
{
    VEC_EACH(sleeper, sleepers)
        record_clear(&past_sleeper_type, sleeper);
    free(sleepers->items);
}

/* If a record is damaged, its attempt counts as awake, and the report is still made. */
static int add_sleeper(void *context, const struct db_row *row, struct error *err)
{
    past_sleeper_list *sleepers = context;
    struct past_sleeper sleeper = { 0 };
    if (record_parse(&past_sleeper_type, &sleeper, db_text(row, 0), err) == 0 && sleeper.user)
        VEC_PUSH(sleepers, sleeper);
    else
        record_clear(&past_sleeper_type, &sleeper);
    return 0;
}

static int by_attempt(const void *a, const void *b)
{
    const struct past_sleeper *x = a, *y = b;
    return COMPARE(x->job, y->job) ?: COMPARE(x->number, y->number);
}

int read_past_sleepers(struct db *db, int64_t from_ms, past_sleeper_list *ret, struct error *err)
{
    struct label first = format_label("%013" PRId64, MAX(from_ms, 0));
    TRY(db_run(
        db,
        SQL("SELECT detail FROM objects WHERE kind = 'naps' AND name >= $1", DB_TEXT(first.text)),
        add_sleeper, ret, err));
    VEC_SORT(ret, by_attempt);
    return 0;
}

const struct past_sleeper *past_sleeper_find(const past_sleeper_list *sleepers, int64_t job,
                                             int64_t number)
{
    const struct past_sleeper key = { job, number };
    return sleepers->count ? bsearch(&key, sleepers->items, sleepers->count, sizeof key, by_attempt)
                           : NULL;
}
