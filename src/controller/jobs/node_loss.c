#include "controller/jobs/node_loss.h"

#include "base/clock.h"
#include "base/wording/endings.h"
#include "controller/jobs/attempt_parts.h"
#include "controller/jobs/attempts.h"
#include "controller/nodes/node_link.h"

int64_t node_loss_note_silence(struct controller *ctl, const struct node *node)
{
    int64_t now_ms = clock_steady_ms();
    int64_t next_ms = attempt_parts_silence(ctl, node, false);
    LIST_EACH(job, node_link_jobs(node), next_on_node) {
        attempt_silence(ctl, job);
        if (job->state != JOB_LOST || !job->attempt->lease_s)
            continue;
        if (now_ms >= node_link_lease_end_ms(node, job))
            attempt_lose(ctl, job, words_of(ended_lease));
        else
            next_ms = MIN(next_ms, node_link_lease_end_ms(node, job));
    }
    return next_ms;
}

void node_loss_abandon_jobs(struct controller *ctl, struct node *node)
{
    attempt_parts_silence(ctl, node, true);
    while (node_link_jobs(node))
        attempt_abandon(ctl, node_link_jobs(node), words_of(ended_node_removed));
}

/* The jobs go first. A change to a job after a node has gone has the scheduler lay out the whole
 * cluster again, which is to happen only once. */
void node_loss_remove(struct controller *ctl, struct node *const *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        node_loss_abandon_jobs(ctl, nodes[i]);
    for (size_t i = 0; i < count; i++)
        node_link_remove(ctl, nodes[i]);
}
