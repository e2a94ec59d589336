/* A whole controller, with a new store for each input. Each line is one of:
 *
 *     USER METHOD PATH [BODY]    a call, under /api/v1; root is the admin, and n1 is the node
 *     {...}                      a message on the link of the node n1
 *     restart                    which must work, whatever has been accepted
 */
#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "controller/api/routes.h"
#include "controller/core/revision.h"
#include "controller/database.h"
#include "controller/features/apps.h"
#include "controller/features/reconfigure.h"
#include "controller/jobs/node_messages.h"
#include "controller/lifecycle.h"
#include "controller/nodes/node_link.h"
#include "fuzz.h"

static const char configuration[] = "[node n1]\ncpus = 8\nmemory = 32G\ngpus = a100:2\n"
                                    "[queue main]\n[queue short]\nmax_time = 1h\n";
static const char hello[] = "{\"type\":\"hello\",\"protocol\":1,\"incarnation\":\"a\","
                            "\"hardware\":{\"cpus\":8,\"rehearsed\":true}}";
/* A call that waits for a job is never answered, and is given up after this. */
static const int64_t patience_ms = 50;

struct rig {
    struct controller ctl;
    int link;
};

static struct bufferevent *connect_stream(struct rig *rig, int *far)
{
    int ends[2];
    assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    *far = ends[1];
    return stream_new(rig->ctl.loop, ends[0]);
}

/* Returns whether anything had come. */
static bool drain(int fd)
{
    char discarded[4096];
    bool any = false;
    while (read(fd, discarded, sizeof discarded) > 0)
        any = true;
    return any;
}

/* Runs the controller until all is committed, and any `caller` has its reply. */
static void settle(struct rig *rig, int caller)
{
    struct store *store = rig->ctl.store;
    int64_t deadline_ms = clock_steady_ms() + patience_ms;
    for (bool waiting = caller >= 0;; poll(&(struct pollfd){ store_fd(store), POLLIN }, 1, 1)) {
        event_base_loop(rig->ctl.loop, EVLOOP_NONBLOCK);
        drain(rig->link);
        waiting = waiting && !drain(caller) && clock_steady_ms() < deadline_ms;
        if (!waiting && !store_is_busy(store))
            break;
    }
    assert(!store_failure(store));
}

static void send_message(struct rig *rig, const char *json)
{
    uint32_t length = htonl(strlen(json));
    send(rig->link, &length, sizeof length, MSG_NOSIGNAL);
    send(rig->link, json, strlen(json), MSG_NOSIGNAL);
    settle(rig, -1);
}

static void send_call(struct rig *rig, char *line)
{
    const char *user = strsep(&line, " "), *method = strsep(&line, " "), *path = strsep(&line, " ");
    if (!path || !str_is_name(user))
        return;
    AUTO(fd) int caller = -1;
    AUTO(free) char *request = xasprintf("%s /api/v1%s HTTP/1.1\r\nContent-Length: %zu\r\n\r\n%s",
                                         method, path, strlen(line ?: ""), line ?: "");
    http_server_adopt(rig->ctl.http, connect_stream(rig, &caller), "n1", NULL,
                      str_equal(user, "n1") ? NULL : user);
    send(caller, request, strlen(request), MSG_NOSIGNAL);
    settle(rig, caller);
}

static void start(struct rig *rig)
{
    struct controller *ctl = &rig->ctl;
    struct config *config;
    struct error err;
    *ctl = (struct controller){ .loop = loop_new(),
                                .owner = xstrdup("root"),
                                .database = DATABASE_FILE };
    apps_load(ctl);
    if (controller_open(ctl, &err) < 0) {
        error_print("berthd", &err);
        abort();
    }
    ctl->http = http_server_new(ctl->loop, &route_handler, ctl);
    if (!ctl->revision->number && config_parse(configuration, "", &config, &err) == 0)
        reconfigure(ctl, config, configuration, NULL, NULL, "root");
    struct node *node = node_link_join(ctl, "n1");
    node->access = true;
    node_messages_connect(node, connect_stream(rig, &rig->link));
    send_message(rig, hello);
}

static void stop(struct rig *rig)
{
    controller_close(&rig->ctl);
    apps_close(&rig->ctl);
    free(rig->ctl.owner);
    loop_free(rig->ctl.loop);
    close(rig->link);
}

void fuzz(const char *input, size_t length)
{
    AUTO(strv) struct strv lines = { 0 };
    struct rig rig;
    strv_split(&lines, input, "\n");
    start(&rig);
    VEC_EACH(line, &lines) {
        if (str_equal(*line, "restart")) {
            stop(&rig);
            start(&rig);
        } else if (**line == '{') {
            send_message(&rig, *line);
        } else {
            send_call(&rig, *line);
        }
    }
    stop(&rig);
    fuzz_remove_files();
}
