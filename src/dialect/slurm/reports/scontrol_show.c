#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/node_row.h"
#include "dialect/slurm/scontrol.h"
#include "dialect/slurm/values.h"

/* Indents each line of a record but the first. With --oneliner, it joins them instead. */
static void print_record(const struct scontrol *self, struct buf *lines)
{
    const char *separator = "";
    for (char *rest = lines->data, *line; rest && (line = text_next_line(&rest));) {
        printf("%s%s", *line ? separator : "", line);
        separator = self->one_line ? " " : "\n   ";
    }
    fputs(self->one_line ? "\n" : "\n\n", stdout);
    buf_truncate(lines, 0);
}

static void put_template(struct buf *out, const struct field *fields, const char *text,
                         const void *row)
{
    AUTO(layout) struct layout layout = { 0 };
    layout_from_template(&layout, fields, text);
    layout_put_row(out, &layout, row);
}

static void put_share(struct buf *out, const struct share *share)
{
    AUTO(buf) struct buf list = { 0 };
    AUTO(ranges) struct ranges indices = { 0 };
    buf_printf(out, "  Nodes=%s CPUs=%" PRId64 " Mem=%" PRId64 " GRES=", share->node, share->cpus,
               share->memory_bytes / MIB);
    VEC_EACH(gpu, &share->gpus)
        buf_printf(&list, "%s%" PRId64, list.length ? "," : "", gpu->index);
    if (list.length && ranges_parse(list.data, &indices, &(struct error){ 0 }) == 0) {
        buf_puts(out, "gpu:");
        text_put_visible(out, share->gpus.items[0].type ?: "");
        buf_printf(out, ":%zu(IDX:", share->gpus.count);
        ranges_format(out, &indices);
        buf_putc(out, ')');
    }
    buf_putc(out, '\n');
}

static void show_job(void *context, const struct job_row *row)
{
    const struct scontrol *self = context;
    const struct job_view *job = &row->job;
    const struct request *request = &row->request;
    const struct {
        bool shown;
        const char *text;
    } parts[] = {
        { job->array_id == NONE, "JobId={JobID} JobName={Name}" },
        { job->array_id != NONE && !request->array_limit,
          "JobId={JobID} ArrayJobId={ArrayJobID} ArrayTaskId={ArrayTaskID} JobName={Name}" },
        { job->array_id != NONE && request->array_limit,
          "JobId={JobID} ArrayJobId={ArrayJobID} ArrayTaskId={ArrayTaskID} "
          "ArrayTaskThrottle={,throttle} JobName={Name}" },
        { true, "UserId={UserName}({UserID}) GroupId={GroupName}({GroupID}) MCS_label=N/A\n"
                "Priority={PriorityLong} Nice={Nice} Account={Account} QOS={QOS}\n"
                "JobState={State} Reason={Reason} Dependency={Dependency}\n"
                "Requeue={Requeue} Restarts={RestartCnt} BatchFlag={BatchFlag} Reboot=0 "
                "ExitCode={,exit}\n"
                "RunTime={,run} TimeLimit={,limit} TimeMin=N/A\n"
                "SubmitTime={SubmitTime} EligibleTime={EligibleTime}\n"
                "StartTime={,start} EndTime={,end} Deadline=N/A\n"
                "Partition={Partition}\n"
                "{,host-lists}\n"
                "NodeList={NodeList}" },
        { job->nodes, "BatchHost={BatchHost}" },
        { true, "NumNodes={,nodes} NumCPUs={NumCPUs} NumTasks={NumTasks} CPUs/Task={cpus-per-task} "
                "ReqB:S:C:T=0:0:*:*\n"
                "TRES={tres}\n"
                "Socks/Node=* NtasksPerN:B:S:C={NTPerNode}:0:*:* CoreSpec=*" },
        { self->details, NULL },
        { true, "MinCPUsNode={MinCpus} MinMemory{,memory}={MinMemory} MinTmpDiskNode={MinTmpDisk}\n"
                "Features={Feature} DelayBoot=00:00:00" },
        { request->reservation, "Reservation={Reservation}" },
        { true, "OverSubscribe={OverSubscribe} Contiguous=0 Licenses={Licenses} Network=(null)\n"
                "Command={Command}\n"
                "WorkDir={WorkDir}" },
        { job->comment, "Comment={Comment}" },
        { !job->idle, "StdErr={STDERR}\nStdIn={STDIN}\nStdOut={STDOUT}" },
        { json_has(row->data, "cpus-per-gpu"), "CpusPerTres={cpus-per-tres}" },
        { json_has(row->data, "mem-per-gpu"), "MemPerTres={mem-per-tres}" },
        { request->total_gpus, "TresPerJob={tres-per-job}" },
        { request->gpus_milli, "TresPerNode={tres-per-node}" },
        { request->gpus_per_process, "TresPerTask={tres-per-task}" },
        { request->notify.count, "MailUser={,mail-user} MailType={,mail-type}" },
    };
    AUTO(buf) struct buf lines = { 0 };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].shown && parts[i].text)
            put_template(&lines, slurm_job_fields, parts[i].text, row);
        for (size_t at = 0; parts[i].shown && !parts[i].text && at < job->shares.count; at++)
            put_share(&lines, &job->shares.items[at]);
    }
    print_record(self, &lines);
}

