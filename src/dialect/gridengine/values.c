#include "dialect/gridengine/values.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "base/clock.h"

static bool scan_amount(const char *text, double *ret)
{
    static const char units[] = "kKmMgGtT";
    static const double factors[] = { 1e3, KIB, 1e6, MIB, 1e9, GIB, 1e12, TIB };
    char *end;
    text += *text == '+';
    if (!isdigit((unsigned char)text[*text == '.']))
        return false;
    *ret = strtod(text, &end);
    const char *unit = *end ? strchr(units, *end) : NULL;
    if (unit)
        *ret *= factors[unit - units];
    return !end[unit != NULL] && *ret < 1e18;
}

/* Seconds, or hours:minutes:seconds of which any may be left empty. */
static bool scan_time(const char *text, double *ret)
{
    if (!strchr(text, ':'))
        return scan_amount(text, ret);
    *ret = 0;
    for (int part = 0; part < 3; part++) {
        int64_t number = 0;
        if (isdigit((unsigned char)*text) && !scan_digits(&text, &number))
            return false;
        *ret = *ret * 60 + (double)number;
        if (part == 2 && *text == '.')
            text += 1 + strspn(text + 1, "0123456789");
        if (*text++ != (part < 2 ? ':' : '\0'))
            return false;
    }
    return *ret < 1e18;
}

int ge_parse_number(enum ge_type type, const char *text, double *ret, struct error *err)
{
    static const char *const forms[] = {
        [GE_INT] = "a number",
        [GE_DOUBLE] = "a number",
        [GE_MEMORY] = "an amount of memory, such as 500M or 4G",
        [GE_TIME] = "a time in seconds, or as hours:minutes:seconds",
        [GE_BOOL] = "true or false",
    };
    bool flag = false, valid = true;
    if (type == GE_BOOL) {
        valid = parse_flag(text, &flag, err) == 0;
        *ret = flag;
    } else if (str_equal_nocase(text, "INFINITY")) {
        *ret = INFINITY;
    } else if (type <= GE_DOUBLE &&
               (str_equal_nocase(text, "true") || str_equal_nocase(text, "false"))) {
        *ret = str_equal_nocase(text, "true");
    } else {
        valid = type == GE_TIME ? scan_time(text, ret) : scan_amount(text, ret);
    }
    return valid ? 0 : fail(err, -EINVAL, "'%.80s' is not %s", text, forms[type]);
}

static struct run ascending(struct run run)
{
    return (struct run){ MIN(run.first, run.last), MAX(run.first, run.last), run.step };
}

int ge_parse_tasks(const char *text, struct run *ret, struct error *err)
{
    const char *rest = text;
    struct run run = { .step = 1 };
    bool valid = scan_digits(&rest, &run.first);
    run.last = run.first;
    if (valid && (*rest == '-' || *rest == ':')) {
        rest++;
        valid = scan_digits(&rest, &run.last);
    }
    if (valid && *rest == ':') {
        rest++;
        valid = scan_digits(&rest, &run.step);
    }
    /* A list counts as a range if its numbers are evenly spaced. */
    for (int64_t next; valid && *rest == ',';) {
        rest++;
        valid = scan_digits(&rest, &next) && next > run.last &&
                (run.first == run.last || (run.first < run.last && next - run.last == run.step &&
                                           (next - run.first) % run.step == 0));
        if (valid)
            run = (struct run){ run.first, next, next - run.last };
    }
    run = ascending(run);
    if (!valid || *rest || run.first < 1 || run.step < 1) {
        error_set(err, "'%.80s' is not a range of tasks", text);
        return fail_hint(err, -EINVAL, "write 5, 1-100 or 1-100:10; tasks count from 1");
    }
    *ret = run;
    return 0;
}

int ge_parse_slots(const char *text, struct run *ret, struct error *err)
{
    const char *rest = text;
    struct run run = { 1, GE_ANY_SLOTS, 1 };
    bool valid = *rest == '-' || scan_digits(&rest, &run.first);
    if (*rest != '-')
        run.last = run.first;
    else if (*++rest)
        valid = valid && scan_digits(&rest, &run.last);
    run = ascending(run);
    if (!valid || *rest || run.first < 1)
        return fail(err, -EINVAL, "'%.80s' is not a number of slots, or a range such as 2-8", text);
    *ret = run;
    return 0;
}

static int two_digits(const char *text)
{
    return (text[0] - '0') * 10 + text[1] - '0';
}

