#include <unistd.h>

#include "base/file.h"
#include "node/image.h"
#include "node/linux/supervisor/docker.h"

static char *tag_of_upload(const struct supervisor *self)
{
    return xasprintf(IMAGE_UPLOADS ":%s", self->container->name.text);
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

int docker_get_image(struct supervisor *self, json_t **ret, struct error *err)
{
    const char *name = self->launch.program.image;
    if (self->launch.program.image_file)
        return load(self, ret, err);
    TRY(image_check_name(name, err));
    AUTO(json) json_t *image = NULL;
    int rc = inspect(name, &image, err);
    if (rc == -ENOENT)
        rc = run_client(self, "pulling its image", "pull", name, -1, err)
                 ?: inspect(name, &image, err);
    TRY(rc);
    TRY(image_check_public(image, name, err));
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
