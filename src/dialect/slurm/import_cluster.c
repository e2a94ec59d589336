/* The [cluster] section, from slurm.conf's general settings, cgroup.conf and job_submit.lua. */
#include "base/file.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/import.h"

#define IN_DATABASE "accounts and their limits are in Slurm's database; give them with --dump"
#define OWN_ORDER                                                                                  \
    "berth orders jobs by past use, size and wait; see share_weight, size_weight and age_weight"
#define AROUND_JOBS "berth runs only `prolog` and `epilog`, on each of a job's nodes"

/* The first that fits applies. */
static const struct rule rules[] = {
    { "ClusterName", HANDLED },
    JOB_DEFAULT_RULES,
    { "Epilog", HANDLED },
    { "HealthCheckInterval", AS_SECONDS, "health_check_interval", "0" },
    { "HealthCheckProgram", AS_TEXT, "health_check" },
    { "JobSubmitPlugins", HANDLED },
    { "KillWait", AS_SECONDS, "kill_grace" },
    { "Licenses", HANDLED },
    { "PriorityDecayHalfLife", AS_TIME, "half_life" },
    { "PriorityType", HANDLED },
    { "Prolog", HANDLED },
    { "SchedulerType", HANDLED },
    { "SelectTypeParameters", HANDLED },
    { "SlurmdTimeout", AS_SECONDS, "node_timeout", "0" },
    { "TaskPlugin", HANDLED },
    { "UsePAM", HANDLED },

    { "AccountingStorageEnforce", OF_ACCOUNTING, IN_DATABASE, "none,0" },
    { "EnforcePartLimits", LOST, "berth refuses a job that fits none of its queues",
      "ANY,YES,ALL" },
    { "EpilogSlurmctld", LOST, AROUND_JOBS },
    { "InactiveLimit", LOST, "berth ends a job whose srun or salloc has been gone for two minutes",
      "0" },
    { "JobRequeue", LOST, "a job runs again after a node fails only with --requeue", "0" },
    { "KillOnBadExit", LOST, "use srun --kill-on-bad-exit", "0" },
    { "MailProg", LOST, "set mail_program to a program that takes sendmail's options" },
    { "MaxArraySize", LOST, "an array can have 4,000,000 tasks; a submit hook can allow fewer" },
    { "MaxMem*", LOST, "a submit hook can do that", "0,UNLIMITED" },
    { "MpiDefault", LOST, "srun has pmi2 and pmix",
      "none,pmi2,pmix,pmix_v2,pmix_v3,pmix_v4,pmix_v5,pmix_v6" },
    { "OverTimeLimit", LOST, "a job is stopped at its limit, within `kill_grace`", "0" },
    { "PreemptMode", OF_ACCOUNTING },
    { "PreemptType", LOST, "berth has preempt/qos and preempt/partition_prio",
      "preempt/none,preempt/qos,preempt/partition_prio" },
    { "Preempt*", LOST, "berth preempts a job at once, within `preempt_grace`", "0" },
    { "PriorityUsageResetPeriod", OF_ACCOUNTING, IN_DATABASE, "NONE" },
    { "PriorityWeightQOS", OF_ACCOUNTING, IN_DATABASE, "0" },
    { "Priority*", LOST, OWN_ORDER, "0" },
    { "PrivateData", LOST, "everyone sees the queue; scripts, environments and output are private",
      "none" },
    { "PrologFlags", LOST, "for SSH into jobs, use pam_berth.so on each node", "Alloc" },
    { "PrologSlurmctld", LOST, AROUND_JOBS },
    { "PropagateResourceLimits*", LOST, "a job gets its submitter's stack limit, and no other" },
    { "SelectType", LOST, "jobs share nodes unless they ask for --exclusive",
      "select/cons_tres,select/cons_res" },
    { "SrunEpilog", LOST, AROUND_JOBS },
    { "SrunProlog", LOST, AROUND_JOBS },
    { "TaskEpilog", LOST, AROUND_JOBS },
    { "TaskProlog", LOST,
      "a line `export NAME=VALUE` from the prolog sets a variable for the job" },
    { "Topology*", LOST, "berth does not know the network", "topology/none,topology/default" },
    { "VSizeFactor", LOST, "berth limits real memory, and not virtual memory", "0" },
    { "WaitTime", LOST, "use srun --wait", "0" },

    { "AccountingStor*", NEEDLESS },
    { "Auth*", NEEDLESS },
    { "Backup*", NEEDLESS },
    { "CacheGroups", NEEDLESS },
    { "CheckpointType", NEEDLESS },
    { "Communication*", NEEDLESS },
    { "Control*", NEEDLESS },
    { "Cred*", NEEDLESS },
    { "CryptoType", NEEDLESS },
    { "DebugFlags", NEEDLESS },
    { "DefaultStorage*", NEEDLESS },
    { "FastSchedule", NEEDLESS },
    { "GresTypes", NEEDLESS },
    { "JobAcctGather*", NEEDLESS },
    { "JobCheckpointDir", NEEDLESS },
    { "JobComp*", NEEDLESS },
    { "JobCredential*", NEEDLESS },
    { "LaunchType", NEEDLESS },
    { "LogTimeFormat", NEEDLESS },
    { "MaxJobCount", NEEDLESS },
    { "MessageTimeout", NEEDLESS },
    { "MinJobAge", NEEDLESS },
    { "PluginDir", NEEDLESS },
    { "ProctrackType", NEEDLESS },
    { "ReturnToService", NEEDLESS },
    { "RoutePlugin", NEEDLESS },
    { "SchedulerPort", NEEDLESS },
    { "SchedulerParameters", LOST,
      "berth needs no tuning; for kill_invalid_depend, jobs can use --kill-on-invalid-dep" },
    { "Slurm*", NEEDLESS },
    { "SrunPortRange", NEEDLESS },
    { "StateSaveLocation", NEEDLESS },
    { "SwitchType", NEEDLESS },
    { "TCPTimeout", NEEDLESS },
    { "TreeWidth", NEEDLESS },
    { "UnkillableStep*", NEEDLESS },
    { 0 },
};

