/* What is said about recurring jobs.
 * base/wording.h says how to write a row. */
#pragma once

#include "base/wording.h"

ERROR_WITH_HINT(
    bad_schedule, 400, EINVAL, "'{text}' is not a schedule",
    "give the minute, hour, day, month and day of the week, as in `30 2 * * mon-fri`; or `@daily`",
    text(text));
ERROR_WITH_HINT(
    bad_schedule_field, 400, EINVAL,
    "field {field} of the schedule is '{text}', and it takes values from {least} to {most}",
    "write values, rising ranges and steps, as in `1,5`, `1-5` or `*/5`", id(field), text(text),
    id(least), id(most));
ERROR_CODE(schedule_never_due, 400, EINVAL, "the schedule '{text}' names no date that exists",
           text(text));
ERROR_WITH_HINT(unknown_time_zone, 400, EINVAL, "the controller knows no time zone '{name}'",
                "give one such as `Europe/Berlin`; the controller needs the package `tzdata`",
                text(name));
ERROR_CODE(recurring_job_incomplete, 400, EINVAL,
           "a recurring job needs a `job`, and a `name` of its own");
ERROR_CODE(member_not_for_recurring, 400, EINVAL, "a recurring job cannot have '{member}'",
           text(member));
ERROR_CODE(no_such_recurring_job, 404, ENOENT, "{user} has no recurring job '{name}'", text(user),
           text(name));
ERROR_WITH_HINT(recurring_job_exists, 409, EEXIST, "you already have a recurring job '{name}'",
                "give another `--name`, or `--replace`", text(name));
ERROR_WITH_HINT(recurring_job_in_crontab, 409, EBUSY, "'{name}' is an entry of a crontab",
                "change it with `scrontab -e`", text(name));
ERROR_CODE(
    too_many_recurring_jobs, 422, ERANGE,
    "a user can have {most} recurring jobs, with {most_bytes} of scripts and variables in all",
    count(most), bytes(most_bytes));
ERROR_CODE(recurring_jobs_not_yours, 403, EPERM,
           "only an admin may see or change the recurring jobs of {user}", text(user));
ERROR_CODE(no_crontab, 404, ENOENT, "no crontab for {user}", text(user));
PHRASE(in_crontab_line, "line {line}", id(line));
