/* The sentences of `berth why`.
 * base/wording.h says how to write a row. */
#pragma once

#include "base/wording.h"

PHRASE(why_nothing, "Nothing stands in its way.");
PHRASE(why_not_waiting, "It is not waiting: its state is {state}.", text(state));
PHRASE(why_held, "It is held until someone releases it.");
PHRASE(why_held_by_rule, "A rule of its own has held it.");
PHRASE(why_held_for_node,
       "It is held because the node that it was submitted through has been removed.");
PHRASE(why_held_for_account,
       "It is held because the account that submitted it has expired or is gone.");
PHRASE(why_held_after_fault, "It is held because its last attempt met a fault.");
PHRASE(why_namesakes, "It waits for its owner's earlier jobs of the same name.");
PHRASE(why_dependency, "It waits for job {jobs}.", phrase(jobs));
PHRASE(why_dependency_failed, "It waits for job {jobs}, and that can no longer happen.",
       phrase(jobs));
PHRASE(why_begin_time, "It asked not to begin before {begin_ms}.", exact_time(begin_ms));
PHRASE(why_array_limit,
       "Its array may run {most} {most|task|tasks} at once, and that many are running.",
       count(most));
PHRASE(why_impossible, "It cannot run on the cluster as it is: {cause}.", phrase(cause));
PHRASE(why_preempting, "Preemptible jobs are giving way to it.");
PHRASE(why_requeueing_others, "Running jobs are giving way to it.");
PHRASE(why_higher_priority, "{ahead} waiting {ahead|job|jobs} {ahead|has|have} a higher priority.",
       count(ahead));
PHRASE(why_no_other_type, "There is no room for it on GPUs of other types.");
PHRASE(why_consumable, "The cluster has {most} of '{consumable}', and other jobs hold {held}.",
       phrase(most), text(consumable), milli(held));
PHRASE(why_limit, "The limit for {holder} is {most} at once, with {held} held now.", phrase(holder),
       phrase(most), milli(held));
PHRASE(why_memory_limit, "The limit for {holder} is {most} at once, with {held_bytes} held now.",
       phrase(holder), phrase(most), bytes(held_bytes));
PHRASE(why_job_needs, "This job needs {needed}.", phrase(needed));
PHRASE(why_rest_is_kept, "What is left is kept for a job that has waited longer.");
PHRASE(why_too_little_free,
       "It needs {needed} on one node, and the most that is free is {most}, on {node}.",
       phrase(needed), phrase(most), text(node));
PHRASE(why_all_in_use, "It needs {needed} on one node, and all are in use.", phrase(needed));
PHRASE(why_none_free, "It needs {needed} on one node, and none is free.", phrase(needed));
PHRASE(why_too_little_free_on_each,
       "It needs {needed} on each of {nodes} nodes, and the most that is free "
       "is {most}, on {node}.",
       phrase(needed), count(nodes), phrase(most), text(node));
PHRASE(why_all_in_use_on_each, "It needs {needed} on each of {nodes} nodes, and all are in use.",
       phrase(needed), count(nodes));
PHRASE(why_none_free_on_each, "It needs {needed} on each of {nodes} nodes, and none is free.",
       phrase(needed), count(nodes));
PHRASE(why_gpu_withdrawn, "GPU {index} of {node} is withdrawn: {detail}.", id(index), text(node),
       text(detail));
PHRASE(why_lent_only,
       "Sleeping jobs lend what they hold only to sessions, preemptible jobs, and jobs with a time "
       "limit of up to {most_s}.",
       duration(most_s));
PHRASE(why_too_few_nodes,
       "It needs {needed} nodes, and only {fitting} {fitting|has|have} room for it.", count(needed),
       count(fitting));
PHRASE(why_no_node_free, "No node of queue '{queue}' has all that it needs free at once.",
       text(queue));
PHRASE(why_no_nodes_free, "No set of nodes of queue '{queue}' has all that it needs free at once.",
       text(queue));
PHRASE(why_reservation_ahead,
       "It would not end before the reservation '{reservation}', from {start_ms} to {end_ms}.",
       text(reservation), time(start_ms), time(end_ms));
PHRASE(why_reservation_now,
       "Its nodes are under the reservation '{reservation}', from {start_ms} to {end_ms}.",
       text(reservation), time(start_ms), time(end_ms));
PHRASE(why_queue_closed, "Queue '{queue}' starts no jobs on {node}, where it is marked as {state}.",
       text(queue), text(node), text(state));
PHRASE(why_node_down, "Too few of the nodes that could run it take jobs: {node} is down.",
       text(node));
PHRASE(why_node_drained,
       "Too few of the nodes that could run it take jobs: {node} is drained: {detail}.", text(node),
       long_text(detail));
PHRASE(why_node_unhealthy,
       "Too few of the nodes that could run it take jobs: {node} is unhealthy: {detail}.",
       text(node), long_text(detail));
PHRASE(why_node_withheld,
       "Too few of the nodes that could run it take jobs: {node} is withheld: {detail}.",
       text(node), long_text(detail));
PHRASE(why_pilot_needed, "It waits for a pilot that has time for it.");
PHRASE(why_pilot_state, "On {node}, {detail}.", text(node), long_text(detail));
PHRASE(why_provider_full, "Provider '{provider}' is at its max_nodes, {most}.", text(provider),
       count(most));
PHRASE(why_no_backfill, "There is room for it now, but a job that is ahead of it waits for the "
                        "same nodes, and backfill is off.");
PHRASE(why_would_delay, "There is room for it now, but it could still be running when a job that "
                        "is ahead of it needs that room.");
PHRASE(why_equal_jobs_ahead,
       "{ahead} equal {ahead|job|jobs} of the same user {ahead|is|are} ahead of it.", count(ahead));
PHRASE(all_of_jobs, "{jobs}", all_of(jobs));
PHRASE(any_of_jobs, "{jobs}", any_of(jobs));
PHRASE(all_of_many_jobs, "{jobs} and {more} more", all_of(jobs), count(more));
PHRASE(any_of_many_jobs, "{jobs} or any of {more} more", any_of(jobs), count(more));

/* A job's `reason` in a few words, for listings. Each code is that reason after "reason_". */
PHRASE(reason_held, "held");
PHRASE(reason_dependency, "waits for another job");
PHRASE(reason_dependency_failed, "what it waits for can no longer happen");
PHRASE(reason_begin_time, "waits for its begin time");
PHRASE(reason_array_limit, "at its array's limit");
PHRASE(reason_user_limit, "at its user's limit");
PHRASE(reason_account_limit, "at its account's limit");
PHRASE(reason_queue_limit, "at its queue's limit");
PHRASE(reason_qos_limit, "at its service level's limit");
PHRASE(reason_shared_limit, "at a limit that it shares");
PHRASE(reason_budget, "waits for a budget");
PHRASE(reason_consumable, "waits for a consumable");
PHRASE(reason_resources, "waits for room");
PHRASE(reason_priority, "waits its turn");
PHRASE(reason_reservation, "its nodes are reserved");
PHRASE(reason_nodes_down, "its nodes take no jobs");
PHRASE(reason_impossible, "no node can run it");
