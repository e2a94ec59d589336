/* Listing jobs a page at a time: those in memory, merged with those in the store.
 *
 * A page is filled in slices, each in a turn of its own, so that no listing holds up the event
 * loop. A slice reads the store and then, in the turn that gets the result, searches memory. A job
 * does not leave memory until the reads that began before its end was committed are done, so every
 * job is in at least one of the two. */
#include "base/clock.h"
#include "base/wording/jobs.h"
#include "controller/http/costly_calls.h"
#include "controller/http/job_filter.h"
#include "controller/job_api/job_api.h"
#include "controller/jobs/job_views.h"
#include "controller/jobs/jobs.h"
#include "model/ad.h"

/* A slice ends at whichever of these it reaches first. */
static const size_t most_jobs_per_slice = 1000;
static const int64_t slice_ms = 10;
/* A page ends early at any of these, so that a caller hears back soon and needs little memory. */
static const int64_t most_rejected = 20000;
static const uint64_t most_expression_steps = 1000000;
static const size_t most_page_bytes = 8 * MIB;

#define RECORD struct list_query
static const struct member members[] = {
    { MEMBER("state", TEXTS, states),
      "States, or `active`, `ended` or `all`; `active` if absent. Lists are separated by commas" },
    { MEMBER("id", TEXT, ids), "Only these jobs, arrays or tasks" },
    { MEMBER("user", TEXTS, users), "Only those of these users" },
    { MEMBER("queue", TEXTS, queues), "Only those in these queues" },
    { MEMBER("account", TEXTS, accounts), "Only those of these accounts" },
    { MEMBER("name", TEXTS, names), "Only those with these names" },
    { MEMBER("node", HOSTS, nodes), "Only those on any of these nodes", .max = 16 * KIB },
    { MEMBER("search", TEXT, search),
      "Only those with this id, as 36 or 36_83, or with this in their name or owner", .max = KIB },
    { MEMBER("where", TEXT, where), "Only those that meet this expression" },
    { MEMBER("ended_since_ms", INT, ended_since_ms), "Leave out those that ended before this" },
    { MEMBER("submitted_until_ms", INT, submitted_until_ms),
      "Leave out those that were submitted after this" },
    { MEMBER("fields", TEXT, fields), "The members to give of each; all if absent" },
    { MEMBER("sparse", FLAG, sparse), "Leave out members that are unset, which is quicker" },
    { MEMBER("order", NAME, order),
      "Which come first: `newest` (the default) or `oldest`; or, among jobs that have ended, "
      "`last_ended` or `first_ended`" },
    { MEMBER("before", INT, before),
      "For `newest` and `last_ended`: the `next` of the previous page, which is null on the last" },
    { MEMBER("after", INT, after), "The same for `oldest` and `first_ended`" },
    { MEMBER("at_ended_ms", INT, at_ended_ms),
      "For `last_ended` and `first_ended`: the `next_ended_ms` of the previous page" },
    { MEMBER("limit", INT, limit), "The most on a page; 1000 if absent", .min = 1, .max = 10000 },
    { 0 },
};
static const struct record_type query_type = { sizeof(RECORD), members };
#undef RECORD

struct page {
    struct job_filter filter;
    struct job_order order;
    struct expr *where;
    struct member_choice fields;

    struct job_place reached; /* all up to here has been dealt with; no place at the start */
    size_t room;
    int64_t rejected;
    uint64_t expression_steps;

    /* The present slice. */
    int64_t last_id; /* it goes no further than this; 0 for no bound */
    struct history history;
};

static void release(void *state)
{
    struct page *page = state;
    job_filter_cleanup(&page->filter);
    expr_free(page->where);
    member_choice_cleanup(&page->fields);
    history_cleanup(&page->history);
}

static size_t slice_limit(const struct page *page)
{
    return page->where ? most_jobs_per_slice : MIN(page->room, most_jobs_per_slice);
}

