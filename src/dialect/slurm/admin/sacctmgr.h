/* What sacctmgr's verbs share. */
#pragma once

#include "cli/command.h"
#include "dialect/slurm/admin/site.h"

enum entity { KIND_ASSOCIATION, KIND_ACCOUNT, KIND_USER, KIND_CLUSTER, KIND_QOS };

/* A command line: VERB ENTITY [NAMES] [where] CONDITION... [set] SETTING... */
struct sacctmgr {
    const struct cli_args *args;
    struct api *api;
    enum entity kind;
    /* Each is a list with commas, or NULL. */
    char *names, *users, *accounts, *clusters, *partitions, *format;
    setting_list settings;
    bool associations, tree;
};

/* sacctmgr_list.c */
int sacctmgr_list(struct sacctmgr *self, struct error *err);
/* sacctmgr_tres.c: the kinds of resource, or else the WCKeys, of which there are none. */
int sacctmgr_list_fixed(struct sacctmgr *self, bool is_tres, struct error *err);

/* sacctmgr_change.c. Each edits the site as the command line says. */
int sacctmgr_add(const struct sacctmgr *self, struct site *site, struct error *err);
int sacctmgr_modify(const struct sacctmgr *self, struct site *site, struct error *err);
int sacctmgr_delete(const struct sacctmgr *self, struct site *site, struct error *err);
