/* Listings of jobs. A command takes them a page at a time, so its memory does not grow with the
 * queue or the history:
 *
 *     AUTO(job_pages) struct job_pages pages = { api, "/jobs?user=ada", .fields = "ref,state" };
 *     while ((rc = job_pages_next(&pages, err)) > 0)
 *         VEC_EACH(job, &pages.jobs)
 *             ...
 */
#pragma once

#include "api/api.h"
#include "base/ranges.h"

/* With the oldest first, a task that matches throughout the listing comes exactly once, however
 * jobs start, end or split off from their arrays between pages. */
enum listing_order { OLDEST_FIRST, NEWEST_FIRST, FIRST_ENDED_FIRST, LAST_ENDED_FIRST };

struct job_pages {
    struct api *api;
    const char *query;  /* a path that starts "/jobs", with any filters */
    const char *fields; /* NULL for all */
    enum listing_order order;
    bool with_nulls;   /* members that are unset are given too */
    int64_t page_size; /* of the first page, if few jobs are wanted; later ones grow */

    VEC(struct json_span) jobs; /* the present page, as text for record_scan() */
    int64_t count;              /* of the jobs so far, with those */

    /* Private. */
    struct buf text;
    int64_t next, next_ended_ms;
    bool wants_all, is_over;
    int64_t array_id;
    VEC(struct ranges) blocks; /* those of that array that have been listed */
};

void job_pages_cleanup(struct job_pages *pages);
/* Returns 1 with a page that is not empty, or 0 at the end. `api` is free for other calls between
 * pages. */
int job_pages_next(struct job_pages *pages, struct error *err);

/* The newest `most` jobs as one array, oldest first. With a `most` of 0 it gets them all, which
 * suits only the running jobs: the size of the cluster bounds their number. */
int api_list_jobs(struct api *api, const char *query, size_t most, json_t **ret, struct error *err);
