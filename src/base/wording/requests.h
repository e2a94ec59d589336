/* Why a submission is refused, before any node is considered.
 * base/wording.h says how to write a row. */
#pragma once

#include "base/wording.h"

ERROR_CODE(hook_refused, 403, EPERM, "{reason}", long_text(reason));
ERROR_CODE(hook_failed, 500, EFAULT, "{detail}", long_text(detail));
PHRASE(hint_hook_at_fault, "the fault is in the cluster's submit hook; an admin must mend it");
ERROR_WITH_HINT(hook_crashed, 500, EFAULT, "the cluster's submit hook failed: {detail}",
                "an admin must mend it", long_text(detail));
ERROR_CODE(script_refused, 400, EINVAL, "{detail}", long_text(detail));
ERROR_CODE(script_unreadable, 400, EINVAL, "it cannot be read");
ERROR_CODE(folder_unusable, 422, ERANGE, "cannot enter the folder {path}: {detail}",
           long_text(path), text(detail));
ERROR_CODE(rule_on_attached_job, 400, EINVAL,
           "a client can follow only one launch, so no rule may add another");
ERROR_CODE(no_job_to_wait_for, 422, ERANGE, "there is no job {job} to wait for", text(job));
ERROR_CODE(waits_for_itself, 422, ERANGE, "a job cannot wait for itself");
ERROR_CODE(tasks_differ_in_member, 400, EINVAL, "'{member}' must be the same for every task",
           text(member));
ERROR_CODE(tasks_differ_in_image, 400, EINVAL, "an uploaded image must be the same for every task");
ERROR_CODE(too_many_task_shapes, 413, E2BIG, "the tasks ask for more than {most} different things",
           count(most));
ERROR_CODE(too_many_separate_tasks, 413, E2BIG,
           "an array with a patch in `tasks` for each task can have {most} at most", count(most));
ERROR_CODE(tasks_not_a_list, 400, EINVAL, "tasks: expected a list, with an object for each index");
ERROR_CODE(tasks_too_large, 413, E2BIG,
           "the tasks come to more than {most_bytes}; submit them in parts", bytes(most_bytes));
PHRASE(in_task, "task {index}", id(index));
ERROR_WITH_HINT(id_not_reserved, 409, EBUSY, "the id {id} is not set aside for this job",
                "the controller may have restarted; submit it again", id(id));
ERROR_CODE(guest_cannot_transfer, 422, ERANGE,
           "{user} has no Unix account, and so no files to transfer or log in", text(user));
ERROR_CODE(too_many_tasks, 413, E2BIG, "tasks: there are more than {most}", count(most));
ERROR_CODE(negative_nice, 403, EPERM, "only an admin may give a job a nice value below 0");
ERROR_CODE(queue_no_longer_for_user, 403, EPERM, "queue '{queue}' is not for {user}", text(queue),
           text(user));
ERROR_WITH_HINT(queue_memory_exceeded, 409, EBUSY,
                "the jobs of {user} would take more than {most_bytes} of the controller's memory",
                "wait for some to end, or use arrays and scripts, which take next to none; an "
                "admin can raise max_queue_memory",
                text(user), bytes(most_bytes));
ERROR_WITH_HINT(
    submissions_rationed, 507, ENOSPC,
    "the controller's disk is nearly full, so a user may submit only {allowance_bytes} an hour",
    "try again later, or ask an admin to make room", bytes(allowance_bytes));
ERROR_WITH_HINT(idempotency_key_reused, 422, ERANGE,
                "this Idempotency-Key was used for job {job}, which had another body",
                "use a new key for each job", id(job));
ERROR_CODE(runtime_without_image, 400, EINVAL, "a runtime is given, but no image");
ERROR_CODE(unknown_runtime, 400, EINVAL,
           "the runtime '{value}' is not podman, docker, apptainer or any", text(value));
ERROR_CODE(build_needs_podman, 400, EINVAL, "only Podman builds a Dockerfile");
ERROR_CODE(no_such_account, 422, ERANGE, "there is no account '{account}'", text(account));
ERROR_CODE(not_in_account, 403, EPERM, "{user} is not a member of account '{account}'", text(user),
           text(account));
