#include "node/host.h"

#include <malloc.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/system.h"
#include "model/hardware/abilities.h"
#include "node/linux/binding.h"
#include "node/linux/cgroup/confinement.h"
#include "node/linux/cgroup/cores.h"
#include "node/linux/logind.h"
#include "node/linux/scratch/guard.h"
#include "node/linux/scratch/survey.h"
#include "node/linux/scratch/watch.h"
#include "node/linux/sleep_relay.h"
#include "node/spool.h"

struct host {
    char *tag; /* NULL unless the machine is the node's to arrange */
    struct scratch_watch *scratch;
    struct scratch_survey *survey;
    struct scratch_guard *guard;
    struct sleep_relay *sleep_relay;
};

/* Of the CPUs that this process may use. It is not part of hardware_probe(), which programs without
 * hwloc call too. */
static void probe_topology(struct hardware *hardware)
{
    cpu_set_t affinity[8]; /* room for 8,192 */
    if (sched_getaffinity(0, sizeof affinity, affinity) < 0)
        return;
    struct ranges any = { &(struct run){ 0, 8191, 1 }, 1 };
    AUTO(vec) topology all = { 0 }, usable = { 0 };

    cores_probe(&all, &any);
    VEC_EACH(cpu, &all)
        if (CPU_ISSET_S(cpu->id, sizeof affinity, affinity))
            VEC_PUSH(&usable, *cpu);
    cores_count(&usable, &hardware->sockets, &hardware->threads_per_core);
    AUTO(buf) struct buf text = { 0 };
    cores_format(&text, &usable);
    spool_replace(TOPOLOGY_FILE, "", buf_text(&text));
}

/* The program may have been left out of the build, or lack its library here. */
static bool can_serve_pmix(void)
{
    AUTO(free) char *path = system_installed_path(PMIX_PROGRAM);
    pid_t pid;
    int status;
    return posix_spawn(&pid, path, NULL, NULL, (char *[]){ path, NULL }, (char *[]){ NULL }) == 0 &&
           waitpid(pid, &status, 0) == pid && status == 0;
}

void host_open(struct agent *agent)
{
    /* A stream that is relayed takes and frees blocks of 256 KiB. By default glibc would give each
     * back to the kernel, and fault the next one in again. */
    mallopt(M_MMAP_THRESHOLD, MIB);
    mallopt(M_TRIM_THRESHOLD, 2 * MIB);
    struct host *host = agent->host = NEW(struct host);
    probe_topology(&agent->hardware);
    struct error err;
    host->sleep_relay = sleep_relay_new(agent, &err);
    struct strv *abilities = &agent->hardware.abilities;
    ADD_WORDS(abilities, ABILITY_PARALLEL, ABILITY_IMAGE_OPTIONS, ABILITY_TRANSFER_RULES,
              ABILITY_ONE_LOG, ABILITY_BINDING, ABILITY_STEP_IMAGE, ABILITY_WAITING_FOR_CHILDREN,
              ABILITY_RANK_USE);
    if (host->sleep_relay)
        strv_add(abilities, ABILITY_SLEEP);
    else
        log_line("jobs cannot sleep: %s", err.message);
    if (can_serve_pmix())
        strv_add(abilities, ABILITY_PMIX);
    if (agent->pilot || agent->hardware.rehearsed)
        return;
    host->tag = confinement_node_tag(agent->name);
    confinement_leave_login();
    if (logind_keep_ipc(host->tag, &err) < 0)
        log_line("jobs may lose their shared memory when their owner logs out: %s", err.message);
}

static void stop_watching(struct host *host)
{
    scratch_watch_free(host->scratch);
    scratch_survey_free(host->survey);
    scratch_guard_free(host->guard);
}

void host_watch_scratch(struct agent *agent, const char *chosen, int64_t retention_s)
{
    struct host *host = agent->host;
    if (!scratch_watch_is_of(host->scratch, chosen)) {
        stop_watching(host);
        host->scratch = scratch_watch_new(agent, chosen);
        host->survey = scratch_survey_new(agent, chosen);
        host->guard = scratch_guard_new(agent, chosen);
    }
    scratch_survey_set_retention(host->survey, retention_s);
}

void host_note_launch(struct agent *agent)
{
    if (agent->host->guard)
        scratch_guard_wake(agent->host->guard);
}

void host_close(struct agent *agent)
{
    AUTO(free) struct host *host = TAKE(agent->host);
    if (!host)
        return;
    stop_watching(host);
    sleep_relay_free(host->sleep_relay);
    if (host->tag && !confinement_has_running_attempt())
        logind_restore(host->tag);
    free(host->tag);
}
