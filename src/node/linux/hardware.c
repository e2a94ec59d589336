#include <sched.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "model/transfer/urls.h"
#include "node/linux/machine.h"
#include "node/linux/runtimes.h"
#include "node/system.h"

static int64_t count_cpus(void)
{
    cpu_set_t allowed[8]; /* room for 8,192 */
    if (sched_getaffinity(0, sizeof allowed, allowed) < 0)
        return sysconf(_SC_NPROCESSORS_ONLN);
    return CPU_COUNT_S(sizeof allowed, allowed);
}

static void find_url_programs(struct strv *found)
{
    AUTO(strv) struct strv names = { 0 };
    url_list_programs(&names);
    VEC_EACH(name, &names) {
        AUTO(free) char *path = runtimes_find_program(*name);
        if (path)
            strv_add(found, *name);
    }
}

void hardware_probe(struct hardware *hardware)
{
    struct utsname names;
    struct sysinfo memory;
    uname(&names);
    sysinfo(&memory);
    hardware->cpus = count_cpus();
    hardware->memory_bytes = (int64_t)memory.totalram * memory.mem_unit / MIB * MIB;
    hardware->arch = xstrdup(names.machine);
    hardware->system = xstrdup("linux");
    hardware->version = xstrdup(BERTH_VERSION);
    hardware->only_user = geteuid() == 0 ? NULL : system_user_name(geteuid());
    machine_probe(&hardware->machine);
    find_url_programs(&hardware->url_programs);
}

/* `name` is a line's start, such as "MemTotal:". */
static int64_t bytes_in_meminfo(const struct buf *meminfo, const char *name)
{
    const char *line = strstr(buf_text(meminfo), name);
    return line ? strtoll(line + strlen(name), NULL, 10) * KIB : NONE;
}

struct node_readings hardware_read(void)
{
    struct node_readings readings = NO_READINGS;
    double loads[3];
    int64_t *const averages[] = { &readings.load_milli, &readings.load_5m_milli,
                                  &readings.load_15m_milli };
    bool has_loads = getloadavg(loads, COUNT_OF(loads)) == COUNT_OF(loads);
    for (size_t i = 0; has_loads && i < COUNT_OF(loads); i++)
        *averages[i] = (int64_t)(loads[i] * 100 + 0.5) * 10;
    AUTO(buf) struct buf meminfo = { 0 };
    if (file_read("/proc/meminfo", 64 * KIB, &meminfo, &(struct error){ 0 }) < 0)
        return readings;
    int64_t total_bytes = bytes_in_meminfo(&meminfo, "MemTotal:");
    readings.memory_free_bytes = bytes_in_meminfo(&meminfo, "MemAvailable:");
    if (readings.memory_free_bytes != NONE)
        readings.memory_used_bytes = MAX(total_bytes - readings.memory_free_bytes, 0);
    readings.swap_bytes = bytes_in_meminfo(&meminfo, "SwapTotal:");
    if (readings.swap_bytes != NONE)
        readings.swap_used_bytes =
            MAX(readings.swap_bytes - bytes_in_meminfo(&meminfo, "SwapFree:"), 0);
    return readings;
}
