/* The job's own program, on its first node. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "cli/steps.h"
#include "cli/tether.h"
#include "node/transfer.h"
#include "parallel/parallel.h"

/* Ranks that end together do not end at the same instant, and the last must not lose its output. */
static const int64_t straggler_patience_s = 2;

struct leader {
    const struct parallel_job *job;
    struct api api;
    int signals;
    /* By rank and stream, the files that take output in the present step; -1 for this process's own
     * streams. */
    int (*files)[3];
    int write_errno;
};

static void close_files(struct leader *self)
{
    for (int64_t rank = 0; rank < self->job->plan.processes; rank++)
        for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
            if (self->files[rank][stream] >= 0 && close(fd_take(&self->files[rank][stream])) < 0)
                self->write_errno = errno;
}

static void leader_cleanup(struct leader *self)
{
    close_files(self);
    free(self->files);
    api_cleanup(&self->api);
    fd_cleanup(&self->signals);
}

static bool take_output(void *context, int64_t rank, int stream, const char *data, size_t length)
{
    struct leader *self = context;
    int fd = self->files[rank][stream];
    if (fd >= 0 && fd_write_all(fd, data, length) < 0)
        self->write_errno = errno;
    return fd >= 0;
}

static int check_writes(const struct leader *self, struct error *err)
{
    errno = self->write_errno;
    return errno ? fail_errno(err, "cannot write what the job's other nodes have sent") : 0;
}

static struct console new_console(struct leader *self)
{
    return (struct console){ { -1, STDOUT_FILENO, STDERR_FILENO },
                             self->signals,
                             .take_output = take_output,
                             .context = self };
}

/* As the steps overlap and ask for the same, a rank is on the same node in each. */
static int run_step(struct leader *self, const char *role, struct console *console,
                    struct error *err)
{
    const struct parallel_job *job = self->job;
    bool offers_mpi = str_equal(role, "run") && job->plan.processes > 1;
    const struct step_request request = { .name = (char *)role,
                                          .nodes = job->plan.nodes,
                                          .processes = job->plan.processes,
                                          .cpus_per_process = job->plan.cpus_per_process,
                                          .gpus_per_process = job->plan.gpus_per_process,
                                          .split_gpus = job->plan.gpus_per_process,
                                          .overlap = true,
                                          .pmi = offers_mpi,
                                          .pmix = offers_mpi ? PMIX_WHEN_POSSIBLE : NULL,
                                          .input_rank = NONE };
    AUTO(draft) struct draft draft = { 0 };
    AUTO(step) struct step step = { 0 };
    TRY(draft_init(&draft, err));
    str_set(&draft.program.folder, "/");
    ADD_WORDS(&draft.program.command, PARALLEL_PROGRAM, role, job->plan_json);
    strv_add_all(&draft.program.command, job->command.items, job->command.count);
    TRY(step_create(&self->api, getenv("BERTH_JOB_ID"), &request, &draft, system_random_id().text,
                    UNLIMITED, &step, err));
    return console_follow(console, &step, err);
}

/* Returns a file that holds the job's folder, less its logs. */
static int pack_folder(struct error *err)
{
    AUTO(strv) struct strv names = { 0 };
    TRY(folder_read_all(".", &names, err));
    AUTO(fd) int fd = file_open_nameless(err);
    TRY(fd);
    AUTO(file_stream) struct file_stream files = { fd, .allowed_bytes = UNLIMITED,
                                                   .is_no_socket = true };
    VEC_EACH(name, &names)
        if (!str_after(*name, ".berth-") && !str_after(*name, RANK_STREAM_PREFIX))
            file_stream_send(&files, *name, *name, 0);
    file_stream_send_end(&files);
    int rc = file_stream_result(&files, err);
    if (rc < 0)
        return fail_wrap(err, rc, "cannot pack the inputs in %s", getenv("TMPDIR"));
    lseek(fd, 0, SEEK_SET);
    return fd_take(&fd);
}

/* No rank starts until all of them can. */
static int prepare_ranks(struct leader *self, struct error *err)
{
    AUTO(fd) int inputs = -1;
    if (self->job->plan.copies && self->job->plan.processes > 1)
        TRY(inputs = pack_folder(err));
    struct console console = new_console(self);
    console.fds[STDIN_FILENO] = inputs;
    TRY(run_step(self, "prepare", &console, err));
    if (console.status || console.interrupted)
        return fail(err, -ECANCELED, "the job could not start on all of its nodes");
    return 0;
}

