/* sstat asks each node of a step what its tasks are using at this moment. */
#include <inttypes.h>
#include <stdio.h>

#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/reports/figures.h"
#include "dialect/slurm/reports/use.h"
#include "dialect/slurm/ruled.h"
#include "model/launch.h"

#define USUAL_COLUMNS                                                                              \
    "JobID,AllocTRES," SLURM_MEMORY_AND_CPU_COLUMNS ",NTasks," SLURM_FREQUENCY_COLUMNS             \
    ",ConsumedEnergy," SLURM_DISK_COLUMNS "," SLURM_INPUT_COLUMNS                                  \
    ",TRESUsageOutAve,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,"    \
    "TRESUsageOutMinNode,TRESUsageOutMinTask,TRESUsageOutTot"
#define ALL_COLUMNS USUAL_COLUMNS ",ConsumedEnergyRaw,NodeList,Pids,ReqCPUFreq,SLUID"

static const struct cli_option options[] = {
    { "allsteps", 'a', NULL, "Every running step of each job, and its script" },
    { "format", 'o', "NAMES", "The columns, as in JobID,AveCPU,MaxRSS" },
    { "helpformat", 'e', NULL, "List those names" },
    { "jobs", 'j', "JOBS", "The jobs, or steps such as 12.0 and 12.batch" },
    { "noconvert", 0, NULL, "Memory in megabytes" },
    { "pidformat", 'i', NULL, "The ids of the processes on each node" },
    { "fields", 0, "NAMES" },
    { "verbose", 'v' },
    { 0 },
};

struct sstat_query {
    struct api api;
    struct listing listing;
    bool all_steps, by_node;
    const char *step; /* the one that is named, or NULL */
    size_t shown;     /* of the present job */
    int rc;
    struct error *err;
};

static void sstat_query_cleanup(struct sstat_query *query)
{
    api_cleanup(&query->api);
    listing_cleanup(&query->listing);
}

/* The job's first node samples them. */
static int fetch_gpu_use(struct api *api, struct job_view *job, struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    AUTO(result) struct result use = result_bare(NULL, NULL);
    TRY(api_get(api, format_label("/jobs/%" PRId64 "/use", job->id).text, &reply, err));
    TRY(record_read(&use_type, &use, reply, err));
    job->gpu_percent = use.gpu_percent;
    job->peak_gpu_memory_bytes = use.peak_gpu_memory_bytes;
    return 0;
}

static int add_line(struct sstat_query *query, struct job_row row, allocation shares,
                    struct error *err)
{
    AUTO(placed_ranks) placed_ranks ranks = { 0 };
    struct step step;
    VEC_EACH(share, &shares)
        TRY(use_fetch_ranks(&query->api, &row, share->node, &ranks, err));
    if (row.job.gpus_milli && (row.script || row.job.idle))
        TRY(fetch_gpu_use(&query->api, &row.job, err));
    if (row.step) {
        step = *row.step;
        step.shares = shares;
        row.step = &step;
    }
    row.ranks = &ranks;
    listing_add(&query->listing, &row);
    return 0;
}

static bool has_running_step(const struct job_row *row)
{
    VEC_EACH(step, &row->steps)
        if (step->attempt == row->job.attempts && step->ended_ms == NONE)
            return true;
    return false;
}

/* If none is named, it is the first step that runs, or else the script. */
static bool is_wanted(const struct sstat_query *query, const struct job_row *row)
{
    struct label name =
        row->step ? format_label("%" PRId64, row->step->number) : format_label("batch");
    if (job_row_ended_ms(row) != NONE)
        return false;
    if (query->step)
        return str_equal(query->step, name.text);
    return query->all_steps || (!query->shown && (row->step || !has_running_step(row)));
}

static void add_part(void *context, const struct job_row *row)
{
    struct sstat_query *query = context;
    if (query->rc < 0 || !is_wanted(query, row))
        return;
    query->shown++;
    allocation shares = job_row_shares(row);
    size_t stride = query->by_node ? 1 : shares.count;
    for (size_t at = 0; at < shares.count && query->rc == 0; at += stride)
        query->rc = add_line(query, *row, (allocation){ shares.items + at, stride }, query->err);
}

static void add_job(void *context, const struct job_row *row)
{
    struct sstat_query *query = context;
    size_t before = query->shown;
    query->shown = 0;
    job_row_each_part(row, add_part, query);
    query->shown += before;
}

/* As in Slurm, a job that is not running is reported, and is no failure. */
static int add_named(struct sstat_query *query, char *ref, char unit, struct error *err)
{
    char *dot = strchr(ref, '.');
    AUTO(buf) struct buf path = { 0 };
    if (dot)
        *dot = '\0';
    query->step = dot ? dot + 1 : NULL;
    query->shown = 0;
    buf_puts(&path, "/jobs?state=running,stopping,yielding");
    api_put_query(&path, "id", ref);
    AUTO(job_pages) struct job_pages pages = { &query->api, path.data };
    AUTO(job_row) struct job_row row = { .unit = unit };
    TRY(slurm_each_row(&pages, true, &row, add_job, query, err));
    if (!query->shown)
        cli_note("error: No steps running for JobId=%.80s%s%.80s", ref, dot ? "." : "",
                 query->step ?: "");
    return query->rc;
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(sstat_query) struct sstat_query query = { API_CLOSED,
                                                   .all_steps = cli_flag(args, "allsteps"),
                                                   .by_node = cli_flag(args, "pidformat"),
                                                   .err = err };
    AUTO(strv) struct strv words = { 0 };
    if (cli_flag(args, "helpformat")) {
        strv_split(&words, ALL_COLUMNS, ",");
        strv_sort_natural(&words);
        VEC_EACH(name, &words)
            puts(*name);
        return 0;
    }
    AUTO(free) char *names = cli_list(args, "format") ?: cli_list(args, "fields");
    AUTO(free) char *jobs = cli_list(args, "jobs");
    const char *columns = names ?: query.by_node ? "JobID,NodeList%20,Pids" : USUAL_COLUMNS;
    TRY(ruled_read_layout(&query.listing.layout, slurm_account_fields,
                          str_equal_nocase(names, "all") ? ALL_COLUMNS : columns, args, err));
    slurm_split_jobs(jobs ?: "", &words);
    VEC_EACH(word, &args->words)
        slurm_split_jobs(*word, &words);
    if (!words.count)
        return fail(err, -EINVAL, "it needs a job, as in `sstat -j 12`");
    TRY(slurm_connect(&query.api, NULL, NULL, err));
    VEC_EACH(ref, &words)
        TRY(add_named(&query, *ref, cli_flag(args, "noconvert") ? 'M' : 0, err));
    listing_print(&query.listing, !cli_flag(args, "noheader"));
    return 0;
}

const struct command sstat_command = {
    .name = "sstat",
    .summary = "Show what the steps of running berth jobs are using, in Slurm's words",
    .usage = "[JOB[.STEP]...]",
    .details = "For a job, it shows the first step that is running, or else the script.",
    .examples = "sstat -a -j 12 -o JobID,AveCPU,MaxRSS,MaxRSSNode",
    .options = { options, ruled_options },
    .max_words = CLI_ANY,
    SLURM_COMMAND,
    .run = run,
};
