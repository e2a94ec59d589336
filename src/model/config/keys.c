/* The keys of each kind of section. */
#include "model/config.h"

#include "model/request.h"

/* clang-format off */
#define LIMIT .max = INT32_MAX, .nullable = true, .unlimited = true
#define AMOUNT_MEMBERS(suffix, field, whose)                                                       \
    { MEMBER("max_gpus" suffix, MILLI, field.gpus_milli),                                          \
      "GPUs held at once " whose ", as `8` or `8, a100:2`", LIMIT, .flags = TAKES_GPU_TYPES },     \
    { MEMBER("max_cpus" suffix, INT, field.cpus), "CPUs held at once " whose, LIMIT },             \
    { MEMBER("max_memory" suffix, SIZE, field.memory_bytes), "Memory held at once " whose,         \
      .max = 1024 * TIB, .nullable = true, .unlimited = true }
#define LIMIT_MEMBERS(suffix, field, whose)                                                        \
    AMOUNT_MEMBERS(suffix, field, whose),                                                          \
    { MEMBER("max_jobs" suffix, INT, field.jobs), "Jobs running at once " whose, LIMIT }
#define HOURS .max = INT64_C(1000000000000), .nullable = true, .unlimited = true
#define BUDGET_MEMBERS(suffix, field, whose)                                                       \
    LIMIT_MEMBERS(suffix, field, whose),                                                           \
    { MEMBER("max_submitted" suffix, INT, field.submitted),                                        \
      "Jobs waiting or running at once " whose, LIMIT },                                           \
    { MEMBER("gpu_hours" suffix, MILLI, field.gpu_hours_milli),                                    \
      "GPU hours used in each budget period " whose, HOURS },                                      \
    { MEMBER("cpu_hours" suffix, MILLI, field.cpu_hours_milli),                                    \
      "CPU hours used in each budget period " whose, HOURS }
#define PERIOD_MEMBER                                                                              \
    { MEMBER("budget_period", NAME, budget_period),                                                \
      "When budgets renew: each `day`, `week`, `month`, `quarter` or `year`, or `never`" }
#define DEFAULT_QOS_MEMBER                                                                         \
    { MEMBER("default_qos", SITE_NAME, default_qos), "The service level of jobs that name none" }
#define PARTY_MEMBERS(whose)                                                                       \
    BUDGET_MEMBERS("", limits, whose),                                                             \
    PERIOD_MEMBER,                                                                                 \
    AMOUNT_MEMBERS("_per_job", per_job, "by one job"),                                             \
    { MEMBER("max_time", DURATION, max_time_s), "The longest time limit", .min = 1,                \
      .max = MAX_TIME_LIMIT_S, .nullable = true, .unlimited = true },                              \
    { MEMBER("max_nodes", INT, max_nodes), "The most nodes for one job", .min = 1, LIMIT }
#define PRECEDENCE_MEMBERS(others)                                                                 \
    { MEMBER("priority", INT, precedence.priority), "Jobs with more go first",                     \
      .min = -MAX_PRIORITY, .max = MAX_PRIORITY },                                                 \
    { MEMBER("preempt", SITE_NAMES, precedence.preempts),                                          \
      "The " others " whose jobs are requeued to make room for its own", .max = 16 * KIB }
#define PROLOG_EPILOG_MEMBERS                                                                      \
    { MEMBER("prolog", TEXT, prolog_epilog.prolog),                                                \
      "A program to run before each job", .max = KIB },                                            \
    { MEMBER("epilog", TEXT, prolog_epilog.epilog),                                                \
      "A program to run after each job", .max = KIB },                                             \
    { MEMBER("prolog_user", TEXT, prolog_epilog.user),                                             \
      "Who runs those two; the job's owner if not set", .max = 256 },                              \
    { MEMBER("epilog_user", TEXT, prolog_epilog.epilog_user),                                      \
      "Who runs the epilog, if not the same; `(owner)` is the job's", .max = 256 },                \
    { MEMBER("prolog_dialect", NAME, prolog_epilog.dialect),                                       \
      "`gridengine` if those two were written for it" }
#define VALUES_MEMBER                                                                              \
    { MEMBER("values", TEXTS, values), "Its resources that are not consumed, as `disk=ssd`",       \
      .max = 16 * KIB }
