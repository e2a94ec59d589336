#include "controller/features/usage_report.h"

#include "base/wording/jobs.h"
#include "controller/features/capacity.h"

/* Groups times parts of the period. This many take 80 MB. */
static const size_t most_sums = 1000000;

static const int64_t wait_bounds_s[] = { MINUTE_S, 10 * MINUTE_S, HOUR_S, 6 * HOUR_S, DAY_S };
enum { WAIT_BOUND_COUNT = COUNT_OF(wait_bounds_s) };

struct hours {
    int64_t held_s, held_milli, measured_milli, used_milli, used_percent, slept_milli;
};

struct figures {
    int64_t attempts;
    struct hours cpus, gpus;
    int64_t waits, mean_wait_s, longest_wait_s;
};

/* clang-format off */
#define FIGURE_MEMBERS                                                                             \
    { MEMBER("jobs", INT, figures.attempts), "Launches that ran in the period" },                  \
    { MEMBER("cpu_hours", MILLI, figures.cpus.held_milli),                                         \
      "CPUs held, times the hours within the period" },                                            \
    { MEMBER("gpu_hours", MILLI, figures.gpus.held_milli), "The same for GPUs" },                  \
    { MEMBER("cpu_s", INT, figures.cpus.held_s), "`cpu_hours` in seconds" },                       \
    { MEMBER("gpu_s", INT, figures.gpus.held_s), "`gpu_hours` in seconds" },                       \
    { MEMBER("cpu_hours_measured", MILLI, figures.cpus.measured_milli),                            \
      "The part of `cpu_hours` whose jobs have ended, and were measured" },                        \
    { MEMBER("cpu_hours_used", MILLI, figures.cpus.used_milli),                                    \
      "The part of that for which the CPUs were busy" },                                           \
    { MEMBER("cpu_used_percent", INT, figures.cpus.used_percent),                                  \
      "The same as a share; null if nothing was measured", .nullable = true },                     \
    { MEMBER("gpu_hours_measured", MILLI, figures.gpus.measured_milli), "The same for GPUs" },     \
    { MEMBER("gpu_hours_used", MILLI, figures.gpus.used_milli), "Likewise" },                      \
    { MEMBER("gpu_used_percent", INT, figures.gpus.used_percent), "Likewise", .nullable = true },  \
    { MEMBER("cpu_hours_slept", MILLI, figures.cpus.slept_milli),                                  \
      "The hours that jobs gave up by sleeping, which are no part of `cpu_hours`" },               \
    { MEMBER("gpu_hours_slept", MILLI, figures.gpus.slept_milli), "The same for GPUs" },           \
    { MEMBER("jobs_started", INT, figures.waits),                                                  \
      "Launches that began in the period, and whose wait is known" },                              \
    { MEMBER("mean_wait_s", DURATION, figures.mean_wait_s), "How long those waited on average",    \
      .nullable = true },                                                                          \
    { MEMBER("longest_wait_s", DURATION, figures.longest_wait_s), "And at most", .nullable = true }

#define HOURS_MEMBERS                                                                              \
    { MEMBER("resource", TEXT, resource), "What is counted", .always = true,                       \
      .values = ONE_OF("cpus", "gpus") },                                                          \
    { MEMBER("hours_held", MILLI, hours.held_milli), "How many were held, times the hours" },      \
    { MEMBER("hours_measured", MILLI, hours.measured_milli), "The part of that measured" },        \
    { MEMBER("hours_used", MILLI, hours.used_milli), "The part of that kept busy" },               \
    { MEMBER("used_percent", INT, hours.used_percent), "The same as a share", .nullable = true }
/* clang-format on */

struct row {
    struct usage_names names;
    int64_t from_ms;
    struct figures figures;
};

#define RECORD struct row
static const struct member row_members[] = {
    { MEMBER("user", TEXT, names.user), "Null unless it is grouped by" },
    { MEMBER("account", TEXT, names.account), "Likewise, or for jobs with no account" },
    { MEMBER("queue", TEXT, names.queue), "Likewise" },
    { MEMBER("gpu_type", TEXT, names.gpu_type), "Likewise, or for jobs with no GPU" },
    { MEMBER("from_ms", INT, from_ms), "When grouped by time, the start of its part of the period",
      .nullable = true },
    FIGURE_MEMBERS,
    { 0 },
};
const struct record_type usage_row_type = { sizeof(RECORD), row_members };
#undef RECORD

/* How busy the cluster was, in CPUs, in GPUs, or in GPUs of one type. */
struct load {
    char *resource, *gpu_type;
    int64_t from_ms, available_milli, available_s, held_percent;
    struct hours hours;
};

