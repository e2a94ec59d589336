/* What a cage has used, and whether it has run out of memory. */
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "node/linux/cage_site.h"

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

void cage_open_alarm(struct cage *cage)
{
    const char *folder = cage->cgroups.folders[CONTROL_MEMORY];
    if (!folder)
        return;
    AUTO(free) char *path = path_join(folder, memory_names[cage->cgroups.unified].events);
    AUTO(fd) int events = open(path, O_RDONLY | O_CLOEXEC);
    if (cage->cgroups.unified) {
        cage->alarm = fd_take(&events);
        return;
    }
    cage->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    cgroup_write(folder, "cgroup.event_control", &(struct error){ 0 }, "%d %d", cage->alarm,
                 events);
}

int cage_alarm(const struct cage *cage, short *events)
{
    /* A file of v2 is always readable, and flags a change as urgent data. */
    *events = cage && cage->cgroups.unified ? POLLPRI : POLLIN;
    return cage ? cage->alarm : -1;
}

/* "oom_kill" alone also counts the victims of a whole machine that has run out. */
static bool ran_out_v2(const struct cage *cage)
{
    char text[KIB] = "";
    return pread(cage->alarm, text, sizeof text - 1, 0) > 0 && cgroup_field(text, "oom") > 0 &&
           cgroup_field(text, "oom_kill") > 0;
}

static bool has_victim_v1(const struct cage *cage)
{
    AUTO(free) char *text =
        cgroup_read(cage->cgroups.folders[CONTROL_MEMORY], "memory.oom_control");
    return cgroup_field(text, "oom_kill") > 0;
}

/* Only the alarm tells of a kill in a container's cgroup. It also sounds when a cgroup above runs
 * out, and then this one has not reached its limit. */
static bool ran_out_v1(struct cage *cage)
{
    bool sounded = eventfd_read(cage->alarm, &(eventfd_t){ 0 }) == 0;
    int64_t peak_bytes =
        cgroup_number(cage->cgroups.folders[CONTROL_MEMORY], memory_names[false].peak);
    if (peak_bytes < cage->memory_limit_bytes - MIB)
        return false;
    for (int64_t waited_ms = 0; sounded && waited_ms < kill_patience_ms && !has_victim_v1(cage);
         waited_ms++)
        clock_sleep_ms(1);
    return sounded || has_victim_v1(cage);
}

bool cage_ran_out(struct cage *cage)
{
    if (!cage || !cage->cgroups.folders[CONTROL_MEMORY])
        return false;
    cage->ran_out = (cage->cgroups.unified ? ran_out_v2(cage) : ran_out_v1(cage)) || cage->ran_out;
    return cage->ran_out;
}

static void read_memory(const struct cage *cage, struct cage_reading *reading)
{
    const char *folder = cage->cgroups.folders[CONTROL_MEMORY];
    const struct memory_names *names = &memory_names[cage->cgroups.unified];
    AUTO(free) char *stat = cgroup_read(folder, "memory.stat");
    int64_t cache = MAX(cgroup_field(stat, names->active_cache), 0) +
                    MAX(cgroup_field(stat, names->inactive_cache), 0);
    int64_t current = cgroup_number(folder, names->current);
    int64_t peak = cgroup_number(folder, names->peak);
    if (current != NONE)
        reading->memory_bytes = MAX(current - cache, 0);
    /* The kernel's peak counts the cache, of which only the present size is known. */
    if (peak != NONE)
        reading->peak_memory_bytes =
            cage->ran_out ? peak : MAX(peak - cache, reading->memory_bytes);
}

static int64_t read_cpu_ms(const struct cage *cage)
{
    const char *folder = cage->cgroups.folders[CONTROL_CPU_TIME];
    if (!cage->cgroups.unified) {
        int64_t used_ns = cgroup_number(folder, "cpuacct.usage");
        return used_ns == NONE ? NONE : used_ns / 1000000;
    }
    AUTO(free) char *stat = cgroup_read(folder, "cpu.stat");
    int64_t used_us = cgroup_field(stat, "usage_usec");
    return used_us == NONE ? NONE : used_us / 1000;
}

struct cage_reading cage_read(const struct cage *cage)
{
    struct cage_reading reading = { cage ? read_cpu_ms(cage) : NONE, NONE, NONE };
    if (cage && cage->cgroups.folders[CONTROL_MEMORY])
        read_memory(cage, &reading);
    return reading;
}
