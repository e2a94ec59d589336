/* condor_rm, condor_hold and condor_release. */
#include <inttypes.h>
#include <unistd.h>

#include "base/system.h"
#include "cli/jobs.h"
#include "dialect/htcondor/commands.h"
#include "dialect/htcondor/jobs.h"

struct action {
    const char *route, *done;
    unsigned statuses; /* a bit for each that it applies to */
    const char *unfit; /* what a job is that has another */
};

#define ACTIVE (1 << STATUS_IDLE | 1 << STATUS_RUNNING | 1 << STATUS_SUSPENDED)
static const struct action removal = { "cancel", "marked for removal", ACTIVE | 1 << STATUS_HELD,
                                       "is being removed already" },
                           holding = { "hold", "held", ACTIVE,
                                       "is held already, or is being removed" },
                           release = { "release", "released", 1 << STATUS_HELD, "is not held" };

/* Neighbours of one array go in one reference. */
static void add_refs(const job_ads *jobs, struct strv *refs)
{
    for (size_t at = 0, end; at < jobs->count; at = end) {
        const struct job_ad *first = &jobs->items[at];
        for (end = at + 1; end < jobs->count &&
                           job_ad_cluster(&jobs->items[end]) == job_ad_cluster(first) &&
                           jobs->items[end].process == jobs->items[end - 1].process + 1;)
            end++;
        strv_adopt(refs,
                   first->view->array_id > 0
                       ? xasprintf("%" PRId64 "_[%" PRId64 "-%" PRId64 "]", job_ad_cluster(first),
                                   first->process, jobs->items[end - 1].process)
                       : xstrdup(first->view->ref));
    }
}

static void put_which(struct buf *out, const struct selection *selection,
                      const struct target *target)
{
    if (target) {
        buf_printf(out, target->cluster == NONE ? " of user \"%s\"" : " in cluster %s",
                   target->word);
    } else if (selection->constraint) {
        buf_puts(out, " matching constraint ");
        expr_format(out, selection->constraint);
    }
}

/* With no target, on all that were selected. */
static int act_on(struct selection *selection, const struct target *target,
                  const struct action *action, const char *body, struct error *err)
{
    AUTO(buf) struct buf which = { 0 };
    put_which(&which, selection, target);
    AUTO(vec) job_ads fit = { 0 };
    AUTO(strv) struct strv refs = { 0 };
    bool found = false;
    VEC_EACH(job, &selection->jobs) {
        if (target && !target_names(target, job))
            continue;
        found = true;
        if (action->statuses >> job_ad_int(job, "JobStatus") & 1)
            VEC_PUSH(&fit, *job);
    }
    bool one = target && target->process != NONE;
    if (!fit.count && one)
        return fail(err, -ENOENT, "job %s %s", target->word,
                    found ? action->unfit : "is not in the queue");
    if (!fit.count)
        return fail(err, -ENOENT, "there are no jobs%s that can be %s", buf_text(&which),
                    action->done);
    add_refs(&fit, &refs);
    TRY((int)MIN(jobs_act(&selection->api, &refs, action->route, body, err), 0));
    if (one)
        cli_say("Job %s %s", target->word, action->done);
    else
        cli_say("All jobs%s have been %s", buf_text(&which), action->done);
    return 0;
}

static int act(const struct cli_args *args, const struct action *action, const char *body,
               struct error *err)
{
    AUTO(selection) struct selection selection = SELECTION_EMPTY;
    AUTO(json) json_t *cluster = NULL;
    AUTO(buf) struct buf query = { 0 };
    TRY(cli_apply(args, NULL, err));
    if (!args->words.count && !cli_text(args, "-constraint") && !cli_flag(args, "-all")) {
        error_set(err, "no job is named");
        return fail_hint(err, -EINVAL,
                         "give a cluster, a job such as 12.0, a user, -constraint or -all");
    }
    TRY(selection_open(&selection, args, err));
    TRY(api_get(&selection.api, "/cluster", &cluster, err));
    buf_puts(&query, "/jobs");
    if (!args->words.count && !json_get_bool(cluster, "admin"))
        api_put_query(&query, "user", json_get_string(cluster, "user"));
    TRY(selection_fetch(&selection, query.data, err));
    int status = 0;
    for (size_t i = 0; i < MAX(selection.targets.count, 1); i++) {
        if (act_on(&selection, selection.targets.count ? &selection.targets.items[i] : NULL, action,
                   body, err) == 0)
            continue;
        cli_report(err);
        status = EXIT_FAILURE;
    }
    condor_await_logs(&selection.api);
    return status;
}

static int run_rm(const struct cli_args *args, struct error *err)
{
    return act(args, &removal, NULL, err);
}

static int run_hold(const struct cli_args *args, struct error *err)
{
    AUTO(buf) struct buf body = { 0 };
    int64_t code = 0;
    TRY(cli_int(args, "-subcode", 0, INT32_MAX, &code, err));
    json_open(&body, NULL, '{');
    AUTO(free) char *user = system_user_name(geteuid());
    AUTO(free) char *note =
        xasprintf("%s (by user %s)", cli_text(args, "-reason") ?: "via condor_hold", user);
    json_put_text(&body, "note", note);
    json_put_int(&body, "code", code);
    json_put_bool(&body, "stop", true);
    json_close(&body, '}');
    return act(args, &holding, body.data, err);
}

static int run_release(const struct cli_args *args, struct error *err)
{
    return act(args, &release, NULL, err);
}

static const struct cli_option choice_options[] = {
    { "-constraint", 0, "EXPR", "The jobs that meet this" },
    { "-all", .help = "All of yours; for an admin, everyone's" },
    { 0 },
};

static const struct cli_option hold_options[] = {
    { "-reason", 0, "TEXT", "Their HoldReason" },
    { "-subcode", 0, "N", "Their HoldReasonSubCode" },
    { 0 },
};

static const struct cli_option rm_options[] = {
    { "-reason", 0, "TEXT", CLI_IGNORE("berth records only who did it") },
    { "-forcex", CLI_ACCEPT("a job that is removed always leaves the queue") },
    { 0 },
};

#define ACTION_COMMAND                                                                             \
    .usage = "[CLUSTER | CLUSTER.PROCESS | USER]...", .max_words = CLI_ANY, CONDOR_COMMAND

const struct command condor_rm_command = {
    .name = "condor_rm",
    .summary = "Cancel jobs",
    .examples = "condor_rm 12.0\ncondor_rm \"$USER\"",
    .options = { choice_options, rm_options, pool_options },
    .run = run_rm,
    ACTION_COMMAND,
};

const struct command condor_hold_command = {
    .name = "condor_hold",
    .summary = "Keep jobs from running; those that run are stopped, to start afresh",
    .examples = "condor_hold -reason 'the disk is full' 12",
    .options = { choice_options, hold_options, pool_options },
    .run = run_hold,
    ACTION_COMMAND,
};

const struct command condor_release_command = {
    .name = "condor_release",
    .summary = "Let held jobs run",
    .examples = "condor_release 12",
    .options = { choice_options, pool_options },
    .run = run_release,
    ACTION_COMMAND,
};
