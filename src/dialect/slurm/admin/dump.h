/* The file that `sacctmgr dump` writes and `sacctmgr load` reads. */
#pragma once

#include "dialect/slurm/admin/site.h"
#include "dialect/slurm/associations.h"

/* A line about an account, a user or a level. The cluster's is about the root account. */
struct dump_line {
    enum section_kind kind;
    char *name, *parent, *place;
    setting_list settings;
};

typedef VEC(struct dump_line) dump;

void dump_cleanup(dump *lines);
/* Adds the lines of a dump, or those of the listing from `sacctmgr -P show qos`, which the dump of
 * Slurm 22.05 lacks. */
int dump_read(dump *lines, const char *path, struct strv *faults, struct error *err);
int dump_load(const dump *lines, struct site *site, struct error *err);
/* The same, less whatever a dump of the site says already. A dump spells out much that the
 * configuration only implies, and loading that would change it. */
int dump_load_changes(const dump *lines, struct site *site, struct error *err);

/* dump_write.c */
void dump_write(struct buf *out, const struct associations *all);
