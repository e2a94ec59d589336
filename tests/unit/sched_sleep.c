/* Sleeping jobs: what is lent to whom, and how it comes back. */
#include <inttypes.h>

#include "sched/budget.h"
#include "sched/lending.h"
#include "sched/notebooks.h"
#include "sched/why.h"
#include "sched_lab.h"

#define ONE_GPU "[cluster]; order = arrival; [node n1]; gpus = 1;"
#define TWO_GPUS "[cluster]; order = arrival; [node n1]; gpus = 2;"
#define SESSION " takes_turns gpus=1 time=7d"

static const int64_t minute_ms = MINUTE_S * 1000;

static void trace_phase(void *context, const struct job *job)
{
    struct lab *lab = context;
    const struct sleep_state *sleep = &job->attempt->sleep;
    if (sleep->phase != PHASE_AWAKE && sleep->phase != PHASE_ASLEEP)
        return;
    buf_separate(&lab->trace, "; ");
    buf_printf(&lab->trace, "%" PRId64 "m %s %s", sleep->since_ms / minute_ms,
               job_request(job).name, sleep->phase == PHASE_AWAKE ? "wakes" : "sleeps");
}

static struct lab *sleep_lab_new(const char *config)
{
    struct lab *lab = lab_new(config);
    lab->replay.phase_changed = trace_phase;
    return lab;
}

static void note(struct lab *lab, const char *name, enum sleep_event event)
{
    replay_note_sleep(&lab->replay, lab_job(lab, name), event);
}

static void settle(struct lab *lab)
{
    lab_until(lab, lab->replay.now_ms / minute_ms);
}

/* Starts a job, and puts it to sleep. */
static void add_sleeper(struct lab *lab, const char *job)
{
    AUTO(free) char *name = xstrndup(job, strcspn(job, " "));
    lab_submit(lab, job);
    settle(lab);
    CHECK(lab_job(lab, name)->state == JOB_RUNNING);
    note(lab, name, SLEEP_BEGUN);
    settle(lab);
}

static bool waits(struct lab *lab, const char *name, enum wake_obstacle obstacle, const char *other,
                  int64_t minute)
{
    const struct wake_wait *wait = &lab_job(lab, name)->attempt->sleep.wait;
    return wait->obstacle == obstacle && wait->job_id == lab_job(lab, other)->id &&
           wait->until_ms == minute * minute_ms;
}

TEST(only_a_job_that_is_gone_in_time_borrows_and_nothing_starts_once_the_owner_asks)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(ONE_GPU);
    add_sleeper(lab, "own" SESSION);
    lab_submit(lab,
               "long gpus=1 time=61m; endless gpus=1; short gpus=1 time=1h; next gpus=1 time=1m");
    CHECK_STR(lab_until(lab, 10), "0m short");
    AUTO(vec) loan_list loans = { 0 };
    sched_list_loans(lab->sched, &loans);
    CHECK(loans.count == 1 && loans.items[0].sleeper == lab_job(lab, "own") &&
          loans.items[0].borrower == lab_job(lab, "short"));
    note(lab, "own", WAKE_WANTED);
    CHECK_STR(lab_until(lab, 20), "");
    CHECK(waits(lab, "own", WAKE_AFTER_BORROWER, "short", 60));
    CHECK_STR(lab_until(lab, 200), "60m own wakes");
}

TEST(a_free_gpu_is_taken_before_a_lent_one_and_memory_is_never_lent)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(TWO_GPUS);
    add_sleeper(lab, "own memory=40G" SESSION);
    lab_submit(lab, "small gpus=1 memory=1G time=10m; large gpus=1 memory=30G time=10m");
    CHECK_STR(lab_until(lab, 100), "0m small");
    CHECK_STR(lab_where(lab, "small"), "n1:1");
}

TEST(a_job_holds_its_gpu_while_it_falls_asleep_and_while_it_wakes)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(ONE_GPU);
    lab->replay.save_ms = lab->replay.restore_ms = 2 * minute_ms;
    add_sleeper(lab, "own" SESSION);
    lab_submit(lab, "first gpus=1 time=5m; second gpus=1 time=5m");
    CHECK_STR(lab_until(lab, 3), "2m own sleeps; 2m first");
    note(lab, "own", WAKE_WANTED);
    CHECK_STR(lab_until(lab, 100), "9m own wakes");
}

