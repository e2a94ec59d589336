/* A job that is a session. Its app is reached through a socket in its private folder; or, if it
 * speaks only TCP, through a network that nothing else is in. */
#pragma once

#include "node/linux/supervisor/supervisor.h"

/* Adds the variables that tell it where to listen. */
void app_describe(struct strv *env, const struct supervisor *self);
/* Changes the job's plan: before any container is prepared, and then just before it runs. The
 * second starts what tells the controller once the app answers. */
int app_prepare(struct supervisor *self, struct process_plan *plan, struct error *err);
int app_begin(struct supervisor *self, struct process_plan *plan, struct error *err);

/* network.c */
/* Has the plan's process make a network of its own. */
void app_network_plan(const struct supervisor *self, struct process_plan *plan);
int app_network_enter(pid_t pid, struct error *err);

/* gateway.c */
/* Why an app on this node cannot reach other machines, or NULL if it can. */
const char *gateway_obstacle(void);
/* The app's process calls the first while it is still in the node's network. It gives the
 * descriptor that it gets to the second, in its own network. */
int gateway_start(const struct supervisor *self, struct error *err);
int gateway_connect(const struct supervisor *self, int lifeline, struct error *err);

/* terminal.c: for a plan's `work`, with a terminal's master on stdin. Serves that on the socket
 * at `path` until the terminal is closed. docs/reference/api.md has the protocol. */
int app_terminal_serve(void *path, struct error *err);
