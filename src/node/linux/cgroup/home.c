/* On v2 a cgroup hands controllers down only while it has no process of its own, and has only one
 * manager. So it must be delegated, and berth's processes, but nobody else's, step down to a leaf.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "net/scope.h"
#include "node/linux/cgroup/cgroup.h"

#define DAEMONS "berth-daemons"

/* A process that is being moved can fork, and leave a child behind. */
enum { MOVE_ROUNDS = 20 };

const char *cgroup_home_named(void)
{
    const char *named = getenv("BERTH_CGROUP");
    return named && *named ? named : NULL;
}

int cgroup_home_find(struct cgroups *home, struct error *err)
{
    const char *named = cgroup_home_named();
    if (named && (*named != '/' || strstr(named, "/.."))) {
        error_set(err, "BERTH_CGROUP is '%.200s', which is not a cgroup's full path", named);
        return fail_hint(err, -EINVAL, "give one as /proc/self/cgroup shows it");
    }
    TRY(cgroups_locate(named, home, err));
    if (!home->unified || !str_equal(path_name(home->path), DAEMONS))
        return 0;
    AUTO(free) char *parent = path_parent(home->path);
    cgroups_cleanup(home);
    return cgroups_locate(parent, home, err);
}

/* On v2, where this control is never dropped. */
static const char *folder_of(const struct cgroups *home)
{
    return home->folders[CONTROL_CPU_TIME];
}

/* The root of the whole machine may hold processes. That of a container may not. */
static bool is_root(const char *folder)
{
    AUTO(free) char *type = cgroup_read(folder, "cgroup.type");
    return !*type;
}

struct process {
    struct label name; /* empty once it has gone */
    pid_t parent;
};

static struct process process_of(pid_t pid)
{
    AUTO(free) char *text = cgroup_read(format_label("/proc/%d", pid).text, "stat");
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || strlen(close) < 5)
        return (struct process){ 0 };
    return (struct process){ format_label("%.*s", (int)(close - open - 1), open + 1),
                             (pid_t)strtol(close + 4, NULL, 10) };
}

/* One of berth's programs, or started by one that is among `neighbours`. */
static bool is_ours(pid_t pid, const pid_list *neighbours)
{
    /* As the kernel cuts them short. */
    static const char *const programs[] = { "berth", "berthd", "berth-node", "berth-superviso",
                                            "" };
    struct process process = process_of(pid);
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (str_equal(process.name.text, programs[i]))
            return true;
    VEC_EACH(neighbour, neighbours)
        if (*neighbour == process.parent)
            return is_ours(process.parent, neighbours);
    return false;
}

static int fail_undelegated(struct error *err, int code)
{
    return fail_hint(err, code,
                     "start the node from a login on a machine with systemd, or set BERTH_CGROUP "
                     "to a cgroup that is delegated to it");
}

static int list_own_processes(const char *folder, pid_list *pids, struct error *err)
{
    cgroup_list_pids(folder, false, pids);
    VEC_EACH(pid, pids) {
        if (is_ours(*pid, pids))
            continue;
        error_set(err, "the cgroup %s is shared with %s (pid %d), which is not berth's to move",
                  folder, process_of(*pid).name.text, *pid);
        return fail_undelegated(err, -EBUSY);
    }
    return 0;
}

/* Root can write anywhere, but systemd would undo it. */
static bool systemd_keeps(const char *folder)
{
    if (geteuid() != 0 || cgroup_home_named() || !file_exists("/run/systemd/system"))
        return false;
    for (AUTO(free) char *at = xstrdup(folder); !is_root(at);) {
        if (scope_is_delegated(at))
            return false;
        AUTO(free) char *child = at;
        at = path_parent(child);
    }
    return !is_root(folder);
}

static int check_writable(const char *folder, struct error *err)
{
    if (access(folder, W_OK) == 0)
        return 0;
    int code = error_negative(errno);
    AUTO(free) char *me = system_user_name(geteuid());
    if (code == -EACCES)
        error_set(err, "the cgroup %s is not delegated to %s", folder, me);
    else
        error_set(err, "the cgroup %s cannot be used: %s", folder, strerror(-code));
    return code;
}

