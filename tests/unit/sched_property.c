/* Random clusters under random events. BERTH_SEED=N replays one, and BERTH_SEEDS=N tries more. */
#include <inttypes.h>

#include "sched/core.h"
#include "sched/why.h"
#include "sched_audit.h"
#include "sched_lab.h"

static const int64_t minute_ms = MINUTE_S * 1000;

/* The lab's replay is left idle. Here a job that is stopped or preempted lingers, as it does in
 * life, and any job may end at any time. */
struct world {
    uint64_t seed, random;
    struct buf config;
    struct lab *lab;
    int64_t wake_ms;
    size_t effort; /* of its passes */
};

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

static void put_choices(struct world *world, struct buf *out, const char *const *groups,
                        const char *separator)
{
    lab_put_choices(&world->random, out, groups, separator);
}

/* clang-format off */
static const char *const cluster_choices[] = {
    "[cluster]; consumables = licence:3",
    "||order = arrival",
    "|||backfill = no",
    "|patience = 20m|patience = 2h",
    "|default_memory_per_cpu = 2G",
    "|max_gpus_per_user = 1|max_gpus_per_user = 4",
    "||max_cpus_per_user = 12|max_jobs_per_user = 3",
    "[user bob]", "|shares = 3|max_gpus = 2.5",
    "[account bio]", "|max_gpus = 3|max_cpus = 10|max_jobs = 2",
    "[queue main]", "|default_time = 1h", "||max_gpus = 6|max_jobs_per_user = 4",
    "[queue short]; max_time = 30m", "|nodes = n[1-2]|nodes = n[2-4]",
    "|slots = 3|max_cpus_per_node = 4|max_nodes = 2", "|max_cpus = 12|max_gpus_per_user = 2",
    NULL,
};

static const char *const node_choices[] = {
    "cpus = 4||cpus = 16",
    "|memory = 16G|reserved_memory = 8G",
    "|gpus = a100:1|gpus = a100:4|gpus = v100:2|gpus = a100:2, v100:2|"
        "gpus = a100:4:40G|gpus = a100:4:80G|gpus = a100:2:40G, a100:2:80G",
    "|features = ib",
    "|consumables = scratch:2",
    "|||weight = 5",
    NULL,
};

static const char *const job_choices[] = {
    "j", "user=ana|user=bob|user=cyd", "||account=bio",
    "|||queues=short|queues=short,main",
    "|||cpus=2|cpus=4|cpus=8|exclusive|cpus_per_process=2",
    "||||gpus=1|gpus=1|gpus=2|gpus=0.5|gpus=0.3|gpus=1 gpu_type=a100|total_gpus=3|"
        "gpus_per_process=1|gpus=1 gpu_memory_bytes=80G|total_gpus=3 gpu_memory_bytes=40G",
    "||||||nodes=2|nodes=3|nodes=1 max_nodes=3|processes=3|processes=10|"
        "processes=5 processes_per_node=2|nodes=2 processes_per_node=2",
    "||||memory=1G|memory=12G|memory_per_cpu_bytes=3G|all_memory",
    "|time=5m|time=20m|time=30m|time=2h",
    "|||||array=1-3|array=1-6 array_limit=2",
    "||||||consumables=licence|consumables=licence:3|consumables=scratch",
    "|||||||features=ib|required_nodes=n2|excluded_nodes=n1|rank=cpus",
    "|||preemptible",
    "|||||||nice=300|begin=3h",
    NULL,
};

static const char *const update_choices[] = {
    "{\"gpus\":2}|{\"gpus\":0.5}|{\"cpus\":3}|{\"nodes\":2}|{\"exclusive\":true}|"
    "{\"time_limit_s\":600}|{\"queues\":[\"short\"]}|{\"preemptible\":false}|{\"account\":\"bio\"}",
    NULL,
};
/* clang-format on */

static struct world world_new(uint64_t seed)
{
    struct world world = { .seed = seed, .random = seed };
    put_choices(&world, &world.config, cluster_choices, ";");
    for (int64_t node = 1, count = 2 + roll(&world, 4); node <= count; node++) {
        buf_printf(&world.config, "[node n%" PRId64 "];", node);
        put_choices(&world, &world.config, node_choices, ";");
    }
    world.lab = lab_new(world.config.data);
    return world;
}