static void show_step(void *context, const struct job_row *row)
{
    AUTO(buf) struct buf lines = { 0 };
    if (!row->script && (!row->step || row->step->ended_ms != NONE))
        return;
    put_template(&lines, slurm_job_fields,
                 "StepId={StepID} UserId={UserID} StartTime={,start}\nState={State} "
                 "Partition={Partition} NodeList={NodeList}\nName={Name}",
                 row);
    print_record(context, &lines);
}

static bool has_job_with_priority(const struct job_pages *pages)
{
    VEC_EACH(job, &pages->jobs)
        if (*json_find_name(*job, "reason").text && !json_span_is(json_find(*job, "held"), "true"))
            return true;
    return false;
}

static int show_rows(struct scontrol *self, const char *id, bool steps, struct error *err)
{
    AUTO(buf) struct buf path = { 0 };
    AUTO(json) json_t *priorities = NULL;
    AUTO(free) char *job = id ? xstrndup(id, strcspn(id, ".")) : NULL;
    buf_puts(&path, steps ? "/jobs" : "/jobs?state=all");
    api_put_query(&path, "id", job);
    if (!id)
        slurm_put_recent(&path);
    AUTO(job_pages) struct job_pages pages = { &self->api, path.data };
    AUTO(job_row) struct job_row row = { 0 };
    int rc;
    while ((rc = job_pages_next(&pages, err)) > 0) {
        if (!priorities && !steps && has_job_with_priority(&pages))
            TRY(slurm_fetch_priorities(&self->api, &priorities, err));
        row.priorities = priorities;
        TRY(slurm_each_row_on_page(&pages, steps, &row, steps ? show_step : show_job, self, err));
    }
    TRY(rc);
    if (!pages.count && id)
        return fail(err, -ENOENT, "Invalid job id specified");
    if (!pages.count)
        puts("No jobs in the system");
    return 0;
}

static int show_jobs(struct scontrol *self, const char *id, struct error *err)
{
    return show_rows(self, id, false, err);
}

static int show_steps(struct scontrol *self, const char *id, struct error *err)
{
    return show_rows(self, id, true, err);
}

static int show_nodes(struct scontrol *self, const char *list, struct error *err)
{
    AUTO(machines) struct machines machines = { 0 };
    AUTO(strv) struct strv names = { 0 }, shown = { 0 };
    AUTO(buf) struct buf lines = { 0 };
    TRY(hostlist_expand(list ?: "", &names, err));
    TRY(machines_fetch(&machines, &self->api, err));
    VEC_EACH(entry, &machines.nodes) {
        const struct node_view *node = entry;
        struct node_row row = { &machines, .nodes = { &node, 1 } };
        if (list && !strv_contains(&names, node->name))
            continue;
        put_template(&lines, slurm_node_fields,
                     "NodeName={NodeHost} Arch={,arch} CoresPerSocket={Cores}\n"
                     "CPUAlloc={,cpus-used} CPUEfctv={CPUs} CPUTot={CPUs} CPULoad={CPUsLoad}\n"
                     "AvailableFeatures={Features}\nActiveFeatures={Features}\nGres={Gres}",
                     &row);
        if (self->details)
            put_template(&lines, slurm_node_fields, "GresUsed={GresUsed}", &row);
        put_template(
            &lines, slurm_node_fields,
            "NodeAddr={NodeHost} NodeHostName={NodeHost} Version={Version}\nOS={,system}\n"
            "RealMemory={Memory} AllocMem={AllocMem} FreeMem={FreeMem} Sockets={Sockets} Boards=1\n"
            "State={,state} ThreadsPerCore={Threads} TmpDisk={Disk} Weight={Weight} Owner=N/A "
            "MCS_label=N/A\n"
            "Partitions={,queues}\nCfgTRES={,tres}\nAllocTRES={,tres-used}",
            &row);
        if (node->reason || node_state_of(node, NULL) < NODE_MIXED)
            put_template(&lines, slurm_node_fields, "Reason={Reason}", &row);
        print_record(self, &lines);
        strv_add(&shown, node->name);
    }
    VEC_EACH(name, &names)
        if (!strv_contains(&shown, *name))
            return fail(err, -ENOENT, "Node %s not found", *name);
    return 0;
}

