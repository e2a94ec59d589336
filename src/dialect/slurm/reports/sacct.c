#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/ruled.h"
#include "dialect/slurm/values.h"
#include "model/ref.h"

/* `data` is the listing's parameter. */
static const struct cli_option options[] = {
    { "accounts", 'A', "NAMES", "Only jobs of these accounts", .data = "account" },
    { "allocations", 'X', NULL, "Only jobs, without their scripts and steps" },
    { "allusers", 'a', NULL, "Everyone's jobs" },
    { "brief", 'b', NULL, "Only the id, the state and the exit status" },
    SLURM_CLUSTERS_OPTION,
    { "delimiter", 0, "TEXT", "In place of |" },
    { "endtime", 'E', "TIME", "Only jobs that were submitted before this" },
    { "format", 'o', "NAMES", "The columns, as in JobID,JobName%30,State" },
    { "helpformat", 'e', NULL, "List those names" },
    { "jobs", 'j', "JOBS", "Only these jobs or steps" },
    { "long", 'l', NULL, "More columns" },
    { "name", 0, "NAMES", "Only jobs with these names", .data = "name" },
    { "noconvert", 0, NULL, "Memory in megabytes" },
    { "nodelist", 'N', "NODES", "Only jobs on these nodes", .data = "node" },
    { "partition", 'r', "QUEUES", "Only jobs in these queues", .data = "queue" },
    { "qos", 'q', "NAMES", "Only jobs with these QOS" },
    { "starttime", 'S', "TIME",
      "Only jobs that had not ended by this; midnight, or now with -s, unless jobs are named" },
    { "state", 's', "STATES",
      "Only jobs that are now in these states; for ended ones, add -S or -j" },
    { "units", 0, "K|M|G|T|P", "The unit for memory" },
    { "user", 'u', "NAMES", "Only jobs of these users", .data = "user" },
    { "uid", 0, "NAMES", .data = "user" },
    { "fields", 0, "NAMES" },
    { "allclusters", 'L' },
    { "local" },
    { "verbose", 'v' },
    { 0 },
};

static const struct cli_option unmet_options[] = {
    { "duplicates", 'D', CLI_IGNORE("`berth show` lists a job's attempts") },
    { "truncate", 'T', CLI_IGNORE("times are shown whole") },
    { 0 },
};

struct sacct_query {
    struct listing listing;
    char *states, *qos;
    struct strv steps; /* if any is named: JOB or JOB.STEP, for each that is */
    int64_t until_ms;
    bool heading;
};

static void sacct_query_cleanup(struct sacct_query *query)
{
    listing_cleanup(&query->listing);
    free(query->states);
    free(query->qos);
    strv_cleanup(&query->steps);
}

static bool is_named(const struct sacct_query *query, const struct job_row *row)
{
    AUTO(buf) struct buf ref = { 0 };
    job_row_put_ref(&ref, row);
    bool only_some = false, named = false;
    size_t length = strcspn(ref.data, ".");
    VEC_EACH(step, &query->steps) {
        only_some = only_some || strncmp(*step, ref.data, length + 1) == 0;
        named = named || str_equal(*step, ref.data);
    }
    return named || (!only_some && (ref.data[length] || !query->steps.count));
}

static void add_row(void *context, const struct job_row *row)
{
    struct sacct_query *query = context;
    if (row->job.submitted_ms <= query->until_ms && job_row_is_in(row, query->states) &&
        slurm_list_has(query->qos, job_row_qos(row)) && is_named(query, row)) {
        listing_add(&query->listing, row);
        listing_print(&query->listing, query->heading);
    }
}

static const char *usual_columns(const struct cli_args *args)
{
    if (cli_flag(args, "brief"))
        return "JobID,State,ExitCode";
    if (cli_flag(args, "long"))
        return "JobID,JobIDRaw,JobName,Partition,MaxRSS,NTasks,AllocCPUS,Elapsed,State,ExitCode,"
               "ReqMem,ReqTRES,AllocTRES";
    return getenv("SACCT_FORMAT") ?: "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
}

static int read_layout(struct layout *layout, const struct cli_args *args, struct error *err)
{
    AUTO(free) char *names = cli_list(args, "format") ?: cli_list(args, "fields");
    TRY(ruled_read_layout(layout, slurm_account_fields, names ?: usual_columns(args), args, err));
    if (layout->delimiter && cli_text(args, "delimiter"))
        layout->delimiter = cli_text(args, "delimiter");
    return 0;
}

