/* A step's watcher, in order: it joins the job, waits for its client, starts the processes, sees
 * them end, ends what they leave, lets the client take the rest, and notes the result. */
#include "node/linux/supervisor/step/step.h"
#include "node/linux/supervisor/linger.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "node/linux/supervisor/container/container.h"

/* Longer than the slowest heartbeat. With no word from the controller for this long, a client that
 * is away may only be cut off. */
static const int64_t outage_ms = 20000;
/* For a `tee` or a `gzip` that the processes have left to finish their output. */
static const int64_t linger_ms = 2000;

struct loop {
    struct step_watcher *self;
    int control; /* the step's own; the job's is in `self->job` */
    struct buf orders;
    struct deadlines deadlines;
    int64_t linger_until_ms;
    bool has_children, awaits_keeper;
    int64_t began_ms, members_peak_bytes; /* the latter is the sum of each one's own */
};

static void signal_all(const struct loop *loop, int signal)
{
    if (!container_signal(loop->self->job.container, signal) || signal == SIGKILL)
        descendants_signal(signal);
}

static void perform(struct loop *loop, struct actions actions)
{
    for (const struct action *action = actions.items; action < actions.items + actions.count;
         action++) {
        if (action->kind == ACTION_SET_OUTCOME) {
            /* The reasons are worded for a job, so a step goes without. */
            result_set_outcome(&loop->self->job.result, action->outcome, NULL);
        } else if (action->kind == ACTION_SIGNAL) {
            signal_all(loop, (int)action->signal);
        } else if (action->kind == ACTION_TERMINATE) {
            signal_all(loop, (int)action->signal);
            signal_all(loop, SIGCONT);
        } else if (action->kind == ACTION_KILL && loop->has_children) {
            signal_all(loop, SIGKILL);
        }
    }
}

static struct observation observe(const struct loop *loop)
{
    const struct supervisor *job = &loop->self->job;
    return (struct observation){ .now_ms = clock_steady_ms(),
                                 .has_outcome = job->result.outcome,
                                 .client_deadline_ms = job->attachment.give_up_ms };
}

static void stop(struct loop *loop, const char *outcome, int64_t grace_s)
{
    perform(loop, deadlines_stop(&loop->deadlines, observe(loop), outcome, NULL, grace_s));
}

/* A step takes only signals and stops. The rest of an order is for its job's supervisor. */
static void obey(void *context, const struct order *order)
{
    struct loop *loop = context;
    struct order own = { order->stop, order->grace_s, .signal = order->signal,
                         .signalled = order->signalled };
    perform(loop, deadlines_obey(&loop->deadlines, observe(loop), &own));
}

/* An image can take minutes to arrive, and a signal that would end the processes must not wait. */
static void heed_early_signal(struct loop *loop)
{
    const struct buf *inbox = &loop->self->job.attachment.channel.inbox;
    struct frame frame;
    for (size_t at = 0;
         loop->awaits_keeper && frame_read(inbox->data + at, inbox->length - at, &frame) > 0;
         at += FRAME_HEADER_SIZE + frame.length)
        if (frame.type == FRAME_SIGNAL && frame.length && (!*frame.data || *frame.data == SIGINT))
            stop(loop, OUTCOME_STOPPED, 0);
}

static void take_frames(struct loop *loop)
{
    struct step_watcher *self = loop->self;
    struct channel *channel = &self->job.attachment.channel;
    for (struct frame frame; channel_peek(channel, &frame); channel_consume(channel)) {
        /* All but a terminal's size waits until the processes have started. */
        if (!self->members.count && frame.type != FRAME_SIZE)
            return heed_early_signal(loop);
        if (frame.type == FRAME_PMIX && !step_pmix_take(self, &frame))
            return;
        if (frame.type != FRAME_SIGNAL)
            step_streams_take(self, &frame);
        else if (frame.length && frame.data[0])
            signal_all(loop, frame.data[0]);
        else
            stop(loop, OUTCOME_STOPPED, self->job.launch.kill_grace_s);
    }
}

