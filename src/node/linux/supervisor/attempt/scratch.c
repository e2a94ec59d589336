#include "node/linux/supervisor/attempt/scratch.h"

#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/system.h"
#include "node/linux/scratch/disk.h"
#include "node/linux/supervisor/attempt/job_files.h"
#include "node/linux/supervisor/attempt/shared_log.h"
#include "node/linux/supervisor/slot.h"

/* systemd-tmpfiles removes old files from /tmp and /var/tmp, but not from a folder that is locked.
 * A supervisor has one attempt at a time, and so one lock. */
static int folder_lock = -1;

bool scratch_is_home(const struct launch *launch)
{
    return launch->program.bundle || launch->transfers || launch->throwaway_ids.count;
}

static struct label claim_path(int64_t id)
{
    return format_label("id-%" PRId64, id);
}

static void be_throwaway(struct supervisor *self, int64_t id)
{
    self->owner = (struct account){
        xstrdup(self->launch.user), NULL, xstrdup("/bin/sh"), (uid_t)id, (gid_t)id, true
    };
}

/* An id is taken by making a link in the spool. The search starts at a different one for each job,
 * so that what one left in a public folder is not soon another's. */
static int claim_id(struct supervisor *self, struct error *err)
{
    const struct ranges *ids = &self->launch.throwaway_ids;
    int64_t count = ranges_size(ids);
    if (geteuid() != 0)
        return fail(err, -EPERM, "its node has throwaway_ids, but does not run as root");
    for (int64_t i = 0; i < count; i++) {
        int64_t id = ranges_at(ids, (self->launch.job + i) % count);
        if (getpwuid((uid_t)id) || getgrgid((gid_t)id))
            continue;
        if (symlink(self->name, claim_path(id).text) == 0) {
            be_throwaway(self, id);
            return spool_note(self->name, "throwaway_id", format_label("%" PRId64, id).text, err);
        }
        if (errno != EEXIST)
            return fail_errno(err, "the node cannot write its spool");
    }
    return fail(err, -EUSERS, "all of its node's throwaway_ids are in use, or belong to accounts");
}

/* Whether the job's folders need a parent that belongs to the node. They do if there are several,
 * or if the node itself opens a path through TMPDIR, since the owner could otherwise put a link in
 * its place. Other jobs go without, which saves a tenth of what a short job costs. */
static bool needs_root(const struct launch *launch)
{
    return scratch_is_home(launch) || program_has_image(&launch->program) || launch->program.app ||
           job_files_are_needed(launch) || shared_log_is_used(launch) ||
           dialect_of_job(launch)->prepare_launch;
}

static void set_folders(struct supervisor *self, const char *top, bool is_root)
{
    const struct launch *launch = &self->launch;
    self->scratch_root = is_root ? xstrdup(top) : NULL;
    self->scratch = is_root ? path_join(top, "tmp") : xstrdup(top);
    if (scratch_is_home(launch))
        self->folder = path_join(top, "work");
    else
        self->folder = xstrdup(launch->program.folder ?: self->owner.home);
    if (self->owner.throwaway)
        self->owner.home = xstrdup(self->scratch);
}

static int make_owned(const struct account *owner, const char *path)
{
    return mkdir(path, 0700) < 0 ? -1 : chown(path, owner->uid, owner->gid);
}

int scratch_find_owner(struct supervisor *self, struct error *err)
{
    if (self->launch.throwaway_ids.count)
        return claim_id(self, err);
    return account_find(self->launch.user, &self->owner, err);
}

int scratch_make(struct supervisor *self, struct error *err)
{
    const struct launch *launch = &self->launch;
    const char *parent = scratch_disk_choose(launch->scratch, self->place->folder);
    TRY(scratch_disk_check(parent, err));
    /* The name is short, since the path of a socket in it can be only 107 bytes. */
    AUTO(free) char *top =
        xasprintf("%s/berth-%s-%.8s", parent, self->name, system_random_id().text);
    bool is_root = needs_root(launch);
    AUTO(buf) struct buf json = { 0 };
    json_put_text(&json, NULL, top);
    TRY(spool_note(self->name, is_root ? "scratch" : "tmpdir", json.data, err));
    int made = 0;
    if (is_root || !slot_take_scratch(&self->owner, top))
        made = is_root ? mkdir(top, 0711) : make_owned(&self->owner, top);
    if (made < 0)
        return fail_errno(err, "cannot make its scratch folder %s", top);
    set_folders(self, top, is_root);
    folder_lock = open(top, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    flock(folder_lock, LOCK_SH | LOCK_NB);
    if ((is_root && make_owned(&self->owner, self->scratch) < 0) ||
        (scratch_is_home(launch) && make_owned(&self->owner, self->folder) < 0))
        return fail_errno(err, "cannot make its scratch folder in %s", top);
    return 0;
}

int scratch_recall(struct supervisor *self, const json_t *notes, struct error *err)
{
    int rc = 0;
    if (json_has(notes, "throwaway_id"))
        be_throwaway(self, json_get_int(notes, "throwaway_id"));
    else
        rc = account_find(self->launch.user, &self->owner, err);
    bool is_root = json_has(notes, "scratch");
    AUTO(free) char *top = json_dup_text(notes, is_root ? "scratch" : "tmpdir");
    /* After a reboot has emptied it, anyone could have made a folder of that name. */
    struct stat info;
    if (top && lstat(top, &info) == 0 && S_ISDIR(info.st_mode) &&
        (info.st_uid == geteuid() || (!is_root && info.st_uid == self->owner.uid)))
        set_folders(self, top, is_root);
    else if (top && !is_root) /* The job may have removed it, and still starts steps. */
        self->folder = xstrdup(self->launch.program.folder ?: self->owner.home);
    return rc;
}

/* What it left in public folders would belong to the next job that gets the id. */
static void release_id(uid_t id)
{
    static const char *const public[] = { "/tmp", "/var/tmp", "/dev/shm", "/run/lock" };
    for (size_t i = 0; i < COUNT_OF(public); i++) {
        AUTO(strv) struct strv names = { 0 };
        folder_list(public[i], &names);
        VEC_EACH(name, &names) {
            AUTO(free) char *path = path_join(public[i], *name);
            struct stat info;
            struct error err;
            if (lstat(path, &info) < 0 || info.st_uid != id)
                continue;
            if (unlink(path) < 0 && folder_remove(path, &err) < 0)
                log_line("%s", err.message);
        }
    }
    unlink(claim_path(id).text);
}

void scratch_remove(struct supervisor *self, bool may_keep)
{
    const char *top = self->scratch_root ?: self->scratch;
    struct error err;
    if (may_keep && slot_keep_scratch(&self->owner, top, folder_lock))
        top = NULL;
    fd_cleanup(&folder_lock);
    if (self->scratch_root)
        rmdir(self->scratch);
    /* Most jobs leave it empty. */
    if (top && rmdir(top) < 0 && folder_remove(top, &err) < 0)
        log_line("attempt %s: %s", self->name, err.message);
    /* It is not there if the image never arrived. */
    if (self->launch.program.image_file)
        folder_remove(spool_file(self->name, SPOOL_IMAGE).text, &err);
    if (self->owner.throwaway)
        release_id(self->owner.uid);
}

const char *scratch_path(const struct supervisor *self, const char *path)
{
    /* The submitter's folders mean nothing to an id that is not hers. */
    return path && self->owner.throwaway && !str_equal(path, "/dev/null") && *path == '/'
               ? path_name(path)
               : path;
}
