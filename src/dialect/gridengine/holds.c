/* -hold_jid and -hold_jid_ad. A job that has gone, or never was, holds nothing. */
#include <inttypes.h>

#include "dialect/gridengine/jobs.h"
#include "dialect/gridengine/request.h"

static bool is_same_range(const char *tasks, const struct ge_job *other)
{
    return tasks && other->view.array_id != NONE &&
           (!other->terms.tasks || str_equal(tasks, other->terms.tasks));
}

static int add_holds(struct ge_cell *cell, const struct terms *terms, bool by_task,
                     const char *owner, struct strv *after, struct error *err)
{
    VEC_EACH(word, by_task ? &terms->after_tasks : &terms->after) {
        AUTO(ge_jobs) ge_jobs jobs = { 0 };
        TRY(ge_jobs_find(cell, *word, NULL, owner, &jobs, err));
        VEC_EACH(job, &jobs) {
            if (job > jobs.items && job[-1].number == job->number)
                continue;
            if (by_task && !is_same_range(terms->tasks, job))
                return fail(err, -EINVAL,
                            "-hold_jid_ad: this job and job %" PRId64
                            " must be arrays of the same range",
                            job->number);
            strv_adopt(after, xasprintf("%" PRId64 ":%s", job->number,
                                        by_task ? "matching-ended" : "ended"));
        }
    }
    return 0;
}

int ge_translate_holds(struct ge_cell *cell, const struct terms *terms, const char *owner,
                       struct draft *draft, struct error *err)
{
    TRY(add_holds(cell, terms, false, owner, &draft->request.after, err));
    return add_holds(cell, terms, true, owner, &draft->request.after, err);
}
