/* A session, as the API shows it and as the store keeps it. */
#pragma once

#include "model/job.h"

#define SESSION_QUEUED "queued"
#define SESSION_STARTING "starting"
#define SESSION_READY "ready"
#define SESSION_LOST "lost"
#define SESSION_FAILED "failed"

/* A field of its app is in its program's variables, as this and the field's name in capitals. */
#define APP_FIELD_PREFIX "BERTH_FIELD_"

/* What is chosen when one is started. */
struct choices {
    char *app, *environment, *gpu_type;
    int64_t cpus, memory_bytes, gpus_milli, time_limit_s;
    char *folder, *path;
    int64_t gpu_memory_bytes;
    char *account, *qos;
    char *fields;
};

struct session {
    int64_t id;
    char *user, *name, *app, *environment, *listens, *state, *message, *warning, *progress;
    char *node, *gpu_type, *log, *choices;
    int64_t cpus, memory_bytes, gpus_milli, time_limit_s;
    int64_t created_ms, started_ms, ready_ms, ends_ms, ended_ms;
    int64_t gpu_percent;
    char *url, *environment_title, *sleep;
    UT_hash_handle hh;
};

extern const struct record_type choices_type, session_type;

void session_cleanup(struct session *session);
/* Sets all that its job can say about it. */
void session_follow(struct session *session, const struct job *job);
