#include "client/browser_login.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/system.h"
#include "cli/command.h"
#include "http/parser.h"

static const int64_t patience_ms = 10 * MINUTE_S * 1000;
/* A browser may open a spare connection, and send nothing on it. */
static const int request_within_ms = 2000;

static int listen_on_loopback(int *port, struct error *err)
{
    struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof address;
    AUTO(fd) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, 8) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0)
        return fail_errno(err, "cannot listen for the browser");
    *port = ntohs(address.sin_port);
    return fd_take(&fd);
}

/* If no browser opens, the user still has the address that was printed. */
static void open_browser(const char *url)
{
    const char *program = getenv("BROWSER");
    if (!program && (getenv("DISPLAY") || getenv("WAYLAND_DISPLAY")))
        program = "xdg-open";
    if (!program || fork() != 0)
        return;
    setsid();
    int nowhere = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nowhere, fd);
    execlp(program, program, url, NULL);
    _exit(127);
}

static bool is_readable(int fd, int64_t within_ms)
{
    return within_ms > 0 && poll(&(struct pollfd){ fd, POLLIN }, 1, (int)within_ms) > 0;
}

/* The link in a request for /STATE?link=LINK, or NULL for any other request. */
static char *read_link(int fd, const char *state)
{
    AUTO(http_parser) struct http_parser parser = { HTTP_REQUEST };
    int64_t deadline_ms = clock_steady_ms() + request_within_ms;
    int event = HTTP_WANTS_MORE;
    while (event == HTTP_WANTS_MORE && is_readable(fd, deadline_ms - clock_steady_ms())) {
        char data[4 * KIB];
        ssize_t got = read(fd, data, sizeof data);
        if (got <= 0)
            return NULL;
        struct http_bytes input = { data, got }, body;
        event = http_parse(&parser, &input, &body, &(struct error){ 0 });
    }
    if (event != HTTP_GOT_HEAD)
        return NULL;
    AUTO(free) char *start = xasprintf("/%s?link=", state);
    AUTO(free) char *link = xstrdup(str_after(parser.head.target, start));
    return link && url_decode(link) ? TAKE(link) : NULL;
}

/* The login has worked or failed whether or not the browser hears of it. */
static void reply(int fd, const char *head)
{
    AUTO(free) char *text =
        xasprintf("HTTP/1.1 %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", head);
    send(fd, text, strlen(text), MSG_NOSIGNAL);
}

int browser_login(const char *portal_url, int (*use)(const char *link, struct error *err),
                  struct error *err)
{
    int port = 0;
    AUTO(fd) int listener = listen_on_loopback(&port, err);
    TRY(listener);
    struct label state = system_random_id();
    const char *host = str_after(portal_url, "https://");
    AUTO(free) char *page =
        xasprintf("https://%.*s/terminal-login", (int)strcspn(host, "/?#"), host);
    AUTO(free) char *url = xasprintf("%s?port=%d&state=%s", page, port, state.text);
    cli_say("To log in, open this in a browser:");
    cli_say("%s", url);
    fflush(stdout);
    open_browser(url);
    int64_t deadline_ms = clock_steady_ms() + patience_ms;
    while (is_readable(listener, deadline_ms - clock_steady_ms())) {
        AUTO(fd) int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        AUTO(free) char *link = fd < 0 ? NULL : read_link(fd, state.text);
        if (!link) {
            reply(fd, "404 Not Found");
            continue;
        }
        int rc = use(link, err);
        AUTO(free) char *head =
            xasprintf("303 See Other\r\nLocation: %s?outcome=%s", page, rc < 0 ? "failed" : "done");
        reply(fd, head);
        return rc;
    }
    error_set(err, "no browser has logged in within 10 minutes");
    return fail_hint(err, -ETIMEDOUT, "run the command again");
}
