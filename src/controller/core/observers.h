/* The only calls that go from a lower layer of the controller to a higher one.
 *
 * A lower layer reports what has happened through this table, and does not know who acts on it.
 * lifecycle.c fills in every entry. */
#pragma once

#include "controller/core/controller.h"

struct observers {
    /* A node has been out of reach for `node_timeout`. Returns when to report this again, on the
     * steady clock, or UNLIMITED for never. */
    int64_t (*node_silent)(struct controller *ctl, const struct node *node);

    /* A submission has entered the queue: it is new, was loaded, or was requeued after its end. */
    void (*submission_queued)(struct controller *ctl, struct submission *submission);
    /* A job's state or hold differs from its `noted_state` or `noted_held`. */
    void (*job_changed)(struct controller *ctl, const struct job *job);
    /* A workflow's own job has been cancelled, or its wait for other jobs is over. */
    void (*workflow_changed)(struct controller *ctl, const struct job *job);
    /* An attempt has been sent to its nodes. */
    void (*job_started)(struct controller *ctl, const struct job *job);
    /* A job is about to enter a final state. */
    void (*job_ending)(struct controller *ctl, const struct job *job);
    /* A node has said how a job sleeps, and whether its GPUs and CPUs are quiet. */
    void (*sleep_reported)(struct controller *ctl, struct job *job, bool is_quiet);
    /* A job that has an app has been put into the store's open batch. */
    void (*session_job_written)(struct controller *ctl, const struct job *job);
};
