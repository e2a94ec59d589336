/* The syntax that slurm.conf, gres.conf and cgroup.conf share. */
#pragma once

#include "base/error.h"
#include "base/str.h"

struct setting {
    char *key, *value;
    char *place; /* "slurm.conf:12" */
};

/* A line. Its first setting says what the rest are about. */
typedef VEC(struct setting) setting_list;
typedef VEC(setting_list) conf;

void conf_cleanup(conf *lines);
/* Adds the lines of a file in `folder`, and of those that it includes. It opens nothing else.
 * Lines that cannot be read go to `faults`; see faults.h. */
int conf_read(conf *lines, const char *folder, const char *name, struct strv *faults,
              struct error *err);

bool setting_is(const struct setting *setting, const char *key);
/* The last with that key, or NULL. */
const struct setting *settings_find(const setting_list *settings, const char *key);
const char *settings_get(const setting_list *settings, const char *key);
