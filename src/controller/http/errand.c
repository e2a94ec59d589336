#include "controller/http/errand.h"

#include <utlist.h>

#include "base/channel.h"
#include "base/error_json.h"
#include "base/wording/access.h"
#include "base/wording/general.h"
#include "base/wording/items.h"
#include "controller/nodes/dial_back.h"

/* How long to wait for the first frame. Removing a large folder is slow, and a file system that
 * hangs never answers. */
static const int64_t patience_ms = 10 * MINUTE_S * 1000;
/* Each errand is a process on a node. */
static const int most_per_user = 256;
static const size_t most_output = 32 * MIB;
/* For errands that wait for a person's answer. Strangers can start those, so past this many the
 * oldest makes way. */
static const int most_waiting = 128;
static const int64_t answer_within_ms = 5 * MINUTE_S * 1000;

struct errand_run {
    struct controller *ctl;
    struct errand errand;
    char *user, *pass, *download;
    struct dial_back *back; /* until the node has connected */
    struct bufferevent *source;
    struct call *call; /* until the reply has begun */
    struct bufferevent *client;
    int64_t length; /* of the reply, or NONE */
    struct buf output;
    errand_done *done; /* in place of a call */
    void *context;
    struct label key; /* not empty while it waits for an answer, and has no call */
    struct errand_run *prev, *next;
};

/* If the reply has begun, it is cut short, and the client can tell that it is incomplete. */
static void end(struct errand_run *run, int rc, const struct error *err)
{
    DL_DELETE(run->ctl->errands, run);
    dial_back_cancel(run->back);
    if (run->call)
        call_fail(run->call, rc, err);
    if (run->done)
        run->done(run->context, rc, err);
    if (run->client)
        stream_finish(run->client);
    if (run->source)
        bufferevent_free(run->source);
    buf_cleanup(&run->output);
    free(run->user);
    free(run->pass);
    free(run->download);
    free(run);
}

static void give_up(void *run)
{
    end(run, -EAGAIN, error_of(node_silent));
}

static void on_broken(struct bufferevent *stream, short what, void *run)
{
    give_up(run);
}

/* Ends the errand after its `then` or `take` has returned `rc`. */
static void end_handled(struct errand_run *run, int rc, const struct error *err)
{
    if (rc == 0)
        run->call = NULL;
    end(run, rc, err);
}

/* What a node says is never a reason for the caller to log in again, and an error that has no code
 * of its own is the node's fault and not the controller's. */
static bool can_be_passed_on(const struct error *err)
{
    return err->wording && err->wording->status != 401 && !error_is(err, internal_error) &&
           !error_is(err, controller_disk_full);
}

static void end_refused(struct errand_run *run, const struct frame *frame)
{
    if (frame->type == FRAME_ERROR) {
        AUTO(free) char *message = xstrndup(frame->data, frame->length);
        return end(run, -EBUSY, error_of(node_refused, .detail = message));
    }
    AUTO(json) json_t *json = json_loadb(frame->data, frame->length, 0, NULL);
    int64_t number = json_get_int(json, "errno");
    int rc = number > 0 && number < INT16_MAX ? (int)-number : -EIO;
    struct error told;
    error_read(&told, json);
    /* The node has forgotten an attempt since the call began, so its end is known here by now. */
    if (error_is(&told, log_has_moved) && run->call) {
        struct call *call = TAKE(run->call);
        call->request->abandoned = NULL;
        end(run, rc, &told);
        return call_restart(call);
    }
    if (can_be_passed_on(&told))
        return end(run, rc, &told);
    struct error err;
    error_set_as(&err, node_failed, .detail = *told.message ? told.message : "the node refused");
    error_set_hint(&err, "%s", told.hint);
    end(run, rc, &err);
}

static void on_client_drained(struct bufferevent *client, void *run)
{
    bufferevent_enable(((struct errand_run *)run)->source, EV_READ);
}

static void ignore_input(struct bufferevent *client, void *run)
{
    evbuffer_drain(bufferevent_get_input(client), SIZE_MAX);
}

static void begin_reply(struct errand_run *run)
{
    struct call *call = TAKE(run->call);
    if (run->download)
        http_mark_download(call->request, run->download);
    run->client = http_begin_body(
        call->request, call->route->reply ? "application/json" : "application/octet-stream",
        run->length);
    call_free(call);
    stream_set_timeouts(run->source, 0, 0);
    if (run->client)
        bufferevent_setcb(run->client, ignore_input, on_client_drained, on_broken, run);
}

/* Passes a frame on to the client. Returns false once there is nothing more to do. */
static bool pass_on(struct errand_run *run, const struct frame *frame)
{
    if (frame->type == FRAME_LENGTH) {
        AUTO(free) char *text = xstrndup(frame->data, frame->length);
        return run->call && parse_int(text, 0, INT64_MAX, &run->length, &(struct error){ 0 }) == 0;
    }
    if (frame->type == FRAME_WHOLE) {
        if (run->call)
            http_add_header(run->call->request, "Berth-Log-Size", "%.*s",
                            (int)MIN(frame->length, 20), frame->data);
        return true;
    }
    if (run->call)
        begin_reply(run);
    if (run->client && run->length != NONE)
        bufferevent_write(run->client, frame->data, frame->length);
    else if (run->client && (frame->length || frame->type == FRAME_END))
        http_put_chunk(run->client, frame->data, frame->length);
    return run->client && frame->type != FRAME_END;
}

static void adopt_call(struct errand_run *run, struct call *call)
{
    run->call = call;
    call->request->abandoned = give_up;
    call->request->context = run;
}

static void limit_waiting(struct controller *ctl)
{
    int count = 0;
    LIST_EACH(run, ctl->errands, next)
        count += *run->key.text != '\0';
    LIST_EACH(run, ctl->errands, next)
        if (*run->key.text && count-- >= most_waiting)
            give_up(run);
}

