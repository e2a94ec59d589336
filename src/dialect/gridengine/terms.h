/* What a job asked for, in Grid Engine's own terms. They are kept with the job, so that qstat can
 * show them and qalter can change them. */
#pragma once

#include "model/view.h"

#define GRIDENGINE "gridengine"

struct terms {
    char *name, *account, *project, *script;
    char *cwd, *input, *output, *error, *shell;
    bool merge, binary, no_shell;
    struct strv hard, soft; /* NAME=VALUE */
    struct strv hard_queues, soft_queues;
    char *pe, *slots, *granted_pe;
    char *tasks; /* "1-10:1" */
    int64_t concurrency, priority, begin_ms;
    struct strv after, after_tasks; /* -hold_jid and -hold_jid_ad, as typed */
    char *restart;                  /* "y" or "n" */
    bool notify, reserve;
    char *mail_events;
    struct strv mail_to, context;
    char *submit_folder, *submit_host;
};

extern const struct record_type terms_type;

void terms_cleanup(struct terms *terms);
/* Leaves them empty unless it is a job of this dialect. */
void terms_read(struct terms *terms, const char *dialect, const char *dialect_data);
/* For a job of another dialect: the nearest terms to what it asks for. */
void terms_of_request(struct terms *terms, const struct request *request);
