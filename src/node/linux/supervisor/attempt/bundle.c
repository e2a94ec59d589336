#include "node/linux/supervisor/attempt/bundle.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "api/transfer.h"
#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/wording/endings.h"
#include "node/linux/scratch/kept_results.h"
#include "node/linux/supervisor/attempt/scratch.h"
#include "node/linux/supervisor/attempt/transfer.h"
#include "node/linux/supervisor/attempt/urls.h"

/* The cache shares a disk with the spool. While less than a part of that is free, files that no job
 * has asked for go after shorter and shorter times. */
static const int64_t cached_for_s[] = { DAY_S, HOUR_S, MINUTE_S };
static const double free_part = 0.2;
/* With no room on the disk, the files that fit in this much are packed in memory. */
static const int64_t most_in_memory_bytes = 256 * MIB;
/* Some file systems keep only every other second. */
static const int64_t coarsest_stamp_ms = 2000;
/* How long results wait for room when neither the controller nor the node has any. The job keeps
 * its resources meanwhile. */
static const int64_t room_patience_ms = 10 * MINUTE_S * 1000, room_retry_ms = 1000;

struct file_move {
    struct label path;
    const char *cached; /* to download into; or else: */
    int results;
    bool lacked_room; /* afterwards */
};

static void thin_cache(const char *folder)
{
    AUTO(strv) struct strv names = { 0 };
    folder_list(folder, &names);
    for (size_t i = 0; i < COUNT_OF(cached_for_s); i++) {
        VEC_EACH(name, &names) {
            AUTO(free) char *path = path_join(folder, *name);
            struct stat info;
            if (stat(path, &info) == 0 && info.st_mtime < time(NULL) - cached_for_s[i])
                unlink(path);
        }
        struct statvfs disk;
        if (statvfs(folder, &disk) < 0 ||
            (double)disk.f_bavail >= free_part * (double)disk.f_blocks)
            return;
    }
}

/* The tasks of an array arrive together. One downloads, and the others wait on its lock. */
static int download(struct api *api, const struct file_move *move, struct error *err)
{
    AUTO(free) char *folder = path_parent(move->cached), *part = xasprintf("%s.part", move->cached);
    TRY(folder_make(folder, 0700, err));
    thin_cache(folder);
    AUTO(fd) int fd = open(part, O_WRONLY | O_CREAT, 0600);
    if (fd < 0 || flock(fd, LOCK_EX) < 0)
        return fail_errno(err, "the node cannot write its cache");
    if (file_exists(move->cached))
        return 0;
    if (ftruncate(fd, 0) < 0)
        return fail_errno(err, "the node cannot write its cache");
    int rc = api_download(api, move->path.text, fd, 0, NULL, err);
    if (rc == 0 && (fsync(fd) < 0 || fchmod(fd, 0644) < 0 || rename(part, move->cached) < 0))
        rc = fail_errno(err, "the node cannot write its cache");
    /* What did arrive may be filling the disk. */
    if (rc < 0 && ftruncate(fd, 0) < 0)
        return -EIO;
    return rc;
}

static int move_file(void *context, struct error *err)
{
    const struct file_move *move = context;
    AUTO(api) struct api api = API_CLOSED;
    spool_point_api(&api);
    if (move->cached)
        return download(&api, move, err);
    return api_upload(&api, move->path.text, move->results, 0, NULL, err);
}

static int run_transfer(struct supervisor *self, const char *kind, struct file_move *move,
                        struct error *err)
{
    move->path = format_label("/attempts/%s/%s", self->name, kind);
    struct process_plan plan = {
        .folder = ".",
        .umask = 022,
        .fds = { -1, -1, -1 },
        .work = move_file,
        .context = move,
        .fault = process_fault(),
    };
    int status = watch_run(self, &plan, err);
    int number = status < 0 && plan.fault ? plan.fault->number : 0;
    move->lacked_room = number == E2BIG || number == ENOSPC;
    return status > 0 ? fail(err, -EINTR, "the transfer was ended") : status;
}