#define DEFAULT_MEMBERS                                                                            \
    { MEMBER("default_memory_per_cpu", SIZE, defaults.memory_per_cpu_bytes),                       \
      "For jobs that name no memory", .min = MIB, .max = 16 * TIB },                               \
    { MEMBER("default_memory_per_node", SIZE, defaults.memory_per_node_bytes),                     \
      "The same on each node; `unlimited` is all that it has", .min = MIB, .max = 1024 * TIB,      \
      .unlimited = true },                                                                         \
    { MEMBER("default_memory_per_gpu", SIZE, defaults.memory_per_gpu_bytes),                       \
      "In place of those two, for jobs that have GPUs", .min = MIB, .max = 16 * TIB },             \
    { MEMBER("default_cpus_per_gpu", INT, defaults.cpus_per_gpu),                                  \
      "For jobs that have GPUs and name no CPUs", .min = 1, .max = MAX_CPUS }
#define IDLE_MEMBERS                                                                               \
    { MEMBER("gpu_idle_warning", DURATION, idle.warning_s),                                        \
      "Warn a job whose GPUs have been idle this long", .min = 1, .max = MAX_TIME_LIMIT_S },       \
    { MEMBER("gpu_idle_limit", DURATION, idle.limit_s),                                            \
      "End it after this long", .min = 1, .max = MAX_TIME_LIMIT_S }
#define SLEEP_AFTER_MEMBER                                                                         \
    { MEMBER("sleep_after", DURATION, sleep_after_s),                                              \
      "Put a session to sleep once it has been idle this long", .min = 1,                          \
      .max = MAX_TIME_LIMIT_S, .unlimited = true }
/* clang-format on */

