/* Lua 5.1's ways, for hooks in Slurm's form: Debian builds Slurm with that Lua. It has one kind of
 * number, so 4 / 2 is written "2" and not "2.0", and "%d" takes a fraction. */
#include <math.h>

#include "hook/slurm.h"
#include "hook/slurm_source.h"

/* Replaces a float that is whole by that integer. */
static void make_whole(lua_State *lua, int index)
{
    if (lua_type(lua, index) != LUA_TNUMBER)
        return;
    int is_whole;
    lua_Integer whole = lua_tointegerx(lua, index, &is_whole);
    if (!is_whole || whole > LARGEST_WHOLE || whole < -LARGEST_WHOLE)
        return;
    lua_pushinteger(lua, whole);
    lua_replace(lua, index);
}

static int call_original(lua_State *lua)
{
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

/* Lua has no metamethod for the arithmetic of two numbers. So `a / b` is compiled as
 * `a * MARKER / b`: the marker wraps the operand that it meets first, and the wrapper then meets
 * the other. The upvalues are the marker and the operation. */
static int calculate(lua_State *lua)
{
    for (int side = 1; side <= 2; side++) {
        if (!lua_rawequal(lua, side, lua_upvalueindex(1)))
            continue;
        lua_newuserdatauv(lua, 0, 1);
        lua_pushvalue(lua, 3 - side);
        lua_setiuservalue(lua, -2, 1);
        luaL_setmetatable(lua, MARKER_NAME);
        return 1;
    }
    for (int side = 1; side <= 2; side++) {
        if (!luaL_testudata(lua, side, MARKER_NAME))
            continue;
        lua_getiuservalue(lua, side, 1);
        lua_replace(lua, side);
    }
    /* A product of integers would wrap around, as NO_VAL * NO_VAL does. */
    if (lua_isinteger(lua, 1)) {
        lua_pushnumber(lua, lua_tonumber(lua, 1));
        lua_replace(lua, 1);
    }
    lua_arith(lua, (int)lua_tointeger(lua, lua_upvalueindex(2)));
    make_whole(lua, 1);
    return 1;
}

static int get_helpers(lua_State *lua)
{
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_pushvalue(lua, lua_upvalueindex(2));
    return 2;
}

static void push_marker(lua_State *lua)
{
    static const struct {
        const char *event;
        int operation;
    } operators[] = { { "__mul", LUA_OPMUL }, { "__div", LUA_OPDIV }, { "__pow", LUA_OPPOW } };
    lua_newuserdatauv(lua, 0, 1);
    luaL_newmetatable(lua, MARKER_NAME);
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        lua_pushvalue(lua, -2);
        lua_pushinteger(lua, operators[i].operation);
        lua_pushcclosure(lua, calculate, 2);
        lua_setfield(lua, -2, operators[i].event);
    }
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    lua_setmetatable(lua, -2);
}

static int to_string(lua_State *lua)
{
    make_whole(lua, 1);
    return call_original(lua);
}

static void truncate_number(lua_State *lua, int index)
{
    lua_Integer whole;
    if (!lua_isnumber(lua, index) || lua_isinteger(lua, index))
        return;
    lua_Number number = lua_tonumber(lua, index);
    if (!lua_numbertointeger(number, &whole))
        whole = number < 0 ? LUA_MININTEGER : LUA_MAXINTEGER;
    lua_pushinteger(lua, whole);
    lua_replace(lua, index);
}

static int format(lua_State *lua)
{
    size_t length;
    const char *given = luaL_checklstring(lua, 1, &length);
    struct buf *pattern = sandbox_scratch(lua);
    buf_put(pattern, given, length);
    int argument = 2;
    for (char *at = pattern->data; argument <= lua_gettop(lua) && at && (at = strchr(at, '%'));
         at++) {
        at += 1 + strspn(at + 1, "-+ #.0123456789");
        if (!*at)
            break;
        if (*at == 'u')
            *at = 'd';
        if (strchr("cdioxX", *at))
            truncate_number(lua, argument);
        else if (*at == 's')
            make_whole(lua, argument);
        argument += *at != '%';
    }
    lua_pushlstring(lua, buf_text(pattern), length);
    lua_replace(lua, 1);
    return call_original(lua);
}

/* For the functions that take positions and counts after a string. */
static int truncate_arguments(lua_State *lua)
{
    make_whole(lua, 1);
    for (int index = 2; index <= lua_gettop(lua); index++)
        if (lua_type(lua, index) == LUA_TNUMBER)
            truncate_number(lua, index);
    return call_original(lua);
}

static int make_result_whole(lua_State *lua)
{
    call_original(lua);
    make_whole(lua, lua_gettop(lua));
    return 1;
}

static int log_ten(lua_State *lua)
{
    lua_pushnumber(lua, log10(luaL_checknumber(lua, 1)));
    make_whole(lua, lua_gettop(lua));
    return 1;
}

static int highest_index(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_Integer highest = 0;
    for (lua_pushnil(lua); lua_next(lua, 1); lua_pop(lua, 1))
        if (lua_isinteger(lua, -2))
            highest = MAX(highest, lua_tointeger(lua, -2));
    lua_pushinteger(lua, highest);
    return 1;
}

