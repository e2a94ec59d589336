/* Making, signalling and removing a job's cgroup. It is noted in the spool before it is made, so
 * that it can be found after any crash, and wherever the node has moved to since. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "node/linux/cgroup/confinement.h"
#include "node/spool.h"

/* An empty cgroup stays busy for a moment after its last exit, or an SSH session has just come. */
static const int64_t removal_patience_ms = 10000;

DEFINE_CLEANUP(job_cgroup, struct job_cgroup *, job_cgroup_remove)

static char *describe_limits(const struct job_cgroup_plan *plan, const struct confinement *setup)
{
    struct buf text = { 0 };
    buf_printf(&text, "%" PRId64 " %" PRId64 " %s %s", plan->memory_bytes, plan->max_processes,
               setup->mems ?: "", setup->cpus ?: "");
    for (enum control control = 0; control < CONTROL_COUNT; control++) {
        buf_putc(&text, '\n');
        buf_puts(&text, setup->home.folders[control] ?: "");
    }
    if (plan->denied_files)
        strv_join(&text, plan->denied_files, "\n");
    return buf_take(&text);
}

static int note_in_spool(const struct cgroups *cgroups, const char *attempt, struct error *err)
{
    AUTO(buf) struct buf json = { 0 };
    record_put(&json, NULL, &cgroups_type, cgroups);
    return spool_note(attempt, SPOOL_NOTE_CGROUP, json.data, err);
}

int job_cgroup_new(const struct job_cgroup_plan *plan, struct job_cgroup **ret, struct error *err)
{
    AUTO(job_cgroup) struct job_cgroup *job = plan->kept;
    const struct confinement *setup;
    *ret = NULL;
    int rc = confinement_recall(&setup, err);
    if (rc < 0)
        return rc == -ENOENT ? 0 : rc;
    if (setup->problem)
        return fail(err, -EPERM, "its node cannot confine it: %s", setup->problem);

    AUTO(free) char *name = xasprintf("%s%s", setup->tag, plan->name);
    AUTO(free) char *limits = describe_limits(plan, setup);
    AUTO(cgroups) struct cgroups cgroups = cgroups_beneath(&setup->home, name);
    if (!plan->denied_files || !plan->denied_files->count)
        cgroups_drop(&cgroups, CONTROL_DEVICES);
    TRY(note_in_spool(&cgroups, plan->name, err));
    bool is_reused = job && str_equal(job->limits, limits) && job_cgroup_reset(job) &&
                     job_cgroup_take_cores(job, name, setup, plan, err) == 0;
    if (!is_reused) {
        job_cgroup_remove(job);
        job = NEW(struct job_cgroup);
        *job = (struct job_cgroup){ .memory_limit_bytes = plan->memory_bytes,
                                    .holds_devices = setup->home.folders[CONTROL_DEVICES],
                                    .alarm = -1,
                                    .limits = TAKE(limits) };
    }
    cgroups_cleanup(&job->cgroups);
    job->cgroups = cgroups;
    cgroups = (struct cgroups){ 0 };
    job->cpus = plan->cpus;
    job->numa_node = plan->numa_node;
    if (!is_reused) {
        rc = job_cgroup_build(&job->cgroups, setup, plan, err);
        if (rc < 0)
            return fail_wrap(err, rc, "its node cannot confine it");
        job_cgroup_open_alarm(job);
    }
    *ret = TAKE(job);
    return 0;
}

struct job_cgroup *job_cgroup_find(const char *name)
{
    AUTO(progress) struct progress progress = spool_progress(name);
    if (!json_has(progress.notes, SPOOL_NOTE_CGROUP))
        return NULL;
    struct job_cgroup *job = NEW(struct job_cgroup);
    /* A supervisor wrote the note. If it is damaged, what can be read of it is all there is to go
     * by. */
    record_read(&cgroups_type, &job->cgroups, json_object_get(progress.notes, SPOOL_NOTE_CGROUP),
                &(struct error){ 0 });
    job->memory_limit_bytes = UNLIMITED;
    /* A job that is denied no card has no such cgroup, and its cards have the node's numbers. */
    job->holds_devices = job->cgroups.folders[CONTROL_DEVICES];
    job->alarm = -1;
    return job;
}

static bool remove_cgroups(const struct cgroups *cgroups)
{
    bool gone = true;
    for (enum control control = 0; control < CONTROL_COUNT; control++)
        if (cgroups_distinct(cgroups, control))
            gone = cgroup_remove(cgroups->folders[control]) && gone;
    VEC_EACH(other, &cgroups->others)
        gone = cgroup_remove(*other) && gone;
    return gone;
}

void job_cgroup_remove(struct job_cgroup *job)
{
    if (!job)
        return;
    fd_cleanup(&job->alarm);
    job_cgroup_close_files(job);
    for (int64_t pause_ms = 1; !remove_cgroups(&job->cgroups); pause_ms *= 2) {
        if (pause_ms > removal_patience_ms / 2) {
            log_line("the cgroup %s is still in use, and is left behind", job->cgroups.path);
            break;
        }
        job_cgroup_signal(job, SIGKILL);
        clock_sleep_ms(pause_ms);
    }
    cgroups_cleanup(&job->cgroups);
    free(job->limits);
    free(job);
}

/* fork() has the child write to several pages of the C library, and each is then copied. */
static pid_t fork_bare(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, NULL);
}

