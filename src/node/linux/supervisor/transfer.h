/* A job whose files are copied from the access node that it was submitted on, and back. */
#pragma once

#include "node/linux/supervisor/supervisor.h"

/* Also points the launch's command and streams at the copies. */
int transfer_inputs(struct supervisor *self, struct error *err);
/* Of a job that did not exit by itself, only its standard streams. */
int transfer_outputs(struct supervisor *self, struct error *err);
