#include "dialect/slurm/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#include "base/hostlist.h"
#include "model/ref.h"

int slurm_parse_time_limit(const char *text, int64_t *ret_s, struct error *err)
{
    *ret_s = 0;
    if (str_equal_nocase(text, "unlimited") || str_equal_nocase(text, "infinite") ||
        str_equal(text, "-1"))
        return 0;
    const char *rest = text;
    int64_t days = 0, parts[3] = { 0 };
    bool has_days = strchr(text, '-'),
         valid = !has_days || (scan_digits(&rest, &days) && *rest++ == '-');
    size_t count = 0;
    while (valid && count < COUNT_OF(parts) && (count ? *rest == ':' : *rest || !has_days)) {
        rest += count > 0;
        valid = scan_digits(&rest, &parts[count++]);
    }
    if (!valid || *rest || MAX(MAX(days, parts[0]), MAX(parts[1], parts[2])) > INT32_MAX) {
        error_set(err, "'%.80s' is not a time limit", text);
        return fail_hint(err, -EINVAL, "write MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS");
    }
    int64_t seconds = has_days || count == 3
                          ? days * DAY_S + parts[0] * HOUR_S + parts[1] * MINUTE_S + parts[2]
                          : parts[0] * MINUTE_S + parts[1];
    *ret_s = (seconds + MINUTE_S - 1) / MINUTE_S * MINUTE_S;
    return 0;
}

/* "now+90minutes", "now-1hour". A unit may be cut short, and none means seconds. */
static bool parse_offset(const char *text, int64_t *ret_s)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = { { "seconds", 1 },
                  { "minutes", MINUTE_S },
                  { "hours", HOUR_S },
                  { "days", DAY_S },
                  { "weeks", 7 * DAY_S } };
    const char *rest = str_after(text, "now+") ?: str_after(text, "now-");
    int64_t count;
    if (!rest || !scan_digits(&rest, &count) || count > INT32_MAX)
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        *ret_s = (text[3] == '-' ? -count : count) * units[i].seconds;
        if (str_after(units[i].name, rest))
            return true;
    }
    return false;
}

/* The forms that put the month first, or have AM or PM, rewritten as parse_time() has them. */
static struct label rewrite_moment(const char *text, int64_t now_ms, int sign)
{
    static const char *const dates[] = { "%m/%d/%y-%T", "%m/%d/%y-%R", "%m/%d-%T", "%m/%d-%R",
                                         "%m/%d/%y",    "%m/%d",       "%m.%d.%y", "%m.%d",
                                         "%m%d%y",      "%m%d" };
    static const char *const times[] = { "%I:%M:%S%p", "%I:%M%p", "%I%p", "%T", "%R" };
    struct label rewritten = format_label("%s", text);
    for (size_t i = 0; i < COUNT_OF(dates) + COUNT_OF(times); i++) {
        bool dated = i < COUNT_OF(dates);
        struct tm local;
        localtime_r(&(time_t){ now_ms / 1000 }, &local);
        local.tm_hour = local.tm_min = local.tm_sec = 0;
        const char *end = strptime(text, dated ? dates[i] : times[i - COUNT_OF(dates)], &local);
        bool digits_only = !text[strspn(text, "0123456789")];
        if (end && !*end && (!digits_only || strlen(text) == 4 || strlen(text) == 6)) {
            /* Looking back, a time of day is today's, even if that is still to come. */
            strftime(rewritten.text, sizeof rewritten.text, dated || sign < 0 ? "%FT%T" : "%T",
                     &local);
            break;
        }
    }
    return rewritten;
}

int slurm_parse_moment(const char *text, int64_t now_ms, int sign, int64_t *ret_ms,
                       struct error *err)
{
    static const char *const named[][2] = {
        { "midnight", "00:00" }, { "elevenses", "11:00" }, { "noon", "12:00" },
        { "fika", "15:00" },     { "teatime", "16:00" },
    };
    AUTO(free) char *lower = str_lower(xstrdup(text));
    int64_t offset_s;
    if (parse_offset(lower, &offset_s)) {
        *ret_ms = MAX(now_ms + offset_s * 1000, 0);
        return 0;
    }
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (str_equal(lower, named[i][0]))
            text = named[i][1];
    const char *tomorrow = str_after(lower, "tomorrow");
    const char *hour = tomorrow ?: str_after(lower, "today");
    int64_t day_ms = now_ms + (tomorrow ? DAY_S * 1000 : 0);
    struct label plain = format_time(day_ms, "%F");
    /* Looking back, a time of day gets the date of the day that it is given. */
    if (!hour || *hour)
        plain = hour ? rewrite_moment(hour, day_ms, -1) : rewrite_moment(text, now_ms, sign);
    int rc = parse_time(plain.text, now_ms, sign, ret_ms, err);
    return rc < 0 ? fail_hint(err, rc, "write now+1hour, 16:00 or 2030-01-31T16:00") : 0;
}

