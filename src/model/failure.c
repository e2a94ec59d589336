#include "model/failure.h"

#include "base/system.h"
#include "base/wording/endings.h"
#include "model/launch.h"

#define RECORD struct failure
static const struct member failure_members[] = {
    { MEMBER("cause", TEXT, cause), "In words, such as `exit code 3` or `ran out of memory`",
      .always = true },
    { MEMBER("state", TEXT, state), "The state of these tasks", .always = true,
      .values = ONE_OF("failed", "cancelled", "timeout") },
    { MEMBER("tasks", INT, tasks), "How many there are" },
    { MEMBER("indices", RANGES, indices), "The indices of up to 100 of them" },
    { MEMBER("example", TEXT, example), "The first of them, as in 12_3; the rest is about that one",
      .always = true },
    { MEMBER("outcome", TEXT, outcome), "How its latest attempt ended" },
    { MEMBER("exit_code", INT, exit_code), "Its exit status", .nullable = true },
    { MEMBER("signal", INT, signal), "The signal that ended it", .nullable = true },
    { MEMBER("has_output", FLAG, has_output),
      "Whether it has a log of its own, whose last lines `stderr` and `tail` ask for" },
    { MEMBER("message", TEXT, message), "What went wrong (private)" },
    { 0 },
};
const struct record_type failure_type = { sizeof(RECORD), failure_members };

void failure_cleanup(struct failure *failure)
{
    record_clear(&failure_type, failure);
}

struct label failure_cause(const struct job *job)
{
    static const struct {
        const char *outcome;
        const struct wording *words;
    } causes[] = {
        { OUTCOME_OUT_OF_MEMORY, &wording_cause_out_of_memory },
        { OUTCOME_OUT_OF_DISK, &wording_cause_out_of_disk },
        { OUTCOME_IDLE, &wording_cause_idle },
        { OUTCOME_NO_RESULTS, &wording_cause_no_results },
        { OUTCOME_LOST, &wording_cause_lost },
        { OUTCOME_STOPPED, &wording_cause_stopped },
    };
    const struct attempt *attempt = job->attempt;
    /* Only a workflow fails without an attempt. */
    if (job->state == JOB_FAILED && !attempt)
        return format_label("%s", words_of(cause_workflow_failed));
    if (job->state == JOB_CANCELLED || !attempt)
        return format_label("%s", job->cancelled_by ? words_of(cause_cancelled)
                                                    : words_of(cause_cancelled_by_rule));
    if (job->state == JOB_TIMEOUT)
        return format_label("%s", words_of(cause_time_limit));
    if (outcome_is_unlaunched(attempt->outcome))
        return format_label("%s", words_of(cause_not_launched));
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (str_equal(attempt->outcome, causes[i].outcome))
            return format_label("%s", causes[i].words->sentence);
    if (attempt->signal != NONE)
        return format_label(
            "%s", phrase_of(cause_signal, .signal = signal_name(attempt->signal).text).text);
    return format_label("%s", phrase_of(cause_exit_code, .status = attempt->exit_code).text);
}
