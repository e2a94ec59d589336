/* scontrol show node, partition, reservation and licenses. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/hostlist.h"
#include "cli/configuration.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/json/objects.h"
#include "dialect/slurm/reports/figures.h"
#include "dialect/slurm/reports/show.h"
#include "dialect/slurm/values.h"

static void show_node(const struct showing *showing, const struct node_row *row)
{
    const struct node_view *node = row->nodes.items[0];
    AUTO(buf) struct buf lines = { 0 };
    if (showing->document)
        return document_add_node(showing->document, row);
    show_template(&lines, slurm_node_fields,
                  "NodeName={NodeHost} Arch={,arch} CoresPerSocket={Cores}\n"
                  "CPUAlloc={,cpus-used} CPUEfctv={CPUs} CPUTot={CPUs} CPULoad={CPUsLoad}\n"
                  "AvailableFeatures={Features}\nActiveFeatures={Features}\nGres={Gres}",
                  row);
    if (showing->scontrol->details)
        show_template(&lines, slurm_node_fields, "GresDrain=N/A\nGresUsed={GresUsed}", row);
    show_template(
        &lines, slurm_node_fields,
        "NodeAddr={NodeHost} NodeHostName={NodeHost} Version={Version}\nOS={,system}\n"
        "RealMemory={Memory} AllocMem={AllocMem} FreeMem={FreeMem} Sockets={Sockets} Boards=1\n"
        "State={,state} ThreadsPerCore={Threads} TmpDisk={Disk} Weight={Weight} Owner=N/A "
        "MCS_label=N/A\n"
        "Partitions={,queues}\nBootTime=None SlurmdStartTime=None\n"
        "LastBusyTime=Unknown ResumeAfterTime=None\n"
        "CfgTRES={,tres}\nAllocTRES={,tres-used}\nCurrentWatts=0 AveWatts=0",
        row);
    if (node->drained_by)
        show_template(&lines, slurm_node_fields, "Reason={Reason} [{User}@{TimeStamp}]", row);
    else if (node->reason || node_state_of(node, NULL) < NODE_MIXED)
        show_template(&lines, slurm_node_fields, "Reason={Reason}", row);
    if (node->reservation)
        show_template(&lines, slurm_node_fields, "ReservationName={Reservation}", row);
    show_record(showing, &lines);
}

int show_nodes(struct showing *showing, struct error *err)
{
    AUTO(machines) struct machines machines = { 0 };
    AUTO(strv) struct strv names = { 0 }, shown = { 0 };
    TRY(hostlist_expand(showing->name ?: "", &names, err));
    TRY(machines_fetch(&machines, &showing->scontrol->api, err));
    show_begin_list(showing, "nodes");
    VEC_EACH(entry, &machines.nodes) {
        const struct node_view *node = entry;
        if (showing->name && !strv_contains(&names, node->name))
            continue;
        show_node(showing, &(struct node_row){ &machines, .nodes = { &node, 1 } });
        strv_add(&shown, node->name);
    }
    show_end_list(showing);
    VEC_EACH(name, &names)
        if (!showing->document && !strv_contains(&shown, *name))
            return fail(err, -ENOENT, "Node %s not found", *name);
    return 0;
}

static void show_queue(const struct showing *showing, const struct node_row *row)
{
    AUTO(buf) struct buf lines = { 0 };
    if (showing->document)
        return document_add_partition(showing->document, row);
    show_template(&lines, slurm_node_fields,
                  "PartitionName={PartitionName}\nAllowGroups={,groups} "
                  "AllowAccounts={,accounts} AllowQos={,levels}\n"
                  "AllocNodes=ALL Default={,default} QoS=N/A\n"
                  "DefaultTime={,default-time} DisableRootJobs=NO Exclusive=NO GraceTime=0 "
                  "Hidden=NO\n"
                  "MaxNodes={,max-nodes} MaxTime={,max-time} MinNodes=0 LLN=NO "
                  "MaxCPUsPerNode={MaxCPUsPerNode} MaxCPUsPerSocket=UNLIMITED\n"
                  "Nodes={NodeList}\nPriorityJobFactor=1 PriorityTier={PriorityTier} RootOnly=NO "
                  "ReqResv=NO OverSubscribe=NO\nOverTimeLimit=NONE PreemptMode=OFF\n"
                  "State=UP TotalCPUs={,total-cpus} TotalNodes={Nodes} SelectTypeParameters=NONE\n"
                  "JobDefaults={,job-defaults}\n{,default-memory} MaxMemPerNode=UNLIMITED\n"
                  "TRES={,tres}",
                  row);
    show_record(showing, &lines);
}

int show_queues(struct showing *showing, struct error *err)
{
    AUTO(machines) struct machines machines = { 0 };
    TRY(machines_fetch(&machines, &showing->scontrol->api, err));
    bool found = !showing->name || showing->document;
    show_begin_list(showing, "partitions");
    VEC_EACH(queue, &machines.queues) {
        if (showing->name && !str_equal(showing->name, queue->name))
            continue;
        AUTO(node_row) struct node_row row = node_row_of_queue(&machines, queue);
        show_queue(showing, &row);
        found = true;
    }
    show_end_list(showing);
    return found ? 0 : fail(err, -ENOENT, "Partition %.80s not found", showing->name);
}

struct reserved {
    const json_t *json;
    int64_t start_ms, end_ms, nodes, cores, cpus;
};

static struct reserved reserved_of(const json_t *json, const struct machines *machines)
{
    struct reserved row = { json, json_get_int(json, "start_ms"), json_get_int(json, "end_ms") };
    AUTO(strv) struct strv names = { 0 };
    /* The controller has checked the list. With none, it has every node. */
    hostlist_expand(json_get_string(json, "nodes") ?: "", &names, &(struct error){ 0 });
    VEC_EACH(node, &machines->nodes) {
        if (names.count && !strv_contains(&names, node->name))
            continue;
        row.nodes++;
        row.cpus += node->cpus;
        row.cores += node->cpus / MAX(node->threads_per_core, 1);
    }
    return row;
}

