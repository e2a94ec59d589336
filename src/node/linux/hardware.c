#include <sched.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/system.h"
#include "node/system.h"

static int64_t count_cpus(void)
{
    cpu_set_t allowed[8]; /* room for 8,192 */
    if (sched_getaffinity(0, sizeof allowed, allowed) < 0)
        return sysconf(_SC_NPROCESSORS_ONLN);
    return CPU_COUNT_S(sizeof allowed, allowed);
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
}