static int for_each(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_settop(lua, 2);
    for (lua_pushnil(lua); lua_next(lua, 1); lua_settop(lua, 3)) {
        lua_pushvalue(lua, 2);
        lua_pushvalue(lua, 3);
        lua_pushvalue(lua, 4);
        lua_call(lua, 2, 1);
        if (!lua_isnil(lua, -1))
            return 1;
    }
    return 0;
}

static void push_caller(lua_State *lua, int level)
{
    lua_Debug frame;
    if (level < 1 || !lua_getstack(lua, level, &frame))
        luaL_error(lua, "no function is at level %d", level);
    lua_getinfo(lua, "f", &frame);
}

/* The number of the upvalue that has the function's globals, or 0 if it uses none. */
static int find_globals(lua_State *lua, int function)
{
    const char *name;
    for (int number = 1; (name = lua_getupvalue(lua, function, number)); number++) {
        lua_pop(lua, 1);
        if (str_equal(name, "_ENV"))
            return number;
    }
    return 0;
}

/* Others may share its upvalue, so it is given that of a new, empty function. */
static void set_globals(lua_State *lua, int function, int table)
{
    int number = find_globals(lua, function);
    if (!number || luaL_loadstring(lua, "") != LUA_OK)
        return;
    lua_pushvalue(lua, table);
    lua_setupvalue(lua, -2, 1);
    lua_upvaluejoin(lua, function, number, -1, 1);
    lua_pop(lua, 1);
}

/* Pushes the function that the first argument is, or whose level it is. */
static int push_meant_function(lua_State *lua)
{
    if (lua_isfunction(lua, 1))
        lua_pushvalue(lua, 1);
    else
        push_caller(lua, (int)MAX(luaL_optinteger(lua, 1, 1), 1));
    return lua_gettop(lua);
}

static int set_environment(lua_State *lua)
{
    luaL_checktype(lua, 2, LUA_TTABLE);
    set_globals(lua, push_meant_function(lua), 2);
    return 1;
}

static int get_environment(lua_State *lua)
{
    int function = push_meant_function(lua), number = find_globals(lua, function);
    if (number)
        lua_getupvalue(lua, function, number);
    else
        lua_pushglobaltable(lua);
    return 1;
}

static int see_all(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_newtable(lua);
    lua_pushglobaltable(lua);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, 1);
    return 0;
}

static int open_module(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 1);
    int options = lua_gettop(lua), module = options + 2;
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    luaL_getsubtable(lua, -1, name);
    lua_pushvalue(lua, module);
    lua_setglobal(lua, name);
    lua_pushvalue(lua, module);
    lua_setfield(lua, module, "_M");
    lua_pushvalue(lua, 1);
    lua_setfield(lua, module, "_NAME");
    push_caller(lua, 1);
    set_globals(lua, module + 1, module);
    for (int option = 2; option <= options; option++) {
        if (!lua_isfunction(lua, option))
            continue;
        lua_pushvalue(lua, option);
        lua_pushvalue(lua, module);
        lua_call(lua, 1, 0);
    }
    return 0;
}

static int get_length(lua_State *lua)
{
    lua_pushinteger(lua, luaL_len(lua, 1));
    return 1;
}

static int power(lua_State *lua)
{
    lua_settop(lua, 2);
    lua_arith(lua, LUA_OPPOW);
    make_whole(lua, 1);
    return 1;
}

/* Each is a function, or another name for one of Lua's own, or a wrapper around that. */
static const struct {
    const char *library, *name;
    lua_CFunction function;
    const char *from_library, *from;
} additions[] = {
    { "_G", "getfenv", get_environment },
    { "_G", "loadstring", NULL, "_G", "load" },
    { "_G", "module", open_module },
    { "_G", "setfenv", set_environment },
    { "_G", "tonumber", make_result_whole, "_G", "tonumber" },
    { "_G", "tostring", to_string, "_G", "tostring" },
    { "_G", "unpack", NULL, "table", "unpack" },
    { "math", "log10", log_ten },
    { "math", "mod", NULL, "math", "fmod" },
    { "math", "pow", power },
    { "math", "sqrt", make_result_whole, "math", "sqrt" },
    { "package", "seeall", see_all },
    { "string", "format", format, "string", "format" },
    { "string", "gfind", NULL, "string", "gmatch" },
    { "string", "rep", truncate_arguments, "string", "rep" },
    { "string", "sub", truncate_arguments, "string", "sub" },
    { "table", "foreach", for_each },
    { "table", "foreachi", for_each },
    { "table", "getn", get_length },
    { "table", "maxn", highest_index },
};

void lua51_open(lua_State *lua)
{
    int top = lua_gettop(lua);
    for (size_t i = 0; i < COUNT_OF(additions); i++) {
        lua_getglobal(lua, additions[i].library);
        if (additions[i].from) {
            lua_getglobal(lua, additions[i].from_library);
            lua_getfield(lua, -1, additions[i].from);
        }
        if (additions[i].function)
            lua_pushcclosure(lua, additions[i].function, additions[i].from != NULL);
        lua_setfield(lua, top + 1, additions[i].name);
        lua_settop(lua, top);
    }
    lua_getglobal(lua, "string");
    push_marker(lua);
    lua_getglobal(lua, "select");
    lua_pushcclosure(lua, get_helpers, 2);
    lua_setfield(lua, -2, HELPERS_NAME);
    lua_settop(lua, top);
}
