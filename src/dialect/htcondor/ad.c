#include "dialect/htcondor/ad.h"

#include <assert.h>
#include <inttypes.h>
#include <time.h>
#include <uthash.h>

#include "dialect/htcondor/macros.h"
#include "dialect/htcondor/values.h"
#include "dialect/htcondor/version.h"
#include "model/ad.h"

struct definition {
    const char *name, *text;
};

#define IS_HELD "held && isUndefined(ended_ms)"

/* The attributes that follow a job's state. A job cannot be given these. */
static const struct definition live[] = {
    { "JobStatus",
      "state == \"pending\" || state == \"yielding\" ? (held ? 5 : stages > 0 ? 2 : 1) : "
      "state == \"running\" || state == \"lost\" ? (paused ? 7 : 2) : "
      "state == \"completed\" || state == \"failed\" ? 4 : 3" },
    { "HoldReasonCode",
      IS_HELD " ? [request = 1; rule = 3; output = 7; input = 8; outputs = 12; inputs = 13; "
              "folder = 14; submission = 15; prolog = 19; memory = 34; disk = 34]"
              "[held_for ?: \"\"] ?: 6 : undefined" },
    { "HoldReasonSubCode", IS_HELD " ? hold_code : undefined" },
    { "HoldReason",
      IS_HELD " ? message ?: (held_for =?= \"submission\" ? \"it was submitted on hold\" : "
              "\"it was put on hold\") : undefined" },
    { "RemoveReason", "state == \"cancelled\" || state == \"timeout\" ? "
                      "strcat(\"cancelled by \", cancelled_by) ?: message : undefined" },
    { "ExitBySignal", "!isUndefined(signal)" },
    { "ExitCode", "isUndefined(signal) ? exit_code : undefined" },
    { "ExitSignal", "signal" },
    { "DAG_Status", "stages > 0 ? workflow_status : undefined" },
    { "DAG_NodesTotal", "stages > 0 ? stages : undefined" },
    { "DAG_NodesDone", "stages > 0 ? stages_done : undefined" },
    { "DAG_NodesQueued", "stages > 0 ? stages_active : undefined" },
    { "DAG_NodesFailed", "stages > 0 ? stages_failed : undefined" },
    { "Owner", "user" },
    { "User", "user" },
    { "QDate", "submitted_ms / 1000" },
    { "EnteredCurrentStatus", "changed_ms / 1000" },
    { "JobStartDate", "started_ms / 1000" },
    { "JobCurrentStartDate", "started_ms / 1000" },
    { "JobCurrentStartExecutingDate", "started_ms / 1000" },
    { "CompletionDate",
      "state == \"completed\" || state == \"failed\" ? ended_ms / 1000 : undefined" },
    { "NumJobStarts", "attempts" },
    { "NumShadowStarts", "attempts" },
    { "NumHolds", "holds" },
    { "JobRunCount", "attempts" },
    { "NumJobCompletions", "reruns + !isUndefined(exit_code)" },
    { "RemoteWallClockTime", "real(ran_s)" },
    { "RemoteUserCpu", "((cpu_ms ?: 0) - (system_cpu_ms ?: 0)) / 1000.0" },
    { "RemoteSysCpu", "(system_cpu_ms ?: 0) / 1000.0" },
    { "CumulativeSuspensionTime", "0" },
    { "ResidentSetSize", "peak_memory_bytes / 1024" },
    { "ImageSize", "(peak_memory_bytes ?: 0) / 1024" },
    { "MemoryUsage", "(peak_memory_bytes + 1048575) / 1048576" },
    { "RemoteHost", "isUndefined(ended_ms) ? strcat(\"slot1_\", id, \"@\", nodes) : undefined" },
    { "LastRemoteHost",
      "isUndefined(ended_ms) ? undefined : strcat(\"slot1_\", id, \"@\", nodes)" },
    { 0 },
};

