/* The cluster as it stands: its configuration laid over what its nodes report. */
#pragma once

#include "model/config.h"
#include "model/entitlement.h"
#include "model/gpu.h"
#include "model/request.h"

enum { MACHINE_TEXT_BYTES = 128 };

/* A machine's system and processor. What is not known is NULL or 0. */
struct machine_facts {
    char *distribution, *distribution_version, *distribution_title; /* from os-release */
    char *kernel, *cpu_model;
    int64_t cpu_family, cpu_model_number;
    struct strv cpu_flags;
    bool has_java;
};

/* What a node says of itself. */
struct hardware {
    int64_t cpus, memory_bytes;
    char *arch, *system;
    gpu_list gpus;        /* each keeps its place until the machine reboots */
    char *gpu_trouble;    /* why a driver shows none of its cards */
    char *only_user;      /* a node without root runs just its own user's jobs */
    struct strv confines; /* any of cores, memory, processes and devices */
    struct strv runtimes; /* any of podman, docker and apptainer */
    char *version;
    bool rehearsed;
    struct strv abilities; /* those of model/hardware/abilities.h that it has */
    int64_t ends_ms;       /* when a pilot stops its jobs and leaves, by the controller's clock */
    int64_t disk_bytes;    /* of scratch space that jobs can have; 0 if it is not known */
    int64_t sockets, threads_per_core; /* 0 if it does not know */
    struct strv url_programs;          /* those of model/transfer/urls.h that it has */
    struct machine_facts machine;
};

extern const struct record_type hardware_type;

/* How its whole machine is doing, whatever runs there. Each is NONE if it is not known. */
struct node_readings {
    int64_t load_milli, memory_free_bytes, memory_used_bytes;
    int64_t load_5m_milli, load_15m_milli, swap_bytes, swap_used_bytes;
};

#define NO_READINGS ((struct node_readings){ NONE, NONE, NONE, NONE, NONE, NONE, NONE })
extern const struct record_type node_readings_type;

/* Of a provider's node that is not connected. Waiting jobs count on the lower first. */
enum vacancy {
    VACANCY_NONE,
    VACANCY_AWAITED, /* its pilot is on the way */
    VACANCY_OPEN,    /* one can be submitted */
    VACANCY_SOON,    /* once the last has left the other cluster's queue */
};

struct node {
    char *name;

    /* Stored. */
    bool joined; /* false if only the configuration names it */
    bool access; /* it vouches for its users */
    char *key_hash;
    char *pilot_user; /* if a pilot has joined as this node: whose it is */
    char *drain_reason;
    char *drained_by; /* with `drained_ms`, if an admin gave that reason */
    int64_t drained_ms;
    struct strv closed_queues; /* QUEUE=CAUSE, for those that start no job here */
    struct hardware hardware;

    /* What jobs can have of it. */
    int64_t cpus, memory_bytes, weight;
    int64_t disk_bytes;                /* 0 if it is not known, and then any job fits */
    int64_t sockets, threads_per_core; /* their product divides `cpus` */
    gpu_list gpus;
    const struct node_config *config;       /* never NULL */
    struct strv attributes;                 /* those of its configuration */
    struct strv detected;                   /* and those of model/machine.h */
    const struct strv *all_features;        /* the cluster's */
    const struct provider_config *provider; /* NULL unless it is one of a provider's */
    const char *only_user;
    bool submits_pilots; /* and so runs no jobs, unless it has a section */
    size_t position;     /* in cluster->order */

    /* Its present condition. */
    bool connected;
    bool settling;          /* it still runs something that the controller has given up on */
    char *unhealthy;        /* why its health check fails */
    char *withheld;         /* why its owner does not lend it now */
    VEC(int64_t) gpus_busy; /* in per cent or NONE, in the order of its hardware */
    struct node_readings readings;
    bool has_readings;
    enum vacancy vacancy;
    char *pilot_note;            /* what a vacancy waits for */
    bool has_worked;             /* a job has ended on it since this was last cleared */
    struct node_link *node_link; /* the controller's */
    UT_hash_handle hh;
};

