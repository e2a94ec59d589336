/* berth-supervisor: the processes that act for users on a Linux node. Each has one task, and no
 * event loop but poll(). The current folder is the spool. */
#pragma once

#include <poll.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "api/api.h"
#include "base/channel.h"
#include "model/step.h"
#include "node/deadlines.h"
#include "node/linux/affinity.h"
#include "node/linux/cgroup/job_cgroup.h"
#include "node/linux/descendants.h"
#include "node/prolog.h"
#include "node/supervision.h"

/* attempt/supervise.c: sees an attempt through, and notes its result. `listener` is -1 unless a
 * client attaches. Returns whether this process is fit for another. */
bool supervise(const struct place *place, const char *name, int control, int listener,
               bool is_in_a_run);

/* account.c */
struct account {
    char *name, *home, *shell;
    uid_t uid;
    gid_t gid;
    bool throwaway; /* the ids are in no account database, and `home` is the job's own folder */
    const gid_t *groups; /* NULL unless they have been recalled */
    int group_count;
};

void account_cleanup(struct account *account);
/* Fails if this node cannot act as that user. */
int account_find(const char *name, struct account *account, struct error *err);
/* Takes the groups that this process found for the same user within the last second, or finds
 * them now. That is far cheaper than having each child ask. */
void account_recall_groups(struct account *account);
/* Changes this process's user and groups, with no way back. `group` may be NULL. */
int account_become(const struct account *account, const char *group, struct error *err);

/* process.c */
/* What kept a child from its program or its work. */
struct fault {
    const char *part; /* one of the FAULT names, or NULL */
    int number;
};

/* The one that this process shares with its children, emptied. NULL if it cannot be had. */
struct fault *process_fault(void);

struct process_plan {
    const struct account *account; /* NULL to stay the node's own user */
    const char *group, *folder;
    mode_t umask;
    const struct strv *command, *environment;
    const char *paths[3]; /* for stdin, stdout and stderr; where one is NULL: */
    int fds[3];           /* and where that is -1, /dev/null */
    bool append, terminal;
    bool outlives_supervisor; /* which may be replaced; any other process is killed with it */
    bool makes_folders;       /* those of its output files, if they are missing */
    bool shared[3];           /* another process has the file open, so it is not to be emptied */
    bool moves_aside[3];      /* what the file holds is moved aside, rather than emptied */
    rlim_t open_files;        /* its soft limit; 0 for that of this process */
    /* Each may be NULL. */
    const char *warning;         /* for its standard error, before its program starts */
    char *pid_digits;            /* see process_plan_tell_pid() */
    const char *fallback_tmpdir; /* takes the place of another TMPDIR that cannot be made or used */
    const struct launch *limited;    /* if set, the ulimits of its request apply */
    enum tool_limit tool_limit;      /* for watch_run_tool() */
    const struct job_cgroup *cgroup; /* may be NULL */
    const struct affinity *affinity; /* likewise */
    /* Each may be NULL. In the child: as the node's user, inside the job's cgroup; and in place of
     * `command`. */
    int (*before)(void *context, struct error *err);
    int (*work)(void *context, struct error *err);
    void *context;
    /* If set, the child calls it with `limited`, as its user, before it opens its streams. */
    int (*check_outputs)(const struct launch *launch, struct error *err);
    struct fault *fault; /* may be NULL */
    /* Descriptors, or 0 for none. */
    int passed; /* one more for its program to have, under the same number */
    int ready;  /* once this can be read, the process is left running as the container's runtime */
};

/* Returns its pid. `*report` is a pipe that closes when the program runs, or else says why not. */
pid_t process_start(const struct process_plan *plan, int *report, struct error *err);
/* For a dead supervisor's descendants, which are known by the job's or step's variables if they
 * have kept them. */
void process_kill_orphans(const struct place *place, const char *name);
/* Adds those of `owner`'s processes that have the job's variables. */
void process_list_marked(const struct place *place, const char *name, uid_t owner, pid_list *pids);
/* Has the child set a variable of `env`, which is the plan's, to its own pid. */
void process_plan_tell_pid(struct process_plan *plan, struct strv *env, const char *variable);
/* Those that are the child's alone, once it has started. */
void process_plan_close(struct process_plan *plan);
/* From a status of wait(): 128 plus N after signal N. */
int process_exit_code(int status);

/* terminal.c */
/* Gives a plan a new one for its three streams, and returns the master. */
int terminal_make(struct process_plan *plan, uid_t owner, struct error *err);
/* Does nothing unless the frame is a size. */
void terminal_resize(int master, const struct frame *frame);

/* process_streams.c: each gives the plan its end of a stream. The first two return ours, which does
 * not block. */
int process_connect_pipe(struct process_plan *plan, int stream, struct error *err);
int process_connect_unbuffered(struct process_plan *plan, struct error *err);
/* One terminal for all three. `ours` gets a descriptor for input, and one for output. */
int process_connect_terminal(struct process_plan *plan, int *ours, struct error *err);

/* attach.c: a job's streams, to and from a client that may come and go. */
struct attachment {
    int listener, client;
    int pipes[3];      /* our ends; -1 once closed */
    size_t stdin_done; /* of the frame that is being written */
    struct channel channel;
    /* When a client that is away counts as gone. UNLIMITED while it is there, or if none is wanted.
     */
    int64_t give_up_ms;
    bool wanted, terminal, has_streams, ending, ended;
    unsigned char status; /* to send with the end */
};

enum { ATTACHMENT_POLL_COUNT = 5 };

