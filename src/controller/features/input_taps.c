#include "controller/features/input_taps.h"

#include "base/clock.h"
#include "controller/features/idleness.h"
#include "controller/jobs/jobs.h"

struct input_tap {
    struct stream_tap tap; /* must be the first member */
    struct controller *ctl;
    int64_t job;
    bool from_page;
    struct input_scan scan;
};

static void on_bytes(struct stream_tap *base, const void *data, size_t length)
{
    struct input_tap *tap = (struct input_tap *)base;
    if (!input_scan(&tap->scan, data, length, clock_steady_ms()) || tap->ctl->closing)
        return;
    struct job *job = jobs_find_running(tap->ctl, tap->job);
    if (job && !(tap->from_page && idleness_page_is_unused(tap->ctl, job)))
        idleness_note_input(tap->ctl, job);
}

struct stream_tap *input_tap_new(struct controller *ctl, int64_t job, enum input_framing framing,
                                 bool from_page)
{
    struct input_tap *tap = NEW(struct input_tap);
    *tap = (struct input_tap){ { on_bytes }, ctl, job, from_page, { framing } };
    return &tap->tap;
}

struct tapped_call {
    int64_t job;
    enum input_framing framing;
};

void input_tap_prepare(struct call *call, const struct job *job, enum input_framing framing)
{
    struct tapped_call *tapped = call_keep(call, sizeof *tapped, NULL);
    *tapped = (struct tapped_call){ job->id, framing };
}

int input_tap_splice(struct call *call, struct bufferevent *stream, struct error *err)
{
    const struct tapped_call *tapped = call->state;
    errand_splice_tapped(call, stream,
                         input_tap_new(call->ctl, tapped->job, tapped->framing, false));
    return 0;
}
