#include "node/deadlines.h"

#include "base/wording/endings.h"
#include "model/sleep/warning.h"

#include <assert.h>
#include <signal.h>

/* A process can fork while its family is being killed, so the killing is repeated. */
static const int64_t kill_every_ms = 100;
/* A job's other nodes wait this much longer, so that the first is the one to report a timeout. */
static const int64_t part_slack_ms = 5000;
/* The most that the processes which a job leaves behind get between SIGTERM and SIGKILL. */
static const int64_t straggler_grace_s = 1;

/* One call's work. `seen` is kept up to date with the actions that have been chosen so far. */
struct decision {
    struct deadlines *deadlines;
    struct observation seen;
    struct actions actions;
};

static enum signal_target target_of(bool only_steps, bool only_script)
{
    if (only_steps)
        return TO_STEPS;
    return only_script ? TO_SCRIPT : TO_ALL_PROCESSES;
}

struct deadline_terms deadline_terms_of(const struct launch *launch)
{
    const struct request *request = &launch->request;
    return (struct deadline_terms){
        .time_limit_s = launch->attempt.time_limit_s,
        .kill_grace_s = launch->kill_grace_s,
        .lease_s = launch->attempt.lease_s,
        .stop_signal = request->stop_signal,
        .warn_signal = request->warn_signal,
        .warn_before_s = request->warn_before_s,
        .warn_target = target_of(request->warn_steps, !request->warn_all),
        .resumes = request->max_resumes,
        .is_part = launch->position > 0,
    };
}

struct deadlines deadlines_begin(int64_t now_ms)
{
    return (struct deadlines){ .began_ms = now_ms,
                               .limit_ms = UNLIMITED,
                               .warn_ms = UNLIMITED,
                               .lease_ms = UNLIMITED,
                               .term_ms = UNLIMITED,
                               .kill_ms = UNLIMITED,
                               .give_up_ms = UNLIMITED };
}

static void set_time_limit(struct deadlines *deadlines, int64_t limit_s)
{
    const struct deadline_terms *terms = &deadlines->terms;
    if (limit_s == NONE) {
        deadlines->limit_ms = deadlines->warn_ms = UNLIMITED;
        return;
    }
    int64_t end_ms = deadlines->began_ms + limit_s * 1000;
    int64_t limit_ms = end_ms + (terms->is_part ? part_slack_ms : 0);
    /* A new limit gets a new warning. One that the controller merely repeats does not. */
    if (limit_ms == deadlines->limit_ms)
        return;
    int64_t notice_ms =
        warning_notice_ms(limit_s, terms->warn_signal, terms->warn_before_s, terms->resumes);
    if (notice_ms != NONE)
        deadlines->warn_ms = end_ms - notice_ms;
    deadlines->limit_ms = limit_ms;
}

void deadlines_set_terms(struct deadlines *deadlines, struct deadline_terms terms)
{
    deadlines->terms = terms;
    set_time_limit(deadlines, terms.time_limit_s);
    /* A signal that came as the job started would kill it before it could catch one. */
    if (deadlines->warn_ms <= deadlines->began_ms)
        deadlines->warn_ms = deadlines->began_ms + (deadlines->limit_ms - deadlines->began_ms) / 2;
    /* The first check finds out how much of the lease is left. */
    deadlines->lease_ms = terms.lease_s ? 0 : UNLIMITED;
}

static void act(struct decision *decision, struct action action)
{
    struct actions *actions = &decision->actions;
    assert(actions->count < COUNT_OF(actions->items));
    actions->items[actions->count++] = action;
}

static void set_outcome(struct decision *decision, const char *outcome, const char *why)
{
    if (!decision->seen.has_outcome)
        act(decision, (struct action){ ACTION_SET_OUTCOME, outcome, why });
    decision->seen.has_outcome = true;
}

/* The time that a job spends suspended does not count against its limit. */
void deadlines_hold_clock(struct deadlines *deadlines, int64_t now_ms, bool held)
{
    if (held == deadlines->suspended)
        return;
    deadlines->suspended = held;
    int64_t *const times[] = { &deadlines->began_ms, &deadlines->limit_ms, &deadlines->warn_ms };
    for (size_t i = 0; !held && i < COUNT_OF(times); i++)
        if (*times[i] != UNLIMITED)
            *times[i] += now_ms - deadlines->suspended_ms;
    deadlines->suspended_ms = now_ms;
}

static void suspend(struct decision *decision)
{
    if (!decision->deadlines->suspended)
        act(decision, (struct action){ ACTION_SUSPEND });
    deadlines_hold_clock(decision->deadlines, decision->seen.now_ms, true);
}

static void resume(struct decision *decision)
{
    if (decision->deadlines->suspended)
        act(decision, (struct action){ ACTION_RESUME });
    deadlines_hold_clock(decision->deadlines, decision->seen.now_ms, false);
}

