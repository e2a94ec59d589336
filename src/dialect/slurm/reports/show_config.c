/* scontrol show config, and ping. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/reports/show.h"
#include "dialect/slurm/values.h"

/* The keys of slurm.conf that mean nothing to berth. Only JSON has them. */
static const struct {
    enum key_form form;
    const char *names;
} unset[] = {
    { AS_TEXT,
      "AccountingStorageBackupHost AccountingStorageExternalHost AccountingStorageHost "
      "AcctGatherFilesystemType AcctGatherInterconnectType AcctGatherProfileType "
      "AuthAltParameters AuthInfo AuthType BurstBufferType CertgenType CertmgrParameters "
      "CertmgrType CpuFreqDef CredType DataParserParameters GpuFreqDef HashPlugin HttpParserType "
      "InteractiveStepOptions JobCompHost JobCompLoc JobCompParams JobCompType JobCompUser "
      "LogTimeFormat MCSPlugin MailDomain MetricsType NamespaceType PlugStackConfig PluginDir "
      "PrEpParameters PreemptType PriorityCalcPeriod PriorityMaxAge PriorityParameters "
      "PrioritySiteFactorParameters PrioritySiteFactorPlugin PriorityUsageResetPeriod "
      "PriorityWeightTRES ProctrackType PropagatePrioProcess RebootProgram ResumeFailProgram "
      "ResumeProgram ResvEpilog ResvProlog ReturnToService SlurmSchedLogFile SlurmUser "
      "SlurmctldAddr SlurmctldDebug SlurmctldLogFile SlurmctldPidFile SlurmctldPrimaryOffProg "
      "SlurmctldPrimaryOnProg SlurmctldSyslogDebug SlurmdDebug SlurmdLogFile SlurmdPidFile "
      "SlurmdSpoolDir SlurmdSyslogDebug SlurmdUser SrunEpilog SrunProlog StateSaveLocation "
      "SuspendProgram SwitchType TLSType TaskEpilog TaskProlog TopologyPlugin "
      "UnkillableStepProgram UrlParserType" },
    { AS_LIST,
      "AccountingStorageParameters AcctGatherEnergyType AuthAltTypes BcastExclude BcastParameters "
      "CertgenParameters CliFilterParameters CliFilterPlugins CommunicationParameters "
      "CommunicationParametersFlags ConfFlags CpuFreqGovernors DebugFlags DependencyParameters "
      "EpilogSlurmctld FederationParameters HealthCheckNodeState JobAcctGatherParams JobDefaults "
      "LaunchParameters LicenseParameters MCSParameters MetricsAuthUsers MetricsParameters "
      "MpiParams NodeFeaturesPlugins PrEpPlugins PreemptMode PreemptParameters PriorityFlags "
      "PrivateData PrologFlags PrologSlurmctld PropagateResourceLimits "
      "PropagateResourceLimitsExcept ReconfigFlags RequeueExit RequeueExitHold "
      "SchedulerParameters ScronParameters SlurmctldHttpAuthParams SlurmctldParameters "
      "SlurmdHttpAuthParams SlurmdParameters SlurmdParametersFlags SuspendExcNodes "
      "SuspendExcParts SuspendExcStates SwitchParameters TLSParameters TaskPlugin TaskPluginParam "
      "TopologyParam X11Parameters" },
    { AS_INTEGER,
      "AccountingStoragePort AcctGatherNodeFreq BatchStartTimeout CompleteWait EioTimeout "
      "EpilogMsgTime FairShareDampeningFactor GetNameInfoCacheTimeout GroupUpdateTime "
      "HealthCheckTimeout HostUnreachRetryCount InactiveLimit JobCompPort KeepaliveInterval "
      "KeepaliveProbes KeepaliveTime MaxBatchRequeue MaxDBDMsgs MaxNodeCount MessageTimeout "
      "OverTimeLimit PriorityWeightAge PriorityWeightAssoc PriorityWeightFairshare "
      "PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS ResumeRate ResumeTimeout "
      "ResvOverRun SchedulerTimeSlice SlurmSchedLogLevel SlurmUserId SlurmctldPort "
      "SlurmctldPortCount SlurmctldTimeout SlurmdPort SlurmdUserId SuspendRate SuspendTimeout "
      "TCPTimeout TreeWidth UnkillableStepTimeout VSizeFactor WaitTime" },
    { AS_FLAG, "GroupUpdateForce JobAcctOomKill JobFileAppend KillOnBadExit PriorityFavorSmall" },
    { AS_NUMBER, "EpilogTimeout MaxMemPerCPU PreemptExemptTime PrologTimeout SuspendTime" },
};

