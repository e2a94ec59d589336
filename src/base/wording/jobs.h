/* Errors of calls on jobs and steps that exist.
 * base/wording.h says how to write a row. */
#pragma once

#include "base/wording.h"

ERROR_CODE(job_not_started, 409, EBUSY, "job {job} has not started", text(job));
ERROR_CODE(job_never_started, 409, EBUSY, "job {job} was cancelled before it started", text(job));
ERROR_CODE(output_not_sent_back, 409, EBUSY, "the output of job {job} was not sent back",
           text(job));
ERROR_CODE(output_in_results, 409, EBUSY, "the output of job {job} is among its results",
           text(job));
ERROR_CODE(output_unreadable, 409, EBUSY, "{cause}", phrase(cause));
ERROR_CODE(wrong_page_parameter, 400, EINVAL,
           "in the order {order}, a page's `next` is passed as `{parameter}`", text(order),
           text(parameter));
ERROR_CODE(step_must_wait, 503, EAGAIN, "the job's other steps hold what this one needs");
ERROR_CODE(job_ending, 409, EBUSY, "the job is ending");
ERROR_CODE(too_many_steps, 422, ERANGE, "a job can have {most} steps", count(most));
ERROR_CODE(job_not_yours, 403, EPERM, "job {job} belongs to {owner}", text(job), text(owner));
ERROR_WITH_HINT(job_of_earlier_account, 403, EPERM,
                "job {job} belongs to an earlier account named {owner}",
                "if that was you, an admin can run `berth user inherit {owner}`", text(job),
                text(owner));
ERROR_CODE(extension_beyond_pilot, 422, ERANGE,
           "its node, {node}, is a pilot that has time for a limit of {most_s}", text(node),
           duration(most_s));
ERROR_CODE(lowering_nice, 403, EPERM, "only an admin may lower a job's nice value");
ERROR_CODE(rename_changes_output, 409, EBUSY,
           "a running job whose output file is named after it cannot be renamed");
ERROR_CODE(time_limit_removed, 400, EINVAL,
           "the time limit of a running job can be changed, but not removed");
ERROR_CODE(raising_time_limit, 403, EPERM,
           "only an admin may give a running job more than its {limit_s}", duration(limit_s));
ERROR_CODE(job_ended, 409, EBUSY, "job {job} has ended", text(job));
ERROR_CODE(member_fixed, 400, EINVAL, "'{member}' is fixed when a job is submitted", text(member));
ERROR_CODE(member_of_whole_array, 400, EINVAL, "'{member}' can change only for a whole array",
           text(member));
ERROR_CODE(member_of_separate_tasks, 400, EINVAL,
           "'{member}' cannot change, since its tasks have programs of their own", text(member));
ERROR_CODE(member_fixed_while_running, 409, EBUSY,
           "'{member}' cannot change while any of the job runs", text(member));
ERROR_WITH_HINT(
    update_needs_alike_tasks, 409, EBUSY,
    "the tasks of job {job} ask for different things, and the submit hook must see each",
    "update them one line of `berth jobs` at a time", text(job));
ERROR_CODE(member_fixed_after_start, 409, EBUSY,
           "job {job} has started, so it is too late to change its {member}", text(job),
           text(member));
ERROR_CODE(job_node_down, 503, EAGAIN, "the job's node, {node}, is down", text(node));
ERROR_WITH_HINT(job_is_array, 400, EINVAL, "job {job} is an array, and this is for one task",
                "name one, as in {array}_{index}", text(job), id(array), id(index));
ERROR_CODE(unknown_wait, 400, EINVAL, "wait: '{value}' is neither started nor ended", text(value));
ERROR_CODE(attempts_need_one_task, 400, EINVAL, "attempts belong to one task; name it, as in 12_3");
ERROR_CODE(job_ended_before_step, 409, EBUSY, "the job has ended");
ERROR_CODE(step_by_other_user, 403, EPERM, "only its owner may start a step in a job");
ERROR_CODE(job_not_running, 409, EBUSY, "job {job} is not running", text(job));
ERROR_CODE(step_needs_command, 400, EINVAL,
           "a step runs a command, and can have no script, bundle or uploaded image");
ERROR_CODE(too_many_jobs_named, 413, E2BIG, "more than {most} jobs are named", count(most));
ERROR_CODE(not_a_step_id, 400, EINVAL, "'{value}' is not a step, as in 12.0", text(value));
ERROR_CODE(no_such_step, 404, ENOENT, "no step {step} is running", text(step));
ERROR_CODE(attach_to_step_by_other_user, 403, EPERM, "only its owner may attach to a step");
ERROR_CODE(step_not_on_node, 404, ENOENT, "step {step} is not running on '{node}'", text(step),
           text(node));
ERROR_CODE(step_node_down, 503, EAGAIN, "the step's node, {node}, is down", text(node));
ERROR_CODE(signal_missing, 400, EINVAL, "no signal is given");
ERROR_CODE(scripts_too_large, 413, E2BIG,
           "the scripts of the jobs named are too large to take at once");
