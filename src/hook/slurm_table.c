/* The global `slurm`: constants, result codes and functions. */
#include "dialect/slurm/values.h"
#include "hook/slurm.h"

enum { SUCCESS = 0, ERROR = -1 };

static const struct {
    const char *name;
    uint64_t value;
} constants[] = {
    { "NO_VAL16", NO_VAL16 },
    { "NO_VAL", NO_VAL },
    { "NO_VAL64", NO_VAL64 },
    { "INFINITE16", UINT16_MAX },
    { "INFINITE", INFINITE },
    { "INFINITE64", UINT64_MAX },
    { "NICE_OFFSET", NICE_OFFSET },
    { "MEM_PER_CPU", MEM_PER_CPU },
    { "JOB_SHARED_NONE", 0 },
    { "JOB_SHARED_OK", 1 },
    { "JOB_SHARED_USER", 2 },
    { "JOB_SHARED_MCS", 3 },
    { "NO_VAL8", 0xfe },
    { "ALLOC_SID_ADMIN_HOLD", 1 },
    { "ALLOC_SID_USER_HOLD", 2 },
    { "MAIL_JOB_BEGIN", BIT(0) },
    { "MAIL_JOB_END", BIT(1) },
    { "MAIL_JOB_FAIL", BIT(2) },
    { "MAIL_JOB_REQUEUE", BIT(3) },
    { "MAIL_JOB_TIME100", BIT(4) },
    { "MAIL_JOB_TIME90", BIT(5) },
    { "MAIL_JOB_TIME890", BIT(5) },
    { "MAIL_JOB_TIME80", BIT(6) },
    { "MAIL_JOB_TIME50", BIT(7) },
    { "MAIL_JOB_STAGE_OUT", BIT(8) },
    { "MAIL_INVALID_DEPEND", BIT(10) },
    { "SHARED_FORCE", BIT(15) },
    { "KILL_INV_DEP", BIT(0) },
    { "NO_KILL_INV_DEP", BIT(1) },
    { "GRES_ENFORCE_BIND", BIT(4) },
    { "SPREAD_JOB", BIT(8) },
    { "USE_MIN_NODES", BIT(9) },
    { "GRES_DISABLE_BIND", BIT(19) },
    { "GRES_ONE_TASK_PER_SHARING", BIT(38) },
    { "GRES_MULT_TASKS_PER_SHARING", BIT(39) },
    { "GRES_ALLOW_TASK_SHARING", BIT(40) },
    { "STEPMGR_ENABLED", BIT(41) },
    { "SPREAD_SEGMENTS", BIT(43) },
    { "CONSOLIDATE_SEGMENTS", BIT(44) },
    { "EXPEDITED_REQUEUE", BIT(45) },
};

