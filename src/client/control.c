/* berth cancel, hold, release and requeue. */
#include <inttypes.h>
#include <signal.h>

#include "base/system.h"
#include "cli/jobs.h"
#include "client/commands.h"

static const struct cli_option choice_options[] = {
    { "mine", .help = "All of your jobs" },
    { "user", 'u', "NAME", "All of this user's" },
    { "where", 0, "EXPR", "Of those, only the ones that meet this expression" },
    { 0 },
};

static const struct cli_option signal_options[] = {
    { "signal", 's', "SIGNAL", "Send this to every process of the jobs, and do not cancel them" },
    { 0 },
};

static const struct cli_option requeue_options[] = {
    { "hold", .help = "Keep them from starting until they are released" },
    { 0 },
};

static const struct cli_option release_options[] = {
    { "all", .help = "Every user's jobs (admins only)" },
    { 0 },
};

static int choose(struct api *api, const struct cli_args *args, struct strv *jobs,
                  struct error *err)
{
    AUTO(free) char *user = xstrdup(cli_text(args, "user"));
    if (cli_flag(args, "mine") && !user)
        TRY(caller_name(api, &user, err));
    bool all = cli_option_named(args->command, "all") && cli_flag(args, "all");
    bool has_filter = all || user || cli_text(args, "where");
    bool chooses_some = user ? *user != '\0' : all;
    if (args->words.count ? has_filter : !chooses_some)
        return fail(err, -EINVAL, "either name the jobs, or choose them with --mine or --user");
    strv_add_all(jobs, args->words.items, args->words.count);
    AUTO(buf) struct buf path = { 0 };
    buf_puts(&path, "/jobs");
    api_put_query(&path, "user", user);
    api_put_query(&path, "where", cli_text(args, "where"));
    return user || all ? jobs_find(api, &path, jobs, err) : 0;
}

static int act(const struct cli_args *args, const char *action, const char *body, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(strv) struct strv jobs = { 0 };
    TRY(api_discover(&api, err));
    TRY(choose(&api, args, &jobs, err));
    int64_t changed = jobs_act_together(&api, &jobs, action, body, err);
    if (changed == 0 && !args->words.count)
        cli_note("nothing to do: no job matches");
    else if (changed == 0)
        cli_note("nothing to do: %s", body ? "not running" : "already ended");
    else if (changed > 0 && !args->words.count)
        cli_note("%" PRId64 " job%s", changed, plural(changed));
    return (int)MIN(changed, 0);
}

static int run_cancel(const struct cli_args *args, struct error *err)
{
    int64_t signal;
    if (!cli_text(args, "signal"))
        return act(args, "cancel", NULL, err);
    TRY(signal_parse(cli_text(args, "signal"), &signal, err));
    return act(args, "signal", format_label("{\"signal\":%" PRId64 "}", signal).text, err);
}

static int run_named_action(const struct cli_args *args, struct error *err)
{
    return act(args, args->command->name, NULL, err);
}

static int run_requeue(const struct cli_args *args, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    /* A job that requeues itself is stopped at once, and needs to hear that it worked. */
    if (getenv("BERTH_JOB_ID"))
        signal(SIGTERM, SIG_IGN);
    TRY(api_discover(&api, err));
    const char *body =
        cli_flag(args, "hold") ? "{\"ended\":true,\"hold\":true}" : "{\"ended\":true}";
    int64_t changed = jobs_act_together(
        &api, &(struct strv){ args->words.items, args->words.count }, "requeue", body, err);
    if (changed == 0)
        return fail(err, -EBUSY, "job %.80s is waiting already, or is being cancelled",
                    args->words.items[0]);
    return (int)MIN(changed, 0);
}

const struct command cancel_command = {
    .name = "cancel",
    .summary = "Cancel jobs",
    .usage = "[JOB...]",
    .details = "One that is running gets SIGTERM, and SIGKILL after the cluster's kill_grace.",
    .examples = "berth cancel 12 13_[5-9]\nberth cancel --mine --where 'state == \"pending\"'",
    .options = { choice_options, signal_options },
    .max_words = CLI_ANY,
    .makes_changes = true,
    .run = run_cancel,
};

const struct command hold_command = {
    .name = "hold",
    .summary = "Keep jobs from starting",
    .usage = "[JOB...]",
    .details = "One that is running goes on, and is held if it is requeued.",
    .examples = "berth hold 12",
    .options = { choice_options },
    .max_words = CLI_ANY,
    .makes_changes = true,
    .run = run_named_action,
};

const struct command release_command = {
    .name = "release",
    .summary = "Let held jobs start",
    .usage = "[JOB...]",
    .examples = "berth release 12\nberth release --mine",
    .options = { choice_options, release_options },
    .max_words = CLI_ANY,
    .makes_changes = true,
    .run = run_named_action,
};

const struct command requeue_command = {
    .name = "requeue",
    .summary = "Run jobs again, under the same ids",
    .usage = "JOB...",
    .details = "One that is running is stopped first. Each attempt adds to the same output file.",
    .examples = "berth requeue 12\nberth requeue --hold 13_[5-9]",
    .options = { requeue_options },
    .min_words = 1,
    .max_words = CLI_ANY,
    .makes_changes = true,
    .run = run_requeue,
};
