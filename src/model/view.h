/* The API's objects. The controller fills them, and clients read them back by the same tables, so
 * a new row shows in JSON, in `fields=`, in filter expressions and in the OpenAPI document. */
#pragma once

#include "model/cluster.h"
#include "model/job.h"

/* Why a job is pending. */
enum reason {
    REASON_NONE,
    REASON_HELD,
    REASON_DEPENDENCY,
    REASON_DEPENDENCY_FAILED,
    REASON_BEGIN_TIME,
    REASON_ARRAY_LIMIT,
    REASON_USER_LIMIT,
    REASON_ACCOUNT_LIMIT,
    REASON_QUEUE_LIMIT,
    REASON_QOS_LIMIT,
    REASON_SHARED_LIMIT,
    REASON_BUDGET,
    REASON_CONSUMABLE,
    REASON_RESOURCES,
    REASON_PRIORITY,
    REASON_RESERVATION,
    REASON_NODES_DOWN,
    REASON_IMPOSSIBLE,
    REASON_COUNT,
};

const char *reason_name(enum reason reason); /* NULL for none */
enum reason reason_named(const char *name);

/* A limit, as the configuration names it: "account" and "max_gpus". Both are static, or NULL. */
struct limit_name {
    const char *section, *key;
};

struct job_view {
    int64_t id;
    char *ref, *name, *user, *account, *qos, *queue, *state, *reason, *spent_budget;
    char *limit_section, *limit_key;
    bool held, held_by_admin, paused, idle, preemptible;
    char *held_for, *sleep;
    int64_t slept_s, awake_s;
    int64_t hold_code, holds, changed_ms, ran_s, reruns, resumes;
    int64_t exit_code, signal;
    int64_t array_id, index, tasks, array_limit;
    struct ranges indices;
    char *counts;
    int64_t workflow, stages, stages_done, stages_active, stages_failed, workflow_status;
    int64_t submitted_ms, started_ms, ended_ms, elapsed_s, time_limit_s, attempts, steps;
    int64_t node_count, cpus, gpus_milli, memory_bytes, memory_per_cpu_bytes;
    char *gpu_type, *nodes;
    allocation shares;
    int64_t cpu_ms, peak_memory_bytes, gpu_percent, results_bytes;
    int64_t system_cpu_ms, peak_gpu_memory_bytes, paused_s;
    char *outcome, *cause, *image, *progress, *app;
    struct strv features;
    char *comment, *cancelled_by, *folder, *output, *error, *script_path, *dialect;
    char *submit_host, *output_pattern, *error_pattern;
    char *request, *dialect_data, *items_are;

    /* For the owner and admins. */
    struct strv command, mounts;
    char *item, *message;
};

extern const struct record_type job_view_type;

struct job_context {
    const struct cluster *cluster;
    enum reason reason;
    int64_t now_ms;
    bool privileged;
    struct member_choice wanted; /* the costly members are left out unless they are in this */
    /* Of `dialect_data`. If this is NULL, none of that is shown unless `privileged`. */
    bool (*is_private_dialect_key)(const char *key);
    const char *spent_budget;
    struct limit_name limit;
};

void job_view_cleanup(struct job_view *view);
/* `view` must be zeroed. */
void job_view_fill(struct job_view *view, const struct job *job, const struct job_context *context);

/* Several tasks of an array, taken together. */
struct summary {
    int64_t counts[JOB_STATE_COUNT];
    int64_t exit_code; /* the highest */
    int64_t started_ms, ended_ms;
};

/* How far the tasks of an array have got. All is empty if there is no such array. */
struct ended_tasks {
    struct ranges all, completed, unsuccessful;
    int64_t ended_ms; /* of the latest */
};

void ended_tasks_cleanup(struct ended_tasks *tasks);

#define SUMMARY_EMPTY ((struct summary){ .exit_code = NONE, .started_ms = NONE, .ended_ms = NONE })
void summary_add(struct summary *summary, const struct job *job, int64_t tasks);
void summary_merge(struct summary *summary, const struct summary *more);
/* The state of an array as a whole: running while any task runs, then pending, and at the end the
 * worst state of any task. */
enum job_state summary_state(const struct summary *summary);
/* Turns the view of any one of the tasks into that of them all. */
void job_view_summarise(struct job_view *view, const struct submission *submission,
                        const struct ranges *indices, const struct summary *summary,
                        int64_t now_ms);

struct gpu_view {
    int64_t index;
    char *uuid, *type, *name;
    int64_t memory_bytes, rated_bytes, used_milli, busy_percent;
    char *problem;
    int64_t free_milli;
    int64_t claimed_milli, lent_milli;
};

struct node_view {
    char *name, *state, *reason, *provider, *arch, *system, *version, *only_user;
    bool rehearsed, access;
    int64_t cpus, cpus_used, memory_bytes, memory_used_bytes, gpus, gpus_used_milli, jobs, weight;
    int64_t disk_bytes, disk_used_bytes;
    int64_t sleepers, cpus_claimed, gpus_claimed_milli, gpus_lent_milli;
    int64_t sockets, cores_per_socket, threads_per_core;
    struct node_readings readings;
    char *gpu_types, *gpu_trouble;
    VEC(struct gpu_view) devices;
    struct strv features, queues, closed_queues, consumables, confines, runtimes, attributes;
    bool pmix;

    /* These depend on more than the node, and the controller fills them. */
    char *reservation, *unavailable;
    bool is_drained, is_rested;
    char *drained_by;
    int64_t drained_ms;
    int64_t cpus_free, gpus_free, gpus_withdrawn;
    struct strv users;
};

extern const struct record_type node_view_type;

void node_view_cleanup(struct node_view *view);
/* Fills a zeroed view as if the node were idle; node_view_add() then counts what is held. */
void node_view_fill(struct node_view *view, const struct cluster *cluster, const struct node *node);
void node_view_add(struct node_view *view, const struct share *share);
/* The same for a job that is asleep, which holds only its memory. */
void node_view_add_sleeper(struct node_view *view, const struct share *share, bool has_claim);

/* The resources that no job holds. None is negative, although jobs can hold more than a node has if
 * it has shrunk. */
struct node_room {
    int64_t cpus, memory_bytes, gpus_milli;
};

struct node_room node_view_room(const struct node_view *view);
/* For listings that need a figure: where the node reports none, it is what jobs hold. */
struct node_readings node_view_readings(const struct node_view *view);

struct queue_view {
    char *name, *nodes;
    bool is_default;
    int64_t node_count, nodes_up, cpus, gpus, running, pending;
    int64_t default_time_s, max_time_s, max_nodes, priority;
    struct strv groups, users;
};

extern const struct record_type queue_view_type;

void queue_view_cleanup(struct queue_view *view);
/* Fills a zeroed view, all but the counts of jobs. */
void queue_view_fill(struct queue_view *view, const struct cluster *cluster,
                     const struct queue *queue);
