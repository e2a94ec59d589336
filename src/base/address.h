/* Network addresses, and the secrets that lead to a controller. */
#pragma once

#include "base/error.h"
#include "base/str.h"

enum { DEFAULT_PORT = 7420 };

struct address {
    char host[256];
    int port;
};

/* "host:port", "[::1]:port", or a host alone with `default_port`. */
int address_parse(const char *text, int default_port, struct address *ret, struct error *err);
char *address_format(const struct address *address);
bool address_is_loopback(const struct address *address);

/* "10.0.0.0/8", "fd00::/8" or one address. IPv4 is held as IPv6 maps it. */
struct network {
    unsigned char bytes[16];
    int64_t bits;
};

int network_parse(const char *text, struct network *ret, struct error *err);
/* Whether a numeric address lies in any of the networks. */
bool networks_contain(const struct strv *networks, const char *address);

/* Tokens, invitations and login links all end in SECRET.PIN, where the pin is the hash of the
 * controller's public key. So whoever holds one can tell the real controller before sending it.
 * This returns the pin, or NULL. */
const char *secret_pin(const char *secret);

/* Splits "[https://]ADDRESS[,ADDRESS...][/.../SECRET.PIN][?or=ADDRESS,...]". `*secret` is NULL if
 * there is none. */
int ticket_parse(const char *text, struct strv *addresses, char **secret, struct error *err);
