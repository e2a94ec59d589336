/* Passes the supervisors' reports on sleep to the controller. They write lines to a FIFO in the
 * spool, each with an attempt's name and its report. */
#pragma once

#include "node/agent.h"

struct sleep_relay;

/* NULL on failure. */
struct sleep_relay *sleep_relay_new(struct agent *agent, struct error *err);
void sleep_relay_free(struct sleep_relay *relay);