/* Defaults, for a job that was not given the attribute. A job of another dialect has them all. */
static const struct definition usual[] = {
    { "MyType", "\"Job\"" },
    { "TargetType", "\"Machine\"" },
    { "JobUniverse", "5" },
    { "MinHosts", "node_count" },
    { "MaxHosts", "node_count" },
    { "LeaveJobInQueue", "false" },
    { "JobPrio", "0" },
    { "Cmd", "script_path ?: (size(command) > 0 ? command[0] : name)" },
    { "Iwd", "folder" },
    { "In", "\"/dev/null\"" },
    { "Out", "output ?: \"/dev/null\"" },
    { "Err", "MY.error ?: \"/dev/null\"" },
    { "JobBatchName", "dialect =?= \"" CONDOR_DIALECT "\" ? undefined : name" },
    { "AcctGroup", "account" },
    { "RequestCpus", "cpus" },
    { "RequestMemory", "memory_bytes / 1048576" },
    { "RequestGPUs", "gpus > 0 ? ceiling(gpus) : undefined" },
    { "JobNotification", "0" },
    { "Rank", "0.0" },
    { "OnExitRemove", "true" },
    { "OnExitHold", "false" },
    { "PeriodicHold", "false" },
    { "PeriodicRelease", "false" },
    { "PeriodicRemove", "false" },
    { 0 },
};

/* What a request for memory may ask about the run that has just ended. */
static const struct definition latest_run[] = {
    { "LastHoldReasonCode", "outcome =?= \"out_of_memory\" ? 34 : undefined" },
    { "LastHoldReasonSubCode", "outcome =?= \"out_of_memory\" ? 0 : undefined" },
    { "MemoryProvisioned", "attempts > 0 ? memory_bytes / 1048576 : undefined" },
    { 0 },
};

/* Any other attribute of a machine is its node's of the same name. */
static const struct definition machine[] = {
    { "MyType", "\"Machine\"" },
    { "Name", "strcat(\"slot1@\", Name)" },
    { "Arch", "[x86_64 = \"X86_64\"; i686 = \"INTEL\"][Arch] ?: Arch" },
    { "OpSys", "toUpper(OpSys)" },
    { "SlotID", "1" },
    { "GPUs", "Gpus" },
    { "TotalCpus", "real(Cpus)" },
    { "TotalMemory", "Memory" },
    { "TotalGPUs", "Gpus" },
    { "DetectedCpus", "Cpus" },
    { "DetectedMemory", "Memory" },
    { "CUDADeviceName", "GpuName" },
    { "GPUs_DeviceName", "GpuName" },
    { "CUDAGlobalMemoryMb", "GpuMemory" },
    { "GPUs_GlobalMemoryMb", "GpuMemory" },
    { "GPUs_Capability", "CUDACapability" },
    { "GPUs_DriverVersion", "CUDADriverVersion" },
    { "GPUs_MaxSupportedVersion", "CUDAMaxSupportedVersion" },
    { "TotalDisk", "TotalDisk ?: Disk" },
    { "TotalSlotCpus", "Cpus" },
    { "TotalSlotMemory", "Memory" },
    { "TotalSlotGPUs", "Gpus" },
    { "OpSysLegacy", "toUpper(OpSys)" },
    { "UtsnameRelease", "KernelVersion" },
    { "UtsnameMachine", "Arch" },
    { "CondorVersion", "\"" CONDOR_VERSION "\"" },
    { "HasFileTransferPluginMethods", "UrlSchemes" },
    { "HasFileTransfer", "true" },
    { "HasContainer", "size(Runtimes) > 0" },
    { "HasDocker", "size(Runtimes) > 0" },
    { "HasSingularity", "member(\"apptainer\", Runtimes)" },
    { "HasSIF", "HasSIF ?: member(\"apptainer\", Runtimes)" },
    { "HasSandboxImage", "HasSandboxImage ?: member(\"apptainer\", Runtimes)" },
    { "HasDockerURL", "HasDockerURL ?: (size(Runtimes) > 0)" },
    { 0 },
};

static const struct definition gpu[] = {
    { "DeviceName", "GpuName" },
    { "GlobalMemoryMb", "GpuMemory" },
    { "Capability", "CUDACapability" },
    { "DriverVersion", "CUDADriverVersion" },
    { "MaxSupportedVersion", "CUDAMaxSupportedVersion" },
    { 0 },
};