static void warn(struct decision *decision)
{
    const struct deadline_terms *terms = &decision->deadlines->terms;
    struct action action = { ACTION_WARN, .signal = terms->warn_signal,
                             .target = terms->warn_target };
    if (!terms->warn_signal)
        action = (struct action){ ACTION_WARN, .signal = terms->stop_signal ?: SIGTERM };
    act(decision, action);
    decision->deadlines->warn_ms = UNLIMITED;
}

/* The stop signal is sent once, unless it has been `signalled` by someone else. A later call can
 * only bring the kill forward. */
static void terminate(struct decision *decision, int64_t grace_s, bool signalled)
{
    struct deadlines *deadlines = decision->deadlines;
    bool is_first = deadlines->kill_ms == UNLIMITED || deadlines->term_ms != UNLIMITED;
    resume(decision);
    act(decision, (struct action){ ACTION_STOP_STEPS, .grace_s = grace_s });
    if (is_first && !signalled)
        act(decision,
            (struct action){ ACTION_TERMINATE, .signal = deadlines->terms.stop_signal ?: SIGTERM });
    deadlines->term_ms = UNLIMITED;
    deadlines->kill_ms = MIN(deadlines->kill_ms, decision->seen.now_ms + grace_s * 1000);
}

static void stop(struct decision *decision, const char *outcome, const char *why, int64_t grace_s)
{
    set_outcome(decision, outcome, why);
    if (!decision->seen.finishing)
        terminate(decision, grace_s, false);
}

struct actions deadlines_stop(struct deadlines *deadlines, struct observation seen,
                              const char *outcome, const char *why, int64_t grace_s)
{
    struct decision decision = { deadlines, seen };
    stop(&decision, outcome, why, grace_s);
    return decision.actions;
}

static void kill_if_due(struct decision *decision, int64_t *kill_ms)
{
    if (decision->seen.now_ms < *kill_ms)
        return;
    act(decision, (struct action){ ACTION_KILL });
    *kill_ms = decision->seen.now_ms + kill_every_ms;
}

static void check_stopping_job(struct decision *decision)
{
    struct deadlines *deadlines = decision->deadlines;
    int64_t now_ms = decision->seen.now_ms;
    if (deadlines_need_heard_ms(deadlines, decision->seen)) {
        deadlines->lease_ms = decision->seen.heard_ms + deadlines->terms.lease_s * 1000;
        if (now_ms >= deadlines->lease_ms) {
            deadlines->lease_ms = UNLIMITED;
            terminate(decision, deadlines->terms.kill_grace_s, false);
        }
    }
    if (now_ms >= deadlines->term_ms)
        terminate(decision, MAX(deadlines->kill_ms - now_ms + 999, 0) / 1000, false);
    kill_if_due(decision, &deadlines->kill_ms);
}

static void check_running_job(struct decision *decision)
{
    struct deadlines *deadlines = decision->deadlines;
    const struct observation *seen = &decision->seen;
    int64_t now_ms = seen->now_ms, grace_s = deadlines->terms.kill_grace_s;
    if (now_ms >= deadlines->warn_ms && seen->program_runs && !deadlines->suspended) {
        warn(decision);
        deadlines->is_saving = deadlines->terms.resumes;
    }
    if (deadlines_need_heard_ms(deadlines, *seen))
        deadlines->lease_ms = seen->heard_ms + deadlines->terms.lease_s * 1000;

    if (now_ms >= deadlines->limit_ms && !deadlines->suspended)
        stop(decision, OUTCOME_TIMEOUT, words_of(ended_time_limit), grace_s);
    else if (now_ms >= deadlines->lease_ms)
        stop(decision, OUTCOME_LOST, words_of(ended_lease), grace_s);
    else if (now_ms >= seen->client_deadline_ms)
        stop(decision, OUTCOME_LOST, words_of(ended_client_gone), grace_s);
}

/* What a job leaves behind to save its work may go on for much longer than the usual grace. */
static bool is_held_to_lease(const struct deadlines *deadlines, struct observation seen)
{
    return !seen.has_outcome || (deadlines->is_saving && deadlines->kill_ms != UNLIMITED);
}

bool deadlines_need_heard_ms(const struct deadlines *deadlines, struct observation seen)
{
    return is_held_to_lease(deadlines, seen) && seen.now_ms >= deadlines->lease_ms;
}

struct actions deadlines_check(struct deadlines *deadlines, struct observation seen)
{
    struct decision decision = { deadlines, seen };
    if (deadlines->runs_tool)
        kill_if_due(&decision, &deadlines->tool_kill_ms);
    else if (seen.has_outcome)
        check_stopping_job(&decision);
    else
        check_running_job(&decision);
    return decision.actions;
}

int64_t deadlines_next_ms(const struct deadlines *deadlines, struct observation seen)
{
    if (deadlines->runs_tool)
        return deadlines->tool_kill_ms;
    int64_t lease_ms = is_held_to_lease(deadlines, seen) ? deadlines->lease_ms : UNLIMITED;
    if (seen.has_outcome)
        return MIN(MIN(deadlines->term_ms, deadlines->kill_ms), lease_ms);
    int64_t next_ms = MIN(lease_ms, seen.client_deadline_ms);
    if (deadlines->suspended)
        return next_ms;
    if (seen.program_runs)
        next_ms = MIN(next_ms, deadlines->warn_ms);
    return MIN(next_ms, deadlines->limit_ms);
}

