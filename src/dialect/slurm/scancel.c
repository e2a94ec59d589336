#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/system.h"
#include "cli/jobs.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/reports/figures.h"

static const struct cli_option options[] = {
    { "signal", 's', "SIGNAL", "Send this signal to the job's steps, and do not cancel" },
    { "batch", 'b', NULL, "Send it only to the script" },
    { "full", 'f', NULL, "Send it to every process of the job" },
    SLURM_CLUSTERS_OPTION,
    { "quiet", 'Q', NULL, "Do not report jobs that are unknown" },
    { "interactive", 'i', NULL, "Ask about each job" },
    { "wckey", 0, "KEYS", "Only jobs with these keys" },
    { "admin-comment", 0, "TEXT", CLI_IGNORE("berth records only who cancelled a job") },
    { "sibling", 0, "CLUSTER", CLI_REFUSE("berth has no federations") },
    { "hurry", 'H' },
    { "jobname", 0, "NAMES", .data = "name" },
    { "cron", 'c', NULL, "Accepted: cancelling a run of a crontab's entry disables it anyway" },
    { "ctld" },
    { "verbose", 'v' },
    { 0 },
};

static bool has_filter(const struct cli_args *args)
{
    for (const struct cli_option *option = slurm_filter_options; option->name; option++)
        if (cli_text(args, option->name))
            return true;
    return cli_text(args, "jobname") || cli_text(args, "wckey");
}

struct cancel_filter {
    const struct cli_args *args;
    char *states;
    struct strv *jobs;
};

static void add_job(void *context, const struct job_row *row)
{
    const struct cancel_filter *choice = context;
    if (job_row_is_in(row, choice->states) &&
        slurm_list_has(cli_text(choice->args, "qos"), job_row_qos(row)) &&
        slurm_list_has(cli_text(choice->args, "wckey"), job_row_kept(row, "wckey", "")) &&
        slurm_list_has(cli_text(choice->args, "reservation"), row->request.reservation))
        strv_add(choice->jobs, row->job.ref);
}

static int choose(struct api *api, const struct cli_args *args, struct strv *jobs,
                  struct error *err)
{
    AUTO(strv) struct strv named = { 0 };
    VEC_EACH(word, &args->words) {
        /* An unset variable must not widen a filter to all of someone's jobs. */
        if (!(*word)[strspn(*word, ", \t\n")])
            return fail(err, -EINVAL, "Invalid job id '%.20s'", *word);
        slurm_split_jobs(*word, has_filter(args) ? &named : jobs);
    }
    if (!has_filter(args))
        return jobs->count ? 0 : fail(err, -EINVAL, "No job identification provided");
    VEC_EACH(value, &args->values)
        if (!value->text[strspn(value->text, ", ")])
            return fail(err, -EINVAL, "--%s is empty, which would match every job",
                        value->option->name);
    AUTO(buf) struct buf path = { 0 }, ids = { 0 };
    buf_puts(&path, "/jobs");
    TRY(slurm_check_users(api, args, false, err));
    int any = slurm_put_filters(&path, api, args, err);
    if (any <= 0)
        return any;
    slurm_put_options(&path, args, options);
    strv_join(&ids, &named, ",");
    api_put_query(&path, "id", ids.data);
    /* Unless an admin gives it, a filter on a name or a state applies only to one's own jobs. */
    AUTO(json) json_t *cluster = NULL;
    TRY(api_get(api, "/cluster", &cluster, err));
    if (!json_get_bool(cluster, "admin") && !cli_text(args, "user"))
        api_put_query(&path, "user", json_get_string(cluster, "user"));
    AUTO(job_pages) struct job_pages pages = { api, path.data, "ref," NEEDS_STATE };
    if (cli_text(args, "qos") || cli_text(args, "reservation") || cli_text(args, "wckey"))
        pages.fields = "ref,request,qos,dialect_data," NEEDS_STATE;
    AUTO(free) char *states = cli_list(args, "states");
    AUTO(job_row) struct job_row row = { 0 };
    return slurm_each_row(&pages, false, &row, add_job,
                          &(struct cancel_filter){ args, states, jobs }, err);
}

