/* Giving a job's cgroup cores that no other job has. The cgroups themselves are the record of who
 * has what, so no crash can leave a CPU taken.
 *
 * Choosing reads the cgroups of all the node's jobs. So one that is kept between two short jobs
 * keeps its cores too, unless another job needs them first and empties its list. */
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "node/held_files.h"
#include "node/linux/cgroup/confinement.h"
#include "node/linux/cgroup/cores.h"
#include "node/spool.h"

/* A CPU that one of this node's jobs has is busier than any that only other nodes' jobs have. If
 * that job sleeps, the CPU is lent once there is no other. One that is only kept is all but free.
 */
static const int64_t own_load = 1 << 30, sleeping_load = 1 << 20, foreign_load = 1 << 10,
                     kept_load = 1;

struct census {
    topology cpus;                /* with the load of the jobs that have them */
    struct strv kept, kept_lists; /* the folders of this node's idle slots, and their CPUs */
};

static void census_cleanup(struct census *census)
{
    vec_cleanup(&census->cpus);
    strv_cleanup(&census->kept);
    strv_cleanup(&census->kept_lists);
}

static void unlock_cleanup(int *lock)
{
    if (*lock >= 0)
        flock(*lock, LOCK_UN);
}

/* Whoever chooses holds it alone, or two could choose the same cores. Whoever renames a cgroup
 * shares it, or that one could be overlooked. */
static int lock_cores(int kind, struct error *err)
{
    static const char name[] = CONFINEMENT_FILE ".lock";
    int lock = held_file(name, ".", name, O_RDONLY | O_CREAT);
    if (lock < 0 || flock(lock, kind) < 0)
        return fail_errno(err, "the node cannot write its spool");
    return lock;
}

static int64_t load_of(const char *folder, const struct confinement *setup)
{
    const char *attempt = str_after(path_name(folder), setup->tag);
    if (!attempt)
        return foreign_load;
    return spool_is_asleep(attempt) ? sleeping_load : own_load;
}

static void take_census(struct census *census, const struct confinement *setup)
{
    AUTO(strv) struct strv folders = { 0 };
    cores_parse(setup->cpus ?: "", &census->cpus);
    VEC_EACH(home, &setup->core_homes)
        cgroup_list_children(*home, &folders);
    VEC_EACH(folder, &folders) {
        const char *name = path_name(*folder);
        if (str_after(name, JOB_CGROUP_PREFIX)) {
            AUTO(free) char *list = cgroup_read(*folder, "cpuset.cpus");
            cores_add_load(&census->cpus, list, load_of(*folder, setup));
        } else if (str_after(name, SPOOL_SLOT_PREFIX) && file_exists(name)) {
            strv_add(&census->kept, *folder);
            strv_adopt(&census->kept_lists, cgroup_read(*folder, "cpuset.cpus"));
        }
    }
}

/* On a node that offers more CPUs than it has, jobs share them. There a slot counts as a job, so
 * that the slots spread evenly. */
static void choose(const struct census *census, int64_t count, int64_t numa_node, struct buf *out)
{
    AUTO(vec) topology cpus = { 0 };
    VEC_EACH(cpu, &census->cpus)
        VEC_PUSH(&cpus, *cpu);
    VEC_EACH(list, &census->kept_lists)
        cores_add_load(&cpus, *list, kept_load);
    for (size_t i = 0; i < cpus.count; i++) {
        int64_t of_jobs = census->cpus.items[i].load, of_slots = cpus.items[i].load - of_jobs;
        if (of_jobs >= own_load)
            cpus.items[i].load = of_jobs + of_slots * own_load;
    }
    cores_choose(&cpus, count, numa_node, out);
}

