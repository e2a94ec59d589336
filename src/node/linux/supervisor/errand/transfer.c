/* The access node's end of a transfer: it gives a job its inputs, and takes its outputs. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "dialect/table/table.h"
#include "model/transfer/names.h"
#include "node/linux/supervisor/errand/errand.h"
#include "node/linux/supervisor/errand/receipts.h"
#include "node/transfer.h"

/* A longer log would hold up the start of each further attempt. */
static const int64_t most_earlier_bytes = 256 * MIB;

/* The errand's input is the job's launch. */
static int read_job(const struct errand *errand, struct launch *launch, struct error *err)
{
    return launch_read(launch, (struct json_span){ errand->input.data, errand->input.length }, err);
}

static int enter_job(const struct errand *errand, struct launch *launch, struct file_stream *files,
                     struct error *err)
{
    const struct program *program = &launch->program;
    TRY(errand_become_user(errand, program->group, err));
    TRY(dialect_fill_launch(launch, err));
    umask(launch_umask(launch));
    if (chdir(program->folder) < 0)
        return fail_errno(err, "cannot enter %s on %s", program->folder, errand->place->node);
    files->allowed_bytes = launch->max_unpacked_bytes;
    return 0;
}

/* A log that cannot be sent is left out, since the job can start without it. */
static void send_earlier_log(struct file_stream *files, const struct launch *launch,
                             const char *stream, const char *name)
{
    const char *path = transfer_stream_path(&launch->program.transfer, stream ?: "/dev/null");
    struct stat info;
    if (stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, R_OK) == 0 &&
        info.st_size <= MIN(most_earlier_bytes, files->allowed_bytes / 2))
        file_stream_send(files, path, name, 0);
}

static bool continues_log(const struct launch *launch)
{
    return launch->attempt.number > 1 && !launch->program.overwrite;
}

int transfer_give_inputs(const struct errand *errand, struct error *err)
{
    AUTO(launch) struct launch launch = { 0 };
    const struct program *program = &launch.program;
    AUTO(file_stream) struct file_stream files = { .fd = errand->fd };
    TRY(read_job(errand, &launch, err));
    TRY(enter_job(errand, &launch, &files, err));
    /* The program goes first, since a file keeps the mode that it is made with. */
    if (program->transfer.program)
        file_stream_send(&files, program->command.items[0], path_name(program->command.items[0]),
                         0700);
    if (transfer_is_file(launch.input))
        file_stream_send(&files, launch.input, path_name(launch.input), 0);
    file_stream_send_listed(&files, &program->transfer.inputs, program->transfer.keep_paths);
    if (continues_log(&launch))
        send_earlier_log(&files, &launch, launch.output, OUTPUT_NAME EARLIER_SUFFIX);
    if (continues_log(&launch) && !str_equal(launch.error, launch.output))
        send_earlier_log(&files, &launch, launch.error, ERROR_NAME EARLIER_SUFFIX);
    return file_stream_result(&files, err);
}

static void route_stream(struct transfer *transfer, const char *name, const char *stream)
{
    AUTO(free) char *path = xstrdup(transfer_stream_path(transfer, stream ?: "/dev/null"));
    env_set(&transfer->renames, name, "%s", path);
}

int transfer_take_outputs(const struct errand *errand, struct error *err)
{
    AUTO(launch) struct launch launch = { 0 };
    struct transfer *transfer = &launch.program.transfer;
    const struct program *program = &launch.program;
    AUTO(strv) struct strv appended = { 0 };
    AUTO(file_stream) struct file_stream files = { .fd = errand->fd,
                                                   .appended = &appended,
                                                   .claim = receipt_claim };
    int rc = read_job(errand, &launch, err);
    /* The first attempt of a job that is no array needs no receipt, since it replaces its log. */
    bool may_append = launch.array_id || program->append || launch.attempt.number > 1;
    AUTO(fd) int receipt = rc == 0 && may_append ? receipt_open(&launch, "") : -1;
    files.receipt = receipt;
    bool is_live = rc == 0 && transfer->live_log;
    AUTO(fd) int of_output = is_live ? receipt_open(&launch, OUTPUT_NAME) : -1,
                 of_errors = is_live ? receipt_open(&launch, ERROR_NAME) : -1;
    if (rc == 0)
        rc = enter_job(errand, &launch, &files, err);
    route_stream(transfer, OUTPUT_NAME, launch.output);
    route_stream(transfer, ERROR_NAME, launch.error);
    bool appends = launch_appends_output(&launch);
    if (appends || launch_shares_file(&launch, program->output))
        strv_add(&appended, OUTPUT_NAME);
    if (appends || launch_shares_file(&launch, program->error))
        strv_add(&appended, ERROR_NAME);
    const struct growing_file logs[] = {
        { OUTPUT_NAME, receipt_add_new_bytes, of_output, !strv_contains(&appended, OUTPUT_NAME) },
        { ERROR_NAME, receipt_add_new_bytes, of_errors, !strv_contains(&appended, ERROR_NAME) },
        { 0 },
    };
    files.growing_files = of_output >= 0 && of_errors >= 0 ? logs : NULL;
    /* The sender reads no answer until it has sent everything. So the files are received even after
     * a failure, when `allowed_bytes` is 0 and none is written. */
    file_stream_receive(&files, &transfer->renames);
    TRY(rc);
    return file_stream_result(&files, err);
}
