#include "controller/features/gpu_types.h"

#include "base/text.h"
#include "base/wording/remarks.h"
#include "base/wording/values.h"
#include "model/config/limits.h"

static const size_t most_warnings = 10;

struct type_check {
    struct strv present, missing;
    struct strv *warnings;
};

static void type_check_cleanup(struct type_check *check)
{
    strv_cleanup(&check->present);
    strv_cleanup(&check->missing);
}

static void check_entry(struct type_check *check, const char *heading, const char *key,
                        const char *entry)
{
    AUTO(free) char *type = str_lower(xstrndup(entry, strcspn(entry, ":")));
    if (check->missing.count == most_warnings || strv_contains(&check->missing, type))
        return;
    struct suggestion meant = { .word = type };
    VEC_EACH(present, &check->present) {
        if (str_equal_nocase(*present, type))
            return;
        suggest(&meant, *present);
    }
    struct buf text = { 0 };
    buf_puts(&text,
             phrase_of(impact_unknown_gpu_type, .section = heading, .key = key, .type = type).text);
    if (meant.best) {
        buf_printf(&text, "; %s", phrase_of(did_you_mean, .prefix = "", .name = meant.best).text);
    } else if (check->present.count) {
        AUTO(buf) struct buf types = { 0 };
        strv_join(&types, &check->present, ", ");
        buf_printf(&text, "; %s", phrase_of(impact_gpu_types, .types = types.data).text);
    }
    strv_adopt(check->warnings, buf_take(&text));
    strv_add(&check->missing, type);
}

static void check_section(struct type_check *check, enum section_kind kind, const void *section,
                          const char *name)
{
    AUTO(free) char *heading =
        xasprintf("%s%s%s", config_section_name(kind), *name ? " " : "", name);
    for (const struct member *key = config_section_type(kind)->members; key->name; key++)
        if (key->flags & TAKES_GPU_TYPES)
            VEC_EACH(entry, &section_limits(key, section)->gpu_types)
                check_entry(check, heading, key->name, *entry);
}

void gpu_types_check(const struct cluster *cluster, struct strv *warnings)
{
    const struct config *config = cluster->config;
    AUTO(type_check) struct type_check check = { .warnings = warnings };
    HASH_EACH(node, cluster->nodes)
        VEC_EACH(gpu, &node->gpus)
            if (gpu->type && !strv_contains(&check.present, gpu->type))
                strv_add(&check.present, gpu->type);
    VEC_EACH(entry, &config->cluster.gpu_prices)
        check_entry(&check, "cluster", "gpu_prices", *entry);
    check_section(&check, SECTION_CLUSTER, &config->cluster, "");
    for (enum section_kind kind = 0; kind < SECTION_CLUSTER; kind++)
        HASH_EACH(section, config->sections[kind])
            check_section(&check, kind, section, section->name);
}
