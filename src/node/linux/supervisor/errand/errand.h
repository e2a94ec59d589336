/* The errands of a Linux node. */
#pragma once

#include "node/errand.h"
#include "node/linux/supervisor/supervisor.h"

/* Becomes the request's user, with no way back, and enters her home. `group` may be NULL. */
int errand_become_user(const struct errand *errand, const char *group, struct error *err);
/* Opens one of berth's own programs, which the user may not be able to reach by its path. */
int errand_open_program(const struct errand *errand, const char *relative, struct error *err);
/* Runs it on the errand's input, and returns its exit status. What it prints is sent on, unless
 * there is an `output` to collect it in. */
int errand_run_program(const struct errand *errand, int program, char *const *words,
                       char *const *env, struct buf *output, struct buf *complaints,
                       struct error *err);

/* These send output, and errand_run() sends the end or the error. */
int home_act(const struct errand *errand, struct error *err);
int password_check(const struct errand *errand, struct error *err);
int account_report_send(const struct errand *errand, struct error *err);
int draft_translate(const struct errand *errand, struct error *err);
int transfer_give_inputs(const struct errand *errand, struct error *err);
int transfer_take_outputs(const struct errand *errand, struct error *err);
int event_log_write(const struct errand *errand, struct error *err);
int kept_act(const struct errand *errand, struct error *err);
int ranks_send(const struct errand *errand, struct error *err);
int pilots_reconcile(const struct errand *errand, struct error *err);
/* These have the connection to themselves. */
void shell_serve(const struct errand *errand);
void app_serve(const struct errand *errand);
