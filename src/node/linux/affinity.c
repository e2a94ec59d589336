#include "node/linux/affinity.h"

#include <limits.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WORD_BITS = sizeof(unsigned long) * CHAR_BIT };

void affinity_add_cpus(struct affinity *affinity, const struct ranges *cpus)
{
    VEC_EACH(run, cpus)
        for (int64_t cpu = run->first; cpu <= run->last; cpu += run->step)
            CPU_SET_S(cpu, sizeof affinity->cpus, affinity->cpus);
}

void affinity_set_memory(struct affinity *affinity, const struct ranges *numa_nodes, bool strict)
{
    affinity->memory_policy = strict ? MPOL_BIND : MPOL_PREFERRED;
    for (size_t node = 0; node < sizeof affinity->numa_nodes * CHAR_BIT; node++)
        if (ranges_contain(numa_nodes, (int64_t)node))
            affinity->numa_nodes[node / WORD_BITS] |= 1UL << node % WORD_BITS;
}

struct affinity affinity_get(void)
{
    struct affinity own = { 0 };
    /* What cannot be read stays empty. */
    sched_getaffinity(0, sizeof own.cpus, own.cpus);
    syscall(SYS_get_mempolicy, &own.memory_policy, own.numa_nodes, sizeof own.numa_nodes * CHAR_BIT,
            NULL, 0);
    return own;
}

int affinity_apply(const struct affinity *affinity, struct error *err)
{
    if (CPU_COUNT_S(sizeof affinity->cpus, affinity->cpus) &&
        sched_setaffinity(0, sizeof affinity->cpus, affinity->cpus) < 0)
        return fail_errno(err, "cannot bind it to its CPUs");
    /* A kernel without NUMA has only one place for memory. */
    if (affinity->memory_policy &&
        syscall(SYS_set_mempolicy, affinity->memory_policy, affinity->numa_nodes,
                sizeof affinity->numa_nodes * CHAR_BIT) < 0 &&
        errno != ENOSYS)
        return fail_errno(err, "cannot bind it to its memory");
    return 0;
}
