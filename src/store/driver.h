/* What db.h needs of each kind of database. A driver's own structs start with these two. */
#pragma once

#include "store/db.h"

struct db {
    const struct db_driver *driver;
};

struct db_row {
    const struct db_driver *driver;
    int columns;
};

struct db_driver {
    int (*open)(const char *location, struct db **ret, struct error *err);
    void (*close)(struct db *db);
    int (*run)(struct db *db, const struct db_statement *statement, db_each *each, void *context,
               struct error *err);
    int (*script)(struct db *db, const char *sql, struct error *err);
    int (*begin)(struct db *db, bool writes, struct error *err);
    int (*queue)(struct db *db, const struct db_statement *statement, struct error *err);
    int (*commit)(struct db *db, struct error *err);
    void (*rollback)(struct db *db);
    int64_t (*number)(const struct db_row *row, int column);
    const char *(*text)(const struct db_row *row, int column);
    const char *count_tables; /* a query for how many are named $1 */
};

extern const struct db_driver sqlite_driver;
