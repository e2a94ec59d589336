/* A hook could catch a Lua error, and closing a state would run more of the hook. So a run ends by
 * jumping out of the interpreter. Each run has a Lua thread of its own, which such a jump leaves
 * as garbage and the rest of the state unharmed. The state is never closed: its blocks are kept in
 * a list, and freed from there. */
#include "hook/sandbox.h"

#include <setjmp.h>
#include <utlist.h>

#include "base/str.h"
#include "base/units.h"
#include "hook/library.h"

/* Room for the largest job, several copies of its script, and garbage not yet collected. */
#define MAX_MEMORY_BYTES (64 * MIB)

enum {
    /* Enough to read the largest script line by line, and spent in a fraction of a second. */
    MAX_INSTRUCTIONS = 20 * 1000 * 1000,
    INSTRUCTIONS_PER_TICK = 1000,
    /* Lua finds each frame by walking from the top, so a deep search takes quadratic time. */
    MAX_FRAMES_SEARCHED = 32,
};

struct lua_block {
    struct lua_block *prev, *next;
    max_align_t data[];
};

struct sandbox {
    const char *source;
    void *data;
    struct error *err;
    struct lua_block *blocks;
    lua_State *lua;
    VEC(FILE *) files;
    int64_t memory_bytes, instructions, runs;
    bool has_reached_limit; /* perhaps in the midst of a change to the state */
    struct buf scratch;
    jmp_buf exit;
    int rc;
};

static struct sandbox *sandbox_of(lua_State *lua)
{
    void *sandbox;
    lua_getallocf(lua, &sandbox);
    return sandbox;
}

void *sandbox_data(lua_State *lua)
{
    return sandbox_of(lua)->data;
}

int64_t sandbox_run_number(lua_State *lua)
{
    return sandbox_of(lua)->runs;
}

void sandbox_adopt_file(lua_State *lua, FILE *file)
{
    struct sandbox *sandbox = sandbox_of(lua);
    VEC_PUSH(&sandbox->files, file);
}

void sandbox_close_file(lua_State *lua, FILE *file)
{
    struct sandbox *sandbox = sandbox_of(lua);
    VEC_EACH(each, &sandbox->files) {
        if (*each == file) {
            *each = sandbox->files.items[--sandbox->files.count];
            break;
        }
    }
    fclose(file);
}

size_t sandbox_count_files(lua_State *lua)
{
    return sandbox_of(lua)->files.count;
}

struct buf *sandbox_scratch(lua_State *lua)
{
    struct buf *scratch = &sandbox_of(lua)->scratch;
    buf_truncate(scratch, 0);
    return scratch;
}

_Noreturn static void leave(struct sandbox *sandbox, int rc)
{
    sandbox->rc = rc;
    longjmp(sandbox->exit, 1);
}

void sandbox_stop(lua_State *lua, int rc)
{
    leave(sandbox_of(lua), rc);
}

_Noreturn static void fail_at(struct sandbox *sandbox, int line)
{
    if (line > 0)
        leave(sandbox, fail_wrap(sandbox->err, -EFAULT, "%s:%d", sandbox->source, line));
    leave(sandbox, fail_wrap(sandbox->err, -EFAULT, "%s", sandbox->source));
}

static int current_line(lua_State *lua)
{
    lua_Debug frame;
    for (int level = 0; level < MAX_FRAMES_SEARCHED && lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "Sl", &frame) && str_equal(frame.source, SANDBOX_CHUNK))
            return frame.currentline;
    return 0;
}

void sandbox_fail(lua_State *lua)
{
    fail_at(sandbox_of(lua), current_line(lua));
}

static int on_error(lua_State *lua)
{
    struct sandbox *sandbox = sandbox_of(lua);
    const char *message = lua_tostring(lua, -1) ?: "an error that is not text was raised";
    const char *rest = str_after(message, SANDBOX_NAME ":");
    int64_t line;
    if (rest && scan_digits(&rest, &line) && (rest = str_after(rest, ": ")))
        message = rest;
    else
        line = current_line(lua);
    error_set(sandbox->err, "%.500s", message);
    fail_at(sandbox, (int)MIN(line, INT32_MAX));
}

