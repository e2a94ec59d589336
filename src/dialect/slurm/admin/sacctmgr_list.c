/* sacctmgr list. */
#include "dialect/slurm/admin/sacctmgr_row.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/node_row.h"
#include "dialect/slurm/ruled.h"
#include "model/entitlement.h"

#define ROW struct sacctmgr_row
#define OWN (row->association)
#define CONFIG (row->view->before->config)

static const struct party_config *level_of(const struct sacctmgr_row *row)
{
    bool is_level = row->holder.place.kind == SECTION_QOS;
    return config_find(CONFIG, SECTION_QOS, is_level ? row->holder.place.name : NULL);
}

FIELD(account)
{
    buf_pad(out, row->asked->tree ? OWN->depth + (OWN->user != NULL) : 0);
    buf_puts(out, OWN->account);
}

FIELD(admin)
{
    const json_t *about = OWN->all->about;
    bool admin =
        strv_contains(&CONFIG->cluster.admins, OWN->user ?: "") ||
        (json_get_bool(about, "admin") && str_equal(OWN->user, json_get_string(about, "user")));
    buf_puts(out, admin ? "Administrator" : "None");
}

FIELD(default_level)
{
    const char *level = default_level(CONFIG, OWN->user, OWN->account);
    buf_puts(out, level && !str_equal(level, USUAL_LEVEL) ? level : "");
}

FIELD(levels)
{
    association_put_levels(out, OWN);
}

FIELD(preempt)
{
    if (level_of(row))
        strv_join(out, &level_of(row)->precedence.preempts, ",");
}

FIELD(priority)
{
    if (row->holder.place.kind == SECTION_QOS)
        buf_put_int(out, level_of(row) ? level_of(row)->precedence.priority : 0);
}

FIELD(price)
{
    int64_t milli = level_of(row) ? level_of(row)->price_milli : NONE;
    buf_printf(out, "%f", milli == NONE ? 1 : (double)milli / 1000);
}

FIELD(id)
{
    if (row->holder.place.kind == SECTION_QOS)
        buf_put_int(out, slurm_level_id(row->holder.place.name));
    else
        buf_put_int(out, slurm_number_for(OWN->account, OWN->user));
}

FIELD(parent_id)
{
    const char *parent = OWN->user ? OWN->account : association_parent(OWN);
    buf_put_int(out, parent ? slurm_number_for(parent, NULL) : 0);
}

FIELD(lineage)
{
    AUTO(strv) struct strv accounts = { 0 };
    strv_split(&accounts, OWN->path ?: "", " ");
    buf_putc(out, '/');
    VEC_EACH(account, &accounts)
        buf_printf(out, "%s/", *account);
    if (OWN->user)
        buf_printf(out, "0-%s/", OWN->user);
}

FIELD(host)
{
    AUTO(free) char *host = slurm_controller_host(OWN->all->about);
    buf_puts(out, host);
}

FIELD(port)
{
    const char *colon = strrchr(json_get_string(OWN->all->about, "listen") ?: "", ':');
    buf_puts(out, colon ? colon + 1 : "0");
}

#define NODES_FIELD(name, of_nodes)                                                                \
    FIELD(name)                                                                                    \
    {                                                                                              \
        if (row->nodes)                                                                            \
            field_put(out, field_named(slurm_node_fields, of_nodes), row->nodes);                  \
    }

