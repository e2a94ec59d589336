#include "api/listing.h"

#include <inttypes.h>

/* The controller fills one page while the client reads the one before. Nothing overlaps the first,
 * so that is small, and each later one is as large as all before it. */
static const int64_t first_page = 250, largest_page = 1000;
/* Each task is compared with every block that is remembered, so those behind it are forgotten. */
static const size_t most_blocks_kept = 64;

static void forget_blocks_below(struct job_pages *pages, int64_t index)
{
    size_t kept = 0;
    VEC_EACH(block, &pages->blocks) {
        if (block->items[block->count - 1].last < index)
            ranges_cleanup(block);
        else
            pages->blocks.items[kept++] = *block;
    }
    pages->blocks.count = kept;
}

void job_pages_cleanup(struct job_pages *pages)
{
    forget_blocks_below(pages, INT64_MAX);
    free(pages->blocks.items);
    free(pages->jobs.items);
    buf_cleanup(&pages->text);
}

/* A task that leaves a block gets a higher id than the block had, and so may come again further
 * on. Returns 1 if the job is such a task, or such a rest of a block. */
static int was_listed_in_block(struct job_pages *pages, struct json_span job, struct error *err)
{
    /* It is much quicker to rule the member out than to walk the whole job for it. */
    static const char key[] = "\"array_id\"";
    bool may_be_task = memmem(job.text, job.length, key, strlen(key));
    int64_t array_id = may_be_task ? json_find_count(job, "array_id") : 0;
    if (array_id != pages->array_id)
        forget_blocks_below(pages, INT64_MAX);
    pages->array_id = array_id;
    struct json_span quoted = array_id ? json_find(job, "indices") : (struct json_span){ 0 };
    if (quoted.length <= 2)
        return 0;
    AUTO(free) char *text = xstrndup(quoted.text + 1, quoted.length - 2);
    AUTO(ranges) struct ranges indices = { 0 };
    TRY(ranges_parse(text, &indices, err));
    int64_t first = indices.items[0].first;
    VEC_EACH(block, &pages->blocks)
        if (ranges_contain(block, first))
            return 1;
    if (pages->blocks.count >= most_blocks_kept)
        forget_blocks_below(pages, first);
    if (ranges_size(&indices) > 1)
        VEC_PUSH(&pages->blocks, ranges_copy(&indices));
    return 0;
}

static int drop_repeats(struct job_pages *pages, struct error *err)
{
    size_t kept = 0;
    VEC_EACH(job, &pages->jobs) {
        int repeats = was_listed_in_block(pages, *job, err);
        TRY(repeats);
        if (!repeats)
            pages->jobs.items[kept++] = *job;
    }
    pages->jobs.count = kept;
    return 0;
}

static int read_member(struct job_pages *pages, struct json_walk *page, struct error *err)
{
    struct json_walk list;
    int rc;
    if (json_walk_enter(page, "jobs", &list)) {
        while ((rc = json_walk_next(&list, err)) > 0)
            VEC_PUSH(&pages->jobs, list.value);
        return rc ?: 1;
    }
    rc = json_walk_next(page, err);
    if (rc > 0 && json_span_is(page->key, "next"))
        scan_digits(&page->value.text, &pages->next); /* null leaves it at 0 */
    else if (rc > 0 && json_span_is(page->key, "next_ended_ms"))
        scan_digits(&page->value.text, &pages->next_ended_ms);
    return rc;
}

static int read_page(struct job_pages *pages, struct error *err)
{
    struct json_walk walk;
    TRY(json_walk_begin(&walk, json_span_of(pages->text.data), '{', err));
    pages->next = pages->next_ended_ms = 0;
    int rc;
    while ((rc = read_member(pages, &walk, err)) > 0)
        continue;
    pages->is_over = !pages->next;
    return rc;
}

static void put_number(struct buf *path, const char *name, int64_t value)
{
    if (value)
        api_put_query(path, name, format_label("%" PRId64, value).text);
}

static void put_path(struct buf *path, const struct job_pages *pages)
{
    static const struct {
        const char *name, *cursor;
    } orders[] = {
        [OLDEST_FIRST] = { "oldest", "after" },
        [NEWEST_FIRST] = { NULL, "before" },
        [FIRST_ENDED_FIRST] = { "first_ended", "after" },
        [LAST_ENDED_FIRST] = { "last_ended", "before" },
    };
    buf_puts(path, pages->query);
    if (pages->fields) {
        AUTO(free) char *fields = xasprintf("%s,array_id,indices", pages->fields);
        api_put_query(path, "fields", fields);
    }
    api_put_query(path, "sparse", pages->with_nulls ? NULL : "true");
    api_put_query(path, "order", orders[pages->order].name);
    put_number(path, "limit", pages->page_size);
    put_number(path, orders[pages->order].cursor, pages->next);
    put_number(path, "at_ended_ms", pages->next_ended_ms);
}

static int fetch_page(struct job_pages *pages, struct error *err)
{
    AUTO(buf) struct buf path = { 0 }, next_path = { 0 };
    pages->wants_all = pages->wants_all || !pages->page_size;
    pages->page_size = MIN(pages->page_size ?: first_page, largest_page);
    put_path(&path, pages);
    buf_cleanup(&pages->text);
    TRY(api_get_text(pages->api, path.data, &pages->text, err));
    TRY(read_page(pages, err));
    int64_t grown = pages->wants_all ? pages->count + pages->page_size : 10 * pages->page_size;
    pages->page_size = MIN(grown, largest_page);
    if (pages->wants_all && !pages->is_over) {
        put_path(&next_path, pages);
        api_ask_early(pages->api, next_path.data);
    }
    return pages->order == OLDEST_FIRST ? drop_repeats(pages, err) : 0;
}

int job_pages_next(struct job_pages *pages, struct error *err)
{
    pages->jobs.count = 0;
    while (!pages->jobs.count && !pages->is_over)
        TRY(fetch_page(pages, err));
    pages->count += (int64_t)pages->jobs.count;
    return pages->jobs.count > 0;
}

int api_list_jobs(struct api *api, const char *query, size_t most, json_t **ret, struct error *err)
{
    AUTO(job_pages) struct job_pages pages = { api, query, .order = NEWEST_FIRST,
                                               .with_nulls = true, .page_size = (int64_t)most };
    AUTO(json) json_t *newest = json_array();
    most = most ?: SIZE_MAX;
    int rc = 0;
    while (json_array_size(newest) < most && (rc = job_pages_next(&pages, err)) > 0) {
        VEC_EACH(text, &pages.jobs) {
            json_t *job;
            TRY(json_parse_object(text->text, text->length, &job, err));
            json_array_append_new(newest, job);
        }
    }
    TRY(rc);
    *ret = json_array();
    for (size_t left = MIN(json_array_size(newest), most); left > 0; left--)
        json_array_append(*ret, json_array_get(newest, left - 1));
    return 0;
}
