/* The CPUs, the memory and the GPUs of each of a step's processes. */
#include <fcntl.h>
#include <inttypes.h>

#include "base/file.h"
#include "node/gpu/job_gpus.h"
#include "node/linux/cgroup/foreign_cgroup.h"
#include "node/linux/supervisor/step/step.h"

/* A step holds a shared lock on one byte of this for each of its CPUs, so no crash can leave one
 * taken. The first byte is locked while a step chooses. */
static const char lock_file[] = "step-cpus.lock";

static const struct share *own_share(const struct step_watcher *self)
{
    return &self->step.shares.items[self->position];
}

static struct flock byte_lock(short type, int64_t offset)
{
    return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1 };
}

static void set_lock(int fd, short type, int64_t offset)
{
    struct flock lock = byte_lock(type, offset);
    /* At worst, two steps share a CPU. */
    fcntl(fd, F_OFD_SETLKW, &lock);
}

static bool is_locked(int fd, int64_t offset)
{
    struct flock lock = byte_lock(F_WRLCK, offset);
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static void keep_only(topology *cpus, const char *list)
{
    AUTO(ranges) struct ranges kept = { 0 };
    if (ranges_parse(list, &kept, &(struct error){ 0 }) < 0)
        return;
    size_t count = 0;
    VEC_EACH(cpu, cpus)
        if (ranges_contain(&kept, cpu->id))
            cpus->items[count++] = *cpu;
    cpus->count = count;
}

/* Narrows the job's CPUs down to as many as the step has, which other steps have not taken. */
static void take_cpus(struct step_watcher *self, topology *cpus)
{
    int fd = self->binding.lock = open(lock_file, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    AUTO(buf) struct buf chosen = { 0 };
    set_lock(fd, F_WRLCK, 0);
    VEC_EACH(cpu, cpus)
        cpu->load = is_locked(fd, 1 + cpu->id);
    cores_choose(cpus, own_share(self)->cpus, job_gpus_numa_node(self->job.gpus, own_share(self)),
                 &chosen);
    keep_only(cpus, buf_text(&chosen));
    VEC_EACH(cpu, cpus)
        if (!self->step.overlap)
            set_lock(fd, F_RDLCK, 1 + cpu->id);
    set_lock(fd, F_UNLCK, 0);
}

static int read_entry(const struct strv *map, int64_t local, struct ranges *ret, struct error *err)
{
    return ranges_parse(map->items[local % map->count], ret, err);
}

static int follow_map(struct step_watcher *self, const topology *cpus, struct error *err)
{
    for (int64_t local = 0; local < own_share(self)->processes; local++) {
        AUTO(ranges) struct ranges entry = { 0 };
        TRY(read_entry(&self->request.bind_map, local, &entry, err));
        self->binding.cpus[local] = binding_select(cpus, &self->request, &entry);
        if (self->binding.cpus[local].count)
            continue;
        AUTO(buf) struct buf asked = { 0 }, own = { 0 };
        ranges_format(&asked, &entry);
        cores_choose(cpus, (int64_t)cpus->count, NONE, &own);
        return fail(err, -ERANGE,
                    "the step is to be bound to %s %.80s, and the job has CPUs %.300s here; bind "
                    "to cores, or ask for whole nodes",
                    str_equal(self->request.bind, BIND_NUMA) ? "NUMA node" : "CPU",
                    buf_text(&asked), buf_text(&own));
    }
    return 0;
}

static bool binds_cpus(const struct step_watcher *self, bool is_confined)
{
    const char *bind = self->request.bind;
    if (!bind || str_equal(bind, BIND_NONE))
        return false;
    /* Other jobs may be running on any CPU of a node that does not confine them. */
    return !str_equal(bind, BIND_AUTO) || is_confined;
}

int step_bind(struct step_watcher *self, struct error *err)
{
    struct step_request *request = &self->request;
    struct step_binding *binding = &self->binding;
    AUTO(free) char *jobs_cpus = job_cgroup_cpus(self->job.cgroup);
    bool binds = binds_cpus(self, *jobs_cpus);
    if (!binds && !request->memory_bind)
        return 0;
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read(TOPOLOGY_FILE, MIB, &text, err));
    cores_parse(buf_text(&text), &binding->machine);
    AUTO(vec) topology cpus = { 0 };
    cores_parse(buf_text(&text), &cpus);
    keep_only(&cpus, jobs_cpus);
    if (!binds || !cpus.count)
        return 0;
    binding->cpus = xcalloc(own_share(self)->processes, sizeof *binding->cpus);
    if (request->bind_map.count)
        return follow_map(self, &cpus, err);
    if (own_share(self)->cpus < (int64_t)cpus.count)
        take_cpus(self, &cpus);
    request->threads_per_core =
        request->threads_per_core ?: self->job.launch.request.threads_per_core;
    binding_lay_out(&cpus, request, own_share(self)->processes, binding->cpus);
    return 0;
}

static int choose_memory(const struct step_watcher *self, int64_t local, struct ranges *ret,
                         struct error *err)
{
    const struct step_binding *binding = &self->binding;
    if (self->request.memory_map.count)
        return read_entry(&self->request.memory_map, local, ret, err);
    if (str_equal(self->request.memory_bind, MEMORY_IN_TURN)) {
        AUTO(ranges) struct ranges all = binding_numa_nodes(&binding->machine, NULL);
        *ret = ranges_of(MAX(ranges_at(&all, local % MAX(ranges_size(&all), 1)), 0));
    } else if (binding->cpus) {
        *ret = binding_numa_nodes(&binding->machine, &binding->cpus[local]);
    }
    return 0;
}

int step_affinity_of(const struct step_watcher *self, int64_t local, struct affinity *ret,
                     struct error *err)
{
    if (self->binding.cpus)
        affinity_add_cpus(ret, &self->binding.cpus[local]);
    if (!self->request.memory_bind)
        return 0;
    AUTO(ranges) struct ranges numa_nodes = { 0 };
    TRY(choose_memory(self, local, &numa_nodes, err));
    /* The kernel gives a process that may run anywhere the memory nearest to where it runs. */
    if (numa_nodes.count)
        affinity_set_memory(ret, &numa_nodes, !self->request.prefers_memory);
    return 0;
}

/* Positions among the step's GPUs on this node. With fewer GPUs than processes, neighbours share
 * one. */
static struct ranges split_gpus(const struct step_watcher *self, int64_t local)
{
    const struct step_request *request = &self->request;
    int64_t count = (int64_t)own_share(self)->gpus.count, processes = own_share(self)->processes;
    int64_t first = local * count / processes, end = (local + 1) * count / processes;
    if (request->split_size || request->split_sharers) {
        int64_t size = request->split_size ?: 1;
        first = local / (request->split_sharers ?: 1) * size % count;
        end = MIN(first + size, count);
    }
    return ranges_copy(&(struct ranges){ &(struct run){ first, MAX(end - 1, first), 1 }, 1 });
}

static struct ranges nearest_gpus(const struct step_watcher *self, int64_t local)
{
    const struct share *share = own_share(self);
    AUTO(ranges) struct ranges pieces = { 0 },
                               numa_nodes = binding_numa_nodes(&self->binding.machine,
                                                               &self->binding.cpus[local]);
    for (int64_t at = 0; at < (int64_t)share->gpus.count; at++) {
        struct share one = { .gpus = { share->gpus.items + at, 1 } };
        if (ranges_contain(&numa_nodes, job_gpus_numa_node(self->job.gpus, &one)))
            VEC_PUSH(&pieces, ((struct run){ at, at, 1 }));
    }
    return ranges_unite(&pieces);
}

void step_show_gpus(struct step_watcher *self, int64_t local)
{
    const struct step_request *request = &self->request;
    const struct share *share = own_share(self);
    AUTO(ranges) struct ranges chosen = { 0 }; /* if it stays empty, the process sees them all */
    if (request->gpu_map.count)
        read_entry(&request->gpu_map, local, &chosen, &(struct error){ 0 }); /* it was checked */
    else if (request->nearest_gpus && self->binding.cpus)
        chosen = nearest_gpus(self, local);
    else if (request->split_gpus && share->gpus.count)
        chosen = split_gpus(self, local);
    struct share *shown = &self->binding.shown;
    *shown = (struct share){ share->node, .gpus = { shown->gpus.items, 0, shown->gpus.capacity } };
    VEC_EACH(gpu, &share->gpus)
        if (!chosen.count || ranges_contain(&chosen, gpu - share->gpus.items))
            VEC_PUSH(&shown->gpus, *gpu);
    job_gpus_show_only(self->job.gpus, shown);
}