/* What is left of the filter's ranges for the present slice, in the page's order. */
static id_range_list slice_ranges(const struct page *page)
{
    const id_range_list *all = &page->filter.ranges;
    bool ascending = page->order.ascending;
    struct id_range left = { 1, INT64_MAX };
    if (!page->order.by_end && ascending) {
        left.first = MIN(page->reached.id, INT64_MAX - 1) + 1;
        left.last = page->last_id ?: INT64_MAX;
    } else if (!page->order.by_end) {
        left.first = page->last_id;
        left.last = page->reached.id ? page->reached.id - 1 : INT64_MAX;
    }
    id_range_list ranges = { 0 };
    for (size_t i = 0; i < all->count; i++) {
        struct id_range range = all->items[ascending ? i : all->count - 1 - i];
        range = (struct id_range){ MAX(range.first, left.first), MIN(range.last, left.last) };
        if (range.first <= range.last)
            VEC_PUSH(&ranges, range);
    }
    return ranges;
}

struct memory_search {
    job_vector jobs;
    int64_t rejected;
    int64_t stopped_at_id; /* the last id that was covered, unless all were */
};

static void memory_search_cleanup(struct memory_search *search)
{
    free(search->jobs.items);
}

static bool is_slice_full(const struct page *page, const struct memory_search *search,
                          int64_t deadline_ms)
{
    if (search->jobs.count == slice_limit(page) || search->rejected == most_rejected)
        return true;
    /* Most jobs are tested in less time than it takes to read the clock. */
    int64_t tested = (int64_t)search->jobs.count + search->rejected;
    return tested % 64 == 63 && clock_steady_ms() > deadline_ms;
}

static struct memory_search search_memory(const struct controller *ctl, const struct page *page)
{
    const struct job_map *map = jobs_by_id(ctl, job_filter_only_user(&page->filter));
    AUTO(vec) id_range_list ranges = slice_ranges(page);
    bool ascending = page->order.ascending;
    int64_t deadline_ms = clock_steady_ms() + slice_ms, latest_id = 0;
    struct memory_search search = { 0 };
    VEC_EACH(range, &ranges) {
        struct job_walk walk =
            job_walk_from(map, ascending ? range->first : range->last, !ascending);
        walk.last_id = ascending ? range->last : range->first;
        walk.states = page->filter.states;
        for (struct job *job; (job = job_walk_next(&walk));) {
            if (is_slice_full(page, &search, deadline_ms)) {
                search.stopped_at_id = latest_id;
                return search;
            }
            latest_id = job->id;
            if (job_filter_matches(&page->filter, job))
                VEC_PUSH(&search.jobs, job);
            else
                search.rejected++;
        }
    }
    return search;
}

/* Adds the slice's jobs, in order. Returns the last place that it covers, unless it covers all. */
static struct job_place gather_slice(const struct controller *ctl, struct page *page,
                                     job_vector *jobs)
{
    const struct history *history = &page->history;
    page->rejected += history->rejected;
    if (page->order.by_end) {
        VEC_EACH(job, &history->jobs)
            VEC_PUSH(jobs, *job);
        return history->stopped_at;
    }
    page->last_id = history->stopped_at.id ?: page->last_id;
    AUTO(memory_search) struct memory_search search = search_memory(ctl, page);
    page->rejected += search.rejected;
    struct job_place end = { .id = search.stopped_at_id ?: page->last_id };
    VEC_EACH(job, &search.jobs)
        VEC_PUSH(jobs, *job);
    /* Of a job that is in both, memory has the later state. */
    VEC_EACH(job, &history->jobs)
        if (!job_map_find(jobs_by_id(ctl, NULL), (*job)->id) &&
            (!end.id || job_place_compare(page->order, job_place_of(*job), end) <= 0))
            VEC_PUSH(jobs, *job);
    if (history->jobs.count)
        jobs_sort(jobs, page->order);
    return end;
}

static void put_job(struct call *call, const struct job *job)
{
    struct page *page = call->state;
    AUTO(job_view) struct job_view view = { 0 };
    job_part_view(&view, call->ctl, job, job_filter_named_tasks(&page->filter, job),
                  caller_may_manage(&call->caller, job->submission),
                  page->where ? RECORD_ALL : page->fields);
    if (page->where) {
        struct expr_ad ad = job_view_ad(&view);
        struct expr_scope scope = { .my = &ad,
                                    .now_s = controller_now_ms(call->ctl) / 1000,
                                    .steps = &page->expression_steps };
        if (!expr_matches(page->where, &scope)) {
            page->rejected++;
            return;
        }
    }
    if (page->filter.query->sparse)
        record_put_sparse(&call->reply, NULL, &job_view_type, &view, page->fields);
    else
        record_put_chosen(&call->reply, NULL, &job_view_type, &view, page->fields);
    page->room--;
}

