/* A job's container in Podman. podman.h says how the stores are used. */
#include "node/linux/supervisor/podman.h"

#include <inttypes.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "node/linux/runtimes.h"

enum { EXIT_PODMAN_FAILED = 125 };

/* Podman cannot read a longer line from a file of variables. */
static const size_t longest_line = 60 * KIB;
/* Once its processes have been killed, a container is first found dead, and only then removed. */
static const int removal_tries = 4;

static bool suits(const struct account *owner)
{
    return owner->uid == 0 ||
           (!owner->throwaway && runtimes_has_subordinate_ids(owner->name, owner->uid));
}

static void add_identity(struct strv *command, const struct supervisor *self)
{
    ADD_WORDS(command, podman_id_mapping(&self->owner), "--group-add=keep-groups");
    /* Root's Podman makes a cgroup of its own, where anyone else's stays in the cage. */
    if (self->owner.uid == 0 && cage_as_parent(self->cage))
        ADD_WORDS(command, "--cgroup-parent", cage_as_parent(self->cage));
}

static void add_gpus(struct strv *command, const struct container *container)
{
    if (container->nvidia_uuids.count && runtimes_has_nvidia_cdi())
        VEC_EACH(uuid, &container->nvidia_uuids)
            strv_adopt(command, xasprintf("--device=nvidia.com/gpu=%s", *uuid));
    else
        VEC_EACH(device, &container->devices)
            ADD_WORDS(command, "--device", *device);
}

/* Returns a file that holds them. One that does not fit on a line is named on the command line,
 * and Podman takes its value from `env`. */
static int add_variables(struct strv *command, struct strv *env, const struct strv *variables,
                         struct error *err)
{
    AUTO(buf) struct buf lines = { 0 };
    VEC_EACH(entry, variables) {
        AUTO(free) char *name = xstrndup(*entry, strcspn(*entry, "="));
        if (strpbrk(name, " \t\r\n*"))
            continue;
        if (strpbrk(*entry, "\r\n") || strlen(*entry) > longest_line) {
            env_set(env, name, "%s", *entry + strlen(name) + 1);
            strv_adopt(command, xasprintf("--env=%s", name));
        } else {
            buf_printf(&lines, "%s\n", *entry);
        }
    }
    strv_add(command, "--env-file=/dev/stdin");
    AUTO(fd) int file = memfd_create("variables", MFD_CLOEXEC);
    if (file < 0 || fd_write_all(file, lines.data, lines.length) < 0)
        return fail_errno(err, "cannot hand its variables to Podman");
    return fd_take(&file);
}

static void add_settings(struct strv *command, const struct supervisor *self,
                         const struct process_plan *job)
{
    ADD_WORDS(command, "--name", self->container->name.text, "--workdir", job->folder, "--init",
              "--interactive", "--network=host", "--uts=host", "--cgroups=no-conmon",
              "--log-driver=none", "--no-healthcheck", "--http-proxy=false",
              "--security-opt=label=disable");
    strv_adopt(command, xasprintf("--umask=%04o", job->umask));
    /* The usual 64 MB starves data loaders, and what is used counts as the job's memory anyway. */
    strv_adopt(command, xasprintf("--shm-size=%" PRId64,
                                  MAX(self->launch.attempt.shares.items[0].memory_bytes, MIB)));
    if (job->terminal)
        strv_add(command, "--tty");
    if (job->command->count)
        strv_add(command, "--entrypoint=");
    VEC_EACH(mount, &self->container->mounts) {
        AUTO(buf) struct buf option = { 0 };
        mount_put_option(&option, mount);
        strv_add(command, option.data);
    }
}

/* Done apart from starting it, so that Podman's complaints are not mixed into the job's output. */
static int create(struct supervisor *self, const struct process_plan *job, const char *image,
                  struct error *err)
{
    AUTO(strv) struct strv command = { 0 }, env = { 0 };
    podman_begin(self, STORE_OF_JOB, &command, &env);
    ADD_WORDS(&command, "create", "--quiet");
    add_settings(&command, self, job);
    add_identity(&command, self);
    add_gpus(&command, self->container);
    struct process_plan plan = rootless_plan(self, &command, &env);
    TRY(plan.fds[STDIN_FILENO] = add_variables(&command, &env, &self->container->variables, err));
    ADD_WORDS(&command, "--", image);
    strv_add_all(&command, job->command->items, job->command->count);
    AUTO(fd) int turn = self->container->options.count ? podman_take_turn(self, LOCK_EX) : -1;
    return watch_run_tool(self, &plan, "Podman", NULL, err);
}

static int prepare(struct supervisor *self, struct process_plan *plan, struct error *err)
{
    struct container *container = self->container;
    AUTO(free) char *image = NULL;
    TRY(podman_get_image(self, &image, err));
    TRY(create(self, plan, image, err));
    podman_begin(self, STORE_OF_JOB, &container->command, &container->environment);
    ADD_WORDS(&container->command, "start", "--attach", "--interactive",
              "--detach-keys=", container->name.text);
    return 0;
}

static int check(struct supervisor *self, int status, struct error *err)
{
    const char *name = self->container->name.text;
    AUTO(buf) struct buf never_ran = { 0 };
    if (status != EXIT_PODMAN_FAILED)
        return 0;
    TRY(PODMAN(self, STORE_OF_JOB, "Podman", &never_ran, err, "container", "inspect",
               "--format={{.State.StartedAt.IsZero}}", name));
    if (!strstr(buf_text(&never_ran), "true"))
        return 0;
    /* The cause went to the job's error output. This repeats all but running the job's program. */
    TRY(PODMAN(self, STORE_OF_JOB, "Podman", NULL, err, "init", name));
    return fail(err, -ECHILD, "Podman could not start it; its error output says why");
}

/* Removing the store's folder would not do: each container holds one of her 2048 locks. */
static int remove_container(struct supervisor *self, struct error *err)
{
    static const char what[] = "removing its container";
    for (int tries = 1;; tries++) {
        int rc = PODMAN(self, STORE_OF_JOB, what, NULL, err, "rm", "--force", "--time=0",
                        "--ignore", "--volumes", self->container->name.text);
        if (rc == 0 || tries == removal_tries)
            return rc;
        /* Podman's own remedy for a store whose pause process was killed. */
        PODMAN(self, STORE_OF_JOB, what, NULL, err, "system", "migrate");
    }
}

static int remove_all(struct supervisor *self, struct error *err)
{
    if (!self->owner.name)
        return 0;
    int rc = self->container->folder ? remove_container(self, err) : 0;
    return podman_release_image(self, err) ?: rc;
}

const struct runtime podman_runtime = {
    "podman", true, suits, prepare, check, rootless_signal, remove_all,
};
