/* One attempt: prolog, the job, the end of all its processes, epilog, and the result. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "node/linux/supervisor/supervisor.h"

/* Outlasts a restart of the daemons. After it, `berth run` is taken to be dead. */
static const int64_t client_patience_ms = 2 * MINUTE_S * 1000;
static const int64_t epilog_patience_ms = 10 * MINUTE_S * 1000;
/* What a job leaves behind gets this long between SIGTERM and SIGKILL. */
static const int64_t straggler_grace_s = 1;
/* A process can fork while its family is being killed, so the killing is repeated. */
static const int64_t kill_every_ms = 100;

struct supervisor {
    const struct place *place;
    const char *name;
    struct launch launch;
    struct account owner;
    struct attachment attachment;
    int control, signals;
    struct buf orders; /* read, and not yet a whole line */

    /* The process that is being waited for. */
    pid_t pid;
    int status, report;
    bool is_job, has_children;
    struct buf complaint; /* why it could not be run */

    /* On the steady clock; UNLIMITED for never. */
    int64_t began_ms, limit_ms, warn_ms, lease_ms, kill_ms, give_up_ms;
    bool finishing; /* the job is over, and nothing can change its result */
    struct result result;
};

static void set_outcome(struct supervisor *self, const char *outcome, const char *why)
{
    if (self->result.outcome)
        return;
    self->result.outcome = xstrdup(outcome);
    self->result.message = xstrdup(why);
}

static void terminate(struct supervisor *self, int64_t grace_s)
{
    if (self->kill_ms == UNLIMITED) {
        process_signal_all(SIGTERM);
        process_signal_all(SIGCONT);
    }
    self->kill_ms = MIN(self->kill_ms, clock_steady_ms() + grace_s * 1000);
}

static void stop(struct supervisor *self, const char *outcome, const char *why, int64_t grace_s)
{
    set_outcome(self, outcome, why);
    if (!self->finishing)
        terminate(self, grace_s);
}

static void set_time_limit(struct supervisor *self, int64_t limit_s)
{
    const struct request *request = &self->launch.request;
    int64_t limit_ms = limit_s == NONE ? UNLIMITED : self->began_ms + limit_s * 1000;
    if (limit_ms != self->limit_ms && limit_s != NONE && request->warn_signal)
        self->warn_ms = limit_ms - request->warn_before_s * 1000;
    self->limit_ms = limit_ms;
}

static void obey(struct supervisor *self, const char *line)
{
    struct order order = { 0 };
    if (record_parse(&order_type, &order, line, &(struct error){ 0 }) < 0)
        return;
    if (order.time_limit_s)
        set_time_limit(self, order.time_limit_s);
    if (order.signal && !self->finishing)
        process_signal_all((int)order.signal);
    if (!order.stop)
        return;
    stop(self, OUTCOME_STOPPED, NULL, order.grace_s);
    /* Nor is a client waited for any longer than that. */
    self->give_up_ms = MIN(self->give_up_ms, clock_steady_ms() + (order.grace_s + 1) * 1000);
}

static void read_orders(struct supervisor *self)
{
    struct buf *orders = &self->orders;
    ssize_t got = read(self->control, buf_reserve(orders, KIB), KIB);
    buf_truncate(orders, orders->length + MAX(got, 0));
    for (char *end; (end = memchr(orders->data, '\n', orders->length));) {
        *end = '\0';
        obey(self, orders->data);
        buf_drop_front(orders, end + 1 - orders->data);
    }
}

static void read_report(struct supervisor *self)
{
    if (self->report < 0)
        return;
    ssize_t got = read(self->report, buf_reserve(&self->complaint, KIB), KIB);
    buf_truncate(&self->complaint, MAX(got, 0));
    fd_cleanup(&self->report);
    if (got == 0 && self->is_job && self->pid)
        spool_note(self->name, "pid", format_label("%d", self->pid).text, &(struct error){ 0 });
}

static void reap(struct supervisor *self)
{
    struct signalfd_siginfo info;
    if (read(self->signals, &info, sizeof info) > 0 && info.ssi_signo == SIGTERM)
        stop(self, OUTCOME_LOST, "its supervisor was told to end, as at a shutdown",
             self->launch.kill_grace_s);
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid != self->pid)
            continue;
        self->pid = 0;
        self->status = status;
        read_report(self);
    }
    self->has_children = pid == 0;
}

static int64_t client_deadline_ms(const struct supervisor *self)
{
    const struct attachment *attachment = &self->attachment;
    return attachment->door >= 0 && attachment->client < 0
               ? attachment->alone_since_ms + client_patience_ms
               : UNLIMITED;
}

