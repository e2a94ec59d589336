#include "controller/jobs/job_views.h"

#include "controller/jobs/jobs.h"
#include "dialect/table/table.h"

void job_part_view(struct job_view *view, struct controller *ctl, const struct job *job,
                   const struct ranges *only, bool privileged, struct member_choice wanted)
{
    struct job_context context = { ctl->cluster,
                                   sched_reason(ctl->sched, job),
                                   controller_now_ms(ctl),
                                   privileged,
                                   wanted,
                                   .is_private_dialect_key = dialects_keep_private,
                                   .spent_budget = sched_spent_budget(ctl->sched, job),
                                   .limit = sched_reached_limit(ctl->sched, job) };
    if (!only->count)
        return job_view_fill(view, job, &context);
    const struct submission *submission = job->submission;
    AUTO(ranges) struct ranges others = ranges_copy(&job->indices);
    AUTO(ranges) struct ranges named = ranges_extract(&others, only);
    struct job part = *job;
    part.indices = named;
    part.id = submission->id + 1 + ranges_rank(&submission->indices, ranges_at(&named, 0));
    job_take_item(&part);
    job_view_fill(view, &part, &context);
    if (part.item != job->item)
        free(part.item);
    if (part.program != job->program) {
        program_cleanup(part.program);
        free(part.program);
    }
}

void finding_view(struct job_view *view, struct controller *ctl, const struct finding *finding,
                  bool privileged)
{
    const struct ref *ref = finding->ref;
    const struct submission *submission = finding->job->submission;
    job_part_view(view, ctl, finding->job, &ref->indices, privileged, RECORD_ALL);
    if (!ref_is_plural(ref, submission))
        return;
    job_view_summarise(view, submission, &ref->indices, &finding->summary, controller_now_ms(ctl));
    const struct submission *live = jobs_submission(ctl, ref->id);
    for (const struct job *job = live ? live->jobs : NULL; job && !view->reason;
         job = job->next_sibling) {
        if (!ref_touches(ref, job))
            continue;
        str_set(&view->reason, reason_name(sched_reason(ctl->sched, job)));
        str_set(&view->spent_budget, sched_spent_budget(ctl->sched, job));
        struct limit_name limit = sched_reached_limit(ctl->sched, job);
        str_set(&view->limit_section, limit.section);
        str_set(&view->limit_key, limit.key);
    }
}
