#include "hook/review.h"

#include "base/text.h"

/* A screen or two: more than any notice needs, and too little to flood a log. */
enum { MAX_LINES = 64, MAX_LINE_BYTES = 1024 };

bool review_compile(lua_State *lua, const char *text, const char *chunk_name)
{
    const struct review *review = sandbox_data(lua);
    struct buf *code = sandbox_scratch(lua);
    if (*text == '#') /* as Lua itself skips a #! line */
        text += strcspn(text, "\n");
    if (review->hook->style.is_slurm)
        slurm_source_adapt(code, &review->hook->style, text);
    else
        buf_puts(code, text);
    return luaL_loadbufferx(lua, buf_text(code), code->length, chunk_name, "t") == LUA_OK;
}

const json_t *review_default_queue(const struct review *review)
{
    JSON_EACH(queue, review->call->queues)
        if (json_get_bool(queue, "default"))
            return queue;
    return NULL;
}

/* Messages often quote the job, whose owner must not be able to drive an admin's terminal. */
static char *tidy_line(const char *text, size_t length)
{
    AUTO(free) char *line = xstrndup(text, MIN(length, MAX_LINE_BYTES + sizeof(uint32_t)));
    for (char *tab = line; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    AUTO(buf) struct buf visible = { 0 };
    text_put_visible(&visible, line);
    if (visible.length > MAX_LINE_BYTES)
        buf_truncate(&visible, utf8_valid_prefix(visible.data, MAX_LINE_BYTES));
    return buf_take(&visible);
}

void review_say(struct review *review, enum hook_audience audience, const char *text)
{
    struct strv *list = &review->hook->log;
    if (review->call)
        list = audience == TO_LOG ? &review->call->log : &review->call->messages;
    while (*text && review->lines[audience] <= MAX_LINES) {
        size_t length = strcspn(text, "\n");
        if (review->lines[audience]++ < MAX_LINES)
            strv_adopt(list, tidy_line(text, length));
        else
            strv_add(list, "(the hook's further messages are left out)");
        text += length + (text[length] == '\n');
    }
}

const char *review_format(lua_State *lua)
{
    luaL_checkstring(lua, 1);
    lua_getfield(lua, 1, "format");
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, 1);
    return luaL_checkstring(lua, 1);
}
