/* For the files of this folder that turn records into statements. */
#pragma once

#include "store/db.h"
#include "store/store.h"

/* Copies the statement into the open batch. */
void store_write(struct store *store, const struct db_statement *statement);
