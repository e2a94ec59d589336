#include "dialect/htcondor/launch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <time.h>

#include "base/file.h"
#include "dialect/htcondor/ad.h"
#include "dialect/htcondor/macros.h"
#include "dialect/htcondor/parallel/plan.h"
#include "dialect/htcondor/values.h"
#include "model/mount.h"

struct match {
    struct strv job, machine;
    struct share slot; /* it borrows from the launch */
    char *streams[3];  /* of a parallel job, with $(Node) still to be filled in */
};

static void match_cleanup(struct match *match)
{
    strv_cleanup(&match->job);
    strv_cleanup(&match->machine);
    for (size_t i = 0; i < COUNT_OF(match->streams); i++)
        free(match->streams[i]);
}

static void match_of(const struct launch *launch, struct match *match)
{
    AUTO(strv) struct strv given = { 0 };
    AUTO(job_view) struct job_view view = { 0 };
    job_view_cleanup(&view);
    view.id = launch->job;
    view.array_id = launch->array_id;
    view.user = xstrdup(launch->user);
    view.state = xstrdup(job_state_name(JOB_RUNNING));
    view.dialect = xstrdup(CONDOR_DIALECT);
    view.attempts = launch->attempt.number;
    view.started_ms = view.changed_ms = launch->attempt.started_ms;
    strv_add_all(&view.command, launch->program.command.items, launch->program.command.count);
    machine_ad_list(&launch->node_attributes, &match->machine);
    job_ad_decode(CONDOR_DIALECT, launch->program.dialect_data, &given);
    match->slot = *launch_share(launch);
    if (job_ad_is_parallel(&given) && match->slot.processes) {
        match->slot.cpus = MAX(match->slot.cpus / match->slot.processes, 1);
        match->slot.memory_bytes /= match->slot.processes;
    }
    view.cpus = match->slot.cpus;
    view.memory_bytes = match->slot.memory_bytes;
    machine_ad_set_share(&match->machine, &match->slot);
    job_ad_list(&(struct job_ad){ &view, &given, launch->index }, &match->job);
}

/* "Name", "Name:fallback" or "[expression]". */
static int put_match_value(struct buf *out, char *body, const struct match *match,
                           struct error *err)
{
    if (str_equal_nocase(body, "DOLLARDOLLAR")) {
        buf_puts(out, "$$");
        return 0;
    }
    size_t length = strlen(body);
    bool computed = *body == '[' && body[length - 1] == ']';
    char *fallback = computed ? NULL : strchr(body, ':');
    if (computed || fallback)
        *(fallback ?: body + length - 1) = '\0';
    AUTO(expr) struct expr *expr = NULL;
    struct expr_ad job = attributes_ad(&match->job), machine = attributes_ad(&match->machine);
    TRY(expr_parse(body + computed, &expr, err));
    AUTO(expr_result) struct expr_result value =
        expr_evaluate(expr, &(struct expr_scope){ computed ? &job : &machine,
                                                  computed ? &machine : &job, time(NULL) });
    bool missing = value.type == EXPR_UNDEFINED || value.type == EXPR_ERROR;
    if (missing && !fallback)
        return fail(err, -EINVAL, "$$(%.80s) has no value on this machine", body + computed);
    buf_puts(out, missing ? fallback + 1 : value.text);
    return 0;
}

static int fill(char **text, const struct match *match, struct error *err)
{
    AUTO(buf) struct buf out = { 0 };
    const char *rest = *text;
    if (!rest || !strstr(rest, "$$("))
        return 0;
    for (const char *open, *close;
         (open = strstr(rest, "$$(")) && (close = macro_closing(open + 2)); rest = close + 1) {
        AUTO(free) char *body = xstrndup(open + 3, close - open - 3);
        buf_put(&out, rest, open - rest);
        TRY(put_match_value(&out, body, match, err));
        if (out.length > MIB)
            return fail(err, -E2BIG, "$$() makes more than 1 MiB of text");
    }
    buf_puts(&out, rest);
    str_set(text, buf_text(&out));
    return 0;
}

/* NULL unless the job has it as a string. */
static char *text_of(const struct match *match, const char *name)
{
    AUTO(expr_result) struct expr_result value =
        condor_evaluate(attributes_get(&match->job, name) ?: "undefined", NULL);
    return value.type == EXPR_STRING ? TAKE(value.text) : NULL;
}

static int read_marked_streams(struct match *match, struct error *err)
{
    static const char *const names[] = { "In", "Out", "Err" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        match->streams[i] = text_of(match, names[i]);
        TRY(fill(&match->streams[i], match, err));
    }
    return 0;
}

