#include "node/file_stream.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uthash.h>

#include "base/channel.h"
#include "base/file.h"
#include "base/json.h"
#include "base/units.h"
#include "model/transfer/names.h"
#include "model/transfer/urls.h"

/* Links can make a folder hold itself. */
static const int most_depth = 64;
/* Empty files use up a disk too. */
static const int64_t least_entry_bytes = 4 * KIB;
/* Each read and write of the connection wakes the daemons between its ends. */
static const size_t batch_bytes = 128 * KIB;

struct sent_file {
    char *name, *path;
    uint64_t inode;
    UT_hash_handle hh;
};

/* Bytes that wait in a temporary file, so that a copy which starts over adds nothing twice. */
struct addition {
    char *path;
    int fd;
};

typedef VEC(struct addition) additions;

static void additions_cleanup(additions *waiting)
{
    VEC_EACH(addition, waiting) {
        free(addition->path);
        close(addition->fd);
    }
    free(waiting->items);
}

void file_stream_cleanup(struct file_stream *files)
{
    buf_cleanup(&files->input);
    buf_cleanup(&files->output);
    HASH_EACH(file, files->sent) {
        HASH_DEL(files->sent, file);
        free(file->name);
        free(file->path);
        free(file);
    }
}

static bool is_broken(const struct file_stream *files)
{
    return files->rc == -ECONNRESET;
}

static void note_break(struct file_stream *files)
{
    files->rc = fail(&files->err, -ECONNRESET, "the connection broke");
}

static void note_errno(struct file_stream *files, const char *verb, const char *path)
{
    if (!files->rc)
        files->rc = fail_errno(&files->err, "cannot %s %.300s", verb, path);
}

static bool charge(struct file_stream *files, int64_t bytes, const char *path)
{
    files->allowed_bytes -= bytes;
    if (files->allowed_bytes < 0 && !files->rc)
        files->rc = fail(&files->err, -EFBIG, "%.300s takes them past max_unpacked", path);
    return files->allowed_bytes >= 0;
}

static void flush(struct file_stream *files)
{
    struct buf *output = &files->output;
    if (files->is_no_socket) {
        if (fd_write_all(files->fd, output->data, output->length) < 0)
            note_errno(files, "write", "a copy of the files");
        return buf_truncate(output, 0);
    }
    for (size_t done = 0; done < output->length && !is_broken(files);) {
        ssize_t sent = send(files->fd, output->data + done, output->length - done, MSG_NOSIGNAL);
        if (sent < 0)
            note_break(files);
        else
            done += sent;
    }
    buf_truncate(output, 0);
}

static void send_frame(struct file_stream *files, enum frame_type type, const void *data,
                       size_t length)
{
    frame_put(&files->output, type, data, length);
    if (files->output.length >= batch_bytes)
        flush(files);
}

/* False if the name is taken. That is a failure unless it is the same file, named twice. */
static bool claim_name(struct file_stream *files, const char *name, const char *path,
                       uint64_t inode)
{
    struct sent_file *file;
    HASH_FIND_STR(files->sent, name, file);
    if (file && file->inode != inode && !files->rc)
        files->rc = fail(&files->err, -EEXIST, "%.150s and %.150s would both land as %.100s",
                         file->path, path, name);
    if (file)
        return false;
    file = NEW(struct sent_file);
    *file = (struct sent_file){ xstrdup(name), xstrdup(path), inode };
    HASH_ADD_KEYPTR(hh, files->sent, file->name, strlen(name), file);
    return true;
}

static void send_bytes(struct file_stream *files, int fd, const char *path)
{
    static char data[FRAME_MAX_SIZE];
    for (ssize_t got; !is_broken(files) && (got = read(fd, data, sizeof data));) {
        if (got < 0)
            return note_errno(files, "read", path);
        send_frame(files, FRAME_STDOUT, data, got);
    }
}

