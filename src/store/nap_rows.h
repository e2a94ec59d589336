/* When the attempts that have ended were asleep. Few ever sleep, so this is kept in `objects`,
 * where a report finds it without reading every attempt's record. */
#pragma once

#include "store/read.h"

struct store;

/* For a job whose attempt has just ended. It writes nothing if that never slept. */
void store_put_naps(struct store *store, const struct job *job);
/* Call it before those jobs' attempts are deleted. */
void store_delete_naps(struct store *store, int64_t first_job_id, int64_t last_job_id);

struct past_sleeper {
    int64_t job, number, ended_ms, cpus, gpus_milli;
    char *user, *account;
    bool preemptible;
    nap_list naps;
};

typedef VEC(struct past_sleeper) past_sleeper_list;

void past_sleeper_list_cleanup(past_sleeper_list *sleepers);
/* Those that ended at or after `from_ms`. */
int read_past_sleepers(struct db *db, int64_t from_ms, past_sleeper_list *ret, struct error *err);
/* NULL if that attempt never slept. */
const struct past_sleeper *past_sleeper_find(const past_sleeper_list *sleepers, int64_t job,
                                             int64_t number);
