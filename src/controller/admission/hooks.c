#include "controller/admission/hooks.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/error_json.h"
#include "base/log.h"
#include "base/wording/general.h"
#include "base/wording/requests.h"
#include "controller/admission/hook_jobs.h"
#include "controller/admission/hook_worker.h"
#include "controller/core/revision.h"
#include "controller/jobs/jobs.h"
#include "net/child.h"
#include "net/link.h"

/* A hook normally takes microseconds. While a slow one runs, every other submission waits. */
static const int64_t patience_ms = 2000;
/* Enough that the worker never waits for a turn of the event loop. */
static const size_t most_asked_at_once = 32;
/* How far behind the count of a queue's nodes that are up may be. */
static const int64_t site_lifetime_ms = 1000;

struct question {
    struct buf message;
    char *user;
    json_t *job;
    hooks_done *done;
    void *context;
    struct question *prev, *next;
};

struct hooks {
    struct controller *ctl;
    struct trigger *deadline;
    struct question *questions, *unasked; /* the latter points into the former */
    size_t asked_count;

    /* The worker, and what it has said and been told. */
    pid_t pid;
    struct link *link;
    bool is_ready, reads_jobs;
    uint64_t site_generation;
    int64_t site_expires_ms;
};

static void stop_worker(struct hooks *hooks)
{
    link_free(TAKE(hooks->link));
    if (hooks->pid > 0 && kill(hooks->pid, SIGKILL) == 0)
        waitpid(hooks->pid, NULL, 0);
    trigger_cancel(hooks->deadline);
    *hooks = (struct hooks){ hooks->ctl, hooks->deadline, hooks->questions, hooks->questions };
}

static void ask_more(struct hooks *hooks);

/* The answer has only what the hook changed, since most of a job is its environment. */
static void apply_answer(json_t *job, const json_t *answer)
{
    JSON_EACH(key, json_object_get(answer, "removed"))
        json_object_del(job, json_string_value(key));
    json_object_update(job, json_object_get(answer, "changed"));
}

static void finish_first(struct hooks *hooks, int rc, const json_t *answer, const struct error *err)
{
    AUTO(free) struct question *question = hooks->questions;
    AUTO(json) json_t *job = question->job;
    if (question == hooks->unasked)
        hooks->unasked = question->next;
    else
        hooks->asked_count--;
    DL_DELETE(hooks->questions, question);
    buf_cleanup(&question->message);
    free(question->user);
    trigger_cancel(hooks->deadline);
    apply_answer(job, answer);
    question->done(question->context, rc, job, json_object_get(answer, "messages"), err);
    /* Only now, so that the next question's jobs include this one. */
    ask_more(hooks);
}

/* A hook's refusal, and its failure, are in words that the site chose. Any other error is about the
 * job's members, and has a code already. */
static void read_refusal(const json_t *answer, int rc, struct error *err)
{
    error_read(err, answer);
    if (rc != -EPERM && rc != -EFAULT)
        return;
    /* A hook in Slurm's form gives its reason only in what it tells the submitter. */
    AUTO(strv) struct strv told = { 0 };
    AUTO(buf) struct buf reason = { 0 };
    json_read_list(json_object_get(answer, "messages"), &told);
    buf_printf(&reason, "%s%s", err->message, told.count ? ": " : "");
    strv_join(&reason, &told, "; ");
    AUTO(free) char *hint = xstrdup(err->hint);
    if (rc == -EPERM) {
        error_set_as(err, hook_refused, .reason = reason.data);
    } else {
        error_set_as(err, hook_failed, .detail = reason.data);
        error_hint_as(err, hint_hook_at_fault);
        log_line("the submit hook failed: %s", err->message);
    }
    if (*hint)
        error_set_hint(err, "%s", hint);
}

static void log_lines(const json_t *message)
{
    AUTO(strv) struct strv lines = { 0 };
    json_read_list(json_object_get(message, "log"), &lines);
    VEC_EACH(line, &lines)
        log_line("submit hook: %s", *line);
}

static int on_ready(void *context, const struct link_message *message, struct error *err)
{
    struct hooks *hooks = context;
    log_lines(message->json);
    hooks->is_ready = true;
    hooks->reads_jobs = json_get_bool(message->json, "reads_jobs");
    trigger_cancel(hooks->deadline);
    ask_more(hooks);
    return 0;
}

static int on_answer(void *context, const struct link_message *message, struct error *err)
{
    struct hooks *hooks = context;
    if (!hooks->asked_count)
        return fail(err, -EPROTO, "it answered twice");
    log_lines(message->json);
    int rc = (int)json_get_int(message->json, "rc");
    struct error refusal = { 0 };
    if (rc < 0)
        read_refusal(message->json, rc, &refusal);
    finish_first(hooks, rc, message->json, &refusal);
    return 0;
}

static void on_closed(void *context, const char *why)
{
    struct hooks *hooks = context;
    struct error err;
    error_set_as(&err, hook_crashed, .detail = why);
    log_line("%s", err.message);
    stop_worker(hooks);
    if (hooks->questions)
        finish_first(hooks, -EFAULT, NULL, &err);
}

static void on_deadline(void *hooks)
{
    on_closed(hooks, "it gave no answer in 2 seconds");
}

