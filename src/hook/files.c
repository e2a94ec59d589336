/* `io`, `require`, `dofile` and `loadfile`, over the files that are stored with the hook. A file's
 * methods are Lua's own, on a stream in memory. What a hook writes goes to the controller's log. */
#include "model/hook/files.h"
#include "base/file.h"
#include "hook/review.h"

/* Their buffers are outside the count of Lua's memory. */
enum { MAX_OPEN_FILES = 256 };

/* Keys in the registry. */
static const char texts_key[] = "files' texts", log_key[] = "the log", package_key[] = "package";

static const char *push_key(lua_State *lua, const char *path)
{
    const struct review *review = sandbox_data(lua);
    struct buf *copy = sandbox_scratch(lua);
    char *key = hook_file_key(json_get_string(review->hook->files, "folder") ?: "/", path);
    buf_puts(copy, key);
    free(key);
    return lua_pushstring(lua, buf_text(copy));
}

static const json_t *find_file(lua_State *lua, const char *path)
{
    const struct review *review = sandbox_data(lua);
    const json_t *file =
        json_object_get(json_object_get(review->hook->files, "files"), push_key(lua, path));
    lua_pop(lua, 1);
    return file;
}

/* The file's text, which lasts as long as the Lua state; or NULL. Many hooks take a missing file
 * for a rule that is switched off, so the admin is told of each, once. */
static const char *find_text(lua_State *lua, const char *path)
{
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, texts_key);
    int texts = lua_gettop(lua);
    const char *key = push_key(lua, path);
    if (lua_getfield(lua, texts, key) == LUA_TNIL) {
        const json_t *file = find_file(lua, path);
        if (file) {
            value_push(lua, file);
        } else {
            review_say(sandbox_data(lua), TO_LOG,
                       lua_pushfstring(lua,
                                       "%s is not stored with it; if it should be, add it to "
                                       "submit_hook_files",
                                       path));
            lua_pushboolean(lua, false);
        }
        lua_pushvalue(lua, -1);
        lua_setfield(lua, texts, key);
    }
    const char *text = lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : NULL;
    lua_settop(lua, texts - 1);
    return text;
}

static int close_stream(lua_State *lua)
{
    luaL_Stream *stream = luaL_checkudata(lua, 1, LUA_FILEHANDLE);
    sandbox_close_file(lua, stream->f);
    lua_pushboolean(lua, true);
    return 1;
}

static ssize_t write_to_log(void *lua, const char *bytes, size_t length)
{
    AUTO(free) char *text = xstrndup(bytes, length);
    if (sandbox_data(lua))
        review_say(sandbox_data(lua), TO_LOG, text);
    return (ssize_t)length;
}

/* One that reads `text`, or if that is NULL, one that writes to the log. */
static int push_stream(lua_State *lua, const char *text)
{
    if (sandbox_count_files(lua) >= MAX_OPEN_FILES)
        lua_gc(lua, LUA_GCCOLLECT);
    if (sandbox_count_files(lua) >= MAX_OPEN_FILES)
        return luaL_error(lua, "a hook can have %d files open", MAX_OPEN_FILES);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    lua_State *lasting = lua_tothread(lua, -1);
    lua_pop(lua, 1);
    luaL_Stream *stream = lua_newuserdatauv(lua, sizeof *stream, 0);
    *stream = (luaL_Stream){ 0 };
    luaL_setmetatable(lua, LUA_FILEHANDLE);
    stream->f = text ? fmemopen((char *)text, strlen(text), "r")
                     : fopencookie(lasting, "w", (cookie_io_functions_t){ .write = write_to_log });
    if (!stream->f)
        return luaL_error(lua, "cannot open a file: %s", strerror(errno));
    setvbuf(stream->f, NULL, _IOLBF, 0);
    stream->closef = close_stream;
    sandbox_adopt_file(lua, stream->f);
    return 1;
}

static int push_failure(lua_State *lua, const char *path, int number)
{
    errno = number;
    return luaL_fileresult(lua, false, path);
}

static int open_file(lua_State *lua)
{
    const char *path = luaL_checkstring(lua, 1), *mode = luaL_optstring(lua, 2, "r");
    if (*mode == 'a')
        return push_stream(lua, NULL);
    if (*mode != 'r' || strchr(mode, '+'))
        return push_failure(lua, path, EROFS);
    const char *text = find_text(lua, path);
    return text ? push_stream(lua, text) : push_failure(lua, path, ENOENT);
}

/* Calls a method of the value at the bottom of the stack, with the rest as arguments. */
static int call_method(lua_State *lua, const char *name)
{
    lua_getfield(lua, 1, name);
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, 1);
    return 1;
}

static int read_lines(lua_State *lua)
{
    const char *path = luaL_checkstring(lua, 1), *text = find_text(lua, path);
    if (!text)
        return luaL_error(lua, "%s is not stored with the hook; see submit_hook_files", path);
    push_stream(lua, text);
    lua_replace(lua, 1);
    return call_method(lua, "lines");
}

static int write_output(lua_State *lua)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, log_key);
    lua_insert(lua, 1);
    return call_method(lua, "write");
}