static const struct code {
    const char *name;
    int number;
    const char *subject; /* what of the job is refused */
} codes[] = {
    { "SUCCESS", SUCCESS },
    { "ERROR", ERROR },
    { "FAILURE", ERROR },
    { "ESLURM_INVALID_PARTITION_NAME", 2000, "queue" },
    { "ESLURM_DEFAULT_PARTITION_NOT_SET", 2001, "lack of a queue" },
    { "ESLURM_ACCESS_DENIED", 2002, "user" },
    { "ESLURM_TOO_MANY_REQUESTED_CPUS", 2005, "number of CPUs" },
    { "ESLURM_INVALID_NODE_COUNT", 2006, "number of nodes" },
    { "ESLURM_JOB_MISSING_SIZE_SPECIFICATION", 2008, "size" },
    { "ESLURM_JOB_SCRIPT_MISSING", 2009, "lack of a script" },
    { "ESLURM_USER_ID_MISSING", 2010, "user" },
    { "ESLURM_PATHNAME_TOO_LONG", 2012, "paths or arguments" },
    { "ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE", 2014, "choice of nodes" },
    { "ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE", 2015, "use of its queue" },
    { "ESLURM_INVALID_NODE_NAME", 2018, "list of nodes" },
    { "ESLURM_BAD_TASK_COUNT", 2025, "number of processes" },
    { "ESLURM_INVALID_FEATURE", 2029, "features" },
    { "ESLURM_NOT_SUPPORTED", 2036, "options" },
    { "ESLURM_DISABLED", 2037, "options" },
    { "ESLURM_DEPENDENCY", 2038, "dependencies" },
    { "ESLURM_BATCH_ONLY", 2039, "lack of a script" },
    { "ESLURM_INVALID_TASK_MEMORY", 2044, "memory" },
    { "ESLURM_INVALID_ACCOUNT", 2045, "account" },
    { "ESLURM_INVALID_LICENSES", 2048, "licences" },
    { "ESLURM_ACCOUNTING_POLICY", 2050, "use of its account" },
    { "ESLURM_INVALID_TIME_LIMIT", 2051, "time limit" },
    { "ESLURM_RESERVATION_ACCESS", 2052, "use of a reservation" },
    { "ESLURM_RESERVATION_INVALID", 2053, "reservation" },
    { "ESLURM_INVALID_WCKEY", 2057, "wckey" },
    { "ESLURM_INVALID_QOS", 2066, "QOS" },
    { "ESLURM_INVALID_CPU_COUNT", 2069, "number of CPUs" },
    { "ESLURM_PARTITION_NOT_AVAIL", 2070, "queue" },
    { "ESLURM_INVALID_GRES", 2072, "GPUs or other generic resources" },
    { "ESLURM_INVALID_ARRAY", 2080, "array" },
    { "ESLURM_MISSING_TIME_LIMIT", 8000, "lack of a time limit" },
};

static const char *const log_functions[] = {
    "log_error", "log_info", "log_verbose", "log_debug", "log_debug2", "log_debug3", "log_debug4",
};

void slurm_check_code(lua_State *lua, struct review *review)
{
    if (!lua_isnumber(lua, -1))
        return review_say(review, TO_LOG, "the hook returned no code, which accepts the job");
    lua_Number number = lua_tonumber(lua, -1);
    if (number == SUCCESS)
        return;
    error_set(review->err, "the submit hook refused the job");
    for (const struct code *code = codes; code < codes + COUNT_OF(codes); code++)
        if (code->number == number && code->subject)
            error_set(review->err, "the submit hook refused the job's %s (%s)", code->subject,
                      code->name);
    sandbox_stop(lua, -EPERM);
}

static int call_log(lua_State *lua)
{
    review_say(sandbox_data(lua), TO_LOG, review_format(lua));
    return 0;
}

static int call_log_user(lua_State *lua)
{
    review_say(sandbox_data(lua), TO_SUBMITTER, review_format(lua));
    return 0;
}

/* slurm.log(LEVEL, TEXT), slurm.error(TEXT) and slurm.user_msg(TEXT) format nothing. */
static int call_plain_log(lua_State *lua)
{
    review_say(sandbox_data(lua), TO_LOG, lua_gettop(lua) ? lua_tostring(lua, -1) ?: "" : "");
    return 0;
}

static int call_user_msg(lua_State *lua)
{
    review_say(sandbox_data(lua), TO_SUBMITTER, lua_gettop(lua) ? lua_tostring(lua, -1) ?: "" : "");
    return 0;
}

static int call_time_str2mins(lua_State *lua)
{
    const char *text = lua_tostring(lua, 1) ?: "";
    int64_t limit_s;
    struct error not_a_time;
    /* Slurm returns NO_VAL and INFINITE as a C int. */
    if (slurm_parse_time_limit(text, &limit_s, &not_a_time) < 0)
        lua_pushinteger(lua, str_equal(text, "-1") ? -1 : -2);
    else
        lua_pushinteger(lua, strpbrk(text, "0123456789") ? limit_s / MINUTE_S : -1);
    return 1;
}

static int call_get_qos_priority(lua_State *lua)
{
    const struct review *review = sandbox_data(lua);
    const char *name = lua_tostring(lua, 1) ?: "";
    const struct party_config *level = config_find(review->hook->config, SECTION_QOS, name);
    if (!level && !str_equal(name, USUAL_LEVEL))
        return 0;
    lua_pushinteger(lua, level ? level->precedence.priority : 0);
    return 1;
}

