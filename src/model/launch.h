/* What the controller and a node say to each other about an attempt. docs/internals/architecture.md
 * lists the messages that carry these. */
#pragma once

#include "model/config.h"
#include "model/job.h"
#include "model/sleep.h"

/* Raised when a message changes in a way that an older peer would misread. A controller goes on
 * speaking the older ones, so that a cluster upgrades one machine at a time. */
enum { LINK_OLDEST_PROTOCOL = 1, LINK_PROTOCOL = 1 };

/* Everything that a node needs to run an attempt: it keeps no configuration of its own. */
struct launch {
    int64_t job, array_id, index;
    int64_t position; /* of this node among the attempt's. Only the first runs the program. */
    struct ranges array;
    char *cluster, *user;
    char *input, *output, *error; /* paths; NULL for none, or for an attached client */
    int64_t kill_grace_s;
    bool node_has_gpus;
    bool transfers; /* its files are to be copied, which `if_needed` leaves open */
    struct strv node_attributes;
    struct prolog_epilog prolog_epilog;
    char *scratch, *pam_service;
    char *shell; /* the queue's */
    bool ignore_shebang;
    struct strv login_shells;
    struct strv mounts; /* the site's, for a job in an image */
    struct ranges throwaway_ids;
    int64_t max_processes, max_unpacked_bytes, sample_interval_s;
    struct idle_rule idle;
    bool reports_quiet; /* see struct sleep_report */

    struct attempt attempt;
    struct request request;
    struct program program;
    struct payload payload;
};

/* The members above the gap. */
extern const struct record_type launch_type;

void launch_cleanup(struct launch *launch);
/* What the attempt holds on this node. */
const struct share *launch_share(const struct launch *launch);
/* `launch` must be zeroed. */
int launch_read(struct launch *launch, struct json_span message, struct error *err);

#define OUTCOME_EXITED "exited"
#define OUTCOME_STOPPED "stopped" /* on the controller's order */
#define OUTCOME_TIMEOUT "timeout"
#define OUTCOME_NOT_LAUNCHED "not_launched"
#define OUTCOME_PROLOG_FAILED "prolog_failed"
#define OUTCOME_PROLOG_DEFERRED "prolog_deferred" /* it is to wait again */
#define OUTCOME_PROLOG_REFUSED "prolog_refused"   /* it is to be held in error */
#define OUTCOME_QUEUE_FAULT "queue_fault"         /* its queue is to be closed on that node */
#define OUTCOME_GPU_FAULT "gpu_fault"   /* its GPU was withdrawn just as it was to start */
#define OUTCOME_NODE_FAULT "node_fault" /* the node could not have launched any job */
#define OUTCOME_IDLE "idle"
#define OUTCOME_OUT_OF_MEMORY "out_of_memory"
#define OUTCOME_OUT_OF_DISK "out_of_disk"
#define OUTCOME_NO_RESULTS "no_results" /* it exited, and its files could not be sent back */
#define OUTCOME_LOST "lost"             /* the node, its supervisor or its lease gave out */

/* What failed, of a job that was not launched or has no results. */
#define FAULT_PROGRAM "program"
#define FAULT_FOLDER "folder"
#define FAULT_INPUT "input" /* this and the next are its standard streams */
#define FAULT_OUTPUT "output"
#define FAULT_INPUTS "inputs" /* and these its transfers */
#define FAULT_OUTPUTS "outputs"
#define FAULT_MEMORY "memory"
#define FAULT_DISK "disk"
#define FAULT_PROLOG "prolog"
#define FAULT_LAUNCH "launch" /* anything else */

/* What a transferred job's standard streams are called on its node, and among its results. */
#define OUTPUT_NAME ".berth-output"
#define ERROR_NAME ".berth-error"
/* After either: a copy of what earlier attempts have delivered, for those who read the log. */
#define EARLIER_SUFFIX "-earlier"

struct result {
    char *outcome, *message;
    char *fault; /* if it is known */
    int64_t fault_errno;
    int64_t exit_code, signal, cpu_ms, system_cpu_ms, peak_memory_bytes;
    int64_t run_ms, gpu_percent, peak_gpu_memory_bytes, results_bytes;
    bool log_in_results; /* its transfer could not deliver its standard streams */
    bool all_delivered;  /* by its transfer, so any results serve only a next attempt */
    bool use_is_whole;
    sample_list samples;
    log_part_list log_parts;
    int64_t ended_ms; /* on the node's steady clock */
};

/* The second has only what was measured. */
extern const struct record_type result_type, use_type;

/* One with nothing measured. It borrows the text. */
struct result result_bare(const char *outcome, const char *message);

void result_cleanup(struct result *result);
/* Whether the job's own program never ran. */
bool outcome_is_unlaunched(const char *outcome);

/* Something for the supervisor of a running attempt or step to do. */
struct order {
    bool stop; /* SIGTERM now, and SIGKILL after `grace_s` */
    int64_t grace_s;
    int64_t time_limit_s; /* in place of the one that it was launched with */
    int64_t signal;
    bool only_script, only_steps; /* for `signal` */
    bool pause, resume;
    struct sleep_wish sleep;
    char *fault;      /* with `stop`: the job is lost, for this reason */
    char *disk_fault; /* kill it for the scratch space that it uses, and give this reason */
    bool warn;        /* with `stop`: a job that has a warning signal gets that first */
    bool signalled;   /* with `stop`, for a step: its job's supervisor sends the SIGTERM */
    /* From the watcher of a step that has ended here: when it began, and what it used. */
    int64_t step_began_ms, step_cpu_ms, step_memory_bytes;
};

extern const struct record_type order_type;

/* An attempt's name on its node: "12.1". */
struct label attempt_name(int64_t job, int64_t number);
bool attempt_name_parse(const char *name, int64_t *job, int64_t *number);
