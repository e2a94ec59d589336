/* A hook's top level runs once, and its variables last from call to call. It runs again, in a new
 * Lua state, after a call has reached a limit. */
#include "hook/hook.h"

#include "base/text.h"
#include "hook/review.h"
#include "model/hook/files.h"
#include "model/job.h"

#define RECORD struct hook_extras
struct hook_extras {
    bool hold;
};
static const struct member extra_members[] = { { MEMBER("hold", FLAG, hold) }, { 0 } };
static const struct record_type extras_type = { sizeof(RECORD), extra_members };

static const struct record_type *const job_types[] = {
    &request_type, &program_type, &payload_type, &submission_type, &extras_type, NULL,
};

static void review_cleanup(struct review *review)
{
    json_decref(review->before);
    json_decref(review->after);
    json_decref(review->draft);
    json_decref(review->held);
    request_cleanup(&review->request);
}

/* Raw, since a file that forbids undeclared globals would raise an error for a missing one. */
static bool push_function(lua_State *lua, const char *name)
{
    lua_pushglobaltable(lua);
    lua_pushstring(lua, name);
    return lua_rawget(lua, -2) == LUA_TFUNCTION;
}

/* Returns whether it is Slurm's. That comes first: such a file may have a helper called submit. */
static bool push_submit_function(lua_State *lua)
{
    if (push_function(lua, "slurm_job_submit"))
        return true;
    if (!push_function(lua, "submit"))
        luaL_error(lua, "the file defines no function submit or slurm_job_submit");
    return false;
}

static int run_top_level(lua_State *lua)
{
    const struct review *review = sandbox_data(lua);
    native_open(lua);
    files_open_library(lua);
    posix_open(lua);
    slurm_open(lua);
    if (review->hook->style.is_slurm)
        lua51_open(lua);
    if (!review_compile(lua, review->hook->text, SANDBOX_CHUNK))
        return lua_error(lua);
    lua_call(lua, 0, 0);
    push_submit_function(lua);
    return 0;
}

static int run_hook(lua_State *lua)
{
    struct review *review = sandbox_data(lua);
    bool is_slurm = push_submit_function(lua);
    int entry = lua_gettop(lua);
    if (is_slurm && review->call->current && push_function(lua, "slurm_job_modify")) {
        slurm_modify(lua, review);
        return 0;
    }
    lua_settop(lua, entry);
    if (is_slurm)
        slurm_submit(lua, review);
    else
        native_submit(lua, review);
    return 0;
}

static int load_unless_ready(struct hook *hook, struct error *err)
{
    if (hook->sandbox && sandbox_can_run(hook->sandbox))
        return 0;
    if (hook->sandbox)
        strv_add(&hook->log, "it has reached a limit, so it starts afresh and loses its variables");
    sandbox_free(hook->sandbox);
    hook->sandbox = sandbox_new(hook->name);
    AUTO(review) struct review review = { .hook = hook, .err = err };
    int rc = sandbox_run(hook->sandbox, run_top_level, &review, err);
    if (rc < 0)
        sandbox_free(TAKE(hook->sandbox));
    return rc;
}

static void survey(struct hook *hook)
{
    slurm_style_survey(&hook->style, hook->text);
    const char *path;
    json_t *value;
    json_object_foreach(json_object_get(hook->files, "files"), path, value) {
        AUTO(buf) struct buf text = { 0 };
        if (hook_file_is_lua(path) && json_read_text(value, &text))
            slurm_style_survey(&hook->style, buf_text(&text));
    }
}

int hook_new(const struct hook_source *source, struct hook **ret, struct error *err)
{
    if (strlen(source->text) > MAX_HOOK_BYTES)
        return fail(err, -E2BIG, "%s: a hook can be at most %s long", source->name,
                    format_size(MAX_HOOK_BYTES).text);
    AUTO(buf) struct buf clean = { 0 };
    buf_puts(&clean, source->text);
    int rc = text_clean(&clean, err);
    if (rc < 0)
        return fail_wrap(err, rc, "%s", source->name);

    AUTO(hook) struct hook *hook = NEW(struct hook);
    *hook = (struct hook){ xstrdup(source->name), buf_take(&clean), .config = source->config };
    if (source->files)
        TRY(json_parse_object(source->files, strlen(source->files), &hook->files, err));
    survey(hook);
    TRY(load_unless_ready(hook, err));
    *ret = TAKE(hook);
    return 0;
}

void hook_free(struct hook *hook)
{
    if (!hook)
        return;
    sandbox_free(hook->sandbox);
    free(hook->name);
    free(hook->text);
    json_decref(hook->files);
    strv_cleanup(&hook->log);
    free(hook);
}

bool hook_reads_jobs(const struct hook *hook)
{
    return hook->style.is_slurm && hook->style.reads_jobs;
}

