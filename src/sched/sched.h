/* The scheduler: a function of the cluster, its jobs and the time. It touches no clock, file or
 * socket, so the daemon, `berth why`, the simulator and the tests all run this same code.
 *
 * It borrows each job between sched_add() and sched_remove(), and a job must not change in between.
 * docs/admin/scheduling.md describes the policy. */
#pragma once

#include "model/view.h"

struct sched;

struct sched *sched_new(struct cluster *cluster);
/* Its jobs must have been removed, or be freed afterwards without removal. */
void sched_free(struct sched *sched);
DEFINE_CLEANUP(sched, struct sched *, sched_free)

/* Time only moves forward, and only here. The next pass acts on it. */
void sched_set_time(struct sched *sched, int64_t now_ms);
/* Call after a node starts or stops taking jobs. */
void sched_nodes_changed(struct sched *sched);

/* Refuses a request that could not run even on an idle cluster, and says why. */
int sched_admit(struct sched *sched, const char *user, const struct request *request,
                struct error *err);

/* Refuses that many more tasks if they would pass a `max_submitted`. If they are waiting already,
 * `before` is the request that they have had so far; otherwise it is NULL. */
int sched_admit_tasks(const struct sched *sched, const char *user, const struct request *request,
                      const struct request *before, int64_t tasks, struct error *err);

/* The tasks that one call is about to add, by payer. */
struct arrival {
    char *user, *account, *qos;
    int64_t tasks;
};

typedef VEC(struct arrival) arrival_list;

void arrival_list_cleanup(arrival_list *arrivals);
/* Adds tasks to the list, and refuses them if with the others they would pass a `max_submitted`. */
int sched_admit_arrival(const struct sched *sched, arrival_list *arrivals, const char *user,
                        const struct request *request, int64_t tasks, struct error *err);

/* A pending job waits its turn; one that holds resources is charged for them. */
void sched_add(struct sched *sched, struct job *job);
void sched_remove(struct sched *sched, struct job *job);

/* Adds each user who has such a job or has had one lately, once. */
void sched_list_owners(const struct sched *sched, struct strv *users);

/* What the scheduler learns from: the sizes that people ask for, how long their jobs really run,
 * and use from before this process began. Set the time first: use fades from `when_ms` to then. */
void sched_learn_request(struct sched *sched, const struct request *request);
void sched_learn_run_time(struct sched *sched, const char *user, int64_t run_ms);
void sched_learn_use(struct sched *sched, const char *user, const char *account, int64_t cpu_s,
                     int64_t gpu_s, int64_t when_ms);

struct start {
    struct job *job; /* a block appears once for each task to start */
    struct attempt *attempt;
    bool is_backfill; /* it passes a job of the same user that waits for room */
};

/* What sched_note_sleep() is told; see lending.h. */
enum sleep_event {
    /* The job has been told to sleep. After these two it sleeps until WAKE_WANTED. */
    SLEEP_BEGUN,                /* by its owner, or because of `sleep_after` */
    SLEEP_BEGUN_FOR_SUSPENSION, /* the same, but its time limit stops running */
    /* A pass asks for these two. The job then wants to wake by itself, unless it gives up its turn
     * because it is idle. */
    SLEEP_BEGUN_FOR_TURN,
    SLEEP_BEGUN_FOR_PREEMPTION, /* its time limit stops running */

    SLEEP_REACHED,
    SLEEP_REFUSED,  /* it is awake, and no pass puts it to sleep until SLEEP_POSSIBLE */
    SLEEP_POSSIBLE, /* it is worth another try */
    WAKE_WANTED,
    WAKE_UNWANTED, /* it is to sleep on after all */
    WAKE_BEGUN,    /* only for a job in a plan's `wakes` */
    WAKE_REACHED,
    /* Of an awake job that takes turns. Once idle, it sleeps as soon as another wants to wake. It
     * counts as busy when it starts, and whenever it has woken. */
    FOUND_IDLE,
    FOUND_BUSY,
};

struct sleep_order {
    struct job *job;
    enum sleep_event event; /* to note as it is carried out */
};

/* The `effort` of a pass that takes a few milliseconds. */
enum { SCHED_SLICE_EFFORT = 1024 };

struct plan {
    /* Given, or 0 for no limit. */
    size_t most_starts; /* evictions count too */
    size_t effort;      /* about how many different requests the pass may try */

    VEC(struct start) starts;
    VEC(struct job *) evictions;
    VEC(struct sleep_order) sleeps;
    VEC(struct job *) wakes; /* their GPUs and CPUs are free, and theirs from WAKE_BEGUN on */
    /* When another pass is called for even if nothing happens, or NONE. It is the present if this
     * one reached a limit, and left work undone. */
    int64_t wake_ms;
};

void plan_cleanup(struct plan *plan);
/* Decides, and changes no job. */
void sched_pass(struct sched *sched, struct plan *plan);
/* Carries out a start, and returns the task: a new job if it came out of a block. The attempt
 * that the task had before is freed. */
struct job *sched_start(struct sched *sched, struct start *start);

/* The parts of a ready job's cost, in doublings. */
struct job_standing {
    int64_t id;
    bool overdue;
    int64_t priority;
    int64_t tier; /* from 0 among those listed; a higher one goes first, whatever the cost */
    int64_t share_milli, size_milli, age_milli, nice_milli;
};

typedef VEC(struct job_standing) standing_list;

void sched_list_standings(struct sched *sched, size_t most, standing_list *ret);

/* It borrows the names. */
struct past_use {
    const char *user, *account;
    int64_t use_s;
};

typedef VEC(struct past_use) past_use_list;

void sched_list_past_use(struct sched *sched, past_use_list *ret);
/* Adds each user's in each account. */
void sched_list_members_use(struct sched *sched, past_use_list *ret);

/* Marks, by position, the nodes of providers that waiting jobs would take if a pilot came for each
 * vacancy. */
void sched_mark_wanted(struct sched *sched, bool *wanted);
/* Whether any job holds a part of it. */
bool sched_node_is_used(struct sched *sched, const struct node *node);

/* As of the latest pass that tried it. */
enum reason sched_reason(const struct sched *sched, const struct job *job);
/* The key of the budget that it waits for, "gpu_hours" or "cpu_hours"; or NULL. */
const char *sched_spent_budget(const struct sched *sched, const struct job *job);
/* Empty unless the job waits for a limit on what is held at once. */
struct limit_name sched_reached_limit(const struct sched *sched, const struct job *job);
