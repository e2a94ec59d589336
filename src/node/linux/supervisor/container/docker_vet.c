/* As root, Docker makes the places of mounts and volumes, following the image's links, and looks up
 * the numbers of groups as names in the image's /etc/group. A crafted image could so have root
 * write among the host's folders, or give its user any group. */
#include <ctype.h>
#include <sys/stat.h>

#include "base/encoding.h"
#include "base/file.h"
#include "node/linux/supervisor/container/docker.h"

char *docker_probe_name(const struct container *container)
{
    return xasprintf("%s-probe", container->name.text);
}

/* HEAD describes a file, and GET sends it as a tar archive. */
static int ask_about(const char *probe, const char *method, const char *path,
                     struct docker_reply *reply, struct error *err)
{
    AUTO(buf) struct buf request = { 0 };
    buf_printf(&request, "%s /containers/%s/archive?path=", method, probe);
    url_encode(&request, path);
    return docker_call(request.data, NULL, reply, err);
}

static int refuse_link(const char *probe, const char *path, struct error *err)
{
    AUTO(docker_reply) struct docker_reply reply = { 0 };
    TRY(ask_about(probe, "HEAD", path, &reply, err));
    const char *encoded = env_get(&reply.headers, "x-docker-container-path-stat") ?: "";
    AUTO(buf) struct buf text = { 0 };
    AUTO(json) json_t *info =
        base64_decode(&text, encoded) ? json_loads(buf_text(&text), 0, NULL) : NULL;
    const char *target = json_get_string(info, "linkTarget");
    if (!target)
        return fail(err, -EPROTO, "Docker does not say what %.200s is in its image", path);
    return *target ? fail(err, -ELOOP,
                          "Docker cannot safely run an image in which %.200s is a link", path)
                   : 0;
}

/* From the top down, as far as the path exists. */
static int refuse_links(const char *probe, const char *path, struct error *err)
{
    for (const char *end = path; *end;) {
        end += 1 + strcspn(end + 1, "/");
        AUTO(free) char *prefix = xstrndup(path, end - path);
        int rc = refuse_link(probe, prefix, err);
        if (rc < 0)
            return rc == -ENOENT ? 0 : rc;
    }
    return 0;
}

/* Whether `number` may be a whole first field, once blanks of any kind are trimmed off. */
static bool is_a_name(const struct buf *file, const char *number)
{
    AUTO(free) char *field = xasprintf("%s:", number);
    const char *start = buf_text(file), *end = start + file->length;
    for (const char *at = start; (at = memmem(at, end - at, field, strlen(field))); at++)
        if (at == start || (at[-1] != ':' && !isalnum((unsigned char)at[-1])))
            return true;
    return false;
}

/* Docker takes a third as long to send one file as to run a container. So an empty file in the
 * node's cache says that an image, by its id, has no group of that name. */
static char *clearance_path(const char *image, const char *number)
{
    return xasprintf("../cache/%s-lacks-group-%s", path_name(image), number);
}

static bool are_cleared(const char *image, const struct strv *groups)
{
    VEC_EACH(number, groups) {
        AUTO(free) char *path = clearance_path(image, *number);
        if (!file_exists(path))
            return false;
    }
    return true;
}

static int vet_groups(const char *probe, const char *image, const struct strv *groups,
                      struct error *err)
{
    TRY(refuse_links(probe, "/etc/group", err));
    if (are_cleared(image, groups))
        return 0;
    AUTO(docker_reply) struct docker_reply reply = { 0 };
    int rc = ask_about(probe, "GET", "/etc/group", &reply, err);
    if (rc < 0)
        return rc == -ENOENT ? 0 : rc;
    /* If a clearance cannot be written, the next job looks again. */
    mkdir("../cache", 0700);
    VEC_EACH(number, groups) {
        if (is_a_name(&reply.body, *number))
            return fail(err, -EPERM, "Docker cannot safely run an image that has a group named %s",
                        *number);
        AUTO(free) char *path = clearance_path(image, *number);
        mknod(path, S_IFREG | 0600, 0);
    }
    return 0;
}

static int vet_volume(const char *probe, const char *volume, const mount_list *mounts,
                      bool are_links, struct error *err)
{
    AUTO(free) char *closed = xasprintf("%s/", volume);
    bool safe = *volume == '/' && !strstr(volume, "//") && !strstr(closed, "/./") &&
                !strstr(closed, "/../");
    VEC_EACH(mount, mounts) {
        /* At the very same place, a mount is used instead. */
        bool is_replaced = !are_links && str_equal(volume, mount->target);
        safe = safe && (!path_is_within(volume, mount->target) || is_replaced);
    }
    if (!safe)
        return fail(err, -EPERM, "Docker cannot safely run an image that has a volume at %.200s",
                    volume);
    return refuse_links(probe, volume, err);
}

static int vet(const char *probe, const struct container *container, const mount_list *links,
               struct error *err)
{
    const mount_list *const places[] = { &container->mounts, &container->driver, links };
    AUTO(json) json_t *image = NULL;
    TRY(docker_describe_image(container->image, &image, err));
    json_t *volumes = json_object_get(json_object_get(image, "Config"), "Volumes");
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        VEC_EACH(mount, places[i])
            TRY(refuse_links(probe, mount->target, err));
        for (void *at = json_object_iter(volumes); at; at = json_object_iter_next(volumes, at))
            TRY(vet_volume(probe, json_object_iter_key(at), places[i], places[i] == links, err));
    }
    return vet_groups(probe, container->image, &container->survey.groups, err);
}

int docker_vet(const struct container *container, const mount_list *links, struct error *err)
{
    AUTO(free) char *probe = docker_probe_name(container);
    AUTO(free) char *request = xasprintf("POST /containers/create?name=%s", probe);
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_put_text(&json, "Image", container->image);
    json_put_raw(&json, "Cmd", "[\"true\"]");
    json_put_raw(&json, "HostConfig", "{\"NetworkMode\":\"none\"}");
    json_close(&json, '}');
    TRY(docker_call(request, json.data, NULL, err));
    TRY(vet(probe, container, links, err));
    return docker_remove(probe, err);
}
