#include "base/ranges.h"

#include <assert.h>
#include <string.h>

#include "base/units.h"

void ranges_cleanup(struct ranges *set)
{
    free(set->items);
    *set = (struct ranges){ 0 };
}

struct ranges ranges_copy(const struct ranges *set)
{
    struct ranges copy = { 0 };
    VEC_EACH(run, set)
        VEC_PUSH(&copy, *run);
    return copy;
}

struct ranges ranges_of(int64_t value)
{
    struct ranges set = { 0 };
    VEC_PUSH(&set, (struct run){ value, value, 1 });
    return set;
}

static int64_t run_size(const struct run *run)
{
    return (run->last - run->first) / run->step + 1;
}

/* Adds a value larger than all members. */
static void append(struct ranges *set, int64_t value)
{
    struct run *run = set->count ? &set->items[set->count - 1] : NULL;
    if (run && (run->first == run->last || value == run->last + run->step)) {
        run->step = value - run->last;
        run->last = value;
        return;
    }
    struct run next = { value, value, 1 };
    if (run && run->step > 1 && run_size(run) == 2) {
        /* Two members make no pattern: 1,3,4,5 is 1,3-5. */
        next = (struct run){ run->last, value, value - run->last };
        *run = (struct run){ run->first, run->first, 1 };
    }
    VEC_PUSH(set, next);
}

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static struct ranges normalised(const struct ranges *pieces)
{
    bool ordered = true;
    for (size_t i = 1; i < pieces->count; i++)
        ordered = ordered && pieces->items[i - 1].last + 1 < pieces->items[i].first;
    if (ordered)
        return ranges_copy(pieces);
    AUTO(vec) VEC(int64_t) values = { 0 };
    VEC_EACH(run, pieces)
        for (int64_t value = run->first; value <= run->last; value += run->step)
            VEC_PUSH(&values, value);
    VEC_SORT(&values, compare_values);
    struct ranges set = { 0 };
    VEC_EACH(value, &values)
        if (value == values.items || value[-1] != *value)
            append(&set, *value);
    return set;
}

static bool scan_run(const char **text, struct run *run)
{
    run->step = 1;
    if (!scan_digits(text, &run->first))
        return false;
    run->last = run->first;
    if (**text != '-')
        return true;
    ++*text;
    if (!scan_digits(text, &run->last))
        return false;
    if (**text != ':')
        return true;
    ++*text;
    return scan_digits(text, &run->step) && run->step > 0;
}

int ranges_parse(const char *text, struct ranges *ret, struct error *err)
{
    AUTO(ranges) struct ranges pieces = { 0 };
    int64_t size = 0;
    const char *rest = text;
    do {
        struct run run;
        if (!scan_run(&rest, &run) || (*rest && *rest != ',')) {
            error_set(err, "'%.80s' is not a list of indices", text);
            return fail_hint(err, -EINVAL, "write 1-100, 1,5,9 or, with a step, 0-100:10");
        }
        if (run.first > run.last)
            return fail(err, -EINVAL, "a range in '%.80s' runs backwards", text);
        if (run.last > RANGES_MAX_VALUE)
            return fail(err, -ERANGE, "'%.80s' goes past the largest index, %d", text,
                        RANGES_MAX_VALUE);
        size += run_size(&run);
        if (size > RANGES_MAX_COUNT)
            return fail(err, -ERANGE, "'%.80s' has more than the %d indices allowed", text,
                        RANGES_MAX_COUNT);
        run.last -= (run.last - run.first) % run.step;
        VEC_PUSH(&pieces, run);
    } while (*rest++);
    *ret = normalised(&pieces);
    return 0;
}

void ranges_format(struct buf *out, const struct ranges *set)
{
    VEC_EACH(run, set) {
        buf_puts(out, run == set->items ? "" : ",");
        buf_put_int(out, run->first);
        if (run->first == run->last)
            continue;
        bool pair = run->step > 1 && run_size(run) == 2;
        buf_putc(out, pair ? ',' : '-');
        buf_put_int(out, run->last);
        if (run->step > 1 && !pair) {
            buf_putc(out, ':');
            buf_put_int(out, run->step);
        }
    }
}

int64_t ranges_size(const struct ranges *set)
{
    int64_t size = 0;
    VEC_EACH(run, set)
        size += run_size(run);
    return size;
}

static bool run_contains(const struct run *run, int64_t value)
{
    return value >= run->first && value <= run->last && (value - run->first) % run->step == 0;
}

static bool contains(const struct ranges *set, int64_t value)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (set->items[middle].last < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low < set->count && run_contains(&set->items[low], value);
}

int64_t ranges_rank(const struct ranges *set, int64_t value)
{
    int64_t rank = 0;
    VEC_EACH(run, set) {
        if (run_contains(run, value))
            return rank + (value - run->first) / run->step;
        rank += run_size(run);
    }
    return -1;
}

int64_t ranges_at(const struct ranges *set, int64_t rank)
{
    VEC_EACH(run, set) {
        if (rank >= 0 && rank < run_size(run))
            return run->first + rank * run->step;
        rank -= run_size(run);
    }
    return -1;
}

bool ranges_overlap(const struct ranges *a, const struct ranges *b)
{
    bool a_smaller = ranges_size(a) < ranges_size(b);
    VEC_EACH(run, a_smaller ? a : b)
        for (int64_t value = run->first; value <= run->last; value += run->step)
            if (contains(a_smaller ? b : a, value))
                return true;
    return false;
}

int64_t ranges_pop(struct ranges *set)
{
    assert(set->count > 0);
    struct run *run = set->items;
    int64_t value = run->first;
    run->first += run->step;
    if (run->first > run->last)
        memmove(run, run + 1, --set->count * sizeof *run);
    return value;
}

struct ranges ranges_extract(struct ranges *set, const struct ranges *wanted)
{
    struct ranges taken = { 0 }, kept = { 0 };
    VEC_EACH(run, set)
        for (int64_t value = run->first; value <= run->last; value += run->step)
            append(contains(wanted, value) ? &taken : &kept, value);
    ranges_cleanup(set);
    *set = kept;
    return taken;
}
