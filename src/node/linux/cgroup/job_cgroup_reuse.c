/* Passing a job's cgroups on to the next job. Only v1 can do that truly, since v2 can neither
 * rename a cgroup nor set its CPU time back; and v1, with a cgroup in each hierarchy, has the most
 * to gain. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "node/linux/cgroup/confinement.h"

/* The kernel charges memory in batches, and keeps some of its own objects for a while. More than
 * that is what the job has left, such as cached files, and would count against the next one. */
static const int64_t most_left_bytes = MIB;

/* The kernel would not let such a one give up its cores. */
static bool has_children(const struct job_cgroup *job)
{
    struct stat info;
    return fstat(job_cgroup_file(job, CONTROL_CORES, ".", O_PATH), &info) == 0 && info.st_nlink > 2;
}

bool job_cgroup_is_reusable(const struct job_cgroup *job)
{
    if (!job || job->cgroups.unified || job->ran_out || !job->limits || has_children(job))
        return false;
    const char *events = job_cgroup_text(job, CONTROL_MEMORY, "memory.oom_control");
    return cgroup_field(events, "oom_kill") <= 0 &&
           job_cgroup_number(job, CONTROL_MEMORY, "memory.usage_in_bytes") <= most_left_bytes;
}

static char *sibling_of(const char *path, const char *name)
{
    return xasprintf("%.*s%s", (int)(path_name(path) - path), path, name);
}

bool job_cgroup_rename(struct job_cgroup *job, const char *name, bool (*allow)(const char *path))
{
    char **folders = job->cgroups.folders;
    for (enum control control = 0; control < CONTROL_COUNT; control++) {
        if (!folders[control] || str_equal(path_name(folders[control]), name))
            continue;
        AUTO(free) char *from = xstrdup(folders[control]), *to = sibling_of(from, name);
        int home = job_cgroup_file(job, control, "..", O_PATH);
        if ((allow && !allow(to)) || renameat(home, path_name(from), home, name) < 0)
            return false;
        /* Controls may share a hierarchy. */
        for (enum control other = control; other < CONTROL_COUNT; other++)
            if (str_equal(folders[other], from))
                str_set(&folders[other], to);
    }
    return true;
}

bool job_cgroup_reset(const struct job_cgroup *job)
{
    static const struct {
        enum control control;
        const char *file;
    } counters[] = {
        { CONTROL_MEMORY, "memory.max_usage_in_bytes" },
        { CONTROL_MEMORY, "memory.memsw.max_usage_in_bytes" },
        { CONTROL_CPU_TIME, "cpuacct.usage" },
    };
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        int fd = job_cgroup_file(job, counters[i].control, counters[i].file, O_WRONLY);
        /* A control may not be in use, and a kernel that does not count swap lacks the second. */
        if (fd < 0 ? errno != ENOENT : write(fd, "0", 1) < 0)
            return false;
    }
    return true;
}
