#include "controller/auth/lookups.h"

#include <uthash.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/wording/access.h"
#include "base/wording/general.h"
#include "net/child.h"

/* A change to an account takes this long to be noticed. A shorter time would cost many forks for
 * busy users. */
static const int64_t remember_ms = 30000;
/* This is longer than a directory service takes to switch to its second server. */
static const int64_t patience_ms = 20000;
/* Each waiter holds a connection open. */
static const size_t most_waiters = 1024;

struct waiter {
    lookup_done *done;
    void *context;
};

typedef VEC(struct waiter) waiter_list;

struct lookup {
    lookup_work *work;
    char *question, *answer;
    int64_t answered_ms;
    struct child *child;
    waiter_list waiters;
    UT_hash_handle hh;
};

struct lookups {
    struct event_base *loop;
    lookup_work *work;
    struct lookup *table;
};

struct lookups *lookups_new(struct event_base *loop, lookup_work *work)
{
    struct lookups *lookups = NEW(struct lookups);
    *lookups = (struct lookups){ loop, work };
    return lookups;
}

static void tell_waiters(struct lookup *lookup, const char *answer, const struct error *err)
{
    AUTO(vec) waiter_list waiters = lookup->waiters;
    lookup->waiters = (waiter_list){ 0 };
    VEC_EACH(waiter, &waiters)
        waiter->done(waiter->context, answer, err);
}

void lookups_free(struct lookups *lookups)
{
    if (!lookups)
        return;
    HASH_EACH(lookup, lookups->table) {
        HASH_DEL(lookups->table, lookup);
        child_cancel(lookup->child);
        tell_waiters(lookup, NULL, error_of(controller_stopping));
        free(lookup->question);
        free(lookup->answer);
        free(lookup);
    }
    free(lookups);
}

static struct lookup *find(const struct lookups *lookups, const char *question)
{
    struct lookup *lookup;
    HASH_FIND_STR(lookups->table, question, lookup);
    return lookup;
}

const char *lookups_latest(const struct lookups *lookups, const char *question)
{
    const struct lookup *lookup = find(lookups, question);
    return lookup ? lookup->answer : NULL;
}

const char *lookups_within(const struct lookups *lookups, const char *question, int64_t age_ms)
{
    const struct lookup *lookup = find(lookups, question);
    return lookup && clock_steady_ms() - lookup->answered_ms < age_ms ? lookup->answer : NULL;
}

const char *lookups_recent(const struct lookups *lookups, const char *question)
{
    return lookups_within(lookups, question, remember_ms);
}

static int run(void *context)
{
    const struct lookup *lookup = context;
    int output = child_reserve_output();
    struct buf answer = { 0 };
    lookup->work(lookup->question, &answer);
    return fd_write_all(output, answer.data, answer.length) < 0;
}

static void on_done(void *context, const struct child_result *result)
{

    struct lookup *lookup = context;
    lookup->child = NULL;
    if (result->exit_code)
        return tell_waiters(lookup, NULL, error_of(directory_silent));
    str_set(&lookup->answer, buf_text(&result->output));
    lookup->answered_ms = clock_steady_ms();
    tell_waiters(lookup, lookup->answer, NULL);
}

int lookups_ask(struct lookups *lookups, const char *question, lookup_done *done, void *context,
                struct error *err)
{
    struct lookup *lookup = find(lookups, question);
    if (!lookup) {
        lookup = NEW(struct lookup);
        *lookup = (struct lookup){ lookups->work, xstrdup(question) };
        HASH_ADD_KEYPTR(hh, lookups->table, lookup->question, strlen(question), lookup);
    }
    if (lookup->waiters.count >= most_waiters)
        return fail_as(err, too_many_directory_lookups, .count = most_waiters);
    struct child_task task = { run, .timeout_ms = patience_ms, .done = on_done, .context = lookup };
    if (!lookup->child)
        lookup->child = child_start(lookups->loop, &task, err);
    if (!lookup->child)
        return -EAGAIN;
    VEC_PUSH(&lookup->waiters, ((struct waiter){ done, context }));
    return 0;
}
