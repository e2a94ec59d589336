/* A stand-in for a supervisor. Run in a node's spool with the name of an attempt, it prints what
 * job_gpus.h says of that, so that tests need neither cgroups nor a container to see it. */
#include <stdio.h>

#include "node/gpu/job_gpus.h"
#include "node/spool.h"

static struct launch launch;
static struct job_gpus *gpus;

static void put_variables(struct buf *out, const char *key, bool confined)
{
    AUTO(strv) struct strv env = { 0 };
    job_gpus_describe(gpus, &env, confined);
    json_put_list(out, key, &env);
}

int main(int argc, char **argv)
{
    struct error err = { "name an attempt" };
    if (argc != 2 || spool_read_launch(argv[1], &launch, &err) < 0 ||
        job_gpus_open(&launch, &gpus, &err) < 0) {
        error_print("job-gpus", &err);
        return 1;
    }
    AUTO(buf) struct buf out = { 0 };
    AUTO(strv) struct strv own = { 0 }, others = { 0 };
    job_gpus_files(gpus, &own, &others);
    struct gpu_reading reading = job_gpus_read(gpus);
    json_open(&out, NULL, '{');
    put_variables(&out, "confined", true);
    put_variables(&out, "unconfined", false);
    json_put_list(&out, "own", &own);
    json_put_list(&out, "others", &others);
    json_put_int(&out, "numa_node", job_gpus_numa_node(gpus, launch_share(&launch)));
    json_put_bool(&out, "nvidia", job_gpus_are_nvidia(gpus));
    json_put_int(&out, "card_bytes", job_gpus_memory_bytes(gpus));
    json_put_int(&out, "busy_percent", reading.busy_percent);
    json_put_int(&out, "memory_bytes", reading.memory_bytes);
    json_close(&out, '}');
    puts(out.data);
    return 0;
}
