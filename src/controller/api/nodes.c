/* Nodes and queues. */
#include "base/hostlist.h"
#include "base/text.h"
#include "base/wording/cluster.h"
#include "base/wording/remarks.h"
#include "controller/admission/node_trust.h"
#include "controller/api/api.h"
#include "controller/features/free_room.h"
#include "controller/http/sliced_call.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/node_loss.h"
#include "controller/jobs/node_messages.h"
#include "controller/nodes/node_link.h"
#include "model/ad.h"
#include "net/link.h"

struct node_query {
    bool attributes, brief;
    struct strv names;
};

#define RECORD struct node_query
static const struct member query_members[] = {
    { MEMBER("attributes", FLAG, attributes), "Give their attributes too" },
    { MEMBER("brief", FLAG, brief), "Leave their `devices` empty, which are most of the reply" },
    { MEMBER("names", NAMES, names), "Only these", .max = 4 * KIB },
    { 0 },
};
static const struct record_type query_type = { sizeof(RECORD), query_members };
#undef RECORD

struct draining {
    char *reason, *queue;
};

#define RECORD struct draining
static const struct member draining_members[] = {
    { MEMBER("reason", TEXT, reason), "Shown to everyone who waits for the nodes", .max = 200 },
    { MEMBER("queue", SITE_NAME, queue), "Only for the jobs of this queue" },
    { 0 },
};
static const struct record_type draining_type = { sizeof(RECORD), draining_members };
#undef RECORD

struct removal {
    bool force;
};

#define RECORD struct removal
static const struct member removal_members[] = {
    { MEMBER("force", FLAG, force), "Even if jobs run there, which then count as lost" },
    { 0 },
};
static const struct record_type removal_type = { sizeof(RECORD), removal_members };
#undef RECORD

struct relaying {
    char *user;
};

#define RECORD struct relaying
static const struct member relaying_members[] = {
    { MEMBER("user", TEXT, user),
      "Who the kernel says is at the other end; if absent, the node itself", .max = 256 },
    { 0 },
};
static const struct record_type relaying_type = { sizeof(RECORD), relaying_members };
#undef RECORD

typedef VEC(struct node *) node_list;

static int by_name(const void *a, const void *b)
{
    return str_compare_natural((*(struct node *const *)a)->name, (*(struct node *const *)b)->name);
}

static int reply_with_nodes(struct call *call, struct cluster_use *use, struct error *err)
{
    const struct node_query *query = call->query;
    AUTO(vec) node_list nodes = { 0 };
    VEC_EACH(node, &call->ctl->cluster->order)
        if (!query->names.count || strv_contains(&query->names, (*node)->name))
            VEC_PUSH(&nodes, *node);
    VEC_SORT(&nodes, by_name);
    free_room_settle(call->ctl, use, call->caller.user);
    call_open_list(call);
    VEC_EACH(node, &nodes) {
        struct node_view *view = &use->nodes.items[(*node)->position];
        if (query->attributes)
            node_list_attributes(*node, &view->attributes);
        struct node_view shown = *view;
        if (query->brief)
            shown.devices.count = 0;
        record_put_chosen(&call->reply, NULL, &node_view_type, &shown, RECORD_ALL);
    }
    call_close_list(call);
    return call_reply(call);
}

static int get_nodes(struct call *call, struct error *err)
{
    return call_with_cluster_use(call, USE_OF_NODES, reply_with_nodes);
}

struct totals {
    int64_t running, pending;
};

#define RECORD struct totals
static const struct member total_members[] = {
    { MEMBER("running", INT, running), "Tasks that run in the whole cluster" },
    { MEMBER("pending", INT, pending), "Tasks that wait in it" },
    { 0 },
};
static const struct record_type totals_type = { sizeof(RECORD), total_members };

/* Not the sums over the queues: a job may wait for several, or run in one that has been removed. */
static void put_totals(struct buf *out, const struct controller *ctl)
{
    json_put_int(out, "running", HASH_COUNT(jobs_running(ctl)));
    json_put_int(out, "pending", job_table_count_pending(jobs_table(ctl), NULL));
}

