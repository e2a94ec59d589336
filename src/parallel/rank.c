/* What each rank does. It has a folder of its own in its node's TMPDIR, which holds its temporary
 * files, its copy of the job's files, and a list of those as they arrived. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "node/transfer.h"
#include "parallel/parallel.h"

static int64_t own_rank(void)
{
    return strtoll(getenv("BERTH_RANK") ?: "0", NULL, 10);
}

static char *own_path(const char *name)
{
    return xasprintf("%s/%" PRId64 "/%s", getenv("TMPDIR"), own_rank(), name);
}

static bool works_in_copy(const struct parallel_plan *plan)
{
    return plan->copies && own_rank() > 0;
}

static char *own_folder(const struct parallel_plan *plan)
{
    return works_in_copy(plan) ? own_path("work") : xstrdup(plan->folder);
}

static int fail_on_node(struct error *err, int rc)
{
    return fail_wrap(err, rc, "node %" PRId64 ", on %s", own_rank(), getenv("BERTH_NODE") ?: "");
}

static int enter_folder(const struct parallel_plan *plan, struct error *err)
{
    AUTO(free) char *folder = own_folder(plan);
    return chdir(folder) < 0 ? fail_errno(err, "cannot enter %s", folder) : 0;
}

static int open_input(const struct parallel_plan *plan, struct error *err)
{
    AUTO(free) char *path = node_mark_fill(plan->input ?: "/dev/null", own_rank());
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? fail_errno(err, "cannot open %s", path) : fd;
}

static int receive_copy(struct error *err)
{
    AUTO(file_stream) struct file_stream files = { STDIN_FILENO, .allowed_bytes = UNLIMITED,
                                                   .is_no_socket = true };
    file_stream_receive(&files, &(struct strv){ 0 });
    TRY(file_stream_result(&files, err));
    AUTO(free) char *path = own_path("inputs");
    return transfer_save_versions(".", path, err);
}

static int prepare(const struct parallel_job *job, struct error *err)
{
    AUTO(free) char *scratch = own_path("tmp"), *folder = own_folder(&job->plan);
    TRY(folder_make(scratch, 0700, err));
    if (works_in_copy(&job->plan))
        TRY(folder_make(folder, 0700, err));
    TRY(enter_folder(&job->plan, err));
    if (works_in_copy(&job->plan))
        TRY(receive_copy(err));
    if (access(job->command.items[0], X_OK) < 0)
        return fail_errno(err, "cannot run %s", job->command.items[0]);
    AUTO(fd) int input = open_input(&job->plan, err);
    return MIN(input, 0);
}

int rank_prepare(const struct parallel_job *job, struct error *err)
{
    int rc = prepare(job, err);
    return rc < 0 ? fail_on_node(err, rc) : 0;
}

/* The variables have come from the job's first node, and name its folders. */
static void put_environment(struct strv *env, const struct parallel_plan *plan)
{
    static const char *const temporary[] = { "TMPDIR", "TMP", "TEMP" };
    AUTO(free) char *folder = own_folder(plan), *scratch = own_path("tmp");
    for (char **entry = environ; *entry; entry++) {
        AUTO(free) char *filled = node_mark_fill(*entry, own_rank());
        int name_length = (int)strcspn(filled, "=");
        const char *rest =
            filled[name_length] ? str_after(filled + name_length + 1, plan->folder) : NULL;
        if (rest && (!*rest || *rest == '/'))
            strv_adopt(env, xasprintf("%.*s=%s%s", name_length, filled, folder, rest));
        else
            strv_add(env, filled);
    }
    env_set(env, "_CONDOR_PROCNO", "%" PRId64, own_rank());
    env_set(env, "_CONDOR_NPROCS", "%" PRId64, plan->processes);
    env_set(env, "_CONDOR_JOB_AD", "%s/.job.ad", getenv("TMPDIR"));
    env_set(env, "_CONDOR_MACHINE_AD", "%s/.machine.ad", getenv("TMPDIR"));
    env_set(env, "_CONDOR_SCRATCH_DIR", "%s", plan->copies ? folder : scratch);
    for (size_t i = 0; i < COUNT_OF(temporary); i++)
        env_set(env, temporary[i], "%s", scratch);
}

static int become_program(const struct parallel_job *job, struct error *err)
{
    AUTO(strv) struct strv words = { 0 }, env = { 0 };
    TRY(enter_folder(&job->plan, err));
    AUTO(fd) int input = open_input(&job->plan, err);
    TRY(input);
    VEC_EACH(word, &job->command)
        strv_adopt(&words, node_mark_fill(*word, own_rank()));
    put_environment(&env, &job->plan);
    if (words.count && dup2(input, STDIN_FILENO) >= 0)
        execvpe(words.items[0], words.items, env.items);
    return fail_errno(err, "cannot run %s", job->command.items[0]);
}

int rank_run(const struct parallel_job *job, struct error *err)
{
    return fail_on_node(err, become_program(job, err));
}

void rank_list_outputs(const struct parallel_plan *plan, const struct strv *before,
                       struct strv *paths)
{
    AUTO(strv) struct strv named = { 0 };
    /* As all of them are looked for in the end, it does not matter which rank has made one. */
    VEC_EACH(output, &plan->outputs)
        for (int64_t each = 0; each < (has_node_mark(*output) ? plan->processes : 1); each++)
            strv_adopt(&named, node_mark_fill(*output, each));
    const struct transfer rules = { .outputs = named,
                                    .only_listed = plan->only_listed,
                                    .top_only = true };
    transfer_list_outputs(&rules, ".", before, paths);
}

static int send_outputs(const struct parallel_plan *plan, struct error *err)
{
    AUTO(strv) struct strv before = { 0 }, paths = { 0 };
    AUTO(free) char *versions = own_path("inputs");
    AUTO(file_stream) struct file_stream files = { STDOUT_FILENO, .allowed_bytes = UNLIMITED,
                                                   .is_no_socket = true };
    TRY(enter_folder(plan, err));
    TRY(transfer_load_versions(versions, &before, err));
    rank_list_outputs(plan, &before, &paths);
    VEC_EACH(path, &paths)
        file_stream_send(&files, *path, *path, 0);
    file_stream_send_end(&files);
    return file_stream_result(&files, err);
}

int rank_collect(const struct parallel_job *job, struct error *err)
{
    int rc = works_in_copy(&job->plan) ? send_outputs(&job->plan, err) : 0;
    return rc < 0 ? fail_on_node(err, rc) : 0;
}
