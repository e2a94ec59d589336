/* The cluster's configuration, from the side of a command in any dialect. */
#pragma once

#include "api/api.h"
#include "model/config.h"

struct config_file {
    char *source, *text, *hook;
    char *hook_files; /* NULL leaves those that are stored with the same hook */
    struct config *config;
};

void config_file_cleanup(struct config_file *file);
/* The one in force, and its number. */
int config_file_fetch(struct config_file *file, struct api *api, int64_t *revision,
                      struct error *err);
int config_fetch(struct api *api, struct config **ret, struct error *err);
/* Reads the file that its `submit_hook` names, if any, and the files that go with that. A relative
 * path starts from `folder`. */
int config_file_read_hook(struct config_file *file, const char *folder, struct error *err);
/* Whether the cluster or any of its nodes has some. */
bool config_offers_consumable(const struct config *config, const char *name);
/* Whether both name the same hook, and the same files for it. */
bool config_names_same_hook(const struct config *a, const struct config *b);
/* Refuses a caller who may not change the configuration. */
int config_check_admin(struct api *api, struct error *err);

enum config_intent {
    CONFIG_CHECK,
    CONFIG_APPLY,
    CONFIG_FORCE, /* apply it even if it would do harm */
};

/* `base` is the revision that must be in force, or NONE. The reply has the `revision` that is in
 * force after, and the file's `harms` and `notes`. */
int config_file_send(const struct config_file *file, struct api *api, int64_t base,
                     enum config_intent intent, json_t **reply, struct error *err);

/* Lets the user edit `text`, and gives `use` the file, which is kept if that fails. */
int editor_run(const char *text, int (*use)(void *context, const char *path, struct error *err),
               void *context, struct error *err);
