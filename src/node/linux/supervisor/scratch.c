#include "node/linux/supervisor/scratch.h"

#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/system.h"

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

/* `root` is the node's own, and holds the owner's folders. */
static void set_folders(struct supervisor *self, const char *root)
{
    const struct launch *launch = &self->launch;
    self->scratch = path_join(root, "tmp");
    self->folder = scratch_is_home(launch) ? path_join(root, "work")
                                           : xstrdup(launch->program.folder ?: self->owner.home);
    if (self->owner.throwaway)
        self->owner.home = xstrdup(self->scratch);
}

static int make_owned(const struct account *owner, const char *path)
{
    return mkdir(path, 0700) < 0 ? -1 : chown(path, owner->uid, owner->gid);
}

int scratch_find_owner(struct supervisor *self, struct error *err)
{
    return self->launch.throwaway_ids.count ? claim_id(self, err)
                                            : account_find(self->launch.user, &self->owner, err);
}

int scratch_make(struct supervisor *self, struct error *err)
{
    const struct launch *launch = &self->launch;
    /* The name is short, since the path of a socket in it can be only 107 bytes. */
    AUTO(free) char *root = xasprintf("%s/berth-%s-%.8s", launch->scratch ?: "/tmp", self->name,
                                      system_random_id().text);
    AUTO(buf) struct buf json = { 0 };
    json_put_text(&json, NULL, root);
    TRY(spool_note(self->name, "scratch", json.data, err));
    if (mkdir(root, 0711) < 0)
        return fail_errno(err, "cannot make its scratch folder %s", root);
    set_folders(self, root);
    if (make_owned(&self->owner, self->scratch) < 0 ||
        (scratch_is_home(launch) && make_owned(&self->owner, self->folder) < 0))
        return fail_errno(err, "cannot make its scratch folder in %s", root);
    return 0;
}

int scratch_recall(struct supervisor *self, const json_t *notes, struct error *err)
{
    int rc = 0;
    if (json_has(notes, "throwaway_id"))
        be_throwaway(self, json_get_int(notes, "throwaway_id"));
    else
        rc = account_find(self->launch.user, &self->owner, err);
    AUTO(free) char *root = json_dup_text(notes, "scratch");
    /* After a reboot has emptied it, anyone could have made a folder of that name. */
    struct stat info;
    if (root && lstat(root, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid())
        set_folders(self, root);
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
            if (lstat(path, &info) == 0 && info.st_uid == id && unlink(path) < 0)
                folder_remove(path, &(struct error){ 0 });
        }
    }
    unlink(claim_path(id).text);
}

void scratch_remove(struct supervisor *self)
{
    AUTO(free) char *root = self->scratch ? path_parent(self->scratch) : NULL;
    struct error err;
    /* Most jobs leave it empty. */
    if (root && (rmdir(self->scratch) < 0 || rmdir(root) < 0) && folder_remove(root, &err) < 0)
        log_line("attempt %s: %s", self->name, err.message);
    if (self->launch.program.image_file)
        folder_remove(spool_file(self->name, SPOOL_LOAN).text, &err);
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
