/* How a job or a session ended, and what is said of one that is starting or is about to be ended.
 * These are sent and stored as text. base/wording.h says how to write a row. */
#pragma once

#include "base/wording.h"

/* A job's `cause`. */
PHRASE(cause_cancelled, "cancelled");
PHRASE(cause_cancelled_by_rule, "cancelled by a dependency or rule");
PHRASE(cause_workflow_failed, "not every stage completed");
PHRASE(cause_time_limit, "reached the time limit");
PHRASE(cause_not_launched, "could not be launched");
PHRASE(cause_out_of_memory, "ran out of memory");
PHRASE(cause_out_of_disk, "ran out of scratch space");
PHRASE(cause_idle, "idle GPUs");
PHRASE(cause_no_results, "files not sent back");
PHRASE(cause_lost, "lost on the node");
PHRASE(cause_stopped, "stopped");
PHRASE(cause_signal, "killed by {signal}", text(signal));
PHRASE(cause_exit_code, "exit code {status}", id(status));

/* By its limits. */
PHRASE(ended_time_limit, "it reached its time limit");
PHRASE(ended_before_image, "it reached its time limit before its image was ready");
PHRASE(ended_out_of_memory,
       "it was killed for using too much memory: it peaked at {peak_bytes}, and its limit was "
       "{limit_bytes}",
       bytes(peak_bytes), bytes(limit_bytes));
PHRASE(ended_asking_for_memory, "it asked for more memory than its limit of {limit_bytes}",
       bytes(limit_bytes));
PHRASE(ended_at_memory_limit, "it reached its memory limit of {limit_bytes}", bytes(limit_bytes));
PHRASE(ended_out_of_scratch,
       "it was killed for using too much scratch space: it had {used_bytes}, and its limit was "
       "{limit_bytes}",
       bytes(used_bytes), bytes(limit_bytes));
PHRASE(ended_filling_disk,
       "it was killed because it was filling its node's scratch disk: it had {used_bytes} in "
       "{files} files",
       bytes(used_bytes), count(files));
PHRASE(hint_set_disk_aside, "--disk sets space aside");
PHRASE(ended_idle, "it was ended because its GPUs were idle for {idle_s}", duration(idle_s));
PHRASE(warning_idle, "its GPUs have been idle for {idle_s}", duration(idle_s));
PHRASE(warning_idle_limit,
       "its GPUs have been idle for {idle_s}, and it will be ended when they have been idle for "
       "{limit_s}",
       duration(idle_s), duration(limit_s));

/* By its node. */
PHRASE(ended_lease, "its node was out of reach for longer than its lease");
PHRASE(ended_lease_unread, "its lease ran out before its node read it");
PHRASE(ended_node_silent, "its node was silent, and stops it on its return");
PHRASE(
    ended_node_silent_with_files,
    "its node was silent; on its return it stops the job, and keeps its files for `berth fetch`");
PHRASE(ended_node_removed, "its node was removed");
PHRASE(ended_node_restarted, "its node restarted");
PHRASE(ended_node_forgot, "its node restarted, and has no record of it");
PHRASE(ended_after_backup, "it ended after the backup that was restored, so its result is unknown");
PHRASE(ended_pilot, "its pilot was ended");
PHRASE(ended_supervisor_killed, "its supervisor was killed");
PHRASE(ended_supervisor_told, "its supervisor was told to end, as at a shutdown");
PHRASE(ended_without_supervisor, "the node could not start a supervisor for it");
PHRASE(ended_with_container, "its container ended before it did");
PHRASE(ended_runtime_gone, "its node no longer has the runtime for its image");
PHRASE(ended_client_gone, "the command that ran it has gone");
PHRASE(ended_on_node, "on {node}, {detail}", text(node), long_text(detail));
PHRASE(ended_part, "its part ended");
PHRASE(ended_step_lost, "a step was lost when the node restarted");
PHRASE(ended_part_silent, "the node was out of reach for too long");
PHRASE(ended_cannot_run, "cannot run {program}: {detail}", long_text(program), text(detail));
PHRASE(ended_without_input, "cannot open the input file {path}: {detail}", long_text(path),
       text(detail));
PHRASE(ended_without_output, "cannot open the output file {path}: {detail}", long_text(path),
       text(detail));
PHRASE(ended_files_not_sent, "its files could not be sent back");

/* By other jobs, and by its own rules. */
PHRASE(ended_requeued, "it was requeued");
PHRASE(ended_for_owner, "it gave way to its machine's owner");
PHRASE(ended_preempted, "it gave way to a job that is not preemptible");
PHRASE(ended_outranked, "it gave way to a job of a higher service level or queue");
PHRASE(ended_to_resume, "it exited to be resumed");
PHRASE(ended_stopped_to_resume, "it was stopped for its time limit, to be resumed");
PHRASE(ended_out_of_resumes,
       "it was still not done after being resumed {resumes} {resumes|time|times}, which is the "
       "most that it may be",
       count(resumes));
PHRASE(ended_by_rule, "a rule of its own cancelled it");
PHRASE(ended_other_failed, "it waited for job {job}, which did not succeed", text(job));
PHRASE(ended_other_succeeded, "it waited for job {job}, which did not fail", text(job));
PHRASE(ended_by_stage, "stage {stage} stopped it, with status {status}", text(stage), id(status));
PHRASE(ended_stages_failed, "{failed} {failed|stage|stages} failed: {names}", count(failed),
       long_text(names));

/* Sessions. */
PHRASE(ended_stopped, "it was stopped");
PHRASE(ended_stopped_by, "it was stopped by {user}", text(user));
PHRASE(ended_closed, "it was closed");
PHRASE(ended_by_signal, "it was killed by signal {signal}", text(signal));
PHRASE(ended_early_by_signal, "it was killed by signal {signal} before it was ready", text(signal));
PHRASE(ended_with_status, "it exited with status {status}", id(status));
PHRASE(ended_early_with_status, "it exited with status {status} before it was ready", id(status));

/* Its `progress`. */
PHRASE(progress_loading, "loading its image");
PHRASE(progress_building, "building its Dockerfile");
PHRASE(progress_pulling, "pulling {image}", text(image));
PHRASE(progress_pulled, "pulling {image}, {fetched_bytes} of {size_bytes} fetched", text(image),
       bytes(fetched_bytes), bytes(size_bytes));
PHRASE(progress_unpacking, "unpacking {image}", text(image));
PHRASE(progress_unpacking_upload, "unpacking its image");
PHRASE(progress_starting, "starting its container");
