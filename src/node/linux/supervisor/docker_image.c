/* Docker has one store for everyone. An upload is there only while its job runs, under a tag of the
 * node's choosing, and an image that has no other name is for no other job. */
#include <unistd.h>

#include "base/file.h"
#include "node/linux/supervisor/docker.h"

#define UPLOADS "localhost/berth-upload"

static char *tag_of_upload(const struct supervisor *self)
{
    return xasprintf(UPLOADS ":%s", self->container->name.text);
}

static int inspect(const char *name, json_t **ret, struct error *err)
{
    AUTO(free) char *path = xasprintf("/images/%s/json", name);
    return docker_get(path, ret, err);
}

/* Adopts `input`, which may be -1. */
static int run_client(struct supervisor *self, const char *what, const char *verb, const char *name,
                      int input, struct error *err)
{
    AUTO(strv) struct strv command = { 0 }, env = { 0 };
    docker_begin(self->container, &command, &env);
    ADD_WORDS(&command, verb, "--quiet");
    if (name)
        ADD_WORDS(&command, "--", name);
    struct process_plan plan = { .folder = "/",
                                 .umask = 022,
                                 .command = &command,
                                 .environment = &env,
                                 .fds = { input, -1, -1 } };
    return watch_run_tool(self, &plan, what, NULL, err);
}

static int load(struct supervisor *self, json_t **ret, struct error *err)
{
    AUTO(free) char *tag = tag_of_upload(self);
    int archive = docker_repack(self, tag, err);
    TRY(archive);
    TRY(run_client(self, "loading its image", "load", NULL, archive, err));
    return inspect(tag, ret, err);
}

/* It becomes part of a URL. */
static bool is_reference(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:/@";
    return !name[strspn(name, allowed)] && *name != '/' && *name != '.' && !strstr(name, "//") &&
           !strstr(name, "/.");
}

/* Docker also finds an image by any prefix of its id, so the name that she gave proves nothing. */
static bool is_public(const json_t *image)
{
    static const char *const lists[] = { "RepoTags", "RepoDigests" };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        JSON_EACH(name, json_object_get(image, lists[i]))
            if (!str_after(json_string_value(name) ?: UPLOADS, UPLOADS))
                return true;
    return false;
}

int docker_get_image(struct supervisor *self, json_t **ret, struct error *err)
{
    const char *name = self->launch.program.image;
    if (self->launch.program.image_file)
        return load(self, ret, err);
    if (!name || !is_reference(name))
        return fail(err, -EINVAL, "'%.80s' is not the name of a Docker image", name ?: "");
    AUTO(json) json_t *image = NULL;
    int rc = inspect(name, &image, err);
    if (rc == -ENOENT)
        rc = run_client(self, "pulling its image", "pull", name, -1, err)
                 ?: inspect(name, &image, err);
    TRY(rc);
    if (!is_public(image))
        return fail(err, -EPERM, "the image '%.80s' has no public name: it may be another job's",
                    name);
    *ret = TAKE(image);
    return 0;
}

int docker_release_image(const struct supervisor *self, struct error *err)
{
    if (!self->launch.program.image_file)
        return 0;
    AUTO(free) char *tag = tag_of_upload(self);
    AUTO(free) char *request = xasprintf("DELETE /images/%s", tag);
    int rc = docker_call(request, NULL, NULL, err);
    return rc == -ENOENT ? 0 : rc;
}
