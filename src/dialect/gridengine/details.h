/* qstat -j. */
#pragma once

#include "cli/draft.h"
#include "dialect/gridengine/jobs.h"

/* `list` names jobs, with commas between. Returns the exit status. */
int details_print(struct ge_cell *cell, const char *list, bool as_xml, struct error *err);
/* For qsub -verify. */
void details_print_draft(const struct terms *terms, const struct draft *draft);

/* All of one job that is active. It borrows all but the environment. */
struct details {
    const struct ge_match *match;
    struct strv environment; /* empty unless the caller may see it */
    struct ge_cell *cell;    /* NULL for a job that is not queued */
};

/* details_xml.c */
struct xml;
void details_put_xml(struct xml *xml, const struct details *job);
