#include "cli/attachment.h"

#include <poll.h>

#include "base/clock.h"

void attachment_cleanup(struct attachment *attachment)
{
    api_cleanup(&attachment->api);
    channel_cleanup(&attachment->channel);
    free(attachment->path);
}

int attachment_open(struct attachment *attachment, char *path, struct error *err)
{
    attachment->path = path;
    attachment->api.patience_ms = 0;
    return api_discover(&attachment->api, err);
}

void attachment_take_connection(struct attachment *attachment, struct api *api)
{
    /* A list of addresses may have changed since `api` read it. */
    if (api->addresses.count &&
        (api->way >= attachment->api.addresses.count ||
         !str_equal(api->addresses.items[api->way], attachment->api.addresses.items[api->way])))
        return wire_close(&api->wire);
    attachment->api.wire = api->wire;
    attachment->api.way = api->way;
    api->wire = API_CLOSED.wire;
}

static void hang_up(struct attachment *attachment)
{
    wire_close(&attachment->api.wire);
    attachment->connected = false;
    attachment->retry_ms = clock_steady_ms() + ATTACHMENT_RETRY_MS / 2;
}

static void take_input(struct attachment *attachment)
{
    struct buf *input = &attachment->api.input;
    if (!channel_receive(&attachment->channel, input->data, input->length)) {
        hang_up(attachment);
        attachment->gone = true;
    }
    buf_truncate(input, 0);
}

int attachment_connect(struct attachment *attachment, struct error *err)
{
    int rc = api_call(&attachment->api,
                      &(struct api_call){ "GET", attachment->path, .upgrade = true }, NULL, err);
    if (rc < 0) {
        hang_up(attachment);
        return rc;
    }
    attachment->connected = true;
    channel_connect(&attachment->channel);
    take_input(attachment);
    return 0;
}

int attachment_flush(struct attachment *attachment)
{
    struct error err; /* a failure leads to another try, or else sets `gone` */
    if (!attachment->connected && !attachment->gone && clock_steady_ms() >= attachment->retry_ms) {
        int rc = attachment_connect(attachment, &err);
        attachment->gone =
            attachment->gone || rc == -ENOENT || rc == -EBUSY || rc == -EPERM || rc == -EACCES;
    }
    struct buf *wire = &attachment->channel.wire;
    if (attachment->connected &&
        wire_write(&attachment->api.wire, wire->data, wire->length, &err) < 0)
        hang_up(attachment);
    buf_truncate(wire, 0);
    return attachment->connected && !attachment->gone ? attachment->api.wire.fd : -1;
}

void attachment_read(struct attachment *attachment)
{
    /* Nothing to read yet is no error here, and a lost connection is opened again. */
    int rc = wire_read(&attachment->api.wire, &attachment->api.input, 0, &(struct error){ 0 });
    if (rc == -ECONNRESET)
        return hang_up(attachment);
    take_input(attachment);
}

void attachment_await_hang_up(struct attachment *attachment, int64_t until_ms)
{
    for (int64_t left_ms; attachment->connected && (left_ms = until_ms - clock_steady_ms()) > 0;)
        if (poll(&(struct pollfd){ attachment->api.wire.fd, POLLIN }, 1, (int)left_ms) > 0)
            attachment_read(attachment);
}
