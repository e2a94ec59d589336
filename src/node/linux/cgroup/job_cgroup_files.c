/* The files of a job's cgroup that are used for every job, and so are held open. `cgroup.procs` is
 * not one of them: v1 would answer with the list that it made for the last read. */
#include <fcntl.h>
#include <unistd.h>

#include "base/units.h"
#include "node/held_files.h"
#include "node/linux/cgroup/confinement.h"

int job_cgroup_file(const struct job_cgroup *job, enum control control, const char *name, int flags)
{
    char *const *folder = &job->cgroups.folders[control];
    errno = ENOENT;
    return *folder ? held_file(folder, *folder, name, flags) : -1;
}

void job_cgroup_close_files(const struct job_cgroup *job)
{
    for (enum control control = 0; control < CONTROL_COUNT; control++)
        held_files_close(&job->cgroups.folders[control]);
}

const char *job_cgroup_text(const struct job_cgroup *job, enum control control, const char *name)
{
    static char text[4 * KIB];
    /* Which files a cgroup has depends on the kernel, so callers expect some to be missing. */
    int fd = job_cgroup_file(job, control, name, O_RDONLY);
    ssize_t got = fd < 0 ? 0 : pread(fd, text, sizeof text - 1, 0);
    text[MAX(got, 0)] = '\0';
    return text;
}

int64_t job_cgroup_number(const struct job_cgroup *job, enum control control, const char *name)
{
    return cgroup_number(job_cgroup_text(job, control, name));
}
