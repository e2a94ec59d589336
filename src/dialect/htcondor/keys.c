#include "dialect/htcondor/keys.h"

#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "dialect/htcondor/values.h"

#define KEY(name)                                                                                  \
    static int name##_of(const char *attribute, struct proposal *job, const char *value,           \
                         struct error *err);                                                       \
    static CLI_SETTER(name)                                                                        \
    {                                                                                              \
        return name##_of(option->arg, target, value, err);                                         \
    }                                                                                              \
    static int name##_of(const char *attribute, struct proposal *job, const char *value,           \
                         struct error *err)

KEY(set_expression)
{
    AUTO(expr) struct expr *expr = NULL;
    AUTO(buf) struct buf text = { 0 };
    TRY(expr_parse(value, &expr, err));
    expr_format(&text, expr);
    attributes_set(&job->given, attribute, text.data);
    return 0;
}

KEY(set_string)
{
    ad_set_string(&job->given, attribute, value);
    return 0;
}

KEY(set_unquoted)
{
    AUTO(free) char *bare = condor_unquote(value);
    return set_string_of(attribute, job, bare, err);
}

KEY(set_list)
{
    AUTO(free) char *bare = condor_unquote(value);
    AUTO(strv) struct strv items = { 0 };
    AUTO(buf) struct buf list = { 0 };
    condor_split_list(bare, ",\n", &items);
    strv_join(&list, &items, ",");
    return set_string_of(attribute, job, buf_text(&list), err);
}

KEY(set_flag)
{
    bool flag;
    TRY(condor_parse_flag(value, &flag, err));
    attributes_set(&job->given, attribute, flag ? "true" : "false");
    return 0;
}

KEY(set_integer)
{
    int64_t number;
    TRY(condor_parse_number(value, NULL, &number, err));
    ad_set_int(&job->given, attribute, number);
    return 0;
}

static int set_size(const char *attribute, struct proposal *job, const char *value, int64_t unit,
                    struct error *err)
{
    int64_t amount;
    if (condor_scan_size(value, unit, &amount))
        ad_set_int(&job->given, attribute, amount);
    else if (set_expression_of(attribute, job, value, err) < 0)
        return fail(err, -EINVAL, "'%.80s' is neither a size, such as 2GB, nor an expression",
                    value);
    return 0;
}

KEY(set_megabytes)
{
    return set_size(attribute, job, value, MIB, err);
}

KEY(set_sizes)
{
    AUTO(strv) struct strv sizes = { 0 };
    AUTO(buf) struct buf list = { 0 };
    condor_split_list(value, ",", &sizes);
    buf_puts(&list, "{ ");
    VEC_EACH(size, &sizes) {
        int64_t megabytes;
        if (condor_scan_size(*size, MIB, &megabytes))
            buf_put_int(&list, megabytes);
        else
            buf_puts(&list, *size);
        buf_puts(&list, size == &sizes.items[sizes.count - 1] ? " }" : ",");
    }
    if (set_expression_of(attribute, job, list.data, err) < 0)
        return fail(err, -EINVAL, "'%.80s' is not a list of sizes, such as 2GB, 8GB", value);
    return 0;
}

KEY(set_increase)
{
    TRY(set_size(attribute, job, value, MIB, err));
    if (strcasestr(value, "RequestMemory"))
        return 0;
    AUTO(free) char *sum =
        xasprintf("RequestMemory + (%s)", attributes_get(&job->given, attribute));
    return set_expression_of(attribute, job, sum, err);
}

KEY(set_kilobytes)
{
    return set_size(attribute, job, value, KIB, err);
}

/* Returns its position among words that have commas between them. */
static int choose(const char *value, const char *words, struct error *err)
{
    AUTO(strv) struct strv choices = { 0 };
    strv_split(&choices, words, ", ");
    VEC_EACH(choice, &choices)
        if (str_equal_nocase(*choice, value))
            return (int)(choice - choices.items);
    return fail(err, -EINVAL, "'%.80s' is not one of %s", value, words);
}

