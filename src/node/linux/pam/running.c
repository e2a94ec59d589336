#include "node/linux/pam/running.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/state.h"
#include "node/linux/cgroup/confinement.h"
#include "node/spool.h"

/* The launch and its notes as one object, or NULL. */
static json_t *read_attempt(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    /* The file names paths that root will write to, so it must not be anyone else's. */
    struct stat info;
    bool trusted = fstat(fileno(file), &info) == 0 && info.st_uid == geteuid();
    json_t *attempt = trusted ? json_object() : NULL;
    char *line = NULL;
    size_t room = 0;
    while (attempt && getline(&line, &room, file) > 0) {
        json_t *part = json_loads(line, 0, NULL);
        json_object_update(attempt, part);
        json_decref(part);
    }
    free(line);
    fclose(file);
    return attempt;
}

/* NULL unless the job is awake and its supervisor lives, which is when its FIFO has a reader. */
static json_t *read_supervised(const char *fifo)
{
    int control = open(fifo, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (control < 0)
        return NULL;
    close(control);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", (int)(strlen(fifo) - strlen(SPOOL_CONTROL)), fifo);
    /* The cards of a job that sleeps may be lent. */
    char asleep[PATH_MAX + sizeof SPOOL_ASLEEP];
    snprintf(asleep, sizeof asleep, "%s" SPOOL_ASLEEP, path);
    return access(asleep, F_OK) == 0 ? NULL : read_attempt(path);
}

/* A job under a throw-away id is not that of any account here, whatever its owner is called. */
static bool runs_for(const json_t *attempt, const char *user)
{
    const char *owner =
        json_string_value(json_object_get(json_object_get(attempt, "launch"), "user"));
    return owner && strcmp(owner, user) == 0 && json_object_get(attempt, "pid") &&
           !json_object_get(attempt, "result") && !json_object_get(attempt, "throwaway_id");
}

struct running_job running_job_find(const char *state, const char *user)
{
    struct running_job newest = { 0 };
    char pattern[PATH_MAX];
    glob_t fifos = { 0 };
    snprintf(pattern, sizeof pattern, "%s/" STATE_NODES "/*/spool/*" SPOOL_CONTROL, state);
    bool any = glob(pattern, GLOB_NOSORT, NULL, &fifos) == 0;
    for (size_t i = 0; any && i < fifos.gl_pathc; i++) {
        json_t *attempt = read_supervised(fifos.gl_pathv[i]);
        json_int_t id =
            json_integer_value(json_object_get(json_object_get(attempt, "launch"), "job"));
        if (id > newest.id && runs_for(attempt, user)) {
            json_decref(newest.cgroup);
            newest =
                (struct running_job){ id,
                                      json_incref(json_object_get(attempt, SPOOL_NOTE_CGROUP)) };
        }
        json_decref(attempt);
    }
    globfree(&fifos);
    return newest;
}

static int join(const char *folder, const char *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    int rc = write(fd, "0", 1) < 0 ? -1 : 0;
    close(fd);
    return rc;
}

int running_job_enter(const struct running_job *job)
{
    /* The hierarchy in which the node looks for a job's processes comes first, in case the others
     * fail. */
    static const char *const controls[] = { "cores", "memory", "processes", "devices", "cpu_time" };
    for (size_t i = 0; i < COUNT_OF(controls); i++) {
        const char *folder = json_string_value(json_object_get(job->cgroup, controls[i]));
        if (folder && join(folder, JOB_CGROUP_LEAF "/cgroup.procs") < 0 &&
            join(folder, "cgroup.procs") < 0)
            return -1;
    }
    return 0;
}
