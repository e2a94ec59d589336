/* The text of a hook in Slurm's form, which was written for some release of Slurm and of Lua. */
#pragma once

#include "base/buf.h"

/* What releases of Slurm have put before "gpu:2". */
#define GRES_PREFIX_TODAY "gres/"
#define GRES_PREFIX_22_05 "gres:"
#define GRES_PREFIX_20_11 ""

/* Beyond this, Lua 5.1 wrote a whole number with an exponent. */
#define LARGEST_WHOLE 100000000000000

/* What the files of one hook show of themselves. It starts out zeroed. */
struct slurm_style {
    bool is_slurm;                  /* one names slurm_job_submit; if not, the rest means nothing */
    bool reads_jobs;                /* slurm.jobs */
    bool task_cpus;                 /* its strings look for "cpu=", as in tres_per_task */
    bool today, colon, split, bare; /* the ways in which their strings look for GPUs */
};

/* These take any text. What is not Lua is left for the compiler to refuse. */
void slurm_style_survey(struct slurm_style *style, const char *text);
const char *slurm_style_gres_prefix(const struct slurm_style *style);
/* Writes what to compile in the text's place, with the same lines. */
void slurm_source_adapt(struct buf *out, const struct slurm_style *style, const char *text);

/* What the new text puts between the operands of each `*`, `/` and `^`; see lua51.c. */
#define MARKER_NAME "__berth_marker"
#define SELECT_NAME "__berth_select"
/* The method of strings that returns those two. It is within reach whatever the globals are. */
#define HELPERS_NAME "__berth_helpers"