static void reap(struct loop *loop)
{
    struct step_watcher *self = loop->self;
    if (watch_take_signal(&self->job) == SIGTERM)
        stop(loop, OUTCOME_LOST, self->job.launch.kill_grace_s);
    int status;
    pid_t pid;
    for (struct rusage use; (pid = wait4(-1, &status, WNOHANG, &use)) > 0;) {
        VEC_EACH(member, &self->members) {
            if (member->pid != pid)
                continue;
            member->status = status;
            member->pid = 0;
            loop->members_peak_bytes += use.ru_maxrss * KIB;
        }
    }
    loop->has_children = pid == 0;
}

static void announce(struct step_watcher *self, struct member_process *member)
{
    struct channel *channel = &self->job.attachment.channel;
    struct result *result = &self->job.result;
    char complaint[sizeof(struct error)];
    ssize_t got = read(member->report, complaint, sizeof complaint);
    fd_cleanup(&member->report);
    if (got > 0)
        channel_send(channel, FRAME_ERROR, complaint, got);
    unsigned char end[] = { process_exit_code(member->status),
                            WIFSIGNALED(member->status) ? WTERMSIG(member->status) : 0 };
    channel_send_ranked(channel, FRAME_EXIT, member->rank, end, sizeof end);
    if (end[0] > result->exit_code) {
        result->exit_code = end[0];
        result->signal = end[1] ?: NONE;
    }
    member->announced = true;
}

/* Whether nobody will take the output. */
static bool has_no_reader(const struct loop *loop)
{
    const struct attachment *attachment = &loop->self->job.attachment;
    return clock_steady_ms() >= MIN(loop->deadlines.give_up_ms, attachment->give_up_ms) ||
           (deadlines_have_stop_order(&loop->deadlines) && attachment->client < 0);
}

/* Acts on the deadlines that have passed, and returns the next. */
static int64_t keep_time(struct loop *loop)
{
    struct supervisor *job = &loop->self->job;
    int64_t now_ms = clock_steady_ms();
    if (job->attachment.client < 0 && now_ms - spool_heard_ms() > outage_ms)
        attachment_renew_patience(&job->attachment);
    perform(loop, deadlines_check(&loop->deadlines, observe(loop)));
    int64_t next_ms = deadlines_next_ms(&loop->deadlines, observe(loop));
    const int64_t others[] = { loop->deadlines.give_up_ms, loop->linger_until_ms,
                               job->attachment.client < 0 ? now_ms + 1000 : UNLIMITED };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i] > now_ms)
            next_ms = MIN(next_ms, others[i]);
    return next_ms;
}

/* Waits for one thing to happen. */
static void wait_once(struct loop *loop)
{
    enum { SIGNALS = ATTACHMENT_POLL_COUNT, CONTROL, JOB, KEEPER, PMIX, STREAMS };
    struct step_watcher *self = loop->self;
    struct supervisor *job = &self->job;
    size_t count = STREAMS + STREAM_COUNT * self->members.count;
    AUTO(free) struct pollfd *fds = xcalloc(count, sizeof *fds);
    fds[SIGNALS] = (struct pollfd){ job->signals, POLLIN };
    fds[CONTROL] = (struct pollfd){ loop->control, POLLIN };
    fds[JOB] = (struct pollfd){ job->control };
    fds[KEEPER] = (struct pollfd){ loop->awaits_keeper ? self->keeper_line : -1, POLLIN };
    fds[PMIX] = step_pmix_prepare_poll(self);
    attachment_prepare_poll(&job->attachment, fds);
    step_streams_prepare_poll(self, fds + STREAMS);
    poll(fds, count, (int)MAX(MIN(keep_time(loop) - clock_steady_ms(), INT32_MAX), 0));
    if (fds[CONTROL].revents)
        orders_read(loop->control, &loop->orders, obey, loop);
    if (fds[SIGNALS].revents)
        reap(loop);
    if (fds[JOB].revents) {
        fd_cleanup(&job->control);
        obey(loop, &(struct order){ .stop = true });
    }
    if (fds[KEEPER].revents)
        loop->awaits_keeper = false;
    if (fds[PMIX].revents)
        step_pmix_exchange(self);
    attachment_handle_poll(&job->attachment, fds);
    take_frames(loop);
    step_streams_handle_poll(self, fds + STREAMS);
}

