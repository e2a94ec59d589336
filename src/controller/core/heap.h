/* Gives the system back the memory that a burst of work has freed. glibc does that by itself only
 * at the top of its heap, and after 10,000 nodes have connected at once, a third lies below that.
 */
#pragma once

#include "net/loop.h"

struct heap_watch;

struct heap_watch *heap_watch_new(struct event_base *loop);
void heap_watch_free(struct heap_watch *watch);
DEFINE_CLEANUP(heap_watch, struct heap_watch *, heap_watch_free)
