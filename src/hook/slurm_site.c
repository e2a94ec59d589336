/* part_list and slurm.reservations. */
#include "hook/slurm.h"
#include "model/entitlement.h"

enum { PARTITION_UP = 3, PART_FLAG_DEFAULT = 1, RESERVE_FLAG_MAINT = 1 };

static void put_number(lua_State *lua, const char *name, int64_t number)
{
    lua_pushinteger(lua, number);
    lua_setfield(lua, -2, name);
}

static void put_member(lua_State *lua, const char *name, const json_t *object, const char *member)
{
    value_push(lua, json_object_get(object, member));
    lua_setfield(lua, -2, name);
}

/* With commas between; and nil if it is empty. */
static void put_list(lua_State *lua, const char *name, const struct strv *list)
{
    struct buf *text = sandbox_scratch(lua);
    strv_join(text, list, ",");
    lua_pushstring(lua, list->count ? buf_text(text) : NULL);
    lua_setfield(lua, -2, name);
}

static const struct {
    const char *name, *member;
    int64_t unit;
    uint64_t unset;
} partition_numbers[] = {
    { "default_time", "default_time_s", MINUTE_S, NO_VAL },
    { "max_time", "max_time_s", MINUTE_S, INFINITE },
    { "max_nodes", "max_nodes", 1, INFINITE },
    { "max_nodes_orig", "max_nodes", 1, INFINITE },
    { "priority_tier", "priority", 1, 1 },
    { "total_cpus", "cpus", 1 },
    { "total_nodes", "node_count", 1 },

    { "max_cpus_per_socket", .unset = INFINITE },
    { "max_mem_per_node" },
    { "max_oversubscribe", .unset = 1 },
    { "max_share", .unset = 1 },
    { "min_nodes" },
    { "min_nodes_orig" },
    { "priority_job_factor", .unset = 1 },
    { "state_up", .unset = PARTITION_UP },
};

static void put_queue_config(lua_State *lua, const struct queue_config *queue)
{
    put_list(lua, "allow_accounts", &queue->accounts);
    put_list(lua, "allow_groups", &queue->groups);
    put_list(lua, "allow_qos", &queue->levels);
    bool limits_cpus = queue->max_cpus_per_node > 0 && queue->max_cpus_per_node != UNLIMITED;
    put_number(lua, "max_cpus_per_node",
               limits_cpus ? queue->max_cpus_per_node : (int64_t)INFINITE);
    int64_t node_bytes = queue->defaults.memory_per_node_bytes;
    if (queue->defaults.memory_per_cpu_bytes)
        put_number(lua, "def_mem_per_cpu", queue->defaults.memory_per_cpu_bytes / MIB);
    else
        put_number(lua, "def_mem_per_node", node_bytes == UNLIMITED ? 0 : node_bytes / MIB);
}

static void push_partition(lua_State *lua, const json_t *queue)
{
    lua_createtable(lua, 0, 2 * COUNT_OF(partition_numbers));
    for (size_t i = 0; i < COUNT_OF(partition_numbers); i++) {
        const char *member = partition_numbers[i].member;
        int64_t value = member ? json_get_int(queue, member) : 0;
        int64_t unit = partition_numbers[i].unit, unset = (int64_t)partition_numbers[i].unset;
        put_number(lua, partition_numbers[i].name, value > 0 ? (value - 1) / unit + 1 : unset);
    }
    put_number(lua, "flag_default", json_get_bool(queue, "default"));
    put_number(lua, "flags", json_get_bool(queue, "default") ? PART_FLAG_DEFAULT : 0);
    put_member(lua, "nodes", queue, "nodes");
    put_member(lua, "name", queue, "name");
}

/* As in Slurm, it has only those that the job's owner may use. */
void slurm_push_partitions(lua_State *lua)
{
    const struct review *review = sandbox_data(lua);
    const struct hook_call *call = review->call;
    lua_newtable(lua);
    JSON_EACH(queue, call->queues) {
        const char *name = json_get_string(queue, "name") ?: "";
        const struct queue_config *config = config_find(review->hook->config, SECTION_QUEUE, name);
        if (config && !may_use_queue(config, (struct applicant){ call->user, call->groups }))
            continue;
        push_partition(lua, queue);
        if (config)
            put_queue_config(lua, config);
        lua_setfield(lua, -2, name);
    }
}

static void push_reservation(lua_State *lua, const json_t *reservation)
{
    int64_t start_s = json_get_int(reservation, "start_ms") / 1000,
            end_s = json_get_int(reservation, "end_ms") / 1000;
    lua_newtable(lua);
    put_number(lua, "start_time", start_s);
    put_number(lua, "end_time", end_s);
    put_number(lua, "duration", (end_s - start_s) / MINUTE_S);
    put_member(lua, "node_list", reservation, "nodes");
    put_number(lua, "node_cnt", json_get_int(reservation, "node_count"));
    lua_pushboolean(lua, true);
    lua_setfield(lua, -2, "full_nodes");
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "flags_set_node");
    struct buf *users = sandbox_scratch(lua);
    JSON_EACH(user, json_object_get(reservation, "users")) {
        buf_separate(users, ",");
        json_read_text(user, users);
    }
    put_number(lua, "flags", users->length ? 0 : RESERVE_FLAG_MAINT);
    lua_pushstring(lua, users->length ? buf_text(users) : NULL);
    lua_setfield(lua, -2, "users");
}

void slurm_push_reservations(lua_State *lua)
{
    const struct review *review = sandbox_data(lua);
    lua_newtable(lua);
    JSON_EACH(reservation, review->call->reservations) {
        push_reservation(lua, reservation);
        lua_setfield(lua, -2, json_get_string(reservation, "name") ?: "");
    }
}
