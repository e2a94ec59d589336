#include "node/linux/scratch/guard.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/wording/endings.h"
#include "net/child.h"
#include "node/linux/scratch/disk.h"
#include "node/linux/scratch/use.h"
#include "node/spool.h"
#include "node/supervision.h"

/* The disk is looked at again before a job that writes this fast could reach its reserve. */
static const int64_t fastest_bytes_per_ms = 4 * MIB;
static const int64_t shortest_pause_ms = 10, round_ms = 1000;
/* Measuring folders takes at most one part in this many of a core. */
static const int64_t measuring_share = 20;
/* Spares a fork for each of a run of short jobs. */
static const int64_t linger_ms = 5000;

struct scratch_guard {
    struct agent *agent;
    pid_t node;
    char *chosen;
    struct child *child;
    struct trigger *restart;
};

static void stop(struct scratch_user *job, const char *why)
{
    AUTO(fd) int control = spool_open_control(job->name.text);
    order_write(control, &(struct order){ .disk_fault = (char *)why });
    job->stopped = true;
}

/* An image takes room under one runtime and none under another, so it is not held against a job. */
static int64_t own_bytes(const struct scratch_user *job)
{
    return job->use.bytes - MAX(job->image_bytes, 0);
}

static void hold_to_requests(scratch_users *all)
{
    scratch_users_measure(all, true);
    VEC_EACH(job, all) {
        if (!job->asked_bytes || !job->began || job->stopped || own_bytes(job) <= job->asked_bytes)
            continue;
        stop(job, phrase_of(ended_out_of_scratch, .used_bytes = own_bytes(job),
                            .limit_bytes = job->asked_bytes)
                      .text);
    }
}

static bool lacks_bytes(const struct disk_space *space)
{
    return space->free_bytes < disk_space_reserve_bytes(space);
}

static bool lacks_files(const struct disk_space *space)
{
    return space->free_files < disk_space_reserve_files(space);
}

/* What it has of the thing that is short, beyond what it was promised. */
static int64_t excess(const struct scratch_user *job, bool of_bytes)
{
    return of_bytes ? job->use.bytes - job->asked_bytes : job->use.files;
}

static void stop_filler(scratch_users *all, const char *folder, struct disk_space space)
{
    scratch_users_measure(all, false);
    size_t running = 0;
    VEC_EACH(job, all) {
        space.free_bytes += job->stopped ? job->use.bytes : 0;
        space.free_files += job->stopped ? job->use.files : 0;
        running += !job->stopped;
    }
    /* A job that is alone harms nobody until it keeps the node from taking others. */
    bool of_bytes = lacks_bytes(&space);
    if ((!of_bytes && !lacks_files(&space)) ||
        (running < 2 && disk_space_check(folder, &space, &(struct error){ 0 }) == 0))
        return;
    struct scratch_user *worst = NULL;
    VEC_EACH(job, all)
        if (!job->stopped && (!worst || excess(job, of_bytes) > excess(worst, of_bytes)))
            worst = job;
    /* Where something else has filled the disk, a modest job is not to blame. */
    int64_t reserve =
        of_bytes ? disk_space_reserve_bytes(&space) : disk_space_reserve_files(&space);
    if (!worst || excess(worst, of_bytes) < reserve / 2)
        return;
    const struct phrase cause =
        phrase_of(ended_filling_disk, .used_bytes = worst->use.bytes, .files = worst->use.files);
    AUTO(free) char *why = of_bytes ? xasprintf("%s; %s", cause.text, words_of(hint_set_disk_aside))
                                    : xstrdup(cause.text);
    stop(worst, why);
}

static int64_t next_measuring_ms(int64_t began_ms, int64_t least_ms)
{
    return began_ms + MAX((clock_steady_ms() - began_ms) * measuring_share, least_ms);
}

/* Whether half of what was free has gone since `before`. */
static bool has_halved(const struct disk_space *space, const struct disk_space *before)
{
    return space->free_bytes < before->free_bytes / 2 || space->free_files < before->free_files / 2;
}

static int guard_disk(void *context)
{
    const struct scratch_guard *guard = context;
    const char *folder = scratch_disk_choose(guard->chosen, guard->agent->folder);
    AUTO(scratch_users) scratch_users all = { 0 };
    struct disk_space judged = { 0 };
    int64_t busy_ms = clock_steady_ms(), round_due_ms = busy_ms + round_ms, filler_due_ms = 0;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_IGN);
    while (getppid() == guard->node) {
        int64_t now_ms = clock_steady_ms();
        struct disk_space space = { 0 };
        scratch_disk_measure(folder, &space);
        bool is_short = lacks_bytes(&space) || lacks_files(&space);
        if (is_short && (now_ms >= filler_due_ms || has_halved(&space, &judged))) {
            scratch_users_refresh(&all);
            stop_filler(&all, folder, space);
            judged = space;
            filler_due_ms = next_measuring_ms(now_ms, round_ms);
        } else if (now_ms >= round_due_ms) {
            scratch_users_refresh(&all);
            busy_ms = all.count ? now_ms : busy_ms;
            if (now_ms - busy_ms >= linger_ms)
                break;
            hold_to_requests(&all);
            round_due_ms = next_measuring_ms(now_ms, round_ms);
        }
        filler_due_ms = is_short ? filler_due_ms : 0;
        int64_t safe_ms =
            (space.free_bytes - disk_space_reserve_bytes(&space)) / fastest_bytes_per_ms;
        clock_sleep_ms(MIN(MAX(safe_ms, shortest_pause_ms), round_ms));
    }
    return 0;
}

static void on_ended(void *context, const struct child_result *result)
{
    struct scratch_guard *guard = context;
    guard->child = NULL;
    trigger_after(guard->restart, result->exit_code ? round_ms : 0);
}

static void wake_if_busy(void *context)
{
    struct scratch_guard *guard = context;
    if (guard->agent->attempts)
        scratch_guard_wake(guard);
}

void scratch_guard_wake(struct scratch_guard *guard)
{
    if (guard->child)
        return;
    struct child_task task = { guard_disk, .timeout_ms = MAX_TIME_LIMIT_S * 1000, .done = on_ended,
                               .context = guard };
    /* If no process can be started now, it is tried again. */
    guard->child = child_start(guard->agent->loop, &task, &(struct error){ 0 });
    if (!guard->child)
        trigger_after(guard->restart, round_ms);
}

struct scratch_guard *scratch_guard_new(struct agent *agent, const char *chosen)
{
    struct scratch_guard *guard = NEW(struct scratch_guard);
    *guard = (struct scratch_guard){ agent, getpid(), xstrdup(chosen) };
    guard->restart = trigger_new(agent->loop, wake_if_busy, guard);
    wake_if_busy(guard);
    return guard;
}

void scratch_guard_free(struct scratch_guard *guard)
{
    if (!guard)
        return;
    child_cancel(guard->child);
    trigger_free(guard->restart);
    free(guard->chosen);
    free(guard);
}
