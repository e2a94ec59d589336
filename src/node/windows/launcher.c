/* Windows cannot fork, so each supervisor and each errand is berth-node.exe started afresh. */
#include "base/clock.h"
#include "base/file.h"
#include "base/system.h"
#include "base/wording/endings.h"
#include "node/spool.h"
#include "node/system.h"
#include "node/windows/roles.h"

/* A virus scanner can hold up a program's start. */
static const int64_t start_patience_ms = 20000, look_every_ms = 2;

/* Whether the supervisors that start from now on set limits. */
static bool confining;

struct launcher {
    char *node, *folder;
};

int confinement_configure(const char *node, bool wanted, bool required, struct strv *confines,
                          struct error *err)
{
    confining = wanted;
    if (wanted && system_is_wine())
        return fail(err, -ENOTSUP, "wine does not enforce a Job Object's limits");
    if (wanted)
        ADD_WORDS(confines, "cores", "memory", "processes");
    return 0;
}

void confinement_close(void)
{
}

struct launcher *launcher_new(const char *node, const char *folder)
{
    return xmemdup(&(struct launcher){ xstrdup(node), xstrdup(folder) }, sizeof(struct launcher));
}

void launcher_free(struct launcher *launcher)
{
    if (!launcher)
        return;
    free(launcher->node);
    free(launcher->folder);
    free(launcher);
}

int spool_open_control(const char *name)
{
    /* Whatever the cause, there is no supervisor to talk to. */
    int fd = unix_connect(spool_file(name, SPOOL_CONTROL).text, &(struct error){ 0 });
    return MAX(fd, -1);
}

int launcher_supervise(struct launcher *launcher, const char *name, bool attach, struct error *err)
{
    struct spawn spawn = { ROLE_WORDS(ROLE_SUPERVISOR, launcher->node, launcher->folder,
                                      (char *)name, confining ? "confined" : "free"),
                           { -1, -1, STDERR_FILENO } };
    AUTO(handle) HANDLE process = NULL;
    TRY(process_spawn(&spawn, &process, err));
    /* It does nothing until it has had this first call. */
    for (int64_t until_ms = clock_steady_ms() + start_patience_ms;
         clock_steady_ms() < until_ms &&
         !process_has_ended(process, look_every_ms, &(DWORD){ 0 });) {
        int control = spool_open_control(name);
        if (control >= 0)
            return control;
    }
    TerminateProcess(process, EXIT_FAILURE);
    return fail(err, -ECHILD, "%s", words_of(ended_without_supervisor));
}

int launcher_run_errand(struct launcher *launcher, const char *request, size_t length,
                        struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return fail_errno(err, "cannot make a socket");
    AUTO(fd) int ours = ends[0], theirs = ends[1];
    AUTO(handle) HANDLE process = NULL;
    struct spawn spawn = { ROLE_WORDS(ROLE_ERRAND, launcher->node, launcher->folder),
                           { -1, -1, STDERR_FILENO } };
    TRY(role_start(spawn, theirs, &(struct buf){ (char *)request, length }, &process, err));
    return fd_take(&ours);
}
