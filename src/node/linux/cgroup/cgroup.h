/* The kernel's cgroups, v1 and v2. A cgroup is named by the path of its folder. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/record.h"
#include "base/str.h"
#include "node/linux/descendants.h"

enum control {
    CONTROL_CORES,
    CONTROL_MEMORY,
    CONTROL_PROCESSES,
    CONTROL_DEVICES,
    CONTROL_CPU_TIME, /* measures, and limits nothing */
    CONTROL_COUNT,
};

extern const struct control_names {
    const char *word;    /* as users know it */
    const char *v1, *v2; /* the controller; NULL where every cgroup has the ability */
} control_names[CONTROL_COUNT];

/* One place in every hierarchy. On v2 its folders are all the same, and on v1 some may be. */
struct cgroups {
    bool unified;
    char *folders[CONTROL_COUNT]; /* NULL for a control that is not in use */
    struct strv others;           /* where a container runtime would add the same place */
    char *path;                   /* within the hierarchies; relative if they disagree on it */
};

extern const struct record_type cgroups_type;

void cgroups_cleanup(struct cgroups *cgroups);
/* The place called `name` beneath `parent`. */
struct cgroups cgroups_beneath(const struct cgroups *parent, const char *name);
/* The folder of a control, unless it is that of an earlier one too; or NULL. */
const char *cgroups_distinct(const struct cgroups *cgroups, enum control control);
/* Does without a control. */
void cgroups_drop(struct cgroups *cgroups, enum control control);

PRINTF(4, 5)
int cgroup_write(const char *folder, const char *file, struct error *err, const char *format, ...);
/* Without the last line's end. Empty if it cannot be read, as with a NULL `folder`. */
char *cgroup_read(const char *folder, const char *file) __attribute__((returns_nonnull));
/* The number that a text starts with, or NONE. */
int64_t cgroup_number(const char *text);
/* The number on the line "KEY NUMBER" of a file's text, or NONE. */
int64_t cgroup_field(const char *text, const char *key);

/* Adds the paths of those directly beneath it. */
void cgroup_list_children(const char *folder, struct strv *children);
/* Adds its processes and, if `deep`, those of all beneath it. */
void cgroup_list_pids(const char *folder, bool deep, pid_list *pids);
/* With all beneath it. False while it is still in use. */
bool cgroup_remove(const char *folder);

/* devices.c: keeps its processes from opening these. What is not a device is passed over. */
int cgroup_deny_devices(const char *folder, bool unified, const struct strv *files,
                        struct error *err);

/* home.c: where a node makes its cgroups. */
/* BERTH_CGROUP, or NULL. */
const char *cgroup_home_named(void);
/* The one that BERTH_CGROUP names, or else this process's own. Changes nothing. */
int cgroup_home_find(struct cgroups *home, struct error *err);
/* Drops the controls that were not delegated. Fails if it is not ours to use. Changes nothing. */
int cgroup_home_check(struct cgroups *home, struct error *err);
/* Lets cgroups beneath it have its controls. On v2, berth's daemons move to one of their own. */
int cgroup_home_open(const struct cgroups *home, struct error *err);
/* Undoes that, unless it is still in use. */
void cgroup_home_close(const struct cgroups *home);

/* mounts.c */
/* Adds the folder of this process's cgroup in every hierarchy. */
void cgroups_list_own(struct strv *folders);
/* The folders of `path`, or of this process's own cgroups if that is NULL. */
int cgroups_locate(const char *path, struct cgroups *cgroups, struct error *err);
