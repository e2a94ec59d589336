#include "node/linux/supervisor/sleep/job_processes.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "node/linux/supervisor/proc.h"
#include "node/linux/supervisor/step/step.h"

/* One that is in a long system call stops only afterwards, but before it runs any of its code. */
static const int64_t stop_patience_ms = 200;
/* Each round catches what was forked during the last. */
enum { MOST_ROUNDS = 100 };

bool pid_list_has(const pid_list *pids, pid_t pid)
{
    VEC_EACH(each, pids)
        if (*each == pid)
            return true;
    return false;
}

/* As `ps` shows it, or 'X' if there is no such process. */
static char state_of(pid_t pid)
{
    AUTO(strv) struct strv fields = { 0 };
    proc_read_stat(format_label("%d", pid).text, &fields);
    return fields.count ? fields.items[0][0] : (char)'X';
}

bool process_is_alive(pid_t pid)
{
    return !strchr("XZ", state_of(pid));
}

bool process_is_stopped(pid_t pid)
{
    return strchr("Tt", state_of(pid));
}

struct label process_describe(pid_t pid)
{
    AUTO(buf) struct buf name = { 0 };
    proc_read(format_label("%d", pid).text, "comm", &name);
    /* A process chooses its own name, and the kernel may cut that in mid-character. */
    for (size_t i = 0; i < name.length; i++)
        if ((unsigned char)name.data[i] < ' ' || (unsigned char)name.data[i] > '~')
            name.data[i] = ' ';
    return format_label("process %d (%s)", pid, name.length ? str_trim(name.data) : "ended");
}

/* Shells and SSH connections have watchers of their own, and so do not descend from the supervisor.
 * Nor does anything, once a supervisor has been replaced. */
static void list_without_cgroup(const struct supervisor *self, pid_list *pids)
{
    AUTO(vec) pid_list ancestors = { 0 }, marked = { 0 }, roots = { 0 };
    VEC_PUSH(&ancestors, getsid(0)); /* the supervisor, also as its worker sees it */
    steps_list_watchers(self->name, &ancestors);
    VEC_EACH(pid, &self->inherited) {
        VEC_PUSH(&ancestors, *pid);
        VEC_PUSH(pids, *pid);
    }
    descendants_list_all(&ancestors, pids);
    process_list_marked(self->place, self->name, self->owner.uid, &marked);
    VEC_EACH(pid, &marked) {
        if (pid_list_has(pids, *pid))
            continue;
        VEC_PUSH(pids, *pid);
        if (!pid_list_has(&marked, (pid_t)proc_read_number(*pid, PROC_PARENT)))
            VEC_PUSH(&roots, *pid);
    }
    if (roots.count)
        descendants_list_all(&roots, pids);
}

struct birth {
    int64_t ticks;
    pid_t pid;
};

static int compare_births(const void *a, const void *b)
{
    const struct birth *x = a, *y = b;
    return COMPARE(x->ticks, y->ticks) ?: COMPARE(x->pid, y->pid);
}

void job_processes_list(const struct supervisor *self, pid_list *pids)
{
    AUTO(vec) pid_list found = { 0 };
    AUTO(vec) VEC(struct birth) births = { 0 };
    if (!job_cgroup_list_pids(self->cgroup, &found))
        list_without_cgroup(self, &found);
    job_cgroup_list_pids(self->container_cgroup, &found);
    /* A program that has only just been started may not have entered its cgroup yet. */
    if (self->is_job && self->pid)
        VEC_PUSH(&found, self->pid);
    VEC_EACH(pid, &found)
        if (*pid != getpid() && process_is_alive(*pid))
            VEC_PUSH(&births, (struct birth){ proc_read_number(*pid, PROC_START_TICKS), *pid });
    VEC_SORT(&births, compare_births);
    VEC_EACH(birth, &births)
        if (birth == births.items || birth->pid != birth[-1].pid)
            VEC_PUSH(pids, birth->pid);
}

void job_processes_signal(const struct supervisor *self, int signal)
{
    AUTO(vec) pid_list pids = { 0 };
    job_processes_list(self, &pids);
    VEC_EACH(pid, &pids)
        kill(*pid, signal);
}

static void stop(pid_t pid)
{
    kill(pid, SIGSTOP);
    int64_t until_ms = clock_steady_ms() + stop_patience_ms;
    while (!strchr("TtXZ", state_of(pid)) && clock_steady_ms() < until_ms)
        usleep(200);
}

void job_processes_freeze(const struct supervisor *self)
{
    AUTO(vec) pid_list signalled = { 0 };
    for (size_t round = 0, before = SIZE_MAX; round < MOST_ROUNDS && signalled.count != before;
         round++) {
        AUTO(vec) pid_list pids = { 0 };
        job_processes_list(self, &pids);
        before = signalled.count;
        VEC_EACH(pid, &pids) {
            if (pid_list_has(&signalled, *pid))
                continue;
            stop(*pid);
            VEC_PUSH(&signalled, *pid);
        }
    }
}

void job_processes_thaw(const struct supervisor *self, const pid_list *stopped_before)
{
    AUTO(vec) pid_list pids = { 0 };
    job_processes_list(self, &pids);
    for (size_t i = pids.count; i-- > 0;)
        if (!pid_list_has(stopped_before, pids.items[i]))
            kill(pids.items[i], SIGCONT);
}