static bool is_pending(enum job_state state)
{
    return state == JOB_PENDING;
}

static job_list find_jobs(const struct world *world, bool (*wanted)(enum job_state state))
{
    job_list jobs = { 0 };
    VEC_EACH(entry, &world->lab->entries)
        LIST_EACH(job, entry->submission->jobs, next_sibling)
            if (wanted(job->state))
                VEC_PUSH(&jobs, job);
    return jobs;
}

static struct job *any_job(struct world *world, bool (*wanted)(enum job_state state))
{
    AUTO(vec) job_list jobs = find_jobs(world, wanted);
    return jobs.count ? jobs.items[roll(world, (int64_t)jobs.count)] : NULL;
}

/* Does nothing without a job, or if the event cannot happen to it. */
static void apply(struct world *world, struct job *job, enum job_event event)
{
    if (!job || !job_next_state(job->state, event))
        return;
    sched_remove(world->lab->sched, job);
    job->state = job_next_state(job->state, event);
    if (!job_state_is_final(job->state))
        sched_add(world->lab->sched, job);
}

static void set_held(struct world *world, struct job *job, bool held)
{
    sched_remove(world->lab->sched, job);
    job->held = held;
    sched_add(world->lab->sched, job);
}

static void set_time(struct world *world, int64_t now_ms)
{
    world->lab->replay.now_ms = now_ms;
    sched_set_time(world->lab->sched, now_ms);
}

static void end_job(struct world *world, struct job *job)
{
    if (!job)
        return;
    sched_learn_run_time(world->lab->sched, job->submission->user,
                         world->lab->replay.now_ms - job->attempt->started_ms);
    apply(world, job, job->state == JOB_RUNNING ? ON_SUCCESS : ON_REQUEUE);
}

/* Returns how many jobs it started or evicted. */
static size_t run_pass(struct world *world)
{
    struct lab *lab = world->lab;
    AUTO(plan) struct plan plan = { .effort = world->effort };
    sched_pass(lab->sched, &plan);
    world->wake_ms = plan.wake_ms;
    VEC_EACH(start, &plan.starts)
        expect_no(world, audit_start(lab->cluster, sched_start(lab->sched, start)));
    VEC_EACH(job, &plan.evictions) {
        EXPECT(world, job_request(*job).preemptible && (*job)->state == JOB_RUNNING);
        apply(world, *job, ON_PREEMPT);
    }
    AUTO(vec) job_list holders = find_jobs(world, job_state_holds_resources);
    expect_no(world, audit_holdings(lab->cluster, &holders));
    return plan.starts.count + plan.evictions.count;
}

/* ---- Events ---- */

static void submit(struct world *world)
{
    AUTO(buf) struct buf job = { 0 };
    put_choices(world, &job, job_choices, " ");
    EXPECT(world, *lab_try(world->lab, job.data));
}

static void end_any(struct world *world)
{
    end_job(world, any_job(world, job_state_holds_resources));
}

static void cancel_any(struct world *world)
{
    apply(world, any_job(world, roll(world, 2) ? is_pending : job_state_holds_resources),
          ON_CANCEL);
}

static void change_any(struct world *world)
{
    struct job *job = any_job(world, is_pending);
    AUTO(buf) struct buf changes = { 0 };
    put_choices(world, &changes, update_choices, "");
    if (job && (job->held || !roll(world, 4)))
        set_held(world, job, !job->held);
    else if (job)
        lab_update(world->lab, job, changes.data);
}

static void wait_a_while(struct world *world)
{
    set_time(world, world->lab->replay.now_ms + roll(world, 30 * minute_ms));
}

static void set_connected(struct world *world, struct node *node, bool connected)
{
    node->connected = connected;
    sched_nodes_changed(world->lab->sched);
    AUTO(vec) job_list holders = find_jobs(world, job_state_holds_resources);
    VEC_EACH(job, &holders)
        VEC_EACH(share, &(*job)->attempt->shares)
            if (str_equal(share->node, node->name))
                apply(world, *job, connected ? ON_RETURN : ON_SILENCE);
}

