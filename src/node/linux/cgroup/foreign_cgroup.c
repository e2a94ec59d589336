#include "node/linux/cgroup/foreign_cgroup.h"

#include "base/text.h"
#include "base/units.h"
#include "node/linux/cgroup/confinement.h"

bool job_cgroup_has_process(const struct job_cgroup *job, pid_t pid)
{
    AUTO(vec) pid_list pids = { 0 };
    if (job && job->cgroups.folders[CONTROL_MEMORY])
        cgroup_list_pids(job->cgroups.folders[CONTROL_MEMORY], true, &pids);
    VEC_EACH(each, &pids)
        if (*each == pid)
            return true;
    return false;
}

/* On v1, the place that the memory hierarchy gives; a runtime uses the same in the others. */
static char *path_of(pid_t pid)
{
    AUTO(free) char *lines = cgroup_read(format_label("/proc/%d", pid).text, "cgroup");
    const char *unified = NULL;
    for (char *rest = lines, *line; (line = text_next_line(&rest));) {
        if (strstr(line, ":memory:"))
            return xstrdup(strchr(line, '/'));
        unified = str_after(line, "0::") ?: unified;
    }
    return xstrdup(unified);
}

struct job_cgroup *job_cgroup_of_process(pid_t pid, const char *mark, int64_t memory_limit_bytes)
{
    struct job_cgroup *job = NEW(struct job_cgroup);
    *job = (struct job_cgroup){ .memory_limit_bytes = memory_limit_bytes, .alarm = -1 };
    AUTO(free) char *path = path_of(pid);
    /* Cgroups that cannot be found leave the container unmeasured, and it runs all the same. */
    if (path && strstr(path, mark) &&
        cgroups_locate(path, &job->cgroups, &(struct error){ 0 }) == 0)
        job_cgroup_open_alarm(job);
    return job;
}

char *job_cgroup_cpus(const struct job_cgroup *job)
{
    return cgroup_read(job ? job->cgroups.folders[CONTROL_CORES] : NULL, "cpuset.cpus");
}
