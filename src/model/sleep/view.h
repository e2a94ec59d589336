/* The member `sleep` of a job or a session. */
#pragma once

#include "base/wording.h"
#include "model/job.h"

#define SLEEP_FALLING "falling_asleep"
#define SLEEP_ASLEEP "asleep"
#define SLEEP_WAITING "waiting"
#define SLEEP_WAKING "waking"

struct sleep_view {
    char *state, *cause;
    char *why, *why_code, *why_arguments;
    char *warning;
    int64_t since_ms, wake_by_ms, saved_bytes;
};

extern const struct record_type sleep_view_type;

void sleep_view_cleanup(struct sleep_view *view);
/* `json` is the member, which may be NULL. What cannot be read is left unset. */
struct sleep_view sleep_view_read(const char *json);
/* The member for a job, or NULL. What its node has said is left out unless `privileged`. */
char *sleep_view_of(const struct job *job, bool privileged);

/* The `why` of a running job's view. Its text is empty if there is none. */
struct phrase sleep_explain(const struct job *job, bool privileged);
/* When a sleeper's warning of its time limit is due, or NONE if it will miss none by sleeping. */
int64_t sleep_warning_due_ms(const struct job *job);