static int show_queues(struct scontrol *self, const char *name, struct error *err)
{
    AUTO(machines) struct machines machines = { 0 };
    AUTO(buf) struct buf lines = { 0 };
    TRY(machines_fetch(&machines, &self->api, err));
    bool found = !name;
    VEC_EACH(queue, &machines.queues) {
        struct node_row row = { &machines, queue };
        if (name && !str_equal(name, queue->name))
            continue;
        VEC_EACH(node, &machines.nodes)
            if (strv_contains(&node->queues, queue->name))
                VEC_PUSH(&row.nodes, node);
        put_template(
            &lines, slurm_node_fields,
            "PartitionName={PartitionName}\nAllowGroups={,groups} "
            "AllowAccounts={,accounts} AllowQos={,levels}\n"
            "AllocNodes=ALL Default={,default} QoS=N/A\n"
            "DefaultTime={,default-time} DisableRootJobs=NO ExclusiveUser=NO GraceTime=0 "
            "Hidden=NO\n"
            "MaxNodes={,max-nodes} MaxTime={,max-time} MinNodes=0 LLN=NO "
            "MaxCPUsPerNode={MaxCPUsPerNode}\n"
            "Nodes={NodeList}\nPriorityJobFactor=1 PriorityTier={PriorityTier} RootOnly=NO "
            "ReqResv=NO OverSubscribe=NO\n"
            "State=UP TotalCPUs={,total-cpus} TotalNodes={Nodes} SelectTypeParameters=NONE\n"
            "{,defaults} MaxMemPerNode=UNLIMITED\nTRES={,tres}",
            &row);
        print_record(self, &lines);
        free(row.nodes.items);
        found = true;
    }
    return found ? 0 : fail(err, -ENOENT, "Partition %.80s not found", name);
}

static int show_reservations(struct scontrol *self, const char *name, struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    AUTO(buf) struct buf lines = { 0 };
    TRY(api_get(&self->api, "/reservations", &reply, err));
    bool found = false;
    JSON_EACH(each, json_object_get(reply, "reservations")) {
        int64_t start_ms = json_get_int(each, "start_ms"), end_ms = json_get_int(each, "end_ms");
        AUTO(strv) struct strv users = { 0 };
        AUTO(buf) struct buf list = { 0 };
        if (name && !str_equal(name, json_get_string(each, "name")))
            continue;
        json_read_list(json_object_get(each, "users"), &users);
        strv_join(&list, &users, ",");
        buf_printf(&lines,
                   "ReservationName=%s StartTime=%s EndTime=%s Duration=%s\nNodes=%s\nUsers=",
                   json_get_string(each, "name"), slurm_format_moment(start_ms, "").text,
                   slurm_format_moment(end_ms, "").text,
                   slurm_format_clock((end_ms - start_ms) / 1000).text,
                   json_get_string(each, "nodes") ?: "ALL");
        text_put_visible(&lines, list.data ?: "(null)");
        buf_printf(&lines, " State=%s\n", start_ms <= clock_wall_ms() ? "ACTIVE" : "INACTIVE");
        print_record(self, &lines);
        found = true;
    }
    if (!found && name)
        return fail(err, -ENOENT, "Reservation %.80s not found", name);
    if (!found)
        puts("No reservations in the system");
    return 0;
}

