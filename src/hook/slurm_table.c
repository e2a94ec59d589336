/* The global `slurm`: constants, result codes and logging. */
#include "hook/slurm.h"

enum { SUCCESS = 0, ERROR = -1 };

static const struct {
    const char *name;
    uint64_t value;
} constants[] = {
    { "NO_VAL16", NO_VAL16 },       { "NO_VAL", NO_VAL },           { "NO_VAL64", NO_VAL64 },
    { "INFINITE16", UINT16_MAX },   { "INFINITE", INFINITE },       { "INFINITE64", UINT64_MAX },
    { "NICE_OFFSET", NICE_OFFSET }, { "MEM_PER_CPU", MEM_PER_CPU }, { "JOB_SHARED_NONE", 0 },
    { "JOB_SHARED_OK", 1 },         { "JOB_SHARED_USER", 2 },       { "JOB_SHARED_MCS", 3 },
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
    { "ESLURM_ACCESS_DENIED", 2002, "user" },
    { "ESLURM_INVALID_NODE_COUNT", 2006, "number of nodes" },
    { "ESLURM_JOB_MISSING_SIZE_SPECIFICATION", 2008, "size" },
    { "ESLURM_USER_ID_MISSING", 2010, "user" },
    { "ESLURM_PATHNAME_TOO_LONG", 2012, "paths or arguments" },
    { "ESLURM_BAD_TASK_COUNT", 2025, "number of processes" },
    { "ESLURM_INVALID_FEATURE", 2029, "features" },
    { "ESLURM_INVALID_TASK_MEMORY", 2044, "memory" },
    { "ESLURM_INVALID_ACCOUNT", 2045, "account" },
    { "ESLURM_INVALID_LICENSES", 2048, "licences" },
    { "ESLURM_ACCOUNTING_POLICY", 2050, "use of its account" },
    { "ESLURM_INVALID_TIME_LIMIT", 2051, "time limit" },
    { "ESLURM_INVALID_QOS", 2066, "QOS" },
    { "ESLURM_INVALID_CPU_COUNT", 2069, "number of CPUs" },
    { "ESLURM_INVALID_GRES", 2072, "GPUs or other generic resources" },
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

/* Slurm has hundreds of codes. One that read as nil would accept the job it is meant to refuse. */
static int find_other_code(lua_State *lua)
{
    if (!str_after(lua_tostring(lua, 2) ?: "", "ESLURM"))
        return 0;
    lua_pushinteger(lua, ERROR);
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
    put_function(lua, "user_msg", call_log_user);
    lua_newtable(lua);
    put_function(lua, "__index", find_other_code);
    lua_setmetatable(lua, -2);
    lua_setglobal(lua, "slurm");
}
