/* The half of steps.h that follows a running step. */
#include <inttypes.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/last_will.h"
#include "cli/pmi.h"
#include "cli/pmix_hub.h"
#include "cli/steps.h"
#include "cli/terminal.h"
#include "cli/tether.h"

/* A line that has grown this long is passed on unfinished. */
static const size_t longest_line = 64 * KIB;

/* One of the step's nodes. */
struct step_node {
    struct attachment attachment;
    const char *node;
    int64_t running;
    bool ended, wants_input, has_input;

    /* Failures that have yet to be reported. */
    struct buf failed;
    int status, signal;
};

struct rank {
    struct step_node *peer;
    struct buf held[3]; /* by stream: a line that is unfinished */
    bool mid_line[3];
};

struct console_state {
    struct console *console;
    VEC(struct step_node) peers;
    struct rank *ranks;
    int64_t size;
    struct pmi *pmi;
    struct pmix_hub *pmix;
    struct terminal terminal;
    bool stopping;
    int64_t stop_ms, interrupted_ms;
};

static void console_state_cleanup(struct console_state *state)
{
    terminal_cleanup(&state->terminal);
    VEC_EACH(peer, &state->peers) {
        attachment_cleanup(&peer->attachment);
        buf_cleanup(&peer->failed);
    }
    for (int64_t rank = 0; rank < state->size; rank++)
        for (int stream = 1; stream < 3; stream++)
            buf_cleanup(&state->ranks[rank].held[stream]);
    free(state->peers.items);
    free(state->ranks);
    pmi_free(state->pmi);
    pmix_hub_free(state->pmix);
}

/* 0 stops the step. */
static void send_signal(struct console_state *state, char signal)
{
    if (!signal && state->stopping)
        return;
    state->stopping = state->stopping || !signal;
    VEC_EACH(peer, &state->peers)
        channel_send(&peer->attachment.channel, FRAME_SIGNAL, &signal, 1);
}

/* Writes the first `length` bytes that are held. */
static void release_output(struct console_state *state, int64_t number, int stream, size_t length)
{
    struct rank *rank = &state->ranks[number];
    struct buf *held = &rank->held[stream];
    AUTO(buf) struct buf labelled = { 0 };
    int width = (int)strlen(format_label("%" PRId64, state->size - 1).text);
    for (size_t at = 0, end; state->console->label && at < length; at = end) {
        const char *newline = memchr(held->data + at, '\n', length - at);
        end = newline ? (size_t)(newline + 1 - held->data) : length;
        if (!rank->mid_line[stream])
            buf_printf(&labelled, "%*" PRId64 ": ", width, number);
        buf_put(&labelled, held->data + at, end - at);
        rank->mid_line[stream] = !newline;
    }
    if (fd_write_all(state->console->fds[stream], labelled.data ?: held->data,
                     labelled.length ?: length) < 0)
        send_signal(state, 0);
    buf_drop_front(held, length);
}

static void take_output(struct console_state *state, int64_t rank, int stream,
                        const struct frame *frame)
{
    const struct console *console = state->console;
    struct buf *held = &state->ranks[rank].held[stream];
    int64_t only = console->only_ranks ? console->only_ranks[stream] : NONE;
    if (only != NONE && only != rank)
        return;
    if (console->take_output &&
        console->take_output(console->context, rank, stream, frame->data, frame->length))
        return;
    buf_put(held, frame->data, frame->length);
    const char *newline = memrchr(buf_text(held), '\n', held->length);
    bool at_once = console->unbuffered || console->pty || state->size == 1 ||
                   (!newline && held->length > longest_line);
    if (at_once || newline)
        release_output(state, rank, stream,
                       at_once ? held->length : (size_t)(newline + 1 - held->data));
}

static void finish_output(struct console_state *state, int64_t number)
{
    struct rank *rank = &state->ranks[number];
    for (int stream = 1; stream < 3; stream++) {
        if (state->console->label && (rank->held[stream].length || rank->mid_line[stream]))
            buf_putc(&rank->held[stream], '\n');
        if (rank->held[stream].length)
            release_output(state, number, stream, rank->held[stream].length);
    }
}

static void report_failures(struct console_state *state, struct step_node *peer)
{
    AUTO(ranges) struct ranges ranks = { 0 };
    if (peer->failed.length && state->console->on_failure &&
        ranges_parse(peer->failed.data, &ranks, &(struct error){ 0 }) == 0)
        state->console->on_failure(peer->node, &ranks, peer->status, peer->signal);
    buf_truncate(&peer->failed, 0);
}

