/* What one process of a step starts with: its streams, its folder and its variables. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "model/pattern.h"
#include "node/linux/supervisor/attempt/scratch.h"
#include "node/linux/supervisor/container/container.h"
#include "node/linux/supervisor/step/step.h"

/* Above those that shell scripts use by number. */
enum { LOWEST_PMI_FD = 10 };

/* For the first process to open its files. No order is obeyed meanwhile. */
static const int opening_patience_ms = 10000;

static char *expand(const struct step_watcher *self, const char *pattern, int64_t rank)
{
    const struct launch *launch = &self->job.launch;
    struct pattern_values values = {
        .job = launch->job,
        .array = launch->array_id ?: launch->job,
        .index = launch->index,
        .name = launch->request.name,
        .user = launch->user,
        .node = self->job.place->node,
        .step = self->step.number,
        .rank = rank,
        .node_position = self->position,
    };
    return pattern_expand(pattern, &values, NULL);
}

/* A file for a node's processes together. The first empties it before the others start. */
static bool is_shared(const char *pattern)
{
    return pattern && !pattern_uses(pattern, "t") && !str_equal(pattern, "/dev/null");
}

static int connect_streams(const struct step_watcher *self, struct member_process *member,
                           struct process_plan *plan, struct error *err)
{
    const struct step_request *request = &self->request;
    if (plan->terminal) {
        TRY(process_connect_terminal(plan, member->fds, err));
        terminal_resize(
            member->fds[STDOUT_FILENO],
            &(struct frame){ FRAME_SIZE, self->window_size.data, self->window_size.length });
        return 0;
    }
    bool gets_input = request->input_rank == NONE || request->input_rank == member->rank;
    for (int stream = !gets_input; stream < 3; stream++) {
        if (plan->paths[stream])
            continue;
        if (stream == STDOUT_FILENO && request->unbuffered)
            TRY(member->fds[stream] = process_connect_unbuffered(plan, err));
        else
            TRY(member->fds[stream] = process_connect_pipe(plan, stream, err));
    }
    return 0;
}

/* Returns the process's end, which it inherits. */
static int connect_pmi(const struct step_watcher *self, struct member_process *member,
                       struct strv *env, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, "cannot make a socket");
    AUTO(fd) int far = ends[1];
    member->fds[STREAM_PMI] = ends[0];
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    int theirs = fcntl(far, F_DUPFD, LOWEST_PMI_FD);
    env_set(env, "PMI_FD", "%d", theirs);
    env_set(env, "PMI_RANK", "%" PRId64, member->rank);
    env_set(env, "PMI_SIZE", "%" PRId64, step_processes(&self->step));
    return theirs < 0 ? fail_errno(err, "cannot make a socket") : theirs;
}

static pid_t connect_and_start(struct step_watcher *self, struct member_process *member,
                               struct process_plan *plan, struct strv *env, struct error *err)
{
    AUTO(fd) int pmi = -1;
    if (self->request.pmi)
        TRY(pmi = connect_pmi(self, member, env, err));
    TRY(connect_streams(self, member, plan, err));
    TRY(container_enter(&self->job, plan, err));
    return process_start(plan, &member->report, err);
}

/* A job that brings its files has a folder of another name on each node. */
char *step_find_folder(const struct supervisor *job)
{
    static const char work[] = "/work";
    const char *asked = job->launch.program.folder;
    const char *scratch = asked ? strstr(asked, format_label("/berth-%s-", job->name).text) : NULL;
    const char *rest = scratch ? str_after(strchrnul(scratch + 1, '/'), work) : NULL;
    if (rest && job->scratch_root && job->folder && (!*rest || *rest == '/'))
        return xasprintf("%s%s", job->folder, rest);
    if (asked)
        return xstrdup(asked);
    return xstrdup(job->folder ?: job->owner.home);
}

static void report_binding(struct step_watcher *self, const struct member_process *member,
                           const struct step_member *described)
{
    const struct dialect *dialect = dialect_of_job(&self->job.launch);
    if (!self->request.reports_binding || !dialect->binding_notice)
        return;
    AUTO(free) char *notice = dialect->binding_notice(described, member->pid);
    channel_send_ranked(&self->job.attachment.channel, FRAME_STDERR, member->rank, notice,
                        strlen(notice));
}

int step_start_member(struct step_watcher *self, int64_t local, struct error *err)
{
    struct supervisor *job = &self->job;
    const struct program *program = &job->launch.program;
    struct member_process *member = &self->members.items[local];
    struct step_member described = {
        &self->step,       &self->request, self->position, local, &job->launch.payload.environment,
        self->binding.cpus
    };
    AUTO(strv) struct strv env = { 0 };
    step_show_gpus(self, local);
    environment_for_step(&env, job, &described);
    step_pmix_describe(self, local, &env);
    struct affinity affinity = { 0 };
    TRY(step_affinity_of(self, local, &affinity, err));
    account_recall_groups(&job->owner);

    AUTO(free) char *input = expand(self, program->input, member->rank),
                    *output = expand(self, program->output, member->rank),
                    *error = expand(self, program->error, member->rank);
    AUTO(free) char *folder = step_find_folder(job);
    struct process_plan plan = {
        .account = &job->owner,
        .group = program->group,
        .folder = folder,
        .umask = launch_umask(&job->launch),
        .command = &program->command,
        .environment = &env,
        .paths = { input, output, error },
        .fds = { -1, -1, -1 },
        .append = program->append,
        .makes_folders = true,
        .terminal = program->pty && member->rank == 0,
        .open_files = self->open_files,
        .fallback_tmpdir = job->container ? NULL : job->scratch,
        .limited = &job->launch,
        .cgroup = job->cgroup,
        .affinity = &affinity,
    };
    /* A container numbers its processes in its own way. */
    const char *pid_variable = dialect_of_job(&job->launch)->task_pid_variable;
    if (pid_variable && !job->container)
        process_plan_tell_pid(&plan, &env, pid_variable);
    plan.shared[STDOUT_FILENO] = local && is_shared(program->output);
    plan.shared[STDERR_FILENO] = local && is_shared(program->error);
    if (local == 1 && (plan.shared[STDOUT_FILENO] || plan.shared[STDERR_FILENO]))
        poll(&(struct pollfd){ self->members.items[0].report, POLLIN }, 1, opening_patience_ms);
    pid_t pid = connect_and_start(self, member, &plan, &env, err);
    process_plan_close(&plan);
    member->pid = MAX(pid, 0);
    if (pid > 0)
        report_binding(self, member, &described);
    return MIN(pid, 0);
}