static int count_tick(struct sandbox *sandbox)
{
    sandbox->instructions += INSTRUCTIONS_PER_TICK;
    if (sandbox->instructions <= MAX_INSTRUCTIONS)
        return 0;
    sandbox->has_reached_limit = true;
    return fail(sandbox->err, -EFAULT, "the hook ran more than %d instructions", MAX_INSTRUCTIONS);
}

static void on_tick(lua_State *lua, lua_Debug *event)
{
    if (count_tick(sandbox_of(lua)) < 0)
        sandbox_fail(lua);
}

/* Failures here have no line: Lua's stack may be half moved, and cannot be read. */
static void *allocate(void *context, void *memory, size_t old_size, size_t size)
{
    struct sandbox *sandbox = context;
    /* A coroutine counts towards its next tick by itself, and may end before it comes. */
    if (!memory && old_size == LUA_TTHREAD && count_tick(sandbox) < 0)
        fail_at(sandbox, 0);
    sandbox->memory_bytes -= memory ? (int64_t)old_size : 0;
    if (sandbox->err && size > (size_t)(MAX_MEMORY_BYTES - sandbox->memory_bytes)) {
        sandbox->has_reached_limit = true;
        error_set(sandbox->err, "the hook used more than %s of memory",
                  format_size(MAX_MEMORY_BYTES).text);
        fail_at(sandbox, 0);
    }
    sandbox->memory_bytes += (int64_t)size;

    struct lua_block *block =
        memory ? (void *)((char *)memory - offsetof(struct lua_block, data)) : NULL;
    if (block)
        DL_DELETE(sandbox->blocks, block);
    if (!size) {
        free(block);
        return NULL;
    }
    block = xrealloc(block, sizeof *block + size);
    DL_PREPEND(sandbox->blocks, block);
    return block->data;
}

static void enter(struct sandbox *sandbox, lua_CFunction body)
{
    if (setjmp(sandbox->exit))
        return;
    if (!sandbox->lua) {
        sandbox->lua = lua_newstate(allocate, sandbox);
        library_open(sandbox->lua);
    }
    lua_settop(sandbox->lua, 0);
    lua_State *lua = lua_newthread(sandbox->lua);
    lua_sethook(lua, on_tick, LUA_MASKCOUNT, INSTRUCTIONS_PER_TICK);
    lua_pushcfunction(lua, on_error);
    lua_pushcfunction(lua, body);
    if (lua_pcall(lua, 0, 0, -2) != LUA_OK)
        on_error(lua); /* Lua does not hand every kind of error to the handler */
}

int sandbox_run(struct sandbox *sandbox, lua_CFunction body, void *data, struct error *err)
{
    sandbox->data = data;
    sandbox->err = err;
    sandbox->instructions = sandbox->rc = 0;
    sandbox->runs++;
    enter(sandbox, body);
    sandbox->data = sandbox->err = NULL;
    return sandbox->rc;
}

bool sandbox_can_run(struct sandbox *sandbox)
{
    if (sandbox->has_reached_limit)
        return false;
    if (sandbox->memory_bytes <= MAX_MEMORY_BYTES / 2)
        return true;
    lua_settop(sandbox->lua, 0);
    lua_gc(sandbox->lua, LUA_GCCOLLECT);
    return sandbox->memory_bytes <= MAX_MEMORY_BYTES / 2;
}

struct sandbox *sandbox_new(const char *source)
{
    struct sandbox *sandbox = NEW(struct sandbox);
    sandbox->source = source;
    return sandbox;
}

void sandbox_free(struct sandbox *sandbox)
{
    if (!sandbox)
        return;
    VEC_EACH(file, &sandbox->files)
        fclose(*file);
    free(sandbox->files.items);
    LIST_EACH(block, sandbox->blocks, next)
        free(block);
    buf_cleanup(&sandbox->scratch);
    free(sandbox);
}
