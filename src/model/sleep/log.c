#include "model/sleep/log.h"

#include "model/job.h"

#define RECORD struct nap
static const struct member nap_members[] = {
    { MEMBER("from_ms", INT, from_ms), "When it fell asleep" },
    { MEMBER("to_ms", INT, to_ms), "When it woke" },
    { MEMBER("asleep_ms", INT, asleep_ms), "How long it slept in between" },
    { 0 },
};
const struct record_type nap_type = { sizeof(RECORD), nap_members };

static void merge_closest(nap_list *naps)
{
    struct nap *best = naps->items, *last = naps->items + naps->count - 1;
    for (struct nap *nap = best; nap < last; nap++)
        if (nap[1].to_ms - nap->from_ms < best[1].to_ms - best->from_ms)
            best = nap;
    best->to_ms = best[1].to_ms;
    best->asleep_ms += best[1].asleep_ms;
    memmove(best + 1, best + 2, (size_t)(last - best - 1) * sizeof *best);
    naps->count--;
}

void naps_add(nap_list *naps, int64_t from_ms, int64_t to_ms)
{
    if (to_ms <= from_ms)
        return;
    VEC_PUSH(naps, (struct nap){ from_ms, to_ms, to_ms - from_ms });
    if (naps->count > MAX_NAPS)
        merge_closest(naps);
}

int64_t naps_within_ms(const nap_list *naps, int64_t from_ms, int64_t to_ms)
{
    double asleep_ms = 0;
    VEC_EACH(nap, naps) {
        int64_t shared_ms = MIN(nap->to_ms, to_ms) - MAX(nap->from_ms, from_ms);
        if (shared_ms > 0)
            asleep_ms +=
                (double)nap->asleep_ms * (double)shared_ms / (double)(nap->to_ms - nap->from_ms);
    }
    return (int64_t)(asleep_ms + 0.5);
}

nap_list attempt_list_naps(const struct attempt *attempt, int64_t until_ms)
{
    nap_list naps = { 0 };
    VEC_EACH(nap, &attempt->sleep_log.naps)
        VEC_PUSH(&naps, *nap);
    if (attempt->sleep.phase == PHASE_ASLEEP)
        naps_add(&naps, attempt->sleep.since_ms, until_ms);
    return naps;
}

bool attempt_sleeps(const struct attempt *attempt)
{
    return attempt->sleep.phase != PHASE_AWAKE;
}

bool attempt_is_suspended(const struct attempt *attempt)
{
    const struct sleep_state *sleep = &attempt->sleep;
    return attempt->paused_since_ms ||
           (sleep->stops_clock && !sleep->wanted_ms && sleep->phase != PHASE_WAKING);
}

int64_t attempt_uncounted_ms(const struct attempt *attempt, int64_t until_ms)
{
    const struct sleep_state *sleep = &attempt->sleep;
    int64_t stopped_ms = attempt->paused_since_ms ?: until_ms;
    if (sleep->phase == PHASE_ASLEEP && sleep->stops_clock)
        stopped_ms = sleep->since_ms;
    return attempt->paused_ms + sleep->uncounted_ms + MAX(until_ms - stopped_ms, 0);
}

bool program_is_interactive(const struct program *program)
{
    return program->app || program->linger_s || (program->attach && program->pty);
}
