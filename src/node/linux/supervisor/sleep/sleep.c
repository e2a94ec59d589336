#include "node/linux/supervisor/sleep/sleep.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "node/gpu/job_gpus.h"
#include "node/linux/supervisor/attempt/meter.h"
#include "node/linux/supervisor/proc.h"
#include "node/linux/supervisor/sleep/apart.h"
#include "node/linux/supervisor/sleep/job_processes.h"
#include "node/linux/supervisor/sleep/quiet.h"
#include "node/linux/supervisor/sleep/transition.h"

/* A borrower's memory leaves its card a moment after it has ended, so the first tries are close. */
static const int64_t first_retry_ms = 50, longest_retry_ms = 2000;
/* A job that was taken over is not our child, so its end is seen only by looking. */
static const int64_t look_every_ms = 250;
enum { MOST_INTERRUPTIONS = 5 };

/* What the worker leaves, in memory that it shares with the supervisor. */
struct verdict {
    int rc; /* as transition.h has it; -EINTR until the worker has finished */
    int64_t saved_bytes;
    struct error err;
};

struct sleeper {
    struct sleep_wish wish;
    int64_t wished_ms;
    struct sleep_report report;
    bool is_awake;
    pid_t worker;
    int64_t worker_number; /* of the wish that it carries out */
    struct verdict *verdict;
    int64_t due_ms, retry_ms; /* when the next worker starts; and the pause before the last */
    int interruptions;
    struct quiet quiet;
};

/* What a successor needs, in the file SPOOL_SLEEP. */
struct handover {
    struct sleep_wish wish;
    struct deadlines deadlines;
};

#define RECORD struct handover
static const struct member handover_members[] = {
    { MEMBER("number", INT, wish.number) },
    { MEMBER("asleep", FLAG, wish.asleep) },
    { MEMBER("stops_clock", FLAG, wish.stops_clock) },
    { MEMBER("began_ms", INT, deadlines.began_ms) },
    { MEMBER("limit_ms", INT, deadlines.limit_ms), .unlimited = true },
    { MEMBER("warn_ms", INT, deadlines.warn_ms), .unlimited = true },
    { MEMBER("suspended", FLAG, deadlines.suspended) },
    { MEMBER("suspended_ms", INT, deadlines.suspended_ms) },
    { 0 },
};
static const struct record_type handover_type = { sizeof(RECORD), handover_members };
#undef RECORD

static struct sleeper *sleeper_of(struct supervisor *self)
{
    if (!self->sleeper) {
        self->sleeper = NEW(struct sleeper);
        *self->sleeper = (struct sleeper){ .is_awake = true, .due_ms = UNLIMITED };
    }
    return self->sleeper;
}

bool sleep_is_awake(const struct supervisor *self)
{
    return !self->sleeper || (self->sleeper->is_awake && !self->sleeper->worker);
}

bool sleep_is_asleep(const struct supervisor *self)
{
    return self->sleeper && self->sleeper->report.asleep;
}

void sleep_note_deadlines(const struct supervisor *self)
{
    if (!self->sleeper || !self->sleeper->wish.number)
        return;
    AUTO(buf) struct buf json = { 0 };
    record_put(&json, NULL, &handover_type,
               &(struct handover){ self->sleeper->wish, self->deadlines });
    /* On a full disk, only a supervisor's death would show that this is missing. */
    spool_replace(self->name, SPOOL_SLEEP, json.data);
}

