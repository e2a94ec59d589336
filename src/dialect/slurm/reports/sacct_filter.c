#include "dialect/slurm/reports/sacct_filter.h"

#include <inttypes.h>

#include "base/clock.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/reports/figures.h"
#include "dialect/slurm/values.h"

/* `data` is the listing's parameter. */
const struct cli_option sacct_filter_options[] = {
    { "accounts", 'A', "NAMES", "Only jobs of these accounts", .data = "account" },
    { "allusers", 'a', NULL, "Everyone's jobs" },
    { "associations", 'x', "IDS", "Only jobs with these values of AssocID" },
    { "constraints", 'C', "FEATURES", "Only jobs that asked for all of these" },
    { "endtime", 'E', "TIME", "Only jobs that were submitted before this" },
    { "group", 'g', "GROUPS", "Only jobs whose owners have these as their own groups" },
    { "jobs", 'j', "JOBS", "Only these jobs or steps" },
    { "name", 0, "NAMES", "Only jobs with these names", .data = "name" },
    { "ncpus", 'I', "N[-M]", "Only jobs with this many CPUs" },
    { "nnodes", 'i', "N[-M]", "Only jobs with this many nodes" },
    { "nodelist", 'N', "NODES", "Only jobs on these nodes", .data = "node" },
    { "partition", 'r', "QUEUES", "Only jobs in these queues", .data = "queue" },
    { "qos", 'q', "NAMES", "Only jobs with these QOS" },
    { "reason", 'R', "REASONS", "Only jobs that wait for these reasons" },
    { "starttime", 'S', "TIME",
      "Only jobs that had not ended by this; midnight, or now with -s, unless jobs are named" },
    { "state", 's', "STATES", "Only jobs that were in these states; for ended ones, add -S or -j" },
    { "timelimit-max", 'K', "LIMIT", "Only jobs with at most this time limit" },
    { "timelimit-min", 'k', "LIMIT", "Only jobs with this time limit, or with -K at least this" },
    { "user", 'u', "NAMES", "Only jobs of these users", .data = "user" },
    { "wckeys", 'W', "KEYS", "Only jobs with these keys" },
    { "gid", 0, "GROUPS" },
    { "uid", 0, "NAMES", .data = "user" },
    { 0 },
};

void sacct_filter_cleanup(struct sacct_filter *filter)
{
    free(filter->states);
    free(filter->qos);
    free(filter->reasons);
    free(filter->groups);
    free(filter->wckeys);
    free(filter->associations);
    free(filter->features);
    free(filter->jobs);
}

static int read_counts(const struct cli_args *args, const char *name, struct sacct_bounds *ret,
                       struct error *err)
{
    const char *text = cli_text(args, name);
    *ret = (struct sacct_bounds){ 0, UNLIMITED };
    if (!text)
        return 0;
    bool is_sound = scan_digits(&text, &ret->least);
    ret->most = ret->least;
    if (is_sound && *text == '-') {
        text++;
        is_sound = scan_digits(&text, &ret->most);
    }
    if (!is_sound || *text)
        return fail(err, -EINVAL, "--%s: '%.80s' is not a number, or a range such as 2-8", name,
                    cli_text(args, name));
    return 0;
}

static int read_limits(const struct cli_args *args, struct sacct_bounds *ret, struct error *err)
{
    *ret = (struct sacct_bounds){ 0, UNLIMITED };
    if (cli_text(args, "timelimit-min")) {
        TRY(slurm_parse_time_limit(cli_text(args, "timelimit-min"), &ret->least, err));
        ret->most = ret->least;
    }
    if (cli_text(args, "timelimit-max"))
        TRY(slurm_parse_time_limit(cli_text(args, "timelimit-max"), &ret->most, err));
    return 0;
}

static int read_period(struct sacct_filter *filter, const struct cli_args *args, struct error *err)
{
    struct sacct_bounds *period = &filter->period_ms;
    const char *since = cli_text(args, "starttime"), *until = cli_text(args, "endtime");
    int64_t now_ms = clock_wall_ms();
    *period = (struct sacct_bounds){ 0, UNLIMITED };
    filter->asks_of_past = since;
    if (!since && !cli_text(args, "jobs"))
        since = filter->states ? "now" : "today";
    if (since)
        TRY(slurm_parse_moment(since, now_ms, -1, &period->least, err));
    if (until)
        TRY(slurm_parse_moment(until, now_ms, -1, &period->most, err));
    if (period->least > period->most)
        return fail(err, -EINVAL, "the start time is after the end time");
    return 0;
}

static bool asks_for(const struct sacct_filter *filter, const char *name, const char *brief)
{
    return filter->states &&
           (slurm_list_has(filter->states, name) || slurm_list_has(filter->states, brief));
}

