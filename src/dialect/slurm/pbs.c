/* The #PBS and #BSUB lines that sbatch also reads. Each option stands for one of its own. */
#include "dialect/slurm/request.h"

static CLI_SETTER(set_variables)
{
    AUTO(free) char *list = xasprintf("ALL,%s", value);
    return slurm_set_option(target, "export", list, err);
}

static CLI_SETTER(set_mail)
{
    AUTO(buf) struct buf events = { 0 };
    TRY(slurm_set_option(target, "mail-type", "NONE", err));
    buf_printf(&events, "%s%s%s", strchr(value, 'b') ? ",BEGIN" : "",
               strchr(value, 'e') ? ",END" : "", strchr(value, 'a') ? ",FAIL" : "");
    return slurm_set_option(target, "mail-type", events.data, err);
}

static CLI_SETTER(set_attribute)
{
    if (str_after(value, "depend="))
        return slurm_set_option(target, "dependency", str_after(value, "depend="), err);
    slurm_warn(target, "#PBS -W %.80s is ignored: berth reads only depend", value);
    return 0;
}

static int set_resource(void *request, const char *text, struct error *err)
{
    static const char *const resources[][2] = {
        { "cput=", "time" },
        { "file=", "tmp" },
        { "gpus=", "gpus-per-node" },
        { "mem=", "mem" },
        { "mpiprocs=", "ntasks-per-node" },
        { "naccelerators=", "gpus-per-node" },
        { "ncpus=", "mincpus" },
        { "nice=", "nice" },
        { "nodes=", "nodes" },
        { "pcput=", "time" },
        { "pmem=", "mem-per-cpu" },
        { "ppn=", "ntasks-per-node" },
        { "proc=", "constraint" },
        { "select=", "nodes" },
        { "walltime=", "time" },
    };
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        if (str_after(text, resources[i][0]))
            return slurm_set_option(request, resources[i][1], str_after(text, resources[i][0]),
                                    err);
    slurm_warn(request, "#PBS -l %.80s is ignored: write it as an #SBATCH line", text);
    return 0;
}

/* "walltime=1:00:00,nodes=2:ppn=8" */
static CLI_SETTER(set_resources)
{
    AUTO(strv) struct strv entries = { 0 }, parts = { 0 };
    strv_split(&entries, value, ",");
    VEC_EACH(entry, &entries)
        strv_split(&parts, *entry,
                   str_after(*entry, "nodes=") || str_after(*entry, "select=") ? ":" : ",");
    VEC_EACH(part, &parts)
        TRY(set_resource(target, *part, err));
    /* In PBS Pro, a chunk's CPUs are divided among its processes. */
    const struct request *request = &((struct draft *)target)->request;
    if (strstr(value, "ncpus=") && strstr(value, "mpiprocs=") && request->processes_per_node &&
        request->cpus > request->processes_per_node)
        return draft_set_number(target, "cpus_per_process",
                                request->cpus / request->processes_per_node, err);
    return 0;
}

/* Slurm would read PBS's 1230, which is a time of day, as the 30th of December. */
static CLI_SETTER(set_start)
{
    if (!value[strspn(value, "0123456789.")])
        return fail(err, -ENOTSUP, "write it as #SBATCH --begin");
    return slurm_set_option(target, "begin", value, err);
}

/* Slurm takes it as --nice, though in PBS more is sooner. Only admins may go below 0. */
static CLI_SETTER(set_priority)
{
    if (*value == '-')
        return slurm_ignore(&(struct cli_option){ "-p", .data = "use #SBATCH --nice" }, target,
                            value, err);
    return slurm_set_option(target, "nice", value, err);
}

#define UNREAD SLURM_IGNORE("Slurm has nothing for this #PBS option")

