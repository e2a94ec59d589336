#include "node/linux/supervisor/sleep/quiet.h"

#include "base/clock.h"
#include "node/linux/cgroup/cgroup.h"
#include "node/linux/supervisor/proc.h"
#include "node/linux/supervisor/sleep/job_processes.h"

/* Of one CPU. A notebook's server takes about 1% to answer a tab that polls it. */
static const int64_t most_cpu_percent = 3;
/* Without a cgroup, CPU time is counted in ticks, of which a few may fall into any interval. */
static const int64_t cpu_slack_ms = 20;
/* A download takes hardly any CPU time, and its connection would not outlast a sleep. */
static const int64_t most_written_bytes_a_second = 32 * KIB;

/* It includes what their children wrote, once they have been waited for. */
static int64_t count_written_bytes(const struct supervisor *self)
{
    AUTO(vec) pid_list pids = { 0 };
    job_processes_list(self, &pids);
    int64_t bytes = 0;
    VEC_EACH(pid, &pids) {
        AUTO(buf) struct buf counters = { 0 };
        proc_read(format_label("%d", *pid).text, "io", &counters);
        bytes += MAX(cgroup_field(buf_text(&counters), "wchar:"), 0);
    }
    return bytes;
}

bool quiet_judge(struct quiet *last, const struct supervisor *self, int64_t cpu_ms,
                 int64_t gpu_percent)
{
    struct quiet before = *last;
    *last = (struct quiet){ clock_steady_ms(), cpu_ms, count_written_bytes(self) };
    int64_t interval_ms = last->sampled_ms - before.sampled_ms;
    bool gpus_are_idle = gpu_percent == 0 || !launch_share(&self->launch)->gpus.count;
    return before.sampled_ms && gpus_are_idle &&
           cpu_ms - before.cpu_ms <= interval_ms * most_cpu_percent / 100 + cpu_slack_ms &&
           last->written_bytes - before.written_bytes <=
               interval_ms * most_written_bytes_a_second / 1000;
}
