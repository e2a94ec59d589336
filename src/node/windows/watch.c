#include "base/clock.h"
#include "base/file.h"
#include "base/system.h"
#include "base/wording/endings.h"
#include "node/windows/supervisor.h"

/* Sockets and processes cannot be waited on together, so an order waits up to this long. */
static const int64_t poll_every_ms = 20;
static const int64_t node_patience_ms = 30000;

/* Orders carry Linux's numbers. */
enum { SIGNAL_INT = 2, SIGNAL_KILL = 9, SIGNAL_TERM = 15 };

static bool admit_caller(struct supervisor *self, int64_t patience_ms)
{
    int fd = poll(&(struct pollfd){ self->listener, POLLIN }, 1, (int)patience_ms) > 0
                 ? accept4(self->listener, NULL, NULL, 0)
                 : -1;
    if (fd >= 0)
        VEC_PUSH(&self->callers, (struct caller){ fd });
    return fd >= 0;
}

int watch_init(struct supervisor *self, struct error *err)
{
    int client_listener = -1;
    if (self->launch.program.attach)
        TRY(client_listener = unix_listen(spool_file(self->name, SPOOL_ATTACH).text, 0600, err));
    attachment_init(&self->attachment, client_listener);
    result_cleanup(&self->result);
    self->deadlines = deadlines_begin(clock_steady_ms());
    self->sample_ms = UNLIMITED;
    /* A launch that could not be read has no terms. */
    if (self->launch.job)
        deadlines_set_terms(&self->deadlines, deadline_terms_of(&self->launch));
    TRY(self->listener = unix_listen(spool_file(self->name, SPOOL_CONTROL).text, 0600, err));
    if (!admit_caller(self, node_patience_ms))
        return fail(err, -ETIMEDOUT, "the node did not call");
    return 0;
}

/* Outside a container, INT and TERM become Ctrl-C. False if nothing will come of the signal. */
static bool signal_job(struct supervisor *self, int64_t signal)
{
    if (!self->is_job)
        return false;
    if (self->docker) {
        docker_signal(self, signal);
        return true;
    }
    if (signal == SIGNAL_KILL)
        return TerminateJobObject(self->job_object, 128 + SIGNAL_KILL);
    return (signal == SIGNAL_INT || signal == SIGNAL_TERM) && job_object_interrupt(self);
}

/* A warning or a stop must arrive whichever signal was named, so it comes as Ctrl-C if need be. */
static bool notify_job(struct supervisor *self, int64_t signal)
{
    return signal_job(self, self->docker || signal == SIGNAL_KILL ? signal : SIGNAL_INT);
}

/* A tool is left to run. If the job is yet to start, watch_permit_start() keeps it back. */
static void set_paused(struct supervisor *self, bool paused)
{
    if (self->is_job && self->docker)
        docker_set_paused(self, paused);
    else if (self->is_job)
        job_object_set_paused(self, paused);
}

/* A Windows node runs no steps, so whatever is meant for them is dropped. */
static void perform(struct supervisor *self, struct actions actions)
{
    for (const struct action *action = actions.items; action < actions.items + actions.count;
         action++) {
        switch (action->kind) {
        case ACTION_SET_OUTCOME:
            result_set_outcome(&self->result, action->outcome, action->why);
            break;
        case ACTION_SIGNAL:
            if (action->target != TO_STEPS)
                signal_job(self, action->signal);
            break;
        case ACTION_WARN:
            if (action->target != TO_STEPS)
                notify_job(self, action->signal);
            break;
        case ACTION_SUSPEND:
        case ACTION_RESUME:
            set_paused(self, action->kind == ACTION_SUSPEND);
            break;
        case ACTION_STOP_STEPS:
            break;
        case ACTION_TERMINATE:
            if (!notify_job(self, action->signal))
                deadlines_skip_grace(&self->deadlines, clock_steady_ms());
            break;
        case ACTION_KILL:
            signal_job(self, SIGNAL_KILL);
            if (self->process)
                TerminateProcess(self->process, 128 + SIGNAL_KILL);
            break;
        }
    }
}