#define ROW struct reserved

FIELD(users)
{
    AUTO(strv) struct strv users = { 0 };
    json_read_list(json_object_get(row->json, "users"), &users);
    strv_join(out, &users, ",");
}

/* clang-format off */
TEXT_FIELD(duration, slurm_format_clock((row->end_ms - row->start_ms) / 1000).text)
TEXT_FIELD(end, slurm_format_moment(row->end_ms, "").text)
TEXT_FIELD(flags, json_has(row->json, "nodes") ? "SPEC_NODES" : "SPEC_NODES,ALL_NODES")
TEXT_FIELD(name, json_get_string(row->json, "name") ?: "")
TEXT_FIELD(nodes, json_get_string(row->json, "nodes") ?: "ALL")
TEXT_FIELD(start, slurm_format_moment(row->start_ms, "").text)
TEXT_FIELD(state, row->start_ms <= clock_wall_ms() ? "ACTIVE" : "INACTIVE")
TEXT_FIELD(tres, format_label("cpu=%" PRId64, row->cpus).text)
NUMBER_FIELD(cores, row->cores)
NUMBER_FIELD(node_count, row->nodes)

static const struct field reservation_fields[] = {
    { "Cores",    0,   NULL,         put_cores },
    { "Duration", 'd', "DURATION",   put_duration },
    { "End",      'e', "END_TIME",   put_end },
    { "Flags",    0,   NULL,         put_flags },
    { "Name",     'n', "RESV_NAME",  put_name },
    { "NodeCnt",  0,   NULL,         put_node_count },
    { "Nodes",    'N', "NODELIST",   put_nodes },
    { "Start",    's', "START_TIME", put_start },
    { "State",    't', "STATE",      put_state },
    { "TRES",     0,   NULL,         put_tres },
    { "Users",    0,   NULL,         put_users, .unset = "(null)" },
    { 0 },
};
/* clang-format on */

static void show_reservation(const struct showing *showing, const struct reserved *row)
{
    const struct key keys[] = {
        { "accounts", AS_TEXT },
        { "burst_buffer", AS_TEXT },
        { "core_count", AS_INTEGER, "Cores" },
        { "core_specializations", AS_LIST },
        { "end_time", AS_TIME, .number = row->end_ms },
        { "features", AS_TEXT },
        { "flags", AS_LIST, "Flags" },
        { "groups", AS_TEXT },
        { "licenses", AS_TEXT },
        { "max_start_delay", AS_INTEGER },
        { "name", AS_TEXT, "Name" },
        { "node_count", AS_INTEGER, "NodeCnt" },
        { "node_list", AS_TEXT, "Nodes" },
        { "partition", AS_TEXT },
        { "purge_completed.time", AS_NUMBER, .number = NONE },
        { "start_time", AS_TIME, .number = row->start_ms },
        { "tres", AS_TEXT, "TRES" },
        { "users", AS_TEXT, "Users" },
    };
    AUTO(buf) struct buf lines = { 0 };
    if (showing->document)
        return DOCUMENT_ADD(showing->document, keys, reservation_fields, row);
    show_template(&lines, reservation_fields,
                  "ReservationName={Name} StartTime={Start} EndTime={End} Duration={Duration}\n"
                  "Nodes={Nodes} NodeCnt={NodeCnt} CoreCnt={Cores} Features=(null) "
                  "PartitionName=(null) Flags={Flags}\nTRES={TRES}\n"
                  "Users={Users} Groups=(null) Accounts=(null) Licenses=(null) State={State} "
                  "BurstBuffer=(null)\nMaxStartDelay=(null)",
                  row);
    show_record(showing, &lines);
}