static int open_stream(const struct parallel_plan *plan, const char *marked, int64_t rank,
                       struct error *err)
{
    AUTO(free) char *path = node_mark_fill(marked, rank);
    int fd =
        open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (plan->appends ? 0 : O_TRUNC), 0666);
    return fd < 0 ? fail_errno(err, "cannot open %s", path) : fd;
}

static int open_streams(struct leader *self, struct error *err)
{
    const struct parallel_plan *plan = &self->job->plan;
    const char *const paths[] = { NULL, plan->output, plan->error };
    for (int64_t rank = 1; rank < plan->processes; rank++)
        for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
            if (paths[stream])
                TRY(self->files[rank][stream] = open_stream(plan, paths[stream], rank, err));
    return 0;
}

static int unpack_outputs(int fd, const struct strv *renames, struct error *err)
{
    AUTO(file_stream) struct file_stream files = { fd, .allowed_bytes = UNLIMITED,
                                                   .is_no_socket = true };
    lseek(fd, 0, SEEK_SET);
    file_stream_receive(&files, renames);
    return file_stream_result(&files, err);
}

/* Of files that have one name, that of the lowest rank stays. */
static int collect_outputs(struct leader *self, const struct strv *before, struct error *err)
{
    const struct parallel_plan *plan = &self->job->plan;
    AUTO(strv) struct strv own = { 0 }, passed_over = { 0 };
    rank_list_outputs(plan, before, &own);
    VEC_EACH(path, &own)
        if (!strchr(*path, '='))
            strv_adopt(&passed_over, xasprintf("%s=/dev/null", *path));
    for (int64_t rank = 1; rank < plan->processes; rank++)
        TRY(self->files[rank][STDOUT_FILENO] = file_open_nameless(err));
    struct console console = new_console(self);
    TRY(run_step(self, "collect", &console, err));
    /* What did arrive is kept, even if some did not. */
    int rc = check_writes(self, err);
    for (int64_t rank = plan->processes - 1; rank > 0; rank--) {
        AUTO(fd) int fd = fd_take(&self->files[rank][STDOUT_FILENO]);
        struct error why;
        if (unpack_outputs(fd, &passed_over, &why) < 0 && rc == 0)
            rc = fail(err, -EIO, "the files of node %" PRId64 " did not come back: %s", rank,
                      why.message);
    }
    if (rc == 0 && console.status)
        return fail(err, -EIO, "some files of the job's other nodes did not come back");
    return rc;
}

/* So that the job ends as its first rank did. */
static void die_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
}

static int run_ranks(struct leader *self, struct error *err)
{
    const struct parallel_plan *plan = &self->job->plan;
    bool collects = plan->copies && plan->processes > 1;
    AUTO(strv) struct strv before = { 0 };
    if (collects)
        transfer_list_versions(".", &before);
    struct console console = new_console(self);
    console.first_rank_decides = true;
    console.wait_s = plan->waits_for_all ? 0 : straggler_patience_s;
    TRY(run_step(self, "run", &console, err));
    close_files(self);
    int rc = check_writes(self, err);
    if (rc == 0 && collects && !console.interrupted)
        rc = collect_outputs(self, &before, err);
    if (rc < 0)
        cli_report(err);
    if (console.signal)
        die_of(console.signal);
    return console.status ?: rc < 0;
}

int parallel_lead(const struct parallel_job *job, struct error *err)
{
    AUTO(leader) struct leader self = { job, API_CLOSED, signals_catch(),
                                        xcalloc(job->plan.processes, sizeof *self.files) };
    memset(self.files, -1, job->plan.processes * sizeof *self.files);
    int rc = api_discover(&self.api, err);
    step_await_controller(&self.api);
    if (rc == 0)
        rc = prepare_ranks(&self, err);
    if (rc == 0)
        rc = open_streams(&self, err);
    if (rc == 0)
        return run_ranks(&self, err);
    cli_report(err);
    return EXIT_NOT_STARTED;
}
