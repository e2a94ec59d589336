#include "doctor/sleep.h"

#include <inttypes.h>

#include "base/clock.h"
#include "doctor/worker.h"
#include "model/sleep/view.h"

static int ask(struct trial_cluster *trial, int64_t id, const char *action, struct error *err)
{
    struct label path = format_label("/jobs/%" PRId64 "/%s", id, action);
    return api_call(&trial->api, &(struct api_call){ "POST", path.text, "{}" }, NULL, err);
}

static int read_sleep(struct trial_cluster *trial, int64_t id, struct sleep_view *sleep,
                      struct error *err)
{
    AUTO(job_view) struct job_view view = { 0 };
    TRY(probe_job_read(trial, id, &view, err));
    sleep_view_cleanup(sleep);
    *sleep = sleep_view_read(view.sleep);
    return 0;
}

/* Asks for "sleep" or "wake", and returns how many milliseconds it took to get an answer. */
static int64_t time_request(struct trial_cluster *trial, int64_t id, const char *action,
                            int64_t deadline_ms, struct sleep_view *sleep, struct error *err)
{
    int64_t began_ms = clock_steady_ms();
    TRY(ask(trial, id, action, err));
    do {
        TRY(read_sleep(trial, id, sleep, err));
        if (!sleep->state || str_equal(sleep->state, SLEEP_ASLEEP))
            return clock_steady_ms() - began_ms;
    } while (worker_pause(deadline_ms));
    error_set(err, "the job does not %s: %s", action, sleep->why ?: "the driver does not answer");
    return fail_hint(err, -ETIME, "see what `nvidia-smi` and `dmesg` say");
}

int sleep_check_run(struct probe_job *job, struct trial_cluster *trial,
                    struct doctor_report *report, int64_t deadline_ms, struct error *err)
{
    AUTO(sleep_view) struct sleep_view sleep = { 0 };
    bool is_holding = false;
    TRY(probe_job_submit(job, trial, err));
    TRY(probe_job_await_holding(job, trial, deadline_ms, &is_holding, err));
    if (!is_holding)
        return probe_job_judge(job, trial, report, deadline_ms, err);

    int64_t saving_ms = time_request(trial, job->id, "sleep", deadline_ms, &sleep, err);
    TRY((int)MIN(saving_ms, 0));
    if (!sleep.state) {
        check_grade(job->check, GRADE_LACKING,
                    "until that is mended, only jobs that have nothing on a GPU can sleep here",
                    "%s", sleep.why ?: "the job ended as it fell asleep");
        return ask(trial, job->id, "cancel", err);
    }
    int64_t saved_bytes = sleep.saved_bytes;
    int64_t restoring_ms = time_request(trial, job->id, "wake", deadline_ms, &sleep, err);
    TRY((int)MIN(restoring_ms, 0));
    AUTO(free) char *finding = xasprintf(
        "a job woke with its GPU memory intact; %s was saved in %.1fs, and restored in "
        "%.1fs",
        format_size(saved_bytes).text, (double)saving_ms / 1000, (double)restoring_ms / 1000);
    job->finding = finding;
    int rc = probe_job_judge(job, trial, report, deadline_ms, err);
    job->finding = NULL;
    return rc;
}
