/* JSON values as Lua values, and back. Text in either of its JSON forms is a string of bytes. */
#pragma once

#include "base/json.h"
#include "hook/sandbox.h"

/* Absent and null are nil. `value` must outlive the run unless it is flat. */
void value_push(lua_State *lua, const json_t *value);
/* Reads the value on top of the stack, without running any of the hook. Whatever still stands for
 * the same part of `was`, which may be NULL, comes back exactly as it is there. */
int value_read(lua_State *lua, const json_t *was, json_t **ret, struct error *err);

/* Text in the form that its bytes need. */
json_t *value_of_text(const char *text);
/* Equal, with absent and null alike. */
bool value_same(const json_t *a, const json_t *b);
/* A shallow copy of `object`, which may be NULL, with `changes` made. Null removes a member. */
json_t *value_merge(const json_t *object, const json_t *changes);
