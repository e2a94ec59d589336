#include "controller/features/wake_waits.h"

#include <utlist.h>

#include "base/wording/general.h"
#include "base/wording/jobs.h"
#include "controller/features/idleness.h"
#include "controller/jobs/jobs.h"

struct wake_waiter {
    struct controller *ctl;
    int64_t job;
    struct trigger *due;
    void (*done)(void *context);
    void *context;
    struct wake_waiter *prev, *next;
};

void wake_wait_cancel(struct wake_waiter *waiter)
{
    DL_DELETE(waiter->ctl->wake_waiters, waiter);
    trigger_free(waiter->due);
    free(waiter);
}

static void finish(void *context)
{
    const struct wake_waiter waiter = *(struct wake_waiter *)context;
    wake_wait_cancel(context);
    waiter.done(waiter.context);
}

struct wake_waiter *wake_wait_start(struct controller *ctl, const struct job *job,
                                    int64_t patience_ms, void (*done)(void *context), void *context)
{
    struct wake_waiter *waiter = NEW(struct wake_waiter);
    *waiter =
        (struct wake_waiter){ ctl, job->id, trigger_new(ctl->loop, finish, waiter), done, context };
    if (patience_ms != UNLIMITED)
        trigger_after(waiter->due, patience_ms);
    DL_APPEND(ctl->wake_waiters, waiter);
    return waiter;
}

void wake_waits_review(struct controller *ctl, const struct job *job)
{
    LIST_EACH(waiter, ctl->wake_waiters, next) {
        if (waiter->job != job->id)
            continue;
        if (!job_state_holds_resources(job->state) || !attempt_sleeps(job->attempt) ||
            attempt_is_suspended(job->attempt))
            trigger_after(waiter->due, 0);
    }
}

struct deferred_call {
    struct call *call;
    struct wake_waiter *waiter;
};

static void restart(void *context)
{
    AUTO(free) struct deferred_call *deferred = context;
    deferred->call->request->abandoned = NULL;
    call_restart(deferred->call);
}

static void on_abandoned(void *context)
{
    AUTO(free) struct deferred_call *deferred = context;
    wake_wait_cancel(deferred->waiter);
    call_fail(deferred->call, -ECANCELED, error_of(caller_gone));
}

int call_wake_first(struct call *call, const struct job *found, struct error *err)
{
    struct job *job = jobs_find_running(call->ctl, found->id);
    if (!job)
        return 0;
    idleness_note_input(call->ctl, job);
    if (!attempt_sleeps(job->attempt))
        return 0;
    if (attempt_is_suspended(job->attempt))
        return fail_as(err, suspended_by_admin);
    struct deferred_call *deferred = NEW(struct deferred_call);
    *deferred = (struct deferred_call){ call, wake_wait_start(call->ctl, job, UNLIMITED, restart,
                                                              deferred) };
    call->request->abandoned = on_abandoned;
    call->request->context = deferred;
    return 1;
}
