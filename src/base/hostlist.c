#include "base/hostlist.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>

#include "base/units.h"
#include "base/wording/values.h"

static int malformed(const char *text, struct error *err)
{
    return fail_as(err, not_a_host_list, .value = text);
}

/* Replaces each of `stems` by one name for each number in the brackets at `*text`. */
static int multiply(struct strv *stems, const char **text, const char *whole, struct error *err)
{
    AUTO(strv) struct strv numbers = { 0 };
    do {
        const char *digits = ++*text;
        int64_t first, last;
        if (!scan_digits(text, &first))
            return malformed(whole, err);
        int width = (int)(*text - digits);
        last = first;
        if (**text == '-') {
            ++*text;
            if (!scan_digits(text, &last) || last < first)
                return malformed(whole, err);
        }
        if (numbers.count + (last - first) >= HOSTLIST_MAX_COUNT / stems->count)
            return fail_as(err, host_list_too_long, .value = whole, .most = HOSTLIST_MAX_COUNT);
        for (int64_t number = first; number <= last; number++)
            strv_adopt(&numbers, xasprintf("%0*" PRId64, width, number));
    } while (**text == ',');
    if (*(*text)++ != ']')
        return malformed(whole, err);
    struct strv product = { 0 };
    VEC_EACH(stem, stems)
        VEC_EACH(number, &numbers)
            strv_adopt(&product, xasprintf("%s%s", *stem, *number));
    strv_cleanup(stems);
    *stems = product;
    return 0;
}

int site_name_check(const char *text, struct error *err)
{
    return str_is_site_name(text) ? 0 : fail_as(err, invalid_site_name, .value = text);
}

int section_name_check(const char *text, struct error *err)
{
    return strpbrk(text, "[]") ? fail_as(err, name_has_brackets, .value = text)
                               : site_name_check(text, err);
}

static int expand_entry(const char **text, const char *whole, bool of_hosts, struct strv *names,
                        struct error *err)
{
    AUTO(strv) struct strv stems = { 0 };
    strv_add(&stems, "");
    while (**text && !strchr(", \t", **text)) {
        int length = (int)strcspn(*text, "[, \t");
        if (length > 64)
            return of_hosts ? malformed(whole, err)
                            : fail_as(err, invalid_site_name, .value = whole);
        VEC_EACH(stem, &stems) {
            AUTO(free) char *shorter = *stem;
            *stem = xasprintf("%s%.*s", shorter, length, *text);
        }
        *text += length;
        if (**text == '[')
            TRY(multiply(&stems, text, whole, err));
        assert(stems.items && stems.count > 0);
        if (!of_hosts)
            TRY(section_name_check(stems.items[stems.count - 1], err));
        else if (!str_is_name(stems.items[stems.count - 1]))
            return malformed(whole, err);
    }
    if (names->count + stems.count > HOSTLIST_MAX_COUNT)
        return fail_as(err, host_list_too_long, .value = whole, .most = HOSTLIST_MAX_COUNT);
    strv_add_all(names, stems.items, stems.count);
    return 0;
}

int hostlist_expand(const char *text, struct strv *names, struct error *err)
{
    for (const char *rest = text; *(rest += strspn(rest, ", \t"));)
        TRY(expand_entry(&rest, text, true, names, err));
    return 0;
}

int site_names_expand(const char *text, struct strv *names, struct error *err)
{
    for (const char *rest = text; *(rest += strspn(rest, ", \t"));)
        TRY(expand_entry(&rest, text, false, names, err));
    return 0;
}

static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    for (int digits = 0; length && digits < 18 && isdigit((unsigned char)name[length - 1]);
         digits++)
        length--;
    return length;
}

static bool same_stem(const char *a, const char *b, size_t stem)
{
    return a[stem] && stem_length(b) == stem && b[stem] && strncmp(a, b, stem) == 0;
}

/* Whether `next` is what a range that began with `first` has `distance` places on. */
static bool continues(const char *first, const char *next, size_t distance)
{
    int64_t number = strtoll(first, NULL, 10) + (int64_t)distance;
    return str_equal(next, format_label("%0*" PRId64, (int)strlen(first), number).text);
}

static void put_numbers(struct buf *out, char *const *names, size_t count, size_t stem)
{
    for (size_t first = 0, end; first < count; first = end) {
        end = first + 1;
        while (end < count && continues(names[first] + stem, names[end] + stem, end - first))
            end++;
        buf_printf(out, "%c%s", first ? ',' : '[', names[first] + stem);
        if (end - first > 1)
            buf_printf(out, "-%s", names[end - 1] + stem);
    }
    buf_putc(out, ']');
}

void hostlist_format(struct buf *out, const struct strv *names)
{
    for (size_t first = 0, end; first < names->count; first = end) {
        const char *name = names->items[first];
        size_t stem = stem_length(name);
        end = first + 1;
        while (end < names->count && same_stem(name, names->items[end], stem))
            end++;
        buf_puts(out, first ? "," : "");
        buf_put(out, name, end - first > 1 ? stem : strlen(name));
        if (end - first > 1)
            put_numbers(out, names->items + first, end - first, stem);
    }
}
