#include "model/pattern.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/units.h"

/* False if the letter stands for nothing, or for nothing yet. */
static bool put_placeholder(struct buf *out, const struct pattern_values *values, char letter,
                            int width)
{
    const struct {
        char letter;
        int64_t number;
        const char *text;
    } known[] = {
        { 'j', values->job },
        { 'A', values->array },
        { 'a', values->index },
        { 's', values->step },
        { 't', values->rank },
        { 'n', values->node_position },
        { 'x', NONE, values->name },
        { 'u', NONE, values->user },
        { 'N', NONE, values->node },
        { '%', NONE, "%" },
        { 'b', values->index == NONE ? NONE : values->index % 10 },
        { 'r', values->attempt ? values->attempt - 1 : NONE },
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].letter != letter || (known[i].number == NONE && !known[i].text))
            continue;
        if (known[i].text)
            buf_puts(out, known[i].text);
        else
            buf_printf(out, "%0*" PRId64, width, known[i].number);
        return true;
    }
    return false;
}

char *pattern_expand(const char *pattern, const struct pattern_values *values, const char *folder)
{
    if (!pattern)
        return NULL;
    AUTO(buf) struct buf path = { 0 };
    /* Repeating %x could make a huge path. This stops at one that is already too long to open. */
    while (*pattern && path.length < 8 * KIB) {
        const char *letter = pattern + 1;
        int64_t width = 0;
        if (*pattern == '%')
            scan_digits(&letter, &width);
        if (*pattern == '%' && put_placeholder(&path, values, *letter, (int)MIN(width, 10)))
            pattern = letter + 1;
        else
            buf_putc(&path, *pattern++);
    }
    return folder ? path_join(folder, buf_text(&path)) : buf_take(&path);
}

bool pattern_uses(const char *pattern, const char *letters)
{
    for (const char *at = pattern; at && (at = strchr(at, '%')); at++) {
        at += 1 + strspn(at + 1, "0123456789");
        if (!*at || strchr(letters, *at))
            return *at != '\0';
    }
    return false;
}
