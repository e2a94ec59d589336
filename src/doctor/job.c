#include "doctor/job.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/draft.h"
#include "doctor/image.h"
#include "doctor/probe/account.h"
#include "doctor/worker.h"
#include "model/launch.h"

/* A container and a CUDA context each take seconds, and longer while many start at once. */
static const int64_t time_limit_s = 60;

static const struct probe_fault {
    const char *word, *remedy;
} faults[] = {
    { FAULT_NO_LIBRARY, "install the part of NVIDIA's driver that has libcuda.so.1 (libcuda1 on "
                        "Debian), and run `ldconfig`" },
    { FAULT_DRIVER, "see what `nvidia-smi` and `dmesg` say; run `nvidia-modprobe -u -c 0` as root; "
                    "after an upgrade of the driver, reboot" },
    { FAULT_WRONG_CARD, "jobs would use each other's cards: drain this node, and paste this report "
                        "into a bug" },
    { FAULT_WRONG_RESULT, "take the card out of service, and see what `nvidia-smi -q -d ECC` and "
                          "`dmesg` say" },
    { FAULT_LOST_MEMORY, "let no job with a GPU sleep here, and paste this report into a bug" },
    { FAULT_OWN_FILE, "add the cluster's users to the file's group, or give it mode 0666 by a udev "
                      "rule" },
    { FAULT_OTHER_FILE, REMEDY_REPORT },
    { FAULT_MEMORY, "see what `berth doctor` says of cgroups and swap" },
};

/* The last line of each kind in the probe's account. The members point into `text`. */
struct probe_account {
    struct buf text;
    const char *step, *cuda, *complaint;
    const struct probe_fault *fault;
    bool passed;
};

static void probe_account_cleanup(struct probe_account *account)
{
    buf_cleanup(&account->text);
}

char *probe_job_image_path(const struct trial_cluster *trial)
{
    return path_join(trial->folder, "probe.tar");
}

/* A job's files are named after its check, because they are made before the job has an id. */
static char *file_of(const struct probe_job *job, const struct trial_cluster *trial,
                     const char *kind)
{
    return xasprintf("%s/%s, %s.%s", trial->work, job->check->name, job->check->runtime ?: "plain",
                     kind);
}

/* Its user can write it, and cannot put anything else in its place for root to read. */
static int make_file(const struct trial_cluster *trial, const char *path, struct error *err)
{
    AUTO(fd) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || fchown(fd, trial->uid, (gid_t)-1) < 0)
        return fail_errno(err, "cannot make %s", path);
    return 0;
}

static void set_environment(struct draft *draft, const struct trial_cluster *trial)
{
    static const char *const personal[] = {
        "HOME", "USER", "LOGNAME", "SHELL", "XDG_CONFIG_HOME", "XDG_DATA_HOME"
    };
    struct strv *env = &draft->payload.environment;
    for (size_t i = 0; trial->uid != geteuid() && i < COUNT_OF(personal); i++)
        env_unset(env, personal[i]);
    draft->program.login_environment = true;
    /* The driver then really compiles the kernel, and keeps no copy in the user's home. */
    env_set(env, "CUDA_CACHE_DISABLE", "1");
}

static void set_request(struct request *request, const struct probe_job *job,
                        const struct trial_cluster *trial)
{
    request->cpus = 1;
    request->memory_bytes = job->memory_bytes;
    request->time_limit_s = time_limit_s;
    request->runtime = xstrdup(job->check->runtime);
    if (!job->card)
        return;
    request->gpus_milli = WHOLE_GPU;
    request->gpu_type = xstrdup(trial_type_of(trial, job->card).text);
}

int probe_job_submit(struct probe_job *job, struct trial_cluster *trial, struct error *err)
{
    AUTO(draft) struct draft draft = { 0 };
    struct program *program = &draft.program;
    TRY(draft_init(&draft, err));
    draft_set_folder(&draft, trial->work);
    set_environment(&draft, trial);
    set_request(&draft.request, job, trial);
    AUTO(free) char *account = file_of(job, trial, "account");
    AUTO(free) char *probe = system_installed_path("lib/berth-probe");
    program->output = file_of(job, trial, "output");
    program->image = job->check->runtime ? probe_job_image_path(trial) : NULL;
    ADD_WORDS(&program->command, program->image ? IMAGE_PROBE : probe, account);
    strv_add_all(&program->command, job->tests.items, job->tests.count);
    TRY(make_file(trial, account, err));
    TRY(make_file(trial, program->output, err));
    return draft_submit(&draft, &trial->api, &job->id, err);
}

int probe_job_read(struct trial_cluster *trial, int64_t id, struct job_view *view,
                   struct error *err)
{
    AUTO(json) json_t *json = NULL;
    TRY(worker_check(err));
    TRY(api_get(&trial->api, format_label("/jobs/%" PRId64, id).text, &json, err));
    job_view_cleanup(view);
    return record_read(&job_view_type, view, json, err);
}

static bool is_over(const struct job_view *view)
{
    enum reason reason = reason_named(view->reason);
    return view->ended_ms != NONE || reason == REASON_IMPOSSIBLE || reason == REASON_NODES_DOWN;
}