static void lose_or_regain_node(struct world *world)
{
    const struct cluster *cluster = world->lab->cluster;
    struct node *node = cluster->order.items[roll(world, (int64_t)cluster->order.count)];
    set_connected(world, node, !node->connected || roll(world, 2));
}

static void reserve_or_reload(struct world *world)
{
    int64_t from = world->lab->replay.now_ms / minute_ms + roll(world, 40);
    if (roll(world, 2))
        lab_reserve(world->lab, roll(world, 2) ? "n1" : "n[2-3]", roll(world, 2) ? "bob" : "", from,
                    from + 1 + roll(world, 40));
    else
        lab_configure(world->lab, world->config.data);
}

static void step(struct world *world)
{
    static const struct {
        int percent;
        void (*happen)(struct world *world);
    } events[] = {
        { 40, submit },           { 28, end_any },   { 14, wait_a_while },
        { 7, change_any },        { 3, cancel_any }, { 5, lose_or_regain_node },
        { 3, reserve_or_reload },
    };
    int64_t drawn = roll(world, 100);
    size_t i = 0;
    while ((drawn -= events[i].percent) >= 0)
        i++;
    events[i].happen(world);
    /* The controller, too, may see several events between two passes. */
    if (roll(world, 4))
        run_pass(world);
}

/* With nothing running, only a wake-up that the scheduler asked for can move the queue. */
static void drain(struct world *world)
{
    VEC_EACH(node, &world->lab->cluster->order)
        set_connected(world, *node, true);
    AUTO(vec) job_list pending = find_jobs(world, is_pending);
    VEC_EACH(job, &pending)
        set_held(world, *job, false);
    for (int steps = 0; steps < 10000; steps++) {
        run_pass(world);
        struct job *holder = any_job(world, job_state_holds_resources);
        if (!holder && world->wake_ms == NONE)
            break;
        if (holder)
            end_job(world, holder);
        else
            set_time(world, world->wake_ms);
    }
    EXPECT(world, !any_job(world, is_pending) && !any_job(world, job_state_holds_resources));
}

static void check_books(uint64_t seed)
{
    AUTO(world) struct world world = world_new(seed);
    for (int i = 0; i < 150; i++)
        step(&world);
    drain(&world);
}

TEST(nothing_is_over_allocated_every_limit_holds_and_the_queue_drains)
{
    lab_for_each_seed(60, check_books);
}

/* ---- Slices ---- */

/* Runs passes until they decide nothing more, and ask for no other within a second. */
static void settle(struct world *world)
{
    for (int passes = 0; passes < 10000; passes++) {
        if (run_pass(world))
            continue;
        if (world->wake_ms == NONE || world->wake_ms > world->lab->replay.now_ms + 1000)
            return;
        set_time(world, world->wake_ms);
    }
    expect_no(world, "the passes never end");
}

/* In the fair order, slices may give two blocked jobs their claims the other way round. So there a
 * whole pass may start a job that a claim held back, but no other. */
static void check_nothing_fits(struct world *world)
{
    struct sched *sched = world->lab->sched;
    bool by_arrival = str_equal(world->lab->cluster->config->cluster.order, "arrival");
    AUTO(vec) job_list pending = find_jobs(world, is_pending), held_back = { 0 };
    VEC_EACH(job, &pending)
        if (!by_arrival && sched_reason(sched, *job) == REASON_PRIORITY)
            VEC_PUSH(&held_back, *job);
    AUTO(plan) struct plan plan = { 0 };
    sched_pass(sched, &plan);
    bool is_excused = !plan.starts.count;
    VEC_EACH(job, &held_back)
        is_excused = is_excused || plan.starts.items[0].job == *job;
    EXPECT(world, is_excused);
}

static void check_slices(uint64_t seed)
{
    AUTO(world) struct world world = world_new(seed);
    for (int i = 1; i <= 150; i++) {
        world.effort = 2 + seed % 7;
        step(&world);
        if (i % 10)
            continue;
        settle(&world);
        check_nothing_fits(&world);
    }
    world.effort = 2 + seed % 7;
    drain(&world);
}

TEST(passes_in_small_slices_leave_no_job_waiting_that_a_whole_pass_would_start)
{
    lab_for_each_seed(20, check_slices);
    check_slices(267); /* a job waits for preempted ones from deep in the queue */
}