int ge_parse_date(const char *text, int64_t *ret_ms, struct error *err)
{
    size_t digits = strspn(text, "0123456789");
    const char *end = text + digits;
    bool seconds = *end == '.' && strspn(end + 1, "0123456789") == 2 && !end[3];
    if ((digits != 8 && digits != 10 && digits != 12) || (*end && !seconds))
        return fail(err, -EINVAL, "'%.80s' is not a date of the form [[CC]YY]MMDDhhmm[.SS]", text);
    struct tm today;
    localtime_r(&(time_t){ clock_wall_ms() / 1000 }, &today);
    struct tm date = { .tm_sec = seconds ? two_digits(end + 1) : 0,
                       .tm_min = two_digits(end - 2),
                       .tm_hour = two_digits(end - 4),
                       .tm_mday = two_digits(end - 6),
                       .tm_mon = two_digits(end - 8) - 1,
                       .tm_year = today.tm_year,
                       .tm_isdst = -1 };
    if (digits == 12)
        date.tm_year = two_digits(text) * 100 + two_digits(text + 2) - 1900;
    else if (digits == 10)
        date.tm_year = two_digits(text) + (two_digits(text) < 69 ? 100 : 0);
    struct tm asked = date;
    *ret_ms = (int64_t)mktime(&date) * 1000;
    if (*ret_ms < 0 || date.tm_mon != asked.tm_mon || date.tm_mday != asked.tm_mday ||
        asked.tm_min > 59 || asked.tm_sec > 59)
        return fail(err, -EINVAL, "there is no such date as '%s'", text);
    return 0;
}

struct label ge_format_time(int64_t seconds)
{
    if (seconds == NONE || seconds == UNLIMITED)
        return format_label("INFINITY");
    return format_label("%02" PRId64 ":%02d:%02d", seconds / HOUR_S, (int)(seconds / 60 % 60),
                        (int)(seconds % 60));
}

struct label ge_format_megabytes(int64_t megabytes)
{
    bool whole = megabytes && megabytes % KIB == 0;
    return format_label("%" PRId64 "%c", whole ? megabytes / KIB : megabytes, whole ? 'G' : 'M');
}

struct label ge_format_bytes(double bytes, int decimals)
{
    static const char *const units[] = { "", "K", "M", "G", "T" };
    size_t unit = 0;
    for (; bytes >= KIB && unit + 1 < COUNT_OF(units); unit++)
        bytes /= KIB;
    return format_label("%.*f%s", decimals, bytes, units[unit]);
}

struct label ge_format_date(int64_t time_ms)
{
    return format_time(time_ms, "%a %b %e %T %Y");
}

void ge_put_tasks(struct buf *out, const struct ranges *tasks)
{
    VEC_EACH(run, tasks) {
        buf_printf(out, "%s%" PRId64, run == tasks->items ? "" : ",", run->first);
        if (run->last == run->first + run->step)
            buf_printf(out, ",%" PRId64, run->last);
        else if (run->last > run->first)
            buf_printf(out, "-%" PRId64 ":%" PRId64, run->last, run->step);
    }
}

struct label ge_arch(const char *arch)
{
    static const char *const names[][2] = { { "x86_64", "amd64" },
                                            { "aarch64", "arm64" },
                                            { "i686", "x86" } };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (str_equal(arch, names[i][0]))
            arch = names[i][1];
    return arch ? format_label("lx-%s", arch) : format_label("-");
}

const char *ge_path_after_host(const char *path)
{
    const char *colon = path + strcspn(path, ":/$");
    return *colon == ':' && (colon == path || colon[1] == '/') ? colon + 1 : path;
}

struct matching {
    const char *rest, *text;
    int flags;
};

enum { MAX_NESTING = 32 };

static bool match_any(struct matching *self, int depth);

static bool match_one(struct matching *self, int depth)
{
    bool negated = false, found;
    for (; *self->rest == '!'; self->rest++)
        negated = !negated;
    if (*self->rest == '(' && depth < MAX_NESTING) {
        self->rest++;
        found = match_any(self, depth + 1);
        self->rest += *self->rest == ')';
    } else {
        AUTO(free) char *pattern = xstrndup(self->rest, strcspn(self->rest, "|&)"));
        self->rest += strlen(pattern);
        found = fnmatch(pattern, self->text, self->flags) == 0;
    }
    return found != negated;
}

static bool match_any(struct matching *self, int depth)
{
    bool any = false, all = true;
    for (;; self->rest++) {
        all = match_one(self, depth) && all;
        if (*self->rest == '&')
            continue;
        any = any || all;
        all = true;
        if (*self->rest != '|')
            return any;
    }
}

bool ge_matches(const char *pattern, const char *text, bool ignore_case)
{
    struct matching matching = { pattern, text, ignore_case ? FNM_CASEFOLD : 0 };
    return str_equal(pattern, text) || (match_any(&matching, 0) && !*matching.rest);
}

bool ge_any_matches(const struct strv *patterns, const char *text)
{
    VEC_EACH(pattern, patterns)
        if (ge_matches(*pattern, text ?: "", false))
            return true;
    return !patterns->count;
}

void ge_split(struct strv *list, const char *text)
{
    if (text && !str_equal_nocase(text, "NONE"))
        strv_split(list, text, ", \t");
}

void ge_put_list(struct buf *out, const struct strv *list)
{
    strv_join(out, list, ",");
}

char *ge_entry_name(const char *entry, const char **value)
{
    size_t length = strcspn(entry, "=");
    if (value)
        *value = str_after(entry + length, "=");
    return xstrndup(entry, length);
}

void ge_set_all(struct strv *env, const struct strv *entries)
{
    VEC_EACH(entry, entries) {
        const char *value;
        AUTO(free) char *name = ge_entry_name(*entry, &value);
        env_set(env, name, "%s", value ?: "");
    }
}
