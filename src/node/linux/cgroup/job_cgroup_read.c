/* What a job's cgroup has used, and whether it has run out of memory. */
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "node/linux/cgroup/confinement.h"

/* v1's alarm sounds just before the kill. Acting sooner would end the job by another signal. */
static const int64_t kill_patience_ms = 200;

static const struct memory_names {
    const char *current, *peak, *events;
    const char *active_cache, *inactive_cache; /* in memory.stat */
} memory_names[] = {
    [false] = { "memory.usage_in_bytes", "memory.max_usage_in_bytes", "memory.oom_control",
                "total_active_file", "total_inactive_file" },
    [true] = { "memory.current", "memory.peak", "memory.events", "active_file", "inactive_file" },
};

void job_cgroup_open_alarm(struct job_cgroup *job)
{
    const char *folder = job->cgroups.folders[CONTROL_MEMORY];
    if (!folder)
        return;
    AUTO(free) char *path = path_join(folder, memory_names[job->cgroups.unified].events);
    AUTO(fd) int events = open(path, O_RDONLY | O_CLOEXEC);
    if (job->cgroups.unified) {
        job->alarm = fd_take(&events);
        return;
    }
    job->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    /* Without the alarm, a kill is still found when the job ends. */
    cgroup_write(folder, "cgroup.event_control", &(struct error){ 0 }, "%d %d", job->alarm, events);
}

int job_cgroup_alarm(const struct job_cgroup *job, short *events)
{
    /* A file of v2 is always readable, and flags a change as urgent data. */
    *events = job && job->cgroups.unified ? POLLPRI : POLLIN;
    return job ? job->alarm : -1;
}

/* "oom_kill" alone also counts the victims of a whole machine that has run out. */
static bool ran_out_v2(const struct job_cgroup *job)
{
    char text[KIB] = "";
    return pread(job->alarm, text, sizeof text - 1, 0) > 0 && cgroup_field(text, "oom") > 0 &&
           cgroup_field(text, "oom_kill") > 0;
}

static bool has_victim_v1(const struct job_cgroup *job)
{
    return cgroup_field(job_cgroup_text(job, CONTROL_MEMORY, "memory.oom_control"), "oom_kill") > 0;
}

/* Only the alarm tells of a kill in a container's cgroup. It also sounds when a cgroup above runs
 * out, and then this one has not reached its limit. */
static bool ran_out_v1(struct job_cgroup *job)
{
    bool sounded = eventfd_read(job->alarm, &(eventfd_t){ 0 }) == 0;
    int64_t peak_bytes = job_cgroup_number(job, CONTROL_MEMORY, memory_names[false].peak);
    if (peak_bytes < job->memory_limit_bytes - MIB)
        return false;
    for (int64_t waited_ms = 0; sounded && waited_ms < kill_patience_ms && !has_victim_v1(job);
         waited_ms++)
        clock_sleep_ms(1);
    return sounded || has_victim_v1(job);
}

bool job_cgroup_is_out_of_memory(struct job_cgroup *job)
{
    if (!job || !job->cgroups.folders[CONTROL_MEMORY])
        return false;
    job->ran_out = (job->cgroups.unified ? ran_out_v2(job) : ran_out_v1(job)) || job->ran_out;
    return job->ran_out;
}

static void read_memory(const struct job_cgroup *job, struct usage_reading *reading)
{
    const struct memory_names *names = &memory_names[job->cgroups.unified];
    const char *stat = job_cgroup_text(job, CONTROL_MEMORY, "memory.stat");
    int64_t cache = MAX(cgroup_field(stat, names->active_cache), 0) +
                    MAX(cgroup_field(stat, names->inactive_cache), 0);
    int64_t current = job_cgroup_number(job, CONTROL_MEMORY, names->current);
    int64_t peak = job_cgroup_number(job, CONTROL_MEMORY, names->peak);
    if (current != NONE)
        reading->memory_bytes = MAX(current - cache, 0);
    /* The kernel's peak counts the cache, of which only the present size is known. */
    if (peak != NONE)
        reading->peak_memory_bytes = job->ran_out ? peak : MAX(peak - cache, reading->memory_bytes);
}

static int64_t read_cpu_ms(const struct job_cgroup *job)
{
    if (!job->cgroups.unified) {
        int64_t used_ns = job_cgroup_number(job, CONTROL_CPU_TIME, "cpuacct.usage");
        return used_ns == NONE ? NONE : used_ns / 1000000;
    }
    const char *stat = job_cgroup_text(job, CONTROL_CPU_TIME, "cpu.stat");
    int64_t used_us = cgroup_field(stat, "usage_usec");
    return used_us == NONE ? NONE : used_us / 1000;
}

static int64_t read_system_cpu_ms(const struct job_cgroup *job)
{
    bool unified = job->cgroups.unified;
    const char *stat =
        job_cgroup_text(job, CONTROL_CPU_TIME, unified ? "cpu.stat" : "cpuacct.stat");
    int64_t used = cgroup_field(stat, unified ? "system_usec" : "system");
    if (used == NONE)
        return NONE;
    return unified ? used / 1000 : used * 1000 / sysconf(_SC_CLK_TCK);
}

struct usage_reading job_cgroup_read(const struct job_cgroup *job)
{
    struct usage_reading reading = { job ? read_cpu_ms(job) : NONE, NONE, NONE, NONE };
    if (job && reading.cpu_ms != NONE)
        reading.system_cpu_ms = read_system_cpu_ms(job);
    if (job && job->cgroups.folders[CONTROL_MEMORY])
        read_memory(job, &reading);
    return reading;
}
