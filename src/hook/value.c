#include "hook/value.h"

#include "base/encoding.h"
#include "base/text.h"
#include "base/units.h"

enum { MAX_DEPTH = 12, SLOTS_PER_LEVEL = 4, BYTES_PER_VALUE = 64 };

/* Above the largest job. A table can hold one string or table many times at no cost to Lua. */
#define MAX_READ_BYTES (16 * MIB)

json_t *value_of_text(const char *text)
{
    size_t length = strlen(text);
    if (utf8_valid_prefix(text, length) == length)
        return json_stringn_nocheck(text, length);
    AUTO(buf) struct buf encoded = { 0 };
    base64_encode(&encoded, text, length);
    return json_pack("{ss}", "base64", buf_text(&encoded));
}

bool value_same(const json_t *a, const json_t *b)
{
    return json_equal(a ?: json_null(), b ?: json_null());
}

json_t *value_merge(const json_t *object, const json_t *changes)
{
    json_t *merged = object ? json_copy((json_t *)object) : json_object(), *value;
    const char *key;
    json_object_foreach((json_t *)changes, key, value) {
        if (json_is_null(value))
            json_object_del(merged, key);
        else
            json_object_set(merged, key, value);
    }
    return merged;
}

/* The bytes of a value that is text, or NULL. */
static const char *text_of(lua_State *lua, const json_t *value)
{
    if (json_object_size(value) != 1)
        return json_string_value(value);
    struct buf *bytes = sandbox_scratch(lua);
    return json_read_text(value, bytes) ? buf_text(bytes) : NULL;
}

static void push(lua_State *lua, const json_t *value, int depth);

static void push_table(lua_State *lua, const json_t *table, int depth)
{
    const char *key;
    json_t *member;
    lua_createtable(lua, (int)json_array_size(table), (int)json_object_size(table));
    JSON_EACH(item, table) {
        push(lua, item, depth + 1);
        lua_rawseti(lua, -2, (lua_Integer)item_at + 1);
    }
    json_object_foreach((json_t *)table, key, member) {
        if (json_is_null(member))
            continue;
        push(lua, member, depth + 1);
        lua_setfield(lua, -2, key);
    }
}

static void push(lua_State *lua, const json_t *value, int depth)
{
    const char *text = text_of(lua, value);
    if (text)
        lua_pushstring(lua, text);
    else if (json_is_integer(value))
        lua_pushinteger(lua, json_integer_value(value));
    else if (json_is_real(value))
        lua_pushnumber(lua, json_real_value(value));
    else if (json_is_boolean(value))
        lua_pushboolean(lua, json_is_true(value));
    else if (json_is_null(value) || depth == MAX_DEPTH)
        lua_pushlightuserdata(lua, (void *)value); /* opaque to the hook, but it comes back */
    else
        push_table(lua, value, depth);
}

static void reserve_stack(lua_State *lua)
{
    luaL_checkstack(lua, (MAX_DEPTH + 1) * SLOTS_PER_LEVEL, NULL);
}

void value_push(lua_State *lua, const json_t *value)
{
    reserve_stack(lua);
    if (value_same(value, NULL))
        lua_pushnil(lua);
    else
        push(lua, value, 0);
}

/* Nothing below makes Lua allocate or raise an error, which is what allows AUTO here. */
struct value_reader {
    lua_State *lua;
    int64_t bytes;
    struct error *err;
};

static int read_any(struct value_reader *reader, const json_t *was, int depth, json_t **ret);

static int charge(struct value_reader *reader, size_t bytes)
{
    reader->bytes += BYTES_PER_VALUE + (int64_t)bytes;
    if (reader->bytes > MAX_READ_BYTES)
        return fail(reader->err, -E2BIG, "the value is too large");
    return 0;
}

static int read_string(struct value_reader *reader, const json_t *was, json_t **ret)
{
    size_t length;
    const char *text = lua_tolstring(reader->lua, -1, &length);
    if (strlen(text) != length)
        return fail(reader->err, -EINVAL, "text cannot hold a NUL byte");
    bool untouched = str_equal(text, text_of(reader->lua, was));
    if (!untouched)
        TRY(charge(reader, length));
    *ret = untouched ? json_incref((json_t *)was) : value_of_text(text);
    return 0;
}

