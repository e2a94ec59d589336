/* When a person last used this machine: by its keyboards and mice, whatever desktop it runs, and by
 * the terminals of those who are logged in. Only the time is kept, and never which key. */
#include <fcntl.h>
#include <linux/input.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utmpx.h>

#include "base/clock.h"
#include "base/file.h"
#include "node/system.h"

struct device {
    char *name;
    int fd;
};

struct presence {
    VEC(struct device) devices;
    int64_t input_s;
};

struct presence *presence_new(void)
{
    return NEW(struct presence);
}

void presence_free(struct presence *presence)
{
    if (!presence)
        return;
    VEC_EACH(device, &presence->devices) {
        free(device->name);
        fd_cleanup(&device->fd);
    }
    free(presence->devices.items);
    free(presence);
}

static struct device *device_named(struct presence *presence, const char *name)
{
    VEC_EACH(device, &presence->devices)
        if (str_equal(device->name, name))
            return device;
    VEC_PUSH(&presence->devices, ((struct device){ xstrdup(name), -1 }));
    return &presence->devices.items[presence->devices.count - 1];
}

/* Sensors and switches report through these files too, and are no sign of a person. */
static bool has_been_used(struct device *device)
{
    struct input_event events[64];
    bool used = false;
    ssize_t got;
    while ((got = read(device->fd, events, sizeof events)) > 0)
        for (size_t i = 0; i < (size_t)got / sizeof *events; i++)
            used = used || events[i].type == EV_KEY || events[i].type == EV_REL;
    if (got < 0 && errno != EAGAIN)
        fd_cleanup(&device->fd);
    explicit_bzero(events, sizeof events);
    return used;
}

static void read_devices(struct presence *presence)
{
    AUTO(strv) struct strv names = { 0 };
    folder_list("/dev/input", &names);
    VEC_EACH(name, &names) {
        if (!str_after(*name, "event"))
            continue;
        struct device *device = device_named(presence, *name);
        AUTO(free) char *path = path_join("/dev/input", *name);
        if (device->fd < 0)
            device->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (has_been_used(device))
            presence->input_s = clock_wall_ms() / 1000;
    }
}

int64_t presence_latest_s(struct presence *presence)
{
    read_devices(presence);
    int64_t latest_s = presence->input_s;
    setutxent();
    for (const struct utmpx *login; (login = getutxent());) {
        AUTO(free) char *path = xasprintf("/dev/%.*s", (int)sizeof login->ut_line, login->ut_line);
        struct stat info;
        if (login->ut_type == USER_PROCESS && stat(path, &info) == 0 && S_ISCHR(info.st_mode))
            latest_s = MAX(latest_s, info.st_atime);
    }
    endutxent();
    return latest_s;
}