int slurm_parse_size(const char *text, int64_t *ret_bytes, struct error *err)
{
    static const char letters[] = "KMGT";
    const char *rest = text + (*text == '+');
    int64_t count = 0;
    bool valid = scan_digits(&rest, &count) && count <= INT64_C(1) << 40;
    const char *letter = strchr(letters, *rest ? toupper((unsigned char)*rest++) : 'M');
    int shift = letter ? 10 * (int)(letter - letters + 1) : 0;
    if (!valid || !letter || (*rest && !str_equal_nocase(rest, "B")) ||
        count > INT64_MAX >> (shift + 1)) {
        error_set(err, "'%.80s' is not an amount of memory", text);
        return fail_hint(err, -EINVAL, "write a whole number with K, M, G or T, as in 1500M");
    }
    *ret_bytes = ((count << shift) + MIB - 1) / MIB * MIB;
    return 0;
}

struct label slurm_format_duration(int64_t seconds)
{
    int hours = (int)(seconds / HOUR_S % 24), minutes = (int)(seconds / MINUTE_S % 60),
        rest = (int)(seconds % 60);
    if (seconds == NONE)
        return format_label("UNLIMITED");
    if (seconds >= DAY_S)
        return format_label("%" PRId64 "-%02d:%02d:%02d", seconds / DAY_S, hours, minutes, rest);
    return hours ? format_label("%d:%02d:%02d", hours, minutes, rest)
                 : format_label("%d:%02d", minutes, rest);
}

struct label slurm_format_clock(int64_t seconds)
{
    if (seconds == NONE || seconds >= DAY_S)
        return slurm_format_duration(seconds);
    return format_label("%02d:%02d:%02d", (int)(seconds / HOUR_S), (int)(seconds / MINUTE_S % 60),
                        (int)(seconds % 60));
}

struct label slurm_format_moment(int64_t time_ms, const char *unknown)
{
    const char *pattern = getenv("SLURM_TIME_FORMAT");
    if (time_ms == NONE)
        return format_label("%s", unknown);
    return format_time(time_ms, pattern && strchr(pattern, '%') ? pattern : "%FT%T");
}

struct label slurm_format_size(int64_t bytes)
{
    int64_t count = MAX(bytes, 0) / MIB;
    const char *unit = "MGT";
    for (; count && count % 1024 == 0 && unit[1]; unit++)
        count /= 1024;
    return format_label("%" PRId64 "%.*s", count, count != 0, unit);
}

void slurm_put_hosts(struct buf *out, struct strv *names)
{
    strv_sort_natural(names);
    for (size_t at = names->count; at-- > 1;)
        if (str_equal(names->items[at], names->items[at - 1]))
            strv_remove(names, at);
    hostlist_format(out, names);
}

char *slurm_translate_pattern(const char *pattern, bool in_array, bool for_step)
{
    if (!pattern || str_equal_nocase(pattern, "none"))
        return xstrdup(pattern ? "/dev/null" : NULL);
    AUTO(buf) struct buf out = { 0 };
    /* A backslash anywhere turns all placeholders off. */
    for (bool literal = strchr(pattern, '\\'); *pattern; pattern++) {
        if (*pattern != '%' || literal) {
            if (*pattern == '%')
                buf_puts(&out, "%%");
            else if (*pattern != '\\')
                buf_putc(&out, *pattern);
            continue;
        }
        int digits = (int)strspn(pattern + 1, "0123456789"),
            width = (int)MIN(strtoul(pattern + 1, NULL, 10), 10);
        char letter = pattern[1 + digits];
        if (letter == 'J')
            buf_printf(&out, "%%%.*sj%s", digits, pattern + 1, for_step ? ".%s" : "");
        else if (letter == 'a' && !in_array)
            buf_puts(&out, "4294967294");
        else if (letter == 'b' && !in_array)
            buf_putc(&out, '4');
        else if (letter == 'S')
            buf_puts(&out, "%j");
        else if (letter == 's' && !for_step)
            buf_puts(&out, "batch");
        else if ((letter == 't' || letter == 'n') && !for_step)
            buf_printf(&out, "%0*d", digits ? width : 0, 0);
        else
            buf_put(&out, pattern, 1 + digits + (letter != 0));
        pattern += digits + (letter != 0);
    }
    return buf_take(&out);
}

