/* Apptainer, or Singularity. It runs as the job's owner, inside the job's cgroup, and keeps nothing
 * of a container once its processes have gone. The container shares the host's /dev, so it is the
 * cgroup that denies it the other GPUs. */
#include "base/file.h"
#include "base/wording/endings.h"
#include "node/linux/runtimes.h"
#include "node/linux/supervisor/container/registry_login.h"
#include "node/linux/supervisor/container/runtime.h"
#include "node/linux/user_namespaces.h"

static int admit(const struct supervisor *self, struct error *err)
{
    if (self->owner.throwaway)
        return fail(err, -ENOTSUP,
                    "Apptainer needs an account, and its node runs it under a throw-away id");
    return 0;
}

static bool is_singularity(const struct container *container)
{
    return str_equal(path_name(container->program), "singularity");
}

static const char *title_of(const struct container *container)
{
    return is_singularity(container) ? "Singularity" : "Apptainer";
}

/* Each reads its variables under its own name. */
static struct label variable(const struct container *container, const char *name)
{
    return format_label("%s_%s", is_singularity(container) ? "SINGULARITY" : "APPTAINER", name);
}

static void describe_environment(struct strv *env, const struct supervisor *self)
{
    const struct container *container = self->container;
    rootless_environment(env, self, (const char *[]){ variable(container, "").text, NULL });
    env_set(env, variable(container, "TMPDIR").text, "%s", container->folder);
    /* The values of an image's variables are text, and not for a shell to expand. */
    env_set(env, variable(container, "NO_EVAL").text, "1");
    if (container_image_is_file(self))
        env_set(env, variable(container, "DISABLE_CACHE").text, "true");
}

static void add_login(struct strv *env, struct supervisor *self, const char *image)
{
    struct label user = variable(self->container, "DOCKER_USERNAME");
    AUTO(image_name) struct image_name name = image_name_read(image);
    AUTO(registry_login) struct registry_login login = { 0 };
    if (env_get(env, user.text) || !registry_login_find(self, &name, &login) || !login.user)
        return;
    env_set(env, user.text, "%s", login.user);
    env_set(env, variable(self->container, "DOCKER_PASSWORD").text, "%s", login.password);
}

static int find_source(struct supervisor *self, char **ret, struct error *err)
{
    const char *image = self->launch.program.image ?: "";
    const char *name = str_after(image, "file://") ?: image;
    if (!self->image_path) {
        *ret = xasprintf("%s%s", *name == '/' || strstr(name, "://") ? "" : "docker://", name);
        return 0;
    }
    AUTO(free) char *path = NULL;
    TRY(upload_uncompressed(self, &path, err));
    *ret = xasprintf("%s%s", upload_is_sif(self) ? "" : "docker-archive:", path);
    return 0;
}

static int unpack(struct supervisor *self, const char *source, struct error *err)
{
    struct container *container = self->container;
    const char *pulled = str_after(source, "docker://") ?: str_after(source, "oras://");
    AUTO(strv) struct strv command = { 0 }, env = { 0 };
    image_progress_say(container, pulled ? phrase_of(progress_pulling, .image = pulled)
                                         : phrase_of(progress_unpacking_upload));
    ADD_WORDS(&command, container->program, "--quiet", "build", "--sandbox", "--notest",
              container->image, source);
    describe_environment(&env, self);
    if (pulled)
        add_login(&env, self, pulled);
    struct process_plan plan = rootless_plan(self, &command, &env);
    int rc = watch_run_tool(
        self, &plan, format_label("getting its image for %s", title_of(container)).text, NULL, err);
    if (rc < 0 && pulled)
        image_advise(pulled, err);
    return rc;
}

/* What cannot be mounted as it is gets unpacked, which is quicker than making a SIF of it. */
static int get_image(struct supervisor *self, struct error *err)
{
    struct container *container = self->container;
    AUTO(free) char *source = NULL;
    TRY(find_source(self, &source, err));
    strv_add(&container->image_command, "/.singularity.d/runscript");
    AUTO(free) char *inside = xasprintf("%s/.", source);
    bool is_mounted = *source == '/' && (runtimes_has_fuse() || file_exists(inside));
    free(container->image);
    container->image = is_mounted ? xstrdup(source) : path_join(container->folder, "image");
    return is_mounted ? 0 : unpack(self, source, err);
}

static int start(struct supervisor *self, struct error *err)
{
    const struct container *container = self->container;
    AUTO(strv) struct strv command = { 0 }, env = { 0 };
    ADD_WORDS(&command, container->program, "--silent", "exec", "--cleanenv", "--no-privs", "--pid",
              "--no-init", "--no-mount=home,cwd", "--pwd=/");
    if (container->nvidia_uuids.count)
        strv_add(&command, "--nv");
    rootless_add_mounts(&command, self);
    strv_add(&command, container->image);
    strv_add_all(&command, container->init.items, container->init.count);
    describe_environment(&env, self);
    struct process_plan plan = rootless_plan(self, &command, &env);
    int rc = container_launch(self, &plan, title_of(container), err);
    AUTO(free) char *ban = rc < 0 && self->owner.uid != 0 ? user_namespaces_find_ban() : NULL;
    if (ban)
        error_set_hint(err, "its node denies user namespaces, which an admin allows by `sysctl %s`",
                       ban);
    return rc;
}

const struct runtime apptainer_runtime = {
    .name = "apptainer",
    .admit = admit,
    .get_image = get_image,
    .start = start,
};
