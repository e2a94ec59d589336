/* Rootless Podman, all of whose processes descend from the supervisor and inherit the job's cage.
 *
 * A user's Podman commands share a pause process and a record of what is running. If a job's end
 * kills the one while the other names a container, every later command of hers fails. Nor can that
 * process be kept outside the cages, where she could use it to leave hers. So a job's container
 * runs in a store of the job's own, with a pause process of its own, and only reads the image from
 * her store, in which berth starts nothing. */
#pragma once

#include "node/linux/supervisor/container_runtime.h"

enum podman_store {
    STORE_OF_OWNER,
    STORE_OF_JOB,
};

/* podman_store.c */
/* Starts a command line, and fills the environment that goes with it. */
void podman_begin(const struct supervisor *self, enum podman_store store, struct strv *command,
                  struct strv *env);
/* Podman 4.3 locks a store's layers and then its images, but those of a store that it only reads
 * in the other order, and two such commands wait for each other for good. So making the job's
 * container takes LOCK_EX, and a command in her store LOCK_SH. Returns the lock, or -1. */
int podman_take_turn(struct supervisor *self, int kind);
/* `words` ends in NULL. The rest is as for watch_run_tool(). */
int podman_run(struct supervisor *self, enum podman_store store, const char *const *words,
               const char *what, struct buf *output, struct error *err);
#define PODMAN(self, store, what, output, err, ...)                                                \
    podman_run(self, store, (const char *[]){ __VA_ARGS__, NULL }, what, output, err)

/* The option that maps ids, so that the owner is herself inside. */
const char *podman_id_mapping(const struct account *owner);
/* Makes the image one that the job's store can run, and returns its name there. */
int podman_get_image(struct supervisor *self, char **ret, struct error *err);
/* Takes back all that it did, even in part. The job's container must be gone. */
int podman_release_image(struct supervisor *self, struct error *err);
