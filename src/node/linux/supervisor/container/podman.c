/* A job's container in Podman. podman.h says how the stores are used. */
#include "node/linux/supervisor/container/podman.h"

#include <inttypes.h>
#include <sys/file.h>

#include "base/file.h"
#include "node/linux/accounts.h"
#include "node/linux/runtimes.h"

/* Once its processes have been killed, a container is first found dead, and only then removed. */
static const int removal_tries = 4;

static int admit(const struct supervisor *self, struct error *err)
{
    const struct account *owner = &self->owner;
    if (owner->uid == 0 || owner->throwaway ||
        accounts_has_subordinate_ids(owner->name, owner->uid))
        return 0;
    return fail(err, -EPERM,
                "Podman needs subordinate ids, and %s has none on %s: an admin can give some by "
                "lines such as %s:300000:65536 in /etc/subuid and /etc/subgid",
                owner->name, self->place->node, owner->name);
}

static void add_identity(struct strv *command, const struct supervisor *self)
{
    ADD_WORDS(command, podman_id_mapping(&self->owner), "--group-add=keep-groups");
    /* Root's Podman makes a cgroup of its own, where anyone else's stays in the job's cgroup. */
    if (self->owner.uid == 0 && job_cgroup_as_parent(rootless_cgroup(self)))
        ADD_WORDS(command, "--cgroup-parent", job_cgroup_as_parent(rootless_cgroup(self)));
}

static void add_devices(struct strv *command, const struct container *container)
{
    VEC_EACH(device, &container->devices)
        if (!container->uses_toolkit || !strstr(*device, "/dev/nvidia"))
            ADD_WORDS(command, "--device", *device);
    for (size_t i = 0; container->uses_toolkit && i < container->nvidia_uuids.count; i++)
        strv_adopt(command,
                   xasprintf("--device=nvidia.com/gpu=%s", container->nvidia_uuids.items[i]));
    /* CUDA's images say "all", and NVIDIA's hook, where it is the default, would oblige. */
    strv_add(command, "--env=NVIDIA_VISIBLE_DEVICES=void");
}

static void add_settings(struct strv *command, const struct supervisor *self)
{
    ADD_WORDS(command, "--name", self->container->name.text, "--workdir=/",
              "--entrypoint=", "--network=host", "--uts=host", "--cgroups=no-conmon",
              "--log-driver=none", "--no-healthcheck", "--http-proxy=false", "--stop-timeout=0",
              "--security-opt=label=disable");
    /* The usual 64 MB starves data loaders, and what is used counts as the job's memory anyway. */
    strv_adopt(command, xasprintf("--shm-size=%" PRId64, container_shared_memory_bytes(self)));
}

static int create(struct supervisor *self, struct error *err)
{
    struct container *container = self->container;
    AUTO(strv) struct strv words = { 0 };
    ADD_WORDS(&words, "create", "--quiet", "--pull=never");
    add_settings(&words, self);
    add_identity(&words, self);
    add_devices(&words, container);
    rootless_add_mounts(&words, self);
    ADD_WORDS(&words, "--", container->image);
    strv_add_all(&words, container->init.items, container->init.count);
    AUTO(fd) int turn = container->options.count ? podman_take_turn(self, LOCK_EX) : -1;
    return podman_run(self, &(struct podman_call){ STORE_OF_JOB, "Podman" },
                      (const char **)words.items, err);
}

static int start(struct supervisor *self, struct error *err)
{
    TRY(create(self, err));
    AUTO(strv) struct strv command = { 0 }, env = { 0 };
    podman_begin(self, STORE_OF_JOB, &command, &env);
    ADD_WORDS(&command, "start", "--attach", self->container->name.text);
    struct process_plan plan = rootless_plan(self, &command, &env);
    return container_launch(self, &plan, "Podman", err);
}

/* Removing the store's folder would not do: each container holds one of her 2048 locks. */
static int remove_container(struct supervisor *self, struct error *err)
{
    static const char what[] = "removing its container";
    if (!self->owner.name || !self->container->folder)
        return 0;
    for (int tries = 1;; tries++) {
        int rc = PODMAN(self, STORE_OF_JOB, what, NULL, err, "rm", "--force", "--ignore",
                        "--volumes", self->container->name.text);
        if (rc == 0 || tries == removal_tries)
            return rc;
        /* Podman's own remedy for a store whose pause process was killed. The next try shows
         * whether it has worked. */
        PODMAN(self, STORE_OF_JOB, what, NULL, err, "system", "migrate");
    }
}

const struct runtime podman_runtime = {
    .name = "podman",
    .hides_devices = true,
    .admit = admit,
    .get_image = podman_get_image,
    .start = start,
    .remove = remove_container,
    .release_image = podman_release_image,
    .has_toolkit = runtimes_has_nvidia_cdi,
};
