/* Who may use which account, as sacctmgr and sshare list it. */
#pragma once

#include "api/api.h"
#include "model/config.h"

/* An account itself, if `user` is NULL. Users who are in none stand under "root", as in Slurm. */
struct association {
    char *account, *user;
    int64_t shares;
    struct limits limits;
    int64_t use_s; /* as fair share counts it */
    const struct associations *all;
};

/* Each account comes before its users. */
struct associations {
    VEC(struct association) list;
    struct config *config;
    json_t *about; /* the cluster, and the caller */
};

void associations_cleanup(struct associations *all);
/* The configuration's accounts. Where it has none, any label will do, and these are the ones that
 * jobs have had. */
int associations_fetch(struct associations *all, struct api *api, struct error *err);
