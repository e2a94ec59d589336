/* From a job's attributes to berth's request and program. */
#include <inttypes.h>
#include <sys/utsname.h>

#include "dialect/htcondor/proposal.h"
#include "dialect/htcondor/values.h"

/* An ordinary job goes first unless its owner has used a thousand times as much. */
static const int64_t nice_user_nice = 1000;

static int settle_amounts(struct proposal *job, struct error *err)
{
    static const struct {
        const char *attribute, *member;
        int64_t unit;
    } amounts[] = {
        { "RequestCpus", "cpus", 1 },
        { "RequestMemory", "memory_bytes", MIB },
        { "RequestDisk", "disk_bytes", KIB },
        { "RequestGPUs", "gpus", 1 },
        { "JobPrio", "precedence", 1 },
        { "DeferralTime", "begin_ms", 1000 },
        { "JobMaterializeLimit", "array_limit", 1 },
        { "GPUsMinMemory", "gpu_memory_bytes", MIB },
        { "SuccessCheckpointExitCode", "resume_exit_code", 1 },
    };
    struct expr_ad ad = job_ad(&job->ad);
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        const char *text = given(job, amounts[i].attribute);
        int64_t number = 0;
        /* A size that is to follow the job's use sets no limit. */
        if (text && str_equal(amounts[i].member, "disk_bytes") && strcasestr(text, "DiskUsage"))
            continue;
        int rc = 0;
        if (text && !str_equal(text, "undefined"))
            rc = condor_parse_number(text, &ad, &number, err);
        if (rc == 0 && __builtin_mul_overflow(number, amounts[i].unit, &number))
            rc = fail(err, -ERANGE, "%.80s is too large", text);
        if (text && !str_equal(amounts[i].member, "memory_bytes") &&
            (strcasestr(text, "MemoryUsage") || strcasestr(text, "NumJobStarts")))
            proposal_warn(job, amounts[i].attribute,
                          "it is worked out once, and does not grow when the job runs again");
        if (rc == 0 && number)
            rc = draft_set_number(&job->draft, amounts[i].member, number, err);
        if (rc < 0)
            return fail_wrap(err, rc, "%s", amounts[i].attribute);
    }
    /* Like the other conditions on GPUs, it means nothing to a job that asks for none. */
    if (!job->draft.request.gpus_milli)
        job->draft.request.gpu_memory_bytes = 0;
    AUTO(free) char *limits = text_of(job, "ConcurrencyLimits");
    strv_split(&job->draft.request.consumables, limits ?: "", ", ");
    job->draft.request.nice = is_true(job, "NiceUser") ? nice_user_nice : 0;
    return 0;
}

static int settle_names(struct proposal *job, struct error *err)
{
    static const char *const members[][2] = {
        { "JobBatchName", "name" },
        { "JobDescription", "comment" },
        { "AcctGroup", "account" },
        { "NotifyUser", "notify_to" },
    };
    static const char *const notices[] = { NULL, "start, end, fail", "end, fail", "fail", "start" };
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        AUTO(free) char *text = text_of(job, members[i][0]);
        int rc = text && *text ? draft_set(&job->draft, members[i][1], text, err) : 0;
        if (rc < 0)
            return fail_wrap(err, rc, "%s", members[i][0]);
    }
    if (job->draft.request.account) {
        AUTO(free) char *user = text_of(job, "AcctGroupUser");
        AUTO(free) char *both =
            xasprintf("%s.%s", job->draft.request.account, user ?: job->view.user);
        ad_set_string(&job->given, "AccountingGroup", both);
    }
    uint64_t when = given(job, "JobNotification") ? job_ad_int(&job->ad, "JobNotification") : 0;
    /* Templates are full of addresses such as "<your email>" that are never used. */
    AUTO(free) char *typed = TAKE(job->draft.request.notify_to);
    AUTO(strv) struct strv addresses = { 0 };
    AUTO(buf) struct buf joined = { 0 };
    strv_split(&addresses, when && typed ? typed : "", ", ");
    for (size_t i = addresses.count; i-- > 0;) {
        struct error why;
        if (mail_address_check(addresses.items[i], &why) == 0)
            continue;
        proposal_warn(job, "notify_user", why.message);
        strv_remove(&addresses, i);
    }
    strv_join(&joined, &addresses, ",");
    job->draft.request.notify_to = xstrdup(joined.data);
    return draft_set(&job->draft, "notify", when < COUNT_OF(notices) ? notices[when] : NULL, err);
}

/* Adds "(TEXT)" to a chain of conditions. */
static int add_translated(struct buf *chain, const char *joint, const struct proposal *job,
                          const char *text, enum translation kind, struct error *err)
{
    if (!text)
        return 0;
    buf_separate(chain, joint);
    buf_putc(chain, '(');
    TRY(ad_translate(&job->ad, text, kind, chain, err));
    buf_putc(chain, ')');
    return 0;
}

