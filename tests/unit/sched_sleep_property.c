/* Random clusters on which jobs sleep and wake. BERTH_SEED and BERTH_SEEDS are as in
 * sched_property.c. Falling asleep, waking and leaving all take time here. */
#include <inttypes.h>

#include "sched/core.h"
#include "sched/lending.h"
#include "sched_audit.h"
#include "sched_lab.h"

static const int64_t minute_ms = MINUTE_S * 1000;
static const int64_t bound_ms = HOUR_S * 1000, shortest_turn_ms = 5 * MINUTE_S * 1000;
static const int64_t save_ms = 20000, restore_ms = 15000, grace_ms = 60000;

enum { MOST_JOBS = 512 };

struct world {
    uint64_t seed, random;
    /* It has no limits, and nothing goes wrong, so there is no excuse for a late wake. */
    bool is_calm;
    struct buf config;
    struct lab *lab;
    int64_t wake_ms;
    int64_t deadlines_ms[MOST_JOBS]; /* by id, of the sleepers that wait in line; else 0 */
};

static struct {
    int64_t wakes, late_wakes, turns, pauses, loans;
} seen;

static void world_cleanup(struct world *world)
{
    lab_free(world->lab);
    buf_cleanup(&world->config);
}

static void expect_no(const struct world *world, const char *fault)
{
    if (fault)
        print_error("BERTH_SEED=%" PRIu64 ": %s\n", world->seed, fault);
    CHECK(!fault);
}

#define EXPECT(world, condition) expect_no(world, (condition) ? NULL : #condition)

static int64_t roll(struct world *world, int64_t bound)
{
    return test_random(&world->random, bound);
}

static int64_t now_ms(const struct world *world)
{
    return world->lab->replay.now_ms;
}

/* clang-format off */
static const char *const cluster_choices[] = {
    "[cluster]; consumables = licence:3", "||order = arrival", "|||backfill = no",
    "||sessions_per_gpu = 2|sessions_per_gpu = 6",
    "[node n1]", "cpus = 4||cpus = 16", "gpus = 1|gpus = 2|gpus = 4", "||memory = 16G",
    "[node n2]", "cpus = 4|", "|gpus = 2", "[queue main]; [queue other]", NULL,
};

static const char *const limit_choices[] = {
    "[cluster]", "|max_gpus_per_user = 1|max_gpus_per_user = 2|max_cpus_per_user = 6",
    "[account bio]", "|max_gpus = 2|max_cpus = 6",
    "[queue main]", "|max_gpus = 3|max_cpus_per_node = 4|slots = 3",
    "[queue other]", "|preempt = main", NULL,
};

static const char *const session_choices[] = {
    "j takes_turns memory=1G", "user=ana|user=bob|user=cyd", "||account=bio", "||cpus=2|cpus=4",
    "|gpus=1|gpus=1|gpus=1|gpus=2|gpus=0.5|gpus=0.3", "time=7d|time=7d|time=8h|time=45m|", NULL,
};

static const char *const batch_choices[] = {
    "j", "user=ana|user=bob|user=cyd", "||account=bio", "|||queues=other",
    "||cpus=2|cpus=4|exclusive", "|gpus=1|gpus=1|gpus=2|gpus=0.5", "|||||nodes=2",
    "memory=1G|memory=1G|memory=6G", "time=10m|time=1h|time=1h|time=61m|time=5h",
    "|||||consumables=licence:2", "||preemptible", "|pause_on_preempt", NULL,
};
/* clang-format on */

static void world_init(struct world *world, uint64_t seed)
{
    *world = (struct world){ seed, seed, .is_calm = seed % 2, .wake_ms = NONE };
    lab_put_choices(&world->random, &world->config, cluster_choices, ";");
    if (!world->is_calm)
        lab_put_choices(&world->random, &world->config, limit_choices, ";");
    world->lab = lab_new(world->config.data);
}

static job_list find_holders(const struct world *world)
{
    job_list jobs = { 0 };
    VEC_EACH(entry, &world->lab->entries)
        if (job_state_holds_resources(entry->submission->jobs->state))
            VEC_PUSH(&jobs, entry->submission->jobs);
    return jobs;
}

static struct job *any_holder(struct world *world)
{
    AUTO(vec) job_list jobs = find_holders(world);
    return jobs.count ? jobs.items[roll(world, (int64_t)jobs.count)] : NULL;
}

/* For the mishaps after which the bound counts from the present. */
static void start_waits_anew(struct world *world)
{
    memset(world->deadlines_ms, 0, sizeof world->deadlines_ms);
}

