/* The simulator, and its reader of SWF logs. */
#include "sched/swf.h"
#include "test.h"

/* A line of SWF, from the fields that matter. */
#define SWF(submitted, wait, run, given, asked, limit)                                             \
    "1 " #submitted " " #wait " " #run " " #given " -1 -1 " #asked " " #limit                      \
    " -1 1 7 -1 -1 -1 -1 -1 -1\n"

static struct config *config_of(const char *text)
{
    struct config *config = NULL;
    struct error err;
    CHECK_OK(config_parse(text, "test", &config, &err));
    return config;
}

static struct figures replay_swf(const char *log, const char *config_text, const char *policy)
{
    AUTO(workload) struct workload workload = { 0 };
    struct config *config = config_of(config_text);
    struct error err;
    CHECK_OK(swf_parse(log, "log", 4, &workload, &err));
    if (policy)
        CHECK_OK(simulate_set_policy(config, policy, &err));
    AUTO(cluster) struct cluster *cluster = swf_cluster_new(config, 4);
    return simulate_run(&workload, cluster);
}

TEST(swf_takes_comments_tabs_decimals_and_crlf)
{
    AUTO(workload) struct workload workload = { 0 };
    struct error err;
    const char *log = "; Note\r\n\r\n  1\t10 5 60.5 2 1.5 -1 3 90 -1 1 42 1 -1 -1 -1 -1 -1\r\n";
    CHECK_OK(swf_parse(log, "log", 4, &workload, &err));
    CHECK_INT(workload.jobs.count, 1);
    const struct workload_job *job = workload.jobs.items;
    CHECK_STR(job->user, "42");
    CHECK(job->submitted_ms == 10000 && job->started_ms == 15000 && job->run_ms == 60000);
    CHECK(job->request.cpus == 3 && job->request.time_limit_s == 90);
}

TEST(swf_drops_and_counts_records_that_cannot_be_replayed)
{
    AUTO(workload) struct workload workload = { 0 };
    struct error err;
    /* clang-format off */
    const char *log = SWF(0, 0, 10, 5, 1, 10)   SWF(0, 0, 10, 1, 5, 10) SWF(0, 0, 10, 0, -1, 10)
                      SWF(0, 0, 0, 1, 1, 10)    SWF(0, 0, 10, 1, 1, -1) SWF(-1, 0, 10, 1, 1, 10)
                      SWF(0, -1, 99, 2, -1, 10);
    /* clang-format on */
    CHECK_OK(swf_parse(log, "log", 4, &workload, &err));
    CHECK(workload.dropped == 6 && workload.jobs.count == 1);
    const struct workload_job *job = workload.jobs.items;
    CHECK(job->request.cpus == 2 && job->run_ms == 10000 && job->started_ms == NONE);
}

TEST(swf_errors_name_the_line)
{
    AUTO(workload) struct workload workload = { 0 };
    struct error err;
    CHECK_FAILS(swf_parse("; Note\n1 2 3\n", "log", 4, &workload, &err),
                "log:2: a record has 18 fields, but this line has 3");
    CHECK_FAILS(swf_parse(SWF(0, 0, 1h, 1, 1, 1), "log", 4, &workload, &err),
                "log:1: field 4 is '1h', which is not a number");
    CHECK_FAILS(swf_parse(SWF(999999999999999999, 0, 1, 1, 1, 1), "log", 4, &workload, &err),
                "log:1: field 2 is 999999999999999999 seconds; the most is");
}

/* The third job backfills. The fourth would fit in truth, but not by its limit. */
static const char four_jobs[] = SWF(0, 0, 100, 2, 2, 100) SWF(2, 99, 100, 4, 4, 100)
    SWF(2, 198, 50, 2, 2, 50) SWF(3, 247, 5, 2, 2, 500);

TEST(easy_backfills_by_limits_and_not_by_true_run_times)
{
    struct figures figures = replay_swf(four_jobs, "[cluster]\nbackfill = no", "easy");
    AUTO(buf) struct buf json = { 0 };
    record_put(&json, NULL, &figures_type, &figures);
    CHECK_STR(json.data, "{\"jobs\":4,\"dropped\":0,\"refused\":0,\"never_started\":0,"
                         "\"mean_bounded_slowdown\":6.045,\"mean_wait_s\":74,\"median_wait_s\":0,"
                         "\"p95_wait_s\":197,\"max_wait_s\":197,\"cpu_utilisation\":0.866}");
}

TEST(recorded_figures_come_from_the_recorded_starts)
{
    AUTO(workload) struct workload workload = { 0 };
    AUTO(cluster) struct cluster *cluster = swf_cluster_new(config_of(""), 4);
    struct error err;
    CHECK_OK(swf_parse(four_jobs, "log", 4, &workload, &err));
    CHECK_OK(swf_parse(SWF(4, -1, 5, 1, 1, 5), "log", 4, &workload, &err));
    struct figures figures = simulate_recorded(&workload, cluster);
    CHECK(figures.jobs == 4 && figures.never_started == 1);
    CHECK(figures.median_wait_s == 99 && figures.max_wait_s == 247);
}

TEST(pool_keeps_the_limits_of_a_configuration_and_not_its_nodes)
{
    const char *config = "[cluster]\nmax_cpus_per_user = 2\ndefault_memory_per_cpu = 1T\n"
                         "[node n1]\ncpus = 64\n[queue q]\nnodes = n1\nmax_cpus_per_node = 1";
    struct figures figures = replay_swf(four_jobs, config, "easy");
    CHECK(figures.jobs == 3 && figures.refused == 1 && figures.max_wait_s == 147);
}

TEST(empty_log_has_no_waits)
{
    struct figures figures = replay_swf("", "", NULL);
    CHECK(figures.jobs == 0 && figures.max_wait_s == NONE && figures.cpu_utilisation_milli == NONE);
}

TEST(unknown_policy_is_refused)
{
    AUTO(config) struct config *config = config_of("");
    struct error err;
    CHECK_FAILS(simulate_set_policy(config, "hard", &err), "there is no policy 'hard'");
}

static struct figures replay_jobs(const struct workload_job *jobs, size_t count)
{
    AUTO(workload) struct workload workload = { 0 };
    struct error err;
    for (size_t i = 0; i < count; i++)
        CHECK_OK(workload_add(&workload, &jobs[i], &err));
    AUTO(cluster) struct cluster *cluster =
        cluster_new(config_of("[node n1]\ncpus = 4\nmemory = 4G\ngpus = 2"));
    return simulate_run(&workload, cluster);
}

TEST(history_keeps_array_limits_and_counts_gpus)
{
    struct workload_job task = {
        "ana", { .gpus_milli = WHOLE_GPU, .array_limit = 1 }, .array_id = 5, .run_ms = 60000
    };
    struct workload_job stuck = { "bob", { .cpus = 5, .wait_if_impossible = true } };
    struct figures figures = replay_jobs((struct workload_job[]){ task, stuck, task }, 3);
    CHECK(figures.jobs == 2 && figures.never_started == 1 && figures.max_wait_s == 60);
    CHECK(figures.gpu_utilisation_milli == 500 && figures.cpu_utilisation_milli == 250);
}

TEST(preempted_job_waits_until_its_last_start)
{
    const struct workload_job jobs[] = {
        { "bob", { .cpus = 4 }, .submitted_ms = 10000, .run_ms = 20000 },
        { "ana", { .preemptible = true }, .run_ms = 60000 },
    };
    struct figures figures = replay_jobs(jobs, COUNT_OF(jobs));
    CHECK(figures.jobs == 2 && figures.median_wait_s == 0 && figures.max_wait_s == 30);
}
