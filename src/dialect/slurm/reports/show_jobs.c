/* scontrol show job, and show step. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/json/objects.h"
#include "dialect/slurm/reports/figures.h"
#include "dialect/slurm/reports/show.h"

static void put_share(struct buf *out, const struct share *share)
{
    AUTO(buf) struct buf gpus = { 0 };
    slurm_put_share_gpus(&gpus, share);
    buf_printf(out, "  Nodes=%s CPUs=%" PRId64 " Mem=%" PRId64 " GRES=", share->node, share->cpus,
               share->memory_bytes / MIB);
    text_put_visible(out, buf_text(&gpus));
    buf_putc(out, '\n');
}

static void show_job(void *context, const struct job_row *row)
{
    const struct showing *showing = context;
    const struct job_view *job = &row->job;
    const struct request *request = &row->request;
    if (showing->document)
        return document_add_job(showing->document, row);
    bool details = showing->scontrol->details;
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
        { true, "SLUID={Sluid}\n"
                "UserId={UserName}({UserID}) GroupId={GroupName}({GroupID}) MCS_label=N/A\n"
                "Priority={PriorityLong} Nice={Nice} Account={Account} QOS={QOS}\n"
                "JobState={State} Reason={Reason} Dependency={Dependency}\n"
                "Requeue={Requeue} Restarts={RestartCnt} BatchFlag={BatchFlag} Reboot=0 "
                "ExitCode={exit_code}" },
        { details, "DerivedExitCode={DerivedEC}" },
        { true, "RunTime={,run} TimeLimit={,limit} TimeMin=N/A\n"
                "SubmitTime={SubmitTime} EligibleTime={,eligible}\n"
                "AccrueTime={,eligible}\n"
                "StartTime={,start} EndTime={,end} Deadline={Deadline}" },
        { json_has(row->data, SLURM_CRON), "CronJob=Yes CrontabSpec=\"{,cron}\"" },
        { true, "SuspendTime={,suspended} SecsPreSuspend={,before-pause} "
                "LastSchedEval={LastSchedEval} Scheduler=Main\n"
                "Partition={Partition} AllocNode:Sid={AllocNodes}:0\n"
                "ReqNodeList={,required} ExcNodeList={,excluded}\n"
                "NodeList={NodeList}" },
        { job->nodes, "BatchHost={BatchHost}" },
        { true, "NumNodes={,nodes} NumCPUs={NumCPUs} NumTasks={NumTasks} CPUs/Task={cpus-per-task} "
                "ReqB:S:C:T=0:0:*:{Threads}\n"
                "ReqTRES={,tres-asked}\nAllocTRES={,tres-held}\n"
                "Socks/Node=* NtasksPerN:B:S:C={NTPerNode}:0:*:* CoreSpec=*" },
        { details, NULL },
        { true, "MinCPUsNode={MinCpus} MinMemory{,memory}={MinMemory} MinTmpDiskNode={MinTmpDisk}\n"
                "Features={Feature} DelayBoot=00:00:00" },
        { request->reservation, "Reservation={Reservation}" },
        { true, "OverSubscribe=NO Exclusive={Exclusive} Contiguous=0 Licenses={Licenses} "
                "LicensesAlloc={LicensesAlloc} Network=(null)\n"
                "Command={Command}" },
        { json_has(row->data, SLURM_SUBMIT_LINE), "SubmitLine={,submit-line}" },
        { true, "WorkDir={WorkDir}" },
        { job->comment, "Comment={Comment}" },
        { !job->idle, "StdErr={STDERR}\nStdIn={STDIN}\nStdOut={STDOUT}" },
        { json_has(row->data, "cpus-per-gpu"), "CpusPerTres={cpus-per-tres}" },
        { json_has(row->data, "mem-per-gpu"), "MemPerTres={mem-per-tres}" },
        { request->total_gpus, "TresPerJob={tres-per-job}" },
        { request->gpus_milli, "TresPerNode={tres-per-node}" },
        { request->gpus_per_process, "TresPerTask={,gpus-per-task}" },
        { request->notify.count, "MailUser={,mail-user} MailType={,mail-type}" },
    };
    AUTO(buf) struct buf lines = { 0 };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].shown && parts[i].text)
            show_template(&lines, slurm_job_fields, parts[i].text, row);
        for (size_t at = 0; parts[i].shown && !parts[i].text && at < job->shares.count; at++)
            put_share(&lines, &job->shares.items[at]);
    }
    show_record(showing, &lines);
}

static void show_step(void *context, const struct job_row *row)
{
    const struct showing *showing = context;
    AUTO(buf) struct buf lines = { 0 };
    if (job_row_ended_ms(row) != NONE || !slurm_step_is_in(row, showing->name))
        return;
    if (showing->document)
        return document_add_step(showing->document, row);
    show_template(&lines, slurm_job_fields,
                  "StepId={StepID} UserId={UserID} StartTime={,start} TimeLimit=UNLIMITED\n"
                  "SLUID={Sluid}\nState={State} Partition={Partition} NodeList={NodeList}\n"
                  "Nodes={NumNodes} CPUs={NumCPUs} Tasks={NumTasks} Name={Name} Network=(null)",
                  row);
    show_template(&lines, slurm_account_fields, "TRES={AllocTRES}", row);
    show_record(showing, &lines);
}

static void show_steps_of_job(void *showing, const struct job_row *row)
{
    job_row_each_part(row, show_step, showing);
}

static bool has_job_with_priority(const struct job_pages *pages)
{
    VEC_EACH(job, &pages->jobs)
        if (*json_find_name(*job, "reason").text && !json_span_is(json_find(*job, "held"), "true"))
            return true;
    return false;
}

static int show_rows(struct showing *showing, bool steps, struct error *err)
{
    struct api *api = &showing->scontrol->api;
    AUTO(buf) struct buf path = { 0 };
    AUTO(json) json_t *priorities = NULL;
    buf_puts(&path, steps ? "/jobs" : "/jobs?state=all");
    if (showing->name)
        TRY(slurm_put_jobs(&path, showing->name, err));
    else
        slurm_put_recent(&path);
    AUTO(job_pages) struct job_pages pages = { api, path.data };
    AUTO(job_row) struct job_row row = { 0 };
    bool needs_steps = steps || showing->document || showing->scontrol->details;
    int rc;
    show_begin_list(showing, steps ? "steps" : "jobs");
    while ((rc = job_pages_next(&pages, err)) > 0) {
        if (!priorities && !steps && has_job_with_priority(&pages))
            TRY(slurm_fetch_priorities(api, &priorities, err));
        row.priorities = priorities;
        TRY(slurm_each_row_on_page(&pages, needs_steps, &row, steps ? show_steps_of_job : show_job,
                                   showing, err));
    }
    TRY(rc);
    show_end_list(showing);
    if (showing->document && !steps)
        document_put_now(showing->document, "last_backfill");
    if (pages.count || showing->document)
        return 0;
    if (showing->name)
        return fail(err, -ENOENT, "Invalid job id specified");
    return puts("No jobs in the system") < 0;
}

int show_jobs(struct showing *showing, struct error *err)
{
    return show_rows(showing, false, err);
}

int show_steps(struct showing *showing, struct error *err)
{
    return show_rows(showing, true, err);
}
