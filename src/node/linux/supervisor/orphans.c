/* Finds those of a job's processes that no cgroup holds, and that do not descend from its
 * supervisor. Only their variables tell them from others. */
#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/state.h"
#include "node/linux/supervisor/proc.h"
#include "node/linux/supervisor/supervisor.h"

/* The longest wait, in all, for processes whose variables cannot be read. One may be stuck, and
 * have nothing to do with the job. */
static const int64_t patience_ms = 10000;

static bool carries(const char *pid, const struct strv *marks)
{
    AUTO(buf) struct buf env = { 0 };
    proc_read(pid, "environ", &env);
    size_t found = 0;
    for (size_t at = 0; at < env.length; at += strlen(env.data + at) + 1)
        found += strv_contains(marks, env.data + at);
    return found == marks->count;
}

/* In the midst of exec() or exit(), a process shows no variables, and may still hold a GPU. */
static bool is_in_transit(const char *pid)
{
    enum { STATE, FLAGS = 6, START_OF_CODE = 23, KERNEL_THREAD = 0x200000 };
    AUTO(strv) struct strv fields = { 0 };
    proc_read_stat(pid, &fields);
    return fields.count > START_OF_CODE && str_equal(fields.items[START_OF_CODE], "0") &&
           !str_equal(fields.items[STATE], "Z") &&
           !(strtoul(fields.items[FLAGS], NULL, 10) & KERNEL_THREAD);
}

static bool is_marked(const char *pid, const struct strv *marks, int64_t until_ms)
{
    if (carries(pid, marks))
        return true;
    while (is_in_transit(pid) && clock_steady_ms() < until_ms)
        clock_sleep_ms(1);
    return carries(pid, marks);
}

static bool kill_marked(const struct strv *marks, int64_t until_ms)
{
    AUTO(strv) struct strv entries = { 0 };
    bool any = false;
    folder_list("/proc", &entries);
    VEC_EACH(entry, &entries)
        if (**entry >= '1' && **entry <= '9' && is_marked(*entry, marks, until_ms))
            any = kill((pid_t)strtol(*entry, NULL, 10), SIGKILL) == 0 || any;
    return any;
}

static void put_marks(struct strv *marks, const struct place *place, const char *name)
{
    static const char *const variables[] = { "BERTH_JOB_ID", "BERTH_ATTEMPT", "BERTH_STEP" };
    AUTO(strv) struct strv numbers = { 0 };
    env_set(marks, "BERTH_SOCKET", "%s/" STATE_SOCKET, place->folder);
    strv_split(&numbers, name, ".");
    for (size_t i = 0; i < MIN(numbers.count, COUNT_OF(variables)); i++)
        env_set(marks, variables[i], "%s", numbers.items[i]);
}

void process_list_marked(const struct place *place, const char *name, uid_t owner, pid_list *pids)
{
    AUTO(strv) struct strv marks = { 0 }, entries = { 0 };
    put_marks(&marks, place, name);
    folder_list("/proc", &entries);
    VEC_EACH(entry, &entries) {
        pid_t pid = (pid_t)strtol(*entry, NULL, 10);
        uid_t uid;
        if (pid && proc_read_ids(pid, &uid, &(gid_t){ 0 }) && uid == owner &&
            carries(*entry, &marks))
            VEC_PUSH(pids, pid);
    }
}

void process_kill_orphans(const struct place *place, const char *name)
{
    AUTO(strv) struct strv marks = { 0 };
    put_marks(&marks, place, name);
    int64_t until_ms = clock_steady_ms() + patience_ms;
    /* A round misses the child of one that forks and exits meanwhile, so two must find none. */
    for (int empty_rounds = 0; empty_rounds < 2; clock_sleep_ms(10))
        empty_rounds = kill_marked(&marks, until_ms) ? 0 : empty_rounds + 1;
}