static int check_v1(struct cgroups *home, struct error *err)
{
    int rc = 0;
    bool any = false;
    for (enum control control = CONTROL_COUNT; control-- > 0;) {
        int problem = home->folders[control] ? check_writable(home->folders[control], err) : 0;
        if (problem) {
            cgroups_drop(home, control);
            rc = problem;
        }
        any = any || home->folders[control];
    }
    if (any)
        return 0;
    return fail_hint(err, rc,
                     "start the node as root, or set BERTH_CGROUP to a cgroup that its user "
                     "owns in each hierarchy");
}

static int check_v2(struct cgroups *home, struct error *err)
{
    const char *folder = folder_of(home);
    int rc = check_writable(folder, err);
    if (rc == 0 && systemd_keeps(folder))
        rc = fail(err, -EPERM, "systemd has not delegated the cgroup %s", folder);
    if (rc < 0)
        return fail_undelegated(err, rc);
    AUTO(vec) pid_list pids = { 0 };
    if (!is_root(folder))
        TRY(list_own_processes(folder, &pids, err));
    AUTO(free) char *text = cgroup_read(folder, "cgroup.controllers");
    AUTO(strv) struct strv offered = { 0 };
    strv_split(&offered, text, " ");
    for (enum control control = 0; control < CONTROL_COUNT; control++)
        if (control_names[control].v2 && !strv_contains(&offered, control_names[control].v2))
            cgroups_drop(home, control);
    return 0;
}

int cgroup_home_check(struct cgroups *home, struct error *err)
{
    return home->unified ? check_v2(home, err) : check_v1(home, err);
}

static int move_own_processes(const char *from, const char *to, struct error *err)
{
    for (int round = 0; round < MOVE_ROUNDS; round++) {
        AUTO(vec) pid_list pids = { 0 };
        TRY(list_own_processes(from, &pids, err));
        if (!pids.count)
            return 0;
        if (mkdir(to, 0755) < 0 && errno != EEXIST)
            return fail_errno(err, "cannot make the cgroup %s", to);
        VEC_EACH(pid, &pids) {
            int rc = cgroup_write(to, "cgroup.procs", err, "%d", *pid);
            TRY(rc == -ESRCH ? 0 : rc);
        }
    }
    return fail(err, -EBUSY, "the cgroup %s does not empty", from);
}

int cgroup_home_open(const struct cgroups *home, struct error *err)
{
    AUTO(buf) struct buf wanted = { 0 };
    for (enum control control = 0; home->unified && control < CONTROL_COUNT; control++)
        if (home->folders[control] && control_names[control].v2)
            buf_printf(&wanted, "+%s ", control_names[control].v2);
    if (!wanted.length)
        return 0;
    const char *folder = folder_of(home);
    AUTO(free) char *leaf = path_join(folder, DAEMONS);
    if (!is_root(folder))
        TRY(move_own_processes(folder, leaf, err));
    return cgroup_write(folder, "cgroup.subtree_control", err, "%s", wanted.data);
}

static bool holds_another_node(const char *leaf)
{
    AUTO(vec) pid_list pids = { 0 };
    cgroup_list_pids(leaf, false, &pids);
    VEC_EACH(pid, &pids) {
        struct process process = process_of(*pid);
        if (str_equal(process.name.text, "berth-node") && *pid != getpid() &&
            process.parent != getpid())
            return true;
    }
    return false;
}

void cgroup_home_close(const struct cgroups *home)
{
    if (!home->unified)
        return;
    const char *folder = folder_of(home);
    AUTO(free) char *leaf = path_join(folder, DAEMONS);
    AUTO(strv) struct strv children = { 0 };
    cgroup_list_children(folder, &children);
    if (children.count != 1 || !str_equal(children.items[0], leaf) || holds_another_node(leaf))
        return;
    struct error err;
    if (cgroup_write(folder, "cgroup.subtree_control", &err, "-cpuset -memory -pids") == 0 &&
        move_own_processes(leaf, folder, &err) == 0)
        rmdir(leaf);
}