/* To move a process on v2, the kernel takes a lock that takes milliseconds to get. Since Linux 5.7
 * it can start one inside instead. The C library has no function for that. */
static pid_t fork_into_v2(const struct job_cgroup *job, bool *is_inside)
{
    enum { CLONE3 = 435 }; /* on every processor */
    static const uint64_t into_cgroup = UINT64_C(1) << 33;
    int cgroup = job_cgroup_file(job, CONTROL_CPU_TIME, ".", O_PATH);
    struct {
        uint64_t flags, unused[3], exit_signal, more_unused[5], cgroup;
    } arguments = { into_cgroup, .exit_signal = SIGCHLD, .cgroup = cgroup };
    bool may_try = cgroup >= 0 && faccessat(cgroup, JOB_CGROUP_LEAF, F_OK, 0) < 0;
    pid_t pid = may_try ? (pid_t)syscall(CLONE3, &arguments, sizeof arguments) : -1;
    *is_inside = pid >= 0;
    return pid >= 0 ? pid : fork_bare();
}

static pid_t fork_into_v1(const struct job_cgroup *job, bool *is_inside)
{
    int entrances[CONTROL_COUNT], count = 0;
    for (enum control control = 0; control < CONTROL_COUNT; control++)
        if (cgroups_distinct(&job->cgroups, control))
            entrances[count++] = job_cgroup_file(job, control, "tasks", O_WRONLY);
    pid_t pid = fork_bare();
    *is_inside = true;
    for (int i = 0; pid == 0 && i < count; i++)
        *is_inside = *is_inside && write(entrances[i], "0", 1) == 1;
    return pid;
}

pid_t job_cgroup_fork(const struct job_cgroup *job, bool *is_inside)
{
    *is_inside = !job;
    if (!job)
        return fork_bare();
    return job->cgroups.unified ? fork_into_v2(job, is_inside) : fork_into_v1(job, is_inside);
}

int job_cgroup_enter(const struct job_cgroup *job, struct error *err)
{
    for (enum control control = 0; job && control < CONTROL_COUNT; control++) {
        const char *folder = cgroups_distinct(&job->cgroups, control);
        if (!folder)
            continue;
        /* A thread that moves itself spares the kernel a lock that takes milliseconds to get. */
        if (!job->cgroups.unified)
            TRY(cgroup_write(folder, "tasks", err, "0"));
        else if (cgroup_write(folder, JOB_CGROUP_LEAF "/cgroup.procs", err, "0") < 0)
            TRY(cgroup_write(folder, "cgroup.procs", err, "0"));
    }
    return 0;
}

/* One folder that holds all its processes. systemd moves processes about in the hierarchies that it
 * manages on v1, and cpuset, which comes first, is not among those. */
static const char *main_folder(const struct job_cgroup *job)
{
    for (enum control control = 0; job && control < CONTROL_COUNT; control++)
        if (job->cgroups.folders[control])
            return job->cgroups.folders[control];
    return NULL;
}

static void signal_each(const char *folder, int signal)
{
    AUTO(vec) pid_list pids = { 0 };
    cgroup_list_pids(folder, true, &pids);
    VEC_EACH(pid, &pids)
        kill(*pid, signal);
}

/* Without v2's cgroup.kill, forks are refused meanwhile, so that a flood cannot outrun us. */
static void kill_all(const struct job_cgroup *job)
{
    struct error err;
    if (job->cgroups.unified && cgroup_write(main_folder(job), "cgroup.kill", &err, "1") == 0)
        return;
    const char *counter = job->cgroups.folders[CONTROL_PROCESSES];
    AUTO(free) char *limit = cgroup_read(counter, "pids.max");
    if (*limit)
        cgroup_write(counter, "pids.max", &err, "0");
    signal_each(main_folder(job), SIGKILL);
    if (*limit)
        cgroup_write(counter, "pids.max", &err, "%s", limit);
}

void job_cgroup_signal(const struct job_cgroup *job, int signal)
{
    if (!main_folder(job))
        return;
    if (signal == SIGKILL)
        kill_all(job);
    else
        signal_each(main_folder(job), signal);
}

bool job_cgroup_list_pids(const struct job_cgroup *job, pid_list *pids)
{
    if (main_folder(job))
        cgroup_list_pids(main_folder(job), true, pids);
    return main_folder(job);
}

bool job_cgroup_is_empty(const struct job_cgroup *job)
{
    AUTO(vec) pid_list pids = { 0 };
    job_cgroup_list_pids(job, &pids);
    return !pids.count;
}

bool job_cgroup_holds_devices(const struct job_cgroup *job)
{
    return job && job->holds_devices;
}

const char *job_cgroup_as_parent(const struct job_cgroup *job)
{
    if (!job)
        return NULL;
    if (!job->cgroups.unified)
        return job->cgroups.path;
    /* The job's processes move to a leaf only when that is needed, because programs such as Java
     * look for their limits in their own cgroup alone. */
    AUTO(free) char *leaf = path_join(main_folder(job), JOB_CGROUP_LEAF);
    if (mkdir(leaf, 0755) < 0 && errno != EEXIST)
        return NULL;
    AUTO(vec) pid_list pids = { 0 };
    cgroup_list_pids(main_folder(job), false, &pids);
    /* This fails only for a process that has ended meanwhile. */
    VEC_EACH(pid, &pids)
        cgroup_write(leaf, "cgroup.procs", &(struct error){ 0 }, "%d", *pid);
    return job->cgroups.path;
}
