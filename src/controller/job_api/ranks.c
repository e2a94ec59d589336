/* What the processes of a running job are using, as one of its nodes reads it at this moment. */
#include "base/wording/jobs.h"
#include "base/wording/placement.h"
#include "controller/admission/node_trust.h"
#include "controller/http/errand.h"
#include "controller/job_api/job_api.h"
#include "model/hardware/abilities.h"
#include "model/launch.h"
#include "model/rank_use.h"
#include "model/step.h"
#include "net/link.h"

struct rank_query {
    int64_t step;
    char *node;
};

#define RECORD struct rank_query
static const struct member query_members[] = {
    { MEMBER("step", INT, step), "The number of a step; the job's own program if absent",
      .nullable = true, .max = MAX_STEPS },
    { MEMBER("node", NAME, node), "Which of the job's nodes; the first if absent" },
    { 0 },
};
static const struct record_type query_type = { sizeof(RECORD), query_members };

static int ask_node(struct call *call, const struct finding *finding, struct error *err)
{
    const struct rank_query *query = call->query;
    const struct job *job = finding->job;
    if (!job_state_holds_resources(job->state) && !ref_is_plural(finding->ref, job->submission)) {
        TRY(call_check_own_job(call, job->submission, call->argument, err));
        TRY(node_trust_check_job(call, job, err));
        buf_puts(&call->reply, "{\"ranks\":[]}");
        return call_reply(call);
    }
    TRY(finding_check_own_task(call, finding, err));
    const char *name = query->node ?: job->attempt->shares.items[0].node;
    if (allocation_position(&job->attempt->shares, name) == NONE)
        return fail_as(err, step_not_on_node, .step = call->argument, .node = name);
    const struct node *node = cluster_node(call->ctl->cluster, name);
    if (!node || !node->connected)
        return fail_as(err, job_node_down, .node = name);
    if (!node_is_able(node, ABILITY_RANK_USE))
        return fail_as(err, node_lacks_ability, .node = name, .ability = ABILITY_RANK_USE);
    AUTO(buf) struct buf message = { 0 };
    link_begin(&message, "ranks");
    json_put_text(&message, "name", attempt_name(job->id, job->attempt->number).text);
    if (query->step != NONE)
        json_put_int(&message, "step", query->step);
    return errand_start(call, &(struct errand){ node, &message }, err);
}

static int get_ranks(struct call *call, struct error *err)
{
    return call_await_job(call, UNTIL_NOW, ask_node, err);
}

const struct route rank_routes[] = {
    { "GET", "/api/v1/jobs/{job}/ranks", FOR_USERS, get_ranks,
      "What each rank of a running step is using on one node; none if it does not run",
      .query = &query_type, .reply = &rank_use_type, .list = "ranks" },
    { 0 },
};
