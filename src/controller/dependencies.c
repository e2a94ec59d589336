#include "controller/dependencies.h"

#include "base/log.h"
#include "controller/inquiry.h"
#include "controller/jobs.h"

/* One submission's wait. It lasts until every entry has been answered. */
struct wait {
    struct controller *ctl;
    int64_t id;
    size_t open;
    int64_t last_event_ms;
    bool any, decided;
};

struct entry {
    struct wait *wait;
    enum condition condition;
    char *text;
};

int dependencies_check(struct controller *ctl, const struct request *request, bool *open,
                       struct error *err)
{
    VEC_EACH(text, &request->after) {
        AUTO(ref) struct ref ref = { 0 };
        enum condition condition;
        TRY(dependency_parse(*text, &ref, &condition, err));
        bool live = jobs_submission(ctl, ref.id);
        if (ref.id >= jobs_next_id(ctl) || (live && !jobs_resolve(ctl, &ref)))
            return fail(err, -ERANGE, "there is no job %.80s to wait for", *text);
        *open = *open || live;
    }
    return 0;
}

static void decide(const struct entry *entry, bool met)
{
    struct wait *wait = entry->wait;
    struct controller *ctl = wait->ctl;
    const struct submission *submission = jobs_submission(ctl, wait->id);
    wait->decided = true;
    LIST_EACH(job, submission ? submission->jobs : NULL, next_sibling) {
        if (job->state != JOB_PENDING || job->dependencies != DEPENDENCIES_OPEN)
            continue;
        job_begin_change(ctl, job);
        job->dependencies = met ? DEPENDENCIES_MET : DEPENDENCIES_FAILED;
        /* Time spent waiting for another job earns no priority. */
        job->queued_ms = MAX(job->queued_ms, wait->last_event_ms);
        job_end_change(ctl, job);
        if (met || job_request(job)->wait_if_dependency_fails)
            continue;
        free(job->message);
        job->message =
            xasprintf("it waited for job %.80s, which %s", entry->text,
                      entry->condition == IF_FAILED ? "did not fail" : "did not succeed");
        job_happen(ctl, job, ON_CANCEL);
    }
}

static bool is_met(enum condition condition, const struct summary *summary)
{
    bool succeeded = summary_state(summary) == JOB_COMPLETED;
    return condition == IF_SUCCEEDED ? succeeded : condition != IF_FAILED || !succeeded;
}

static void on_answer(void *context, int rc, const struct finding *finding, const struct error *err)
{
    AUTO(free) struct entry *entry = context;
    AUTO(free) char *text = entry->text;
    struct wait *wait = entry->wait;
    /* If the store could not be read, the job waits on, and is asked about again at a restart. */
    bool known = finding || rc == -ENOENT;
    bool met = finding && is_met(entry->condition, &finding->summary);
    if (!known && rc != -ECANCELED)
        log_line("cannot tell how job %s ended: %s", text, err->message);
    wait->decided = wait->decided || !known;
    if (finding)
        wait->last_event_ms =
            MAX(wait->last_event_ms, MAX(finding->summary.started_ms, finding->summary.ended_ms));
    wait->open--;
    if (!wait->decided && (met == wait->any || !wait->open))
        decide(entry, met);
    if (!wait->open)
        free(wait);
}

void dependencies_watch(struct controller *ctl, struct submission *submission)
{
    const struct request *request = &submission->request;
    if (!request->after.count)
        return;
    LIST_EACH(job, submission->jobs, next_sibling)
        job->dependencies = job->attempt ? DEPENDENCIES_MET : DEPENDENCIES_OPEN;
    struct wait *wait = NEW(struct wait);
    *wait = (struct wait){ ctl, submission->id, request->after.count, .any = request->after_any };
    VEC_EACH(text, &request->after) {
        AUTO(ref) struct ref ref = { 0 };
        struct entry *entry = NEW(struct entry);
        dependency_parse(*text, &ref, &entry->condition, &(struct error){ 0 });
        entry->wait = wait;
        AUTO(buf) struct buf name = { 0 };
        ref_format(&name, ref.id, &ref.indices);
        entry->text = buf_take(&name);
        inquire(ctl, &ref, entry->condition == IF_STARTED ? UNTIL_STARTED : UNTIL_ENDED, on_answer,
                entry);
    }
}
