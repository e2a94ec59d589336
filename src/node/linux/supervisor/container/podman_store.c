/* Which store a job's image goes into. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/local_disk.h"
#include "base/log.h"
#include "base/system.h"
#include "node/linux/supervisor/container/podman.h"

/* In the node's folder: a store for each user id, and beside it a lock that holds the id of the
 * boot in which it was last used. */
#define NODE_STORES "images"
#define LOCK_SUFFIX ".lock"

/* They share a disk with the spool, so unused images go while less than this part of it is free. */
static const double free_part = 0.1;

/* Her store remembers this folder from its first use, and is of no use without it; but logind
 * removes it when she logs out. At her next login, logind mounts its own over ours. */
char *podman_runtime_folder(const struct supervisor *self)
{
    const struct account *owner = &self->owner;
    const char *given = env_get(&self->session_settings, "XDG_RUNTIME_DIR");
    AUTO(free) char *folder = given ? xstrdup(given) : xasprintf("/run/user/%u", owner->uid);
    /* A machine without systemd has none. */
    mkdir("/run/user", 0755);
    if (!given && mkdir(folder, 0700) == 0 && chown(folder, owner->uid, owner->gid) < 0)
        rmdir(folder);
    return file_exists(folder) ? TAKE(folder) : NULL;
}

char *podman_folder_of_node(const struct supervisor *self)
{
    return xasprintf("%s/" NODE_STORES "/%u", self->place->folder, self->owner.uid);
}

/* As the owner: a server may refuse root a look at her folders. */
static int check_local(void *path, struct error *err)
{
    return disk_is_local(path) ? 0 : fail(err, -EREMOTE, "it is on a file server");
}

static bool is_local(struct supervisor *self, const char *path)
{
    struct process_plan plan = rootless_plan(self, NULL, NULL);
    plan.work = check_local;
    plan.context = (char *)path;
    /* Whatever keeps this from being shown counts as a no. */
    return watch_run(self, &plan, &(struct error){ 0 }) == 0;
}

/* A file server knows nothing of user namespaces, so no layer can be unpacked there. Asking Podman
 * takes a while, and is done only where there is reason to doubt. */
static bool can_use_store_of_owner(struct supervisor *self)
{
    if (!rootless_has_home(&self->owner))
        return false;
    AUTO(free) char *runtime_folder = podman_runtime_folder(self);
    if (runtime_folder && is_local(self, self->owner.home))
        return true;
    AUTO(buf) struct buf output = { 0 };
    struct error err;
    if (PODMAN(self, STORE_OF_OWNER, "Podman", &output, &err, "info",
               "--format=store:{{.Store.GraphRoot}}") < 0)
        return false;
    const char *line = strstr(buf_text(&output), "store:");
    const char *start = line ? line + strlen("store:") : "";
    AUTO(free) char *store = xstrndup(start, strcspn(start, "\n"));
    return *store && is_local(self, store);
}

static bool is_short_of_room(const char *folder)
{
    struct statvfs disk;
    return statvfs(folder, &disk) == 0 && (double)disk.f_bavail < free_part * (double)disk.f_blocks;
}

/* Those that no job has locked. Only root can remove the files of a user's subordinate ids. */
static void remove_idle_stores(const char *all)
{
    AUTO(strv) struct strv names = { 0 };
    folder_list(all, &names);
    VEC_EACH(name, &names) {
        AUTO(free) char *store = path_join(all, *name);
        AUTO(free) char *lock_path = xasprintf("%s" LOCK_SUFFIX, store);
        AUTO(fd) int lock = open(lock_path, O_RDONLY | O_CLOEXEC);
        struct error err;
        if (flock(lock, LOCK_EX | LOCK_NB) == 0 && is_short_of_room(all) &&
            folder_remove(store, &err) < 0)
            log_line("%s", err.message);
    }
}

/* Podman counts on a reboot to empty its runtime folder. */
static int forget_earlier_boot(const char *store, int lock, struct error *err)
{
    AUTO(buf) struct buf boot = { 0 }, noted = { 0 };
    TRY(system_boot_id(&boot, err));
    TRY(fd_read_all(lock, KIB, &noted, err));
    if (str_equal(buf_text(&boot), buf_text(&noted)))
        return 0;
    AUTO(free) char *run = path_join(store, "run");
    if (file_exists(run))
        TRY(folder_remove(run, err));
    if (pwrite(lock, boot.data, boot.length, 0) < 0)
        return fail_errno(err, "the node cannot write beside %s", store);
    return 0;
}

/* As the owner. */
static int make_runtime_folder(void *store, struct error *err)
{
    AUTO(free) char *run = path_join(store, "run");
    return folder_make(run, 0700, err);
}

static int open_store_of_node(struct supervisor *self, struct error *err)
{
    AUTO(free) char *store = podman_folder_of_node(self);
    AUTO(free) char *all = path_parent(store), *lock_path = xasprintf("%s" LOCK_SUFFIX, store);
    TRY(folder_make(all, 0711, err));
    /* It is held for as long as this process lives. */
    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0 || flock(lock, LOCK_SH) < 0)
        return fail_errno(err, "cannot lock %s", lock_path);
    if (geteuid() == 0 && is_short_of_room(all))
        remove_idle_stores(all);
    if ((mkdir(store, 0700) < 0 && errno != EEXIST) ||
        chown(store, self->owner.uid, self->owner.gid) < 0)
        return fail_errno(err, "cannot make the folder %s", store);
    /* Two jobs that are the first after a boot must not both empty it. */
    AUTO(fd) int gate = open(all, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(gate, LOCK_EX);
    TRY(forget_earlier_boot(store, lock, err));
    fd_cleanup(&gate);

    struct process_plan plan = rootless_plan(self, NULL, NULL);
    plan.work = make_runtime_folder;
    plan.context = store;
    TRY(watch_run(self, &plan, err));
    /* If nothing can be pruned, the pull says whether there is room enough. */
    if (is_short_of_room(all))
        PODMAN(self, STORE_OF_NODE, "Podman", NULL, err, "image", "prune", "--all", "--force");
    return 0;
}

/* An upload stays out of a lasting store, where its tags could replace those of her own images. */
static bool may_last(const struct supervisor *self)
{
    return !container_image_is_file(self) && !self->owner.throwaway;
}

int podman_choose_store(struct supervisor *self, enum podman_store *ret, struct error *err)
{
    enum podman_store store = STORE_OF_JOB;
    if (may_last(self) && can_use_store_of_owner(self)) {
        store = STORE_OF_OWNER;
    } else if (may_last(self) && disk_is_local(self->place->folder)) {
        store = STORE_OF_NODE;
        TRY(open_store_of_node(self, err));
    }
    *ret = store;
    return spool_note(self->name, "podman_store", format_label("%d", store).text, err);
}

enum podman_store podman_recall_store(const struct supervisor *self)
{
    AUTO(progress) struct progress progress = spool_progress(self->name);
    return may_last(self) ? json_get_int(progress.notes, "podman_store") : STORE_OF_JOB;
}
