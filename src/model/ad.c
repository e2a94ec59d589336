#include "model/ad.h"

#include <ctype.h>

#include "base/text.h"
#include "base/wording/expressions.h"
#include "model/attributes.h"
#include "model/machine.h"

enum node_attribute {
    NAME,
    MACHINE,
    ARCH,
    SYSTEM,
    CPUS,
    MEMORY,
    DISK,
    SOCKETS,
    CORES_PER_SOCKET,
    GPUS,
    GPU_TYPE,
    GPU_NAME,
    GPU_MEMORY,
    FEATURES,
    RUNTIMES,
    WEIGHT
};

static const char *const attributes[] = {
    [NAME] = "Name",
    [MACHINE] = "Machine",
    [ARCH] = "Arch",
    [SYSTEM] = "OpSys",
    [CPUS] = "Cpus",
    [MEMORY] = "Memory",
    [GPUS] = "Gpus",
    [GPU_TYPE] = "GpuType",
    [GPU_MEMORY] = "GpuMemory",
    [FEATURES] = "Features",
    [WEIGHT] = "Weight",
    [GPU_NAME] = "GpuName",
    [RUNTIMES] = "Runtimes",
    [DISK] = "Disk",
    [SOCKETS] = "Sockets",
    [CORES_PER_SOCKET] = "CoresPerSocket",
};

static void answer_text(struct expr_answer *answer, const char *text)
{
    if (text)
        expr_answer_string(answer, text);
}

static void answer_gpu_memory(struct expr_answer *answer, const struct node *node)
{
    int64_t least_bytes = UNLIMITED;
    VEC_EACH(gpu, &node->gpus)
        least_bytes = MIN(least_bytes, gpu->memory_bytes);
    if (node->gpus.count && least_bytes)
        expr_answer_int(answer, least_bytes / MIB);
}

static void node_lookup(const void *object, const char *name, struct expr_answer *answer)
{
    const struct node *node = object;
    const char *own = attributes_get(&node->attributes, name);
    if (own)
        return expr_answer_source(answer, own);
    size_t attribute = 0;
    while (attribute < COUNT_OF(attributes) && !str_equal_nocase(attributes[attribute], name))
        attribute++;
    switch (attribute) {
    case NAME:
    case MACHINE:
        return answer_text(answer, node->name);
    case ARCH:
        return answer_text(answer, node->hardware.arch);
    case SYSTEM:
        return answer_text(answer, node->hardware.system);
    case CPUS:
        return expr_answer_int(answer, node->cpus);
    case SOCKETS:
        return expr_answer_int(answer, node->sockets);
    case CORES_PER_SOCKET:
        return expr_answer_int(answer, node->cpus / (node->sockets * node->threads_per_core));
    case MEMORY:
        return expr_answer_int(answer, node->memory_bytes / MIB);
    case DISK:
        if (node->disk_bytes)
            expr_answer_int(answer, node->disk_bytes / KIB);
        return;
    case GPUS:
        return expr_answer_int(answer, (int64_t)node->gpus.count);
    case GPU_TYPE:
        return answer_text(answer, node->gpus.count ? node->gpus.items[0].type : NULL);
    case GPU_NAME:
        return answer_text(answer, node->gpus.count ? node->gpus.items[0].name : NULL);
    case GPU_MEMORY:
        return answer_gpu_memory(answer, node);
    case FEATURES:
        return expr_answer_strings(answer, &node->config->features);
    case RUNTIMES:
        return expr_answer_strings(answer, &node->hardware.runtimes);
    case WEIGHT:
        return expr_answer_int(answer, node->weight);
    default:
        if (strv_contains_nocase(node->all_features, name))
            expr_answer_bool(answer, strv_contains_nocase(&node->config->features, name));
        else
            expr_answer_source(answer, attributes_get(&node->detected, name));
    }
}

struct expr_ad node_ad(const struct node *node)
{
    return (struct expr_ad){ node_lookup, node };
}

