/* The way out of an app's private network. Nothing can come in by it.
 *
 * slirp4netns stays in the node's network, and turns the app's packets into ordinary connections.
 * It could enter the app's network only as root, which must not parse what a user sends. So it runs
 * as the job's owner, and a second process of hers carries the packets to it over a socket. Both
 * belong to the job, and so sleep and end with it. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <net/route.h>
#include <resolv.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* <resolv.h> brings its own. */
#undef MIN
#undef MAX

#include "base/file.h"
#include "node/linux/supervisor/session/app.h"

/* This range is reserved for documentation, so it hides no real machine, as slirp4netns's usual
 * 10.0.2.0/24 would. The last numbers are slirp4netns's own choice. */
#define SUBNET "192.0.2."
#define ROUTER SUBNET "2"
#define NAME_SERVER SUBNET "3"
#define OWN_ADDRESS SUBNET "100"

#define PROGRAM "/usr/bin/slirp4netns"
#define TUN_DEVICE "/dev/net/tun"
#define INTERFACE "tap0"
/* These two are in the job's scratch folder. */
#define SOCKET_FILE "network.sock"
#define LOG_FILE "network.log"

enum { MTU = 65520, FRAME_BYTES = MTU + 18, DNS_PORT = 53 };
/* What the carrier holds, under these numbers. */
enum { TAP, LIFELINE, FIRST_LISTENER, KEPT_COUNT = FIRST_LISTENER + MAXNS };

static const int connect_pause_ms = 5;
static const int app_check_ms = 5000, lookup_patience_ms = 10000;

const char *gateway_obstacle(void)
{
    if (access(PROGRAM, X_OK) < 0)
        return "this app cannot reach the network, since the node has no slirp4netns; an admin can "
               "install it with `apt install slirp4netns`";
    AUTO(fd) int tun = open(TUN_DEVICE, O_RDWR | O_CLOEXEC);
    return tun < 0 ? "this app cannot reach the network, since the node cannot open " TUN_DEVICE
                   : NULL;
}

/* Returns 0 in the new process, and 1 in the caller. The new one becomes the supervisor's child,
 * because the app does not expect to have one. */
static int fork_aside(struct error *err)
{
    pid_t pid = fork();
    if (pid == 0 && (pid = fork()) != 0)
        _exit(pid < 0);
    if (pid == 0)
        return 0;
    int status = 1;
    if (pid > 0)
        waitpid(pid, &status, 0);
    return status == 0 ? 1 : fail(err, -EAGAIN, "cannot start a process for the app's network");
}

/* Keeps `fds` as 0, 1 and so on, and becomes the job's owner, in its scratch folder. */
static void settle(const struct supervisor *self, int *fds, int count)
{
    for (int i = 0; i < count; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, count);
    for (int i = 0; i < count; i++)
        if (dup2(fds[i], i) < 0)
            close(i);
    closefrom(count);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    umask(077);
    if (account_become(&self->owner, NULL, &(struct error){ 0 }) < 0 || chdir(self->scratch) < 0)
        _exit(EXIT_FAILURE);
}

static _Noreturn void run_slirp(const struct supervisor *self, int lifeline)
{
    settle(self, (int[]){ lifeline, lifeline, lifeline, lifeline }, 4);
    int log = open(LOG_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    /* A container runtime that was tried earlier may have left one. */
    unlink(SOCKET_FILE);
    execle(PROGRAM, PROGRAM, "--target-type=bess", "--cidr=" SUBNET "0/24",
           format_label("--mtu=%d", MTU).text, "--exit-fd=3", SOCKET_FILE, NULL,
           (char *[]){ NULL });
    _exit(EXIT_FAILURE);
}

int gateway_start(const struct supervisor *self, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, "cannot make a socket");
    AUTO(fd) int ours = ends[0], theirs = ends[1];
    int rc = fork_aside(err);
    if (rc == 0)
        run_slirp(self, theirs);
    TRY(rc);
    return fd_take(&ours);
}

static struct sockaddr address_of(const char *text, int port)
{
    union {
        struct sockaddr_in internet;
        struct sockaddr any;
    } address = { { AF_INET, htons(port), { inet_addr(text) } } };
    return address.any;
}

