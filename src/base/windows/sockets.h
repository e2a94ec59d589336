/* What the build puts in place of <sys/socket.h>, <poll.h> and their like: Winsock, with
 * descriptors and errno. */
#pragma once

#include <winsock2.h>
#include <ws2tcpip.h>

enum { SOCK_CLOEXEC = 0, SOCK_NONBLOCK = 1 << 16, MSG_NOSIGNAL = 0, MSG_DONTWAIT = 1 << 16 };
enum { SHUT_WR = SD_SEND };

#ifndef TCP_KEEPINTVL
enum { TCP_KEEPIDLE = 3, TCP_KEEPINTVL = 17 };
#endif
#ifndef AI_NUMERICSERV
enum { AI_NUMERICSERV = 8 };
#endif

int windows_socket(int family, int type, int protocol);
int windows_connect(int fd, const struct sockaddr *address, size_t length);
int windows_setsockopt(int fd, int level, int option, const void *value, size_t size);
ssize_t windows_send(int fd, const void *data, size_t length, int flags);
ssize_t windows_recv(int fd, void *data, size_t size, int flags);
/* Each is a stream. */
int socketpair(int family, int type, int protocol, int ends[2]);
/* Only for what unix_listen() returns. */
int accept4(int fd, void *address, void *length, int flags);
/* Only for sockets. */
int poll(struct pollfd *fds, size_t count, int timeout_ms);

#ifndef SOCKETS_UNWRAPPED
#define socket(...) windows_socket(__VA_ARGS__)
#define connect windows_connect
#define setsockopt windows_setsockopt
#define send windows_send
#define recv windows_recv
#endif
