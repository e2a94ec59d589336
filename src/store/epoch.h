/* The epoch: a number that rises whenever a controller takes over or a backup is restored.
 *
 * It is at least the time in milliseconds at which it began, so it rises also past those that a
 * restored database has never heard of. Its tables are outside the schema's steps, since a
 * controller must lead before it may upgrade the format. */
#pragma once

#include "store/db.h"

enum { EPOCH_PASSED = -EDOM };

int64_t epoch_after(int64_t epoch);
/* PostgreSQL only: waits for any other transaction that has called this. */
int epoch_exclude_founders(struct db *db, struct error *err);
/* Makes the tables if there are none, with an epoch that follows `earlier`. */
int epoch_found(struct db *db, int64_t earlier, struct error *err);
/* 0 if there is none. */
int epoch_read(struct db *db, int64_t *ret, struct error *err);
/* PostgreSQL only. The open transaction fails with EPOCH_PASSED unless `epoch` is in force, and the
 * epoch cannot change until it has ended. */
int epoch_fence(struct db *db, int64_t epoch, struct error *err);
