/* A container's life: the choice of a runtime, the start, the end and the removal. */
#include <assert.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/system.h"
#include "base/wording/endings.h"
#include "model/transfer/urls.h"
#include "node/linux/fd_message.h"
#include "node/linux/init/interface.h"
#include "node/linux/runtimes.h"
#include "node/linux/supervisor/attempt/meter.h"
#include "node/linux/supervisor/container/runtime.h"
#include "node/system.h"

static const struct runtime *const runtimes[] = { &podman_runtime, &docker_runtime,
                                                  &apptainer_runtime };

/* For a runtime to notice that its container has ended, and to unmount what it has mounted. */
static const int64_t runtime_patience_ms = 10000;

static const struct runtime *runtime_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (str_equal(runtimes[i]->name, name))
            return runtimes[i];
    return NULL;
}

static void use_runtime(struct supervisor *self, const struct runtime *runtime, struct label name)
{
    struct container *container = self->container;
    container->runtime = runtime;
    container->hides_devices = runtime->hides_devices;
    container->name = name;
    free(container->program);
    container->program = runtimes_program_of(runtime->name) ?: xstrdup(runtime->name);
    strv_cleanup(&container->options);
    strv_cleanup(&container->image_command);
}

static int note_runtime(const struct supervisor *self, struct error *err)
{
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_put_text(&json, "runtime", self->container->runtime->name);
    json_put_text(&json, "name", self->container->name.text);
    json_close(&json, '}');
    return spool_note(self->name, "container", json.data, err);
}

static void recall_runtime(struct supervisor *self)
{
    AUTO(progress) struct progress progress = spool_progress(self->name);
    const json_t *note = json_object_get(progress.notes, "container");
    const struct runtime *runtime = runtime_named(json_get_string(note, "runtime"));
    const char *name = json_get_string(note, "name");
    self->container = container_new(self);
    if (runtime && name)
        use_runtime(self, runtime, format_label("%s", name));
}

/* Empty, whatever an earlier runtime has left in it. */
static int make_folder(const struct supervisor *self, struct error *err)
{
    const char *folder = self->container->folder;
    assert(folder);
    if (file_exists(folder))
        TRY(folder_remove(folder, err));
    if (mkdir(folder, 0700) < 0 || chown(folder, self->owner.uid, self->owner.gid) < 0)
        return fail_errno(err, "cannot make the folder %s", folder);
    return 0;
}

int64_t container_shared_memory_bytes(const struct supervisor *self)
{
    /* A job that holds no memory has no limit. */
    return launch_share(&self->launch)->memory_bytes
               ?: sysconf(_SC_PHYS_PAGES) * (int64_t)sysconf(_SC_PAGESIZE);
}

const char *container_image_name(const struct supervisor *self)
{
    const char *name = self->launch.program.image;
    return str_after(name, "docker://") ?: name;
}

bool container_image_is_file(const struct supervisor *self)
{
    return self->launch.program.image_file || image_url_is_fetched(self->launch.program.image);
}

bool container_needs_image_command(const struct supervisor *self)
{
    const struct launch *launch = &self->launch;
    return !launch->program.idle && !launch->payload.script && !launch->program.command.count;
}

void container_take_image_command(struct container *container, const json_t *config)
{
    json_read_list(json_object_get(config, "Entrypoint"), &container->image_command);
    json_read_list(json_object_get(config, "Cmd"), &container->image_command);
}

int container_launch(struct supervisor *self, struct process_plan *plan, const char *what,
                     struct error *err)
{
    struct container *container = self->container;
    AUTO(free) char *path = path_join(container->kit, KIT_SOCKET);
    AUTO(fd) int listener = unix_listen(path, 0600, err);
    TRY(listener);
    if (chown(path, self->owner.uid, (gid_t)-1) < 0)
        return fail_errno(err, "the node cannot write its spool");
    plan->before = container->before;
    plan->ready = listener;
    TRY(watch_run_tool(self, plan, what, NULL, err));
    AUTO(fd) int lifeline = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (lifeline < 0 || !fd_message_send(lifeline, "-", 1, (int[]){ listener, -1 }))
        return fail(err, -ECHILD, "%s ended its container as soon as it had started it", what);
    container->lifeline = fd_take(&lifeline);
    return 0;
}

static void undo(struct supervisor *self, int (*action)(struct supervisor *, struct error *))
{
    struct error err;
    bool was_finishing = self->finishing;
    /* This must be done even for a job that has been stopped. */
    self->finishing = was_finishing || self->result.outcome;
    if (action && action(self, &err) < 0)
        log_line("attempt %s: %s", self->name, err.message);
    self->finishing = was_finishing;
}

/* NVIDIA's toolkit is often there but unusable: its CDI file is too new for Podman, or is left from
 * an older driver, or Docker has not been restarted since. berth's own way needs only the driver.
 */
