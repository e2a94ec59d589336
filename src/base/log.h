/* A daemon's log: one line per event on stderr, with the time. */
#pragma once

#include "base/mem.h"

PRINTF(1, 2) void log_line(const char *format, ...);
