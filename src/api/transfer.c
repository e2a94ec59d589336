#include "api/transfer.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "model/request.h"

int api_upload(struct api *api, const char *path, int fd, int64_t offset,
               void (*progress)(int64_t done, int64_t total), struct error *err)
{
    AUTO(free) char *piece = xcalloc(FILE_PIECE_BYTES, 1);
    struct stat info;
    if (fstat(fd, &info) < 0)
        return fail_errno(err, "cannot read the file");
    for (bool complete = false; !complete;) {
        ssize_t got = pread(fd, piece, FILE_PIECE_BYTES, offset);
        if (got < 0 || (got == 0 && offset < info.st_size))
            return fail(err, -EIO, "the file could not be read to its end");
        AUTO(free) char *url =
            xasprintf("%s?offset=%" PRId64 "&total=%" PRId64, path, offset, (int64_t)info.st_size);
        AUTO(json) json_t *reply = NULL;
        TRY(api_call(api, &(struct api_call){ "PUT", url, piece, .raw = true, .length = got },
                     &reply, err));
        complete = json_get_bool(reply, "complete");
        offset = complete ? info.st_size : MIN(json_get_int(reply, "size_bytes"), offset + got);
        if (progress)
            progress(offset, info.st_size);
    }
    return 0;
}

static int keep_piece(void *piece, const char *data, size_t length, struct error *err)
{
    buf_put(piece, data, length);
    return 0;
}

int api_download(struct api *api, const char *path, int fd, int64_t total,
                 void (*progress)(int64_t done, int64_t total), struct error *err)
{
    AUTO(buf) struct buf piece = { 0 };
    for (int64_t offset = 0;;) {
        AUTO(free) char *url =
            xasprintf("%s%coffset=%" PRId64, path, strchr(path, '?') ? '&' : '?', offset);
        buf_truncate(&piece, 0);
        int rc =
            api_call(api, &(struct api_call){ "GET", url, .sink = keep_piece, .context = &piece },
                     NULL, err);
        if (rc < 0 && !piece.length)
            return rc;
        if (fd_write_all(fd, piece.data, piece.length) < 0)
            return fail_errno(err, "cannot write the file");
        offset += (int64_t)piece.length;
        if (progress)
            progress(offset, total);
        if (rc == 0 && piece.length < FILE_PIECE_BYTES)
            return 0;
    }
}
