/* The step's PMIx server, lib/berth-pmix, whose bytes go to the client and back. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "node/linux/supervisor/step/step.h"

/* For it to start. No order is obeyed meanwhile. */
static const int patience_ms = 60000;
/* The variables of as many processes as a node can have. */
static const size_t most_output_bytes = 16 * MIB;

struct server_program {
    int fd;
    const struct process_plan *plan;
};

/* The owner need not be able to reach berth's own folder. */
static int run_server(void *context, struct error *err)
{
    const struct server_program *program = context;
    fexecve(program->fd, program->plan->command->items, program->plan->environment->items);
    return fail_errno(err, "cannot run it");
}

/* The namespace is a secret, since nothing else keeps other users from connecting to the server. */
static int write_orders(const struct step_watcher *self, struct error *err)
{
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_put_text(&json, "namespace", self->pmix.namespace);
    record_put(&json, "step", &step_type, &self->step);
    json_close(&json, '}');
    AUTO(fd) int file = memfd_create("orders", MFD_CLOEXEC);
    if (file < 0 || pwrite(file, json.data, json.length, 0) < 0)
        return fail_errno(err, "cannot write its orders");
    return fd_take(&file);
}

/* Returns the pipe of its output. */
static int start_server(struct step_watcher *self, struct process_plan *plan, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, "cannot make a socket");
    self->pmix.line = ends[0];
    plan->passed = ends[1];
    fcntl(self->pmix.line, F_SETFL, O_NONBLOCK);
    TRY(plan->fds[STDIN_FILENO] = write_orders(self, err));
    AUTO(fd) int output = process_connect_pipe(plan, STDOUT_FILENO, err), report = -1;
    TRY(output);
    plan->fds[STDERR_FILENO] = fcntl(plan->fds[STDOUT_FILENO], F_DUPFD_CLOEXEC, 0);

    AUTO(free) char *path = path_join(self->job.place->prefix, PMIX_PROGRAM);
    AUTO(fd) int program = open(path, O_RDONLY | O_CLOEXEC);
    if (program < 0)
        return fail_errno(err, "cannot open %s", path);
    AUTO(strv) struct strv command = { 0 }, env = { 0 };
    ADD_WORDS(&command, path, format_label("%d", plan->passed).text,
              format_label("%" PRId64, self->position).text);
    env_set(&env, "TMPDIR", "%s", self->job.scratch ?: "/tmp");
    struct process_plan whole = *plan;
    whole.command = &command;
    whole.environment = &env;
    whole.work = run_server;
    whole.context = &(struct server_program){ program, &whole };
    TRY(process_start(&whole, &report, err));
    return fd_take(&output);
}

static int read_variables(struct step_watcher *self, int output, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    while (text.length < most_output_bytes &&
           poll(&(struct pollfd){ output, POLLIN }, 1, patience_ms) > 0) {
        ssize_t got = read(output, buf_reserve(&text, FRAME_MAX_SIZE), FRAME_MAX_SIZE);
        if (got <= 0)
            break;
        buf_truncate(&text, text.length + got);
    }
    AUTO(json) json_t *said = json_loads(strrchr(buf_text(&text), '\n') ?: "", 0, NULL);
    self->pmix.variables = json_incref(json_object_get(said, "variables"));
    if (!self->pmix.variables)
        return fail(err, -EIO, "%.400s", text.length ? str_trim(text.data) : "it has not started");
    return 0;
}

int step_pmix_start(struct step_watcher *self, struct error *err)
{
    const struct supervisor *job = &self->job;
    if (!self->pmix.namespace)
        return 0;
    struct process_plan plan = { .account = &job->owner,
                                 .group = job->launch.program.group,
                                 .folder = "/",
                                 .umask = 077,
                                 .fds = { -1, -1, -1 },
                                 .cgroup = job->cgroup };
    AUTO(fd) int output = start_server(self, &plan, err);
    process_plan_close(&plan);
    int rc = output < 0 ? output : read_variables(self, output, err);
    return rc < 0 ? fail_wrap(err, rc, "its PMIx server") : 0;
}

void step_pmix_describe(const struct step_watcher *self, int64_t local, struct strv *env)
{
    AUTO(strv) struct strv variables = { 0 };
    json_read_list(json_array_get(self->pmix.variables, local), &variables);
    env_set_all(env, &variables);
    /* Open MPI 4 looks for a server only under the schedulers that it knows. */
    if (variables.count && !env_get(env, "SLURM_STEP_ID"))
        env_set(env, "OMPI_MCA_schizo", "ompi");
    /* Its files of shared memory are named after the machine, so those of two nodes would clash. */
    if (!variables.count || !self->shares_machine || env_get(env, "OMPI_MCA_btl"))
        return;
    env_set(env, "OMPI_MCA_btl", "self,tcp");
    if (!env_get(env, "OMPI_MCA_btl_tcp_if_include") &&
        !env_get(env, "OMPI_MCA_btl_tcp_if_exclude"))
        env_set(env, "OMPI_MCA_btl_tcp_if_include", "lo");
}

struct pollfd step_pmix_prepare_poll(const struct step_watcher *self)
{
    short events = (short)((channel_has_room(&self->job.attachment.channel) ? POLLIN : 0) |
                           (self->pmix.waiting.length ? POLLOUT : 0));
    return (struct pollfd){ events ? self->pmix.line : -1, events };
}

void step_pmix_exchange(struct step_watcher *self)
{
    struct step_pmix *pmix = &self->pmix;
    struct channel *channel = &self->job.attachment.channel;
    if (pmix->line >= 0 && pmix->waiting.length) {
        ssize_t sent = write(pmix->line, pmix->waiting.data, pmix->waiting.length);
        buf_drop_front(&pmix->waiting, MAX(sent, 0));
    }
    while (pmix->line >= 0 && channel_has_room(channel)) {
        char data[FRAME_MAX_SIZE];
        ssize_t got = read(pmix->line, data, sizeof data);
        if (got < 0 && errno == EAGAIN)
            return;
        if (got <= 0)
            return fd_cleanup(&pmix->line);
        channel_send(channel, FRAME_PMIX, data, got);
    }
}

bool step_pmix_take(struct step_watcher *self, const struct frame *frame)
{
    /* This process is outside the job's limit on memory. */
    if (self->pmix.waiting.length > 4 * (size_t)FRAME_MAX_SIZE && self->pmix.line >= 0)
        return false;
    if (self->pmix.line >= 0)
        buf_put(&self->pmix.waiting, frame->data, frame->length);
    return true;
}