/* Takes from the idle slots any CPU in `list` that a job is about to have to itself. */
static void dispossess_slots(const struct census *census, const char *list)
{
    AUTO(ranges) struct ranges wanted = cores_read_list(list);
    for (size_t slot = 0; slot < census->kept.count; slot++) {
        AUTO(ranges) struct ranges its = cores_read_list(census->kept_lists.items[slot]);
        bool is_in_the_way = false;
        VEC_EACH(cpu, &census->cpus)
            if (cpu->load < own_load && ranges_rank(&wanted, cpu->id) >= 0 &&
                ranges_rank(&its, cpu->id) >= 0)
                is_in_the_way = true;
        /* This fails only if the slot has just been removed. */
        if (is_in_the_way)
            cgroup_write(census->kept.items[slot], "cpuset.cpus", &(struct error){ 0 }, "\n");
    }
}

/* With the lock held. */
static int choose_and_set(const char *folder, const struct confinement *setup,
                          const struct job_cgroup_plan *plan, struct error *err)
{
    AUTO(census) struct census census = { 0 };
    AUTO(buf) struct buf chosen = { 0 };
    take_census(&census, setup);
    choose(&census, plan->cpus, plan->numa_node, &chosen);
    dispossess_slots(&census, buf_text(&chosen));
    return cgroup_write(folder, "cpuset.cpus", err, "%s", buf_text(&chosen));
}

/* Memory may come from any NUMA node. The kernel prefers the nearest, and a job held to that one
 * could be killed short of its limit. */
int job_cgroup_limit_cores(const char *folder, const struct confinement *setup,
                           const struct job_cgroup_plan *plan, struct error *err)
{
    if (!setup->home.unified)
        TRY(cgroup_write(folder, "cpuset.mems", err, "%s", setup->mems ?: ""));
    /* A trial cgroup has no name, and no spool to lock in. */
    AUTO(unlock) int lock = plan->name ? lock_cores(LOCK_EX, err) : -1;
    if (plan->name)
        TRY(lock);
    return choose_and_set(folder, setup, plan, err);
}

bool job_cgroup_set_aside(struct job_cgroup *job, const char *name, bool (*allow)(const char *path))
{
    AUTO(unlock) int lock = lock_cores(LOCK_SH, &(struct error){ 0 });
    return lock >= 0 && job_cgroup_rename(job, name, allow);
}

int job_cgroup_take_cores(struct job_cgroup *kept, const char *name,
                          const struct confinement *setup, const struct job_cgroup_plan *plan,
                          struct error *err)
{
    const char *folder = kept->cgroups.folders[CONTROL_CORES];
    AUTO(unlock) int lock = lock_cores(LOCK_SH, err);
    TRY(lock);
    bool has_cores = kept->cpus == plan->cpus && kept->numa_node == plan->numa_node &&
                     job_cgroup_number(kept, CONTROL_CORES, "cpuset.cpus") != NONE;
    if (folder && !has_cores) {
        TRY(lock_cores(LOCK_EX, err));
        TRY(cgroup_write(folder, "cpuset.cpus", err, "\n"));
        TRY(choose_and_set(folder, setup, plan, err));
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
    AUTO(census) struct census census = { 0 };
    AUTO(unlock) int lock = lock_cores(LOCK_EX, &err);
    AUTO(free) char *list = cgroup_read(folder, "cpuset.cpus");
    AUTO(ranges) struct ranges own = cores_read_list(list);
    take_census(&census, &setup);
    int64_t count = 0;
    bool is_taken = false;
    VEC_EACH(cpu, &census.cpus) {
        bool is_own = ranges_rank(&own, cpu->id) >= 0;
        count += is_own;
        is_taken = is_taken || (is_own && cpu->load >= own_load);
    }
    AUTO(buf) struct buf chosen = { 0 };
    cores_add_load(&census.cpus, list, -sleeping_load);
    choose(&census, count, numa_node, &chosen);
    /* v1 refuses while a container's cgroup beneath has the old ones, which are then shared. */
    bool has_moved =
        is_taken && cgroup_write(folder, "cpuset.cpus", &err, "%s", buf_text(&chosen)) == 0;
    dispossess_slots(&census, has_moved ? buf_text(&chosen) : list);
    unlink(spool_file(name, SPOOL_ASLEEP).text);
}
