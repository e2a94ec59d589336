#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/script_check.h"
#include "base/wording/endings.h"
#include "node/linux/supervisor/supervisor.h"

/* As shells have them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Returns false if the file has something in it, and stays where it is. */
static bool move_aside(const char *path)
{
    struct stat info;
    if (lstat(path, &info) < 0 || !S_ISREG(info.st_mode) || !info.st_size)
        return true;
    for (int number = 1;; number++) {
        AUTO(free) char *aside = xasprintf("%s.~%d~", path, number);
        if (lstat(aside, &info) < 0)
            return rename(path, aside) == 0;
    }
}

static bool is_to_be_emptied(const struct process_plan *plan, int stream)
{
    if (plan->append || plan->shared[stream])
        return false;
    return !plan->moves_aside[stream] || !plan->paths[stream] || move_aside(plan->paths[stream]);
}

static int open_output(const struct process_plan *plan, int stream)
{
    const char *path = plan->paths[stream];
    /* Appending keeps two streams, or two tasks, that name one file from overwriting each other. */
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY;
    if (is_to_be_emptied(plan, stream))
        flags |= O_TRUNC;
    if (path && plan->makes_folders)
        return file_create_with_folders(path, flags);
    return open(path ?: "/dev/null", flags, 0666);
}

static int refuse_file(struct error *err, int number, const char *path, bool is_input)
{
    const char *detail = strerror(number);
    return fail(err, error_negative(number), "%s",
                is_input ? phrase_of(ended_without_input, .path = path, .detail = detail).text
                         : phrase_of(ended_without_output, .path = path, .detail = detail).text);
}

static int open_stream(const struct process_plan *plan, int stream, struct error *err)
{
    if (!plan->paths[stream] && plan->fds[stream] >= 0)
        return plan->fds[stream];
    if (stream == STDERR_FILENO && plan->paths[stream] &&
        str_equal(plan->paths[stream], plan->paths[STDOUT_FILENO]))
        return STDOUT_FILENO;
    const char *path = plan->paths[stream] ?: "/dev/null";
    bool is_input = stream == STDIN_FILENO;
    int fd = is_input ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) : open_output(plan, stream);
    if (fd < 0)
        return refuse_file(err, errno, path, is_input);
    return fd;
}

struct fault *process_fault(void)
{
    static struct fault *shared = MAP_FAILED;
    if (shared == MAP_FAILED)
        shared =
            mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return shared == MAP_FAILED ? NULL : memset(shared, 0, sizeof *shared);
}

/* Returns `rc`. */
static int blame(const struct process_plan *plan, const char *part, int rc)
{
    if (plan->fault && rc < 0)
        *plan->fault = (struct fault){ part, -rc };
    return rc;
}

static rlim_t lowered(rlim_t limit, int64_t asked, int64_t times)
{
    rlim_t product;
    return asked == NONE || __builtin_mul_overflow(asked, times, &product) ? limit
                                                                           : MIN(limit, product);
}