static int make_interface(struct error *err)
{
    AUTO(fd) int tap = open(TUN_DEVICE, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    AUTO(fd) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq kind = { .ifr_name = INTERFACE, .ifr_flags = IFF_TAP | IFF_NO_PI };
    struct ifreq size = { .ifr_name = INTERFACE, .ifr_mtu = MTU };
    /* An address of this class gets a mask of 24 bits by itself. */
    struct ifreq address = { .ifr_name = INTERFACE, .ifr_addr = address_of(OWN_ADDRESS, 0) };
    struct ifreq up = { .ifr_name = INTERFACE, .ifr_flags = IFF_UP | IFF_RUNNING };
    struct rtentry route = { .rt_dst = address_of("0.0.0.0", 0),
                             .rt_genmask = address_of("0.0.0.0", 0),
                             .rt_gateway = address_of(ROUTER, 0),
                             .rt_flags = RTF_UP | RTF_GATEWAY };
    if (tap < 0 || fd < 0 || ioctl(tap, TUNSETIFF, &kind) < 0 || ioctl(fd, SIOCSIFMTU, &size) < 0 ||
        ioctl(fd, SIOCSIFADDR, &address) < 0 || ioctl(fd, SIOCSIFFLAGS, &up) < 0 ||
        ioctl(fd, SIOCADDRT, &route) < 0)
        return fail_errno(err, "its node cannot connect the app's private network");
    return fd_take(&tap);
}

/* A name server on the node's loopback, such as systemd-resolved, is not on the app's. So the
 * carrier listens at the same address. A listener that is not needed, or cannot be had, is -1. */
static void listen_for_lookups(int *listeners)
{
    struct __res_state resolver = { 0 };
    bool is_read = res_ninit(&resolver) == 0;
    for (int i = 0; i < MAXNS; i++) {
        const struct sockaddr_in *server = &resolver.nsaddr_list[i];
        listeners[i] = -1;
        if (!is_read || i >= resolver.nscount || server->sin_family != AF_INET ||
            ntohl(server->sin_addr.s_addr) >> 24 != IN_LOOPBACKNET)
            continue;
        listeners[i] = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (bind(listeners[i], (const struct sockaddr *)server, sizeof *server) < 0)
            fd_cleanup(&listeners[i]);
    }
    if (is_read)
        res_nclose(&resolver);
}

/* A child waits for the answer, which comes by way of the carrier. */
static void pass_lookup(int listener)
{
    static char message[UINT16_MAX];
    struct sockaddr asker, server = address_of(NAME_SERVER, DNS_PORT);
    ssize_t length =
        recvfrom(listener, message, sizeof message, 0, &asker, &(socklen_t){ sizeof asker });
    if (length < 0 || fork() != 0)
        return;
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    if (fd >= 0 && connect(fd, &server, sizeof server) == 0 && send(fd, message, length, 0) >= 0 &&
        poll(&(struct pollfd){ fd, POLLIN }, 1, lookup_patience_ms) > 0 &&
        (length = recv(fd, message, sizeof message, 0)) >= 0)
        sendto(listener, message, length, 0, &asker, sizeof asker);
    _exit(EXIT_SUCCESS);
}

/* Meanwhile the app's first packets wait in the interface. -1 if slirp4netns has ended. */
static int connect_to_slirp(void)
{
    struct sockaddr_un address = { AF_UNIX, SOCKET_FILE };
    int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    while (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        if (poll(&(struct pollfd){ LIFELINE, POLLIN }, 1, connect_pause_ms) > 0)
            return -1;
    return fd;
}

/* It never waits for slirp4netns to read, which may itself be waiting to write. */
static void carry(int slirp, const int *listeners, pid_t app)
{
    static char outward[FRAME_BYTES], inward[FRAME_BYTES];
    ssize_t held = 0;
    for (;;) {
        struct pollfd fds[2 + MAXNS] = { { slirp, held > 0 ? POLLIN | POLLOUT : POLLIN },
                                         { held > 0 ? -1 : TAP, POLLIN } };
        for (int i = 0; i < MAXNS; i++)
            fds[2 + i] = (struct pollfd){ listeners[i], POLLIN };
        /* Without a cgroup, nobody would end this process after the death of the supervisor. */
        if (poll(fds, COUNT_OF(fds), app_check_ms) == 0 && kill(app, 0) < 0 && errno == ESRCH)
            return;
        if ((fds[0].revents | fds[1].revents) & (POLLHUP | POLLERR))
            return;
        ssize_t got = fds[0].revents & POLLIN ? recv(slirp, inward, sizeof inward, 0) : 0;
        /* A frame that the interface refuses is lost, as on any network. */
        if (got > 0)
            fd_write_all(TAP, inward, got);
        if (fds[1].revents)
            held = read(TAP, outward, sizeof outward);
        if (held > 0 && (send(slirp, outward, held, MSG_DONTWAIT) >= 0 || errno != EAGAIN))
            held = 0;
        for (int i = 0; i < MAXNS; i++)
            if (fds[2 + i].revents)
                pass_lookup(listeners[i]);
    }
}

static _Noreturn void run_carrier(const struct supervisor *self, int tap, int lifeline, pid_t app)
{
    int fds[KEPT_COUNT] = { [TAP] = tap, [LIFELINE] = lifeline }, listeners[MAXNS];
    listen_for_lookups(fds + FIRST_LISTENER);
    for (int i = 0; i < MAXNS; i++)
        listeners[i] = fds[FIRST_LISTENER + i] < 0 ? -1 : FIRST_LISTENER + i;
    settle(self, fds, KEPT_COUNT);
    signal(SIGCHLD, SIG_IGN);
    int slirp = connect_to_slirp();
    if (slirp >= 0)
        carry(slirp, listeners, app);
    _exit(EXIT_SUCCESS);
}

int gateway_connect(const struct supervisor *self, int lifeline, struct error *err)
{
    AUTO(fd) int tap = make_interface(err);
    TRY(tap);
    pid_t app = getpid();
    int rc = fork_aside(err);
    if (rc == 0)
        run_carrier(self, tap, lifeline, app);
    return MIN(rc, 0);
}
