/* Both ends of a transfer: the job's node asks, and an errand on the access node answers. */
#include "node/linux/supervisor/transfer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "dialect/htcondor/launch.h"
#include "node/linux/supervisor/carry.h"
#include "node/linux/supervisor/errand.h"

/* What the standard streams are called on the job's node. */
#define OUTPUT_NAME ".berth-output"
#define ERROR_NAME ".berth-error"

static const int64_t retry_ms = 1000;

static bool is_file(const char *stream)
{
    return stream && !str_equal(stream, "/dev/null");
}

static void send_listed(struct carrier *carrier, const struct strv *paths, bool keep_paths)
{
    VEC_EACH(path, paths) {
        bool kept = keep_paths && **path != '/' && !strstr(*path, "../");
        const char *name = kept ? *path : path_name(*path);
        carry_send(carrier, *path, str_equal(name, ".") || str_equal(name, "..") ? "" : name, 0);
    }
}

static int carrier_result(const struct carrier *carrier, struct error *err)
{
    *err = carrier->err;
    return carrier->rc;
}

/* The access node. */

/* The errand's input is the job's launch. */
static int enter_job(const struct errand *errand, struct launch *launch, struct carrier *carrier,
                     struct error *err)
{
    const struct program *program = &launch->program;
    AUTO(json) json_t *json = NULL;
    carrier->fd = errand->fd;
    TRY(json_parse_object(buf_text(&errand->input), errand->input.length, &json, err));
    TRY(launch_read(launch, json, err));
    TRY(errand_become_user(errand, program->group, err));
    TRY(condor_fill_launch(launch, err));
    umask(program->umask == NONE ? 022 : (mode_t)program->umask);
    if (chdir(program->folder) < 0)
        return fail_errno(err, "cannot enter %s on %s", program->folder, errand->place->node);
    carrier->room_bytes = launch->max_unpacked_bytes;
    return 0;
}

int transfer_give_inputs(const struct errand *errand, struct error *err)
{
    AUTO(launch) struct launch launch = { 0 };
    const struct program *program = &launch.program;
    struct carrier carrier = { 0 };
    TRY(enter_job(errand, &launch, &carrier, err));
    /* It goes first, since a file keeps the mode that it is made with. */
    if (program->transfer.program)
        carry_send(&carrier, program->command.items[0], path_name(program->command.items[0]), 0700);
    if (is_file(launch.input))
        carry_send(&carrier, launch.input, path_name(launch.input), 0);
    send_listed(&carrier, &program->transfer.inputs, program->transfer.keep_paths);
    return carrier_result(&carrier, err);
}

static void route_stream(struct strv *renames, const char *name, const char *path)
{
    AUTO(free) char *renamed = xstrdup(env_get(renames, path_name(path)));
    env_set(renames, name, "%s", renamed ?: path);
}

int transfer_take_outputs(const struct errand *errand, struct error *err)
{
    AUTO(launch) struct launch launch = { 0 };
    struct strv *renames = &launch.program.transfer.renames;
    struct carrier carrier = { 0 };
    int rc = enter_job(errand, &launch, &carrier, err);
    route_stream(renames, OUTPUT_NAME, launch.output ?: "/dev/null");
    route_stream(renames, ERROR_NAME, launch.error ?: "/dev/null");
    /* The sender reads no answer until it has sent everything. With no room, none is written. */
    carry_receive(&carrier, renames);
    buf_cleanup(&carrier.input);
    return rc ?: carrier_result(&carrier, err);
}

/* The job's node. */

struct trip {
    const struct supervisor *self;
    const char *kind; /* FAULT_INPUTS or FAULT_OUTPUTS */
    struct carrier carrier;
};

/* As the node, before its rights are given up. */
static int connect_trip(void *context, struct error *err)
{
    struct trip *trip = context;
    struct api api = API_CLOSED;
    struct label path = format_label("/attempts/%s/%s", trip->self->name, trip->kind);
    supervisor_api(&api);
    int rc = api_call(&api, &(struct api_call){ "GET", path.text, .upgrade = true }, NULL, err);
    TRY(rc == -EAGAIN || rc == -EUSERS ? -ECONNRESET : rc);
    fcntl(api.wire.fd, F_SETFL, 0);
    trip->carrier =
        (struct carrier){ api.wire.fd, api.input, trip->self->launch.max_unpacked_bytes };
    return 0;
}