/* Descriptions often copy HTCondor's default requirements, about things that berth checks in other
 * ways. These values make such clauses true: first the job's attributes, then the machine's. */
static const struct definition unstated[] = {
    { "RequestMemory", "0" },
    { "RequestDisk", "0" },
    { "FileSystemDomain", "FileSystemDomain ?: \"\"" },
    { 0 },
};
static const struct definition unmeasured[] = {
    { "Disk", "Disk ?: 1000000000000000" },
    /* A job gets CPUs that no other job has, as it does from an idle slot. */
    { "LoadAvg", "LoadAvg ?: 0.0" },
    { "State", "State ?: \"Unclaimed\"" },
    { "Activity", "Activity ?: \"Idle\"" },
    { "SlotType", "\"Partitionable\"" },
    { "PartitionableSlot", "true" },
    { "FileSystemDomain", "FileSystemDomain ?: \"\"" },
    { 0 },
};

static const char *defined(const struct definition *table, const char *name)
{
    while (table->name && !str_equal_nocase(table->name, name))
        table++;
    return table->text;
}

/* A listing needs the same few definitions for every job, so each is parsed once. */
static const struct expr *parsed(const char *definition)
{
    static struct parsed_definition {
        const char *text;
        struct expr *expr;
        UT_hash_handle hh;
    } * all;
    struct parsed_definition *found;
    HASH_FIND_PTR(all, &definition, found);
    if (found)
        return found->expr;
    found = NEW(struct parsed_definition);
    found->text = definition;
    int rc = expr_parse(definition, &found->expr, &(struct error){ 0 });
    assert(rc == 0);
    HASH_ADD_PTR(all, text, found);
    return found->expr;
}

/* Of a definition in the tables above, as an expression; NULL if it is undefined. */
static char *value_of(const char *text, const struct expr_ad *ad)
{
    AUTO(buf) struct buf value = { 0 };
    if (!text)
        return NULL;
    expr_print(&value, parsed(text), &(struct expr_scope){ ad, .now_s = time(NULL) });
    return str_equal(value.data, "undefined") ? NULL : buf_take(&value);
}

char *job_ad_encode(const struct strv *given)
{
    struct buf json = { 0 };
    json_open(&json, NULL, '{');
    VEC_EACH(entry, given) {
        AUTO(free) char *name = attribute_name(*entry);
        json_put_text(&json, name, attribute_expression(*entry));
    }
    json_close(&json, '}');
    return buf_take(&json);
}

void job_ad_decode(const char *dialect, const char *data, struct strv *given)
{
    AUTO(json) json_t *object =
        str_equal(dialect, CONDOR_DIALECT) ? json_loads(data ?: "", 0, NULL) : NULL;
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        AUTO(buf) struct buf text = { 0 };
        if (json_read_text(value, &text) && *name && !name[macro_name_length(name)])
            strv_adopt(given, xasprintf("%s = %s", name, buf_text(&text)));
    }
}

bool job_ad_resumes(const struct strv *given)
{
    return str_equal(attributes_get(given, "WhenToTransferOutput"), "\"ON_EXIT_OR_EVICT\"") ||
           attributes_get(given, "SuccessCheckpointExitCode");
}

bool job_ad_is_parallel(const struct strv *given)
{
    return strtoll(attributes_get(given, "JobUniverse") ?: "", NULL, 10) == UNIVERSE_PARALLEL;
}

bool job_ad_is_live(const char *name)
{
    return defined(live, name);
}

int64_t job_ad_cluster(const struct job_ad *job)
{
    return job->view->array_id > 0 ? job->view->array_id : job->view->id;
}

static char *quote_words(char *const *words, size_t count)
{
    AUTO(buf) struct buf text = { 0 };
    struct buf quoted = { 0 };
    condor_put_words(&text, words, count);
    expr_quote(&quoted, buf_text(&text));
    return buf_take(&quoted);
}