/* The job gets as much of the notice that it asked for as leaves some of the grace for after the
 * stop signal. */
static void warn_then_stop(struct decision *decision, int64_t grace_s)
{
    struct deadlines *deadlines = decision->deadlines;
    int64_t now_ms = decision->seen.now_ms, grace_ms = grace_s * 1000;
    int64_t after_term_ms = MIN(deadlines->terms.kill_grace_s * 1000, grace_ms / 2);
    int64_t notice_ms = MIN(deadlines->terms.warn_before_s * 1000, grace_ms - after_term_ms);
    resume(decision);
    set_outcome(decision, OUTCOME_STOPPED, NULL);
    warn(decision);
    deadlines->term_ms = now_ms + notice_ms;
    deadlines->kill_ms = now_ms + grace_ms;
}

static void obey_stop(struct decision *decision, const struct order *order)
{
    struct deadlines *deadlines = decision->deadlines;
    const struct observation *seen = &decision->seen;
    /* The controller repeats its orders after an outage, which must not cut the notice short. */
    if (order->warn && deadlines->term_ms != UNLIMITED)
        return;
    if (order->warn && deadlines->terms.warn_signal && seen->program_runs && !seen->has_outcome) {
        warn_then_stop(decision, order->grace_s);
    } else {
        set_outcome(decision, order->fault ? OUTCOME_LOST : OUTCOME_STOPPED, order->fault);
        if (!seen->finishing)
            terminate(decision, order->grace_s, order->signalled);
    }
    deadlines->give_up_ms = MIN(deadlines->give_up_ms, seen->now_ms + (order->grace_s + 1) * 1000);
}

struct actions deadlines_obey(struct deadlines *deadlines, struct observation seen,
                              const struct order *order)
{
    struct decision decision = { deadlines, seen };
    bool goes_on = !seen.has_outcome && !order->stop;
    if (order->time_limit_s)
        set_time_limit(deadlines, order->time_limit_s);
    if (order->signal && !seen.finishing)
        act(&decision,
            (struct action){ ACTION_SIGNAL, .signal = order->signal,
                             .target = target_of(order->only_steps, order->only_script) });
    if (goes_on && order->pause)
        suspend(&decision);
    else if (goes_on && order->resume)
        resume(&decision);
    if (order->disk_fault)
        stop(&decision, OUTCOME_OUT_OF_DISK, order->disk_fault, 0);
    if (order->stop)
        obey_stop(&decision, order);
    return decision.actions;
}

bool deadlines_have_stop_order(const struct deadlines *deadlines)
{
    return deadlines->give_up_ms != UNLIMITED;
}

void deadlines_skip_grace(struct deadlines *deadlines, int64_t now_ms)
{
    deadlines->kill_ms = MIN(deadlines->kill_ms, now_ms);
}

const char *deadlines_exit_outcome(const struct deadlines *deadlines)
{
    return deadlines->is_saving ? OUTCOME_TIMEOUT : OUTCOME_EXITED;
}

void deadlines_skip_notice(struct deadlines *deadlines)
{
    if (deadlines->term_ms != UNLIMITED)
        deadlines->term_ms = 0;
}

struct actions deadlines_end_stragglers(struct deadlines *deadlines, struct observation seen)
{
    struct decision decision = { deadlines, seen };
    assert(seen.has_outcome);
    /* A job that is being stopped keeps its whole grace, even if its script has gone at once. */
    if (deadlines->kill_ms != UNLIMITED)
        return decision.actions;
    const struct deadline_terms *terms = &deadlines->terms;
    /* The warning may have ended a shell, whose program is still saving. */
    if (deadlines->is_saving && !seen.finishing)
        terminate(&decision, MAX(deadlines->limit_ms - seen.now_ms, 0) / 1000 + terms->kill_grace_s,
                  !terms->warn_signal);
    else
        terminate(&decision, MIN(straggler_grace_s, terms->kill_grace_s), false);
    return decision.actions;
}

void deadlines_note_all_gone(struct deadlines *deadlines)
{
    deadlines->term_ms = deadlines->kill_ms = UNLIMITED;
}

void deadlines_begin_tool(struct deadlines *deadlines, struct observation seen,
                          enum tool_limit limit)
{
    static const int64_t limits_s[] = {
        [TOOL_TEN_MINUTES] = 10 * MINUTE_S, [TOOL_ONE_HOUR] = HOUR_S
    };
    assert(!deadlines->runs_tool);
    deadlines->runs_tool = seen.finishing;
    deadlines->tool_kill_ms =
        limit == TOOL_UNLIMITED ? UNLIMITED : seen.now_ms + limits_s[limit] * 1000;
}

void deadlines_end_tool(struct deadlines *deadlines)
{
    deadlines->runs_tool = false;
}
