/* A command's parent in the container. It adopts the command's orphans, so it knows all that the
 * command has started, and none of it outlives the proxy or the supervisor. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/script_check.h"
#include "base/units.h"
#include "node/linux/descendants.h"
#include "node/linux/fd_message.h"
#include "node/linux/init/init.h"

/* As shells have them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const char usual_path[] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

static void report(int line, const char *kind, const char *text)
{
    AUTO(free) char *message = xasprintf("%s%s", kind, text);
    send(line, message, strlen(message), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void append_folder(struct strv *env, const char *variable, const char *folder)
{
    AUTO(strv) struct strv folders = { 0 };
    AUTO(free) char *before = xstrdup(env_get(env, variable) ?: "");
    strv_split(&folders, before, ":");
    if (file_exists(folder) && !strv_contains(&folders, folder))
        env_set(env, variable, "%s%s%s", before, *before ? ":" : "", folder);
}

/* An image that enroot has made keeps its variables in a file, and has an /etc/rc beside that. */
static void add_enroot_variables(struct strv *env)
{
    AUTO(buf) struct buf text = { 0 };
    AUTO(strv) struct strv lines = { 0 };
    if (!file_exists("/etc/rc") ||
        file_read("/etc/environment", MIB, &text, &(struct error){ 0 }) < 0)
        return;
    strv_split(&lines, buf_text(&text), "\n");
    VEC_EACH(line, &lines)
        if (**line != '#' && strchr(*line + 1, '='))
            env_set_all(env, &(struct strv){ line, 1 });
}

/* The job's variables, on top of the image's. */
static void compose_environment(struct strv *env, const char *kit, const struct strv *variables)
{
    AUTO(free) char *commands = path_join(kit, KIT_COMMANDS);
    env_set(env, "PATH", "%s", usual_path);
    for (char **entry = environ; *entry; entry++)
        env_set_all(env, &(struct strv){ entry, 1 });
    add_enroot_variables(env);
    env_set_all(env, variables);
    append_folder(env, "PATH", DRIVER_COMMANDS);
    append_folder(env, "PATH", commands);
    append_folder(env, "LD_LIBRARY_PATH", DRIVER_LIBRARIES);
}

/* None can go above the container's own. */
static void take_limits(const struct rlimit *limits)
{
    for (int resource = 0; resource < RLIMIT_NLIMITS; resource++) {
        struct rlimit own = { 0 };
        getrlimit(resource, &own);
        setrlimit(resource, &(struct rlimit){ MIN(limits[resource].rlim_cur, own.rlim_max),
                                              MIN(limits[resource].rlim_max, own.rlim_max) });
    }
}

/* All are first moved out of the way of the numbers that they are to have. */
static int place_descriptors(struct launch_request *request, struct error *err)
{
    const struct launch_settings *settings = &request->settings;
    int above = 0;
    for (size_t i = 0; i < settings->fd_count; i++)
        above = MAX(above, settings->numbers[i] + 1);
    request->line = fcntl(request->line, F_DUPFD_CLOEXEC, above);
    for (size_t i = 0; i < settings->fd_count; i++)
        request->fds[i] = fcntl(request->fds[i], F_DUPFD_CLOEXEC, above);
    for (size_t i = 0; i < settings->fd_count; i++)
        if (dup2(request->fds[i], settings->numbers[i]) < 0)
            return fail_errno(err, "cannot set up its streams");
    return 0;
}

/* The proxy gets the master. */
static int open_terminal(const struct launch_settings *settings, int connection, struct error *err)
{
    AUTO(fd) int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    AUTO(fd) int terminal = -1;
    if (master >= 0 && unlockpt(master) == 0)
        terminal = open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (terminal < 0 || tcsetattr(terminal, TCSANOW, &settings->modes) < 0 ||
        ioctl(terminal, TIOCSWINSZ, &settings->size) < 0 ||
        !fd_message_send(connection, "-", 1, (int[]){ master, -1 }))
        return fail_errno(err, "cannot make a terminal in its container");
    return fd_take(&terminal);
}