static void send_entry(struct file_stream *files, const char *path, const char *name, mode_t mode,
                       int depth)
{
    AUTO(fd) int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0 || (depth > most_depth && (errno = ELOOP)))
        return note_errno(files, "read", path);
    bool is_folder = S_ISDIR(info.st_mode);
    if (!is_folder && !S_ISREG(info.st_mode))
        return;
    if (!is_folder && !claim_name(files, name, path, info.st_ino))
        return;
    if (!charge(files, MAX(info.st_size, least_entry_bytes), path))
        return;
    AUTO(free) char *header = xasprintf("%o %s", (info.st_mode & (S_IFMT | 0777)) | mode, name);
    if (*name)
        send_frame(files, FRAME_FILE, header, strlen(header));
    if (!is_folder)
        send_bytes(files, fd, path);
    AUTO(strv) struct strv names = { 0 };
    /* The failure is reported from errno, in the same words as any other. */
    if (is_folder && folder_read_all(path, &names, &(struct error){ 0 }) < 0)
        return note_errno(files, "read", path);
    for (size_t i = 0; i < names.count && !is_broken(files) && files->allowed_bytes >= 0; i++) {
        AUTO(free) char *inner = path_join(path, names.items[i]),
                        *called = xasprintf("%s%s%s", name, *name ? "/" : "", names.items[i]);
        send_entry(files, inner, called, 0, depth + 1);
    }
}

void file_stream_send(struct file_stream *files, const char *path, const char *name, mode_t mode)
{
    send_entry(files, path, name, mode, 0);
    flush(files);
}

void file_stream_send_from(struct file_stream *files, const char *name, int64_t offset)
{
    AUTO(fd) int fd = open(name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || lseek(fd, offset, SEEK_SET) < 0)
        return note_errno(files, "read", name);
    AUTO(free) char *header = xasprintf("%o@%" PRId64 " %s", S_IFREG | 0666, offset, name);
    send_frame(files, FRAME_FILE, header, strlen(header));
    send_bytes(files, fd, name);
    flush(files);
}

void file_stream_send_end(struct file_stream *files)
{
    send_frame(files, FRAME_END, "", 0);
    flush(files);
}

/* NULL if the name would lead out of the folder. */
static char *destination(const char *name, const struct strv *renames)
{
    AUTO(strv) struct strv parts = { 0 };
    strv_split(&parts, name, "/");
    if (*name == '/' || strv_contains(&parts, ".."))
        return NULL;
    const char *rest, *target = transfer_find_rename(renames, name, &rest);
    if (!target)
        return xstrdup(name);
    return xasprintf("%s%s%s", target, *rest ? "/" : "", rest);
}

static void make_parents(const char *path)
{
    AUTO(free) char *parent = path_parent(path);
    if (file_exists(parent) || str_equal(parent, path))
        return;
    make_parents(parent);
    mkdir(parent, 0777);
}

static int begin_addition(struct file_stream *files, const char *path, additions *waiting)
{
    struct error err;
    int fd = file_open_nameless(&err);
    if (fd < 0) {
        if (!files->rc)
            files->rc = fail(&files->err, fd, "%s", err.message);
        return -1;
    }
    VEC_PUSH(waiting, (struct addition){ xstrdup(path), fd });
    return dup(fd);
}

static void append(struct file_stream *files, const struct addition *addition)
{
    static char data[1024 * 1024];
    AUTO(fd) int fd =
        open(addition->path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY, 0666);
    ssize_t got = fd < 0 ? -1 : 0;
    for (int64_t offset = 0; fd >= 0 && (got = pread(addition->fd, data, sizeof data, offset)) > 0;
         offset += got)
        if (fd_write_all(fd, data, got) < 0)
            return note_errno(files, "write", addition->path);
    if (got < 0 || close(fd_take(&fd)) < 0)
        note_errno(files, "write", addition->path);
}

static int write_bytes(struct file_stream *files, int fd, const char *data, size_t length)
{
    if (!files->growing)
        return fd_write_all(fd, data, length);
    int rc = files->growing->add(files->growing, fd, files->offset, data, length);
    files->offset += (int64_t)length;
    return rc;
}

static int begin_growth(struct file_stream *files, const char *path)
{
    AUTO(fd) int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY, 0666);
    if (fd < 0 || write_bytes(files, fd, "", 0) < 0)
        note_errno(files, "write", path);
    return fd_take(&fd);
}

static const struct growing_file *find_growing(const struct file_stream *files, const char *name)
{
    for (const struct growing_file *file = files->growing_files; file && file->name; file++)
        if (str_equal(file->name, name))
            return file;
    return NULL;
}

