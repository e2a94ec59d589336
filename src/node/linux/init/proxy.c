/* A command's stand-in outside the container. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "node/linux/fd_message.h"
#include "node/linux/init/init.h"

/* Those that it was started with, such as the one for PMI. */
static int list_descriptors(struct launch_request *request, struct error *err)
{
    struct launch_settings *settings = &request->settings;
    AUTO(strv) struct strv names = { 0 };
    TRY(folder_read("/proc/self/fd", &names, err));
    VEC_EACH(name, &names) {
        int fd = (int)strtol(*name, NULL, 10);
        if (fd == request->line || fcntl(fd, F_GETFD) != 0)
            continue;
        if (settings->fd_count == MAX_PASSED_FDS)
            return fail(err, -EMFILE, "it has too many descriptors to pass to its container");
        request->fds[settings->fd_count] = settings->numbers[settings->fd_count] = fd;
        settings->fd_count++;
    }
    return 0;
}

static int describe(struct launch_request *request, char **words, struct error *err)
{
    struct launch_settings *settings = &request->settings;
    request->line = (int)strtol(*words++, NULL, 10);
    for (; *words; words++)
        strv_add(&request->words, *words);
    for (char **entry = environ; *entry; entry++)
        strv_add(&request->variables, *entry);
    settings->word_count = request->words.count;
    settings->affinity = affinity_get();
    settings->umask = umask(0);
    for (int resource = 0; resource < RLIMIT_NLIMITS; resource++)
        getrlimit(resource, &settings->limits[resource]);
    settings->terminal = tcgetsid(STDIN_FILENO) == getpid() &&
                         tcgetattr(STDIN_FILENO, &settings->modes) == 0 &&
                         ioctl(STDIN_FILENO, TIOCGWINSZ, &settings->size) == 0;
    return list_descriptors(request, err);
}

/* If the connection closes with no report, the reaper or the whole container has been killed. */
static struct ending await_ending(int connection, int signals, struct relay *relay)
{
    for (;;) {
        enum { CONNECTION = RELAY_POLL_COUNT, SIGNALS, COUNT };
        struct pollfd fds[COUNT] = { [CONNECTION] = { connection, POLLIN }, { signals, POLLIN } };
        relay_prepare_poll(relay, fds);
        poll(fds, COUNT, -1);
        relay_handle_poll(relay, fds);
        unsigned char signal = (unsigned char)signals_take(signals);
        if (signal == SIGWINCH && relay->master >= 0)
            relay_resize(relay);
        else if (signal)
            send(connection, &signal, 1, MSG_NOSIGNAL);
        if (!fds[CONNECTION].revents)
            continue;
        struct ending ending;
        bool told = recv(connection, &ending, sizeof ending, MSG_WAITALL) == sizeof ending;
        return told ? ending : (struct ending){ W_EXITCODE(0, SIGKILL) };
    }
}

/* The supervisor adopts this process, and so sees that something of the command is left. */
static void stand_for_the_rest(int connection)
{
    if (fork() != 0)
        return;
    while (read(connection, &(char){ 0 }, 1) > 0)
        continue;
    _exit(0);
}

static _Noreturn void end_as(int status)
{
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    int number = WTERMSIG(status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, number);
    /* Any core worth having is the command's. */
    prctl(PR_SET_DUMPABLE, 0);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    _exit(128 + number);
}

int proxy_run(const char *kit, char **words, struct error *err)
{
    static struct launch_request request;
    AUTO(fd) int signals = signals_divert();
    TRY(describe(&request, words, err));
    AUTO(fd) int connection = container_connect(kit, err);
    if (connection < 0)
        return fail_wrap(err, connection, "its container has ended");
    TRY(launch_request_send(connection, &request, err));

    /* Whoever reads one of these must see it close when the command closes it. */
    close(request.line);
    for (size_t i = 0; i < request.settings.fd_count; i++)
        if (!request.settings.terminal || request.fds[i] > STDERR_FILENO)
            close(request.fds[i]);

    struct relay relay = { .master = -1 };
    char mark[2];
    int handed[2];
    if (request.settings.terminal && fd_message_receive(connection, mark, sizeof mark, handed))
        relay_begin(&relay, handed[0]);
    struct ending ending = await_ending(connection, signals, &relay);
    relay_finish(&relay);
    if (ending.left_others)
        stand_for_the_rest(connection);
    end_as(ending.status);
}