static const char *const dependency_kinds[] = {
    [IF_SUCCEEDED] = "afterok",   [IF_FAILED] = "afternotok",  [IF_ENDED] = "afterany",
    [IF_STARTED] = "after",       [IF_MATCHING] = "aftercorr", [IF_MATCHING_ENDED] = "aftercorr",
    [IF_NAMESAKES] = "singleton",
};

static int add_dependencies(struct strv *after, const char *text, struct error *err)
{
    static const char *const conditions[] = { "succeeded", "failed", "ended", "started",
                                              "matching" };
    if (str_equal_nocase(text, "singleton")) {
        strv_add(after, "namesakes");
        return 0;
    }
    AUTO(strv) struct strv parts = { 0 };
    strv_split(&parts, text, ":");
    bool bare = isdigit((unsigned char)*text);
    /* There are no buffers to wait for after a job's end. */
    if (parts.count && str_equal_nocase(parts.items[0], "afterburstbuffer"))
        str_set(&parts.items[0], "afterany");
    size_t kind = bare ? IF_ENDED : 0;
    while (!bare && kind < COUNT_OF(conditions) &&
           (parts.count < 2 || !str_equal_nocase(parts.items[0], dependency_kinds[kind])))
        kind++;
    if (kind == COUNT_OF(conditions)) {
        error_set(err, "berth cannot wait for '%.80s'", text);
        return fail_hint(err, -EINVAL,
                         "it has singleton, and afterok, afternotok, afterany, aftercorr and after "
                         "with job ids");
    }
    for (size_t i = !bare; i < parts.count; i++) {
        const char *id = parts.items[i], *plus = strchr(id, '+'), *all = strstr(id, "_*");
        int64_t minutes = 0;
        if (plus)
            TRY(parse_int(plus + 1, 0, INT32_MAX, &minutes, err));
        int length = all ? (int)(all - id) : (int)strcspn(id, "+");
        /* As in Slurm, a delay counts only from a start. */
        if (minutes && kind == IF_STARTED)
            strv_adopt(after, xasprintf("%.*s:started+%" PRId64 "m", length, id, minutes));
        else
            strv_adopt(after, xasprintf("%.*s:%s", length, id, conditions[kind]));
    }
    return 0;
}

int slurm_parse_dependency(const char *text, struct request *request, struct error *err)
{
    AUTO(strv) struct strv entries = { 0 };
    request->after_any = strchr(text, '?');
    if (request->after_any && strchr(text, ','))
        return fail(err, -EINVAL, "use either ',' or '?' between dependencies");
    strv_split(&entries, str_equal(text, "0") ? "" : text, ",?");
    VEC_EACH(entry, &entries)
        TRY(add_dependencies(&request->after, *entry, err));
    return 0;
}

void slurm_put_dependency(struct buf *out, const struct request *request, const char *status)
{
    VEC_EACH(text, &request->after) {
        AUTO(dependency) struct dependency dependency = { 0 };
        /* It was checked when the job was submitted. */
        dependency_parse(*text, &dependency, &(struct error){ 0 });
        if (text != request->after.items)
            buf_putc(out, request->after_any ? '?' : ',');
        buf_puts(out, dependency_kinds[dependency.condition]);
        if (dependency.ref.id) {
            buf_putc(out, ':');
            ref_format(out, dependency.ref.id, &dependency.ref.indices);
        }
        if (dependency.delay_s)
            buf_printf(out, "+%" PRId64, dependency.delay_s / MINUTE_S);
        buf_printf(out, "(%s)", status);
    }
}
