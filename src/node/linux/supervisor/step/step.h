/* One node's part of a step: its processes, and a watcher of their own that passes their streams to
 * a client. It is in the spool like an attempt, so it too outlives the daemons. */
#pragma once

#include "model/step.h"
#include "node/linux/affinity.h"
#include "node/linux/binding.h"
#include "node/linux/supervisor/supervisor.h"

enum { STREAM_PMI = 3, STREAM_COUNT };

struct member_process {
    int64_t rank;
    pid_t pid;             /* 0 once it has ended */
    int fds[STREAM_COUNT]; /* our ends; -1 once closed */
    int report, status;    /* as process_start() and wait() give them */
    size_t input_done;
    bool announced; /* the client has been told of its end */
};

struct step_binding {
    topology machine;
    struct ranges *cpus; /* of each process; NULL if they are not bound */
    int lock;            /* that keeps other steps off those, or -1 */
    struct share shown;  /* the GPUs of the process that is being started */
};

struct step_pmix {
    char *namespace;    /* NULL if the step has no server */
    int line;           /* to the server, or -1 */
    json_t *variables;  /* a list for each process */
    struct buf waiting; /* for the server to read it */
};

/* It lasts as long as its process, so nothing in it is freed. */
struct step_watcher {
    struct supervisor job; /* as joined, with the step's program; `result` is the step's */
    const char *name;
    struct step step;
    struct step_request request;
    int64_t position;  /* of this node among the step's */
    rlim_t open_files; /* the job's soft limit */
    VEC(struct member_process) members;
    struct step_binding binding;
    struct step_pmix pmix;
    int keeper_line, keeper_life; /* pipes from the keeper of its own container, or -1 */

    struct buf input; /* that some process has yet to take */
    bool input_ended;
    struct buf window_size;
    bool shares_machine; /* with the step's other nodes, in a rehearsal */
};

/* step.c */
void step_serve(const struct place *place, const char *name, int control, int listener);

/* start.c: starts the process that is `local`th on this node. */
int step_start_member(struct step_watcher *self, int64_t local, struct error *err);
/* Where the step starts on this node. */
char *step_find_folder(const struct supervisor *job);

/* bind.c */
int step_bind(struct step_watcher *self, struct error *err);
/* `ret` must be zeroed. */
int step_affinity_of(const struct step_watcher *self, int64_t local, struct affinity *ret,
                     struct error *err);
/* From now on, the job's `gpus` describe only that process's. */
void step_show_gpus(struct step_watcher *self, int64_t local);

/* pmix.c: each does nothing for a step that has no server. */
int step_pmix_start(struct step_watcher *self, struct error *err);
void step_pmix_describe(const struct step_watcher *self, int64_t local, struct strv *env);
struct pollfd step_pmix_prepare_poll(const struct step_watcher *self);
/* Writes and reads what it can without waiting. */
void step_pmix_exchange(struct step_watcher *self);
/* Takes a frame from the client. False if that must wait until the server has read more. */
bool step_pmix_take(struct step_watcher *self, const struct frame *frame);

/* image.c */
int step_image_open(struct step_watcher *self, struct error *err);
/* Once `keeper_line` can be read: sets the job's `container`. */
int step_image_join(struct step_watcher *self, struct error *err);
/* Returns once the container is gone, with all that was made for it. It also serves a watcher that
 * takes the place of one that was killed. */
void step_image_close(struct step_watcher *self);

/* streams.c */
/* STREAM_COUNT entries for each member. */
void step_streams_prepare_poll(const struct step_watcher *self, struct pollfd *fds);
void step_streams_handle_poll(struct step_watcher *self, const struct pollfd *fds);
/* Takes a frame from the client that is meant for the processes' streams. */
void step_streams_take(struct step_watcher *self, const struct frame *frame);
/* Passes on what the member has written so far. False if the client has no room for it all. */
bool step_streams_drain(struct step_watcher *self, struct member_process *member);

/* steps_of_job.c: for the job's own supervisor. Each finds its steps in the spool. */
void steps_order(const char *attempt, const struct order *order);
bool steps_are_running(const char *attempt);
/* Adds the pids of those that live. */
void steps_list_watchers(const char *attempt, pid_list *pids);
