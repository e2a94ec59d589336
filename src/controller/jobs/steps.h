/* The steps that are running, and those that wait for room in their jobs. */
#pragma once

#include "controller/jobs/attempt_parts.h"
#include "model/step.h"

struct running_step {
    struct step step;
    /* "key": its idempotency key; "launch": what it runs; "pmix": its secret namespace; "nodes":
     * those where it has not ended, each with the incarnation that it was sent to. */
    json_t *progress;
    struct running_step *prev, *next;
};

/* A call that waits to be told when a step of the job has ended, or when the job has. */
struct step_wait {
    void (*wake)(struct step_wait *wait,
                 struct attempt_parts *parts); /* `parts` is NULL if the job has ended */
    struct step_wait *prev, *next;
};

int steps_load(struct controller *ctl, struct error *err);
void steps_free(struct attempt_parts *parts);

/* `launch` is the step's request, program and payload as one object, and `key` may be NULL. Returns
 * -EAGAIN while other steps hold what this one needs. */
int step_start(struct attempt_parts *parts, const struct step_request *request, json_t *launch,
               const char *key, const struct running_step **ret, struct error *err);
const struct running_step *step_find(const struct attempt_parts *parts, int64_t number);
const struct running_step *step_find_by_key(const struct attempt_parts *parts, const char *key);
/* NULL unless the step of that name has yet to end on that node. */
struct running_step *step_find_on(const struct controller *ctl, const char *node, const char *name);
void step_order(const struct attempt_parts *parts, const struct running_step *running,
                const struct order *order);

/* Records a step's result from one node. That may end the job's attempt too. */
void step_take_result(struct controller *ctl, struct running_step *running, const char *node,
                      const struct result *result, int64_t ago_ms);
/* Each of these two returns whether any step was lost. */
bool steps_resume(struct attempt_parts *parts, const struct node *node, const json_t *names);
bool steps_give_up(struct attempt_parts *parts, const char *node);
