/* A Lua state that lives for one run, reaches nothing outside itself, and is bounded.
 *
 * A run can end inside any call into Lua, by a jump that skips the C frames in between. So code
 * under sandbox_run() holds nothing that needs freeing across such a call: no AUTO. */
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "base/buf.h"
#include "base/error.h"

/* The name to load the hook under. Lua would cut a long path short; errors get `source` instead. */
#define SANDBOX_NAME "hook"
#define SANDBOX_CHUNK "=" SANDBOX_NAME

/* Runs `body` in a new state. An error in Lua, or a limit reached, is -EFAULT. */
int sandbox_run(const char *source, lua_CFunction body, void *data, struct error *err);
void *sandbox_data(lua_State *lua);
/* An empty buffer that the run owns, good until the next is asked for. */
struct buf *sandbox_scratch(lua_State *lua);

/* Ends the run with that result, in a way that pcall() cannot catch. */
_Noreturn void sandbox_stop(lua_State *lua, int rc);
/* The same for a failure whose message is in the run's error: adds the file and the line. */
_Noreturn void sandbox_fail(lua_State *lua);
