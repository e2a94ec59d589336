/* When a supervisor warns, suspends, stops and kills a job: the rules for the time limit, the lease
 * and the controller's orders, on every system.
 *
 * This module reads no clock and touches no process. The supervisor says what it observes, and gets
 * back the actions that it must carry out, in order. All times are on the steady clock, and
 * UNLIMITED means never. Signals have Linux's numbers. */
#pragma once

#include "model/launch.h"

enum signal_target { TO_ALL_PROCESSES, TO_SCRIPT, TO_STEPS };

/* What a job has asked for, and what its site allows. */
struct deadline_terms {
    int64_t time_limit_s; /* NONE for no limit */
    int64_t kill_grace_s; /* from the stop signal to the kill */
    int64_t lease_s;      /* 0 if it may run on without the controller */
    int64_t stop_signal;  /* 0 for SIGTERM */
    int64_t warn_signal;  /* 0 for no warning */
    int64_t warn_before_s;
    enum signal_target warn_target;
    bool resumes; /* it is warned of its limit in any case, and then goes on in another attempt */
    bool is_part; /* another node runs the job's script */
};

struct deadline_terms deadline_terms_of(const struct launch *launch);

/* Callers may read the members, and change them only through the functions below. */
struct deadlines {
    struct deadline_terms terms;
    int64_t began_ms; /* moves later by the time that the job has spent suspended */
    int64_t limit_ms, warn_ms, lease_ms;
    int64_t term_ms;    /* when a job that was warned of its preemption gets its stop signal */
    int64_t kill_ms;    /* set once the job is being stopped */
    int64_t give_up_ms; /* after an order to stop: when to cease waiting for a client */
    bool
        is_saving; /* it resumes and has been warned, so whenever it exits, that is to be resumed */
    bool suspended;
    int64_t suspended_ms;
    bool runs_tool; /* after the job; only `tool_kill_ms` applies meanwhile */
    int64_t tool_kill_ms;
};

struct observation {
    int64_t now_ms;
    bool has_outcome;  /* it is settled how the attempt ends */
    bool program_runs; /* the job's own program has started, and so can catch a signal */
    bool finishing;    /* the job is over, and only the epilog and other tools still run */
    /* These two are only for deadlines_check() and deadlines_next_ms(). */
    int64_t heard_ms;           /* see spool_heard_ms(); needed if deadlines_need_heard_ms() */
    int64_t client_deadline_ms; /* when a client that is away counts as gone */
};

enum action_kind {
    ACTION_SET_OUTCOME, /* to `outcome`, because of `why` */
    ACTION_SIGNAL,      /* pass on a user's `signal` to `target` */
    ACTION_WARN,        /* send the warning `signal` to `target` */
    ACTION_SUSPEND,
    ACTION_RESUME,
    ACTION_STOP_STEPS, /* tell the job's steps that they have `grace_s` left */
    ACTION_TERMINATE,  /* ask every process to end, with `signal` */
    ACTION_KILL,       /* every process; this repeats until deadlines_note_all_gone() */
};

struct action {
    enum action_kind kind;
    const char *outcome, *why; /* borrowed from the call's arguments; `why` may be NULL */
    int64_t signal;
    enum signal_target target;
    int64_t grace_s;
};

struct actions {
    struct action items[8];
    size_t count;
};

/* Starts the job's clock. There is no deadline until the terms are set. */
struct deadlines deadlines_begin(int64_t now_ms);
void deadlines_set_terms(struct deadlines *deadlines, struct deadline_terms terms);

/* The last heartbeat is read from a file, and matters only when the lease seems to have run out. */
bool deadlines_need_heard_ms(const struct deadlines *deadlines, struct observation seen);
/* Acts on the deadlines that have passed. */
struct actions deadlines_check(struct deadlines *deadlines, struct observation seen);
/* When deadlines_check() is next due, unless what is observed changes before then. */
int64_t deadlines_next_ms(const struct deadlines *deadlines, struct observation seen);

struct actions deadlines_obey(struct deadlines *deadlines, struct observation seen,
                              const struct order *order);
/* Stops the clock of a job that sleeps, or lets it go on. */
void deadlines_hold_clock(struct deadlines *deadlines, int64_t now_ms, bool held);
bool deadlines_have_stop_order(const struct deadlines *deadlines);
/* Stops the job for a reason of the supervisor's own. The first outcome stands. */
struct actions deadlines_stop(struct deadlines *deadlines, struct observation seen,
                              const char *outcome, const char *why, int64_t grace_s);
/* For a job that cannot be asked to end, so that there is nothing to wait for. */
void deadlines_skip_grace(struct deadlines *deadlines, int64_t now_ms);

/* The outcome of a job whose program has exited, if nothing has stopped it. */
const char *deadlines_exit_outcome(const struct deadlines *deadlines);
/* The job's script has ended, so what it leaves need not wait out the notice of a preemption. */
void deadlines_skip_notice(struct deadlines *deadlines);
/* Begins to end the processes that the job has left behind, unless that has begun already. */
struct actions deadlines_end_stragglers(struct deadlines *deadlines, struct observation seen);
/* Cancels the signals that were still to be sent. */
void deadlines_note_all_gone(struct deadlines *deadlines);

/* How long a tool may run once the job is over. Before that, it shares the job's deadlines. */
enum tool_limit {
    TOOL_TEN_MINUTES, /* the epilog, and whatever else should be quick */
    TOOL_ONE_HOUR,    /* packing the job's files */
    TOOL_UNLIMITED,   /* sending them, which waits for a controller that is away */
};

void deadlines_begin_tool(struct deadlines *deadlines, struct observation seen,
                          enum tool_limit limit);
void deadlines_end_tool(struct deadlines *deadlines);
