/* The half of request.h that is only for scripts, whichever command submits them. */
#include "dialect/slurm/commands.h"
#include "dialect/slurm/request.h"
#include "dialect/slurm/values.h"

static const struct slurm_variable variables[] = {
    { "ARRAY_INX", "array" },
    { "CONTAINER_ID", "container-id" },
    { "CONTAINER_TYPE", "container-type" },
    { "ERROR", "error" },
    { "EXPORT", "export" },
    { "GET_USER_ENV", "get-user-env" },
    { "GPUS_PER_SOCKET", "gpus-per-socket" },
    { "IGNORE_PBS", "ignore-pbs" },
    { "INPUT", "input" },
    { "JOB_NAME", "job-name" },
    { "NO_REQUEUE", "no-requeue" },
    { "OPEN_MODE", "open-mode" },
    { "OUTPUT", "output" },
    { "REQUEUE", "requeue" },
    { "TRES_PER_TASK", "tres-per-task" },
    { "WAIT", "wait" },
    { 0 },
};

static const struct slurm_variable shared_variables[] = { { "HINT", "hint" }, { 0 } };

int slurm_set_option(struct slurm_request *request, const char *name, const char *value,
                     struct error *err)
{
    const struct cli_option *option = cli_option_named(&sbatch_command, name);
    return option->set(option, request, value, err);
}

int slurm_request_read_script(struct slurm_request *request, struct error *err)
{
    if (request->draft.payload.script)
        TRY(slurm_request_read_directives(request, err));
    if (request->draft.payload.script && !slurm_flag(request, "ignore-pbs") &&
        !slurm_getenv(request, "SBATCH_IGNORE_PBS"))
        TRY(slurm_request_read_pbs(request, err));
    const char *umask = slurm_getenv(request, "SLURM_UMASK");
    if (umask && *umask && !umask[strspn(umask, "01234567")])
        request->draft.program.umask = strtol(umask, NULL, 8) & 0777;
    TRY(slurm_read_variables(request, &sbatch_command, "SLURM_", shared_variables, err));
    TRY(slurm_read_variables(request, &sbatch_command, "SBATCH_", slurm_job_variables, err));
    return slurm_read_variables(request, &sbatch_command, "SBATCH_", variables, err);
}

/* As in Slurm, any --export but ALL and NIL implies --get-user-env. */
static bool wants_login_profile(const struct slurm_request *request)
{
    const char *list = slurm_setting(request, "export") ?: "ALL";
    return slurm_setting(request, "get-user-env") ||
           (!str_equal_nocase(list, "ALL") && !str_equal_nocase(list, "NIL"));
}

int slurm_request_finish_batch(struct slurm_request *request, struct error *err)
{
    struct draft *draft = &request->draft;
    struct program *program = &draft->program;
    char **const files[] = { &program->input, &program->output, &program->error };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO(free) char *typed = *files[i];
        *files[i] = slurm_translate_pattern(typed, draft->array.count, false);
        if (typed && str_equal(strrchr(typed, '/'), "/")) {
            error_set(err, "the job could never open '%.200s', which is a folder", typed);
            return fail_hint(err, -EINVAL, "name a file in it, as in %.200s%%j.out", typed);
        }
    }
    if (!program->output)
        program->output = xstrdup(draft->array.count ? "slurm-%A_%a.out" : "slurm-%j.out");
    program->login_profile = wants_login_profile(request);
    return slurm_request_finish(request, err);
}
