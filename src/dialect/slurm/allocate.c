#include "dialect/slurm/allocate.h"

#include <inttypes.h>

#include "base/clock.h"
#include "cli/blocker.h"
#include "cli/jobs.h"
#include "dialect/slurm/values.h"

int slurm_immediate_deadline(const struct slurm_request *request, int64_t *ret_ms,
                             struct error *err)
{
    const char *text = slurm_setting(request, "immediate");
    int64_t seconds = 1;
    int rc = text && !str_equal(text, "yes") ? parse_int(text, 0, INT32_MAX, &seconds, err) : 0;
    *ret_ms = text ? clock_steady_ms() + MAX(seconds, 1) * 1000 : UNLIMITED;
    return rc < 0 ? fail_wrap(err, rc, "--immediate") : 0;
}

/* On a busy machine, the time may be up for a job that has in fact started. */
static bool is_pending(struct api *api, const char *id)
{
    AUTO(job_view) struct job_view job = { 0 };
    return job_fetch(api, id, NULL, &job, NULL, &(struct error){ 0 }) < 0 ||
           job_state_named(job.state) == JOB_PENDING;
}

static int await_start(const struct slurm_request *request, struct api *api,
                       struct attachment *tether, void (*on_wait)(const char *job), const char *id,
                       int64_t deadline_ms, struct error *err)
{
    int rc =
        tether_attach(tether, id, MIN(deadline_ms, clock_steady_ms() + SLURM_QUIET_WAIT_MS), err);
    if (rc == -ETIME && clock_steady_ms() < deadline_ms) {
        if (!slurm_flag(request, "quiet") && is_pending(api, id))
            on_wait(id);
        rc = tether_attach(tether, id, deadline_ms, err);
    }
    wire_close(&api->wire); /* it may have been idle for hours */
    if (rc == -ETIME && !is_pending(api, id))
        rc = tether_attach(tether, id, UNLIMITED, err);
    return rc;
}

int slurm_allocate(struct slurm_request *request, struct api *api, struct attachment *tether,
                   void (*on_wait)(const char *job), struct job_view *job, struct error *err)
{
    int64_t deadline_ms, number;
    TRY(slurm_immediate_deadline(request, &deadline_ms, err));
    struct draft idle = request->draft;
    idle.program.command = (struct strv){ 0 };
    idle.program.input = idle.program.output = idle.program.error = NULL;
    idle.program.idle = true;
    TRY(draft_submit(&idle, api, &number, err));
    struct label id = format_label("%" PRId64, number);
    int rc = await_start(request, api, tether, on_wait, id.text, deadline_ms, err);
    if (rc < 0 && rc != -EBUSY) {
        struct error secondary; /* the user needs to hear why the wait ended */
        jobs_act(api, &(struct strv){ (char *[]){ id.text }, 1 }, "cancel", NULL, &secondary);
        if (rc == -ETIME)
            return fail(err, rc, "Unable to allocate resources: Requested nodes are busy");
        if (rc == -EINTR)
            return fail(err, rc, "Job allocation %s has been revoked", id.text);
        return rc;
    }
    TRY(job_fetch(api, id.text, NULL, job, NULL, err));
    if (job_state_named(job->state) == JOB_RUNNING)
        return 0;
    return fail(err, -ECANCELED, "Job allocation %s has been revoked%s%s", id.text,
                job->message ? ": " : "", job->message ?: "");
}

int slurm_test_only(struct draft *draft, struct api *api, struct error *err)
{
    AUTO(json) json_t *why = NULL;
    TRY(draft_dry_run(draft, api, &why, err));
    if (json_has(why, "expected_start_ms"))
        cli_note("Job to start at %s using %" PRId64 " processors on nodes %s",
                 slurm_format_moment(json_get_int(why, "expected_start_ms"), "").text,
                 request_min_cpus(&draft->request), json_get_string(why, "nodes") ?: "");
    else
        cli_note("Job would wait. %s", why_blocker(why).text);
    return 0;
}

int slurm_exit_status(int rc, const struct error *err)
{
    const char *chosen = getenv(rc == -ETIME ? "SLURM_EXIT_IMMEDIATE" : "SLURM_EXIT_ERROR");
    int64_t status;
    if (rc >= 0 || !chosen || parse_int(chosen, 1, 255, &status, &(struct error){ 0 }) < 0)
        return rc;
    cli_report(err);
    return (int)status;
}
