#include "node/linux/supervisor/slot.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "base/text.h"
#include "node/held_files.h"

static struct slot {
    uid_t uid; /* whose the things are that it keeps */
    gid_t gid;
    bool has_scratch;
    char *scratch; /* where that is, or was last */
    struct job_cgroup *cgroup;
    struct label script; /* a link of the slot's own in the spool, or empty */

    struct label name; /* of its file, and of its things; empty until it has kept one */
    int file;
    struct strv listed;
} slot;

static bool is_owners(const struct account *owner)
{
    return slot.uid == owner->uid && slot.gid == owner->gid;
}

static void drop_things(void)
{
    if (slot.has_scratch)
        folder_remove(slot.scratch, &(struct error){ 0 });
    slot.has_scratch = false;
    job_cgroup_remove(TAKE(slot.cgroup));
}

void slot_drop_script(void)
{
    held_files_close(&slot.script);
    if (*slot.script.text)
        unlink(slot.script.text);
    *slot.script.text = '\0';
}

void slot_empty(void)
{
    slot_drop_script();
    drop_things();
    if (!*slot.name.text)
        return;
    unlink(slot.name.text);
    fd_cleanup(&slot.file);
    free(slot.scratch);
    strv_cleanup(&slot.listed);
    slot = (struct slot){ 0 };
}

bool slot_take_scratch(const struct account *owner, const char *path)
{
    /* The rename fails if scratch space has been moved to another disk. */
    bool is_taken = slot.has_scratch && is_owners(owner) &&
                    renameat2(AT_FDCWD, slot.scratch, AT_FDCWD, path, RENAME_NOREPLACE) == 0;
    if (is_taken)
        slot.has_scratch = false;
    return is_taken;
}

/* Its owner may have changed it. */
static bool is_script_intact(const struct account *owner, const char *text)
{
    int file = held_file(&slot.script, ".", slot.script.text, O_RDONLY);
    size_t length = strlen(text);
    AUTO(free) char *found = xcalloc(length + 1, 1);
    struct stat info;
    return fstat(file, &info) == 0 && info.st_uid == owner->uid &&
           info.st_mode == (S_IFREG | 0500) &&
           pread(file, found, length + 1, 0) == (ssize_t)length && memcmp(found, text, length) == 0;
}

bool slot_take_script(const struct account *owner, const char *text, const char *name)
{
    if (*slot.script.text && is_script_intact(owner, text) && link(slot.script.text, name) == 0)
        return true;
    slot_drop_script();
    return false;
}

struct job_cgroup *slot_take_cgroup(const struct account *owner)
{
    struct job_cgroup *cgroup = is_owners(owner) ? TAKE(slot.cgroup) : NULL;
    drop_things();
    return cgroup;
}

static bool open_file(void)
{
    if (*slot.name.text)
        return true;
    struct label name = format_label(SPOOL_SLOT_PREFIX "%.16s", system_random_id().text);
    AUTO(fd) int file = open(name.text, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    struct stat info;
    /* A sweep may have taken it for a dead one's before it was locked. */
    if (file < 0 || flock(file, LOCK_EX) < 0 || fstat(file, &info) < 0 || !info.st_nlink)
        return false;
    slot.name = name;
    slot.file = fd_take(&file);
    return true;
}

/* Before anything is given that name. */
static bool list(const char *path)
{
    if (strv_contains(&slot.listed, path))
        return true;
    AUTO(free) char *line = xasprintf("%s\n", path);
    if (fd_write_all(slot.file, line, strlen(line)) < 0)
        return false;
    strv_add(&slot.listed, path);
    return true;
}

/* Whether it is just as it was made: empty, closed to others, and with no ACL. */
static bool is_untouched(int folder, const struct account *owner)
{
    _Alignas(struct dirent64) char entries[4 * sizeof(struct dirent64)];
    struct stat info;
    ssize_t length = syscall(SYS_getdents64, folder, entries, sizeof entries), count = 0;
    for (ssize_t at = 0; at < length; count++)
        at += ((struct dirent64 *)(void *)(entries + at))->d_reclen;
    /* One that has had many files stays large. */
    return count == 2 && syscall(SYS_getdents64, folder, entries, sizeof entries) == 0 &&
           fstat(folder, &info) == 0 && info.st_mode == (S_IFDIR | 0700) &&
           info.st_uid == owner->uid && info.st_gid == owner->gid && info.st_size <= 4 * KIB &&
           fgetxattr(folder, "system.posix_acl_default", NULL, 0) <= 0;
}

static void note_owner(const struct account *owner)
{
    slot.uid = owner->uid;
    slot.gid = owner->gid;
}

bool slot_keep_scratch(const struct account *owner, const char *path, int folder)
{
    struct stat opened, named;
    /* Its owner may have moved it, and put something else in its place. */
    if (!is_untouched(folder, owner) || fstat(folder, &opened) < 0 || lstat(path, &named) < 0 ||
        opened.st_ino != named.st_ino || !open_file())
        return false;
    AUTO(free) char *parent = path_parent(path);
    free(slot.scratch);
    slot.scratch = xasprintf("%s/berth-%s", parent, slot.name.text);
    note_owner(owner);
    slot.has_scratch = list(slot.scratch) &&
                       renameat2(AT_FDCWD, path, AT_FDCWD, slot.scratch, RENAME_NOREPLACE) == 0;
    return slot.has_scratch;
}

bool slot_keep_cgroup(const struct account *owner, struct job_cgroup *cgroup)
{
    if (!job_cgroup_is_reusable(cgroup) || !open_file() ||
        !job_cgroup_set_aside(cgroup, slot.name.text, list))
        return false;
    note_owner(owner);
    slot.cgroup = cgroup;
    return true;
}

void slot_keep_script(const char *name)
{
    if (*slot.script.text || !open_file())
        return;
    struct label own = format_label("script-of-%s", slot.name.text);
    if (list(own.text) && link(name, own.text) == 0)
        slot.script = own;
}

static bool sweep_if_dead(const char *name)
{
    AUTO(fd) int file = open(name, O_RDONLY | O_CLOEXEC);
    AUTO(buf) struct buf paths = { 0 };
    if (file < 0 || flock(file, LOCK_EX | LOCK_NB) < 0)
        return file < 0;
    fd_read_all(file, MIB, &paths, &(struct error){ 0 });
    for (char *rest = paths.data, *path; rest && (path = text_next_line(&rest));)
        remove(path);
    unlink(name);
    return true;
}

bool slots_sweep(void)
{
    AUTO(strv) struct strv names = { 0 };
    bool any_left = false;
    folder_list(".", &names);
    VEC_EACH(name, &names)
        if (str_after(*name, SPOOL_SLOT_PREFIX) && !sweep_if_dead(*name))
            any_left = true;
    return any_left;
}