/* Returns only if it fails. */
static int become_command(const char *kit, struct launch_request *request, struct error *err)
{
    const char *folder = request->words.items[0];
    char **command = request->words.items + 1;
    setsid();
    TRY(place_descriptors(request, err));
    if (request->settings.terminal)
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    umask(request->settings.umask);
    if (chdir(folder) < 0)
        return fail(err, -ENOTDIR, "cannot enter %.300s in its container: %s%s", folder,
                    strerror(errno), errno == ENOENT ? "; mount that folder" : "");
    AUTO(strv) struct strv env = { 0 };
    compose_environment(&env, kit, &request->variables);
    environ = env.items;
    take_limits(request->settings.limits);
    /* A runtime may forbid the choice of memory, or have given the container other CPUs. */
    affinity_apply(&request->settings.affinity, &(struct error){ 0 });
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    struct error cause;
    if (script_check_command(command, ".", getenv("PATH"), &cause) < 0)
        return fail(err, -ENOEXEC, "%s; %s", cause.message, cause.hint);
    execvp(command[0], command);
    if (errno == ENOENT && strchr(command[0], '/') && file_exists(command[0]))
        return fail(err, -ENOENT,
                    "cannot run %.300s: its image lacks the interpreter or loader that this names",
                    command[0]);
    return fail_errno(err, "cannot run %.300s in its image", command[0]);
}

static pid_t start_command(const char *kit, struct launch_request *request, int connection,
                           struct error *err)
{
    if (request->settings.terminal) {
        int terminal = open_terminal(&request->settings, connection, err);
        TRY(terminal);
        for (size_t i = 0; i < request->settings.fd_count; i++) {
            if (request->settings.numbers[i] <= STDERR_FILENO)
                dup3(terminal, request->fds[i], O_CLOEXEC);
        }
        close(terminal);
    }
    pid_t pid = fork();
    if (pid < 0)
        return fail_errno(err, "cannot start a process in its container");
    if (pid == 0) {
        int rc = become_command(kit, request, err);
        report(request->line, REPORT_FAILED, err->message);
        dprintf(STDERR_FILENO, "berth: %s\n", err->message);
        _exit(rc == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
    }
    for (size_t i = 0; i < request->settings.fd_count; i++)
        fd_cleanup(&request->fds[i]);
    return pid;
}

/* Sets `*command` to 0 once that has ended. Returns whether any process is left. */
static bool reap(pid_t *command, int connection)
{
    struct ending ending = { 0 };
    bool has_ended = false;
    pid_t pid;
    for (int status; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == *command) {
            ending.status = status;
            has_ended = true;
        }
    }
    ending.left_others = pid == 0;
    if (has_ended) {
        *command = 0;
        send(connection, &ending, sizeof ending, MSG_NOSIGNAL);
    }
    return ending.left_others;
}

static void watch(pid_t command, int connection, int line)
{
    AUTO(fd) int signals = signals_divert();
    while (reap(&command, connection)) {
        enum { PROXY, LINE, SIGNALS, COUNT };
        struct pollfd fds[COUNT] = { { connection, POLLIN },
                                     { line, POLLIN },
                                     { signals, POLLIN } };
        poll(fds, COUNT, -1);
        signals_take(signals);
        for (int source = PROXY; source <= LINE; source++) {
            unsigned char signal;
            if (!fds[source].revents)
                continue;
            if (read(fds[source].fd, &signal, 1) <= 0)
                return end_descendants();
            if (source == LINE)
                descendants_signal(signal);
            else if (command)
                kill(command, signal);
        }
    }
}

static void report_use(int line)
{
    struct process_use use = descendants_use();
    report(line, REPORT_USED,
           format_label("%" PRId64 " %" PRId64, use.cpu_ms, use.peak_memory_bytes).text);
}

void reaper_run(const char *kit, int connection)
{
    static struct launch_request request;
    struct error err;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (launch_request_receive(connection, &request, &err) < 0)
        return;
    pid_t command = start_command(kit, &request, connection, &err);
    if (command < 0)
        return report(request.line, REPORT_FAILED, err.message);
    watch(command, connection, request.line);
    report_use(request.line);
}
