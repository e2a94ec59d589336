#include <inttypes.h>

#include "base/text.h"
#include "cli/jobs.h"
#include "dialect/slurm/admin/site.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/reports/figures.h"
#include "dialect/slurm/request.h"
#include "dialect/slurm/scontrol.h"
#include "dialect/slurm/submitter.h"
#include "dialect/slurm/values.h"

/* Each key acts as an option of sbatch, or else sets a member. An empty value unsets the member. */
static const struct {
    const char *key, *option, *member;
} job_keys[] = {
    { "Account", "account", "account" },
    { "ArrayTaskThrottle", NULL, "array_limit" },
    { "Comment", NULL, "comment" },
    { "CPUsPerTask", NULL, "cpus_per_process" },
    { "Dependency", "dependency" },
    { "EligibleTime", "begin", "begin_ms" },
    { "ExcNodeList", "exclude" },
    { "Features", "constraint" },
    { "Gres", "gres" },
    { "JobName", NULL, "name" },
    { "Licenses", "licenses", "consumables" },
    { "MailType", "mail-type", "notify" },
    { "MailUser", NULL, "notify_to" },
    { "MinCPUsNode", NULL, "cpus" },
    { "MinMemoryCPU", "mem-per-cpu" },
    { "MinMemoryNode", "mem" },
    { "MinTmpDiskNode", "tmp" },
    { "Name", NULL, "name" },
    { "Nice", NULL, "nice" },
    { "NodeList", "nodelist" },
    { "NumNodes", "nodes" },
    { "NumTasks", NULL, "processes" },
    { "Partition", NULL, "queues" },
    { "Priority", NULL, "priority" },
    { "QOS", NULL, "qos" },
    { "ReqNodeList", "nodelist" },
    { "ReservationName", NULL, "reservation" },
    { "StartTime", "begin", "begin_ms" },
    { "TasksPerNode", NULL, "processes_per_node" },
    { "TimeLimit", "time" },
    { "ThreadsPerCore", NULL, "threads_per_core" },
    { "TresPerNode", "gres" },
};

/* The value of the word whose key begins `name`, or NULL. */
static const char *value_of(const char *word, const char *name, size_t least)
{
    size_t length = strcspn(word, "=");
    if (!word[length] || length < least || strncasecmp(name, word, length) != 0)
        return NULL;
    return word + length + 1;
}

/* "+30" and "-30" count from the limit that the job has. */
static int shift_limit(struct scontrol *self, struct draft *draft, const char *job, char sign,
                       const char *value, struct error *err)
{
    AUTO(job_view) struct job_view view = { 0 };
    int64_t shift_s;
    TRY(slurm_parse_time_limit(value, &shift_s, err));
    TRY(job_fetch(&self->api, job, NULL, &view, NULL, err));
    if (view.time_limit_s == NONE)
        return fail(err, -EINVAL, "the job has no limit to count from");
    return draft_set_number(draft, "time_limit_s",
                            view.time_limit_s + (sign == '+' ? shift_s : -shift_s), err);
}

/* Changes what only Slurm's own commands read. It takes `value`. */
static int keep(struct scontrol *self, struct draft *draft, const char *job, const char *key,
                json_t *value, struct error *err)
{
    AUTO(json) json_t *change = json_pack("{so}", key, value), *shown = NULL;
    AUTO(job_view) struct job_view view = { 0 };
    if (!change)
        return fail(err, -EINVAL, "the value is not UTF-8 text");
    TRY(scontrol_explain(job_fetch(&self->api, job, NULL, &view, &shown, err), err));
    AUTO(json) json_t *so_far = json_loads(draft->request.dialect_patch ?: "{}", 0, NULL);
    json_object_update_missing(so_far,
                               json_object_get(json_object_get(shown, "request"), "dialect_patch"));
    json_object_update(so_far, change);
    free(draft->request.dialect_patch);
    draft->request.dialect_patch = json_dumps(so_far, JSON_COMPACT);
    return 0;
}

static int set_requeue(struct scontrol *self, struct draft *draft, const char *job,
                       const char *value, struct error *err)
{
    bool allowed;
    TRY(parse_flag(value, &allowed, err));
    TRY(draft_set(draft, "rerun_if_lost", allowed ? "yes" : NULL, err));
    return keep(self, draft, job, "no-requeue", allowed ? json_false() : json_string("yes"), err);
}

/* The least in all, which its nodes share. The most of a range is left out. */
static int set_cpus(struct scontrol *self, struct draft *draft, const char *job, const char *value,
                    struct error *err)
{
    AUTO(job_view) struct job_view view = { 0 };
    AUTO(free) char *least = xstrndup(value, strcspn(value, "-"));
    int64_t cpus;
    TRY(parse_int(least, 1, INT32_MAX, &cpus, err));
    TRY(scontrol_explain(job_fetch(&self->api, job, NULL, &view, NULL, err), err));
    int64_t nodes = draft->request.nodes ?: MAX(view.node_count, 1);
    return draft_set_number(draft, "cpus", (cpus + nodes - 1) / nodes, err);
}

