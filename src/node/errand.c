#include "node/errand.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/error_json.h"
#include "base/file.h"

/* A piece of a file, or a script. */
static const int64_t max_input_bytes = 16 * MIB;

static bool try_to_send(const struct errand *errand, enum frame_type type, const void *data,
                        size_t length)
{
    AUTO(buf) struct buf frames = { 0 };
    for (size_t done = 0; done < length || !frames.length; done += FRAME_MAX_SIZE)
        frame_put(&frames, type, (const char *)data + done, MIN(length - done, FRAME_MAX_SIZE));
    return fd_write_all(errand->fd, frames.data, frames.length) == 0;
}

void errand_send(const struct errand *errand, enum frame_type type, const void *data, size_t length)
{
    if (!try_to_send(errand, type, data, length))
        _exit(0);
}

bool errand_conclude(const struct errand *errand, int rc, const struct error *err)
{
    if (rc >= 0)
        return try_to_send(errand, FRAME_END, "", 0);
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_put_int(&json, "errno", -rc);
    error_put_members(&json, err, rc);
    json_close(&json, '}');
    return try_to_send(errand, FRAME_REFUSAL, json.data, json.length);
}

/* All of it is read before any answer, which a connection that closed on unread bytes could lose.
 */
size_t errand_read(const struct errand *errand, const char **ret_data)
{
    static char data[256 * KIB];
    size_t wanted = MIN(*errand->unread_bytes, (int64_t)sizeof data);
    ssize_t got = wanted ? recv(errand->fd, data, wanted, 0) : 0;
    if (wanted && got <= 0)
        _exit(0);
    *errand->unread_bytes -= got;
    *ret_data = data;
    return got;
}

void errand_run(const struct place *place, const json_t *request, int fd)
{
    int64_t unread_bytes = json_get_int(request, "input_bytes");
    struct errand errand = { place, request, fd, .unread_bytes = &unread_bytes };
    const struct errand_kind *kind = errand_kinds;
    while (kind->type && !str_equal(kind->type, json_get_string(request, "type")))
        kind++;
    bool names_attempt =
        attempt_name_parse(json_get_string(request, "name"), &(int64_t){ 0 }, &(int64_t){ 0 });
    if (!(kind->answer || kind->serve) || (kind->of_attempt && !names_attempt))
        return;
    if (kind->serve)
        return kind->serve(&errand);
    if (unread_bytes < 0 || unread_bytes > max_input_bytes)
        return;
    const char *data;
    for (size_t got; !kind->streams_input && (got = errand_read(&errand, &data));)
        buf_put(&errand.input, data, got);
    struct error err = { 0 };
    int rc = kind->answer(&errand, &err);
    /* The controller would take a connection that is closed on its input for a broken one. */
    while (errand_read(&errand, &data))
        continue;
    errand_conclude(&errand, rc, &err);
}
