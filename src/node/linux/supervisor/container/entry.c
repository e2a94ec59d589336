/* Running a command in a container that is open. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "node/gpu/job_gpus.h"
#include "node/linux/init/interface.h"
#include "node/linux/supervisor/container/runtime.h"

/* Set inside, to the job's id. */
#define INSIDE_VARIABLE "BERTH_CONTAINER_OF"

/* Outside, their values lead to programs and libraries that the image does not have. */
static const char *const left_to_the_image[] = { "PATH", "LD_LIBRARY_PATH", "LD_PRELOAD",
                                                 "LD_AUDIT", "PYTHONHOME" };
/* For processes that have been killed to give back their memory, which may be much. */
static const int64_t ending_patience_ms = 10000;

struct container *container_new(const struct supervisor *self)
{
    struct container *container = NEW(struct container);
    *container = (struct container){ .lifeline = -1, .progress = -1 };
    container->use = (struct process_use){ NONE, NONE, NONE };
    container->kit = kit_path(self);
    container->folder = self->scratch_root ? path_join(self->scratch_root, "oci") : NULL;
    return container;
}

int container_note_open(const struct supervisor *self, struct error *err)
{
    const struct container *container = self->container;
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_put_int(&json, "runtime_pid", self->runtime_pid);
    json_put_bool(&json, "hides_devices", container->hides_devices);
    json_put_text(&json, "folder", container->start_folder);
    json_open(&json, "mounts", '[');
    VEC_EACH(mount, &container->mounts) {
        json_open(&json, NULL, '{');
        json_put_text(&json, "source", mount->source);
        json_put_text(&json, "target", mount->target);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    return spool_note(self->name, "container_open", json.data, err);
}

void container_join(struct supervisor *self, const json_t *notes)
{
    const json_t *note = json_object_get(notes, "container_open");
    if (!note)
        return;
    struct container *container = self->container = container_new(self);
    container->hides_devices = json_get_bool(note, "hides_devices");
    container->start_folder = json_dup_text(note, "folder");
    JSON_EACH(mount, json_object_get(note, "mounts"))
        VEC_PUSH(&container->mounts,
                 (struct mount){ json_dup_text(mount, "source"), json_dup_text(mount, "target") });
}

static void gather_variables(struct strv *env, const struct supervisor *self,
                             const struct strv *given)
{
    struct label job = format_label("%" PRId64, self->launch.job);
    bool comes_from_inside = !self->leads && str_equal(env_get(given, INSIDE_VARIABLE), job.text);
    strv_cleanup(env);
    VEC_EACH(entry, given)
        if (**entry != '=' && strchr(*entry, '='))
            strv_add(env, *entry);
    for (size_t i = 0; !comes_from_inside && i < COUNT_OF(left_to_the_image); i++)
        if (!strv_contains(&self->launch.program.image_overrides, left_to_the_image[i]))
            env_unset(env, left_to_the_image[i]);
    env_set(env, INSIDE_VARIABLE, "%s", job.text);
    if (self->container->hides_devices)
        job_gpus_describe(self->gpus, env, true);
    /* CUDA's images say "all". */
    const char *uuids = job_gpus_are_nvidia(self->gpus) ? env_get(env, "BERTH_GPU_UUIDS") : NULL;
    AUTO(free) char *visible = xstrdup(uuids ?: "void");
    env_set(env, "NVIDIA_VISIBLE_DEVICES", "%s", visible);
}

static int start_by_proxy(struct supervisor *self, struct process_plan *plan, const char *folder,
                          const struct strv *command, struct error *err)
{
    struct container *container = self->container;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, "cannot make a socket");
    VEC_PUSH(&container->lines, ends[0]);
    plan->passed = ends[1];
    strv_cleanup(&container->command);
    strv_adopt(&container->command, path_join(container->kit, KIT_INIT));
    ADD_WORDS(&container->command, "run", format_label("%d", plan->passed).text,
              self->launch.program.image_folder ?: folder);
    strv_add_all(&container->command, command->items, command->count);
    gather_variables(&container->environment, self, plan->environment);
    plan->command = &container->command;
    plan->environment = &container->environment;
    return 0;
}

