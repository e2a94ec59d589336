/* berth's costs are doublings, and the lowest goes first. Here a doubling is 1000 points, and each
 * part is counted from the worst that any waiting job has, so that the highest sum goes first.
 * Being overdue is worth more than all those parts, and each tier more than that. */
#include <inttypes.h>
#include <stdio.h>

#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/filters.h"

static int64_t milli_of(const json_t *standing, const char *key)
{
    return (int64_t)(json_number_value(json_object_get(standing, key)) * 1000);
}

int slurm_fetch_priorities(struct api *api, json_t **ret, struct error *err)
{
    static const char *const costs[] = { "share", "size", "nice" };
    AUTO(json) json_t *reply = NULL;
    TRY(api_get(api, "/priorities", &reply, err));
    const json_t *list = json_object_get(reply, "priorities");
    if (json_get_bool(reply, "more"))
        cli_warn("only %zu of the waiting jobs are given a priority", json_array_size(list));
    int64_t worst[COUNT_OF(costs)] = { 0 }, overdue_points = 1;
    JSON_EACH(standing, list)
        for (size_t i = 0; i < COUNT_OF(costs); i++)
            worst[i] = MAX(worst[i], milli_of(standing, costs[i]));
    JSON_EACH(standing, list) {
        int64_t sum = 1 + milli_of(standing, "age");
        for (size_t i = 0; i < COUNT_OF(costs); i++)
            sum += worst[i] - milli_of(standing, costs[i]);
        overdue_points = MAX(overdue_points, sum);
    }
    *ret = json_object();
    JSON_EACH(standing, list) {
        int64_t age =
            milli_of(standing, "age") + overdue_points * json_get_bool(standing, "overdue");
        int64_t tier = 2 * overdue_points * json_get_int(standing, "tier"), sum = 1 + age + tier;
        json_t *points = json_pack("{sIsI}", "age", (json_int_t)age, "tier", (json_int_t)tier);
        for (size_t i = 0; i < COUNT_OF(costs); i++) {
            json_object_set_new(points, costs[i],
                                json_integer(worst[i] - milli_of(standing, costs[i])));
            sum += worst[i] - milli_of(standing, costs[i]);
        }
        json_object_set_new(points, "priority", json_integer(sum));
        json_object_set_new(*ret, format_label("%" PRId64, json_get_int(standing, "id")).text,
                            points);
    }
    return 0;
}

#define ROW struct job_row

static const json_t *points_of(const struct job_row *row)
{
    return json_object_get(row->priorities, format_label("%" PRId64, row->job.id).text);
}

/* As a part of the job's whole priority, since berth's points have no upper bound. */
static struct label fraction(const struct job_row *row, const char *part)
{
    double whole = (double)MAX(json_get_int(points_of(row), "priority"), 1);
    return format_label("%.7f", (double)json_get_int(points_of(row), part) / whole);
}

/* clang-format off */
TEXT_FIELD(age_part, fraction(row, "age").text)
TEXT_FIELD(cluster, row->cluster ?: "")
TEXT_FIELD(priority_part, format_label("%.14f",
           (double)json_get_int(points_of(row), "priority") / UINT32_MAX).text)
TEXT_FIELD(qos, job_row_qos(row))
TEXT_FIELD(share_part, fraction(row, "share").text)
TEXT_FIELD(size_part, fraction(row, "size").text)
TEXT_FIELD(account, row->job.account ?: "(null)")
TEXT_FIELD(queue, row->job.queue ?: "")
TEXT_FIELD(user, row->job.user ?: "")
NUMBER_FIELD(age, json_get_int(points_of(row), "age"))
NUMBER_FIELD(id, row->job.id)
NUMBER_FIELD(nice, row->request.nice)
NUMBER_FIELD(priority, json_get_int(points_of(row), "priority"))
NUMBER_FIELD(share, json_get_int(points_of(row), "share"))
NUMBER_FIELD(size, json_get_int(points_of(row), "size"))
NUMBER_FIELD(tier, json_get_int(points_of(row), "tier"))