static bool is_page_full(const struct call *call)
{
    const struct page *page = call->state;
    return !page->room || page->expression_steps > most_expression_steps ||
           call->reply.length > most_page_bytes;
}

static int reply_with_page(struct call *call)
{
    const struct page *page = call->state;
    json_close(&call->reply, ']');
    if (page->reached.id && page->order.by_end)
        json_put_int(&call->reply, "next_ended_ms", page->reached.ended_ms);
    if (page->reached.id)
        json_put_int(&call->reply, "next", page->reached.id);
    else
        json_put_raw(&call->reply, "next", "null");
    json_close(&call->reply, '}');
    return call_reply(call);
}

static void begin_slice(void *context);

static int finish_slice(struct call *call, struct error *err)
{
    struct page *page = call->state;
    AUTO(vec) job_vector jobs = { 0 };
    page->reached = gather_slice(call->ctl, page, &jobs);
    int64_t deadline_ms = clock_steady_ms() + slice_ms;
    for (size_t i = 0; i < jobs.count; i++) {
        put_job(call, jobs.items[i]);
        /* Without an expression, a job takes little longer than reading the clock. */
        bool is_late = (page->where || i % 16 == 15) && clock_steady_ms() > deadline_ms;
        if (i + 1 < jobs.count && (is_page_full(call) || is_late)) {
            page->reached = job_place_of(jobs.items[i]);
            break;
        }
    }
    history_cleanup(&page->history);
    if (!page->reached.id || is_page_full(call) || page->rejected >= most_rejected ||
        call->ctl->closing)
        return reply_with_page(call);
    begin_slice(call);
    return 0;
}

static bool is_wanted(const void *filter, const struct job *job)
{
    return job_filter_matches(filter, job);
}

static int read_slice(struct db *db, void *call, struct error *err)
{
    struct page *page = ((struct call *)call)->state;
    struct job_filter *filter = &page->filter;
    if (filter->lookups.count)
        TRY(job_filter_resolve_stored(filter, db, err));
    AUTO(vec) id_range_list ranges = slice_ranges(page);
    const struct history_query query = {
        .order = page->order,
        .ranges = ranges,
        .after = page->reached,
        .ended_since_ms = filter->query->ended_since_ms,
        .submitted_until_ms = filter->query->submitted_until_ms,
        .user = job_filter_only_user(filter),
        .wanted = is_wanted,
        .context = filter,
        .limit = slice_limit(page),
    };
    return read_history(db, &query, &page->history, err);
}

static void on_slice_read(void *context, int rc, const struct error *err)
{
    struct call *call = context;
    if (rc < 0)
        return call_fail(call, rc, err);
    cluster_refresh(call->ctl->cluster);
    finish_slice(call, NULL);
}

static void begin_slice(void *context)
{
    struct call *call = context;
    struct page *page = call->state;
    page->last_id = 0;
    if (!job_filter_wants_ended(&page->filter)) {
        costly_call_await(call, finish_slice);
        return;
    }
    /* The store is read only as far as memory leaves room for. Otherwise each slice of a long
     * queue would search the whole history beyond it. */
    if (!page->order.by_end && !page->filter.lookups.count) {
        AUTO(memory_search) struct memory_search search = search_memory(call->ctl, page);
        page->last_id = search.stopped_at_id;
    }
    store_read(call->ctl->store, read_slice, on_slice_read, call);
}

static int choose_order(struct page *page, const char *name, struct error *err)
{
    static const struct {
        const char *name;
        struct job_order order;
    } orders[] = {
        { "newest", { 0 } },
        { "oldest", { .ascending = true } },
        { "last_ended", { .by_end = true } },
        { "first_ended", { .by_end = true, .ascending = true } },
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (str_equal(name, orders[i].name)) {
            page->order = orders[i].order;
            return 0;
        }
    }
    return fail_as(err, unknown_order, .value = name);
}

