/* One attempt, in order: what it is given, the prolog, the job, the end of all its processes, the
 * epilog, the taking back of what it was given, and the result. */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "model/provider.h"
#include "node/gpu/job_gpus.h"
#include "node/linux/supervisor/attempt/bundle.h"
#include "node/linux/supervisor/attempt/job_files.h"
#include "node/linux/supervisor/attempt/live_log.h"
#include "node/linux/supervisor/attempt/login_profile.h"
#include "node/linux/supervisor/attempt/meter.h"
#include "node/linux/supervisor/attempt/output.h"
#include "node/linux/supervisor/attempt/pam_session.h"
#include "node/linux/supervisor/attempt/prolog.h"
#include "node/linux/supervisor/attempt/scratch.h"
#include "node/linux/supervisor/attempt/shared_log.h"
#include "node/linux/supervisor/container/container.h"
#include "node/linux/supervisor/session/app.h"
#include "node/linux/supervisor/sleep/sleep.h"
#include "node/linux/supervisor/slot.h"

static int write_script(struct supervisor *self, struct error *err)
{
    const char *script = self->launch.payload.script;
    self->script = xasprintf("%s/spool/%s" SPOOL_SCRIPT, self->place->folder, self->name);
    const char *name = path_name(self->script);
    if (slot_take_script(&self->owner, script, name))
        return 0;
    AUTO(fd) int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
    if (fd < 0 || fd_write_all(fd, script, strlen(script)) < 0 ||
        fchown(fd, self->owner.uid, (gid_t)-1) < 0)
        return fail_errno(err, "the node cannot write its spool");
    return 0;
}

static int make_cgroup(struct supervisor *self, struct error *err)
{
    const struct share *share = launch_share(&self->launch);
    AUTO(strv) struct strv own = { 0 }, others = { 0 };
    TRY(job_gpus_open(&self->launch, &self->gpus, err));
    job_gpus_files(self->gpus, &own, &others);
    struct job_cgroup_plan plan = { self->name,
                                    self->launch.user,
                                    share->cpus,
                                    share->memory_bytes,
                                    self->launch.max_processes,
                                    job_gpus_numa_node(self->gpus, share),
                                    &others,
                                    slot_take_cgroup(&self->owner) };
    return job_cgroup_new(&plan, &self->cgroup, err);
}

/* Returns `rc`. If that is an error, the attempt gets `outcome`, unless it has one already. */
static int failed_as(struct supervisor *self, const char *outcome, int rc, const struct error *err)
{
    if (rc < 0) {
        meter_check_memory(self);
        result_set_outcome(&self->result, outcome, err->message);
    }
    return rc;
}

static int do_nothing(void *context, struct error *err)
{
    return 0;
}

/* A job that is there for shells has no program whose start would find its folder missing. */
static int check_folder(struct supervisor *self, struct error *err)
{
    struct process_plan plan = { .account = &self->owner,
                                 .group = self->launch.program.group,
                                 .folder = self->folder,
                                 .fds = { -1, -1, -1 },
                                 .cgroup = self->cgroup,
                                 .work = do_nothing };
    return watch_run(self, &plan, err);
}

/* It runs nothing, and holds its share of the node for steps. */
static int hold_idle(struct supervisor *self, struct error *err)
{
    TRY(failed_as(self, OUTCOME_NODE_FAULT, watch_note_settings(self, err), err));
    if (program_has_image(&self->launch.program))
        TRY(container_open(self, &(struct process_plan){ 0 }, err));
    else if (self->launch.program.linger_s && self->launch.program.folder)
        TRY(check_folder(self, err));
    int rc = spool_note(self->name, "pid", format_label("%d", getpid()).text, err);
    TRY(failed_as(self, OUTCOME_NODE_FAULT, rc, err));
    meter_start(self);
    watch_idle(self);
    return 0;
}