int show_reservations(struct showing *showing, struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    AUTO(machines) struct machines machines = { 0 };
    TRY(api_get(&showing->scontrol->api, "/reservations", &reply, err));
    TRY(machines_fetch(&machines, &showing->scontrol->api, err));
    bool found = showing->document;
    show_begin_list(showing, "reservations");
    JSON_EACH(json, json_object_get(reply, "reservations")) {
        if (showing->name && !str_equal(showing->name, json_get_string(json, "name")))
            continue;
        struct reserved row = reserved_of(json, &machines);
        show_reservation(showing, &row);
        found = true;
    }
    show_end_list(showing);
    if (!found && showing->name)
        return fail(err, -ENOENT, "Reservation %.80s not found", showing->name);
    return !found && puts("No reservations in the system") < 0;
}

int slurm_list_reservations(struct api *api, bool heading, struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    AUTO(listing) struct listing listing = { 0 };
    TRY(api_get(api, "/reservations", &reply, err));
    int width = (int)strlen("RESV_NAME");
    JSON_EACH(json, json_object_get(reply, "reservations"))
        width = MAX(width, (int)strlen(json_get_string(json, "name") ?: ""));
    TRY(layout_from_letters(&listing.layout, reservation_fields,
                            format_label("%%%dn  %%.8t  %%.19s  %%.19e  %%.11d  %%N", width).text,
                            err));
    JSON_EACH(json, json_object_get(reply, "reservations")) {
        struct reserved row = reserved_of(json, &(struct machines){ 0 });
        listing_add(&listing, &row);
    }
    listing_print(&listing, heading);
    return 0;
}

static void count_licenses(void *context, const struct job_row *row)
{
    json_t *used = context;
    const struct strv *const lists[] = { &row->request.consumables,
                                         &row->request.consumables_per_process };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        VEC_EACH(entry, lists[i]) {
            struct amount amount;
            if (amount_parse(*entry, &amount, &(struct error){ 0 }) < 0)
                continue;
            int64_t count = amount.count * (i ? job_row_tasks(row) : 1);
            json_object_set_new(used, amount.name,
                                json_integer(json_get_int(used, amount.name) + count));
        }
    }
}

static void show_license(const struct showing *showing, struct amount total, int64_t used)
{
    int64_t left = MAX(total.count - used, 0);
    const struct key keys[] = {
        { "LicenseName", AS_TEXT, .text = total.name },
        { "Total", AS_INTEGER, .number = total.count },
        { "Used", AS_INTEGER, .number = used },
        { "Free", AS_INTEGER, .number = left },
        { "Remote", AS_FLAG },
        { "Reserved", AS_INTEGER },
        { "LastConsumed", AS_INTEGER },
        { "LastDeficit", AS_INTEGER },
        { "LastUpdate", AS_INTEGER },
        { "Nodes", AS_TEXT },
    };
    if (showing->document)
        return DOCUMENT_ADD(showing->document, keys, NULL);
    printf("LicenseName=%s%sTotal=%" PRId64 " Used=%" PRId64 " Free=%" PRId64
           " Reserved=0 Remote=no\n",
           total.name, showing->scontrol->one_line ? " " : "\n    ", total.count, used, left);
}

/* They are the cluster's consumables. */
int show_licenses(struct showing *showing, struct error *err)
{
    struct api *api = &showing->scontrol->api;
    AUTO(config) struct config *config = NULL;
    AUTO(json) json_t *used = json_object();
    AUTO(job_pages) struct job_pages pages = { api, "/jobs?state=running,stopping,yielding,lost",
                                               "request,allocation" };
    AUTO(job_row) struct job_row row = { 0 };
    TRY(config_fetch(api, &config, err));
    if (config->cluster.consumables.count)
        TRY(slurm_each_row(&pages, false, &row, count_licenses, used, err));
    bool found = showing->document;
    show_begin_list(showing, "licenses");
    VEC_EACH(entry, &config->cluster.consumables) {
        struct amount total;
        TRY(amount_parse(*entry, &total, err));
        if (showing->name && !str_equal(showing->name, total.name))
            continue;
        show_license(showing, total, json_get_int(used, total.name));
        found = true;
    }
    show_end_list(showing);
    if (!found && showing->name)
        return fail(err, -ENOENT, "query \"%.80s\" matched zero licenses.", showing->name);
    return !found && puts("No licenses configured in Slurm.") < 0;
}
