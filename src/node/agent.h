/* berth-node's state, and the modules that share it. The current folder is the spool. */
#pragma once

#include "net/dial.h"
#include "net/link.h"
#include "node/membership.h"
#include "node/spool.h"
#include "node/system.h"

struct agent;
struct card;
struct cards;

/* What is different about a pilot, which has only a part of its machine, and only for a while. */
struct pilot_hooks {
    bool (*has_card)(const struct cards *found, const struct card *card);
    /* Before the node connects. It sets `ends_ms`, and may change `hardware`. */
    void (*begin)(struct agent *agent);
    /* Once the event loop has stopped. It may run the loop again. */
    void (*end)(struct agent *agent);
};

struct agent {
    struct event_base *loop;
    const char *name;
    char *incarnation;
    struct hardware hardware;
    struct dialler dialler;
    struct launcher *launcher;
    const struct pilot_hooks *pilot; /* NULL unless it is a pilot */
    int64_t ends_ms;                 /* when a pilot's time is up, on the steady clock */

    /* controllers.c */
    const char *folder;
    struct membership membership; /* has no key on a controller's machine */
    int64_t epoch;                /* the highest that it has met */

    /* uplink.c */
    struct link *link;
    bool welcomed, closing;
    bool dismissed; /* the controller has told it to leave */
    struct trigger *redial, *heartbeat;
    int64_t pause_ms, heartbeat_ms;
    char *link_problem;
    struct strv logged_problems; /* since it last had a link */

    /* attempts.c */
    struct spooled *attempts;
    struct trigger *sync;
    const char *refusal; /* why it launches no more */

    /* gpu/monitor.c */
    struct gpu_monitor *gpu_monitor;

    /* host.h */
    struct host *host;

    /* health.c */
    char *health_check, *unhealthy, *unfit, *scratch_problem;
    int64_t health_interval_s;
    bool health_checked;
    struct trigger *health_due;
    struct child *health_child;
    const char *withheld;

    /* desktop.c */
    char *hours;
    int64_t owner_away_s;
    struct presence *presence;
    struct trigger *desktop_due;
};

/* controllers.c */
/* Sets up the dialler from the node's own folder, which must outlive the agent. */
int controllers_find(struct agent *agent, const char *folder, struct error *err);
/* Refuses a controller that another has replaced, and learns where the others are. */
int controllers_on_settings(struct agent *agent, const json_t *settings, struct error *err);

/* uplink.c: keeps a link to the controller, for ever. */
void uplink_open(struct agent *agent);
void uplink_close(struct agent *agent);
/* The message is dropped if there is no link. The next `hello` tells the controller all the same.
 */
void uplink_send(struct agent *agent, const struct buf *message);
/* Call after changing `hardware`. */
void uplink_send_hardware(struct agent *agent);

/* attempts.c: each attempt and step, from its launch until the controller has committed its result.
 */
void attempts_recover(struct agent *agent);
void attempts_close(struct agent *agent);
void attempts_put_names(struct buf *out, const struct agent *agent);
void attempts_report(struct agent *agent);
/* `report` is a struct sleep_report, as JSON. */
void attempts_report_sleep(struct agent *agent, const char *name, const char *report);
/* Running attempts end as lost, and later launches are sent back to the queue. `why` must be a
 * constant. */
void attempts_end_all(struct agent *agent, const char *why, int64_t grace_s);
int attempts_on_launch(void *agent, const struct link_message *message, struct error *err);
int attempts_on_order(void *agent, const struct link_message *message, struct error *err);
int attempts_on_forget(void *agent, const struct link_message *message, struct error *err);

/* streams.c: connections of their own to the controller, for logs, attached clients and the API. */
int streams_on_errand(void *agent, const struct link_message *message, struct error *err);
int streams_on_attach(void *agent, const struct link_message *message, struct error *err);
/* Adopts a connection to the node's socket. */
void streams_relay(void *agent, int fd);
/* The same for the spool's socket, where the caller is a supervisor. */
void streams_relay_own(void *agent, int fd);

/* health.c. `check` may be NULL. */
void health_configure(struct agent *agent, const char *check, int64_t interval_s);
void health_close(struct agent *agent);
/* A reason to take no jobs other than the health check, or NULL. */
void health_set_unfit(struct agent *agent, const char *problem);
/* The same, for what is wrong with its scratch disk. */
void health_set_scratch(struct agent *agent, const char *problem);
/* A reason to give up the jobs that it has, too; a constant, or NULL. */
void health_set_withheld(struct agent *agent, const char *why);
/* Writes the members that say all this. */
void health_put(struct buf *out, const struct agent *agent);

/* desktop.c. NULL and 0 are for no such rule. */
void desktop_configure(struct agent *agent, const char *hours, int64_t owner_away_s);
void desktop_close(struct agent *agent);

/* gpu/monitor.c: keeps `hardware.gpus` up to date, and the spool's record of each card and its
 * readings.
 */
/* Returns once each driver has answered, or is overdue. A rehearsal looks for no GPUs. */
void gpus_open(struct agent *agent);
void gpus_set_interval(struct agent *agent, int64_t interval_s);
/* Writes how busy each is, as a list. */
void gpus_put_busy(struct buf *out, const char *key, const struct agent *agent);
/* For `berth node resume`: the cards have been seen to, so their past Xids no longer count. */
int gpus_on_resume(void *agent, const struct link_message *message, struct error *err);
void gpus_close(struct agent *agent);
