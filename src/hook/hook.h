/* The submit hook: an admin's Lua, which may refuse or rewrite a job. docs/admin/hooks.md describes
 * what a hook sees, in berth's own form and in that of Slurm's job_submit.lua.
 *
 * A hook can reach no process or network, and no file but the copies that are stored with it. Its
 * memory and instructions are limited. One call into Lua's own library can still be slow, so the
 * controller runs hooks in a separate process. */
#pragma once

#include "base/json.h"
#include "model/config.h"

#define MAX_HOOK_BYTES (256 * 1024)

struct hook;

struct hook_source {
    const char *text, *name;
    const char *files;           /* JSON as model/hook/files.h describes it, or NULL */
    const struct config *config; /* it must outlast the hook */
};

/* Compiles the text and runs its top level. Errors begin "NAME:LINE: " where there is a line. */
int hook_new(const struct hook_source *source, struct hook **ret, struct error *err);
/* Whether its calls need `jobs`. */
bool hook_reads_jobs(const struct hook *hook);
/* Moves what its top level has logged to `log`. */
void hook_take_log(struct hook *hook, struct strv *log);
void hook_free(struct hook *hook);
DEFINE_CLEANUP(hook, struct hook *, hook_free)

struct hook_call {
    const char *user, *caller;    /* the job's owner, and who is submitting or changing it */
    int64_t uid, gid, caller_uid; /* NONE for a user with no account on this machine */
    const json_t *queues;         /* the API's queue objects */
    const json_t *current;        /* for an update: the job's request as it is, and its `id` */

    /* The body of the API call, changed in place: for a submission, members of a request, a program
     * and a payload, and `array`; for an update, just the members of the request that change. */
    json_t *job;
    struct strv messages; /* added to: for the submitter */
    struct strv log;      /* added to: for the controller's log */

    const char *default_account; /* the owner's, or NULL */
    struct strv groups;          /* hers, of those that the configuration names */
    const json_t *reservations;  /* the API's objects */
    const json_t *standing;      /* of `current`; see hook_jobs.h in the controller */
    const json_t *jobs;          /* a list of jobs' members, each with its `standing` among them */
};

/* -EPERM if the hook refuses the job, with its reason. -EFAULT if the hook itself fails. */
int hook_run(struct hook *hook, struct hook_call *call, struct error *err);
