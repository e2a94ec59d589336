#include "controller/http/rate_limit.h"

#include <event2/event.h>
#include <time.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/wording/general.h"

/* An ordinary call takes well under a millisecond, and is never slowed. */
static const int64_t costly_ms = 3;
/* A user's calls are delayed only once she owes more than this much waiting. */
static const int64_t credit_ms = 20;

struct waiter {
    struct call *call;
    struct waiter *prev, *next;
};

struct rate_limit {
    struct controller *ctl;
    char *user;
    int64_t until_ms; /* when she will owe no more waiting */
    struct trigger *timer;
    struct waiter *waiting;
    bool is_resuming;
    UT_hash_handle hh;
};

int64_t rate_limit_cpu_ms(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

static struct waiter take_first(struct rate_limit *limit)
{
    AUTO(free) struct waiter *first = limit->waiting;
    DL_DELETE(limit->waiting, first);
    return *first;
}

static void rate_limit_free(struct rate_limit *limit)
{
    while (limit->waiting)
        call_fail(take_first(limit).call, -ECANCELED, error_of(controller_stopping));
    HASH_DEL(limit->ctl->rate_limits, limit);
    trigger_free(limit->timer);
    free(limit->user);
    free(limit);
}

static void set_timer(struct rate_limit *limit)
{
    /* Otherwise the wait would count from before the call was served. */
    event_base_update_cache_time(limit->ctl->loop);
    int64_t left_ms = limit->until_ms - clock_steady_ms() - (limit->waiting ? credit_ms : 0);
    if (left_ms > 0)
        trigger_after(limit->timer, left_ms);
    else
        trigger_next_turn(limit->timer);
}

static void on_timer(void *context)
{
    struct rate_limit *limit = context;
    if (!limit->waiting)
        return rate_limit_free(limit);
    limit->is_resuming = true;
    call_restart(take_first(limit).call);
    limit->is_resuming = false;
    set_timer(limit);
}

static struct rate_limit *find(const struct controller *ctl, const char *user)
{
    struct rate_limit *limit = NULL;
    if (user)
        HASH_FIND_STR(ctl->rate_limits, user, limit);
    return limit;
}

static void charge(struct controller *ctl, const char *user, int64_t since_ms, int64_t divisor)
{
    int64_t cost_ms = rate_limit_cpu_ms() - since_ms;
    if (!user || cost_ms < costly_ms || ctl->closing)
        return;
    struct rate_limit *limit = find(ctl, user);
    if (!limit) {
        limit = NEW(struct rate_limit);
        *limit = (struct rate_limit){ ctl, xstrdup(user),
                                      .timer = trigger_new(ctl->loop, on_timer, limit) };
        HASH_ADD_KEYPTR(hh, ctl->rate_limits, limit->user, strlen(limit->user), limit);
    }
    limit->until_ms =
        MAX(limit->until_ms + cost_ms, clock_steady_ms()) + (cost_ms + divisor - 1) / divisor;
    set_timer(limit);
}

void rate_limit_charge(struct controller *ctl, const char *user, int64_t since_ms)
{
    charge(ctl, user, since_ms, 1);
}

void rate_limit_charge_upload(struct controller *ctl, const char *user, int64_t since_ms)
{
    charge(ctl, user, since_ms, 8);
}

bool rate_limit_defers(struct call *call)
{
    struct rate_limit *limit = find(call->ctl, call->caller.user);
    if (!limit || limit->is_resuming ||
        (!limit->waiting && limit->until_ms - clock_steady_ms() <= credit_ms))
        return false;
    struct waiter *waiter = NEW(struct waiter);
    *waiter = (struct waiter){ call };
    DL_APPEND(limit->waiting, waiter);
    if (limit->waiting == waiter)
        set_timer(limit);
    return true;
}

void rate_limits_close(struct controller *ctl)
{
    HASH_EACH(limit, ctl->rate_limits)
        rate_limit_free(limit);
}