/* Returns the file that its bytes go to, or -1. */
static int begin_entry(struct file_stream *files, const struct frame *frame,
                       const struct strv *renames, additions *waiting, char **path)
{
    AUTO(free) char *header = xstrndup(frame->data, frame->length);
    char *rest;
    mode_t mode = (mode_t)strtol(header, &rest, 8);
    bool is_piece = *rest == '@';
    files->offset = is_piece ? strtoll(rest + 1, &rest, 10) : 0;
    const char *name = str_after(rest, " ") ?: "";
    files->growing = find_growing(files, name);
    free(*path);
    bool fits = !is_piece ||
                (files->growing && files->offset >= 0 && files->offset <= files->allowed_bytes);
    if (!(*path = fits ? destination(name, renames) : NULL)) {
        errno = EPERM;
        note_errno(files, "write", name);
    }
    if (!*path || !charge(files, least_entry_bytes + files->offset, *path))
        return -1;
    make_parents(*path);
    if (files->growing)
        return begin_growth(files, *path);
    if (!S_ISDIR(mode) && files->appended && strv_contains(files->appended, name))
        return begin_addition(files, *path, waiting);
    int rc = S_ISDIR(mode) ? mkdir(*path, (mode & 0777) | 0700)
                           : open(*path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_NOCTTY,
                                  (mode & 0777) | 0600);
    if (rc < 0 && errno != EEXIST)
        note_errno(files, "write", *path);
    return S_ISDIR(mode) ? -1 : rc;
}

static void note_refusal(struct file_stream *files, const struct frame *frame)
{
    AUTO(json) json_t *json = json_loadb(frame->data, frame->length, 0, NULL);
    AUTO(free) char *message = json_dup_text(json, "message");
    if (!files->rc)
        files->rc = fail(&files->err, error_negative((int)json_get_int(json, "errno")), "%s",
                         message ?: "the access node refused");
}

/* `used` counts the input's bytes that earlier frames took. False if the connection has broken. */
static bool next_frame(struct file_stream *files, size_t *used, struct frame *frame)
{
    struct buf *input = &files->input;
    int size;
    while (!(size = frame_read(buf_text(input) + *used, input->length - *used, frame))) {
        buf_drop_front(input, *used);
        *used = 0;
        char *room = buf_reserve(input, 2 * batch_bytes);
        ssize_t got = files->is_no_socket ? read(files->fd, room, 2 * batch_bytes)
                                          : recv(files->fd, room, 2 * batch_bytes, 0);
        if (got <= 0)
            break;
        buf_truncate(input, input->length + got);
    }
    if (size <= 0)
        note_break(files);
    *used += MAX(size, 0);
    return size > 0;
}

void file_stream_receive(struct file_stream *files, const struct strv *renames)
{
    AUTO(fd) int fd = -1;
    AUTO(free) char *path = NULL;
    AUTO(additions) additions waiting = { 0 };
    struct frame frame;
    for (size_t used = 0; next_frame(files, &used, &frame);) {
        /* Over NFS, a full disk may show only as the file is closed. */
        if (frame.type != FRAME_STDOUT && fd >= 0 && close(fd_take(&fd)) < 0)
            note_errno(files, "write", path);
        if (frame.type == FRAME_REFUSAL)
            return note_refusal(files, &frame);
        if (frame.type == FRAME_END) {
            if (!waiting.count || files->rc || (files->claim && !files->claim(files->receipt)))
                return;
            for (size_t i = 0; i < waiting.count && !files->rc; i++)
                append(files, &waiting.items[i]);
            return;
        }
        if (frame.type == FRAME_FILE)
            fd = begin_entry(files, &frame, renames, &waiting, &path);
        else if (fd >= 0 && charge(files, (int64_t)frame.length, path) &&
                 write_bytes(files, fd, frame.data, frame.length) < 0)
            note_errno(files, "write", path);
    }
}

void file_stream_send_listed(struct file_stream *files, const struct strv *paths, bool keep_paths)
{
    VEC_EACH(path, paths)
        if (!is_url(*path))
            file_stream_send(files, *path, transfer_landing_name(*path, keep_paths), 0);
}

int file_stream_result(const struct file_stream *files, struct error *err)
{
    *err = files->err;
    return files->rc;
}
