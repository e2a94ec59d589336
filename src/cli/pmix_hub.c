#include "cli/pmix_hub.h"

#include <inttypes.h>
#include <utlist.h>

#include "base/ranges.h"
#include "cli/pmix_message.h"

struct hub_process {
    size_t node;
    bool joined, left, exited;
};

struct hub_node {
    struct buf partial;
    json_t *outbox; /* strings, so that all nodes can share one copy of a fence's data */
    size_t sent;    /* of the first of them */
};

enum attendance { NOT_INVITED, AWAITED, ARRIVED };

struct fence {
    char *ranks;
    struct fence_node {
        enum attendance attendance;
        uint32_t id;
    } * nodes;
    size_t awaited;
    struct buf data;
    struct fence *prev, *next;
};

struct pmix_hub {
    struct hub_process *processes;
    struct hub_node *nodes;
    int64_t size, joined;
    size_t node_count;
    struct fence *fences; /* the oldest first */
    bool has_deserter;
    int abort_status;
};

struct pmix_hub *pmix_hub_new(const struct step *step)
{
    struct pmix_hub *hub = NEW(struct pmix_hub);
    hub->size = step_processes(step);
    hub->node_count = step->shares.count;
    hub->processes = xcalloc(hub->size, sizeof *hub->processes);
    hub->nodes = xcalloc(hub->node_count, sizeof *hub->nodes);
    for (size_t node = 0; node < hub->node_count; node++) {
        hub->nodes[node].outbox = json_array();
        for (int64_t local = 0; local < step->shares.items[node].processes; local++)
            hub->processes[step_rank(step, node, local)].node = node;
    }
    return hub;
}

static void fence_free(struct fence *fence)
{
    free(fence->ranks);
    free(fence->nodes);
    buf_cleanup(&fence->data);
    free(fence);
}

void pmix_hub_free(struct pmix_hub *hub)
{
    if (!hub)
        return;
    LIST_EACH(fence, hub->fences, next)
        fence_free(fence);
    for (size_t node = 0; node < hub->node_count; node++) {
        buf_cleanup(&hub->nodes[node].partial);
        json_decref(hub->nodes[node].outbox);
    }
    free(hub->nodes);
    free(hub->processes);
    free(hub);
}

static void post(struct pmix_hub *hub, size_t node, const struct pmix_message *message)
{
    AUTO(buf) struct buf bytes = { 0 };
    pmix_message_put(&bytes, message);
    json_array_append_new(hub->nodes[node].outbox, json_stringn_nocheck(bytes.data, bytes.length));
}

void pmix_hub_send(struct pmix_hub *hub, size_t node, struct channel *channel)
{
    struct hub_node *to = &hub->nodes[node];
    for (json_t *bytes; channel_has_room(channel) && (bytes = json_array_get(to->outbox, 0));) {
        size_t length = MIN(json_string_length(bytes) - to->sent, FRAME_MAX_SIZE);
        channel_send(channel, FRAME_PMIX, json_string_value(bytes) + to->sent, length);
        to->sent += length;
        if (to->sent < json_string_length(bytes))
            continue;
        json_array_remove(to->outbox, 0);
        to->sent = 0;
    }
}

static int open_fence(struct pmix_hub *hub, const char *ranks, struct fence **ret,
                      struct error *err)
{
    AUTO(ranges) struct ranges set = { 0 };
    TRY(ranges_parse(ranks, &set, err));
    struct fence *fence = NEW(struct fence);
    *fence = (struct fence){ xstrdup(ranks), xcalloc(hub->node_count, sizeof *fence->nodes) };
    DL_APPEND(hub->fences, fence);
    VEC_EACH(run, &set) {
        for (int64_t rank = run->first; rank <= MIN(run->last, hub->size - 1); rank += run->step) {
            struct fence_node *node = &fence->nodes[hub->processes[rank].node];
            fence->awaited += node->attendance == NOT_INVITED;
            node->attendance = AWAITED;
        }
    }
    *ret = fence;
    return 0;
}

static void complete_fence(struct pmix_hub *hub, struct fence *fence)
{
    AUTO(json) json_t *data = json_stringn_nocheck(buf_text(&fence->data), fence->data.length);
    for (size_t node = 0; node < hub->node_count; node++) {
        if (fence->nodes[node].attendance != ARRIVED)
            continue;
        post(hub, node,
             &(struct pmix_message){ MESSAGE_RESULT, fence->nodes[node].id, .node = node,
                                     .length = fence->data.length });
        if (fence->data.length)
            json_array_append(hub->nodes[node].outbox, data);
    }
    DL_DELETE(hub->fences, fence);
    fence_free(fence);
}