/* The stored members, beside the name and the hardware. */
extern const struct record_type node_type;

struct queue {
    const char *name;
    const struct queue_config *config;
    bool *has_node;  /* by position */
    bool *is_closed; /* likewise */
};

/* For a while, nodes take only the jobs of these users: nobody's, for maintenance. */
struct reservation {
    char *name, *nodes, *reason;
    struct strv users;
    int64_t start_ms, end_ms;
};

extern const struct record_type reservation_type;

struct cluster {
    struct config *config;
    const char *owner; /* of providers that name no user */
    struct node *nodes;
    VEC(struct reservation) reservations;
    struct membership *memberships; /* the Unix groups of the users who have been looked up */
    uint64_t configurations;        /* raised by cluster_configure() */

    /* Derived by cluster_refresh(), which raises `generation` if it had work to do. */
    VEC(struct node *) order; /* by weight, then name */
    VEC(struct queue) queues;
    struct strv features;  /* that any node has */
    struct strv platforms; /* likewise */
    uint64_t generation;
    bool stale; /* set this after changing the reservations, or nodes */
    VEC(struct node *) changed;
};

/* Both adopt the configuration. */
struct cluster *cluster_new(struct config *config);
void cluster_configure(struct cluster *cluster, struct config *config);
/* A copy of the nodes, reservations and groups under another configuration, which the copy then
 * owns. No node of the copy is connected. */
struct cluster *cluster_copy(const struct cluster *cluster, struct config *config);
void cluster_free(struct cluster *cluster);
DEFINE_CLEANUP(cluster, struct cluster *, cluster_free)
/* Call after changing one node's hardware: the next refresh is then cheaper than for `stale`. */
void cluster_note_node(struct cluster *cluster, struct node *node);
void cluster_refresh(struct cluster *cluster);

/* Notes which of the configuration's Unix groups a user is in. */
void cluster_set_groups(struct cluster *cluster, const char *user, const struct strv *groups);
/* The same for her groups at the OpenID Connect provider. Neither call undoes the other. */
void cluster_set_provider_groups(struct cluster *cluster, const char *user,
                                 const struct strv *groups);
/* With the groups that were last noted, or none. They last until the next are. */
struct applicant cluster_applicant(const struct cluster *cluster, const char *user);

struct node *cluster_node(const struct cluster *cluster, const char *name);
/* Adds the node if it is new, and marks it as joined. */
struct node *cluster_join(struct cluster *cluster, const char *name);
/* The node stays, as absent, if the configuration names it. */
void cluster_forget(struct cluster *cluster, struct node *node);
/* Sets `marks` at the position of each node in a host list that has been checked; NULL is all. */
void cluster_mark_nodes(const struct cluster *cluster, const char *hostlist, bool *marks);
/* NULL names the default. */
const struct queue *cluster_queue(const struct cluster *cluster, const char *name);

bool node_takes_jobs(const struct node *node);
bool queue_starts_jobs_on(const struct queue *queue, const struct node *node);
#define QUEUE_DRAINED "drained"
#define QUEUE_FAILED "failed"
/* A `cause` of NULL opens it. */
void node_close_queue(struct cluster *cluster, struct node *node, const char *queue,
                      const char *cause);
/* NONE if it is not measured. */
int64_t node_gpu_busy_percent(const struct node *node, const char *uuid);
/* It runs each job under an identity of its own making, in a folder of its own. */
bool node_has_no_accounts(const struct node *node);
/* Whether a node that has joined, or a provider's, can run ordinary jobs; or with `guest`, those of
 * people who have no Unix account. With a `queue` of NULL, the nodes of every queue count. */
bool cluster_has_node_for(const struct cluster *cluster, const struct queue *queue, bool guest);
/* NULL if it has none. */
const char *node_file_domain(const struct cluster *cluster, const struct node *node);
/* By their `file_domain`; with none, if they are one node, or pilots of one provider. */
bool nodes_share_files(const struct cluster *cluster, const struct node *a, const struct node *b);
/* True too for a platform of NULL, and for a node that has yet to say what it is. */
bool node_is_of_platform(const struct node *node, const char *platform);
