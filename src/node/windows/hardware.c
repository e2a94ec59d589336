#include "base/units.h"
#include "base/windows/native.h"
#include "node/system.h"

void hardware_probe(struct hardware *hardware)
{
    MEMORYSTATUSEX memory = { sizeof memory };
    GlobalMemoryStatusEx(&memory);
    hardware->cpus = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    hardware->memory_bytes = (int64_t)memory.ullTotalPhys / MIB * MIB;
    hardware->arch = xstrdup("x86_64");
    hardware->system = xstrdup("windows");
    hardware->version = xstrdup(BERTH_VERSION);
}