TEST(a_preemptible_borrower_yields_or_is_paused_if_it_asks_for_that)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(TWO_GPUS);
    add_sleeper(lab, "own takes_turns gpus=2 time=7d");
    lab_submit(
        lab, "plain gpus=1 preemptible run=30m; kept gpus=1 preemptible pause_on_preempt time=30m");
    CHECK_STR(lab_until(lab, 10), "0m plain; 0m kept");
    note(lab, "own", WAKE_WANTED);
    CHECK_STR(lab_until(lab, 100), "10m kept sleeps; 10m own wakes");
    note(lab, "own", SLEEP_BEGUN);
    CHECK_STR(lab_until(lab, 200), "100m own sleeps; 100m plain; 100m kept wakes");
    CHECK(lab_job(lab, "kept")->ended_ms == 120 * minute_ms);
    CHECK(lab_job(lab, "kept")->attempt->number == 1);
}

TEST(busy_sessions_take_turns_in_the_order_of_asking_and_an_idle_one_gives_way_at_once)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(ONE_GPU);
    add_sleeper(lab, "a" SESSION);
    add_sleeper(lab, "b" SESSION);
    lab_submit(lab, "c" SESSION);
    CHECK_STR(lab_until(lab, 5), "0m c");
    note(lab, "b", WAKE_WANTED);
    lab_until(lab, 6);
    note(lab, "a", WAKE_WANTED);
    settle(lab);
    CHECK(waits(lab, "b", WAKE_AFTER_TURN, "c", 20) &&
          waits(lab, "a", WAKE_AFTER_SLEEPER, "b", 40));
    CHECK_STR(lab_until(lab, 45), "20m c sleeps; 20m b wakes; 40m b sleeps; 40m a wakes");
    note(lab, "a", FOUND_IDLE);
    CHECK_STR(lab_until(lab, 90),
              "45m a sleeps; 45m c wakes; 65m c sleeps; 65m b wakes; 85m b sleeps; 85m c wakes");
}

TEST(the_time_that_a_session_was_idle_is_no_part_of_its_turn)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(ONE_GPU);
    add_sleeper(lab, "a" SESSION);
    lab_submit(lab, "b" SESSION);
    settle(lab);
    note(lab, "b", FOUND_IDLE);
    lab_until(lab, 15);
    note(lab, "b", FOUND_BUSY);
    note(lab, "a", WAKE_WANTED);
    CHECK_STR(lab_until(lab, 40), "35m b sleeps; 35m a wakes");
}

TEST(waiting_for_one_gpu_keeps_no_cpus_from_a_sleeper_on_another)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(TWO_GPUS);
    add_sleeper(lab, "a cpus=4 memory=1G" SESSION);
    add_sleeper(lab, "b cpus=4 memory=1G" SESSION);
    lab_submit(lab, "short cpus=4 memory=1G gpus=1 time=1h");
    settle(lab);
    note(lab, "a", WAKE_WANTED);
    note(lab, "b", WAKE_WANTED);
    CHECK_STR(lab_until(lab, 100), "0m b wakes; 60m a wakes");
}

TEST(turns_are_cut_short_for_a_sleeper_that_has_waited_for_wake_within)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(ONE_GPU);
    add_sleeper(lab, "a" SESSION);
    add_sleeper(lab, "b" SESSION);
    lab_submit(lab, "short gpus=1 time=1h");
    settle(lab);
    note(lab, "a", WAKE_WANTED);
    note(lab, "b", WAKE_WANTED);
    CHECK_STR(lab_until(lab, 70), "60m a wakes; 65m a sleeps; 65m b wakes");
}

TEST(sessions_spread_over_the_gpus_up_to_sessions_per_gpu)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(TWO_GPUS);
    static const char *const names[] = { "a", "b", "c", "d", "e", "f" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        add_sleeper(lab, format_label("%s" SESSION, names[i]).text);
        CHECK_STR(lab_where(lab, names[i]), i % 2 ? "n1:1" : "n1:0");
    }
    lab_submit(lab, "seventh" SESSION);
    CHECK_STR(lab_until(lab, 100), "");
}

TEST(a_session_does_not_borrow_from_a_batch_job_which_would_not_give_way_in_turn)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(ONE_GPU);
    add_sleeper(lab, "batch gpus=1 time=2h");
    lab_submit(lab, "session" SESSION);
    CHECK_STR(lab_until(lab, 200), "120m session");
}

TEST(only_the_part_of_a_gpu_that_is_needed_is_taken_back)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(ONE_GPU);
    add_sleeper(lab, "own takes_turns gpus=0.5 time=7d");
    lab_submit(lab, "long gpus=0.25 time=1d; soon gpus=0.5 time=10m; late gpus=0.25 time=50m");
    CHECK_STR(lab_until(lab, 1), "0m long; 0m soon; 0m late");
    note(lab, "own", WAKE_WANTED);
    CHECK_STR(lab_until(lab, 100), "10m own wakes");
}

TEST(sessions_do_not_borrow_a_gpu_that_a_waiting_job_has_been_promised)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(TWO_GPUS);
    add_sleeper(lab, "ending takes_turns gpus=1 time=2h");
    add_sleeper(lab, "staying" SESSION);
    lab_submit(lab, "long gpus=1 time=1d; a" SESSION "; b" SESSION);
    CHECK_STR(lab_until(lab, 200), "0m a; 120m long");
    CHECK_STR(lab_where(lab, "a"), "n1:1");
}