ERROR_CODE(reservation_not_for_user, 403, EPERM,
           "the reservation '{reservation}' is not for {user}", text(reservation), text(user));
ERROR_WITH_HINT(unknown_reservation, 422, ERANGE, "there is no reservation '{reservation}'",
                "`berth reserve` lists those that are not over", text(reservation));
ERROR_WITH_HINT(guest_needs_bundle_or_image, 422, ERANGE,
                "{user} has no Unix account, and so no files on any node",
                "send a zip along with the job, or name an image", text(user));
ERROR_CODE(queue_not_for_user, 403, EPERM, "{user} is not among those whom queue '{queue}' is for",
           text(user), text(queue));
ERROR_CODE(queue_for_groups, 403, EPERM,
           "queue '{queue}' is for members of {groups}, which {user} is not", text(queue),
           text(groups), text(user));
ERROR_WITH_HINT(too_many_dependencies, 413, E2BIG,
                "a job can wait for at most {most} others, and this one names {count}",
                "submit those jobs as an array, and wait for its one id", count(most),
                count(count));
ERROR_CODE(too_many_matching_dependencies, 422, ERANGE,
           "an array can wait task by task for at most {most} others", count(most));
ERROR_WITH_HINT(dependency_cycle, 422, ERANGE,
                "that would make a cycle of {count} {count|job|jobs}, each waiting for the next: "
                "{job} -> {others}",
                "first change what one of those jobs waits for", count(count), text(job),
                long_text(others));
PHRASE(hint_mount_forms, "write /data, /data:ro or /lab/data:/data:ro");
ERROR_WITH_HINT(inputs_collide, 400, EINVAL, "{first} and {second} would both be sent as {name}",
                "name the folders that hold them, or rename one", text(first), text(second),
                text(name));
ERROR_WITH_HINT(outputs_collide, 400, EINVAL,
                "{first} and {second} would both be brought back as {name}",
                "name the folders that hold them, or rename one", text(first), text(second),
                text(name));
ERROR_CODE(path_too_long, 400, ENAMETOOLONG, "a path may have at most {most} bytes", count(most));
ERROR_CODE(path_has_control_character, 400, EINVAL, "a path has a control character");
ERROR_CODE(mount_needs_comma, 400, EINVAL,
           "it looks like two paths, which need a comma between them");
ERROR_CODE(path_has_dot_dot, 400, EINVAL, "'{path}' has '..' in it", text(path));
ERROR_CODE(mount_at_root, 400, EINVAL, "a mount at / would hide the whole image");
ERROR_CODE(mount_reserved, 400, EINVAL, "nothing can be mounted at or beneath {path}", text(path));
ERROR_CODE(mount_mode, 400, EINVAL, "'{value}' is neither ro nor rw", text(value));
PHRASE(in_mount, "the mount '{mount}'", text(mount));
ERROR_WITH_HINT(too_many_mounts, 413, E2BIG, "there are {count} mounts, and the most is {most}",
                "mount a folder that holds them", count(count), count(most));
ERROR_CODE(mounts_collide, 400, EINVAL, "both {first} and {second} are to be mounted at {target}",
           text(first), text(second), text(target));
ERROR_CODE(delay_too_long, 422, ERANGE, "a delay can be at most {most_s}", duration(most_s));
ERROR_WITH_HINT(not_a_dependency, 400, EINVAL, "'{value}' is not something to wait for",
                "write ID, ID:failed, ID:ended, ID:started, ID:matching or namesakes", text(value));
ERROR_CODE(not_name_and_count, 400, EINVAL, "'{value}' is not a name and a count, as in matlab:2",
           text(value));
ERROR_CODE(bad_ulimit, 400, EINVAL, "ulimits: '{name}' is unknown, or comes twice", text(name));
ERROR_CODE(bad_gpu_fraction, 400, EINVAL,
           "{gpus} GPUs is neither a whole number nor a fraction of one", milli(gpus));
