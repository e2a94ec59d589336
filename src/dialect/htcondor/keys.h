/* From the macros of a submit description to one job. The keys become attributes, as in HTCondor,
 * and the attributes then become a draft; so +RequestCpus means what request_cpus does. */
#pragma once

#include "cli/draft.h"
#include "dialect/htcondor/ad.h"
#include "dialect/htcondor/macros.h"

struct proposal {
    struct draft draft; /* first, for draft_option() */
    struct job_view view;
    struct strv given;
    struct job_ad ad; /* of those two */
    const char *here;
    char *inherited;     /* the value of `getenv` */
    bool needs_image;    /* its universe says so */
    struct strv *warned; /* the keys that need no further warning; NULL if none does */
};

/* One row per key. `arg` is the attribute that it sets, and `data` is why berth ignores it. */
extern const struct cli_option submit_keys[];
/* The rows for +Name, and for request_NAME. They borrow their arguments. */
struct cli_option custom_key(const char *name);
struct cli_option resource_key(const char *name, const char *attribute);

/* keys_read.c */
int proposal_read_keys(struct proposal *job, struct macros *macros, struct error *err);
void proposal_warn(struct proposal *job, const char *key, const char *why);
/* proposal.c: completes the draft from the attributes. */
int proposal_finish(struct proposal *job, struct error *err);
/* Fills in only the request and the rules, which read no file. */
int proposal_settle_request(struct proposal *job, struct error *err);
/* growth.c: how its memory grows when it runs again. */
int proposal_settle_growth(struct proposal *job, struct error *err);
