/* What is said of a node, of a proposed configuration, and of a job that has been accepted. The API
 * has these only as text. base/wording.h says how to write a row. */
#pragma once

#include "base/wording.h"

/* A node's `reason`, and why it is `unavailable`. */
PHRASE(node_drained_by, "drained by {user}", text(user));
PHRASE(node_drained_for, "drained for queue {queue}", text(queue));
PHRASE(node_drained_for_many, "drained for queues {queues}", long_text(queues));
PHRASE(node_prolog_failed_for, "a prolog or epilog has failed for queue {queue}", text(queue));
PHRASE(node_prolog_failed_for_many, "a prolog or epilog has failed for queues {queues}",
       long_text(queues));
PHRASE(node_submits_pilots, "it submits pilots, and runs jobs only if it has a [node] section");
PHRASE(node_owner_present, "its owner is using it");
PHRASE(node_outside_hours, "it is outside its hours");
PHRASE(node_check_failed, "its health check ended with status {status}", id(status));
PHRASE(node_check_hangs, "its health check hangs");
PHRASE(node_stopping_old_jobs, "stopping old jobs");
PHRASE(node_in_no_open_queue, "in no open queue");
PHRASE(node_for_other_user, "for another user");
PHRASE(pilot_being_submitted, "a pilot is being submitted");
PHRASE(pilot_waits, "job {job} waits in {scheduler}", text(job), text(scheduler));
PHRASE(pilot_out_of_reach, "job {job} is out of reach in {scheduler}", text(job), text(scheduler));
PHRASE(pilot_leaving, "job {job} is leaving {scheduler}", text(job), text(scheduler));
PHRASE(pilot_obstructed, "no pilot can be submitted: {detail}", long_text(detail));
PHRASE(pilot_paused, "no pilot is submitted for up to {pause_s}", duration(pause_s));

/* What a configuration would do. */
PHRASE(job_and_others, "job {job} and {more} more", id(job), count(more));
PHRASE(other_reasons, "other reasons");
PHRASE(impact_stranded, "{jobs} could never start: {detail}", phrase(jobs), long_text(detail));
PHRASE(impact_cut_short, "{jobs} would get less time: {detail}", phrase(jobs), long_text(detail));
PHRASE(impact_unaccounted,
       "{jobs} would escape the limits on accounts, since its owner is in none: {user}",
       phrase(jobs), text(user));
PHRASE(impact_charged, "{jobs} will count against account '{account}'", phrase(jobs),
       text(account));
PHRASE(impact_moved, "{jobs} will wait in queue '{queue}', in place of one that is removed",
       phrase(jobs), text(queue));
PHRASE(impact_not_admin, "you, {user}, would no longer be an admin", text(user));
PHRASE(impact_own_address, "allow_from would shut out your own address, {address}", text(address));
PHRASE(impact_nodes_shut_out, "allow_from would shut out the nodes {nodes}", long_text(nodes));
PHRASE(impact_nodes_unknown, "no machine has yet joined as {nodes}", long_text(nodes));
PHRASE(impact_no_ordinary_node,
       "no node would be left for ordinary jobs and sessions, since a node with throwaway_ids runs "
       "only jobs that bring a bundle or an image");
PHRASE(impact_no_ordinary_node_in_queue,
       "no node of queue '{queue}' would be left for ordinary jobs and sessions, since a node with "
       "throwaway_ids runs only jobs that bring a bundle or an image",
       text(queue));
PHRASE(impact_no_throwaway_node, "no node would be left for the jobs of people who have no Unix "
                                 "login, which need a node with throwaway_ids");
PHRASE(impact_unknown_gpu_type, "[{section}] {key} names the GPU type '{type}', which no node has",
       text(section), text(key), text(type));
PHRASE(impact_gpu_types, "they have {types}", long_text(types));

/* In a receipt. */
PHRASE(warning_qos_unused, "--qos is only recorded: this cluster defines no service levels");
PHRASE(warning_no_notice,
       "no notice will be sent: the controller has no webhook, and cannot run its mail_program, "
       "{program}",
       text(program));
PHRASE(warning_excluded_node, "there is no node '{node}' to avoid", text(node));
