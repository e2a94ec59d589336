/* Choosing jobs as HTCondor's commands do: by cluster, id, owner and constraint. */
#pragma once

#include "api/api.h"
#include "cli/command.h"
#include "dialect/htcondor/ad.h"

#define ONE_SCHEDULER "a cluster has one scheduler; BERTH_URL chooses the cluster"
/* -name and -pool, which every command has. */
extern const struct cli_option pool_options[];

/* "12", "12.3" or "ada". */
struct target {
    const char *word;
    int64_t cluster, process; /* NONE where it names none */
};

typedef VEC(struct job_ad) job_ads;

struct selection {
    struct api api;
    VEC(struct target) targets;
    struct expr *constraint;
    VEC(struct record *) records;
    job_ads jobs; /* in the order of their ids */
};

#define SELECTION_EMPTY ((struct selection){ API_CLOSED })
void selection_cleanup(struct selection *selection);
/* Takes the words as targets, and every -constraint. */
int selection_open(struct selection *selection, const struct cli_args *args, struct error *err);
/* Replaces `jobs` by those of a listing that are among any targets and meet the constraint. `query`
 * is a path that starts "/jobs". */
int selection_fetch(struct selection *selection, const char *query, struct error *err);
bool target_names(const struct target *target, const struct job_ad *job);

/* The conjunction of every -constraint, or NULL if there is none. */
int condor_read_constraints(const struct cli_args *args, struct expr **ret, struct error *err);
/* Call before saying what has become of jobs, so that their logs say so too. */
void condor_await_logs(struct api *api);
