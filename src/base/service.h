/* The daemons as the systemd services that berth's packages make them. */
#pragma once

#include "base/error.h"

/* Whether this machine's `program` is such a service, for the state folder that is in use. */
bool service_exists(const char *program);
/* Returns once it is ready. */
int service_start(const char *program, struct error *err);
/* Does nothing unless systemd has started this process. */
void service_report_ready(void);
