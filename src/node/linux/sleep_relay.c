#include "node/linux/sleep_relay.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

struct sleep_relay {
    struct agent *agent;
    int reports;
    struct trigger *readable;
    struct buf partial; /* read, and not yet a whole line */
};

static void on_readable(void *context)
{
    struct sleep_relay *relay = context;
    struct buf *partial = &relay->partial;
    ssize_t got = read(relay->reports, buf_reserve(partial, 16 * KIB), 16 * KIB);
    buf_truncate(partial, partial->length + MAX(got, 0));
    for (char *end; (end = memchr(partial->data, '\n', partial->length));) {
        *end = '\0';
        char *report = partial->data, *name = strsep(&report, " ");
        if (report && spool_is_name(name))
            attempts_report_sleep(relay->agent, name, report);
        buf_drop_front(partial, end + 1 - partial->data);
    }
}

struct sleep_relay *sleep_relay_new(struct agent *agent, struct error *err)
{
    /* Being a writer too, we never read its end. One that is left from the last run will do. */
    mkfifo(SPOOL_SLEEP_REPORTS, 0600);
    int reports = open(SPOOL_SLEEP_REPORTS, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (reports < 0) {
        error_set_errno(err, "cannot open %s in the spool", SPOOL_SLEEP_REPORTS);
        return NULL;
    }
    struct sleep_relay *relay = NEW(struct sleep_relay);
    *relay = (struct sleep_relay){ agent, reports };
    relay->readable = trigger_on_readable(agent->loop, reports, on_readable, relay);
    return relay;
}

void sleep_relay_free(struct sleep_relay *relay)
{
    if (!relay)
        return;
    trigger_free(relay->readable);
    fd_cleanup(&relay->reports);
    buf_cleanup(&relay->partial);
    free(relay);
}