static const struct rule cgroup_rules[] = {
    { "ConstrainCores", HANDLED },
    { "ConstrainDevices", HANDLED },
    { "ConstrainRAMSpace", HANDLED },
    { "ConstrainSwapSpace", NEEDLESS },
    { "AllowedRAMSpace", LOST, "a job is held to the memory that it asked for", "100" },
    { "AllowedSwapSpace", LOST, "a confined job gets no swap", "0" },
    { "Cgroup*", NEEDLESS },
    { "IgnoreSystemd*", NEEDLESS },
    { "AllowedDevicesFile", NEEDLESS },
    { 0 },
};

static bool says_yes(const char *value)
{
    return value && slurm_list_has("yes,true,up,1", value);
}

static bool mentions(const char *value, const char *word)
{
    return value && strcasestr(value, word);
}

static int put_confinement(struct import *self, struct error *err)
{
    static const char *const keys[] = { "ConstrainCores", "ConstrainRAMSpace", "ConstrainDevices" };
    AUTO(vec) setting_list all = { 0 };
    VEC_EACH(line, &self->cgroup)
        VEC_EACH(setting, line)
            VEC_PUSH(&all, *setting);
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        count += says_yes(settings_get(&all, keys[i])) &&
                 mentions(settings_get(&self->general, "TaskPlugin"), "cgroup");
    import_put(self, "confine", "%s", count ? "yes" : "no");
    for (size_t i = 0; count && i < COUNT_OF(keys); i++) {
        const struct setting unset = { (char *)keys[i], "no", "cgroup.conf" };
        if (!says_yes(settings_get(&all, keys[i])))
            import_lose(self, settings_find(&all, keys[i]) ?: &unset,
                        "berth confines cores, memory and GPUs together");
    }
    return import_apply(self, &all, cgroup_rules, err);
}

static int put_hook(struct import *self, struct error *err)
{
    static const char *const beyond_reach[] = { "io.popen", "os.execute" };
    const struct setting *plugins = settings_find(&self->general, "JobSubmitPlugins");
    AUTO(free) char *path = path_join(self->folder, "job_submit.lua");
    AUTO(buf) struct buf text = { 0 };
    if (plugins && *plugins->value && !slurm_list_has("lua,job_submit/lua", plugins->value))
        import_lose(self, plugins, "of these, berth has only lua");
    if (!plugins || !mentions(plugins->value, "lua")) {
        if (file_exists(path))
            strv_add(&self->losses, "job_submit.lua: JobSubmitPlugins does not name lua, so Slurm "
                                    "does not use it either");
        return 0;
    }
    int rc = file_read_text(path, MAX_CONFIG_BYTES, &text, err);
    if (rc < 0)
        return fail_wrap(err, rc, "%s: JobSubmitPlugins names lua", plugins->place);
    import_put(self, "submit_hook", "%s", path);
    for (size_t i = 0; i < COUNT_OF(beyond_reach); i++)
        if (strstr(buf_text(&text), beyond_reach[i]))
            strv_adopt(
                &self->losses,
                xasprintf("job_submit.lua: it mentions `%s`, which a hook in berth does not have",
                          beyond_reach[i]));
    return 0;
}

