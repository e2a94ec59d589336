#include "controller/jobs/usage_sums.h"

void usage_question_cleanup(struct usage_question *question)
{
    free(question->cuts_ms.items);
    free(question->user);
    strv_cleanup(&question->accounts);
}

size_t usage_count_parts(const struct usage_question *question)
{
    return question->cuts_ms.count + 1;
}

int64_t usage_start_of_part(const struct usage_question *question, size_t part)
{
    if (part == usage_count_parts(question))
        return question->to_ms;
    return part ? question->cuts_ms.items[part - 1] : question->from_ms;
}

static size_t part_at(const struct usage_question *question, int64_t time_ms)
{
    size_t low = 0, high = question->cuts_ms.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (question->cuts_ms.items[middle] <= time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Far beyond any real use, and it keeps a figure that a node has made up from overflowing. */
static const double most_ms = 1e18;

static int64_t times(int64_t amount, double factor)
{
    double product = (double)amount * factor + 0.5;
    return (int64_t)MAX(MIN(product, most_ms), 0);
}

/* Its use is spread evenly over its time awake. An attempt that took no time counts where it is. */
static struct usage_sum usage_of_attempt(const struct past_attempt *attempt, int64_t from_ms,
                                         int64_t to_ms)
{
    int64_t span_ms = MAX(MIN(attempt->ended_ms, to_ms) - MAX(attempt->started_ms, from_ms), 0);
    bool starts = attempt->started_ms >= from_ms && attempt->started_ms < to_ms;
    struct usage_sum sum = { .attempts = span_ms || starts };
    if (starts && attempt->waited_ms != NONE) {
        sum.waits = 1;
        sum.waited_ms = sum.longest_wait_ms = attempt->waited_ms;
    }
    if (!span_ms)
        return sum;
    int64_t asleep_ms = naps_within_ms(&attempt->naps, from_ms, MIN(attempt->ended_ms, to_ms));
    double awake_ms = (double)(span_ms - asleep_ms);
    sum.cpus.held = times(attempt->cpus, awake_ms);
    sum.gpus.held = times(attempt->gpus_milli, awake_ms / WHOLE_GPU);
    sum.cpus.slept = times(attempt->cpus, (double)asleep_ms);
    sum.gpus.slept = times(attempt->gpus_milli, (double)asleep_ms / WHOLE_GPU);
    if (attempt->cpu_ms != NONE) {
        int64_t ran_ms = attempt->ended_ms - attempt->started_ms -
                         naps_within_ms(&attempt->naps, 0, attempt->ended_ms);
        sum.cpus.measured = sum.cpus.held;
        sum.cpus.used = times(attempt->cpu_ms, awake_ms / (double)MAX(ran_ms, 1));
    }
    if (attempt->gpu_percent != NONE) {
        sum.gpus.measured = sum.gpus.held;
        sum.gpus.used = times(sum.gpus.held, (double)attempt->gpu_percent / 100);
    }
    return sum;
}

static void add_to(int64_t *total, int64_t more)
{
    *total = MIN(*total + more, (int64_t)most_ms);
}

static void add_amount(struct amount_ms *amount, struct amount_ms more)
{
    add_to(&amount->held, more.held);
    add_to(&amount->measured, more.measured);
    add_to(&amount->used, more.used);
    add_to(&amount->slept, more.slept);
}

void usage_sum_add(struct usage_sum *sum, const struct usage_sum *more)
{
    sum->attempts += more->attempts;
    add_amount(&sum->cpus, more->cpus);
    add_amount(&sum->gpus, more->gpus);
    sum->waits += more->waits;
    add_to(&sum->waited_ms, more->waited_ms);
    sum->longest_wait_ms = MAX(sum->longest_wait_ms, more->longest_wait_ms);
}

void usage_sums_cleanup(struct usage_sums *sums)
{
    HASH_EACH(group, sums->groups) {
        HASH_DEL(sums->groups, group);
        free(group->names.user);
        free(group->names.account);
        free(group->names.queue);
        free(group->names.gpu_type);
        free(group->parts);
        free(group->key);
        free(group);
    }
    free(sums->total.parts);
    usage_question_cleanup(&sums->question);
    buf_cleanup(&sums->key);
}

/* NULL if there is no room for another. */
static struct usage_group *find_group(struct usage_sums *sums, const struct past_attempt *attempt,
                                      const char *type)
{
    const struct usage_question *question = &sums->question;
    const char *names[] = { question->by_user ? attempt->user : NULL,
                            question->by_account ? attempt->account : NULL,
                            question->by_queue ? attempt->queue : NULL, type };
    buf_truncate(&sums->key, 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i])
            buf_puts(&sums->key, names[i]);
        buf_putc(&sums->key, '\n');
    }
    struct usage_group *group;
    HASH_FIND(hh, sums->groups, sums->key.data, sums->key.length, group);
    if (group)
        return group;
    sums->is_too_large = HASH_COUNT(sums->groups) * usage_count_parts(question) >= sums->most_sums;
    if (sums->is_too_large)
        return NULL;
    group = NEW(struct usage_group);
    group->names = (struct usage_names){ xstrdup(names[0]), xstrdup(names[1]), xstrdup(names[2]),
                                         xstrdup(names[3]) };
    group->key = xstrdup(sums->key.data);
    HASH_ADD_KEYPTR(hh, sums->groups, group->key, sums->key.length, group);
    return group;
}

