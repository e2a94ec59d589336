/* Looks up accounts and groups in a child process, and caches the answers for a while.
 *
 * getpwuid() and similar functions may ask a directory server that is slow or down. With a child
 * process, only the calls that need the answer wait. A thread would not do, because it could be
 * holding one of the C library's locks when the controller forks. */
#pragma once

#include "base/buf.h"
#include "net/loop.h"

struct lookups;

/* Runs in the child. */
typedef void lookup_work(const char *question, struct buf *answer);
/* Gets the answer, or NULL and why there is none. */
typedef void lookup_done(void *context, const char *answer, const struct error *err);

struct lookups *lookups_new(struct event_base *loop, lookup_work *work);
/* Those that still wait are called with no answer. */
void lookups_free(struct lookups *lookups);

/* The latest answer, however old, or NULL. It lasts until the next turn of the event loop. */
const char *lookups_latest(const struct lookups *lookups, const char *question);
/* The same, if it is recent enough to act on. */
const char *lookups_recent(const struct lookups *lookups, const char *question);
/* The same, if it is younger than `age_ms`. */
const char *lookups_within(const struct lookups *lookups, const char *question, int64_t age_ms);
/* Gets a new answer. Unless this fails, `done` is called once, and later. */
int lookups_ask(struct lookups *lookups, const char *question, lookup_done *done, void *context,
                struct error *err);
