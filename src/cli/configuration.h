/* The cluster's configuration, from the side of a command in any dialect. */
#pragma once

#include "api/api.h"
#include "model/config.h"

struct config_file {
    char *source, *text, *hook;
    struct config *config;
};

void config_file_cleanup(struct config_file *file);
/* The one in force, and its number. */
int config_file_fetch(struct config_file *file, struct api *api, int64_t *revision,
                      struct error *err);
int config_fetch(struct api *api, struct config **ret, struct error *err);
/* `base` is the revision that must be in force, or NONE. Sets the revision that is in force after.
 */
int config_file_send(const struct config_file *file, struct api *api, int64_t base, bool check_only,
                     int64_t *revision, struct error *err);

/* Lets the user edit `text`, and gives `use` the file, which is kept if that fails. */
int editor_run(const char *text, int (*use)(void *context, const char *path, struct error *err),
               void *context, struct error *err);