static void start_worker(struct hooks *hooks)
{
    static const struct link_route routes[] = { { "ready", on_ready },
                                                { "answer", on_answer },
                                                { 0 } };
    const struct controller *ctl = hooks->ctl;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    hooks->pid = fork();
    if (hooks->pid == 0) {
        child_detach(ends[1], ends[1]);
        /* The hook may have been removed while questions waited. */
        hook_worker_run(&(struct hook_source){ ctl->revision->hook ?: "function submit() end",
                                               controller_config(ctl)->submit_hook ?: "",
                                               ctl->revision->hook_files, ctl->cluster->config });
    }
    close(ends[1]);
    hooks->link = link_new(stream_new(ctl->loop, ends[0]), routes, on_closed, hooks);
}

static void put_reservation(struct buf *out, const struct cluster *cluster,
                            const struct reservation *reservation)
{
    AUTO(free) bool *reserved = xcalloc(cluster->order.count, sizeof(bool));
    cluster_mark_nodes(cluster, reservation->nodes, reserved);
    int64_t count = 0;
    for (size_t i = 0; i < cluster->order.count; i++)
        count += reserved[i];
    json_open(out, NULL, '{');
    record_put_members(out, &reservation_type, reservation);
    json_put_int(out, "node_count", count);
    json_close(out, '}');
}

/* The counts of jobs are left out, because they would take a walk over the queue. */
static void send_site_if_old(struct hooks *hooks)
{
    struct cluster *cluster = hooks->ctl->cluster;
    cluster_refresh(cluster);
    if (hooks->site_generation == cluster->generation && clock_steady_ms() < hooks->site_expires_ms)
        return;
    hooks->site_generation = cluster->generation;
    hooks->site_expires_ms = clock_steady_ms() + site_lifetime_ms;
    AUTO(buf) struct buf message = { 0 };
    link_begin(&message, "site");
    json_open(&message, "queues", '[');
    VEC_EACH(queue, &cluster->queues) {
        AUTO(queue_view) struct queue_view view = { 0 };
        queue_view_fill(&view, cluster, queue);
        record_put_chosen(&message, NULL, &queue_view_type, &view, RECORD_ALL);
    }
    json_close(&message, ']');
    json_open(&message, "reservations", '[');
    VEC_EACH(reservation, &cluster->reservations)
        if (reservation->end_ms > controller_now_ms(hooks->ctl))
            put_reservation(&message, cluster, reservation);
    json_close(&message, ']');
    link_send(hooks->link, &message);
}

static void ask(struct hooks *hooks, const struct question *question)
{
    send_site_if_old(hooks);
    if (hooks->reads_jobs) {
        AUTO(buf) struct buf message = { 0 };
        link_begin(&message, "jobs");
        hook_jobs_put(&message, hooks->ctl, question->user);
        link_send(hooks->link, &message);
    }
    link_send(hooks->link, &question->message);
}

static void ask_more(struct hooks *hooks)
{
    if (!hooks->questions || hooks->ctl->closing)
        return;
    if (!hooks->link)
        start_worker(hooks);
    size_t most = hooks->reads_jobs ? 1 : most_asked_at_once;
    for (; hooks->is_ready && hooks->unasked && hooks->asked_count < most; hooks->asked_count++) {
        ask(hooks, hooks->unasked);
        hooks->unasked = hooks->unasked->next;
    }
    if (!trigger_is_set(hooks->deadline))
        trigger_after(hooks->deadline, patience_ms);
}

bool hooks_are_set(const struct controller *ctl)
{
    return ctl->revision->hook;
}

void hooks_call(struct controller *ctl, const struct caller *caller, const struct job *current,
                const json_t *job, hooks_done *done, void *context)
{
    if (!ctl->hooks) {
        ctl->hooks = NEW(struct hooks);
        *ctl->hooks =
            (struct hooks){ ctl, .deadline = trigger_new(ctl->loop, on_deadline, ctl->hooks) };
    }
    struct question *question = NEW(struct question);
    const char *user = current ? current->submission->user : caller->user;
    *question = (struct question){ .user = xstrdup(user), json_copy((json_t *)job), done, context };
    struct buf *message = &question->message;
    link_begin(message, "question");
    const struct applicant owner = cluster_applicant(ctl->cluster, user);
    const struct config *config = ctl->cluster->config;
    json_put_text(message, "user", user);
    /* Until there are accounts, everyone is in Slurm's "root", as sacctmgr shows. */
    const char *fallback = config->sections[SECTION_ACCOUNT] ? NULL : "root";
    json_put_text(message, "default_account", default_account(config, owner) ?: fallback);
    json_put_text(message, "caller", caller->user);
    json_put_list(message, "groups", &owner.groups);
    json_put_value(message, "job", job);
    if (current) {
        const struct request request = job_request(current);
        const struct program program = job_program(current);
        json_open(message, "current", '{');
        json_put_int(message, "id", current->id);
        record_put_members(message, &request_type, &request);
        record_put_members(message, &program_type, &program);
        record_put_members(message, &submission_type, current->submission);
        jobs_put_payload(message, ctl, current->submission);
        json_close(message, '}');
        hook_jobs_put_standing(message, current);
    }
    DL_APPEND(ctl->hooks->questions, question);
    ctl->hooks->unasked = ctl->hooks->unasked ?: question;
    ask_more(ctl->hooks);
}

void hooks_reload(struct controller *ctl)
{
    if (!ctl->hooks)
        return;
    stop_worker(ctl->hooks);
    ask_more(ctl->hooks);
}

void hooks_stop(struct controller *ctl)
{
    AUTO(free) struct hooks *hooks = TAKE(ctl->hooks);
    if (!hooks)
        return;
    stop_worker(hooks);
    while (hooks->questions)
        finish_first(hooks, -EAGAIN, NULL, error_of(controller_stopping));
    trigger_free(hooks->deadline);
}