/* ---- Remedies ---- */

static void check_remedy(struct world *world, struct job *job, const struct remedy *remedy)
{
    struct sched *sched = world->lab->sched;
    AUTO(request) struct request before = { 0 };
    job_copy_request(job, &before);
    EXPECT(world, lab_update(world->lab, job, remedy->changes));

    AUTO(plan) struct plan plan = { 0 };
    AUTO(buf) struct buf nodes = { 0 };
    sched_pass(sched, &plan);
    VEC_EACH(start, &plan.starts)
        if (start->job == job && !nodes.length)
            allocation_put_nodes(&nodes, &start->attempt->shares);
    EXPECT(world, str_equal(buf_text(&nodes), remedy->nodes));

    sched_remove(sched, job);
    job_set_request(job, &before);
    sched_add(sched, job);
}

static int64_t remedies_checked;

static void check_remedies(uint64_t seed)
{
    AUTO(world) struct world own = world_new(seed);
    struct world *world = &own;
    const struct strv queues = { (char *[]){ "main", "short" }, 2 };
    for (int i = 1; i <= 80; i++) {
        step(world);
        struct job *job = i % 8 ? NULL : any_job(world, is_pending);
        if (!job)
            continue;
        AUTO(why) struct why why = { 0 };
        why_explain(&why, world->lab->sched, job, &queues);
        EXPECT(world, *why.blocker && (why.reason || why.nodes));
        VEC_EACH(remedy, &why.remedies)
            check_remedy(world, job, remedy);
        remedies_checked += (int64_t)why.remedies.count;
    }
}

TEST(each_remedy_starts_the_job_where_it_says)
{
    lab_for_each_seed(40, check_remedies);
    CHECK(remedies_checked > 100 || getenv("BERTH_SEED"));
}

/* ---- Firm places ---- */

static int64_t promises_checked;

/* Plays the world on, with every job running to its limit, and returns when the job starts. */
static int64_t start_among(struct world *world, const struct job *job, int later_jobs)
{
    struct replay *replay = &world->lab->replay;
    replay_begin(replay);
    for (int i = 0; i < later_jobs && job->state == JOB_PENDING; i++) {
        AUTO(buf) struct buf later = { 0 };
        put_choices(world, &later, job_choices, " ");
        buf_puts(&later, "time=25m");
        lab_try(world->lab, later.data);
        lab_until(world->lab, replay->now_ms / minute_ms + 1 + roll(world, 10));
    }
    lab_run(world->lab);
    return job->state == JOB_PENDING ? UNLIMITED : job->attempt->started_ms;
}

/* A waiting job that is told that its place is firm, or NULL. */
static struct job *firm_job(struct world *world)
{
    run_pass(world);
    AUTO(vec) job_list pending = find_jobs(world, is_pending);
    VEC_EACH(job, &pending) {
        AUTO(plan) struct plan plan = { 0 };
        if (job_task_count(*job) == 1 && pass_probe(world->lab->sched, *job, &plan))
            return *job;
    }
    return NULL;
}

/* Lets random events happen until there is one. The promise does not cover older jobs that become
 * ready, so those with a begin time have reached it by then. */
static struct job *find_firm(struct world *world)
{
    set_time(world, 3 * HOUR_S * 1000);
    struct job *job = NULL;
    for (int i = 1; i <= 100 && !job; i++) {
        step(world);
        job = i % 5 ? NULL : firm_job(world);
    }
    return job;
}

static void check_promise(uint64_t seed)
{
    AUTO(world) struct world quiet = world_new(seed), busy = world_new(seed);
    const struct job *alone = find_firm(&quiet);
    if (!alone)
        return;
    int64_t promised_ms = start_among(&quiet, alone, 0);
    EXPECT(&busy, start_among(&busy, find_firm(&busy), 30) <= promised_ms);
    promises_checked += promised_ms != UNLIMITED;
}

TEST(later_jobs_do_not_delay_one_whose_place_is_firm)
{
    lab_for_each_seed(120, check_promise);
    check_promise(304); /* a later job with `nice` becomes overdue */
    check_promise(424); /* later jobs use up a limit during a reservation */
    CHECK(promises_checked > 8 || getenv("BERTH_SEED"));
}