KEY(set_universe)
{
    static const char names[] = "vanilla, docker, container, java, parallel, local, scheduler";
    static const int numbers[] = {
        [3] = UNIVERSE_JAVA, UNIVERSE_PARALLEL, UNIVERSE_LOCAL, UNIVERSE_SCHEDULER
    };
    int choice = str_equal(value, "5") ? 0 : choose(value, names, err);
    if (choice < 0 && str_equal_nocase(value, "mpi"))
        return fail_hint(err, choice, "the parallel universe has taken its place");
    if (choice < 0 && str_equal_nocase(value, "grid"))
        return fail_hint(err, choice, "an admin can add another cluster as a provider");
    TRY(choice);
    if (numbers[choice])
        ad_set_int(&job->given, "JobUniverse", numbers[choice]);
    else if (choice)
        attributes_set(&job->given, choice == 1 ? "WantDocker" : "WantContainer", "true");
    job->needs_image = choice && !numbers[choice];
    if (numbers[choice] == UNIVERSE_LOCAL || numbers[choice] == UNIVERSE_SCHEDULER)
        proposal_warn(job, "universe", "the job runs on a node, like any other");
    return 0;
}

KEY(set_image)
{
    bool docker = str_equal(attribute, "DockerImage");
    attributes_set(&job->given, docker ? "WantDocker" : "WantContainer", "true");
    return set_unquoted_of(attribute, job, value, err);
}

KEY(set_notification)
{
    int when = choose(value, "never, always, complete, error, start", err);
    TRY(when);
    ad_set_int(&job->given, attribute, when);
    return 0;
}

KEY(set_transfer)
{
    static const char *const meanings[] = { "YES", "NO", "IF_NEEDED", "YES", "NO" };
    int choice = choose(value, "YES, NO, IF_NEEDED, true, false", err);
    return choice < 0 ? choice : set_string_of(attribute, job, meanings[choice], err);
}

KEY(set_transfer_time)
{
    static const char *const meanings[] = { "ON_EXIT", "ON_EXIT_OR_EVICT", "ON_SUCCESS" };
    int choice = choose(value, "ON_EXIT, ON_EXIT_OR_EVICT, ON_SUCCESS", err);
    return choice < 0 ? choice : set_string_of(attribute, job, meanings[choice], err);
}

KEY(set_machine_count)
{
    if (job_ad_is_parallel(&job->given)) {
        TRY(set_integer_of("MaxHosts", job, value, err));
        return set_integer_of(attribute, job, value, err);
    }
    if (!str_equal(value, "1"))
        proposal_warn(job, "machine_count", "it is for the parallel universe");
    return 0;
}

KEY(set_shell_line)
{
    strv_cleanup(&job->draft.program.command);
    ADD_WORDS(&job->draft.program.command, "-c", value);
    attributes_set(&job->given, "TransferExecutable", "false");
    return set_string_of("Cmd", job, "/bin/sh", err);
}

/* "12.4", "12", or 12040 as CUDA counts. */
KEY(set_cuda_version)
{
    const char *rest = value;
    int64_t major, minor = 0;
    bool valid = scan_digits(&rest, &major);
    if (valid && *rest == '.' && *++rest)
        valid = scan_digits(&rest, &minor);
    if (!valid || *rest || major > INT32_MAX || minor > 99)
        return fail(err, -EINVAL, "'%.80s' is not a version, such as 12.4", value);
    ad_set_int(&job->given, attribute, major >= 1000 ? major : major * 1000 + minor * 10);
    return 0;
}

KEY(set_limits_expression)
{
    struct expr_ad ad = job_ad(&job->ad);
    AUTO(expr_result) struct expr_result limits = condor_evaluate(value, &ad);
    if (limits.type == EXPR_STRING)
        return set_string_of("ConcurrencyLimits", job, limits.text, err);
    error_set(err, "it does not give a string when the job is submitted");
    return fail_hint(err, -EINVAL, "for a limit on each machine, use request_NAME");
}

KEY(set_ulimit)
{
    int64_t bytes;
    TRY(condor_parse_number(value, NULL, &bytes, err));
    const char *name = str_equal(attribute, "CoreSize") ? "core" : "stack";
    if (bytes >= 0)
        VEC_PUSH(&job->draft.request.ulimits, (struct ulimit){ xstrdup(name), bytes, NONE });
    ad_set_int(&job->given, attribute, bytes);
    return 0;
}

KEY(set_group)
{
    str_set(&job->draft.program.group, value);
    return 0;
}

/* Names the file that the grid's own tools would find. */
KEY(use_usual_proxy)
{
    bool wanted;
    TRY(condor_parse_flag(value, &wanted, err));
    struct label usual = format_label("/tmp/x509up_u%u", (unsigned)geteuid());
    if (!wanted)
        return 0;
    return set_string_of("x509userproxy", job, getenv("X509_USER_PROXY") ?: usual.text, err);
}