/* What berth's own settings come to, under the keys that tools look for. */
static int show_config(struct scontrol *self, const char *unused, struct error *err)
{
    AUTO(machines) struct machines machines = { 0 };
    TRY(machines_fetch(&machines, &self->api, err));
    const struct cluster_config *config = &machines.config->cluster;
    int64_t per_cpu = config->defaults.memory_per_cpu_bytes / MIB;
    struct label counted = format_label("CR_%s%s", config->whole_cores ? "CORE" : "CPU",
                                        config->count_memory ? "_MEMORY" : "");
    const char *const keys[][2] = {
        { "AccountingStorageEnforce",
          machines.config->sections[SECTION_ACCOUNT] ? "associations" : "none" },
        { "ClusterName", config->name },
        { "DefMemPerCPU", per_cpu ? format_label("%" PRId64, per_cpu).text : "UNLIMITED" },
        { "EnforcePartLimits", "ANY" },
        { "Epilog", config->prolog_epilog.epilog },
        { "GresTypes", "gpu" },
        { "JobSubmitPlugins", config->submit_hook ? "lua" : NULL },
        { "KillWait", format_label("%" PRId64 " sec", config->kill_grace_s).text },
        { "MaxArraySize", format_label("%d", RANGES_MAX_COUNT).text },
        { "MinJobAge", format_label("%d sec", SLURM_LISTED_AFTER_END_S).text },
        { "MpiDefault", config->pmix ? "pmix" : "pmi2" },
        { "PriorityType",
          str_equal(config->order, "arrival") ? "priority/basic" : "priority/multifactor" },
        { "Prolog", config->prolog_epilog.prolog },
        { "SchedulerType", config->backfill ? "sched/backfill" : "sched/builtin" },
        { "SelectType", "select/cons_tres" },
        { "SelectTypeParameters", counted.text },
        { "SlurmdTimeout", format_label("%" PRId64 " sec", config->node_timeout_s).text },
    };
    cli_say("Configuration data as of %s", slurm_format_moment(clock_wall_ms(), "").text);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        cli_say("%-23s = %s", keys[i][0], keys[i][1] ?: "(null)");
    return 0;
}

static int show_names(struct scontrol *self, const char *list, struct error *err)
{
    AUTO(strv) struct strv names = { 0 };
    if (!list)
        list = getenv("SLURM_JOB_NODELIST") ?: getenv("SLURM_NODELIST");
    if (!list)
        return fail(err, -EINVAL, "it needs a host list, outside a job");
    TRY(hostlist_expand(list, &names, err));
    VEC_EACH(name, &names)
        puts(*name);
    return 0;
}

static int show_folded(const char *list, bool sorted, struct error *err)
{
    AUTO(strv) struct strv names = { 0 }, pieces = { 0 };
    AUTO(buf) struct buf text = { 0 }, folded = { 0 };
    if (!list)
        return fail(err, -EINVAL, "it needs a list of names, or a file of them");
    if (*list == '/')
        TRY(file_read_text(list, 16 * MIB, &text, err));
    strv_split(&pieces, *list == '/' ? buf_text(&text) : list, "\n");
    VEC_EACH(piece, &pieces)
        TRY(hostlist_expand(*piece, &names, err));
    if (sorted)
        strv_sort_natural(&names);
    hostlist_format(&folded, &names);
    return puts(buf_text(&folded)) < 0;
}

static int show_list(struct scontrol *self, const char *list, struct error *err)
{
    return show_folded(list, false, err);
}

static int show_sorted(struct scontrol *self, const char *list, struct error *err)
{
    return show_folded(list, true, err);
}

int scontrol_show(struct scontrol *self, struct error *err)
{
    /* A word means the first name that it begins. */
    static const struct {
        const char *name;
        int (*show)(struct scontrol *self, const char *id, struct error *err);
    } kinds[] = {
        { "jobs", show_jobs },
        { "jobid", show_jobs },
        { "steps", show_steps },
        { "nodes", show_nodes },
        { "nodename", show_nodes },
        { "partitions", show_queues },
        { "partitionname", show_queues },
        { "reservations", show_reservations },
        { "reservationname", show_reservations },
        { "configuration", show_config },
        { "hostnames", show_names },
        { "hostlist", show_list },
        { "hostlistsorted", show_sorted },
    };
    const char *word = self->words.count ? self->words.items[0] : "", *equals = strchr(word, '=');
    size_t length = strcspn(word, "=");
    if (self->words.count > (equals ? 1 : 2))
        return fail(err, -EINVAL, "'%.80s' is one word too many",
                    self->words.items[self->words.count - 1]);
    const char *name = equals ? equals + 1 : NULL;
    if (self->words.count > 1)
        name = self->words.items[1];
    for (size_t i = 0; length && i < COUNT_OF(kinds); i++)
        if (strncasecmp(kinds[i].name, word, length) == 0)
            return kinds[i].show(self, name, err);
    error_set(err, "berth's scontrol cannot show '%.80s'", word);
    return fail_hint(
        err, -EINVAL,
        "it has job, step, node, partition, reservation, config, hostnames and hostlist");
}
