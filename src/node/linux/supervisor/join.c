/* Joining a job that another process supervises. */
#include <sys/resource.h>

#include "node/gpu/job_gpus.h"
#include "node/linux/supervisor/attempt/scratch.h"
#include "node/linux/supervisor/container/container.h"
#include "node/linux/supervisor/linger.h"
#include "node/linux/supervisor/sleep/transition.h"

/* Soft and hard in turn, with -1 for none. */
static json_t *own_limits(void)
{
    json_t *list = json_array();
    for (int resource = 0; resource < RLIMIT_NLIMITS; resource++) {
        struct rlimit limit = { 0 };
        getrlimit(resource, &limit);
        json_array_append_new(list, json_integer((json_int_t)limit.rlim_cur));
        json_array_append_new(list, json_integer((json_int_t)limit.rlim_max));
    }
    return list;
}

static void take_limits(const json_t *list)
{
    for (size_t at = 0; at < json_array_size(list); at += 2)
        setrlimit(at / 2, &(struct rlimit){ json_integer_value(json_array_get(list, at)),
                                            json_integer_value(json_array_get(list, at + 1)) });
}

int watch_note_settings(const struct supervisor *self, struct error *err)
{
    AUTO(buf) struct buf json = { 0 };
    if (!self->launch.pam_service && !self->exports.count)
        return 0;
    AUTO(json) json_t *limits = own_limits();
    json_open(&json, NULL, '{');
    json_put_list(&json, "session", &self->session_settings);
    json_put_list(&json, "prolog", &self->exports);
    json_put_value(&json, "limits", limits);
    json_close(&json, '}');
    return spool_note(self->name, "settings", json.data, err);
}

/* What started in a job that sleeps would not be frozen, and could use a GPU that is lent. */
static bool is_open(const struct supervisor *self, const struct progress *progress)
{
    return progress->pid && !transition_has_begun(self->name);
}

int watch_join_job(struct supervisor *self, struct error *err)
{
    AUTO(progress) struct progress progress = spool_progress(self->name);
    for (int64_t pause_ms = 1; self->control >= 0 && !is_open(self, &progress) &&
                               !progress.result && !self->result.outcome;
         pause_ms = MIN(2 * pause_ms, 100)) {
        watch_pause(self, pause_ms);
        progress_cleanup(&progress);
        progress = spool_progress(self->name);
    }
    linger_mark_use(self);
    if (self->control < 0 || self->result.outcome || progress.result)
        return fail(err, -ESRCH, "the job has ended");
    TRY(spool_read_launch(self->name, &self->launch, err));
    TRY(scratch_recall(self, progress.notes, err));
    const json_t *settings = json_object_get(progress.notes, "settings");
    json_read_list(json_object_get(settings, "session"), &self->session_settings);
    json_read_list(json_object_get(settings, "prolog"), &self->exports);
    take_limits(json_object_get(settings, "limits"));
    container_join(self, progress.notes);
    return job_gpus_open(&self->launch, &self->gpus, err);
}
