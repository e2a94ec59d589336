/* A daemon's event loop: timers, descriptors and connections, on libevent. */
#pragma once

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>

#include "base/error.h"

/* Also ignores SIGPIPE and raises the limit on open files. */
struct event_base *loop_new(void);
void loop_free(struct event_base *loop);
/* The limit on open files, or 0 if there is none. */
size_t loop_open_files(void);
/* Until it is broken out of; or until SIGTERM or SIGINT, when it returns true. */
bool loop_run(struct event_base *loop);

/* A turn is all that the loop does between two looks for input. */
struct turn_watcher {
    void (*began)(void *context); /* at the turn's first loop_note_work(), if it has one */
    void (*ended)(void *context);
    void *context;
};

/* The same as loop_run(), and it reports each turn. */
bool loop_run_watched(struct event_base *loop, const struct turn_watcher *watcher);
/* libevent does not tell when it wakes, so a callback that may take a while starts with this. */
void loop_note_work(void);

/* Something to call later: after a delay, or each time a descriptor is readable. It may free
 * itself when called. */
struct trigger;

struct trigger *trigger_new(struct event_base *loop, void (*fire)(void *context), void *context);
struct trigger *trigger_on_readable(struct event_base *loop, int fd, void (*fire)(void *context),
                                    void *context);
void trigger_free(struct trigger *trigger);
/* Replaces any earlier delay. With 0, it fires once the events now at hand have been dealt with. */
void trigger_after(struct trigger *trigger, int64_t delay_ms);
/* With no delay, but after all the input that is waiting now. */
void trigger_next_turn(struct trigger *trigger);
void trigger_cancel(struct trigger *trigger);
bool trigger_is_set(const struct trigger *trigger);

/* Calls `accepted` with each new connection, which does not block. Adopts the listening `fd`. */
struct listener;

struct listener *listener_new(struct event_base *loop, int fd,
                              void (*accepted)(void *context, int fd), void *context);
void listener_free(struct listener *listener);

/* A stream is a bufferevent that owns its descriptor. */
struct bufferevent *stream_new(struct event_base *loop, int fd);
/* Writes at once if it can. The write callback runs only if something had to be queued. */
void stream_send(struct bufferevent *stream, const void *data, size_t length);
size_t stream_queued(struct bufferevent *stream);
/* 0 sets no limit. */
void stream_set_timeouts(struct bufferevent *stream, int64_t read_ms, int64_t write_ms);
/* Frees the stream once what is queued has been delivered. */
void stream_finish(struct bufferevent *stream);
/* The same for a stranger, who cannot have more than so many lingering. */
void stream_dismiss(struct bufferevent *stream);
/* Why it broke, for an event callback. */
const char *stream_problem(struct bufferevent *stream, short what);

/* Above this much queued, whoever feeds a stream stops reading until it has drained. */
enum { STREAM_HIGH_WATER = 256 * 1024 };

/* Adopts both, and copies each to the other until either ends. */
void stream_splice(struct bufferevent *a, struct bufferevent *b);
/* Sees what arrives on one end of a splice. */
struct stream_tap {
    void (*saw)(struct stream_tap *tap, const void *data, size_t length);
};

/* Call it before stream_splice(). `tap` may be NULL, and is released with free(). */
void stream_adopt_tap(struct bufferevent *stream, struct stream_tap *tap);
/* Has a spliced stream end at the first streams_review() that finds its pass no longer good. A
 * `pass` of NULL is good for ever. */
void stream_set_pass(struct bufferevent *stream, const char *pass);
void streams_review(bool (*is_good)(void *context, const char *pass), void *context);
/* For loop_free(): those that are still being finished or spliced. */
void streams_free_all(void);
