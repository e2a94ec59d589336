#include "sched/notebooks.h"

#include <inttypes.h>
#include <math.h>

#include "sched/replay.h"
#include "sched/swf.h"

static const int64_t week_ms = 7 * DAY_S * 1000;
static const int64_t quick_ms = 30000;
static const int64_t cpus_per_gpu = 4;

/* All are nullable, so that a zero is written. */
#define RECORD struct notebook_figures
static const struct member figures_members[] = {
    { MEMBER("served", MILLI, served_milli), "People with a session", .nullable = true },
    { MEMBER("longest_start_s", DURATION, longest_start_s), "Their longest wait for it",
      .nullable = true },
    { MEMBER("work_s", DURATION, work_s), "GPU work done in a week", .nullable = true },
    { MEMBER("bursts", INT, bursts), "Bursts", .nullable = true },
    { MEMBER("quick_bursts_part", MILLI, quick_bursts_milli), "Bursts begun within 30s",
      .nullable = true },
    { MEMBER("interruptions", INT, interruptions), "Bursts cut by the end of a turn",
      .nullable = true },
    { MEMBER("wakes", INT, wakes), "Wakes", .nullable = true },
    { MEMBER("quick_wakes_part", MILLI, quick_wakes_milli), "Wakes under 30s", .nullable = true },
    { MEMBER("worst_week_part", MILLI, worst_week_milli), "The same in the worst week",
      .nullable = true },
    { MEMBER("best_week_part", MILLI, best_week_milli), "The same in the best week",
      .nullable = true },
    { MEMBER("median_wake_s", DURATION, median_wake_s), "Median wake", .nullable = true },
    { MEMBER("p95_wake_s", DURATION, p95_wake_s), "95th percentile wake", .nullable = true },
    { MEMBER("longest_wake_s", DURATION, longest_wake_s), "Longest wake", .nullable = true },
    { 0 },
};
const struct record_type notebook_figures_type = { sizeof(RECORD), figures_members };

enum doing { ARRIVING, QUEUEING, WORKING, RESTING, WAITING };

struct person {
    struct job *job;
    uint64_t random;
    enum doing doing;
    int64_t since_ms; /* when that began or, while she rests, her session last woke */
    int64_t until_ms; /* when her burst or her rest ends */
    int64_t left_ms;  /* of her burst, while she waits */
    bool has_begun;   /* that burst */
    int64_t due_ms;   /* her next event, or UNLIMITED */
};

struct totals {
    VEC(int64_t) wakes_ms;
    int64_t served, longest_start_ms, bursts, quick_bursts, quick_wakes, interruptions, work_ms;
};

struct week {
    const struct notebook_model *model;
    struct totals *totals;
    struct replay replay;
    struct person *people; /* by their job's id, less one */
    struct heap events;    /* one that is not at its person's `due_ms` is void */
};

/* SplitMix64, from 0 up to but not including 1. */
static double draw(struct person *person)
{
    uint64_t bits = person->random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return ldexp((double)((bits ^ bits >> 31) >> 11), -53);
}

static int64_t draw_length_ms(struct person *person, double mean_s)
{
    return 1 + (int64_t)(-log(1 - draw(person)) * mean_s * 1000);
}

static void set_due(struct week *week, struct person *person, int64_t due_ms)
{
    person->due_ms = due_ms;
    if (due_ms != UNLIMITED)
        heap_push(&week->events, (struct heap_entry){ 0, (double)due_ms, person->job->id, person });
}

static void work(struct week *week, struct person *person)
{
    int64_t now_ms = week->replay.now_ms;
    week->totals->bursts += !person->has_begun;
    week->totals->quick_bursts += !person->has_begun && now_ms - person->since_ms < quick_ms;
    person->has_begun = true;
    person->doing = WORKING;
    person->since_ms = now_ms;
    person->until_ms = now_ms + person->left_ms;
    set_due(week, person, person->until_ms);
}

static void wait_for_wake(struct week *week, struct person *person)
{
    person->doing = WAITING;
    person->since_ms = week->replay.now_ms;
    set_due(week, person, UNLIMITED);
}