static const struct cli_option options[] = {
    { "-A", 0, "ACCOUNT", .set = slurm_forward, .data = "account" },
    { "-a", 0, "TIME", .set = set_start },
    { "-d", 0, "FOLDER", .set = slurm_forward, .data = "chdir" },
    { "-e", 0, "FILE", .set = slurm_forward, .data = "error" },
    { "-h", .set = slurm_forward, .data = "hold" },
    { "-J", 0, "INDICES", .set = slurm_forward, .data = "array" },
    { "-l", 0, "RESOURCES", .set = set_resources },
    { "-M", 0, "ADDRESS", .set = slurm_forward, .data = "mail-user" },
    { "-m", 0, "EVENTS", .set = set_mail },
    { "-N", 0, "NAME", .set = slurm_forward, .data = "job-name" },
    { "-o", 0, "FILE", .set = slurm_forward, .data = "output" },
    { "-p", 0, "PRIORITY", .set = set_priority },
    { "-q", 0, "QUEUE", .set = slurm_forward, .data = "partition" },
    { "-t", 0, "INDICES", .set = slurm_forward, .data = "array" },
    { "-v", 0, "VARIABLES", .set = set_variables },
    { "-W", 0, "ATTRIBUTE", .set = set_attribute },
    { "-w", 0, "FOLDER", .set = slurm_forward, .data = "chdir" },
    { "-j", 0, "STREAMS", CLI_ACCEPT("both streams go to one file unless -e names another") },
    { "-V", CLI_ACCEPT("the environment is passed on") },
    { "-C", 0, "PREFIX", UNREAD },
    { "-I", UNREAD },
    { "-c", 0, "INTERVAL", UNREAD },
    { "-k", 0, "STREAMS", UNREAD },
    { "-r", 0, "y|n", UNREAD },
    { "-S", 0, "SHELL", UNREAD },
    { "-u", 0, "USERS", UNREAD },
    { "-z", UNREAD },
    { 0 },
};

/* "4", or a least and a most, as in "4,16", of which Slurm takes the most. */
static CLI_SETTER(set_slots)
{
    return slurm_set_option(target, "ntasks", str_after(strchrnul(value, ','), ",") ?: value, err);
}

static CLI_SETTER(set_memory_limit)
{
    AUTO(free) char *size = xasprintf("%s%s", value, value[strspn(value, "0123456789")] ? "" : "K");
    return slurm_set_option(target, "mem-per-cpu", size, err);
}

/* LSF writes HOURS:MINUTES. */
static CLI_SETTER(set_run_limit)
{
    bool has_hours = strchr(value, ':') && strchr(value, ':') == strrchr(value, ':');
    AUTO(free) char *limit = xasprintf("%s%s", value, has_hours ? ":00" : "");
    return slurm_set_option(target, "time", limit, err);
}

static const struct cli_option lsf_options[] = {
    { "-cwd", 0, "FOLDER", .set = slurm_forward, .data = "chdir" },
    { "-e", 0, "FILE", .set = slurm_forward, .data = "error" },
    { "-J", 0, "NAME", .set = slurm_forward, .data = "job-name" },
    { "-M", 0, "SIZE", .set = set_memory_limit },
    { "-m", 0, "HOSTS", .set = slurm_forward, .data = "nodelist" },
    { "-n", 0, "SLOTS", .set = set_slots },
    { "-o", 0, "FILE", .set = slurm_forward, .data = "output" },
    { "-q", 0, "QUEUE", .set = slurm_forward, .data = "partition" },
    { "-W", 0, "LIMIT", .set = set_run_limit },
    { "-x", .set = slurm_forward, .data = "exclusive" },
    { 0 },
};

/* Slurm refuses a script with any other #BSUB option. Here, none of its #BSUB lines count then. */
static int read_lsf(struct slurm_request *request, struct error *err)
{
    static const struct command lsf = { "sbatch", .options = { lsf_options },
                                        .single_dashes = true };
    AUTO(slurm_request) struct slurm_request trial = { 0 };
    if (draft_read_directives(&request->draft, "#BSUB", &lsf, &trial, err) >= 0)
        return draft_read_directives(&request->draft, "#BSUB", &lsf, request, err);
    slurm_warn(request, "the script's #BSUB lines are ignored: %s", err->message);
    return 0;
}

int slurm_request_read_pbs(struct slurm_request *request, struct error *err)
{
    static const struct command pbs = { "sbatch", .options = { options }, .single_dashes = true };
    int rc = draft_read_directives(&request->draft, "#PBS", &pbs, request, err);
    if (rc == 0)
        rc = read_lsf(request, err);
    return rc < 0 ? fail_hint(err, rc, "--ignore-pbs skips the script's #PBS lines") : 0;
}
