/* salloc: a command on this machine, for whose steps a job is held. */
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/system.h"
#include "dialect/slurm/allocate.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/launch.h"
#include "dialect/slurm/submitter.h"
#include "dialect/slurm/tasks/containers.h"

static const struct cli_option options[] = {
    { "kill-command", 'K', "[SIGNAL]", "Signal the command if the job ends first", slurm_note },
    { "no-shell", 0, NULL, "Run nothing, and leave the job until it is cancelled", slurm_note },
    { "bell", 0, NULL, "Ring the terminal's bell when the job starts, however soon", slurm_note },
    { "no-bell", 0, NULL, "Do not ring it after a wait of over ten seconds", slurm_note },
    { "get-user-env", 0, "[MODE]",
      SLURM_IGNORE("its command runs where it was called, with the caller's variables") },
    SLURM_WAIT_ALL_NODES_OPTION,
    SLURM_WAITING_OPTIONS,
    { 0 },
};

static const struct slurm_variable variables[] = {
    { "BELL", "bell" },
    { "IMMEDIATE", "immediate" },
    { "KILL_CMD", "kill-command" },
    { "NO_BELL", "no-bell" },
    { 0 },
};

static void ring_bell(const struct slurm_request *request)
{
    bool has_waited = clock_wall_ms() - request->submitter.now_ms > 10000;
    if ((slurm_flag(request, "bell") || (has_waited && !slurm_flag(request, "no-bell"))) &&
        isatty(STDOUT_FILENO))
        fd_write_all(STDOUT_FILENO, "\a", 1);
}

static void on_wait(const char *job)
{
    cli_note("Pending job allocation %s", job);
    cli_note("job %s queued and waiting for resources", job);
}

static int describe(struct strv *env, struct api *api, const struct draft *draft,
                    const struct job_view *job, struct error *err)
{
    AUTO(json) json_t *about = NULL;
    AUTO(request) struct request granted = { 0 };
    TRY(api_get(api, "/cluster", &about, err));
    TRY(record_parse(&request_type, &granted, job->request, err));
    struct launch launch = {
        .job = job->id,
        .cluster = (char *)json_get_string(about, "name"),
        .attempt = { .queue = job->queue, .shares = job->shares },
        .request = granted,
        .program = { .submit_host = draft->program.submit_host, .dialect_data = job->dialect_data },
    };
    strv_add_all(env, draft->payload.environment.items, draft->payload.environment.count);
    slurm_forget_job(env);
    slurm_describe_allocation(env, &launch);
    /* A job is given neither, but this command's steps need them. */
    for (const char *const *name = (const char *[]){ "BERTH_URL", "BERTH_TOKEN", NULL }; *name;
         name++)
        if (getenv(*name))
            env_set(env, *name, "%s", getenv(*name));
    return 0;
}

static pid_t start(const struct draft *draft, const struct strv *env, struct error *err)
{
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    char **words = draft->program.command.items;
    pid_t pid = 0;
    int problem;
    if (chdir(draft->program.folder) < 0)
        problem = errno;
    else
        problem = posix_spawnp(&pid, words[0], NULL, &attributes, words, env->items);
    posix_spawnattr_destroy(&attributes);
    if (problem)
        return fail(err, -problem, "cannot run %s in %s: %s", words[0], draft->program.folder,
                    strerror(problem));
    return pid;
}

/* Returns its status, as wait() gives it. A terminal sends its own signals to the command too. */
static int await(pid_t pid, struct attachment *tether, int signals, const char *job,
                 int64_t kill_signal)
{
    int status;
    for (bool revoked = false; waitpid(pid, &status, WNOHANG) == 0;) {
        struct pollfd fds[] = { { signals, POLLIN }, { attachment_flush(tether), POLLIN } };
        poll(fds, COUNT_OF(fds), ATTACHMENT_RETRY_MS);
        int signal = signals_next(signals);
        if (signal == SIGTERM || signal == SIGHUP)
            kill(pid, signal);
        if (fds[1].revents)
            tether_read(tether);
        if (tether->gone && !revoked) {
            cli_note("Job allocation %s has been revoked.", job);
            kill(pid, (int)kill_signal);
            revoked = true;
        }
    }
    return status;
}

static int build(struct slurm_request *request, const struct cli_args *args, int64_t *kill_signal,
                 struct error *err)
{
    struct draft *draft = &request->draft;
    TRY(draft_init(draft, err));
    TRY(slurm_read_variables(request, &salloc_command, "SALLOC_", slurm_job_variables, err));
    TRY(slurm_read_variables(request, &salloc_command, "SALLOC_", variables, err));
    TRY(slurm_read_arguments(request, args, err));
    const char *signal = slurm_setting(request, "kill-command");
    if (str_equal(signal, "yes"))
        signal = isatty(STDIN_FILENO) ? "HUP" : "TERM";
    if (signal)
        TRY(signal_parse(signal, kill_signal, err));
    draft->program.attach = !slurm_flag(request, "no-shell");
    strv_add_all(&draft->program.command, args->words.items, args->words.count);
    if (!args->words.count)
        strv_add(&draft->program.command, getenv("SHELL") ?: "/bin/sh");
    if (!draft->request.name)
        draft->request.name = xstrdup(draft->program.attach ? "interactive" : "no-shell");
    return slurm_request_finish(request, err);
}

static int allocate_and_run(const struct cli_args *args, struct error *err)
{
    AUTO(slurm_request) struct slurm_request request = slurm_request_from_here();
    AUTO(api) struct api api = API_CLOSED;
    AUTO(attachment) struct attachment tether = ATTACHMENT_CLOSED;
    AUTO(job_view) struct job_view job = { 0 };
    AUTO(strv) struct strv env = { 0 };
    int64_t kill_signal = 0;
    int rc = build(&request, args, &kill_signal, err);
    slurm_print_warnings(&request);
    TRY(rc);
    TRY(slurm_connect(&api, slurm_setting(&request, "clusters"), NULL, err));
    TRY(slurm_allocate(&request, &api, &tether, on_wait, &job, err));
    ring_bell(&request);
    bool quiet = slurm_flag(&request, "quiet");
    if (!quiet)
        cli_note("Granted job allocation %s", job.ref);
    if (!request.draft.program.attach)
        return 0;

    AUTO(fd) int signals = signals_catch();
    /* The job is released below even if its command cannot start. */
    pid_t pid = describe(&env, &api, &request.draft, &job, err);
    if (pid == 0)
        pid = start(&request.draft, &env, err);
    int status = pid < 0 ? W_EXITCODE(1, 0) : await(pid, &tether, signals, job.ref, kill_signal);
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
        code = signal ? 128 + signal : WEXITSTATUS(status);
    if (!quiet && !tether.gone)
        cli_note("Relinquishing job allocation %s", job.ref);
    tether_release(&tether, code, signal);
    return pid < 0 ? pid : code;
}

static int run(const struct cli_args *args, struct error *err)
{
    return slurm_exit_status(allocate_and_run(args, err), err);
}

const struct command salloc_command = {
    .name = "salloc",
    .summary = "Hold a berth job while a command runs here",
    .usage = "[COMMAND...]",
    .details = "The command, your shell unless you name one, starts steps in the job with srun.",
    .examples = "salloc --nodes=2 --gres=gpu:1\nsalloc -n 8 mpirun ./simulate",
    .options = { slurm_job_options, options, slurm_container_options, slurm_unmet_options },
    .max_words = CLI_ANY,
    .options_end_at_word = true,
    SLURM_COMMAND,
    .run = run,
};
