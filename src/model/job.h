/* Submission, task and attempt.
 *
 * A submission is accepted whole, and has one task or an array of them. A struct job is one task,
 * or a block of an array's tasks that have not started and are in the same state; so an array is a
 * single record until a task is taken out of it. An attempt is one launch of a task.
 *
 * A lone task has its submission's id. An array keeps that id for the whole, and its tasks take the
 * ids that follow, in index order. A block goes by the id of its first task. */
#pragma once

#include <uthash.h>

#include "base/ranges.h"
#include "base/tree.h"
#include "model/log_parts.h"
#include "model/request.h"
#include "model/sleep/log.h"
#include "model/sleep_state.h"

enum job_state {
    JOB_INVALID,
    JOB_PENDING,
    JOB_RUNNING,
    JOB_STOPPING, /* cancelled, and not yet gone from its node */
    JOB_YIELDING, /* preempted or requeued, and not yet gone from its node */
    JOB_LOST,     /* its node is silent; it may still be running */
    JOB_COMPLETED,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_TIMEOUT,
    JOB_STATE_COUNT,
};

enum job_event {
    ON_START,
    ON_SUCCESS,
    ON_FAILURE,
    ON_TIMEOUT,
    ON_CANCEL,
    ON_PREEMPT,
    ON_REQUEUE,
    ON_SILENCE,
    ON_RETURN,
    ON_REVIVE, /* someone requeues it after it has ended */
    JOB_EVENT_COUNT,
};

/* JOB_INVALID if the event cannot happen in that state. */
enum job_state job_next_state(enum job_state state, enum job_event event);
const char *job_state_name(enum job_state state);
enum job_state job_state_named(const char *name);
bool job_state_is_final(enum job_state state);
bool job_state_holds_resources(enum job_state state);

struct gpu_share {
    char *uuid, *type;
    int64_t index, milli;
};

/* What an attempt holds on one node. */
struct share {
    char *node;
    int64_t processes, cpus, memory_bytes;
    VEC(struct gpu_share) gpus;
    int64_t idle_cpus; /* of `cpus`: threads that it holds only so that nobody shares its cores */
};

static inline int64_t share_usable_cpus(const struct share *share)
{
    return MAX(share->cpus - share->idle_cpus, 1);
}

typedef VEC(struct share) allocation;

/* What a job used over a stretch of its run. Each is NONE if it was not measured. */
struct sample {
    int64_t at_s, cpus_milli, memory_bytes, gpu_percent, gpu_memory_bytes;
};

/* At this many, neighbours are merged, so that a job of any length keeps a series of one size. */
enum { MAX_SAMPLES = 64 };
typedef VEC(struct sample) sample_list;

extern const struct record_type sample_type;

/* The rows for what was measured, which an attempt and its result both have. */
/* clang-format off */
#define USE_MEMBERS                                                                                \
    { MEMBER("run_ms", INT, run_ms), "How long its own program has run", .nullable = true },       \
    { MEMBER("cpu_ms", INT, cpu_ms), "CPU time used", .nullable = true },                          \
    { MEMBER("system_cpu_ms", INT, system_cpu_ms), "The kernel's part of it", .nullable = true },  \
    { MEMBER("peak_memory_bytes", SIZE, peak_memory_bytes), "Its peak memory", .nullable = true }, \
    { MEMBER("gpu_percent", INT, gpu_percent), "How busy its GPUs were", .nullable = true },       \
    { MEMBER("peak_gpu_memory_bytes", SIZE, peak_gpu_memory_bytes),                                \
      "The most memory in use on one of them", .nullable = true },                                 \
    { MEMBER("use_is_whole", FLAG, use_is_whole),                                                  \
      "The figures cover all that it ran, closely enough to size another job by" },                \
    { MEMBER("samples", RECORDS, samples), "The same over time, in up to 64 equal stretches",      \
      .of = &sample_type }
/* clang-format on */

