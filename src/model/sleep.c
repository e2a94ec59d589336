#include "model/sleep.h"

#include "base/units.h"

#define RECORD struct sleep_report
static const struct member report_members[] = {
    { MEMBER("number", INT, number) },
    { MEMBER("asleep", FLAG, asleep) },
    { MEMBER("why", TEXT, why), .max = 4 * KIB },
    { MEMBER("saved_bytes", SIZE, saved_bytes) },
    { MEMBER("took_ms", INT, took_ms) },
    { MEMBER("quiet", FLAG, quiet) },
    { 0 },
};
const struct record_type sleep_report_type = { sizeof(RECORD), report_members };
#undef RECORD

void sleep_report_cleanup(struct sleep_report *report)
{
    record_clear(&sleep_report_type, report);
}
