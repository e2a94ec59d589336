/* The half of launch.h that tells a task how it is bound. */
#include <inttypes.h>

#include "dialect/slurm/launch.h"

/* The kernel takes no variable of twice this. */
static const size_t longest_list = 64 * KIB;

static void put_mask(struct buf *out, const struct ranges *cpus)
{
    buf_puts(out, "0x");
    for (int64_t at = MAX(ranges_at(cpus, ranges_size(cpus) - 1), 0) / 4; at >= 0; at--) {
        int digit = 0;
        for (int bit = 0; bit < 4; bit++)
            digit |= ranges_contain(cpus, 4 * at + bit) << bit;
        buf_printf(out, "%x", digit);
    }
}

/* Slurm also sets SLURM_CPU_BIND, which then misleads any srun or job that the task starts. */
void slurm_describe_binding(struct strv *env, const struct step_member *member)
{
    if (!member->cpus)
        return;
    AUTO(buf) struct buf list = { 0 };
    int64_t processes = member->step->shares.items[member->position].processes;
    for (int64_t local = 0; local < processes && list.length < longest_list; local++) {
        buf_separate(&list, ",");
        put_mask(&list, &member->cpus[local]);
    }
    env_set(env, "SLURM_CPU_BIND_TYPE", "mask_cpu:");
    env_set(env, "SLURM_CPU_BIND_LIST", "%s", buf_text(&list));
    env_set(env, "SLURM_CPU_BIND_VERBOSE", member->request->reports_binding ? "verbose" : "quiet");
}

char *slurm_binding_notice(const struct step_member *member, int64_t pid)
{
    AUTO(buf) struct buf line = { 0 };
    buf_printf(&line, "cpu-bind=%s - %s, task %2" PRId64 " %2" PRId64 " [%" PRId64 "]",
               member->cpus ? "MASK" : "NONE", member->step->shares.items[member->position].node,
               step_rank(member->step, member->position, member->local), member->local, pid);
    if (member->cpus) {
        buf_puts(&line, ": mask ");
        put_mask(&line, &member->cpus[member->local]);
        buf_puts(&line, " set");
    }
    buf_putc(&line, '\n');
    return buf_take(&line);
}