struct attempt {
    int64_t number; /* from 1 */
    char *queue;
    allocation shares;    /* the script runs on the first */
    int64_t time_limit_s; /* NONE for no limit */
    int64_t lease_s;      /* 0 if it will not be retried */
    char *incarnation;    /* of the first node, when the launch was decided */
    int64_t started_ms, ended_ms;
    int64_t waited_ms; /* for its start; NONE if that is not known */
    int64_t ready_ms;  /* when its app first answered, or 0 */
    char *progress;    /* what its first node is doing for its image, meanwhile */
    int64_t steps, paused_since_ms, paused_ms;
    char *part_outcome, *part_fault; /* while it is being stopped because of another node */
    struct sleep_state sleep;
    struct sleep_log sleep_log;

    /* How it ended. */
    char *outcome, *message;
    int64_t exit_code, signal, cpu_ms, system_cpu_ms, peak_memory_bytes;
    int64_t run_ms, gpu_percent, peak_gpu_memory_bytes, results_bytes;
    bool log_in_results;
    bool use_is_whole;
    sample_list samples;
};

extern const struct record_type share_type, attempt_type;

struct attempt *attempt_new(void);
void attempt_free(struct attempt *attempt);
DEFINE_CLEANUP(attempt, struct attempt *, attempt_free)
/* When it reaches its time limit, or NONE. If its clock has stopped, that is supposing that it
 * wakes at `wakes_ms`. */
int64_t attempt_ends_ms(const struct attempt *attempt, int64_t wakes_ms);
void allocation_cleanup(allocation *shares);
allocation allocation_copy(const allocation *shares);
/* NONE if the node has no share. */
int64_t allocation_position(const allocation *shares, const char *node);
int64_t allocation_cpus(const allocation *shares);
int64_t allocation_gpus_milli(const allocation *shares);
void allocation_put_nodes(struct buf *out, const allocation *shares);

/* JSON text that many submissions may share, named by its hash. */
struct blob {
    char *hash, *json; /* the latter is NULL while the text waits in a file, at `offset` */
    size_t users, size;
    int64_t offset;
    UT_hash_handle hh;
};

enum dependencies { DEPENDENCIES_MET, DEPENDENCIES_OPEN, DEPENDENCIES_FAILED };

struct submission {
    int64_t id, submitted_ms;
    char *user;
    struct ranges indices;                          /* empty unless it is an array */
    struct packed *packed_request, *packed_program; /* since a million may wait */

    /* While it has a task that has not ended. */
    struct blob *script, *environment;
    struct items *items; /* NULL unless its program has `items_are` */
    struct job *jobs;    /* those in memory, linked by next_sibling */
    int64_t running;     /* tasks that hold resources */
    struct parked_watches *watches;
    uint32_t rules_position; /* from 1, among those whose rules are reviewed; else 0 */
    bool end_is_watched;     /* for a notice */
    bool notice_is_owed;     /* and the store says so */
    int64_t counted_bytes;

    /* The job table's. */
    int32_t job_count, live_tasks, pending_tasks;
    VEC(struct job *) blocks; /* its jobs that hold several tasks */
};

/* Why a job is held, unless it is one of launch.h's faults. */
#define HELD_AT_SUBMISSION "submission"
#define HELD_ON_REQUEST "request"
#define HELD_BY_RULE "rule"
#define HELD_FOR_NODE "node"       /* the one that it was submitted through has been removed */
#define HELD_FOR_ACCOUNT "account" /* its owner's has expired or is gone */

/* What the job table has counted for a job, and takes back when the job changes. */
struct job_counts {
    struct queue_count *queues; /* while it is pending */
    struct name_count *name;
    int32_t live_tasks;
    bool is_in_table, is_block;
};

struct job {
    int64_t id;
    struct submission *submission;
    struct request *updated; /* replaces the submission's request */
    struct program *program; /* and this its program */
    struct ranges indices;   /* empty unless it is part of an array */
    enum job_state state;
    bool held, held_by_admin;
    bool requeue_asked; /* it is to wait again, however its present attempt ends */
    int64_t failures;   /* attempts that count against its retries */
    int64_t resumes;    /* and those that count against its `max_resumes` */
    int64_t queued_ms;  /* when its present wait began */
    int64_t ended_ms;
    int64_t changed_ms; /* when its state or its hold last did */
    int64_t ran_ms;     /* in the attempts that have ended */
    char *held_for, *hold_note;
    int64_t hold_code, holds;
    char *cancelled_by, *message;
    char *workflow;           /* if it is a workflow's own job: its progress; see workflow.h */
    int64_t restored_attempt; /* the number of the one that ran when a backup was restored, or 0 */
    int64_t skipped_steps;    /* numbers that steps of that attempt may have had since the backup */
    struct attempt *attempt;  /* the latest */
    int64_t earlier_attempts; /* of tasks that were merged into a block again, and have no latest */
    char *item;               /* its line of the submission's list, once it is a single task */
    log_part_list log_parts;

