/* Docker. Its daemon is root and does as it is told, so only the node speaks to it, and what the
 * job's owner controls is treated as hostile: her variables, her paths, and her image. */
#pragma once

#include "node/linux/supervisor/container_runtime.h"

/* docker_api.c: the daemon's HTTP interface, for whatever is quick. */
struct docker_reply {
    struct buf headers, body;
};

void docker_reply_cleanup(struct docker_reply *reply);
/* `request` is a method and a path. `body` and `reply` may be NULL. What does not exist is -ENOENT,
 * and what is in the wrong state is -EBUSY. */
int docker_call(const char *request, const char *body, struct docker_reply *reply,
                struct error *err);
int docker_get(const char *path, json_t **ret, struct error *err);
/* A container, with its volumes. One that is not there is no error. */
int docker_remove(const char *name, struct error *err);
/* Starts a command line for its client, and fills the environment for that with the node's own. */
void docker_begin(const struct container *container, struct strv *command, struct strv *env);

/* docker_image.c */
/* Finds, pulls or loads the job's image, and returns Docker's description of it. */
int docker_get_image(struct supervisor *self, json_t **ret, struct error *err);
int docker_release_image(const struct supervisor *self, struct error *err);

/* docker_archive.c: returns a file with the uploaded image and nothing else, under this one tag. */
int docker_repack(struct supervisor *self, const char *tag, struct error *err);

/* docker_owner.c: what is done as the owner, so that it succeeds only where she would. */
struct docker_owner {
    int64_t gid;
    struct strv groups; /* as numbers, `gid` among them */
    char *folder;       /* the job's, with no link in its path */
    mount_list mounts;  /* which show all that the container's own would, and nobody can redirect */
};

void docker_owner_cleanup(struct docker_owner *owner);
int docker_survey(struct supervisor *self, struct docker_owner *owner, struct error *err);
/* Opens the files that the job's plan names. A stream that has none gets -1. */
int docker_open_streams(struct supervisor *self, const struct process_plan *job, int streams[3],
                        struct error *err);

/* docker_vet.c: refuses an image that would lead Docker astray as it sets the container up. */
int docker_vet(const struct supervisor *self, const json_t *image, const struct docker_owner *owner,
               bool *ret_has_shell, struct error *err);
/* The name of the container, never started, through which it reads the image. */
char *docker_probe_name(const struct container *container);