/* Unless it says otherwise, a job needs a machine like the one that it is submitted on. */
static int settle_requirements(struct proposal *job, struct error *err)
{
    static const char *const for_gpus[][2] = {
        { "RequireGPUs", "RequireGPUs" },
        { "GPUsMinCapability", "Capability >= GPUsMinCapability" },
        { "GPUsMaxCapability", "Capability <= GPUsMaxCapability" },
        { "GPUsMinRuntime", "MaxSupportedVersion >= GPUsMinRuntime" },
    };
    const char *own = given(job, "Requirements");
    AUTO(buf) struct buf native = { 0 }, shown = { 0 }, rank = { 0 };
    AUTO(expr) struct expr *expr = NULL;
    AUTO(strv) struct strv names = { 0 };
    struct utsname here;
    uname(&here);
    TRY(add_translated(&native, " && ", job, own, FOR_MACHINES, err));
    TRY(expr_parse(native.data ?: "true", &expr, err));
    expr_attributes(expr, &names);
    buf_printf(&shown, "(%s)", own ?: "true");
    buf_truncate(&shown, own ? shown.length : 0);
    const char *const alike[][3] = { { "Arch", here.machine, condor_arch(here.machine) },
                                     { "OpSys", "linux", "LINUX" } };
    for (size_t i = 0; i < COUNT_OF(alike); i++) {
        if (strv_contains_nocase(&names, alike[i][0]))
            continue;
        buf_printf(&native, "%s%s == \"%s\"", native.length ? " && " : "", alike[i][0],
                   alike[i][1]);
        buf_printf(&shown, "%s(TARGET.%s == \"%s\")", shown.length ? " && " : "", alike[i][0],
                   alike[i][2]);
    }
    for (size_t i = 0; i < COUNT_OF(for_gpus) && job->draft.request.gpus_milli; i++)
        TRY(add_translated(&native, " && ", job, given(job, for_gpus[i][0]) ? for_gpus[i][1] : NULL,
                           FOR_GPUS, err));
    if (job_ad_int(&job->ad, "JobUniverse") == UNIVERSE_JAVA)
        buf_puts(&native, " && HasJava");
    attributes_set(&job->given, "Requirements", shown.data);
    TRY(add_translated(&rank, "", job, given(job, "Rank"), FOR_MACHINES, err));
    int rc = draft_set(&job->draft, "require", native.data, err);
    if (rc == 0)
        rc = draft_set(&job->draft, "rank", rank.data, err);
    return rc < 0 ? fail_wrap(err, rc, "its requirements or rank") : 0;
}

static void settle_retries(struct proposal *job)
{
    const char *until = given(job, "RetryUntil"), *own = given(job, "OnExitRemove");
    if (!until && !given(job, "JobMaxRetries") && !given(job, "JobSuccessExitCode"))
        return;
    AUTO(buf) struct buf done = { 0 };
    buf_printf(&done, "NumJobCompletions > JobMaxRetries || ExitCode =?= %s",
               given(job, "JobSuccessExitCode") ?: "0");
    if (until)
        buf_printf(&done,
                   until[strspn(until, "0123456789")] ? " || (%s) =?= true" : " || ExitCode =?= %s",
                   until);
    if (own)
        buf_printf(&done, " || (%s)", own);
    attributes_set(&job->given, "OnExitRemove", done.data);
    if (!given(job, "JobMaxRetries"))
        ad_set_int(&job->given, "JobMaxRetries", 2);
}

static int settle_rules(struct proposal *job, struct error *err)
{
    struct rules *rules = &job->draft.program.rules;
    const struct {
        const char *attribute;
        char **rule;
        const char *text; /* the attribute itself if NULL */
    } parts[] = {
        { "PeriodicHold", &rules->hold.when },
        { "AllowedJobDuration", &rules->hold.when,
          "JobStatus == 2 && time() - JobCurrentStartDate > AllowedJobDuration" },
        { "AllowedExecuteDuration", &rules->hold.when,
          "JobStatus == 2 && time() - JobCurrentStartDate > AllowedExecuteDuration" },
        { "PeriodicHoldReason", &rules->hold.note },
        { "PeriodicHoldSubCode", &rules->hold.code },
        { "PeriodicRelease", &rules->release },
        { "PeriodicRemove", &rules->cancel },
        { "OnExitHold", &rules->exit_hold.when },
        { "OnExitHoldReason", &rules->exit_hold.note },
        { "OnExitHoldSubCode", &rules->exit_hold.code },
        { "OnExitRemove", &rules->rerun, "!OnExitRemove" },
    };
    settle_retries(job);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        AUTO(buf) struct buf chain = { 0 };
        const char *own = given(job, parts[i].attribute);
        if (!own)
            continue;
        buf_puts(&chain, *parts[i].rule ?: "");
        int rc = add_translated(&chain, " || ", job, parts[i].text ?: own, FOR_RULES, err);
        if (rc < 0)
            return fail_wrap(err, rc, "%s", parts[i].attribute);
        str_set(parts[i].rule, chain.data);
    }
    rules->hold_on_fault = true;
    return 0;
}

int proposal_settle_request(struct proposal *job, struct error *err)
{
    TRY(settle_amounts(job, err));
    TRY(proposal_settle_growth(job, err));
    TRY(settle_names(job, err));
    TRY(settle_requirements(job, err));
    if (job_ad_is_parallel(&job->given))
        proposal_settle_slots(job);
    return settle_rules(job, err);
}

int proposal_finish(struct proposal *job, struct error *err)
{
    struct draft *draft = &job->draft;
    if (job_ad_is_parallel(&job->given))
        TRY(proposal_settle_parallel_files(job, err));
    else
        TRY(proposal_settle_files(job, err));
    TRY(proposal_settle_request(job, err));
    draft->request.wait_if_impossible = draft->request.rerun_if_lost = true;
    draft->program.login_environment = draft->program.reads_node = true;
    draft->program.overwrite = !job_ad_resumes(&job->given);
    draft->program.dialect = xstrdup(CONDOR_DIALECT);
    draft->program.dialect_data = job_ad_encode(&job->given);
    return 0;
}