typedef VEC(struct load) load_list;

#define RECORD struct load
static const struct member load_members[] = {
    HOURS_MEMBERS,
    { MEMBER("gpu_type", TEXT, gpu_type), "Null for all; each type is given too if grouped by" },
    { MEMBER("from_ms", INT, from_ms), "In `load_by_time`, the start of its part of the period",
      .nullable = true },
    { MEMBER("hours_available", MILLI, available_milli),
      "How many the cluster had, times the hours for which it had them" },
    { MEMBER("available_s", INT, available_s), "The same in seconds" },
    { MEMBER("held_s", INT, hours.held_s), "`hours_held` in seconds" },
    { MEMBER("held_percent", INT, held_percent), "The share of the available hours that was held",
      .nullable = true },
    { 0 },
};
static const struct record_type load_type = { sizeof(RECORD), load_members };
#undef RECORD

struct wait_band {
    int64_t from_s, under_s, jobs, percent;
};

#define RECORD struct wait_band
static const struct member wait_members[] = {
    { MEMBER("from_s", DURATION, from_s), "They waited at least this long" },
    { MEMBER("under_s", DURATION, under_s), "And less than this", .nullable = true },
    { MEMBER("jobs", INT, jobs), "How many of `jobs_started` they are" },
    { MEMBER("percent", INT, percent), "The same as a share", .nullable = true },
    { 0 },
};
static const struct record_type wait_type = { sizeof(RECORD), wait_members };
#undef RECORD

struct waste {
    char *resource, *ref, *name, *user, *account;
    int64_t attempt, wasted_milli;
    struct hours hours;
};

#define RECORD struct waste
static const struct member waste_members[] = {
    { MEMBER("ref", TEXT, ref), "The job, or the task of an array", .always = true },
    { MEMBER("attempt", INT, attempt), "Which launch of it" },
    { MEMBER("name", TEXT, name), "Its name" },
    { MEMBER("user", TEXT, user), "Its owner", .always = true },
    { MEMBER("account", TEXT, account), "Its account" },
    HOURS_MEMBERS,
    { MEMBER("hours_wasted", MILLI, wasted_milli), "Those that it held and did not use" },
    { 0 },
};
static const struct record_type waste_type = { sizeof(RECORD), waste_members };
#undef RECORD

struct totals {
    int64_t from_ms, to_ms;
    struct figures figures;
    load_list loads, loads_by_time;
    VEC(struct wait_band) waits;
    VEC(struct waste) wastes;
};

#define RECORD struct totals
static const struct member total_members[] = {
    { MEMBER("from_ms", INT, from_ms), "The start of the period" },
    { MEMBER("to_ms", INT, to_ms), "Its end, which is never in the future" },
    FIGURE_MEMBERS,
    { MEMBER("load", RECORDS, loads), "How busy the cluster was", .of = &load_type },
    { MEMBER("load_by_time", RECORDS, loads_by_time),
      "When grouped by time, the same for each part of the period", .of = &load_type },
    { MEMBER("waits", RECORDS, waits), "How many jobs waited how long", .of = &wait_type },
    { MEMBER("wasteful", RECORDS, wastes),
      "If asked for, the jobs that left the most GPU hours unused, and then the most CPU hours",
      .of = &waste_type },
    { 0 },
};
const struct record_type usage_totals_type = { sizeof(RECORD), total_members };

static void totals_cleanup(struct totals *totals)
{
    record_clear(&usage_totals_type, totals);
}

struct attempt_id {
    int64_t job, number;
};

struct usage_report {
    struct usage_sums sums;
    int64_t waits[WAIT_BOUND_COUNT + 1];
    struct waste_ranking wasted_cpus, wasted_gpus;
    VEC(struct attempt_id) running;
};

struct usage_report *usage_report_new(struct usage_question *question)
{
    struct usage_report *report = NEW(struct usage_report);
    report->sums = (struct usage_sums){ *question, most_sums };
    report->wasted_cpus.wanted = report->wasted_gpus.wanted = (size_t)question->wasteful;
    *question = (struct usage_question){ 0 };
    return report;
}

void usage_report_free(struct usage_report *report)
{
    if (!report)
        return;
    usage_sums_cleanup(&report->sums);
    waste_ranking_cleanup(&report->wasted_cpus);
    waste_ranking_cleanup(&report->wasted_gpus);
    free(report->running.items);
    free(report);
}

static bool is_asked_about(const struct usage_question *question,
                           const struct past_attempt *attempt)
{
    if (question->user && !str_equal(attempt->user, question->user))
        return false;
    return !question->accounts.count ||
           (attempt->account && strv_contains(&question->accounts, attempt->account));
}

