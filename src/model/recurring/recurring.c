#include "model/recurring/recurring.h"

#include "base/wording/recurring.h"
#include "model/recurring/schedule.h"

#define RECORD struct recurring
/* clang-format off */
#define SCHEDULE_MEMBERS                                                                           \
    { MEMBER("name", TEXT, name), "Its name among its owner's recurring jobs", .max = 255 },       \
    { MEMBER("schedule", TEXT, schedule), "As in a crontab: `30 2 * * mon-fri`, or `@daily`",      \
      .max = MAX_SCHEDULE_BYTES },                                                                 \
    { MEMBER("time_zone", TEXT, time_zone), "As in Europe/Berlin; the controller's if absent",     \
      .max = 64 },                                                                                 \
    { MEMBER("first_line", INT, first_line), "Where its entry starts in its owner's crontab",      \
      .max = MAX_CRONTAB_BYTES },                                                                  \
    { MEMBER("last_line", INT, last_line), "Where that entry ends", .max = MAX_CRONTAB_BYTES }
#define JOB_MEMBER                                                                                 \
    { MEMBER("job", OBJECT, job), "What to submit, as for POST /jobs", .max = MAX_RECURRING_BYTES }
#define STANDING_MEMBERS                                                                           \
    { MEMBER("user", TEXT, user), "Its owner" },                                                   \
    { MEMBER("paused", FLAG, paused), "No more runs are submitted" },                              \
    { MEMBER("problem", TEXT, problem), "Why it has stopped, or why its next run cannot start" },  \
    { MEMBER("job_id", INT, job_id), "The run that waits or is under way, or 0" },                 \
    { MEMBER("due_ms", INT, due_ms), "When that run is or was due" },                              \
    { MEMBER("previous_job_id", INT, previous_job_id), "The latest run that has ended, or 0" }
/* clang-format on */

static const struct member plan_members[] = { SCHEDULE_MEMBERS, JOB_MEMBER, { 0 } };
static const struct member view_members[] = { SCHEDULE_MEMBERS, STANDING_MEMBERS, { 0 } };
static const struct member members[] = {
    SCHEDULE_MEMBERS, JOB_MEMBER, STANDING_MEMBERS, { MEMBER("holder", INT, holder) }, { 0 },
};
const struct record_type recurring_plan_type = { sizeof(RECORD), plan_members },
                         recurring_view_type = { sizeof(RECORD), view_members },
                         recurring_type = { sizeof(RECORD), members };

void recurring_cleanup(struct recurring *recurring)
{
    record_clear(&recurring_type, recurring);
}

int recurring_next_ms(const struct recurring *recurring, int64_t after_ms, int64_t *ret_ms,
                      struct error *err)
{
    struct schedule schedule;
    AUTO(time_zone) struct time_zone *zone = NULL;
    TRY(schedule_parse(recurring->schedule ?: "", &schedule, err));
    if (recurring->time_zone)
        TRY(time_zone_load(recurring->time_zone, &zone, err));
    *ret_ms = schedule_next_ms(&schedule, zone, after_ms);
    return *ret_ms == NONE ? fail_as(err, schedule_never_due, .text = recurring->schedule) : 0;
}
