/* What Podman and Apptainer share: they run as the job's owner, beneath the supervisor. */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/state.h"
#include "node/linux/supervisor/container/runtime.h"

bool rootless_has_home(const struct account *owner)
{
    return !owner->throwaway && (file_exists(owner->home) || errno == EACCES);
}

void rootless_copy_variables(struct strv *env, char *const *from, const char *const *prefixes)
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
    rootless_copy_variables(env, environ, (const char *[]){ "CONTAINERS_CONF", NULL });
    rootless_copy_variables(env, self->launch.payload.environment.items, at_home ? prefixes : NULL);
    env_set(env, "PATH", "%s", getenv("PATH") ?: "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    const char *spare = self->container ? self->container->folder : self->scratch;
    const char *home = at_home ? owner->home : spare;
    env_set(env, "HOME", "%s", home ?: "/");
    /* By these, process_kill_orphans() knows the runtime's processes for the job's. */
    env_set(env, "BERTH_SOCKET", "%s/" STATE_SOCKET, self->place->folder);
    env_set(env, "BERTH_JOB_ID", "%" PRId64, self->launch.job);
    env_set(env, "BERTH_ATTEMPT", "%" PRId64, self->launch.attempt.number);
}

const struct job_cgroup *rootless_cgroup(const struct supervisor *self)
{
    return self->cgroup ?: self->outer_cgroup;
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
        .cgroup = rootless_cgroup(self),
    };
}

/* The option is a line of CSV, so a path may hold commas and quotes. */
static void put_field(struct buf *out, const char *key, const char *path)
{
    const char *quote = strpbrk(path, ",\"\n") ? "\"" : "";
    buf_printf(out, ",%s%s=", quote, key);
    for (; *path; path++) {
        if (*path == '"')
            buf_putc(out, '"');
        buf_putc(out, *path);
    }
    buf_puts(out, quote);
}

static void add_options(struct strv *command, const mount_list *mounts)
{
    VEC_EACH(mount, mounts) {
        AUTO(buf) struct buf option = { 0 };
        buf_puts(&option, "--mount=type=bind");
        put_field(&option, "source", mount->source);
        put_field(&option, "destination", mount->target);
        buf_puts(&option, mount->read_only ? ",ro" : "");
        strv_add(command, option.data);
    }
}

static struct mount *find_target(const mount_list *mounts, const char *target)
{
    VEC_EACH(mount, mounts)
        if (str_equal(mount->target, target))
            return mount;
    return NULL;
}

/* A folder is mounted before those inside it. */
static int compare_targets(const void *a, const void *b)
{
    return strcmp(((const struct mount *)a)->target, ((const struct mount *)b)->target);
}

/* The runtime acts as her, so mounts may lie inside each other, wherever she likes. */
void rootless_add_mounts(struct strv *command, struct supervisor *self)
{
    struct container *container = self->container;
    mount_list *mounts = &container->mounts;
    mount_list_cleanup(mounts);
    VEC_EACH(surveyed, &container->survey.mounts) {
        const struct mount *wanted = &surveyed->mount;
        struct mount *earlier = find_target(mounts, wanted->target);
        if (str_equal(wanted->target, "/") || (earlier && surveyed->wanted_by != WANTED_BY_JOB))
            continue;
        if (earlier) {
            str_set(&earlier->source, wanted->source);
            earlier->read_only = wanted->read_only;
        } else {
            mount_list_push(mounts, wanted->source, wanted->target, wanted->read_only);
        }
    }
    VEC_SORT(mounts, compare_targets);
    add_options(command, mounts);
    add_options(command, &container->driver);
    container->start_folder = self->folder;
}