#define RECORD struct cluster_config
static const struct member cluster_members[] = {
    { MEMBER("name", NAME, name), "The cluster's name" },
    { MEMBER("admins", TEXTS, admins), "Users with admin rights, beside the cluster's owner" },
    { MEMBER("allow_from", TEXTS, allow_from),
      "Networks from which nodes and clients may connect, as `10.0.0.0/8`; any if not set",
      .max = 16 * KIB },
    { MEMBER("confine", NAME, confine),
      "`auto` (with cgroups, where they can be had), `yes` or `no`" },
    DEFAULT_MEMBERS,
    { MEMBER("consumables", TEXTS, consumables), "What the whole cluster shares, as `matlab:4`" },
    { MEMBER("reserve_memory", FLAG, reserve_memory),
      "With `no`, a job that names no memory holds none, and has no limit" },
    { MEMBER("count_memory", FLAG, count_memory),
      "With `no`, a job's memory is only its limit, and no job waits for memory" },
    { MEMBER("whole_cores", FLAG, whole_cores),
      "Give jobs every thread of the cores that they use" },
    VALUES_MEMBER,
    { MEMBER("login_shells", NAMES, login_shells),
      "Shells that read their profiles when they run a job", .max = KIB },
    BUDGET_MEMBERS("_per_user", per_user, "by each user"),
    BUDGET_MEMBERS("_per_account", per_account, "by each account"),
    PERIOD_MEMBER,
    { MEMBER("gpu_prices", TEXTS, gpu_prices),
      "What an hour of each type takes from a budget, as `h100:3, t4:0.5`; 1 for other types" },
    { MEMBER("default_account", SITE_NAME, default_account),
      "The account of users who are in none" },
    DEFAULT_QOS_MEMBER,
    { MEMBER("order", NAME, order), "`fair` or `arrival`" },
    { MEMBER("backfill", FLAG, backfill), "Let a job pass those ahead if it does not delay them" },
    { MEMBER("half_life", DURATION, half_life_s), "After this long, past use counts half", .min = 1,
      .max = MAX_TIME_LIMIT_S },
    { MEMBER("gpu_weight", INT, gpu_weight), "A GPU counts as this many CPUs", .max = 10000 },
    { MEMBER("share_weight", MILLI, share_weight_milli), "How much past use counts in priority",
      .max = 1000000 },
    { MEMBER("size_weight", MILLI, size_weight_milli), "How much a job's size counts",
      .max = 1000000 },
    { MEMBER("age_weight", MILLI, age_weight_milli), "How much its wait counts", .max = 1000000 },
    { MEMBER("patience", DURATION, patience_s), "The longest wait after which a job goes first",
      .min = 1, .max = MAX_TIME_LIMIT_S },
    { MEMBER("kill_grace", DURATION, kill_grace_s), "From SIGTERM to SIGKILL when a job is stopped",
      .max = DAY_S },
    { MEMBER("preempt_grace", DURATION, preempt_grace_s), "The same, when it is preempted",
      .max = DAY_S },
    { MEMBER("pmix", FLAG, pmix), "Serve PMIx to every step that does not say otherwise" },
    { MEMBER("node_timeout", DURATION, node_timeout_s),
      "Jobs on a node that is silent this long show as lost", .min = 1, .max = 30 * DAY_S },
    { MEMBER("lease", DURATION, lease_s),
      "A job that may be retried is ended when its node is cut off this long", .min = 2,
      .max = 30 * DAY_S },
    { MEMBER("submit_hook", TEXT, submit_hook), "A Lua file that can refuse or rewrite jobs",
      .max = 4 * KIB },
    { MEMBER("submit_hook_files", TEXTS, submit_hook_files),
      "Files and folders that the hook reads, besides those that its text names", .max = 16 * KIB },
    PROLOG_EPILOG_MEMBERS,
    { MEMBER("health_check", TEXT, health_check),
      "A program that each node runs; while it fails, the node takes no jobs", .max = KIB },
    { MEMBER("health_check_interval", DURATION, health_check_interval_s), "How often", .min = 1,
      .max = 30 * DAY_S },
    { MEMBER("mail_program", TEXT, mail_program), "What sends the mail that jobs ask for",
      .max = KIB },
    { MEMBER("webhook", TEXT, webhook), "A URL that is told of each job that asks for notices",
      .max = 4 * KIB },
    { MEMBER("scratch", TEXT, scratch), "Where jobs get their private folders", .max = KIB },
    { MEMBER("file_domain", NAME, file_domain),
      "Nodes of one domain see the same files; each machine is its own if not set" },
    { MEMBER("mounts", TEXTS, mounts), "Folders that every container sees, as `/data, /ref:ro`",
      .max = 64 * KIB },
    { MEMBER("pam_service", NAME, pam_service),
      "Open a session of this PAM service around each job" },
    { MEMBER("max_processes_per_cpu", INT, max_processes_per_cpu),
      "Processes and threads that a confined job may have, for each of its CPUs", .min = 16,
      .max = 1000000 },
    { MEMBER("sample_interval", DURATION, sample_interval_s),
      "How often nodes measure jobs and look at GPUs", .min = 1, .max = HOUR_S },
    IDLE_MEMBERS,
    SLEEP_AFTER_MEMBER,
    { MEMBER("wake_within", DURATION, wake_within_s),
      "The longest time limit of a job that borrows from a sleeping one", .min = 1,
      .max = 30 * DAY_S },
    { MEMBER("sessions_per_gpu", INT, sessions_per_gpu),
      "How many sessions may take turns on one GPU", .min = 1, .max = 16 },
    { MEMBER("history_retention", DURATION, history_retention_s),
      "How long the record of a job is kept after its end", .min = 1, .max = MAX_TIME_LIMIT_S },
    { MEMBER("file_quota", SIZE, file_quota_bytes),
      "Each user's bundles, images and results on the controller", .max = 1024 * TIB },
    { MEMBER("file_retention", DURATION, file_retention_s),
      "How long those are kept after their last use", .min = 1, .max = MAX_TIME_LIMIT_S },
    { MEMBER("max_queue_memory", SIZE, max_queue_memory_bytes),
      "The most of the controller's memory that one user's jobs may take", .min = MIB, .max = TIB },
    { MEMBER("max_unpacked", SIZE, max_unpacked_bytes), "The most that a bundle may unpack to",
      .min = 1, .max = 1024 * TIB },
    { MEMBER("url", TEXT, url), "The portal's address, if people reach it by another", .max = 256 },
    { MEMBER("app_listen", TEXT, app_listen),
      "Where sessions are served, as HOST:PORT; the port after the portal's if not set",
      .max = 256 },
    { MEMBER("app_url", TEXT, app_url), "Their address, if people reach them by another",
      .max = 256 },
    { MEMBER("apps", TEXT, apps), "A folder of the site's own apps", .max = KIB },
    { MEMBER("site_name", TEXT, site_name), "What the portal calls the site", .max = 120 },
    { MEMBER("site_notice", TEXT, site_notice),
      "A notice on every page of the portal, and on its login page", .max = 2 * KIB },
    { MEMBER("shared_folders", TEXTS, shared_folders),
      "Folders that the portal's Files shows beside home, as `/data, /projects`", .max = 16 * KIB },
    { MEMBER("max_session_time", DURATION, max_session_time_s),
      "The longest that a session may last, extensions included", .min = 1,
      .max = MAX_TIME_LIMIT_S },
    { MEMBER("session_retention", DURATION, session_retention_s),
      "How long an ended session stays listed", .min = 1, .max = MAX_TIME_LIMIT_S },
    { MEMBER("oidc_issuer", TEXT, oidc.issuer), "The URL of an OpenID Connect provider",
      .max = 512 },
    { MEMBER("oidc_client_id", TEXT, oidc.client_id), "What that provider calls the cluster",
      .max = 512 },
    { MEMBER("oidc_title", TEXT, oidc.title), "What the login page calls the provider",
      .max = 200 },
    { MEMBER("oidc_scopes", TEXTS, oidc.scopes),
      "What to ask it for beside `openid`; `profile, email` if not set", .max = 4 * KIB },
    { MEMBER("oidc_user_claim", TEXT, oidc.user_claim),
      "The claim with a person's name; `preferred_username` if not set", .max = 256 },
    { MEMBER("oidc_trust_names", FLAG, oidc.trust_names),
      "Nobody can choose that claim for herself, so it may name her account" },
    { MEMBER("oidc_domain", TEXT, oidc.domain),
      "That claim must be an address in this domain, which is left off", .max = 256 },
    { MEMBER("oidc_guests", FLAG, oidc.guests), "Make accounts for people with no Unix login" },
    { MEMBER("oidc_passwords", FLAG, oidc.passwords),
      "Let everyone log in with a password too, whatever the provider says of her" },
    { MEMBER("oidc_groups_claim", TEXT, oidc.groups_claim),
      "The claim with her groups; `groups` if not set", .max = 256 },
    { MEMBER("oidc_groups", TEXTS, oidc.groups), "Only members of these groups may sign in",
      .max = 16 * KIB },
    { MEMBER("oidc_admin_groups", TEXTS, oidc.admin_groups), "Members of these sign in as admins",
      .max = 16 * KIB },
    { MEMBER("oidc_recheck", DURATION, oidc.recheck_s),
      "How often the provider is asked whether a login is still good; 5m if not set", .min = 1,
      .max = 30 * DAY_S },
    { MEMBER("oidc_login_time", DURATION, oidc.login_time_s),
      "How long a login lasts after the provider last said so; 12h if not set", .min = 1,
      .max = 365 * DAY_S },
    { 0 },
};
static const struct record_type cluster_type = { sizeof(RECORD), cluster_members };
#undef RECORD

