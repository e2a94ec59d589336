/* seff: how much of its CPUs and memory a job used. Its lines are those that scripts look for. */
#include <inttypes.h>
#include <stdio.h>

#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/reports/figures.h"
#include "dialect/slurm/values.h"

static struct label format_memory(int64_t bytes)
{
    const char *unit = "MGTP";
    double amount = (double)MAX(bytes, 0) / MIB;
    for (; amount >= 1024 && unit[1]; unit++)
        amount /= 1024;
    return format_label("%.2f %cB", amount, *unit);
}

static double percent(int64_t part, int64_t whole)
{
    return whole > 0 ? 100 * (double)MAX(part, 0) / (double)whole : 0;
}

static void print_identity(const struct job_row *row)
{
    const struct job_view *job = &row->job;
    cli_say("Job ID: %" PRId64, job->id);
    if (job->array_id != NONE)
        cli_say("Array Job ID: %s", job->ref);
    cli_say("Cluster: %s", row->cluster);
    cli_say("User/Group: %s/%s", job->user, slurm_group_name(job->user).text);
    if (job->ended_ms == NONE)
        cli_say("State: %s", job_row_recorded_state(row));
    else
        cli_say("State: %s (exit code %" PRId64 ")", job_row_recorded_state(row),
                job_row_exit(row).code);
    if (job->cpus <= 1)
        cli_say("Cores: %" PRId64, job->cpus);
    else
        printf("Nodes: %" PRId64 "\nCores per node: %" PRId64 "\n", job->node_count,
               job->cpus / MAX(job->node_count, 1));
}

/* berth keeps the peak of the node where it was highest, so that is set against one node's share.
 */
static void print_memory(const struct job_row *row)
{
    const struct job_view *job = &row->job;
    int64_t held_bytes = 0;
    VEC_EACH(share, &job->shares)
        held_bytes = MAX(held_bytes, share->memory_bytes);
    bool is_per_cpu = job->memory_per_cpu_bytes != NONE;
    cli_say("Memory Utilized: %s%s", format_memory(job->peak_memory_bytes).text,
            job->node_count > 1 ? " (on the node that used most)" : "");
    cli_say("Memory Efficiency: %.2f%% of %s (%s/%s)", percent(job->peak_memory_bytes, held_bytes),
            format_memory(held_bytes).text,
            format_memory(is_per_cpu ? job->memory_per_cpu_bytes : held_bytes).text,
            is_per_cpu ? "core" : "node");
}

static void print_job(void *context, const struct job_row *row)
{
    const struct job_view *job = &row->job;
    size_t *printed = context;
    if ((*printed)++)
        puts("");
    print_identity(row);
    if (job->ended_ms == NONE || job->cpu_ms == NONE) {
        cli_say("Efficiency not available for jobs in the %s state.", job_row_recorded_state(row));
        return;
    }
    /* A short job would seem to have used more than it held, if its time were rounded down. */
    int64_t held_ms = job->cpus * (job->ended_ms - job->started_ms - job->paused_s * 1000);
    int64_t held_s = job->awake_s ? job->cpus * job->awake_s : held_ms / 1000 + 1;
    cli_say("CPU Utilized: %s", slurm_format_clock((job->cpu_ms + 500) / 1000).text);
    cli_say("CPU Efficiency: %.2f%% of %s core-walltime", percent(job->cpu_ms, held_ms),
            slurm_format_clock(held_s).text);
    cli_say("Job Wall-clock time: %s", slurm_format_clock(job->elapsed_s).text);
    print_memory(row);
    if (job->gpu_percent != NONE)
        cli_say("GPU Efficiency: %" PRId64 ".00%% of %s GPU%s", job->gpu_percent,
                format_milli(job->gpus_milli).text, job->gpus_milli == WHOLE_GPU ? "" : "s");
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(free) char *cluster = NULL;
    AUTO(buf) struct buf path = { 0 };
    TRY(slurm_connect(&api, cli_text(args, "clusters") ?: "all", &cluster, err));
    buf_puts(&path, "/jobs?state=all");
    TRY(slurm_put_jobs(&path, args->words.items[0], err));
    AUTO(job_pages) struct job_pages pages = { &api, path.data };
    AUTO(job_row) struct job_row row = { .cluster = cluster };
    size_t printed = 0;
    TRY(slurm_each_row(&pages, false, &row, print_job, &printed, err));
    return printed ? 0 : fail(err, -ENOENT, "Job not found.");
}

static const struct cli_option options[] = { SLURM_CLUSTERS_OPTION, { "debug", 'd' }, { 0 } };

const struct command seff_command = {
    .name = "seff",
    .summary = "Show how much of its CPUs and memory a berth job used, in Slurm's words",
    .usage = "JOB",
    .details = "For an array, it shows each task.",
    .examples = "seff 12\nseff 13_2",
    .options = { options },
    .min_words = 1,
    .max_words = 1,
    SLURM_COMMAND,
    .run = run,
};
