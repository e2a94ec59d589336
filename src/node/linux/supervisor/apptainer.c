/* Apptainer. It runs as the job's owner, inside the cage, and keeps nothing of a container once its
 * processes have gone. The container shares the host's /dev, where the cage denies other GPUs. */
#include "base/file.h"
#include "node/linux/runtimes.h"
#include "node/linux/supervisor/container_runtime.h"

enum { EXIT_APPTAINER_FAILED = 255 };

static bool suits(const struct account *owner)
{
    return !owner->throwaway;
}

static void describe_environment(struct strv *env, const struct supervisor *self)
{
    rootless_environment(env, self, (const char *[]){ "APPTAINER_", NULL });
    env_set(env, "APPTAINER_TMPDIR", "%s", self->container->folder);
    if (self->launch.program.image_file)
        env_set(env, "APPTAINER_DISABLE_CACHE", "true");
}

static int run_apptainer(struct supervisor *self, const struct strv *command, const char *what,
                         struct error *err)
{
    AUTO(strv) struct strv env = { 0 };
    describe_environment(&env, self);
    struct process_plan plan = rootless_plan(self, command, &env);
    return watch_run_tool(self, &plan, what, NULL, err);
}

static int find_source(struct supervisor *self, char **ret, struct error *err)
{
    const char *name = self->launch.program.image;
    if (!self->image_path) {
        *ret = xasprintf("%s%s", *name == '/' || strstr(name, "://") ? "" : "docker://", name);
        return 0;
    }
    AUTO(free) char *path = NULL;
    TRY(upload_uncompressed(self, &path, err));
    *ret = xasprintf("%s%s", upload_is_sif(self) ? "" : "docker-archive:", path);
    return 0;
}

/* What cannot be mounted as it is gets unpacked, which is quicker than making a SIF of it. */
static int get_image(struct supervisor *self, char **ret, struct error *err)
{
    AUTO(free) char *source = NULL;
    TRY(find_source(self, &source, err));
    if (*source == '/' && runtimes_has_fuse()) {
        *ret = TAKE(source);
        return 0;
    }
    AUTO(free) char *unpacked = path_join(self->container->folder, "image");
    AUTO(strv) struct strv command = { 0 };
    ADD_WORDS(&command, self->container->program, "--quiet", "build", "--sandbox", "--notest",
              unpacked, source);
    TRY(run_apptainer(self, &command, "getting its image for Apptainer", err));
    *ret = TAKE(unpacked);
    return 0;
}

static void list_options(struct strv *options, const struct supervisor *self, const char *image)
{
    const struct container *container = self->container;
    ADD_WORDS(options, "--cleanenv", "--no-eval", "--no-privs", "--pid", "--no-mount=home,cwd",
              "--pwd", self->folder);
    if (container->nvidia_uuids.count)
        strv_add(options, "--nv");
    VEC_EACH(mount, &container->mounts) {
        AUTO(buf) struct buf option = { 0 };
        mount_put_option(&option, mount);
        strv_add(options, option.data);
    }
    strv_add(options, image);
}

static void begin_command(struct strv *command, const struct container *container, const char *verb)
{
    ADD_WORDS(command, container->program, "--silent", verb);
    strv_add_all(command, container->options.items, container->options.count);
}

static int prepare(struct supervisor *self, struct process_plan *plan, struct error *err)
{
    struct container *container = self->container;
    if (self->owner.throwaway)
        return fail(err, -ENOTSUP,
                    "Apptainer needs an account, and its node runs it under a throw-away id");
    AUTO(free) char *image = NULL;
    TRY(get_image(self, &image, err));
    list_options(&container->options, self, image);
    describe_environment(&container->environment, self);
    VEC_EACH(entry, &container->variables)
        strv_adopt(&container->environment, xasprintf("APPTAINERENV_%s", *entry));
    begin_command(&container->command, container, plan->command->count ? "exec" : "run");
    strv_add_all(&container->command, plan->command->items, plan->command->count);
    return 0;
}

/* The job may have chosen that status itself, in which case a container that does nothing starts.
 */
static int check(struct supervisor *self, int status, struct error *err)
{
    if (status != EXIT_APPTAINER_FAILED)
        return 0;
    AUTO(strv) struct strv command = { 0 };
    begin_command(&command, self->container, "exec");
    ADD_WORDS(&command, "/bin/sh", "-c", ":");
    return run_apptainer(self, &command, "Apptainer", err);
}

const struct runtime apptainer_runtime = { "apptainer", false, suits,
                                           prepare,     check, rootless_signal };
