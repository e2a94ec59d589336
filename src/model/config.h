/* The cluster's configuration. docs/reference/configuration.md lists the keys of its text. */
#pragma once

#include <uthash.h>

#include "base/ranges.h"
#include "base/record.h"
#include "base/units.h"

#define MAX_CONFIG_BYTES (4 * MIB)
enum { MAX_GPUS_PER_NODE = 256, MAX_QUEUES = 256, MAX_ENVIRONMENTS = 256, MAX_CONSUMABLES = 64 };
enum { MAX_PROVIDERS = 16, MAX_PILOTS = 1000 };
/* Of node groups, of resources, of parallel layouts and of limits, which are searched one by one.
 */
enum { MAX_DEFINITIONS = 1024 };
enum { MAX_LEVELS = 256, MAX_GPU_TYPES = 64 };
/* Of accounts within accounts, and of levels or queues that each preempt the next. */
enum { MAX_NESTING = 16 };
/* Of a level or a queue. Slurm's priorities have 32 bits. */
#define MAX_PRIORITY (INT64_C(1) << 32)

/* In a list of users, this keeps the list from being empty, which would mean anyone. */
#define NOBODY "(nobody)"
/* The level of jobs that have no other default, if it has a section. */
#define USUAL_LEVEL "normal"

/* NONE where none is set. */
struct limits {
    int64_t cpus, gpus_milli, jobs, memory_bytes; /* held at once */
    struct strv gpu_types;                        /* the same, as in "a100:2" */
    int64_t submitted;                            /* tasks that have not ended */
    int64_t gpu_hours_milli, cpu_hours_milli;     /* in each budget period */
};

/* The flags on the rows of a section's table. */
enum config_key_flag {
    /* It is the `gpus_milli` of a struct limits, and its value also gives the `gpu_types`. */
    TAKES_GPU_TYPES = 1 << 0,
};

/* Where the jobs of a level or a queue stand among the others. */
struct precedence {
    int64_t priority;
    struct strv preempts; /* the other levels, or the other queues */
    int preempt_line;
    int depth; /* the longest chain of those that may preempt it */
};

/* Programs that run on each of a job's nodes, before and after it. */
struct prolog_epilog {
    char *prolog, *epilog;
    char *user, *epilog_user; /* see prolog_epilog_user() */
    char *dialect;
};

/* Who runs one of them; NULL for the job's owner. */
const char *prolog_epilog_user(const struct prolog_epilog *scripts, bool epilog);
#define PROLOG_AS_OWNER "(owner)"

/* For a job whose GPUs stay idle. 0 where it is not set. */
struct idle_rule {
    int64_t warning_s, limit_s;
};

/* What a job gets if it does not say. 0 where it is not set. */
struct job_defaults {
    int64_t memory_per_cpu_bytes, memory_per_gpu_bytes;
    int64_t memory_per_node_bytes; /* UNLIMITED for all that the node has */
    int64_t cpus_per_gpu;
};

/* Signing in with OpenID Connect. */
struct oidc_config {
    char *issuer, *client_id, *title, *user_claim, *domain, *groups_claim;
    struct strv scopes, groups, admin_groups;
    bool trust_names, guests, passwords;
    int64_t recheck_s, login_time_s;
};

/* Starts the name of a group that is the provider's. No Unix group has a colon in its name. */
#define PROVIDER_GROUP "oidc:"

struct cluster_config {
    char *name, *confine;
    struct strv admins, consumables;
    struct strv allow_from;
    struct oidc_config oidc;
    struct job_defaults defaults;
    bool reserve_memory, count_memory, whole_cores;
    struct strv values, login_shells;
    struct limits per_user, per_account;
    char *default_account, *default_qos, *budget_period;
    struct strv gpu_prices;

    char *order;
    bool backfill;
    int64_t half_life_s, gpu_weight, patience_s;
    int64_t share_weight_milli, size_weight_milli, age_weight_milli;

    int64_t kill_grace_s, preempt_grace_s, node_timeout_s, lease_s;
    struct strv submit_hook_files;
    char *submit_hook, *health_check, *mail_program, *webhook;
    int64_t health_check_interval_s;
    struct prolog_epilog prolog_epilog;

    char *scratch, *pam_service, *file_domain;
    struct strv mounts;
    bool pmix;
    int64_t max_processes_per_cpu, sample_interval_s, history_retention_s;
    struct idle_rule idle;
    int64_t file_quota_bytes, file_retention_s, max_unpacked_bytes, max_queue_memory_bytes;

    char *url, *app_listen, *app_url, *apps;
    char *site_name, *site_notice;
    struct strv shared_folders;
    int64_t max_session_time_s, session_retention_s;
    int64_t sleep_after_s, wake_within_s, sessions_per_gpu;
};

/* Each kind of named section starts with this. */
struct section {
    char *name;
    int line; /* of its latest heading */
    UT_hash_handle hh;
};

struct node_config {
    struct section section;
    int64_t cpus, memory_bytes, reserved_memory_bytes, weight;
    int64_t disk_bytes;
    int64_t sockets, threads_per_core;
    struct strv gpus, features, consumables, values, mounts;
    char *scratch, *attributes, *file_domain;
    struct ranges throwaway_ids;
    char *hours;
    int64_t owner_away_s;
};

struct queue_config {
    struct section section;
    char *nodes;
    bool is_default;
    int64_t default_time_s, max_time_s, max_nodes, max_cpus_per_node, slots;
    struct strv node_groups, node_slots, groups, users, parallel, values;
    int64_t sequence;
    char *shell;
    bool ignore_shebang;
    struct job_defaults defaults;
    struct limits total, per_user, per_account, per_job;
    struct strv accounts, levels;
    struct precedence precedence;
    struct prolog_epilog prolog_epilog;
    struct idle_rule idle;
    int64_t sleep_after_s;
};