static int read_order(struct page *page, const struct list_query *query, struct error *err)
{
    const char *name = query->order ?: "newest";
    TRY(choose_order(page, name, err));
    struct job_order order = page->order;
    if (order.by_end && job_filter_wants_active(&page->filter))
        return fail_as(err, order_needs_ended_jobs, .order = name);
    if (order.ascending ? query->before : query->after)
        return fail_as(err, wrong_page_parameter, .order = name,
                       .parameter = order.ascending ? "after" : "before");
    page->reached = (struct job_place){ query->at_ended_ms, query->before ?: query->after };
    bool needs_end = order.by_end && page->reached.id;
    if (needs_end && !query->at_ended_ms)
        return fail_as(err, page_needs_end_time, .order = name);
    if (!needs_end && query->at_ended_ms)
        return fail_as(err, end_time_without_page);
    return 0;
}

static int get_jobs(struct call *call, struct error *err)
{
    const struct list_query *query = call->query;
    struct page *page = call_keep(call, sizeof *page, release);
    page->room = query->limit ?: 1000;
    page->fields = RECORD_ALL;
    TRY(job_filter_open(&page->filter, call, err));
    TRY(read_order(page, query, err));
    if (query->where && job_expr_parse(query->where, &page->where, err) < 0)
        return fail_wrap(err, -EINVAL, "where");
    if (query->fields)
        TRY(record_choose(&job_view_type, query->fields, &page->fields, err));
    call_open_list(call);
    /* An order by end comes from the store alone, which must first have every end so far. */
    if (page->order.by_end && !page->reached.id && !store_failure(call->ctl->store))
        controller_after_commit(call->ctl, begin_slice, call);
    else
        begin_slice(call);
    return 0;
}

struct count_query {
    char *user;
};

#define RECORD struct count_query
static const struct member count_query_members[] = {
    { MEMBER("user", TEXT, user), "Only this user's" },
    { 0 },
};
static const struct record_type count_query_type = { sizeof(RECORD), count_query_members };
#undef RECORD

struct count {
    const char *state;
    bool held, paused;
    int64_t tasks, workflows;
};

#define RECORD struct count
static const struct member count_members[] = {
    { MEMBER("state", TEXT, state), "pending, running, stopping, yielding or lost" },
    { MEMBER("held", FLAG, held), "Whether they are kept from starting" },
    { MEMBER("paused", FLAG, paused), "Whether they sleep, or are suspended" },
    { MEMBER("tasks", INT, tasks), "How many there are" },
    { MEMBER("workflows", INT, workflows), "How many of those are workflows' own jobs" },
    { 0 },
};
static const struct record_type count_type = { sizeof(RECORD), count_members };

static int get_counts(struct call *call, struct error *err)
{
    const struct count_query *query = call->query;
    struct task_counts counts = job_map_counts_from(jobs_by_id(call->ctl, query->user),
                                                    lowest_id_listed(call, query->user));
    call_open_list(call);
    for (enum job_state state = JOB_PENDING; !job_state_is_final(state); state++) {
        for (int held = 0; held <= 1; held++) {
            for (int paused = 0; paused <= 1; paused++) {
                struct count count = { job_state_name(state), held, paused,
                                       counts.tasks[state][held][paused] };
                if (state == JOB_PENDING && !paused)
                    count.workflows = counts.workflows[held];
                if (count.tasks)
                    record_put_chosen(&call->reply, NULL, &count_type, &count, RECORD_ALL);
            }
        }
    }
    call_close_list(call);
    return call_reply(call);
}

static const struct member page_end_members[] = {
    { "next_ended_ms", MEMBER_INT, .help = "In the order of ending, when the job `next` ended" },
    { 0 },
};
static const struct record_type page_end_type = { 0, page_end_members };

const struct route list_routes[] = {
    { "GET", "/api/v1/jobs", FOR_USERS, get_jobs, "A page of jobs", .query = &query_type,
      .reply = &job_view_type, .list = "jobs", .beside = &page_end_type, .paged = true,
      .excerpts = true },
    { "GET", "/api/v1/job-counts", FOR_USERS, get_counts,
      "How many tasks that have not ended are in each state", .query = &count_query_type,
      .reply = &count_type, .list = "counts" },
    { 0 },
};
