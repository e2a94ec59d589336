#include "model/recurring/schedule.h"

#include <ctype.h>
#include <time.h>

#include "base/text.h"
#include "base/units.h"
#include "base/wording/recurring.h"

static const char *const shortcuts[][2] = {
    { "@yearly", "0 0 1 1 *" },     { "@annually", "0 0 1 1 *" }, { "@monthly", "0 0 1 * *" },
    { "@weekly", "0 0 * * 0" },     { "@daily", "0 0 * * *" },    { "@midnight", "0 0 * * *" },
    { "@hourly", "0 * * * *" },     { "@fika", "0 15 * * *" },    { "@teatime", "0 16 * * *" },
    { "@elevenses", "0 11 * * *" },
};

static const struct field_range {
    int64_t least, most;
    const char *names[13]; /* from `least` on */
} ranges[SCHEDULE_FIELDS] = {
    [AT_MINUTE] = { 0, 59 },
    [AT_HOUR] = { 0, 23 },
    [AT_DAY] = { 1, 31 },
    [AT_MONTH] = { 1,
                   12,
                   { "january", "february", "march", "april", "may", "june", "july", "august",
                     "september", "october", "november", "december" } },
    [AT_WEEKDAY] = { 0,
                     7,
                     { "sunday", "monday", "tuesday", "wednesday", "thursday", "friday",
                       "saturday" } },
};

/* The longest wait there can be is that for a 29 February on a given day of the week. */
static const int64_t horizon_s = DAY_S * 366 * 41;

#define VALUE(number) (UINT64_C(1) << (number))

static bool scan_value(const char **text, const struct field_range *range, int64_t *ret)
{
    size_t letters = 0;
    while (isalpha((unsigned char)(*text)[letters]))
        letters++;
    for (int64_t i = 0; letters >= 3 && range->names[i]; i++) {
        if (strncasecmp(*text, range->names[i], letters) == 0) {
            *text += letters;
            *ret = range->least + i;
            return true;
        }
    }
    return scan_digits(text, ret) && *ret >= range->least && *ret <= range->most;
}

/* A star, a value or a range, perhaps with a step. */
static bool scan_item(const char **text, const struct field_range *range, uint64_t *values)
{
    int64_t first = range->least, last = range->most, step = 1;
    if (**text == '*') {
        ++*text;
    } else if (!scan_value(text, range, &first)) {
        return false;
    } else if (**text == '-') {
        ++*text;
        if (!scan_value(text, range, &last))
            return false;
    } else if (**text != '/') {
        last = first;
    }
    if (range == &ranges[AT_WEEKDAY] && first && !last) /* sat-sun */
        last = 7;
    if (**text == '/') {
        ++*text;
        if (!scan_digits(text, &step) || !step || step > range->most + 1)
            return false;
    }
    for (int64_t value = first; value <= last; value += step)
        *values |= VALUE(value);
    return first <= last;
}

static bool read_field(const char *text, enum schedule_field field, struct schedule *schedule)
{
    schedule->has_star[field] = *text == '*';
    for (; scan_item(&text, &ranges[field], &schedule->values[field]); text++)
        if (*text != ',')
            return !*text;
    return false;
}

static bool has(const struct schedule *schedule, enum schedule_field field, int value)
{
    return schedule->values[field] & VALUE(value);
}

/* As in cron, if both kinds of day are given, either is enough. */
static bool takes_either_day(const struct schedule *schedule)
{
    return !schedule->has_star[AT_DAY] && !schedule->has_star[AT_WEEKDAY];
}

