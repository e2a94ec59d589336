#include "cli/sleep.h"

#include "base/clock.h"
#include "cli/command.h"
#include "model/sleep/view.h"

static const int64_t longest_pause_ms = 500;
/* A shorter wait needs no explanation. */
static const int64_t quiet_wait_ms = 500;

/* Waits a little, and then reads how the job stands. */
static int look(struct api *api, const char *job, int64_t began_ms, struct sleep_view *sleep,
                struct error *err)
{
    AUTO(job_view) struct job_view view = { 0 };
    clock_sleep_ms(MIN((clock_steady_ms() - began_ms) / 4 + 2, longest_pause_ms));
    TRY(job_fetch(api, job, NULL, &view, NULL, err));
    if (!job_state_holds_resources(job_state_named(view.state)))
        return fail(err, -ESRCH, "job %s is no longer running: %s", job,
                    view.message ?: view.state);
    *sleep = sleep_view_read(view.sleep);
    return 0;
}

int job_await_sleep(struct api *api, const char *job, struct error *err)
{
    for (int64_t began_ms = clock_steady_ms();;) {
        AUTO(sleep_view) struct sleep_view sleep = { 0 };
        TRY(look(api, job, began_ms, &sleep, err));
        if (!sleep.state)
            return fail(err, -EBUSY, "job %s is awake. %s", job, sleep.why ?: "It has been woken.");
        if (!str_equal(sleep.state, SLEEP_FALLING))
            return 0;
    }
}

static void explain_wait(const char *job, const struct sleep_view *sleep)
{
    if (sleep->wake_by_ms == NONE)
        return cli_note("job %s is waiting to wake. %s", job, sleep->why);
    int64_t left_s = MAX(sleep->wake_by_ms - clock_wall_ms() + 999, 0) / 1000;
    cli_note("job %s is waiting to wake. %s It wakes by about %s, in %s, at the latest.", job,
             sleep->why, format_time(sleep->wake_by_ms, "%T").text,
             format_duration_roughly(left_s).text);
}

int job_await_wake(struct api *api, const char *job, struct error *err)
{
    AUTO(free) char *said = NULL;
    for (int64_t began_ms = clock_steady_ms();;) {
        AUTO(sleep_view) struct sleep_view sleep = { 0 };
        TRY(look(api, job, began_ms, &sleep, err));
        if (!sleep.state)
            return 0;
        if (str_equal(sleep.state, SLEEP_ASLEEP))
            return fail(err, -EBUSY, "job %s has been put to sleep again", job);
        if (!sleep.why || str_equal(sleep.why, said) ||
            clock_steady_ms() - began_ms < quiet_wait_ms)
            continue;
        str_set(&said, sleep.why);
        explain_wait(job, &sleep);
    }
}

int job_wake_own(struct api *api, const char *job, struct error *err)
{
    AUTO(job_view) struct job_view view = { 0 };
    AUTO(free) char *user = NULL;
    TRY(job_fetch(api, job, NULL, &view, NULL, err));
    if (!view.sleep || !view.paused)
        return 0;
    TRY(caller_name(api, &user, err));
    if (!str_equal(view.user, user))
        return 0;
    TRY((int)jobs_act(api, &(struct strv){ (char *[]){ (char *)job }, 1 }, "wake", NULL, err));
    return job_await_wake(api, job, err);
}
