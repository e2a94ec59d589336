#include "controller/api/api.h"

#define RECORD struct leader_activity
static const struct member members[] = {
    { MEMBER("since_ms", INT, since_ms), "When this controller began to lead, and to count" },
    { MEMBER("submitted", INT, submitted), "Tasks that were submitted" },
    { MEMBER("started", INT, started), "Launches" },
    { MEMBER("completed", INT, ended[JOB_COMPLETED]), "Tasks that have completed" },
    { MEMBER("failed", INT, ended[JOB_FAILED]), "Tasks that have failed" },
    { MEMBER("cancelled", INT, ended[JOB_CANCELLED]), "Tasks that were cancelled" },
    { MEMBER("timeout", INT, ended[JOB_TIMEOUT]), "Tasks that ran out of time" },
    { MEMBER("passes", INT, passes), "The scheduler's passes" },
    { MEMBER("last_pass_us", INT, last_pass_us), "How long the latest took, in microseconds" },
    { MEMBER("longest_pass_us", INT, longest_pass_us), "The same for the longest" },
    { MEMBER("all_passes_us", INT, all_passes_us), "The same for all of them together" },
    { 0 },
};
static const struct record_type activity_type = { sizeof(RECORD), members };

static int get_activity(struct call *call, struct error *err)
{
    record_put_chosen(&call->reply, NULL, &activity_type, &call->ctl->activity, RECORD_ALL);
    return call_reply(call);
}

const struct route activity_routes[] = {
    { "GET", "/api/v1/activity", FOR_USERS, get_activity,
      "Counts of jobs and of the scheduler's passes", .reply = &activity_type },
    { 0 },
};
