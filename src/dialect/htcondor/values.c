#include "dialect/htcondor/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "base/system.h"
#include "dialect/htcondor/macros.h"

struct expr_result condor_evaluate(const char *text, const struct expr_ad *ad)
{
    AUTO(expr) struct expr *expr = NULL;
    if (expr_parse(text, &expr, &(struct error){ 0 }) < 0)
        return (struct expr_result){ EXPR_ERROR, .text = xstrdup("error") };
    /* A listing evaluates several attributes of each job, and neighbouring seeds are as good. */
    static uint64_t seed;
    seed = seed ? seed + 1 : system_random();
    return expr_evaluate(expr, &(struct expr_scope){ ad, .now_s = time(NULL), .seed = seed });
}

static bool is_number(const struct expr_result *value)
{
    return value->type == EXPR_INT || value->type == EXPR_REAL || value->type == EXPR_BOOL;
}

int condor_parse_number(const char *text, const struct expr_ad *ad, int64_t *ret, struct error *err)
{
    AUTO(expr_result) struct expr_result value = condor_evaluate(text, ad);
    if (!is_number(&value) || fabs(value.real) > 0x1p53)
        return fail(err, -EINVAL, "'%.80s' does not give a number", text);
    *ret = value.integer + (value.real > (double)value.integer);
    return 0;
}

int condor_parse_flag(const char *text, bool *ret, struct error *err)
{
    static char *yes[] = { "yes", "y", "t" }, *no[] = { "no", "n", "f", "" };
    AUTO(expr_result) struct expr_result value = condor_evaluate(text, NULL);
    *ret = value.real != 0 || strv_contains_nocase(&(struct strv){ yes, COUNT_OF(yes) }, text);
    bool is_no = strv_contains_nocase(&(struct strv){ no, COUNT_OF(no) }, text);
    if (!*ret && !is_number(&value) && !is_no)
        return fail(err, -EINVAL, "'%.80s' is neither true nor false", text);
    return 0;
}

bool condor_scan_size(const char *text, int64_t unit, int64_t *ret)
{
    static const char letters[] = "KMGT";
    size_t length = strspn(text, "0123456789.");
    char *end;
    double bytes = strtod(text, &end);
    if (!length || end != text + length)
        return false;
    end += strspn(end, " \t");
    const char *letter = *end ? strchr(letters, toupper((unsigned char)*end)) : NULL;
    bytes *= (double)(letter ? KIB << 10 * (letter - letters) : unit);
    if (letter && (str_equal_nocase(++end, "B") || str_equal_nocase(end, "iB")))
        end += strlen(end);
    if (*end || bytes > 0x1p62)
        return false;
    int64_t whole = (int64_t)bytes / unit;
    *ret = whole + (bytes > (double)(whole * unit));
    return true;
}

char *condor_unquote(const char *text)
{
    size_t length = strlen(text);
    bool quoted = length > 1 && *text == '"' && text[length - 1] == '"';
    return xstrndup(text + quoted, length - 2 * quoted);
}

void condor_split_list(const char *text, const char *separators, struct strv *list)
{
    AUTO(strv) struct strv pieces = { 0 };
    strv_split(&pieces, text, separators);
    VEC_EACH(piece, &pieces) {
        const char *item = str_trim(*piece);
        if (*item)
            strv_add(list, item);
    }
}

/* Moves on to the last byte of a $$(...), which stays one piece for the machine to fill in. */
static bool take_deferred(const char **text, struct buf *word)
{
    const char *close = str_after(*text, "$$(") ? macro_closing(*text + 2) : NULL;
    for (; close && *text < close; ++*text) {
        *text += str_after(*text, "\"\"") || str_after(*text, "\\\"");
        buf_putc(word, **text);
    }
    buf_puts(word, close ? ")" : "");
    return close;
}

/* Either kind of quote is doubled to stand for itself. */
static int split_new(const char *text, struct strv *words, struct error *err)
{
    AUTO(buf) struct buf word = { 0 };
    bool grouped = false, begun = false;
    for (text++; *text && (*text != '"' || text[1] == '"'); text++) {
        if (isspace((unsigned char)*text) && !grouped) {
            if (begun)
                strv_adopt(words, buf_take(&word));
            begun = false;
            continue;
        }
        begun = true;
        if (take_deferred(&text, &word))
            continue;
        if (*text == '"' || (*text == '\'' && grouped && text[1] == '\''))
            buf_putc(&word, *text++);
        else if (*text == '\'')
            grouped = !grouped;
        else
            buf_putc(&word, *text);
    }
    if (begun)
        strv_adopt(words, buf_take(&word));
    if (grouped && str_equal(text, "\""))
        return fail(err, -EINVAL, "a single quote is not closed");
    if (str_equal(text, "\""))
        return 0;
    error_set(err, "it starts with a double quote, so the next lone one must be its end");
    return fail_hint(err, -EINVAL,
                     "write \"\" for a double quote, and group words with 'single ones'");
}