static void put_jobs(struct buf *path, struct sacct_query *query, const char *list)
{
    AUTO(strv) struct strv refs = { 0 };
    AUTO(buf) struct buf ids = { 0 };
    ref_split_list(list, &refs);
    VEC_EACH(ref, &refs) {
        buf_printf(&ids, "%s%.*s", ids.length ? "," : "", (int)strcspn(*ref, "."), *ref);
        if (strchr(*ref, '.'))
            strv_add(&query->steps, *ref);
    }
    api_put_query(path, "id", ids.data);
}

/* Returns 0 if no job can match, and else 1. */
static int put_filters(struct buf *path, struct sacct_query *query, const struct cli_args *args,
                       const json_t *about, struct error *err)
{
    AUTO(free) char *jobs = cli_list(args, "jobs");
    AUTO(buf) struct buf states = { 0 };
    int64_t now_ms = clock_wall_ms(), since_ms = 0;
    const char *since = cli_text(args, "starttime");
    if (!since && !jobs)
        since = query->states ? "now" : "today";
    if (since)
        TRY(slurm_parse_moment(since, now_ms, -1, &since_ms, err));
    if (cli_text(args, "endtime"))
        TRY(slurm_parse_moment(cli_text(args, "endtime"), now_ms, -1, &query->until_ms, err));
    if (since_ms > query->until_ms)
        return fail(err, -EINVAL, "the start time is after the end time");
    TRY(slurm_translate_states(query->states ?: "all", &states, err));
    slurm_put_options(path, args, options);
    if (jobs)
        put_jobs(path, query, jobs);
    else if (!cli_flag(args, "allusers") && !cli_text(args, "user") && !cli_text(args, "uid") &&
             !json_get_bool(about, "admin"))
        api_put_query(path, "user", json_get_string(about, "user"));
    api_put_query(path, "state", states.data);
    api_put_query(path, "ended_since_ms", format_label("%" PRId64, since_ms).text);
    if (query->until_ms != UNLIMITED)
        api_put_query(path, "submitted_until_ms", format_label("%" PRId64, query->until_ms).text);
    return states.length > 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    if (cli_flag(args, "helpformat")) {
        for (const struct field *field = slurm_account_fields; field->name; field++)
            puts(field->name);
        return 0;
    }
    const char *usual_units = cli_flag(args, "noconvert") ? "M" : "";
    const char *units = cli_text(args, "units") ?: usual_units;
    if (!strchr("KMGTP", toupper((unsigned char)*units)))
        return fail(err, -EINVAL, "--units: '%.80s' is not K, M, G, T or P", units);
    AUTO(sacct_query) struct sacct_query query = { .states = cli_list(args, "state"),
                                                   cli_list(args, "qos"),
                                                   .until_ms = UNLIMITED,
                                                   .heading = !cli_flag(args, "noheader") };
    AUTO(api) struct api api = API_CLOSED;
    AUTO(json) json_t *about = NULL;
    AUTO(buf) struct buf path = { 0 };
    TRY(cli_apply(args, NULL, err));
    TRY(read_layout(&query.listing.layout, args, err));
    TRY(slurm_connect(&api, cli_text(args, "clusters"), NULL, err));
    TRY(api_get(&api, "/cluster", &about, err));
    buf_puts(&path, "/jobs");
    int any = put_filters(&path, &query, args, about, err);
    TRY(any);
    AUTO(job_pages) struct job_pages pages = { &api, path.data };
    AUTO(job_row) struct job_row row = { .cluster = json_get_string(about, "name"),
                                         .unit = toupper((unsigned char)*units) };
    if (any)
        TRY(slurm_each_row(&pages, !cli_flag(args, "allocations"), &row, add_row, &query, err));
    listing_print(&query.listing, query.heading);
    return 0;
}

const struct command sacct_command = {
    .name = "sacct",
    .summary = "List berth's jobs and steps, past and present, in Slurm's words",
    .examples = "sacct -j 12\nsacct -X -S now-7days -o JobID,JobName%30,State,Elapsed",
    .options = { options, ruled_options, unmet_options },
    SLURM_COMMAND,
    .run = run,
};