static bool gives_amount(const setting_list *settings, const char *key)
{
    return !slurm_list_has("0,UNLIMITED", settings_get(settings, key) ?: "0");
}

/* Where Slurm counts memory and has no default, a job that names none gets all of its node's. */
static void put_counting(struct import *self)
{
    const setting_list *general = &self->general;
    const struct setting *counted = settings_find(general, "SelectTypeParameters");
    const struct setting usual = { "SelectTypeParameters", "CR_Core_Memory", "slurm.conf" };
    if (!counted && !mentions(settings_get(general, "SelectType"), "cons_"))
        return;
    counted = counted ?: &usual;
    if (!mentions(counted->value, "Memory"))
        import_put(self, "count_memory", "no");
    else if (!gives_amount(general, "DefMemPerCPU") && !gives_amount(general, "DefMemPerNode"))
        import_put(self, "default_memory_per_node", "unlimited");
    AUTO(strv) struct strv words = { 0 };
    strv_split(&words, counted->value, ",");
    VEC_EACH(word, &words) {
        const struct setting one = { counted->key, *word, counted->place };
        if (slurm_list_has("CR_Core,CR_Core_Memory,CR_Socket,CR_Socket_Memory", *word))
            import_put(self, "whole_cores", "yes");
        if (mentions(*word, "CR_Socket"))
            import_lose(self, &one, "jobs get whole cores, and not whole sockets");
        else if (mentions(*word, "ONE_TASK_PER_CORE"))
            import_lose(self, &one, "a submit hook can set threads_per_core");
    }
}

/* Slurm runs each program that is named, and each that a pattern matches. */
static void put_program(struct import *self, const char *theirs, const char *ours)
{
    const struct setting *last = settings_find(&self->general, theirs);
    VEC_EACH(setting, &self->general) {
        if (!setting_is(setting, theirs) || !*setting->value)
            continue;
        import_cite(self, setting);
        if (setting == last && !strpbrk(setting->value, "*?["))
            import_put(self, ours, "%s", setting->value);
        else if (setting == last || !str_equal(setting->value, last->value))
            import_lose(self, setting, "berth runs one program; write one that calls them all");
    }
}

/* "matlab:4,ansys*2;comsol" */
static void put_licences(struct import *self)
{
    const struct setting *licences = settings_find(&self->general, "Licenses");
    if (!licences || !*licences->value)
        return;
    AUTO(free) char *list = xstrdup(licences->value);
    for (char *at = list; (at = strpbrk(at, "*;"));)
        *at = *at == '*' ? ':' : ',';
    import_cite(self, licences);
    import_put(self, "consumables", "%s", list);
}

int import_cluster(struct import *self, struct error *err)
{
    const setting_list *general = &self->general;
    VEC_EACH(line, &self->main) {
        if (slurm_list_has("NodeName,PartitionName,NodeSet,DownNodes,FrontendName",
                           line->items[0].key))
            continue;
        VEC_EACH(setting, line)
            VEC_PUSH(&self->general, *setting);
    }
    buf_puts(&self->out, "[cluster]\n");
    AUTO(free) char *name = xstrdup(settings_get(general, "ClusterName"));
    import_cite(self, settings_find(general, "ClusterName"));
    if (name)
        import_put(self, "name", "%s", str_lower(name));
    import_put(self, "order", "%s",
               mentions(settings_get(general, "PriorityType"), "multifactor") ? "fair" : "arrival");
    if (mentions(settings_get(general, "SchedulerType"), "builtin"))
        import_put(self, "backfill", "no");
    if (!settings_get(general, "KillWait"))
        import_put(self, "kill_grace", "30s");
    TRY(import_apply(self, general, rules, err));
    put_licences(self);
    put_program(self, "Prolog", "prolog");
    put_program(self, "Epilog", "epilog");
    if (settings_get(general, "Prolog") || settings_get(general, "Epilog"))
        import_put(self, "prolog_user", "root");
    if (mentions(settings_get(general, "MpiDefault"), "pmix"))
        import_put(self, "pmix", "yes");
    if (says_yes(settings_get(general, "UsePAM")))
        import_put(self, "pam_service", "slurm");
    put_counting(self);
    TRY(put_confinement(self, err));
    return faults_add(&self->faults, put_hook(self, err), err);
}
