/* Sleeping jobs, and the lending of their GPUs and CPUs. docs/admin/scheduling.md has the policy.
 *
 * A sleeper is still JOB_RUNNING. The scheduler goes only by its attempt's `sleep`, so after a
 * restart sched_add() is enough. The caller reports what happens with sched_note_sleep(), and
 * carries out each pass's `sleeps` and `wakes`:
 *
 *   awake --SLEEP_BEGUN...--> falling asleep --SLEEP_REACHED--> asleep
 *   awake <--SLEEP_REFUSED--- falling asleep                      | WAKE_WANTED, and once a pass
 *   awake <--WAKE_REACHED---- waking <---------WAKE_BEGUN---------+ has it in `wakes`
 *
 * The scheduler puts a job to sleep only to make room. It is the caller that applies
 * config_sleep_after_s().
 *
 * Why a job that wants to wake still sleeps, for whom and until when, is in its attempt's
 * `sleep.wait` after each pass. */
#pragma once

#include "sched/sched.h"

/* Records an event in the job's attempt. It returns false, and changes nothing, if the event cannot
 * happen in the attempt's phase or is no news. The scheduler may or may not have the job just then.
 *
 * SLEEP_REACHED takes the hours up to then from the job's budgets, so commit
 * sched_take_changed_spending() together with the job. sched_spend() later takes only the rest. */
bool sched_note_sleep(struct sched *sched, struct job *job, enum sleep_event event);

/* A sleeper's GPU. */
struct loan {
    const struct job *sleeper;
    const char *node;
    const struct gpu_share *gpu;
    const struct job *borrower; /* an awake job that has some of the sleeper's part, or NULL */
};

typedef VEC(struct loan) loan_list;

/* Adds one for each GPU of each sleeper that has a claim to it. They borrow from the jobs. */
void sched_list_loans(struct sched *sched, loan_list *ret);

/* Whether an awake job holds something that a sleeper lacks, and is waiting for. */
bool sched_is_awaited(struct sched *sched, const struct job *job);

/* Refuses a running job a new time limit, which may be NONE, that a sleeper would pay for: if one
 * waits for the job, if the job has borrowed and cannot sleep, or if it was lent what it holds only
 * because its limit was short. */
int sched_check_loan(struct sched *sched, const struct job *job, int64_t time_limit_s,
                     struct error *err);
