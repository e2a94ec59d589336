/* The tables of the routes that act on jobs, and the helpers that their handlers share. Each table
 * stands beside its handlers, and api/routes.c lists them all. */
#pragma once

#include "controller/admission/hooks.h"
#include "controller/http/call.h"
#include "controller/jobs/job_wait.h"

extern const struct route advice_routes[];
extern const struct route attempt_routes[];
extern const struct route bundle_start_routes[];
extern const struct route change_routes[];
extern const struct route draft_routes[];
extern const struct route event_log_routes[];
extern const struct route failure_routes[];
extern const struct route file_routes[];
extern const struct route item_routes[];
extern const struct route kept_routes[];
extern const struct route list_routes[];
extern const struct route rank_routes[];
extern const struct route recurring_routes[];
extern const struct route recurring_submit_routes[];
extern const struct route rerun_routes[];
extern const struct route script_routes[];
extern const struct route show_routes[];
extern const struct route step_routes[];
extern const struct route stream_routes[];
extern const struct route submit_routes[];
extern const struct route transfer_routes[];
extern const struct route update_routes[];
extern const struct route why_routes[];
extern const struct route workflow_show_routes[];
extern const struct route workflow_submit_routes[];

/* What a submission may say besides its job. */
struct submit_extras {
    bool hold;
    int64_t id, submitted_by;
};

struct receipt {
    int64_t id;
    struct strv messages;
};

extern const struct record_type submit_extras_type, receipt_type;
/* Answers a submission that has been sent again. */
struct idempotency_key;
int reply_with_earlier_receipt(struct call *call, const struct idempotency_key *earlier,
                               struct error *err);
/* submit.c: submits the call's JSON. If the route creates nothing, this is a dry run. */
int submit_json(struct call *call, struct error *err);

/* tasks.c: arrays whose tasks differ, by the body's `tasks`. */
/* A reader splits the submission's one block, and gives each task its changes. It borrows all that
 * it is given. `*ret` is NULL if the body has no `tasks`. */
struct task_reader;
int task_reader_new(const json_t *body, const struct payload *payload,
                    struct submission *submission, struct task_reader **ret, struct error *err);
void task_reader_free(struct task_reader *reader);
/* `*ret` is the task that it has read, or NULL if none was left. */
int task_reader_next(struct task_reader *reader, const struct call *call, struct job **ret,
                     struct error *err);
/* Like hooks_call() for a submission, but the hook also sees each task. */
void tasks_call_hook(struct call *call, hooks_done *done);

/* items.c: the items of the tasks that a reference names, for the work of a store_read(). */
struct named_items {
    int64_t submission;
    struct ranges all, unread; /* both are empty if the job has no list */
    struct items *near;
};

struct named_items named_items_of(const struct finding *finding);
void named_items_cleanup(struct named_items *named);
/* Call it only while some are `unread`. The caller frees the item. */
int named_items_read_next(struct db *db, struct named_items *named, int64_t *ret_index,
                          char **ret_item, struct error *err);

/* show.c */
/* Waits until the job in the call's path has got as far as `until`, and then calls `then`, which is
 * like a route's handler. If there is no such job, the call fails. */
int call_await_job(struct call *call, enum until until,
                   int (*then)(struct call *call, const struct finding *finding, struct error *err),
                   struct error *err);

/* Refuses another's job, a whole array, and a job that has never started. */
int finding_check_own_task(struct call *call, const struct finding *finding, struct error *err);

/* The id of the one task that was found, which may be anywhere in a block. */
int64_t finding_task_id(const struct finding *finding);

/* merged.c: calls `then` with the finding, in which a task that a rerun has merged into a block has
 * its latest attempt and its whole log again. It uses the call's state. */
int call_recall_merged(struct call *call, const struct finding *finding,
                       int (*then)(struct call *call, const struct finding *finding,
                                   struct error *err),
                       struct error *err);

/* attempts.c: the running job whose attempt is in the call's path, if it is the caller's. */
int call_find_attempt(const struct call *call, struct job **ret, struct error *err);
/* The same, but the caller may be any of the attempt's nodes, and not only the first. */
int call_find_shared_attempt(const struct call *call, struct job **ret, struct error *err);

/* streams.c: what the job's latest attempt used, once that has ended. */
struct result;
int job_read_use(const struct job *job, struct result *use, struct error *err);

/* change.c */
struct signalling {
    int64_t signal;
    char *to;
};

extern const struct record_type outcome_type, signalling_type;
int reply_with_outcome(struct call *call, int64_t changed, const json_t *messages);
/* Resolves a job that the caller may manage. `*ret` is NULL if it has ended and left memory. */
int call_find_own(struct call *call, const char *text, struct ref *ref, struct submission **ret,
                  struct error *err);

/* Refuses a job that has ended, and that the caller cannot have run again whatever it asks for. */
int call_check_revival(const struct call *call, const struct job *job, struct error *err);
void hold_for_caller(struct call *call, struct job *job, const char *note, int64_t code);

/* update.c: makes the call's JSON a change to the job in its path. */
int update_json(struct call *call, struct error *err);
/* Fills in a zeroed `request` with the job's own and the changes, and checks that. */
int update_revise(struct call *call, const struct job *job, const json_t *changes,
                  struct request *request, struct error *err);

/* rerun.c: runs again those of the jobs named that have ended. The call's JSON is the body of
 * POST /jobs/{jobs}/rerun, and the reply is an outcome. It uses the call's state. */
extern const struct record_type rerun_options_type;
int rerun_jobs(struct call *call, const struct strv *texts, struct error *err);

/* why.c: answers the call with why a pending job waits. For a dry run, `queued` is false. */
int why_reply(struct call *call, struct job *job, const struct ranges *indices, bool queued,
              struct error *err);
