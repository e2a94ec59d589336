/* Both ends of a transfer: the job's node asks, and an errand on the access node answers. */
#include "node/linux/supervisor/transfer.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "dialect/htcondor/launch.h"
#include "node/linux/supervisor/errand.h"
#include "node/transfer.h"

static const int64_t retry_ms = 1000;

/* The access node. */

/* The errand's input is the job's launch. */
static int enter_job(const struct errand *errand, struct launch *launch, struct carrier *carrier,
                     struct error *err)
{
    const struct program *program = &launch->program;
    carrier->fd = errand->fd;
    TRY(launch_read(launch, (struct json_span){ errand->input.data, errand->input.length }, err));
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
    if (transfer_is_file(launch.input))
        carry_send(&carrier, launch.input, path_name(launch.input), 0);
    carry_send_listed(&carrier, &program->transfer.inputs, program->transfer.keep_paths);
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
    return transfer_connect(&trip->carrier, trip->self->name, trip->kind, &trip->self->launch, err);
}

static int receive_inputs(void *context, struct error *err)
{
    struct trip *trip = context;
    carry_receive(&trip->carrier, &(struct strv){ 0 });
    return carrier_result(&trip->carrier, err);
}

static int send_outputs(void *context, struct error *err)
{
    struct trip *trip = context;
    const struct supervisor *self = trip->self;
    return transfer_send_outputs(&trip->carrier, &self->launch.program.transfer,
                                 str_equal(self->result.outcome, OUTCOME_EXITED),
                                 &self->input_versions, err);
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
    TRY(run_trip(self, FAULT_INPUTS, receive_inputs, err));
    transfer_list_versions(self->folder, &self->input_versions);
    transfer_use_copies(&self->launch);
    return 0;
}

int transfer_outputs(struct supervisor *self, struct error *err)
{
    return outcome_is_unlaunched(self->result.outcome)
               ? 0
               : run_trip(self, FAULT_OUTPUTS, send_outputs, err);
}
