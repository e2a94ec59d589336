/* The parts of berth-init. interface.h says what it is for. */
#pragma once

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/types.h>
#include <termios.h>

#include "base/error.h"
#include "base/str.h"
#include "node/linux/affinity.h"
#include "node/linux/init/interface.h"

enum { MAX_PASSED_FDS = 16 };

/* What a proxy asks for. */
struct launch_request {
    struct launch_settings {
        mode_t umask;
        struct rlimit limits[RLIMIT_NLIMITS];
        struct affinity affinity;
        bool terminal; /* its three streams are to be a new terminal, like this: */
        struct termios modes;
        struct winsize size;
        size_t word_count, fd_count;
        int numbers[MAX_PASSED_FDS]; /* that `fds` are to have in the command */
    } settings;
    int line, fds[MAX_PASSED_FDS];
    struct strv words; /* the folder, and then the command */
    struct strv variables;
};

/* What a proxy is told once its command has ended. */
struct ending {
    int status;
    bool left_others; /* then the connection stays open until those have ended too */
};

/* launch_request.c */
int launch_request_send(int connection, const struct launch_request *request, struct error *err);
int launch_request_receive(int connection, struct launch_request *request, struct error *err);

/* main.c */
int container_connect(const char *kit, struct error *err);
/* Blocks every signal, and returns a descriptor from which they are read. */
int signals_divert(void);
/* The next of them, or 0. */
int signals_take(int signals);

/* serve.c */
int serve(const char *kit, struct error *err);
/* Returns once this process has no descendant. */
void end_descendants(void);

/* reaper.c: runs one proxy's command, and returns when all that it started has ended. */
void reaper_run(const char *kit, int connection);

/* proxy.c: returns only if it fails. `words` are those after `run`. */
int proxy_run(const char *kit, char **words, struct error *err);

/* relay.c: between a proxy's terminal and its command's. The command needs one that has a name in
 * the container's own /dev, or programs such as tmux refuse to run. */
struct relay {
    int master; /* of the command's; -1 if it has none */
    struct buf typed;
    bool closed; /* at either end */
};

enum { RELAY_POLL_COUNT = 2 };
struct pollfd;

/* Adopts `master`. */
void relay_begin(struct relay *relay, int master);
void relay_prepare_poll(const struct relay *relay, struct pollfd *fds);
void relay_handle_poll(struct relay *relay, const struct pollfd *fds);
void relay_resize(const struct relay *relay);
/* Passes on the rest of the output, and hangs up. */
void relay_finish(struct relay *relay);
