/* condor_qedit. A job's request is worked out from its attributes as at submission, once without
 * the edits and once with them, and what differs is sent as an update. */
#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "cli/jobs.h"
#include "dialect/htcondor/commands.h"
#include "dialect/htcondor/jobs.h"
#include "dialect/htcondor/keys.h"

/* The attributes that a submit key sets and that can be edited, and the member that each sets
 * whatever its value was before. */
static const char *const editable[][2] = {
    { "RequestMemory", "memory_bytes" },
    { "RequestCpus", "cpus" },
    { "RequestGPUs", "gpus" },
    { "RequestDisk", "disk_bytes" },
    { "JobPrio", "precedence" },
    { "Requirements", "require" },
    { "Rank", "rank" },
    { "JobBatchName", "name" },
    { "JobDescription", "comment" },
    { "AcctGroup", "account" },
    { "DeferralTime", "begin_ms" },
    { "ConcurrencyLimits", "consumables" },
    { "JobMaterializeLimit", "array_limit" },
    { "RetryRequestMemory" },
    { "NextRequestMemory" },
    { "MaxRequestMemory" },
    { "NiceUser" },
    { "RequireGPUs" },
    { "GPUsMinMemory" },
    { "GPUsMinCapability" },
    { "GPUsMaxCapability" },
    { "JobNotification" },
    { "NotifyUser" },
};

static const char *const *find_editable(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(editable); i++)
        if (str_equal_nocase(editable[i][0], name))
            return editable[i];
    return NULL;
}

static int check_editable(const char *name, struct error *err)
{
    static char *others[] = { "ClusterId",   "ProcId", "Arguments",   "Args",
                              "Environment", "Env",    "JobUniverse", "MaxHosts" };
    if (find_editable(name))
        return 0;
    if (!*name || name[macro_name_length(name)] || strchr(name, '.') ||
        isdigit((unsigned char)*name))
        return fail(err, -EINVAL, "'%.80s' cannot name an attribute", name);
    bool is_fixed = job_ad_is_live(name) || strncasecmp(name, "Request", 7) == 0 ||
                    strv_contains_nocase(&(struct strv){ others, COUNT_OF(others) }, name);
    for (const struct cli_option *key = submit_keys; key->name; key++)
        is_fixed = is_fixed || str_equal_nocase(key->arg, name);
    if (!is_fixed)
        return 0;
    error_set(err, "%s cannot be edited", name);
    return fail_hint(err, -EINVAL, "what a job asks for can be, and attributes of your own");
}

static int add_edit(struct strv *edits, const char *name, const char *value, struct error *err)
{
    AUTO(expr) struct expr *expr = NULL;
    AUTO(buf) struct buf text = { 0 };
    TRY(check_editable(name, err));
    if (expr_parse(value, &expr, err) < 0) {
        error_set_hint(err, "write text in double quotes, and memory as a number of MB");
        return fail_wrap(err, -EINVAL, "%s", name);
    }
    expr_format(&text, expr);
    attributes_set(edits, name, text.data);
    return 0;
}

/* "NAME VALUE" or "NAME=VALUE", any number of times. */
static int read_edits(char *const *words, size_t count, struct strv *edits, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        const char *equals = strchr(words[i], '=');
        AUTO(free) char *name = xstrndup(words[i], strcspn(words[i], "="));
        if (!equals && ++i == count)
            return fail(err, -EINVAL, "%.80s needs a value", name);
        TRY(add_edit(edits, str_trim(name), equals ? equals + 1 : words[i], err));
    }
    if (edits->count)
        return 0;
    error_set(err, "no attribute is given");
    return fail_hint(err, -EINVAL, "name the jobs first, as in condor_qedit 12 RequestMemory 4096");
}

/* What the attributes make of a job. */
struct effect {
    json_t *request;
    struct buf rules;
};

static void effect_cleanup(struct effect *effect)
{
    json_decref(effect->request);
    buf_cleanup(&effect->rules);
}

