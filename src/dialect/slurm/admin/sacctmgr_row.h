/* What `sacctmgr list` shows, as text and as JSON. */
#pragma once

#include "dialect/slurm/admin/sacctmgr.h"
#include "dialect/slurm/associations.h"
#include "dialect/slurm/json/document.h"
#include "dialect/slurm/node_row.h"

/* An association, or a level beside the root account's. */
struct sacctmgr_row {
    const struct association *association;
    struct holder holder;
    const struct config_edit *view;
    const struct sacctmgr *asked;
    const struct node_row *nodes; /* all of them, for the cluster's row; else NULL */
};

/* sacctmgr_list.c */
extern const struct field sacctmgr_fields[];
/* Whether it meets the command's conditions on users and accounts. */
bool sacctmgr_takes(const struct sacctmgr *asked, const struct association *association);

/* sacctmgr_json.c: adds an item of the kind that is asked for. */
void document_add_entity(struct document *document, const struct sacctmgr_row *row);
