/* Providers, and what the controller tells the machine that submits their pilots.
 * docs/admin/providers.md describes them. */
#pragma once

#include "base/wording/endings.h"
#include "model/config.h"
#include "model/request.h"

/* Set for a pilot's supervisors, which give the message when the other cluster ends their job. */
#define PILOT_VARIABLE "BERTH_PILOT"
#define PILOT_ENDED words_of(ended_pilot)

/* Checks the keys against each other, and fills in those that are not set. */
int provider_complete(struct provider_config *provider, struct error *err);
/* Its nodes are numbered from 1 to `max_nodes`. */
struct label provider_node_name(const struct provider_config *provider, int64_t number);
/* The one that has a node of that name, or NULL. */
const struct provider_config *provider_of(const struct config *config, const char *node);
/* The name is empty for any type. */
struct amount provider_gpus(const struct provider_config *provider);
/* What a pilot keeps of its time to start, and again to leave. */
int64_t provider_margin_s(const struct provider_config *provider);
int64_t provider_longest_job_s(const struct provider_config *provider);
/* How long the controller and a pilot with no job wait for each other, once their link is lost. */
int64_t provider_patience_s(const struct provider_config *provider);

/* What a pilot needs to become a node. It is handed over in a file that only its owner can read. */
struct pilot_papers {
    char *node, *invitation;
    int64_t margin_s, kill_grace_s, patience_s;
};

extern const struct record_type pilot_papers_type;
void pilot_papers_cleanup(struct pilot_papers *papers);

/* One pilot, in the errand that brings the other cluster's queue into line with berth's wishes. */
struct pilot_item {
    char *name, *node; /* the former names its folder */

    /* Asked. */
    char *papers; /* as JSON: submit it */
    bool cancel;

    /* Answered. One that is left out of the answer has not been dealt with. */
    char *job;    /* its id there, which is also asked with if it is known */
    bool gone;    /* or never queued */
    char *remark; /* why it waits or was refused, or else the last lines of its log */
    bool stuck;   /* it would never have started, and is being cancelled */
};

struct pilot_list {
    char *provider; /* its keys, as JSON */
    VEC(struct pilot_item) pilots;
};

extern const struct record_type pilot_item_type, pilot_list_type;
void pilot_list_cleanup(struct pilot_list *list);
