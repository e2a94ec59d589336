/* A Lua state that lasts from run to run, reaches nothing outside itself, and is bounded.
 *
 * A run can end inside any call into Lua, by a jump that skips the C frames in between. So code
 * under sandbox_run() holds nothing that needs freeing across such a call: no AUTO. */
#pragma once

#include <lauxlib.h>
#include <lua.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/error.h"

/* The name to load the hook under. Lua would cut a long path short; errors get `source` instead. */
#define SANDBOX_NAME "hook"
#define SANDBOX_CHUNK "=" SANDBOX_NAME

struct sandbox;

/* It borrows `source`. */
struct sandbox *sandbox_new(const char *source);
void sandbox_free(struct sandbox *sandbox);
/* False once a run has reached a limit, or if what the runs have kept leaves too little memory. */
bool sandbox_can_run(struct sandbox *sandbox);

/* An error in Lua, or a limit reached, is -EFAULT. */
int sandbox_run(struct sandbox *sandbox, lua_CFunction body, void *data, struct error *err);
/* That of the present run, or NULL between runs. */
void *sandbox_data(lua_State *lua);
/* A hook may keep a value that points into a run. This tells whether it is still that run. */
int64_t sandbox_run_number(lua_State *lua);
/* The sandbox closes the files that it has adopted, unless sandbox_close_file() already has. */
void sandbox_adopt_file(lua_State *lua, FILE *file);
void sandbox_close_file(lua_State *lua, FILE *file);
size_t sandbox_count_files(lua_State *lua);
/* An empty buffer that the run owns, good until the next is asked for. */
struct buf *sandbox_scratch(lua_State *lua);

/* Ends the run with that result, in a way that pcall() cannot catch. */
_Noreturn void sandbox_stop(lua_State *lua, int rc);
/* The same for a failure whose message is in the run's error: adds the file and the line. */
_Noreturn void sandbox_fail(lua_State *lua);
