#include "dialect/table/table.h"

#include "dialect/htcondor/ad.h"
#include "dialect/htcondor/dag_report.h"
#include "dialect/htcondor/launch.h"
#include "dialect/htcondor/log.h"
#include "dialect/htcondor/parallel/plan.h"
#ifndef _WIN32
#include "dialect/gridengine/launch.h"
#include "dialect/slurm/launch.h"
#endif

static const struct dialect own = {
    .makes_output_folders = true,
    .tasks_share_output = true,
    .prolog =
        &(const struct prolog_rules){
            .failures = (const struct prolog_failure[]){ { 0, OUTCOME_PROLOG_FAILED } },
        },
};

static const struct dialect unknown = { 0 };

static const struct dialect htcondor = {
    .name = CONDOR_DIALECT,
    .fill_launch = condor_fill_launch,
    .prepare_launch = condor_prepare_launch,
    .locate_program = parallel_locate_program,
    .needs_files_on_every_node = true,
    .put_log_entry = condor_put_log_entry,
    .report_workflow = condor_report_workflow,
    /* A job may be given these as attributes, in place of the submit file's usual keys. */
    .private_keys =
        (const char *const[]){ "Arguments", "Args", "Env", "Environment", "NotifyUser", NULL },
};

#ifdef _WIN32

/* Slurm and Grid Engine have no Windows nodes, so no job or prolog there expects their ways. */
static const struct dialect *const dialects[] = { &htcondor };

#else

static const struct dialect slurm = {
    .name = "slurm",
    .makes_output_folders = true,
    .keeps_own_tmpdir = true,
    .marker_variable = "SLURM_JOB_ID",
    .forget_job = slurm_forget_job,
    .describe_job = slurm_describe_job,
    .describe_task = slurm_describe_task,
    .task_pid_variable = "SLURM_TASK_PID",
    .binding_notice = slurm_binding_notice,
    /* A prolog that was written for Slurm runs around jobs of every dialect. Without its variables,
     * a line such as `rm -r /scratch/$SLURM_JOB_ID` would remove everyone's files. */
    .describes_to_every_prolog = true,
    .limit_notice = slurm_limit_notice,
    .private_keys = (const char *const[]){ SLURM_SUBMIT_LINE, NULL },
};

static const struct prolog_failure gridengine_prolog_failures[] = {
    { GE_EXIT_REQUEUE, OUTCOME_PROLOG_DEFERRED, PROLOG_DEFERS_JOB },
    { GE_EXIT_ERROR, OUTCOME_PROLOG_REFUSED, PROLOG_HOLDS_JOB },
    { 0, OUTCOME_QUEUE_FAULT, PROLOG_CLOSES_QUEUE },
};

static const struct prolog_rules gridengine_prolog = {
    .first_node_only = true,
    .gets_job_variables = true,
    .prints_to_job_output = true,
    .files = (const struct job_file[]){ { GE_SUMMARY_FILE, gridengine_put_summary }, { 0 } },
    .variables_file = GE_ENVIRONMENT_FILE,
    .expand_word = gridengine_expand,
    .failures = gridengine_prolog_failures,
};

static const struct dialect gridengine = {
    .name = GRIDENGINE,
    .job_files = (const struct job_file[]){ { GE_HOST_FILE, gridengine_put_hosts }, { 0 } },
    .marker_variable = "SGE_JOB_SPOOL_DIR",
    .forget_job = gridengine_forget_job,
    .describe_job = gridengine_describe_job,
    .describe_paths = gridengine_describe_paths,
    /* Its `script` may be a whole command line. */
    .private_keys = (const char *const[]){ "script", "mail_to", NULL },
    .prolog = &gridengine_prolog,
};

static const struct dialect *const dialects[] = { &slurm, &gridengine, &htcondor };

#endif

const struct dialect *dialect_named(const char *name)
{
    if (!name)
        return &own;
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        if (str_equal(dialects[i]->name, name))
            return dialects[i];
    return &unknown;
}

const struct dialect *dialect_of_job(const struct launch *launch)
{
    return dialect_named(launch->program.dialect);
}

const struct dialect *dialect_of_prolog(const struct launch *launch)
{
    const struct dialect *dialect = dialect_named(launch->prolog_epilog.dialect);
    return dialect->prolog ? dialect : &own;
}

int dialect_fill_launch(struct launch *launch, struct error *err)
{
    const struct dialect *dialect = dialect_of_job(launch);
    return dialect->fill_launch ? dialect->fill_launch(launch, err) : 0;
}

int dialect_prepare_launch(struct launch *launch, const char *scratch, const char *folder,
                           struct error *err)
{
    const struct dialect *dialect = dialect_of_job(launch);
    return dialect->prepare_launch ? dialect->prepare_launch(launch, scratch, folder, err) : 0;
}

void dialect_locate_program(struct launch *launch, const char *prefix)
{
    const struct dialect *dialect = dialect_of_job(launch);
    if (dialect->locate_program)
        dialect->locate_program(&launch->program.command, prefix);
}

void dialects_forget_jobs(struct strv *env, const struct launch *launch)
{
    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        const struct dialect *dialect = dialects[i];
        if (dialect->forget_job &&
            (dialect == dialect_of_job(launch) || env_get(env, dialect->marker_variable)))
            dialect->forget_job(env);
    }
}

void dialects_describe_to_prolog(struct strv *env, const struct launch *launch, int64_t uid,
                                 int64_t gid)
{
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        if (dialects[i]->describes_to_every_prolog)
            dialects[i]->describe_job(env, launch, uid, gid);
}

enum prolog_effect dialects_prolog_effect(const char *outcome)
{
    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        if (!dialects[i]->prolog)
            continue;
        const struct prolog_failure *failure = dialects[i]->prolog->failures;
        while (failure->status && !str_equal(failure->outcome, outcome))
            failure++;
        if (str_equal(failure->outcome, outcome))
            return failure->effect;
    }
    return PROLOG_FAILS_JOB;
}

/* Every dialect's keys count for every job, since a client of the API may name any dialect. */
bool dialects_keep_private(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        for (const char *const *each = dialects[i]->private_keys; each && *each; each++)
            if (str_equal_nocase(*each, key))
                return true;
    return false;
}