static int reach_fence(struct pmix_hub *hub, size_t node, const struct pmix_message *message,
                       struct error *err)
{
    const char *ranks = message->data, *end = memchr(ranks, '\0', message->length);
    if (!end)
        return fail(err, -EPROTO, "a PMIx fence names no ranks");
    struct fence *fence = hub->fences;
    while (fence && (fence->nodes[node].attendance != AWAITED || !str_equal(fence->ranks, ranks)))
        fence = fence->next;
    if (!fence)
        TRY(open_fence(hub, ranks, &fence, err));
    if (fence->nodes[node].attendance != AWAITED)
        return fail(err, -EPROTO, "a node has come to a PMIx fence that is not for it");
    size_t length = message->length - (end + 1 - ranks);
    if (fence->data.length + length > MAX_PMIX_MESSAGE_BYTES)
        return fail(err, -E2BIG, "the processes exchange more than %s through PMIx at once",
                    format_size(MAX_PMIX_MESSAGE_BYTES).text);
    buf_put(&fence->data, end + 1, length);
    fence->nodes[node] = (struct fence_node){ ARRIVED, message->id };
    if (!--fence->awaited)
        complete_fence(hub, fence);
    return 0;
}

static void pass_question_on(struct pmix_hub *hub, size_t node, struct pmix_message message)
{
    message.node = node;
    if (message.rank < hub->size && !hub->processes[message.rank].exited)
        return post(hub, hub->processes[message.rank].node, &message);
    /* Its node's server may have gone too. */
    message.type = MESSAGE_FAILED;
    post(hub, node, &message);
}

static void set_joined(struct pmix_hub *hub, struct hub_process *process, bool joined)
{
    hub->joined += joined - process->joined;
    process->joined = joined;
}

static int take(struct pmix_hub *hub, size_t node, const struct pmix_message *message,
                struct error *err)
{
    bool is_answer = message->type == MESSAGE_RESULT || message->type == MESSAGE_FAILED;
    bool is_news = message->type == MESSAGE_JOINED || message->type == MESSAGE_LEFT;
    if (message->type == MESSAGE_FENCE)
        return reach_fence(hub, node, message, err);
    if (message->type == MESSAGE_ABORT) {
        hub->abort_status = hub->abort_status ?: (uint8_t)message->id ?: 1;
        return fail(err, -ECANCELED, "rank %" PRIu32 " has aborted the MPI program", message->rank);
    }
    if (message->type == MESSAGE_GET) {
        pass_question_on(hub, node, *message);
    } else if (is_answer && message->node < hub->node_count) {
        post(hub, message->node, message);
    } else if (is_news && message->rank < hub->size) {
        set_joined(hub, &hub->processes[message->rank], message->type == MESSAGE_JOINED);
        hub->processes[message->rank].left = message->type == MESSAGE_LEFT;
    } else {
        return fail(err, -EPROTO, "a PMIx server has sent a message that makes no sense");
    }
    return 0;
}

int pmix_hub_receive(struct pmix_hub *hub, size_t node, const char *data, size_t length,
                     struct error *err)
{
    struct buf *partial = &hub->nodes[node].partial;
    buf_put(partial, data, length);
    struct pmix_message message;
    for (int64_t size; (size = pmix_message_read(buf_text(partial), partial->length, &message));) {
        int rc = size < 0 ? fail(err, -E2BIG, "a PMIx server has sent too large a message")
                          : take(hub, node, &message, err);
        buf_drop_front(partial, rc < 0 ? partial->length : (size_t)size);
        TRY(rc);
    }
    return 0;
}

void pmix_hub_note_exit(struct pmix_hub *hub, int64_t rank)
{
    struct hub_process *process = &hub->processes[rank];
    hub->has_deserter = hub->has_deserter || !process->left;
    process->exited = true;
    set_joined(hub, process, false);
}

bool pmix_hub_is_stranded(const struct pmix_hub *hub)
{
    return hub->has_deserter && hub->joined;
}

int pmix_hub_abort_status(const struct pmix_hub *hub)
{
    return hub->abort_status;
}
