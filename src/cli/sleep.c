#include "cli/sleep.h"

#include "base/clock.h"
#include "base/wording/sleep.h"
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
        if (str_equal(sleep.state, SLEEP_FALLING))
            continue;
        if (sleep.warning)
            cli_note("job %s is asleep. %s", job, sleep.warning);
        return 0;
    }
}

static char *describe_wait(const char *job, const struct sleep_view *sleep)
{
    struct buf text = { 0 };
    buf_printf(&text, "job %s is waiting to wake. %s", job, sleep->why);
    if (sleep->wake_by_ms != NONE) {
        int64_t left_s = MAX(sleep->wake_by_ms - clock_wall_ms() + 999, 0) / 1000;
        buf_printf(&text, " It wakes by about %s, in %s, at the latest.",
                   format_time(sleep->wake_by_ms, left_s < DAY_S / 2 ? "%T" : "%F %R").text,
                   format_duration_roughly(left_s).text);
    }
    if (sleep->warning)
        buf_printf(&text, " %s", sleep->warning);
    return text.data;
}

char *job_explain_pause(struct api *api, const char *job)
{
    AUTO(job_view) struct job_view view = { 0 };
    if (job_fetch(api, job, NULL, &view, NULL, &(struct error){ 0 }) < 0 || !view.paused)
        return NULL;
    AUTO(sleep_view) struct sleep_view sleep = sleep_view_read(view.sleep);
    if (sleep.state && sleep.why)
        return describe_wait(job, &sleep);
    if (!sleep.state ||
        (str_equal(sleep.state, SLEEP_ASLEEP) && str_equal(sleep.cause, SLEEP_FOR_SUSPENSION)))
        return xasprintf("job %s is stopped. %s", job, words_of(sleeps_until_resumed));
    return xasprintf("job %s has been asleep. %s", job, words_of(wake_under_way));
}

int job_await_wake(struct api *api, const char *job, struct error *err)
{
    AUTO(free) char *said = NULL, *seen = NULL;
    for (int64_t began_ms = clock_steady_ms();;) {
        AUTO(sleep_view) struct sleep_view sleep = { 0 };
        TRY(look(api, job, began_ms, &sleep, err));
        if (!sleep.state)
            return 0;
        if (str_equal(sleep.state, SLEEP_ASLEEP))
            return fail(err, -EBUSY, "job %s has been put to sleep again", job);
        /* Each try to put a borrower to sleep changes the reason for a moment. */
        bool has_lasted = str_equal(sleep.why, seen);
        str_set(&seen, sleep.why);
        if (!sleep.why || !has_lasted || str_equal(sleep.why, said) ||
            clock_steady_ms() - began_ms < quiet_wait_ms)
            continue;
        str_set(&said, sleep.why);
        AUTO(free) char *text = describe_wait(job, &sleep);
        cli_note("%s", text);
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
