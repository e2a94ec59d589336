/* The Unix sockets of system.h, which only the system and administrators can reach.
 *
 * The file at the path names a pipe. A thread answers each caller there with one end of a new pair
 * of sockets, and writes the other end's number to the descriptor that is listened on. */
#include "base/file.h"
#include "base/system.h"
#include "base/windows/native.h"

#include <sddl.h>

static const DWORD busy_patience_ms = 5000;

struct porter {
    HANDLE pipe;
    int bell;
};

static void admit(const struct porter *porter)
{
    int ends[2], pipe = descriptor_of(porter->pipe);
    ULONG pid;
    if (!GetNamedPipeClientProcessId(porter->pipe, &pid) || socketpair(0, 0, 0, ends) < 0)
        return;
    if (socket_give(ends[1], pid, pipe) < 0 || fd_write_all(porter->bell, ends, sizeof *ends) < 0)
        close(ends[0]);
    /* It waits for the caller to read, as hanging up would discard that. */
    FlushFileBuffers(porter->pipe);
    close(ends[1]);
}

static DWORD WINAPI keep_door(void *context)
{
    for (const struct porter *porter = context;; DisconnectNamedPipe(porter->pipe))
        if (ConnectNamedPipe(porter->pipe, NULL) || GetLastError() == ERROR_PIPE_CONNECTED)
            admit(porter);
    return 0;
}

int unix_listen(const char *path, mode_t mode, struct error *err)
{
    struct label name = format_label("\\\\.\\pipe\\berth-%s", system_random_id().text);
    SECURITY_ATTRIBUTES guard = { sizeof guard };
    AUTO(handle) HANDLE pipe = INVALID_HANDLE_VALUE;
    if (ConvertStringSecurityDescriptorToSecurityDescriptorA(
            "O:BAD:P(A;;GA;;;SY)(A;;GA;;;BA)", SDDL_REVISION_1, &guard.lpSecurityDescriptor, NULL))
        pipe = CreateNamedPipeA(name.text, PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE,
                                PIPE_REJECT_REMOTE_CLIENTS, 1, 4 * KIB, 0, 0, &guard);
    LocalFree(guard.lpSecurityDescriptor);
    int ends[2];
    if (pipe == INVALID_HANDLE_VALUE || socketpair(0, 0, 0, ends) < 0)
        return fail_windows(err, "cannot listen on %s", path);
    AUTO(fd) int listening = ends[0];
    struct porter *porter = xmemdup(&(struct porter){ TAKE(pipe), ends[1] }, sizeof *porter);
    AUTO(handle) HANDLE thread = CreateThread(NULL, 0, keep_door, porter, 0, NULL);
    if (!thread)
        return fail_windows(err, "cannot listen on %s", path);
    TRY(file_replace(path, name.text, mode, err));
    return fd_take(&listening);
}

int accept4(int fd, void *address, void *length, int flags)
{
    int accepted;
    if (recv(fd, &accepted, sizeof accepted, MSG_DONTWAIT | MSG_WAITALL) != sizeof accepted)
        return -1;
    fcntl(accepted, F_SETFL, flags & SOCK_NONBLOCK ? O_NONBLOCK : 0);
    return accepted;
}

int unix_connect(const char *path, struct error *err)
{
    AUTO(buf) struct buf name = { 0 };
    TRY(file_read(path, KIB, &name, err));
    AUTO(handle) HANDLE pipe = NULL;
    do
        pipe = CreateFileA(buf_text(&name), GENERIC_READ, 0, NULL, OPEN_EXISTING,
                           SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, NULL);
    while (pipe == INVALID_HANDLE_VALUE && GetLastError() == ERROR_PIPE_BUSY &&
           WaitNamedPipeA(name.data, busy_patience_ms));
    /* Once a daemon has gone, anyone can make a pipe of the name that it left behind. */
    int fd = handle_is_owned_by_system(pipe) ? socket_take(descriptor_of(pipe)) : -1;
    return fd < 0 ? fail(err, -ECONNREFUSED, "nothing answers at %s", path) : fd;
}

int unix_peer(int fd, uid_t *ret, struct error *err)
{
    *ret = 0;
    return 0;
}