ERROR_CODE(requeue_names_session, 409, EBUSY, "job {job} was a session, and has ended", text(job));
PHRASE(hint_fewer_jobs, "name up to {most} at a time, with up to {most_bytes} of scripts",
       count(most), bytes(most_bytes));
ERROR_CODE(output_went_to_terminal, 409, EBUSY,
           "the output of job {job} went to the terminal that ran it", text(job));
ERROR_CODE(job_not_launched, 409, EBUSY, "job {job} could not be launched: {detail}", text(job),
           long_text(detail));
ERROR_CODE(attach_by_other_user, 403, EPERM, "only its owner may attach to a job");
ERROR_CODE(job_not_attachable, 409, EBUSY, "job {job} is not waiting for a client", text(job));
ERROR_CODE(shell_by_other_user, 403, EPERM, "only its owner may open a shell in a job");
ERROR_CODE(use_needs_one_task, 400, EINVAL, "use is measured for each task; name one, as in 12_3");
PHRASE(in_job, "job {job}", text(job));
ERROR_CODE(release_after_node_removed, 403, EPERM,
           "it came through a node that has been removed, so no job may release it");
ERROR_CODE(held_by_admin, 403, EPERM, "it was held by an admin, who must release it");
ERROR_CODE(cannot_requeue_session, 409, EBUSY, "it was a session, and has ended");
PHRASE(hint_submit_again, "submit it again, with its files");
ERROR_CODE(suspended_by_admin, 403, EPERM, "an admin has suspended it");
ERROR_CODE(cannot_requeue_attached_job, 409, EBUSY,
           "the command that runs it can follow only one launch");
ERROR_CODE(job_paused, 409, EBUSY, "it is paused");
ERROR_CODE(unknown_signal_target, 400, EINVAL, "to: '{value}' is neither script nor steps",
           text(value));
ERROR_CODE(no_such_attempt, 404, ENOENT, "the controller has given up on this attempt");
ERROR_CODE(unknown_order, 400, EINVAL,
           "order: '{value}' is not newest, oldest, last_ended or first_ended", text(value));
ERROR_WITH_HINT(order_needs_ended_jobs, 400, EINVAL,
                "the order {order} is only for jobs that have ended", "add state=ended",
                text(order));
ERROR_CODE(page_needs_end_time, 400, EINVAL,
           "in the order {order}, pass `next_ended_ms` as `at_ended_ms` too", text(order));
ERROR_CODE(end_time_without_page, 400, EINVAL,
           "at_ended_ms is only for the later pages of an order by end");
ERROR_CODE(draft_needs_one_task, 400, EINVAL, "the tasks of job {job} differ, so name one of them",
           text(job));
ERROR_CODE(period_backwards, 400, EINVAL, "the period ends before it begins");
ERROR_CODE(unknown_grouping, 400, EINVAL,
           "use can be grouped by user, account, queue, gpu_type and time, not by '{value}'",
           text(value));
ERROR_CODE(usage_cuts_unfit, 400, EINVAL,
           "cuts_ms takes up to {most} times in rising order, and needs grouping by time",
           count(most));
ERROR_WITH_HINT(usage_too_fine, 413, E2BIG, "the report could have more than {most} rows",
                "group by fewer things, or choose a shorter period", count(most));
ERROR_WITH_HINT(too_many_tasks_named, 413, E2BIG, "too many tasks of job {job} are named",
                "name each task once, or name the whole array", id(job));
ERROR_CODE(unknown_state, 400, EINVAL, "'{value}' is not a state", text(value));
PHRASE(hint_states,
       "the usual ones are pending, running, completed, failed, cancelled and timeout");
ERROR_WITH_HINT(job_of_other_node, 403, EPERM,
                "job {job} was not submitted through node '{node}', and does not run there",
                "do this on an access node, or after `berth login`", id(job), text(node));
ERROR_WITH_HINT(job_files_elsewhere, 403, EPERM,
                "job {job} has files on the machine that it was submitted from, so node '{node}' "
                "may change only its times, priority and comment",
                "do this on an access node, or after `berth login`", id(job), text(node));
ERROR_WITH_HINT(rerun_needs_alike_tasks, 409, EBUSY,
                "the jobs named would ask for different things, and the submit hook must see each",
                "rerun them one at a time, or with no changes");
ERROR_WITH_HINT(rerun_changes_dependencies, 400, EINVAL,
                "a rerun cannot change what a job waits for", "submit a new job");
ERROR_CODE(too_many_ended_jobs_named, 413, E2BIG, "too many of the jobs named have ended");
ERROR_CODE(attempt_not_launched, 409, EBUSY, "the job could not be launched: {detail}",
           long_text(detail));
ERROR_CODE(no_such_job, 404, ENOENT, "there is no job {job}", text(job));
