/* What Podman and Apptainer share: they run as the job's owner, beneath the supervisor. */
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/state.h"
#include "node/linux/supervisor/container_runtime.h"

bool rootless_has_home(const struct account *owner)
{
    return !owner->throwaway && (file_exists(owner->home) || errno == EACCES);
}

static void copy_variables(struct strv *env, char *const *from, const char *const *prefixes)
{
    static const char *const proxies[] = { "http_proxy", "https_proxy", "no_proxy" };
    for (; from && *from; from++) {
        AUTO(free) char *name = xstrndup(*from, strcspn(*from, "="));
        bool wanted = false;
        for (size_t i = 0; i < COUNT_OF(proxies); i++)
            wanted = wanted || str_equal_nocase(name, proxies[i]);
        for (const char *const *prefix = prefixes; prefix && *prefix; prefix++)
            wanted = wanted || str_after(name, *prefix);
        if (wanted)
            env_set(env, name, "%s", str_after(*from + strlen(name), "=") ?: "");
    }
}

void rootless_environment(struct strv *env, const struct supervisor *self,
                          const char *const *prefixes)
{
    const struct account *owner = &self->owner;
    bool at_home = rootless_has_home(owner);
    copy_variables(env, environ, (const char *[]){ "CONTAINERS_CONF", NULL });
    copy_variables(env, self->launch.payload.environment.items, at_home ? prefixes : NULL);
    env_set(env, "PATH", "%s", getenv("PATH") ?: "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    env_set(env, "HOME", "%s", at_home ? owner->home : self->container->folder ?: "/");
    /* By these, process_kill_orphans() knows the runtime's processes for the job's. */
    env_set(env, "BERTH_SOCKET", "%s/" STATE_SOCKET, self->place->folder);
    env_set(env, "BERTH_JOB_ID", "%" PRId64, self->launch.job);
    env_set(env, "BERTH_ATTEMPT", "%" PRId64, self->launch.attempt.number);
}

struct process_plan rootless_plan(const struct supervisor *self, const struct strv *command,
                                  const struct strv *env)
{
    return (struct process_plan){
        .account = &self->owner,
        .group = self->launch.program.group,
        .folder = "/",
        .umask = 022,
        .command = command,
        .environment = env,
        .fds = { -1, -1, -1 },
        .cage = self->cage,
    };
}

/* A process's ids, one for each namespace that it is in, from that of /proc inwards. */
static void read_ids(pid_t pid, struct strv *ids)
{
    AUTO(buf) struct buf status = { 0 };
    file_read(format_label("/proc/%d/status", pid).text, MIB, &status, &(struct error){ 0 });
    char *line = status.data ? strstr(status.data, "\nNSpid:") : NULL;
    if (!line)
        return;
    line += strlen("\nNSpid:");
    line[strcspn(line, "\n")] = '\0';
    strv_split(ids, line, "\t");
}

void rootless_signal(struct supervisor *self, int signal)
{
    AUTO(strv) struct strv ours = { 0 };
    AUTO(vec) pid_list pids = { 0 };
    read_ids(getpid(), &ours);
    process_list_all(&pids);
    bool reached = false;
    VEC_EACH(pid, &pids) {
        AUTO(strv) struct strv ids = { 0 };
        read_ids(*pid, &ids);
        /* The namespace's first process is the runtime's, and would pass it on a second time. */
        if (ids.count > ours.count && !str_equal(ids.items[ours.count], "1"))
            reached = kill(*pid, signal) == 0 || reached;
    }
    /* The runtime is still setting up. */
    if (!reached && self->is_job && self->pid)
        kill(self->pid, signal);
}
