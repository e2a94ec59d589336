#include "store/epoch.h"

#include "base/clock.h"

int64_t epoch_after(int64_t epoch)
{
    int64_t now_ms = clock_wall_ms();
    return MAX(epoch + 1, now_ms);
}

int epoch_exclude_founders(struct db *db, struct error *err)
{
    return db_run(db, SQL("SELECT pg_advisory_xact_lock(7420)"), NULL, NULL, err);
}

int epoch_found(struct db *db, int64_t earlier, struct error *err)
{
    int exists = db_has_table(db, "leader", err);
    if (exists)
        return MIN(exists, 0);
    TRY(db_script(db,
                  "CREATE TABLE leader (epoch INTEGER PRIMARY KEY, holder TEXT, beat INTEGER);"
                  "CREATE TABLE controllers (name TEXT PRIMARY KEY, addresses TEXT NOT NULL, "
                  "seen_ms INTEGER)",
                  err));
    return db_queue(
        db, SQL("INSERT INTO leader VALUES ($1, NULL, 0)", DB_INT(epoch_after(earlier))), err);
}

int epoch_read(struct db *db, int64_t *ret, struct error *err)
{
    int exists = db_has_table(db, "leader", err);
    *ret = 0;
    return exists > 0 ? db_run_for_int(db, SQL("SELECT epoch FROM leader"), ret, err) : exists;
}

/* The server itself must refuse, as the COMMIT is sent before any reply is read: it divides by
 * zero. The lock is one that lets the leader's beat through, which changes no key. */
int epoch_fence(struct db *db, int64_t epoch, struct error *err)
{
    return db_queue(db,
                    SQL("SELECT 1 / count(*) FROM "
                        "(SELECT epoch FROM leader WHERE epoch = $1 FOR KEY SHARE) ours",
                        DB_INT(epoch)),
                    err);
}
