/* berthd: opens the sockets, gives up root, and serves until it is told to stop. */
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/service.h"
#include "base/state.h"
#include "base/system.h"
#include "cli/command.h"
#include "controller/api/installer.h"
#include "controller/api/routes.h"
#include "controller/auth/local_listener.h"
#include "controller/core/heap.h"
#include "controller/database.h"
#include "controller/features/apps.h"
#include "controller/features/mail.h"
#include "controller/features/portal.h"
#include "controller/features/proxy.h"
#include "controller/http/openapi.h"
#include "controller/lifecycle.h"
#include "controller/offline.h"
#include "controller/privilege.h"
#include "controller/standby.h"
#include "net/scope.h"
#include "net/tcp.h"
#include "oidc/oidc.h"
#include "store/epoch.h"

/* Nodes come back to the address that they know, so it is kept from one start to the next. */
static int open_listener(const char *folder, const char *chosen, struct address *address,
                         struct error *err)
{
    AUTO(free) char *path = path_join(folder, "listen"),
                    *next = path_join(folder, STATE_NEXT_LISTEN);
    AUTO(buf) struct buf kept = { 0 }, requested = { 0 };
    /* The requested address is tried only once, so that after a bad one the service restarts where
     * it was. */
    if (!chosen && file_read_text(next, KIB, &requested, err) == 0 && unlink(next) == 0)
        chosen = requested.data;
    if (!chosen && file_exists(path))
        TRY(file_read_text(path, KIB, &kept, err));
    const char *usual = kept.length ? str_trim(kept.data) : "127.0.0.1";
    TRY(address_parse(chosen ?: usual, DEFAULT_PORT, address, err));
    AUTO(fd) int fd = tcp_listen(address, err);
    /* Take any free port. Several people may each run a cluster on one machine, and no other
     * machine depends on a loopback address. */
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

/* The state that lasts from one term as leader to the next. */
struct server {
    struct controller initial;
    char *database;
    struct local_socket socket;
    int remote_fd;
};

static int server_open(struct server *self, const char *listen, const char *database,
                       struct error *err)
{
    AUTO(free) char *folder = state_folder();
    AUTO(free) char *socket_path = path_join(folder, STATE_SOCKET),
                    *private = path_join(folder, STATE_PRIVATE);
    TRY(state_folder_make(folder, err));
    TRY(daemon_claim(folder, "berthd", err));
    if (scope_enter("berthd", err) < 0)
        log_line("it stays in the login that started it: %s", err->message);
    TRY(database_choose(folder, database, &self->database, err));
    TRY(self->remote_fd = open_listener(folder, listen, &self->initial.address, err));
    self->socket.owner_uid = self->initial.owner_uid;
    self->socket.owner = self->initial.owner;
    TRY(self->socket.fd = unix_listen(socket_path, geteuid() == 0 ? 0666 : 0600, err));
    portal_load(&self->initial);
    if (geteuid() == 0)
        oidc_load_if_private();
    installer_load(&self->initial);
    apps_load(&self->initial);
    AUTO(free) char *name = state_controller_name();
    TRY(privilege_drop_into(private, err));
    TRY(database_adopt(self->database, err));
    self->initial.database = self->database;
    if (db_is_shared(self->database))
        self->initial.leadership = leadership_new(self->database, name, &self->initial.address);
    return 0;
}

static void server_cleanup(struct server *self)
{
    leadership_free(self->initial.leadership);
    apps_close(&self->initial);
    installer_close(&self->initial);
    portal_close(&self->initial);
    free(self->initial.owner);
    free(self->database);
    fd_cleanup(&self->socket.fd);
    fd_cleanup(&self->remote_fd);
}

static void on_local(void *context, int fd, uid_t uid, const char *user)
{
    struct controller *ctl = context;
    http_server_adopt_local(ctl->http, stream_new(ctl->loop, fd), user, uid);
}

static int serve(struct controller *ctl, const struct server *server, struct error *err)
{
    TRY(controller_open(ctl, err));
    ctl->http = http_server_new(ctl->loop, &route_handler, ctl);
    AUTO(local_listener) struct local_listener *local =
        local_listener_new(ctl->loop, &server->socket, on_local, ctl);
    http_server_listen(ctl->http, fcntl(server->remote_fd, F_DUPFD_CLOEXEC, 0), ctl->tls);
    log_line("berth " BERTH_VERSION " is listening on %s port %d", ctl->address.host,
             ctl->address.port);
    /* This is not fatal: jobs matter more than sessions, and only a running controller can be
     * reconfigured. */
    if (proxy_listen(ctl, controller_config(ctl), err) < 0)
        log_line("sessions cannot be served: %s", err->message);
    AUTO(heap_watch) struct heap_watch *heap = heap_watch_new(ctl->loop);
    service_report_ready();
    bool was_stopped = turn_times_run_loop(&ctl->turn_times, ctl->loop);
    return was_stopped ? 0 : fail(err, EPOCH_PASSED, "its term is over");
}

/* Everything is read from the store again for each term, because another controller may have
 * changed it. */
static int lead(const struct server *server, struct error *err)
{
    struct controller ctl = server->initial;
    ctl.loop = loop_new();
    ctl.epoch = ctl.leadership ? ctl.leadership->result.epoch : 0;
    int rc = serve(&ctl, server, err);
    if (rc == 0)
        log_line("stopping");
    controller_close(&ctl);
    loop_free(ctl.loop);
    return rc;
}

static int stand_by_and_lead(const struct server *server, struct error *err)
{
    service_report_ready();
    while (standby_run(server->initial.leadership, &server->socket, server->remote_fd)) {
        int rc = lead(server, err);
        if (rc != EPOCH_PASSED && rc != -ECONNRESET)
            return rc;
        log_line("this controller has stopped leading: %s", err->message);
    }
    log_line("stopping");
    return 0;
}

static enum restore_hold hold_asked(const struct cli_args *args)
{
    if (cli_flag(args, "hold"))
        return HOLD_ALWAYS;
    return cli_flag(args, "no-hold") ? HOLD_NEVER : HOLD_IF_OUTDATED;
}

static int print_openapi(struct error *err)
{
    AUTO(buf) struct buf document = { 0 };
    openapi_put(&document, route_tables);
    buf_putc(&document, '\n');
    if (fd_write_all(STDOUT_FILENO, document.data, document.length) < 0)
        return fail_errno(err, "cannot write the document");
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *database = cli_take_secret(args, "database");
    if (cli_flag(args, "openapi"))
        return print_openapi(err);
    if (cli_flag(args, "serve-mail"))
        return mail_serve(err);
    if (cli_flag(args, "backup"))
        return offline_backup(err);
    if (cli_flag(args, "restore"))
        return offline_restore(database, hold_asked(args), err);
    AUTO(server) struct server server = {
        { .owner = system_user_name(geteuid()), .owner_uid = geteuid() }, NULL, { -1 }, -1
    };
    TRY(server_open(&server, cli_text(args, "listen"), database, err));
    if (server.initial.leadership)
        return stand_by_and_lead(&server, err);
    return lead(&server, err);
}

static const struct cli_option options[] = {
    { "listen", .arg = "HOST:PORT", .help = "Where to serve TLS; the last choice is kept" },
    { "database", .arg = "URL", .help = "Keep the store in PostgreSQL; this is remembered" },
    { "openapi", .help = "Print the API's OpenAPI document, and exit" },
    { 0 },
};

/* For `berth backup`, `berth restore` and berth-mail@.service. */
static const struct cli_option hidden_options[] = { { "backup" },  { "restore" },    { "hold" },
                                                    { "no-hold" }, { "serve-mail" }, { 0 } };

static const struct command berthd = {
    .name = "berthd",
    .summary = "The controller of a berth cluster",
    .details = "It keeps its state in BERTH_STATE and runs in the foreground. `berth up` starts it "
               "for you.",
    .options = { options, hidden_options },
    .run = run,
};

int main(int argc, char **argv)
{
    /* glibc would put off merging small free blocks, and then merge them all in one call. After
     * 100,000 jobs have been freed, that stops the event loop for a tenth of a second. */
    mallopt(M_MXFAST, 0);
    return cli_main(&berthd, argv + (argc > 0));
}