static void apply(struct world *world, struct job *job, enum job_event event)
{
    if (!job_next_state(job->state, event))
        return;
    sched_remove(world->lab->sched, job);
    job->state = job_next_state(job->state, event);
    job->changed_ms = now_ms(world);
    world->deadlines_ms[job->id] = 0;
    if (event == ON_SILENCE || event == ON_RETURN)
        start_waits_anew(world);
    if (!job_state_is_final(job->state))
        sched_add(world->lab->sched, job);
}

static bool note(struct world *world, struct job *job, enum sleep_event event)
{
    if (event == SLEEP_REFUSED)
        start_waits_anew(world);
    return job->state == JOB_RUNNING && sched_note_sleep(world->lab->sched, job, event);
}

/* ---- The bound ---- */

static bool is_in_line(const struct job *job)
{
    const struct sleep_state *sleep = &job->attempt->sleep;
    return job->state == JOB_RUNNING && sleep->phase == PHASE_ASLEEP && sleep->wanted_ms &&
           !sleep->is_preempted && !job_request(job).preemptible;
}

static bool is_short(const struct job *job)
{
    return job->attempt->time_limit_s != NONE && job->attempt->time_limit_s * 1000 <= bound_ms;
}

/* As the manual states it, for a sleeper that joins the line now. */
static int64_t deadline_ms(const struct world *world, const job_list *holders,
                           const struct job *job)
{
    int64_t switch_ms = MAX(save_ms, grace_ms) + restore_ms;
    int64_t at_ms = now_ms(world) + bound_ms + switch_ms;
    VEC_EACH(other, holders) {
        if (*other == job || !is_in_line(*other))
            continue;
        bool ends_later = (*other)->attempt->sleep.stops_clock && is_short(*other);
        at_ms += switch_ms + (ends_later ? bound_ms : shortest_turn_ms);
    }
    return at_ms;
}

static void check_excuse(struct world *world, const struct job *job)
{
    const struct wake_wait *wait = &job->attempt->sleep.wait;
    /* A borrower that its owner put to sleep may find that the lender is back. */
    EXPECT(world, !world->is_calm || is_short(job));
    EXPECT(world, wait->obstacle == WAKE_BARRED_BY_JOB || wait->obstacle == WAKE_BARRED_BY_LIMIT);
    const struct job *other = world->lab->entries.items[wait->job_id - 1].submission->jobs;
    const struct request request = job_request(other);
    EXPECT(world,
           other->state == JOB_LOST || (!request.preemptible && !is_short(other) &&
                                        (!request.takes_turns || other->attempt->sleep.is_unable)));
    /* Only a limit can come between a sleeper and a batch job that started beside it. */
    if (wait->obstacle == WAKE_BARRED_BY_JOB && other->state != JOB_LOST && !request.takes_turns &&
        !is_short(job)) {
        AUTO(vec) job_list holders = find_holders(world);
        bool any_failed = false;
        VEC_EACH(holder, &holders)
            any_failed =
                any_failed || (*holder)->attempt->sleep.is_unable || (*holder)->state == JOB_LOST;
        EXPECT(world, any_failed);
    }
}

static void check_line(struct world *world, const job_list *holders)
{
    VEC_EACH(job, holders) {
        int64_t *deadline = &world->deadlines_ms[(*job)->id];
        const struct wake_wait *wait = &(*job)->attempt->sleep.wait;
        if (!is_in_line(*job)) {
            *deadline = 0;
        } else if (wait->obstacle >= WAKE_BARRED_BY_JOB) {
            check_excuse(world, *job);
            *deadline = 0;
        } else {
            *deadline = *deadline ?: deadline_ms(world, holders, *job);
            EXPECT(world, wait->obstacle && wait->job_id && wait->until_ms >= now_ms(world));
            EXPECT(world, now_ms(world) <= *deadline);
        }
    }
}

/* ---- Passes and time ---- */