static void take_exit(struct console_state *state, int64_t rank, int status, int signal)
{
    struct console *console = state->console;
    struct step_node *peer = state->ranks[rank].peer;
    finish_output(state, rank);
    if (rank == 0)
        terminal_restore(&state->terminal);
    peer->running--;
    bool counts = rank == 0 || !console->first_rank_decides;
    if (counts && console->wait_s)
        state->stop_ms = MIN(state->stop_ms, clock_steady_ms() + console->wait_s * 1000);
    if (counts && status > console->status) {
        console->status = status;
        console->signal = signal;
    }
    pmix_hub_note_exit(state->pmix, rank);
    if ((status && console->stop_on_failure) || pmi_needs(state->pmi, rank))
        send_signal(state, 0);
    if (status != peer->status)
        report_failures(state, peer);
    peer->status = status;
    peer->signal = signal;
    if (status)
        buf_printf(&peer->failed, "%s%" PRId64, peer->failed.length ? "," : "", rank);
}

static void take_ranked(struct console_state *state, const struct step_node *peer,
                        struct frame frame)
{
    int64_t rank = frame_take_rank(&frame);
    struct error err;
    if (rank < 0 || rank >= state->size || state->ranks[rank].peer != peer)
        return;
    if (frame.type == FRAME_EXIT && frame.length == 2) {
        take_exit(state, rank, (unsigned char)frame.data[0], frame.data[1]);
    } else if (frame.type == FRAME_STDOUT || frame.type == FRAME_STDERR) {
        take_output(state, rank, frame.type == FRAME_STDOUT ? 1 : 2, &frame);
    } else if (frame.type == FRAME_PMI &&
               pmi_receive(state->pmi, rank, frame.data, frame.length, &err) < 0) {
        cli_note("%s", err.message);
        send_signal(state, 0);
    }
}

static void take_pmix(struct console_state *state, const struct step_node *peer,
                      const struct frame *frame)
{
    struct error err;
    size_t node = peer - state->peers.items;
    if (pmix_hub_receive(state->pmix, node, frame->data, frame->length, &err) == 0)
        return;
    cli_note("%s", err.message);
    send_signal(state, 0);
}

static void take_frames(struct console_state *state, struct step_node *peer)
{
    struct channel *channel = &peer->attachment.channel;
    for (struct frame frame; channel_peek(channel, &frame); channel_consume(channel)) {
        if (frame.type == FRAME_ERROR) {
            cli_note("error: %s: %.*s", peer->node, (int)frame.length, frame.data);
        } else if (frame.type == FRAME_MORE) {
            peer->has_input = false;
            peer->wants_input = frame.length && frame.data[0];
        } else if (frame.type == FRAME_PMIX) {
            take_pmix(state, peer, &frame);
        } else if (frame.type == FRAME_END) {
            peer->ended = true;
            state->console->timed_out |= frame.length && frame.data[0];
        } else {
            take_ranked(state, peer, frame);
        }
    }
    report_failures(state, peer);
    if (pmix_hub_is_stranded(state->pmix) && !state->stopping) {
        cli_note("stopping the step, since a rank has ended without finalizing MPI");
        state->console->status = MAX(state->console->status, 1);
        send_signal(state, 0);
    }
}

static void send_pmi(void *context, int64_t rank, const char *text)
{
    const struct console_state *state = context;
    channel_send_ranked(&state->ranks[rank].peer->attachment.channel, FRAME_PMI, rank, text,
                        strlen(text));
}

static bool may_read_input(const struct console_state *state)
{
    bool wanted = false;
    VEC_EACH(peer, &state->peers) {
        if (peer->wants_input && peer->running && peer->has_input)
            return false;
        wanted = wanted || (peer->wants_input && peer->running);
    }
    return wanted && terminal_is_ours(state->console->fds[STDIN_FILENO]);
}

static void read_input(struct console_state *state)
{
    char data[FRAME_MAX_SIZE];
    ssize_t got = read(state->console->fds[STDIN_FILENO], data, sizeof data);
    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return;
    VEC_EACH(peer, &state->peers) {
        if (peer->wants_input)
            channel_send(&peer->attachment.channel, FRAME_STDIN, data, MAX(got, 0));
        peer->has_input = true;
        peer->wants_input = peer->wants_input && got > 0;
    }
    if (got <= 0)
        state->console->fds[STDIN_FILENO] = -1;
}

static void take_signal(struct console_state *state, int signal)
{
    struct console *console = state->console;
    int64_t now_ms = clock_steady_ms();
    if (signal < 64 && console->ignored_signals >> signal & 1)
        return;
    if (signal == SIGINT && console->confirm_interrupt && now_ms - state->interrupted_ms > 1000) {
        state->interrupted_ms = now_ms;
        return cli_note("interrupt (one more within 1 sec to abort)");
    }
    if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGALRM)
        return send_signal(state, (char)signal);
    if (!signal || signal == SIGCHLD || signal == SIGPIPE)
        return;
    /* The first goes on as it would to a local program. Anything more stops the step. */
    send_signal(state, signal == SIGINT && !console->interrupted ? SIGINT : 0);
    console->interrupted = true;
}