static int run_job(struct supervisor *self, struct error *err)
{
    const struct launch *launch = &self->launch;
    const struct program *program = &launch->program;
    AUTO(strv) struct strv command = { 0 }, env = { 0 };
    if (program->idle)
        return hold_idle(self, err);
    if (launch->payload.script)
        TRY(failed_as(self, OUTCOME_NODE_FAULT, write_script(self, err), err));
    launch_put_command(&command, launch, self->script);
    TRY(failed_as(self, OUTCOME_NODE_FAULT, watch_note_settings(self, err), err));
    /* An account that cannot log in can still run jobs. */
    AUTO(free) char *warning = NULL;
    if (login_profile_read(self, self->cgroup, err) < 0)
        warning = xasprintf("the job lacks the variables of your login shell: %s", err->message);
    environment_for_job(&env, self);
    struct process_plan plan = {
        .account = &self->owner,
        .group = program->group,
        .folder = self->folder,
        .umask = launch_umask(launch),
        .command = &command,
        .environment = &env,
        .paths = { scratch_path(self, launch->input), scratch_path(self, launch->output),
                   scratch_path(self, launch->error) },
        .fds = { -1, -1, -1 },
        .append = launch_appends_output(launch),
        .makes_folders = dialect_of_job(launch)->makes_output_folders,
        .shared = { false, launch_shares_file(launch, program->output),
                    launch_shares_file(launch, program->error ?: program->output) },
        .moves_aside = { false, launch_names_new_file(launch, program->output ?: "%j"),
                         launch_names_new_file(launch, program->error) },
        .terminal = program->pty,
        .outlives_supervisor = sleep_allows_takeover(launch),
        .warning = warning,
        .fallback_tmpdir = self->scratch_root ? NULL : self->scratch,
        .limited = launch,
        .cgroup = self->cgroup,
        .fault = program->rules.hold_on_fault || program->rules.hold_if_unlaunched ? process_fault()
                                                                                   : NULL,
    };
    /* In a container, the process that starts here is not the job's. */
    const char *pid_variable = dialect_of_job(launch)->task_pid_variable;
    if (pid_variable && !program_has_image(program) && !program->app)
        process_plan_tell_pid(&plan, &env, pid_variable);
    shared_log_redirect(self, &plan);
    AUTO(fd) int live_log = live_log_start(self);
    /* A prolog or a PAM module may have just changed the owner's groups. */
    if (!launch->prolog_epilog.prolog && !launch->pam_service)
        account_recall_groups(&self->owner);
    if (program->app)
        TRY(app_prepare(self, &plan, err));
    if (program_has_image(program))
        TRY(container_open(self, &plan, err));
    watch_await_attach(self, plan.terminal);
    TRY(attachment_connect_streams(&self->attachment, &plan, err));
    if (program->app)
        TRY(app_begin(self, &plan, err));
    TRY(container_enter_job(self, &plan, err));
    meter_start(self);
    self->is_job = true;
    int status = watch_run(self, &plan, err);
    self->is_job = false;
    /* A scheduler that ends a pilot may signal each process in turn, and come to this one later. */
    if (status == 128 + SIGTERM && !self->result.outcome && getenv(PILOT_VARIABLE))
        watch_pause(self, 1000);
    if (status < 0 && plan.fault) {
        self->result.fault = xstrdup(plan.fault->part);
        self->result.fault_errno = plan.fault->number;
    }
    if (status >= 0 || self->start_error.length)
        self->result.exit_code = process_exit_code(self->status);
    if (status >= 0 && WIFSIGNALED(self->status))
        self->result.signal = WTERMSIG(self->status);
    TRY(status);
    return container_check(self->container, err);
}

/* Whether it has changed this process in no way that release() does not undo. */
static bool was_plain(const struct supervisor *self)
{
    const struct launch *launch = &self->launch;
    return str_equal(self->result.outcome, OUTCOME_EXITED) && !self->has_children &&
           !self->attachment.wanted && !launch->pam_service && !launch->program.app &&
           !program_has_image(&launch->program) && !scratch_is_home(launch);
}

/* Only a run of short jobs gains by that, and this supervisor is in one if it has had another. */
static bool is_worth_keeping(const struct supervisor *self)
{
    return self->is_in_a_run && was_plain(self) && !self->scratch_root &&
           clock_steady_ms() - self->deadlines.began_ms < SLOT_LONGEST_JOB_MS;
}

static void take_back(struct supervisor *self)
{
    self->finishing = true;
    container_remove(self);
    watch_end_stragglers(self);
    bool keeps = is_worth_keeping(self);
    struct job_cgroup *cgroup = TAKE(self->cgroup);
    if (!keeps || !slot_keep_cgroup(&self->owner, cgroup))
        job_cgroup_remove(cgroup);
    if (keeps && self->script)
        slot_keep_script(path_name(self->script));
    else
        slot_drop_script();
    pam_session_close(self);
    scratch_remove(self, keeps);
}

/* Gives the job its variables, its session, its cgroup and its files. */
static int equip(struct supervisor *self, struct error *err)
{
    TRY(dialect_prepare_launch(&self->launch, self->scratch, self->folder, err));
    dialect_locate_program(&self->launch, self->place->prefix);
    TRY(pam_session_open(self, err));
    TRY(make_cgroup(self, err));
    return bundle_receive(self, err);
}