static void carry_out(struct world *world, struct plan *plan)
{
    struct lab *lab = world->lab;
    VEC_EACH(start, &plan->starts)
        expect_no(world, audit_start(lab->cluster, sched_start(lab->sched, start)));
    VEC_EACH(job, &plan->evictions) {
        bool is_outranked = !world->is_calm && str_equal((*job)->attempt->queue, "main") &&
                            strstr(world->config.data, "preempt = main");
        EXPECT(world, (*job)->state == JOB_RUNNING);
        EXPECT(world, job_request(*job).preemptible || is_outranked);
        apply(world, *job, ON_PREEMPT);
    }
    VEC_EACH(order, &plan->sleeps) {
        const struct request request = job_request(order->job);
        bool is_turn = order->event == SLEEP_BEGUN_FOR_TURN;
        const struct attempt *attempt = order->job->attempt;
        int64_t awake_ms = now_ms(world) - MAX(attempt->started_ms, attempt->sleep.since_ms);
        EXPECT(world, is_turn ? request.takes_turns : request.pause_on_preempt);
        EXPECT(world, !is_turn || attempt->sleep.is_idle || awake_ms >= shortest_turn_ms);
        EXPECT(world, !attempt->sleep.is_unable && note(world, order->job, order->event));
        seen.turns += is_turn;
        seen.pauses += !is_turn;
    }
    VEC_EACH(job, &plan->wakes) {
        int64_t *deadline = &world->deadlines_ms[(*job)->id];
        EXPECT(world, !*deadline || now_ms(world) <= *deadline);
        seen.wakes++;
        seen.late_wakes += *deadline && now_ms(world) - (*job)->attempt->sleep.wanted_ms > bound_ms;
        EXPECT(world, (*job)->attempt->sleep.wanted_ms && note(world, *job, WAKE_BEGUN));
        *deadline = 0;
    }
}

static void run_passes(struct world *world)
{
    for (bool again = true; again;) {
        AUTO(plan) struct plan plan = { 0 };
        sched_pass(world->lab->sched, &plan);
        world->wake_ms = plan.wake_ms;
        carry_out(world, &plan);
        AUTO(vec) job_list holders = find_holders(world);
        expect_no(world, audit_holdings(world->lab->cluster, &holders));
        again = plan.starts.count || plan.evictions.count || plan.sleeps.count || plan.wakes.count;
        if (!again)
            check_line(world, &holders);
    }
}

/* When something next happens to it by itself. */
static int64_t due_ms(const struct world *world, const struct job *job)
{
    const struct sleep_state *sleep = &job->attempt->sleep;
    if (job->state != JOB_RUNNING)
        return job->state == JOB_LOST ? UNLIMITED : job->changed_ms + grace_ms;
    int64_t end_ms = attempt_ends_ms(job->attempt, now_ms(world));
    if (end_ms == NONE || (sleep->phase == PHASE_ASLEEP && sleep->stops_clock))
        end_ms = UNLIMITED;
    if (sleep->phase == PHASE_FALLING_ASLEEP)
        return MIN(end_ms, sleep->since_ms + save_ms);
    return sleep->phase == PHASE_WAKING ? MIN(end_ms, sleep->since_ms + restore_ms) : end_ms;
}

static void fall_due(struct world *world, struct job *job)
{
    int64_t end_ms = attempt_ends_ms(job->attempt, now_ms(world));
    if (job->state != JOB_RUNNING)
        apply(world, job, ON_REQUEUE);
    else if (end_ms != NONE && end_ms <= now_ms(world))
        apply(world, job, ON_TIMEOUT);
    else if (job->attempt->sleep.phase == PHASE_WAKING)
        note(world, job, WAKE_REACHED);
    else
        note(world, job, world->is_calm || roll(world, 12) ? SLEEP_REACHED : SLEEP_REFUSED);
}

/* A pass runs only when something has happened, or the last one asked for it. */
static void pass_time(struct world *world, int64_t span_ms)
{
    run_passes(world);
    for (int64_t until_ms = now_ms(world) + span_ms; now_ms(world) < until_ms;) {
        AUTO(vec) job_list holders = find_holders(world);
        int64_t next_ms = world->wake_ms > now_ms(world) ? world->wake_ms : UNLIMITED;
        VEC_EACH(job, &holders)
            next_ms = MIN(next_ms, due_ms(world, *job));
        world->lab->replay.now_ms = MAX(MIN(next_ms, until_ms), now_ms(world));
        sched_set_time(world->lab->sched, now_ms(world));
        VEC_EACH(job, &holders)
            if (due_ms(world, *job) <= now_ms(world))
                fall_due(world, *job);
        if (next_ms <= until_ms)
            run_passes(world);
    }
}

/* ---- Events ---- */

static void submit(struct world *world)
{
    AUTO(buf) struct buf job = { 0 };
    lab_put_choices(&world->random, &job, roll(world, 2) ? session_choices : batch_choices, " ");
    lab_try(world->lab, job.data);
}

static void extend(struct world *world, struct job *job)
{
    int64_t limit_s = job->attempt->time_limit_s + (roll(world, 2) ? 10 * MINUTE_S : DAY_S);
    if (job->attempt->time_limit_s == NONE ||
        sched_check_loan(world->lab->sched, job, limit_s, &(struct error){ 0 }) < 0)
        return;
    sched_remove(world->lab->sched, job);
    job->attempt->time_limit_s = limit_s;
    sched_add(world->lab->sched, job);
}

