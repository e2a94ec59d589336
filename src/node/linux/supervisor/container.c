/* Chooses a runtime, and works out what any of them is to give the job. */
#include <assert.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/system.h"
#include "node/job_gpus.h"
#include "node/linux/runtimes.h"
#include "node/linux/supervisor/container_runtime.h"
#include "node/system.h"

static const struct runtime *const runtimes[] = { &podman_runtime, &docker_runtime,
                                                  &apptainer_runtime };

/* The submitter's values lead to programs and libraries that the image does not have. */
static const char *const left_to_the_image[] = { "PATH", "LD_LIBRARY_PATH", "LD_PRELOAD",
                                                 "LD_AUDIT", "PYTHONHOME" };

static const struct runtime *runtime_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (str_equal(runtimes[i]->name, name))
            return runtimes[i];
    return NULL;
}

/* NULL if the node no longer has what the job needs. */
static const struct runtime *choose_runtime(const struct supervisor *self)
{
    const char *wanted = self->launch.request.runtime ?: "any";
    AUTO(strv) struct strv present = { 0 };
    runtimes_probe(&present);
    if (!str_equal(wanted, "any"))
        return strv_contains(&present, wanted) ? runtime_named(wanted) : NULL;
    VEC_EACH(name, &present)
        if (runtime_named(*name)->suits(&self->owner))
            return runtime_named(*name);
    return present.count ? runtime_named(present.items[0]) : NULL;
}

static struct container *container_new(const struct supervisor *self, const struct runtime *runtime,
                                       struct label name)
{
    struct container *container = NEW(struct container);
    *container = (struct container){ .runtime = runtime, .name = name, .streams = { -1, -1, -1 } };
    container->program = runtimes_find_program(runtime->name) ?: xstrdup(runtime->name);
    container->folder = self->scratch_root ? path_join(self->scratch_root, "oci") : NULL;
    return container;
}

static int note_container(const struct supervisor *self, struct error *err)
{
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_put_text(&json, "runtime", self->container->runtime->name);
    json_put_text(&json, "name", self->container->name.text);
    json_close(&json, '}');
    return spool_note(self->name, "container", json.data, err);
}

static struct container *recall_container(const struct supervisor *self)
{
    AUTO(progress) struct progress progress = spool_progress(self->name);
    const json_t *note = json_object_get(progress.notes, "container");
    const struct runtime *runtime = runtime_named(json_get_string(note, "runtime"));
    const char *name = json_get_string(note, "name");
    return runtime && name ? container_new(self, runtime, format_label("%s", name)) : NULL;
}

static int make_folder(const struct supervisor *self, struct error *err)
{
    const char *folder = self->container->folder;
    assert(folder);
    if (mkdir(folder, 0700) < 0 || chown(folder, self->owner.uid, self->owner.gid) < 0)
        return fail_errno(err, "cannot make the folder %s", folder);
    return 0;
}

static void gather_variables(struct container *container, const struct strv *job)
{
    VEC_EACH(entry, job)
        if (**entry != '=' && strchr(*entry, '='))
            strv_add(&container->variables, *entry);
    for (size_t i = 0; i < COUNT_OF(left_to_the_image); i++)
        env_unset(&container->variables, left_to_the_image[i]);
}

static void gather_gpus(struct container *container, const struct job_gpus *gpus)
{
    struct strv *variables = &container->variables;
    AUTO(strv) struct strv denied = { 0 }, told = { 0 };
    job_gpus_files(gpus, &container->devices, &denied);
    job_gpus_describe(gpus, &told, true);
    if (job_gpus_are_nvidia(gpus))
        strv_split(&container->nvidia_uuids, env_get(&told, "BERTH_GPU_UUIDS") ?: "", ",");
    if (container->runtime->hides_devices)
        job_gpus_describe(gpus, variables, true);
    /* CUDA's images say "all", and NVIDIA's hook, where it is the default, would oblige. */
    env_set(variables, "NVIDIA_VISIBLE_DEVICES", "%s",
            container->nvidia_uuids.count ? env_get(&told, "BERTH_GPU_UUIDS") : "void");
}

static void gather_mounts(mount_list *mounts, const struct supervisor *self)
{
    const char *home = self->owner.home, *node = self->place->folder;
    if (rootless_has_home(&self->owner))
        mount_list_add(mounts, home, home, false);
    mount_list_add(mounts, self->folder, self->folder, false);
    mount_list_add(mounts, self->scratch, self->scratch, false);
    /* It holds the script and the socket. A mount of the socket alone would be dead once the node
     * had restarted. */
    mount_list_add(mounts, node, node, true);
}

int container_prepare(struct supervisor *self, struct process_plan *plan, struct error *err)
{
    const struct runtime *runtime = choose_runtime(self);
    if (!runtime)
        return fail(err, -ENOENT, "its node no longer has the runtime for its image");
    struct container *container = self->container = container_new(
        self, runtime, format_label("berth-%s-%.12s", self->name, system_random_id().text));
    TRY(note_container(self, err));
    TRY(make_folder(self, err));
    gather_variables(container, plan->environment);
    gather_gpus(container, self->gpus);
    gather_mounts(&container->mounts, self);
    TRY(runtime->prepare(self, plan, err));
    plan->command = &container->command;
    plan->environment = &container->environment;
    return 0;
}

int container_check(struct supervisor *self, int status, struct error *err)
{
    /* A job that was stopped has its cause already. */
    return status && !self->result.outcome ? self->container->runtime->check(self, status, err) : 0;
}

void container_signal(struct supervisor *self, int signal)
{
    if (self->container && self->container->command.count)
        self->container->runtime->signal(self, signal);
}

void container_remove(struct supervisor *self)
{
    if (!self->container && program_has_image(&self->launch.program))
        self->container = recall_container(self);
    struct error err;
    const struct runtime *runtime = self->container ? self->container->runtime : NULL;
    if (runtime && runtime->remove && runtime->remove(self, &err) < 0)
        log_line("attempt %s: %s", self->name, err.message);
}