/* These are private to the owner, so they are not kept with the given attributes. */
static char *get_private(const struct job_ad *job, const char *name)
{
    const struct job_view *view = job->view;
    if (str_equal_nocase(name, "Environment") && job->fetch_environment) {
        AUTO(strv) struct strv entries = { 0 };
        job->fetch_environment(job, &entries);
        return quote_words(entries.items, entries.count);
    }
    if (!str_equal_nocase(name, "Arguments") && !str_equal_nocase(name, "Args"))
        return NULL;
    size_t skipped = !view->script_path && view->command.count &&
                     !str_equal(attributes_get(job->given, "Cmd"), "\"\"");
    AUTO(free) char *text = quote_words(view->command.count ? view->command.items + skipped : NULL,
                                        view->command.count - skipped);
    /* The old syntax has no quotes. */
    return str_equal_nocase(name, "Args") && strchr(text, '\'') ? NULL : TAKE(text);
}

static char *get_identity(const struct job_ad *job, const char *name)
{
    if (str_equal_nocase(name, "ClusterId"))
        return xasprintf("%" PRId64, job_ad_cluster(job));
    if (str_equal_nocase(name, "ProcId"))
        return xasprintf("%" PRId64, job->process);
    return NULL;
}

char *job_ad_get(const struct job_ad *job, const char *name)
{
    struct expr_ad view = job_view_ad(job->view);
    if (defined(live, name))
        return value_of(defined(live, name), &view);
    /* It may have grown since it was given. A parallel job's is for each slot, and does not. */
    if (str_equal_nocase(name, "RequestMemory") && job->view->memory_bytes > 0 &&
        !job_ad_is_parallel(job->given))
        return value_of(defined(usual, name), &view);
    char *text = get_identity(job, name);
    if (!text)
        text = xstrdup(attributes_get(job->given, name));
    if (!text)
        text = get_private(job, name);
    if (!text && str_equal_nocase(name, "RequestMemory") && job_ad_is_parallel(job->given) &&
        job->view->memory_per_cpu_bytes > 0) {
        int64_t cpus = strtoll(attributes_get(job->given, "RequestCpus") ?: "", NULL, 10);
        text = xasprintf("%" PRId64,
                         job->view->memory_per_cpu_bytes / MIB * MIN(MAX(cpus, 1), MAX_CPUS));
    }
    return text ?: value_of(defined(usual, name), &view);
}

static void list_one(const struct job_ad *job, const char *name, struct strv *list)
{
    AUTO(free) char *text = job_ad_get(job, name);
    if (text)
        attributes_set(list, name, text);
}

void job_ad_list(const struct job_ad *job, struct strv *list)
{
    static const char *const others[] = { "ClusterId", "ProcId", "Arguments", "Environment" };
    strv_add_all(list, job->given->items, job->given->count);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        list_one(job, others[i], list);
    for (const struct definition *each = live; each->name; each++)
        list_one(job, each->name, list);
    for (const struct definition *each = usual; each->name; each++)
        list_one(job, each->name, list);
}

static void lookup(const void *job, const char *name, struct expr_answer *answer)
{
    AUTO(free) char *text = job_ad_get(job, name);
    /* An environment can be longer than any expression. */
    if (text && *text == '"' && strlen(text) > EXPR_MAX_LENGTH / 2 &&
        str_equal_nocase(name, "Environment")) {
        AUTO(free) char *bare = condor_unquote(text);
        return expr_answer_string(answer, bare);
    }
    expr_answer_source(answer, text);
}

struct expr_ad job_ad(const struct job_ad *job)
{
    return (struct expr_ad){ lookup, job };
}

int64_t job_ad_int(const struct job_ad *job, const char *name)
{
    struct expr_ad ad = job_ad(job);
    AUTO(expr_result) struct expr_result value = condor_evaluate(name, &ad);
    return value.integer;
}

void job_ad_put(struct buf *out, const struct job_ad *job, const char *name)
{
    struct expr_ad ad = job_ad(job);
    AUTO(expr_result) struct expr_result value = condor_evaluate(name, &ad);
    buf_puts(out, value.type == EXPR_UNDEFINED ? "" : value.text);
}

/* Without a limit, attributes that refer to each other could loop, or double at each step. */
enum { MOST_DEPTH = 16 };