static int receive_inputs(void *context, struct error *err)
{
    struct trip *trip = context;
    carry_receive(&trip->carrier, &(struct strv){ 0 });
    return carrier_result(&trip->carrier, err);
}

/* Each plain file at the top, as "INODE SIZE TIME/NAME". A chmod changes none of these, so an input
 * that has only had one does not come back over a newer copy. */
static void list_versions(const char *folder, struct strv *versions)
{
    AUTO(strv) struct strv names = { 0 };
    folder_list(folder, &names);
    VEC_EACH(name, &names) {
        AUTO(free) char *path = path_join(folder, *name);
        struct stat info;
        if (!str_after(*name, ".berth-") && stat(path, &info) == 0 && S_ISREG(info.st_mode))
            strv_adopt(versions, xasprintf("%llu %lld %lld.%ld/%s", (unsigned long long)info.st_ino,
                                           (long long)info.st_size, (long long)info.st_mtime,
                                           info.st_mtim.tv_nsec, *name));
    }
}

static void send_new_files(struct carrier *carrier, const struct strv *inputs)
{
    AUTO(strv) struct strv versions = { 0 };
    list_versions(".", &versions);
    VEC_EACH(version, &versions)
        if (!strv_contains(inputs, *version))
            carry_send(carrier, path_name(*version), path_name(*version), 0);
}

static int send_outputs(void *context, struct error *err)
{
    struct trip *trip = context;
    struct carrier *carrier = &trip->carrier;
    const struct transfer *transfer = &trip->self->launch.program.transfer;
    /* These go first, while there is room. */
    static const char *const streams[] = { OUTPUT_NAME, ERROR_NAME };
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        if (file_exists(streams[i]))
            carry_send(carrier, streams[i], streams[i], 0);
    bool exited = str_equal(trip->self->result.outcome, OUTCOME_EXITED);
    if (exited && (transfer->outputs.count || transfer->only_listed))
        send_listed(carrier, &transfer->outputs, transfer->keep_paths);
    else if (exited)
        send_new_files(carrier, &trip->self->input_versions);
    carry_send_end(carrier);
    carry_receive(carrier, &(struct strv){ 0 });
    return carrier_result(carrier, err);
}

/* It starts over for as long as the access node is out of reach, unless the job is stopped. */
static int run_trip(struct supervisor *self, const char *kind,
                    int (*work)(void *trip, struct error *err), struct error *err)
{
    for (;; watch_pause(self, retry_ms)) {
        struct process_plan plan = {
            .account = &self->owner,
            .folder = self->folder,
            .umask = 022,
            .fds = { -1, -1, -1 },
            .before = connect_trip,
            .work = work,
            .context = &(struct trip){ self, kind },
            .fault = process_fault(),
        };
        int status = watch_run(self, &plan, err);
        int number = plan.fault ? plan.fault->number : 0;
        if (status == 0)
            return 0;
        if (status < 0 && number == ECONNRESET && self->give_up_ms == UNLIMITED)
            continue;
        if (!self->result.fault) {
            self->result.fault = xstrdup(kind);
            self->result.fault_errno = number;
        }
        if (status > 0)
            error_set(err, "it was ended");
        return fail_wrap(err, -EIO, "the transfer of its %s failed", kind);
    }
}

int transfer_inputs(struct supervisor *self, struct error *err)
{
    struct launch *launch = &self->launch;
    TRY(run_trip(self, FAULT_INPUTS, receive_inputs, err));
    list_versions(self->folder, &self->input_versions);
    bool merged = str_equal(launch->output, launch->error);
    if (is_file(launch->input))
        launch->input = xstrdup(path_name(launch->input));
    if (is_file(launch->output))
        str_set(&launch->output, OUTPUT_NAME);
    if (is_file(launch->error))
        str_set(&launch->error, merged ? OUTPUT_NAME : ERROR_NAME);
    char **words = launch->program.command.items;
    if (launch->program.transfer.program)
        words[0] = xasprintf("./%s", path_name(words[0]));
    return 0;
}

int transfer_outputs(struct supervisor *self, struct error *err)
{
    return outcome_is_unlaunched(self->result.outcome)
               ? 0
               : run_trip(self, FAULT_OUTPUTS, send_outputs, err);
}
