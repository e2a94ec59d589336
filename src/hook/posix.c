/* What hooks use luaposix for: looking up users and groups. The real one is a module in C, which a
 * hook cannot load. */
#include <grp.h>
#include <pwd.h>

#include "hook/review.h"

static void put_text(lua_State *lua, const char *prefix, const char *name, const char *text)
{
    lua_pushfstring(lua, "%s%s", prefix, name);
    lua_pushstring(lua, text);
    lua_rawset(lua, -3);
}

static void put_id(lua_State *lua, const char *prefix, const char *name, lua_Integer id)
{
    lua_pushfstring(lua, "%s%s", prefix, name);
    lua_pushinteger(lua, id);
    lua_rawset(lua, -3);
}

/* Each of these two takes a name or a number. */
static int push_user(lua_State *lua, const char *prefix)
{
    const struct passwd *user = lua_type(lua, 1) == LUA_TNUMBER
                                    ? getpwuid((uid_t)luaL_checkinteger(lua, 1))
                                    : getpwnam(luaL_checkstring(lua, 1));
    if (!user) {
        lua_pushnil(lua);
        return 1;
    }
    const char *field = luaL_optstring(lua, 2, NULL);
    lua_newtable(lua);
    put_text(lua, prefix, "name", user->pw_name);
    put_text(lua, prefix, "dir", user->pw_dir);
    put_text(lua, prefix, "shell", user->pw_shell);
    put_text(lua, prefix, "gecos", user->pw_gecos);
    put_id(lua, prefix, "uid", user->pw_uid);
    put_id(lua, prefix, "gid", user->pw_gid);
    if (field)
        lua_getfield(lua, -1, field);
    return 1;
}

static int push_group(lua_State *lua, const char *prefix)
{
    const struct group *group = lua_type(lua, 1) == LUA_TNUMBER
                                    ? getgrgid((gid_t)luaL_checkinteger(lua, 1))
                                    : getgrnam(luaL_checkstring(lua, 1));
    if (!group) {
        lua_pushnil(lua);
        return 1;
    }
    lua_newtable(lua);
    put_text(lua, prefix, "name", group->gr_name);
    put_id(lua, prefix, "gid", group->gr_gid);
    lua_pushfstring(lua, "%smem", prefix);
    lua_newtable(lua);
    for (lua_Integer i = 0; group->gr_mem[i]; i++) {
        lua_pushstring(lua, group->gr_mem[i]);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_rawset(lua, -3);
    return 1;
}

static int get_user(lua_State *lua)
{
    return push_user(lua, "pw_");
}

static int get_group(lua_State *lua)
{
    return push_group(lua, "gr_");
}

static int get_user_the_old_way(lua_State *lua)
{
    return push_user(lua, "");
}

static int get_group_the_old_way(lua_State *lua)
{
    return push_group(lua, "");
}

static int find_no_function(lua_State *lua)
{
    return luaL_error(lua, "a hook has no posix.%s: it can only look up users and groups",
                      luaL_checkstring(lua, 2));
}

/* One table serves as posix, posix.pwd and posix.grp. */
static int load_posix(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        { "getpwnam", get_user },
        { "getpwuid", get_user },
        { "getgrnam", get_group },
        { "getgrgid", get_group },
        { "getpasswd", get_user_the_old_way },
        { "getgroup", get_group_the_old_way },
        { 0 },
    };
    lua_newtable(lua);
    luaL_setfuncs(lua, functions, 0);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -2, "pwd");
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -2, "grp");
    lua_newtable(lua);
    lua_pushcfunction(lua, find_no_function);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
    /* Old releases set the global. */
    lua_pushvalue(lua, -1);
    lua_setglobal(lua, "posix");
    return 1;
}

void posix_open(lua_State *lua)
{
    static const luaL_Reg modules[] = {
        { "posix", load_posix }, { "posix.pwd", load_posix }, { "posix.grp", load_posix }, { 0 }
    };
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(lua, modules, 0);
    lua_pop(lua, 1);
}
