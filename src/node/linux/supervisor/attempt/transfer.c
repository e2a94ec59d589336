/* The job's end of a transfer. An errand on the access node answers it. */
#include "node/linux/supervisor/attempt/transfer.h"

#include "base/file.h"
#include "node/linux/supervisor/attempt/urls.h"
#include "node/transfer.h"

static const int64_t retry_ms = 1000;

struct transfer_call {
    const struct supervisor *self;
    const char *kind;                 /* FAULT_INPUTS or FAULT_OUTPUTS */
    const struct output_batch *batch; /* for the latter */
    struct file_stream files;
};

/* As the node, before its rights are given up. */
static int connect_call(void *context, struct error *err)
{
    struct transfer_call *call = context;
    return transfer_connect(&call->files, call->self->name, call->kind, &call->self->launch, err);
}

static int receive_inputs(void *context, struct error *err)
{
    struct transfer_call *call = context;
    file_stream_receive(&call->files, &(struct strv){ 0 });
    return file_stream_result(&call->files, err);
}

static int send_outputs(void *context, struct error *err)
{
    struct transfer_call *call = context;
    return transfer_send(&call->files, call->batch, err);
}

/* It starts over for as long as the access node is out of reach, unless the job is stopped. With no
 * `batch`, it gets the inputs. */
static int run_call(struct supervisor *self, const struct output_batch *batch, struct error *err)
{
    const char *kind = batch ? FAULT_OUTPUTS : FAULT_INPUTS;
    for (;; watch_pause(self, retry_ms)) {
        struct process_plan plan = {
            .account = &self->owner,
            .folder = self->folder,
            .umask = 022,
            .fds = { -1, -1, -1 },
            .before = connect_call,
            .work = batch ? send_outputs : receive_inputs,
            .context = &(struct transfer_call){ self, kind, batch },
            .fault = process_fault(),
        };
        int status = watch_run(self, &plan, err);
        int number = plan.fault ? plan.fault->number : 0;
        if (status == 0)
            return 0;
        if (status < 0 && number == ECONNRESET && !deadlines_have_stop_order(&self->deadlines))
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

/* The inputs' versions are in a file, for a supervisor that has to take over from this one. */
static char *versions_path(const struct supervisor *self)
{
    return path_join(self->scratch_root, "inputs");
}

int transfer_inputs(struct supervisor *self, struct error *err)
{
    TRY(run_call(self, NULL, err));
    TRY(urls_fetch_inputs(self, err));
    AUTO(free) char *versions = versions_path(self);
    TRY(transfer_save_versions(self->folder, versions, err));
    transfer_use_copies(&self->launch);
    return 0;
}

/* The streams may be added to a file, so they must not be delivered twice. */
static int deliver_streams(struct supervisor *self, const struct output_batch *streams,
                           struct error *err)
{
    AUTO(progress) struct progress progress = spool_progress(self->name);
    if (json_has(progress.notes, "log_delivered"))
        return 0;
    TRY(run_call(self, streams, err));
    /* Without the note, it is the access node's receipt that stops a second delivery. */
    spool_note(self->name, "log_delivered", "true", &(struct error){ 0 });
    return 0;
}

int transfer_outputs(struct supervisor *self, bool *ret_keep, struct error *err)
{
    struct result *result = &self->result;
    AUTO(strv) struct strv inputs = { 0 };
    AUTO(free) char *versions = versions_path(self);
    /* Without them nothing is delivered, and the caller keeps all that is there as results. */
    bool known = transfer_load_versions(versions, &inputs, &(struct error){ 0 }) == 0;
    AUTO(delivery) struct delivery delivery =
        transfer_plan_delivery(&self->launch, result, self->folder, known ? &inputs : NULL);
    int rc = deliver_streams(self, &delivery.streams, err);
    result->log_in_results = rc < 0;
    struct error later;
    int urls_rc = urls_send_outputs(self, &delivery.files, rc < 0 ? &later : err);
    if (rc == 0)
        rc = urls_rc;
    if (delivery.files.paths.count) {
        int files_rc = run_call(self, &delivery.files, rc < 0 ? &later : err);
        if (rc == 0)
            rc = files_rc;
    }
    if (!result->message)
        result->message = TAKE(delivery.note);
    result->all_delivered = rc == 0 && !delivery.leaves_files;
    *ret_keep = !result->all_delivered || delivery.may_resume;
    return rc;
}