KEY(use_usual_token)
{
    bool wanted;
    TRY(condor_parse_flag(str_equal_nocase(value, "auto") ? "false" : value, &wanted, err));
    AUTO(free) char *usual =
        xasprintf("%s/bt_u%u", getenv("XDG_RUNTIME_DIR") ?: "/tmp", (unsigned)geteuid());
    if (!wanted)
        return 0;
    return set_string_of("ScitokensFile", job, getenv("BEARER_TOKEN_FILE") ?: usual, err);
}

KEY(set_network)
{
    if (!str_equal_nocase(value, "host"))
        proposal_warn(job, "docker_network_type", "a container has its node's network");
    return 0;
}

KEY(set_pull_policy)
{
    if (str_equal_nocase(value, "always"))
        proposal_warn(job, "docker_pull_policy", "an image is pulled if the node lacks it");
    return 0;
}

KEY(set_folder)
{
    AUTO(free) char *path = path_join(job->here, value);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    return set_string_of(attribute, job, path, err);
}

KEY(set_arguments)
{
    return condor_split_arguments(value, &job->draft.program.command, err);
}

KEY(set_environment)
{
    return condor_split_environment(value, &job->draft.program.variables, err);
}

KEY(set_inherited)
{
    str_set(&job->inherited, value);
    return 0;
}

KEY(set_signal)
{
    TRY(signal_parse(value, &job->draft.request.stop_signal, err));
    return set_string_of(attribute, job, value, err);
}

KEY(set_hold)
{
    return condor_parse_flag(value, &job->draft.hold, err);
}

KEY(add_consumable)
{
    int64_t count;
    struct expr_ad ad = job_ad(&job->ad);
    TRY(condor_parse_number(value, &ad, &count, err));
    ad_set_int(&job->given, attribute, count);
    strv_adopt(&job->draft.request.consumables,
               xasprintf("%s:%lld", attribute + strlen("Request"), (long long)count));
    return 0;
}

struct cli_option custom_key(const char *name)
{
    return (struct cli_option){ name, 0, name, NULL, set_expression };
}

struct cli_option resource_key(const char *name, const char *attribute)
{
    return (struct cli_option){ name, 0, attribute, NULL, add_consumable };
}

#define RECURRING "for a job that recurs, use scrontab"

