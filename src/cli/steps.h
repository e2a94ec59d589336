/* Steps, from the side of a command in any dialect. */
#pragma once

#include "cli/attachment.h"
#include "cli/draft.h"
#include "model/step.h"

/* Runs the draft's program as a step of `job`. While the job's other steps leave no room it waits,
 * until `deadline_ms` on the steady clock; after -ETIME, call it again with the same `key`. */
int step_create(struct api *api, const char *job, const struct step_request *request,
                const struct draft *draft, const char *key, int64_t deadline_ms, struct step *ret,
                struct error *err);

/* The `pmix` of a step whose user has not chosen: it is wanted if the program, as this machine has
 * it, is linked with Open MPI. Such a program may never call that, so it is not required. */
const char *step_default_pmix(const struct program *program);
/* The path of that program, or NULL. */
char *step_find_program(const struct program *program);

/* The steps of some tasks, in the order of the tasks, fetched a page at a time. */
struct step_reader {
    struct api *api;
    struct strv jobs; /* the tasks' own ids */
    struct step step; /* the present one */

    /* Private. */
    size_t jobs_done, jobs_asked, steps_on_page;
    struct buf text;
    struct json_walk walk;
};

void step_reader_cleanup(struct step_reader *reader);
/* Returns 1 with the next step, or 0 at the end. */
int step_reader_next(struct step_reader *reader, struct error *err);

/* `step` must be zeroed, or have been read before. */
int step_read(struct step *step, const json_t *json, struct error *err);

/* How a step's processes are joined to this one. */
struct console {
    int fds[3];  /* -1 for input that is not to be read */
    int signals; /* from signals_catch() */
    bool pty;
    bool label;      /* start each line with the rank */
    bool unbuffered; /* pass on unfinished lines, even of several processes */
    bool stop_on_failure;
    bool confirm_interrupt;    /* Ctrl-C counts only if it comes twice in a second */
    int64_t wait_s;            /* if set, stop the rest this long after the first has ended */
    bool first_rank_decides;   /* only rank 0 gives the status, and starts `wait_s` */
    uint64_t ignored_signals;  /* a bit for each number */
    const int64_t *only_ranks; /* by stream: the one whose output is shown, or NONE; may be NULL */
    struct api *api;           /* may be NULL; its connection is taken over, which saves one */
    const char *last_will; /* may be NULL; the path that `api` posts to if this process is killed */
    struct attachment *tether; /* kept alive meanwhile; may be NULL */
    /* Told of the ranks on a node that have ended alike, unless it was with status 0. */
    void (*on_failure)(const char *node, const struct ranges *ranks, int status, int signal);
    /* May be NULL. Sees all output first, and returns true if it has dealt with it. */
    bool (*take_output)(void *context, int64_t rank, int stream, const char *data, size_t length);
    void *context;

    /* How it went. */
    int status, signal; /* the highest, and the signal behind it */
    bool interrupted, timed_out;
};

/* console.c: until the step has ended on all of its nodes. */
int console_follow(struct console *console, const struct step *step, struct error *err);
/* For a command that starts a step. Inside a job, it is then to wait out any outage, which would
 * otherwise fail that job. */
void step_await_controller(struct api *api);