static void print_setting(const struct key *key)
{
    bool is_time =
        slurm_list_has("HealthCheckInterval,KillWait,MinJobAge,SlurmdTimeout", key->path);
    const char *absent = str_equal(key->path, "AccountingStorageEnforce") ? "none" : "(null)";
    if (key->form == AS_TEXT || key->form == AS_LIST)
        cli_say("%-23s = %s", key->path, key->text ?: absent);
    else if (key->number == UNLIMITED)
        cli_say("%-23s = UNLIMITED", key->path);
    else
        cli_say("%-23s = %" PRId64 "%s", key->path, key->number, is_time ? " sec" : "");
}

static void put_settings(struct document *document, const struct key *keys, size_t count,
                         const char *host)
{
    const struct key controller[] = {
        { "address", AS_TEXT, .text = host },
        { "machine", AS_TEXT, .text = host },
    };
    const struct key ports[] = {
        { "SrunPortRange.minimum", AS_INTEGER },
        { "SrunPortRange.maximum", AS_INTEGER },
        { "SrunPortRange.set", AS_FLAG },
    };
    const struct key meta[] = {
        { "slurm_conf_meta.LastUpdate", AS_INTEGER, .number = clock_wall_ms() / 1000 },
        { "slurm_conf_meta.BOOT_TIME", AS_INTEGER },
        { "slurm_conf_meta.ClusterId", AS_NUMBER },
        { "slurm_conf_meta.HashValue", AS_INTEGER },
        { "slurm_conf_meta.NEXT_JOB_ID", AS_NUMBER, .number = NONE },
        { "slurm_conf_meta.SLURM_CONF", AS_TEXT },
        { "slurm_conf_meta.SLURM_VERSION", AS_TEXT, .text = SLURM_RELEASE },
    };
    document_open(document, "slurm_conf", '{');
    document_put_keys(document, keys, count, (struct key_source){ 0 });
    document_open(document, "controllers", '[');
    DOCUMENT_ADD(document, controller, NULL);
    document_close(document, ']');
    DOCUMENT_PUT(document, ports, NULL);
    for (size_t i = 0; i < COUNT_OF(unset); i++)
        document_put_unset(document, unset[i].form, unset[i].names);
    document_close(document, '}');
    DOCUMENT_PUT(document, meta, NULL);
}

