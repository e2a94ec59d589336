#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "node/linux/supervisor/errand.h"
#include "node/linux/supervisor/scratch.h"

/* Writes from other machines raise no event, so the file is looked at this often. */
static const int look_every_ms = 100;

struct reader {
    int out, control; /* the latter is -1 once the attempt has ended */
};

static void pause_for(struct reader *reader, int timeout_ms)
{
    struct pollfd fds[] = { { reader->out, POLLIN }, { reader->control } };
    poll(fds, COUNT_OF(fds), timeout_ms);
    if (fds[0].revents)
        _exit(0);
    if (fds[1].revents)
        fd_cleanup(&reader->control);
}

/* Until then, the file may be missing, or an earlier job's. */
static bool has_opened_its_files(const char *name)
{
    AUTO(progress) struct progress progress = spool_progress(name);
    return progress.pid;
}

static int open_as_owner(const json_t *request, struct error *err)
{
    AUTO(free) char *user = json_dup_text(request, "user"), *path = json_dup_text(request, "path");
    struct supervisor job = { .name = json_get_string(request, "name") };
    AUTO(progress) struct progress progress = spool_progress(job.name);
    /* Once the attempt has left the spool, there is only the owner's own account to go by. */
    if (spool_read_launch(job.name, &job.launch, err) == 0)
        TRY(scratch_recall(&job, progress.notes, err));
    else
        TRY(account_find(user ?: "", &job.owner, err));
    TRY(account_become(&job.owner, NULL, err));
    AUTO(free) char *whole = path_join(job.folder ?: job.owner.home ?: "/", scratch_path(&job, path ?: ""));
    AUTO(fd) int fd = open(whole, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return fail_errno(err, "cannot read %s on the job's node", whole);
    if (!S_ISREG(info.st_mode))
        return fail(err, -EINVAL, "the job's output went to %s, which keeps nothing", whole);
    return fd_take(&fd);
}

int use_send(const struct errand *errand, struct error *err)
{
    AUTO(buf) struct buf json = { 0 };
    struct result nothing = result_bare(NULL, NULL);
    if (file_read(spool_file(json_get_string(errand->request, "name"), SPOOL_USE).text,
                  FRAME_MAX_SIZE, &json, err) < 0)
        record_put_chosen(&json, NULL, &use_type, &nothing, RECORD_ALL);
    errand_send(errand, FRAME_STDOUT, json.data, json.length);
    return 0;
}

int log_send(const struct errand *errand, struct error *err)
{
    const json_t *request = errand->request;
    const char *name = json_get_string(request, "name");
    struct reader reader = { errand->fd, spool_open_control(name) };
    bool follow = json_get_bool(request, "follow");
    if (reader.control >= 0 && !has_opened_its_files(name)) {
        if (!follow)
            return 0;
        errand_send(errand, FRAME_STDOUT, "", 0);
        while (reader.control >= 0 && !has_opened_its_files(name))
            pause_for(&reader, look_every_ms / 10);
    }
    AUTO(fd) int fd = open_as_owner(request, err);
    if (fd < 0)
        return -EBUSY;
    errand_send(errand, FRAME_STDOUT, "", 0);
    static char data[FRAME_MAX_SIZE];
    int64_t tail = json_get_int(request, "tail"), start = tail ? lseek(fd, 0, SEEK_END) - tail : 0;
    for (off_t offset = MAX(json_get_int(request, "offset"), start);;) {
        ssize_t got = pread(fd, data, sizeof data, offset);
        if (got < 0)
            return fail_errno(err, "cannot read the job's output");
        offset += got;
        if (got)
            errand_send(errand, FRAME_STDOUT, data, got);
        else if (follow && reader.control >= 0)
            pause_for(&reader, look_every_ms);
        else
            return 0;
    }
}
