/* This process's streams, joined to those of a process in a job. */
#pragma once

#include <signal.h>
#include <termios.h>

#include "api/api.h"
#include "base/channel.h"

struct terminal {
    struct channel channel;
    bool pty, reads_input;
    bool ended;
    int status;      /* as the other end gave it */
    int64_t wake_ms; /* by the steady clock; 0 for never */
    /* If set, keys that get no answer bring a note when this job sleeps or is suspended. */
    const char *job;
    int64_t look_ms, looked_ms; /* when to ask whether it does, or 0; and when that was last done */

    bool raw;
    struct termios cooked;
    unsigned short size[2];
};

/* Set to the number of a signal that the pump should return for. SIGPIPE if stdout has closed. */
extern volatile sig_atomic_t terminal_signal;

void terminal_cleanup(struct terminal *terminal);
/* Call after each upgrade. */
void terminal_connect(struct terminal *terminal);
/* Until the output ends or the connection does, when it returns 0; or 1 for a signal, or at
 * `wake_ms`. */
int terminal_pump(struct terminal *terminal, struct api *api, struct error *err);
/* Sends the terminal's size if it has changed. The first call always sends it, because the job
 * waits for that. */
void terminal_send_size(struct terminal *terminal, struct channel *channel);
/* False if reading it would stop this process, which is in the background. */
bool terminal_is_ours(int fd);
/* Puts the user's terminal back as it was. */
void terminal_restore(struct terminal *terminal);
