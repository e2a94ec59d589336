#include "controller/jobs/rules.h"

#include "base/text.h"
#include "base/wording/endings.h"
#include "base/wording/requests.h"
#include "controller/jobs/job_views.h"
#include "controller/jobs/jobs.h"
#include "dialect/table/table.h"
#include "model/ad.h"

/* A job that fails at once would otherwise keep a node launching it for ever. */
static const int64_t hold_after_reruns = 1000;
/* What a prolog waits for, such as a lock, is not free a moment later. */
static const int64_t deferral_ms = 5000;

/* A job as its rules see it. */
struct subject {
    struct job_view view;
    int64_t now_ms;
};

static void subject_cleanup(struct subject *subject)
{
    job_view_cleanup(&subject->view);
}

static struct subject subject_of(struct controller *ctl, const struct job *job)
{
    struct subject subject = { .now_ms = controller_now_ms(ctl) };
    job_part_view(&subject.view, ctl, job, &(struct ranges){ 0 }, true, RECORD_NONE);
    return subject;
}

/* Undefined if there is no such rule. */
static struct expr_result evaluate(const char *text, const struct subject *subject)
{
    AUTO(expr) struct expr *expr = NULL;
    struct expr_ad ad = job_view_ad(&subject->view);
    if (!text || expr_parse(text, &expr, &(struct error){ 0 }) < 0)
        return (struct expr_result){ EXPR_UNDEFINED };
    return expr_evaluate(expr, &(struct expr_scope){ &ad, .now_s = subject->now_ms / 1000,
                                                     .seed = (uint64_t)subject->view.id });
}

static bool is_true(const char *text, const struct subject *subject)
{
    AUTO(expr_result) struct expr_result result = evaluate(text, subject);
    return result.real != 0;
}

struct expr_result rules_evaluate(struct controller *ctl, const struct job *job, const char *text)
{
    AUTO(subject) struct subject subject = subject_of(ctl, job);
    return evaluate(text, &subject);
}

/* Call it as part of a change to the job. */
static void hold_by(struct job *job, const struct hold_rule *rule, const struct subject *subject)
{
    AUTO(expr_result) struct expr_result note = evaluate(rule->note, subject),
                                         code = evaluate(rule->code, subject);
    if (note.type == EXPR_STRING)
        note.text[utf8_valid_prefix(note.text, strnlen(note.text, KIB))] = '\0';
    const char *text = note.type == EXPR_STRING ? note.text : "a rule of its own held it";
    job_set_hold(job, HELD_BY_RULE, text, code.integer);
}

bool rules_need_review(const struct job *job)
{
    const struct rules rules = job_program(job).rules;
    return rules.hold.when || rules.release || rules.cancel;
}

enum rule_action rules_review(struct controller *ctl, struct job *job)
{
    const struct rules rules = job_program(job).rules;
    if ((job->state != JOB_PENDING && job->state != JOB_RUNNING) || !rules_need_review(job))
        return RULE_DOES_NOTHING;
    AUTO(subject) struct subject subject = subject_of(ctl, job);
    bool releasable = job->held && job->state == JOB_PENDING && !job->held_by_admin &&
                      !str_equal(job->held_for, HELD_ON_REQUEST) &&
                      !str_equal(job->held_for, HELD_FOR_NODE);
    if (!job->held && is_true(rules.hold.when, &subject)) {
        job_begin_change(ctl, job);
        hold_by(job, &rules.hold, &subject);
        job_end_change(ctl, job);
        return RULE_STOPS_JOB;
    }
    if (is_true(rules.cancel, &subject)) {
        str_set(&job->message, words_of(ended_by_rule));
        return RULE_CANCELS_JOB;
    }
    if (releasable && is_true(rules.release, &subject))
        job_hold(ctl, job, NULL, NULL, 0);
    return RULE_DOES_NOTHING;
}

static const char *fault_of(const struct result *result)
{
    static const char *const faults[][2] = {
        { OUTCOME_NOT_LAUNCHED, FAULT_LAUNCH },  { OUTCOME_NODE_FAULT, FAULT_LAUNCH },
        { OUTCOME_PROLOG_FAILED, FAULT_PROLOG }, { OUTCOME_OUT_OF_MEMORY, FAULT_MEMORY },
        { OUTCOME_NO_RESULTS, FAULT_OUTPUTS },   { OUTCOME_GPU_FAULT, FAULT_LAUNCH },
        { OUTCOME_OUT_OF_DISK, FAULT_DISK },
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (str_equal(result->outcome, faults[i][0]))
            return result->fault ?: faults[i][1];
    return NULL;
}

/* True if the prolog has sent the job back to the queue. */
static bool obey_prolog(struct controller *ctl, struct job *job, const struct result *result)
{
    enum prolog_effect effect = dialects_prolog_effect(result->outcome);
    if (effect == PROLOG_HOLDS_JOB)
        job_hold(ctl, job, FAULT_PROLOG, result->message, 0);
    if (effect != PROLOG_DEFERS_JOB)
        return effect != PROLOG_FAILS_JOB;
    job_begin_change(ctl, job);
    job_set_begin_ms(job, controller_now_ms(ctl) + deferral_ms);
    job_end_change(ctl, job);
    return true;
}

bool rules_judge(struct controller *ctl, struct job *job, const struct result *result)
{
    const struct rules rules = job_program(job).rules;
    if (job->state == JOB_STOPPING)
        return false;
    if (!job_program(job).attach && obey_prolog(ctl, job, result))
        return true;
    bool holds =
        rules.hold_on_fault || (rules.hold_if_unlaunched && outcome_is_unlaunched(result->outcome));
    if (holds && fault_of(result)) {
        job_set_hold(job, fault_of(result), result->message, result->fault_errno);
        return true;
    }
    if (!str_equal(result->outcome, OUTCOME_EXITED) || (!rules.exit_hold.when && !rules.rerun))
        return false;
    AUTO(subject) struct subject subject = subject_of(ctl, job);
    if (is_true(rules.exit_hold.when, &subject)) {
        hold_by(job, &rules.exit_hold, &subject);
        return true;
    }
    if (!is_true(rules.rerun, &subject))
        return false;
    if (++job->failures % hold_after_reruns == 0)
        job_set_hold(job, HELD_BY_RULE, "its rule has run it again 1000 times", 0);
    return true;
}

int rules_check(const struct program *program, struct error *err)
{
    const struct rules *rules = &program->rules;
    const char *const texts[][2] = {
        { "hold_if", rules->hold.when },
        { "hold_note", rules->hold.note },
        { "hold_code", rules->hold.code },
        { "exit_hold_if", rules->exit_hold.when },
        { "exit_hold_note", rules->exit_hold.note },
        { "exit_hold_code", rules->exit_hold.code },
        { "release_if", rules->release },
        { "cancel_if", rules->cancel },
        { "rerun_if", rules->rerun },
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO(expr) struct expr *expr = NULL;
        if (texts[i][1] && job_expr_parse(texts[i][1], &expr, err) < 0)
            return fail_wrap(err, -EINVAL, "%s", texts[i][0]);
    }
    if (program->attach && (rules->hold.when || rules->exit_hold.when || rules->rerun ||
                            rules->hold_on_fault || rules->hold_if_unlaunched))
        return fail_as(err, rule_on_attached_job);
    return 0;
}