static int fill_all(struct launch *launch, struct match *match, struct error *err)
{
    struct program *program = &launch->program;
    struct strv *const lists[] = { &program->command, &program->variables,
                                   &program->transfer.inputs, &program->transfer.outputs,
                                   &program->transfer.renames };
    program->transfer.top_only = program->transfer.only_at_exit = true;
    program->transfer.only_on_success =
        str_equal(attributes_get(&match->job, "WhenToTransferOutput"), "\"ON_SUCCESS\"");
    program->transfer.success_code =
        strtoll(attributes_get(&match->job, "JobSuccessExitCode") ?: "0", NULL, 10);
    program->transfer.afresh = !job_ad_resumes(&match->job);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_EACH(text, lists[i])
            TRY(fill(text, match, err));
    TRY(fill(&launch->input, match, err));
    TRY(fill(&launch->output, match, err));
    TRY(fill(&launch->error, match, err));
    return job_ad_is_parallel(&match->job) ? read_marked_streams(match, err) : 0;
}

int condor_fill_launch(struct launch *launch, struct error *err)
{
    AUTO(match) struct match match = { 0 };

    match_of(launch, &match);
    TRY(fill_all(launch, &match, err));
    if (job_ad_is_parallel(&match.job))
        parallel_fill_transfer(launch, match.streams);
    return 0;
}

static int write_ad(struct strv *variables, const char *variable, const char *scratch,
                    const char *name, const struct strv *ad, struct error *err)
{
    AUTO(free) char *path = path_join(scratch, name);
    AUTO(buf) struct buf text = { 0 };
    strv_join(&text, ad, "\n");
    buf_putc(&text, '\n');
    env_set(variables, variable, "%s", path);
    /* The folder is the owner's, who may have put a link in its way. */
    AUTO(fd) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0 || fd_write_all(fd, text.data, text.length) < 0)
        return fail_errno(err, "cannot write %s", path);
    return 0;
}

static void name_credentials(struct launch *launch, const struct match *match, const char *folder)
{
    static const char *const credentials[][2] = { { "x509userproxy", "X509_USER_PROXY" },
                                                  { "ScitokensFile", "BEARER_TOKEN_FILE" } };
    for (size_t i = 0; i < COUNT_OF(credentials); i++) {
        AUTO(free) char *named = text_of(match, credentials[i][0]);
        if (!named)
            continue;
        AUTO(free) char *path = path_join(folder, launch->transfers ? path_name(named) : named);
        env_set(&launch->program.variables, credentials[i][1], "%s", path);
    }
}

int condor_prepare_launch(struct launch *launch, const char *scratch, const char *folder,
                          struct error *err)
{
    static const char *const thread_counts[] = {
        "OMP_NUM_THREADS",     "OMP_THREAD_LIMIT",  "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS",
        "NUMEXPR_NUM_THREADS", "JULIA_NUM_THREADS", "TF_NUM_THREADS",  "GOMAXPROCS",
        "PYTHON_CPU_COUNT",    "ROOT_MAX_THREADS",
    };
    struct strv *variables = &launch->program.variables;
    AUTO(match) struct match match = { 0 };

    match_of(launch, &match);
    TRY(fill_all(launch, &match, err));
    if (job_ad_is_parallel(&match.job) && launch->position == 0) {
        AUTO(free) char *policy = text_of(&match, "ParallelShutdownPolicy");
        parallel_wrap_command(launch, match.streams, folder,
                              str_equal_nocase(policy, "WAIT_FOR_ALL"));
        parallel_fill_transfer(launch, match.streams);
    }
    for (size_t i = 0; i < COUNT_OF(thread_counts); i++)
        if (!env_get(variables, thread_counts[i]) &&
            !env_get(&launch->payload.environment, thread_counts[i]))
            env_set(variables, thread_counts[i], "%" PRId64, match.slot.cpus);
    name_credentials(launch, &match, folder);
    AUTO(free) char *target = text_of(&match, "ContainerTargetDir");
    if (target && program_has_image(&launch->program)) {
        strv_adopt(&launch->program.mounts, xasprintf("%s:%s", folder, target));
        TRY(mounts_check(&launch->program.mounts, err));
    }
    env_set(variables, "BATCH_SYSTEM", "HTCondor");
    env_set(variables, "TMP", "%s", scratch);
    env_set(variables, "TEMP", "%s", scratch);
    env_set(variables, "_CONDOR_SLOT", "slot1_%" PRId64, launch->job);
    env_set(variables, "_CONDOR_JOB_IWD", "%s", folder);
    env_set(variables, "_CONDOR_SCRATCH_DIR", "%s", launch->transfers ? folder : scratch);
    TRY(write_ad(variables, "_CONDOR_JOB_AD", scratch, ".job.ad", &match.job, err));
    return write_ad(variables, "_CONDOR_MACHINE_AD", scratch, ".machine.ad", &match.machine, err);
}
