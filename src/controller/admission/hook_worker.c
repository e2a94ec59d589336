#include "controller/admission/hook_worker.h"

#include <arpa/inet.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error_json.h"
#include "base/file.h"
#include "net/link.h"

/* Looking an account up can cost more than all the rest of a call. */
static const int64_t accounts_lifetime_ms = 5000;

struct hook_worker {
    struct hook *hook; /* NULL if it could not be loaded, for this reason: */
    struct error load_error;
    json_t *site, *jobs;
    json_t *accounts; /* a `uid` and a `gid` by name */
    int64_t accounts_expire_ms;
};

int hook_worker_check(const struct hook_source *source)
{
    AUTO(hook) struct hook *hook = NULL;
    struct error err;
    if (hook_new(source, &hook, &err) == 0)
        return 0;
    dprintf(STDOUT_FILENO, "%s", err.message);
    return 1;
}

static void send_message(struct buf *message)
{
    AUTO(buf) struct buf framed = { 0 };
    json_close(message, '}');
    buf_put(&framed, &(uint32_t){ htonl((uint32_t)message->length) }, sizeof(uint32_t));
    buf_put(&framed, message->data, message->length);
    if (fd_write_all(STDOUT_FILENO, framed.data, framed.length) < 0)
        _exit(0);
}

/* NULL once the controller has gone. */
static json_t *receive_message(FILE *input)
{
    uint32_t header;
    if (fread(&header, sizeof header, 1, input) != 1)
        return NULL;
    size_t length = ntohl(header);
    AUTO(free) char *data = xcalloc(length, 1);
    json_t *message = NULL;
    if (fread(data, length, 1, input) != 1 ||
        json_parse_object(data, length, &message, &(struct error){ 0 }) < 0)
        return NULL;
    return message;
}

static json_t *find_account(struct hook_worker *worker, const char *name)
{
    json_t *known = json_object_get(worker->accounts, name);
    if (known)
        return known;
    const struct passwd *account = getpwnam(name);
    known = json_pack("{sIsI}", "uid", (json_int_t)(account ? account->pw_uid : NONE), "gid",
                      (json_int_t)(account ? account->pw_gid : NONE));
    json_object_set_new_nocheck(worker->accounts, name, known);
    return known;
}

static void add_account(struct hook_worker *worker, json_t *standing)
{
    AUTO(free) char *user = json_dup_text(standing, "user");
    if (user)
        json_object_update(standing, find_account(worker, user));
}

static void put_changes(struct buf *out, json_t *before, json_t *after)
{
    const char *key;
    json_t *value;
    json_open(out, "changed", '{');
    json_object_foreach(after, key, value)
        if (value != json_object_get(before, key))
            json_put_value(out, key, value);
    json_close(out, '}');
    json_open(out, "removed", '[');
    json_object_foreach(before, key, value)
        if (!json_object_get(after, key))
            json_put_text(out, NULL, key);
    json_close(out, ']');
}

static void answer_question(struct hook_worker *worker, json_t *question)
{
    if (clock_steady_ms() >= worker->accounts_expire_ms) {
        json_object_clear(worker->accounts);
        worker->accounts_expire_ms = clock_steady_ms() + accounts_lifetime_ms;
    }
    AUTO(free) char *user = json_dup_text(question, "user"),
                    *caller = json_dup_text(question, "caller");
    AUTO(json) json_t *job = json_copy(json_object_get(question, "job"));
    struct hook_call call = {
        .user = user,
        .caller = caller,
        .uid = json_get_int(find_account(worker, user), "uid"),
        .gid = json_get_int(find_account(worker, user), "gid"),
        .caller_uid = json_get_int(find_account(worker, caller), "uid"),
        .queues = json_object_get(worker->site, "queues"),
        .current = json_object_get(question, "current"),
        .job = job,
        .default_account = json_get_string(question, "default_account"),
        .reservations = json_object_get(worker->site, "reservations"),
        .standing = json_object_get(question, "standing"),
        .jobs = json_object_get(worker->jobs, "jobs"),
    };
    json_read_list(json_object_get(question, "groups"), &call.groups);
    add_account(worker, json_object_get(question, "standing"));
    JSON_EACH(other, call.jobs)
        add_account(worker, json_object_get(other, "standing"));
    if (json_get_bool(worker->jobs, "is_partial"))
        strv_add(&call.log, "slurm.jobs lacks some jobs, since the queue is too long for it");

    struct error err = worker->load_error;
    int rc = worker->hook ? hook_run(worker->hook, &call, &err) : -EFAULT;
    if (worker->hook)
        hook_take_log(worker->hook, &call.log);
    AUTO(buf) struct buf answer = { 0 };
    link_begin(&answer, "answer");
    json_put_int(&answer, "rc", rc);
    if (rc < 0)
        error_put_members(&answer, &err, rc);
    put_changes(&answer, json_object_get(question, "job"), job);
    json_put_list(&answer, "messages", &call.messages);
    json_put_list(&answer, "log", &call.log);
    send_message(&answer);
    strv_cleanup(&call.messages);
    strv_cleanup(&call.log);
    strv_cleanup(&call.groups);
}

static void say_ready(struct hook *hook)
{
    AUTO(buf) struct buf message = { 0 };
    AUTO(strv) struct strv log = { 0 };
    if (hook)
        hook_take_log(hook, &log);
    link_begin(&message, "ready");
    json_put_bool(&message, "reads_jobs", hook && hook_reads_jobs(hook));
    json_put_list(&message, "log", &log);
    send_message(&message);
}

void hook_worker_run(const struct hook_source *source)
{
    struct hook_worker worker = { .accounts = json_object() };
    /* If this fails, each question is answered with the error. */
    hook_new(source, &worker.hook, &worker.load_error);
    say_ready(worker.hook);
    FILE *input = fdopen(STDIN_FILENO, "r");
    for (json_t *message; input && (message = receive_message(input));) {
        const char *type = json_get_string(message, "type");
        if (str_equal(type, "question")) {
            answer_question(&worker, message);
            json_decref(message);
            continue;
        }
        json_t **latest = str_equal(type, "site") ? &worker.site : &worker.jobs;
        json_decref(*latest);
        *latest = message;
    }
    _exit(0);
}
