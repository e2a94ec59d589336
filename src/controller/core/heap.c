#include "controller/core/heap.h"

#include <malloc.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

static const int64_t look_every_ms = 10000;
/* Trimming stops the event loop, for 40 ms in the case above, so it waits for this much growth, and
 * then for the growth to end. */
static const int64_t least_growth_bytes = 64 * MIB, steady_bytes = 4 * MIB;

struct heap_watch {
    struct trigger *timer;
    int64_t trimmed_bytes, last_bytes; /* resident after the last trim, and at the last look */
};

/* 0 if it cannot be told. */
static int64_t resident_bytes(void)
{
    AUTO(buf) struct buf text = { 0 };
    file_read("/proc/self/statm", KIB, &text, &(struct error){ 0 });
    return strtoll(strchrnul(buf_text(&text), ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

static void look(void *context)
{
    struct heap_watch *watch = context;
    int64_t bytes = resident_bytes();
    if (bytes > watch->trimmed_bytes + least_growth_bytes &&
        bytes < watch->last_bytes + steady_bytes) {
        malloc_trim(0);
        bytes = watch->trimmed_bytes = resident_bytes();
    }
    watch->last_bytes = bytes;
    trigger_after(watch->timer, look_every_ms);
}

struct heap_watch *heap_watch_new(struct event_base *loop)
{
    struct heap_watch *watch = NEW(struct heap_watch);
    watch->timer = trigger_new(loop, look, watch);
    trigger_after(watch->timer, look_every_ms);
    return watch;
}

void heap_watch_free(struct heap_watch *watch)
{
    trigger_free(watch->timer);
    free(watch);
}
