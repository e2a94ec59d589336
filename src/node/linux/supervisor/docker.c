/* A job's container in Docker. The job's process is Docker's client, which runs as the node, with
 * the node's environment, and only carries the streams and the exit status. */
#include "node/linux/supervisor/docker.h"

#include <inttypes.h>
#include <linux/securebits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "node/linux/runtimes.h"

/* A minute in all, which outlasts a restart of the daemon. */
static const int removal_tries = 120;
static const int64_t removal_pause_ms = 500;

/* There is always a sequence that makes the client let go. Nobody types this one. */
#define DETACH_KEYS "ctrl-^,ctrl-_,ctrl-^,ctrl-_,ctrl-],ctrl-^"

static bool suits(const struct account *owner)
{
    return true;
}

static bool is_mounted_whole(const struct docker_owner *owner)
{
    VEC_EACH(mount, &owner->mounts)
        if (str_equal(mount->target, owner->folder))
            return true;
    return str_equal(owner->folder, "/");
}

/* Docker would make and enter a working folder as root, so the image's shell enters it, as her. */
static int put_command(struct buf *out, const struct process_plan *job, const json_t *image,
                       const struct docker_owner *owner, bool has_shell, struct error *err)
{
    AUTO(strv) struct strv words = { 0 };
    if (has_shell) {
        ADD_WORDS(&words, "/bin/sh", "-c", "umask \"$1\" && cd \"$2\" && shift 2 && exec \"$@\"",
                  "sh", format_label("%04o", job->umask).text, owner->folder);
    } else if (!is_mounted_whole(owner)) {
        return fail(err, -ENOEXEC, "its image has no /bin/sh, which Docker needs to enter %s",
                    owner->folder);
    }
    size_t preamble = words.count;
    strv_add_all(&words, job->command->items, job->command->count);
    if (!job->command->count) {
        json_read_list(json_object_get(json_object_get(image, "Config"), "Entrypoint"), &words);
        json_read_list(json_object_get(json_object_get(image, "Config"), "Cmd"), &words);
    }
    if (words.count == preamble)
        return fail(err, -ENOEXEC, "neither it nor its image has a command");
    json_put_list(out, "Entrypoint", &words);
    json_put_text(out, "WorkingDir", has_shell ? "/" : owner->folder);
    return 0;
}

static void put_variables(struct buf *out, struct strv *variables)
{
    /* Docker's init then passes a signal to the command's children too. */
    env_set(variables, "TINI_KILL_PROCESS_GROUP", "1");
    json_open(out, "Env", '[');
    VEC_EACH(entry, variables)
        if (utf8_valid_prefix(*entry, strlen(*entry)) == strlen(*entry))
            json_put_text(out, NULL, *entry);
    json_close(out, ']');
}

