/* Files and folders over a socket, in frames: FRAME_FILE with a mode and a name, and then any bytes
 * as FRAME_STDOUT. Links are followed. Both ends run as the files' owner.
 *
 * A file that fails is passed over, so that the rest still arrive; the first failure is kept. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/str.h"

/* A file that is sent again and again as it grows. */
struct growing_file {
    const char *name;
    /* Appends what `fd` lacks of the bytes that stand at `offset`. 0, or -1 with errno set. */
    int (*add)(const struct growing_file *file, int fd, int64_t offset, const char *data,
               size_t length);
    int receipt;
    bool replaces; /* what `fd` held before the first of them */
};

struct file_stream {
    int fd;
    struct buf input;      /* read, and not yet used */
    int64_t allowed_bytes; /* what may still be sent or taken */
    int rc;                /* -ECONNRESET once the other end has gone */
    struct error err;
    struct sent_file *sent; /* so that no file takes the name of another */
    /* Files of these names are added to what is there, and only once everything has arrived. */
    const struct strv *appended;
    /* If set, it is then asked whether they are still to be added. */
    bool (*claim)(int receipt);
    int receipt;
    const struct growing_file *growing_files; /* NULL, or up to one that has no name */
    const struct growing_file *growing;       /* the one that is arriving, and how far it has got */
    int64_t offset;
    bool is_no_socket; /* `fd` is a pipe or a file */
    struct buf output; /* frames that wait, so that small files share a write */
};

void file_stream_cleanup(struct file_stream *files);

/* With a `name` of "", a folder's contents. `mode` is added to a file's own. */
void file_stream_send(struct file_stream *files, const char *path, const char *name, mode_t mode);
/* Each by its last name or, with `keep_paths`, by its path if that stays inside the folder. URLs
 * are left out. */
void file_stream_send_listed(struct file_stream *files, const struct strv *paths, bool keep_paths);
/* The rest of a file that the other end has as a growing one. */
void file_stream_send_from(struct file_stream *files, const char *name, int64_t offset);
void file_stream_send_end(struct file_stream *files);
/* Into the current folder, up to the other's end or refusal. `renames` are NAME=PATH, where NAME
 * may also be a folder. */
void file_stream_receive(struct file_stream *files, const struct strv *renames);
/* The first failure, or 0. */
int file_stream_result(const struct file_stream *files, struct error *err);