void attachment_init(struct attachment *attachment, int listener);
/* For a client that is already connected, and cannot come back. */
void attachment_adopt(struct attachment *attachment, int client);
/* For a client that is away through no fault of its own. */
void attachment_renew_patience(struct attachment *attachment);
/* Makes pipes for the streams of `plan` that have no file. The caller closes the plan's ends. */
int attachment_connect_streams(struct attachment *attachment, struct process_plan *plan,
                               struct error *err);
void attachment_prepare_poll(const struct attachment *attachment, struct pollfd *fds);
void attachment_handle_poll(struct attachment *attachment, const struct pollfd *fds);
/* After the job: whether the client has taken everything. */
bool attachment_finish(struct attachment *attachment);

/* One attempt. Only a plain one is freed; any other lasts as long as its process. */
struct supervisor {
    const struct place *place;
    const char *name;
    struct launch launch;
    struct account owner;
    struct result result;

    /* What the job is given; each is NULL until it is made, and where there is none. */
    char *scratch;       /* its private temporary folder */
    char *scratch_root;  /* the node's own folder around that and others; NULL for most jobs */
    char *folder;        /* where it starts */
    char *script;        /* the path of its script */
    char *image_path;    /* of an uploaded image, which the owner can read */
    char *collectors[2]; /* of output and errors, for a log that tasks share */
    struct job_gpus *gpus;
    struct job_cgroup *cgroup;
    struct job_cgroup *outer_cgroup; /* in place of that, for the keeper of a step's container */
    struct container *container;
    struct job_cgroup *container_cgroup;   /* if the container lies outside `cgroup` */
    struct strv session_settings, exports; /* NAME=VALUE, from PAM and from the prolog */
    struct strv profile_settings;          /* and from its owner's login files */

    /* watch.c */
    struct attachment attachment;
    int control;       /* the FIFO that orders come by */
    int signals;       /* a signalfd */
    struct buf orders; /* read, and not yet a whole line */
    pid_t pid;         /* that is being waited for */
    pid_t runtime_pid; /* that runs the container, or 0 */
    int status;        /* that process's, as wait() gives it */
    int report;        /* as process_start() gives it; -1 once it has been read */
    int awaited;       /* the plan's `ready`, or -1 */
    bool is_job;       /* that process is the job's own program, and no tool */
    bool has_children;
    bool is_alone;       /* the stragglers have been ended, and nothing has been run since */
    bool is_in_a_run;    /* this process has supervised another attempt just before */
    bool has_taken_over; /* from a supervisor that has died */
    bool leads;          /* it is the attempt's own supervisor, and no shell's or step's watcher */
    struct buf start_error; /* why it could not be run */
    int64_t reaped_cpu_us, reaped_system_us,
        reaped_peak_bytes; /* of the processes that have ended */
    struct deadlines deadlines;
    int64_t sample_ms; /* when its use is next measured, on the steady clock; or UNLIMITED */
    bool finishing;    /* the job is over, and nothing can change its result */
    struct meter *meter;
    struct sleeper *sleeper; /* NULL for a job that has nothing to do with sleep */
    pid_list inherited;      /* the children of a supervisor that this one has replaced */
    int64_t unpacked_ns;     /* files that have changed since are its results */
};

/* watch.c: waiting for processes, while orders and deadlines are attended to. */
int watch_init(struct supervisor *self, int control, int listener, struct error *err);
/* Closes `control`, which tells the node that the attempt is over. */
void watch_cleanup(struct supervisor *self);
/* Notes what the PAM session and the prolog gave the job, for those that join it later. */
int watch_note_settings(const struct supervisor *self, struct error *err);
/* For the watcher of a shell or a step: waits until the job has begun, and takes on what it has. */
int watch_join_job(struct supervisor *self, struct error *err);
/* The next of the signals that are watched for, or 0. */
int watch_take_signal(struct supervisor *self);
/* Gives the attempt this outcome, unless it has one, and begins to end its processes. */
void watch_stop(struct supervisor *self, const char *outcome, const char *why, int64_t grace_s);
/* Closes the plan's descriptors, and returns the exit status once the process itself has ended.
 * Unless the supervisor is `finishing`, it fails with -ECANCELED if the job has been stopped. */
int watch_run(struct supervisor *self, struct process_plan *plan, struct error *err);
/* The same for a tool, whose output is collected (into `output`, unless that is NULL) where the
 * plan gives it no other place. Any status but 0 is an error, which starts with `what` and quotes
 * it. While the supervisor is `finishing`, the plan's `tool_limit` applies. */
int watch_run_tool(struct supervisor *self, struct process_plan *plan, const char *what,
                   struct buf *output, struct error *err);
/* Until the job is stopped, its client says how it has ended, or it has lingered unused. */
void watch_idle(struct supervisor *self);
void watch_pause(struct supervisor *self, int64_t duration_ms);
/* Until all that this process has started has ended, or the job has. */
void watch_await_children(struct supervisor *self);
void watch_await_runtime(struct supervisor *self, int64_t patience_ms);
/* Returns once no process of the job is left. */
void watch_end_stragglers(struct supervisor *self);
/* Until any client has attached and, for a `terminal`, has said what size that is. */
void watch_await_attach(struct supervisor *self, bool terminal);
/* Until it has taken the last of the output. */
void watch_await_client(struct supervisor *self);

/* environment.c */
#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
/* The submitter's variables, and those that tell the job about itself. */
void environment_for_job(struct strv *env, const struct supervisor *self);
void environment_for_prolog(struct strv *env, const struct supervisor *self,
                            const struct prolog_plan *plan);
void environment_for_step(struct strv *env, const struct supervisor *self,
                          const struct step_member *member);
