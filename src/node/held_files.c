#include "node/held_files.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/file.h"

struct held {
    const void *holder;
    const char *name;
    int flags, fd;
};

static VEC(struct held) files;

/* Windows has no fork(), and its pthread_atfork() is an empty macro. */
__attribute__((unused)) static void close_all(void)
{
    VEC_EACH(file, &files)
        close(file->fd);
    files.count = 0;
}

int held_file(const void *holder, const char *folder, const char *name, int flags)
{
    VEC_EACH(file, &files)
        if (file->holder == holder && file->flags == flags && str_equal(file->name, name))
            return file->fd;
    AUTO(free) char *path = path_join(folder, name);
    int fd = open(path, flags | O_CLOEXEC, 0600);
    if (fd < 0)
        return -1;
    if (!files.items)
        (void)pthread_atfork(NULL, NULL, close_all);
    VEC_PUSH(&files, (struct held){ holder, name, flags, fd });
    return fd;
}

void held_files_close(const void *holder)
{
    for (size_t i = files.count; i-- > 0;) {
        if (files.items[i].holder != holder)
            continue;
        close(files.items[i].fd);
        files.items[i] = files.items[--files.count];
    }
}
