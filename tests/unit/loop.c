#include "test.h"

#include <event2/event.h>
#include <signal.h>

#include "net/loop.h"

static void leave(void *loop)
{
    event_base_loopbreak(loop);
}

static void terminate(void *loop)
{
    raise(SIGTERM);
}

static void terminate_and_leave(void *loop)
{
    terminate(loop);
    leave(loop);
}

static bool is_stopped_by_signal(void (*act)(void *loop))
{
    struct event_base *loop = loop_new();
    struct trigger *trigger = trigger_new(loop, act, loop);
    trigger_after(trigger, 0);
    bool signalled = loop_run(loop);
    trigger_free(trigger);
    loop_free(loop);
    return signalled;
}

TEST(a_signal_is_reported_even_if_the_loop_is_left_at_that_moment)
{
    CHECK(is_stopped_by_signal(terminate));
    CHECK(!is_stopped_by_signal(leave));
    CHECK(is_stopped_by_signal(terminate_and_leave));
}
