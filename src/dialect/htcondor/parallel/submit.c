/* The parallel universe, at submission: one job of as many processes as its machine_count. */
#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "dialect/htcondor/parallel/plan.h"
#include "dialect/htcondor/proposal.h"
#include "model/hardware/abilities.h"
#include "model/transfer/names.h"

void proposal_settle_slots(struct proposal *job)
{
    struct request *request = &job->draft.request;
    int64_t cpus = MAX(request->cpus, 1);
    request->processes = job_ad_int(&job->ad, "MinHosts");
    request->cpus_per_process = cpus;
    abilities_add(&request->abilities, ABILITY_PARALLEL);
    request->gpus_per_process = request->gpus_milli / WHOLE_GPU;
    request->memory_per_cpu_bytes = (request->memory_bytes + cpus - 1) / cpus;
    /* Disk is set aside by the node, and how many slots a node gets is not known yet. */
    AUTO(buf) struct buf require = { 0 };
    buf_printf(&require, "%s && OpSys == \"linux\"", request->require);
    if (request->disk_bytes)
        buf_printf(&require, " && (Disk >= %" PRId64 ") =!= false", request->disk_bytes / KIB);
    str_set(&request->require, require.data);
    if (request->next_memory)
        proposal_warn(job, "memory that grows", "a parallel job that runs out of it is held");
    str_set(&request->next_memory, NULL);
    request->cpus = request->gpus_milli = request->disk_bytes = 0;
    request->memory_bytes = request->max_memory_bytes = 0;
}

/* HTCondor's wrappers for MPI find each other through its own daemons. */
static int check_wrapper(const char *path, struct error *err)
{
    static const char *const tools[] = { "condor_chirp", "sshd.sh", "orted_launcher.sh",
                                         "_CONDOR_REMOTE_SPOOL_DIR" };
    AUTO(buf) struct buf text = { 0 };
    /* One that is large, or is only on the nodes, is no script that can be checked. */
    if (!file_exists(path) || file_read(path, MIB, &text, &(struct error){ 0 }) < 0)
        return 0;
    for (char *rest = text.data, *line; rest && (line = text_next_line(&rest));) {
        for (size_t i = 0; *str_trim(line) != '#' && i < COUNT_OF(tools); i++) {
            if (!strstr(line, tools[i]))
                continue;
            error_set(err, "executable: %.200s needs HTCondor's %s, which berth does not have",
                      path_name(path), tools[i]);
            return fail_hint(err, -ENOTSUP,
                             "make your MPI program the executable, or a script that ends by "
                             "running it without mpirun; berth joins its copies into one world");
        }
    }
    return 0;
}

/* The files of all nodes travel together, so they need names of their own. */
static int check_distinct(const char *key, const char *name, const char *path, struct error *err)
{
    if (!has_node_mark(path) || has_node_mark(name))
        return 0;
    error_set(err, "%s: each node's file would have the same name in the job's folder", key);
    return fail_hint(err, -ENOTSUP, "put $(Node) in the file's own name, as in data.$(Node)");
}

static int check_transfer(const struct proposal *job, struct error *err)
{
    const struct transfer *transfer = &job->draft.program.transfer;
    AUTO(free) char *input = text_of(job, "In");
    if (transfer->when && input)
        TRY(check_distinct("input", transfer_landing_name(input, transfer->keep_paths), input,
                           err));
    VEC_EACH(path, &transfer->inputs)
        TRY(check_distinct("transfer_input_files",
                           transfer_landing_name(*path, transfer->keep_paths), *path, err));
    VEC_EACH(path, &transfer->outputs)
        TRY(check_distinct("transfer_output_files",
                           transfer_landing_name(*path, transfer->keep_paths), *path, err));
    VEC_EACH(rename, &transfer->renames) {
        AUTO(free) char *name = xstrndup(*rename, strcspn(*rename, "="));
        TRY(check_distinct(*name == '.' && !name[1] ? "output_destination"
                                                    : "transfer_output_remaps",
                           name, *rename, err));
    }
    return 0;
}

static int check_attributes(const struct proposal *job, struct error *err)
{
    if (!given(job, "MinHosts"))
        return fail(err, -EINVAL, "the parallel universe needs a machine_count");
    int64_t count = job_ad_int(&job->ad, "MinHosts");
    if (count < 1 || count > MAX_MACHINE_COUNT)
        return fail(err, -ERANGE, "machine_count must be from 1 to %d", MAX_MACHINE_COUNT);
    if (job_ad_int(&job->ad, "TotalSubmitProcs") > 1) {
        error_set(err, "a parallel job can have only one queue statement, with no count or list");
        return fail_hint(err, -ENOTSUP,
                         "add up the machines in one machine_count, and tell them apart by "
                         "$(Node); for separate jobs, run condor_submit for each");
    }
    if (has_node_mark(given(job, "Cmd")) || has_node_mark(given(job, "Iwd"))) {
        error_set(err, "executable and initialdir cannot use $(Node)");
        return fail_hint(err, -ENOTSUP, "have a script choose by $_CONDOR_PROCNO");
    }
    return 0;
}

int proposal_settle_parallel_files(struct proposal *job, struct error *err)
{
    struct program *program = &job->draft.program;
    TRY(check_attributes(job, err));
    TRY(proposal_settle_files(job, err));
    if (program_has_image(program)) {
        error_set(err, "a parallel job cannot have an image");
        return fail_hint(err, -ENOTSUP,
                         "use `berth submit --image IMAGE --nodes N`, with `berth step` in it");
    }
    TRY(check_wrapper(program->command.items[0], err));
    TRY(check_transfer(job, err));
    /* The job's own streams are those of its first node. */
    char **const streams[] = { &program->input, &program->output, &program->error };
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        AUTO(free) char *marked = TAKE(*streams[i]);
        *streams[i] = marked ? node_mark_fill(marked, 0) : NULL;
    }
    if (!given(job, "RequestCpus"))
        ad_set_int(&job->given, "RequestCpus", 1);
    return 0;
}
