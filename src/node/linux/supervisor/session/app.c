#include "node/linux/supervisor/session/app.h"

#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/system.h"
#include "node/linux/supervisor/attempt/scratch.h"
#include "node/linux/supervisor/errand/errand.h"
#include "node/linux/supervisor/errand/home.h"

/* The app has a network of its own, so any port is free. */
enum { APP_PORT = 8080 };
/* A new app is tried often, because someone is waiting for it. Later it is tried seldom, so that
 * one which never listens costs little. */
static const int64_t eager_ms = 60000, eager_pause_ms = 25, idle_pause_ms = 1000;
/* Each is a process outside the job's cgroup. */
static const int most_connections = 256;

static bool listens_on(const struct supervisor *self, const char *where)
{
    return str_equal(self->launch.program.app_listens, where);
}

static char *socket_path(const struct supervisor *self)
{
    return path_join(self->scratch, "app.sock");
}

void app_describe(struct strv *env, const struct supervisor *self)
{
    AUTO(free) char *path = self->scratch ? socket_path(self) : NULL;
    env_set(env, "BERTH_APP_PREFIX", "/s/%" PRId64 "/", self->launch.job);
    if (self->launch.program.app_folder)
        env_set(env, "BERTH_APP_FOLDER", "%s", self->launch.program.app_folder);
    if (listens_on(self, APP_ON_TERMINAL) && self->launch.output)
        env_set(env, "BERTH_APP_LOG", "%s", self->launch.output);
    if (listens_on(self, APP_ON_PORT))
        env_set(env, "BERTH_APP_PORT", "%d", APP_PORT);
    else if (listens_on(self, APP_ON_SOCKET) && path)
        env_set(env, "BERTH_APP_SOCKET", "%s", path);
}

static int connect_port(struct error *err)
{
    struct sockaddr_in address = { AF_INET, htons(APP_PORT), { htonl(INADDR_LOOPBACK) } };
    AUTO(fd) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return fail_errno(err, "cannot connect to the app");
    return fd_take(&fd);
}

/* The process that made the app's network. */
static pid_t network_holder(const struct progress *progress)
{
    const json_t *container = json_object_get(progress->notes, "container_open");
    return (pid_t)(json_get_int(container, "runtime_pid") ?: progress->pid);
}

/* Enters the app's network and becomes its owner, with no way back. Root must not connect, because
 * she could replace the app's socket by a link to any other. */
static int enter_app(const struct supervisor *self, struct error *err)
{
    AUTO(progress) struct progress progress = spool_progress(self->name);
    if (!progress.pid || progress.result || !self->scratch)
        return fail(err, -ESRCH, "the app is not running");
    if (listens_on(self, APP_ON_PORT))
        TRY(app_network_enter(network_holder(&progress), err));
    return account_become(&self->owner, NULL, err);
}

static int connect_app(const struct supervisor *self, struct error *err)
{
    AUTO(free) char *path = socket_path(self);
    return listens_on(self, APP_ON_PORT) ? connect_port(err) : unix_connect(path, err);
}

static void reset_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Its exit status is 0 once the app has answered. */
static _Noreturn void await_app(const struct supervisor *self)
{
    struct error err;
    int rc;
    while ((rc = enter_app(self, &err)) == -ESRCH)
        clock_sleep_ms(eager_pause_ms / 5);
    for (int64_t began_ms = clock_steady_ms(); rc == 0 && connect_app(self, &err) < 0;)
        clock_sleep_ms(clock_steady_ms() - began_ms < eager_ms ? eager_pause_ms : idle_pause_ms);
    _exit(rc < 0);
}

/* Both processes end with the job, as its own do. */
static _Noreturn void report_when_ready(const struct supervisor *self)
{
    closefrom(STDERR_FILENO + 1);
    reset_signals();
    pid_t pid = fork();
    if (pid == 0)
        await_app(self);
    int status = 1;
    waitpid(pid, &status, 0);
    struct api api = API_CLOSED;
    spool_point_api(&api);
    struct label path = format_label("/attempts/%s/ready", self->name);
    struct api_call call = { "PUT", path.text, "{}" };
    /* The controller may be unable to write its store for a while. */
    while (status == 0 && api_call(&api, &call, NULL, &(struct error){ 0 }) == -EAGAIN)
        clock_sleep_ms(idle_pause_ms);
    _exit(0);
}

