#include "node/linux/supervisor/bundle.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "api/transfer.h"
#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"

/* A file that no job has asked for in this long leaves the node's cache. */
static const int64_t cached_for_s = DAY_S;

struct transfer {
    struct label path;
    const char *cached; /* to download into; or else: */
    int results;
};

static void thin_cache(const char *folder)
{
    AUTO(strv) struct strv names = { 0 };
    folder_list(folder, &names);
    VEC_EACH(name, &names) {
        AUTO(free) char *path = path_join(folder, *name);
        struct stat info;
        if (stat(path, &info) == 0 && info.st_mtime < time(NULL) - cached_for_s)
            unlink(path);
    }
}

/* The tasks of an array arrive together. One downloads, and the others wait on its lock. */
static int download(struct api *api, const struct transfer *transfer, struct error *err)
{
    AUTO(free)
    char *folder = path_parent(transfer->cached),
         *part = xasprintf("%s.part", transfer->cached);
    TRY(folder_make(folder, 0700, err));
    AUTO(fd) int fd = open(part, O_WRONLY | O_CREAT, 0600);
    if (fd < 0 || flock(fd, LOCK_EX) < 0)
        return fail_errno(err, "the node cannot write its cache");
    if (file_exists(transfer->cached))
        return 0;
    thin_cache(folder);
    int rc = ftruncate(fd, 0) < 0 ? fail_errno(err, "the node cannot write its cache")
                                  : api_download(api, transfer->path.text, fd, 0, NULL, err);
    if (rc == 0 && (fsync(fd) < 0 || fchmod(fd, 0644) < 0 || rename(part, transfer->cached) < 0))
        rc = fail_errno(err, "the node cannot write its cache");
    /* What did arrive may be filling the disk. */
    return rc < 0 && ftruncate(fd, 0) < 0 ? -EIO : rc;
}

static int move_file(void *context, struct error *err)
{
    const struct transfer *transfer = context;
    AUTO(api) struct api api = API_CLOSED;
    supervisor_api(&api);
    return transfer->cached
               ? download(&api, transfer, err)
               : api_upload(&api, transfer->path.text, transfer->results, 0, NULL, err);
}

static int run_transfer(struct supervisor *self, const char *kind, struct transfer *transfer,
                        struct error *err)
{
    transfer->path = format_label("/attempts/%s/%s", self->name, kind);
    struct process_plan plan = {
        .folder = ".", .umask = 022, .fds = { -1, -1, -1 }, .work = move_file, .context = transfer
    };
    int status = watch_run(self, &plan, err);
    return status > 0 ? fail(err, -EINTR, "the transfer was ended") : status;
}

/* Each user has her own copy: nothing here checks that a file has the hash that it is named by. */
static int fetch(struct supervisor *self, const char *kind, const char *hash, char **ret_path,
                 struct error *err)
{
    AUTO(buf) struct buf path = { 0 };
    buf_printf(&path, "../cache/%s-", hash);
    url_encode(&path, self->launch.user);
    int rc = utimensat(AT_FDCWD, path.data, NULL, 0) == 0
                 ? 0
                 : run_transfer(self, kind, &(struct transfer){ .cached = path.data }, err);
    if (rc < 0)
        return fail_wrap(err, rc, "cannot get its %s", kind);
    *ret_path = buf_take(&path);
    return 0;
}

/* Adopts `in` and `out`. It runs in the cage, unless that is NULL. */
static int run_archive(struct supervisor *self, const char *what, char *action, int64_t number,
                       int in, int out, const struct cage *cage, struct error *err)
{
    AUTO(free) char *program = path_join(self->place->prefix, "lib/berth-archive");
    struct label argument = format_label("%" PRId64, number);
    struct process_plan plan = {
        &self->owner,
        NULL,
        self->folder,
        022,
        &(struct strv){ (char *[]){ program, action, argument.text, NULL } },
        &(struct strv){ (char *[]){ NULL } },
        .fds = { in, out, -1 },
        .cage = cage,
        .unhurried = true,
    };
    return watch_run_tool(self, &plan, what, NULL, err);
}

/* A link in a folder that only the owner can enter. */
static int lend_image(struct supervisor *self, const char *cached, struct error *err)
{
    struct label folder = spool_file(self->name, SPOOL_LOAN);
    self->image_path = xasprintf("%s/spool/%s/image", self->place->folder, folder.text);
    if (mkdir(folder.text, 0700) < 0 || link(cached, self->image_path) < 0 ||
        chown(folder.text, self->owner.uid, (gid_t)-1) < 0)
        return fail_errno(err, "the node cannot write its spool");
    return 0;
}

static int64_t read_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int bundle_receive(struct supervisor *self, struct error *err)
{
    const struct launch *launch = &self->launch;
    AUTO(free) char *image = NULL, *bundle = NULL;
    if (launch->program.image_file)
        TRY(fetch(self, "image", launch->program.image_file, &image, err)
                ?: lend_image(self, image, err));
    if (!launch->program.bundle)
        return 0;
    TRY(fetch(self, "bundle", launch->program.bundle, &bundle, err));
    int fd = open(bundle, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, "cannot read its bundle");
    TRY(run_archive(self, "unpacking its bundle", "unpack", launch->max_unpacked_bytes, fd, -1,
                    self->cage, err));
    /* Files are stamped by a coarse clock, which must move on before the job's can be told from
     * these. */
    self->unpacked_ns = read_clock_ns(CLOCK_REALTIME) + 1;
    while (read_clock_ns(CLOCK_REALTIME_COARSE) < self->unpacked_ns &&
           read_clock_ns(CLOCK_REALTIME) >= self->unpacked_ns)
        clock_sleep_ms(1);
    return 0;
}

int bundle_send_results(struct supervisor *self, struct error *err)
{
    AUTO(free) char *beside = path_parent(self->folder), *path = path_join(beside, "results");
    AUTO(fd) int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    /* Outside the cage, which may have had no memory to spare. */
    int rc = fd < 0 ? fail_errno(err, "cannot write %s", path)
                    : run_archive(self, "packing them", "pack", self->unpacked_ns, -1, fcntl(fd, F_DUPFD_CLOEXEC, 0), NULL, err)
                          ?: run_transfer(self, "results", &(struct transfer){ .results = fd }, err);
    if (rc < 0)
        return fail_wrap(err, rc, "its files could not be sent back");
    self->result.results_bytes = lseek(fd, 0, SEEK_END);
    return 0;
}