static void add_attempt(struct usage_report *report, const struct past_attempt *attempt)
{
    const struct usage_question *question = &report->sums.question;
    if (!is_asked_about(question, attempt))
        return;
    struct usage_sum sum = usage_sums_add(&report->sums, attempt);
    size_t band = 0;
    while (band < WAIT_BOUND_COUNT && sum.waited_ms >= wait_bounds_s[band] * 1000)
        band++;
    report->waits[band] += sum.waits;
    waste_ranking_add(&report->wasted_cpus, attempt, sum.cpus);
    waste_ranking_add(&report->wasted_gpus, attempt, sum.gpus);
}

static void add_running(void *context, const struct past_attempt *attempt)
{
    struct usage_report *report = context;
    VEC_PUSH(&report->running, (struct attempt_id){ attempt->job, attempt->number });
    add_attempt(report, attempt);
}

void usage_report_add_running(struct usage_report *report, const struct job *job)
{
    past_attempt_of_job(job, report->sums.question.to_ms, add_running, report);
}

static int compare_ids(const void *a, const void *b)
{
    const struct attempt_id *x = a, *y = b;
    return COMPARE(x->job, y->job) ?: COMPARE(x->number, y->number);
}

static void add_ended(void *context, const struct past_attempt *attempt)
{
    struct usage_report *report = context;
    struct attempt_id id = { attempt->job, attempt->number };
    if (!report->running.count ||
        !bsearch(&id, report->running.items, report->running.count, sizeof id, compare_ids))
        add_attempt(report, attempt);
}

static int64_t divide_rounding(int64_t amount, int64_t unit)
{
    return (amount + unit / 2) / unit;
}

static int64_t hours_milli(int64_t amount_ms)
{
    return divide_rounding(amount_ms, HOUR_S);
}

static int64_t percent(int64_t part, int64_t whole)
{
    return whole ? (int64_t)MIN(100.0 * (double)part / (double)whole + 0.5, 1e9) : NONE;
}

static struct hours hours_of(struct amount_ms amount)
{
    return (struct hours){ divide_rounding(amount.held, 1000),    hours_milli(amount.held),
                           hours_milli(amount.measured),          hours_milli(amount.used),
                           percent(amount.used, amount.measured), hours_milli(amount.slept) };
}

static struct figures figures_of(const struct usage_sum *sum)
{
    return (struct figures){
        .attempts = sum->attempts,
        .cpus = hours_of(sum->cpus),
        .gpus = hours_of(sum->gpus),
        .waits = sum->waits,
        .mean_wait_s = sum->waits ? divide_rounding(sum->waited_ms, sum->waits * 1000) : NONE,
        .longest_wait_s = sum->waits ? divide_rounding(sum->longest_wait_ms, 1000) : NONE,
    };
}

/* A `part` of NONE is the whole period. */
static struct usage_sum sum_in(const struct usage_group *group, int64_t part)
{
    if (part == NONE)
        return group->whole;
    return group->parts ? group->parts[part] : (struct usage_sum){ 0 };
}

static int most_held_first(const struct usage_group *a, const struct usage_group *b)
{
    return COMPARE(b->whole.gpus.held, a->whole.gpus.held)
               ?: COMPARE(b->whole.cpus.held, a->whole.cpus.held)
                   ?: strcmp(a->key, b->key);
}

static void put_rows(struct buf *out, struct usage_sums *sums)
{
    const struct usage_question *question = &sums->question;
    HASH_SORT(sums->groups, most_held_first);
    for (size_t part = 0; part < usage_count_parts(question); part++) {
        int64_t from_ms = question->by_time ? usage_start_of_part(question, part) : NONE;
        HASH_EACH(group, sums->groups) {
            struct usage_sum sum = sum_in(group, question->by_time ? (int64_t)part : NONE);
            if (sum.attempts)
                record_put_chosen(out, NULL, &usage_row_type,
                                  &(struct row){ group->names, from_ms, figures_of(&sum) },
                                  RECORD_ALL);
        }
    }
}

static struct load load_of(const char *resource, const char *type, int64_t from_ms,
                           int64_t available_ms, struct amount_ms amount)
{
    return (struct load){ xstrdup(resource),
                          xstrdup(type),
                          from_ms,
                          hours_milli(available_ms),
                          divide_rounding(available_ms, 1000),
                          percent(amount.held, available_ms),
                          hours_of(amount) };
}