const struct cli_option submit_keys[] = {
    { "universe", 0, NULL,
      "`vanilla`, `docker`, `container`, `java` or `parallel`; `local` and `scheduler` run as "
      "`vanilla`, with a warning",
      set_universe },
    { "initialdir", 0, "Iwd", "The job's folder", set_folder },
    { "executable", 0, "Cmd", "Its program, from the folder that you submit in", set_string },
    { "arguments", 0, NULL, "In the old syntax or the new", set_arguments },
    { "shell", 0, NULL, "A line for /bin/sh, in place of those two", set_shell_line },
    { "jar_files", 0, "JarFiles", "For the `java` universe", set_list },
    { "java_vm_args", 0, "JavaVMArgs", "The same", set_string },
    { "noop_job", 0, "IsNoopJob", "If true at submission, it exits as soon as it starts",
      set_expression },
    { "noop_job_exit_code", 0, "NoopJobExitCode", "With this status", set_integer },
    { "remote_initialdir", 0, "RemoteIwd", "Its folder, if `should_transfer_files` is `NO`",
      set_string },
    { "primary_unix_group", 0, NULL, "Its group, if you are in that", set_group },
    { "coresize", 0, "CoreSize", "A ulimit, in bytes", set_ulimit },
    { "stack_size", 0, "StackSize", "The same", set_ulimit },
    { "environment", 0, NULL, "In the old syntax or the new", set_environment },
    { "getenv", 0, NULL, "`true`, or patterns such as `LAB_*, !LAB_KEY`", set_inherited },
    { "input", 0, "In", "A file for standard input", set_string },
    { "output", 0, "Out", "A file for standard output", set_string },
    { "error", 0, "Err", "A file for standard error", set_string },
    { "log", 0, "UserLog", "The event log", set_string },
    { "batch_name", 0, "JobBatchName", "The job's name", set_unquoted },
    { "description", 0, "JobDescription", "Its comment", set_unquoted },
    { "hold", 0, NULL, "Submit it on hold", set_hold },
    { "priority", 0, "JobPrio", "Orders those of your jobs that ask for the same", set_integer },
    { "nice_user", 0, "NiceUser", "Lets other jobs go first", set_flag },
    { "deferral_time", 0, "DeferralTime", "Not before this time; it may start later",
      set_expression },
    { "accounting_group", 0, "AcctGroup", "Its account", set_unquoted },
    { "accounting_group_user", 0, "AcctGroupUser",
      "Only a label: use counts against whoever submits", set_unquoted },
    { "notification", 0, "JobNotification", "When to send mail, once for a cluster",
      set_notification },
    { "notify_user", 0, "NotifyUser", "Where to", set_unquoted },

    { "request_cpus", 0, "RequestCpus", "CPUs", set_expression },
    { "request_memory", 0, "RequestMemory", "Memory; the CPUs' share if not given", set_megabytes },
    { "retry_request_memory", 0, "RetryRequestMemory",
      "Sizes to run it again with, in turn, each time that it runs out", set_sizes },
    { "retry_request_memory_increase", 0, "NextRequestMemory",
      "Or else how much to add each time, or an expression such as `RequestMemory * 2`",
      set_increase },
    { "retry_request_memory_max", 0, "MaxRequestMemory", "The most that it gets that way",
      set_megabytes },
    { "request_gpus", 0, "RequestGPUs", "GPUs", set_expression },
    { "request_disk", 0, "RequestDisk", "Scratch space, which the job is held to", set_kilobytes },
    { "concurrency_limits", 0, "ConcurrencyLimits", "The cluster's consumables", set_unquoted },
    { "concurrency_limits_expr", 0, NULL, "The same, worked out at submission",
      set_limits_expression },
    { "requirements", 0, "Requirements", "What its machine must meet", set_expression },
    { "rank", 0, "Rank", "Which machines it prefers", set_expression },
    { "require_gpus", 0, "RequireGPUs", "What the GPUs of its machine must meet", set_expression },
    { "gpus_minimum_memory", 0, "GPUsMinMemory", "The least memory of each of its GPUs",
      set_megabytes },
    { "gpus_minimum_capability", 0, "GPUsMinCapability", "The least `Capability` of its machine",
      set_expression },
    { "gpus_maximum_capability", 0, "GPUsMaxCapability", "The highest", set_expression },
    { "cuda_version", 0, "GPUsMinRuntime", "The CUDA version that its machine's driver must run",
      set_cuda_version },
    { "gpus_minimum_runtime", 0, "GPUsMinRuntime", "The same", set_cuda_version },
    { "machine_count", 0, "MinHosts", "The slots of a `parallel` job", set_machine_count },
    { "max_materialize", 0, "JobMaterializeLimit", "The most of its jobs to run at once",
      set_integer },
    { "docker_image", 0, "DockerImage", "An image, for whichever runtime the node has", set_image },
    { "container_image", 0, "ContainerImage",
      "The same; or a SIF, an archive or a folder; or a URL of one", set_image },
    { "transfer_container", 0, "TransferContainer", "If false, the nodes have it at that path",
      set_flag },
    { "container_target_dir", 0, "ContainerTargetDir",
      "A second path for its folder, inside the container", set_unquoted },
    { "docker_network_type", 0, NULL, "Any but `host` draws a warning", set_network },
    { "docker_pull_policy", 0, NULL, "`always` draws a warning", set_pull_policy },

    { "should_transfer_files", 0, "ShouldTransferFiles", "`YES`, `NO` or `IF_NEEDED`",
      set_transfer },
    { "when_to_transfer_output", 0, "WhenToTransferOutput",
      "`ON_EXIT`, `ON_SUCCESS`, or `ON_EXIT_OR_EVICT` to resume among its files",
      set_transfer_time },
    { "transfer_executable", 0, "TransferExecutable", "Whether the program travels", set_flag },
    { "transfer_input_files", 0, "TransferInput", "Files and folders to send, and URLs to fetch",
      set_list },
    { "public_input_files", 0, "PublicInputFiles", "More of them", set_list },
    { "transfer_output_files", 0, "TransferOutput", "What comes back", set_list },
    { "transfer_output_remaps", 0, "TransferOutputRemaps", "The path or URL that each goes to",
      set_unquoted },
    { "output_directory", 0, "OutputDirectory", "The folder that the others go to", set_unquoted },
    { "output_destination", 0, "OutputDestination", "Or the URL", set_unquoted },
    { "use_x509userproxy", 0, NULL, "Send your proxy, and set `X509_USER_PROXY`", use_usual_proxy },
    { "x509userproxy", 0, "x509userproxy", "The same, from this file", set_unquoted },
    { "use_scitokens", 0, NULL, "Send your token, and set `BEARER_TOKEN_FILE`", use_usual_token },
    { "scitokens_file", 0, "ScitokensFile", "The same, from this file", set_unquoted },
    { "stream_output", 0, "StreamOut", "Copy output and errors back while it runs", set_flag },
    { "stream_error", 0, "StreamErr", "The same", set_flag },

    { "max_retries", 0, "JobMaxRetries", "Runs after the first, until one succeeds", set_integer },
    { "success_exit_code", 0, "JobSuccessExitCode", "What counts as that", set_integer },
    { "retry_until", 0, "RetryUntil", "An exit code or a condition that ends the retries",
      set_expression },
    { "on_exit_remove", 0, "OnExitRemove", "If false, it runs again", set_expression },
    { "on_exit_hold", 0, "OnExitHold", "If true, it is held", set_expression },
    { "on_exit_hold_reason", 0, "OnExitHoldReason", "Its `HoldReason` then", set_expression },
    { "on_exit_hold_subcode", 0, "OnExitHoldSubCode", "Its `HoldReasonSubCode` then",
      set_expression },
    { "periodic_hold", 0, "PeriodicHold", "Looked at about once a second", set_expression },
    { "periodic_hold_reason", 0, "PeriodicHoldReason", "Its `HoldReason` then", set_expression },
    { "periodic_hold_subcode", 0, "PeriodicHoldSubCode", "Its `HoldReasonSubCode` then",
      set_expression },
    { "periodic_release", 0, "PeriodicRelease", "Ends any hold but that of `condor_hold`",
      set_expression },
    { "periodic_remove", 0, "PeriodicRemove", "Removes it", set_expression },
    { "allowed_job_duration", 0, "AllowedJobDuration",
      "Holds a run that lasts longer, as `periodic_hold` would", set_integer },
    { "allowed_execute_duration", 0, "AllowedExecuteDuration", "The same", set_integer },

    { "checkpoint_exit_code", 0, "SuccessCheckpointExitCode",
      "The status with which it exits to run again among its files", set_integer },
    { "preserve_relative_paths", 0, "PreserveRelativePaths", "Keep the folders of relative paths",
      set_flag },
    { "kill_sig", 0, "KillSig", "What asks it to stop, in place of SIGTERM", set_signal },
    { "job_lease_duration", 0, "JobLeaseDuration", "Only a label: the cluster's `lease` applies",
      set_expression },

    { "max_idle", CLI_ACCEPT("every job is queued at once, and idle ones cost little") },
    { "want_graceful_removal", CLI_ACCEPT("a job always gets SIGTERM first") },
    { "run_as_owner", CLI_ACCEPT("jobs run as their owner wherever there is an account") },
    { "transfer_checkpoint_files", CLI_ACCEPT("all of its files are kept for the next run") },
    { "erase_output_and_error_on_restart", CLI_ACCEPT("a job that resumes adds to its output") },
    { "skip_filechecks", CLI_ACCEPT("only the folder, the program and the log are checked") },
    { "stream_input", CLI_ACCEPT("input is copied as the job starts") },
    { "image_size", CLI_ACCEPT("it is only an estimate; use request_memory") },
    { "deferral_window", CLI_ACCEPT("a job that misses its time starts later") },
    { "deferral_prep_time", CLI_ACCEPT("a job that misses its time starts later") },
    { "docker_override_entrypoint",
      CLI_ACCEPT("`executable` always replaces the image's entry point") },
    { "container_is_common", CLI_ACCEPT("a node keeps an image for its owner's later jobs") },
    { "want_job_networking", CLI_ACCEPT("every job has its node's network") },
    { "keep_claim_idle", CLI_ACCEPT("berth has no claims, and starts each job afresh") },
    { "next_job_start_delay", CLI_ACCEPT("berth has no claims, and starts each job afresh") },
    { "max_job_retirement_time", CLI_ACCEPT("berth has no claims, and starts each job afresh") },
    { "encrypt_input_files",
      CLI_ACCEPT("berth does not choose encryption by the file; nodes join over TLS") },
    { "encrypt_output_files",
      CLI_ACCEPT("berth does not choose encryption by the file; nodes join over TLS") },
    { "dont_encrypt_input_files",
      CLI_ACCEPT("berth does not choose encryption by the file; nodes join over TLS") },
    { "dont_encrypt_output_files",
      CLI_ACCEPT("berth does not choose encryption by the file; nodes join over TLS") },
    { "job_machine_attrs", CLI_ACCEPT("`berth show` lists the node of each run") },
    { "job_machine_attrs_history_length", CLI_ACCEPT("`berth show` lists the node of each run") },
    { "match_list_length", CLI_ACCEPT("`berth show` lists the node of each run") },
    { "email_attributes", CLI_ACCEPT("it only adds detail to HTCondor's logs or mail") },
    { "job_ad_information_attrs", CLI_ACCEPT("it only adds detail to HTCondor's logs or mail") },
    { "submit_event_notes", CLI_ACCEPT("it only adds detail to HTCondor's logs or mail") },
    { "submit_event_notes_attrs", CLI_ACCEPT("it only adds detail to HTCondor's logs or mail") },
    { "submit_event_user_notes", CLI_ACCEPT("it only adds detail to HTCondor's logs or mail") },
    { "ulog_execute_attrs", CLI_ACCEPT("it only adds detail to HTCondor's logs or mail") },
    { "starter_debug", CLI_ACCEPT("it only adds detail to HTCondor's logs or mail") },
    { "starter_log", CLI_ACCEPT("it only adds detail to HTCondor's logs or mail") },
    { "load_profile", CLI_ACCEPT("it is for Windows machines in an HTCondor pool") },
    { "transfer_input", CLI_ACCEPT("it is for another universe") },
    { "transfer_output", CLI_ACCEPT("it is for another universe") },
    { "transfer_error", CLI_ACCEPT("it is for another universe") },
    { "rendezvousdir", CLI_ACCEPT("it is for another universe") },
    { "delegate_job_gsi_credentials_lifetime", CLI_ACCEPT("it is for another universe") },

    { "job_max_vacate_time", 0, "JobMaxVacateTime", NULL, set_expression,
      "the cluster's `kill_grace` applies" },
    { "leave_in_queue", 0, "LeaveJobInQueue", NULL, set_expression,
      "a job that has ended is in condor_history" },
    { "kill_sig_timeout", CLI_IGNORE("the cluster's `kill_grace` applies") },
    { "remove_kill_sig", CLI_IGNORE("kill_sig applies") },
    { "hold_kill_sig", CLI_IGNORE("kill_sig applies") },
    { "copy_to_spool", CLI_IGNORE("the program is read when the job starts") },
    { "log_xml", CLI_IGNORE("the log is plain text") },
    { "dagman_log", CLI_IGNORE("`log` names the one event log") },
    { "max_transfer_input_mb", CLI_IGNORE("the cluster's `max_unpacked` applies") },
    { "max_transfer_output_mb", CLI_IGNORE("the cluster's `max_unpacked` applies") },
    { "retry_request_disk", CLI_IGNORE("a job that runs out of disk is held; use condor_qedit") },
    { "periodic_vacate", CLI_IGNORE("use periodic_hold with periodic_release") },
    { "skip_if_dataflow",
      CLI_IGNORE("the job runs even if its outputs are newer than its inputs") },
    { "noop_job_exit_signal", CLI_IGNORE("use noop_job_exit_code") },
    { "checkpoint_destination", CLI_IGNORE("the controller keeps a job's files between its runs") },
    { "mount_under_scratch", CLI_IGNORE("a job's TMPDIR is its own") },
    { "manifest", CLI_IGNORE("`berth show` says what a job was given") },
    { "manifest_dir", CLI_IGNORE("`berth show` says what a job was given") },
    { "container_service_names", CLI_IGNORE("a container has its node's network") },

    { "encrypt_execute_directory",
      CLI_REFUSE("ask an admin whether the nodes' scratch disks are encrypted") },
    { "transfer_plugins",
      CLI_REFUSE("berth runs no plug-ins; have the job fetch or send those files itself") },
    { "use_oauth_services", CLI_REFUSE("berth obtains no tokens; send yours with scitokens_file") },
    { "aws_access_key_id_file",
      CLI_REFUSE("berth signs no URLs; give an https URL that is signed already") },
    { "gs_access_key_id_file",
      CLI_REFUSE("berth signs no URLs; give an https URL that is signed already") },
    { "cron_minute", CLI_REFUSE(RECURRING) },
    { "cron_hour", CLI_REFUSE(RECURRING) },
    { "cron_day_of_month", CLI_REFUSE(RECURRING) },
    { "cron_month", CLI_REFUSE(RECURRING) },
    { "cron_day_of_week", CLI_REFUSE(RECURRING) },
    { "grid_resource", CLI_REFUSE("berth has no grid universe") },
    { 0 },
};
