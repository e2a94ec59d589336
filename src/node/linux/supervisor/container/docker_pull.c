/* Reaching a registry through Docker's API, which uses no login but the one that it is given. */
#include "base/encoding.h"
#include "base/wording/endings.h"
#include "node/linux/supervisor/container/docker.h"
#include "node/linux/supervisor/container/registry_login.h"

struct pull {
    const struct container *container;
    const char *image;
    struct docker_request request;
    json_t *sizes, *fetched; /* bytes, by layer */
};

static int64_t sum_of(json_t *counts)
{
    int64_t sum = 0;
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at))
        sum += json_integer_value(json_object_iter_value(at));
    return sum;
}

/* A layer's size is known only once its download has begun. */
static int take_event(void *context, const json_t *event, struct error *err)
{
    struct pull *pull = context;
    if (json_has(event, "error"))
        return fail(err, -EIO, "%s", json_get_string(event, "error") ?: "it was refused");
    const char *layer = json_get_string(event, "id") ?: "";
    const char *status = json_get_string(event, "status");
    const json_t *detail = json_object_get(event, "progressDetail");
    if (str_equal(status, "Downloading")) {
        json_object_set_new(pull->sizes, layer, json_integer(json_get_int(detail, "total")));
        json_object_set_new(pull->fetched, layer, json_integer(json_get_int(detail, "current")));
    } else if (str_equal(status, "Download complete")) {
        json_object_set_new(pull->fetched, layer, json_integer(json_get_int(pull->sizes, layer)));
    } else {
        return 0;
    }
    int64_t size = sum_of(pull->sizes), fetched = sum_of(pull->fetched);
    if (fetched < size)
        image_progress_say(pull->container,
                           phrase_of(progress_pulled, .image = pull->image,
                                     .fetched_bytes = fetched, .size_bytes = size));
    else
        image_progress_say(pull->container, phrase_of(progress_unpacking, .image = pull->image));
    return 0;
}

/* In a process of its own. When that is ended, Docker gives the pull up. */
static int follow(void *context, struct error *err)
{
    struct pull *pull = context;
    pull->sizes = json_object();
    pull->fetched = json_object();
    return docker_follow(&pull->request, take_event, pull, err);
}

static void put_auth_header(struct buf *out, const struct registry_login *login)
{
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_put_text(&json, "username", login->user);
    json_put_text(&json, "password", login->password);
    json_put_text(&json, "identitytoken", login->token);
    json_close(&json, '}');
    buf_puts(out, "X-Registry-Auth: ");
    size_t start = out->length;
    base64_encode(out, json.data, json.length);
    /* Docker reads the alphabet that is meant for URLs. */
    for (char *at = out->data + start; (at = strpbrk(at, "+/"));)
        *at = *at == '+' ? '-' : '_';
}

/* The request is first made without a login. Otherwise a public image would be recorded as private
 * to its first user. */
static int try_logins(struct supervisor *self, struct pull *pull,
                      int (*work)(void *pull, struct error *err), struct error *err)
{
    static const char what[] = "Docker's pull of its image";
    struct process_plan plan = {
        .folder = "/", .fds = { -1, -1, -1 }, .work = work, .context = pull
    };
    int rc = watch_run_tool(self, &plan, what, NULL, err);
    if (rc == 0)
        return PASS_FOR_ALL;
    AUTO(image_name) struct image_name name = image_name_read(pull->image);
    AUTO(registry_login) struct registry_login login = { 0 };
    AUTO(buf) struct buf header = { 0 };
    if (registry_login_find(self, &name, &login)) {
        put_auth_header(&header, &login);
        pull->request.header = header.data;
        rc = watch_run_tool(self, &plan, what, NULL, err);
        pull->request.header = NULL;
    }
    if (rc < 0)
        image_advise(pull->image, err);
    return rc < 0 ? rc : PASS_FOR_OWNER;
}

int docker_pull(struct supervisor *self, const char *image, struct error *err)
{
    AUTO(image_name) struct image_name name = image_name_read(image);
    AUTO(buf) struct buf line = { 0 };
    buf_puts(&line, "POST /images/create?fromImage=");
    url_encode(&line, name.repository);
    url_encode(&line, name.version);
    image_progress_say(self->container, phrase_of(progress_pulling, .image = image));
    return try_logins(self, &(struct pull){ self->container, image, { line.data } }, follow, err);
}

static int fetch_manifest(void *context, struct error *err)
{
    const struct pull *pull = context;
    return docker_send(&pull->request, NULL, err);
}

/* A pull would not do: Docker answers one by digest from its own store. */
int docker_ask_registry(struct supervisor *self, const char *image, struct error *err)
{
    AUTO(free) char *line = xasprintf("GET /distribution/%s/json", image);
    return try_logins(self, &(struct pull){ self->container, image, { line } }, fetch_manifest,
                      err);
}
