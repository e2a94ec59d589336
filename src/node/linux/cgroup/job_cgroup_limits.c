/* The limits that are set when a job's cgroup is made. */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/units.h"
#include "node/linux/cgroup/confinement.h"

static int limit_memory(const char *folder, const struct confinement *setup,
                        const struct job_cgroup_plan *plan, struct error *err)
{
    static const struct {
        const char *file, *value; /* NULL for the limit */
        bool unified, optional;
    } settings[] = {
        { "memory.max", .unified = true },
        { "memory.swap.max", "0", .unified = true, .optional = true },
        { "memory.oom.group", "1", .unified = true, .optional = true },
        { "memory.limit_in_bytes" },
        { "memory.memsw.limit_in_bytes", .optional = true },
        { "memory.swappiness", "0", .optional = true },
    };
    struct label limit = format_label("%" PRId64, plan->memory_bytes);
    for (size_t i = 0; i < COUNT_OF(settings) && plan->memory_bytes > 0; i++) {
        if (settings[i].unified != setup->home.unified)
            continue;
        int rc = cgroup_write(folder, settings[i].file, err, "%s", settings[i].value ?: limit.text);
        TRY(rc == -ENOENT && settings[i].optional ? 0 : rc);
    }
    return 0;
}

static int limit_processes(const char *folder, const struct confinement *setup,
                           const struct job_cgroup_plan *plan, struct error *err)
{
    if (plan->max_processes <= 0)
        return 0;
    return cgroup_write(folder, "pids.max", err, "%" PRId64, plan->max_processes);
}

static int limit_devices(const char *folder, const struct confinement *setup,
                         const struct job_cgroup_plan *plan, struct error *err)
{
    return cgroup_deny_devices(folder, setup->home.unified, plan->denied_files, err);
}

static int make_folder(const char *folder, struct error *err)
{
    /* One of this name can be left from a spool that was lost. */
    if (mkdir(folder, 0755) < 0 &&
        (errno != EEXIST || !cgroup_remove(folder) || mkdir(folder, 0755) < 0))
        return fail_errno(err, "cannot make the cgroup %s", folder);
    return 0;
}

int job_cgroup_build(const struct cgroups *cgroups, const struct confinement *setup,
                     const struct job_cgroup_plan *plan, struct error *err)
{
    static __typeof__(limit_memory) *const limits[CONTROL_COUNT] = {
        [CONTROL_CORES] = job_cgroup_limit_cores,
        [CONTROL_MEMORY] = limit_memory,
        [CONTROL_PROCESSES] = limit_processes,
        [CONTROL_DEVICES] = limit_devices,
    };
    for (enum control control = 0; control < CONTROL_COUNT; control++) {
        const char *folder = cgroups->folders[control];
        if (cgroups_distinct(cgroups, control))
            TRY(make_folder(folder, err));
        if (folder && limits[control])
            TRY(limits[control](folder, setup, plan, err));
    }
    return 0;
}