/* On a full disk the app would fail with an empty log. */
static int make_log(void *path, struct error *err)
{
    AUTO(free) char *folder = path_parent(path);
    TRY(home_make_folders(folder, err));
    AUTO(fd) int fd = open(path, O_WRONLY | O_CREAT | O_NONBLOCK, 0666);
    bool is_full = (fd < 0 || fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, KIB) < 0) &&
                   (errno == ENOSPC || errno == EDQUOT);
    return is_full ? home_fail(err, HOME_WRITE, path) : 0;
}

int app_prepare(struct supervisor *self, struct process_plan *plan, struct error *err)
{
    if (listens_on(self, APP_ON_TERMINAL)) {
        plan->terminal = true;
        memset(plan->paths, 0, sizeof plan->paths);
        return 0;
    }
    if (listens_on(self, APP_ON_PORT))
        app_network_plan(self, plan);
    struct process_plan tool = { &self->owner,
                                 NULL,
                                 self->folder,
                                 077,
                                 .fds = { -1, -1, -1 },
                                 .work = make_log,
                                 .context = (char *)plan->paths[STDOUT_FILENO] };
    TRY(watch_run(self, &tool, err));
    return 0;
}

static int start_terminal(struct supervisor *self, struct process_plan *job, struct error *err)
{
    AUTO(fd) int master = terminal_make(job, self->owner.uid, err), report = -1;
    TRY(master);
    AUTO(free) char *path = socket_path(self);
    struct process_plan server = { &self->owner,
                                   NULL,
                                   "/",
                                   077,
                                   .fds = { master, -1, -1 },
                                   .outlives_supervisor = job->outlives_supervisor,
                                   .cgroup = self->cgroup,
                                   .work = app_terminal_serve,
                                   .context = path };
    pid_t pid = process_start(&server, &report, err);
    TRY(pid);
    return spool_note(self->name, "terminal_pid", format_label("%d", pid).text, err);
}

int app_begin(struct supervisor *self, struct process_plan *plan, struct error *err)
{
    if (listens_on(self, APP_ON_TERMINAL))
        TRY(start_terminal(self, plan, err));
    pid_t pid = fork();
    if (pid == 0)
        report_when_ready(self);
    return pid < 0 ? fail_errno(err, "cannot start a process") : 0;
}

/* One direction at a time would stall an app that answers before it has read everything. */
static void relay(int a, int b)
{
    struct way {
        int from, to;
        struct buf held;
        bool ended;
    } ways[] = { { a, b }, { b, a } };
    fcntl(a, F_SETFL, O_NONBLOCK);
    fcntl(b, F_SETFL, O_NONBLOCK);
    while (!ways[0].ended && !ways[1].ended) {
        struct pollfd fds[2];
        for (int i = 0; i < 2; i++)
            fds[i] = ways[i].held.length ? (struct pollfd){ ways[i].to, POLLOUT }
                                         : (struct pollfd){ ways[i].from, POLLIN };
        poll(fds, 2, -1);
        for (struct way *way = ways; way < ways + 2; way++) {
            if (fds[way - ways].revents && !way->held.length) {
                ssize_t got =
                    read(way->from, buf_reserve(&way->held, FRAME_MAX_SIZE), FRAME_MAX_SIZE);
                buf_truncate(&way->held, MAX(got, 0));
                way->ended = got == 0 || (got < 0 && errno != EAGAIN);
            }
            ssize_t sent = way->held.length ? write(way->to, way->held.data, way->held.length) : 0;
            /* What cannot be delivered is dropped, and the end is seen in the other direction. */
            if (sent >= 0)
                buf_drop_front(&way->held, sent);
            else if (errno != EAGAIN)
                buf_truncate(&way->held, 0);
        }
    }
}

/* A place is a lock on a byte of the attempt's file, so it is free again however the process ends.
 */
static bool take_place(const struct supervisor *self)
{
    int fd = open(spool_file(self->name, "").text, O_WRONLY | O_CLOEXEC);
    for (off_t place = 0; fd >= 0 && place < most_connections; place++)
        if (fcntl(fd, F_OFD_SETLK,
                  &(struct flock){ .l_type = F_WRLCK, .l_start = place, .l_len = 1 }) == 0)
            return true;
    return false;
}

void app_serve(const struct errand *errand)
{
    static struct supervisor self;
    self = (struct supervisor){ errand->place, json_get_string(errand->request, "name") };
    AUTO(progress) struct progress progress = spool_progress(self.name);
    struct error err;
    if (!take_place(&self) || spool_read_launch(self.name, &self.launch, &err) < 0 ||
        scratch_recall(&self, progress.notes, &err) < 0 || enter_app(&self, &err) < 0)
        return;
    int app = connect_app(&self, &err);
    if (app >= 0)
        relay(errand->fd, app);
}
