/* A crontab, and the schedules in it. One that is accepted must come due. */
#include "dialect/slurm/cron/crontab.h"
#include "fuzz.h"
#include "model/recurring/schedule.h"

void fuzz(const char *input, size_t length)
{
    const int64_t now_ms = INT64_C(1700000000000);
    AUTO(crontab) struct crontab crontab = { 0 };
    struct error err;
    crontab_parse(&crontab, input, &err);
    VEC_EACH(entry, &crontab.entries) {
        struct schedule schedule;
        assert(schedule_parse(entry->schedule, &schedule, &err) == 0);
        assert(schedule_next_ms(&schedule, NULL, now_ms) > now_ms);
        AUTO(slurm_request) struct slurm_request request = SLURM_REQUEST_FROM(.now_ms = now_ms);
        crontab_entry_translate(entry, "/home", &request, &err);
    }
}
