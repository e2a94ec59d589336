/* Backups: every row of a store of either kind, and users' files. The current folder is the
 * controller's own. */
#pragma once

#include "base/error.h"

#define BACKUP_FILES "files"
/* The kind of object by which a controller learns that its store may lack what has happened. */
#define BACKUP_RESTORED "restored"

/* Whether a backup takes a file or a folder of this name. It passes over unfinished uploads. */
bool backup_is_file_name(const char *name);

/* The store may be in use. `is_stopped` says that this machine's controller is not running. `sink`
 * gets the bytes in order. */
int backup_save(const char *location, bool is_stopped,
                int (*sink)(void *context, const char *data, size_t length, struct error *err),
                void *context, struct error *err);

struct restoration {
    bool hold; /* the controller is to hold the jobs that wait */
    int64_t made_ms, submissions, files;
};

/* From standard input, into a store that is empty. On failure, it and the files are as they were.
 */
int backup_restore(const char *location, struct restoration *restoration, struct error *err);