int container_enter_job(struct supervisor *self, struct process_plan *plan, struct error *err)
{
    const struct container *container = self->container;
    if (!container)
        return 0;
    return start_by_proxy(self, plan, container->start_folder,
                          plan->command->count ? plan->command : &container->image_command, err);
}

/* The proxy opens the files, outside. A path that is in no mount is taken as the node's own, where
 * the file outlasts the container. */
static const char *locate(struct container *container, const char *path, const char *otherwise)
{
    char *found = path && *path == '/' ? mount_list_locate(&container->mounts, path) : NULL;
    if (found)
        strv_adopt(&container->paths, found);
    return found ?: otherwise;
}

int container_enter(struct supervisor *self, struct process_plan *plan, struct error *err)
{
    struct container *container = self->container;
    if (!container)
        return 0;
    bool is_jobs_folder = str_equal(plan->folder, self->folder);
    TRY(start_by_proxy(self, plan, is_jobs_folder ? container->start_folder : plan->folder,
                       plan->command, err));
    strv_cleanup(&container->paths);
    plan->folder = locate(container, plan->folder, self->folder);
    for (int stream = 0; stream < 3; stream++)
        plan->paths[stream] = locate(container, plan->paths[stream], plan->paths[stream]);
    return 0;
}

bool container_signal(const struct container *container, int signal)
{
    unsigned char byte = (unsigned char)signal;
    if (!container)
        return false;
    if (container->lifeline >= 0)
        return send(container->lifeline, &byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
    bool passed_on = false;
    VEC_EACH(line, &container->lines)
        passed_on = send(*line, &byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1 || passed_on;
    return passed_on;
}

/* They come from processes of the job's owner, and say nothing that is relied on. */
static void take_report(struct container *container, const char *report)
{
    const char *used = str_after(report, REPORT_USED);
    int64_t cpu_ms, peak_bytes;
    if (str_after(report, REPORT_FAILED))
        str_set(&container->start_error, str_after(report, REPORT_FAILED));
    if (!used || !scan_digits(&used, &cpu_ms) || *used++ != ' ' || !scan_digits(&used, &peak_bytes))
        return;
    container->use.cpu_ms = MAX(container->use.cpu_ms, 0) + MIN(cpu_ms, INT64_C(1) << 48);
    container->use.peak_memory_bytes = MAX(container->use.peak_memory_bytes, peak_bytes);
}

static void read_reports(struct container *container, int *line)
{
    /* A reaper sends two at most. */
    for (int count = 0; *line >= 0 && count < 4; count++) {
        char report[sizeof(struct error)];
        ssize_t got = recv(*line, report, sizeof report - 1, MSG_DONTWAIT);
        /* A signal that it left unread is told of first, and its reports still follow. */
        if (got < 0 && errno == ECONNRESET)
            continue;
        if (got < 0 && errno == EAGAIN)
            return;
        if (got <= 0)
            return fd_cleanup(line);
        report[got] = '\0';
        take_report(container, report);
    }
}

bool container_is_busy(struct container *container)
{
    bool busy = false;
    if (!container)
        return false;
    VEC_EACH(line, &container->lines) {
        read_reports(container, line);
        busy = busy || *line >= 0;
    }
    return busy;
}

int container_check(struct container *container, struct error *err)
{
    /* This reads the reports that have come. */
    container_is_busy(container);
    if (container && container->start_error)
        return fail(err, -ENOEXEC, "%s", container->start_error);
    return 0;
}

struct process_use container_use(struct container *container)
{
    int64_t until_ms = clock_steady_ms() + ending_patience_ms;
    while (container_is_busy(container) && clock_steady_ms() < until_ms)
        clock_sleep_ms(1);
    return container->use;
}
