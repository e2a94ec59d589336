/* When a recurring job is due: the five fields of cron, or a word such as @daily. */
#pragma once

#include "model/recurring/time_zone.h"

enum { MAX_SCHEDULE_BYTES = 1024 };
enum schedule_field { AT_MINUTE, AT_HOUR, AT_DAY, AT_MONTH, AT_WEEKDAY, SCHEDULE_FIELDS };

struct schedule {
    uint64_t values[SCHEDULE_FIELDS]; /* a bit for each */
    bool has_star[SCHEDULE_FIELDS];
};

/* It refuses one that is never due. */
int schedule_parse(const char *text, struct schedule *ret, struct error *err);
/* How many bytes at the start of a crontab's line are its schedule. */
size_t schedule_length(const char *line);

/* The first time after `after_ms` at which it is due, or NONE.
 *
 * When the clocks change, one whose hour has a star follows real time. Any other is due once: at
 * the change if its time is skipped, and the first time round if its time comes twice. */
int64_t schedule_next_ms(const struct schedule *schedule, const struct time_zone *zone,
                         int64_t after_ms);
