/* Accounts, users, associations, levels and the cluster, as sacctmgr gives them in JSON. */
#include <math.h>

#include "dialect/slurm/admin/sacctmgr_row.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/values.h"

static int64_t wall_minutes(const struct sacctmgr_row *row)
{
    AUTO(buf) struct buf text = { 0 };
    int64_t seconds;
    put_slurm_limit(&text, row->view, row->holder, "MaxWall");
    if (!text.length || slurm_parse_time_limit(text.data, &seconds, &(struct error){ 0 }) < 0)
        return NONE;
    return slurm_minutes(seconds);
}

static void put_reference(struct document *document, const char *account, const char *user)
{
    const struct key keys[] = {
        { "account", AS_TEXT, .text = account },
        { "cluster", AS_TEXT, .text = document_cluster(document) },
        { "partition", AS_TEXT },
        { "user", AS_TEXT, .text = user },
        { "id", AS_INTEGER, .number = slurm_number_for(account, user) },
    };
    DOCUMENT_PUT(document, keys, NULL);
}

/* Those of a user or an account, if they are asked for. */
static void fill_references(struct document *document, const void *sacctmgr_row)
{
    const struct sacctmgr_row *row = sacctmgr_row;
    const struct association *own = row->association;
    VEC_EACH(each, &own->all->list) {
        bool is_its_own = row->asked->kind == KIND_USER ? str_equal(each->user, own->user)
                                                        : str_equal(each->account, own->account);
        if (!row->asked->associations || !is_its_own || !sacctmgr_takes(row->asked, each))
            continue;
        document_open(document, NULL, '{');
        put_reference(document, each->account, each->user);
        document_close(document, '}');
    }
}

static void add_account(struct document *document, const struct sacctmgr_row *row)
{
    const struct key keys[] = {
        { "associations", AS_ARRAY, .fill = fill_references },
        { "coordinators", AS_LIST },
        { "description", AS_TEXT, .text = row->association->account },
        { "name", AS_TEXT, .text = row->association->account },
        { "organization", AS_TEXT, .text = row->association->account },
        { "flags", AS_LIST },
    };
    DOCUMENT_ADD(document, keys, NULL, row);
}

static void add_user(struct document *document, const struct sacctmgr_row *row)
{
    const struct key keys[] = {
        { "administrator_level", AS_LIST, "AdminLevel" },
        { "associations", AS_ARRAY, .fill = fill_references },
        { "coordinators", AS_LIST },
        { "default.qos", AS_INTEGER },
        { "default.account", AS_TEXT, "DefaultAccount" },
        { "default.wckey", AS_TEXT },
        { "flags", AS_LIST, .text = "NONE" },
        { "name", AS_TEXT, "User" },
        { "old_name", AS_TEXT },
        { "wckeys", AS_LIST },
    };
    DOCUMENT_ADD(document, keys, sacctmgr_fields, row);
}

static void add_association(struct document *document, const struct sacctmgr_row *row)
{
    const struct association *own = row->association;
    const struct key keys[] = {
        { "accounting", AS_LIST },
        { "account", AS_TEXT, .text = own->account },
        { "cluster", AS_TEXT, "Cluster" },
        { "comment", AS_TEXT },
        { "default.qos", AS_TEXT, "DefaultQOS" },
        { "flags", AS_LIST },
        { "max.jobs.per.count", AS_LIMIT, "GrpJobs" },
        { "max.jobs.per.accruing", AS_LIMIT, .number = NONE },
        { "max.jobs.per.submitted", AS_LIMIT, "GrpSubmitJobs" },
        { "max.jobs.per.wall_clock", AS_LIMIT, .number = wall_minutes(row) },
        { "max.jobs.active", AS_LIMIT, "MaxJobs" },
        { "max.jobs.accruing", AS_LIMIT, .number = NONE },
        { "max.jobs.total", AS_LIMIT, "MaxSubmitJobs" },
        { "max.tres.total", AS_TRES, "GrpTRES" },
        { "max.tres.group.minutes", AS_TRES, "GrpTRESMins" },
        { "max.tres.group.active", AS_TRES },
        { "max.tres.minutes.total", AS_TRES },
        { "max.tres.minutes.per.job", AS_TRES },
        { "max.tres.per.job", AS_TRES, "MaxTRES" },
        { "max.tres.per.node", AS_TRES },
        { "max.per.account.wall_clock", AS_LIMIT, .number = NONE },
        { "id", AS_INTEGER, "ID" },
        { "is_default", AS_FLAG,
          .number = own->user && str_equal(own->account, own->usual_account) },
        { "lineage", AS_TEXT, "Lineage" },
        { "min.priority_threshold", AS_LIMIT, .number = NONE },
        { "parent_account", AS_TEXT, "ParentName" },
        { "partition", AS_TEXT },
        { "priority", AS_LIMIT, .number = NONE },
        { "qos", AS_LIST, "QOSLevel" },
        { "shares_raw", AS_INTEGER, .number = own->shares },
        { "user", AS_TEXT, .text = own->user },
    };
    DOCUMENT_ADD(document, keys, sacctmgr_fields, row);
}

