/* What container.c asks of each runtime, and what the runtimes have in common. */
#pragma once

#include "base/wording.h"
#include "model/mount.h"
#include "node/linux/supervisor/container/container.h"

typedef VEC(struct mount) mount_list;

/* A folder or file that the container is to see, as its owner has found it on the node. */
struct surveyed_mount {
    struct mount mount;
    enum wanted_by { WANTED_AS_FOLDER, WANTED_BY_BERTH, WANTED_BY_SITE, WANTED_BY_JOB } wanted_by;
    char *real;   /* the source, with no link in its path */
    int64_t gid;  /* the supplementary group that alone lets her open it; or NONE */
    char *anchor; /* the longest start of `real` that only root could swap for another; or NULL */
};

struct survey {
    VEC(struct surveyed_mount) mounts; /* in the order of `wanted_by` */
    char *folder;                      /* the job's, with no link in its path */
    int64_t gid;
    struct strv groups; /* as numbers, `gid` among them */
};

struct container {
    const struct runtime *runtime;
    char *program;     /* the runtime's, as a path */
    struct label name; /* that no other job has had, and nobody can guess beforehand */
    char *folder; /* the owner's, for the runtime's own files; it goes with the scratch folder */
    char *kit;    /* the node's, with berth's own programs */

    /* What it is to have. */
    struct survey survey;
    struct strv devices, nvidia_uuids;
    bool uses_toolkit; /* NVIDIA's, for the driver's libraries; or else: */
    mount_list driver; /* those libraries */
    struct strv init;  /* its first process's command */
    int (*before)(void *context, struct error *err); /* for the runtime's process */

    /* What its runtime has found or chosen. */
    char *image;
    struct strv image_command, options;
    mount_list mounts;
    const char *start_folder; /* the job's, as the container names it */

    /* -1 while it has none. */
    int lifeline, progress;

    /* entry.c */
    bool hides_devices;
    VEC(int) lines;
    struct strv command, environment, paths;
    char *start_error; /* why a command could not be run inside */
    struct process_use use;
};

struct runtime {
    const char *name;
    bool hides_devices; /* its containers have only the device files that they are given */
    /* Fails, with the fix, if it is plain that it cannot run this job here. */
    int (*admit)(const struct supervisor *self, struct error *err);
    /* Sets the container's `image`, and its `image_command` if the job needs that. */
    int (*get_image)(struct supervisor *self, struct error *err);
    /* Makes the container, and runs it by container_launch(). */
    int (*start)(struct supervisor *self, struct error *err);
    /* Each may be NULL. The first two take back all that start() and get_image() did, even in part.
     * Of the container, only `program`, `name` and `folder` are sure to be set. */
    int (*remove)(struct supervisor *self, struct error *err);
    int (*release_image)(struct supervisor *self, struct error *err);
    /* NULL if it brings NVIDIA's libraries by itself. */
    bool (*has_toolkit)(void);
};

extern const struct runtime podman_runtime, docker_runtime, apptainer_runtime;

/* container.c */
/* `plan` runs the container in the foreground. Returns once its first process has answered. */
int container_launch(struct supervisor *self, struct process_plan *plan, const char *what,
                     struct error *err);
/* The size of its /dev/shm. */
int64_t container_shared_memory_bytes(const struct supervisor *self);
/* That of a job that names one, without the scheme that Apptainer's users put before it. */
const char *container_image_name(const struct supervisor *self);
/* Whether it was uploaded or fetched, and so is at `image_path`. */
bool container_image_is_file(const struct supervisor *self);
/* Whether the job is to run its image's own command. */
bool container_needs_image_command(const struct supervisor *self);
/* From an image's "Config", as Docker and Podman give it. */
void container_take_image_command(struct container *container, const json_t *config);

/* entry.c */
struct container *container_new(const struct supervisor *self);
/* For the watchers that join later. */
int container_note_open(const struct supervisor *self, struct error *err);

/* kit.c */
char *kit_path(const struct supervisor *self);
int kit_make(const struct supervisor *self, struct error *err);
void kit_remove(const struct supervisor *self);

/* devices.c: its GPUs and its InfiniBand cards. */
void container_gather_devices(struct container *container, const struct job_gpus *gpus);
/* Fills `driver`. It stays empty if the node has no such libraries. */
void container_gather_driver(struct container *container);

/* survey.c: fails if the job has asked for what its owner cannot reach. */
int container_survey(struct supervisor *self, struct error *err);
/* Once it has started: fails if its processes lack a group that the job's own folders call for. */
int container_check_groups(const struct container *container, struct error *err);

/* mounts.c */
bool path_is_within(const char *path, const char *folder);
void mount_list_push(mount_list *mounts, const char *source, const char *target, bool read_only);
/* The same, unless another already shows its target; and it drops those whose targets it shows. */
void mount_list_merge(mount_list *mounts, const char *source, const char *target, bool read_only);
void mount_list_cleanup(mount_list *mounts);
/* Where a path of the container's is on the node, or NULL if it is not. */
char *mount_list_locate(const mount_list *mounts, const char *path);

/* image_progress.c: what the job's owner is shown while the image is got ready. */
void image_progress_begin(struct supervisor *self);
void image_progress_say(const struct container *container, struct phrase progress);
void image_progress_end(struct container *container);

/* upload.c */
bool upload_is_sif(const struct supervisor *self);
/* Runs a command as the owner, in the container's `folder`, with the upload as its input. No file
 * that it writes may be larger than a bundle may unpack to. `output` is a path, or NULL. */
int upload_unpack(struct supervisor *self, const struct strv *command, const char *output,
                  struct error *err);
/* The upload itself or, if it has been through gzip, a copy as it was before. */
int upload_uncompressed(struct supervisor *self, char **ret_path, struct error *err);

/* rootless.c: for a runtime that runs as the job's owner. */
/* Whether she has a home here, in which it can keep images from one job to the next. */
bool rootless_has_home(const struct account *owner);
/* The runtime's own environment. It has the node's and the job's choice of proxy, and those of the
 * job's variables that start with one of `prefixes`, a list that ends in NULL. */
void rootless_environment(struct strv *env, const struct supervisor *self,
                          const char *const *prefixes);
/* The job's, or NULL. */
const struct job_cgroup *rootless_cgroup(const struct supervisor *self);
/* Sets those entries that name a proxy, or start with one of `prefixes`. */
void rootless_copy_variables(struct strv *env, char *const *from, const char *const *prefixes);
/* As her and in the job's cgroup: her settings can make the runtime start any program. */
struct process_plan rootless_plan(const struct supervisor *self, const struct strv *command,
                                  const struct strv *env);
/* Sets the container's `mounts` and `start_folder`, and adds a --mount option for each mount. */
void rootless_add_mounts(struct strv *command, struct supervisor *self);
