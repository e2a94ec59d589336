/* The store's format, and the steps that lead to it. */
#pragma once

#include "store/db.h"

/* Those that hold a cluster's records, which is what a backup takes. The last row is empty. */
extern const struct schema_table {
    const char *name;
    int64_t since; /* the format that added it */
} schema_tables[];

extern const int64_t schema_latest;

/* Refuses the format of a later release. */
int schema_check(int64_t version, struct error *err);
/* 0 for an empty database. It is checked. */
int schema_version(struct db *db, int64_t *ret, struct error *err);
/* Within a transaction. */
int schema_upgrade(struct db *db, int64_t wanted, struct error *err);
