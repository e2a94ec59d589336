#include "node/linux/supervisor/sleep/apart.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void *apart_share(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    return memory;
}

void apart_unshare(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}

void apart_die_with(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
}

pid_t apart_fork(void)
{
    pid_t parent = getpid(), pid = fork();
    if (pid == 0) {
        /* While the FIFO for orders is open, the node takes the supervisor to be alive. */
        closefrom(STDERR_FILENO + 1);
        apart_die_with(parent);
    }
    return pid;
}

int apart_await(pid_t pid)
{
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return -EINTR;
    if (WIFEXITED(status))
        return WEXITSTATUS(status) == 0 ? 0 : -EINTR;
    return WTERMSIG(status) == SIGALRM ? -ETIME : -EINTR;
}
