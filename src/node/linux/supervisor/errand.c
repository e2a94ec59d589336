#include "node/linux/supervisor/errand.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

/* A piece of a file, or a script. */
static const int64_t max_input_bytes = 16 * MIB;

static const struct kind {
    const char *type;
    bool of_attempt;
    int (*answer)(const struct errand *errand, struct error *err);
    void (*serve)(const struct errand *errand);
} kinds[] = {
    { "log", true, log_send },
    { "use", true, use_send },
    { "shell", true, .serve = shell_serve },
    { "app", true, .serve = app_serve },
    { "home", false, home_act },
    { "password", false, password_check },
    { "draft", false, draft_translate },
    { "inputs", false, transfer_give_inputs },
    { "outputs", false, transfer_take_outputs },
    { "events", false, event_log_write },
};

void errand_send(const struct errand *errand, enum frame_type type, const void *data, size_t length)
{
    AUTO(buf) struct buf frames = { 0 };
    for (size_t done = 0; done < length || !frames.length; done += FRAME_MAX_SIZE)
        frame_put(&frames, type, (const char *)data + done, MIN(length - done, FRAME_MAX_SIZE));
    if (fd_write_all(errand->fd, frames.data, frames.length) < 0)
        _exit(0);
}

static void send_refusal(const struct errand *errand, int rc, const struct error *err)
{
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_put_int(&json, "errno", -rc);
    json_put_text(&json, "message", err->message);
    json_put_text(&json, "hint", err->hint);
    json_close(&json, '}');
    errand_send(errand, FRAME_REFUSAL, json.data, json.length);
}

/* All of it is read before any answer, which a connection that closed on unread bytes could lose.
 */
static bool read_input(struct errand *errand)
{
    int64_t size = json_get_int(errand->request, "input_bytes");
    if (size < 0 || size > max_input_bytes)
        return false;
    struct buf *input = &errand->input;
    while ((int64_t)input->length < size) {
        size_t wanted = size - input->length;
        ssize_t got = recv(errand->fd, buf_reserve(input, wanted), wanted, MSG_WAITALL);
        if (got <= 0)
            return false;
        buf_truncate(input, input->length + got);
    }
    return true;
}

void errand_run(const struct place *place, const json_t *request, int fd)
{
    struct errand errand = { place, request, fd };
    const struct kind *kind = kinds;
    while (kind < kinds + COUNT_OF(kinds) &&
           !str_equal(kind->type, json_get_string(request, "type")))
        kind++;
    bool names_attempt =
        attempt_name_parse(json_get_string(request, "name"), &(int64_t){ 0 }, &(int64_t){ 0 });
    if (kind == kinds + COUNT_OF(kinds) || (kind->of_attempt && !names_attempt))
        return;
    if (kind->serve)
        return kind->serve(&errand);
    if (!read_input(&errand))
        return;
    struct error err = { 0 };
    int rc = kind->answer(&errand, &err);
    if (rc < 0)
        send_refusal(&errand, rc, &err);
    else
        errand_send(&errand, FRAME_END, "", 0);
}

int errand_become_user(const struct errand *errand, const char *group, struct error *err)
{
    AUTO(free) char *user = json_dup_text(errand->request, "user");
    AUTO(account) struct account account = { 0 };
    TRY(account_find(user ?: "", &account, err));
    TRY(account_become(&account, group, err));
    return chdir(account.home) < 0 && chdir("/") < 0 ? fail_errno(err, "cannot enter /") : 0;
}

int errand_open_program(const struct errand *errand, const char *relative, struct error *err)
{
    AUTO(free) char *path = path_join(errand->place->prefix, relative);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? fail_errno(err, "the node cannot run %s", path) : fd;
}

int errand_run_program(const struct errand *errand, int program, char *const *words,
                       char *const *env, struct buf *output, struct buf *complaints,
                       struct error *err)
{
    AUTO(fd) int in = memfd_create("input", MFD_CLOEXEC), said = memfd_create("said", MFD_CLOEXEC);
    int ends[2];
    if (in < 0 || said < 0 || pwrite(in, buf_text(&errand->input), errand->input.length, 0) < 0 ||
        pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(err, "the node cannot start a process");
    AUTO(fd) int reading = ends[0], writing = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return fail_errno(err, "the node cannot start a process");
    if (pid == 0) {
        signal(SIGPIPE, SIG_DFL);
        dup2(in, STDIN_FILENO);
        dup2(writing, STDOUT_FILENO);
        dup2(said, STDERR_FILENO);
        fexecve(program, words, env);
        _exit(127);
    }
    fd_cleanup(&writing);
    static char data[FRAME_MAX_SIZE];
    for (ssize_t got; (got = read(reading, data, sizeof data)) > 0;)
        output ? buf_put(output, data, got) : errand_send(errand, FRAME_STDOUT, data, got);
    int status = 0;
    waitpid(pid, &status, 0);
    lseek(said, 0, SEEK_SET);
    fd_read_all(said, MIB, complaints, err);
    return process_exit_code(status);
}
