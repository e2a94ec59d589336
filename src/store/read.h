/* Queries, for the work of a store_read() or for start-up. They share nothing with the event loop:
 * the submissions and jobs that they return are the caller's own. */
#pragma once

#include "model/ref.h"
#include "model/view.h"
#include "store/store.h"

typedef int read_each(void *context, const char *name, const char *json, struct error *err);

int read_objects(struct db *db, const char *kind, read_each *each, void *context,
                 struct error *err);
/* -ENOENT if there is none. */
int read_object(struct db *db, const char *kind, const char *name, char **ret_json,
                struct error *err);
/* Gives the number of the newest revision of the configuration, or 0 if there is none. */
int read_newest_revision(struct db *db, int64_t *ret, struct error *err);
/* Newest first, from `revision` down. */
int read_revisions(struct db *db, int64_t revision, int64_t count, struct strv *jsons,
                   struct error *err);
int read_blob(struct db *db, const char *hash, char **ret_json, struct error *err);
/* Writes the members of a submission's payload, into an object that is already open. */
int read_payload(struct db *db, int64_t submission, struct buf *out, struct error *err);
/* Writes its script alone, or null, in the same way. */
int read_script(struct db *db, int64_t submission, struct buf *out, struct error *err);
/* Everyone who has a submission. */
int read_owners(struct db *db, struct strv *names, struct error *err);
int read_next_id(struct db *db, int64_t *ret, struct error *err);
/* The idempotency keys of the latest `count` submissions, oldest first. */
int read_retry_keys(struct db *db, int64_t count,
                    void (*each)(void *context, const char *key, int64_t id), void *context,
                    struct error *err);

/* Each submission that has live jobs, holding just those. `adopt` takes it, and is told the hashes
 * of its blobs. A damaged record is logged and passed over. */
int read_live(struct db *db,
              int (*adopt)(void *context, struct submission *submission, const char *script,
                           const char *environment, struct error *err),
              void *context, struct error *err);

/* Resolves `ref`, and returns its submission holding one of the jobs named: one that failed, if any
 * did. -ENOENT if it names nothing. */
int read_ref(struct db *db, struct ref *ref, struct submission **ret, struct summary *summary,
             struct error *err);
/* For the array that has this id. It replaces what is in `tasks`. */
int read_ended_tasks(struct db *db, int64_t id, struct ended_tasks *tasks, struct error *err);

/* Jobs that have ended, with all that they need to run again. */
struct ended_jobs {
    struct submission *submission;
    char *script, *environment; /* the hashes of its blobs */
};

void ended_jobs_cleanup(struct ended_jobs *ended);

/* It serves all the references of one call. */
struct ended_query {
    int64_t since_ms;
    bool only_unsuccessful;
    /* Once MAX_SEPARATE_TASKS records have been read, tasks that are alike are merged into blocks.
     * Such a block has lost how its tasks ended, so it is fit only to run again. */
    bool may_merge;
    int64_t records; /* so far */
};

/* Reads the jobs that `ref` names and that have ended. There may be none. -E2BIG if they make too
 * many records. */
int read_ended_jobs(struct db *db, const struct ref *ref, struct ended_query *query,
                    struct ended_jobs *ended, struct error *err);
/* Calls `each` with the jobs that a resolved reference names and that have ended without
 * completing, in order. Each holds only the tasks that are named, and lasts until `each` returns.
 */
int read_unsuccessful_jobs(struct db *db, const struct ref *ref,
                           void (*each)(void *context, const struct job *job), void *context,
                           struct error *err);
/* The attempts of a task that have ended, as JSON, oldest first. */
int read_attempts(struct db *db, int64_t job, struct strv *jsons, struct error *err);

/* The steps of a task's latest attempt that has any, as JSON, in order: up to `count`, from the one
 * numbered `first`. */
int read_steps(struct db *db, int64_t job, int64_t first, int64_t count, struct strv *jsons,
               struct error *err);
/* For each step that has not ended, its record and then its progress. */
int read_live_steps(struct db *db, struct strv *jsons, struct error *err);

/* Resolves `ref`, and gives the range of job ids in which to look for it. -ENOENT if it names
 * nothing. */
int read_id_range(struct db *db, struct ref *ref, int64_t *first, int64_t *last, struct error *err);

/* A submission that may be old enough to purge. */
struct aged {
    int64_t id, last_id;
    int64_t ended_ms; /* of the last of its jobs; UNLIMITED if one is live */
    char *user, *script, *environment;
};

typedef VEC(struct aged) aged_list;

void aged_list_cleanup(aged_list *list);
/* Reads up to `count` submissions in order of id, and stops at the first that was submitted at or
 * after `before_ms`. The newest submission is never included, because the next id comes from it. */
int read_aged(struct db *db, int64_t from_id, int64_t before_ms, int64_t count, aged_list *list,
              struct error *err);

/* Resources times time, for the attempts of one user, account and queue. */
struct use {
    const char *user, *account, *queue;
    int64_t attempts, cpu_ms, gpu_ms, ended_ms;
};

typedef void use_each(void *context, const struct use *use);

/* What counts for fair share, summed by the hour in which it ended. */
int read_use_by_hour(struct db *db, int64_t from_ms, use_each *each, void *context,
                     struct error *err);

struct type_held {
    const char *type;
    int64_t milli;
};

/* What a report needs of an attempt. */
struct past_attempt {
    int64_t job, number;
    const char *user, *account, *queue;
    int64_t started_ms, ended_ms, cpus, gpus_milli;
    int64_t waited_ms, cpu_ms, gpu_percent; /* each is NONE if it is not known */
    struct {
        const struct type_held *items;
        size_t count;
    } types; /* of its GPUs */
    nap_list naps;
};

/* The attempt lasts until this returns. */
typedef void past_attempt_each(void *context, const struct past_attempt *attempt);

/* Each attempt that has ended, and that ran between two times. */
int read_past_attempts(struct db *db, int64_t from_ms, int64_t to_ms, past_attempt_each *each,
                       void *context, struct error *err);
/* Calls `each` once, with the job's latest attempt as it would be read if it ended then. */
void past_attempt_of_job(const struct job *job, int64_t ended_ms, past_attempt_each *each,
                         void *context);
/* When the attempt that ended first had started, or NONE. */
int read_first_start(struct db *db, int64_t *ret_ms, struct error *err);

typedef void ordinary_attempt_each(void *context, const char *user, const char *account,
                                   const struct attempt *attempt);

/* Each attempt that has ended and was not preemptible, with its times and what it held. */
int read_ordinary_attempts(struct db *db, ordinary_attempt_each *each, void *context,
                           struct error *err);
