/* A step that has an image of its own, in a job that has none.
 *
 * A second process, the keeper, opens the container and removes it, as a job's supervisor does with
 * the job's. It is no descendant of the watcher, so the watcher enters that container, and signals
 * and waits for its processes, just as it does in a job with an image. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/system.h"
#include "node/linux/scratch/disk.h"
#include "node/linux/supervisor/attempt/scratch.h"
#include "node/linux/supervisor/container/container.h"
#include "node/linux/supervisor/step/step.h"

#define FOLDER_NOTE "image_root"
/* From the keeper. Anything else says why there is no container. */
#define READY "ready"

/* The container, its kit and its notes go by the step's name. */
static struct supervisor as_keeper(const struct step_watcher *self, char *folder)
{
    struct supervisor keeper = self->job;
    keeper.name = self->name;
    keeper.scratch_root = folder;
    keeper.container = NULL;
    keeper.outer_cgroup = TAKE(keeper.cgroup);
    keeper.result = result_bare(NULL, NULL);
    keeper.control = -1;
    keeper.launch.program.idle = true;
    attachment_init(&keeper.attachment, -1);
    deadlines_set_terms(&keeper.deadlines,
                        (struct deadline_terms){ .time_limit_s = NONE,
                                                 .kill_grace_s = keeper.launch.kill_grace_s });
    return keeper;
}

static void clear_away(struct supervisor *keeper)
{
    struct error err;
    result_set_outcome(&keeper->result, OUTCOME_EXITED, NULL);
    keeper->finishing = true;
    container_remove(keeper);
    watch_end_stragglers(keeper);
    if (folder_remove(keeper->scratch_root, &err) < 0)
        log_line("step %s: %s", keeper->name, err.message);
}

/* It keeps the step's FIFO open, so the step has not ended until this has. */
static _Noreturn void keep(struct step_watcher *self, char *folder, int line)
{
    struct error err;
    struct supervisor keeper = as_keeper(self, folder);
    close(self->job.attachment.listener);
    close(self->job.attachment.client);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    keeper.control =
        fcntl(line, F_DUPFD_CLOEXEC, 0); /* if the watcher closes its end, a pull is broken off */
    int rc = container_open(&keeper, &(struct process_plan){ 0 }, &err);
    const char *word = rc == 0 ? READY : keeper.result.message ?: err.message;
    fd_write_all(line, word, strlen(word));
    fd_cleanup(&keeper.control);
    if (rc == 0)
        poll(&(struct pollfd){ line, POLLIN }, 1, -1);
    clear_away(&keeper);
    _exit(0);
}

static int make_folder(const struct step_watcher *self, char **ret, struct error *err)
{
    const struct supervisor *job = &self->job;
    const char *parent = scratch_disk_choose(job->launch.scratch, job->place->folder);
    *ret = xasprintf("%s/berth-%s-%.8s", parent, self->name, system_random_id().text);
    AUTO(buf) struct buf json = { 0 };
    json_put_text(&json, NULL, *ret);
    TRY(spool_note(self->name, FOLDER_NOTE, json.data, err));
    return mkdir(*ret, 0711) < 0 ? fail_errno(err, "cannot make the folder %s", *ret) : 0;
}

int step_image_open(struct step_watcher *self, struct error *err)
{
    struct supervisor *job = &self->job;
    AUTO(free) char *folder = NULL;
    int line[2], life[2];
    if (!job->scratch)
        return fail(err, -ENOENT, "the job has removed its TMPDIR, which a container needs");
    job->folder = step_find_folder(job);
    str_set(&job->launch.request.runtime, program_runtime_needed(&job->launch.program));
    TRY(make_folder(self, &folder, err));
    if (pipe2(line, O_CLOEXEC) < 0 || pipe2(life, O_CLOEXEC) < 0)
        return fail_errno(err, "cannot make a pipe");
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    pid_t between = fork();
    if (between == 0) {
        close(line[0]);
        if (fork() == 0)
            keep(self, folder, line[1]);
        _exit(0);
    }
    if (between > 0)
        waitpid(between, NULL, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    close(line[1]);
    close(life[1]);
    self->keeper_line = line[0];
    self->keeper_life = life[0];
    return 0;
}

int step_image_join(struct step_watcher *self, struct error *err)
{
    char word[4 * KIB] = "";
    if (read(self->keeper_line, word, sizeof word - 1) <= 0)
        return fail(err, -ECHILD, "the process that was to start its container has gone");
    if (!str_equal(word, READY))
        return fail(err, -EIO, "%.500s", word);
    AUTO(progress) struct progress progress = spool_progress(self->name);
    struct supervisor keeper = { self->job.place, self->name };
    container_join(&keeper, progress.notes);
    self->job.container = keeper.container;
    return 0;
}

/* For a keeper that was killed. */
static void sweep(struct step_watcher *self)
{
    struct supervisor *job = &self->job;
    AUTO(progress) struct progress own = spool_progress(self->name);
    AUTO(free) char *folder = json_dup_text(own.notes, FOLDER_NOTE);
    struct stat info;
    /* After a reboot has emptied it, anyone could have made a folder of that name. */
    if (!folder || lstat(folder, &info) < 0 || !S_ISDIR(info.st_mode) || info.st_uid != geteuid())
        return;
    if (!job->owner.name) {
        struct error ignored; /* as much is cleared away as can be found */
        AUTO(progress) struct progress jobs = spool_progress(job->name);
        if (spool_read_launch(job->name, &job->launch, &ignored) == 0)
            scratch_recall(job, jobs.notes, &ignored);
        str_set(&job->launch.program.image, "unknown");
    }
    struct supervisor keeper = as_keeper(self, folder);
    if (!job->owner.name)
        keeper.launch.program.image = NULL;
    clear_away(&keeper);
}

void step_image_close(struct step_watcher *self)
{
    fd_cleanup(&self->keeper_line);
    if (self->keeper_life >= 0)
        poll(&(struct pollfd){ self->keeper_life, POLLIN }, 1, -1);
    sweep(self);
}