static void begin_burst(struct week *week, struct person *person)
{
    person->left_ms = draw_length_ms(person, (double)week->model->burst_s);
    person->has_begun = false;
    wait_for_wake(week, person);
    if (person->job->attempt->sleep.phase == PHASE_AWAKE)
        work(week, person);
}

/* Does what is due in a rest, and notes what is next. */
static void rest(struct week *week, struct person *person)
{
    const struct notebook_model *model = week->model;
    int64_t now_ms = week->replay.now_ms, next_ms = person->until_ms;
    if (now_ms >= person->until_ms) {
        replay_note_sleep(&week->replay, person->job, FOUND_BUSY);
        replay_note_sleep(&week->replay, person->job, WAKE_WANTED);
        return begin_burst(week, person);
    }
    const struct {
        int64_t after_s;
        enum sleep_event event;
    } steps[] = { { model->notice_s, FOUND_IDLE }, { model->sleep_after_s, SLEEP_BEGUN } };
    for (size_t i = 0; model->sleep_after_s && i < COUNT_OF(steps); i++) {
        int64_t at_ms = person->since_ms + steps[i].after_s * 1000;
        if (at_ms <= now_ms)
            replay_note_sleep(&week->replay, person->job, steps[i].event);
        else
            next_ms = MIN(next_ms, at_ms);
    }
    set_due(week, person, next_ms);
}

static void end_burst(struct week *week, struct person *person)
{
    const struct notebook_model *model = week->model;
    double mean_s =
        (double)(model->burst_s * (100 - model->busy_percent)) / (double)model->busy_percent;
    week->totals->work_ms += person->until_ms - person->since_ms;
    person->doing = RESTING;
    person->since_ms = week->replay.now_ms;
    person->until_ms = person->since_ms + draw_length_ms(person, mean_s);
    rest(week, person);
}

static int64_t on_start(void *context, const struct job *job)
{
    struct week *week = context;
    struct totals *totals = week->totals;
    totals->served++;
    totals->longest_start_ms = MAX(totals->longest_start_ms, job->attempt->waited_ms);
    begin_burst(week, &week->people[job->id - 1]);
    return NONE;
}

static void on_phase(void *context, const struct job *job)
{
    struct week *week = context;
    struct totals *totals = week->totals;
    struct person *person = &week->people[job->id - 1];
    int64_t now_ms = week->replay.now_ms, phase = job->attempt->sleep.phase;
    if (phase == PHASE_FALLING_ASLEEP && person->doing == WORKING) {
        totals->interruptions++;
        totals->work_ms += now_ms - person->since_ms;
        person->left_ms = person->until_ms - now_ms;
        wait_for_wake(week, person);
    } else if (phase == PHASE_AWAKE && person->doing == WAITING) {
        VEC_PUSH(&totals->wakes_ms, now_ms - person->since_ms);
        totals->quick_wakes += now_ms - person->since_ms < quick_ms;
        work(week, person);
    } else if (phase == PHASE_AWAKE) {
        person->since_ms = now_ms;
        set_due(week, person, now_ms);
    }
}

static void act(struct week *week, struct person *person)
{
    person->due_ms = UNLIMITED;
    if (person->doing == WORKING)
        return end_burst(week, person);
    if (person->doing == RESTING)
        return rest(week, person);
    person->doing = QUEUEING;
    person->job->queued_ms = week->replay.now_ms;
    sched_add(week->replay.sched, person->job);
}

static struct request session_request(const struct notebook_model *model)
{
    return (struct request){ .cpus = cpus_per_gpu,
                             .memory_bytes = GIB,
                             .gpus_milli = WHOLE_GPU,
                             .time_limit_s = week_ms / 1000,
                             .takes_turns = model->sleep_after_s };
}

static void add_person(struct week *week, int64_t id, int64_t seed)
{
    struct submission *submission = submission_new();
    const struct request request = session_request(week->model);
    submission->id = id;
    submission->user = xasprintf("user%" PRId64, id);
    submission_set_request(submission, &request);
    struct person *person = &week->people[id - 1];
    *person = (struct person){ job_new(submission), (uint64_t)(seed << 32 | id) };
    set_due(week, person, (int64_t)(draw(person) * HOUR_S * 1000));
}

