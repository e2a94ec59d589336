#include <inttypes.h>
#include <unistd.h>

#include "pmix/server.h"

static void add_count(void *list, const char *key, int64_t count)
{
    PMIx_Info_list_add(list, key, &(uint32_t){ count }, PMIX_UINT32);
}

static void add_rank(void *list, const char *key, int64_t rank)
{
    PMIx_Info_list_add(list, key, &(pmix_rank_t){ rank }, PMIX_PROC_RANK);
}

static void put_ranks(struct buf *out, const struct step *step, size_t position)
{
    for (int64_t local = 0; local < step->shares.items[position].processes; local++)
        buf_printf(out, "%s%" PRId64, local ? "," : "", step_rank(step, position, local));
}

static pmix_status_t add_maps(void *list, const struct step *step)
{
    AUTO(buf) struct buf nodes = { 0 }, ranks = { 0 };
    AUTO(free) char *node_map = NULL, *rank_map = NULL;
    for (size_t position = 0; position < step->shares.count; position++) {
        buf_separate(&nodes, ",");
        buf_puts(&nodes, step->shares.items[position].node);
        buf_separate(&ranks, ";");
        put_ranks(&ranks, step, position);
    }
    pmix_status_t status = PMIx_generate_regex(nodes.data, &node_map);
    if (status == PMIX_SUCCESS)
        status = PMIx_generate_ppn(ranks.data, &rank_map);
    if (status != PMIX_SUCCESS)
        return status;
    PMIx_Info_list_add(list, PMIX_NODE_MAP, node_map, PMIX_REGEX);
    PMIx_Info_list_add(list, PMIX_PROC_MAP, rank_map, PMIX_REGEX);
    return PMIX_SUCCESS;
}

static void add_step(void *list, const struct server *server)
{
    const struct step *step = &server->step;
    static const char *const sizes[] = { PMIX_UNIV_SIZE, PMIX_JOB_SIZE, PMIX_APP_SIZE,
                                         PMIX_MAX_PROCS };
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        add_count(list, sizes[i], step_processes(step));
    add_count(list, PMIX_NUM_NODES, (int64_t)step->shares.count);
    add_count(list, PMIX_JOB_NUM_APPS, 1);
    add_count(list, PMIX_APPNUM, 0);
    PMIx_Info_list_add(list, PMIX_JOBID,
                       format_label("%" PRId64 ".%" PRId64, step->job, step->number).text,
                       PMIX_STRING);
}

static void add_this_node(void *list, const struct server *server)
{
    const struct step *step = &server->step;
    AUTO(buf) struct buf peers = { 0 };
    put_ranks(&peers, step, server->position);
    PMIx_Info_list_add(list, PMIX_LOCAL_PEERS, peers.data, PMIX_STRING);
    add_count(list, PMIX_LOCAL_SIZE, step->shares.items[server->position].processes);
    add_count(list, PMIX_NODE_SIZE, step->shares.items[server->position].processes);
    add_rank(list, PMIX_LOCALLDR, step_rank(step, server->position, 0));
    PMIx_Info_list_add(list, PMIX_TMPDIR, server->folder, PMIX_STRING);
    PMIx_Info_list_add(list, PMIX_NSDIR, server->folder, PMIX_STRING);
    PMIx_Info_list_add(list, PMIX_TDIR_RMCLEAN, &(bool){ true }, PMIX_BOOL);
}

static void add_process(void *list, const struct step *step, size_t position, int64_t local)
{
    void *own = PMIx_Info_list_start();
    int64_t rank = step_rank(step, position, local);
    add_rank(own, PMIX_RANK, rank); /* it must come first */
    add_rank(own, PMIX_GLOBAL_RANK, rank);
    add_rank(own, PMIX_APP_RANK, rank);
    add_count(own, PMIX_APPNUM, 0);
    add_count(own, PMIX_NODEID, (int64_t)position);
    PMIx_Info_list_add(own, PMIX_LOCAL_RANK, &(uint16_t){ local }, PMIX_UINT16);
    PMIx_Info_list_add(own, PMIX_NODE_RANK, &(uint16_t){ local }, PMIX_UINT16);
    PMIx_Info_list_add(own, PMIX_HOSTNAME, step->shares.items[position].node, PMIX_STRING);
    pmix_data_array_t array = { 0 };
    PMIx_Info_list_convert(own, &array);
    PMIx_Info_list_add(list, PMIX_PROC_DATA, &array, PMIX_DATA_ARRAY);
    PMIx_Data_array_destruct(&array);
    PMIx_Info_list_release(own);
}

/* A call that is given no callback waits, and has its own way to say that all went well. */
static pmix_status_t settled(pmix_status_t status)
{
    return status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status;
}

pmix_status_t world_register(const struct server *server)
{
    const struct step *step = &server->step;
    int64_t here = step->shares.items[server->position].processes;
    void *list = PMIx_Info_list_start();
    add_step(list, server);
    add_this_node(list, server);
    pmix_status_t status = add_maps(list, step);
    for (size_t position = 0; position < step->shares.count; position++)
        for (int64_t local = 0; local < step->shares.items[position].processes; local++)
            add_process(list, step, position, local);
    pmix_data_array_t info = { 0 };
    PMIx_Info_list_convert(list, &info);
    PMIx_Info_list_release(list);
    if (status == PMIX_SUCCESS)
        status = settled(PMIx_server_register_nspace(server->namespace, (int)here, info.array,
                                                     info.size, NULL, NULL));
    PMIx_Data_array_destruct(&info);
    for (int64_t local = 0; local < here && status == PMIX_SUCCESS; local++) {
        pmix_proc_t process;
        PMIX_LOAD_PROCID(&process, server->namespace, step_rank(step, server->position, local));
        status =
            settled(PMIx_server_register_client(&process, getuid(), getgid(), NULL, NULL, NULL));
    }
    return status;
}