static int apply(struct scontrol *self, struct slurm_request *request, const char *job,
                 const char *word, struct error *err)
{
    struct draft *draft = &request->draft;
    const char *shift = strncasecmp(word, "TimeLimit", 9) == 0 ? word + 9 : "";
    if (str_after(shift, "+=") || str_after(shift, "-=") || str_after(shift, "=+") ||
        str_after(shift, "=-"))
        return shift_limit(self, draft, job, shift[*shift == '='], shift + 2, err);
    if (value_of(word, "Requeue", 4))
        return set_requeue(self, draft, job, value_of(word, "Requeue", 4), err);
    if (value_of(word, "NumCPUs", 4))
        return set_cpus(self, draft, job, value_of(word, "NumCPUs", 4), err);
    if (value_of(word, "WCKey", 2))
        return keep(self, draft, job, "wckey", json_string(value_of(word, "WCKey", 2)), err);
    for (size_t i = 0; i < COUNT_OF(job_keys); i++) {
        const char *value = value_of(word, job_keys[i].key, 3);
        if (!value)
            continue;
        if (job_keys[i].member && (!*value || !job_keys[i].option))
            return draft_set(draft, job_keys[i].member, *value ? value : NULL, err);
        const struct cli_option *option = cli_option_named(&sbatch_command, job_keys[i].option);
        if (str_after(option->name, "mem")) {
            TRY(draft_set(draft, "memory_bytes", NULL, err));
            TRY(draft_set(draft, "memory_per_cpu_bytes", NULL, err));
        }
        /* A setter may add to a list, and only draft_set() marks a member as changed. */
        if (job_keys[i].member)
            TRY(draft_set(draft, job_keys[i].member, NULL, err));
        TRY(option->set(option, request, value, err));
        draft->request.wait_if_dependency_fails = draft->request.after.count;
        return 0;
    }
    AUTO(free) char *key = xstrndup(word, strcspn(word, "="));
    struct suggestion meant = { .word = key };
    for (size_t i = 0; i < COUNT_OF(job_keys); i++)
        suggest(&meant, job_keys[i].key);
    error_set(err, "berth cannot change that");
    return fail_suggest(err, -ENOTSUP, "", &meant);
}

/* In Slurm, a job is held by having no priority. */
static bool asks_for_hold(const struct scontrol *self)
{
    VEC_EACH(word, &self->words)
        if (str_equal(value_of(*word, "Priority", 3), "0"))
            return true;
    return false;
}

static int update_jobs(struct scontrol *self, const char *list, const char *naming,
                       struct error *err)
{
    AUTO(strv) struct strv jobs = { 0 };
    slurm_split_jobs(list, &jobs);
    if (!jobs.count || self->words.count < 2)
        return fail(err, -EINVAL, "it needs a job and a change, as in JobId=12 TimeLimit=30");
    int status = 0;
    VEC_EACH(job, &jobs) {
        AUTO(slurm_request) struct slurm_request request = slurm_request_from_here();
        VEC_EACH(word, &self->words) {
            if (*word == naming)
                continue;
            int rc = apply(self, &request, *job, *word, err);
            slurm_print_warnings(&request);
            if (rc < 0)
                return fail_wrap(err, rc, "%.80s", *word);
        }
        int rc = scontrol_explain(draft_update(&request.draft, &self->api, *job, err), err);
        if (rc == 0 && asks_for_hold(self))
            rc = (int)MIN(jobs_act(&self->api, &(struct strv){ job, 1 }, "hold", NULL, err), 0);
        if (jobs.count > 1)
            rc = job_report_refusal(*job, rc, err);
        TRY(rc);
        status = status || rc;
    }
    return status;
}

static int update_nodes(struct scontrol *self, const char *nodes, const char *naming,
                        struct error *err)
{
    const char *state = NULL, *reason = NULL;
    VEC_EACH(word, &self->words) {
        state = value_of(*word, "State", 1) ?: state;
        reason = value_of(*word, "Reason", 1) ?: reason;
        if (*word != naming && !value_of(*word, "State", 1) && !value_of(*word, "Reason", 1)) {
            error_set(err, "%.80s: only a node's State and Reason can be changed here", *word);
            return fail_hint(err, -ENOTSUP, "change the rest with `berth config set node`");
        }
    }
    bool drains = str_equal_nocase(state, "drain") || str_equal_nocase(state, "down") ||
                  str_equal_nocase(state, "fail");
    if (!drains && !str_equal_nocase(state, "resume") && !str_equal_nocase(state, "undrain") &&
        !str_equal_nocase(state, "idle"))
        return fail(err, -EINVAL, "it needs State=DRAIN or State=RESUME");
    if (drains && (!reason || !*reason))
        return fail(err, -EINVAL, "You must specify a reason when DOWNING or DRAINING a node");
    if (str_equal_nocase(state, "down"))
        cli_warn("State=DOWN only drains the node here: its jobs run on");
    AUTO(buf) struct buf body = { 0 };
    AUTO(free) char *path = api_path("nodes", nodes, drains ? "drain" : "resume");
    json_open(&body, NULL, '{');
    if (drains)
        json_put_text(&body, "reason", reason);
    json_close(&body, '}');
    return api_call(&self->api, &(struct api_call){ "POST", path, body.data }, NULL, err);
}