static int await_end(const struct probe_job *job, struct trial_cluster *trial, int64_t deadline_ms,
                     struct job_view *view, struct error *err)
{
    do
        TRY(probe_job_read(trial, job->id, view, err));
    while (!is_over(view) && worker_pause(deadline_ms));
    return 0;
}

static int read_account(const char *path, struct probe_account *account, struct error *err)
{
    TRY(file_read(path, MIB, &account->text, err));
    for (char *rest = account->text.data, *line; rest && (line = text_next_line(&rest));) {
        const char *word = strsep(&line, " ");
        if (str_equal(word, ACCOUNT_STEP))
            account->step = line;
        if (str_equal(word, ACCOUNT_CUDA))
            account->cuda = line;
        account->passed = str_equal(word, ACCOUNT_PASSED);
        for (size_t i = 0; line && i < COUNT_OF(faults); i++) {
            if (!str_equal(word, faults[i].word))
                continue;
            account->fault = &faults[i];
            account->complaint = line;
        }
    }
    return 0;
}

int probe_job_await_holding(const struct probe_job *job, struct trial_cluster *trial,
                            int64_t deadline_ms, bool *is_holding, struct error *err)
{
    AUTO(job_view) struct job_view view = { 0 };
    AUTO(free) char *path = file_of(job, trial, "account");
    do {
        AUTO(probe_account) struct probe_account account = { 0 };
        TRY(probe_job_read(trial, job->id, &view, err));
        TRY(read_account(path, &account, err));
        *is_holding = str_equal(account.step, STEP_HOLDING);
    } while (!*is_holding && !is_over(&view) && worker_pause(deadline_ms));
    return 0;
}

/* In a container, it is the runtime that brings the driver. */
static const char *remedy_for(const struct probe_fault *fault, const char *runtime)
{
    if (!runtime || !str_equal(fault->word, FAULT_NO_LIBRARY))
        return fault->remedy;
    return "see that `ldconfig -p` lists libcuda.so.1 in the same folder as libnvidia-ml.so.1, "
           "since the container is given the driver from there";
}

static void put_last_output(struct buf *out, const struct probe_job *job,
                            const struct trial_cluster *trial)
{
    AUTO(free) char *path = file_of(job, trial, "output");
    AUTO(buf) struct buf text = { 0 };
    if (file_read(path, MIB, &text, &(struct error){ 0 }) < 0 || !text.length)
        return;
    const char *all = str_trim(text.data), *newline = strrchr(all, '\n');
    buf_printf(out, "; its last output was: %.300s", newline ? newline + 1 : all);
}

/* Grades a job whose probe reached no verdict. */
static void grade_mishap(const struct probe_job *job, const struct trial_cluster *trial,
                         const struct job_view *view, const struct probe_account *account)
{
    if (view->started_ms == NONE && view->ended_ms == NONE)
        return check_grade(job->check, GRADE_FAILED, "mend the other failures, and test again",
                           "the job never started; its reason was '%s'", view->reason ?: "");
    AUTO(buf) struct buf finding = { 0 };
    buf_puts(&finding, view->ended_ms == NONE ? "the test's time ran out" : "the job ended");
    if (account->step)
        buf_printf(&finding, " while %s", account->step);
    else
        buf_puts(&finding, " before its program began");
    if (view->message)
        buf_printf(&finding, ": %s", view->message);
    else if (view->exit_code != NONE)
        buf_printf(&finding, ", with exit status %" PRId64, view->exit_code);
    put_last_output(&finding, job, trial);
    const char *remedy = "see what `berth doctor` says of runtimes, and that this one works alone";
    if (str_equal(view->user, "root"))
        remedy = "its jobs were root's: run this by sudo from your own account, or see that this "
                 "runtime works alone";
    if (account->step || !job->check->runtime)
        remedy = "see what `dmesg` says, and paste this report into a bug";
    check_grade(job->check, GRADE_FAILED, remedy, "%s", finding.data);
}

static bool went_as_planned(const struct probe_job *job, const struct job_view *view,
                            const struct probe_account *account)
{
    /* Without a step, it was the runtime that the limit killed. */
    if (job->overruns)
        return account->step && str_equal(view->outcome, OUTCOME_OUT_OF_MEMORY);
    return account->passed && str_equal(view->state, job_state_name(JOB_COMPLETED));
}

int probe_job_judge(struct probe_job *job, struct trial_cluster *trial,
                    struct doctor_report *report, int64_t deadline_ms, struct error *err)
{
    AUTO(job_view) struct job_view view = { 0 };
    AUTO(probe_account) struct probe_account account = { 0 };
    AUTO(free) char *path = file_of(job, trial, "account");
    TRY(await_end(job, trial, deadline_ms, &view, err));
    TRY(read_account(path, &account, err));
    struct doctor_check *check = job->check;
    if (view.started_ms != NONE && view.ended_ms != NONE)
        check->time_ms = view.ended_ms - view.started_ms;
    if (account.cuda)
        report_describe(report, "cuda", account.cuda);
    if (account.fault)
        check_grade(check, GRADE_FAILED, remedy_for(account.fault, check->runtime), "%s",
                    account.complaint);
    else if (went_as_planned(job, &view, &account))
        check_grade(check, job->grade, job->remedy, "%s", job->finding);
    else
        grade_mishap(job, trial, &view, &account);
    return 0;
}
