/* A receipt is a file that stays empty until it is claimed. Those of the attempts that started on
 * one day share a folder, so that removing old ones takes no look at each. */
#include "node/linux/supervisor/errand/receipts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

static const char receipts[] = "../receipts";
/* A job's node may be out of reach for this long between its two tries. */
static const int64_t kept_for_s = 14 * DAY_S;

static void remove_old_folders(void)
{
    AUTO(strv) struct strv days = { 0 };
    folder_list(receipts, &days);
    VEC_EACH(day, &days) {
        AUTO(free) char *path = path_join(receipts, *day);
        struct stat info;
        /* One that cannot be removed is tried again the next day. */
        if (stat(path, &info) == 0 && info.st_mtime < time(NULL) - kept_for_s)
            folder_remove(path, &(struct error){ 0 });
    }
}

int receipt_open(const struct launch *launch, const char *suffix)
{
    int64_t started_ms = launch->attempt.started_ms;
    struct label folder = format_label("%s/%" PRId64, receipts, started_ms / 1000 / DAY_S);
    if (!file_exists(folder.text)) {
        remove_old_folders();
        /* If this fails, so does the open() below. */
        folder_make(folder.text, 0700, &(struct error){ 0 });
    }
    /* After a restore, an attempt can have the name of one that the backup lacks. */
    AUTO(free) char *path =
        xasprintf("%s/%s-%" PRId64 "%s", folder.text,
                  attempt_name(launch->job, launch->attempt.number).text, started_ms, suffix);
    return open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

/* Its size is the mark, which a full disk does not refuse. */
bool receipt_claim(int receipt)
{
    struct stat info;
    if (flock(receipt, LOCK_EX) < 0 || fstat(receipt, &info) < 0)
        return true;
    if (info.st_size)
        return false;
    if (ftruncate(receipt, 1) < 0)
        log_line("cannot note that a log was delivered: %s", strerror(errno));
    return true;
}

static int add_while_locked(const struct growing_file *file, int fd, int64_t offset,
                            const char *data, size_t length)
{
    struct stat info;
    if (fstat(file->receipt, &info) < 0)
        return -1;
    /* A device, such as /dev/null, cannot be emptied. */
    if (!info.st_size && file->replaces && ftruncate(fd, 0) < 0 && errno != EINVAL)
        return -1;
    size_t known = (size_t)MAX(info.st_size - offset, 0);
    if (known >= length)
        return 0;
    if (fd_write_all(fd, data + known, length - known) < 0)
        return -1;
    return ftruncate(file->receipt, offset + (int64_t)length);
}

/* The last piece of a running job may still be arriving when all of its log is sent. */
int receipt_add_new_bytes(const struct growing_file *file, int fd, int64_t offset, const char *data,
                          size_t length)
{
    if (flock(file->receipt, LOCK_EX) < 0)
        return -1;
    int rc = add_while_locked(file, fd, offset, data, length), number = errno;
    flock(file->receipt, LOCK_UN);
    errno = number;
    return rc;
}