#define LIMIT_FIELD(name)                                                                          \
    FIELD(name)                                                                                    \
    {                                                                                              \
        put_slurm_limit(out, row->view, row->holder, #name);                                       \
    }

/* clang-format off */
TEXT_FIELD(cluster, CONFIG->cluster.name)
TEXT_FIELD(default_account, OWN->user ? OWN->usual_account : "")
TEXT_FIELD(flags, row->holder.place.kind == SECTION_QOS ? level_flags(level_of(row)) : "")
TEXT_FIELD(name, row->holder.place.name)
TEXT_FIELD(parent, OWN->user ? "" : association_parent(OWN) ?: "")
TEXT_FIELD(user, OWN->user ?: "")
NUMBER_FIELD(shares, OWN->shares)
TEXT_FIELD(protocol, "11520") /* that of Slurm 26.05 */
NODES_FIELD(node_count, "Nodes") NODES_FIELD(node_names, "NodeList") NODES_FIELD(tres, ",tres")
LIMIT_FIELD(GrpCPUs)   LIMIT_FIELD(GrpJobs)     LIMIT_FIELD(GrpSubmit)   LIMIT_FIELD(GrpTRES)
LIMIT_FIELD(GrpTRESMins) LIMIT_FIELD(MaxCPUs)   LIMIT_FIELD(MaxJobs)     LIMIT_FIELD(MaxJobsPA)
LIMIT_FIELD(MaxJobsPU) LIMIT_FIELD(MaxNodes)    LIMIT_FIELD(MaxSubmit)   LIMIT_FIELD(MaxSubmitPA)
LIMIT_FIELD(MaxSubmitPU) LIMIT_FIELD(MaxTRES)   LIMIT_FIELD(MaxTRESPA)   LIMIT_FIELD(MaxTRESPU)
LIMIT_FIELD(MaxWall)

/* A name that is cut short means the first that it fits. */
const struct field sacctmgr_fields[] = {
    { "Account",              0, NULL,          put_account,         .width = 10 },
    { "AdminLevel",           0, "Admin",       put_admin,           .width = 9 },
    { "Cluster",              0, NULL,          put_cluster,         .width = 10 },
    { "DefaultAccount",       0, "Def Acct",    put_default_account, .width = 10 },
    { "DefaultQOS",           0, "Def QOS",     put_default_level,   .width = 9 },
    { "Description",          0, "Descr",       put_name,            .width = 20 },
    { "Fairshare",            0, "Share",       put_shares,          .width = 9 },
    { "Flags",                0, NULL,          put_flags,           .width = 20 },
    { "GrpCPUs",              0, NULL,          put_GrpCPUs,         .width = 8 },
    { "GrpJobs",              0, NULL,          put_GrpJobs,         .width = 7 },
    { "GrpSubmitJobs",        0, "GrpSubmit",   put_GrpSubmit,       .width = 9 },
    { "GrpTRES",              0, NULL,          put_GrpTRES,         .width = 13 },
    { "GrpTRESMins",          0, NULL,          put_GrpTRESMins,     .width = 13 },
    { "MaxCPUs",              0, NULL,          put_MaxCPUs,         .width = 8 },
    { "MaxJobs",              0, NULL,          put_MaxJobs,         .width = 7 },
    { "MaxJobsPA",            0, NULL,          put_MaxJobsPA,       .width = 9 },
    { "MaxJobsPerAccount",    0, "MaxJobsPA",   put_MaxJobsPA,       .width = 9 },
    { "MaxJobsPerUser",       0, "MaxJobsPU",   put_MaxJobsPU,       .width = 9 },
    { "MaxJobsPU",            0, NULL,          put_MaxJobsPU,       .width = 9 },
    { "MaxNodes",             0, NULL,          put_MaxNodes,        .width = 8 },
    { "MaxSubmitJobs",        0, "MaxSubmit",   put_MaxSubmit,       .width = 9 },
    { "MaxSubmitJobsPerUser", 0, "MaxSubmitPU", put_MaxSubmitPU,     .width = 11 },
    { "MaxSubmitJobsPU",      0, "MaxSubmitPU", put_MaxSubmitPU,     .width = 11 },
    { "MaxSubmitPA",          0, NULL,          put_MaxSubmitPA,     .width = 11 },
    { "MaxSubmitPU",          0, NULL,          put_MaxSubmitPU,     .width = 11 },
    { "MaxTRES",              0, NULL,          put_MaxTRES,         .width = 13 },
    { "MaxTRESPA",            0, NULL,          put_MaxTRESPA,       .width = 13 },
    { "MaxTRESPerAccount",    0, "MaxTRESPA",   put_MaxTRESPA,       .width = 13 },
    { "MaxTRESPerJob",        0, "MaxTRES",     put_MaxTRES,         .width = 13 },
    { "MaxTRESPerUser",       0, "MaxTRESPU",   put_MaxTRESPU,       .width = 13 },
    { "MaxTRESPU",            0, NULL,          put_MaxTRESPU,       .width = 13 },
    { "MaxWallDurationPerJob", 0, "MaxWall",    put_MaxWall,         .width = 11 },
    { "Name",                 0, NULL,          put_name,            .width = 10 },
    { "Organization",         0, "Org",         put_name,            .width = 20 },
    { "Partition", .width = 10 },
    { "ParentName",           0, NULL,          put_parent,          .width = 10 },
    { "Priority",             0, NULL,          put_priority,        .width = 10 },
    { "Preempt",              0, NULL,          put_preempt,         .width = 10 },
    { "QOSLevel",             0, "QOS",         put_levels,          .width = 20 },
    { "Shares",               0, "Share",       put_shares,          .width = 9 },
    { "User",                 0, NULL,          put_user,            .width = 10 },
    { "UsageFactor",          0, NULL,          put_price,           .width = 11 },
    { "ControlHost",          0, NULL,          put_host,            .width = 15 },
    { "ControlPort",          0, NULL,          put_port,            .width = 12 },
    { "ID",                   0, NULL,          put_id,              .width = 10 },
    { "Lineage",              0, NULL,          put_lineage,         .width = -20 },
    { "MaxSubmitJobsPerAccount", 0, "MaxSubmitPA", put_MaxSubmitPA,  .width = 11 },
    { "NodeCount",            0, NULL,          put_node_count,      .width = 9 },
    { "NodeNames",            0, NULL,          put_node_names,      .width = 20 },
    { "ParentID",             0, NULL,          put_parent_id,       .width = 10 },
    { "RPC",                  0, NULL,          put_protocol,        .width = 5 },
    { "TRES",                 0, NULL,          put_tres,            .width = 20 },

    /* What berth has no notion of. */
    { "PreemptMode", .data = "cluster", .width = 11 },
    { "GraceTime", .data = "00:00:00", .width = 10 },
    { "Classification", .heading = "Class", .width = 9 },
    { "Coordinators", .heading = "Coord Accounts", .width = 20 },
    { "DefaultWCKey", .heading = "Def WCKey", .width = 9 },
    { "UsageThreshold", .heading = "UsageThres", .width = 10 },
    { "Comment", .width = 20 },           { "Features", .width = 20 },
    { "Federation", .width = 10 },        { "FedState", .width = 12 },
    { "FedStateRaw", .width = 11 },       { "GrpJobsAccrue", .width = 13 },
    { "GrpTRESRunMins", .width = 13 },    { "GrpWall", .width = 11 },
    { "LimitFactor", .width = 11 },       { "MaxJobsAccrue", .width = 13 },
    { "MaxJobsAccruePA", .width = 15 },   { "MaxJobsAccruePU", .width = 15 },
    { "MaxTRESMins", .width = 13 },       { "MaxTRESMinsPerJob", .width = 13 },
    { "MaxTRESPerNode", .width = 14 },    { "MaxTRESRunMinsPA", .width = 22 },
    { "MaxTRESRunMinsPU", .width = 22 },  { "MinPrioThreshold", .width = 12 },
    { "MinTRES", .width = 13 },           { "MinTRESPerJob", .width = 13 },
    { "PreemptExemptTime", .width = 19 }, { "QOSRaw", .width = 10 },
    { 0 },
};
/* clang-format on */

#define MAX_COLUMNS "MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS"
#define GROUP_COLUMNS "Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,"

static const struct {
    const char *list; /* its name in JSON */
    const char *columns, *with_associations;
} kinds[] = {
    [KIND_ASSOCIATION] = { "associations", NULL,
                           "Cluster,Account,User,Partition," GROUP_COLUMNS MAX_COLUMNS
                           ",GrpTRESRunMins" },
    [KIND_ACCOUNT] = { "accounts", "Account,Description,Organization",
                       "Account,Description,Organization,Cluster,ParentName,User," GROUP_COLUMNS
                           MAX_COLUMNS },
    [KIND_USER] = { "users", "User,DefaultAccount,AdminLevel",
                    "User,DefaultAccount,AdminLevel,Cluster,Account,Partition,Share,Priority,"
                    "MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS" },
    [KIND_CLUSTER] = { "clusters", "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,"
                                   "GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefaultQOS" },
    [KIND_QOS] = { "qos", "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags%40,"
                          "UsageThreshold,UsageFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,"
                          "GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,"
                          "MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxTRESRunMinsPA,MaxTRESRunMinsPU,"
                          "MaxJobsPA,MaxSubmitPA,MinTRES" },
};

struct report {
    struct sacctmgr_row row; /* what all rows share */
    struct listing listing;
    struct document *document; /* if set, it gets the rows */
};

static void add_row(struct report *report, const struct sacctmgr_row *row)
{
    if (report->document)
        document_add_entity(report->document, row);
    else
        listing_add(&report->listing, row);
}

static void add_levels(struct report *report)
{
    struct sacctmgr_row row = report->row;
    AUTO(strv) struct strv names = { 0 };
    config_edit_list(row.view, SECTION_QOS, &names);
    if (!names.count)
        strv_add(&names, USUAL_LEVEL);
    VEC_EACH(name, &names) {
        row.holder = (struct holder){ level_place(*name) };
        if (slurm_list_has(row.asked->names, *name))
            add_row(report, &row);
    }
}

bool sacctmgr_takes(const struct sacctmgr *asked, const struct association *association)
{
    return slurm_list_has(asked->users, association->user) &&
           slurm_list_has(asked->accounts, association->account);
}

static void add_associations(struct report *report)
{
    struct sacctmgr_row row = report->row;
    const struct sacctmgr *self = row.asked;
    const struct associations *all = row.association->all;
    /* In JSON, a user or an account holds its associations. */
    bool each_has_row = report->document ? self->kind == KIND_ASSOCIATION : self->associations;
    AUTO(json) json_t *listed = json_object();
    VEC_EACH(each, &all->list) {
        const char *name = self->kind == KIND_USER ? each->user : each->account;
        if (!name || !slurm_list_has(self->names, name) || !sacctmgr_takes(self, each) ||
            (!each_has_row && json_object_get(listed, name)))
            continue;
        json_object_set_nocheck(listed, name, json_true());
        row.association = each;
        row.holder = association_holder(each);
        add_row(report, &row);
    }
}

static void add_rows(struct report *report)
{
    const struct sacctmgr *self = report->row.asked;
    const char *cluster = report->row.view->before->config->cluster.name;
    if (!slurm_list_has(self->clusters, cluster))
        return;
    if (self->kind == KIND_QOS)
        add_levels(report);
    else if (self->kind != KIND_CLUSTER)
        add_associations(report);
    else if (slurm_list_has(self->names, cluster))
        add_row(report, &report->row);
}

static int fill_document(struct document *document, void *context, struct error *err)
{
    struct report *report = context;
    report->document = document;
    document_open(document, kinds[report->row.asked->kind].list, '[');
    add_rows(report);
    document_close(document, ']');
    return 0;
}

static void report_cleanup(struct report *report)
{
    listing_cleanup(&report->listing);
}

int sacctmgr_list(struct sacctmgr *self, struct error *err)
{
    AUTO(associations) struct associations all = { 0 };
    AUTO(machines) struct machines machines = { 0 };
    AUTO(report) struct report report = { 0 };
    const char *usual = kinds[self->kind].columns;
    if (self->associations)
        usual = kinds[self->kind].with_associations ?: usual;
    if (self->settings.count)
        return fail(err, -EINVAL, "only `modify` takes `set`");
    TRY(ruled_read_layout(&report.listing.layout, sacctmgr_fields, self->format ?: usual,
                          self->args, err));
    TRY(api_discover(self->api, err));
    TRY(associations_fetch(&all, self->api, self->kind == KIND_USER ? self->names : self->users,
                           err));
    if (self->kind == KIND_CLUSTER)
        TRY(machines_fetch(&machines, self->api, err));
    AUTO(node_row) struct node_row nodes = { &machines, &(struct queue_view){ "" } };
    VEC_EACH(node, &machines.nodes)
        VEC_PUSH(&nodes.nodes, node);
    AUTO(config_edit) struct config_edit view = config_edit_of(&all.file);
    const struct association root = { ROOT_ACCOUNT, .shares = 1, .all = &all };
    report.row = (struct sacctmgr_row){ &root, association_holder(&root), &view, self,
                                        self->kind == KIND_CLUSTER ? &nodes : NULL };
    if (document_is_wanted(self->args))
        return document_print(self->args, self->api, fill_document, &report, err);
    add_rows(&report);
    listing_print(&report.listing, !cli_flag(self->args, "noheader"));
    return 0;
}
