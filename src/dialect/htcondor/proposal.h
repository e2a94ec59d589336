/* What the files that complete a proposal share: reading the attributes that it was given. */
#pragma once

#include "dialect/htcondor/keys.h"

static inline const char *given(const struct proposal *job, const char *name)
{
    return attributes_get(&job->given, name);
}

/* NULL if it is not given. */
static inline char *text_of(const struct proposal *job, const char *name)
{
    struct buf text = { 0 };
    if (!given(job, name))
        return NULL;
    job_ad_put(&text, &job->ad, name);
    return buf_take(&text);
}

static inline bool is_true(const struct proposal *job, const char *name)
{
    return given(job, name) && job_ad_int(&job->ad, name);
}

/* proposal_files.c: its folder, program, image, streams and transfers. */
int proposal_settle_files(struct proposal *job, struct error *err);
/* parallel/submit.c: the same for the parallel universe. */
int proposal_settle_parallel_files(struct proposal *job, struct error *err);
/* Makes the request for one slot into that for all of a parallel job's. */
void proposal_settle_slots(struct proposal *job);