TEST(a_borrower_that_cannot_sleep_is_left_alone_and_the_wait_says_so)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(ONE_GPU);
    add_sleeper(lab, "own" SESSION);
    lab_submit(lab, "stuck takes_turns gpus=1 time=8h");
    settle(lab);
    note(lab, "stuck", SLEEP_REFUSED);
    note(lab, "own", WAKE_WANTED);
    CHECK_STR(lab_until(lab, 100), "");
    CHECK(waits(lab, "own", WAKE_BARRED_BY_JOB, "stuck", 480));
    note(lab, "stuck", SLEEP_POSSIBLE);
    CHECK_STR(lab_until(lab, 101), "100m stuck sleeps; 100m own wakes");
}

TEST(a_borrower_cannot_be_extended_past_wake_within_but_its_neighbour_can)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(TWO_GPUS);
    add_sleeper(lab, "own" SESSION);
    lab_submit(lab, "beside gpus=1 time=10m; borrower gpus=1 time=10m");
    settle(lab);
    struct error err;
    CHECK_OK(sched_check_loan(lab->sched, lab_job(lab, "beside"), DAY_S, &err));
    CHECK_OK(sched_check_loan(lab->sched, lab_job(lab, "borrower"), HOUR_S, &err));
    CHECK(sched_check_loan(lab->sched, lab_job(lab, "borrower"), NONE, &err) < 0);
    CHECK_STR(err.message,
              "it shares GPUs or CPUs with a sleeping job, so its time limit can be at most 1h");
}

static const char *extend(struct lab *lab, const char *name, int64_t limit_s)
{
    struct error err;
    bool is_refused = sched_check_loan(lab->sched, lab_job(lab, name), limit_s, &err) < 0;
    return is_refused ? err.wording->code : "allowed";
}

TEST(no_extension_lengthens_the_wait_of_a_sleeper_that_has_asked)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(TWO_GPUS);
    add_sleeper(lab, "own" SESSION);
    lab_submit(lab, "beside gpus=1 time=10m; borrower gpus=1 time=10m");
    settle(lab);
    note(lab, "own", WAKE_WANTED);
    settle(lab);
    CHECK_STR(extend(lab, "borrower", 11 * MINUTE_S), "extension_delays_wake");
    CHECK_STR(extend(lab, "borrower", 5 * MINUTE_S), "allowed");
    CHECK_STR(extend(lab, "beside", DAY_S), "allowed");
    CHECK(sched_is_awaited(lab->sched, lab_job(lab, "borrower")));
    CHECK(!sched_is_awaited(lab->sched, lab_job(lab, "beside")));
}

TEST(a_session_is_not_extended_while_it_is_awaited_or_has_borrowed_and_cannot_sleep)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(ONE_GPU);
    add_sleeper(lab, "own takes_turns gpus=1 time=50m");
    lab_submit(lab, "other takes_turns gpus=1 time=2h");
    settle(lab);
    CHECK_STR(extend(lab, "other", DAY_S), "allowed");
    note(lab, "own", WAKE_WANTED);
    settle(lab);
    CHECK_STR(extend(lab, "other", DAY_S), "extension_delays_wake");
    note(lab, "own", WAKE_UNWANTED);
    note(lab, "other", SLEEP_REFUSED);
    CHECK_STR(extend(lab, "other", 3 * HOUR_S), "extension_without_sleep");
    CHECK(!sched_is_awaited(lab->sched, lab_job(lab, "other")));
    CHECK_STR(extend(lab, "own", DAY_S), "allowed");
    note(lab, "other", SLEEP_BEGUN);
    settle(lab);
    CHECK_STR(extend(lab, "other", DAY_S), "allowed");
}

TEST(a_sleeper_counts_against_no_limit_and_wakes_only_within_it)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(TWO_GPUS "[cluster]; max_gpus_per_user = 1");
    add_sleeper(lab, "own" SESSION);
    lab_submit(lab, "first gpus=1 time=5h; second gpus=1 time=5h");
    CHECK_STR(lab_until(lab, 1), "0m first");
    note(lab, "own", WAKE_WANTED);
    lab_submit(lab, "other user=bob gpus=1 time=10m");
    CHECK_STR(lab_until(lab, 100), "1m other");
    CHECK(waits(lab, "own", WAKE_BARRED_BY_LIMIT, "first", 300));
    CHECK_STR(lab_until(lab, 400), "300m own wakes");
}