static void list_value(const struct node *node, const char *name, struct strv *list)
{
    AUTO(expr) struct expr *expr = NULL;
    AUTO(buf) struct buf value = { 0 };
    struct expr_ad ad = node_ad(node);
    /* Not every feature has a name that an expression can use. */
    if (strpbrk(name, ".-") || expr_parse(name, &expr, &(struct error){ 0 }) < 0)
        return;
    expr_print(&value, expr, &(struct expr_scope){ .my = &ad });
    if (!str_equal(value.data, "undefined") && !attributes_get(list, name))
        attributes_set(list, name, value.data);
}

void node_list_attributes(const struct node *node, struct strv *list)
{
    strv_add_all(list, node->attributes.items, node->attributes.count);
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        list_value(node, attributes[i], list);
    VEC_EACH(feature, &node->config->features)
        list_value(node, *feature, list);
    VEC_EACH(entry, &node->detected) {
        AUTO(free) char *name = attribute_name(*entry);
        if (!attributes_get(list, name))
            strv_add(list, *entry);
    }
}

static const struct member *job_member(const char *name)
{
    for (const struct member *member = job_view_type.members; member->name; member++)
        if (str_equal_nocase(member->name, name))
            return member;
    return NULL;
}

static void job_lookup(const void *object, const char *name, struct expr_answer *answer)
{
    const struct member *member = job_member(name);
    if (!member)
        return;
    const void *value = (const char *)object + member->offset;
    if (member->nullable && *(const int64_t *)value == NONE)
        return;
    switch (member->type) {
    case MEMBER_FLAG:
        return expr_answer_bool(answer, *(const bool *)value);
    case MEMBER_INT ... MEMBER_DURATION:
        return expr_answer_int(answer, *(const int64_t *)value);
    case MEMBER_MILLI:
        return expr_answer_real(answer, (double)*(const int64_t *)value / 1000);
    case MEMBER_TEXT ... MEMBER_OBJECT:
        return answer_text(answer, *(char *const *)value);
    case MEMBER_TEXTS ... MEMBER_NAMES:
        return expr_answer_strings(answer, value);
    default:
        return;
    }
}

struct expr_ad job_view_ad(const struct job_view *view)
{
    return (struct expr_ad){ job_lookup, view };
}

static int parse_known(const char *text, const struct strv *known, bool of_node, struct expr **ret,
                       struct error *err)
{
    AUTO(expr) struct expr *expr = NULL;
    TRY(expr_parse(text, &expr, err));
    if (expr_unknown_function(expr))
        return fail_as(err, no_such_function, .name = expr_unknown_function(expr));
    AUTO(strv) struct strv names = { 0 };
    expr_attributes(expr, &names);
    VEC_EACH(name, &names) {
        if (strv_contains_nocase(known, *name) || str_equal_nocase(*name, "CurrentTime"))
            continue;
        struct suggestion meant = { .word = *name };
        VEC_EACH(candidate, known)
            suggest(&meant, *candidate);
        if (of_node)
            error_set_as(err, unknown_node_attribute, .name = *name);
        else
            error_set_as(err, unknown_job_attribute, .name = *name);
        error_hint_as(err, hint_quote_text);
        return fail_suggest(err, -EINVAL, "", &meant);
    }
    *ret = TAKE(expr);
    return 0;
}

int node_expr_parse(const char *text, const struct cluster *cluster, struct expr **ret,
                    struct error *err)
{
    AUTO(strv) struct strv known = { 0 };
    strv_add_all(&known, (char *const *)attributes, COUNT_OF(attributes));
    machine_list_attribute_names(&known);
    strv_add_all(&known, cluster->features.items, cluster->features.count);
    VEC_EACH(node, &cluster->order) {
        VEC_EACH(entry, &(*node)->attributes) {
            AUTO(free) char *name = attribute_name(*entry);
            if (!strv_contains(&known, name))
                strv_add(&known, name);
        }
    }
    return parse_known(text, &known, true, ret, err);
}

int job_expr_parse(const char *text, struct expr **ret, struct error *err)
{
    AUTO(strv) struct strv known = { 0 };
    for (const struct member *member = job_view_type.members; member->name; member++)
        strv_add(&known, member->name);
    return parse_known(text, &known, false, ret, err);
}
