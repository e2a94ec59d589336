#include "controller/features/free_room.h"

#include "base/wording/remarks.h"
#include "controller/nodes/node_link.h"

static void mark_reserved(const struct cluster *cluster, struct cluster_use *use, int64_t now_ms)
{
    VEC_EACH(reservation, &cluster->reservations) {
        if (reservation->start_ms > now_ms || reservation->end_ms <= now_ms)
            continue;
        AUTO(free) bool *has_node = xcalloc(cluster->order.count, sizeof(bool));
        cluster_mark_nodes(cluster, reservation->nodes, has_node);
        for (size_t i = 0; i < use->nodes.count; i++)
            if (has_node[i])
                str_set(&use->nodes.items[i].reservation, reservation->name);
    }
}

static bool has_open_queue(const struct node_view *view)
{
    VEC_EACH(queue, &view->queues)
        if (!env_get(&view->closed_queues, *queue))
            return true;
    return false;
}

/* NULL if a job can have what is left of the node. */
static const char *why_unavailable(const struct node_view *view, const struct node *node,
                                   const char *user)
{
    if (!str_equal(view->state, "idle") && !str_equal(view->state, "busy"))
        return view->state;
    if (view->reservation)
        return "reserved";
    if (!node_takes_jobs(node))
        return words_of(node_stopping_old_jobs);
    if (!has_open_queue(view))
        return words_of(node_in_no_open_queue);
    if (view->only_user && !str_equal(view->only_user, user))
        return words_of(node_for_other_user);
    return NULL;
}

static void settle_node(struct node_view *view, const struct node *node, const char *user)
{
    view->is_drained = node->drain_reason;
    str_set(&view->drained_by, node->drained_by);
    view->drained_ms = node->drained_ms ?: NONE;
    view->is_rested = node_link_is_rested(node);
    view->unavailable = xstrdup(why_unavailable(view, node, user));
    view->cpus_free =
        view->unavailable ? 0 : MAX(node_view_room(view).cpus - view->cpus_claimed, 0);
    strv_sort_natural(&view->users);
    VEC_EACH(device, &view->devices) {
        view->gpus_withdrawn += device->problem != NULL;
        /* Every job needs a CPU beside its GPU. */
        if (view->cpus_free && !device->problem)
            device->free_milli = MAX(WHOLE_GPU - device->used_milli - device->claimed_milli, 0);
        view->gpus_free += device->free_milli == WHOLE_GPU;
    }
}

void free_room_settle(struct controller *ctl, struct cluster_use *use, const char *user)
{
    mark_reserved(ctl->cluster, use, controller_now_ms(ctl));
    for (size_t i = 0; i < use->nodes.count; i++)
        settle_node(&use->nodes.items[i], ctl->cluster->order.items[i], user);
}