static void add_level(struct document *document, const struct sacctmgr_row *row)
{
    const struct party_config *level =
        config_find(row->view->before->config, SECTION_QOS, row->holder.place.name);
    bool has_price = level && level->price_milli != NONE;
    bool never_renews = level && str_equal(level->budget_period, "never");
    const struct key keys[] = {
        { "description", AS_TEXT, "Name" },
        { "flags", AS_LIST, .text = never_renews ? "DENY_LIMIT,NO_DECAY" : "DENY_LIMIT" },
        { "id", AS_INTEGER, "ID" },
        { "limits.grace_time", AS_INTEGER },
        { "limits.max.active_jobs.accruing", AS_LIMIT, .number = NONE },
        { "limits.max.active_jobs.count", AS_LIMIT, "GrpJobs" },
        { "limits.max.jobs.count", AS_LIMIT, "GrpSubmitJobs" },
        { "limits.max.jobs.active_jobs.per.account", AS_LIMIT, "MaxJobsPA" },
        { "limits.max.jobs.active_jobs.per.user", AS_LIMIT, "MaxJobsPU" },
        { "limits.max.jobs.per.account", AS_LIMIT, "MaxSubmitPA" },
        { "limits.max.jobs.per.user", AS_LIMIT, "MaxSubmitPU" },
        { "limits.max.tres.total", AS_TRES, "GrpTRES" },
        { "limits.max.tres.minutes.total", AS_TRES, "GrpTRESMins" },
        { "limits.max.tres.minutes.per.qos", AS_TRES },
        { "limits.max.tres.minutes.per.job", AS_TRES },
        { "limits.max.tres.minutes.per.account", AS_TRES },
        { "limits.max.tres.minutes.per.user", AS_TRES },
        { "limits.max.tres.per.account", AS_TRES, "MaxTRESPA" },
        { "limits.max.tres.per.job", AS_TRES, "MaxTRES" },
        { "limits.max.tres.per.node", AS_TRES },
        { "limits.max.tres.per.user", AS_TRES, "MaxTRESPU" },
        { "limits.max.wall_clock.per.qos", AS_LIMIT, .number = NONE },
        { "limits.max.wall_clock.per.job", AS_LIMIT, .number = wall_minutes(row) },
        { "limits.max.accruing.per.account", AS_LIMIT, .number = NONE },
        { "limits.max.accruing.per.user", AS_LIMIT, .number = NONE },
        { "limits.factor", AS_REAL, .real = INFINITY },
        { "limits.min.priority_threshold", AS_LIMIT, .number = NONE },
        { "limits.min.tres.per.job", AS_TRES },
        { "name", AS_TEXT, "Name" },
        { "preempt.list", AS_LIST, "Preempt" },
        { "preempt.mode", AS_LIST, .text = "DISABLED" },
        { "preempt.exempt_time", AS_LIMIT, .number = NONE },
        { "priority", AS_NUMBER, .number = level ? level->precedence.priority : 0 },
        { "usage_factor", AS_REAL, .real = has_price ? (double)level->price_milli / 1000 : 1 },
        { "usage_threshold", AS_REAL, .real = INFINITY },
    };
    DOCUMENT_ADD(document, keys, sacctmgr_fields, row);
}

static void fill_root(struct document *document, const void *row)
{
    put_reference(document, ROOT_ACCOUNT, NULL);
}

static void add_cluster(struct document *document, const struct sacctmgr_row *row)
{
    const struct key keys[] = {
        { "controller.host", AS_TEXT, "ControlHost" },
        { "controller.port", AS_INTEGER, "ControlPort" },
        { "flags", AS_LIST },
        { "name", AS_TEXT, "Cluster" },
        { "nodes", AS_TEXT, "NodeNames" },
        { "associations.root", AS_OBJECT, .fill = fill_root },
        { "rpc_version", AS_INTEGER, "RPC" },
        { "tres", AS_TRES, "TRES" },
    };
    DOCUMENT_ADD(document, keys, sacctmgr_fields, row);
}

void document_add_entity(struct document *document, const struct sacctmgr_row *row)
{
    static void (*const adders[])(struct document *, const struct sacctmgr_row *) = {
        [KIND_ASSOCIATION] = add_association, [KIND_ACCOUNT] = add_account, [KIND_USER] = add_user,
        [KIND_CLUSTER] = add_cluster,         [KIND_QOS] = add_level,
    };
    adders[row->asked->kind](document, row);
}
