/* srun: a step of the job that it is in, or else of one that it makes for the purpose. */
#include "dialect/slurm/srun.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <inttypes.h>
#include <net/if.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/script_check.h"
#include "base/system.h"
#include "cli/jobs.h"
#include "cli/sleep.h"
#include "dialect/slurm/allocate.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/launch.h"
#include "dialect/slurm/step.h"
#include "dialect/slurm/submitter.h"
#include "dialect/slurm/tasks/broadcast.h"
#include "dialect/slurm/tasks/containers.h"
#include "dialect/slurm/tasks/mpi.h"
#include "dialect/slurm/tasks/prologs.h"
#include "dialect/slurm/values.h"
#include "model/pattern.h"
#include "model/program_name.h"

struct srun {
    struct slurm_request request;
    struct api api;
    struct attachment tether;
    struct job_view job;
    struct step_request asked;
    struct step step;
    struct console console;
    char *files[3]; /* patterns for the streams that this process opens itself */
    int64_t only_ranks[3];
};

static void srun_cleanup(struct srun *srun)
{
    slurm_request_cleanup(&srun->request);
    api_cleanup(&srun->api);
    attachment_cleanup(&srun->tether);
    job_view_cleanup(&srun->job);
    step_request_cleanup(&srun->asked);
    step_cleanup(&srun->step);
    for (int stream = 0; stream < 3; stream++)
        free(srun->files[stream]);
}

static void on_wait(const char *job)
{
    cli_note("job %s queued and waiting for resources", job);
}

static void on_failure(const char *node, const struct ranges *ranks, int status, int signal)
{
    AUTO(buf) struct buf list = { 0 };
    ranges_format(&list, ranks);
    cli_note("error: %s: task%s %s: %s", node, plural(ranges_size(ranks)), list.data,
             signal ? strsignal(signal) : format_label("Exited with exit code %d", status).text);
}

/* Programs meet at this address. With several networks, it is that of the first. */
static void describe_launcher(struct strv *env)
{
    char text[INET_ADDRSTRLEN] = "";
    struct ifaddrs *all = NULL;
    getifaddrs(&all);
    for (const struct ifaddrs *each = all; each && !*text; each = each->ifa_next)
        if (each->ifa_addr && each->ifa_addr->sa_family == AF_INET &&
            (each->ifa_flags & (IFF_LOOPBACK | IFF_UP)) == IFF_UP)
            inet_ntop(AF_INET, &((struct sockaddr_in *)each->ifa_addr)->sin_addr, text,
                      sizeof text);
    freeifaddrs(all);
    env_set(env, "SLURM_LAUNCH_NODE_IPADDR", "%s", *text ? text : "127.0.0.1");
    env_set(env, "SLURM_SRUN_COMM_HOST", "%s", *text ? text : "127.0.0.1");
}

/* `srun a.out`: a program that is not on PATH may be in the step's folder. */
static void find_program(struct program *program)
{
    char **name = &program->command.items[0];
    AUTO(free) char *found = step_find_program(program), *here = path_join(program->folder, *name);
    if (strchr(*name, '/') || !str_equal(found, here))
        return;
    AUTO(free) char *bare = *name;
    *name = xasprintf("./%s", bare);
}

static int build(struct srun *srun, const struct cli_args *args, const char *job, struct error *err)
{
    struct slurm_request *request = &srun->request;
    struct draft *draft = &request->draft;
    TRY(draft_init(draft, err));
    TRY(srun_read_variables(request, job, err));
    TRY(slurm_read_arguments(request, args, err));
    strv_add_all(&draft->program.command, args->words.items, args->words.count);
    if (!args->words.count)
        return fail(err, -EINVAL, "it needs a command");
    if (strv_contains(&draft->program.command, ":"))
        return fail(err, -ENOTSUP, SRUN_NO_HETEROGENEOUS);
    if (!draft->request.name)
        draft->request.name = program_name(args->words.items[0], false);
    if (slurm_flag(request, "multi-prog"))
        TRY(slurm_expand_multi_prog(&draft->program.command, err));
    else
        find_program(&draft->program);
    const char *wait = slurm_setting(request, "wait");
    int rc = wait ? parse_int(wait, 0, INT32_MAX, &srun->console.wait_s, err) : 0;
    if (rc < 0)
        return fail_wrap(err, rc, "--wait");
    TRY(script_check_command(draft->program.command.items, draft->program.folder, NULL, err));
    /* What `sbatch --export=ALL,NAME=VALUE` set is here already, or the script has changed it. */
    bool has_all = !cli_text(args, "export") &&
                   strncasecmp(slurm_setting(request, "export") ?: "", "ALL,", 4) == 0;
    if (!job)
        TRY(slurm_request_finish(request, err));
    else if (!has_all)
        TRY(slurm_apply_export(request, err));
    if (job)
        TRY(slurm_settle_container(request, true, err));
    if (slurm_flag(request, "preserve-env"))
        env_set(&draft->payload.environment, SLURM_PRESERVE_VARIABLE, "1");
    TRY(srun_read_signals(slurm_setting(request, "ignore-signals") ?: "",
                          &srun->console.ignored_signals, err));
    if (!job || cli_text(args, "job-name"))
        env_set(&draft->payload.environment, "SLURM_JOB_NAME", "%s", draft->request.name);
    str_set(&draft->program.dialect, "slurm");
    describe_launcher(&draft->payload.environment);
    draft->program.attach = true;
    return 0;
}

