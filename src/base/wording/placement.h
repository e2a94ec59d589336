/* Why no node could run a job, or no part of a job could run a step.
 * base/wording.h says how to write a row. */
#pragma once

#include "base/wording.h"

ERROR_CODE(unknown_node, 422, ERANGE, "there is no node '{node}'", text(node));
ERROR_CODE(step_node_excluded, 422, ERANGE,
           "the step asks for node '{node}', which it also excludes", text(node));
ERROR_CODE(step_node_outside_job, 422, ERANGE,
           "the step asks for node '{node}', which is not one of the job's", text(node));
ERROR_CODE(step_needs_more_gpus, 422, ERANGE,
           "the step asks for {asked} {asked|GPU|GPUs}, and the job has {most}", count(asked),
           count(most));
ERROR_CODE(step_needs_more_gpus_of_type, 422, ERANGE,
           "the step asks for {asked} {asked|GPU|GPUs} of type {type}, and the job has {most}",
           count(asked), text(type), count(most));
ERROR_CODE(step_does_not_fit, 422, ERANGE,
           "the job has no room for {processes} such {processes|process|processes} on {nodes} of "
           "its nodes",
           count(processes), count(nodes));
ERROR_CODE(step_needs_more_cpus, 422, ERANGE,
           "the step asks for {asked} CPUs, and the job has {most}", count(asked), count(most));
ERROR_CODE(step_needs_more_memory, 422, ERANGE,
           "the step asks for {asked_bytes} on a node, and the job has {most_bytes}",
           bytes(asked_bytes), bytes(most_bytes));
ERROR_CODE(step_has_no_such_gpu, 422, ERANGE,
           "the step has {gpus} GPUs on {node}, and none is number '{value}'", count(gpus),
           text(node), text(value));
ERROR_CODE(step_node_lacks_pmix, 422, ERANGE,
           "the step needs PMIx, and node {node} lacks that; start the program with mpirun",
           text(node));
ERROR_CODE(step_node_lacks_runtime, 422, ERANGE,
           "a step's own image needs {runtime}, and node {node} lacks that; give the image to the "
           "whole job",
           text(runtime), text(node));
ERROR_WITH_HINT(node_lacks_ability, 422, ERANGE, "node {node} does not support '{ability}'",
                "an admin may need to upgrade berth there", text(node), text(ability));
ERROR_WITH_HINT(no_node_with_ability, 422, ERANGE,
                "no node of queue '{queue}' supports '{abilities}', which the job needs",
                "an admin may need to upgrade berth there", text(queue), text(abilities));
ERROR_CODE(step_image_in_image, 422, ERANGE,
           "the job runs in an image, so its steps can have no other");
ERROR_CODE(step_needs_more_nodes, 422, ERANGE,
           "the step asks for {asked} {asked|node|nodes}, and can have {most}", count(asked),
           count(most));
ERROR_CODE(step_has_more_nodes_than_processes, 422, ERANGE,
           "the step has more nodes than processes to run on them");
PHRASE(some_cpus, "{cpus} {cpus|CPU|CPUs}", count(cpus));
PHRASE(some_gpus, "{gpus} {gpus|GPU|GPUs}", milli(gpus));
PHRASE(some_gpus_of_type, "{gpus} {type} {gpus|GPU|GPUs}", milli(gpus), text(type));
PHRASE(gpus_of_size, "{gpus} of {least_bytes} or more", phrase(gpus), bytes(least_bytes));
PHRASE(some_memory, "{memory_bytes} of memory", bytes(memory_bytes));
PHRASE(some_scratch, "{scratch_bytes} of scratch space", bytes(scratch_bytes));
PHRASE(some_units, "{units} {units|unit|units}", count(units));
PHRASE(some_running_jobs, "{jobs} running {jobs|job|jobs}", count(jobs));
PHRASE(cpus_of_whole_cores, "{cpus}, counting every thread of its cores", count(cpus));
PHRASE(whole_node, "all that a node has");
ERROR_CODE(too_much_consumable, 422, ERANGE,
           "the cluster has {most} of '{consumable}', but this job asks for {asked}", phrase(most),
           text(consumable), phrase(asked));