static void put_mounts(struct buf *out, const mount_list *mounts)
{
    json_open(out, "Mounts", '[');
    VEC_EACH(mount, mounts) {
        json_open(out, NULL, '{');
        json_put_text(out, "Type", "bind");
        json_put_text(out, "Source", mount->source);
        json_put_text(out, "Target", mount->target);
        json_put_bool(out, "ReadOnly", mount->read_only);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void put_gpus(struct buf *out, const struct container *container)
{
    json_open(out, "Devices", '[');
    VEC_EACH(device, &container->devices) {
        json_open(out, NULL, '{');
        json_put_text(out, "PathOnHost", *device);
        json_put_text(out, "PathInContainer", *device);
        json_put_text(out, "CgroupPermissions", "rw");
        json_close(out, '}');
    }
    json_close(out, ']');
    if (!container->nvidia_uuids.count || !runtimes_has_nvidia_hook())
        return;
    json_open(out, "DeviceRequests", '[');
    json_open(out, NULL, '{');
    json_put_list(out, "DeviceIDs", &container->nvidia_uuids);
    json_put_raw(out, "Capabilities", "[[\"gpu\"]]");
    json_close(out, '}');
    json_close(out, ']');
}

/* Where systemd manages Docker's cgroups, a container cannot lie beneath the cage; and a relative
 * path leads there only from some daemons. Docker then applies limits of the same size. */
static int put_limits(struct buf *out, const struct supervisor *self, struct error *err)
{
    const struct share *share = self->launch.attempt.shares.items;
    json_put_int(out, "ShmSize", share->memory_bytes);
    if (!self->cage)
        return 0;
    AUTO(json) json_t *daemon = NULL;
    TRY(docker_get("/info", &daemon, err));
    bool plain = str_equal(json_get_string(daemon, "CgroupDriver"), "cgroupfs");
    const char *parent = plain ? cage_as_parent(self->cage) : NULL;
    if (parent)
        json_put_text(out, "CgroupParent", parent);
    if (parent && *parent == '/')
        return 0;
    json_put_int(out, "Memory", share->memory_bytes);
    json_put_int(out, "MemorySwap", share->memory_bytes);
    if (json_get_bool(daemon, "CpuCfsQuota"))
        json_put_int(out, "NanoCpus", MIN(share->cpus, json_get_int(daemon, "NCPU")) * 1000000000);
    if (self->launch.max_processes > 0)
        json_put_int(out, "PidsLimit", self->launch.max_processes);
    return 0;
}

static int put_host_settings(struct buf *out, const struct supervisor *self,
                             const struct docker_owner *owner, struct error *err)
{
    json_open(out, "HostConfig", '{');
    json_put_list(out, "GroupAdd", &owner->groups);
    json_put_raw(out, "CapDrop", "[\"ALL\"]");
    json_put_raw(out, "SecurityOpt", "[\"no-new-privileges\",\"label=disable\"]");
    /* Her id must mean the same inside, even if the daemon shifts those of other containers. */
    json_put_text(out, "UsernsMode", "host");
    json_put_text(out, "NetworkMode", "host");
    json_put_bool(out, "Init", true);
    json_put_raw(out, "LogConfig", "{\"Type\":\"none\"}");
    put_mounts(out, &owner->mounts);
    put_gpus(out, self->container);
    TRY(put_limits(out, self, err));
    json_close(out, '}');
    return 0;
}

static int create(struct supervisor *self, const struct process_plan *job, struct error *err)
{
    static const char *const streams[] = { "AttachStdin", "AttachStdout", "AttachStderr",
                                           "OpenStdin", "StdinOnce" };
    struct container *container = self->container;
    AUTO(docker_owner) struct docker_owner owner = { 0 };
    AUTO(json) json_t *image = NULL;
    bool has_shell;
    TRY(docker_survey(self, &owner, err));
    TRY(docker_get_image(self, &image, err));
    TRY(docker_vet(self, image, &owner, &has_shell, err));

    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    /* By id, which is what was vetted, whatever its name has come to mean. */
    json_put_text(&json, "Image", json_get_string(image, "Id"));
    json_put_text(&json, "User", format_label("%u:%" PRId64, self->owner.uid, owner.gid).text);
    json_put_raw(&json, "Healthcheck", "{\"Test\":[\"NONE\"]}");
    json_put_bool(&json, "Tty", job->terminal);
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        json_put_bool(&json, streams[i], true);
    put_variables(&json, &container->variables);
    TRY(put_command(&json, job, image, &owner, has_shell, err));
    TRY(put_host_settings(&json, self, &owner, err));
    json_close(&json, '}');
    AUTO(free) char *request = xasprintf("POST /containers/create?name=%s", container->name.text);
    return docker_call(request, json.data, NULL, err);
}

/* In the job's process. */
static int become_client(void *context, struct error *err)
{
    const struct container *container = context;
    for (int stream = 0; stream < 3; stream++)
        if (container->streams[stream] >= 0 && dup2(container->streams[stream], stream) < 0)
            return fail_errno(err, "cannot set up its streams");
    /* It needs only to own the socket. With capabilities, it would write past her quota. */
    if (geteuid() == 0 && prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED) < 0)
        return fail_errno(err, "cannot give up root's capabilities");
    execve(container->program, container->command.items, container->environment.items);
    return fail_errno(err, "cannot run %s", container->program);
}

static int prepare(struct supervisor *self, struct process_plan *plan, struct error *err)
{
    struct container *container = self->container;
    if (plan->before)
        return fail(err, -ENOTSUP,
                    "Docker cannot keep a port private to a session; Podman and Apptainer can");
    TRY(create(self, plan, err));
    TRY(docker_open_streams(self, plan, container->streams, err));
    docker_begin(container, &container->command, &container->environment);
    ADD_WORDS(&container->command, "start", "--attach", "--interactive",
              "--detach-keys=" DETACH_KEYS, container->name.text);
    /* The node opens none of her paths, and a stream that has a path gets no pipe. */
    for (int stream = 0; stream < 3; stream++)
        plan->paths[stream] = plan->paths[stream] ? "/dev/null" : NULL;
    /* As for a throw-away id, no name or groups are looked up. */
    static struct account node;
    node = (struct account){ .uid = geteuid(), .gid = getegid(), .throwaway = true };
    plan->account = &node;
    plan->group = NULL;
    plan->folder = "/";
    plan->cage = NULL;
    plan->work = become_client;
    plan->context = container;
    return 0;
}

static int check(struct supervisor *self, int status, struct error *err)
{
    AUTO(free) char *path = xasprintf("/containers/%s/json", self->container->name.text);
    AUTO(json) json_t *found = NULL;
    TRY(docker_get(path, &found, err));
    const json_t *state = json_object_get(found, "State");
    const char *problem = json_get_string(state, "Error") ?: "";
    if (json_get_bool(state, "OOMKilled"))
        watch_set_outcome(
            self, OUTCOME_OUT_OF_MEMORY,
            format_label("it reached its memory limit of %s",
                         format_size(self->launch.attempt.shares.items[0].memory_bytes).text)
                .text);
    if (*problem)
        return fail(err, -ECHILD, "Docker: %s", problem);
    if (!str_equal(json_get_string(state, "Status"), "exited"))
        return fail(err, -ECHILD, "Docker's client ended before its container did");
    return 0;
}

static void send_signal(struct supervisor *self, int signal)
{
    AUTO(free) char *request =
        xasprintf("POST /containers/%s/kill?signal=%d", self->container->name.text, signal);
    /* It has not started yet, or has just ended. */
    if (docker_call(request, NULL, NULL, &(struct error){ 0 }) == -EBUSY && self->is_job &&
        self->pid)
        kill(self->pid, signal);
}

static int remove_all(struct supervisor *self, struct error *err)
{
    struct container *container = self->container;
    for (int stream = 0; stream < 3; stream++)
        fd_cleanup(&container->streams[stream]);
    AUTO(free) char *probe = docker_probe_name(container);
    for (int tries = 1;; tries++) {
        int rc = docker_remove(container->name.text, err) ?: docker_remove(probe, err);
        if (rc == 0)
            return docker_release_image(self, err);
        if (tries == removal_tries)
            return rc;
        watch_pause(self, removal_pause_ms);
    }
}

const struct runtime docker_runtime = { "docker", true,        suits,     prepare,
                                        check,    send_signal, remove_all };
