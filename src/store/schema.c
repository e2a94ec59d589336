/* The store's format. A released step is never edited: a change is a new step, and each released
 * version has a fixture in tests/fixtures.
 *
 * Columns hold what queries select by. The rest of a record is JSON in `detail`, written by its
 * table in src/model, so a new member needs no new step. */
#include <inttypes.h>

#include "store/db.h"

static const char *const steps[] = {
    "CREATE TABLE objects ("
    "    kind TEXT NOT NULL, name TEXT NOT NULL, detail TEXT NOT NULL, PRIMARY KEY (kind, name));"
    "CREATE TABLE revisions (revision INTEGER PRIMARY KEY, detail TEXT NOT NULL);"
    "CREATE TABLE blobs (hash TEXT PRIMARY KEY, json TEXT NOT NULL);"
    "CREATE TABLE submissions ("
    "    id INTEGER PRIMARY KEY, last_id BIGINT NOT NULL, owner TEXT NOT NULL,"
    "    submitted_ms BIGINT NOT NULL, retry_key TEXT, script TEXT, environment TEXT,"
    "    detail TEXT NOT NULL);"
    "CREATE TABLE jobs ("
    "    id INTEGER PRIMARY KEY, submission BIGINT NOT NULL, live INTEGER NOT NULL,"
    "    state TEXT NOT NULL, tasks BIGINT NOT NULL, exit_code BIGINT, started_ms BIGINT,"
    "    ended_ms BIGINT, detail TEXT NOT NULL);"
    "CREATE INDEX live_jobs ON jobs (id) WHERE live = 1;"
    "CREATE TABLE attempts ("
    "    job BIGINT NOT NULL, number BIGINT NOT NULL, owner TEXT NOT NULL, account TEXT,"
    "    queue TEXT NOT NULL, preemptible INTEGER NOT NULL, started_ms BIGINT NOT NULL,"
    "    ended_ms BIGINT NOT NULL, cpus BIGINT NOT NULL, gpus_milli BIGINT NOT NULL,"
    "    detail TEXT NOT NULL, PRIMARY KEY (job, number));"
    "CREATE INDEX attempts_by_end ON attempts (ended_ms);",

    "CREATE TABLE steps ("
    "    job BIGINT NOT NULL, attempt BIGINT NOT NULL, number BIGINT NOT NULL,"
    "    detail TEXT NOT NULL, progress TEXT, PRIMARY KEY (job, attempt, number));"
    "CREATE INDEX live_steps ON steps (job) WHERE progress IS NOT NULL;",

    "CREATE INDEX submissions_by_script ON submissions (script);"
    "CREATE INDEX submissions_by_environment ON submissions (environment);",
};

static int read_version(void *context, const struct db_row *row, struct error *err)
{
    *(int64_t *)context = MAX(db_int(row, 0), 0);
    return 0;
}

int schema_migrate(struct db *db, struct error *err)
{
    int64_t version = 0, latest = COUNT_OF(steps);
    TRY(db_script(db, "BEGIN; CREATE TABLE IF NOT EXISTS versions (version INTEGER PRIMARY KEY)",
                  err));
    TRY(db_run(db, SQL("SELECT max(version) FROM versions"), read_version, &version, err));
    if (version > latest) {
        error_set(err, "it has format %" PRId64 ", and this berth reads up to %" PRId64, version,
                  latest);
        return fail_hint(err, -ENOTSUP, "run the newer berth that wrote it");
    }
    for (; version < latest; version++) {
        TRY(db_script(db, steps[version], err));
        TRY(db_run(db, SQL("INSERT INTO versions VALUES ($1)", DB_INT(version + 1)), NULL, NULL,
                   err));
    }
    return db_script(db, "COMMIT", err);
}