static int find_effect(const struct job_ad *job, const struct strv *edits, struct effect *effect,
                       struct error *err)
{
    static struct strv warned;
    AUTO(buf) struct buf text = { 0 };
    /* Without its present memory, RequestMemory is what it was given as. */
    struct proposal proposal = { .view = *job->view, .warned = &warned };
    proposal.view.memory_bytes = NONE;
    proposal.ad = (struct job_ad){ &proposal.view, &proposal.given, job->process };
    strv_add_all(&proposal.given, job->given->items, job->given->count);
    VEC_EACH(edit, edits) {
        AUTO(free) char *name = attribute_name(*edit);
        attributes_set(&proposal.given, name, attribute_expression(*edit));
    }
    int rc = proposal_settle_request(&proposal, err);
    record_put(&text, NULL, &request_type, &proposal.draft.request);
    record_put(&effect->rules, NULL, &program_type, &proposal.draft.program);
    draft_cleanup(&proposal.draft);
    strv_cleanup(&proposal.given);
    TRY(rc);
    return json_parse_object(text.data, text.length, &effect->request, err);
}

/* So that the attributes show as they have been edited. */
static void add_dialect_patch(json_t *changes, const struct job_ad *job, const struct strv *edits)
{
    AUTO(json) json_t *request = json_loads(job->view->request ?: "{}", 0, NULL);
    json_t *patch = json_copy(json_object_get(request, "dialect_patch")) ?: json_object();
    VEC_EACH(edit, edits) {
        AUTO(free) char *name = attribute_name(*edit);
        VEC_EACH(entry, job->given) {
            AUTO(free) char *spelling = attribute_name(*entry);
            if (str_equal_nocase(spelling, name))
                str_set(&name, spelling);
        }
        json_object_set_new(patch, name, json_string_nocheck(attribute_expression(*edit)));
    }
    json_object_set_new(changes, "dialect_patch", patch);
}

/* An amount that is named replaces whatever `berth update` or growing has made of it. */
static void add_named_members(json_t *changes, const json_t *request, const struct strv *edits)
{
    VEC_EACH(edit, edits) {
        AUTO(free) char *name = attribute_name(*edit);
        const char *const *row = find_editable(name);
        if (row && row[1])
            json_object_set(changes, row[1], json_object_get(request, row[1]) ?: json_null());
    }
    if (json_has(changes, "memory_bytes")) {
        json_object_set(changes, "memory_per_cpu_bytes",
                        json_object_get(request, "memory_per_cpu_bytes") ?: json_null());
        json_object_set_new(changes, "all_memory", json_null());
    }
}

static int put_changes(struct buf *body, const struct job_ad *job, const struct strv *edits,
                       struct error *err)
{
    AUTO(effect) struct effect before = { 0 }, after = { 0 };
    /* If its attributes no longer make a request, all that the new ones make is sent. */
    bool was_valid = find_effect(job, &(struct strv){ 0 }, &before, err) == 0;
    TRY(find_effect(job, edits, &after, err));
    if (was_valid && !str_equal(before.rules.data, after.rules.data))
        return fail(err, -EINVAL, "one of its policy expressions uses that, and they are fixed");
    AUTO(json) json_t *changes = json_diff(before.request, after.request);
    add_named_members(changes, after.request, edits);
    if (str_equal(job->view->dialect, CONDOR_DIALECT))
        add_dialect_patch(changes, job, edits);
    else if (!json_object_size(changes))
        return fail(err, -EINVAL, "only a job from condor_submit has attributes of its own");
    buf_truncate(body, 0);
    json_put_value(body, NULL, changes);
    return 0;
}

/* Neighbours in one cluster that get the same changes. */
struct update {
    int64_t cluster, first, last;
    bool is_array;
    char *body;
};

typedef VEC(struct update) update_list;

static void update_list_cleanup(update_list *updates)
{
    VEC_EACH(update, updates)
        free(update->body);
    free(updates->items);
}

static void add_update(update_list *updates, const struct job_ad *job, const char *body)
{
    struct update *last = updates->count ? &updates->items[updates->count - 1] : NULL;
    if (last && last->cluster == job_ad_cluster(job) && last->last + 1 == job->process &&
        str_equal(last->body, body))
        last->last++;
    else
        VEC_PUSH(updates, (struct update){ job_ad_cluster(job), job->process, job->process,
                                           job->view->array_id != NONE, xstrdup(body) });
}

