/* Hours of the week, as in `mon-fri 18:00-08:00, sat-sun`. */
#pragma once

#include <time.h>

#include "base/error.h"

/* Returns 1 if they include the local time `when`, 0 if not, or an error for faulty text. */
int week_includes(const char *hours, const struct tm *when, struct error *err);
