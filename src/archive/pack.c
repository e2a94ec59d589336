#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/archive.h"
#include "archive/gzip.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

DEFINE_CLEANUP(writer, struct archive *, archive_write_free)
DEFINE_CLEANUP(entry, struct archive_entry *, archive_entry_free)

struct packing {
    struct archive *writer;
    int64_t since_ns, room_bytes;
    int64_t born_ns; /* when the folder was made, or 0 */
    bool failed;     /* the archive itself cannot be written */
    bool left_out;   /* some file could not be added */
    bool only_own;
    struct buf *omissions; /* if set, it gets a line for each file that cannot be read */
};

static int fail_writing(struct packing *packing, struct error *err)
{
    int number = archive_errno(packing->writer);
    packing->failed = true;
    return fail(err, -EIO, "cannot write the archive: %s",
                number > 0 ? strerror(number) : archive_error_string(packing->writer));
}

static int copy_contents(struct packing *packing, int fd, int64_t size, const char *path,
                         struct error *err)
{
    static char data[256 * KIB];
    for (ssize_t got; size > 0 && (got = read(fd, data, sizeof data)); size -= got) {
        if (got < 0)
            return fail_errno(err, "cannot read %.200s", path);
        if (archive_write_data(packing->writer, data, got) < 0)
            return fail_writing(packing, err);
    }
    return 0;
}

/* A zip's names are marked as UTF-8, and some programs refuse the whole zip if one is not. So stray
 * bytes are escaped there. */
static void set_name(struct archive *writer, struct archive_entry *entry, const char *path)
{
    AUTO(buf) struct buf name = { 0 };
    bool any_bytes = archive_format(writer) != ARCHIVE_FORMAT_ZIP;
    while (*path) {
        size_t valid = any_bytes ? strlen(path) : utf8_valid_prefix(path, strlen(path));
        buf_put(&name, path, valid);
        path += valid;
        if (*path)
            buf_printf(&name, "%%%02X", (unsigned char)*path++);
    }
    archive_entry_copy_pathname(entry, buf_text(&name));
}

static int add_entry(struct packing *packing, const char *path, const struct stat *info,
                     struct error *err)
{
    char target[PATH_MAX] = "";
    int64_t size = S_ISREG(info->st_mode) ? info->st_size : 0;
    if (size > packing->room_bytes)
        return fail(err, -E2BIG, "%.200s, of %s, is past max_unpacked", path,
                    format_size(size).text);
    packing->room_bytes -= size;
    AUTO(fd) int fd = size ? open(path, O_RDONLY | O_NOFOLLOW) : -1;
    if ((size && fd < 0) ||
        (S_ISLNK(info->st_mode) && readlink(path, target, sizeof target - 1) < 0))
        return fail_errno(err, "cannot read %.200s", path);
    AUTO(entry) struct archive_entry *entry = archive_entry_new();
    set_name(packing->writer, entry, path);
    archive_entry_set_mode(entry, info->st_mode & (S_IFMT | 0777));
    archive_entry_set_mtime(entry, S_ISDIR(info->st_mode) ? 0 : info->st_mtime, 0);
    archive_entry_set_size(entry, size);
    if (*target)
        archive_entry_copy_symlink(entry, target);
    if (archive_write_header(packing->writer, entry) < ARCHIVE_WARN)
        return fail_writing(packing, err);
    return copy_contents(packing, fd, size, path, err);
}

static int add_folder(struct packing *packing, const char *folder, struct error *err);