static const struct field fields[] = {
    { "ACCOUNT",   'o', NULL, put_account },
    { "AGE",       'A', NULL, put_age },
    { "FAIRSHARE", 'F', NULL, put_share },
    { "JOBID",     'i', NULL, put_id },
    { "JOBSIZE",   'J', NULL, put_size },
    { "NICE",      'N', NULL, put_nice },
    { "PARTITION", 'r', NULL, put_queue },
    { "PRIORITY",  'Y', NULL, put_priority },
    { "SITE",      'S', NULL, put_tier },
    { "USER",      'u', NULL, put_user },
    { "AGE",       'a', NULL, put_age_part },
    { "CLUSTER",   'c', NULL, put_cluster },
    { "FAIRSHARE", 'f', NULL, put_share_part },
    { "JOBSIZE",   'j', NULL, put_size_part },
    { "PRIORITY",  'y', NULL, put_priority_part },
    { "QOSNAME",   'n', NULL, put_qos },
    { "ASSOC",     'b', NULL, NULL, "0.0000000" },
    { "PARTITION", 'p', NULL, NULL, "0.0000000" },
    { "QOS",       'q', NULL, NULL, "0.0000000" },
    { "TRES",      't', NULL, NULL, "" },
    { "ASSOC",     'B', NULL, NULL, "0" },
    { "PARTITION", 'P', NULL, NULL, "0" },
    { "QOS",       'Q', NULL, NULL, "0" },
    { "TRES",      'T', NULL, NULL, "" },
    { 0 },
};
/* clang-format on */

/* `data` is the listing's parameter. */
static const struct cli_option options[] = {
    SLURM_CLUSTERS_OPTION,
    { "format", 'o', "FORMAT", "The columns, as in '%i %Y %F'" },
    { "jobs", 'j', "JOBS", "Only these jobs", .data = "id" },
    { "long", 'l', NULL, "More columns" },
    { "noheader", 'h', NULL, "No heading" },
    { "norm", 'n', NULL, "Each part as a fraction of the job's priority" },
    { "partition", 'p', "QUEUES", "Only jobs in these queues", .data = "queue" },
    { "sort", 'S', "LETTERS", "The order, as in -Y" },
    { "user", 'u', "NAMES", "Only jobs of these users", .data = "user" },
    { "weights", 'w', NULL, "The points for each doubling of age, past use and size" },
    { "federation" },
    { "local" },
    { "sibling" },
    { "verbose", 'v' },
    { 0 },
};

static void add_row(void *listing, const struct job_row *row)
{
    if (points_of(row))
        listing_add(listing, row);
}

static const char *usual_format(const struct cli_args *args)
{
    if (cli_flag(args, "norm"))
        return "%.15i %9r %10y %10a %10f %10j";
    if (cli_flag(args, "long"))
        return "%.15i %9r %.8u %.8o %.10Y %.10S %.10A %.10B %.10F %.10J %.10P %.10n %.10Q %.11N "
               "%.20T";
    return "%.15i %9r %.10Y %.10S %.10A %.10F %.10J";
}

static int print_weights(struct api *api, bool heading, struct error *err)
{
    AUTO(config) struct config *config = NULL;
    TRY(config_fetch(api, &config, err));
    const struct cluster_config *own = &config->cluster;
    if (heading)
        puts("          JOBID PARTITION   PRIORITY       SITE        AGE  FAIRSHARE    JOBSIZE");
    printf("%15s %31d %10" PRId64 " %10" PRId64 " %10" PRId64 "\n", "Weights", 1,
           own->age_weight_milli, own->share_weight_milli, own->size_weight_milli);
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(listing) struct listing listing = { 0 };
    AUTO(json) json_t *priorities = NULL;
    AUTO(buf) struct buf path = { 0 };
    AUTO(free) char *cluster = NULL;
    const char *usual = usual_format(args);
    const char *format = cli_text(args, "format") ?: getenv("SPRIO_FORMAT");
    TRY(layout_from_letters(&listing.layout, fields, format ?: usual, err));
    TRY(layout_from_order(&listing.order, fields, cli_text(args, "sort") ?: "i", err));
    TRY(slurm_connect(&api, cli_text(args, "clusters") ?: "all", &cluster, err));
    if (cli_flag(args, "weights"))
        return print_weights(&api, !cli_flag(args, "noheader"), err);
    buf_puts(&path, "/jobs?state=pending");
    TRY(slurm_check_users(&api, args, true, err));
    slurm_put_options(&path, args, options);
    AUTO(job_pages) struct job_pages pages = { &api, path.data,
                                               "id,user,account,queue,request,qos,dialect_data" };
    TRY(slurm_fetch_priorities(&api, &priorities, err));
    AUTO(job_row) struct job_row row = { .cluster = cluster, .priorities = priorities };
    TRY(slurm_each_row(&pages, false, &row, add_row, &listing, err));
    listing_print(&listing, !cli_flag(args, "noheader"));
    return 0;
}

const struct command sprio_command = {
    .name = "sprio",
    .summary = "Show what orders berth's waiting jobs, in Slurm's words",
    .details = "The highest goes first, and of equal ones the oldest. SITE stands for the "
               "priorities of the job, its level and its queue.",
    .examples = "sprio\nsprio --long --sort=-Y",
    .options = { options },
    SLURM_COMMAND,
    .run = run,
};