/* If berth-node is not there to pass it on, the controller repeats its wish once it is back. */
static void send_report(const char *name, const struct sleep_report *report)
{
    AUTO(buf) struct buf json = { 0 }, line = { 0 };
    record_put(&json, NULL, &sleep_report_type, report);
    buf_printf(&line, "%s %s\n", name, json.data);
    AUTO(fd) int reports = open(SPOOL_SLEEP_REPORTS, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    fd_write_all(reports, line.data, line.length);
}

/* `why` may be NULL. */
static void answer(struct supervisor *self, const char *why)
{
    struct sleeper *sleeper = self->sleeper;
    struct sleep_report *report = &sleeper->report;
    bool is_news = report->number != sleeper->wish.number || !str_equal(report->why, why);
    report->number = sleeper->wish.number;
    report->took_ms = clock_steady_ms() - sleeper->wished_ms;
    str_set(&report->why, why);
    if (is_news || !why)
        send_report(self->name, report);
}

void sleep_obey(struct supervisor *self, const struct sleep_wish *wish)
{
    if (self->result.outcome)
        return;
    struct sleeper *sleeper = sleeper_of(self);
    /* A lower number is from a controller whose store has been restored. */
    if (wish->number <= sleeper->report.number)
        send_report(self->name, &sleeper->report);
    if (wish->number <= sleeper->wish.number)
        return;
    sleeper->wish = *wish;
    sleeper->wished_ms = clock_steady_ms();
    sleeper->retry_ms = sleeper->interruptions = 0;
    if (!self->meter)
        return answer(self, wish->asleep ? "its program has not started yet" : NULL);
    if (wish->asleep && sleep_is_awake(self) && self->deadlines.suspended)
        return answer(self, "it is suspended");
    sleeper->due_ms = 0;
    sleep_note_deadlines(self);
}

static void retry_later(struct sleeper *sleeper)
{
    sleeper->retry_ms = MIN(MAX(2 * sleeper->retry_ms, first_retry_ms), longest_retry_ms);
    sleeper->due_ms = clock_steady_ms() + sleeper->retry_ms;
}

static void start_worker(struct supervisor *self)
{
    struct sleeper *sleeper = self->sleeper;
    if (!sleeper->verdict)
        sleeper->verdict = apart_share(sizeof *sleeper->verdict);
    struct verdict *verdict = sleeper->verdict;
    *verdict = (struct verdict){ -EINTR };
    pid_t pid = apart_fork();
    if (pid == 0) {
        bool asleep = sleeper->wish.asleep && sleeper->interruptions < MOST_INTERRUPTIONS;
        verdict->rc = asleep ? transition_fall_asleep(self, &verdict->saved_bytes, &verdict->err)
                             : transition_wake(self, &verdict->err);
        _exit(0);
    }
    if (pid < 0)
        return retry_later(sleeper);
    sleeper->worker = pid;
    sleeper->worker_number = sleeper->wish.number;
    sleeper->due_ms = UNLIMITED;
}

int64_t sleep_keep_time(struct supervisor *self)
{
    struct sleeper *sleeper = self->sleeper;
    if (sleeper && !sleeper->worker && clock_steady_ms() >= sleeper->due_ms)
        start_worker(self);
    return sleeper && !sleeper->worker ? sleeper->due_ms : UNLIMITED;
}

/* The spool's files say how far the workers have come. */
static void look_at_spool(struct supervisor *self)
{
    struct sleeper *sleeper = self->sleeper;
    struct sleep_report *report = &sleeper->report;
    bool was_asleep = report->asleep;
    sleeper->is_awake = !transition_has_begun(self->name);
    report->asleep = spool_is_asleep(self->name);
    report->saved_bytes =
        report->asleep ? MAX(report->saved_bytes, sleeper->verdict->saved_bytes) : 0;
    if (was_asleep == report->asleep && !report->asleep)
        return;
    report->quiet = false;
    sleeper->quiet = (struct quiet){ 0 };
    meter_start_afresh(self);
    if (!report->asleep || sleeper->wish.asleep)
        deadlines_hold_clock(&self->deadlines, clock_steady_ms(),
                             report->asleep && sleeper->wish.stops_clock);
    sleep_note_deadlines(self);
}

void sleep_note_exit(struct supervisor *self, pid_t pid)
{
    struct sleeper *sleeper = self->sleeper;
    if (!sleeper || pid != sleeper->worker)
        return;
    sleeper->worker = 0;
    look_at_spool(self);
    int rc = sleeper->verdict->rc;
    const char *why = rc < 0 ? sleeper->verdict->err.message : NULL;
    /* The owner of a session can still save what is in its other processes. */
    if (rc == -ENOTRECOVERABLE && !self->launch.program.app && !self->launch.program.idle)
        return watch_stop(self, OUTCOME_LOST, why, 0);
    if (sleeper->worker_number != sleeper->wish.number)
        return;
    if (rc == -EINTR || rc == -EAGAIN)
        retry_later(sleeper);
    if (rc == -EINTR)
        sleeper->interruptions++;
    else if (rc == 0 && sleeper->wish.asleep && !sleeper->report.asleep)
        answer(self, "the process that saves it was killed again and again");
    else
        answer(self, why);
}

void sleep_note_use(struct supervisor *self, int64_t cpu_ms, int64_t gpu_percent)
{
    if (!self->launch.reports_quiet)
        return;
    struct sleeper *sleeper = sleeper_of(self);
    sleeper->report.quiet = quiet_judge(&sleeper->quiet, self, cpu_ms, gpu_percent);
    /* Each time, so that one which is missed does no lasting harm. */
    send_report(self->name, &sleeper->report);
}

void sleep_end(struct supervisor *self)
{
    struct sleeper *sleeper = self->sleeper;
    if (!sleeper)
        return;
    if (sleeper->worker) {
        kill(sleeper->worker, SIGKILL);
        waitpid(sleeper->worker, NULL, 0);
    }
    if (transition_has_begun(self->name)) {
        AUTO(vec) pid_list pids = { 0 };
        job_processes_list(self, &pids);
        meter_leave_container(self);
        VEC_EACH(pid, &pids)
            kill(*pid, SIGKILL);
    }
    transition_forget(self->name);
    unlink(spool_file(self->name, SPOOL_SLEEP).text);
    apart_unshare(sleeper->verdict, sizeof *sleeper->verdict);
    sleep_report_cleanup(&sleeper->report);
    free(TAKE(self->sleeper));
}

/* If a process that the supervisor started has ended meanwhile, another may have its pid. */
static bool is_still_ours(const struct supervisor *self, pid_t pid)
{
    uid_t uid;
    return proc_read_ids(pid, &uid, &(gid_t){ 0 }) && uid == self->owner.uid && getsid(pid) == pid;
}

/* Only a session can do without its exit status, which a successor cannot learn. A container goes
 * with the supervisor that holds it, and a lease must never be left with nobody to enforce it. */
bool sleep_allows_takeover(const struct launch *launch)
{
    return launch->program.app && !program_has_image(&launch->program) && !launch->attempt.lease_s;
}

void sleep_take_over(struct supervisor *self, const struct progress *progress)
{
    pid_t pid = (pid_t)progress->pid;
    pid_t terminal_pid = (pid_t)json_get_int(progress->notes, "terminal_pid");
    AUTO(buf) struct buf json = { 0 };
    struct error err;
    if (file_read(spool_file(self->name, SPOOL_SLEEP).text, KIB, &json, &err) < 0)
        return;
    struct sleeper *sleeper = sleeper_of(self);
    struct handover handover = { .deadlines = self->deadlines };
    deadlines_set_terms(&handover.deadlines, deadline_terms_of(&self->launch));
    if (!sleep_allows_takeover(&self->launch) || !launch_is_from_this_boot(&self->launch) ||
        record_parse(&handover_type, &handover, buf_text(&json), &err) < 0 ||
        !is_still_ours(self, pid) || job_gpus_open(&self->launch, &self->gpus, &err) < 0)
        return;
    self->deadlines = handover.deadlines;
    VEC_PUSH(&self->inherited, pid);
    if (is_still_ours(self, terminal_pid))
        VEC_PUSH(&self->inherited, terminal_pid);
    self->is_job = true;
    self->pid = pid;
    meter_start(self);
    sleeper->is_awake = !transition_has_begun(self->name);
    sleeper->report.asleep = spool_is_asleep(self->name);
    if (!sleeper->report.asleep)
        deadlines_hold_clock(&self->deadlines, clock_steady_ms(), false);
    sleep_obey(self, &handover.wish);
    while (process_is_alive(pid))
        watch_pause(self, look_every_ms);
    sleep_end(self);
    self->is_job = false;
    self->pid = 0;
    self->inherited.count = 0;
    result_set_outcome(&self->result, OUTCOME_LOST,
                       "it outlived its supervisor, so how it ended is not known");
}
