#include "cli/terminal.h"

#include <arpa/inet.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/sleep.h"

/* An echo, or a wake on a free card, takes less than the first. The second keeps the notes few. */
static const int64_t unanswered_ms = 1500, look_every_ms = 10000;

volatile sig_atomic_t terminal_signal;

void terminal_restore(struct terminal *terminal)
{
    if (terminal->raw)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->cooked);
    terminal->raw = false;
}

void terminal_cleanup(struct terminal *terminal)
{
    terminal_restore(terminal);
    channel_cleanup(&terminal->channel);
}

void terminal_connect(struct terminal *terminal)
{
    channel_connect(&terminal->channel);
    if (!terminal->pty || terminal->raw || tcgetattr(STDIN_FILENO, &terminal->cooked) < 0)
        return;
    struct termios raw = terminal->cooked;
    cfmakeraw(&raw);
    terminal->raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
}

void terminal_send_size(struct terminal *terminal, struct channel *channel)
{
    struct winsize window = { 0 };
    ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
    unsigned short size[] = { htons(window.ws_row ?: 24), htons(window.ws_col ?: 80) };
    if (memcmp(size, terminal->size, sizeof size) != 0)
        channel_send(channel, FRAME_SIZE, memcpy(terminal->size, size, sizeof size), sizeof size);
}

static void read_input(struct terminal *terminal)
{
    char data[FRAME_MAX_SIZE];
    ssize_t got = read(STDIN_FILENO, data, sizeof data);
    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return;
    terminal->reads_input = got > 0;
    if (terminal->job && terminal->pty && !terminal->look_ms)
        terminal->look_ms =
            MAX(clock_steady_ms() + unanswered_ms, terminal->looked_ms + look_every_ms);
    channel_send(&terminal->channel, FRAME_STDIN, data, MAX(got, 0));
}

static int write_output(struct terminal *terminal, struct error *err)
{
    for (struct frame frame; channel_peek(&terminal->channel, &frame);
         channel_consume(&terminal->channel)) {
        terminal->look_ms = 0;
        if (frame.type == FRAME_ERROR)
            return fail(err, -ECHILD, "%.*s", (int)frame.length, frame.data);
        if (frame.type == FRAME_END) {
            terminal->ended = true;
            terminal->status = frame.length ? (unsigned char)frame.data[0] : 0;
        } else if (fd_write_all(frame.type == FRAME_STDERR ? STDERR_FILENO : STDOUT_FILENO,
                                frame.data, frame.length) < 0) {
            terminal_signal = SIGPIPE;
        }
    }
    return 0;
}

bool terminal_is_ours(int fd)
{
    pid_t foreground = tcgetpgrp(fd);
    return foreground < 0 || foreground == getpgrp();
}

static bool may_read_input(const struct terminal *terminal)
{
    return terminal->reads_input && channel_has_room(&terminal->channel) &&
           terminal_is_ours(STDIN_FILENO);
}

static void explain_silence(struct terminal *terminal)
{
    if (!terminal->look_ms || clock_steady_ms() < terminal->look_ms)
        return;
    terminal->look_ms = 0;
    terminal->looked_ms = clock_steady_ms();
    AUTO(api) struct api api = API_CLOSED;
    if (api_discover(&api, &(struct error){ 0 }) < 0)
        return;
    api.deadline_ms = clock_steady_ms() + unanswered_ms;
    AUTO(free) char *pause = job_explain_pause(&api, terminal->job);
    if (!pause)
        return;
    fputs("\r\n", stderr);
    cli_note("%s", pause);
    fputc('\r', stderr);
}

int terminal_pump(struct terminal *terminal, struct api *api, struct error *err)
{
    struct channel *channel = &terminal->channel;
    for (;;) {
        if (!channel_receive(channel, api->input.data, api->input.length))
            return fail(err, -EPROTO, "another client has attached to the job");
        buf_truncate(&api->input, 0);
        TRY(write_output(terminal, err));
        if (terminal->pty)
            terminal_send_size(terminal, channel);
        if (wire_write(&api->wire, channel->wire.data, channel->wire.length, err) < 0 ||
            terminal->ended)
            return 0;
        buf_truncate(&channel->wire, 0);
        if (terminal_signal || (terminal->wake_ms && clock_steady_ms() >= terminal->wake_ms))
            return 1;
        explain_silence(terminal);
        struct pollfd fds[] = { { api->wire.fd, POLLIN },
                                { may_read_input(terminal) ? STDIN_FILENO : -1, POLLIN } };
        poll(fds, COUNT_OF(fds), 200);
        if (fds[1].revents)
            read_input(terminal);
        if (fds[0].revents && wire_read(&api->wire, &api->input, 0, err) == -ECONNRESET)
            return 0;
    }
}