/* A file for each task or node is opened there, and any other here. */
static int route_streams(struct srun *srun, struct error *err)
{
    struct program *program = &srun->request.draft.program;
    char **const patterns[] = { &program->input, &program->output, &program->error };
    program->pty = slurm_flag(&srun->request, "pty");
    if (program->pty && (program->input || program->output || program->error))
        return fail(err, -EINVAL, "with --pty, all three streams are the terminal");
    if (program->pty || (program->input && parse_int(program->input, 0, INT32_MAX,
                                                     &srun->asked.input_rank, err) == 0)) {
        srun->asked.input_rank = MAX(srun->asked.input_rank, 0);
        str_set(&program->input, NULL);
    }
    if (!program->error)
        program->error = xstrdup(program->output);
    for (int stream = 0; stream < 3; stream++) {
        AUTO(free) char *typed = TAKE(*patterns[stream]);
        srun->only_ranks[stream] = NONE;
        if (typed && parse_int(typed, 0, INT32_MAX, &srun->only_ranks[stream], err) == 0)
            continue;
        char *pattern = str_equal_nocase(typed, "all")
                            ? NULL
                            : slurm_translate_pattern(typed, srun->job.array_id != NONE, true);
        bool remote = pattern_uses(pattern, "tnN") || str_equal(pattern, "/dev/null");
        *(remote ? patterns[stream] : &srun->files[stream]) = pattern;
    }
    if (slurm_flag(&srun->request, "label") && pattern_uses(program->output, "tnN"))
        cli_warn("--label is ignored for the files of single tasks and nodes");
    return 0;
}

static int open_streams(struct srun *srun, struct error *err)
{
    const struct program *program = &srun->request.draft.program;
    const struct job_view *job = &srun->job;
    struct pattern_values values = { job->id,
                                     job->array_id == NONE ? job->id : job->array_id,
                                     job->index,
                                     job->name,
                                     job->user,
                                     NULL,
                                     srun->step.number,
                                     NONE,
                                     NONE };
    int *fds = srun->console.fds;
    for (int stream = 0; stream < 3; stream++) {
        AUTO(free) char *path = pattern_expand(srun->files[stream], &values, program->folder);
        int flags = O_CLOEXEC | O_NOCTTY,
            writing = O_WRONLY | O_APPEND | (program->append ? 0 : O_TRUNC);
        if (!path)
            fds[stream] = stream;
        else if (stream == STDIN_FILENO)
            fds[stream] = open(path, flags | O_RDONLY);
        else
            fds[stream] = file_create_with_folders(path, flags | writing);
        if (fds[stream] < 0)
            return fail_errno(err, "cannot open %s", path);
    }
    fds[STDIN_FILENO] = program->input ? -1 : fds[STDIN_FILENO];
    return 0;
}

static char *explain_pause(struct srun *srun, const char *job)
{
    return srun->job.paused ? job_explain_pause(&srun->api, job) : NULL;
}

