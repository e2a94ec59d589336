#include "dialect/slurm/tasks/prologs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

/* Each has its program as $0, and the task's command as its arguments. */
static const char prolog_script[] =
    "berth_said=$(\"$0\") || { echo \"--task-prolog $0 failed with status $?\" >&2; exit 1; }\n"
    "while IFS= read -r berth_line; do case $berth_line in\n"
    "    'export '*=*) export \"${berth_line#export }\" ;;\n"
    "    'unset '*) unset \"${berth_line#unset }\" ;;\n"
    "    'print '*) printf '%s\\n' \"${berth_line#print }\" ;;\n"
    "esac; done <<END\n$berth_said\nEND\n"
    "exec \"$@\"";
/* A signal for the step reaches the task by itself. */
static const char epilog_script[] =
    "trap : HUP INT QUIT TERM USR1 USR2 ALRM\n"
    "\"$@\"; berth_status=$?; \"$0\" >/dev/null; exit $berth_status";

static const char *program_of(const struct slurm_request *request, const char *option)
{
    const char *program = slurm_setting(request, option);
    return program && *program && !str_equal_nocase(program, "none") ? program : NULL;
}

static void wrap(struct strv *command, const char *script, const char *program)
{
    if (!program)
        return;
    AUTO(strv) struct strv inner = *command;
    *command = (struct strv){ 0 };
    ADD_WORDS(command, "/bin/sh", "-c", script, program);
    strv_add_all(command, inner.items, inner.count);
}

void slurm_wrap_task(struct slurm_request *request)
{
    wrap(&request->draft.program.command, epilog_script, program_of(request, "task-epilog"));
    wrap(&request->draft.program.command, prolog_script, program_of(request, "task-prolog"));
}

int slurm_run_here(char *const *words, char *const *env, struct buf *output, struct error *err)
{
    AUTO(fd) int collected = output ? file_open_nameless(err) : dup(STDOUT_FILENO);
    if (output)
        TRY(collected);
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, collected, STDOUT_FILENO);
    pid_t pid;
    int status = 0, problem = posix_spawnp(&pid, words[0], &files, &attributes, words, env);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    if (problem)
        return fail(err, -problem, "cannot run %s: %s", words[0], strerror(problem));
    waitpid(pid, &status, 0);
    if (output && lseek(collected, 0, SEEK_SET) == 0)
        TRY(fd_read_all(collected, MIB, output, err));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int slurm_run_around_step(const struct slurm_request *request, const char *option,
                          const struct strv *command, int64_t job, const struct step *step,
                          struct error *err)
{
    const char *program = program_of(request, option);
    if (!program)
        return 0;
    const struct strv *own = &request->submitter.environment;
    AUTO(strv) struct strv words = { 0 }, env = { 0 };
    AUTO(buf) struct buf nodes = { 0 };
    strv_add(&words, program);
    strv_add_all(&words, command->items, command->count);
    strv_add_all(&env, own->items, own->count);
    env_set(&env, "SLURM_JOB_ID", "%" PRId64, job);
    if (step) {
        allocation_put_nodes(&nodes, &step->shares);
        env_set(&env, "SLURM_STEP_ID", "%" PRId64, step->number);
        env_set(&env, "SLURM_STEP_NODELIST", "%s", buf_text(&nodes));
    }
    int status = slurm_run_here(words.items, env.items, NULL, err);
    if (status > 0)
        status = fail(err, -ECANCELED, "%s failed with status %d", program, status);
    return status < 0 ? fail_wrap(err, status, "--%s", option) : 0;
}