/* Sends to a node and takes its frames. Returns whether the step still runs there. */
static bool attend_to(struct console_state *state, struct step_node *peer, struct pollfd *fd)
{
    *fd = (struct pollfd){ -1, POLLIN };
    if (peer->ended)
        return false;
    attachment_flush(&peer->attachment);
    take_frames(state, peer);
    fd->fd = attachment_flush(&peer->attachment);
    peer->ended = peer->ended || peer->attachment.gone;
    if (peer->ended && peer->running) {
        if (peer->attachment.gone)
            cli_note("error: %s: the step was lost there", peer->node);
        state->console->status = MAX(state->console->status, 1);
        peer->running = 0;
        send_signal(state, 0);
    }
    return !peer->ended;
}

static void pump(struct console_state *state)
{
    enum { INPUT, SIGNALS, TETHER, PEERS };
    struct console *console = state->console;
    size_t count = state->peers.count;
    AUTO(free) struct pollfd *fds = xcalloc(PEERS + count, sizeof *fds);
    for (;;) {
        if (console->pty)
            terminal_send_size(&state->terminal, &state->peers.items[0].attachment.channel);
        if (clock_steady_ms() >= state->stop_ms)
            send_signal(state, 0);
        bool any = false;
        for (size_t i = 0; i < count; i++)
            any = attend_to(state, &state->peers.items[i], &fds[PEERS + i]) || any;
        if (!any)
            return;
        /* A frame from one node may have queued one for another, such as a PMI reply. */
        for (size_t i = 0; i < count; i++) {
            struct step_node *peer = &state->peers.items[i];
            pmix_hub_send(state->pmix, i, &peer->attachment.channel);
            if (!peer->ended && peer->attachment.connected)
                fds[PEERS + i].fd = attachment_flush(&peer->attachment);
        }
        fds[INPUT] = (struct pollfd){ may_read_input(state) ? console->fds[0] : -1, POLLIN };
        fds[SIGNALS] = (struct pollfd){ console->signals, POLLIN };
        fds[TETHER] =
            (struct pollfd){ console->tether ? attachment_flush(console->tether) : -1, POLLIN };
        poll(fds, PEERS + count, ATTACHMENT_RETRY_MS);
        if (fds[INPUT].revents)
            read_input(state);
        if (fds[SIGNALS].revents)
            take_signal(state, signals_next(console->signals));
        if (fds[TETHER].revents)
            tether_read(console->tether);
        for (size_t i = 0; i < count; i++)
            if (fds[PEERS + i].revents)
                attachment_read(&state->peers.items[i].attachment);
    }
}

int console_follow(struct console *console, const struct step *step, struct error *err)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
    AUTO(console_state) struct console_state state = { console, .size = step_processes(step),
                                                       .terminal.pty = console->pty,
                                                       .stop_ms = UNLIMITED };
    state.ranks = xcalloc(state.size, sizeof *state.ranks);
    state.pmi = pmi_new(step, send_pmi, &state);
    state.pmix = pmix_hub_new(step);
    VEC_EACH(share, &step->shares)
        VEC_PUSH(&state.peers, (struct step_node){ ATTACHMENT_CLOSED, share->node, share->processes,
                                                   .wants_input = console->fds[0] >= 0 });
    VEC_EACH(peer, &state.peers) {
        for (int64_t local = 0; local < peer->running; local++)
            state.ranks[step_rank(step, peer - state.peers.items, local)].peer = peer;
        TRY(attachment_open(&peer->attachment,
                            xasprintf("/steps/%" PRId64 ".%" PRId64 "/attach?node=%s", step->job,
                                      step->number, peer->node),
                            err));
    }
    if (console->api && state.peers.count)
        attachment_take_connection(&state.peers.items[0].attachment, console->api);
    terminal_connect(&state.terminal);
    /* The first node starts its processes while the will is made. */
    if (state.peers.count)
        attachment_flush(&state.peers.items[0].attachment);
    AUTO(last_will) struct last_will will = NO_LAST_WILL;
    if (console->last_will)
        will = last_will_make(console->api, console->last_will);
    pump(&state);
    if (pmix_hub_abort_status(state.pmix)) {
        console->status = pmix_hub_abort_status(state.pmix);
        console->signal = 0;
    }
    for (int64_t rank = 0; rank < state.size; rank++)
        finish_output(&state, rank);
    int64_t until_ms = clock_steady_ms() + ATTACHMENT_HANG_UP_MS;
    VEC_EACH(peer, &state.peers)
        attachment_await_hang_up(&peer->attachment, until_ms);
    return 0;
}
