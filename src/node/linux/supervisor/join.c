/* Joining a job that another process supervises. */
#include "node/linux/supervisor/job_gpus.h"
#include "node/linux/supervisor/scratch.h"

int watch_join_job(struct supervisor *self, struct error *err)
{
    AUTO(progress) struct progress progress = spool_progress(self->name);
    for (int64_t pause_ms = 1;
         self->control >= 0 && !progress.pid && !progress.result && !self->result.outcome;
         pause_ms = MIN(2 * pause_ms, 100)) {
        watch_pause(self, pause_ms);
        progress_cleanup(&progress);
        progress = spool_progress(self->name);
    }
    if (self->control < 0 || self->result.outcome || progress.result)
        return fail(err, -ESRCH, "the job has ended");
    TRY(spool_read_launch(self->name, &self->launch, err));
    TRY(scratch_recall(self, progress.notes, err));
    const json_t *settings = json_object_get(progress.notes, "settings");
    json_read_list(json_object_get(settings, "session"), &self->session_settings);
    json_read_list(json_object_get(settings, "prolog"), &self->exports);
    return job_gpus_open(&self->launch, &self->gpus, err);
}
