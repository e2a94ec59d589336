/* How an image gets into Podman: by a pull, a load or a build. */
#include <unistd.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/wording/endings.h"
#include "node/linux/supervisor/container/podman.h"
#include "node/linux/supervisor/container/registry_login.h"

/* More than any Dockerfile has stages. */
static const int most_base_images = 16;

const char *podman_id_mapping(const struct account *owner)
{
    /* A throw-away id has none to spare for the image's root, so inside it is root itself. */
    return owner->uid == 0 || owner->throwaway ? "--user=0:0" : "--userns=keep-id";
}

static int load(struct supervisor *self, struct error *err)
{
    AUTO(buf) struct buf output = { 0 };
    AUTO(free) char *archive = NULL;
    image_progress_say(self->container, phrase_of(progress_loading));
    TRY(upload_uncompressed(self, &archive, err));
    int rc = PODMAN(self, STORE_OF_JOB, "loading its image", &output, err, "load", "--quiet",
                    "--input", archive);
    /* Podman's own last word is then about whichever format it tried last. */
    if (rc < 0 && strstr(buf_text(&output), "supported image formats"))
        return fail(err, rc, "Podman finds its image to be neither a Docker nor an OCI archive");
    TRY(rc);
    /* "Loaded image: NAME", or "Loaded image(s): NAME,NAME". */
    const char *line = strstr(buf_text(&output), "Loaded image");
    const char *name = line ? strstr(line, ": ") : NULL;
    if (!name)
        return fail(err, -ENOENT, "Podman found no image in its archive");
    free(self->container->image);
    self->container->image = xstrndup(name + 2, strcspn(name + 2, ",\n"));
    return 0;
}

static void put_auth_file(struct buf *out, const char *registry, const struct registry_login *login)
{
    AUTO(free) char *pair = xasprintf("%s:%s", login->user ?: "<token>", login->password ?: "");
    AUTO(buf) struct buf encoded = { 0 };
    base64_encode(&encoded, pair, strlen(pair));
    json_open(out, NULL, '{');
    json_open(out, "auths", '{');
    json_open(out, registry, '{');
    json_put_text(out, "auth", encoded.data);
    if (login->token)
        json_put_text(out, "identitytoken", login->token);
    json_close(out, '}');
    json_close(out, '}');
    json_close(out, '}');
}

/* With no login of hers for the registry, Podman is left to look for those of a mirror. */
static int pull_as_named(struct supervisor *self, enum podman_store store, const char *image,
                         struct error *err)
{
    AUTO(image_name) struct image_name name = image_name_read(image);
    AUTO(registry_login) struct registry_login login = { 0 };
    AUTO(buf) struct buf auth_file = { 0 };
    AUTO(strv) struct strv words = { 0 };
    ADD_WORDS(&words, "pull", "--quiet");
    if (str_after(image, name.registry) && registry_login_find(self, &name, &login)) {
        put_auth_file(&auth_file, name.registry, &login);
        strv_add(&words, "--authfile=/dev/stdin");
    }
    ADD_WORDS(&words, "--", image);
    struct podman_call call = { store, "Podman's pull of its image", .input = auth_file.data };
    return podman_run(self, &call, (const char **)words.items, err);
}

/* Most distributions give Podman no registry to search for a name such as pytorch/pytorch, which
 * everyone means to be Docker Hub's. A site's own aliases and search list come first. */
static int pull(struct supervisor *self, enum podman_store store, char **image, struct error *err)
{
    image_progress_say(self->container, phrase_of(progress_pulling, .image = *image));
    int rc = pull_as_named(self, store, *image, err);
    if (rc < 0 && strstr(err->message, "short-name")) {
        AUTO(image_name) struct image_name name = image_name_read(*image);
        free(*image);
        *image = xasprintf("%s%s", name.repository, name.version);
        rc = pull_as_named(self, store, *image, err);
    }
    if (rc < 0)
        image_advise(*image, err);
    return rc;
}

static char *name_of_build(const struct supervisor *self)
{
    return xasprintf("localhost/berth-build:%s", self->container->name.text);
}

/* From `short-name "NAME" did not resolve`; or NULL. */
static char *unresolved_name(const char *said)
{
    static const char start[] = "short-name \"";
    const char *name = strstr(said, start);
    name = name ? name + strlen(start) : NULL;
    return name ? xstrndup(name, strcspn(name, "\"")) : NULL;
}