static void add_loads(load_list *loads, const struct usage_sums *sums, const size_list *sizes,
                      int64_t part)
{
    const struct usage_question *question = &sums->question;
    AUTO(available) struct available available = { 0 };
    int64_t from_ms = part == NONE ? NONE : usage_start_of_part(question, part);
    if (part == NONE)
        capacity_add_up(sizes, question->from_ms, question->to_ms, &available);
    else
        capacity_add_up(sizes, from_ms, usage_start_of_part(question, part + 1), &available);
    struct usage_sum total = sum_in(&sums->total, part);
    VEC_PUSH(loads, load_of("cpus", NULL, from_ms, available.cpu_ms, total.cpus));
    VEC_PUSH(loads, load_of("gpus", NULL, from_ms, available.gpu_ms, total.gpus));
    if (!question->by_gpu_type)
        return;
    /* A type that the cluster is not known to have had comes from an imported history. */
    HASH_EACH(group, sums->groups)
        if (group->names.gpu_type && sum_in(group, part).attempts)
            available_of_type(&available, group->names.gpu_type);
    VEC_EACH(each, &available.types) {
        struct usage_sum of_type = { 0 };
        HASH_EACH(group, sums->groups) {
            struct usage_sum sum = sum_in(group, part);
            if (str_equal(group->names.gpu_type, each->type))
                usage_sum_add(&of_type, &sum);
        }
        VEC_PUSH(loads, load_of("gpus", each->type, from_ms, each->gpu_ms, of_type.gpus));
    }
}

static void add_waits(struct totals *totals, const struct usage_report *report)
{
    for (size_t band = 0; band <= WAIT_BOUND_COUNT; band++)
        VEC_PUSH(&totals->waits,
                 (struct wait_band){ band ? wait_bounds_s[band - 1] : 0,
                                     band < WAIT_BOUND_COUNT ? wait_bounds_s[band] : NONE,
                                     report->waits[band],
                                     percent(report->waits[band], totals->figures.waits) });
}

/* A job whose own record cannot be read goes by its id. */
static void name_job(struct waste *waste, struct db *db, int64_t id)
{
    AUTO(ref) struct ref ref = { id };
    AUTO(submission) struct submission *submission = NULL;
    struct buf text = { 0 };
    if (read_ref(db, &ref, &submission, &(struct summary){ 0 }, &(struct error){ 0 }) == 0)
        waste->name = xstrdup(job_request(submission->jobs).name);
    ref_format(&text, ref.id, &ref.indices);
    waste->ref = text.data;
}

static void add_wastes(struct totals *totals, struct db *db, const char *resource,
                       struct waste_ranking *ranking)
{
    waste_ranking_settle(ranking);
    VEC_EACH(each, &ranking->attempts) {
        struct waste waste = {
            .resource = xstrdup(resource),
            .user = xstrdup(each->user),
            .account = xstrdup(each->account),
            .attempt = each->number,
            .wasted_milli = hours_milli(each->amount.measured - each->amount.used),
            .hours = hours_of(each->amount),
        };
        name_job(&waste, db, each->job);
        VEC_PUSH(&totals->wastes, waste);
    }
}

static int fill_totals(struct totals *totals, struct usage_report *report, struct db *db,
                       struct error *err)
{
    const struct usage_sums *sums = &report->sums;
    const struct usage_question *question = &sums->question;
    AUTO(size_list) size_list sizes = { 0 };
    TRY(capacity_read(db, &sizes, err));
    *totals = (struct totals){ question->from_ms, question->to_ms, figures_of(&sums->total.whole) };
    add_loads(&totals->loads, sums, &sizes, NONE);
    for (size_t part = 0; question->by_time && part < usage_count_parts(question); part++)
        add_loads(&totals->loads_by_time, sums, &sizes, (int64_t)part);
    add_waits(totals, report);
    add_wastes(totals, db, "gpus", &report->wasted_gpus);
    add_wastes(totals, db, "cpus", &report->wasted_cpus);
    return 0;
}

int usage_report_finish(struct usage_report *report, struct db *db, struct buf *out,
                        struct error *err)
{
    const struct usage_question *question = &report->sums.question;
    AUTO(totals) struct totals totals = { 0 };
    AUTO(buf) struct buf object = { 0 };
    VEC_SORT(&report->running, compare_ids);
    TRY(read_past_attempts(db, question->from_ms, question->to_ms, add_ended, report, err));
    if (report->sums.is_too_large)
        return fail_as(err, usage_too_fine, .most = most_sums);
    put_rows(out, &report->sums);
    json_close(out, ']');
    TRY(fill_totals(&totals, report, db, err));
    record_put_chosen(&object, NULL, &usage_totals_type, &totals, RECORD_ALL);
    /* Its members go beside the list, and its closing brace ends the reply. */
    buf_printf(out, ",%s", object.data + 1);
    return 0;
}
