#include "cli/attached.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "cli/blocker.h"
#include "cli/jobs.h"
#include "cli/terminal.h"

/* A wait shorter than this needs no explanation. */
static const int64_t quiet_wait_ms = 2000;
/* When to ask how far the pull of a job's image is. A node first reports that just under 3 s in. */
static const int64_t first_look_ms = 3000, look_every_ms = 15000;

struct attached_job {
    struct api stream, control;
    struct label job;
    struct terminal terminal;
    bool attached, tells_progress;
    int interrupts;
};

static volatile int64_t *waiting_until_ms;

static void on_signal(int number)
{
    terminal_signal = number;
    *waiting_until_ms = 0;
}

static int act(struct attached_job *self, const char *action, const char *body, struct error *err)
{
    wire_close(&self->control.wire); /* it may have been idle for hours */
    return (int)jobs_act(&self->control, &(struct strv){ (char *[]){ self->job.text }, 1 }, action,
                         body, err);
}

/* The first Ctrl-C goes to a running job, as it would to a local program. Anything else cancels. */
static int pass_on_signal(struct attached_job *self, struct error *err)
{
    int number = terminal_signal;
    terminal_signal = 0;
    self->stream.deadline_ms = UNLIMITED;
    if (!number)
        return 0;
    if (number == SIGINT && self->attached && !self->interrupts++)
        return act(self, "signal", format_label("{\"signal\":%d}", SIGINT).text, err);
    int rc = act(self, "cancel", NULL, err);
    /* With the controller away there is nobody to tell. The node ends a job that has no client. */
    if (rc < 0 || number != SIGINT) {
        terminal_restore(&self->terminal);
        _exit(128 + number);
    }
    return 0;
}

static void explain_wait(struct attached_job *self)
{
    AUTO(free) char *path = api_path("jobs", self->job.text, "why");
    AUTO(json) json_t *why = NULL;
    struct error ignored; /* the wait goes on without an explanation */
    if (api_get(&self->control, path, &why, &ignored) == 0 && json_has(why, "reason"))
        cli_note("job %s is waiting. %s", self->job.text, why_blocker(why).text);
}

/* Returns 1 once attached, or 0 if the job is over. */
static int attach(struct attached_job *self, struct error *err)
{
    AUTO(free) char *path = api_path("jobs", self->job.text, "attach");
    for (bool explained = self->attached;; explained = true) {
        TRY(pass_on_signal(self, err));
        wire_close(&self->stream.wire);
        if (!explained && !terminal_signal)
            self->stream.deadline_ms = clock_steady_ms() + quiet_wait_ms;
        int rc =
            api_call(&self->stream, &(struct api_call){ "GET", path, .upgrade = true }, NULL, err);
        if (rc == 0 || rc == -EBUSY)
            return rc == 0;
        if (rc == -EAGAIN)
            clock_sleep_ms(100);
        else if (rc != -ETIME)
            return rc;
        else if (!explained && !terminal_signal)
            explain_wait(self);
    }
}

/* A pull can take minutes. */
static void tell_progress(struct attached_job *self)
{
    struct terminal *terminal = &self->terminal;
    if (!terminal->wake_ms || clock_steady_ms() < terminal->wake_ms)
        return;
    AUTO(job_view) struct job_view job = { 0 };
    wire_close(&self->control.wire);
    struct error ignored; /* the job runs whether or not its progress can be shown */
    job_fetch(&self->control, self->job.text, NULL, &job, NULL, &ignored);
    if (job.progress)
        cli_note("job %s is starting: %s", self->job.text, job.progress);
    if (job.progress && terminal->raw)
        fputc('\r', stderr);
    terminal->wake_ms = job.progress ? clock_steady_ms() + look_every_ms : 0;
}

/* Until the job's output ends, or the connection does. */
static int pump(struct attached_job *self, struct error *err)
{
    if (self->tells_progress && !self->attached)
        self->terminal.wake_ms = clock_steady_ms() + first_look_ms;
    self->attached = true;
    terminal_connect(&self->terminal);
    int rc;
    while ((rc = terminal_pump(&self->terminal, &self->stream, err)) > 0) {
        TRY(pass_on_signal(self, err));
        tell_progress(self);
    }
    terminal_restore(&self->terminal);
    return rc;
}

static int follow(struct attached_job *self, struct error *err)
{
    waiting_until_ms = &self->stream.deadline_ms;
    static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        sigaction(signals[i], &(struct sigaction){ .sa_handler = on_signal }, &before);
        /* Under nohup, or in the background of a script. */
        if (before.sa_handler == SIG_IGN)
            signal(signals[i], SIG_IGN);
    }
    signal(SIGPIPE, SIG_IGN);
    self->stream.patience_ms = UNLIMITED;
    int rc = 0;
    while (!self->terminal.ended) {
        rc = attach(self, err);
        if (rc <= 0)
            break;
        rc = pump(self, err);
        if (rc < 0)
            break;
        if (!self->terminal.ended)
            clock_sleep_ms(10);
    }
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        signal(signals[i], SIG_DFL);
    wire_close(&self->control.wire);
    return rc;
}

static void attached_job_cleanup(struct attached_job *self)
{
    api_cleanup(&self->stream);
    api_cleanup(&self->control);
    terminal_cleanup(&self->terminal);
}

int attached_run(struct draft *draft, bool at_once, struct error *err)
{
    draft->program.attach = true;
    AUTO(attached_job) struct attached_job self = {
        API_CLOSED, API_CLOSED,
        .terminal = { .pty = draft->program.pty, .reads_input = !draft->program.input }
    };
    self.tells_progress = (draft->program.image || draft->bundle_path) && isatty(STDERR_FILENO);
    int64_t id;
    TRY(api_discover(&self.stream, err));
    TRY(api_discover(&self.control, err));
    TRY(draft_submit(draft, &self.control, &id, err));
    self.job = format_label("%" PRId64, id);
    self.terminal.job = self.job.text;
    if (at_once)
        TRY(job_start_or_cancel(&self.control, self.job.text, err));
    self.stream.reached = true;
    TRY(follow(&self, err));

    AUTO(job_view) struct job_view job = { 0 };
    TRY(job_fetch(&self.control, self.job.text, "ended", &job, NULL, err));
    if (job.cancelled_by)
        cli_note("job %s was cancelled by %s", self.job.text, job.cancelled_by);
    else if (job.message)
        cli_note("job %s: %s", self.job.text, job.message);
    else if (job.signal != NONE && job.signal != SIGINT)
        cli_note("job %s was killed by %s", self.job.text, signal_name(job.signal).text);
    if (job.results_bytes != NONE)
        cli_note("`berth fetch %s` downloads the files that it made", self.job.text);
    return job_exit_status(&job);
}
