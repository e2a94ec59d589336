/* What the controller asks of a node beside running jobs. Each has a process of its own, and a
 * connection to the controller. */
#pragma once

#include "base/channel.h"
#include "node/supervision.h"

struct errand {
    const struct place *place;
    const json_t *request;
    int fd;
    struct buf input;      /* all of it, unless its kind streams it */
    int64_t *unread_bytes; /* of the input */
};

void errand_run(const struct place *place, const json_t *request, int fd);
/* The next part of the input, which lasts until the next call; or 0 at its end. Ends the process if
 * the controller has gone. */
size_t errand_read(const struct errand *errand, const char **ret_data);
/* In as many frames as it takes. Ends the process if the controller has gone. */
void errand_send(const struct errand *errand, enum frame_type type, const void *data,
                 size_t length);
/* Sends the end, or the error if `rc` is one. False if the controller has gone. */
bool errand_conclude(const struct errand *errand, int rc, const struct error *err);

/* These send output, and errand_run() sends the end or the error. */
int log_send(const struct errand *errand, struct error *err);
int use_send(const struct errand *errand, struct error *err);

struct errand_kind {
    const char *type; /* NULL in the last row, which takes any other */
    bool of_attempt;
    int (*answer)(const struct errand *errand, struct error *err);
    void (*serve)(const struct errand *errand); /* instead; it has the connection to itself */
    bool streams_input;                         /* by errand_read() */
};

/* The system's. */
extern const struct errand_kind errand_kinds[];

/* What a job has printed before the start of its present file. */
struct earlier_log {
    int fd;              /* -1 for nothing */
    log_part_list parts; /* of that file; all of it if there are none */
};

/* Opens the file that a request for a log names, if the job's owner could, and fills in `earlier`
 * if the request names something that goes before it. */
int log_open(const json_t *request, struct earlier_log *earlier, struct error *err);
