/* condor_rm, condor_hold, condor_release, condor_suspend and condor_continue. */
#include <inttypes.h>
#include <unistd.h>

#include "base/system.h"
#include "cli/jobs.h"
#include "dialect/htcondor/commands.h"
#include "dialect/htcondor/jobs.h"

struct condor_action {
    const char *route, *done;
    unsigned statuses; /* a bit for each that it applies to */
    const char *unfit; /* what a job is that has another */
};

#define ACTIVE (1 << STATUS_IDLE | 1 << STATUS_RUNNING | 1 << STATUS_SUSPENDED)
static const struct condor_action removal = { "cancel", "marked for removal",
                                              ACTIVE | 1 << STATUS_HELD,
                                              "is being removed already" },
                                  holding = { "hold", "held", ACTIVE,
                                              "is held already, or is being removed" },
                                  release = { "release", "released", 1 << STATUS_HELD,
                                              "is not held" };
static const struct condor_action suspension = { "pause", "suspended",
                                                 1 << STATUS_RUNNING | 1 << STATUS_SUSPENDED,
                                                 "is not running" };
static const struct condor_action continuation = { "resume", "continued", 1 << STATUS_SUSPENDED,
                                                   "is not suspended" };

/* The jobs that one target names, or all that are selected if there is no target. */
struct chosen_jobs {
    bool found;       /* any job, whether or not the action applies to it */
    struct strv refs; /* of those that it applies to */
    int64_t array_id; /* if set, these tasks of it are still to be added: */
    int64_t first, last;
};

typedef VEC(struct chosen_jobs) choice_list;

static void choice_list_cleanup(choice_list *choices)
{
    VEC_EACH(choice, choices)
        strv_cleanup(&choice->refs);
    free(choices->items);
}

static void finish_range(struct chosen_jobs *choice)
{
    if (choice->array_id)
        strv_adopt(&choice->refs, xasprintf("%" PRId64 "_[%" PRId64 "-%" PRId64 "]",
                                            choice->array_id, choice->first, choice->last));
    choice->array_id = 0;
}

/* Neighbours in one array go in one reference. */
static void choose(struct chosen_jobs *choice, const struct job_ad *job, bool applies)
{
    choice->found = true;
    if (!applies)
        return;
    if (job->view->array_id == choice->array_id && job->process == choice->last + 1) {
        choice->last++;
        return;
    }
    finish_range(choice);
    if (job->view->array_id == NONE) {
        strv_add(&choice->refs, job->view->ref);
    } else {
        choice->array_id = job->view->array_id;
        choice->first = choice->last = job->process;
    }
}

/* Makes a choice for each target, or one if there is none. */
static int choose_all(struct selection *selection, const struct condor_action *action,
                      choice_list *choices, struct error *err)
{
    for (size_t i = 0; i < MAX(selection->targets.count, 1); i++)
        VEC_PUSH(choices, (struct chosen_jobs){ 0 });
    int rc;
    while ((rc = selection_next(selection, err)) > 0) {
        bool applies = action->statuses >> selection->status & 1;
        if (!selection->targets.count)
            choose(&choices->items[0], &selection->job, applies);
        VEC_EACH(target, &selection->naming)
            choose(&choices->items[*target - selection->targets.items], &selection->job, applies);
    }
    VEC_EACH(choice, choices)
        finish_range(choice);
    return rc;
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
                  const struct chosen_jobs *choice, const struct condor_action *action,
                  const char *body, struct error *err)
{
    AUTO(buf) struct buf which = { 0 };
    put_which(&which, selection, target);
    bool one = target && target->process != NONE;
    if (!choice->refs.count && one)
        return fail(err, -ENOENT, "job %s %s", target->word,
                    choice->found ? action->unfit : "is not in the queue");
    if (!choice->refs.count)
        return fail(err, -ENOENT, "there are no jobs%s that can be %s", buf_text(&which),
                    action->done);
    TRY((int)MIN(jobs_act(&selection->api, &choice->refs, action->route, body, err), 0));
    if (one)
        cli_say("Job %s %s", target->word, action->done);
    else
        cli_say("All jobs%s have been %s", buf_text(&which), action->done);
    return 0;
}

static int act(const struct cli_args *args, const struct condor_action *action, const char *body,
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
    selection_start(&selection, query.data, OLDEST_FIRST);
    AUTO(choice_list) choice_list choices = { 0 };
    TRY(choose_all(&selection, action, &choices, err));
    int status = 0;
    for (size_t i = 0; i < choices.count; i++) {
        const struct target *target = selection.targets.count ? &selection.targets.items[i] : NULL;
        if (act_on(&selection, target, &choices.items[i], action, body, err) == 0)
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

static int run_suspend(const struct cli_args *args, struct error *err)
{
    return act(args, &suspension, NULL, err);
}

static int run_continue(const struct cli_args *args, struct error *err)
{
    return act(args, &continuation, NULL, err);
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
    .makes_changes = true,
    .run = run_rm,
    ACTION_COMMAND,
};

const struct command condor_hold_command = {
    .name = "condor_hold",
    .summary = "Keep jobs from running; those that run are stopped, to start afresh",
    .examples = "condor_hold -reason 'the disk is full' 12",
    .options = { choice_options, hold_options, pool_options },
    .makes_changes = true,
    .run = run_hold,
    ACTION_COMMAND,
};

const struct command condor_release_command = {
    .name = "condor_release",
    .summary = "Let held jobs run",
    .examples = "condor_release 12",
    .options = { choice_options, pool_options },
    .makes_changes = true,
    .run = run_release,
    ACTION_COMMAND,
};

const struct command condor_suspend_command = {
    .name = "condor_suspend",
    .summary = "Put running jobs to sleep, and stop their time limits (admins only)",
    .examples = "condor_suspend 12",
    .options = { choice_options, pool_options },
    .makes_changes = true,
    .run = run_suspend,
    ACTION_COMMAND,
};

const struct command condor_continue_command = {
    .name = "condor_continue",
    .summary = "Let suspended jobs go on (admins only)",
    .examples = "condor_continue 12",
    .options = { choice_options, pool_options },
    .makes_changes = true,
    .run = run_continue,
    ACTION_COMMAND,
};
