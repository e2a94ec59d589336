#include "cuda_process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The same in every process, so that finding it takes one look. */
enum { STATE_FD = 900 };

static const char file_name[] = "cuda-stand-in";

static struct cuda_process *map(int fd)
{
    void *memory =
        mmap(NULL, sizeof(struct cuda_process), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        abort();
    close(fd);
    return memory;
}

struct cuda_process *cuda_process_begin(void)
{
    int fd = memfd_create(file_name, 0);
    if (ftruncate(fd, sizeof(struct cuda_process)) < 0 || dup3(fd, STATE_FD, O_CLOEXEC) < 0)
        abort();
    struct cuda_process *own = map(fd);
    own->pid = getpid();
    snprintf(own->root, sizeof own->root, "%s", getenv("BERTH_GPU_ROOT") ?: "");
    return own;
}

/* The last word of a line of /proc/PID/status, or "". */
static const char *status_of(int pid, const char *key)
{
    static char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", pid);
    FILE *file = fopen(line, "re");
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    if (file)
        fclose(file);
    return found ? strrchr(line, '\t') + 1 : "";
}

bool cuda_process_is_stopped(int pid)
{
    return *status_of(pid, "State:") == 'T';
}

int cuda_process_find(int pid, struct cuda_process **ret)
{
    char path[64], target[64] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, STATE_FD);
    if (readlink(path, target, sizeof target - 1) < 0)
        return errno == EACCES ? EACCES : ENOENT;
    int fd = strstr(target, file_name) ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return ENOENT;
    *ret = map(fd);
    if ((*ret)->pid == strtol(status_of(pid, "NSpid:"), NULL, 10))
        return 0;
    munmap(*ret, sizeof **ret);
    return ENOENT;
}

unsigned long long cuda_processes_on(const char *uuid, cuda_visitor *visit, void *context)
{
    unsigned long long sum = 0;
    DIR *proc = opendir("/proc");
    for (const struct dirent *entry; proc && (entry = readdir(proc));) {
        int pid = (int)strtol(entry->d_name, NULL, 10);
        struct cuda_process *it;
        if (!pid || cuda_process_find(pid, &it) != 0)
            continue;
        bool is_here = strcmp(it->uuid, uuid) == 0 && it->state != CUDA_CHECKPOINTED &&
                       strcmp(it->root, getenv("BERTH_GPU_ROOT") ?: "") == 0;
        sum += is_here ? it->bytes : 0;
        if (is_here && visit)
            visit(context, pid, it->bytes);
        munmap(it, sizeof *it);
    }
    if (proc)
        closedir(proc);
    return sum;
}