/* None is raised past the hard limit that the node itself has. */
static void apply_ulimits(const struct launch *launch)
{
    VEC_EACH(asked, &launch->request.ulimits) {
        int resource = (int)ulimit_resource(asked->name);
        int64_t times = asked->scaled ? MAX(launch_share(launch)->processes, 1) : 1;
        struct rlimit limit;
        if (getrlimit(resource, &limit) < 0)
            continue;
        limit.rlim_max = lowered(limit.rlim_max, asked->hard, times);
        limit.rlim_cur = lowered(limit.rlim_max, asked->soft, times);
        /* Taken as a size, the C library would give each thread a stack that large. */
        if (resource == RLIMIT_STACK && (int64_t)limit.rlim_cur >= LARGEST_STACK_BYTES)
            limit.rlim_cur = limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

/* Makes the TMPDIR that the job has chosen, which on this node may be missing. */
static void settle_tmpdir(const char *fallback)
{
    const char *chosen = getenv("TMPDIR");
    if (!chosen || str_equal(chosen, fallback))
        return;
    AUTO(free) char *inside = xasprintf("%s/.", chosen);
    if ((mkdir(chosen, 0700) == 0 || errno == EEXIST) && access(inside, W_OK | X_OK) == 0)
        return;
    dprintf(STDERR_FILENO, "berth: warning: TMPDIR is %s, since %s cannot be used: %s\n", fallback,
            chosen, strerror(errno));
    setenv("TMPDIR", fallback, true);
}

static int fail_to_run(const char *program, struct error *err)
{
    int number = errno;
    const char *advice = "";
    if (number == ENOENT && !strchr(program, '/') && access(program, F_OK) == 0)
        advice = "; for the one in its folder, put ./ before the name";
    else if (number == ENOENT && *program != '/' && strchr(program, ' '))
        advice = "; for a line that a shell is to read, put sh -c before it";
    return fail(err, -number, "%s%s",
                phrase_of(ended_cannot_run, .program = program, .detail = strerror(number)).text,
                advice);
}

/* Only the message reaches the user, so the fix goes into it. */
static int check_script(char *const *command, struct error *err)
{
    struct error cause;
    int rc = script_check_command(command, ".", getenv("PATH"), &cause);
    return rc < 0 ? fail(err, rc, "%s; %s", cause.message, cause.hint) : 0;
}

void process_plan_tell_pid(struct process_plan *plan, struct strv *env, const char *variable)
{
    env_set(env, variable, "%d", INT_MAX);
    plan->pid_digits = (char *)env_get(env, variable);
}

static void write_digits(char *text, pid_t number)
{
    size_t count = 0;
    for (pid_t rest = number; rest; rest /= 10)
        count++;
    for (text[count] = '\0'; count; number /= 10)
        text[--count] = (char)('0' + number % 10);
}

/* In the child. Unless it runs the program, it returns the exit status. Each page that it touches
 * costs a fault, so on its usual path it neither allocates nor formats. */
static int become(const struct process_plan *plan, pid_t supervisor, bool is_in_cgroup,
                  struct error *err)
{
    setsid();
    if ((!is_in_cgroup && job_cgroup_enter(plan->cgroup, err) < 0) ||
        (plan->affinity && affinity_apply(plan->affinity, err) < 0) ||
        (plan->before && blame(plan, NULL, plan->before(plan->context, err)) < 0) ||
        (plan->account && account_become(plan->account, plan->group, err) < 0))
        return EXIT_CANNOT_RUN;
    /* Nobody would enforce its limits or report its end. A change of user clears this. */
    prctl(PR_SET_PDEATHSIG, plan->outlives_supervisor ? 0 : SIGKILL);
    if (getppid() != supervisor)
        kill(getpid(), SIGKILL);
    umask(plan->umask);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (chdir(plan->folder) < 0) {
        blame(plan, FAULT_FOLDER, fail_errno(err, "cannot enter the folder %s", plan->folder));
        return EXIT_CANNOT_RUN;
    }
    if (plan->check_outputs &&
        blame(plan, FAULT_OUTPUT, plan->check_outputs(plan->limited, err)) < 0)
        return EXIT_CANNOT_RUN;
    for (int stream = 0; stream < 3; stream++) {
        int fd = blame(plan, stream ? FAULT_OUTPUT : FAULT_INPUT, open_stream(plan, stream, err));
        if (fd >= 0 && dup2(fd, stream) < 0)
            fd = fail_errno(err, "cannot set up its streams");
        if (fd < 0)
            return EXIT_CANNOT_RUN;
    }
    if (plan->passed)
        fcntl(plan->passed, F_SETFD, 0);
    if (plan->terminal)
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    struct rlimit files;
    if (plan->open_files && getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ plan->open_files, files.rlim_max });
    if (plan->limited)
        apply_ulimits(plan->limited);
    if (plan->work) {
        int rc = blame(plan, NULL, plan->work(plan->context, err));
        return rc < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    if (plan->pid_digits)
        write_digits(plan->pid_digits, getpid());
    environ = plan->environment->items;
    if (plan->warning)
        dprintf(STDERR_FILENO, "berth: warning: %s\n", plan->warning);
    if (plan->fallback_tmpdir)
        settle_tmpdir(plan->fallback_tmpdir);
    if (plan->limited && blame(plan, FAULT_PROGRAM, check_script(plan->command->items, err)) < 0)
        return EXIT_CANNOT_RUN;
    execvp(plan->command->items[0], plan->command->items);
    int rc = blame(plan, FAULT_PROGRAM, fail_to_run(plan->command->items[0], err));
    return rc == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

pid_t process_start(const struct process_plan *plan, int *report, struct error *err)
{
    assert(plan->work || (plan->command && plan->environment));
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return fail_errno(err, "cannot start a process");
    AUTO(fd) int reading = ends[0], writing = ends[1];
    /* With its groups at hand, the child calls nothing that relies on fork() having made it. */
    bool is_in_cgroup = false, is_simple = plan->account && plan->account->groups &&
                                           !plan->before && !plan->work && !plan->check_outputs;
    pid_t supervisor = getpid();
    pid_t pid = is_simple ? job_cgroup_fork(plan->cgroup, &is_in_cgroup) : fork();
    if (pid < 0)
        return fail_errno(err, "cannot start a process");
    if (pid == 0) {
        int status = become(plan, supervisor, is_in_cgroup, err);
        if (status)
            fd_write_all(writing, err->message, strlen(err->message));
        _exit(status);
    }
    *report = fd_take(&reading);
    return pid;
}

void process_plan_close(struct process_plan *plan)
{
    for (int stream = 0; stream < 3; stream++)
        fd_cleanup(&plan->fds[stream]);
    if (plan->passed)
        close(plan->passed);
    plan->passed = 0;
}

int process_exit_code(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