/* What berth's own settings come to, under the keys that tools look for. */
int show_config(struct showing *showing, struct error *err)
{
    AUTO(config) struct config *whole = NULL;
    AUTO(json) json_t *about = NULL;
    AUTO(buf) struct buf licenses = { 0 };
    TRY(config_fetch(&showing->scontrol->api, &whole, err));
    TRY(api_get(&showing->scontrol->api, "/cluster", &about, err));
    AUTO(free) char *host = slurm_controller_host(about);
    const struct cluster_config *config = &whole->cluster;
    struct label counted = format_label("CR_%s%s", config->whole_cores ? "CORE" : "CPU",
                                        config->count_memory ? "_MEMORY" : "");
    struct label interval = format_label("%" PRId64, config->sample_interval_s);
    struct label half_life = slurm_format_clock(config->half_life_s);
    strv_join(&licenses, &config->consumables, ",");
    const struct key keys[] = {
        { "AccountingStorageEnforce", AS_LIST,
          .text = whole->sections[SECTION_ACCOUNT] ? "associations" : NULL },
        { "AccountingStorageTRES", AS_LIST, .text = SLURM_TRES },
        { "AccountingStorageType", AS_TEXT, .text = "accounting_storage/slurmdbd" },
        { "AccountingStoreFlags", AS_LIST, .text = "job_comment,job_script" },
        { "ClusterName", AS_TEXT, .text = config->name },
        { "DefMemPerCPU", AS_NUMBER,
          .number = config->defaults.memory_per_cpu_bytes / MIB ?: UNLIMITED },
        { "EnforcePartLimits", AS_LIST, .text = "ANY" },
        { "Epilog", AS_LIST, .text = config->prolog_epilog.epilog },
        { "FirstJobId", AS_INTEGER, .number = 1 },
        { "GresTypes", AS_LIST, .text = "gpu" },
        { "HealthCheckInterval", AS_INTEGER,
          .number = config->health_check ? config->health_check_interval_s : 0 },
        { "HealthCheckProgram", AS_TEXT, .text = config->health_check },
        { "JobAcctGatherFrequency", AS_LIST, .text = interval.text },
        { "JobAcctGatherType", AS_TEXT, .text = "jobacct_gather/linux" },
        { "JobRequeue", AS_FLAG },
        { "JobSubmitPlugins", AS_LIST, .text = config->submit_hook ? "lua" : NULL },
        { "KillWait", AS_INTEGER, .number = config->kill_grace_s },
        { "Licenses", AS_LIST, .text = licenses.data },
        { "MailProg", AS_TEXT, .text = config->mail_program },
        { "MaxArraySize", AS_INTEGER, .number = RANGES_MAX_COUNT },
        { "MaxJobCount", AS_INTEGER, .number = INT32_MAX },
        { "MaxJobId", AS_INTEGER, .number = INT32_MAX },
        { "MaxStepCount", AS_INTEGER, .number = MAX_STEPS },
        { "MaxTasksPerNode", AS_INTEGER, .number = MAX_STEP_PROCESSES_PER_NODE },
        { "MinJobAge", AS_INTEGER, .number = SLURM_LISTED_AFTER_END_S },
        { "MpiDefault", AS_TEXT, .text = config->pmix ? "pmix" : "pmi2" },
        { "PriorityDecayHalfLife", AS_TEXT, .text = half_life.text },
        { "PriorityType", AS_TEXT,
          .text = str_equal(config->order, "arrival") ? "priority/basic" : "priority/multifactor" },
        { "Prolog", AS_LIST, .text = config->prolog_epilog.prolog },
        { "SchedulerType", AS_TEXT, .text = config->backfill ? "sched/backfill" : "sched/builtin" },
        { "SelectType", AS_TEXT, .text = "select/cons_tres" },
        { "SelectTypeParameters", AS_LIST, .text = counted.text },
        { "SlurmdTimeout", AS_INTEGER, .number = config->node_timeout_s },
        { "TmpFS", AS_TEXT, .text = config->scratch },
    };
    if (showing->document) {
        put_settings(showing->document, keys, COUNT_OF(keys), host);
        return 0;
    }
    cli_say("Configuration data as of %s", slurm_format_moment(clock_wall_ms(), "").text);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        print_setting(&keys[i]);
    print_setting(&(struct key){ "SlurmctldHost[0]", AS_TEXT, .text = host });
    print_setting(&(struct key){ "SLURM_VERSION", AS_TEXT, .text = SLURM_RELEASE });
    return 0;
}

struct ping {
    const char *host;
    int64_t took_us;
};

static int fill_ping(struct document *document, void *context, struct error *err)
{
    const struct ping *ping = context;
    const struct key keys[] = {
        { "hostname", AS_TEXT, .text = ping->host },
        { "responding", AS_FLAG, .number = true },
        { "latency", AS_INTEGER, .number = ping->took_us },
        { "primary", AS_FLAG, .number = true },
        { "status", AS_TEXT, .text = "No error" },
    };
    document_open(document, "pings", '[');
    DOCUMENT_ADD(document, keys, NULL);
    document_close(document, ']');
    return 0;
}

int slurm_ping(const struct cli_args *args, struct api *api, const char *daemon, struct error *err)
{
    AUTO(json) json_t *about = NULL;
    int64_t began_ms = clock_steady_ms();
    TRY(api_get(api, "/cluster", &about, err));
    AUTO(free) char *host = slurm_controller_host(about);
    struct ping ping = { host, (clock_steady_ms() - began_ms) * 1000 };
    if (document_is_wanted(args))
        return document_print(args, api, fill_ping, &ping, err);
    cli_say("%s(primary) at %s is UP", daemon, host);
    return 0;
}
