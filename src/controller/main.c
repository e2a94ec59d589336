/* berthd: opens the sockets, gives up root, and serves until it is told to stop. */
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/service.h"
#include "base/state.h"
#include "base/system.h"
#include "cli/command.h"
#include "controller/apps.h"
#include "controller/call.h"
#include "controller/portal.h"
#include "controller/privilege.h"
#include "controller/proxy.h"
#include "net/tcp.h"

/* Nodes come back to the address that they know, so it is kept from one start to the next. */
static int open_listener(const char *folder, const char *chosen, struct address *address,
                         struct error *err)
{
    AUTO(free) char *path = path_join(folder, "listen"),
                    *next = path_join(folder, STATE_NEXT_LISTEN);
    AUTO(buf) struct buf kept = { 0 }, wished = { 0 };
    /* It is tried once, so that after a bad one the service comes back where it was. */
    if (!chosen && file_read_text(next, KIB, &wished, err) == 0 && unlink(next) == 0)
        chosen = wished.data;
    if (!chosen && file_exists(path))
        TRY(file_read_text(path, KIB, &kept, err));
    TRY(address_parse(chosen
                          ?: kept.length ? str_trim(kept.data)
                                         : "127.0.0.1",
                      DEFAULT_PORT, address, err));
    AUTO(fd) int fd = tcp_listen(address, err);
    /* Several people may each run a cluster on one machine, and no node depends on loopback. */
    if (fd == -EADDRINUSE && !chosen && address_is_loopback(address)) {
        address->port = 0;
        fd = tcp_listen(address, err);
    }
    if (fd < 0)
        return fail_hint(err, fd, "choose another address with --listen");
    AUTO(free) char *text = address_format(address);
    if (!str_equal(text, kept.data))
        TRY(file_replace(path, text, 0600, err));
    return fd_take(&fd);
}

static int serve(struct controller *ctl, const char *listen, struct error *err)
{
    AUTO(free) char *folder = state_folder();
    AUTO(free) char *socket_path = path_join(folder, STATE_SOCKET),
                    *private = path_join(folder, STATE_PRIVATE);
    TRY(state_folder_make(folder, err));
    TRY(daemon_claim(folder, "berthd", err));
    AUTO(fd) int remote = open_listener(folder, listen, &ctl->address, err);
    TRY(remote);
    AUTO(fd) int local = unix_listen(socket_path, geteuid() == 0 ? 0666 : 0600, err);
    TRY(local);
    portal_load(ctl);
    apps_load(ctl);
    TRY(privilege_drop_into(private, err));
    TRY(controller_open(ctl, err));
    ctl->http = http_server_new(ctl->loop, &route_handler, ctl);
    http_server_listen(ctl->http, fd_take(&local), NULL);
    http_server_listen(ctl->http, fd_take(&remote), ctl->tls);
    log_line("berth " BERTH_VERSION " is listening on %s port %d", ctl->address.host,
             ctl->address.port);
    /* Jobs matter more than sessions, and only a running controller can be reconfigured. */
    if (proxy_listen(ctl, controller_config(ctl), err) < 0)
        log_line("sessions cannot be served: %s", err->message);
    service_report_ready();
    loop_run(ctl->loop);
    log_line("stopping");
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    struct controller ctl = { .loop = loop_new(),
                              .owner = system_user_name(geteuid()),
                              .owner_uid = geteuid() };
    int rc = serve(&ctl, cli_text(args, "listen"), err);
    controller_close(&ctl);
    loop_free(ctl.loop);
    return rc;
}

static const struct cli_option options[] = {
    { "listen", .arg = "HOST:PORT", .help = "Where to serve TLS; the last choice is kept" },
    { 0 },
};

static const struct command berthd = {
    .name = "berthd",
    .summary = "The controller of a berth cluster",
    .details = "It keeps its state in BERTH_STATE and runs in the foreground. `berth up` starts it "
               "for you.",
    .options = { options },
    .run = run,
};

int main(int argc, char **argv)
{
    return cli_main(&berthd, argv + (argc > 0));
}
