/* A piece of a file. The pieces gather in NAME.TAG.part beside it, which takes the file's place
 * once it is whole and on disk. So a cut upload can go on, and a failed save loses nothing. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/wording/files.h"
#include "node/linux/supervisor/errand/home.h"

/* Leaves room for the rest in a name of 255 bytes. */
static const int longest_stem = 200;

struct target {
    const char *shown;
    char *path; /* with any link followed */
    bool exists;
    struct stat info;
};

static int check_target(const json_t *request, struct target *target, struct error *err)
{
    int64_t expected_ms = json_get_int(request, "if_modified_ms");
    target->exists = stat(target->path, &target->info) == 0;
    if (!target->exists && lstat(target->path, &target->info) == 0)
        return fail_as(err, dangling_link, .path = target->shown);
    if (!target->exists && errno != ENOENT)
        return home_fail(err, HOME_WRITE, target->shown);
    if (!target->exists)
        return expected_ms ? fail_as(err, file_moved_away, .path = target->shown) : 0;
    if (!S_ISREG(target->info.st_mode))
        return fail_as(err, writing_special_file, .path = target->shown);
    if (expected_ms && expected_ms != home_modified_ms(&target->info))
        return fail_as(err, file_changed, .path = target->shown);
    errno = EEXIST;
    if (!(expected_ms || json_get_bool(request, "replace")) || access(target->path, W_OK) < 0)
        return home_fail(err, HOME_WRITE, target->shown);
    return 0;
}

/* Whether a new file in its place would lose its other names, its owner or its access list. */
static bool must_keep_inode(const struct target *target)
{
    return target->exists && (target->info.st_nlink > 1 || target->info.st_uid != geteuid() ||
                              getxattr(target->path, "system.posix_acl_access", NULL, 0) > 0);
}

static int copy_bytes(int from, int to, int64_t size)
{
    static char data[256 * KIB];
    for (int64_t offset = 0, got; offset < size; offset += got)
        if ((got = pread(from, data, sizeof data, offset)) <= 0 || fd_write_all(to, data, got) < 0)
            return -1;
    return ftruncate(to, size);
}

/* The room is taken before any byte is changed, and the part stays until the file is on disk. */
static int write_through(int fd, const char *part, struct target *target, struct error *err)
{
    int64_t size = lseek(fd, 0, SEEK_END), old_size = target->info.st_size;
    AUTO(fd) int file = open(target->path, O_WRONLY | O_NONBLOCK | O_NOCTTY);
    if (file < 0 || fsync(fd) < 0)
        return home_fail(err, HOME_WRITE, target->shown);
    int number = size > old_size ? posix_fallocate(file, old_size, size - old_size) : 0;
    /* A file system that cannot set room aside says EINVAL or EOPNOTSUPP. */
    if (number == ENOSPC || number == EDQUOT) {
        unlink(part);
        if (ftruncate(file, old_size) == 0)
            errno = number;
        return home_fail(err, HOME_WRITE, target->shown);
    }
    if (copy_bytes(fd, file, size) < 0 || fsync(file) < 0 || fstat(file, &target->info) < 0)
        return fail_as(err, file_half_written, .path = target->shown, .detail = strerror(errno),
                       .part = path_name(part));
    unlink(part);
    return 0;
}

static int put_in_place(int fd, const char *part, struct target *target, struct error *err)
{
    if (must_keep_inode(target))
        return write_through(fd, part, target, err);
    /* The group is kept only if she is in it. */
    if (target->exists && fchown(fd, (uid_t)-1, target->info.st_gid) < 0)
        target->info.st_mode &= ~S_IRWXG;
    if ((target->exists && fchmod(fd, target->info.st_mode & 0777) < 0) || fsync(fd) < 0 ||
        fstat(fd, &target->info) < 0)
        return home_fail(err, HOME_WRITE, target->shown);
    int rc = target->exists ? rename(part, target->path) : home_rename_new(part, target->path);
    return rc < 0 ? home_fail(err, HOME_WRITE, target->shown) : 0;
}

static void send_progress(const struct errand *errand, int64_t size_bytes,
                          const struct stat *complete)
{
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_put_int(&json, "size_bytes", size_bytes);
    json_put_bool(&json, "complete", complete);
    json_put_int(&json, "modified_ms", complete ? home_modified_ms(complete) : 0);
    json_close(&json, '}');
    errand_send(errand, FRAME_STDOUT, json.data, json.length);
}

/* `real` is the file's path with any link followed. */
static char *part_path(const struct errand *errand, const char *real)
{
    AUTO(free) char *folder = path_parent(real);
    return xasprintf("%s/%.*s.%.16s.part", folder, longest_stem, path_name(real),
                     json_get_string(errand->request, "tag") ?: "");
}

int home_discard(const struct errand *errand, const char *path, struct error *err)
{
    AUTO(free) char *real = realpath(path, NULL) ?: xstrdup(path), *part = part_path(errand, real);
    return unlink(part) < 0 && errno != ENOENT ? home_fail(err, HOME_DELETE, part) : 0;
}

static int write_piece(const struct errand *errand, int fd, int64_t offset)
{
    if (lseek(fd, offset, SEEK_SET) < 0)
        return -1;
    const char *data;
    for (size_t got; (got = errand_read(errand, &data));)
        if (fd_write_all(fd, data, got) < 0)
            return -1;
    return 0;
}

int home_write(const struct errand *errand, const char *path, struct error *err)
{
    const json_t *request = errand->request;
    int64_t length = *errand->unread_bytes;
    int64_t offset = json_get_int(request, "offset"), total = json_get_int(request, "total");
    AUTO(free) char *real = realpath(path, NULL) ?: xstrdup(path), *folder = path_parent(real);
    AUTO(free) char *part = part_path(errand, real);
    struct target target = { path, real };
    TRY(check_target(request, &target, err));
    TRY(home_make_folders(folder, err));

    /* Nobody who may not read the old file gets to read the new one meanwhile. */
    AUTO(fd) int fd = open(part, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY,
                           target.exists ? 0600 : 0666);
    struct stat had;
    if (fd < 0 || fstat(fd, &had) < 0)
        return home_fail(err, HOME_WRITE, path);
    if (!S_ISREG(had.st_mode) || had.st_uid != geteuid())
        return fail_as(err, upload_obstructed, .path = path, .obstacle = path_name(part));
    if (offset <= had.st_size && write_piece(errand, fd, offset) < 0) {
        int rc = home_fail(err, HOME_WRITE, path);
        if (offset == 0)
            unlink(part);
        return rc;
    }
    int64_t size = MAX(had.st_size, offset <= had.st_size ? offset + length : 0);
    if (size >= total)
        TRY(put_in_place(fd, part, &target, err));
    else /* The disk starts on it now. Any failure shows in the sync after the last piece. */
        sync_file_range(fd, offset, length, SYNC_FILE_RANGE_WRITE);
    send_progress(errand, size, size >= total ? &target.info : NULL);
    return 0;
}
