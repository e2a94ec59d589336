#include "node/linux/descendants.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

struct parentage {
    pid_t pid, parent;
};

static pid_t parent_of(const char *pid)
{
    char text[512] = "";
    AUTO(fd) int fd = open(format_label("/proc/%s/stat", pid).text, O_RDONLY | O_CLOEXEC);
    /* The name before this is in brackets, and may itself hold any. */
    const char *end = read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    return end && strlen(end) > 4 ? (pid_t)strtol(end + 4, NULL, 10) : 0;
}

void descendants_list_all(const pid_list *ancestors, pid_list *pids)
{
    AUTO(vec) VEC(struct parentage) everyone = { 0 };
    DIR *proc = opendir("/proc");
    for (const struct dirent *entry; proc && (entry = readdir(proc));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            VEC_PUSH(&everyone, (struct parentage){ (pid_t)strtol(entry->d_name, NULL, 10),
                                                    parent_of(entry->d_name) });
    if (proc)
        closedir(proc);
    AUTO(vec) VEC(pid_t) ours = { 0 };
    VEC_EACH(ancestor, ancestors)
        VEC_PUSH(&ours, *ancestor);
    for (size_t i = 0; i < ours.count && pids->count <= everyone.count; i++) {
        VEC_EACH(each, &everyone) {
            if (each->parent != ours.items[i])
                continue;
            VEC_PUSH(pids, each->pid);
            VEC_PUSH(&ours, each->pid);
        }
    }
}

void descendants_list(pid_t ancestor, pid_list *pids)
{
    descendants_list_all(&(pid_list){ &ancestor, 1 }, pids);
}

void descendants_signal(int signal)
{
    AUTO(vec) pid_list pids = { 0 };
    descendants_list(getpid(), &pids);
    VEC_EACH(pid, &pids)
        kill(*pid, signal);
}

struct process_use descendants_use(void)
{
    struct rusage use = { 0 };
    struct timeval total;
    getrusage(RUSAGE_CHILDREN, &use);
    timeradd(&use.ru_utime, &use.ru_stime, &total);
    return (struct process_use){ total.tv_sec * INT64_C(1000) + total.tv_usec / 1000,
                                 use.ru_maxrss * KIB,
                                 use.ru_stime.tv_sec * INT64_C(1000) +
                                     use.ru_stime.tv_usec / 1000 };
}