static void play_week(const struct notebook_model *model, struct cluster *cluster, int64_t seed,
                      struct totals *totals)
{
    struct week week = { model, totals, .people = xcalloc(model->people, sizeof *week.people) };
    struct replay *replay = &week.replay;
    *replay = (struct replay){ sched_new(cluster),
                               on_start,
                               .context = &week,
                               .save_ms = model->save_s * 1000,
                               .restore_ms = model->restore_s * 1000,
                               .phase_changed = on_phase };
    for (int64_t id = 1; id <= model->people; id++)
        add_person(&week, id, seed);
    for (;;) {
        int64_t event_ms = week.events.count ? (int64_t)week.events.items[0].key : UNLIMITED;
        int64_t next_ms = MIN(event_ms, replay_next_ms(replay));
        if (next_ms >= week_ms)
            break;
        replay_advance(replay, next_ms);
        while (week.events.count && week.events.items[0].key <= (double)next_ms) {
            struct person *person = heap_pop(&week.events).item;
            if (person->due_ms <= next_ms)
                act(&week, person);
        }
        replay_pass(replay);
    }
    sched_free(replay->sched);
    replay_cleanup(replay);
    for (int64_t i = 0; i < model->people; i++)
        submission_free(week.people[i].job->submission);
    free(week.people);
    free(week.events.items);
}

struct cluster *notebooks_cluster_new(struct config *config, const struct notebook_model *model)
{
    struct cluster *cluster = swf_cluster_new(config, model->gpus * cpus_per_gpu);
    struct node *node = cluster->order.items[0];
    node->connected = true;
    node->hardware.memory_bytes = model->people * GIB;
    for (int64_t i = 0; i < model->gpus; i++)
        VEC_PUSH(&node->hardware.gpus, (struct gpu){ xasprintf("%" PRId64, i), xstrdup("gpu"),
                                                     .cuda_version = CUDA_THAT_SAVES });
    cluster->stale = true;
    return cluster;
}

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* By nearest rank, of wakes that are sorted. */
static int64_t percentile_s(const struct totals *totals, size_t percent)
{
    size_t rank = (totals->wakes_ms.count * percent + 99) / 100;
    return rank ? (totals->wakes_ms.items[rank - 1] + 500) / 1000 : NONE;
}

/* Rounded down, so that no target is met by rounding. */
static int64_t part_milli(int64_t part, int64_t whole)
{
    return whole ? part * 1000 / whole : NONE;
}

int notebooks_simulate(const struct notebook_model *model, struct cluster *cluster,
                       struct notebook_figures *ret, struct error *err)
{
    AUTO(sched) struct sched *sched = sched_new(cluster);
    const struct request request = session_request(model);
    TRY(sched_admit(sched, "user1", &request, err));
    struct totals totals = { 0 };
    int64_t worst = NONE, best = NONE;
    for (int64_t seed = 1; seed <= model->weeks; seed++) {
        int64_t wakes = (int64_t)totals.wakes_ms.count, quick = totals.quick_wakes;
        play_week(model, cluster, seed, &totals);
        int64_t part =
            part_milli(totals.quick_wakes - quick, (int64_t)totals.wakes_ms.count - wakes);
        worst = worst == NONE || (part != NONE && part < worst) ? part : worst;
        best = MAX(best, part);
    }
    VEC_SORT(&totals.wakes_ms, ascending);
    int64_t wakes = (int64_t)totals.wakes_ms.count;
    *ret = (struct notebook_figures){
        .served_milli = part_milli(totals.served, model->weeks),
        .longest_start_s = totals.longest_start_ms / 1000,
        .bursts = totals.bursts,
        .quick_bursts_milli = part_milli(totals.quick_bursts, totals.bursts),
        .wakes = wakes,
        .quick_wakes_milli = part_milli(totals.quick_wakes, wakes),
        .worst_week_milli = worst,
        .best_week_milli = best,
        .median_wake_s = percentile_s(&totals, 50),
        .p95_wake_s = percentile_s(&totals, 95),
        .longest_wake_s = percentile_s(&totals, 100),
        .interruptions = totals.interruptions,
        .work_s = totals.work_ms / 1000 / model->weeks,
    };
    free(totals.wakes_ms.items);
    return 0;
}
