/* The library calls from a thread of its own, and the main thread reads the answers. */
#include <pthread.h>
#include <unistd.h>
#include <utlist.h>

#include "base/file.h"
#include "base/ranges.h"
#include "cli/pmix_message.h"
#include "pmix/server.h"

/* A request that waits for its answer. */
struct request_in_flight {
    uint32_t id;
    pmix_modex_cbfunc_t done;
    void *context;
    struct request_in_flight *prev, *next;
};

static const struct server *server;
static pthread_mutex_t line_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct request_in_flight *in_flight;
static uint32_t last_id;

static void send_message(const struct pmix_message *message)
{
    AUTO(buf) struct buf bytes = { 0 };
    pmix_message_put(&bytes, message);
    pthread_mutex_lock(&line_lock);
    /* If the line has closed, the main thread is about to find that out. */
    fd_write_all(server->line, bytes.data, bytes.length);
    pthread_mutex_unlock(&line_lock);
}

static pmix_status_t ask(struct pmix_message message, pmix_modex_cbfunc_t done, void *context)
{
    struct request_in_flight *request = NEW(struct request_in_flight);
    pthread_mutex_lock(&list_lock);
    message.id = ++last_id;
    *request = (struct request_in_flight){ message.id, done, context };
    DL_APPEND(in_flight, request);
    pthread_mutex_unlock(&list_lock);
    send_message(&message);
    return PMIX_SUCCESS;
}

static pmix_status_t tell(const struct pmix_message *message, pmix_op_cbfunc_t done, void *context)
{
    send_message(message);
    if (done)
        done(PMIX_SUCCESS, context);
    return PMIX_SUCCESS;
}

static pmix_status_t on_connected(const pmix_proc_t *process, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    return tell(&(struct pmix_message){ MESSAGE_JOINED, .rank = process->rank }, done, context);
}

static pmix_status_t on_finalized(const pmix_proc_t *process, void *object, pmix_op_cbfunc_t done,
                                  void *context)
{
    return tell(&(struct pmix_message){ MESSAGE_LEFT, .rank = process->rank }, done, context);
}

static pmix_status_t on_abort(const pmix_proc_t *process, void *object, int status, const char *why,
                              pmix_proc_t *victims, size_t count, pmix_op_cbfunc_t done,
                              void *context)
{
    return tell(&(struct pmix_message){ MESSAGE_ABORT, status, process->rank }, done, context);
}

static bool is_ours(const pmix_proc_t *process)
{
    return str_equal(process->nspace, server->namespace);
}

static pmix_status_t on_fence(const pmix_proc_t *processes, size_t count, const pmix_info_t *info,
                              size_t info_count, char *data, size_t length,
                              pmix_modex_cbfunc_t done, void *context)
{
    int64_t size = step_processes(&server->step);
    AUTO(ranges) struct ranges pieces = { 0 };
    for (const pmix_proc_t *each = processes; each < processes + count; each++) {
        bool is_all = each->rank == PMIX_RANK_WILDCARD;
        if (!is_ours(each) || (!is_all && each->rank >= size))
            return PMIX_ERR_BAD_PARAM;
        VEC_PUSH(&pieces,
                 ((struct run){ is_all ? 0 : each->rank, is_all ? size - 1 : each->rank, 1 }));
    }
    AUTO(ranges) struct ranges ranks = ranges_unite(&pieces);
    AUTO(buf) struct buf body = { 0 };
    ranges_format(&body, &ranks);
    buf_putc(&body, '\0');
    buf_put(&body, data, length);
    return ask((struct pmix_message){ MESSAGE_FENCE, .data = body.data, .length = body.length },
               done, context);
}

static pmix_status_t on_get(const pmix_proc_t *process, const pmix_info_t *info, size_t info_count,
                            pmix_modex_cbfunc_t done, void *context)
{
    if (!is_ours(process))
        return PMIX_ERR_NOT_FOUND;
    return ask((struct pmix_message){ MESSAGE_GET, .rank = process->rank }, done, context);
}

/* Only if there is such a function does the library take note of the files that a process wants
 * removed after its end. */
static pmix_status_t on_control(const pmix_proc_t *process, const pmix_proc_t *targets,
                                size_t count, const pmix_info_t *directives, size_t directive_count,
                                pmix_info_cbfunc_t done, void *context)
{
    return PMIX_ERR_NOT_SUPPORTED;
}

pmix_server_module_t *requests_begin(const struct server *own)
{
    static pmix_server_module_t module = {
        .client_connected = on_connected,
        .client_finalized = on_finalized,
        .abort = on_abort,
        .fence_nb = on_fence,
        .direct_modex = on_get,
        .job_control = on_control,
    };
    server = own;
    return &module;
}

static void answer(pmix_status_t status, char *data, size_t length, void *context)
{
    AUTO(free) struct pmix_message *question = context;
    send_message(&(struct pmix_message){ status == PMIX_SUCCESS ? MESSAGE_RESULT : MESSAGE_FAILED,
                                         question->id, question->rank, question->node, data,
                                         data ? length : 0 });
}

static void take_question(const struct pmix_message *message)
{
    pmix_proc_t process;
    PMIX_LOAD_PROCID(&process, server->namespace, message->rank);
    void *question = xmemdup(message, sizeof *message);
    pmix_status_t status = PMIx_server_dmodex_request(&process, answer, question);
    if (status != PMIX_SUCCESS)
        answer(status, NULL, 0, question);
}

static void take_answer(const struct pmix_message *message)
{
    AUTO(free) struct request_in_flight *request = NULL;
    pthread_mutex_lock(&list_lock);
    DL_SEARCH_SCALAR(in_flight, request, id, message->id);
    if (request)
        DL_DELETE(in_flight, request);
    pthread_mutex_unlock(&list_lock);
    if (!request)
        return;
    char *data = message->length ? xmemdup(message->data, message->length) : NULL;
    request->done(message->type == MESSAGE_RESULT ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND, data,
                  message->length, request->context, free, data);
}

void requests_serve(void)
{
    const size_t piece = 256 * KIB;
    AUTO(buf) struct buf input = { 0 };
    for (ssize_t got; (got = read(server->line, buf_reserve(&input, piece), piece)) > 0;) {
        buf_truncate(&input, input.length + got);
        struct pmix_message message;
        for (int64_t size; (size = pmix_message_read(input.data, input.length, &message)) > 0;) {
            if (message.type == MESSAGE_GET)
                take_question(&message);
            else
                take_answer(&message);
            buf_drop_front(&input, size);
        }
    }
}
