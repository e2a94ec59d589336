/* TCP sockets. Each function returns the descriptor, which does not block. */
#pragma once

#include "base/address.h"

/* Sets the port in `address` if it was 0. */
int tcp_listen(struct address *address, struct error *err);
/* Starts to connect to the `turn`th of the host's addresses, counting round. */
int tcp_connect(const struct address *address, size_t turn, struct error *err);
/* No delay on small writes, and probes that find a peer which has vanished. */
void tcp_tune(int fd);
/* As a number, or empty. */
void tcp_peer_address(int fd, char *text, size_t size);

/* Adds the addresses by which other machines may reach a listener. */
void tcp_reachable_addresses(const struct address *listener, struct strv *addresses);