int sacct_filter_read(struct sacct_filter *filter, struct buf *path, const struct cli_args *args,
                      const json_t *about, struct error *err)
{
    filter->jobs = cli_list(args, "jobs");
    filter->states = cli_list(args, "state");
    filter->qos = cli_list(args, "qos");
    filter->reasons = cli_list(args, "reason");
    filter->groups = cli_list(args, "group") ?: cli_list(args, "gid");
    filter->wckeys = cli_list(args, "wckeys");
    filter->associations = cli_list(args, "associations");
    filter->features = cli_list(args, "constraints");
    TRY(read_counts(args, "nnodes", &filter->nodes, err));
    TRY(read_counts(args, "ncpus", &filter->cpus, err));
    TRY(read_limits(args, &filter->limit_s, err));
    TRY(read_period(filter, args, err));

    AUTO(buf) struct buf states = { 0 };
    TRY(slurm_translate_states(filter->states ?: "all", &states, err));
    /* A job in any state now may have been in one of those. */
    bool is_of_past = asks_for(filter, "RUNNING", "R") || asks_for(filter, "PENDING", "PD");
    if ((filter->asks_of_past && is_of_past) || cli_flag(args, "duplicates")) {
        buf_truncate(&states, 0);
        buf_puts(&states, "all");
    }
    slurm_put_options(path, args, sacct_filter_options);
    if (filter->jobs)
        TRY(slurm_put_jobs(path, filter->jobs, err));
    else if (!cli_flag(args, "allusers") && !cli_text(args, "user") && !cli_text(args, "uid") &&
             !json_get_bool(about, "admin"))
        api_put_query(path, "user", json_get_string(about, "user"));
    api_put_query(path, "state", states.data);
    api_put_query(path, "ended_since_ms", format_label("%" PRId64, filter->period_ms.least).text);
    if (filter->period_ms.most != UNLIMITED)
        api_put_query(path, "submitted_until_ms",
                      format_label("%" PRId64, filter->period_ms.most).text);
    return states.length > 0;
}

static bool is_within(struct sacct_bounds bounds, int64_t value)
{
    return value >= bounds.least && value <= bounds.most;
}

/* `until_ms` is NONE if it still lasts. */
static bool overlaps(struct sacct_bounds period, int64_t from_ms, int64_t until_ms)
{
    return from_ms != NONE && from_ms <= period.most &&
           (until_ms == NONE || until_ms >= period.least);
}

static bool had_state(const struct sacct_filter *filter, const struct job_row *row)
{
    const struct job_view *job = &row->job;
    if (!filter->states || slurm_list_has(filter->states, "all"))
        return true;
    if (row->is_superseded)
        return str_equal(job_row_recorded_state(row), "REQUEUED")
                   ? asks_for(filter, "REQUEUED", "RQ")
                   : asks_for(filter, "NODE_FAIL", "NF");
    int64_t wait_ended_ms = job->started_ms == NONE ? job->ended_ms : job->started_ms;
    if (filter->asks_of_past && asks_for(filter, "PENDING", "PD") &&
        overlaps(filter->period_ms, job->submitted_ms, wait_ended_ms))
        return true;
    if (filter->asks_of_past && asks_for(filter, "RUNNING", "R") &&
        overlaps(filter->period_ms, job->started_ms, job->ended_ms))
        return true;
    /* It has been in its present state since the latest of these. */
    int64_t since_ms = MAX(job->submitted_ms, MAX(job->started_ms, job->ended_ms));
    /* A time that is typed has no fraction of a second. */
    return job_row_is_in(row, filter->states) && since_ms / 1000 <= filter->period_ms.most / 1000;
}

static bool has_features(const struct job_row *row, const char *list)
{
    AUTO(strv) struct strv wanted = { 0 }, asked = { 0 };
    AUTO(buf) struct buf text = { 0 };
    strv_split(&wanted, list, ",");
    job_row_put_features(&text, row);
    strv_split(&asked, buf_text(&text), "&|,()[]");
    VEC_EACH(feature, &wanted)
        if (!strv_contains(&asked, *feature))
            return false;
    return true;
}

bool sacct_filter_takes(const struct sacct_filter *filter, const struct job_row *row)
{
    const struct job_view *job = &row->job;
    struct label association = format_label("%" PRId64, job_row_association_id(row));
    return overlaps(filter->period_ms, job->submitted_ms, job->ended_ms) &&
           had_state(filter, row) && slurm_list_has(filter->qos, job_row_qos(row)) &&
           slurm_list_has(filter->reasons, job->reason ? job_row_reason(row) : "None") &&
           slurm_list_has(filter->wckeys, job_row_kept(row, "wckey", "")) &&
           slurm_list_has(filter->associations, association.text) &&
           (!filter->groups || slurm_list_has(filter->groups, slurm_group_id(job->user).text) ||
            slurm_list_has(filter->groups, slurm_group_name(job->user).text)) &&
           (!filter->features || has_features(row, filter->features)) &&
           is_within(filter->nodes, job->node_count) && is_within(filter->cpus, job->cpus) &&
           is_within(filter->limit_s, job->time_limit_s == NONE ? UNLIMITED : job->time_limit_s);
}
