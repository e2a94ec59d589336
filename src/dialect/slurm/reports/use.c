#include "dialect/slurm/reports/use.h"

#include <inttypes.h>

#include "dialect/slurm/reports/figures.h"
#include "dialect/slurm/values.h"

static const struct use_figure unknown = { NONE, NONE };

void placed_ranks_cleanup(placed_ranks *ranks)
{
    VEC_EACH(each, ranks)
        rank_use_cleanup(&each->use);
    free(ranks->items);
}

int use_fetch_ranks(struct api *api, const struct job_row *row, const char *node,
                    placed_ranks *ranks, struct error *err)
{
    AUTO(buf) struct buf path = { 0 };
    AUTO(json) json_t *reply = NULL;
    buf_printf(&path, "/jobs/%" PRId64 "/ranks", row->job.id);
    api_put_query(&path, "node", node);
    if (row->step)
        api_put_query(&path, "step", format_label("%" PRId64, row->step->number).text);
    TRY(api_get(api, path.data, &reply, err));
    JSON_EACH(json, json_object_get(reply, "ranks")) {
        VEC_PUSH(ranks, (struct placed_rank){ node });
        TRY(record_read(&rank_use_type, &ranks->items[ranks->count - 1].use, json, err));
    }
    return 0;
}

const char *use_tres(enum use_measure measure)
{
    static const char *const names[USE_MEASURE_COUNT] = {
        "cpu",          "energy", "fs/disk", "fs/disk", "gres/gpumem",
        "gres/gpuutil", "mem",    "pages",   "vmem",
    };
    return names[measure];
}

bool use_is_listed(enum use_measure measure, bool is_output)
{
    return measure == USE_ENERGY || (measure == USE_WRITTEN_BYTES) == is_output;
}

static int64_t use_of_rank(const struct rank_use *use, enum use_measure measure,
                           enum use_statistic statistic)
{
    const int64_t values[USE_MEASURE_COUNT] = {
        [USE_CPU_MS] = use->cpu_ms,
        [USE_READ_BYTES] = use->read_bytes,
        [USE_WRITTEN_BYTES] = use->written_bytes,
        [USE_MEMORY_BYTES] = statistic == USE_MOST ? use->peak_memory_bytes : use->memory_bytes,
        [USE_FAULTS] = use->major_faults,
        [USE_VIRTUAL_BYTES] = use->virtual_bytes,
    };
    return values[measure];
}

static struct use_figure use_of_ranks(const struct job_row *row, enum use_measure measure,
                                      enum use_statistic statistic)
{
    struct use_figure figure = unknown;
    int64_t sum = 0;
    VEC_EACH(each, row->ranks) {
        int64_t value = use_of_rank(&each->use, measure, statistic);
        sum += value;
        if (!figure.node || (statistic == USE_MOST ? value > figure.value : value < figure.value))
            figure = (struct use_figure){ value, each->use.rank, each->node };
    }
    if (statistic == USE_MOST || statistic == USE_LEAST || !row->ranks->count)
        return figure;
    int64_t among = statistic == USE_MEAN ? (int64_t)row->ranks->count : 1;
    return (struct use_figure){ sum / among, NONE };
}

/* What is known of the row as a whole. */
static int64_t recorded(const struct job_row *row, enum use_measure measure)
{
    /* GPUs are measured for the job, and a job with no script shows them with its first step. */
    bool has_gpus = row->script || (row->job.idle && row->step && row->step->number == 0);
    switch (measure) {
    case USE_CPU_MS:
        return job_row_cpu_time(row).total_ms;
    case USE_ENERGY:
        return job_row_ended_ms(row) == NONE ? NONE : 0;
    case USE_MEMORY_BYTES:
        return row->step ? row->step->peak_memory_bytes : row->job.peak_memory_bytes;
    case USE_GPU_MEMORY_BYTES:
        return has_gpus ? row->job.peak_gpu_memory_bytes : NONE;
    case USE_GPU_PERCENT:
        return has_gpus ? row->job.gpu_percent : NONE;
    default:
        return NONE;
    }
}

struct use_figure job_row_use(const struct job_row *row, enum use_measure measure,
                              enum use_statistic statistic)
{
    bool is_of_gpus = measure == USE_GPU_MEMORY_BYTES || measure == USE_GPU_PERCENT;
    if (!job_row_is_part(row))
        return unknown;
    if (row->ranks && !is_of_gpus)
        return use_of_ranks(row, measure, statistic);
    allocation shares = job_row_shares(row);
    int64_t tasks = MAX(job_row_tasks(row), 1), value = recorded(row, measure);
    bool is_extreme = statistic == USE_MOST || statistic == USE_LEAST;
    if (tasks > 1 &&
        (measure == USE_CPU_MS ? is_extreme : measure == USE_MEMORY_BYTES && statistic != USE_MOST))
        return unknown;
    if (value == NONE)
        return unknown;
    if (measure == USE_CPU_MS && statistic == USE_MEAN)
        value /= tasks;
    return (struct use_figure){ value, tasks == 1 ? 0 : NONE,
                                shares.count == 1 ? shares.items[0].node : NULL };
}

static struct label format_value(const struct job_row *row, enum use_measure measure, int64_t value)
{
    /* The kernel rounds each part of it down, so two seconds may be read as 1.99. */
    if (measure == USE_CPU_MS)
        return slurm_format_clock((value + 500) / 1000);
    if (measure != USE_MEMORY_BYTES && measure != USE_VIRTUAL_BYTES &&
        measure != USE_GPU_MEMORY_BYTES)
        return format_label("%" PRId64, value);
    return row->unit ? job_row_format_size(row, value) : format_label("%" PRId64 "K", value / KIB);
}

void use_put(struct buf *out, const struct job_row *row, enum use_measure measure,
             enum use_statistic statistic, enum use_aspect aspect)
{
    struct use_figure figure = job_row_use(row, measure, statistic);
    if (aspect == USE_NODE)
        buf_puts(out, figure.node ?: "");
    else if (aspect == USE_RANK && figure.rank != NONE)
        buf_put_int(out, figure.rank);
    else if (aspect == USE_VALUE && figure.value != NONE)
        buf_puts(out, format_value(row, measure, figure.value).text);
}

void use_put_all(struct buf *out, const struct job_row *row, bool is_output,
                 enum use_statistic statistic, enum use_aspect aspect)
{
    const char *separator = "";
    for (enum use_measure measure = 0; measure < USE_MEASURE_COUNT; measure++) {
        AUTO(buf) struct buf value = { 0 };
        if (use_is_listed(measure, is_output))
            use_put(&value, row, measure, statistic, aspect);
        if (!value.length)
            continue;
        buf_printf(out, "%s%s=%s", separator, use_tres(measure), value.data);
        separator = ",";
    }
}
