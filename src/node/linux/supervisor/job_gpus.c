#include "node/linux/supervisor/job_gpus.h"

struct job_gpus {
    const struct launch *launch;
};
static void describe_gpus(struct strv *env, const struct launch *launch)
{
    AUTO(buf) struct buf indices = { 0 };
    VEC_EACH(gpu, &launch->attempt.shares.items[0].gpus) {
        buf_separate(&indices, ",");
        buf_put_int(&indices, gpu->index);
    }
    env_unset(env, "CUDA_VISIBLE_DEVICES");
    /* Where there are cards, CUDA would read the lack of the variable as leave to use them all. */
    if (launch->node_has_gpus)
        env_set(env, "CUDA_VISIBLE_DEVICES", "%s", buf_text(&indices));
    /* Its own order puts the fastest card first. */
    if (indices.length)
        env_set(env, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
}

int job_gpus_open(const struct launch *launch, struct job_gpus **ret, struct error *err)
{
    *ret = NEW(struct job_gpus);
    (*ret)->launch = launch;
    return 0;
}
void job_gpus_describe(const struct job_gpus *gpus, struct strv *env, bool confined)
{
    describe_gpus(env, gpus->launch);
}
void job_gpus_files(const struct job_gpus *gpus, struct strv *own, struct strv *others)
{
}
int64_t job_gpus_numa_node(const struct job_gpus *gpus)
{
    return NONE;
}
bool job_gpus_are_nvidia(const struct job_gpus *gpus)
{
    return false;
}
struct gpu_reading job_gpus_read(const struct job_gpus *gpus)
{
    return (struct gpu_reading){ NONE, NONE };
}