static int start(struct supervisor *self, struct error *err)
{
    struct container *container = self->container;
    const struct runtime *runtime = container->runtime;
    bool needs_driver = container->nvidia_uuids.count && runtime->has_toolkit;
    image_progress_say(container, phrase_of(progress_starting));
    mount_list_cleanup(&container->driver);
    container->uses_toolkit = needs_driver && runtime->has_toolkit();
    if (container->uses_toolkit) {
        int rc = runtime->start(self, err);
        if (rc == 0 || self->result.outcome)
            return rc;
        log_line("attempt %s: trying without NVIDIA's toolkit, since %s", self->name, err->message);
        container_close(self);
        undo(self, runtime->remove);
        container->uses_toolkit = false;
    }
    if (needs_driver)
        container_gather_driver(container);
    return runtime->start(self, err);
}

static int open_with(struct supervisor *self, const struct runtime *runtime, struct error *err)
{
    use_runtime(self, runtime, format_label("berth-%s-%.12s", self->name, system_random_id().text));
    TRY(note_runtime(self, err));
    TRY(make_folder(self, err));
    TRY(runtime->get_image(self, err));
    if (container_needs_image_command(self) && !self->container->image_command.count)
        return fail(err, -ENOEXEC, "neither it nor its image has a command");
    TRY(start(self, err));
    return container_check_groups(self->container, err);
}

static void take_back(struct supervisor *self)
{
    const struct runtime *runtime = self->container->runtime;
    if (!runtime)
        return;
    container_close(self);
    undo(self, runtime->remove);
    undo(self, runtime->release_image);
    self->container->runtime = NULL;
}

/* Under Podman a throw-away id is the only one in its container, and no image is kept for it. */
static void list_in_order_of_trial(struct strv *names, const struct account *owner)
{
    AUTO(strv) struct strv present = { 0 };
    runtimes_probe(&present);
    if (owner->throwaway && strv_contains(&present, docker_runtime.name))
        strv_add(names, docker_runtime.name);
    VEC_EACH(name, &present)
        if (!strv_contains(names, *name))
            strv_add(names, *name);
}

/* A runtime that is installed may not work, or not for this user, and an image may be in the store
 * of only one of them. Only trying tells. */
static int open_with_any(struct supervisor *self, struct error *err)
{
    const char *wanted = self->launch.request.runtime ?: "any";
    AUTO(strv) struct strv present = { 0 };
    AUTO(buf) struct buf failures = { 0 }, refusals = { 0 };
    list_in_order_of_trial(&present, &self->owner);
    VEC_EACH(name, &present) {
        const struct runtime *runtime = runtime_named(*name);
        if (!str_equal(wanted, "any") && !str_equal(wanted, *name))
            continue;
        /* A step gets only a container that its owner could start by herself. */
        if (!self->leads && runtime == &docker_runtime)
            continue;
        if (runtime->admit(self, err) < 0) {
            buf_printf(&refusals, "%s%s", refusals.length ? "; " : "", err->message);
            continue;
        }
        if (open_with(self, runtime, err) == 0)
            return 0;
        meter_check_memory(self);
        if (self->result.outcome)
            return -ECANCELED;
        /* If the hint is the same as an earlier runtime's, so is the cause, and it is told only
         * once. */
        if (!*err->hint || !strstr(buf_text(&failures), err->hint))
            buf_printf(&failures, "%s%s%s%s", failures.length ? ". Then " : "", err->message,
                       *err->hint ? "; " : "", err->hint);
        take_back(self);
    }
    /* The outcome is set here, because several causes together are too long for a struct error. */
    const char *why = failures.data ?: refusals.data;
    result_set_outcome(&self->result, OUTCOME_NOT_LAUNCHED, why ?: words_of(ended_runtime_gone));
    return -ENOENT;
}

int container_open(struct supervisor *self, struct process_plan *job, struct error *err)
{
    struct container *container = self->container = container_new(self);
    container->before = TAKE(job->before);
    strv_adopt(&container->init, path_join(container->kit, KIT_INIT));
    strv_add(&container->init, "serve");
    container_gather_devices(container, self->gpus);
    TRY(kit_make(self, err));
    TRY(container_survey(self, err));
    image_progress_begin(self);
    int rc = open_with_any(self, err);
    image_progress_end(container);
    if (rc < 0 && str_equal(self->result.outcome, OUTCOME_TIMEOUT))
        str_set(&self->result.message, words_of(ended_before_image));
    TRY(rc);
    return container_note_open(self, err);
}

void container_close(struct supervisor *self)
{
    if (!self->container || self->container->lifeline < 0)
        return;
    meter_leave_container(self);
    fd_cleanup(&self->container->lifeline);
    watch_await_runtime(self, runtime_patience_ms);
}

void container_remove(struct supervisor *self)
{
    if (!program_has_image(&self->launch.program))
        return;
    if (!self->container)
        recall_runtime(self);
    take_back(self);
    kit_remove(self);
}