/* Pushes the function, or else a message. */
static bool compile_file(lua_State *lua, const char *path)
{
    const char *text = find_text(lua, path);
    if (text)
        return review_compile(lua, text, lua_pushfstring(lua, "@%s", path));
    lua_pushfstring(lua, "%s is not stored with the hook; see submit_hook_files", path);
    return false;
}

static int load_file(lua_State *lua)
{
    bool has_globals = !lua_isnone(lua, 3);
    if (!compile_file(lua, luaL_checkstring(lua, 1))) {
        lua_pushnil(lua);
        lua_insert(lua, -2);
        return 2;
    }
    if (has_globals) {
        lua_pushvalue(lua, 3);
        lua_setupvalue(lua, -2, 1);
    }
    return 1;
}

static int do_file(lua_State *lua)
{
    if (!compile_file(lua, luaL_checkstring(lua, 1)))
        return lua_error(lua);
    int below = lua_gettop(lua) - 1;
    lua_call(lua, 0, LUA_MULTRET);
    return lua_gettop(lua) - below;
}

/* Pushes the module's function, from package.preload or package.path. */
static void push_loader(lua_State *lua, const char *module)
{
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    if (lua_getfield(lua, -1, module) == LUA_TFUNCTION)
        return;
    const char *name = luaL_gsub(lua, module, ".", "/");
    lua_getfield(lua, LUA_REGISTRYINDEX, package_key);
    lua_getfield(lua, -1, "path");
    for (const char *rest = lua_tostring(lua, -1) ?: ""; *rest; lua_pop(lua, 2)) {
        size_t length = strcspn(rest, ";");
        const char *path = luaL_gsub(lua, lua_pushlstring(lua, rest, length), "?", name);
        rest += length + (rest[length] == ';');
        if (!find_file(lua, path))
            continue;
        if (!compile_file(lua, path))
            lua_error(lua);
        return;
    }
    luaL_error(lua,
               "module '%s' not found: a hook can use only modules in Lua that are stored with it; "
               "see submit_hook_files",
               module);
}

static int require_module(lua_State *lua)
{
    const char *module = luaL_checkstring(lua, 1);
    lua_settop(lua, 1);
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_getfield(lua, 2, module);
    if (lua_toboolean(lua, -1))
        return 1;
    push_loader(lua, module);
    lua_pushvalue(lua, 1);
    lua_call(lua, 1, 1);
    /* One that returns nothing may have put itself there. */
    if (lua_isnil(lua, -1) && lua_getfield(lua, 2, module) == LUA_TNIL)
        lua_pushboolean(lua, true);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, 2, module);
    return 1;
}

/* The part of debug.getinfo() by which a file finds its own folder and line. */
static int describe_caller(lua_State *lua)
{
    const struct review *review = sandbox_data(lua);
    lua_Debug frame;
    if (!lua_getstack(lua, (int)luaL_checkinteger(lua, 1), &frame))
        return 0;
    lua_getinfo(lua, "Sln", &frame);
    lua_newtable(lua);
    if (str_equal(frame.source, SANDBOX_CHUNK))
        lua_pushfstring(lua, "@./%s", path_name(review->hook->name));
    else
        lua_pushstring(lua, frame.source);
    lua_pushstring(lua, lua_tostring(lua, -1) + 1);
    lua_setfield(lua, -3, "short_src");
    lua_setfield(lua, -2, "source");
    lua_pushinteger(lua, frame.currentline);
    lua_setfield(lua, -2, "currentline");
    lua_pushstring(lua, frame.name);
    lua_setfield(lua, -2, "name");
    return 1;
}

static void open_io(lua_State *lua)
{
    /* Through it, a hook could set a finalizer. */
    luaL_getmetatable(lua, LUA_FILEHANDLE);
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");

    lua_getglobal(lua, "io");
    luaL_setfuncs(
        lua,
        (luaL_Reg[]){
            { "open", open_file }, { "lines", read_lines }, { "write", write_output }, { 0 } },
        0);
    push_stream(lua, NULL);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -3, "stdout");
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -3, "stderr");
    lua_setfield(lua, LUA_REGISTRYINDEX, log_key);
}

static void open_package(lua_State *lua)
{
    static const char *const folders[] = { ".", LUA_MODULE_FOLDERS };
    struct buf *path = sandbox_scratch(lua);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        buf_separate(path, ";");
        buf_printf(path, "%s/?.lua;%s/?/init.lua", folders[i], folders[i]);
    }
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, package_key);
    lua_pushstring(lua, buf_text(path));
    lua_setfield(lua, -2, "path");
    lua_pushliteral(lua, "");
    lua_setfield(lua, -2, "cpath");
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_setfield(lua, -2, "loaded");
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_setfield(lua, -2, "preload");
    lua_setglobal(lua, "package");
}

void files_open_library(lua_State *lua)
{
    int top = lua_gettop(lua);
    open_io(lua);
    open_package(lua);
    lua_register(lua, "dofile", do_file);
    lua_register(lua, "loadfile", load_file);
    lua_register(lua, "require", require_module);
    lua_getglobal(lua, "debug");
    lua_pushcfunction(lua, describe_caller);
    lua_setfield(lua, -2, "getinfo");
    lua_settop(lua, top);
}
