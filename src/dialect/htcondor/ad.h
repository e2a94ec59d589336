/* Jobs and machines as HTCondor describes them, and its expressions in berth's terms.
 *
 * Most of HTCondor's attributes are defined here as expressions over berth's own. So one table
 * serves both to show an attribute and to translate an expression that uses it. */
#pragma once

#include "expr/expr.h"
#include "model/attributes.h"
#include "model/view.h"

#define CONDOR_DIALECT "htcondor"

enum job_status {
    STATUS_IDLE = 1,
    STATUS_RUNNING,
    STATUS_REMOVED,
    STATUS_COMPLETED,
    STATUS_HELD,
    STATUS_SUSPENDED = 7
};

enum universe {
    UNIVERSE_SCHEDULER = 7,
    UNIVERSE_JAVA = 10,
    UNIVERSE_PARALLEL = 11,
    UNIVERSE_LOCAL = 12
};

/* One task. It borrows all of this. */
struct job_ad {
    const struct job_view *view;
    const struct strv *given; /* the attributes that it was submitted with */
    int64_t process;
    /* May be NULL. Appends the job's variables, which take a call of their own to get. */
    void (*fetch_environment)(const struct job_ad *job, struct strv *entries);
    void *context;
};

/* Between a job's `dialect_data` and its given attributes. */
char *job_ad_encode(const struct strv *given);
void job_ad_decode(const char *dialect, const char *data, struct strv *given);

/* Whether a job that is evicted, or exits at a checkpoint, is to start again among its files. */
bool job_ad_resumes(const struct strv *given);
bool job_ad_is_parallel(const struct strv *given);
/* Whether the attribute follows a job's state, so that it cannot be given. */
bool job_ad_is_live(const char *name);
int64_t job_ad_cluster(const struct job_ad *job);
/* An attribute's expression, or NULL. */
char *job_ad_get(const struct job_ad *job, const char *name);
/* Adds every attribute, as model/attributes.h holds them. */
void job_ad_list(const struct job_ad *job, struct strv *list);
struct expr_ad job_ad(const struct job_ad *job);
/* 0 and "" where the attribute has no value. */
int64_t job_ad_int(const struct job_ad *job, const char *name);
void job_ad_put(struct buf *out, const struct job_ad *job, const char *name);

enum translation {
    FOR_MACHINES, /* for `require` and `rank`; the job's attributes are taken as they are now */
    FOR_GPUS,     /* the same, where a bare name may be a property of a GPU */
    FOR_RULES,    /* over the job's view */
};

int ad_translate(const struct job_ad *job, const char *text, enum translation kind, struct buf *out,
                 struct error *err);

/* A machine's attributes, from those of its node. */
void machine_ad_list(const struct strv *node_attributes, struct strv *list);
/* Makes them those of the part that a job holds. */
void machine_ad_set_share(struct strv *list, const struct share *share);
void ad_set_int(struct strv *list, const char *name, int64_t value);
void ad_set_string(struct strv *list, const char *name, const char *value);
