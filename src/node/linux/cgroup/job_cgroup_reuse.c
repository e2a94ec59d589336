/* Passing a job's cgroups on to the next job. Only v1 can do that truly, since v2 can neither
 * rename a cgroup nor set its CPU time back; and v1, with a cgroup in each hierarchy, has the most
 * to gain. */
#include <stdio.h>

#include "base/file.h"
#include "base/units.h"
#include "node/linux/cgroup/confinement.h"

/* The kernel charges memory in batches, and keeps some of its own objects for a while. More than
 * that is what the job has left, such as cached files, and would count against the next one. */
static const int64_t most_left_bytes = MIB;

bool job_cgroup_is_reusable(const struct job_cgroup *job)
{
    if (!job || job->cgroups.unified || job->ran_out || !job->limits)
        return false;
    const char *memory = job->cgroups.folders[CONTROL_MEMORY];
    AUTO(free) char *events = cgroup_read(memory, "memory.oom_control");
    return cgroup_field(events, "oom_kill") <= 0 &&
           cgroup_number(memory, "memory.usage_in_bytes") <= most_left_bytes;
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
        if ((allow && !allow(to)) || rename(from, to) < 0)
            return false;
        /* Controls may share a hierarchy. */
        for (enum control other = control; other < CONTROL_COUNT; other++)
            if (str_equal(folders[other], from))
                str_set(&folders[other], to);
    }
    return true;
}

int job_cgroup_reset(const struct job_cgroup *job, struct error *err)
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
        const char *folder = job->cgroups.folders[counters[i].control];
        int rc = folder ? cgroup_write(folder, counters[i].file, err, "0") : 0;
        /* A kernel that does not count swap lacks the second. */
        TRY(rc == -ENOENT && i == 1 ? 0 : rc);
    }
    return 0;
}