TEST(sessions_under_one_limit_take_turns_with_it)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(TWO_GPUS "[cluster]; max_gpus_per_user = 1");
    add_sleeper(lab, "a" SESSION);
    lab_submit(lab, "b" SESSION);
    settle(lab);
    note(lab, "b", FOUND_IDLE);
    note(lab, "a", WAKE_WANTED);
    CHECK_STR(lab_until(lab, 100), "0m b sleeps; 0m a wakes");
}

static int64_t hours_used_milli(struct lab *lab)
{
    budget_list budgets = { 0 };
    sched_list_budgets(lab->sched, (struct payer){ "ana" }, &budgets);
    int64_t used_milli = budgets.items[0].used_milli;
    budget_list_cleanup(&budgets);
    return used_milli;
}

TEST(a_budget_counts_only_the_hours_awake_and_stops_no_wake)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(ONE_GPU "[user ana]; gpu_hours = 2");
    lab_submit(lab, "own takes_turns gpus=1 time=10h");
    lab_until(lab, 180);
    note(lab, "own", SLEEP_BEGUN);
    lab_until(lab, 480);
    CHECK(hours_used_milli(lab) == 3000);
    note(lab, "own", WAKE_WANTED);
    CHECK_STR(lab_until(lab, 540), "480m own wakes");
    CHECK(hours_used_milli(lab) == 4000);
    note(lab, "own", SLEEP_BEGUN);
    lab_run(lab);
    CHECK(lab_job(lab, "own")->ended_ms == 600 * minute_ms && hours_used_milli(lab) == 4000);
}

#define RANKED ONE_GPU "[queue low]; [queue high]; preempt = low"

TEST(a_paused_job_goes_on_before_the_jobs_of_its_own_standing)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(RANKED);
    lab_submit(lab,
               "kept queues=low gpus=1 time=30m pause_on_preempt; next queues=low gpus=1 time=5m");
    lab_until(lab, 10);
    lab_submit(lab, "a queues=high gpus=1 time=5h; b queues=high gpus=1 time=1h");
    CHECK_STR(lab_run(lab), "10m kept sleeps; 10m a; 310m b; 370m kept wakes; 390m next");
}

TEST(a_job_is_requeued_after_all_if_its_memory_is_needed_or_it_cannot_sleep)
{
    for (int needs_memory = 0; needs_memory < 2; needs_memory++) {
        AUTO(lab) struct lab *lab = sleep_lab_new(RANKED);
        lab_submit(lab, "kept queues=low gpus=1 memory=40G time=30m pause_on_preempt");
        lab_until(lab, 10);
        if (!needs_memory)
            note(lab, "kept", SLEEP_REFUSED);
        lab_submit(lab, needs_memory ? "a queues=high gpus=1 memory=40G time=1h"
                                     : "a queues=high gpus=1 time=1h");
        CHECK_STR(lab_run(lab), "10m a; 70m kept");
    }
}

TEST(a_card_whose_state_cannot_be_saved_is_lent_to_no_session)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(ONE_GPU);
    settle(lab);
    struct gpu *card = cluster_node(lab->cluster, "n1")->gpus.items;
    str_set(&card->uuid, "GPU-1");
    card->cuda_version = CUDA_THAT_SAVES - 10;
    add_sleeper(lab, "own" SESSION);
    lab_submit(lab, "other" SESSION "; short gpus=1 time=5m");
    CHECK_STR(lab_until(lab, 100), "0m short");
}

TEST(why_says_that_a_shorter_job_could_borrow)
{
    AUTO(lab) struct lab *lab = sleep_lab_new(ONE_GPU);
    add_sleeper(lab, "own" SESSION);
    lab_submit(lab, "long gpus=1 time=2h");
    AUTO(why) struct why why = { 0 };
    why_explain(&why, lab->sched, lab_job(lab, "long"), &(struct strv){ 0 });
    CHECK(strstr(why.blocker, "Sleeping jobs lend what they hold only to"));
    CHECK_STR(why.remedies.items[0].options, "--time 1h");
}

TEST(with_sleep_two_gpus_serve_six_people_and_without_it_two)
{
    struct notebook_model model = { 6, 2, 1, 10, 300, 30, 10, 10, 20 * MINUTE_S };
    struct config *config;
    struct notebook_figures with, without;
    struct error err;
    CHECK_OK(config_parse("", "test", &config, &err));
    AUTO(cluster) struct cluster *cluster = notebooks_cluster_new(config, &model);
    CHECK_OK(notebooks_simulate(&model, cluster, &with, &err));
    model.sleep_after_s = 0;
    CHECK_OK(notebooks_simulate(&model, cluster, &without, &err));
    CHECK(with.served_milli == 6000 && without.served_milli == 2000 && !without.wakes);
    CHECK(with.median_wake_s >= model.restore_s && with.median_wake_s < 30);
    CHECK(with.longest_wake_s < HOUR_S && with.work_s > 2 * without.work_s);
}
