#include <ctype.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/blocker.h"
#include "cli/jobs.h"
#include "cli/sleep.h"
#include "client/ssh/ssh.h"

/* Long enough to restart an editor or to change networks. Any longer, and GPUs stand idle. */
static const int64_t usual_linger_s = 10 * MINUTE_S;
/* A wait shorter than the first needs no explanation. */
static const int64_t quiet_wait_ms = 2000, look_every_ms = 5000;

static bool is_id(const char *word)
{
    return isdigit((unsigned char)*word) && !word[strspn(word, "0123456789_")];
}

int ssh_target_draft(struct draft *draft, const struct cli_args *args, const char *name,
                     struct error *err)
{
    if (is_id(name) || !str_is_name(name) || *name == '-') {
        error_set(err, "--start needs a name for the job, and '%.80s' cannot be one", name);
        return fail_hint(err, -EINVAL, "use letters, digits, '.', '_' and '-', as in dev");
    }
    if (cli_text(args, "name"))
        return fail(err, -EINVAL, "leave out --name, since the job is already named '%s'", name);
    /* This may be a laptop, whose folder and variables mean nothing on a node. */
    draft->program = (struct program){ .umask = NONE,
                                       .idle = true,
                                       .linger_s = usual_linger_s,
                                       .login_environment = true,
                                       .login_profile = true };
    TRY(cli_apply(args, draft, err));
    return draft_set(draft, "name", name, err);
}

/* The caller's waiting and running jobs of that name, oldest first. */
static int find_namesakes(struct api *api, const char *name, struct strv *jobs, struct error *err)
{
    AUTO(free) char *user = NULL;
    AUTO(buf) struct buf query = { 0 };
    TRY(caller_name(api, &user, err));
    buf_puts(&query, "/jobs?state=pending,running");
    api_put_query(&query, "user", user);
    api_put_query(&query, "name", name);
    strv_cleanup(jobs);
    return jobs_find(api, &query, jobs, err);
}

/* An editor opens several connections at once, and each may submit a job. They all settle on the
 * oldest. */
static int start_job(struct api *api, struct draft *draft, char **ret, struct error *err)
{
    int64_t id;
    TRY(draft_submit(draft, api, &id, err));
    struct label own = format_label("%" PRId64, id);
    AUTO(strv) struct strv jobs = { 0 };
    TRY(find_namesakes(api, draft->request.name, &jobs, err));
    const char *oldest = jobs.count ? jobs.items[0] : own.text;
    if (str_equal(oldest, own.text))
        cli_note("submitted job %s, which ends once nothing has run in it for %s", own.text,
                 format_duration(draft->program.linger_s).text);
    else
        TRY((int)jobs_act(api, &(struct strv){ (char *[]){ own.text }, 1 }, "cancel", NULL, err));
    *ret = xstrdup(oldest);
    return 0;
}

static int find_job(struct api *api, const char *word, struct draft *start, char **ret,
                    struct error *err)
{
    if (is_id(word)) {
        *ret = xstrdup(word);
        return 0;
    }
    if (!*word || strchr(word, ','))
        return fail(err, -EINVAL, "'%.80s' is not the id or the name of one job", word);
    AUTO(strv) struct strv jobs = { 0 };
    TRY(find_namesakes(api, word, &jobs, err));
    if (!jobs.count && start)
        return start_job(api, start, ret, err);
    if (!jobs.count) {
        error_set(err, "you have no waiting or running job named '%.80s'", word);
        return fail_hint(err, -ENOENT, "`berth jobs` lists yours; `berth ssh --start` starts one");
    }
    if (jobs.count > 1 && !start) {
        error_set(err, "%zu of your jobs are named '%.80s'", jobs.count, word);
        return fail_hint(err, -EINVAL, "give the id of one, such as %s", jobs.items[0]);
    }
    *ret = xstrdup(jobs.items[0]);
    return 0;
}

static void explain_wait(struct api *api, const char *job)
{
    AUTO(free) char *path = api_path("jobs", job, "why");
    AUTO(json) json_t *why = NULL;
    struct error ignored; /* the wait goes on without an explanation */
    if (api_get(api, path, &why, &ignored) == 0 && json_has(why, "reason"))
        cli_note("job %s is waiting. %s", job, why_blocker(why).text);
}

/* ssh does not always end its ProxyCommand when it gives up. */
static bool reader_has_left(void)
{
    return poll(&(struct pollfd){ STDOUT_FILENO }, 1, 0) > 0;
}

static int fail_as_ended(const char *job, const struct job_view *view, struct error *err)
{
    return fail(err, -ESRCH, "job %s has ended: %s", job, view->message ?: view->state);
}

int ssh_target_explain(struct api *api, const char *job, int rc, struct error *err)
{
    AUTO(job_view) struct job_view view = { 0 };
    wire_close(&api->wire);
    buf_truncate(&api->input, 0);
    api->deadline_ms = clock_steady_ms() + quiet_wait_ms;
    if (job_fetch(api, job, "ended", &view, NULL, &(struct error){ 0 }) < 0)
        return rc;
    return fail_as_ended(job, &view, err);
}

static int await_start(struct api *api, const char *job, struct error *err)
{
    AUTO(job_view) struct job_view view = { 0 };
    AUTO(free) char *user = NULL;
    TRY(caller_name(api, &user, err));
    TRY(job_fetch(api, job, NULL, &view, NULL, err));
    /* Another user's job is refused by the controller, which need not wait for it to start. */
    if (!str_equal(view.user, user))
        return 0;
    for (bool is_first = true;; is_first = false) {
        api->deadline_ms = clock_steady_ms() + (is_first ? quiet_wait_ms : look_every_ms);
        int rc = job_fetch(api, job, "started", &view, NULL, err);
        api->deadline_ms = UNLIMITED;
        if (rc == 0 && view.ended_ms > 0)
            return fail_as_ended(job, &view, err);
        if (rc != -ETIME)
            return rc;
        if (reader_has_left())
            return fail(err, -EPIPE, "job %s has not started, and keeps its place", job);
        wire_close(&api->wire);
        if (is_first)
            explain_wait(api, job);
    }
}

int ssh_target_await(struct api *api, const char *word, struct draft *start, char **ret,
                     struct error *err)
{
    AUTO(free) char *job = NULL;
    TRY(find_job(api, word, start, &job, err));
    TRY(await_start(api, job, err));
    TRY(job_wake_own(api, job, err));
    *ret = TAKE(job);
    return 0;
}
