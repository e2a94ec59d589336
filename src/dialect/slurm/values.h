/* Times, sizes, file names and dependencies as Slurm writes them. */
#pragma once

#include "model/request.h"

/* "90", "5:00", "2:03:00", "1-12", in seconds rounded up to a minute. 0 is no limit of its own. */
int slurm_parse_time_limit(const char *text, int64_t *ret_s, struct error *err);
/* "now+1hour", "16:00", "2030-01-31T16:00", "01/31", "tomorrow". `sign` is -1 for the past. */
int slurm_parse_moment(const char *text, int64_t now_ms, int sign, int64_t *ret_ms,
                       struct error *err);
/* "500" (megabytes), "2G", "2gb", rounded up to a megabyte. */
int slurm_parse_size(const char *text, int64_t *ret_bytes, struct error *err);
/* Into `after` and `after_any`. */
int slurm_parse_dependency(const char *text, struct request *request, struct error *err);
/* Into one for pattern.h. NULL stays NULL. */
char *slurm_translate_pattern(const char *pattern, bool in_array, bool for_step);

/* "5:00", "1:30:00", "1-02:03:00", or UNLIMITED for NONE. */
struct label slurm_format_duration(int64_t seconds);
/* The same, as "00:05:00". */
struct label slurm_format_clock(int64_t seconds);
struct label slurm_format_moment(int64_t time_ms, const char *unknown);
struct label slurm_format_size(int64_t bytes);
/* Sorts the names, and drops those that repeat. */
void slurm_put_hosts(struct buf *out, struct strv *names);
void slurm_put_dependency(struct buf *out, const struct request *request, const char *status);
