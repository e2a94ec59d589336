/* berth sleep, and berth wake. */
#include "cli/sleep.h"
#include "client/commands.h"

static const struct cli_option options[] = {
    { "detach", 'd', NULL, "Only ask for it, and do not wait" },
    { 0 },
};

/* The tasks of the named jobs that have started, so that each can be waited for. */
static int find_started(struct api *api, const struct strv *named, struct strv *tasks,
                        struct error *err)
{
    AUTO(buf) struct buf query = { 0 }, ids = { 0 };
    buf_puts(&query, "/jobs?state=running,lost");
    strv_join(&ids, named, ",");
    api_put_query(&query, "id", ids.data);
    return jobs_find(api, &query, tasks, err);
}

static int act(const struct cli_args *args,
               int (*await)(struct api *api, const char *job, struct error *err), struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(strv) struct strv tasks = { 0 };
    const struct strv named = { args->words.items, args->words.count };
    TRY(api_discover(&api, err));
    int64_t changed = jobs_act_together(&api, &named, args->command->name, NULL, err);
    TRY((int)MIN(changed, 0));
    if (!changed)
        return fail(err, -EBUSY, "job %.80s is not running", named.items[0]);
    if (cli_flag(args, "detach"))
        return 0;
    api.patience_ms = UNLIMITED;
    TRY(find_started(&api, &named, &tasks, err));
    int status = 0;
    VEC_EACH(task, &tasks) {
        if (await(&api, *task, err) == 0)
            continue;
        cli_report(err);
        status = EXIT_FAILURE;
    }
    return status;
}

static int run_sleep(const struct cli_args *args, struct error *err)
{
    return act(args, job_await_sleep, err);
}

static int run_wake(const struct cli_args *args, struct error *err)
{
    return act(args, job_await_wake, err);
}

const struct command sleep_command = {
    .name = "sleep",
    .summary = "Freeze jobs or sessions, and let others use their GPUs and CPUs",
    .usage = "JOB...",
    .details = "Each keeps its memory and everything on its GPUs, and its time limit goes on "
               "running. One that cannot sleep safely stays awake, and says why.",
    .examples = "berth sleep 12",
    .options = { options },
    .min_words = 1,
    .max_words = CLI_ANY,
    .makes_changes = true,
    .run = run_sleep,
};

const struct command wake_command = {
    .name = "wake",
    .summary = "Let jobs or sessions that sleep go on",
    .usage = "JOB...",
    .details = "If another job has borrowed from one, this says until when, and waits. After "
               "Ctrl-C the job still wakes; `berth sleep` takes the request back.",
    .examples = "berth wake 12",
    .options = { options },
    .min_words = 1,
    .max_words = CLI_ANY,
    .makes_changes = true,
    .run = run_wake,
};
