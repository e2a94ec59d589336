/* `berth import slurm`: what its parts share. */
#pragma once

#include "dialect/slurm/conf.h"
#include "dialect/slurm/faults.h"

struct queue_setting {
    const char *queue;
    struct setting setting;
};

/* The output from this offset on comes from that place in the admin's files. */
struct origin {
    size_t offset;
    const char *place;
};

struct import {
    char *folder;
    conf main, gres, cgroup;
    setting_list general; /* the settings of `main` that are about no node or partition; borrowed */
    VEC(struct queue_setting) of_queues; /* those that are OF_ACCOUNTING; borrowed */
    bool has_dump;
    struct buf out;
    VEC(struct origin) origins;
    struct strv losses, needless, faults;
};

enum form {
    AS_TEXT,
    AS_COUNT,
    AS_LIMIT, /* a count, or UNLIMITED */
    AS_MEGABYTES,
    AS_SECONDS,
    AS_TIME,       /* as a job's limit is written */
    AS_TIME_LIMIT, /* the same, or UNLIMITED */
    NEEDLESS,      /* it is about Slurm's own daemons */
    HANDLED,       /* the caller sees to it */
    OF_ACCOUNTING, /* it is seen to once the accounts and levels are known */
    LOST,
};

/* What becomes of a key. A table of them ends in an empty row; one that ends in '*' is a prefix. */
struct rule {
    const char *key;
    enum form form;
    const char *text;    /* berth's key; for LOST, why, or what to do instead */
    const char *neutral; /* values that ask for nothing, with commas between */
};

const struct rule *rule_find(const struct rule *rules, const char *key);
/* For a rule whose form is one of the AS_ ones. `*ret` stays NULL if no key is called for. */
int rule_convert(const struct rule *rule, const char *text, char **ret, struct error *err);
/* Writes the last setting of each key by its rule. A key with no rule is lost. */
int import_apply(struct import *self, const setting_list *settings, const struct rule *rules,
                 struct error *err);
PRINTF(3, 4) void import_put(struct import *self, const char *key, const char *format, ...);
/* Says where the next keys come from. */
void import_cite(struct import *self, const struct setting *setting);
void import_lose(struct import *self, const struct setting *setting, const char *why);
int import_number(const struct setting *setting, int64_t *ret, struct error *err);

/* What the cluster and a partition can both give a job that does not say. */
/* clang-format off */
#define JOB_DEFAULT_RULES                                                                          \
    { "DefCpuPerGPU", AS_COUNT, "default_cpus_per_gpu", "0" },                                     \
    { "DefMemPerCPU", AS_MEGABYTES, "default_memory_per_cpu", "0,UNLIMITED" },                     \
    { "DefMemPerGPU", AS_MEGABYTES, "default_memory_per_gpu", "0,UNLIMITED" },                     \
    { "DefMemPerNode", AS_MEGABYTES, "default_memory_per_node", "0,UNLIMITED" }
/* clang-format on */

/* import_cluster.c */
int import_cluster(struct import *self, struct error *err);
/* import_nodes.c: nodes, and then partitions. */
int import_machines(struct import *self, struct error *err);
extern const struct rule partition_rules[];
/* import_check.c: takes out of `out` what berth would refuse, and adds it to `faults`. */
int import_check(struct import *self, struct error *err);
/* admin/import_rules.c */
int import_rules(struct import *self, const struct strv *dumps, struct error *err);
/* admin/import_history.c */
int import_history(const char *path, struct error *err);
