#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/file.h"
#include "base/units.h"

DEFINE_CLEANUP(writer, struct archive *, archive_write_free)
DEFINE_CLEANUP(entry, struct archive_entry *, archive_entry_free)

static int fail_writing(struct archive *writer, struct error *err)
{
    return fail(err, -EIO, "cannot write the archive: %s",
                archive_errno(writer) > 0 ? strerror(archive_errno(writer))
                                          : archive_error_string(writer));
}

static int copy_contents(struct archive *writer, int fd, const char *path, struct error *err)
{
    static char data[256 * KIB];
    for (ssize_t got; (got = read(fd, data, sizeof data));) {
        if (got < 0)
            return fail_errno(err, "cannot read %s", path);
        if (archive_write_data(writer, data, got) < 0)
            return fail_writing(writer, err);
    }
    return 0;
}

static int add_entry(struct archive *writer, const char *path, const struct stat *info,
                     struct error *err)
{
    char target[PATH_MAX] = "";
    AUTO(fd) int fd = S_ISREG(info->st_mode) ? open(path, O_RDONLY | O_NOFOLLOW) : -1;
    if (S_ISREG(info->st_mode)
            ? fd < 0
            : S_ISLNK(info->st_mode) && readlink(path, target, sizeof target - 1) < 0)
        return fail_errno(err, "cannot read %s", path);
    AUTO(entry) struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_pathname(entry, path);
    archive_entry_set_mode(entry, info->st_mode & (S_IFMT | 0777));
    archive_entry_set_mtime(entry, S_ISDIR(info->st_mode) ? 0 : info->st_mtime, 0);
    archive_entry_set_size(entry, fd < 0 ? 0 : info->st_size);
    if (*target)
        archive_entry_copy_symlink(entry, target);
    if (archive_write_header(writer, entry) < ARCHIVE_WARN)
        return fail_writing(writer, err);
    return fd < 0 ? 0 : copy_contents(writer, fd, path, err);
}

/* Sockets and devices are left out. */
static int add_folder(struct archive *writer, const char *folder, int64_t since_ns,
                      struct error *err)
{
    AUTO(strv) struct strv names = { 0 };
    if (access(folder, R_OK | X_OK) < 0)
        return fail_errno(err, "cannot read %s", folder);
    folder_list(folder, &names);
    VEC_EACH(name, &names) {
        AUTO(free) char *path = str_equal(folder, ".") ? xstrdup(*name) : path_join(folder, *name);
        struct stat info;
        if (lstat(path, &info) < 0)
            return fail_errno(err, "cannot read %.200s", path);
        bool is_new = info.st_ctim.tv_sec * INT64_C(1000000000) + info.st_ctim.tv_nsec >= since_ns;
        if (is_new && (S_ISREG(info.st_mode) || S_ISLNK(info.st_mode) || S_ISDIR(info.st_mode)))
            TRY(add_entry(writer, path, &info, err));
        if (S_ISDIR(info.st_mode))
            TRY(add_folder(writer, path, since_ns, err));
    }
    return 0;
}

int archive_pack(int64_t since_ns, struct error *err)
{
    AUTO(writer) struct archive *writer = archive_write_new();
    archive_write_set_format_gnutar(writer);
    archive_write_add_filter_gzip(writer);
    /* Results are often large and often compressed already, so speed matters most. */
    archive_write_set_options(writer, "gzip:compression-level=1,gzip:!timestamp");
    if (archive_write_open_fd(writer, STDOUT_FILENO) < 0)
        return fail_writing(writer, err);
    TRY(add_folder(writer, ".", since_ns, err));
    return archive_write_close(writer) < 0 ? fail_writing(writer, err) : 0;
}