ERROR_WITH_HINT(over_limit, 422, ERANGE,
                "{holder} may hold {most} at once, but this job asks for {asked}",
                "a preemptible job may use idle resources beyond the limit", phrase(holder),
                phrase(most), phrase(asked));
ERROR_WITH_HINT(no_node_with_any_runtime, 422, ERANGE,
                "no node of queue '{queue}' has Podman, Docker or Apptainer",
                "`berth doctor` on a node says what it lacks", text(queue));
ERROR_WITH_HINT(no_node_with_runtime, 422, ERANGE, "no node of queue '{queue}' has {runtime}",
                "`berth doctor` on a node says what it lacks", text(queue), text(runtime));
ERROR_WITH_HINT(no_node_for_urls, 422, ERANGE,
                "no node of queue '{queue}' has {programs}, which the job's URLs need",
                "an admin can install that, and restart berth-node", text(queue), text(programs));
ERROR_WITH_HINT(no_node_with_feature, 422, ERANGE,
                "no node of queue '{queue}' has the feature {features}",
                "`berth nodes` lists the features", text(queue), all_of(features));
ERROR_CODE(no_gpu, 422, ERANGE, "no node that this job could use has a GPU");
ERROR_CODE(no_gpu_of_type, 422, ERANGE, "no node that this job could use has any {type} GPU",
           text(type));
ERROR_WITH_HINT(
    gpu_memory_unknown, 422, ERANGE,
    "the job asks for {asked_bytes} on each GPU, but no GPU that it could use has a known size",
    "an admin can declare one, as in `gpus = {type}:4:80G`", bytes(asked_bytes), text(type));
ERROR_CODE(too_much_gpu_memory, 422, ERANGE,
           "the job asks for {asked_bytes} on each GPU, but the largest that it could use has "
           "{most_bytes} ({type})",
           bytes(asked_bytes), bytes(most_bytes), text(type));
ERROR_CODE(too_many_gpus_for_node, 422, ERANGE,
           "the job asks for {asked} on a node, but the most on one is {most}", phrase(asked),
           count(most));
ERROR_CODE(too_many_gpus_in_all, 422, ERANGE,
           "the job asks for {asked} in all, but the nodes that it could use have {most}",
           phrase(asked), count(most));
ERROR_WITH_HINT(no_node_fits, 422, ERANGE,
                "no node of queue '{queue}' can give all that this job asks for at once",
                "`berth nodes` shows what each has", text(queue));
ERROR_WITH_HINT(no_nodes_fit, 422, ERANGE,
                "no nodes of queue '{queue}' can give all that this job asks for at once",
                "`berth nodes` shows what each has", text(queue));
ERROR_CODE(requirement_unmet, 422, ERANGE, "no node meets the requirement {requirement}",
           long_text(requirement));
ERROR_CODE(requirements_unmet_together, 422, ERANGE, "no node meets all of {requirement} at once",
           long_text(requirement));
ERROR_WITH_HINT(pilot_time_limit, 422, ERANGE,
                "a pilot has time for a job of {most_s}, but this job's limit is {asked_s}",
                "ask for less with --time, or raise the provider's `time`", duration(most_s),
                duration(asked_s));
ERROR_WITH_HINT(files_not_shared, 422, ERANGE,
                "node '{node}' does not share your home folder, so a job that is submitted there "
                "runs only on nodes that have the same files",
                "submit it on an access node, or after `berth login`; or an admin can give the "
                "nodes one file_domain",
                text(node));
ERROR_WITH_HINT(queue_has_no_nodes, 422, ERANGE, "queue '{queue}' has no node that has joined",
                "see `berth nodes`", text(queue));
ERROR_CODE(every_node_excluded, 422, ERANGE, "the job excludes every node of queue '{queue}'",
           text(queue));
ERROR_CODE(nodes_for_other_user, 422, ERANGE,
           "the nodes of queue '{queue}' run only their own user's jobs", text(queue));
ERROR_WITH_HINT(
    nodes_have_no_accounts, 422, ERANGE, "users have no accounts on the nodes of queue '{queue}'",
    "they have throwaway_ids or Windows, so they run only jobs that bring a bundle or an image",
    text(queue));
