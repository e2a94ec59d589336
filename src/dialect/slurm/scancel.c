#include <inttypes.h>
#include <signal.h>

#include "base/system.h"
#include "cli/jobs.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/filters.h"
#include "model/ref.h"

static const struct cli_option options[] = {
    { "signal", 's', "SIGNAL", "With --full: send this signal, and do not cancel" },
    { "full", 'f', NULL, "Signal every process of the job" },
    { "quiet", 'Q', NULL, "Do not report jobs that are unknown" },
    { 0 },
};

static bool has_filter(const struct cli_args *args)
{
    for (const struct cli_option *option = slurm_filter_options; option->name; option++)
        if (cli_text(args, option->name))
            return true;
    return false;
}

static int choose(struct api *api, const struct cli_args *args, struct strv *jobs,
                  struct error *err)
{
    AUTO(strv) struct strv named = { 0 };
    VEC_EACH(word, &args->words)
        ref_split_list(*word, has_filter(args) ? &named : jobs);
    if (!has_filter(args))
        return jobs->count ? 0 : fail(err, -EINVAL, "No job identification provided");
    VEC_EACH(value, &args->values)
        if (!*value->text)
            return fail(err, -EINVAL, "--%s is empty, which would match every job",
                        value->option->name);
    AUTO(buf) struct buf path = { 0 }, ids = { 0 };
    buf_puts(&path, "/jobs");
    int any = slurm_put_filters(&path, api, args, err);
    strv_join(&ids, &named, ",");
    api_put_query(&path, "id", ids.data);
    /* A filter on a name or a state is not meant for other people's jobs, unless an admin gives it.
     */
    AUTO(json) json_t *cluster = NULL;
    TRY(any > 0 ? api_get(api, "/cluster", &cluster, err) : any);
    if (!json_get_bool(cluster, "admin") && !cli_text(args, "user"))
        api_put_query(&path, "user", json_get_string(cluster, "user"));
    return any ? jobs_find(api, &path, jobs, err) : 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    int64_t signal = SIGKILL;
    if (cli_text(args, "signal"))
        TRY(signal_parse(cli_text(args, "signal"), &signal, err));
    if (signal != SIGKILL && !cli_flag(args, "full")) {
        error_set(err, "--signal alone is for job steps, which this version does not have");
        return fail_hint(err, -ENOTSUP, "add --full to signal every process of the job");
    }
    const char *action = signal == SIGKILL ? "cancel" : "signal";
    struct label body =
        signal == SIGKILL ? format_label("{}") : format_label("{\"signal\":%" PRId64 "}", signal);
    AUTO(api) struct api api = API_CLOSED;
    AUTO(strv) struct strv jobs = { 0 };
    TRY(api_discover(&api, err));
    TRY(choose(&api, args, &jobs, err));
    int64_t rc = jobs_act(&api, &jobs, action, body.text, err);
    if (rc != -ENOENT && rc != -EPERM)
        return (int)MIN(rc, 0);
    /* One that is unknown, or another's, does not save the rest. */
    int status = 0;
    VEC_EACH(job, &jobs) {
        rc = jobs_act(&api, &(struct strv){ job, 1 }, action, body.text, err);
        if (rc < 0 && (rc != -ENOENT || !cli_flag(args, "quiet")))
            cli_note("error: %s", err->message);
        status = status || (rc < 0 && rc != -ENOENT);
    }
    return status;
}

const struct command scancel_command = {
    .name = "scancel",
    .summary = "Cancel berth jobs, in Slurm's words",
    .usage = "[JOB...]",
    .examples = "scancel 12 13_[1-5]\nscancel --me --states=pending",
    .options = { slurm_filter_options, options },
    .max_words = CLI_ANY,
    .abbreviations = true,
    .run = run,
};
