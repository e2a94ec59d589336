#include <math.h>

#include "dialect/slurm/associations.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/json/document.h"
#include "dialect/slurm/ruled.h"

#define ROW struct association

enum measure { SHARES, USE, WHOLE_USE };

static double measured(const struct association *row, enum measure measure)
{
    if (measure == SHARES)
        return (double)row->shares;
    return (double)(measure == USE ? row->use_s : row->whole_use_s);
}

/* Its part of the shares, or of the use, among the accounts of its parent, or among the users of
 * its account. */
static double part_of(const struct association *row, enum measure measure)
{
    double sum = 0;
    VEC_EACH(each, &row->all->list)
        if (row->user ? each->user && str_equal(each->account, row->account)
                      : !each->user && str_equal(association_parent(each), association_parent(row)))
            sum += measured(each, measure);
    return sum > 0 ? measured(row, measure) / sum : 0;
}

FIELD(account)
{
    buf_pad(out, row->depth + (row->user != NULL));
    buf_puts(out, row->account);
}

static double standing(const struct association *row)
{
    return row->user ? exp2(-part_of(row, WHOLE_USE) / part_of(row, SHARES)) : 0;
}

/* Above 1 if it has used less than its part. */
static double level(const struct association *row)
{
    double used = part_of(row, USE);
    return used > 0 ? part_of(row, SHARES) / used : INFINITY;
}

FIELD(standing)
{
    if (row->user)
        buf_printf(out, "%f", standing(row));
}

FIELD(budget)
{
    AUTO(config_edit) struct config_edit view = config_edit_of(&row->all->file);
    put_slurm_limit(out, &view, association_holder(row), "GrpTRESMins");
}

/* clang-format off */
TEXT_FIELD(cluster, json_get_string(row->all->about, "name") ?: "")
TEXT_FIELD(shares_part, format_label("%f", part_of(row, SHARES)).text)
TEXT_FIELD(use_part, format_label("%f", part_of(row, USE)).text)
TEXT_FIELD(user, row->user ?: "")
TEXT_FIELD(level, format_label("%f", level(row)).text)
NUMBER_FIELD(id, slurm_number_for(row->account, row->user))
NUMBER_FIELD(shares, row->shares)
NUMBER_FIELD(use, row->use_s)

static const struct field fields[] = {
    { "Account",      .put = put_account,     .width = -20 },
    { "Cluster",      .put = put_cluster,     .width = 10 },
    { "EffectvUsage", .put = put_use_part,    .width = 13 },
    { "FairShare",    .put = put_standing,    .width = 10 },
    { "NormShares",   .put = put_shares_part, .width = 11 },
    { "NormUsage",    .put = put_use_part,    .width = 11 },
    { "RawShares",    .put = put_shares,      .width = 10 },
    { "RawUsage",     .put = put_use,         .width = 11 },
    { "User",         .put = put_user,        .width = 10 },
    { "GrpTRESMins",  .put = put_budget,      .width = 30 },
    { "ID",           .put = put_id,          .width = 10 },
    { "LevelFS",      .put = put_level,       .width = 10 },
    { "GrpTRESRaw", .width = 30 }, { "Partition", .width = 12 }, { "TRESRunMins", .width = 30 },
    { 0 },
};
/* clang-format on */

static const struct cli_option options[] = {
    { "accounts", 'A', "NAMES", "Only these accounts" },
    { "all", 'a', NULL, "Every user" },
    SLURM_CLUSTERS_OPTION,
    { "format", 'o', "NAMES", "The columns, as in User,RawUsage%15" },
    { "helpformat", 'e', NULL, "List those names" },
    { "long", 'l', NULL, "More columns" },
    { "users", 'u', "NAMES", "These users, in place of you" },
    { "Users", 'U', NULL, "No lines for the accounts themselves" },
    { "partition", 'm' },
    { "verbose", 'v' },
    { 0 },
};

static bool is_wanted(const struct cli_args *args, const struct association *row)
{
    const char *users = NULL; /* everyone */
    if (!cli_flag(args, "all"))
        users = cli_text(args, "users") ?: json_get_string(row->all->about, "user");
    return slurm_list_has(cli_text(args, "accounts"), row->account) &&
           (row->user ? slurm_list_has(users, row->user) : !cli_flag(args, "Users"));
}

static void add_share(struct document *document, const struct association *row)
{
    const struct key keys[] = {
        { "id", AS_INTEGER, "ID" },
        { "cluster", AS_TEXT, "Cluster" },
        { "name", AS_TEXT, .text = row->user ?: row->account },
        { "parent", AS_TEXT, .text = row->user ? row->account : association_parent(row) },
        { "partition", AS_TEXT },
        { "shares_normalized", AS_REAL, .real = part_of(row, SHARES) },
        { "shares", AS_NUMBER, .number = row->shares },
        { "tres.run_seconds", AS_LIST },
        { "tres.group_minutes", AS_LIST },
        { "tres.usage", AS_LIST },
        { "effective_usage", AS_REAL, .real = part_of(row, USE) },
        { "usage_normalized", AS_REAL, .real = part_of(row, USE) },
        { "usage", AS_INTEGER, .number = row->use_s },
        { "fairshare.factor", AS_REAL, .real = standing(row) },
        { "fairshare.level", AS_REAL, .real = level(row) },
        { "type", AS_LIST, .text = row->user ? "USER" : "ASSOCIATION" },
    };
    DOCUMENT_ADD(document, keys, fields, row);
}

struct share_report {
    const struct cli_args *args;
    const struct associations *all;
};

static int fill_document(struct document *document, void *context, struct error *err)
{
    const struct share_report *report = context;
    document_open(document, "shares", '{');
    document_open(document, "shares", '[');
    VEC_EACH(each, &report->all->list)
        if (is_wanted(report->args, each))
            add_share(document, each);
    document_close(document, ']');
    document_put_unset(document, AS_INTEGER, "total_shares");
    document_close(document, '}');
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    if (cli_flag(args, "helpformat"))
        return ruled_list_fields(fields);
    AUTO(api) struct api api = API_CLOSED;
    AUTO(associations) struct associations all = { 0 };
    AUTO(listing) struct listing listing = { 0 };
    const char *usual =
        cli_flag(args, "long")
            ? "Account,User,RawShares,NormShares,RawUsage,NormUsage,EffectvUsage,FairShare,"
              "LevelFS,GrpTRESMins,TRESRunMins"
            : "Account,User,RawShares,NormShares,RawUsage,EffectvUsage,FairShare";
    TRY(ruled_read_layout(&listing.layout, fields, cli_text(args, "format") ?: usual, args, err));
    TRY(slurm_connect(&api, cli_text(args, "clusters"), NULL, err));
    TRY(associations_fetch(&all, &api, cli_text(args, "users"), err));
    if (document_is_wanted(args))
        return document_print(args, &api, fill_document, &(struct share_report){ args, &all }, err);
    VEC_EACH(each, &all.list)
        if (is_wanted(args, each))
            listing_add(&listing, each);
    listing_print(&listing, !cli_flag(args, "noheader"));
    return 0;
}

const struct command sshare_command = {
    .name = "sshare",
    .summary = "Show berth's shares and past use, in Slurm's words",
    .details =
        "RawUsage is the faded use that berth's fair share counts. FairShare only sums that up: "
        "1 for no use, and 0.5 for just one's part. It goes by a user's use in all her accounts.",
    .examples = "sshare\nsshare --all --parsable2",
    .options = { options, ruled_options, document_options },
    SLURM_COMMAND,
    .run = run,
};
