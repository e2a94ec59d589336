/* berth-supervisor: the processes that act for users on a Linux node. Each has one task, and no
 * event loop but poll(). The current folder is the spool. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "base/channel.h"
#include "node/spool.h"

/* Where this runs. */
struct place {
    const char *node, *folder;
    char *prefix; /* of the installed programs */
};

/* supervise.c: sees an attempt through, and notes its result. `door` is -1 unless a client
 * attaches. */
void supervise(const struct place *place, const char *name, int control, int door);
/* log.c: sends a job's output file, as its owner. */
void log_send(const json_t *request, int out);

/* account.c */
struct account {
    char *name, *home, *shell;
    uid_t uid;
    gid_t gid;
};

void account_cleanup(struct account *account);
/* Fails if this node cannot act as that user. */
int account_find(const char *name, struct account *account, struct error *err);
/* For good. `group` may be NULL. */
int account_become(const struct account *account, const char *group, struct error *err);

/* environment.c */
/* Adds what a job is told about itself. */
void environment_describe(struct strv *env, const struct place *place, const struct launch *launch,
                          const struct account *owner);
/* The submitter's, with that added. */
void environment_for_job(struct strv *env, const struct place *place, const struct launch *launch,
                         const struct account *owner);

/* process.c */
struct process_plan {
    const struct account *account;
    const char *group, *folder;
    mode_t umask;
    const struct strv *command, *environment;
    const char *paths[3]; /* for stdin, stdout and stderr; where one is NULL: */
    int fds[3];           /* and where that is -1, /dev/null */
    bool append;
};

/* Returns its pid. `*report` is a pipe that closes when the program runs, or else says why not. */
pid_t process_start(const struct process_plan *plan, int *report, struct error *err);
/* The words that run a script: its interpreter's, then its path. */
void process_script_command(struct strv *command, const char *script, const char *path);
/* To every descendant of this process, which adopts their orphans. */
void process_signal_all(int signal);

/* attach.c: a job's streams, to and from a client that may come and go. */
struct attachment {
    int door, client;
    int pipes[3];      /* our ends; -1 once closed */
    size_t stdin_done; /* of the frame that is being written */
    struct channel channel;
    int64_t alone_since_ms;
    bool plumbed, ending, ended;
};

enum { ATTACHMENT_POLL_COUNT = 5 };

void attachment_init(struct attachment *attachment, int door);
/* Makes pipes for the streams of `plan` that have no file. The caller closes the plan's ends. */
int attachment_plumb(struct attachment *attachment, struct process_plan *plan, struct error *err);
void attachment_prepare_poll(const struct attachment *attachment, struct pollfd *fds);
void attachment_handle_poll(struct attachment *attachment, const struct pollfd *fds);
/* After the job: whether the client has taken everything. */
bool attachment_finish(struct attachment *attachment);