void hook_take_log(struct hook *hook, struct strv *log)
{
    strv_add_all(log, hook->log.items, hook->log.count);
    strv_cleanup(&hook->log);
}

/* The members that the hook changed, with null for those that it removed. */
static json_t *find_edits(const struct review *review)
{
    json_t *edits = json_object(), *value;
    const char *key;
    json_object_foreach(review->before, key, value)
        if (!json_has(review->after, key) && !json_is_null(value))
            json_object_set(edits, key, json_null());
    json_object_foreach(review->after, key, value)
        if (!value_same(value, json_object_get(review->before, key)))
            json_object_set_nocheck(edits, key, value);
    return edits;
}

static int check_edits(const json_t *edits, struct error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)edits, key, value) {
        const struct record_type *const *type = job_types;
        while (*type && !record_member(*type, key))
            type++;
        if (!*type) {
            error_set(err, "unknown member '%.80s'", key);
            return record_suggest(job_types, key, err);
        }
    }
    for (const struct record_type *const *type = job_types; *type; type++) {
        AUTO(free) void *record = xcalloc(1, (*type)->size);
        int rc = record_read(*type, record, edits, err);
        record_clear(*type, record);
        TRY(rc);
    }
    return 0;
}

static void apply_edit(struct review *review, const char *key, json_t *value)
{
    struct hook_call *call = review->call;
    if (call->current && !record_member(&request_type, key)) {
        AUTO(free) char *note = xasprintf("ignored a write to %s: an update cannot change it", key);
        review_say(review, TO_LOG, note);
    } else if (value_same(value, json_object_get(call->current, key))) {
        json_object_del(call->job, key);
    } else {
        json_object_set(call->job, key, value);
    }
}

static int run_once(struct hook *hook, struct hook_call *call, struct error *err)
{
    AUTO(review) struct review review = { .hook = hook, .call = call, .err = err };
    review.before = value_merge(call->current, call->job);
    if (call->current)
        json_object_del(review.before, "id");
    TRY(record_read(&request_type, &review.request, review.before, err));
    TRY(load_unless_ready(hook, err));
    TRY(sandbox_run(hook->sandbox, run_hook, &review, err));

    AUTO(json) json_t *edits = find_edits(&review);
    if (check_edits(edits, err) < 0)
        return fail_wrap(err, -EFAULT, "%s: bad rewrite of the job", hook->name);
    const char *key;
    json_t *value;
    json_object_foreach(edits, key, value)
        apply_edit(&review, key, value);
    return 0;
}

/* What the hook would let the job have if it asked for `bytes` of memory from the start. What it
 * says meanwhile is about a job that nobody submitted, and is dropped. */
static int try_memory(struct hook *hook, const struct hook_call *call, json_t *body, int64_t *bytes,
                      struct error *err)
{
    struct hook_call trial = *call;
    trial.job = body;
    trial.messages = trial.log = (struct strv){ 0 };
    json_object_set_new(body, "memory_bytes", json_integer(*bytes));
    json_object_set_new(body, "memory_per_cpu_bytes", json_null());
    int rc = run_once(hook, &trial, err);
    strv_cleanup(&trial.messages);
    strv_cleanup(&trial.log);
    TRY(rc);
    AUTO(json) json_t *allowed = value_merge(call->current, body);
    *bytes = MIN(*bytes, json_get_int(allowed, "memory_bytes") ?: *bytes);
    return 0;
}

/* Memory grows without the hook being asked, so it is asked now about the most that there may be.
 */
int hook_run(struct hook *hook, struct hook_call *call, struct error *err)
{
    AUTO(json) json_t *body = json_copy(call->job);
    TRY(run_once(hook, call, err));
    AUTO(json) json_t *job = value_merge(call->current, call->job);
    int64_t bound_bytes = json_get_int(job, "max_memory_bytes");
    bool is_news = json_has(call->job, "max_memory_bytes") || json_has(call->job, "next_memory") ||
                   json_has(call->job, "queues");
    if (!is_news || (!bound_bytes && !json_has(job, "next_memory")))
        return 0;
    const int64_t most_bytes = bound_bytes ?: 1024 * TIB;
    int64_t bytes = most_bytes;
    int rc = try_memory(hook, call, body, &bytes, err);
    if (!bound_bytes && (rc == -EPERM || bytes < most_bytes)) {
        strv_add(&call->messages, "this site limits memory, so the request grows only if you say "
                                  "how far, with retry_request_memory_max or --max-memory");
        json_object_set_new(call->job, "next_memory", json_null());
        return 0;
    }
    if (rc == -EPERM)
        return fail_wrap(err, rc, "once its memory has grown to %s", format_size(bytes).text);
    TRY(rc);
    if (bytes < most_bytes)
        json_object_set_new(call->job, "max_memory_bytes",
                            json_integer(MAX(bytes, json_get_int(job, "memory_bytes"))));
    return 0;
}