/* Acts on the deadlines that have passed, and returns the next. */
static int64_t keep_time(struct supervisor *self)
{
    const struct launch *launch = &self->launch;
    int64_t now_ms = clock_steady_ms();
    if (now_ms >= self->kill_ms) {
        process_signal_all(SIGKILL);
        self->kill_ms = now_ms + kill_every_ms;
    }
    if (self->result.outcome)
        return self->kill_ms;
    if (now_ms >= self->warn_ms && self->is_job && self->pid && self->report < 0) {
        kill(self->pid, (int)launch->request.warn_signal);
        self->warn_ms = UNLIMITED;
    }
    if (now_ms >= self->lease_ms)
        self->lease_ms = spool_heard_ms() + launch->attempt.lease_s * 1000;
    if (now_ms >= self->limit_ms)
        stop(self, OUTCOME_TIMEOUT, "it reached its time limit", launch->kill_grace_s);
    else if (now_ms >= self->lease_ms)
        stop(self, OUTCOME_LOST, "its node was out of reach for longer than its lease",
             launch->kill_grace_s);
    else if (now_ms >= client_deadline_ms(self))
        stop(self, OUTCOME_LOST, "the command that ran it has gone", launch->kill_grace_s);
    int64_t next_ms = MIN(MIN(self->limit_ms, self->lease_ms), client_deadline_ms(self));
    next_ms = self->warn_ms > now_ms ? MIN(next_ms, self->warn_ms) : next_ms;
    return self->result.outcome ? self->kill_ms : next_ms;
}

/* Waits for one thing to happen, but not past `until_ms`. */
static void step(struct supervisor *self, int64_t until_ms)
{
    enum { SIGNALS = ATTACHMENT_POLL_COUNT, CONTROL, REPORT, COUNT };
    int64_t next_ms = keep_time(self);
    int64_t left_ms = MIN(next_ms, until_ms) - clock_steady_ms();
    struct pollfd fds[COUNT] = {
        [SIGNALS] = { self->signals, POLLIN },
        [CONTROL] = { self->control, POLLIN },
        [REPORT] = { self->report, POLLIN },
    };
    attachment_prepare_poll(&self->attachment, fds);
    poll(fds, COUNT, (int)MAX(MIN(left_ms, INT32_MAX), 0));
    if (fds[REPORT].revents)
        read_report(self);
    if (fds[SIGNALS].revents)
        reap(self);
    if (fds[CONTROL].revents)
        read_orders(self);
    attachment_handle_poll(&self->attachment, fds);
}

/* Closes the plan's descriptors, and returns once the process itself has ended. */
static int run(struct supervisor *self, struct process_plan *plan, struct error *err)
{
    buf_truncate(&self->complaint, 0);
    pid_t pid = process_start(plan, &self->report, err);
    for (int stream = 0; stream < 3; stream++)
        fd_cleanup(&plan->fds[stream]);
    TRY(pid);
    for (self->pid = pid; self->pid;)
        step(self, UNLIMITED);
    return self->complaint.length ? fail(err, -ENOEXEC, "%s", self->complaint.data) : 0;
}

static void end_stragglers(struct supervisor *self)
{
    /* A job that is being stopped keeps its whole grace, even if its script has gone at once. */
    if (self->has_children && self->kill_ms == UNLIMITED)
        terminate(self, MIN(straggler_grace_s, self->launch.kill_grace_s));
    while (self->has_children)
        step(self, UNLIMITED);
    self->kill_ms = UNLIMITED;
}