/* Each user has her own copy: nothing here checks that a file has the hash that it is named by. */
static int fetch(struct supervisor *self, const char *kind, const char *hash, char **ret_path,
                 struct error *err)
{
    AUTO(buf) struct buf path = { 0 };
    buf_printf(&path, "../cache/%s-", hash);
    url_encode(&path, self->launch.user);
    /* Touching the file also keeps it in the cache. */
    bool is_cached = utimensat(AT_FDCWD, path.data, NULL, 0) == 0;
    int rc = 0;
    if (!is_cached)
        rc = run_transfer(self, kind, &(struct file_move){ .cached = path.data }, err);
    if (rc < 0)
        return fail_wrap(err, rc, "cannot get its %s", kind);
    *ret_path = buf_take(&path);
    return 0;
}

/* Adopts `in` and `out`. Only unpacking is done in the job's cgroup, which may later have no memory
 * to spare. */
static int run_archive(struct supervisor *self, const char *what, char *action, int64_t limit_bytes,
                       int in, int out, struct error *err)
{
    AUTO(free) char *program = path_join(self->place->prefix, "lib/berth-archive");
    struct label limit = format_label("%" PRId64, limit_bytes);
    struct label since = format_label("%" PRId64, self->unpacked_ns);
    struct process_plan plan = {
        .account = &self->owner,
        .folder = self->folder,
        .umask = 022,
        .command = &(struct strv){ (char *[]){ program, action, limit.text, since.text, NULL } },
        .environment = &(struct strv){ (char *[]){ NULL } },
        .fds = { in, out, -1 },
        .cgroup = in < 0 ? NULL : self->cgroup,
        .tool_limit = TOOL_ONE_HOUR,
    };
    return watch_run_tool(self, &plan, what, NULL, err);
}

/* A link in a folder that only the owner can enter. */
static int lend_image(struct supervisor *self, const char *cached, struct error *err)
{
    struct label folder = spool_file(self->name, SPOOL_IMAGE);
    self->image_path = xasprintf("%s/spool/%s/image", self->place->folder, folder.text);
    if (mkdir(folder.text, 0700) < 0 || link(cached, self->image_path) < 0 ||
        chown(folder.text, self->owner.uid, (gid_t)-1) < 0)
        return fail_errno(err, "the node cannot write its spool");
    return 0;
}

static int read_stamp_ns(const char *path, int64_t *ret, struct error *err)
{
    struct stat info;
    if (utimensat(AT_FDCWD, path, NULL, 0) < 0 || stat(path, &info) < 0)
        return fail_errno(err, "cannot write %s", path);
    *ret = info.st_ctim.tv_sec * INT64_C(1000000000) + info.st_ctim.tv_nsec;
    return 0;
}

/* The clock that stamps files may be a file server's, and is coarse. It must move on before the
 * job's files can be told from those that were unpacked. */
static int await_next_stamp(const char *path, int64_t *ret_ns, struct error *err)
{
    int64_t first_ns = 0, deadline_ms = clock_steady_ms() + coarsest_stamp_ms;
    TRY(read_stamp_ns(path, &first_ns, err));
    for (;; clock_sleep_ms(1)) {
        TRY(read_stamp_ns(path, ret_ns, err));
        if (*ret_ns != first_ns || clock_steady_ms() >= deadline_ms)
            return 0;
    }
}

static int unpack_bundle(struct supervisor *self, struct error *err)
{
    AUTO(free) char *bundle = NULL;
    TRY(fetch(self, "bundle", self->launch.program.bundle, &bundle, err));
    int fd = open(bundle, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, "cannot read its bundle");
    char *action = self->launch.program.in_top_folder ? "unpack-top" : "unpack";
    return run_archive(self, "unpacking its bundle", action, self->launch.max_unpacked_bytes, fd,
                       -1, err);
}

/* This gives the attempt the checkpoint and the log of the last, and keeps them among the results.
 */
static int unpack_earlier_results(struct supervisor *self, struct error *err)
{
    AUTO(free) char *path = NULL;
    TRY(fetch(self, "results", self->name, &path, err));
    AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    unlink(path);
    if (fd < 0 || lseek(fd, 0, SEEK_END) == 0 || lseek(fd, 0, SEEK_SET) < 0)
        return 0;
    return run_archive(self, "unpacking its earlier results", "fetch",
                       self->launch.max_unpacked_bytes, fd_take(&fd), -1, err);
}

