/* Takes requests from berth-node on stdin, and forks for each. It ends when berth-node does. */
#include <err.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "node/linux/supervisor/errand.h"

/* Programs that close every possible descriptor crawl above this, and data loaders fail far below.
 */
static const rlim_t open_files_for_jobs = 65536;

/* A request is an attempt's name, or the JSON of an errand. */
static bool receive(char *text, size_t size, int fds[2])
{
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(2 * sizeof(int))];
    struct msghdr message = { .msg_iov = &(struct iovec){ text, size - 1 },
                              .msg_iovlen = 1,
                              .msg_control = space,
                              .msg_controllen = sizeof space };
    ssize_t got = recvmsg(STDIN_FILENO, &message, MSG_CMSG_CLOEXEC);
    if (got <= 0)
        return false;
    text[got] = '\0';
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    fds[0] = fds[1] = -1;
    if (header)
        memcpy(fds, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
    return true;
}

static _Noreturn void serve(const struct place *place, const char *request, const int fds[2])
{
    setsid();
    signal(SIGCHLD, SIG_DFL);
    /* While anyone holds this open, berth-node cannot tell that its launcher has died. */
    dup2(STDERR_FILENO, STDIN_FILENO);
    if (request[0] == '{')
        errand_run(place, json_loads(request, 0, NULL), fds[0]);
    else
        supervise(place, request, fds[0], fds[1]);
    _exit(0);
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
    /* Loads the name service's modules once, instead of in every fork. */
    getpwuid(geteuid());
    getgrouplist("root", 0, &(gid_t){ 0 }, &(int){ 1 });
    json_object_seed(0);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "only berth-node has a use for this program");
    AUTO(free) char *bin = system_installed_path("bin");
    AUTO(free) char *prefix = path_parent(bin);
    struct place place = { argv[1], argv[2], prefix };
    prepare();
    static char request[64 * KIB];
    for (int fds[2]; receive(request, sizeof request, fds);) {
        if (fds[0] >= 0 && fork() == 0)
            serve(&place, request, fds);
        explicit_bzero(request, strlen(request)); /* it may hold a password */
        fd_cleanup(&fds[0]);
        fd_cleanup(&fds[1]);
    }
    return 0;
}
