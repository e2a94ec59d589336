#include "base/error_json.h"
#include "base/wording_list.h"

static const char *const type_names[] = {
    [ARGUMENT_TEXT] = "text",         [ARGUMENT_LONG_TEXT] = "text",
    [ARGUMENT_COUNT] = "count",       [ARGUMENT_ID] = "id",
    [ARGUMENT_MILLI] = "number",      [ARGUMENT_BYTES] = "bytes",
    [ARGUMENT_DURATION] = "duration", [ARGUMENT_TIME] = "time",
    [ARGUMENT_EXACT_TIME] = "time",   [ARGUMENT_ALL_OF] = "all_of",
    [ARGUMENT_ANY_OF] = "any_of",     [ARGUMENT_PHRASE] = "phrase",
};

static void put_code(struct buf *out, const char *code, int status, const char *text,
                     const struct wording_argument *arguments)
{
    json_open(out, NULL, '{');
    json_put_text(out, "code", code);
    if (status)
        json_put_int(out, "status", status);
    else
        json_put_raw(out, "status", "null");
    json_put_text(out, "wording", text);
    json_open(out, "arguments", '[');
    for (const struct wording_argument *argument = arguments; argument->name; argument++) {
        json_open(out, NULL, '{');
        json_put_text(out, "name", argument->name);
        json_put_text(out, "type", type_names[argument->type]);
        json_close(out, '}');
    }
    buf_puts(out, "]}");
}

struct listing {
    struct buf *out;
    const char *prefix;
};

static void put_row(const struct wording *wording, void *context)
{
    const struct listing *listing = context;
    struct buf *out = listing->out;
    if (!str_after(wording->code, listing->prefix))
        return;
    put_code(out, wording->code, wording->status, wording->sentence, wording->arguments);
    if (!wording->hint)
        return;
    AUTO(free) char *code = xasprintf("%s" OWN_HINT_SUFFIX, wording->code);
    put_code(out, code, 0, wording->hint, wording->arguments);
}

void wording_put_rows(struct buf *out, const char *prefix)
{
    wording_each(put_row, &(struct listing){ out, prefix });
}