ERROR_CODE(gpu_fraction_combined, 400, EINVAL,
           "a fraction of a GPU cannot be combined with other GPU counts");
ERROR_CODE(gpu_type_without_gpus, 400, EINVAL, "a GPU type is given, but no GPUs");
ERROR_WITH_HINT(gpu_memory_without_gpus, 400, EINVAL, "GPU memory is given, but no GPUs",
                "add --gpus 1, or take the size away with --gpu-memory any");
ERROR_WITH_HINT(max_memory_too_small, 400, EINVAL,
                "its memory may grow to {most_bytes}, but it starts with more than that",
                "raise --max-memory, or lower --memory", bytes(most_bytes));
PHRASE(with_max_memory, "with its --max-memory of {most_bytes}", bytes(most_bytes));
ERROR_CODE(memory_given_twice, 400, EINVAL, "memory is given both for each node and for each CPU");
ERROR_CODE(needs_more_than_max_nodes, 400, EINVAL,
           "the job needs {needed} nodes, but allows at most {most}", count(needed), count(most));
ERROR_CODE(needs_more_than_asked_nodes, 400, EINVAL,
           "the job needs {needed} nodes, but asks for {asked}", count(needed), count(asked));
ERROR_CODE(more_nodes_than_processes, 400, EINVAL,
           "there are more nodes than processes to run on them");
ERROR_CODE(more_nodes_than_gpus, 400, EINVAL, "there are more nodes than GPUs to spread over them");
ERROR_CODE(bad_max_processes, 400, EINVAL, "max_processes needs `processes`, and cannot be fewer");
ERROR_CODE(not_a_mail_address, 400, EINVAL, "'{value}' is not a mail address", text(value));
ERROR_CODE(unknown_notice, 400, EINVAL, "notices are for start, end or fail, not '{value}'",
           text(value));
ERROR_CODE(unknown_app_listener, 400, EINVAL,
           "an app listens on a socket, a port or a terminal, not '{value}'", text(value));
ERROR_CODE(transfer_not_set, 400, EINVAL, "files to transfer are named, but `transfer` is not set");
ERROR_CODE(unknown_transfer_mode, 400, EINVAL,
           "transfer: '{value}' is neither always nor if_needed", text(value));
ERROR_CODE(bundle_with_transfer, 400, EINVAL,
           "a job with a bundle cannot also send or bring single files");
ERROR_CODE(transfer_needs_folder, 400, EINVAL, "a transfer needs a folder, and no app or idle job");
ERROR_CODE(transfer_without_program, 400, EINVAL, "there is no program to transfer");
ERROR_CODE(not_a_rename, 400, EINVAL, "'{value}' is not a name, '=' and a path", text(value));
ERROR_WITH_HINT(unknown_url_scheme, 400, EINVAL, "berth cannot transfer {url}",
                "use one of {schemes}, or have the job fetch or send the file itself", text(url),
                text(schemes));
ERROR_WITH_HINT(url_names_no_file, 400, EINVAL, "{url} does not end in the name of a file",
                "give one URL for each file", text(url));
ERROR_WITH_HINT(stream_is_url, 400, EINVAL, "standard input, output and error cannot be at {url}",
                "name a file for each", text(url));
ERROR_CODE(not_an_image, 400, EINVAL, "'{value}' is not the name of an image", text(value));
ERROR_CODE(build_needs_bundle, 400, EINVAL, "a build needs a bundle, and no other image");
ERROR_WITH_HINT(mounts_without_image, 400, EINVAL, "mounts are given, but no image",
                "a job without an image sees its node's folders anyway");
ERROR_CODE(idle_job_with_program, 400, EINVAL, "an idle job can have no script or command");
ERROR_CODE(nothing_to_run, 400, EINVAL, "the job has neither a script nor a command");
ERROR_CODE(folder_not_absolute, 400, EINVAL, "the folder '{path}' is not an absolute path",
           text(path));
ERROR_CODE(empty_file_name, 400, EINVAL, "the name of an input or output file is empty");
ERROR_CODE(session_attached, 400, EINVAL, "no client can attach to a session");
