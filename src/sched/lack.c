/* What a sleeper lacks in order to wake, and how much of that another job holds. */
#include "sched/core.h"

/* Fills `room` with the GPUs and CPUs of one share. Returns its node, or NULL if that is gone. */
static const struct node *measure_share(const struct sched *sched, const struct job *job,
                                        const struct share *share, int64_t *room)
{
    const struct node *node = cluster_node(sched->cluster, share->node);
    if (!node)
        return NULL;
    memset(room, 0, (sched->layout.gpus_at + node->gpus.count) * sizeof *room);
    const struct allotment allotment = allotment_of_share(node, share);
    room_add(sched, room, job->shape, cluster_queue(sched->cluster, job->attempt->queue),
             &allotment, PART_PROCESSORS, +1);
    return node;
}

void lacks_in_rooms(const struct sched *sched, const struct job *job, const int64_t *rooms,
                    const int64_t *lent, lack_list *ret)
{
    const struct room_layout *layout = &sched->layout;
    int64_t needed[ROOM_MAX];
    VEC_EACH(share, &job->attempt->shares) {
        const struct node *node = measure_share(sched, job, share, needed);
        for (size_t i = 0; node && i < layout->gpus_at + node->gpus.count; i++) {
            size_t at = layout->node_at[node->position] + i;
            /* If the node has been made smaller, all that it has must do. */
            int64_t amount = MIN(needed[i], layout->capacity[at]) - rooms[at];
            amount -= lent ? lent[at] : 0;
            if (needed[i] && amount > 0)
                VEC_PUSH(ret, (struct lack){ .amount = amount, .node = node, .entry = i });
        }
    }
}

bool lacks_nothing(const struct sched *sched, const struct job *job, const int64_t *rooms,
                   const int64_t *lent)
{
    AUTO(vec) lack_list lacks = { 0 };
    lacks_in_rooms(sched, job, rooms, lent, &lacks);
    return !lacks.count;
}

static void add_if_over(lack_list *lacks, struct lack lack, int64_t needed, int64_t held,
                        int64_t cap)
{
    /* If the limit has been lowered, it is enough that nobody else holds any of it. */
    lack.amount = MIN(needed - (cap - held), held);
    if (needed && lack.amount > 0)
        VEC_PUSH(lacks, lack);
}

/* A budget stops no running job, so neither does it keep a sleeper's work from its owner. */
void lacks_in_limits(struct sched *sched, const struct job *job, lack_list *ret)
{
    AUTO(vec) charge_list scratch = { 0 };
    const charge_list *charges = job_charges(sched, job, &scratch);
    const struct holding awake = holding_of_attempt(job->attempt);
    VEC_EACH(charge, charges) {
        struct quota *quota = charge->quota;
        if (quota->budget || quota->holder.per_job)
            continue;
        add_if_over(ret, (struct lack){ .quota = quota }, awake.totals.cpus, quota->held.cpus,
                    quota->cap.cpus);
        add_if_over(ret, (struct lack){ .quota = quota, .is_of_gpus = true },
                    quota_count_gpus(sched, quota, &awake), quota->held.gpus_milli,
                    quota->cap.gpus_milli);
    }
}

static int64_t held_of_limit(struct sched *sched, const struct job *job, const struct lack *lack)
{
    AUTO(vec) charge_list scratch = { 0 };
    const charge_list *charges = job_charges(sched, job, &scratch);
    VEC_EACH(charge, charges) {
        if (charge->quota != lack->quota)
            continue;
        const struct holding awake = holding_of_attempt(job->attempt);
        return lack->is_of_gpus ? quota_count_gpus(sched, lack->quota, &awake) : awake.totals.cpus;
    }
    return 0;
}

int64_t lack_held_by(struct sched *sched, const struct lack *lack, const struct job *job)
{
    if (lack->quota)
        return held_of_limit(sched, job, lack);
    int64_t position = allocation_position(&job->attempt->shares, lack->node->name);
    int64_t held[ROOM_MAX];
    if (position == NONE || !measure_share(sched, job, &job->attempt->shares.items[position], held))
        return 0;
    return held[lack->entry];
}