/* A user, an account, a service level or a [limit]. Each has the members that its keys set. */
struct party_config {
    struct section section;
    struct limits limits;
    int64_t shares;
    char *account;     /* a user's default */
    struct strv users; /* an account's members, who may use a level, or whom a [limit] counts */
    struct limits per_user, per_account, per_job;
    int64_t max_time_s, max_nodes;
    char *default_qos, *budget_period;

    /* An account's. */
    char *parent_name;
    int parent_line;
    const struct party_config *parent;
    bool has_children;

    /* A level's, and the first two also a [limit]'s. */
    struct strv accounts, except_users, except_accounts;
    struct precedence precedence;
    int64_t price_milli;

    /* A [limit]'s. */
    struct strv queues;
};

/* What a session can be started in. */
struct environment_config {
    struct section section;
    char *title, *image, *setup;
    struct strv apps, queues;
};

struct node_group_config {
    struct section section;
    char *nodes;
    struct strv node_groups;
};

/* Something that jobs ask for by name and value. */
struct resource_config {
    struct section section;
    char *alias, *type, *compare, *requests, *consumed, *usual;
};

/* A named way to lay a job's processes out on nodes. */
struct parallel_config {
    struct section section;
    bool one_node;
    int64_t processes_per_node, max_processes;
};

/* Another cluster, whose jobs become nodes of this one. */
struct provider_config {
    struct section section;
    char *scheduler, *user, *submit_node, *setup, *options, *parallel, *folder, *address;
    int64_t cpus, memory_bytes, time_s;
    struct strv gpus, runtimes;
    int64_t max_nodes, idle_time_s, default_time_s;
};

enum section_kind {
    SECTION_NODE,
    SECTION_QUEUE,
    SECTION_USER,
    SECTION_ACCOUNT,
    SECTION_ENVIRONMENT,
    SECTION_NODE_GROUP,
    SECTION_RESOURCE,
    SECTION_PARALLEL,
    SECTION_PROVIDER,
    SECTION_QOS,
    SECTION_LIMIT,
    SECTION_CLUSTER
};

/* A name in the value of a key. */
struct mention {
    char *name;
    int line;
};

/* An entry such as "a100:2.5". */
struct typed_amount {
    char type[65];
    int64_t milli;
};

struct config {
    struct cluster_config cluster;
    struct section *sections[SECTION_CLUSTER]; /* by kind, each in the order first named */
    const struct queue_config *default_queue;  /* there is always one */

    VEC(struct mention) groups; /* each @GROUP in a list of users, without its @ */
    VEC(struct typed_amount) gpu_prices;
    bool has_budgets;
    bool limits_accounts; /* a job without an account would escape a limit or a budget */
    bool has_priorities;  /* levels, queues, accounts or users bear on the order of jobs */
    struct strv warnings; /* about its text */
};

/* For documentation: the name and keys of each kind of section. */
const char *config_section_name(enum section_kind kind);
const struct record_type *config_section_type(enum section_kind kind);
/* These refuse a word that is no kind of section, or no key of one. */
int config_parse_kind(const char *word, enum section_kind *ret, struct error *err);
/* Adds the names that a heading of that kind lists. */
int config_expand_names(enum section_kind kind, const char *text, struct strv *names,
                        struct error *err);
int config_find_key(enum section_kind kind, const char *key, const struct member **ret,
                    struct error *err);

/* Errors begin "SOURCE:LINE: ". */
int config_parse(const char *text, const char *source, struct config **ret, struct error *err);
void config_free(struct config *config);
DEFINE_CLEANUP(config, struct config *, config_free)

/* The section of that kind and name, as its own struct, or NULL. */
const void *config_find(const struct config *config, enum section_kind kind, const char *name);
/* The limits in force for a user or an account, with UNLIMITED where there is none. They borrow
 * from the configuration. */
struct limits config_limits(const struct config *config, enum section_kind kind, const char *name);
struct limits limits_or(struct limits chosen, struct limits fallback);
extern const struct limits no_limits, unset_limits;
/* Whether any of them limits anything. */
bool limits_are_set(const struct limits *limits);
/* For an entry of `gpu_types` or `gpu_prices`. */
int typed_amount_parse(const char *text, struct typed_amount *ret, struct error *err);
/* What an hour of a GPU takes from a budget. */
int64_t config_gpu_price_milli(const struct config *config, const char *type);
/* The limit of a job in `queue` that asks for `asked_s`, which may be 0. NONE for no limit. */
int64_t config_time_limit_s(const struct queue_config *queue, int64_t asked_s);
/* The account of a user's jobs that name none, or NULL. This leaves out the accounts that she has
 * through Unix groups; entitlement.h does not. */
const char *config_default_account(const struct config *config, const char *user);
/* Those in force in `queue`, which may be NULL. */
struct job_defaults config_job_defaults(const struct config *config,
                                        const struct queue_config *queue);
/* How long a session in `queue`, which may be NULL, is idle before it sleeps; 0 for never. */
int64_t config_sleep_after_s(const struct config *config, const struct queue_config *queue);
/* Adds the nodes of a host list, which may be NULL, and of groups. A name may come twice. */
void config_list_nodes(const struct config *config, const char *nodes, const struct strv *groups,
                       struct strv *names);
/* A queue's on one node, or NONE. */
int64_t config_slots(const struct queue_config *queue, const char *node);
/* This asks the system for her groups, and so may block. */
bool config_queue_admits(const struct queue_config *queue, const char *user);