static int reply_with_queues(struct call *call, struct cluster_use *use, struct error *err)
{
    call_open_list(call);
    VEC_EACH(view, &use->queues)
        record_put_chosen(&call->reply, NULL, &queue_view_type, view, RECORD_ALL);
    json_close(&call->reply, ']');
    put_totals(&call->reply, call->ctl);
    json_close(&call->reply, '}');
    return call_reply(call);
}

static int get_queues(struct call *call, struct error *err)
{
    return call_with_cluster_use(call, USE_OF_QUEUES, reply_with_queues);
}

static int find_nodes(const struct call *call, node_list *nodes, struct error *err)
{
    AUTO(strv) struct strv names = { 0 };
    TRY(hostlist_expand(call->argument, &names, err));
    strv_sort_natural(&names);
    VEC_EACH(name, &names) {
        struct node *node = cluster_node(call->ctl->cluster, *name);
        if (node && !node->joined)
            return fail_as(err, node_not_joined, .node = *name);
        if (node && (name == names.items || !str_equal(name[-1], *name)))
            VEC_PUSH(nodes, node);
        if (node)
            continue;
        struct suggestion meant = { .word = *name };
        VEC_EACH(other, &call->ctl->cluster->order)
            suggest(&meant, (*other)->name);
        error_set_as(err, no_such_node, .node = *name);
        return fail_suggest(err, -ENOENT, "", &meant);
    }
    return 0;
}

/* The node itself remembers its GPUs' past faults. */
static void send_resume(struct controller *ctl, const struct node *node)
{
    struct buf message = { 0 };
    link_begin(&message, "resume");
    node_link_send(ctl, node, &message);
}

static int set_drain(struct call *call, const char *reason, struct error *err)
{
    AUTO(vec) node_list nodes = { 0 };
    TRY(find_nodes(call, &nodes, err));
    const char *queue = ((struct draining *)call->body)->queue;
    if (queue && !cluster_queue(call->ctl->cluster, queue))
        return fail_as(err, no_such_queue, .queue = queue);
    VEC_EACH(node, &nodes) {
        if (queue) {
            node_close_queue(call->ctl->cluster, *node, queue, reason ? QUEUE_DRAINED : NULL);
        } else {
            str_set(&(*node)->drain_reason, reason);
            str_set(&(*node)->drained_by, reason ? call->caller.user : NULL);
            (*node)->drained_ms = reason ? controller_now_ms(call->ctl) : 0;
        }
        if (!queue && !reason) {
            node_link_note_launch(*node, NULL, 0);
            call->ctl->cluster->stale |= (*node)->closed_queues.count > 0;
            strv_cleanup(&(*node)->closed_queues);
            send_resume(call->ctl, *node);
        }
        node_link_save(call->ctl, *node);
    }
    return call_reply_after_commit(call);
}

static int post_drain(struct call *call, struct error *err)
{
    AUTO(free) char *unstated = xstrdup(phrase_of(node_drained_by, .user = call->caller.user).text);
    return set_drain(call, ((struct draining *)call->body)->reason ?: unstated, err);
}

static int post_resume(struct call *call, struct error *err)
{
    return set_drain(call, NULL, err);
}

/* By position. The caller frees it. */
static bool *mark_nodes_with_jobs(const struct controller *ctl)
{
    bool *has_jobs = xcalloc(ctl->cluster->order.count, sizeof *has_jobs);
    HASH_EACH(job, jobs_running(ctl)) {
        VEC_EACH(share, &job->attempt->shares) {
            const struct node *node = cluster_node(ctl->cluster, share->node);
            if (node)
                has_jobs[node->position] = true;
        }
    }
    return has_jobs;
}

/* It keeps names, because a pilot's node may go of its own accord between two steps. */
struct removing {
    struct strv names;
    size_t emptied;
    bool is_checked;
};

static void release_removing(void *context)
{
    AUTO(free) struct removing *removing = context;
    strv_cleanup(&removing->names);
}