    /* The scheduler's. */
    enum dependencies dependencies;
    bool deferred; /* it waits for its begin time */
    struct shape *shape;
    union {
        struct tree_node in_order; /* among the deferred jobs, or its shape's ready ones */
        struct {
            struct job *prev, *next; /* among those that hold resources */
        };
    };

    /* The controller's. */
    bool seen_running; /* by the hello of its node */
    bool is_evicted;   /* its present attempt is giving way to another job */
    bool is_merged;    /* it has been read in place of the rows of several tasks */
    bool dirty, noted_held;
    enum job_state noted_state; /* these two as the event log has them */
    int departures;             /* commits of its end that have yet to let it leave memory */
    struct attempt_parts *attempt_parts;
    struct waiting_job *waiting; /* its place in the dependency graph */
    struct job_counts counted;
    int64_t counted_bytes;
    struct job *prev_sibling, *next_sibling, *prev_on_node, *next_on_node;
    UT_hash_handle hh;
};

/* The stored members that have no column and are not records of their own. */
extern const struct record_type submission_type, job_type;

struct submission *submission_new(void);
/* Frees its jobs too, but not the blobs. */
void submission_free(struct submission *submission);
DEFINE_CLEANUP(submission, struct submission *, submission_free)
int64_t submission_last_id(const struct submission *submission);
/* Gives it another id, and its jobs theirs. */
void submission_renumber(struct submission *submission, int64_t id);
/* Each keeps a copy. */
void submission_set_request(struct submission *submission, const struct request *request);
void submission_set_program(struct submission *submission, const struct program *program);

/* These four return shallow copies, which are not to be cleaned up. Their strings and lists belong
 * to the job or the submission, and last until its request or program is next set. */
struct request submission_request(const struct submission *submission);
struct program submission_program(const struct submission *submission);
struct request job_request(const struct job *job);
struct program job_program(const struct job *job);
/* Fills in a deep copy, which the caller may change and must clean up. */
void job_copy_request(const struct job *job, struct request *copy);
/* Changes the request's begin_ms for this job alone. */
void job_set_begin_ms(struct job *job, int64_t begin_ms);

/* A pending job that holds every task of the submission. */
struct job *job_new(struct submission *submission);
void job_free(struct job *job);

/* Gives the job a copy of `request` as its own. */
void job_set_request(struct job *job, const struct request *request);

/* Gives the job an empty one of its own. */
struct program *job_add_program(struct job *job);
/* With a `cause` of NULL, it releases the job. */
void job_set_hold(struct job *job, const char *cause, const char *note, int64_t code);
int64_t job_task_count(const struct job *job);
/* How often it has been launched. */
int64_t job_attempt_count(const struct job *job);
/* Its program's, with its request's `dialect_patch` applied. NULL if it has none. */
char *job_dialect_data(const struct job *job);
/* NONE unless it is one task of an array. */
int64_t job_index(const struct job *job);

/* Gives a single task its item or, if that is a patch, a program of its own. It does nothing to any
 * other job, or if that has been done. */
void job_take_item(struct job *job);

/* Moves some of a block's tasks into a new job, in the same state. Both ids may change. */
struct job *job_split_first(struct job *block);
struct job *job_split(struct job *block, const struct ranges *indices);

/* Fills in a file name, as pattern.h has it, and makes it absolute. */
char *job_expand_path(const struct job *job, const char *pattern);
/* NULL if the stream goes to an attached client, or the job runs nothing. */
char *job_output_path(const struct job *job);
char *job_error_path(const struct job *job);
