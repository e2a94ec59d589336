#include "cli/jobs.h"

#include "base/clock.h"
#include "cli/blocker.h"
#include "cli/command.h"

static const size_t most_at_once = 2000; /* jobs that fit in a request's first line */

int job_view_read(struct job_view *view, const json_t *json, struct error *err)
{
    job_view_cleanup(view);
    return record_read(&job_view_type, view, json, err);
}

int job_fetch(struct api *api, const char *job, const char *wait, struct job_view *view,
              json_t **json, struct error *err)
{
    AUTO(free) char *base = api_path("jobs", job, NULL);
    AUTO(buf) struct buf path = { 0 };
    AUTO(json) json_t *reply = NULL;
    buf_puts(&path, base);
    api_put_query(&path, "wait", wait);
    int64_t patience_ms = api->patience_ms;
    api->patience_ms = wait ? UNLIMITED : patience_ms;
    int rc = api_get(api, path.data, &reply, err);
    api->patience_ms = patience_ms;
    TRY(rc);
    TRY(job_view_read(view, reply, err));
    if (json)
        *json = TAKE(reply);
    return 0;
}

int job_fetch_script(struct api *api, const char *job, json_t **ret, struct error *err)
{
    AUTO(free) char *path = api_path("jobs", job, "script");
    return api_get(api, path, ret, err);
}

int job_exit_status(const struct job_view *view)
{
    return job_state_named(view->state) == JOB_COMPLETED ? 0 : (int)MAX(view->exit_code, 1);
}

int64_t jobs_act(struct api *api, const struct strv *jobs, const char *action, const char *body,
                 struct error *err)
{
    int64_t changed = 0;
    for (size_t done = 0; done < jobs->count; done += most_at_once) {
        AUTO(buf) struct buf list = { 0 };
        AUTO(json) json_t *outcome = NULL;
        strv_join(&list,
                  &(struct strv){ jobs->items + done, MIN(jobs->count - done, most_at_once) }, ",");
        AUTO(free) char *path = api_path("jobs", buf_text(&list), action);
        TRY(api_call(api,
                     &(struct api_call){ "POST", path, body, .once = str_equal(action, "signal") },
                     &outcome, err));
        changed += json_get_int(outcome, "changed");
    }
    return changed;
}

int64_t jobs_act_together(struct api *api, const struct strv *jobs, const char *action,
                          const char *body, struct error *err)
{
    int64_t rc = jobs_act(api, jobs, action, body, err);
    bool was_refused = rc < 0 && rc != -EIO && rc != -EAGAIN && api->wire.fd >= 0;
    if (!was_refused || (jobs->count == 1 && !strchr(jobs->items[0], ',')))
        return rc;
    AUTO(free) char *hint = xstrdup(err->hint);
    error_set_hint(err, "%s of the jobs were %s; %s",
                   jobs->count > most_at_once ? "not all" : "none",
                   str_equal(action, "cancel") ? "cancelled" : "changed",
                   *hint ? hint : "run it again without that one");
    return rc;
}

int job_start_or_cancel(struct api *api, const char *job, struct error *err)
{
    const int64_t patience_ms = 2000; /* many passes, even of a busy controller */
    AUTO(job_view) struct job_view view = { 0 };
    api->deadline_ms = clock_steady_ms() + patience_ms;
    int rc = job_fetch(api, job, "started", &view, NULL, err);
    api->deadline_ms = UNLIMITED;
    if (rc != -ETIME)
        return rc;
    wire_close(&api->wire);
    AUTO(free) char *path = api_path("jobs", job, "why");
    AUTO(json) json_t *why = NULL;
    api_get(api, path, &why, err);
    TRY((int)jobs_act(api, &(struct strv){ (char **)&job, 1 }, "cancel", NULL, err));
    return fail(err, -EAGAIN, "the job cannot start now. %s", why_blocker(why).text);
}

int job_view_scan(struct job_view *view, struct json_span json, struct error *err)
{
    job_view_cleanup(view);
    return record_scan(&job_view_type, view, json, err);
}

int jobs_find(struct api *api, const struct buf *query, struct strv *jobs, struct error *err)
{
    AUTO(job_pages) struct job_pages pages = { api, query->data, "ref" };
    AUTO(job_view) struct job_view view = { 0 };
    int rc;
    while ((rc = job_pages_next(&pages, err)) > 0) {
        VEC_EACH(job, &pages.jobs) {
            TRY(job_view_scan(&view, *job, err));
            strv_add(jobs, view.ref ?: "");
        }
    }
    return rc;
}

int caller_name(struct api *api, char **ret, struct error *err)
{
    AUTO(json) json_t *cluster = NULL;
    TRY(api_get(api, "/cluster", &cluster, err));
    *ret = json_dup_text(cluster, "user");
    return 0;
}

int job_report_refusal(const char *job, int rc, struct error *err)
{
    if (rc != -ENOENT && rc != -EBUSY && rc != -EPERM && rc != -ERANGE && rc != -EINVAL)
        return rc;
    struct label name = format_label("job %.40s", job);
    if (!strstr(err->message, name.text))
        (void)fail_wrap(err, rc, "%s", name.text);
    cli_report(err);
    return 1;
}