static void pass_question_on(struct errand_run *run, const struct frame *frame)
{
    AUTO(free) char *question = xstrndup(frame->data, frame->length);
    struct error err;
    limit_waiting(run->ctl);
    run->call->request->abandoned = NULL;
    int rc = run->errand.ask(run->call, question, &run->key, &err);
    if (rc < 0)
        return end(run, rc, &err);
    run->call = NULL;
    evbuffer_drain(bufferevent_get_input(run->source), SIZE_MAX);
    stream_set_timeouts(run->source, answer_within_ms, patience_ms);
}

bool errand_answer(struct call *call, const struct label *key, const char *answer)
{
    LIST_EACH(run, call->ctl->errands, next) {
        if (!str_equal(run->key.text, key->text))
            continue;
        AUTO(buf) struct buf frame = { 0 };
        frame_put(&frame, FRAME_STDIN, answer, strlen(answer));
        bufferevent_write(run->source, frame.data, frame.length);
        stream_set_timeouts(run->source, patience_ms, patience_ms);
        run->key = (struct label){ 0 };
        adopt_call(run, call);
        return true;
    }
    return false;
}

static void on_frames(struct bufferevent *source, void *context)
{
    struct errand_run *run = context;
    struct evbuffer *input = bufferevent_get_input(source);
    struct frame frame;
    struct error err;
    for (int size; (size = frame_read((char *)evbuffer_pullup(input, -1),
                                      evbuffer_get_length(input), &frame));
         evbuffer_drain(input, size)) {
        struct buf *output = run->errand.output ?: &run->output;
        if (size < 0 || output->length > most_output || *run->key.text)
            return give_up(run);
        if (frame.type == FRAME_QUESTION && run->errand.ask)
            return pass_question_on(run, &frame);
        if (frame.type == FRAME_ERROR || frame.type == FRAME_REFUSAL)
            return end_refused(run, &frame);
        if (run->done && frame.type == FRAME_END)
            return end(run, 0, NULL);
        if (run->errand.output && frame.type == FRAME_STDOUT)
            buf_put(output, frame.data, frame.length);
        if (run->done)
            continue;
        if (!run->errand.then && !pass_on(run, &frame))
            return give_up(run);
        if (run->errand.then && frame.type == FRAME_STDOUT)
            buf_put(&run->output, frame.data, frame.length);
        if (run->errand.then && frame.type == FRAME_END) {
            run->call->request->abandoned = NULL;
            return end_handled(run, run->errand.then(run->call, &run->output, &err), &err);
        }
    }
    if (run->client && stream_queued(run->client) > STREAM_HIGH_WATER)
        bufferevent_disable(source, EV_READ);
}

static void on_dialled(void *context, struct bufferevent *stream)
{
    struct errand_run *run = context;
    struct error err;
    run->back = NULL;
    if (!stream)
        return give_up(run);
    if (run->errand.input)
        bufferevent_write(stream, run->errand.input->data, run->errand.input->length);
    if (run->errand.take)
        return end_handled(run, run->errand.take(run->call, stream, &err), &err);
    run->source = stream;
    stream_set_timeouts(stream, patience_ms, patience_ms);
    bufferevent_setcb(stream, on_frames, NULL, on_broken, run);
    on_frames(stream, run);
}

static struct errand_run *run_new(struct controller *ctl, const struct errand *errand)
{
    struct errand_run *run = NEW(struct errand_run);
    *run =
        (struct errand_run){ ctl, *errand, .download = xstrdup(errand->download), .length = NONE };
    if (errand->input)
        json_put_int(errand->message, "input_bytes", (int64_t)errand->input->length);
    run->back = dial_back_ask(ctl, errand->node, errand->message, on_dialled, run);
    DL_APPEND(ctl->errands, run);
    return run;
}

int errand_start(struct call *call, const struct errand *errand, struct error *err)
{
    const char *caller = call->caller.user ?: call->caller.node;
    int count = 0;
    /* The caller may have lost her login while the call waited for its job. */
    if (call->caller.pass && !access_pass_is_good(call->ctl, call->caller.pass))
        return fail_as(err, login_ended_during_call);
    LIST_EACH(other, call->ctl->errands, next)
        count += str_equal(other->user, caller);
    if (count >= most_per_user)
        return fail_as(err, too_many_node_requests, .count = count);
    struct errand_run *run = run_new(call->ctl, errand);
    run->user = xstrdup(caller);
    run->pass = xstrdup(call->caller.pass);
    adopt_call(run, call);
    return 0;
}

void errand_start_alone(struct controller *ctl, const struct errand *errand, errand_done *done,
                        void *context)
{
    struct errand_run *run = run_new(ctl, errand);
    run->done = done;
    run->context = context;
}

void errand_splice_tapped(struct call *call, struct bufferevent *stream, struct stream_tap *tap)
{
    struct bufferevent *client = http_upgrade(call->request);
    if (client) {
        stream_set_pass(client, call->caller.pass);
        stream_adopt_tap(client, tap);
        stream_splice(client, stream);
    } else {
        bufferevent_free(stream);
        free(tap);
    }
    call_free(call);
}

int errand_splice(struct call *call, struct bufferevent *stream, struct error *err)
{
    errand_splice_tapped(call, stream, NULL);
    return 0;
}

void errands_review(struct controller *ctl)
{

    LIST_EACH(run, ctl->errands, next)
        if (run->pass && !access_pass_is_good(ctl, run->pass))
            end(run, -EACCES, error_of(login_ended_during_call));
}

void errands_close(struct controller *ctl)
{
    while (ctl->errands)
        give_up(ctl->errands);
}
