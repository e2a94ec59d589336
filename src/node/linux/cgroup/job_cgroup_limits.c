/* The limits that are set when a job's cgroup is made. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "node/linux/cgroup/confinement.h"
#include "node/linux/cgroup/cores.h"
#include "node/spool.h"

/* A CPU that one of this node's jobs has is busier than any that only other nodes' jobs have. If
 * that job sleeps, the CPU is lent once there is no other. */
static const int64_t own_load = 1 << 20, sleeping_load = 1 << 10;

static int64_t load_of(const char *folder, const struct confinement *setup)
{
    const char *attempt = str_after(path_name(folder), setup->tag);
    if (!attempt)
        return 1;
    return spool_is_asleep(attempt) ? sleeping_load : own_load;
}

/* Without this, two supervisors could choose the same cores. Returns a descriptor to close. */
static int lock_cores(struct error *err)
{
    AUTO(fd) int lock = open(CONFINEMENT_FILE ".lock", O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0 || flock(lock, LOCK_EX) < 0)
        return fail_errno(err, "the node cannot write its spool");
    return fd_take(&lock);
}

/* The cgroups themselves are the record of who has what, so no crash can leave a CPU taken. */
static void count_load(topology *cpus, const struct confinement *setup)
{
    AUTO(strv) struct strv jobs = { 0 };
    VEC_EACH(home, &setup->core_homes)
        cgroup_list_children(*home, &jobs);
    VEC_EACH(job, &jobs) {
        if (!str_after(path_name(*job), JOB_CGROUP_PREFIX))
            continue;
        AUTO(free) char *list = cgroup_read(*job, "cpuset.cpus");
        cores_add_load(cpus, list, load_of(*job, setup));
    }
}

/* With the lock held. */
static int choose_cores(const char *folder, const struct confinement *setup,
                        const struct job_cgroup_plan *plan, struct error *err)
{
    AUTO(vec) topology cpus = { 0 };
    AUTO(buf) struct buf chosen = { 0 };
    cores_parse(setup->cpus ?: "", &cpus);
    count_load(&cpus, setup);
    cores_choose(&cpus, plan->cpus, plan->numa_node, &chosen);
    return cgroup_write(folder, "cpuset.cpus", err, "%s", buf_text(&chosen));
}

/* Memory may come from any NUMA node. The kernel prefers the nearest, and a job held to that one
 * could be killed short of its limit. */
static int limit_cores(const char *folder, const struct confinement *setup,
                       const struct job_cgroup_plan *plan, struct error *err)
{
    if (!setup->home.unified)
        TRY(cgroup_write(folder, "cpuset.mems", err, "%s", setup->mems ?: ""));
    /* A trial cgroup has no name, and no spool to lock in. */
    AUTO(fd) int lock = plan->name ? lock_cores(err) : -1;
    if (plan->name)
        TRY(lock);
    return choose_cores(folder, setup, plan, err);
}

int job_cgroup_take_cores(struct job_cgroup *kept, const char *name,
                          const struct confinement *setup, const struct job_cgroup_plan *plan,
                          struct error *err)
{
    const char *folder = kept->cgroups.folders[CONTROL_CORES];
    AUTO(fd) int lock = folder ? lock_cores(err) : -1;
    if (folder) {
        TRY(lock);
        TRY(choose_cores(folder, setup, plan, err));
    }
    /* Under a job's name, its cores count as taken. */
    return job_cgroup_rename(kept, name, NULL) ? 0 : fail_errno(err, "cannot rename a cgroup");
}

void job_cgroup_reclaim_cores(const struct job_cgroup *job, const char *name, int64_t numa_node)
{
    const char *folder = job ? job->cgroups.folders[CONTROL_CORES] : NULL;
    AUTO(confinement) struct confinement setup = { 0 };
    struct error err;
    if (!folder || confinement_load(&setup, &err) < 0)
        return;
    AUTO(vec) topology cpus = { 0 }, own = { 0 };
    AUTO(fd) int lock = lock_cores(&err);
    AUTO(free) char *list = cgroup_read(folder, "cpuset.cpus");
    cores_parse(setup.cpus ?: "", &cpus);
    cores_parse(setup.cpus ?: "", &own);
    count_load(&cpus, &setup);
    cores_add_load(&own, list, 1);
    int64_t count = 0;
    bool is_taken = false;
    for (size_t i = 0; i < cpus.count; i++) {
        count += own.items[i].load;
        is_taken = is_taken || (own.items[i].load && cpus.items[i].load >= own_load);
    }
    AUTO(buf) struct buf chosen = { 0 };
    cores_add_load(&cpus, list, -sleeping_load);
    cores_choose(&cpus, count, numa_node, &chosen);
    /* v1 refuses while a container's cgroup beneath has the old ones, which are then shared. */
    if (is_taken)
        cgroup_write(folder, "cpuset.cpus", &err, "%s", buf_text(&chosen));
    unlink(spool_file(name, SPOOL_ASLEEP).text);
}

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
    static __typeof__(limit_cores) *const limits[CONTROL_COUNT] = {
        [CONTROL_CORES] = limit_cores,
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
