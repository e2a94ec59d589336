#include "node/linux/supervisor/errand/errand.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "node/linux/supervisor/ssh/ssh.h"

const struct errand_kind errand_kinds[] = {
    { "log", true, log_send },
    { "use", true, use_send },
    { "ranks", true, ranks_send },
    { "kept", true, kept_act },
    { "shell", true, .serve = shell_serve },
    { "ssh", true, .serve = ssh_serve },
    { "app", true, .serve = app_serve },
    { "home", false, home_act, .streams_input = true },
    { "password", false, password_check },
    { "accounts", false, account_report_send },
    { "draft", false, draft_translate },
    { "inputs", false, transfer_give_inputs },
    { "outputs", false, transfer_take_outputs },
    { "events", false, event_log_write },
    { "pilots", false, pilots_reconcile },
    { 0 },
};

int errand_become_user(const struct errand *errand, const char *group, struct error *err)
{
    AUTO(free) char *user = json_dup_text(errand->request, "user");
    AUTO(account) struct account account = { 0 };
    TRY(account_find(user ?: "", &account, err));
    TRY(account_become(&account, group, err));
    if (chdir(account.home) < 0 && chdir("/") < 0)
        return fail_errno(err, "cannot enter /");
    return 0;
}

int errand_open_program(const struct errand *errand, const char *relative, struct error *err)
{
    AUTO(free) char *path = path_join(errand->place->prefix, relative);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? fail_errno(err, "the node cannot run %s", path) : fd;
}

int errand_run_program(const struct errand *errand, int program, char *const *words,
                       char *const *env, struct buf *output, struct buf *complaints,
                       struct error *err)
{
    AUTO(fd) int in = memfd_create("input", MFD_CLOEXEC), said = memfd_create("said", MFD_CLOEXEC);
    int ends[2];
    if (in < 0 || said < 0 || pwrite(in, buf_text(&errand->input), errand->input.length, 0) < 0 ||
        pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(err, "the node cannot start a process");
    AUTO(fd) int reading = ends[0], writing = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return fail_errno(err, "the node cannot start a process");
    if (pid == 0) {
        signal(SIGPIPE, SIG_DFL);
        dup2(in, STDIN_FILENO);
        dup2(writing, STDOUT_FILENO);
        dup2(said, STDERR_FILENO);
        fexecve(program, words, env);
        _exit(127);
    }
    fd_cleanup(&writing);
    static char data[FRAME_MAX_SIZE];
    for (ssize_t got; (got = read(reading, data, sizeof data)) > 0;) {
        if (output)
            buf_put(output, data, got);
        else
            errand_send(errand, FRAME_STDOUT, data, got);
    }
    int status = 0;
    waitpid(pid, &status, 0);
    lseek(said, 0, SEEK_SET);
    /* Whatever is past the first MiB is left out. The status is what counts. */
    fd_read_all(said, MIB, complaints, err);
    return process_exit_code(status);
}