static int prepare(struct step_watcher *self, struct error *err)
{
    struct launch *launch = &self->job.launch;
    AUTO(json) json_t *message = NULL;
    step_cleanup(&self->step);
    step_request_cleanup(&self->request);
    TRY(spool_read_message(self->name, &message, err));
    const json_t *asked = json_object_get(message, "launch_of_step");
    TRY(record_read(&step_type, &self->step, json_object_get(message, "step"), err));
    TRY(record_read(&step_request_type, &self->request, asked, err));
    TRY(watch_join_job(&self->job, err));
    /* It holds several descriptors for each process. */
    struct rlimit files = { 0 };
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
    self->open_files = files.rlim_cur;
    if (self->request.stack_bytes)
        VEC_PUSH(&launch->request.ulimits,
                 ((struct ulimit){ xstrdup("stack"), self->request.stack_bytes, NONE }));
    record_clear(&payload_type, &launch->payload);
    AUTO(free) char *dialect = TAKE(launch->program.dialect),
                    *data = TAKE(launch->program.dialect_data),
                    *host = TAKE(launch->program.submit_host);
    record_clear(&program_type, &launch->program);
    TRY(record_read(&payload_type, &launch->payload, asked, err));
    TRY(record_read(&program_type, &launch->program, asked, err));
    /* These describe the job. */
    str_set(&launch->program.submit_host, host);
    if (!launch->program.dialect || str_equal(launch->program.dialect, dialect)) {
        str_set(&launch->program.dialect, dialect);
        str_set(&launch->program.dialect_data, data);
    }
    dialect_locate_program(launch, self->job.place->prefix);
    self->pmix.namespace = json_dup_text(message, "pmix_namespace");
    self->shares_machine = json_get_bool(message, "shares_machine");
    json_read_list(json_object_get(message, "mounts"), &launch->mounts);
    self->job.cgroup = job_cgroup_find(self->job.name);
    self->position = allocation_position(&self->step.shares, self->job.place->node);
    return self->position == NONE ? fail(err, -EBADMSG, "the step is not for this node") : 0;
}

static int start_all(struct loop *loop, struct error *err)
{
    struct step_watcher *self = loop->self;
    bool needs_size = self->job.launch.program.pty && self->position == 0;
    take_frames(loop); /* those that came while the job was starting */
    if (self->step.image)
        TRY(step_image_open(self, err));
    loop->awaits_keeper = self->step.image;
    while (!self->job.result.outcome && (loop->awaits_keeper || self->job.attachment.client < 0 ||
                                         (needs_size && !self->window_size.length)))
        wait_once(loop);
    if (self->job.result.outcome)
        return fail(err, -ECANCELED, "the step was stopped before it began");
    if (self->step.image)
        TRY(step_image_join(self, err));
    TRY(step_bind(self, err));
    TRY(step_pmix_start(self, err));
    loop->began_ms = clock_steady_ms();
    TRY(spool_note(self->name, "pid", format_label("%d", getpid()).text, err));
    loop->deadlines = deadlines_begin(loop->began_ms);
    deadlines_set_terms(&loop->deadlines,
                        (struct deadline_terms){ .time_limit_s = self->request.time_limit_s ?: NONE,
                                                 .kill_grace_s = self->job.launch.kill_grace_s });
    for (int64_t local = 0; local < self->step.shares.items[self->position].processes; local++) {
        VEC_PUSH(&self->members,
                 (struct member_process){ step_rank(&self->step, self->position, local),
                                          0,
                                          { -1, -1, -1, -1 },
                                          -1,
                                          W_EXITCODE(1, 0) });
        TRY(step_start_member(self, local, err));
        loop->has_children = true;
    }
    take_frames(loop);
    return 0;
}

/* Announces those that have ended, after their output. Returns whether that is all of them. */
static bool announce_ended(struct loop *loop)
{
    bool all = true;
    VEC_EACH(member, &loop->self->members) {
        if (!member->pid && !member->announced) {
            /* The client must first hear whether it has finalized. */
            step_pmix_exchange(loop->self);
            if (step_streams_drain(loop->self, member) || has_no_reader(loop))
                announce(loop->self, member);
        }
        all = all && member->announced;
    }
    return all;
}