static int check_pending(struct scontrol *self, const char *job, struct error *err)
{
    AUTO(job_view) struct job_view view = { 0 };
    AUTO(buf) struct buf path = { 0 };
    AUTO(strv) struct strv waiting = { 0 };
    TRY(scontrol_explain(job_fetch(&self->api, job, NULL, &view, NULL, err), err));
    buf_puts(&path, "/jobs?state=pending");
    api_put_query(&path, "id", job);
    TRY(jobs_find(&self->api, &path, &waiting, err));
    if (!waiting.count)
        return fail(err, -EBUSY, "Job is no longer pending execution for job %.80s", job);
    return 0;
}

int scontrol_top(struct scontrol *self, struct error *err)
{
    if (self->words.count != 1)
        return fail(err, -EINVAL, "it needs a job, or several with commas between them");
    AUTO(strv) struct strv jobs = { 0 };
    slurm_split_jobs(self->words.items[0], &jobs);
    VEC_EACH(job, &jobs)
        TRY(check_pending(self, *job, err));
    AUTO(free) char *priority = xasprintf("Priority=%" PRId64, TOP_PRIORITY);
    char *words[] = { self->words.items[0], priority };
    self->words = (struct strv){ words, COUNT_OF(words) };
    int rc = update_jobs(self, words[0], words[0], err);
    self->words = (struct strv){ 0 };
    return rc;
}

/* The words may begin "partition NAME" or "reservation", or have PartitionName=NAME anywhere. */
static int read_settings(const struct scontrol *self, setting_list *settings, struct error *err)
{
    for (size_t i = 0; i < self->words.count; i++) {
        const char *word = self->words.items[i],
                   *next = self->words.items[MIN(i + 1, self->words.count - 1)];
        bool is_bare = i == 0 && !strchr(word, '=');
        bool has_name = is_bare && self->words.count > 1 && !strchr(next, '=');
        AUTO(free) char *text = xasprintf("%s%s%s", word, is_bare ? "=" : "", has_name ? next : "");
        TRY(settings_add(settings, text, NULL, err));
        i += has_name;
    }
    return 0;
}

/* Puts the setting that names the thing first. Returns whether there is one. */
static bool put_name_first(setting_list *settings, const char *key)
{
    bool found = false;
    VEC_EACH(setting, settings) {
        if (!setting_means(setting, key) || (found && *settings->items[0].value))
            continue;
        struct setting first = settings->items[0];
        settings->items[0] = *setting;
        *setting = first;
        found = true;
    }
    return found;
}

static int change(struct scontrol *self, enum scontrol_deed deed, struct error *err)
{
    AUTO(setting_list) setting_list settings = { 0 };
    TRY(read_settings(self, &settings, err));
    bool is_reservation = put_name_first(&settings, "ReservationName");
    if (!is_reservation && !put_name_first(&settings, "PartitionName"))
        return fail(err, -EINVAL, "it needs %sPartitionName= or ReservationName=",
                    deed == DEED_UPDATE ? "JobId=, NodeName=, " : "");
    if (deed == DEED_DELETE && (settings.count > 1 || !*settings.items[0].value))
        return fail(err, -EINVAL, "it takes one name, and nothing else");
    return (is_reservation ? scontrol_change_reservation
                           : scontrol_change_partition)(self, deed, &settings, err);
}

int scontrol_create(struct scontrol *self, struct error *err)
{
    return change(self, DEED_CREATE, err);
}

int scontrol_delete(struct scontrol *self, struct error *err)
{
    return change(self, DEED_DELETE, err);
}

int scontrol_update(struct scontrol *self, struct error *err)
{
    VEC_EACH(word, &self->words)
        if (value_of(*word, "JobId", 3))
            return update_jobs(self, value_of(*word, "JobId", 3), *word, err);
    VEC_EACH(word, &self->words)
        if (value_of(*word, "PartitionName", 3) || value_of(*word, "ReservationName", 3))
            return change(self, DEED_UPDATE, err);
    VEC_EACH(word, &self->words)
        if (value_of(*word, "NodeName", 4))
            return update_nodes(self, value_of(*word, "NodeName", 4), *word, err);
    /* "update job 12 TimeLimit=30" */
    bool apart = self->words.count > 2 && (str_equal_nocase(self->words.items[0], "job") ||
                                           str_equal_nocase(self->words.items[0], "jobid"));
    if (apart) {
        self->words = (struct strv){ self->words.items + 1, self->words.count - 1 };
        return update_jobs(self, self->words.items[0], self->words.items[0], err);
    }
    return change(self, DEED_UPDATE, err);
}