static int plan_updates(struct selection *selection, const struct strv *edits, update_list *updates,
                        struct error *err)
{
    AUTO(buf) struct buf body = { 0 }, planned_for = { 0 };
    int rc;
    while ((rc = selection_next(selection, err)) > 0) {
        const struct job_ad *job = &selection->job;
        /* The tasks of a block get the same, unless their attributes can tell them apart. */
        AUTO(buf) struct buf kind = { 0 };
        strv_join(&kind, job->given, "\n");
        strv_join(&kind, edits, "\n");
        if (strcasestr(kind.data, "ProcId"))
            buf_put_int(&kind, job->process);
        buf_printf(&kind, " %s", job->view->ref);
        if (!str_equal(kind.data, planned_for.data) && put_changes(&body, job, edits, err) < 0)
            return fail_wrap(err, -EINVAL, "job %" PRId64 ".%" PRId64, job_ad_cluster(job),
                             job->process);
        buf_truncate(&planned_for, 0);
        buf_puts(&planned_for, kind.data);
        add_update(updates, job, body.data);
    }
    return rc;
}

/* Returns how many jobs have taken it, or an error. */
static int64_t send_update(struct api *api, const struct update *update, struct error *err)
{
    AUTO(free) char *ref = update->is_array
                               ? xasprintf("%" PRId64 "_[%" PRId64 "-%" PRId64 "]", update->cluster,
                                           update->first, update->last)
                               : xasprintf("%" PRId64, update->cluster);
    AUTO(free) char *path = api_path("jobs", ref, NULL);
    AUTO(json) json_t *outcome = NULL;
    int rc = api_call(api, &(struct api_call){ "PATCH", path, update->body }, &outcome, err);
    if (rc < 0)
        return MIN(job_report_refusal(ref, rc, err), 0);
    print_messages(outcome);
    return json_get_int(outcome, "changed");
}

/* The jobs are named by ids, by one user, or only by a constraint. */
static size_t count_targets(const struct cli_args *args)
{
    size_t count = 0;
    while (count < args->words.count && isdigit((unsigned char)*args->words.items[count]))
        count++;
    return count ?: !cli_text(args, "-constraint");
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(selection) struct selection selection = SELECTION_EMPTY;
    AUTO(strv) struct strv edits = { 0 };
    AUTO(update_list) update_list updates = { 0 };
    AUTO(json) json_t *cluster = NULL;
    AUTO(buf) struct buf query = { 0 };
    struct cli_args targets = *args;
    targets.words.count = count_targets(args);
    TRY(cli_apply(args, NULL, err));
    TRY(read_edits(args->words.items + targets.words.count, args->words.count - targets.words.count,
                   &edits, err));
    TRY(selection_open(&selection, &targets, err));
    TRY(api_get(&selection.api, "/cluster", &cluster, err));
    buf_puts(&query, "/jobs");
    if (!targets.words.count && !json_get_bool(cluster, "admin"))
        api_put_query(&query, "user", json_get_string(cluster, "user"));
    selection_start(&selection, query.data, OLDEST_FIRST);
    TRY(plan_updates(&selection, &edits, &updates, err));
    if (!updates.count)
        return fail(err, -ENOENT, "no job in the queue matches");

    int64_t matching = 0, changed = 0;
    VEC_EACH(update, &updates) {
        int64_t taken = send_update(&selection.api, update, err);
        TRY((int)MIN(taken, 0));
        changed += taken;
        matching += update->last - update->first + 1;
    }
    strv_sort_natural(&edits);
    for (size_t i = 0; changed && i < edits.count; i++) {
        AUTO(free) char *name = attribute_name(edits.items[i]);
        cli_say("Set attribute \"%s\" for %" PRId64 " matching jobs.", name, changed);
    }
    if (changed && changed < matching)
        cli_note("%" PRId64 " of the jobs are as they were; hold any that run, and edit them then",
                 matching - changed);
    return changed < matching;
}

static const struct cli_option options[] = {
    { "-constraint", 0, "EXPR", "The jobs that meet this" },
    { "-forward", CLI_ACCEPT("there is no shadow to tell") },
    { 0 },
};

const struct command condor_qedit_command = {
    .name = "condor_qedit",
    .summary = "Change the attributes of jobs, such as the memory that they ask for",
    .usage = "[CLUSTER... | CLUSTER.PROCESS... | USER] (NAME VALUE | NAME=VALUE)...",
    .examples = "condor_qedit 12.0 RequestMemory 4096\n"
                "condor_qedit -constraint 'HoldReasonCode == 34' RequestMemory 'MemoryUsage * 2'",
    .options = { options, pool_options },
    .min_words = 1,
    .max_words = CLI_ANY,
    .makes_changes = true,
    .run = run,
    CONDOR_COMMAND,
};
