#include "drmaa/active.h"

void active_jobs_cleanup(struct active_jobs *active)
{
    strv_cleanup(&active->submissions);
    VEC_EACH(job, &active->jobs)
        job_view_cleanup(job);
    free(active->jobs.items);
}

static int add_jobs_of(struct active_jobs *active, const struct strv *submissions, struct api *api,
                       struct error *err)
{
    AUTO(buf) struct buf query = { 0 };
    buf_puts(&query, "/jobs?id=");
    strv_join(&query, submissions, ",");
    AUTO(job_pages) struct job_pages pages = { api, query.data,
                                               "id,ref,array_id,indices,state,held,sleep" };
    int rc;
    while ((rc = job_pages_next(&pages, err)) > 0) {
        VEC_EACH(job, &pages.jobs) {
            VEC_PUSH(&active->jobs, (struct job_view){ 0 });
            TRY(job_view_scan(&active->jobs.items[active->jobs.count - 1], *job, err));
        }
    }
    return rc;
}

int active_jobs_list(struct active_jobs *active, struct api *api, struct error *err)
{
    const size_t most_at_once = 1000; /* they must fit in a request's first line */
    const struct strv *all = &active->submissions;
    session_list(&active->submissions);
    for (size_t done = 0; done < all->count; done += most_at_once) {
        const struct strv some = { all->items + done, MIN(all->count - done, most_at_once) };
        TRY(add_jobs_of(active, &some, api, err));
    }
    return 0;
}
