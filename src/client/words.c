#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/wording/waiting.h"
#include "cli/blocker.h"
#include "client/commands.h"
#include "model/sleep/view.h"

enum colour state_colour(const char *state)
{
    static const struct {
        const char *state;
        enum colour colour;
    } colours[] = {
        { "running", GREEN },   { "busy", GREEN },      { "pending", YELLOW },
        { "stopping", YELLOW }, { "yielding", YELLOW }, { "draining", YELLOW },
        { "drained", YELLOW },  { "withheld", YELLOW }, { "failed", RED },
        { "timeout", RED },     { "lost", RED },        { "down", RED },
        { "unhealthy", RED },   { "cancelled", DIM },   { "ready", GREEN },
        { "queued", YELLOW },   { "starting", YELLOW }, { "ended", DIM },
        { "absent", DIM },
    };
    for (size_t i = 0; i < COUNT_OF(colours); i++)
        if (str_equal(state, colours[i].state))
            return colours[i].colour;
    return PLAIN;
}

struct label format_moment(int64_t time_ms)
{
    if (time_ms == NONE)
        return (struct label){ "" };
    bool today =
        str_equal(format_time(time_ms, "%F").text, format_time(clock_wall_ms(), "%F").text);
    return format_time(time_ms, today ? "%T" : "%F %R");
}

struct label format_gpus(int64_t milli, const char *type)
{
    return milli ? format_label("%s%s%s", format_milli(milli).text, type ? " " : "", type ?: "")
                 : (struct label){ "" };
}

void table_add_brief(struct table *table, const char *text, size_t columns)
{
    bool fits = text_width(text ?: "") <= columns;
    table_add(table, "%.*s%s", (int)text_fit(text ?: "", fits ? columns : columns - 3), text ?: "",
              fits ? "" : "...");
}

void table_add_limit(struct table *table, int64_t limit_s)
{
    table_add_text(table, limit_s == NONE ? NULL : format_duration(limit_s).text, PLAIN);
}

const char *sleep_state_for_people(const char *sleep)
{
    AUTO(sleep_view) struct sleep_view view = sleep_view_read(sleep);
    if (str_equal(view.state, SLEEP_FALLING))
        return "falling asleep";
    if (str_equal(view.state, SLEEP_ASLEEP))
        return str_equal(view.cause, SLEEP_FOR_SUSPENSION) ? "suspended" : "asleep";
    if (str_equal(view.state, SLEEP_WAITING))
        return "waiting to wake";
    return view.state ? "waking" : NULL;
}

const char *reason_phrase(const struct job_view *job)
{
    static const struct wording *const phrases[REASON_COUNT] = {
        [REASON_HELD] = &wording_reason_held,
        [REASON_DEPENDENCY] = &wording_reason_dependency,
        [REASON_DEPENDENCY_FAILED] = &wording_reason_dependency_failed,
        [REASON_BEGIN_TIME] = &wording_reason_begin_time,
        [REASON_ARRAY_LIMIT] = &wording_reason_array_limit,
        [REASON_USER_LIMIT] = &wording_reason_user_limit,
        [REASON_ACCOUNT_LIMIT] = &wording_reason_account_limit,
        [REASON_QUEUE_LIMIT] = &wording_reason_queue_limit,
        [REASON_QOS_LIMIT] = &wording_reason_qos_limit,
        [REASON_SHARED_LIMIT] = &wording_reason_shared_limit,
        [REASON_BUDGET] = &wording_reason_budget,
        [REASON_CONSUMABLE] = &wording_reason_consumable,
        [REASON_RESOURCES] = &wording_reason_resources,
        [REASON_PRIORITY] = &wording_reason_priority,
        [REASON_RESERVATION] = &wording_reason_reservation,
        [REASON_NODES_DOWN] = &wording_reason_nodes_down,
        [REASON_IMPOSSIBLE] = &wording_reason_impossible,
    };
    const struct wording *phrase = phrases[reason_named(job->reason)];
    return phrase ? phrase->sentence : NULL;
}

static void print_expected_start(const json_t *why, const char *nodes)
{
    int64_t start_ms = json_get_int(why, "expected_start_ms");
    cli_say("Expected start: %s, in %s, on %s, %s.", format_moment(start_ms).text,
            format_duration_roughly(MAX(start_ms - clock_wall_ms() + 999, 0) / 1000).text, nodes,
            json_get_bool(why, "estimated") ? "going by how long earlier jobs ran"
                                            : "if every job runs to its limit");
    int64_t overdue_ms = json_get_int(why, "overdue_ms");
    if (json_get_bool(why, "firm"))
        cli_say("Its place is firm: jobs that are submitted later cannot delay it.");
    else if (overdue_ms > clock_wall_ms())
        cli_say("Its place is not firm: later jobs may go ahead of it until at least %s.",
                format_moment(overdue_ms).text);
    else
        cli_say("Its place is not firm: later jobs may still delay it.");
}

static void print_verdict(const json_t *why, const char *job)
{
    const struct blocker blocker = why_blocker(why);
    const char *nodes = json_get_string(why, "nodes");
    if (!json_has(why, "reason") && nodes)
        return cli_say("It %s now on %s.", job ? "starts" : "would start", nodes);
    if (!json_has(why, "reason"))
        return cli_say("%s", blocker.text);
    cli_say("%s%s", job ? "" : "It would wait. ", blocker.text);
    if (nodes)
        print_expected_start(why, nodes);
    else if (!str_equal(json_get_string(why, "reason"), "held"))
        puts("Expected start: not known.");
    else if (job)
        cli_say("`berth show %s` has any cause, and `berth release %s` releases it.", job, job);
    const json_t *remedies = json_object_get(why, "remedies");
    JSON_EACH(remedy, remedies)
        cli_say("With %s it %s now on %s.", json_get_string(remedy, "options"),
                job ? "starts" : "would start", json_get_string(remedy, "nodes"));
    if (job && json_array_size(remedies))
        cli_say("To do that: berth update %s %s", job,
                json_get_string(json_array_get(remedies, 0), "options"));
}

void print_why(const json_t *why, const char *job)
{
    print_verdict(why, job);
    JSON_EACH(budget, json_object_get(why, "budgets")) {
        const char *summary = json_get_string(budget, "summary") ?: "";
        if (!strstr(json_get_string(why, "blocker") ?: "", summary))
            cli_say("%s", summary);
    }
}