int condor_split_arguments(const char *text, struct strv *words, struct error *err)
{
    if (*text == '"')
        return split_new(text, words, err);
    AUTO(buf) struct buf word = { 0 };
    for (; *text; text++) {
        if (*text == '"') {
            error_set(err, "a double quote does not group words here");
            return fail_hint(err, -EINVAL, "write them as in: \"--name 'two words'\"");
        }
        text += *text == '\\' && text[1] == '"';
        if (!isspace((unsigned char)*text) && !take_deferred(&text, &word))
            buf_putc(&word, *text);
        if (word.length && (!text[1] || isspace((unsigned char)text[1])))
            strv_adopt(words, buf_take(&word));
    }
    return 0;
}

int condor_split_environment(const char *text, struct strv *entries, struct error *err)
{
    if (*text == '"')
        TRY(split_new(text, entries, err));
    else
        condor_split_list(text, ";\n", entries);
    VEC_EACH(entry, entries)
        if (**entry == '=' || !strchr(*entry, '='))
            return fail(err, -EINVAL, "'%.80s' is not NAME=VALUE", *entry);
    return 0;
}

void condor_put_words(struct buf *out, char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *quote = !*words[i] || strpbrk(words[i], " \t\n'") ? "'" : "";
        buf_printf(out, "%s%s", i ? " " : "", quote);
        for (const char *at = words[i]; *at; at++) {
            if (*at == '\'')
                buf_putc(out, '\'');
            buf_putc(out, *at);
        }
        buf_puts(out, quote);
    }
}

/* Up to the next conversion. */
static const char *put_literal(struct buf *out, const char *format)
{
    for (; *format && (*format != '%' || format[1] == '%'); format++) {
        format += *format == '%';
        buf_putc(out, *format);
    }
    return format;
}

/* `shape` is all of the conversion but its letter. */
static bool put_converted(struct buf *out, const char *shape, char letter,
                          const struct expr_result *value)
{
    AUTO(buf) struct buf quoted = { 0 };
    if (letter == 'V' && value->type == EXPR_STRING)
        expr_quote(&quoted, value->text);
    bool missing = value->type == EXPR_UNDEFINED || value->type == EXPR_ERROR;
    if (letter == 'v' || letter == 'V' || (letter == 's' && !missing))
        buf_printf(out, format_label("%ss", shape).text, quoted.data ?: value->text);
    else if (is_number(value) && strchr("diouxX", letter))
        buf_printf(out, format_label("%sll%c", shape, letter).text, (long long)value->integer);
    else if (is_number(value) && strchr("eEfFgG", letter))
        buf_printf(out, format_label("%s%c", shape, letter).text, value->real);
    else
        return false;
    return true;
}

bool condor_put_formatted(struct buf *out, const char *format, const struct expr_result *value)
{
    size_t start = out->length;
    const char *conversion = put_literal(out, format), *at = conversion;
    if (!*conversion)
        return true;
    /* Only this much of a user's format reaches printf(). */
    at += 1 + MIN(strspn(at + 1, "-+ #0"), 5);
    at += MIN(strspn(at, "0123456789"), 4);
    if (*at == '.')
        at += 1 + MIN(strspn(at + 1, "0123456789"), 4);
    struct label shape = format_label("%.*s", (int)(at - conversion), conversion);
    at += strspn(at, "lh");
    if (*at && put_converted(out, shape.text, *at, value) && !*put_literal(out, at + 1))
        return true;
    buf_truncate(out, start);
    return false;
}

struct label condor_format_duration(int64_t seconds)
{
    return format_label("%" PRId64 "+%02d:%02d:%02d", seconds / DAY_S, (int)(seconds / HOUR_S % 24),
                        (int)(seconds / MINUTE_S % 60), (int)(seconds % 60));
}

const char *condor_arch(const char *machine)
{
    if (str_equal(machine, "x86_64"))
        return "X86_64";
    return str_equal(machine, "i686") ? "INTEL" : machine;
}
