#include "controller/features/idleness.h"

#include "base/clock.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/sleep.h"
#include "controller/nodes/node_link.h"

static const int64_t review_every_ms = 500;
/* A session that has been idle this long gives up its turn to one that waits. Much less would stop
 * someone who pauses to read, and much more would keep the other waiting for nothing. */
static const int64_t turn_idle_ms = 15000;
/* A browser lets a page in the background speak only once a minute. */
static const int64_t page_open_ms = 150000;
/* Longer than a page takes between two reports of its use. */
static const int64_t page_used_ms = 10000;

/* The times are on the steady clock, and NONE for never. */
struct activity {
    int64_t job, attempt;
    int64_t quiet_ms; /* since when; NONE while it is busy, or that is not known */
    int64_t input_ms, page_seen_ms, page_used_ms;
    bool has_worked; /* since it was last put to sleep, so a refusal may be out of date */
    UT_hash_handle hh;
};

struct idleness {
    struct activity *activities;
    struct trigger *review;
};

static void review_all(void *context);

static struct activity *find_activity(const struct controller *ctl, const struct job *job)
{
    struct activity *activity = NULL;
    if (ctl->idleness)
        HASH_FIND(hh, ctl->idleness->activities, &job->id, sizeof job->id, activity);
    return activity;
}

static struct activity *activity_of(struct controller *ctl, const struct job *job)
{
    if (!ctl->idleness) {
        ctl->idleness = NEW(struct idleness);
        ctl->idleness->review = trigger_new(ctl->loop, review_all, ctl);
    }
    struct activity *activity = find_activity(ctl, job);
    if (!activity) {
        activity = NEW(struct activity);
        activity->job = job->id;
        HASH_ADD(hh, ctl->idleness->activities, job, sizeof activity->job, activity);
    }
    if (activity->attempt != job->attempt->number)
        *activity = (struct activity){ job->id, job->attempt->number, NONE, NONE, NONE,
                                       NONE,    .hh = activity->hh };
    if (!trigger_is_set(ctl->idleness->review))
        trigger_after(ctl->idleness->review, review_every_ms);
    return activity;
}

static void forget(struct idleness *idleness, struct activity *activity)
{
    HASH_DEL(idleness->activities, activity);
    free(activity);
}

void idleness_close(struct controller *ctl)
{
    if (!ctl->idleness)
        return;
    HASH_EACH(activity, ctl->idleness->activities)
        forget(ctl->idleness, activity);
    trigger_free(ctl->idleness->review);
    free(TAKE(ctl->idleness));
}

static int64_t sleep_after_ms(const struct controller *ctl, const char *queue)
{
    const struct config *config = ctl->cluster->config;
    const struct queue_config *found =
        queue ? config_find(config, SECTION_QUEUE, queue) : config->default_queue;
    return config_sleep_after_s(config, found) * 1000;
}

void idleness_settle_request(const struct controller *ctl, const struct program *program,
                             struct request *request)
{
    bool may_sleep = !request->queues.count && sleep_after_ms(ctl, NULL);
    VEC_EACH(queue, &request->queues)
        may_sleep = may_sleep || sleep_after_ms(ctl, *queue);
    if (may_sleep && program_is_interactive(program) && request_min_nodes(request) == 1)
        request->takes_turns = true;
}

static bool falls_asleep(struct controller *ctl, const struct job *job, int64_t idle_ms)
{
    const struct program program = job_program(job);
    int64_t after_ms = sleep_after_ms(ctl, job->attempt->queue);
    return after_ms && idle_ms >= after_ms && program_is_interactive(&program) &&
           sleep_check(ctl, job, &(struct error){ 0 }) == 0;
}

static void review(struct controller *ctl, struct job *job, struct activity *activity)
{
    sleep_review(ctl, job);
    if (attempt_sleeps(job->attempt))
        activity->has_worked = false;
    if (attempt_sleeps(job->attempt) || !node_link_node_of(ctl, job)->connected)
        activity->quiet_ms = NONE;
    bool is_starting = job_program(job).app && !job->attempt->ready_ms;
    int64_t idle_ms = activity->quiet_ms == NONE || is_starting
                          ? NONE
                          : clock_steady_ms() - MAX(activity->quiet_ms, activity->input_ms);
    if (job_request(job).takes_turns)
        sleep_note_idle(ctl, job, idle_ms >= turn_idle_ms);
    if ((job->attempt->sleep.is_unable && !activity->has_worked) ||
        !falls_asleep(ctl, job, idle_ms))
        return;
    activity->has_worked = false;
    sleep_begin(ctl, job, SLEEP_WHEN_IDLE);
}

static void review_all(void *context)
{
    struct controller *ctl = context;
    HASH_EACH(activity, ctl->idleness->activities) {
        struct job *job = jobs_find_running(ctl, activity->job);
        if (job && job->attempt->number == activity->attempt)
            review(ctl, job, activity);
        else
            forget(ctl->idleness, activity);
    }
    if (ctl->idleness->activities)
        trigger_after(ctl->idleness->review, review_every_ms);
}

void idleness_note_quiet(struct controller *ctl, struct job *job, bool is_quiet)
{
    struct activity *activity = activity_of(ctl, job);
    if (is_quiet && activity->quiet_ms == NONE) {
        activity->quiet_ms = clock_steady_ms();
    } else if (!is_quiet) {
        activity->has_worked |= activity->quiet_ms != NONE;
        activity->quiet_ms = NONE;
        sleep_note_idle(ctl, job, false);
    }
}

static void note_use(struct controller *ctl, struct job *job, struct activity *activity)
{
    activity->input_ms = clock_steady_ms();
    activity->has_worked = true;
    sleep_note_idle(ctl, job, false);
}

void idleness_note_input(struct controller *ctl, struct job *job)
{
    note_use(ctl, job, activity_of(ctl, job));
    sleep_ask_wake(ctl, job);
}

void idleness_note_page(struct controller *ctl, struct job *job, bool was_used)
{
    struct activity *activity = activity_of(ctl, job);
    activity->page_seen_ms = clock_steady_ms();
    if (!was_used)
        return;
    activity->page_used_ms = activity->page_seen_ms;
    note_use(ctl, job, activity);
}

static bool is_within(int64_t time_ms, int64_t past_ms)
{
    return time_ms != NONE && clock_steady_ms() - time_ms < past_ms;
}

bool idleness_page_is_unused(const struct controller *ctl, const struct job *job)
{
    const struct activity *activity = find_activity(ctl, job);
    return activity && is_within(activity->page_seen_ms, page_open_ms) &&
           !is_within(activity->page_used_ms, page_used_ms);
}