/* Division in Lua always gives a float, which counts as a whole number if it is one. */
static int read_number(struct value_reader *reader, const json_t *was, json_t **ret)
{
    int whole;
    lua_Integer integer = lua_tointegerx(reader->lua, -1, &whole);
    lua_Number number = lua_tonumber(reader->lua, -1);
    bool untouched = json_is_real(was) && json_real_value(was) == number;
    json_t *value = whole && !untouched ? json_integer(integer) : json_real(number);
    if (!value)
        return fail(reader->err, -EINVAL, "the number is not finite");
    *ret = value;
    return 0;
}

static int read_list(struct value_reader *reader, const json_t *was, int depth, json_t **ret)
{
    lua_State *lua = reader->lua;
    size_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
        count++;
    AUTO(json) json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *item;
        if (lua_rawgeti(lua, -1, (lua_Integer)i + 1) == LUA_TNIL)
            return fail(reader->err, -EINVAL, "a list cannot have gaps or named items");
        TRY(read_any(reader, json_array_get(was, i), depth + 1, &item));
        json_array_append_new(list, item);
        lua_pop(lua, 1);
    }
    *ret = TAKE(list);
    return 0;
}

static int read_table_as_object(struct value_reader *reader, const json_t *was, int depth,
                                json_t **ret)
{
    lua_State *lua = reader->lua;
    AUTO(json) json_t *object = json_object();
    const char *key;
    json_t *member;
    json_object_foreach((json_t *)was, key, member)
        if (json_is_null(member))
            json_object_set_nocheck(object, key, member);
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        key = lua_type(lua, -2) == LUA_TSTRING ? lua_tostring(lua, -2) : NULL;
        if (!key || strlen(key) != lua_rawlen(lua, -2))
            return fail(reader->err, -EINVAL, "a table has a key that is not a name");
        TRY(charge(reader, strlen(key)));
        int rc = read_any(reader, json_object_get(was, key), depth + 1, &member);
        if (rc < 0)
            return fail_wrap(reader->err, rc, "%.30s", key);
        json_object_set_new_nocheck(object, key, member);
    }
    *ret = TAKE(object);
    return 0;
}

static int read_table(struct value_reader *reader, const json_t *was, int depth, json_t **ret)
{
    lua_State *lua = reader->lua;
    if (depth == MAX_DEPTH)
        return fail(reader->err, -E2BIG, "tables are nested too deeply");
    lua_pushnil(lua);
    bool empty = !lua_next(lua, -2);
    lua_pop(lua, empty ? 0 : 2);
    bool is_list = empty ? !json_is_object(was) : lua_rawlen(lua, -1) > 0;
    if (is_list)
        return read_list(reader, was, depth, ret);
    return read_table_as_object(reader, was, depth, ret);
}

static int read_any(struct value_reader *reader, const json_t *was, int depth, json_t **ret)
{
    lua_State *lua = reader->lua;
    if (lua_type(lua, -1) == LUA_TSTRING)
        return read_string(reader, was, ret);
    TRY(charge(reader, 0));
    switch (lua_type(lua, -1)) {
    case LUA_TNIL:
        *ret = json_null();
        return 0;
    case LUA_TBOOLEAN:
        *ret = json_boolean(lua_toboolean(lua, -1));
        return 0;
    case LUA_TLIGHTUSERDATA:
        /* Any other may have been kept from an earlier call, and point to what is gone. */
        if (lua_touserdata(lua, -1) != was && lua_touserdata(lua, -1) != json_null())
            return fail(reader->err, -E2BIG, "tables are nested too deeply");
        *ret = json_incref(lua_touserdata(lua, -1));
        return 0;
    case LUA_TNUMBER:
        return read_number(reader, was, ret);
    case LUA_TTABLE:
        return read_table(reader, was, depth, ret);
    default:
        return fail(reader->err, -EINVAL, "a job cannot hold a %s", luaL_typename(lua, -1));
    }
}

int value_read(lua_State *lua, const json_t *was, json_t **ret, struct error *err)
{
    reserve_stack(lua);
    int top = lua_gettop(lua);
    int rc = read_any(&(struct value_reader){ .lua = lua, .err = err }, was, 0, ret);
    lua_settop(lua, top);
    return rc;
}
