#include "controller/jobs/past_use.h"

#include "controller/jobs/jobs.h"
#include "sched/budget.h"
#include "store/nap_rows.h"
#include "store/read.h"

/* Use that is older than this many half-lives counts for less than a two-hundredth. */
static const int64_t half_lives_loaded = 8;

static void teach(void *sched, const struct use *use)
{
    sched_learn_use(sched, use->user, use->account, use->cpu_ms / 1000, use->gpu_ms / 1000,
                    use->ended_ms);
}

static void teach_running(struct sched *sched, const struct job *job, int64_t from_ms,
                          int64_t now_ms)
{
    const struct attempt *attempt = job->attempt;
    AUTO(vec) nap_list naps = attempt_list_naps(attempt, now_ms);
    int64_t span_ms =
        now_ms - MAX(from_ms, attempt->started_ms) - naps_within_ms(&naps, from_ms, now_ms);
    if (span_ms >= 0)
        teach(sched,
              &(struct use){ job->submission->user, job_request(job).account, attempt->queue, 1,
                             allocation_cpus(&attempt->shares) * span_ms,
                             allocation_gpus_milli(&attempt->shares) * span_ms / 1000, now_ms });
}

struct past_hours {
    struct sched *sched;
    past_sleeper_list sleepers; /* in order of their ends */
};

static int64_t hour_of(int64_t time_ms)
{
    return time_ms / (HOUR_S * 1000);
}

static int by_end(const void *a, const void *b)
{
    return COMPARE(((const struct past_sleeper *)a)->ended_ms,
                   ((const struct past_sleeper *)b)->ended_ms);
}

static size_t first_of_hour(const past_sleeper_list *sleepers, int64_t hour)
{
    size_t low = 0, high = sleepers->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (hour_of(sleepers->items[middle].ended_ms) < hour)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The store's sums count each attempt from its start to its end, so its sleep is taken off. */
static void teach_hour(void *context, const struct use *sum)
{
    const struct past_hours *past = context;
    struct use use = *sum;
    for (size_t i = first_of_hour(&past->sleepers, hour_of(use.ended_ms));
         i < past->sleepers.count && past->sleepers.items[i].ended_ms <= use.ended_ms; i++) {
        const struct past_sleeper *sleeper = &past->sleepers.items[i];
        if (sleeper->preemptible || !str_equal(sleeper->user, use.user) ||
            !str_equal(sleeper->account, use.account))
            continue;
        int64_t asleep_ms = naps_within_ms(&sleeper->naps, 0, sleeper->ended_ms);
        use.cpu_ms = MAX(use.cpu_ms - sleeper->cpus * asleep_ms, 0);
        use.gpu_ms = MAX(use.gpu_ms - sleeper->gpus_milli * asleep_ms / WHOLE_GPU, 0);
    }
    teach(past->sched, &use);
}

int past_use_load(struct controller *ctl, struct error *err)
{
    int64_t now_ms = controller_now_ms(ctl);
    int64_t from_ms = now_ms - half_lives_loaded * controller_config(ctl)->half_life_s * 1000;
    HASH_EACH(job, jobs_running(ctl))
        if (!job_request(job).preemptible)
            teach_running(ctl->sched, job, from_ms, now_ms);
    AUTO(past_sleeper_list) past_sleeper_list sleepers = { 0 };
    TRY(read_past_sleepers(store_reader(ctl->store), from_ms, &sleepers, err));
    VEC_SORT(&sleepers, by_end);
    return read_use_by_hour(store_reader(ctl->store), from_ms, teach_hour,
                            &(struct past_hours){ ctl->sched, sleepers }, err);
}

void past_use_add_imported(struct controller *ctl, const struct imported_job *job)
{
    int64_t span_s = (job->ended_ms - job->started_ms) / 1000;
    sched_learn_use(ctl->sched, job->user, job->account, job->cpus * span_s, job->gpus * span_s,
                    MIN(job->ended_ms, controller_now_ms(ctl)));
    AUTO(attempt) struct attempt *attempt = imported_job_attempt(job);
    sched_spend(ctl->sched, (struct payer){ job->user, job->account, job->qos }, attempt);
}
