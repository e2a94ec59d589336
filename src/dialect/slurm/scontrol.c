#include "dialect/slurm/scontrol.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/jobs.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/reports/figures.h"
#include "dialect/slurm/reports/show.h"

static const struct cli_option options[] = {
    SLURM_CLUSTERS_OPTION,
    { "details", 'd', NULL, "Show what a job holds on each node" },
    { "oneliner", 'o', NULL, "A line for each record" },
    { "all", 'a' },
    { "federation" },
    { "future", 'F' },
    { "hide" },
    { "local" },
    { "quiet", 'Q' },
    { "sibling" },
    { "verbose", 'v' },
    { 0 },
};

int scontrol_explain(int rc, struct error *err)
{
    return rc == -ENOENT ? fail_wrap(err, rc, "Invalid job id specified") : rc;
}

/* "12", "12,13_4", "JobId=12" or "JobName=train". */
static int read_jobs(struct scontrol *self, struct strv *jobs, struct error *err)
{
    if (!self->words.count)
        return fail(err, -EINVAL, "it needs a job");
    VEC_EACH(word, &self->words) {
        const char *value = strchr(*word, '=') ? strchr(*word, '=') + 1 : *word;
        bool by_name =
            strncasecmp(*word, "jobname=", 8) == 0 || strncasecmp(*word, "name=", 5) == 0;
        AUTO(buf) struct buf path = { 0 };
        AUTO(free) char *me = NULL;
        if (!by_name || !*value) {
            slurm_split_jobs(value, jobs);
            continue;
        }
        TRY(caller_name(&self->api, &me, err));
        buf_puts(&path, "/jobs");
        api_put_query(&path, "name", value);
        api_put_query(&path, "user", me);
        TRY(jobs_find(&self->api, &path, jobs, err));
    }
    return jobs->count ? 0 : fail(err, -EINVAL, "no job is named");
}

/* It must apply to some task, or else `otherwise` is the error. */
static int act(struct scontrol *self, const char *action, const char *body, const char *otherwise,
               struct error *err)
{
    AUTO(strv) struct strv jobs = { 0 };
    TRY(read_jobs(self, &jobs, err));
    int64_t changed = jobs_act(&self->api, &jobs, action, body, err);
    if (changed < 0)
        return scontrol_explain((int)changed, err);
    return changed ? 0 : fail(err, -EBUSY, "job %.80s %s", jobs.items[0], otherwise);
}

static int prepare_requeue(struct scontrol *self, struct error *err)
{
    AUTO(strv) struct strv jobs = { 0 };
    /* A job that requeues itself is stopped at once, and its tools need to hear that it worked. */
    if (getenv("SLURM_JOB_ID"))
        signal(SIGTERM, SIG_IGN);
    TRY(read_jobs(self, &jobs, err));
    VEC_EACH(job, &jobs) {
        AUTO(job_view) struct job_view view = { 0 };
        AUTO(json) json_t *json = NULL;
        TRY(scontrol_explain(job_fetch(&self->api, *job, NULL, &view, &json, err), err));
        if (json_get_string(json_object_get(json, "dialect_data"), "no-requeue"))
            return fail(err, -EPERM, "job %.80s was submitted with --no-requeue", *job);
    }
    return 0;
}

static int ping(struct scontrol *self, struct error *err)
{
    return slurm_ping(self->args, &self->api, "Slurmctld", err);
}

static int write_script(struct scontrol *self, struct error *err)
{
    char *const *words = self->words.items;
    if (self->words.count < 2 || self->words.count > 3 || !str_equal_nocase(*words, "batch_script"))
        return fail(err, -EINVAL, "it can write only batch_script JOB [FILE]");
    AUTO(json) json_t *reply = NULL;
    TRY(scontrol_explain(job_fetch_script(&self->api, words[1], &reply, err), err));
    AUTO(free) char *script = json_dup_text(reply, "script");
    if (!script)
        return fail(err, -ENOENT, "job %.80s has no script", words[1]);
    AUTO(free) char *path =
        self->words.count == 3 ? xstrdup(words[2]) : xasprintf("slurm-%s.sh", words[1]);
    bool prints = str_equal(path, "-");
    AUTO(fd) int fd =
        prints ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || fd_write_all(fd, script, strlen(script)) < 0)
        return fail_errno(err, "cannot write %.300s", path);
    if (!prints)
        cli_say("batch script for job %s written to %s", words[1], path);
    return 0;
}