#define RECORD struct node_config
static const struct member node_members[] = {
    { MEMBER("cpus", INT, cpus), "In place of the CPUs that it reports", .min = 1,
      .max = MAX_CPUS },
    { MEMBER("sockets", INT, sockets), "In place of the sockets that it reports", .min = 1,
      .max = MAX_CPUS },
    { MEMBER("threads_per_core", INT, threads_per_core), "How many of its CPUs share a core",
      .min = 1, .max = MAX_THREADS_PER_CORE },
    { MEMBER("memory", SIZE, memory_bytes), "In place of the memory that it reports", .min = MIB,
      .max = 1024 * TIB },
    { MEMBER("reserved_memory", SIZE, reserved_memory_bytes), "Memory that jobs do not get",
      .max = 1024 * TIB },
    { MEMBER("disk", SIZE, disk_bytes), "In place of the scratch space that it reports", .min = MIB,
      .max = 1024 * TIB },
    { MEMBER("gpus", TEXTS, gpus),
      "In place of the GPUs that it reports: `4`, `a100:4`, `a100:4:80G` or `0`" },
    { MEMBER("features", SITE_NAMES, features), "Labels that jobs can ask for" },
    { MEMBER("consumables", TEXTS, consumables), "What this node has of each, as `scratch:2`" },
    VALUES_MEMBER,
    { MEMBER("weight", INT, weight), "Nodes of lower weight are used first; 1 if not set",
      .max = UINT32_MAX, .nullable = true },
    { MEMBER("scratch", TEXT, scratch), "In place of the cluster's", .max = KIB },
    { MEMBER("file_domain", NAME, file_domain), "In place of the cluster's" },
    { MEMBER("mounts", TEXTS, mounts), "Beside the cluster's", .max = 64 * KIB },
    { MEMBER("attributes", TEXT, attributes),
      "Values for expressions, as `rack = 3; site = \"north\"`", .max = 8 * KIB },
    { MEMBER("hours", TEXT, hours), "When it takes jobs, as `mon-fri 18:00-08:00, sat-sun`",
      .max = KIB },
    { MEMBER("owner_away", DURATION, owner_away_s),
      "It takes jobs only once nobody has used it for this long", .max = MAX_TIME_LIMIT_S },
    { MEMBER("throwaway_ids", RANGES, throwaway_ids),
      "Unused user ids, as `200000-200999`: the node runs only bundles and images, under these" },
    { 0 },
};
static const struct record_type node_type = { sizeof(RECORD), node_members };
#undef RECORD

