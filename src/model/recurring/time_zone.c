/* RFC 8536 describes the files: a list of changes, and then a rule for the years after those. */
#include "model/recurring/time_zone.h"

#include <ctype.h>
#include <time.h>

#include "base/file.h"
#include "base/units.h"
#include "base/wording/recurring.h"

/* As in "M3.5.0/2": the fifth or last Sunday of March, at 2:00. */
struct yearly_change {
    int64_t month, week, weekday, at_s;
};

struct time_zone {
    struct buf file;
    const char *times, *kinds, *offsets; /* in the file */
    int64_t change_count;
    bool has_summer;
    int64_t winter_s, summer_s;
    struct yearly_change begin, end;
};

enum { HEADER_BYTES = 44, OFFSET_BYTES = 6 };

static int64_t read_signed(const char *bytes, size_t length)
{
    uint64_t value = (signed char)*bytes < 0 ? UINT64_MAX : 0;
    for (size_t i = 0; i < length; i++)
        value = value << 8 | (unsigned char)bytes[i];
    return (int64_t)value;
}

/* Finds the parts of the block at `start`. Returns where it ends, or 0 if it is not whole. */
static size_t read_block(struct time_zone *zone, size_t start, size_t time_bytes)
{
    enum { UT_FLAGS, STANDARD_FLAGS, LEAPS, CHANGES, OFFSETS, LETTERS, COUNT };
    const char *header = zone->file.data + start;
    if (zone->file.length < start + HEADER_BYTES || !str_after(header, "TZif"))
        return 0;
    size_t counts[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        counts[i] = (uint16_t)read_signed(header + 20 + 4 * i, 4);
    size_t end = start + HEADER_BYTES + counts[CHANGES] * (time_bytes + 1) +
                 counts[OFFSETS] * OFFSET_BYTES + counts[LETTERS] +
                 counts[LEAPS] * (time_bytes + 4) + counts[STANDARD_FLAGS] + counts[UT_FLAGS];
    if (end > zone->file.length || !counts[OFFSETS])
        return 0;
    zone->change_count = (int64_t)counts[CHANGES];
    zone->times = header + HEADER_BYTES;
    zone->kinds = zone->times + counts[CHANGES] * time_bytes;
    zone->offsets = zone->kinds + counts[CHANGES];
    for (size_t i = 0; i < counts[CHANGES]; i++)
        if ((unsigned char)zone->kinds[i] >= counts[OFFSETS])
            return 0;
    return end;
}

static bool skip(const char **text, const char *prefix)
{
    const char *rest = str_after(*text, prefix);
    *text = rest ?: *text;
    return rest;
}

static void skip_abbreviation(const char **text)
{
    if (skip(text, "<"))
        *text += strcspn(*text, ">");
    while (isalpha((unsigned char)**text))
        ++*text;
    skip(text, ">");
}

/* "-3:30" */
static int64_t scan_clock(const char **text)
{
    int64_t sign = skip(text, "-") ? -1 : 1, hours = 0, minutes = 0;
    skip(text, "+");
    scan_digits(text, &hours);
    if (skip(text, ":"))
        scan_digits(text, &minutes);
    return sign * (hours % 1000 * HOUR_S + minutes % 60 * MINUTE_S);
}

static bool scan_change(const char **text, struct yearly_change *change)
{
    bool is_valid = skip(text, ",M") && scan_digits(text, &change->month) && skip(text, ".") &&
                    scan_digits(text, &change->week) && skip(text, ".") &&
                    scan_digits(text, &change->weekday);
    change->at_s = skip(text, "/") ? scan_clock(text) : 2 * HOUR_S;
    return is_valid && change->month <= 12 && change->week <= 5 && change->weekday <= 6;
}

/* "CET-1CEST,M3.5.0,M10.5.0/3". With any other kind, the last change holds for ever. */
static void read_rule(struct time_zone *zone, const char *text)
{
    skip(&text, "\n");
    skip_abbreviation(&text);
    zone->winter_s = -scan_clock(&text);
    skip_abbreviation(&text);
    zone->summer_s = *text == ',' ? zone->winter_s + HOUR_S : -scan_clock(&text);
    zone->has_summer = scan_change(&text, &zone->begin) && scan_change(&text, &zone->end);
}

static bool is_zone_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("/_+-", *at))
            return false;
    return isupper((unsigned char)*name);
}

int time_zone_load(const char *name, struct time_zone **ret, struct error *err)
{
    AUTO(time_zone) struct time_zone *zone = NEW(struct time_zone);
    AUTO(free) char *path = path_join(getenv("TZDIR") ?: "/usr/share/zoneinfo", name);
    if (!is_zone_name(name) || file_read(path, 256 * KIB, &zone->file, err) < 0)
        return fail_as(err, unknown_time_zone, .name = name);
    /* The first block is for programs whose times have 32 bits. */
    size_t second = read_block(zone, 0, 4), end = second ? read_block(zone, second, 8) : 0;
    if (!end)
        return fail_as(err, unknown_time_zone, .name = name);
    read_rule(zone, zone->file.data + end);
    *ret = TAKE(zone);
    return 0;
}

void time_zone_free(struct time_zone *zone)
{
    if (zone)
        buf_cleanup(&zone->file);
    free(zone);
}

/* As a clock shows it just before. */
static int64_t time_of_change(const struct yearly_change *change, int year)
{
    struct tm first = { .tm_year = year, .tm_mon = (int)change->month - 1, .tm_mday = 1 },
              next = { .tm_year = year, .tm_mon = (int)change->month, .tm_mday = 1 };
    int64_t day_s = timegm(&first);
    day_s += ((change->weekday - first.tm_wday + 7) % 7 + 7 * (change->week - 1)) * DAY_S;
    return day_s - (day_s >= timegm(&next) ? 7 * DAY_S : 0) + change->at_s;
}

static int64_t offset_by_rule(const struct time_zone *zone, int64_t time_s)
{
    struct tm date;
    gmtime_r(&(time_t){ time_s }, &date);
    int64_t begin_s = time_of_change(&zone->begin, date.tm_year) - zone->winter_s,
            end_s = time_of_change(&zone->end, date.tm_year) - zone->summer_s;
    bool is_summer =
        begin_s < end_s ? time_s >= begin_s && time_s < end_s : time_s >= begin_s || time_s < end_s;
    return is_summer ? zone->summer_s : zone->winter_s;
}

int64_t time_zone_offset_s(const struct time_zone *zone, int64_t time_s)
{
    struct tm local;
    if (!zone)
        return localtime_r(&(time_t){ time_s }, &local) ? local.tm_gmtoff : 0;
    int64_t past = zone->change_count;
    while (past && read_signed(zone->times + 8 * (past - 1), 8) > time_s)
        past--;
    if (past == zone->change_count && zone->has_summer)
        return offset_by_rule(zone, time_s);
    size_t kind = past ? (unsigned char)zone->kinds[past - 1] : 0;
    return read_signed(zone->offsets + kind * OFFSET_BYTES, 4);
}