/* A job's nodes are ready as soon as it has them, so wait_job has nothing to wait for. */
static int do_nothing(struct scontrol *self, struct error *err)
{
    return 0;
}

static int print_version(struct scontrol *self, struct error *err)
{
    return puts(SLURM_VERSION) < 0;
}

static int refuse_reconfigure(struct scontrol *self, struct error *err)
{
    error_set(err, "berth does not read slurm.conf");
    return fail_hint(err, -ENOTSUP, "change its configuration with `berth config edit`");
}

static int refuse_notify(struct scontrol *self, struct error *err)
{
    error_set(err, "berth cannot write a message into a job's output");
    return fail_hint(err, -ENOTSUP, "signal the job with `scancel --signal`, or set its Comment");
}

#define NOT_REQUEUED "is waiting already, or is being cancelled"

static const struct {
    const char *name;
    int (*run)(struct scontrol *self, struct error *err); /* first, if there is one */
    const char *action, *otherwise, *body;
} verbs[] = {
    { "show", scontrol_show },
    { "update", scontrol_update },
    { "hold", NULL, "hold", "has ended" },
    { "uhold", NULL, "hold", "has ended" },
    { "release", NULL, "release", "has ended" },
    { "requeue", prepare_requeue, "requeue", NOT_REQUEUED, "{\"ended\":true,\"skip\":true}" },
    { "requeuehold", prepare_requeue, "requeue", NOT_REQUEUED,
      "{\"ended\":true,\"skip\":true,\"hold\":true}" },
    { "suspend", NULL, "pause", "is not running" },
    { "resume", NULL, "resume", "is not running" },
    { "create", scontrol_create },
    { "delete", scontrol_delete },
    { "top", scontrol_top },
    { "ping", ping },
    { "reconfigure", refuse_reconfigure },
    { "version", print_version },
    { "wait_job", do_nothing },
    { "write", write_script },
    { "completing", scontrol_completing },
    { "listjobs", scontrol_list_jobs },
    { "listpids", scontrol_list_pids },
    { "liststeps", scontrol_list_steps },
    { "notify", refuse_notify },
};

static int run(const struct cli_args *args, struct error *err)
{
    struct scontrol self = { args,
                             API_CLOSED,
                             { args->words.items + 1, args->words.count - 1 },
                             cli_flag(args, "details"),
                             cli_flag(args, "oneliner") };
    const char *verb = args->words.items[0];
    size_t i = 0;
    while (i < COUNT_OF(verbs) &&
           (strlen(verb) < 2 || strncasecmp(verbs[i].name, verb, strlen(verb)) != 0))
        i++;
    if (i == COUNT_OF(verbs)) {
        error_set(err, "berth's scontrol has no command '%.80s'", verb);
        return fail_hint(err, -EINVAL, "`scontrol --help` lists those that it has");
    }
    int rc = slurm_connect(&self.api, cli_text(args, "clusters"), NULL, err);
    if (rc == 0 && verbs[i].run)
        rc = verbs[i].run(&self, err);
    if (rc == 0 && verbs[i].action)
        rc = act(&self, verbs[i].action, verbs[i].body, verbs[i].otherwise, err);
    api_cleanup(&self.api);
    return rc;
}

const struct command scontrol_command = {
    .name = "scontrol",
    .summary = "Show and change berth's jobs, nodes and queues, in Slurm's words",
    .usage = "COMMAND [WORD...]",
    .details =
        "The commands are show, create, update, delete, hold, release, requeue, requeuehold, "
        "suspend, resume, top, completing, listjobs, liststeps, listpids, write batch_script and "
        "ping. "
        "It can show job, step, node, partition, reservation, licenses, config, hostnames "
        "and hostlist.",
    .examples = "scontrol show job 12\nscontrol update JobId=12 TimeLimit=2:00:00\n"
                "scontrol update NodeName=gpu1 State=DRAIN Reason='bad disk'",
    .options = { options, document_options },
    .min_words = 1,
    .max_words = CLI_ANY,
    SLURM_COMMAND,
    .makes_changes = true,
    .run = run,
};
