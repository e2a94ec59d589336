/* Connecting to PostgreSQL, and putting its failures in berth's words. */
#pragma once

#include <libpq-fe.h>

#include "base/error.h"

DEFINE_CLEANUP(result, PGresult *, PQclear)

/* No message repeats the URL, which may hold a password. */
int postgres_connect(const char *url, PGconn **ret, struct error *err);
/* `result` may be NULL. -ECONNRESET if the connection has gone, -EBUSY if a lock was not had in
 * time, and -EDOM for a division by zero. */
int postgres_fail(const PGconn *handle, const PGresult *result, struct error *err);