ERROR_WITH_HINT(nodes_need_unix_account, 422, ERANGE,
                "{user} has no Unix account, which the nodes of queue '{queue}' need",
                "an admin can set some nodes aside for such jobs with throwaway_ids; those then "
                "run no ordinary jobs or sessions",
                text(user), text(queue));
ERROR_WITH_HINT(no_node_of_platform, 422, ERANGE,
                "no node of queue '{queue}' is of the platform '{platform}'",
                "`berth nodes` shows theirs, and --platform any takes each", text(queue),
                text(platform));
ERROR_CODE(node_not_in_queue, 422, ERANGE, "node '{node}' is not in queue '{queue}'", text(node),
           text(queue));
ERROR_CODE(node_unsuitable, 422, ERANGE, "node '{node}' does not meet the job's other conditions",
           text(node));
PHRASE(hint_gpu_types, "the types are {types}", text(types));
ERROR_CODE(too_many_cpus_for_node, 422, ERANGE,
           "the job asks for {asked} CPUs on a node, but the most on one is {most}", count(asked),
           count(most));
ERROR_CODE(queue_cpu_limit, 422, ERANGE,
           "queue '{queue}' allows {most} CPUs on a node, but this job asks for {asked}",
           text(queue), count(most), count(asked));
ERROR_CODE(queue_slot_limit, 422, ERANGE,
           "queue '{queue}' has {most} slots on a node, but this job needs {asked}", text(queue),
           count(most), count(asked));
ERROR_CODE(too_much_scratch_for_node, 422, ERANGE,
           "the job asks for {asked_bytes} of scratch space on a node, but the most on one is "
           "{most_bytes}",
           bytes(asked_bytes), bytes(most_bytes));
ERROR_CODE(too_much_memory_for_node, 422, ERANGE,
           "the job needs {asked_bytes} of memory on a node, but the most on one is {most_bytes}",
           bytes(asked_bytes), bytes(most_bytes));
PHRASE(hint_default_memory, "that is the default for its CPUs; ask for less");
ERROR_CODE(too_many_cpus_in_all, 422, ERANGE,
           "the job asks for {asked} CPUs in all, but the nodes that it could use have {most}",
           count(asked), count(most));
ERROR_CODE(too_few_suitable_nodes, 422, ERANGE,
           "the job needs {needed} nodes, but only {suitable} of queue '{queue}' could run it",
           count(needed), count(suitable), text(queue));
ERROR_CODE(queue_node_limit_too_tight, 422, ERANGE,
           "queue '{queue}' allows {most} {most|node|nodes} per job, but this job needs more",
           text(queue), count(most));
ERROR_CODE(too_much_consumable_for_node, 422, ERANGE,
           "the job asks for {asked} of '{consumable}' on a node, but the most on one is {most}",
           count(asked), text(consumable), count(most));
ERROR_CODE(queue_time_limit, 422, ERANGE,
           "queue '{queue}' allows {most_s}, but this job asks for {asked_s}", text(queue),
           duration(most_s), duration(asked_s));
ERROR_CODE(queue_node_limit, 422, ERANGE,
           "queue '{queue}' allows {most} {most|node|nodes} per job, but this job needs {needed}",
           text(queue), count(most), count(needed));
PHRASE(hint_files_not_shared,
       "node '{node}' does not share your home folder, so a job that is submitted there gets only "
       "nodes with the same file_domain",
       text(node));
ERROR_CODE(no_such_consumable, 422, ERANGE, "there is no consumable '{consumable}'",
           text(consumable));
PHRASE(hint_gpu_not_consumable, "ask for a GPU with --gpus 1, or with --gres=gpu:1");
ERROR_CODE(queue_removed, 422, ERANGE, "its queue no longer exists");
PHRASE(hint_other_queue, "queue '{queue}' could run it", text(queue));
ERROR_CODE(unknown_queue, 422, ERANGE, "there is no queue '{queue}'", text(queue));
PHRASE(hint_list_queues, "`berth queues` lists them");
PHRASE(holder_user, "user '{user}'", text(user));
PHRASE(holder_account, "account '{account}'", text(account));
PHRASE(holder_queue, "queue '{queue}'", text(queue));
PHRASE(holder_user_in_queue, "user '{user}' in queue '{queue}'", text(user), text(queue));