static int prepare(struct supervisor *self, struct error *err)
{
    int rc = spool_read_launch(self->name, &self->launch, err);
    TRY(failed_as(self, OUTCOME_NOT_LAUNCHED, rc, err));
    deadlines_set_terms(&self->deadlines, deadline_terms_of(&self->launch));
    TRY(failed_as(self, OUTCOME_GPU_FAULT, job_gpus_confirm(&self->launch, err), err));
    rc = scratch_find_owner(self, err);
    TRY(failed_as(self, rc == -EUSERS ? OUTCOME_NODE_FAULT : OUTCOME_NOT_LAUNCHED, rc, err));
    TRY(failed_as(self, OUTCOME_NODE_FAULT, scratch_make(self, err), err));
    TRY(failed_as(self, OUTCOME_NODE_FAULT, job_files_write(self, err), err));
    TRY(failed_as(self, OUTCOME_NODE_FAULT, shared_log_prepare(self, err), err));
    return failed_as(self, OUTCOME_NOT_LAUNCHED, equip(self, err), err);
}

static int run_prolog_and_job(struct supervisor *self, struct error *err)
{
    TRY(prolog_run(self, err));
    return failed_as(self, OUTCOME_NOT_LAUNCHED, run_job(self, err), err);
}

static void run_all(struct supervisor *self)
{
    struct error err;
    bool prepared = prepare(self, &err) == 0;
    bool has_run = prepared && run_prolog_and_job(self, &err) == 0;
    meter_check_memory(self);
    result_set_outcome(&self->result, deadlines_exit_outcome(&self->deadlines), NULL);
    watch_end_stragglers(self);
    if (has_run)
        meter_finish(self);

    self->finishing = true;
    bool is_first_node = self->launch.position == 0;
    if (has_run && is_first_node)
        output_add_limit_notice(self);
    if (prepared)
        epilog_run(self);
    if (prepared && shared_log_deliver(self, &err) < 0)
        result_add_lost_files(&self->result, self->name, &err);
    if (prepared && is_first_node && scratch_is_home(&self->launch) &&
        bundle_send_results(self, &err) < 0)
        result_add_lost_files(&self->result, self->name, &err);
    take_back(self);
}

/* For an attempt whose first supervisor has died. */
static void sweep(struct supervisor *self, const struct progress *progress)
{
    struct error err;
    self->has_taken_over = true;
    /* Whatever fails here, as much is cleared away as can be found. */
    if (spool_read_launch(self->name, &self->launch, &err) == 0) {
        scratch_recall(self, progress->notes, &err);
        dialect_fill_launch(&self->launch, &err);
    }
    self->cgroup = job_cgroup_find(self->name);
    sleep_take_over(self, progress);
    result_set_abandoned(&self->result, &self->launch);
    if (launch_is_from_this_boot(&self->launch))
        process_kill_orphans(self->place, self->name);
    job_cgroup_signal(self->cgroup, SIGKILL);
    self->finishing = true;
    watch_end_stragglers(self);
    if (shared_log_deliver(self, &err) < 0)
        result_add_problem(&self->result, self->name, &err);
    self->unpacked_ns = json_get_int(progress->notes, "unpacked_ns");
    if (self->unpacked_ns && self->folder && bundle_send_results(self, &err) < 0)
        result_add_problem(&self->result, self->name, &err);
    take_back(self);
}

static void release(struct supervisor *self)
{
    spool_hold(NULL);
    watch_cleanup(self);
    job_gpus_free(self->gpus);
    free(self->meter);
    free(self->scratch_root);
    free(self->scratch);
    free(self->folder);
    free(self->script);
    for (size_t i = 0; i < COUNT_OF(self->collectors); i++)
        free(self->collectors[i]);
    strv_cleanup(&self->exports);
    strv_cleanup(&self->profile_settings);
    account_cleanup(&self->owner);
    launch_cleanup(&self->launch);
}

bool supervise(const struct place *place, const char *name, int control, int listener,
               bool is_in_a_run)
{
    static struct supervisor self;
    self = (struct supervisor){ place, name, .leads = true, .is_in_a_run = is_in_a_run };
    struct error err;
    AUTO(progress) struct progress progress = spool_progress(name);
    spool_hold(name);
    if (watch_init(&self, control, listener, &err) < 0 ||
        (!progress.started && spool_note(name, "started", SPOOL_STARTED, &err) < 0))
        return false;
    if (progress.started)
        sweep(&self, &progress);
    else
        run_all(&self);
    result_note(name, &self.result);
    watch_await_client(&self);
    if (!was_plain(&self))
        return false;
    release(&self);
    return true;
}
