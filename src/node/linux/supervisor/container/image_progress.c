/* A process of its own tells the controller what is being done for the image, since the supervisor
 * must not wait for the controller. It reads lines from a pipe, and passes on the latest. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "node/linux/descendants.h"
#include "node/linux/supervisor/container/runtime.h"
#include "node/linux/supervisor/proc.h"

/* An image that is at hand is running before the first report is due. */
static const int64_t first_report_ms = 1500, report_every_ms = 2000, controller_patience_ms = 5000;

static int64_t written_by(pid_t pid)
{
    static const char field[] = "\nwrite_bytes: ";
    AUTO(buf) struct buf text = { 0 };
    proc_read(format_label("%d", pid).text, "io", &text);
    const char *found = strstr(buf_text(&text), field);
    return found ? strtoll(found + strlen(field), NULL, 10) : 0;
}

/* Podman and Apptainer show how far they are only on a terminal. A process's count includes those
 * of the children that it has waited for. */
static int64_t written_by_family(pid_t supervisor)
{
    AUTO(vec) pid_list pids = { 0 };
    descendants_list(supervisor, &pids);
    int64_t bytes = written_by(supervisor);
    VEC_EACH(pid, &pids)
        bytes += written_by(*pid);
    return bytes;
}

/* NULL says that it is over. */
static void tell(const char *attempt, const char *text)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(buf) struct buf body = { 0 };
    spool_point_api(&api);
    api.patience_ms = controller_patience_ms;
    json_open(&body, NULL, '{');
    json_put_text(&body, "text", text);
    json_close(&body, '}');
    struct label path = format_label("/attempts/%s/progress", attempt);
    /* The report is only for show, and the next one replaces it. */
    api_call(&api, &(struct api_call){ "PUT", path.text, body.data }, NULL, &(struct error){ 0 });
}

static void report(const char *attempt, pid_t supervisor)
{
    char stage[KIB] = "";
    AUTO(free) char *told = NULL;
    int64_t before_bytes = written_by_family(supervisor);
    for (int64_t due_ms = clock_steady_ms() + first_report_ms;;) {
        int64_t left_ms = due_ms - clock_steady_ms();
        if (left_ms > 0 && poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, (int)left_ms) > 0) {
            ssize_t got = read(STDIN_FILENO, stage, sizeof stage - 1);
            if (got <= 0)
                break;
            stage[got] = '\0';
            continue;
        }
        int64_t bytes = written_by_family(supervisor) - before_bytes;
        AUTO(free) char *text =
            bytes < MIB ? xstrdup(stage)
                        : xasprintf("%s, %s written so far", stage, format_size(bytes).text);
        if (*stage && !str_equal(text, told)) {
            tell(attempt, text);
            str_set(&told, text);
        }
        due_ms = clock_steady_ms() + report_every_ms;
    }
    if (told)
        tell(attempt, NULL);
}

void image_progress_begin(struct supervisor *self)
{
    int ends[2];
    /* The controller shows what the job's first node does. */
    if (self->launch.position || !self->leads || pipe2(ends, O_CLOEXEC | O_DIRECT | O_NONBLOCK) < 0)
        return;
    pid_t supervisor = getpid();
    if (fork() == 0) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        dup2(ends[0], STDIN_FILENO);
        closefrom(STDERR_FILENO + 1);
        report(self->name, supervisor);
        _exit(0);
    }
    close(ends[0]);
    self->container->progress = ends[1];
}

void image_progress_say(const struct container *container, struct phrase progress)
{
    fd_write_all(container->progress, progress.text, strlen(progress.text));
}

void image_progress_end(struct container *container)
{
    fd_cleanup(&container->progress);
}
