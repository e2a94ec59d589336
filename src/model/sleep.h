/* What the controller and a node say to each other about a job that sleeps.
 *
 * The controller sends wishes, in orders, and the node answers with reports. Each side says how
 * things stand and not what has changed, so either may repeat itself at any time. The controller
 * does so after a `hello`. */
#pragma once

#include "base/record.h"

struct sleep_wish {
    /* Higher than that of any earlier wish for this attempt; 0 is no wish. A number is acted on
     * once, so it takes a new one to try again what was refused. */
    int64_t number;
    bool asleep;
    bool stops_clock; /* with `asleep`: the time does not count against the job's limit */
};

/* The message `sleep`, which has the attempt's `name`, and this as `report`.
 *
 *   wish    `asleep`  meaning
 *   asleep  true      it sleeps, and its GPUs are empty
 *   asleep  false     it is refused because of `why`, and the job runs on unharmed
 *   awake   false     it is awake; a `why` says that a process of this session lost its GPU state
 *   awake   true      `why` keeps it asleep for now; the node keeps trying, and will report again
 *
 * A job that is told to stop, or reaches its time limit, while it sleeps is killed without being
 * woken, since its cards may be lent. If the driver cannot restore a batch job, it ends as lost.
 *
 * A report is sent again for a wish that is repeated, and with each sample of a launch that has
 * `reports_quiet`. One with an old number, from a supervisor that has replaced another, means that
 * the latest wish has to be repeated.
 */
struct sleep_report {
    int64_t number; /* of the wish that this answers, or 0 before the first */
    bool asleep;
    char *why;           /* such as "process 812 (python) uses managed memory" */
    int64_t saved_bytes; /* moved from its GPUs to the node's memory */
    int64_t took_ms;     /* the node's time for the wish */
    /* It is awake, and neither its GPUs nor its CPUs have been used between its last two samples.
     * Only for a launch with `reports_quiet`. */
    bool quiet;
};

extern const struct record_type sleep_report_type;

void sleep_report_cleanup(struct sleep_report *report);