static int exit_code(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* It gets none of the user's environment, since it may run as root. Its "export NAME=VALUE" lines
 * go into `exports`. */
static int run_bookend(struct supervisor *self, const char *kind, const char *line,
                       struct strv *exports, struct error *err)
{
    AUTO(account) struct account account = { 0 };
    AUTO(strv) struct strv command = { 0 }, env = { 0 };
    TRY(text_split_words(line, &command, err));
    TRY(account_find(self->launch.bookends.user ?: self->launch.user, &account, err));
    environment_describe(&env, self->place, &self->launch, &self->owner);
    if (self->result.outcome)
        env_set(&env, "BERTH_EXIT_CODE", "%" PRId64,
                self->result.exit_code == NONE ? 1 : self->result.exit_code);
    AUTO(fd) int output = memfd_create(kind, MFD_CLOEXEC);
    struct process_plan plan = { &account,
                                 NULL,
                                 "/",
                                 022,
                                 &command,
                                 &env,
                                 .fds = { -1, fcntl(output, F_DUPFD_CLOEXEC, 0),
                                          fcntl(output, F_DUPFD_CLOEXEC, 0) } };
    self->is_job = false;
    int rc = run(self, &plan, err);
    if (rc < 0)
        return fail_wrap(err, rc, "the %s", kind);
    AUTO(buf) struct buf text = { 0 };
    lseek(output, 0, SEEK_SET);
    fd_read_all(output, MIB, &text, err);
    const char *last = "";
    for (char *rest = text.data, *said; rest && (said = text_next_line(&rest));) {
        const char *setting = str_after(said, "export ");
        if (setting && strchr(setting, '='))
            strv_add(exports, setting);
        else if (*said)
            last = said;
    }
    if (self->status == 0)
        return 0;
    return fail(err, -ECHILD, "the %s failed with status %d%s%.200s", kind, exit_code(self->status),
                *last ? ": " : "", last);
}

static int write_script(const struct supervisor *self, struct strv *command, struct error *err)
{
    const char *script = self->launch.payload.script;
    AUTO(free) char *path = xasprintf("%s/spool/%s" SPOOL_SCRIPT, self->place->folder, self->name);
    AUTO(fd) int fd = open(path_name(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
    if (fd < 0 || fd_write_all(fd, script, strlen(script)) < 0 ||
        fchown(fd, self->owner.uid, (gid_t)-1) < 0)
        return fail_errno(err, "the node cannot write its spool");
    process_script_command(command, script, path);
    return 0;
}

static int run_job(struct supervisor *self, const struct strv *exports, struct error *err)
{
    const struct launch *launch = &self->launch;
    const struct program *program = &launch->program;
    AUTO(strv) struct strv command = { 0 }, env = { 0 };
    if (launch->payload.script)
        TRY(write_script(self, &command, err));
    strv_add_all(&command, program->command.items, program->command.count);
    environment_for_job(&env, self->place, launch, &self->owner);
    VEC_EACH(setting, exports) {
        AUTO(free) char *name = xstrndup(*setting, strcspn(*setting, "="));
        env_set(&env, name, "%s", *setting + strlen(name) + 1);
    }
    struct process_plan plan = {
        &self->owner,
        program->group,
        program->folder ?: self->owner.home,
        program->umask == NONE ? 022 : (mode_t)program->umask,
        &command,
        &env,
        { launch->input, launch->output, launch->error },
        { -1, -1, -1 },
        /* What an earlier attempt wrote may say why there is another. */
        program->append || launch->attempt.number > 1,
    };
    TRY(attachment_plumb(&self->attachment, &plan, err));
    self->is_job = true;
    int rc = run(self, &plan, err);
    if (rc == 0 || self->complaint.length)
        self->result.exit_code = exit_code(self->status);
    if (rc == 0 && WIFSIGNALED(self->status))
        self->result.signal = WTERMSIG(self->status);
    return rc;
}

static void measure(struct result *result)
{
    struct rusage use;
    getrusage(RUSAGE_CHILDREN, &use);
    result->cpu_ms = (use.ru_utime.tv_sec + use.ru_stime.tv_sec) * 1000 +
                     (use.ru_utime.tv_usec + use.ru_stime.tv_usec) / 1000;
    result->peak_memory_bytes = use.ru_maxrss * KIB;
}

static int run_all(struct supervisor *self, struct error *err)
{
    const struct bookends *bookends = &self->launch.bookends;
    TRY(spool_read_launch(self->name, &self->launch, err));
    TRY(account_find(self->launch.user, &self->owner, err));
    set_time_limit(self, self->launch.attempt.time_limit_s);
    self->lease_ms = self->launch.attempt.lease_s ? 0 : UNLIMITED;

    AUTO(strv) struct strv exports = { 0 };
    int rc = bookends->prolog ? run_bookend(self, "prolog", bookends->prolog, &exports, err) : 0;
    if (rc == 0 && !self->result.outcome)
        rc = run_job(self, &exports, err);
    set_outcome(self, rc < 0 ? OUTCOME_NOT_LAUNCHED : OUTCOME_EXITED, rc < 0 ? err->message : NULL);
    end_stragglers(self);
    if (rc == 0)
        measure(&self->result);

    self->finishing = true;
    if (!bookends->epilog)
        return 0;
    self->kill_ms = clock_steady_ms() + epilog_patience_ms;
    if (run_bookend(self, "epilog", bookends->epilog, &exports, err) < 0) {
        log_line("attempt %s: %s", self->name, err->message);
        self->result.message = self->result.message ?: xstrdup(err->message);
    }
    self->kill_ms = UNLIMITED;
    end_stragglers(self);
    return 0;
}

static void await_client(struct supervisor *self)
{
    for (int64_t until_ms; !attachment_finish(&self->attachment); step(self, until_ms)) {
        until_ms = MIN(client_deadline_ms(self), self->give_up_ms);
        if (clock_steady_ms() >= until_ms)
            return;
    }
}

void supervise(const struct place *place, const char *name, int control, int door)
{
    /* It lasts as long as the process, so nothing in it is freed. */
    static struct supervisor self;
    self = (struct supervisor){ place, name, .control = control, .report = -1,
                                .began_ms = clock_steady_ms() };
    self.limit_ms = self.warn_ms = self.lease_ms = self.kill_ms = self.give_up_ms = UNLIMITED;
    result_cleanup(&self.result);
    attachment_init(&self.attachment, door);
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    self.signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    struct error err;
    if (self.signals < 0 || spool_note(name, "started", "true", &err) < 0)
        return;
    if (run_all(&self, &err) < 0)
        set_outcome(&self, OUTCOME_NOT_LAUNCHED, err.message);
    self.finishing = true;
    self.result.ended_ms = clock_steady_ms();
    AUTO(buf) struct buf json = { 0 };
    record_put(&json, NULL, &result_type, &self.result);
    /* On a full disk the result is kept here, and its resources with it, until there is room. */
    while (spool_note(name, "result", json.data, &err) == -ENOSPC)
        clock_sleep_ms(1000);
    await_client(&self);
}