#define RECORD struct queue_config
static const struct member queue_members[] = {
    { MEMBER("nodes", HOSTS, nodes), "Its nodes; all if neither this nor `node_groups` is set" },
    { MEMBER("node_groups", SITE_NAMES, node_groups), "And those of these groups" },
    { MEMBER("sequence", INT, sequence), "Its place in line for a job that any queue may take",
      .max = INT32_MAX },
    { MEMBER("default", FLAG, is_default), "Takes jobs that name no queue; else the first does" },
    { MEMBER("groups", TEXTS, groups), "Only members of these Unix groups may use it" },
    { MEMBER("users", TEXTS, users), "And these users" },
    { MEMBER("accounts", SITE_NAMES, accounts),
      "It takes only jobs of these accounts, and of those within them", .max = 64 * KIB },
    { MEMBER("qos", SITE_NAMES, levels), "It takes only jobs of these service levels",
      .max = 16 * KIB },
    PRECEDENCE_MEMBERS("queues"),
    { MEMBER("default_time", DURATION, default_time_s),
      "For jobs that name no time; `max_time` if not set", .min = 1, .max = MAX_TIME_LIMIT_S },
    { MEMBER("max_time", DURATION, max_time_s), "The longest time limit", .min = 1,
      .max = MAX_TIME_LIMIT_S, .nullable = true, .unlimited = true },
    DEFAULT_MEMBERS,
    { MEMBER("max_nodes", INT, max_nodes), "The most nodes for one job", .min = 1, LIMIT },
    { MEMBER("max_cpus_per_node", INT, max_cpus_per_node),
      "CPUs that its jobs hold at once on one node", LIMIT },
    { MEMBER("slots", INT, slots),
      "Processes that its jobs run at once on one node; a plain job is one", LIMIT },
    { MEMBER("node_slots", TEXTS, node_slots), "Nodes that have another number, as `big:64`",
      .max = 64 * KIB },
    { MEMBER("parallel", SITE_NAMES, parallel),
      "The [parallel] layouts that it takes; all if not set" },
    { MEMBER("shell", TEXT, shell), "For jobs that ask for a shell and name none", .max = KIB },
    { MEMBER("ignore_shebang", FLAG, ignore_shebang),
      "That shell reads even scripts that have #!" },
    VALUES_MEMBER,
    LIMIT_MEMBERS("", total, "in this queue"),
    LIMIT_MEMBERS("_per_user", per_user, "by each user in this queue"),
    LIMIT_MEMBERS("_per_account", per_account, "by each account in this queue"),
    AMOUNT_MEMBERS("_per_job", per_job, "by one job"),
    IDLE_MEMBERS,
    SLEEP_AFTER_MEMBER,
    PROLOG_EPILOG_MEMBERS,
    { 0 },
};
static const struct record_type queue_type = { sizeof(RECORD), queue_members };
#undef RECORD

#define RECORD struct party_config
static const struct member user_members[] = {
    { MEMBER("account", SITE_NAME, account), "The account of jobs that name none" },
    { MEMBER("shares", INT, shares), "The user's part of the account or cluster; 1 if not set",
      .min = 1, .max = INT32_MAX },
    DEFAULT_QOS_MEMBER,
    PARTY_MEMBERS("by this user"),
    { 0 },
};
static const struct record_type user_type = { sizeof(RECORD), user_members };