/* Sockets and devices are passed over. */
static int add_path(struct packing *packing, const char *path, struct error *err)
{
    struct stat info;
    if (lstat(path, &info) < 0)
        return fail_errno(err, "cannot read %.200s", path);
    int64_t changed_ns = info.st_ctim.tv_sec * INT64_C(1000000000) + info.st_ctim.tv_nsec;
    /* A file that seems older than the folder was changed after the clock was set back. */
    bool is_new = changed_ns >= packing->since_ns || changed_ns < packing->born_ns;
    mode_t needed = S_ISDIR(info.st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
    /* A job's folder is about to be removed, so nothing is spoilt by making its files readable. If
     * that fails, reading the file reports it. */
    if (packing->since_ns && (info.st_mode & needed) != needed)
        chmod(path, info.st_mode | needed);
    if (is_new && (S_ISREG(info.st_mode) || S_ISLNK(info.st_mode) || S_ISDIR(info.st_mode)))
        TRY(add_entry(packing, path, &info, err));
    return S_ISDIR(info.st_mode) ? add_folder(packing, path, err) : 0;
}

static int add_or_leave_out(struct packing *packing, const char *path, struct error *err)
{
    int rc = add_path(packing, path, err);
    bool may_leave_out = packing->since_ns || packing->omissions;
    if (rc >= 0 || packing->failed || !may_leave_out)
        return rc;
    if (packing->omissions)
        buf_printf(packing->omissions, "%s\n", err->message);
    else if (!packing->left_out)
        error_print("left out", err);
    packing->left_out = true;
    return 0;
}

static int add_folder(struct packing *packing, const char *folder, struct error *err)
{
    AUTO(strv) struct strv names = { 0 };
    TRY(folder_read_all(folder, &names, err));
    VEC_EACH(name, &names) {
        AUTO(free) char *path = str_equal(folder, ".") ? xstrdup(*name) : path_join(folder, *name);
        if (packing->only_own && str_after(path, ".berth-"))
            continue;
        TRY(add_or_leave_out(packing, path, err));
    }
    return 0;
}

static int64_t folder_born_ns(void)
{
#ifdef STATX_BTIME
    struct statx info;
    if (statx(AT_FDCWD, ".", 0, STATX_BTIME, &info) == 0 && (info.stx_mask & STATX_BTIME))
        return info.stx_btime.tv_sec * INT64_C(1000000000) + info.stx_btime.tv_nsec;
#endif
    return 0;
}

int archive_pack(int64_t since_ns, int64_t limit_bytes, bool only_own, struct error *err)
{
    AUTO(gzip) gzFile output = NULL;
    AUTO(writer) struct archive *writer = archive_write_new();
    struct packing packing = { writer, since_ns, limit_bytes ?: UNLIMITED, folder_born_ns(),
                               .only_own = only_own };
    archive_write_set_format_gnutar(writer);
    if (gzip_open_output(writer, &output) < 0)
        return fail_writing(&packing, err);
    TRY(add_folder(&packing, ".", err));
    if (gzip_close_output(writer, TAKE(output)) < 0)
        return fail_writing(&packing, err);
    return packing.left_out;
}

static int add_omissions(struct packing *packing, struct error *err)
{
    const struct buf *text = packing->omissions;
    AUTO(entry) struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_pathname(entry, "LEFT-OUT.txt");
    archive_entry_set_mode(entry, S_IFREG | 0644);
    archive_entry_set_size(entry, (int64_t)text->length);
    bool written = archive_write_header(packing->writer, entry) >= ARCHIVE_WARN &&
                   archive_write_data(packing->writer, text->data, text->length) >= 0;
    return written ? 0 : fail_writing(packing, err);
}

int archive_zip(char *const *paths, struct error *err)
{
    AUTO(writer) struct archive *writer = archive_write_new();
    AUTO(buf) struct buf omissions = { 0 };
    struct packing packing = { writer, 0, UNLIMITED, .omissions = &omissions };
    archive_write_set_format_zip(writer);
    archive_write_set_options(writer, "zip:compression-level=1");
    archive_write_set_bytes_in_last_block(writer, 1);
    if (archive_write_open_fd(writer, STDOUT_FILENO) < 0)
        return fail_writing(&packing, err);
    int rc = 0;
    for (; *paths && rc == 0; paths++)
        rc = add_or_leave_out(&packing, *paths, err);
    if (rc == 0 && omissions.length)
        rc = add_omissions(&packing, err);
    /* Half of a folder must not look like all of it. */
    if (rc < 0) {
        archive_write_fail(writer);
        return rc;
    }
    return archive_write_close(writer) < 0 ? fail_writing(&packing, err) : 0;
}
