/* Times, sizes and states as Slurm writes them. */
#pragma once

#include "model/view.h"

/* "90", "5:00", "2:03:00", "1-12", in seconds rounded up to a minute. 0 is no limit of its own. */
int slurm_parse_time_limit(const char *text, int64_t *ret_s, struct error *err);
/* "now+1hour", "16:00", "2030-01-31T16:00", "tomorrow". */
int slurm_parse_moment(const char *text, int64_t now_ms, int64_t *ret_ms, struct error *err);
/* "500" (megabytes), "2G", "2gb", rounded up to a megabyte. */
int slurm_parse_size(const char *text, int64_t *ret_bytes, struct error *err);

/* "5:00", "1:30:00", "1-02:03:00", or UNLIMITED for NONE. */
struct label slurm_format_duration(int64_t seconds);
struct label slurm_format_moment(int64_t time_ms);
struct label slurm_format_size(int64_t bytes);

const char *slurm_state_name(const struct job_view *job, bool brief);
const char *slurm_reason(const struct job_view *job);
/* From a list of Slurm's names for states, in either length, to one of berth's. */
int slurm_translate_states(const char *list, struct buf *out, struct error *err);
