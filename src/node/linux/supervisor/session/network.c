/* The network of an app that speaks only TCP. Without root, it comes with a user namespace. */
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "node/linux/supervisor/session/app.h"
#include "node/linux/user_namespaces.h"

static bool write_setting(const char *path, const char *text)
{
    AUTO(fd) int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && fd_write_all(fd, text, strlen(text)) == 0;
}

static bool unshare_as_user(void)
{
    struct label users = format_label("%u %u 1", geteuid(), geteuid()),
                 groups = format_label("%u %u 1", getegid(), getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 &&
           write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", users.text) &&
           write_setting("/proc/self/gid_map", groups.text);
}

/* Only the message reaches the job's owner, so the remedy is part of it. */
static int fail_to_make(const char *ban, struct error *err)
{
    static const char what[] = "its node cannot make the private network that this app needs";
    if (!ban)
        return fail_errno(err, "%s", what);
    return fail(err, -EPERM,
                "%s, since this machine denies user namespaces to ordinary users; start the node "
                "as root, or have an admin run `sysctl %s`",
                what, ban);
}

static int make_network(struct error *err)
{
    /* Read first, since a new namespace has settings of its own. */
    AUTO(free) char *ban = geteuid() == 0 ? NULL : user_namespaces_find_ban();
    bool made = geteuid() == 0 ? unshare(CLONE_NEWNET) == 0 : unshare_as_user();
    AUTO(fd) int fd = made ? socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };
    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback) < 0)
        return fail_to_make(ban, err);
    return 0;
}

static int make_closed_network(void *unused, struct error *err)
{
    return make_network(err);
}

/* A container's runtime takes over the plan's `before`, but not its context. */
static const struct supervisor *planner;

static int make_network_with_gateway(void *unused, struct error *err)
{
    AUTO(fd) int lifeline = gateway_start(planner, err);
    TRY(lifeline);
    TRY(make_network(err));
    return gateway_connect(planner, lifeline, err);
}

void app_network_plan(const struct supervisor *self, struct process_plan *plan)
{
    const char *obstacle = gateway_obstacle();
    planner = self;
    plan->before = obstacle ? make_closed_network : make_network_with_gateway;
    plan->warning = plan->warning ?: obstacle;
}

static bool enter(pid_t pid, const char *name, int kind)
{
    AUTO(fd) int fd = open(format_label("/proc/%d/ns/%s", pid, name).text, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && setns(fd, kind) == 0;
}

int app_network_enter(pid_t pid, struct error *err)
{
    if ((geteuid() == 0 || enter(pid, "user", CLONE_NEWUSER)) && enter(pid, "net", CLONE_NEWNET))
        return 0;
    error_set_errno(err, "cannot enter the app's network");
    return -EPERM;
}
