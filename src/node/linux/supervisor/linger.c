#include "node/linux/supervisor/linger.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"

static const int64_t look_every_ms = 1000;

void linger_mark_use(const struct supervisor *watcher)
{
    flock(watcher->control, LOCK_SH);
    /* For a watcher that comes and goes between two looks. */
    futimens(watcher->control, NULL);
}

bool linger_has_watchers(const struct supervisor *self)
{
    bool is_locked = flock(self->control, LOCK_EX | LOCK_NB) < 0;
    flock(self->control, LOCK_UN);
    return is_locked;
}

int64_t linger_look(struct linger *linger, const struct supervisor *self)
{
    int64_t linger_s = self->launch.program.linger_s, now_ms = clock_steady_ms();
    if (!linger_s)
        return UNLIMITED;
    bool is_locked = linger_has_watchers(self);
    struct stat info = { 0 };
    fstat(self->control, &info);
    bool is_marked = info.st_mtim.tv_sec != linger->marked.tv_sec ||
                     info.st_mtim.tv_nsec != linger->marked.tv_nsec;
    if (is_locked || is_marked || !linger->used_ms)
        *linger = (struct linger){ now_ms, info.st_mtim };
    return now_ms - linger->used_ms < linger_s * 1000 ? now_ms + look_every_ms : 0;
}
