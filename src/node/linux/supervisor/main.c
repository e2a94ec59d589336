/* Takes requests from berth-node on stdin, and finds or forks a process for each. It ends when
 * berth-node does. */
#include <err.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "model/provider.h"
#include "node/linux/fd_message.h"
#include "node/linux/supervisor/errand/errand.h"
#include "node/linux/supervisor/pool.h"
#include "node/linux/supervisor/slot.h"
#include "node/linux/supervisor/ssh/ssh.h"
#include "node/linux/supervisor/step/step.h"

/* Programs that close every possible descriptor crawl above this, and data loaders fail far below.
 */
static const rlim_t open_files_for_jobs = 65536;

/* The name of an attempt or of a step, or the JSON of an errand. */
static char request[64 * KIB];

static bool is_attempt(void)
{
    return attempt_name_parse(request, &(int64_t){ 0 }, &(int64_t){ 0 });
}

static void supervise_in_turn(const struct place *place, const struct supervisor_pool *pool,
                              int fds[2])
{
    for (bool is_in_a_run = false; supervise(place, request, fds[0], fds[1], is_in_a_run);) {
        is_in_a_run = supervisor_pool_wait(pool, request, sizeof request, fds);
        if (is_in_a_run)
            continue;
        slot_empty();
        if (!supervisor_pool_be_spare(pool, request, sizeof request, fds))
            return;
    }
    slot_empty();
}

static _Noreturn void serve(const struct place *place, struct supervisor_pool pool, int fds[2])
{
    /* The other cluster may know a pilot only by its process group, and nothing may outlive it. */
    if (getenv(PILOT_VARIABLE))
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    setsid();
    signal(SIGCHLD, SIG_DFL);
    /* While anyone holds these open, nobody can tell that the launcher has died. */
    dup2(STDERR_FILENO, STDIN_FILENO);
    fd_cleanup(&pool.front);
    if (request[0] == '{')
        errand_run(place, json_loads(request, 0, NULL), fds[0]);
    else if (!is_attempt())
        step_serve(place, request, fds[0], fds[1]);
    else
        supervise_in_turn(place, &pool, fds);
    _exit(0);
}

/* InfiniBand's buffers must be locked in memory, and a login allows a few megabytes of that. What
 * is locked counts towards the job's memory like the rest. Only root can raise the hard limit. */
static void allow_locked_memory(void)
{
    struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
    if (setrlimit(RLIMIT_MEMLOCK, &limit) < 0 && getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static void prepare(void)
{
    /* Whatever berth-node was started under, jobs start with every signal at its default. The
     * C library will not reset the two that posix_spawn() leaves ignored, so this asks the kernel.
     */
    static const char default_action[64];
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, (size_t)NSIG / 8);
    signal(SIGCHLD, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    umask(022);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){ MIN(files.rlim_max, open_files_for_jobs), files.rlim_max });
    allow_locked_memory();
    /* Loads the name service's modules once, instead of in every fork. */
    getpwuid(geteuid());
    getgrouplist("root", 0, &(gid_t){ 0 }, &(int){ 1 });
    json_object_seed(0);
}

/* When requests have ceased, it clears away the slots of any supervisors that were killed. */
static bool await_request(int fds[2])
{
    struct pollfd node = { STDIN_FILENO, POLLIN };
    while (poll(&node, 1, 2 * SLOT_LONGEST_JOB_MS) == 0 && slots_sweep())
        continue;
    return fd_message_receive(STDIN_FILENO, request, sizeof request, fds);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "only berth-node has a use for this program");
    if (str_equal(argv[1], SSH_SESSION_OPTION)) {
        struct error err = { 0 };
        ssh_session_run(argv[2], &err);
        error_print("berth", &err);
        return EXIT_FAILURE;
    }
    AUTO(free) char *bin = system_installed_path("bin");
    AUTO(free) char *prefix = path_parent(bin);
    struct place place = { argv[1], argv[2], prefix };
    prepare();
    slots_sweep();
    struct supervisor_pool pool = supervisor_pool_open();
    for (int fds[2]; await_request(fds);) {
        if (fds[0] >= 0 && !(is_attempt() && supervisor_pool_hand_over(&pool, request, fds)) &&
            fork() == 0)
            serve(&place, pool, fds);
        explicit_bzero(request, strlen(request)); /* it may hold a password */
        fd_cleanup(&fds[0]);
        fd_cleanup(&fds[1]);
    }
    return 0;
}
