#include "cli/command.h"
#include "parallel/parallel.h"

static const struct {
    const char *name;
    int (*play)(const struct parallel_job *job, struct error *err);
} roles[] = {
    { "lead", parallel_lead },
    { "prepare", rank_prepare },
    { "run", rank_run },
    { "collect", rank_collect },
};

static void parallel_job_cleanup(struct parallel_job *job)
{
    parallel_plan_cleanup(&job->plan);
}

static int run(const struct cli_args *args, struct error *err)
{
    char **words = args->words.items;
    AUTO(parallel_job) struct parallel_job job = {
        .plan_json = words[1], .command = { words + 2, args->words.count - 2 }
    };
    TRY(record_parse(&parallel_plan_type, &job.plan, job.plan_json, err));
    if (!getenv("BERTH_JOB_ID") || !getenv("TMPDIR") || !job.plan.folder)
        return fail(err, -EINVAL, "only a node starts it, for a job from condor_submit");
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (str_equal(roles[i].name, words[0]))
            return roles[i].play(&job, err);
    return fail(err, -EINVAL, "it has no role '%.80s'", words[0]);
}

static const struct command command = {
    .name = "berth-parallel",
    .summary = "Run a job of HTCondor's parallel universe",
    .usage = "ROLE PLAN COMMAND...",
    .min_words = 3,
    .max_words = CLI_ANY,
    .options_end_at_word = true,
    .run = run,
};

int main(int argc, char **argv)
{
    return cli_main(&command, argv + (argc > 0));
}