static int check_removal(const struct call *call, struct strv *names, struct error *err)
{
    AUTO(vec) node_list nodes = { 0 };
    TRY(find_nodes(call, &nodes, err));
    bool is_forced = ((struct removal *)call->query)->force;
    AUTO(free) bool *has_jobs = is_forced ? NULL : mark_nodes_with_jobs(call->ctl);
    VEC_EACH(node, &nodes) {
        if ((*node)->connected && !(*node)->key_hash)
            return fail_as(err, removing_local_node, .node = (*node)->name);
        if (has_jobs && has_jobs[(*node)->position])
            return fail_as(err, node_has_jobs, .node = (*node)->name);
        strv_add(names, (*node)->name);
    }
    return 0;
}

static int take_removal_step(struct call *call, void *context, struct error *err)
{
    struct controller *ctl = call->ctl;
    struct removing *removing = context;
    if (!removing->is_checked)
        TRY(check_removal(call, &removing->names, err));
    removing->is_checked = true;
    if (removing->emptied < removing->names.count) {
        struct node *node = cluster_node(ctl->cluster, removing->names.items[removing->emptied++]);
        if (node)
            node_loss_abandon_jobs(ctl, node);
        return CALL_GOES_ON;
    }
    AUTO(vec) node_list nodes = { 0 };
    VEC_EACH(name, &removing->names) {
        struct node *node = cluster_node(ctl->cluster, *name);
        if (node && node->joined)
            VEC_PUSH(&nodes, node);
    }
    node_trust_hold_jobs(ctl, nodes.items, nodes.count);
    node_loss_remove(ctl, nodes.items, nodes.count);
    return call_reply_after_commit(call);
}

static int delete_nodes(struct call *call, struct error *err)
{
    return call_in_slices(call, WORK_CHANGE, take_removal_step, NEW(struct removing),
                          release_removing);
}

static int get_link(struct call *call, struct error *err)
{
    if (call->request->peer->relay_node)
        return fail_as(err, link_relayed);
    struct node *node = node_link_join(call->ctl, call->caller.node);
    TRY(node_link_check_unclaimed(node, err));
    /* One without a key runs on this machine, as the cluster's owner. */
    node->access = node->access || !node->key_hash;
    node_link_note_address(node, call->request->peer);
    struct bufferevent *stream = http_upgrade(call->request);
    if (stream)
        node_messages_connect(node, stream);
    call_free(call);
    return 0;
}

static int get_relay(struct call *call, struct error *err)
{
    const char *user = ((struct relaying *)call->query)->user;
    const struct node *node = cluster_node(call->ctl->cluster, call->caller.node);
    struct bufferevent *stream = http_upgrade(call->request);
    if (stream)
        http_server_adopt(call->ctl->http, stream, call->caller.node, node ? node->key_hash : NULL,
                          user);
    call_free(call);
    return 0;
}

const struct route node_routes[] = {
    { "GET", "/api/v1/nodes", FOR_USERS, get_nodes, "Every node", .query = &query_type,
      .reply = &node_view_type, .list = "nodes" },
    { "GET", "/api/v1/queues", FOR_USERS, get_queues, "Every queue", .reply = &queue_view_type,
      .list = "queues", .beside = &totals_type },
    { "POST", "/api/v1/nodes/{nodes}/drain", FOR_ADMINS, post_drain,
      "Start no more jobs on the nodes of a host list", .body = { &draining_type } },
    { "POST", "/api/v1/nodes/{nodes}/resume", FOR_ADMINS, post_resume,
      "End a drain, open what has been closed, and forget GPUs' past Xids",
      .body = { &draining_type } },
    { "DELETE", "/api/v1/nodes/{nodes}", FOR_ADMINS, delete_nodes, "Forget nodes and their keys",
      .query = &removal_type },
    { "GET", "/api/v1/link", FOR_NODES, get_link, "Upgrade to the node's link" },
    { "GET", "/api/v1/relay", FOR_NODES, get_relay,
      "Upgrade to a connection that carries the API for a user on the node",
      .query = &relaying_type },
    { 0 },
};
