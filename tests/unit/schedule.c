#include "test.h"

#include <time.h>

#include "dialect/slurm/cron/crontab.h"
#include "model/recurring/recurring.h"
#include "model/recurring/schedule.h"

/* The next three times after one, all in UTC. */
static const char *next_three(const char *schedule, const char *zone, const char *after)
{
    static struct buf out;
    struct tm at = { 0 };
    struct error err;
    strptime(after, "%F %R", &at);
    int64_t time_ms = timegm(&at) * 1000;
    const struct recurring job = { .schedule = (char *)schedule, .time_zone = (char *)zone };
    buf_truncate(&out, 0);
    for (int i = 0; i < 3; i++) {
        char text[32];
        CHECK_OK(recurring_next_ms(&job, time_ms, &time_ms, &err));
        strftime(text, sizeof text, "%y-%m-%d %R", gmtime_r(&(time_t){ time_ms / 1000 }, &at));
        buf_separate(&out, ", ");
        buf_puts(&out, text);
    }
    return buf_text(&out);
}

TEST(a_schedule_is_due_when_cron_would_run_it)
{
    static const char *const cases[][2] = {
        { "* * * * *", "30-01-01 00:01, 30-01-01 00:02, 30-01-01 00:03" },
        { " @Weekly ", "30-01-06 00:00, 30-01-13 00:00, 30-01-20 00:00" },
        { "5,30 8-17/9 * * wed", "30-01-02 08:05, 30-01-02 08:30, 30-01-02 17:05" },
        { "0 0 * * Sat-SUNDAY", "30-01-05 00:00, 30-01-06 00:00, 30-01-12 00:00" },
        { "0 0 9 * 5", "30-01-04 00:00, 30-01-09 00:00, 30-01-11 00:00" },
        { "0 0 */2 * 7", "30-01-13 00:00, 30-01-27 00:00, 30-02-03 00:00" },
        { "10/25\t0 29 feb *", "32-02-29 00:10, 32-02-29 00:35, 36-02-29 00:10" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_STR(next_three(cases[i][0], "UTC", "2030-01-01 00:00"), cases[i][1]);
}

TEST(a_change_of_the_clocks_neither_loses_nor_repeats_a_daily_run)
{
    CHECK_STR(next_three("30 2 * * *", "Europe/Berlin", "2030-03-30 00:00"),
              "30-03-30 01:30, 30-03-31 01:00, 30-04-01 00:30");
    CHECK_STR(next_three("30 2 * * *", "Europe/Berlin", "2030-10-26 00:00"),
              "30-10-26 00:30, 30-10-27 00:30, 30-10-28 01:30");
    CHECK_STR(next_three("30 * * * *", "Europe/Berlin", "2030-10-27 00:00"),
              "30-10-27 00:30, 30-10-27 01:30, 30-10-27 02:30");
    CHECK_STR(next_three("@daily", "Asia/Kathmandu", "2030-01-01 00:00"),
              "30-01-01 18:15, 30-01-02 18:15, 30-01-03 18:15");
}

TEST(a_zone_agrees_with_the_c_library)
{
    static const char *const names[] = { "Europe/Dublin",       "America/Santiago", "America/Nuuk",
                                         "Australia/Lord_Howe", "Africa/Cairo",     "Asia/Tokyo" };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO(time_zone) struct time_zone *zone = NULL;
        CHECK_OK(time_zone_load(names[i], &zone, &err));
        setenv("TZ", names[i], true);
        tzset();
        /* The lists of changes end in 2037, within these two years. */
        for (int64_t time_s = 2114380800; time_s < 2114380800 + 730 * DAY_S; time_s += HOUR_S)
            CHECK(time_zone_offset_s(zone, time_s) == time_zone_offset_s(NULL, time_s));
    }
    struct time_zone *zone;
    CHECK_FAILS(time_zone_load("Europe", &zone, &err), "no time zone");
    CHECK_FAILS(time_zone_load("Etc/../UTC", &zone, &err), "no time zone");
}

TEST(a_bad_schedule_is_refused_with_its_field)
{
    static const char *const cases[][2] = {
        { "", "is not a schedule" },  { "* * * *", "is not a schedule" },
        { "@reboot", "not a sch" },   { "60 * * * *", "field 1 of the schedule is '60'" },
        { "* 5-2 * * *", "field 2" }, { "* * 1, * *", "field 3" },
        { "*/0 * * * *", "field 1" }, { "*/90 * * * *", "field 1" },
        { "* * * * mo", "field 5" },  { "0 0 30 2 *", "no date that exists" },
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_FAILS(schedule_parse(cases[i][0], &(struct schedule){ 0 }, &err), cases[i][1]);
}

TEST(a_crontab_has_options_for_the_next_entry_and_variables_for_all_later_ones)
{
    AUTO(crontab) struct crontab crontab = { 0 }, bad = { 0 };
    struct error err;
    CHECK_OK(crontab_parse(
        &crontab, "D = '/d'\n#SCRON -t 5\n# note\n @daily $D/a ${D} $DD\n0 1 * * * /d/a /d $DD",
        &err));
    const struct crontab_entry *first = crontab.entries.items, *second = first + 1;
    CHECK(crontab.entries.count == 2 && first->first_line == 2 && first->last_line == 4);
    CHECK_STR(first->command, "/d/a /d $DD");
    CHECK_STR(second->schedule, "0 1 * * *");
    CHECK_STR(str_after(second->name, first->name), "-2");
    CHECK(!second->options.count);
    CHECK_FAILS(crontab_parse(&bad, "\n@daily", &err), "line 2: no command");
}
