/* Tracks what runs for an attempt besides its script: a part on each of its other nodes, and its
 * steps.
 *
 * A part is a supervisor that holds the job's share of a node, and runs nothing itself. The attempt
 * ends only when its parts and steps have ended, so that nothing it holds is given away while in
 * use. Only the steps are stored. Nodes keep the results of parts, and report them again after a
 * restart. */
#pragma once

#include "controller/core/controller.h"
#include "model/launch.h"

enum part_state { PART_RUNNING, PART_SILENT, PART_ENDED };

struct attempt_parts {
    struct controller *ctl;
    struct job *job;
    enum part_state *states; /* by position; the first is the script's own supervisor */
    struct result result;    /* of the first part, once that has ended */
    int64_t ended_ms, others_cpu_ms, others_system_cpu_ms, others_peak_bytes;
    bool use_has_gaps; /* some part or step has not been measured whole */

    /* These two lists belong to steps.c. */
    struct running_step *steps;
    struct step_wait *waits;
    struct attempt_parts *prev, *next;
};

/* Returns the parts of a job that holds resources, and creates the struct if need be. A job on a
 * single node has none until its first step. */
struct attempt_parts *attempt_parts_of(struct controller *ctl, struct job *job);
/* Frees them when the job stops holding resources. Anything that still runs for it is told to
 * stop. */
void attempt_parts_release(struct job *job);
void attempt_parts_close_all(struct controller *ctl);

/* Whether the attempt's script has ended or a part has failed, so that it only waits for the rest
 * to stop. */
bool attempt_is_ending(const struct job *job);
/* Ends the attempt if none of its parts and steps is left. That frees `parts`. */
void attempt_parts_finish_if_done(struct attempt_parts *parts);

/* The remaining functions handle what is heard from a node. */
/* NULL unless the node should have a part of that attempt. */
struct attempt_parts *attempt_parts_find(const struct controller *ctl, const char *node,
                                         const char *attempt);
/* Records a part's result. The node keeps its copy until attempt_parts_release(). */
void attempt_parts_take_result(struct attempt_parts *parts, const char *node,
                               const struct result *result, int64_t ago_ms);
/* Sends a node that has reconnected the parts and steps that it lacks. `names` are the attempts and
 * steps in its spool. */
void attempt_parts_resume_all(struct controller *ctl, const struct node *node, const json_t *names);
/* Gives up on the parts and steps of a silent node. Returns when to call again, if a lease is not
 * over yet; otherwise UNLIMITED. */
int64_t attempt_parts_silence(struct controller *ctl, const struct node *node, bool for_good);
bool attempt_parts_have_user(const struct controller *ctl, const char *node, const char *user);