static bool drain_all(struct step_watcher *self)
{
    bool drained = true;
    VEC_EACH(member, &self->members)
        drained = step_streams_drain(self, member) && drained;
    return drained;
}

static bool has_open_output(const struct step_watcher *self)
{
    VEC_EACH(member, &self->members)
        if (member->fds[STDOUT_FILENO] >= 0 || member->fds[STDERR_FILENO] >= 0)
            return true;
    return false;
}

static void measure(struct supervisor *job)
{
    struct process_use use = job->container ? container_use(job->container) : descendants_use();
    job->result.peak_memory_bytes = use.peak_memory_bytes;
    job->result.cpu_ms = use.cpu_ms;
    job->result.system_cpu_ms = use.system_cpu_ms;
}

/* The job's supervisor is not their ancestor, so only a cgroup or a container would tell it. */
static void report_use(const struct loop *loop)
{
    const struct supervisor *job = &loop->self->job;
    if (job->control < 0 || job->container || !loop->began_ms)
        return;
    struct process_use use = descendants_use();
    struct order report = { .step_began_ms = loop->began_ms,
                            .step_cpu_ms = use.cpu_ms,
                            .step_memory_bytes =
                                MAX(use.peak_memory_bytes, loop->members_peak_bytes) };
    order_write(job->control, &report);
}

static void run(struct loop *loop)
{
    struct step_watcher *self = loop->self;
    struct supervisor *job = &self->job;
    struct error err;
    if (prepare(self, &err) < 0 || start_all(loop, &err) < 0) {
        channel_send(&job->attachment.channel, FRAME_ERROR, err.message, strlen(err.message));
        loop->awaits_keeper = false;
        stop(loop, OUTCOME_NOT_LAUNCHED, 0);
    }
    while (!announce_ended(loop))
        wait_once(loop);
    fd_cleanup(&self->pmix.line);
    while (self->request.waits_for_children && loop->has_children && !job->result.outcome)
        wait_once(loop);
    loop->linger_until_ms = clock_steady_ms() + linger_ms;
    while (loop->has_children && has_open_output(self) && !job->result.outcome &&
           clock_steady_ms() < loop->linger_until_ms)
        wait_once(loop);
    if (loop->has_children)
        stop(loop, OUTCOME_EXITED, MIN(job->launch.kill_grace_s, 1));
    result_set_outcome(&job->result, OUTCOME_EXITED, NULL);
    while (loop->has_children)
        wait_once(loop);
    fd_cleanup(&self->binding.lock);
    report_use(loop);
    if (job->control < 0)
        obey(loop, &(struct order){ .stop = true });
    bool timed_out = str_equal(job->result.outcome, OUTCOME_TIMEOUT);
    job->attachment.status = timed_out;
    while (!(drain_all(self) && attachment_finish(&job->attachment)) && !has_no_reader(loop))
        wait_once(loop);
    measure(job);
}

void step_serve(const struct place *place, const char *name, int control, int listener)
{
    static struct step_watcher self;
    char *attempt = xstrndup(name, strrchr(name, '.') - name);
    self = (struct step_watcher){ { place, attempt }, name,
                                  .binding.lock = -1, .pmix.line = -1,
                                  .keeper_line = -1,  .keeper_life = -1 };
    struct loop loop = { &self, control, .deadlines = deadlines_begin(clock_steady_ms()) };
    struct error err;
    AUTO(progress) struct progress progress = spool_progress(name);
    if (watch_init(&self.job, spool_open_control(attempt), listener, &err) < 0 ||
        (!progress.started && spool_note(name, "started", "true", &err) < 0))
        return;
    linger_mark_use(&self.job);
    if (progress.started) {
        process_kill_orphans(place, name);
        result_set_outcome(&self.job.result, OUTCOME_LOST, "its watcher was killed");
    } else {
        run(&loop);
    }
    if (progress.started || self.step.image)
        step_image_close(&self);
    result_note(name, &self.job.result);
}
