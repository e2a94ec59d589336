#include "dialect/gridengine/task_use.h"

#include "model/launch.h"
#include "model/rank_use.h"

/* Grid Engine sums memory over CPU time. The samples are equal stretches of the run. */
static double gigabyte_seconds(const struct result *use)
{
    double weighted = 0, weights = 0;
    VEC_EACH(sample, &use->samples) {
        double weight = (double)MAX(sample->cpus_milli, 0);
        weighted += weight * (double)MAX(sample->memory_bytes, 0) / GIB;
        weights += weight;
    }
    return weights > 0 ? weighted / weights * (double)MAX(use->cpu_ms, 0) / 1000 : 0;
}

/* A sample is some seconds old, or there is none yet. The script's own processes can be read at
 * this moment, but they are not all that a sample counts. */
static void add_present_use(struct ge_cell *cell, const struct ge_part *part, struct task_use *use)
{
    AUTO(free) char *path = api_path("jobs", part->ref, "ranks");
    AUTO(json) json_t *reply = NULL;
    struct error ignored; /* the sample stands */
    if (api_get(&cell->api, path, &reply, &ignored) < 0)
        return;
    const json_t *json = json_array_get(json_object_get(reply, "ranks"), 0);
    AUTO(rank_use) struct rank_use script = { 0 };
    if (!json || record_read(&rank_use_type, &script, json, &ignored) < 0)
        return;
    use->cpu_s = MAX(use->cpu_s, (double)script.cpu_ms / 1000);
    if (use->memory_bytes != NONE)
        return;
    use->memory_bytes = script.memory_bytes;
    use->peak_memory_bytes = script.peak_memory_bytes;
}

bool task_use_fetch(struct ge_cell *cell, const struct ge_part *part, struct task_use *ret)
{
    AUTO(free) char *path = api_path("jobs", part->ref, "use");
    AUTO(json) json_t *reply = NULL;
    AUTO(result) struct result use = result_bare(NULL, NULL);
    struct error ignored;
    if (part->pending || api_get(&cell->api, path, &reply, &ignored) < 0 ||
        record_read(&use_type, &use, reply, &ignored) < 0)
        return false;
    const sample_list *samples = &use.samples;
    *ret = (struct task_use){ (double)MAX(use.cpu_ms, 0) / 1000, gigabyte_seconds(&use),
                              samples->count ? samples->items[samples->count - 1].memory_bytes
                                             : use.peak_memory_bytes,
                              use.peak_memory_bytes };
    add_present_use(cell, part, ret);
    return true;
}

static struct label format_memory(int64_t bytes)
{
    return bytes == NONE ? format_label("N/A") : ge_format_bytes((double)bytes, 3);
}

void task_use_put(struct buf *out, const struct task_use *use)
{
    int64_t seconds = (int64_t)(use->cpu_s + 0.5), days = seconds / DAY_S;
    buf_puts(out, "cpu=");
    if (days)
        buf_printf(out, "%lld:", (long long)days);
    buf_printf(out, "%s, mem=%.5f GB s, io=N/A, vmem=%s, maxvmem=%s",
               ge_format_time(seconds % DAY_S).text, use->gigabyte_seconds,
               format_memory(use->memory_bytes).text, format_memory(use->peak_memory_bytes).text);
}
