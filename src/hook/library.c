#include "hook/library.h"

#include <lauxlib.h>
#include <lualib.h>
#include <sys/random.h>

#include "base/mem.h"

static const struct library {
    const char *name;
    lua_CFunction open;
    const char *without[3];
    const char *only[5];
} libraries[] = {
    { LUA_GNAME, luaopen_base, .without = { "dofile", "loadfile" } },
    /* Before Lua 5.4.5, nested calls of close() overflow the C stack. */
    { LUA_COLIBNAME, luaopen_coroutine, .without = { "close" } },
    { LUA_DBLIBNAME, luaopen_debug, .only = { "traceback" } },
    /* files.c adds the functions that open files. */
    { LUA_IOLIBNAME, luaopen_io, .only = { "close", "type" } },
    { LUA_MATHLIBNAME, luaopen_math },
    { LUA_OSLIBNAME, luaopen_os, .only = { "clock", "date", "difftime", "time" } },
    { LUA_STRLIBNAME, luaopen_string, .without = { "dump" } },
    { LUA_TABLIBNAME, luaopen_table },
    { LUA_UTF8LIBNAME, luaopen_utf8 },
};

static void open_library(lua_State *lua, const struct library *library)
{
    luaL_requiref(lua, library->name, library->open, false);
    for (const char *const *name = library->without; *name; name++) {
        lua_pushnil(lua);
        lua_setfield(lua, -2, *name);
    }
    if (library->only[0])
        lua_newtable(lua);
    for (const char *const *name = library->only; *name; name++) {
        lua_getfield(lua, -2, *name);
        lua_setfield(lua, -2, *name);
    }
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_pushvalue(lua, -2);
    lua_setfield(lua, -2, library->name);
    lua_pop(lua, 1);
    lua_setglobal(lua, library->name);
    lua_settop(lua, 0);
}

static int call_original(lua_State *lua)
{
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

/* Lua trusts a binary chunk, and a crafted one can write anywhere in memory. */
static int load_text(lua_State *lua)
{
    lua_settop(lua, MAX(lua_gettop(lua), 3));
    lua_pushliteral(lua, "t");
    lua_replace(lua, 3);
    return call_original(lua);
}

/* Lua counts no instructions in a finalizer. It looks for one only as a metatable is set. */
static int set_metatable(lua_State *lua)
{
    lua_settop(lua, 2);
    lua_pushliteral(lua, "__gc");
    if (lua_istable(lua, 2) && lua_rawget(lua, 2) != LUA_TNIL)
        return luaL_error(lua, "a hook cannot use __gc");
    return call_original(lua);
}

static int refuse_program(lua_State *lua)
{
    return luaL_error(lua, "a hook cannot run programs; have one write a file, and read that");
}

/* The controller's own variables may hold secrets. */
static int get_no_variable(lua_State *lua)
{
    lua_pushnil(lua);
    return 1;
}

static void put_function(lua_State *lua, const char *library, const char *name,
                         lua_CFunction function)
{
    lua_getglobal(lua, library);
    lua_pushcfunction(lua, function);
    lua_setfield(lua, -2, name);
    lua_pop(lua, 1);
}

static void wrap(lua_State *lua, const char *name, lua_CFunction wrapper)
{
    lua_getglobal(lua, name);
    lua_pushcclosure(lua, wrapper, 1);
    lua_setglobal(lua, name);
}

/* Lua's own seed is the second and the state's address, which a burst of calls would share. */
static void seed_random(lua_State *lua)
{
    lua_Integer seed;
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) != sizeof seed)
        return;
    lua_getglobal(lua, LUA_MATHLIBNAME);
    lua_getfield(lua, -1, "randomseed");
    lua_pushinteger(lua, seed);
    lua_call(lua, 1, 0);
    lua_pop(lua, 1);
}

void library_open(lua_State *lua)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        open_library(lua, &libraries[i]);
    wrap(lua, "load", load_text);
    wrap(lua, "setmetatable", set_metatable);
    put_function(lua, LUA_IOLIBNAME, "popen", refuse_program);
    put_function(lua, LUA_OSLIBNAME, "execute", refuse_program);
    put_function(lua, LUA_OSLIBNAME, "getenv", get_no_variable);
    seed_random(lua);
}
