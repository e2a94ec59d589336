#include "dialect/slurm/request.h"

#include <inttypes.h>
#include <unistd.h>

static const struct command directive = {
    .name = "sbatch",
    .options = { slurm_job_options },
    .abbreviations = true,
};

void slurm_request_cleanup(struct slurm_request *request)
{
    draft_cleanup(&request->draft);
    json_decref(request->typed);
    free(request->wrap);
    free(request->export);
}

int slurm_request_read_script(struct slurm_request *request, struct error *err)
{
    static const char *const variables[][2] = {
        { "SBATCH_ACCOUNT", "account" },
        { "SBATCH_ARRAY_INX", "array" },
        { "SBATCH_CONSTRAINT", "constraint" },
        { "SBATCH_ERROR", "error" },
        { "SBATCH_EXPORT", "export" },
        { "SBATCH_GPUS", "gpus" },
        { "SBATCH_GPUS_PER_NODE", "gpus-per-node" },
        { "SBATCH_GRES", "gres" },
        { "SBATCH_JOB_NAME", "job-name" },
        { "SBATCH_MEM_PER_CPU", "mem-per-cpu" },
        { "SBATCH_MEM_PER_NODE", "mem" },
        { "SBATCH_OUTPUT", "output" },
        { "SBATCH_PARTITION", "partition" },
        { "SBATCH_QOS", "qos" },
        { "SBATCH_TIMELIMIT", "time" },
    };
    if (request->draft.payload.script)
        TRY(draft_read_directives(&request->draft, "#SBATCH", &directive, request, err));
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i][0]);
        const struct cli_option *option =
            value && *value ? cli_option_named(&directive, variables[i][1]) : NULL;
        int rc = option ? option->set(option, request, value, err) : 0;
        if (rc < 0)
            return fail_wrap(err, rc, "%s", variables[i][0]);
    }
    return 0;
}

static void apply_export(struct draft *draft, const char *list)
{
    struct strv *env = &draft->payload.environment;
    AUTO(strv) struct strv words = { 0 };
    strv_split(&words, list, ",");
    if (!strv_contains_nocase(&words, "all")) {
        draft->program.login_environment = true;
        for (size_t at = env->count; at-- > 0;) {
            AUTO(free) char *name = xstrndup(env->items[at], strcspn(env->items[at], "="));
            if (!strv_contains(&words, name) && !str_after(name, "SLURM_"))
                strv_remove(env, at);
        }
    }
    VEC_EACH(word, &words) {
        AUTO(free) char *name = xstrndup(*word, strcspn(*word, "="));
        if (strchr(*word, '='))
            env_set(env, name, "%s", strchr(*word, '=') + 1);
    }
}

/* berth counts on each node, so these become what the job's fullest node would need. */
static int apply_per_gpu(struct slurm_request *slurm, struct error *err)
{
    struct draft *draft = &slurm->draft;
    const struct request *request = &draft->request;
    if (!slurm->cpus_per_gpu && !slurm->memory_per_gpu_bytes)
        return 0;
    int64_t nodes = request_min_nodes(request);
    int64_t gpus = (request_min_gpus_milli(request) / WHOLE_GPU + nodes - 1) / nodes;
    if (!gpus)
        return fail(err, -EINVAL, "--cpus-per-gpu and --mem-per-gpu need GPUs to count");
    if (slurm->cpus_per_gpu)
        TRY(draft_set_number(draft, "cpus", gpus * slurm->cpus_per_gpu, err));
    if (slurm->memory_per_gpu_bytes && request->memory_bytes)
        return fail(err, -EINVAL, "memory is given both for each node and for each GPU");
    int64_t bytes = MIN(slurm->memory_per_gpu_bytes, TIB) * gpus;
    return bytes ? draft_set_number(draft, "memory_bytes", bytes, err) : 0;
}

int slurm_request_finish(struct slurm_request *slurm, struct error *err)
{
    struct draft *draft = &slurm->draft;
    struct request *request = &draft->request;
    struct program *program = &draft->program;
    if (request->processes && request->nodes > request->processes) {
        cli_warn("%" PRId64 " tasks cannot fill %" PRId64 " nodes, so the job gets %" PRId64,
                 request->processes, request->nodes, request->processes);
        request->nodes = request->processes;
    }
    TRY(apply_per_gpu(slurm, err));
    if (slurm->export)
        apply_export(draft, slurm->export);
    request->wait_if_dependency_fails = request->after.count && !slurm->kill_on_invalid_dependency;
    if (!program->output)
        program->output = xstrdup(draft->array.count ? "slurm-%A_%a.out" : "slurm-%j.out");

    AUTO(buf) struct buf data = { 0 };
    AUTO(free) char *here = getcwd(NULL, 0);
    json_open(&data, NULL, '{');
    json_put_text(&data, "submit_dir", here);
    const char *key;
    json_t *value;
    json_object_foreach(slurm->typed, key, value)
        json_put_value(&data, key, value);
    json_close(&data, '}');
    program->dialect = xstrdup("slurm");
    program->dialect_data = buf_take(&data);
    return 0;
}
