#include "dialect/gridengine/host_values.h"

#include <inttypes.h>

#include "dialect/gridengine/values.h"

static char *load_value(const struct node_view *node, const struct node_readings *now,
                        const char *name)
{
    const char *each = str_after(name, "np_"), *average = each ?: name;
    int64_t milli = NONE;
    if (str_equal(average, "load_short"))
        milli = now->load_milli;
    else if (str_equal(average, "load_avg") || str_equal(average, "load_medium"))
        milli = now->load_5m_milli;
    else if (str_equal(average, "load_long"))
        milli = now->load_15m_milli;
    double cpus = each ? (double)MAX(node->cpus, 1) : 1;
    return milli == NONE ? NULL : xasprintf("%.6f", (double)milli / 1000 / cpus);
}

/* Free memory is what no job holds, since that is what a job could be given. */
static char *memory_value(const struct node_view *node, const struct node_readings *now,
                          const char *name, bool idle)
{
    int64_t free_bytes = idle ? node->memory_bytes : node_view_room(node).memory_bytes;
    if (ge_matches("mem_total|virtual_total", name, false))
        return xstrdup(ge_format_megabytes(node->memory_bytes / MIB).text);
    if (ge_matches("mem_free|virtual_free", name, false))
        return xstrdup(ge_format_megabytes(free_bytes / MIB).text);
    int64_t bytes = NONE;
    if (str_equal(name, "mem_used"))
        bytes = now->memory_used_bytes;
    else if (str_equal(name, "virtual_used"))
        bytes = now->memory_used_bytes + MAX(now->swap_used_bytes, 0);
    else if (str_equal(name, "swap_total"))
        bytes = now->swap_bytes;
    else if (str_equal(name, "swap_used"))
        bytes = now->swap_used_bytes;
    else if (str_equal(name, "swap_free") && now->swap_bytes != NONE)
        bytes = MAX(now->swap_bytes - now->swap_used_bytes, 0);
    return bytes == NONE ? NULL : xstrdup(ge_format_bytes((double)bytes, 3).text);
}

char *ge_host_value(const struct node_view *node, const char *name, bool idle)
{
    if (str_equal(name, "hostname"))
        return xstrdup(node->name);
    if (str_equal(name, "arch"))
        return node->arch ? xstrdup(ge_arch(node->arch).text) : NULL;
    if (ge_matches("num_proc|m_thread", name, false))
        return xasprintf("%" PRId64, node->cpus);
    if (str_equal(name, "m_socket"))
        return xasprintf("%" PRId64, node->sockets);
    if (str_equal(name, "m_core"))
        return xasprintf("%" PRId64, node->sockets * node->cores_per_socket);
    struct node_readings now = node_view_readings(node);
    if (idle)
        now = (struct node_readings){ .swap_bytes = now.swap_bytes };
    /* The share of its CPUs that is busy, in per cent. */
    if (str_equal(name, "cpu"))
        return xasprintf("%.6f",
                         MIN((double)now.load_milli / 10 / (double)MAX(node->cpus, 1), 100));
    return load_value(node, &now, name) ?: memory_value(node, &now, name, idle);
}