static int call_to_json(lua_State *lua)
{
    struct review *review = sandbox_data(lua);
    lua_settop(lua, 1);
    json_decref(TAKE(review->held));
    if (value_read(lua, NULL, &review->held, review->err) < 0)
        return luaL_error(lua, "it cannot be written as JSON: %s", review->err->message);
    struct buf *text = sandbox_scratch(lua);
    json_put_value(text, NULL, review->held);
    lua_pushstring(lua, buf_text(text));
    return 1;
}

static int call_from_json(lua_State *lua)
{
    struct review *review = sandbox_data(lua);
    const char *text = luaL_checkstring(lua, 1);
    json_error_t fault;
    json_decref(review->held);
    review->held = json_loads(text, JSON_DECODE_ANY, &fault);
    if (!review->held)
        return luaL_error(lua, "it is not JSON: line %d: %s", fault.line, fault.text);
    value_push(lua, review->held);
    return 1;
}

/* The key in the registry of the lists that this call has read. */
static const char lists_key[] = "slurm's lists";

void slurm_forget_lists(lua_State *lua)
{
    lua_pushnil(lua);
    lua_setfield(lua, LUA_REGISTRYINDEX, lists_key);
}

static int push_list(lua_State *lua, const char *name)
{
    const struct review *review = sandbox_data(lua);
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, lists_key);
    if (lua_getfield(lua, -1, name) != LUA_TNIL)
        return 1;
    if (!review->call)
        lua_newtable(lua);
    else if (str_equal(name, "reservations"))
        slurm_push_reservations(lua);
    else if (review->call->jobs)
        slurm_push_jobs(lua, review->call->jobs);
    else
        return luaL_error(lua, "to get the jobs, the hook must spell out slurm.jobs");
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -4, name);
    return 1;
}

static int find_other_member(lua_State *lua)
{
    const char *name = lua_tostring(lua, 2) ?: "";
    if (str_equal(name, "jobs") || str_equal(name, "reservations"))
        return push_list(lua, name);
    /* Slurm has hundreds of codes. One that read as nil would accept the job it means to refuse. */
    if (!str_after(name, "ESLURM") && !str_after(name, "SLURM"))
        return 0;
    lua_pushinteger(lua, str_equal(name, "SLURM_SUCCESS") ? SUCCESS : ERROR);
    return 1;
}

static void put_function(lua_State *lua, const char *name, lua_CFunction function)
{
    lua_pushcfunction(lua, function);
    lua_setfield(lua, -2, name);
}

void slurm_open(lua_State *lua)
{
    lua_createtable(lua, 0, COUNT_OF(constants) + COUNT_OF(codes) + COUNT_OF(log_functions));
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        if (constants[i].value > INT64_MAX)
            lua_pushnumber(lua, (lua_Number)constants[i].value);
        else
            lua_pushinteger(lua, (lua_Integer)constants[i].value);
        lua_setfield(lua, -2, constants[i].name);
    }
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        lua_pushinteger(lua, codes[i].number);
        lua_setfield(lua, -2, codes[i].name);
    }
    for (size_t i = 0; i < COUNT_OF(log_functions); i++)
        put_function(lua, log_functions[i], call_log);
    put_function(lua, "log_user", call_log_user);
    put_function(lua, "user_msg", call_user_msg);
    put_function(lua, "log", call_plain_log);
    put_function(lua, "error", call_plain_log);
    put_function(lua, "time_str2mins", call_time_str2mins);
    put_function(lua, "get_qos_priority", call_get_qos_priority);
    put_function(lua, "to_json", call_to_json);
    put_function(lua, "to_yaml", call_to_json); /* JSON is YAML too */
    put_function(lua, "from_json", call_from_json);
    const struct review *review = sandbox_data(lua);
    lua_pushstring(lua, review->hook->config->cluster.name);
    lua_setfield(lua, -2, "CLUSTER_NAME");
    lua_newtable(lua);
    put_function(lua, "__index", find_other_member);
    lua_setmetatable(lua, -2);
    lua_setglobal(lua, "slurm");
}