static int create_step(struct srun *srun, struct error *err)
{
    const struct slurm_request *request = &srun->request;
    struct label key = system_random_id(), id = format_label("%" PRId64, srun->job.id);
    int64_t deadline_ms = UNLIMITED;
    if (!srun->tether.path)
        TRY(slurm_immediate_deadline(request, &deadline_ms, err));
    int rc =
        step_create(&srun->api, id.text, &srun->asked, &request->draft, key.text,
                    MIN(deadline_ms, clock_steady_ms() + SLURM_QUIET_WAIT_MS), &srun->step, err);
    if (rc == -ETIME && clock_steady_ms() < deadline_ms) {
        bool speaks = !slurm_flag(request, "quiet") && !srun->tether.path;
        AUTO(free) char *pause = speaks ? explain_pause(srun, id.text) : NULL;
        if (pause)
            cli_note("%s", pause);
        else if (speaks)
            cli_note(
                "Job %s step creation temporarily disabled, retrying (Requested nodes are busy)",
                id.text);
        rc = step_create(&srun->api, id.text, &srun->asked, &request->draft, key.text, deadline_ms,
                         &srun->step, err);
        if (speaks && rc == 0)
            cli_note("Step created for job %s", id.text);
    }
    if (rc == -ETIME) {
        AUTO(free) char *pause = explain_pause(srun, id.text);
        error_set(err, "%s", pause ?: "Requested nodes are busy");
    }
    return rc < 0 ? fail_wrap(err, rc, "Unable to create step for job %s", id.text) : 0;
}

/* --bcast: copies the program to the nodes, and has the step run the copy. */
static int broadcast_program(struct srun *srun, struct error *err)
{
    struct slurm_request *request = &srun->request;
    struct program *program = &request->draft.program;
    const char *asked = slurm_setting(request, "bcast");
    if (!asked)
        return 0;
    AUTO(free) char *source = step_find_program(program);
    if (!source)
        return fail(err, -ENOENT, "--bcast: there is no program %.200s", program->command.items[0]);
    bool is_bare = !*asked || str_equal(asked, "yes");
    AUTO(free) char *name = is_bare || asked[strlen(asked) - 1] == '/'
                                ? xasprintf("%sslurm_bcast_%" PRId64 "_%s", is_bare ? "" : asked,
                                            srun->job.id, path_name(source))
                                : xstrdup(asked);
    AUTO(free) char *target = path_join(program->folder, name);
    struct label job = format_label("%" PRId64, srun->job.id);
    struct broadcast broadcast = { job.text,
                                   NULL,
                                   source,
                                   target,
                                   .force = true,
                                   .with_libraries = slurm_flag(request, "send-libs"),
                                   .excluded = slurm_setting(request, "bcast-exclude") };
    int status = broadcast_send(&broadcast, &srun->api, err);
    TRY(status);
    if (status)
        return fail(err, -EIO, "--bcast: the program was not copied");
    str_set(&program->command.items[0], target);
    if (broadcast.with_libraries) {
        struct strv *env = &request->draft.payload.environment;
        AUTO(free) char *folder = broadcast_library_folder(target);
        AUTO(free) char *rest = xstrdup(env_get(env, "LD_LIBRARY_PATH") ?: "");
        env_set(env, "LD_LIBRARY_PATH", "%s%s%s", folder, *rest ? ":" : "", rest);
    }
    return 0;
}

static int run_step(struct srun *srun, const struct cli_args *args, struct error *err)
{
    struct slurm_request *request = &srun->request;
    struct console *console = &srun->console;
    int rc = slurm_shape_step(request, args, &srun->job, srun->tether.path, &srun->asked, err);
    if (rc == 0)
        rc = slurm_choose_container(request, &srun->api, &srun->job, err);
    slurm_print_warnings(request);
    TRY(rc);
    TRY(route_streams(srun, err));
    TRY(broadcast_program(srun, err));
    slurm_wrap_task(request);
    const struct strv *typed = &(struct strv){ args->words.items, args->words.count };
    /* Before the step exists, since its nodes would not wait long for this client. */
    TRY(slurm_run_around_step(request, "prolog", typed, srun->job.id, NULL, err));
    TRY(create_step(srun, err));
    AUTO(fd) int signals = console->signals = signals_catch();
    struct label cancel = srun->tether.path
                              ? format_label("/jobs/%" PRId64 "/cancel", srun->step.job)
                              : format_label("/steps/%" PRId64 ".%" PRId64 "/cancel",
                                             srun->step.job, srun->step.number);
    rc = open_streams(srun, err);
    if (rc < 0) {
        /* The user needs to hear of the file, whether or not this works. */
        api_call(&srun->api, &(struct api_call){ "POST", cancel.text }, NULL, &(struct error){ 0 });
        return rc;
    }
    console->pty = request->draft.program.pty;
    console->label = slurm_flag(request, "label");
    console->unbuffered = srun->asked.unbuffered;
    console->stop_on_failure = slurm_flag(request, "kill-on-bad-exit");
    console->confirm_interrupt =
        !slurm_flag(request, "disable-status") && !slurm_flag(request, "quit-on-interrupt");
    console->tether = srun->tether.path ? &srun->tether : NULL;
    console->on_failure = on_failure;
    console->only_ranks = srun->only_ranks;
    console->api = &srun->api;
    console->last_will = cancel.text;
    TRY(console_follow(console, &srun->step, err));
    if (console->timed_out)
        cli_note("error: step %" PRId64 ".%" PRId64 " reached its time limit", srun->step.job,
                 srun->step.number);
    if (slurm_run_around_step(request, "epilog", typed, srun->job.id, &srun->step, err) < 0)
        cli_note("error: %s", err->message);
    return console->status;
}