int bundle_receive(struct supervisor *self, struct error *err)
{
    const struct launch *launch = &self->launch;
    AUTO(free) char *image = NULL;
    if (launch->program.image_file) {
        TRY(fetch(self, "image", launch->program.image_file, &image, err));
        TRY(lend_image(self, image, err));
    }
    TRY(urls_fetch_image(self, err));
    if (launch->program.bundle)
        TRY(unpack_bundle(self, err));
    /* Only the first node's files are sent back. */
    if (!scratch_is_home(launch) || launch->position)
        return 0;
    if (launch->transfers)
        TRY(transfer_inputs(self, err));
    TRY(await_next_stamp(self->scratch_root, &self->unpacked_ns, err));
    if (launch->attempt.number > 1 && !launch->program.transfer.afresh)
        TRY(unpack_earlier_results(self, err));
    return spool_note(self->name, "unpacked_ns", format_label("%" PRId64, self->unpacked_ns).text,
                      err);
}

/* 1 if some files were left out, and then `err` names the first. */
static int pack_results(struct supervisor *self, int fd, int64_t limit_bytes, struct error *err)
{
    bool without_log = self->launch.transfers && !self->result.log_in_results;
    int rc = run_archive(self, "packing them", without_log ? "pack-own" : "pack", limit_bytes, -1,
                         fcntl(fd, F_DUPFD_CLOEXEC, 0), err);
    return rc == -ECHILD && process_exit_code(self->status) == 1 ? 1 : rc;
}

/* The controller has refused them: their owner is past her quota, or it has given up on the job. */
static int fail_kept(const struct supervisor *self, int rc, struct error *err)
{
    const struct launch *launch = &self->launch;
    return fail_wrap(err, rc,
                     "its files are kept on %s for `berth fetch %" PRId64 " --attempt %" PRId64
                     "`, as they could not be sent back",
                     self->place->node, launch->job, launch->attempt.number);
}

static int send_or_keep(struct supervisor *self, int fd, const char *path, struct error *err)
{
    int64_t deadline_ms = clock_steady_ms() + room_patience_ms;
    for (;; watch_pause(self, room_retry_ms)) {
        struct file_move move = { .results = fd };
        int rc = run_transfer(self, "results", &move, err);
        if (rc == 0)
            return 0;
        if (self->result.all_delivered)
            return fail_wrap(err, rc, "its files came back, but a next attempt will not get them");
        if (kept_add(self->name, self->launch.user, path))
            return fail_kept(self, rc, err);
        if (!move.lacked_room || deadlines_have_stop_order(&self->deadlines) ||
            clock_steady_ms() >= deadline_ms)
            return fail_wrap(err, rc, "%s", words_of(ended_files_not_sent));
    }
}

static int upload_results(struct supervisor *self, struct error *err)
{
    int64_t limit_bytes = self->launch.max_unpacked_bytes;
    AUTO(free) char *path = path_join(self->scratch_root, "results");
    /* The job's temporary files make room for the archive. Any that stay are removed later. */
    folder_remove(self->scratch, err);
    AUTO(fd) int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct error packing;
    int packed = fd < 0 ? -EIO : pack_results(self, fd, limit_bytes, &packing);
    bool in_memory = packed < 0;
    if (in_memory) {
        unlink(path);
        fd_cleanup(&fd);
        fd = memfd_create("results", MFD_CLOEXEC);
        packed = pack_results(self, fd, MIN(limit_bytes, most_in_memory_bytes), &packing);
    }
    if (packed < 0)
        return fail(err, packed, "%s: %s", words_of(ended_files_not_sent), packing.message);
    TRY(send_or_keep(self, fd, path, err));
    self->result.results_bytes = lseek(fd, 0, SEEK_END);
    if (!packed)
        return 0;
    return fail(err, -ECHILD, "some of its files were %s%s",
                strstr(packing.message, "left out") ?: "left out",
                in_memory ? ", with no room on its scratch disk to pack more" : "");
}

int bundle_send_results(struct supervisor *self, struct error *err)
{
    if (!self->launch.transfers)
        return upload_results(self, err);
    if (outcome_is_unlaunched(self->result.outcome))
        return 0;
    bool keep = false;
    struct error keeping;
    int rc = transfer_outputs(self, &keep, err);
    /* What was to be delivered has been, so this does not fail the job. */
    if (keep && upload_results(self, &keeping) < 0)
        result_add_problem(&self->result, self->name, &keeping);
    else if (rc < 0)
        return fail_wrap(err, rc, "`berth fetch %" PRId64 "` gets what it made", self->launch.job);
    return rc;
}
