/* The controller's state, and the rule that orders its work: commit, then act.
 *
 * Everything changes in memory first, on the event loop. Whenever the store is idle, a scheduling
 * pass runs and all that has changed goes into one commit. Replies and messages to nodes that
 * depend on a change wait for that commit. Long work goes in slices: see slices.h. */
#pragma once

#include <sys/types.h>

#include "base/address.h"
#include "controller/core/activity.h"
#include "controller/core/turn_times.h"
#include "net/http.h"
#include "sched/sched.h"
#include "store/store.h"

struct controller {
    struct event_base *loop;
    struct store *store;
    struct http_server *http, *proxy;
    struct cluster *cluster;
    struct sched *sched;
    const struct observers *observers;

    char *owner; /* the user who started it */
    uid_t owner_uid;
    struct address address, app_address; /* the latter has no port while apps are not served */
    char *app_listen;                    /* what was asked for, when that listener was opened */
    SSL_CTX *tls, *site_tls;
    struct label pin;

    const char *database; /* the store's location */
    struct leadership *leadership;
    int64_t reached_id; /* the job id that restores.c last wrote beside the store */
    int64_t epoch;      /* greater than that of any controller which has led before */
    struct strv peers;  /* where the controllers listen, if there are several */
    char *machine_key;  /* lets a standby's own node reach the leader */

    struct trigger *commit_due, *store_ready, *store_retry, *wake, *session_sweep, *stream_review,
        *election_round;
    struct turn_times turn_times;
    struct leader_activity activity;
    size_t link_count; /* how many nodes are connected */
    bool is_writing;   /* a commit is due, once the rest of the changed jobs are in its batch */
    bool was_restored; /* its store has come from a backup since it last ran */
    bool is_importing; /* a call is adding past jobs */
    bool wants_pass, store_was_failing, closing;

    /* The state of each module, which that module alone changes. */
    struct jobs *jobs;
    struct blobs *blobs;
    struct queue_memory *queue_memory;
    struct backup *backup;
    struct attempt_parts *all_attempt_parts;
    struct revision *revision;
    struct credential *credentials;
    struct hooks *hooks;
    struct files *files;
    struct disk_reserve *disk_reserve;
    struct notices *notices;
    struct rule_rounds *rule_rounds;
    struct pilots *pilots;
    struct purge *purge;
    struct capacity *capacity;
    struct budgets *budgets;
    struct usage_sums *use_counters;
    struct costly_calls *costly_calls;
    struct rate_limit *rate_limits;
    struct event_logs *event_logs;
    struct workflows *workflows;
    struct recurring_jobs *recurring_jobs;
    struct idempotency_key *idempotency_keys;
    struct lookups *memberships;
    struct job_waits *job_waits;
    struct dependencies_state *dependencies;
    struct slices *slices;
    struct commit_callbacks *commit_callbacks;
    struct dial_back *dial_backs;
    struct errand_run *errands;
    struct why_call *why_calls;
    struct guest *guests;
    struct person *people;
    struct oidc_state *oidc;
    struct identity *identities;
    struct visitor *visitors;
    struct sign_ins *sign_ins;
    struct shared_home *shared_homes;
    struct account_checks *account_checks;
    struct login_failures *login_failures;
    struct session *sessions;
    struct idleness *idleness;
    struct wake_waiter *wake_waiters;
    struct subscriber *subscribers;
    struct terminal *terminals;
    struct apps *apps;
    struct asset *assets;
    struct logo *logo;
    struct installer *installer;
    int64_t audited; /* the number of the latest audit entry */
    int forked_calls, password_checks, codes_being_redeemed;
};

/* The scheduler's time, which never goes back. */
int64_t controller_now_ms(struct controller *ctl);
const struct cluster_config *controller_config(const struct controller *ctl);
/* Adds the addresses at which other machines can reach whichever controller leads. */
void controller_addresses(const struct controller *ctl, struct strv *addresses);

/* Arranges for what has been written to the store to be committed soon. */
void controller_commit(struct controller *ctl);
/* Writes a small record of any kind, or deletes it if `record` is NULL, and arranges a commit. */
void controller_save(struct controller *ctl, const char *kind, const char *name,
                     const struct record_type *type, const void *record);
/* Arranges a commit, and calls `done` once it is on disk. */
void controller_after_commit(struct controller *ctl, void (*done)(void *context), void *context);
/* Starts to commit the open batch. The store must be idle, and no change may be part done. */
void controller_begin_commit(struct controller *ctl);
/* Call it after the store is closed. */
void controller_forget_callbacks(struct controller *ctl);
/* Arranges a scheduling pass. Call it after any change that may let a job start. */
void controller_reschedule(struct controller *ctl);