static struct observation observe(const struct supervisor *self)
{
    return (struct observation){
        .now_ms = clock_steady_ms(),
        .has_outcome = self->result.outcome,
        .program_runs = self->is_job,
        .finishing = self->finishing,
        .client_deadline_ms = self->attachment.give_up_ms,
    };
}

static void obey(void *context, const struct order *order)
{
    struct supervisor *self = context;
    perform(self, deadlines_obey(&self->deadlines, observe(self), order));
}

static void read_orders(struct supervisor *self)
{
    admit_caller(self, 0);
    for (size_t i = self->callers.count; i-- > 0;) {
        struct caller *caller = &self->callers.items[i];
        if (poll(&(struct pollfd){ caller->fd, POLLIN }, 1, 0) <= 0 ||
            (socket_has_input(caller->fd) && orders_read(caller->fd, &caller->partial, obey, self)))
            continue;
        close(caller->fd);
        buf_cleanup(&caller->partial);
        *caller = self->callers.items[--self->callers.count];
    }
}

static void check_memory(struct supervisor *self)
{
    if (!job_object_is_out_of_memory(self))
        return;
    AUTO(free) char *why = xstrdup(
        phrase_of(ended_asking_for_memory, .limit_bytes = job_object_memory_limit_bytes(self))
            .text);
    perform(self, deadlines_stop(&self->deadlines, observe(self), OUTCOME_OUT_OF_MEMORY, why, 0));
}

static void keep_time(struct supervisor *self)
{
    struct observation seen = observe(self);
    if (!seen.has_outcome && seen.now_ms >= self->sample_ms) {
        job_object_sample(self);
        self->sample_ms = seen.now_ms + MAX(self->launch.sample_interval_s, 1) * 1000;
    }
    if (deadlines_need_heard_ms(&self->deadlines, seen))
        seen.heard_ms = spool_heard_ms();
    perform(self, deadlines_check(&self->deadlines, seen));
    if (!self->result.outcome)
        check_memory(self);
}

void watch_poll(struct supervisor *self)
{
    int64_t wait_ms = attachment_pump(&self->attachment) ? 0 : poll_every_ms;
    if (self->process)
        process_has_ended(self->process, wait_ms, &(DWORD){ 0 });
    else
        clock_sleep_ms(wait_ms);
    read_orders(self);
    keep_time(self);
}

int watch_permit_start(struct supervisor *self, struct error *err)
{
    if (self->finishing)
        return 0;
    keep_time(self);
    while (self->deadlines.suspended && !self->result.outcome)
        watch_poll(self);
    return self->result.outcome ? fail(err, -ECANCELED, "%s", words_of(ended_stopped)) : 0;
}

DWORD watch_wait(struct supervisor *self, HANDLE process)
{
    DWORD exit_code;
    self->process = process;
    do
        watch_poll(self);
    while (!process_has_ended(process, 0, &exit_code));
    handle_cleanup(&self->process);
    return exit_code;
}

static int start_tool(struct supervisor *self, const struct tool *tool, HANDLE family, int said,
                      HANDLE *ret, struct error *err)
{
    AUTO(strv) struct strv env = { 0 };
    environment_for_tool(&env, self, tool->folder);
    struct spawn spawn = { tool->words,
                           { tool->in, tool->out < 0 ? said : tool->out, said },
                           tool->environment ?: &env,
                           tool->folder,
                           tool->folder ? self->account.token : NULL,
                           family };
    TRY(watch_permit_start(self, err));
    if (tool->request)
        return role_start(spawn, tool->in, tool->request, ret, err);
    return process_spawn(&spawn, ret, err);
}

int watch_run_tool(struct supervisor *self, struct tool *tool, struct error *err)
{
    AUTO(fd) int said = process_open_collector(err);
    AUTO(handle) HANDLE family = process_new_family();
    HANDLE process = NULL;
    if (said < 0)
        return fail_wrap(err, said, "%s", tool->what);
    int rc = start_tool(self, tool, family, said, &process, err);
    if (rc < 0)
        return fail_wrap(err, rc, "%s", tool->what);
    deadlines_begin_tool(&self->deadlines, observe(self), tool->limit);
    tool->exit_code = watch_wait(self, process);
    deadlines_end_tool(&self->deadlines);
    return tool_check(tool->what, tool->exit_code, said, tool->output, err);
}
