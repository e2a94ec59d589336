/* One call of a hook, as its two forms share it. A form reads `before` and leaves `after`, and
 * hook.c checks the difference and makes it in the call's body. */
#pragma once

#include "hook/hook.h"
#include "hook/slurm_source.h"
#include "hook/value.h"
#include "model/request.h"

enum hook_audience { TO_SUBMITTER, TO_LOG, AUDIENCE_COUNT };

struct hook {
    char *name, *text;
    json_t *files;
    const struct config *config;
    struct slurm_style style;
    struct sandbox *sandbox; /* NULL until its top level has run */
    struct strv log;         /* of its top level */
};

struct review {
    struct hook *hook;
    struct hook_call *call; /* NULL while its top level runs */
    struct error *err;
    json_t *before, *after; /* the whole job; in an update, with the changes made */
    struct request request; /* of `before` */
    json_t *draft, *held;   /* a form's own, kept here so that they are freed however a run ends */
    int lines[AUDIENCE_COUNT];
};

/* Each form adds its globals before the top level runs. It is later given the entry function on
 * top of the stack; slurm_modify() gets slurm_job_modify, and the others the one that submits. */
void native_open(lua_State *lua);
void native_submit(lua_State *lua, struct review *review);
void files_open_library(lua_State *lua);
void posix_open(lua_State *lua);
void slurm_open(lua_State *lua);
void lua51_open(lua_State *lua);
void slurm_submit(lua_State *lua, struct review *review);
void slurm_modify(lua_State *lua, struct review *review);

/* Compiles one of the hook's files, and pushes the function or else a message. */
bool review_compile(lua_State *lua, const char *text, const char *chunk_name);
/* The API's object for the queue that takes jobs which name none, or NULL. */
const json_t *review_default_queue(const struct review *review);
/* Adds each line of `text` to what the audience gets, within the limits of one call. */
void review_say(struct review *review, enum hook_audience audience, const char *text);
/* Replaces a C function's arguments by what string.format() makes of them. */
const char *review_format(lua_State *lua);