/* A new scheduler gets each attempt as the store would give it back. */
static void restart(struct world *world)
{
    struct lab *lab = world->lab;
    sched_free(lab->sched);
    lab->replay.sched = lab->sched = sched_new(lab->cluster);
    sched_set_time(lab->sched, now_ms(world));
    VEC_EACH(entry, &lab->entries) {
        struct job *job = entry->submission->jobs;
        job->shape = NULL;
        if (job->attempt) {
            AUTO(buf) struct buf stored = { 0 };
            struct error err;
            /* One that was barred gets back its first place in the line. */
            if (job->attempt->sleep.unbarred_ms)
                start_waits_anew(world);
            record_put(&stored, NULL, &attempt_type, job->attempt);
            attempt_free(job->attempt);
            job->attempt = attempt_new();
            CHECK_OK(record_parse(&attempt_type, job->attempt, stored.data, &err));
        }
        if (!job_state_is_final(job->state))
            sched_add(lab->sched, job);
    }
}

static void disturb(struct world *world, struct job *job)
{
    int64_t drawn = roll(world, 100);
    if (drawn < 45 && (job_request(job).takes_turns || !roll(world, 3)))
        note(world, job, roll(world, 8) ? SLEEP_BEGUN : SLEEP_BEGUN_FOR_SUSPENSION);
    else if (drawn < 70)
        note(world, job, WAKE_WANTED);
    else if (drawn < 82)
        note(world, job, job->attempt->sleep.is_idle ? FOUND_BUSY : FOUND_IDLE);
    else if (drawn < 87)
        extend(world, job);
    else if (drawn < 93)
        apply(world, job, roll(world, 2) ? ON_SUCCESS : ON_CANCEL);
    else if (drawn < 97)
        note(world, job, SLEEP_POSSIBLE);
    else if (!world->is_calm)
        apply(world, job, job->state == JOB_LOST ? ON_RETURN : ON_SILENCE);
}

static void step(struct world *world)
{
    /* So that no two ask to wake at the very same time, and the line has one order. */
    sched_set_time(world->lab->sched, world->lab->replay.now_ms += 2);
    int64_t drawn = roll(world, 100);
    struct job *job = any_holder(world);
    if (drawn < 17 || !job)
        submit(world);
    else if (drawn < 72)
        disturb(world, job);
    else if (drawn < 98)
        pass_time(world, roll(world, roll(world, 5) ? 3 * minute_ms : 40 * minute_ms));
    else if (drawn < 99)
        lab_configure(world->lab, world->config.data);
    else
        restart(world);
    if (roll(world, 4))
        run_passes(world);
    AUTO(vec) loan_list loans = { 0 };
    sched_list_loans(world->lab->sched, &loans);
    VEC_EACH(loan, &loans)
        seen.loans += loan->borrower != NULL;
}

/* All are asked to wake. After some hours of that, jobs end, but only those that are awake. */
static void drain(struct world *world)
{
    for (int round = 0; round < 1000; round++) {
        AUTO(vec) job_list holders = find_holders(world);
        if (round && !holders.count)
            break;
        VEC_EACH(job, &holders) {
            apply(world, *job, ON_RETURN);
            note(world, *job, WAKE_WANTED);
            if (round > 4 && (*job)->attempt->sleep.phase == PHASE_AWAKE)
                apply(world, *job, ON_SUCCESS);
        }
        pass_time(world, round > 4 ? 2 * minute_ms : bound_ms);
    }
    const struct sched *sched = world->lab->sched;
    VEC_EACH(entry, &world->lab->entries)
        EXPECT(world, job_state_is_final(entry->submission->jobs->state));
    for (size_t at = 0; at < sched->layout.node_at[sched->cluster->order.count]; at++)
        EXPECT(world, sched->free[at] == sched->layout.capacity[at] && !sched->lent[at]);
    HASH_EACH(quota, sched->quotas)
        EXPECT(world, !quota->held.cpus && !quota->held.gpus_milli && !quota->held.jobs);
}

static void check(uint64_t seed)
{
    AUTO(world) struct world world = { 0 };
    world_init(&world, seed);
    for (int i = 0; i < 250; i++)
        step(&world);
    drain(&world);
}

TEST(no_card_has_two_awake_owners_no_sleeper_is_lost_and_every_wake_is_within_its_bound)
{
    lab_for_each_seed(30, check);
    print_message("%" PRId64 " wakes, %" PRId64 " of them after `wake_within`; %" PRId64
                  " turns ended; %" PRId64 " jobs paused\n",
                  seen.wakes, seen.late_wakes, seen.turns, seen.pauses);
    CHECK((seen.wakes > 400 && seen.turns > 100 && seen.pauses > 5 && seen.loans > 100) ||
          getenv("BERTH_SEED"));
}
