/* Drivers hang and crash, so each is called only in a process of its own, its lookout. One that has
 * readings to give stays from look to look, since starting a driver can take seconds. */
#pragma once

#include <sys/types.h>

#include "node/gpus_record.h"

struct gpu_driver {
    const char *name;
    /* Calls no driver, and is cheap. False if there can be no cards. Otherwise it adds to `signs`
     * something that changes when cards come or go. */
    bool (*glance)(struct buf *signs);
    /* In the lookout. Adds the cards that work. Fails if it cannot tell which do. */
    int (*look)(struct cards *found, struct error *err);
    bool has_readings;
};

/* The system's, by kind. */
extern const struct gpu_driver *const gpu_drivers[GPU_KIND_COUNT];

struct lookout {
    const struct gpu_driver *driver;
    int socket; /* readable once there is an answer; -1 once it is dismissed */
    pid_t pid;  /* until it has been reaped */
};

/* Starts the process if there is none. */
int lookout_ask(struct lookout *lookout, struct error *err);
/* -EAGAIN if there is no answer yet by the deadline, which is on the steady clock. */
int lookout_hear(struct lookout *lookout, int64_t deadline_ms, struct cards *found,
                 struct error *err);
/* In the process: answers on stdin, which is the socket's other end, until that closes. */
void lookout_serve(const struct gpu_driver *driver);

/* The rest are the system's. */
int lookout_start(struct lookout *lookout, struct error *err);
/* Kills the process, and does not wait for it. */
void lookout_dismiss(struct lookout *lookout);
/* False while one that was dismissed has yet to end, as it may never inside a driver. */
bool lookout_reap(struct lookout *lookout);