/* Ends the job that was made for the step, and says so if something else has. */
static void release(struct srun *srun, int status)
{
    struct label id = format_label("%" PRId64, srun->job.id);
    struct error err; /* releasing the tether ends the job anyway, and the rest only adds a note */
    if (srun->console.interrupted)
        jobs_act(&srun->api, &(struct strv){ (char *[]){ id.text }, 1 }, "cancel", NULL, &err);
    tether_release(&srun->tether, status, srun->console.signal);
    if (!status || srun->console.interrupted)
        return;
    srun->api.deadline_ms = clock_steady_ms() + SLURM_QUIET_WAIT_MS;
    if (job_fetch(&srun->api, id.text, "ended", &srun->job, NULL, &err) < 0)
        return;
    if (srun->job.cancelled_by)
        cli_note("job %s was cancelled by %s", id.text, srun->job.cancelled_by);
    else if (srun->job.message)
        cli_note("job %s: %s", id.text, srun->job.message);
}

/* One that was not submitted as Slurm's. A session's terminal is its user's login node. */
static const char *enclosing_berth_job(void)
{
    const char *job = getenv("BERTH_JOB_ID");
    bool is_session =
        job && str_equal(getenv("BERTH_APP_PREFIX"), format_label("/s/%s/", job).text);
    return is_session ? NULL : job;
}

static const char *enclosing_job(const struct cli_args *args)
{
    const char *const names[] = { cli_text(args, "jobid"), getenv("SLURM_JOB_ID"),
                                  getenv("SLURM_JOBID"), enclosing_berth_job() };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && *names[i])
            return names[i];
    return NULL;
}

static int allocate_and_run(const struct cli_args *args, struct error *err)
{
    AUTO(srun) struct srun srun = { slurm_request_from_here(), API_CLOSED, ATTACHMENT_CLOSED };
    const char *job = enclosing_job(args);
    step_request_cleanup(&srun.asked);
    int rc = build(&srun, args, job, err);
    slurm_print_warnings(&srun.request);
    TRY(rc);
    TRY(slurm_connect(&srun.api, slurm_setting(&srun.request, "clusters"), NULL, err));
    if (!job)
        TRY(slurm_require_mpi(&srun.request, &srun.api, err));
    if (slurm_flag(&srun.request, "test-only"))
        return slurm_test_only(&srun.request.draft, &srun.api, err);
    if (job) {
        step_await_controller(&srun.api);
        TRY(job_fetch(&srun.api, job, NULL, &srun.job, NULL, err));
        if (!srun.job.shares.count)
            return fail(err, -EBUSY, "job %.80s is not one task that has started", job);
        return run_step(&srun, args, err);
    }
    TRY(slurm_allocate(&srun.request, &srun.api, &srun.tether, on_wait, &srun.job, err));
    int status = run_step(&srun, args, err);
    release(&srun, status < 0 ? 1 : status);
    return status;
}

static int run(const struct cli_args *args, struct error *err)
{
    if (!str_equal(cli_text(args, "mpi"), "list"))
        return slurm_exit_status(allocate_and_run(args, err), err);
    AUTO(api) struct api api = API_CLOSED;
    TRY(slurm_connect(&api, cli_text(args, "clusters"), NULL, err));
    return slurm_list_mpi(&api, err);
}

const struct command srun_command = {
    .name = "srun",
    .summary = "Run a command as many tasks, on the nodes of a berth job",
    .usage = "COMMAND...",
    .details = "Inside a job it starts a step. Elsewhere it first waits for a job of its own.",
    .examples = "srun --nodes=2 --ntasks-per-node=4 --label hostname\nsrun --gres=gpu:1 --pty bash",
    .options = { slurm_job_options, slurm_launch_options, srun_options, slurm_container_options,
                 slurm_unmet_options },
    .max_words = CLI_ANY,
    .options_end_at_word = true,
    SLURM_COMMAND,
    .run = run,
};
