#include "base/units.h"
#include "base/windows/native.h"
#include "model/hardware/abilities.h"
#include "node/system.h"

/* Of cores, or of packages; 0 if the system does not say. */
static int64_t count_related(LOGICAL_PROCESSOR_RELATIONSHIP kind)
{
    DWORD length = 0;
    GetLogicalProcessorInformationEx(kind, NULL, &length);
    AUTO(free) char *records = xcalloc(length + 1, 1);
    if (!GetLogicalProcessorInformationEx(kind, (void *)records, &length))
        return 0;
    int64_t count = 0;
    for (DWORD at = 0; at < length; count++)
        at += ((SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX *)(records + at))->Size;
    return count;
}

void hardware_probe(struct hardware *hardware)
{
    MEMORYSTATUSEX memory = { sizeof memory };
    GlobalMemoryStatusEx(&memory);
    hardware->cpus = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    int64_t cores = count_related(RelationProcessorCore);
    hardware->sockets = count_related(RelationProcessorPackage);
    hardware->threads_per_core = cores && hardware->cpus % cores == 0 ? hardware->cpus / cores : 1;
    hardware->memory_bytes = (int64_t)memory.ullTotalPhys / MIB * MIB;
    hardware->arch = xstrdup("x86_64");
    hardware->system = xstrdup("windows");
    hardware->version = xstrdup(BERTH_VERSION);
    strv_add(&hardware->abilities, ABILITY_TRANSFER_RULES);
}

static int64_t ticks_of(FILETIME time)
{
    return (int64_t)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime);
}

/* Windows keeps no load average. This is how many CPUs were busy since the last call. */
static int64_t read_load_milli(void)
{
    static int64_t last_idle, last_total;
    FILETIME idle, kernel, user; /* the kernel's time includes the idle time */
    if (!GetSystemTimes(&idle, &kernel, &user))
        return NONE;
    int64_t idle_ticks = ticks_of(idle) - last_idle;
    int64_t total_ticks = ticks_of(kernel) + ticks_of(user) - last_total;
    if (total_ticks <= 0)
        return NONE;
    last_idle += idle_ticks;
    last_total += total_ticks;
    double busy = MAX(1 - (double)idle_ticks / (double)total_ticks, 0);
    return (int64_t)(busy * GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) * 100 + 0.5) * 10;
}

struct node_readings hardware_read(void)
{
    struct node_readings readings = NO_READINGS;
    readings.load_milli = read_load_milli();
    MEMORYSTATUSEX memory = { sizeof memory };
    if (GlobalMemoryStatusEx(&memory)) {
        readings.memory_free_bytes = (int64_t)memory.ullAvailPhys;
        readings.memory_used_bytes = (int64_t)(memory.ullTotalPhys - memory.ullAvailPhys);
    }
    return readings;
}