struct translator {
    const struct job_ad *job;
    enum translation kind;
    int depth;
};

static void put_enclosed(struct buf *out, const char *text)
{
    buf_printf(out, strpbrk(text, " -") ? "(%s)" : "%s", text);
}

static void rename_attribute(struct buf *out, const char *scope, const char *name, void *context);

static void put_given(struct buf *out, const char *text, struct translator *self)
{
    AUTO(expr) struct expr *expr = NULL;
    if (self->depth == MOST_DEPTH || out->length > EXPR_MAX_LENGTH ||
        expr_parse(text, &expr, &(struct error){ 0 }) < 0)
        return buf_puts(out, "error");
    bool enclose = text[strspn(text, "0123456789")];
    buf_puts(out, enclose ? "(" : "");
    self->depth++;
    expr_format_renamed(out, expr, rename_attribute, self);
    self->depth--;
    buf_puts(out, enclose ? ")" : "");
}

/* What a machine's attribute is, in terms of its node's. */
static const char *in_node_terms(const char *name, enum translation kind)
{
    if (kind == FOR_GPUS && defined(gpu, name))
        return defined(gpu, name);
    if (defined(machine, name))
        return defined(machine, name);
    return defined(unmeasured, name) ?: name;
}

static void rename_attribute(struct buf *out, const char *scope, const char *name, void *context)
{
    struct translator *self = context;
    bool own = !str_equal(scope, "TARGET"), for_rules = self->kind == FOR_RULES;
    const char *given = defined(live, name) ? NULL : attributes_get(self->job->given, name);
    const char *native = defined(live, name) ?: defined(usual, name) ?: defined(latest_run, name);
    if (own && for_rules && native && (!given || str_equal_nocase(name, "RequestMemory")))
        return put_enclosed(out, native);
    AUTO(free) char *text = own ? job_ad_get(self->job, name) : NULL;
    if (text)
        put_given(out, text, self);
    else if (str_equal_nocase(name, "CurrentTime"))
        buf_puts(out, "time()");
    else if (own && !for_rules && defined(unstated, name))
        put_enclosed(out, defined(unstated, name));
    else if (for_rules || str_equal(scope, "MY"))
        buf_puts(out, "undefined");
    else
        put_enclosed(out, in_node_terms(name, self->kind));
}

int ad_translate(const struct job_ad *job, const char *text, enum translation kind, struct buf *out,
                 struct error *err)
{
    AUTO(expr) struct expr *expr = NULL;
    TRY(expr_parse(text, &expr, err));
    expr_format_renamed(out, expr, rename_attribute, &(struct translator){ job, kind });
    if (out->length > EXPR_MAX_LENGTH)
        return fail(err, -E2BIG, "with its attributes filled in, it is longer than 32 KiB");
    return 0;
}

void machine_ad_list(const struct strv *node_attributes, struct strv *list)
{
    struct expr_ad node = attributes_ad(node_attributes);
    strv_add_all(list, node_attributes->items, node_attributes->count);
    for (const struct definition *each = machine; each->name; each++) {
        AUTO(free) char *value = value_of(each->text, &node);
        if (value)
            attributes_set(list, each->name, value);
    }
}

void ad_set_int(struct strv *list, const char *name, int64_t value)
{
    attributes_set(list, name, format_label("%" PRId64, value).text);
}

void ad_set_string(struct strv *list, const char *name, const char *value)
{
    AUTO(buf) struct buf quoted = { 0 };
    expr_quote(&quoted, value);
    attributes_set(list, name, quoted.data);
}

void machine_ad_set_share(struct strv *list, const struct share *share)
{
    AUTO(buf) struct buf cards = { 0 };
    ad_set_int(list, "Cpus", share->cpus);
    ad_set_int(list, "Memory", share->memory_bytes / MIB);
    ad_set_int(list, "GPUs", (int64_t)share->gpus.count);
    VEC_EACH(card, &share->gpus) {
        buf_separate(&cards, ",");
        buf_puts(&cards, card->uuid);
    }
    if (cards.length)
        ad_set_string(list, "AssignedGPUs", cards.data);
}
