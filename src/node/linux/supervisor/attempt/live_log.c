#include "node/linux/supervisor/attempt/live_log.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "node/transfer.h"

/* Each piece costs the access node a process, so the pauses grow from the first to the second. */
static const int first_pause_ms = 200, longest_pause_ms = 10000;

struct piece {
    const struct supervisor *self;
    const char *name;
    int64_t sent_bytes;
    struct file_stream files;
};

/* As the node, before its rights are given up. */
static int connect_piece(void *context, struct error *err)
{
    struct piece *piece = context;
    const struct supervisor *self = piece->self;
    return transfer_connect(&piece->files, self->name, FAULT_OUTPUTS, &self->launch, err);
}

static int send_piece(void *context, struct error *err)
{
    struct piece *piece = context;
    file_stream_send_from(&piece->files, piece->name, piece->sent_bytes);
    file_stream_send_end(&piece->files);
    file_stream_receive(&piece->files, &(struct strv){ 0 });
    return file_stream_result(&piece->files, err);
}

/* What fails is sent again the next time. The access node passes over what it already has. */
static void send_growth(struct piece *piece)
{
    const struct supervisor *self = piece->self;
    AUTO(free) char *path = path_join(self->folder, piece->name);
    struct stat info;
    if (lstat(path, &info) < 0 || info.st_size <= piece->sent_bytes ||
        info.st_size > self->launch.max_unpacked_bytes)
        return;
    struct process_plan plan = { .account = &self->owner,
                                 .folder = self->folder,
                                 .fds = { -1, -1, -1 },
                                 .before = connect_piece,
                                 .work = send_piece,
                                 .context = piece };
    AUTO(fd) int report = -1;
    int status;
    pid_t pid = process_start(&plan, &report, &(struct error){ 0 });
    if (pid > 0 && waitpid(pid, &status, 0) == pid && status == 0)
        piece->sent_bytes = info.st_size;
}

struct follower {
    const struct supervisor *self;
    int lifeline; /* the supervisor's end of standard input */
};

static int follow(void *context, struct error *err)
{
    const struct follower *follower = context;
    struct piece pieces[] = { { follower->self, OUTPUT_NAME }, { follower->self, ERROR_NAME } };
    close(follower->lifeline);
    /* Where jobs have no cgroup, this process gets the signals that are meant for the job. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    for (int pause_ms = first_pause_ms;
         poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, pause_ms) <= 0;
         pause_ms = MIN(pause_ms + pause_ms / 10, longest_pause_ms))
        for (size_t i = 0; i < COUNT_OF(pieces); i++)
            send_growth(&pieces[i]);
    return 0;
}

int live_log_start(struct supervisor *self)
{
    int ends[2];
    if (!self->launch.transfers || !self->launch.program.transfer.live_log ||
        pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    struct process_plan plan = { .folder = ".",
                                 .fds = { ends[0], -1, -1 },
                                 .work = follow,
                                 .context = &(struct follower){ self, ends[1] } };
    AUTO(fd) int report = -1;
    if (process_start(&plan, &report, &(struct error){ 0 }) < 0)
        fd_cleanup(&ends[1]);
    process_plan_close(&plan);
    return ends[1];
}
