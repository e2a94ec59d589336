/* The part of Lua's standard library that a hook gets. */
#pragma once

#include <lua.h>

void library_open(lua_State *lua);
