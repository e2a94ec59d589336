#include <unistd.h>

#include "base/file.h"
#include "base/wording/endings.h"
#include "node/image.h"
#include "node/linux/supervisor/container/docker.h"

static char *tag_of_upload(const struct supervisor *self)
{
    return xasprintf(IMAGE_UPLOADS ":%s", self->container->name.text);
}

int docker_describe_image(const char *name, json_t **ret, struct error *err)
{
    AUTO(free) char *path = xasprintf("/images/%s/json", name);
    return docker_get(path, ret, err);
}

static int load(struct supervisor *self, json_t **ret, struct error *err)
{
    AUTO(free) char *tag = tag_of_upload(self);
    AUTO(strv) struct strv command = { 0 }, env = { 0 };
    struct process_plan plan = docker_client_plan(self->container, &command, &env);
    ADD_WORDS(&command, "load", "--quiet");
    image_progress_say(self->container, phrase_of(progress_loading));
    TRY(plan.fds[STDIN_FILENO] = docker_repack(self, tag, err));
    TRY(watch_run_tool(self, &plan, "loading its image", NULL, err));
    return docker_describe_image(tag, ret, err);
}

static int find_or_pull(struct supervisor *self, json_t **ret, struct error *err)
{
    const char *name = container_image_name(self);
    TRY(image_check_name(name, err));
    AUTO(json) json_t *image = NULL;
    int rc = docker_describe_image(name, &image, err);
    if (rc == -ENOENT) {
        int pass = docker_pull(self, name, err);
        TRY(pass);
        TRY(docker_describe_image(name, &image, err));
        TRY(docker_grant(self, image, pass, err));
    } else if (rc < 0) {
        return rc;
    }
    TRY(image_check_public(image, name, err));
    TRY(docker_admit_image(self, image, name, err));
    *ret = TAKE(image);
    return 0;
}

int docker_get_image(struct supervisor *self, struct error *err)
{
    AUTO(json) json_t *image = NULL;
    if (container_image_is_file(self))
        TRY(load(self, &image, err));
    else
        TRY(find_or_pull(self, &image, err));
    /* By its id, it stays what is vetted, whatever its name comes to mean. */
    str_set(&self->container->image, json_get_string(image, "Id") ?: "");
    container_take_image_command(self->container, json_object_get(image, "Config"));
    return 0;
}

int docker_release_image(struct supervisor *self, struct error *err)
{
    if (!container_image_is_file(self))
        return 0;
    AUTO(free) char *tag = tag_of_upload(self);
    AUTO(free) char *request = xasprintf("DELETE /images/%s", tag);
    int rc = docker_call(request, NULL, NULL, err);
    return rc == -ENOENT ? 0 : rc;
}
