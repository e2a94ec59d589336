/* A time zone from the system's database. The C library has only one zone for a whole process,
 * whose other threads go on using it. */
#pragma once

#include "base/error.h"

struct time_zone;

/* `name` is one such as "Europe/Berlin". */
int time_zone_load(const char *name, struct time_zone **ret, struct error *err);
void time_zone_free(struct time_zone *zone);
DEFINE_CLEANUP(time_zone, struct time_zone *, time_zone_free)
/* How far its clocks are ahead of UTC at that time. NULL is this process's own zone. */
int64_t time_zone_offset_s(const struct time_zone *zone, int64_t time_s);