static const struct member account_members[] = {
    { MEMBER("parent", SITE_NAME, parent_name), "The account that it is a part of" },
    { MEMBER("users", TEXTS, users),
      "Its members, for whom it is the default, as `ana, @vision` with @ for a Unix group" },
    { MEMBER("shares", INT, shares), "Its part of its parent or the cluster; 1 if not set",
      .min = 1, .max = INT32_MAX },
    DEFAULT_QOS_MEMBER,
    PARTY_MEMBERS("by this account"),
    BUDGET_MEMBERS("_per_user", per_user, "by each user in this account"),
    { 0 },
};
static const struct record_type account_type = { sizeof(RECORD), account_members };

static const struct member qos_members[] = {
    PRECEDENCE_MEMBERS("levels"),
    { MEMBER("users", TEXTS, users),
      "Who may use it, as `ana, @staff`; anyone if neither this nor `accounts` is set" },
    { MEMBER("accounts", SITE_NAMES, accounts),
      "And jobs of these accounts, and of those within them", .max = 64 * KIB },
    { MEMBER("except_users", TEXTS, except_users), "But not these users" },
    { MEMBER("except_accounts", SITE_NAMES, except_accounts),
      "And not jobs of these accounts, unless an inner account or the user is listed",
      .max = 64 * KIB },
    { MEMBER("price", MILLI, price_milli),
      "What an hour at this level takes from a budget; 1 if not set", .max = 1000000,
      .nullable = true },
    PARTY_MEMBERS("at this level"),
    BUDGET_MEMBERS("_per_user", per_user, "by each user at this level"),
    BUDGET_MEMBERS("_per_account", per_account, "by each account at this level"),
    { 0 },
};
static const struct record_type qos_type = { sizeof(RECORD), qos_members };

static const struct member limit_members[] = {
    { MEMBER("users", TEXTS, users), "It counts only these users' jobs; everyone's if not set" },
    { MEMBER("except_users", TEXTS, except_users), "And not these users'" },
    { MEMBER("accounts", SITE_NAMES, accounts), "And only jobs of these accounts, or within them",
      .max = 64 * KIB },
    { MEMBER("queues", SITE_NAMES, queues), "And only jobs in these queues", .max = 16 * KIB },
    LIMIT_MEMBERS("", limits, "by those jobs together"),
    LIMIT_MEMBERS("_per_user", per_user, "by those of each user"),
    LIMIT_MEMBERS("_per_account", per_account, "by those of each account"),
    { 0 },
};
static const struct record_type limit_type = { sizeof(RECORD), limit_members };
#undef RECORD

#define RECORD struct environment_config
static const struct member environment_members[] = {
    { MEMBER("title", TEXT, title), "What the launch form calls it; its name if not set",
      .max = 200 },
    { MEMBER("image", TEXT, image), "The image that it runs in; the node's own software if not set",
      .max = KIB },
    { MEMBER("setup", TEXT, setup), "A line of shell to run first, as `module load jupyter`",
      .max = 4 * KIB },
    { MEMBER("apps", NAMES, apps), "The apps that it is offered for; all if not set" },
    { MEMBER("queues", SITE_NAMES, queues),
      "The queues that its sessions may use; all if not set" },
    { 0 },
};
static const struct record_type environment_type = { sizeof(RECORD), environment_members };
#undef RECORD

#define RECORD struct node_group_config
static const struct member node_group_members[] = {
    { MEMBER("nodes", HOSTS, nodes), "Its nodes" },
    { MEMBER("node_groups", SITE_NAMES, node_groups), "And those of these groups" },
    { 0 },
};
static const struct record_type node_group_type = { sizeof(RECORD), node_group_members };
#undef RECORD

#define RECORD struct resource_config
static const struct member resource_members[] = {
    { MEMBER("alias", SITE_NAME, alias), "A shorter name" },
    { MEMBER("type", NAME, type),
      "`count` (if not set), `number`, `size`, `time`, `flag`, `text`, `caseless` or `host`" },
    { MEMBER("compare", TEXT, compare),
      "How a request must stand to what is there: `<=`, `==` and so on; `excl` takes whole nodes",
      .max = 4 },
    { MEMBER("requests", NAME, requests), "`allowed` (if not set), `required` or `refused`" },
    { MEMBER("consumed", NAME, consumed),
      "`no` (if not set), or once for each `job` or `process`" },
    { MEMBER("usual", TEXT, usual), "What a job that does not ask for it consumes", .max = 64 },
    { 0 },
};
static const struct record_type resource_type = { sizeof(RECORD), resource_members };
#undef RECORD

