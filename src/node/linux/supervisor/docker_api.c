#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "node/linux/runtimes.h"
#include "node/linux/supervisor/docker.h"

/* Making a container copies its volumes out of the image. Meanwhile, orders wait. */
static const struct timeval patience = { 2 * MINUTE_S };
static const int64_t largest_reply = 16 * MIB;

void docker_reply_cleanup(struct docker_reply *reply)
{
    buf_cleanup(&reply->headers);
    buf_cleanup(&reply->body);
}

/* In HTTP/1.0 a reply is not cut into chunks, and ends with the connection. */
static int exchange(const char *request, const char *body, struct buf *answer, struct error *err)
{
    AUTO(fd) int fd = unix_connect(runtimes_docker_socket() ?: "", err);
    TRY(fd);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    AUTO(buf) struct buf text = { 0 };
    buf_printf(&text,
               "%s HTTP/1.0\r\nHost: docker\r\nContent-Type: application/json\r\n"
               "Content-Length: %zu\r\n\r\n%s",
               request, strlen(body), body);
    if (fd_write_all(fd, text.data, text.length) < 0)
        return fail_errno(err, "cannot write to its socket");
    return fd_read_all(fd, largest_reply, answer, err);
}

int docker_call(const char *request, const char *body, struct docker_reply *reply,
                struct error *err)
{
    AUTO(buf) struct buf answer = { 0 };
    if (exchange(request, body ?: "", &answer, err) < 0)
        return fail_wrap(err, -ECOMM, "Docker does not answer");
    const char *text = buf_text(&answer), *gap = strstr(text, "\r\n\r\n");
    if (!gap || !str_after(text, "HTTP/"))
        return fail(err, -ECOMM, "Docker's answer was cut short");
    size_t header_length = gap + 4 - text, body_length = answer.length - header_length;
    long status = strtol(text + strcspn(text, " "), NULL, 10);
    if (status / 100 != 2) {
        AUTO(json) json_t *problem = json_loadb(text + header_length, body_length, 0, NULL);
        return fail(err,
                    status == 404   ? -ENOENT
                    : status == 409 ? -EBUSY
                                    : -EIO,
                    "Docker: %s",
                    json_get_string(problem, "message") ?: format_label("error %ld", status).text);
    }
    if (reply) {
        buf_put(&reply->headers, text, header_length);
        buf_put(&reply->body, text + header_length, body_length);
    }
    return 0;
}

int docker_get(const char *path, json_t **ret, struct error *err)
{
    AUTO(free) char *request = xasprintf("GET %s", path);
    AUTO(docker_reply) struct docker_reply reply = { 0 };
    TRY(docker_call(request, NULL, &reply, err));
    return json_parse_object(buf_text(&reply.body), reply.body.length, ret, err);
}

int docker_remove(const char *name, struct error *err)
{
    AUTO(free) char *request = xasprintf("DELETE /containers/%s?force=1&v=1", name);
    int rc = docker_call(request, NULL, NULL, err);
    return rc == -ENOENT ? 0 : rc;
}

void docker_begin(const struct container *container, struct strv *command, struct strv *env)
{
    strv_add(command, container->program);
    strv_adopt(command, xasprintf("--host=unix://%s", runtimes_docker_socket() ?: ""));
    for (char **entry = environ; *entry; entry++)
        strv_add(env, *entry);
    env_unset(env, "DOCKER_CONTEXT");
}
