/* How a workflow and its stages are shown. */
#include <inttypes.h>
#include <stdio.h>

#include "base/system.h"
#include "cli/jobs.h"
#include "client/commands.h"
#include "client/workflow/workflow.h"

/* They fit on a screen, below the facts. */
enum { USUAL_STAGES = 30 };

const char *job_state_for_people(const struct job_view *job)
{
    if (job->paused && job_state_named(job->state) == JOB_RUNNING && !job->counts)
        return sleep_state_for_people(job->sleep) ?: "suspended";
    if (!job->stages || job_state_named(job->state) != JOB_PENDING)
        return job->state;
    if (job->cancelled_by)
        return job_state_name(JOB_STOPPING);
    return job->started_ms == NONE || job->held ? job->state : job_state_name(JOB_RUNNING);
}

void workflow_put_progress(struct buf *out, const struct job_view *job)
{
    buf_printf(out, "%" PRId64 " of %" PRId64 " stage%s done", job->stages_done, job->stages,
               plural(job->stages));
    if (job->stages_failed)
        buf_printf(out, ", %" PRId64 " failed", job->stages_failed);
    if (job->held)
        buf_puts(out, "; held");
}

static void put_failure(struct buf *out, const json_t *stage)
{
    const char *role = json_get_string(stage, "role");
    int64_t status = json_get_int(stage, "status");
    AUTO(free) char *message = json_dup_text(stage, "message");
    if (!str_equal(role, "main"))
        buf_printf(out, "its %s job: ", role);
    if (message)
        buf_puts(out, message);
    else if (status == NOT_SUBMITTED_STATUS)
        buf_puts(out, "it could not submit its job");
    else if (status == CANCELLED_STATUS)
        buf_puts(out, "its job was cancelled");
    else if (status < 0)
        buf_printf(out, "killed by %s", signal_name(-status).text);
    else
        buf_printf(out, "exit code %" PRId64, status);
}

/* Someone may have rerun it by itself. A job that cannot be read is taken to be as it was. */
static bool has_since_succeeded(struct api *api, int64_t id)
{
    AUTO(job_view) struct job_view job = { 0 };
    return job_fetch(api, format_label("%" PRId64, id).text, NULL, &job, NULL,
                     &(struct error){ 0 }) == 0 &&
           job_state_named(job.state) == JOB_COMPLETED;
}

/* With an `api`, it asks how the job of a failed stage stands now. */
static void add_stage(struct table *table, const json_t *stage, struct api *api)
{
    const char *state = json_get_string(stage, "state");
    AUTO(free) char *name = json_dup_text(stage, "name");
    AUTO(strv) struct strv after = { 0 };
    AUTO(buf) struct buf parents = { 0 }, note = { 0 };
    json_read_list(json_object_get(stage, "after"), &after);
    strv_join(&parents, &after, ", ");
    if (str_equal(state, "failed"))
        put_failure(&note, stage);
    int64_t retries = json_get_int(stage, "retries"), job = json_get_int(stage, "job");
    if (api && job && str_equal(state, "failed") && has_since_succeeded(api, job))
        buf_puts(&note, "; that job has since succeeded");
    if (retries)
        buf_printf(&note, "%sretried %" PRId64 " time%s", note.length ? "; " : "", retries,
                   plural(retries));
    table_add_brief(table, name, 40);
    table_add_text(table, state, state_colour(state));
    table_add_text(table, job ? format_label("%" PRId64, job).text : NULL, PLAIN);
    table_add_brief(table, parents.data, 30);
    table_add_brief(table, note.data, 80);
}

int workflow_print(struct api *api, const struct job_view *job, bool all, struct error *err)
{
    AUTO(free) char *base = api_path("jobs", job->ref, "stages");
    AUTO(free) char *path = xasprintf("%s?limit=%d", base, all ? MAX_STAGES : USUAL_STAGES);
    AUTO(json) json_t *reply = NULL;
    TRY(api_get(api, path, &reply, err));

    AUTO(buf) struct buf progress = { 0 };
    workflow_put_progress(&progress, job);
    const char *state = job_state_for_people(job);
    const char *verb = str_equal(state, "cancelled") ? "was " : "";
    cli_say("Workflow %s (%s) %s%s: %s.", job->ref, job->name, job->ended_ms == NONE ? "is " : verb,
            state, progress.data);
    if (job->message)
        cli_say("Cause: %s", job->message);
    putchar('\n');

    AUTO(table) struct table table = { "STAGE|STATE|>JOB?|AFTER?|NOTE?" };
    int64_t listed = 0;
    JSON_EACH(stage, json_object_get(reply, "stages")) {
        if (json_get_bool(stage, "join"))
            continue;
        add_stage(&table, stage, listed < USUAL_STAGES && !job->dialect ? api : NULL);
        listed++;
    }
    table_print(&table);
    if (listed < job->stages)
        cli_say("`berth workflow show --all %s` lists the other %" PRId64 ".", job->ref,
                job->stages - listed);
    if (job->ended_ms == NONE || job->stages_done == job->stages)
        return 0;
    if (job->dialect)
        cli_say("`berth rerun %s` runs the stages that are not done.", job->ref);
    else
        cli_say("`berth rerun %s --failed` runs the tasks that failed, and goes on from there.",
                job->ref);
    return 0;
}
