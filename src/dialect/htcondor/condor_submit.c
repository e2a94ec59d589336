#include <inttypes.h>
#include <stdio.h>

#include "dialect/htcondor/commands.h"
#include "dialect/htcondor/description.h"
#include "dialect/htcondor/jobs.h"
#include "dialect/htcondor/keys.h"

static CLI_SETTER(append)
{
    strv_adopt(&((struct description *)target)->appended, xasprintf("%s%s", option->data, value));
    return 0;
}

static const struct cli_option options[] = {
    { "-append", 0, "LINE", "Read this just before each queue statement", append, "" },
    { "-batch-name", 0, "NAME", "A name for the jobs", append, "batch_name = " },
    { "-queue", 0, "ARGUMENTS", "A queue statement, for a file that has none", .more = CLI_ANY },
    { "-terse", .help = "Print only the first and the last id" },
    { "-dry-run", 0, "FILE", "Queue nothing, and write each job's attributes there; - is stdout" },
    { "-file", 0, "FILE", "The description, if its name has '=' in it" },
    { "-maxjobs", 0, "N", "Queue nothing if there are more jobs than this" },
    { "-verbose", .help = "Print each job's attributes too" },

    { "-debug", CLI_ACCEPT("there is no more to say") },
    { "-dump", 0, "FILE", "The same as -dry-run" },
    { "-disable", CLI_ACCEPT("only the folder, the program and the log are checked") },
    { "-factory", CLI_ACCEPT("every job is queued at once, and idle ones cost little") },
    { "-unused", CLI_ACCEPT("unused macros always draw a warning") },
    { "-single-cluster", CLI_ACCEPT("a submission is always one cluster") },
    { "-allow-crlf-script", CLI_IGNORE("such a script cannot start; convert it with dos2unix") },
    { "-capabilities", CLI_REFUSE("the manual lists what berth does with each key") },
    { "-interactive", CLI_REFUSE("use `berth run --pty -- bash`") },
    { "-spool", CLI_REFUSE("submit on an access node, or send a bundle with `berth submit`") },
    { "-remote", 0, "SCHEDD", CLI_REFUSE(ONE_SCHEDULER) },
    { 0 },
};

static int read_description(struct description *description, const struct cli_args *args,
                            struct error *err)
{
    const char *path = cli_text(args, "-file");
    VEC_EACH(word, &args->words) {
        if (strchr(*word, '='))
            continue;
        if (path)
            return fail(err, -EINVAL, "'%.80s' is a second file; it takes only one", *word);
        path = *word;
    }
    description_init(description, path ?: "");
    TRY(cli_apply(args, description, err));
    VEC_EACH(word, &args->words)
        if (strchr(*word, '='))
            TRY(source_read_text(&description->source, COMMAND_LINE, *word, err));
    /* With its own queue statement, a command line can be a whole description. */
    if (path || !cli_text(args, "-queue") || !args->words.count)
        TRY(source_read_file(&description->source, path ?: "-", err));
    AUTO(buf) struct buf statement = { 0 };
    VEC_EACH(value, &args->values) {
        if (!str_equal(value->option->name, "-queue"))
            continue;
        buf_printf(&statement, "queue %s", value->text);
        for (int i = 0; i < value->more_count; i++)
            buf_printf(&statement, " %s", value->more[i]);
        if (description->queues)
            return fail(err, -EINVAL, "-queue is given, but there is a queue statement already");
        TRY(source_read_text(&description->source, "-queue", statement.data, err));
    }
    return description_check_queues(description, err);
}

static int write_attributes(const struct draft *draft, int64_t jobs, const char *path,
                            struct error *err)
{
    AUTO(buf) struct buf out = { 0 };
    AUTO(json) json_t *first = json_loads(draft->program.dialect_data, 0, NULL);
    for (int64_t process = 0; process < jobs; process++) {
        AUTO(free) char *item = items_copy_at(draft->items, process);
        AUTO(json) json_t *listed = item ? json_loads(item, 0, NULL) : NULL;
        const json_t *patch = listed ?: json_array_get(draft->tasks, process);
        AUTO(json) json_t *own = json_patch(first, json_object_get(patch, "dialect_data"));
        AUTO(free) char *data = json_dumps(own, 0);
        AUTO(strv) struct strv given = { 0 };
        job_ad_decode(CONDOR_DIALECT, data, &given);
        strv_join(&out, &given, "\n");
        buf_printf(&out, "\nProcId = %" PRId64 "\n\n", process);
    }
    FILE *file = str_equal(path, "-") ? stdout : fopen(path, "we");
    if (!file || fputs(out.data, file) < 0 || (file != stdout && fclose(file) != 0))
        return fail_errno(err, "cannot write %s", path);
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    /* Tools merge the two streams and expect the id first, so warnings are kept until the end. */
    static char warnings[64 * KIB];
    setvbuf(stderr, warnings, _IOFBF, sizeof warnings);
    AUTO(description) struct description description = { 0 };
    AUTO(draft) struct draft draft = { 0 };
    AUTO(api) struct api api = API_CLOSED;
    TRY(read_description(&description, args, err));
    int64_t cluster, jobs = description.jobs;
    if (!jobs) {
        cli_warn("its queue statement stands for no job");
        return 0;
    }
    int64_t most_jobs = 0;
    TRY(cli_int(args, "-maxjobs", 0, UNLIMITED, &most_jobs, err));
    if (most_jobs && jobs > most_jobs)
        return fail(err, -E2BIG, "it has %" PRId64 " jobs, which is more than -maxjobs", jobs);
    TRY(draft_init(&draft, err));
    TRY(api_discover(&api, err));
    TRY(description_draft(&description, NULL, &api, &draft, err));
    const char *dump = cli_text(args, "-dry-run") ?: cli_text(args, "-dump");
    if (dump)
        return write_attributes(&draft, jobs, dump, err);
    TRY(draft_submit(&draft, &api, &cluster, err));
    condor_await_logs(&api);
    if (cli_flag(args, "-terse"))
        printf("%" PRId64 ".0 - %" PRId64 ".%" PRId64 "\n", cluster, cluster, jobs - 1);
    else
        printf("Submitting job(s).\n%" PRId64 " job(s) submitted to cluster %" PRId64 ".\n", jobs,
               cluster);
    return cli_flag(args, "-verbose") ? write_attributes(&draft, jobs, "-", err) : 0;
}

const struct command condor_submit_command = {
    .name = "condor_submit",
    .summary = "Queue the jobs of an HTCondor submit description",
    .usage = "[KEY=VALUE...] [FILE]",
    .details =
        "With no file it reads standard input. A KEY=VALUE word is read before the file, so the "
        "file overrides it.",
    .examples = "condor_submit train.sub\ncondor_submit train.sub -queue 'seed in 1,2,3'",
    .options = { options, pool_options },
    .max_words = CLI_ANY,
    .makes_changes = true,
    .run = run,
    CONDOR_COMMAND,
};