static struct amount_ms share_of(struct amount_ms amount, double share)
{
    return (struct amount_ms){ times(amount.held, share), times(amount.measured, share),
                               times(amount.used, share), times(amount.slept, share) };
}

static void add_share(struct usage_sum *sum, const struct usage_sum *more, double share)
{
    if (share >= 1)
        return usage_sum_add(sum, more);
    struct usage_sum part = *more;
    part.cpus = share_of(more->cpus, share);
    part.gpus = share_of(more->gpus, share);
    usage_sum_add(sum, &part);
}

/* An attempt, and where it lies in the period. */
struct placed_attempt {
    const struct past_attempt *attempt;
    struct usage_sum whole;
    size_t first_part;
};

/* `group` may be NULL. */
static void add_to_group(const struct usage_question *question, struct usage_group *group,
                         const struct placed_attempt *placed, double share)
{
    if (!group)
        return;
    add_share(&group->whole, &placed->whole, share);
    if (!question->by_time)
        return;
    size_t count = usage_count_parts(question), first = placed->first_part;
    if (!group->parts)
        group->parts = xcalloc(count, sizeof *group->parts);
    int64_t ended_ms = placed->attempt->ended_ms;
    if (ended_ms <= usage_start_of_part(question, first + 1))
        return add_share(&group->parts[first], &placed->whole, share);
    for (size_t part = first; part < count && usage_start_of_part(question, part) < ended_ms;
         part++) {
        struct usage_sum sum =
            usage_of_attempt(placed->attempt, usage_start_of_part(question, part),
                             usage_start_of_part(question, part + 1));
        add_share(&group->parts[part], &sum, share);
    }
}

struct usage_sum usage_sums_add(struct usage_sums *sums, const struct past_attempt *attempt)
{
    const struct usage_question *question = &sums->question;
    struct placed_attempt placed = { attempt,
                                     usage_of_attempt(attempt, question->from_ms, question->to_ms),
                                     part_at(question, attempt->started_ms) };
    if (!placed.whole.attempts)
        return placed.whole;
    add_to_group(question, &sums->total, &placed, 1);
    if (!question->by_gpu_type || !attempt->types.count || !attempt->gpus_milli) {
        add_to_group(question, find_group(sums, attempt, NULL), &placed, 1);
        return placed.whole;
    }
    /* An attempt that held several types is divided between them, its CPUs included. */
    VEC_EACH(held, &attempt->types)
        add_to_group(question, find_group(sums, attempt, held->type), &placed,
                     (double)held->milli / (double)attempt->gpus_milli);
    return placed.whole;
}
