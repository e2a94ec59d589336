/* Slurm's form: slurm_job_submit() and slurm_job_modify(), and their arguments.
 *
 * job_desc translates each field as it is read or written, so that what the hook does not write is
 * never translated back, and loses nothing. */
#include "hook/slurm.h"

/* job_desc and job_ptr are userdata that hold a struct desc. Their one user value is the table of
 * the environment, once it has been read: the hook changes that in place. */
static struct desc *desc_of(lua_State *lua)
{
    return lua_touserdata(lua, 1);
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
    if (is_environment && lua_getiuservalue(lua, 1, 1) == LUA_TTABLE)
        return 1;
    hold(review, desc_get(desc_of(lua), name));
    value_push(lua, review->held);
    if (str_equal(name, "argv") && lua_istable(lua, -1))
        count_from_zero(lua);
    if (is_environment) {
        lua_pushvalue(lua, -1);
        lua_setiuservalue(lua, 1, 1);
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
    store(lua, desc_of(lua), name);
    if (str_equal(name, "environment"))
        lua_setiuservalue(lua, 1, 1);
    return 0;
}

static int write_nothing(lua_State *lua)
{
    log_ignored(sandbox_data(lua), "job_ptr", luaL_checkstring(lua, 2), "it can only be read");
    return 0;
}

static void push_desc(lua_State *lua, struct desc desc, lua_CFunction write)
{
    struct desc *pushed = lua_newuserdatauv(lua, sizeof desc, 1);
    *pushed = desc;
    lua_createtable(lua, 0, 3);
    luaL_setfuncs(lua, (luaL_Reg[]){ { "__index", read_field }, { "__newindex", write }, { 0 } },
                  0);
    /* Hidden, so that those two can be called on nothing else. */
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    lua_setmetatable(lua, -2);
}

static const struct {
    const char *name, *member;
    int64_t unit;
    uint64_t unset;
} partition_numbers[] = {
    { "default_time", "default_time_s", MINUTE_S, NO_VAL },
    { "max_time", "max_time_s", MINUTE_S, INFINITE },
    { "max_nodes", "max_nodes", 1, INFINITE },
    { "min_nodes", "min_nodes", 1 },
    { "total_cpus", "cpus", 1 },
    { "total_nodes", "node_count", 1 },
};

static void push_partition(lua_State *lua, const json_t *queue)
{
    lua_createtable(lua, 0, COUNT_OF(partition_numbers) + 3);
    for (size_t i = 0; i < COUNT_OF(partition_numbers); i++) {
        int64_t value = json_get_int(queue, partition_numbers[i].member);
        int64_t unit = partition_numbers[i].unit, unset = (int64_t)partition_numbers[i].unset;
        lua_pushinteger(lua, value > 0 ? (value - 1) / unit + 1 : unset);
        lua_setfield(lua, -2, partition_numbers[i].name);
    }
    lua_pushinteger(lua, json_get_bool(queue, "default"));
    lua_setfield(lua, -2, "flag_default");
    lua_pushstring(lua, json_get_string(queue, "nodes"));
    lua_setfield(lua, -2, "nodes");
    lua_pushstring(lua, json_get_string(queue, "name"));
    lua_setfield(lua, -2, "name");
}

/* Both entry functions end in these two arguments. */
static void push_partitions_and_uid(lua_State *lua, const struct hook_call *call)
{
    lua_newtable(lua);
    JSON_EACH(queue, call->queues) {
        push_partition(lua, queue);
        lua_setfield(lua, -2, json_get_string(queue, "name") ?: "");
    }
    lua_pushinteger(lua, call->caller_uid == NONE ? (lua_Integer)NO_VAL : call->caller_uid);
}

/* Calls the function under `count` arguments, of which job_desc is the first. */
static void call_entry(lua_State *lua, struct review *review, int count)
{
    int desc_at = lua_gettop(lua) - count;
    lua_pushvalue(lua, desc_at + 1);
    lua_insert(lua, desc_at);
    lua_call(lua, count, 1);
    slurm_check_code(lua, review);
    if (lua_getiuservalue(lua, desc_at, 1) == LUA_TTABLE)
        store(lua, lua_touserdata(lua, desc_at), "environment");
}

void slurm_submit(lua_State *lua, struct review *review)
{
    review->after = json_copy(review->before);
    push_desc(lua, (struct desc){ review, review->after }, write_field);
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
    push_desc(lua, (struct desc){ review, changes, .partial = true }, write_field);
    push_desc(lua, (struct desc){ review, job }, write_nothing);
    push_partitions_and_uid(lua, review->call);
    call_entry(lua, review, 4);
    review->after = value_merge(review->call->current, changes);
    json_object_del(review->after, "id");
}
