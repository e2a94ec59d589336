/* A supervisor that has seen a plain attempt through waits a moment for another, which saves a
 * third of what a short job costs. The queue of those that wait is a socket, into which each
 * sends one end of a socket pair of its own. So nothing needs repair when any of them dies.
 *
 * One of them then stays on as the spare, so that a job on an idle node need not wait for a fork.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct supervisor_pool {
    int front, back; /* the launcher takes from the one, and supervisors join at the other */
    int spare_lock;
};

/* If this fails, the pool always seems empty, and each launch gets a new supervisor. */
struct supervisor_pool supervisor_pool_open(void);
/* Whether one of them has taken the request. */
bool supervisor_pool_hand_over(const struct supervisor_pool *pool, const char *request,
                               const int fds[2]);
/* Each returns whether another request has come. The first waits a moment. The second waits as
 * long as the launcher lives, but not at all if there is a spare already. */
bool supervisor_pool_wait(const struct supervisor_pool *pool, char *request, size_t size,
                          int fds[2]);
bool supervisor_pool_be_spare(const struct supervisor_pool *pool, char *request, size_t size,
                              int fds[2]);
