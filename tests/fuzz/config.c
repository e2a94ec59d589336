/* A configuration, the edits that commands make to one, and the simulator's workload logs. */
#include "base/ini.h"
#include "fuzz.h"
#include "sched/swf.h"

static struct error err;

static void try_edits(const char *input)
{
    AUTO(buf) struct buf text = { 0 };
    AUTO(config) struct config *config = NULL;
    buf_puts(&text, input);
    ini_set(&text, "node", "n2", "weight", "7");
    ini_set(&text, "queue", "main", "max_time", NULL);
    if (config_parse(buf_text(&text), "edited", &config, &err) == 0)
        assert(((const struct node_config *)config_find(config, SECTION_NODE, "n2"))->weight == 7);
    ini_remove(&text, "node", "n1");
}

void fuzz(const char *input, size_t length)
{
    AUTO(workload) struct workload workload = { 0 };
    struct config *config;
    swf_parse(input, "log", 64, &workload, &err);
    if (config_parse(input, "berth.conf", &config, &err) < 0)
        return;
    AUTO(cluster) struct cluster *cluster = cluster_new(config);
    cluster_refresh(cluster);
    try_edits(input);
}