#define RECORD struct parallel_config
static const struct member parallel_members[] = {
    { MEMBER("one_node", FLAG, one_node), "Keep a job on one node" },
    { MEMBER("processes_per_node", INT, processes_per_node), "This many on each node", .min = 1,
      .max = 100000 },
    { MEMBER("max_processes", INT, max_processes), "The most for one job", .min = 1,
      .max = INT32_MAX },
    { 0 },
};
static const struct record_type parallel_type = { sizeof(RECORD), parallel_members };
#undef RECORD

#define RECORD struct provider_config
static const struct member provider_members[] = {
    { MEMBER("scheduler", NAME, scheduler), "`slurm`, `gridengine` or `htcondor`; required" },
    { MEMBER("cpus", INT, cpus), "What each pilot asks for; required", .min = 1, .max = 4096 },
    { MEMBER("memory", SIZE, memory_bytes), "Likewise", .min = MIB, .max = 1024 * TIB },
    { MEMBER("gpus", TEXTS, gpus), "And its GPUs, as `4`, `a100:4` or `a100:4:80G`" },
    { MEMBER("time", DURATION, time_s), "Its time limit; required", .min = 10, .max = 365 * DAY_S },
    { MEMBER("max_nodes", INT, max_nodes), "The most pilots at once, queued or running; required",
      .max = MAX_PILOTS, .nullable = true },
    { MEMBER("idle_time", DURATION, idle_time_s),
      "A pilot that has not been needed for this long leaves; 1m if not set", .min = 1,
      .max = DAY_S },
    { MEMBER("default_time", DURATION, default_time_s),
      "The limit on a pilot of a job that has none; half of `time` if not set", .min = 1,
      .max = 365 * DAY_S },
    { MEMBER("options", TEXT, options), "More for the submit command, as `--account=p12`",
      .max = 4 * KIB },
    { MEMBER("runtimes", NAMES, runtimes), "What its nodes run images with, as `apptainer`",
      .max = 256 },
    { MEMBER("user", TEXT, user), "Whose pilots they are; the cluster's owner's if not set",
      .max = 256 },
    { MEMBER("submit_node", NAME, submit_node),
      "The access node that submits them; the controller's machine if not set" },
    { MEMBER("setup", TEXT, setup),
      "A line of shell to run before the scheduler's commands, and in each pilot", .max = 4 * KIB },
    { MEMBER("parallel", NAME, parallel),
      "Grid Engine's parallel environment for several CPUs of one host; `smp` if not set" },
    { MEMBER("folder", TEXT, folder),
      "For pilots' files, where its nodes see them; `~/.berth-pilots` if not set", .max = KIB },
    { MEMBER("address", TEXT, address),
      "The controller as its nodes reach it, as HOST:PORT; each that it listens on if not set",
      .max = 256 },
    { 0 },
};
static const struct record_type provider_type = { sizeof(RECORD), provider_members };

static const struct {
    const char *name;
    const struct record_type *type;
} kinds[] = {
    [SECTION_NODE] = { "node", &node_type },
    [SECTION_QUEUE] = { "queue", &queue_type },
    [SECTION_USER] = { "user", &user_type },
    [SECTION_ACCOUNT] = { "account", &account_type },
    [SECTION_ENVIRONMENT] = { "environment", &environment_type },
    [SECTION_NODE_GROUP] = { "node_group", &node_group_type },
    [SECTION_RESOURCE] = { "resource", &resource_type },
    [SECTION_PARALLEL] = { "parallel", &parallel_type },
    [SECTION_PROVIDER] = { "provider", &provider_type },
    [SECTION_QOS] = { "qos", &qos_type },
    [SECTION_LIMIT] = { "limit", &limit_type },
    [SECTION_CLUSTER] = { "cluster", &cluster_type },
};

const char *config_section_name(enum section_kind kind)
{
    return kinds[kind].name;
}

const struct record_type *config_section_type(enum section_kind kind)
{
    return kinds[kind].type;
}