/* A base image that has been pulled is found by its short name. */
static int build(struct supervisor *self, enum podman_store store, struct error *err)
{
    for (int pulls = 0;; pulls++) {
        AUTO(buf) struct buf output = { 0 };
        image_progress_say(self->container, phrase_of(progress_building));
        /* With chroot isolation the steps stay in the job's cgroup, whichever OCI runtime Podman
         * has. */
        int rc = PODMAN(self, store, "building its Dockerfile", &output, err, "build",
                        "--isolation=chroot", "--network=host", "--layers=false", "--force-rm",
                        "--tag", self->container->image, self->folder);
        AUTO(free) char *base = rc < 0 ? unresolved_name(buf_text(&output)) : NULL;
        if (!base || pulls == most_base_images)
            return rc;
        TRY(pull(self, store, &base, err));
    }
}

/* A container that is never started keeps the image from being removed meanwhile. Making it also
 * leaves in the store the copy with mapped ids that each job would otherwise make anew. */
static int hold(struct supervisor *self, enum podman_store store, struct error *err)
{
    const struct container *container = self->container;
    return PODMAN(self, store, "Podman", NULL, err, "create", "--quiet", "--pull=never", "--name",
                  container->name.text, podman_id_mapping(&self->owner), "--network=none",
                  "--image-volume=ignore", "--", container->image, "true");
}

/* Lends an image that is held in a lasting store to the job's, and replaces its name by its id. */
static int lend(struct supervisor *self, enum podman_store store, struct error *err)
{
    struct container *container = self->container;
    AUTO(buf) struct buf output = { 0 };
    TRY(PODMAN(self, store, "Podman", &output, err, "container", "inspect",
               "--format=found\t{{.Image}}\t{{.Driver}}\t{{.StaticDir}}", container->name.text));
    AUTO(strv) struct strv found = { 0 };
    strv_split(&found, strstr(buf_text(&output), "found\t") ?: "", "\t\n");
    if (found.count < 4)
        return fail(err, -EPROTO, "Podman does not say where it keeps the image");
    str_set(&container->image, found.items[1]);
    /* STORE/DRIVER-containers/ID/userdata */
    const char *driver = found.items[2];
    AUTO(free) char *own = path_parent(found.items[3]);
    AUTO(free) char *all = path_parent(own);
    AUTO(free) char *folder = path_parent(all);
    strv_adopt(&container->options, xasprintf("--storage-driver=%s", driver));
    strv_adopt(&container->options, xasprintf("--storage-opt=%s.imagestore=%s", driver, folder));
    return 0;
}

static int find_command(struct supervisor *self, enum podman_store store, struct error *err)
{
    AUTO(buf) struct buf output = { 0 };
    TRY(PODMAN(self, store, "Podman", &output, err, "image", "inspect", "--format={{json .Config}}",
               self->container->image));
    AUTO(json) json_t *config =
        json_loads(strchr(buf_text(&output), '{') ?: "", JSON_DISABLE_EOF_CHECK, NULL);
    container_take_image_command(self->container, config);
    return 0;
}

static int get_named(struct supervisor *self, enum podman_store store, struct error *err)
{
    str_set(&self->container->image, container_image_name(self));
    if (store != STORE_OF_JOB && hold(self, store, err) == 0)
        return 0;
    TRY(pull(self, store, &self->container->image, err));
    return store == STORE_OF_JOB ? 0 : hold(self, store, err);
}

static int get_built(struct supervisor *self, enum podman_store store, struct error *err)
{
    free(self->container->image);
    self->container->image = name_of_build(self);
    TRY(build(self, store, err));
    return store == STORE_OF_JOB ? 0 : hold(self, store, err);
}

int podman_get_image(struct supervisor *self, struct error *err)
{
    const struct program *program = &self->launch.program;
    enum podman_store store;
    TRY(podman_choose_store(self, &store, err));
    if (container_image_is_file(self))
        TRY(load(self, err));
    else if (program->build)
        TRY(get_built(self, store, err));
    else
        TRY(get_named(self, store, err));
    if (container_needs_image_command(self))
        TRY(find_command(self, store, err));
    return store == STORE_OF_JOB ? 0 : lend(self, store, err);
}

int podman_release_image(struct supervisor *self, struct error *err)
{
    static const char what[] = "releasing its image";
    enum podman_store store = podman_recall_store(self);
    if (!self->owner.name)
        return 0;
    /* Only root can remove the files of her subordinate ids along with the scratch folder. */
    if (store == STORE_OF_JOB) {
        if (geteuid() == 0 || !self->container->folder)
            return 0;
        return PODMAN(self, store, what, NULL, err, "rmi", "--all", "--force");
    }
    TRY(PODMAN(self, store, what, NULL, err, "rm", "--force", "--ignore",
               self->container->name.text));
    AUTO(free) char *built = name_of_build(self);
    if (!self->launch.program.build ||
        PODMAN(self, store, what, NULL, err, "image", "exists", built) < 0)
        return 0;
    return PODMAN(self, store, what, NULL, err, "rmi", built);
}