static bool has_a_date(const struct schedule *schedule)
{
    static const int days[] = { 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
    for (int month = 1; month <= 12; month++)
        if (has(schedule, AT_MONTH, month) && schedule->values[AT_DAY] % VALUE(days[month - 1] + 1))
            return true;
    return takes_either_day(schedule);
}

int schedule_parse(const char *text, struct schedule *ret, struct error *err)
{
    AUTO(free) char *copy = xstrndup(text, strnlen(text, MAX_SCHEDULE_BYTES + 1));
    text_soften_spaces(copy);
    const char *spelt = str_trim(copy);
    for (size_t i = 0; i < COUNT_OF(shortcuts); i++)
        if (str_equal_nocase(spelt, shortcuts[i][0]))
            spelt = shortcuts[i][1];
    AUTO(strv) struct strv fields = { 0 };
    strv_split(&fields, spelt, " \t");
    if (fields.count != SCHEDULE_FIELDS || strlen(text) > MAX_SCHEDULE_BYTES)
        return fail_as(err, bad_schedule, .text = text);
    struct schedule schedule = { 0 };
    for (enum schedule_field field = 0; field < SCHEDULE_FIELDS; field++)
        if (!read_field(fields.items[field], field, &schedule))
            return fail_as(err, bad_schedule_field, .field = field + 1, .text = fields.items[field],
                           .least = ranges[field].least, .most = ranges[field].most);
    if (has(&schedule, AT_WEEKDAY, 7))
        schedule.values[AT_WEEKDAY] |= VALUE(0);
    if (!has_a_date(&schedule))
        return fail_as(err, schedule_never_due, .text = text);
    *ret = schedule;
    return 0;
}

size_t schedule_length(const char *line)
{
    const char *end = line;
    for (int words = *line == '@' ? 1 : SCHEDULE_FIELDS; words > 0; words--) {
        end += strspn(end, " \t");
        end += strcspn(end, " \t");
    }
    return (size_t)(end - line);
}

/* `clock_s` is what a clock on the wall shows, counted as if it were UTC. */
static bool is_due_down_to(const struct schedule *schedule, enum schedule_field finest,
                           int64_t clock_s)
{
    struct tm at;
    gmtime_r(&(time_t){ clock_s }, &at);
    bool day = has(schedule, AT_DAY, at.tm_mday), weekday = has(schedule, AT_WEEKDAY, at.tm_wday);
    return has(schedule, AT_MONTH, at.tm_mon + 1) &&
           (takes_either_day(schedule) ? day || weekday : day && weekday) &&
           (finest > AT_HOUR || has(schedule, AT_HOUR, at.tm_hour)) &&
           (finest > AT_MINUTE || has(schedule, AT_MINUTE, at.tm_min));
}

static bool is_due(const struct schedule *schedule, const struct time_zone *zone, int64_t time_s,
                   int64_t offset_s)
{
    if (schedule->has_star[AT_HOUR])
        return is_due_down_to(schedule, AT_MINUTE, time_s + offset_s);
    for (int64_t skipped_s = time_zone_offset_s(zone, time_s - 1); skipped_s < offset_s;
         skipped_s += MINUTE_S)
        if (is_due_down_to(schedule, AT_MINUTE, time_s + skipped_s))
            return true;
    if (!is_due_down_to(schedule, AT_MINUTE, time_s + offset_s))
        return false;
    int64_t earlier_s = time_zone_offset_s(zone, time_s - 3 * HOUR_S);
    return earlier_s <= offset_s ||
           time_zone_offset_s(zone, time_s - (earlier_s - offset_s)) != earlier_s;
}

int64_t schedule_next_ms(const struct schedule *schedule, const struct time_zone *zone,
                         int64_t after_ms)
{
    /* Clocks change only on a quarter of an hour, and differ from UTC by whole quarters. */
    const int64_t quarter_s = 15 * MINUTE_S, first_s = (after_ms / 1000 / MINUTE_S + 1) * MINUTE_S;
    for (int64_t time_s = first_s; time_s < first_s + horizon_s;) {
        int64_t offset_s = time_zone_offset_s(zone, time_s), clock_s = time_s + offset_s;
        if (is_due(schedule, zone, time_s, offset_s))
            return time_s * 1000;
        if (is_due_down_to(schedule, AT_HOUR, clock_s))
            time_s += MINUTE_S;
        else if (is_due_down_to(schedule, AT_DAY, clock_s) ||
                 is_due_down_to(schedule, AT_DAY, clock_s + DAY_S) ||
                 is_due_down_to(schedule, AT_DAY, clock_s + 2 * DAY_S))
            time_s += quarter_s - time_s % quarter_s;
        else
            time_s += DAY_S;
    }
    return NONE;
}
