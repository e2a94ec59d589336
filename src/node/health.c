#include "base/text.h"
#include "base/wording/remarks.h"
#include "net/child.h"
#include "node/agent.h"

static const int64_t patience_ms = 60000;

void health_put(struct buf *out, const struct agent *agent)
{
    const char *own_problem = agent->unfit ?: agent->scratch_problem;
    json_put_text(out, "problem", own_problem ?: agent->unhealthy);
    json_put_text(out, "withheld", agent->withheld);
    json_put_bool(out, "unchecked", !agent->health_checked);
}

static void report(struct agent *agent)
{
    AUTO(buf) struct buf message = { 0 };
    link_begin(&message, "health");
    health_put(&message, agent);
    uplink_send(agent, &message);
}

static void set_health(struct agent *agent, const char *problem)
{
    bool news = !str_equal(problem, agent->unhealthy) || !agent->health_checked;
    str_set(&agent->unhealthy, problem);
    agent->health_checked = true;
    if (news)
        report(agent);
}

static void set_problem(struct agent *agent, char **kept, const char *problem)
{
    bool news = !str_equal(problem, *kept);
    str_set(kept, problem);
    if (news)
        report(agent);
}

void health_set_unfit(struct agent *agent, const char *problem)
{
    set_problem(agent, &agent->unfit, problem);
}

void health_set_scratch(struct agent *agent, const char *problem)
{
    set_problem(agent, &agent->scratch_problem, problem);
}

void health_set_withheld(struct agent *agent, const char *why)
{
    bool news = why != agent->withheld;
    agent->withheld = why;
    if (news)
        report(agent);
}

static void on_checked(void *context, const struct child_result *result)
{
    struct agent *agent = context;
    const char *output = buf_text(&result->output);
    AUTO(free) char *said = xstrndup(output, MIN(strcspn(output, "\n"), 200));
    AUTO(free) char *silent =
        xstrdup(phrase_of(node_check_failed, .status = result->exit_code).text);
    agent->health_child = NULL;
    if (result->exit_code == 0)
        set_health(agent, NULL);
    else if (result->timed_out)
        set_health(agent, words_of(node_check_hangs));
    else
        set_health(agent, *said ? said : silent);
    trigger_after(agent->health_due, agent->health_interval_s * 1000);
}

static void on_due(void *context)
{
    struct agent *agent = context;
    AUTO(strv) struct strv command = { 0 };
    struct error err;
    struct child_task task = {
        .command = &command, .timeout_ms = patience_ms, .done = on_checked, .context = agent
    };
    if (text_split_words(agent->health_check, &command, &err) == 0 &&
        (agent->health_child = child_start(agent->loop, &task, &err)))
        return;
    set_health(agent, err.message);
    trigger_after(agent->health_due, agent->health_interval_s * 1000);
}

void health_configure(struct agent *agent, const char *check, int64_t interval_s)
{
    if (str_equal(check, agent->health_check) && interval_s == agent->health_interval_s)
        return;
    if (!agent->health_due)
        agent->health_due = trigger_new(agent->loop, on_due, agent);
    agent->health_interval_s = interval_s;
    str_set(&agent->health_check, check);
    child_cancel(TAKE(agent->health_child));
    trigger_cancel(agent->health_due);
    if (check)
        on_due(agent);
    else
        set_health(agent, NULL);
}

void health_close(struct agent *agent)
{
    child_cancel(agent->health_child);
    trigger_free(agent->health_due);
    free(agent->health_check);
    free(agent->unhealthy);
    free(agent->unfit);
    free(agent->scratch_problem);
}
