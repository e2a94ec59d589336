/* A connection to the database: all that the store needs of one, in SQL that is not SQLite's own.
 * One thread uses a connection at a time. */
#pragma once

#include "base/error.h"

struct db;
struct db_row;

struct db_value {
    enum { DB_NULL, DB_INT, DB_TEXT } type;
    int64_t number;
    const char *text;
};

#define DB_INT(value) ((struct db_value){ DB_INT, .number = (value) })
#define DB_TEXT(value) ((struct db_value){ (value) != NULL ? DB_TEXT : DB_NULL, .text = (value) })

/* `sql` must be a literal: it is prepared once and known by its address. Parameters are $1, $2...
 */
struct db_statement {
    const char *sql;
    const struct db_value *values;
    size_t count;
};

#define SQL(text, ...)                                                                             \
    (&(struct db_statement){ text, (const struct db_value[]){ { 0 }, __VA_ARGS__ } + 1,            \
                             COUNT_OF(((const struct db_value[]){ { 0 }, __VA_ARGS__ })) - 1 })

int db_open(const char *path, struct db **ret, struct error *err);
void db_close(struct db *db);

/* Returns 0 to go on, 1 to stop, or an error. */
typedef int db_each(void *context, const struct db_row *row, struct error *err);

/* `each` may be NULL. A COMMIT returns once the transaction is on disk. */
int db_run(struct db *db, const struct db_statement *statement, db_each *each, void *context,
           struct error *err);
/* Several statements with no parameters. */
int db_script(struct db *db, const char *sql, struct error *err);

int64_t db_int(const struct db_row *row, int column); /* NONE for NULL */
const char *db_text(const struct db_row *row, int column);

/* schema.c: brings the database to the current version, or refuses one from a later release. */
int schema_migrate(struct db *db, struct error *err);