/* Keeps those to which the answer is yes. */
static void ask_about_each(struct strv *jobs, bool cancels)
{
    char answer[16];
    for (size_t at = 0; at < jobs->count;) {
        fprintf(stderr, "%s job_id=%s [y/n]? ", cancels ? "Cancel" : "Signal", jobs->items[at]);
        if (fgets(answer, sizeof answer, stdin) && (*answer == 'y' || *answer == 'Y'))
            at++;
        else
            strv_remove(jobs, at);
    }
}

static struct label signal_body(int64_t signal, const char *to)
{
    return to ? format_label("{\"signal\":%" PRId64 ",\"to\":\"%s\"}", signal, to)
              : format_label("{\"signal\":%" PRId64 "}", signal);
}

/* "12.0", "12_3.0" or "12.batch". A step that is given no signal is stopped. */
static int act_on_step(struct api *api, const char *text, int64_t signal, struct error *err)
{
    const char *step = strchr(text, '.') + 1;
    AUTO(free) char *ref = xstrndup(text, step - 1 - text);
    if (str_equal(step, "batch"))
        return (int)jobs_act(api, &(struct strv){ &ref, 1 }, "signal",
                             signal_body(signal ?: SIGKILL, "script").text, err);
    AUTO(job_view) struct job_view job = { 0 };
    TRY(job_fetch(api, ref, NULL, &job, NULL, err));
    AUTO(free) char *name = xasprintf("%" PRId64 ".%s", job.id, step),
                    *path = api_path("steps", name, signal ? "signal" : "cancel");
    return api_call(api,
                    &(struct api_call){ "POST", path,
                                        signal ? signal_body(signal, NULL).text : NULL,
                                        .once = true },
                    NULL, err);
}

static int run(const struct cli_args *args, struct error *err)
{
    int64_t signal = 0;
    TRY(cli_apply(args, NULL, err));
    if (cli_text(args, "signal"))
        TRY(signal_parse(cli_text(args, "signal"), &signal, err));
    bool cancels = !signal || signal == SIGKILL;
    const char *to = NULL; /* every process */
    if (!cli_flag(args, "full"))
        to = cli_flag(args, "batch") ? "script" : "steps";
    const char *action = cancels ? "cancel" : "signal";
    struct label body = cancels ? format_label("{}") : signal_body(signal, to);
    AUTO(api) struct api api = API_CLOSED;
    AUTO(strv) struct strv jobs = { 0 };
    TRY(slurm_connect(&api, cli_text(args, "clusters"), NULL, err));
    TRY(choose(&api, args, &jobs, err));
    if (cli_flag(args, "interactive"))
        ask_about_each(&jobs, cancels);
    bool has_steps = false;
    VEC_EACH(job, &jobs)
        has_steps = has_steps || strchr(*job, '.');
    int64_t rc = has_steps ? -ENOENT : jobs_act(&api, &jobs, action, body.text, err);
    if (rc != -ENOENT && rc != -EPERM)
        return (int)MIN(rc, 0);
    /* Take them one at a time, so that a job that is unknown or another user's stops no other. */
    int status = 0;
    VEC_EACH(job, &jobs) {
        if (strchr(*job, '.'))
            rc = act_on_step(&api, *job, signal, err);
        else
            rc = jobs_act(&api, &(struct strv){ job, 1 }, action, body.text, err);
        if (rc < 0 && (rc != -ENOENT || !cli_flag(args, "quiet")))
            cli_note("error: %s", err->message);
        status = status || (rc < 0 && rc != -ENOENT);
    }
    return status;
}

const struct command scancel_command = {
    .name = "scancel",
    .summary = "Cancel or signal berth jobs and steps, in Slurm's words",
    .usage = "[JOB[.STEP]...]",
    .examples = "scancel 12 13_[1-5]\nscancel --me --states=pending\nscancel --signal=USR1 12",
    .options = { slurm_filter_options, options },
    .max_words = CLI_ANY,
    SLURM_COMMAND,
    .makes_changes = true,
    .run = run,
};
