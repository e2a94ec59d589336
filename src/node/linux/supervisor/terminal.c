/* Pseudo-terminals. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "node/linux/supervisor/supervisor.h"

int terminal_make(struct process_plan *plan, uid_t owner, struct error *err)
{
    AUTO(fd) int ours = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    AUTO(fd) int theirs =
        ours < 0 || unlockpt(ours) < 0 ? -1 : open(ptsname(ours), O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (theirs < 0 || fchown(theirs, owner, (gid_t)-1) < 0)
        return fail_errno(err, "cannot make a terminal");
    for (int stream = 0; stream < 3; stream++)
        plan->fds[stream] = fcntl(theirs, F_DUPFD_CLOEXEC, 0);
    return fd_take(&ours);
}

void terminal_resize(int master, const struct frame *frame)
{
    uint16_t size[2];
    if (frame->type != FRAME_SIZE || frame->length != sizeof size)
        return;
    memcpy(size, frame->data, sizeof size);
    ioctl(master, TIOCSWINSZ, &(struct winsize){ ntohs(size[0]), ntohs(size[1]) });
}
