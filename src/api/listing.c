/* Listings of jobs, which come a page at a time. */
#include <inttypes.h>

#include "api/api.h"

void job_texts_cleanup(struct job_texts *jobs)
{
    free(jobs->items);
    strv_cleanup(&jobs->pages);
}

static int add_jobs(struct job_texts *jobs, struct json_span list, struct error *err)
{
    struct json_walk walk;
    int rc = json_walk_begin(&walk, list, '[', err);
    while (rc >= 0 && (rc = json_walk_next(&walk, err)) > 0)
        VEC_PUSH(jobs, walk.value);
    return rc;
}

/* Adopts the text, and sets `before` for the next page or to 0. */
static int add_page(struct job_texts *jobs, char *text, int64_t *before, struct error *err)
{
    strv_adopt(&jobs->pages, text);
    *before = 0;
    struct json_walk walk;
    int rc = json_walk_begin(&walk, json_span_of(text), '{', err);
    while (rc >= 0 && (rc = json_walk_next(&walk, err)) > 0) {
        if (json_span_is(walk.key, "jobs"))
            rc = add_jobs(jobs, walk.value, err);
        else if (json_span_is(walk.key, "next"))
            scan_digits(&walk.value.text, before);
    }
    return rc;
}

int api_list_job_texts(struct api *api, const char *query, size_t most, struct job_texts *jobs,
                       struct error *err)
{
    int64_t before = 0;
    most = most ?: SIZE_MAX;
    do {
        AUTO(buf) struct buf path = { 0 }, page = { 0 };
        buf_puts(&path, query);
        api_put_query(&path, "limit", format_label("%zu", MIN(most, 1000)).text);
        api_put_query(&path, "before", before ? format_label("%" PRId64, before).text : NULL);
        TRY(api_call(api, &(struct api_call){ "GET", path.data, .text = &page }, NULL, err));
        TRY(add_page(jobs, buf_take(&page), &before, err));
    } while (before && jobs->count < most);
    jobs->count = MIN(jobs->count, most);
    for (size_t i = 0; i < jobs->count / 2; i++) {
        struct json_span newer = jobs->items[i];
        jobs->items[i] = jobs->items[jobs->count - 1 - i];
        jobs->items[jobs->count - 1 - i] = newer;
    }
    return 0;
}

int api_list_jobs(struct api *api, const char *query, size_t most, json_t **ret, struct error *err)
{
    AUTO(job_texts) struct job_texts texts = { 0 };
    AUTO(json) json_t *jobs = json_array();
    TRY(api_list_job_texts(api, query, most, &texts, err));
    VEC_EACH(text, &texts) {
        json_t *job;
        TRY(json_parse_object(text->text, text->length, &job, err));
        json_array_append_new(jobs, job);
    }
    *ret = TAKE(jobs);
    return 0;
}
