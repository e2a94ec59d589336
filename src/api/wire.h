/* A client's connection to the controller: a Unix socket, or TLS over TCP. */
#pragma once

#include <sys/types.h>

#include "base/address.h"

/* Loading OpenSSL takes several times as long as a whole submission, so it lives in a module that
 * only remote clients load. Reads and writes fail with EAGAIN when they would block. */
struct tls_module {
    void *(*handshake)(int fd, const char *host, const char *pin, struct error *err);
    ssize_t (*read)(void *session, void *data, size_t size);
    ssize_t (*write)(void *session, const void *data, size_t length);
    void (*close)(void *session);
};

int wire_load_tls(const struct tls_module **ret, struct error *err);

struct wire {
    int fd; /* -1 while it is closed */
    const struct tls_module *tls;
    void *session;
};

int wire_open_local(struct wire *wire, const char *path, struct error *err);
/* -EKEYREJECTED if the peer is not the one that `pin` names, and -ETIMEDOUT if it is silent. */
int wire_open_remote(struct wire *wire, const char *address, const char *pin, int patience_s,
                     struct error *err);
void wire_close(struct wire *wire);

int wire_write(struct wire *wire, const void *data, size_t length, struct error *err);
/* Appends what has arrived, after waiting up to `timeout_ms` (or for ever, if negative) for some.
 * -ETIMEDOUT if nothing came, and -ECONNRESET at the end. */
int wire_read(struct wire *wire, struct buf *out, int64_t timeout_ms, struct error *err);
