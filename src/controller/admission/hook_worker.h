/* The child process in which the submit hook runs. hooks.c is the controller's side. */
#pragma once

#include "hook/hook.h"

/* Says "ready" on standard output. Then it answers each "question" on standard input, by the latest
 * "site" and "jobs" that came there. The messages are framed as link.h frames them. */
_Noreturn void hook_worker_run(const struct hook_source *source);
/* Prints what is wrong with a hook, and returns an exit status. */
int hook_worker_check(const struct hook_source *source);
