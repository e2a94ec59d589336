#include "controller/turns.h"

#include <event2/event.h>
#include <utlist.h>

/* Long enough for a submission to be read, synced and answered. */
static const int64_t rest_ms = 1;

struct turn {
    struct call *call;
    int (*serve)(struct call *call, struct error *err);
    struct turn *prev, *next;
};

struct turns {
    struct turn *waiting;
    struct trigger *due;
};

static struct turn take_first(struct turns *turns)
{
    AUTO(free) struct turn *first = turns->waiting;
    DL_DELETE(turns->waiting, first);
    return *first;
}

static void on_due(void *context)
{
    struct controller *ctl = context;
    struct turn turn = take_first(ctl->turns);
    struct error err;
    cluster_refresh(ctl->cluster);
    controller_now_ms(ctl);
    int rc = turn.serve(turn.call, &err);
    if (rc < 0)
        call_fail(turn.call, rc, &err);
    /* Or the rest would count from before the turn. */
    event_base_update_cache_time(ctl->loop);
    if (ctl->turns->waiting)
        trigger_after(ctl->turns->due, rest_ms);
}

int turn_await(struct call *call, int (*serve)(struct call *call, struct error *err))
{
    struct controller *ctl = call->ctl;
    if (!ctl->turns) {
        ctl->turns = NEW(struct turns);
        ctl->turns->due = trigger_new(ctl->loop, on_due, ctl);
    }
    if (!ctl->turns->waiting)
        trigger_next_turn(ctl->turns->due);
    struct turn *turn = NEW(struct turn);
    *turn = (struct turn){ call, serve };
    DL_APPEND(ctl->turns->waiting, turn);
    return 0;
}

void turns_close(struct controller *ctl)
{
    AUTO(free) struct turns *turns = TAKE(ctl->turns);
    if (!turns)
        return;
    while (turns->waiting)
        call_fail(take_first(turns).call, -ECANCELED,
                  &(struct error){ "the controller is stopping" });
    trigger_free(turns->due);
}
