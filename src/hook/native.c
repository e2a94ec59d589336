/* berth's own form: submit(job, context). There is no second function for updates, so there is no
 * way to write a rule that holds at submission only by oversight. */
#include "hook/review.h"

/* One argument is taken as it stands, so that a '%' in a job's name cannot break a message. */
static const char *message_of(lua_State *lua)
{
    luaL_checkany(lua, 1);
    return lua_gettop(lua) > 1 ? review_format(lua) : luaL_tolstring(lua, 1, NULL);
}

static int call_refuse(lua_State *lua)
{
    struct review *review = sandbox_data(lua);
    if (!review->call)
        return luaL_error(lua, "refuse() was called with no job to refuse");
    const char *reason = lua_gettop(lua) ? message_of(lua) : "";
    error_set(review->err, "%.512s", *reason ? reason : "the submit hook refused the job");
    sandbox_stop(lua, -EPERM);
}

static int call_tell(lua_State *lua)
{
    review_say(sandbox_data(lua), TO_SUBMITTER, message_of(lua));
    return 0;
}

static int call_log(lua_State *lua)
{
    review_say(sandbox_data(lua), TO_LOG, message_of(lua));
    return 0;
}

static int call_print(lua_State *lua)
{
    int count = lua_gettop(lua);
    luaL_Buffer line;
    luaL_buffinit(lua, &line);
    for (int i = 1; i <= count; i++) {
        luaL_addstring(&line, i > 1 ? " " : "");
        luaL_tolstring(lua, i, NULL);
        luaL_addvalue(&line);
    }
    luaL_pushresult(&line);
    review_say(sandbox_data(lua), TO_LOG, lua_tostring(lua, -1));
    return 0;
}

void native_open(lua_State *lua)
{
    lua_register(lua, "refuse", call_refuse);
    lua_register(lua, "tell", call_tell);
    lua_register(lua, "log", call_log);
    lua_register(lua, "print", call_print);
}

static void put_text(lua_State *lua, const char *key, const char *text)
{
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, key);
}

static void put_count(lua_State *lua, const char *key, int64_t count)
{
    if (count == NONE)
        return;
    lua_pushinteger(lua, count);
    lua_setfield(lua, -2, key);
}

static void put_totals(lua_State *lua, const struct request *request)
{
    int64_t gpus_milli = request_min_gpus_milli(request);
    if (gpus_milli % WHOLE_GPU)
        lua_pushnumber(lua, (lua_Number)gpus_milli / WHOLE_GPU);
    else
        lua_pushinteger(lua, gpus_milli / WHOLE_GPU);
    lua_setfield(lua, -2, "gpus");
    put_count(lua, "cpus", request_min_cpus(request));
    put_count(lua, "nodes", request_min_nodes(request));
}

static void put_queues(lua_State *lua, const struct review *review)
{
    lua_newtable(lua);
    JSON_EACH(queue, review->call->queues) {
        value_push(lua, queue);
        lua_setfield(lua, -2, json_get_string(queue, "name") ?: "");
    }
    lua_setfield(lua, -2, "queues");
    put_text(lua, "default_queue", json_get_string(review_default_queue(review), "name"));
}

static void push_context(lua_State *lua, const struct review *review)
{
    const struct hook_call *call = review->call;
    lua_newtable(lua);
    put_text(lua, "user", call->user);
    put_count(lua, "uid", call->uid);
    put_count(lua, "gid", call->gid);
    put_text(lua, "caller", call->caller);
    put_count(lua, "caller_uid", call->caller_uid);
    put_totals(lua, &review->request);
    put_queues(lua, review);
    value_push(lua, call->current);
    lua_setfield(lua, -2, "previous");
}

/* `return false` and `return nil, "why"` are meant as refusals, and must not let the job in. */
static void check_results(lua_State *lua)
{
    bool assents = lua_isnil(lua, -2) || (lua_isboolean(lua, -2) && lua_toboolean(lua, -2));
    if (!(assents || lua_rawequal(lua, -2, -3)) || !lua_isnil(lua, -1))
        luaL_error(lua, "submit() returned a value; change `job` in place, or call refuse()");
    lua_pop(lua, 2);
}

static int read_job(lua_State *lua, struct review *review)
{
    TRY(value_read(lua, review->before, &review->after, review->err));
    if (!json_is_object(review->after))
        return fail(review->err, -EINVAL, "its members must have names");
    /* {} reads as a list, and this is the one member for which it is not. */
    const json_t *data = json_object_get(review->after, "dialect_data");
    if (json_is_array(data) && !json_array_size(data))
        json_object_del(review->after, "dialect_data");
    return 0;
}

void native_submit(lua_State *lua, struct review *review)
{
    value_push(lua, review->before);
    lua_insert(lua, -2);
    lua_pushvalue(lua, -2);
    push_context(lua, review);
    lua_call(lua, 2, 2);
    check_results(lua);
    if (read_job(lua, review) < 0) {
        error_prefix(review->err, "bad rewrite of the job");
        sandbox_fail(lua);
    }
}
