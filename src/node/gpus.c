#include "node/agent.h"
void gpus_probe(gpu_list *gpus);
void gpus_open(struct agent *agent)
{
    if (!agent->hardware.rehearsed)
        gpus_probe(&agent->hardware.gpus);
}
void gpus_set_interval(struct agent *agent, int64_t interval_s)
{
}
void gpus_close(struct agent *agent)
{
}
