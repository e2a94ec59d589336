/* Usage reports: how many CPU and GPU hours were held and used, and by whom. */
#include "base/wording/jobs.h"
#include "controller/api/api.h"
#include "controller/features/usage_report.h"
#include "controller/jobs/jobs.h"
#include "model/entitlement.h"

#define LATEST_MS (INT64_C(1) << 47)

struct usage_query {
    int64_t from_ms, to_ms;
    struct strv by, cuts;
    char *user, *account;
    int64_t wasteful;
};

#define RECORD struct usage_query
static const struct member query_members[] = {
    { MEMBER("from_ms", INT, from_ms), "The start of the period", .max = LATEST_MS },
    { MEMBER("to_ms", INT, to_ms), "Its end; now if absent", .max = LATEST_MS },
    { MEMBER("by", NAMES, by),
      "Any of user, account, queue, gpu_type and time; the first three if absent" },
    { MEMBER("cuts_ms", NAMES, cuts),
      "For grouping by time: up to 400 times, in order, at which a new part of the period begins" },
    { MEMBER("user", TEXT, user), "Count only this user's jobs", .max = 256 },
    { MEMBER("account", SITE_NAME, account),
      "Count only the jobs of this account and those under it" },
    { MEMBER("wasteful", INT, wasteful),
      "Name this many of the jobs that wasted the most GPU hours, and as many for CPU hours",
      .max = MAX_WASTEFUL },
    { 0 },
};
static const struct record_type query_type = { sizeof(RECORD), query_members };

static int read_groupings(const struct strv *names, struct usage_question *question,
                          struct error *err)
{
    question->by_user = question->by_account = question->by_queue = !names->count;
    VEC_EACH(name, names) {
        if (str_equal(*name, "user"))
            question->by_user = true;
        else if (str_equal(*name, "account"))
            question->by_account = true;
        else if (str_equal(*name, "queue"))
            question->by_queue = true;
        else if (str_equal(*name, "gpu_type"))
            question->by_gpu_type = true;
        else if (str_equal(*name, "time"))
            question->by_time = true;
        else
            return fail_as(err, unknown_grouping, .value = *name);
    }
    return 0;
}

/* Cuts outside the period are left out, since the client cannot know exactly when that ends. */
static int read_cuts(const struct strv *texts, struct usage_question *question, struct error *err)
{
    int64_t previous_ms = NONE;
    VEC_EACH(text, texts) {
        int64_t cut_ms;
        TRY(parse_int(*text, 0, LATEST_MS, &cut_ms, err));
        if (cut_ms <= previous_ms || texts->count > MAX_USAGE_CUTS || !question->by_time)
            return fail_as(err, usage_cuts_unfit, .most = MAX_USAGE_CUTS);
        previous_ms = cut_ms;
        if (cut_ms > question->from_ms && cut_ms < question->to_ms)
            VEC_PUSH(&question->cuts_ms, cut_ms);
    }
    return 0;
}

/* Jobs can name an account that has no section. */
static void list_accounts_within(const struct config *config, const char *top, struct strv *names)
{
    strv_add(names, top);
    HASH_EACH(section, config->sections[SECTION_ACCOUNT])
        if (account_is_within(config, section->name, &(struct strv){ names->items, 1 }))
            strv_add(names, section->name);
}

struct reporting {
    struct usage_report *report;
};

static void release(void *state)
{
    usage_report_free(((struct reporting *)state)->report);
}

static int read_ended(struct db *db, void *context, struct error *err)
{
    struct call *call = context;
    return usage_report_finish(((struct reporting *)call->state)->report, db, &call->reply, err);
}

static void on_read(void *call, int rc, const struct error *err)
{
    if (rc < 0)
        return call_fail(call, rc, err);
    call_reply(call);
}

static void start_reading(void *call)
{
    store_read(((struct call *)call)->ctl->store, read_ended, on_read, call);
}

static int get_usage(struct call *call, struct error *err)
{
    const struct usage_query *query = call->query;
    int64_t now_ms = controller_now_ms(call->ctl) + 1;
    AUTO(usage_question) struct usage_question question = {
        .from_ms = query->from_ms,
        .to_ms = MIN(query->to_ms ?: now_ms, now_ms),
        .user = xstrdup(query->user),
        .wasteful = query->wasteful,
    };
    if (query->account)
        list_accounts_within(call->ctl->cluster->config, query->account, &question.accounts);
    if (question.from_ms > question.to_ms)
        return fail_as(err, period_backwards);
    TRY(read_groupings(&query->by, &question, err));
    TRY(read_cuts(&query->cuts, &question, err));
    struct reporting *reporting = call_keep(call, sizeof *reporting, release);
    reporting->report = usage_report_new(&question);
    HASH_EACH(job, jobs_running(call->ctl))
        usage_report_add_running(reporting->report, job);
    call_open_list(call);
    controller_after_commit(call->ctl, start_reading, call);
    return 0;
}

const struct route usage_routes[] = {
    { "GET", "/api/v1/usage", FOR_USERS, get_usage,
      "CPU and GPU hours and waits over a period, the most hours first", .query = &query_type,
      .reply = &usage_row_type, .list = "usage", .beside = &usage_totals_type },
    { 0 },
};
