/* Slurm's form: slurm_job_submit() and slurm_job_modify(), and their arguments.
 *
 * job_desc translates each field as it is read or written, so that what the hook does not write is
 * never translated back, and loses nothing. */
#include "hook/slurm.h"

/* job_desc and job_ptr are empty tables, as in Slurm. The upvalue of their metamethods is a
 * userdata that holds this. Its one user value is the table of the environment, once that has been
 * read: the hook changes it in place. */
struct held_desc {
    struct desc desc;
    int64_t run_number;
};

#define HELD_DESC lua_upvalueindex(1)

static struct desc *desc_of(lua_State *lua)
{
    struct held_desc *held = lua_touserdata(lua, HELD_DESC);
    if (held->run_number != sandbox_run_number(lua))
        luaL_error(lua, "this job was kept from an earlier call; keep its fields instead");
    return &held->desc;
}

static void hold(struct review *review, json_t *value)
{
    json_decref(review->held);
    review->held = value;
}

static void count_from_zero(lua_State *lua)
{
    for (lua_Integer i = 0, count = (lua_Integer)lua_rawlen(lua, -1); i <= count; i++) {
        lua_rawgeti(lua, -1, i + 1);
        lua_rawseti(lua, -2, i);
    }
}

static int read_field(lua_State *lua)
{
    struct review *review = sandbox_data(lua);
    const char *name = luaL_checkstring(lua, 2);
    bool is_environment = str_equal(name, "environment");
    if (is_environment && lua_getiuservalue(lua, HELD_DESC, 1) == LUA_TTABLE)
        return 1;
    hold(review, desc_get(desc_of(lua), name));
    value_push(lua, review->held);
    if (str_equal(name, "argv") && lua_istable(lua, -1) && !desc_of(lua)->standing)
        count_from_zero(lua);
    if (is_environment) {
        lua_pushvalue(lua, -1);
        lua_setiuservalue(lua, HELD_DESC, 1);
    }
    return 1;
}

static void log_ignored(struct review *review, const char *object, const char *name,
                        const char *reason)
{
    AUTO(free) char *note = xasprintf("ignored a write to %s.%.80s: %s", object, name, reason);
    review_say(review, TO_LOG, note);
}

/* Writes the value on top of the stack. */
static void store(lua_State *lua, struct desc *desc, const char *name)
{
    struct review *review = sandbox_data(lua);
    hold(review, NULL);
    int rc = value_read(lua, NULL, &review->held, review->err);
    if (rc == 0)
        rc = desc_set(desc, name, review->held, review->err);
    if (rc == -ENOTSUP) {
        log_ignored(review, "job_desc", name, review->err->message);
    } else if (rc < 0) {
        error_prefix(review->err, "job_desc.%.80s", name);
        sandbox_fail(lua);
    }
}

static int write_field(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 2);
    lua_settop(lua, 3);
    store(lua, desc_of(lua), name);
    if (str_equal(name, "environment"))
        lua_setiuservalue(lua, HELD_DESC, 1);
    return 0;
}

static int write_nothing(lua_State *lua)
{
    log_ignored(sandbox_data(lua), "job_ptr", luaL_checkstring(lua, 2), "it can only be read");
    return 0;
}

/* Pushes the table, and then its userdata. */
static void push_desc(lua_State *lua, struct desc desc, lua_CFunction write)
{
    lua_newtable(lua);
    struct held_desc *held = lua_newuserdatauv(lua, sizeof *held, 1);
    *held = (struct held_desc){ desc, sandbox_run_number(lua) };
    lua_createtable(lua, 0, 2);
    lua_pushvalue(lua, -2);
    luaL_setfuncs(lua, (luaL_Reg[]){ { "__index", read_field }, { "__newindex", write }, { 0 } },
                  1);
    lua_setmetatable(lua, -3);
}

static void push_record(lua_State *lua, const json_t *job, const json_t *standing)
{
    push_desc(lua, (struct desc){ sandbox_data(lua), (json_t *)job, .standing = standing },
              write_nothing);
    lua_pop(lua, 1);
}

void slurm_push_jobs(lua_State *lua, const json_t *jobs)
{
    lua_createtable(lua, 0, (int)json_array_size(jobs));
    JSON_EACH(job, jobs) {
        const json_t *standing = json_object_get(job, "standing");
        lua_pushfstring(lua, "%I", (lua_Integer)json_get_int(standing, "id"));
        push_record(lua, job, standing);
        lua_rawset(lua, -3);
    }
}

/* Both entry functions end in these two arguments. */
static void push_partitions_and_uid(lua_State *lua, const struct hook_call *call)
{
    slurm_push_partitions(lua);
    lua_pushinteger(lua, call->caller_uid == NONE ? (lua_Integer)NO_VAL : call->caller_uid);
}

/* Pushes job_desc, and puts its userdata under the entry function. */
static void push_job_desc(lua_State *lua, struct desc desc)
{
    push_desc(lua, desc, write_field);
    lua_insert(lua, -3);
}

static void call_entry(lua_State *lua, struct review *review, int argument_count)
{
    int held_at = lua_gettop(lua) - argument_count - 1;
    slurm_forget_lists(lua);
    lua_call(lua, argument_count, 1);
    slurm_check_code(lua, review);
    struct held_desc *held = lua_touserdata(lua, held_at);
    if (lua_getiuservalue(lua, held_at, 1) == LUA_TTABLE)
        store(lua, &held->desc, "environment");
}

void slurm_submit(lua_State *lua, struct review *review)
{
    review->after = json_copy(review->before);
    push_job_desc(lua, (struct desc){ review, review->after });
    push_partitions_and_uid(lua, review->call);
    call_entry(lua, review, 3);
}

/* A job that Slurm has accepted always names its partition. */
static json_t *accepted_job(const struct review *review)
{
    json_t *job = json_copy((json_t *)review->call->current);
    const char *queue = json_get_string(review_default_queue(review), "name");
    if (queue && !json_array_size(json_object_get(job, "queues")))
        json_object_set_new(job, "queues", json_pack("[s]", queue));
    return job;
}

void slurm_modify(lua_State *lua, struct review *review)
{
    json_t *changes = json_copy(review->call->job), *job = accepted_job(review);
    review->draft = json_pack("[oo]", changes, job);
    push_job_desc(lua, (struct desc){ review, changes, .partial = true });
    push_record(lua, job, review->call->standing ?: job);
    push_partitions_and_uid(lua, review->call);
    call_entry(lua, review, 4);
    review->after = value_merge(review->call->current, changes);
    json_object_del(review->after, "id");
}
