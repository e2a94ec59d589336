#include "model/config.h"
#include "base/wording/configuration.h"
#include "base/wording/values.h"
#include "model/mount.h"

#include <ctype.h>

#include "base/address.h"
#include "base/hostlist.h"
#include "base/ini.h"
#include "base/text.h"
#include "model/attributes.h"
#include "model/config/limits.h"
#include "model/config/links.h"
#include "model/gpu.h"
#include "model/provider.h"
#include "model/request.h"
#include "model/week.h"

/* Read ahead of every configuration. */
static const char defaults[] = "[cluster]\n"
                               "name = berth\n"
                               "confine = auto\n"
                               "reserve_memory = yes\n"
                               "count_memory = yes\n"
                               "budget_period = month\n"
                               "order = fair\n"
                               "backfill = yes\n"
                               "half_life = 7d\n"
                               "gpu_weight = 16\n"
                               "share_weight = 1\n"
                               "size_weight = 1\n"
                               "age_weight = 1\n"
                               "patience = 30h\n"
                               "kill_grace = 10s\n"
                               "preempt_grace = 1m\n"
                               "node_timeout = 5m\n"
                               "lease = 15m\n"
                               "health_check_interval = 5m\n"
                               "max_processes_per_cpu = 4096\n"
                               "sample_interval = 10s\n"
                               "file_quota = 20G\n"
                               "file_retention = 30d\n"
                               "max_unpacked = 50G\n"
                               "max_queue_memory = 256M\n"
                               "apps = /etc/berth/apps\n"
                               "max_session_time = 7d\n"
                               "session_retention = 7d\n"
                               "wake_within = 1h\n"
                               "sessions_per_gpu = 3\n"
                               "mail_program = /usr/sbin/sendmail\n";

/* Each key is set once for every name in its heading; this keeps the work of a file quick. */
static const size_t max_settings = 2000000;

struct config_parser {
    struct config *config;
    enum section_kind kind;
    VEC(void *) targets; /* the records that the current section sets */
    struct strv consumables;
    size_t settings;
    link_list links;
};

static void clear_section(enum section_kind kind, void *section)
{
    section_clear_limits(config_section_type(kind), section);
    record_clear(config_section_type(kind), section);
}

static struct section *section_get(struct config *config, enum section_kind kind, const char *name)
{
    struct section *section = (struct section *)config_find(config, kind, name);
    if (section)
        return section;
    section = xcalloc(1, config_section_type(kind)->size);
    clear_section(kind, section);
    section->name = xstrdup(name);
    HASH_ADD_KEYPTR(hh, config->sections[kind], section->name, strlen(name), section);
    return section;
}

int config_parse_kind(const char *word, enum section_kind *ret, struct error *err)
{
    struct suggestion meant = { .word = word };
    for (enum section_kind kind = 0; kind <= SECTION_CLUSTER; kind++) {
        *ret = kind;
        if (str_equal(word, config_section_name(kind)))
            return 0;
        suggest(&meant, config_section_name(kind));
    }
    error_set_as(err, unknown_section, .name = word);
    error_hint_as(err, hint_sections);
    return fail_suggest(err, -EINVAL, "", &meant);
}

static size_t most_sections(enum section_kind kind)
{
    switch (kind) {
    case SECTION_QUEUE:
        return MAX_QUEUES;
    case SECTION_ENVIRONMENT:
        return MAX_ENVIRONMENTS;
    case SECTION_PROVIDER:
        return MAX_PROVIDERS;
    case SECTION_QOS:
        return MAX_LEVELS;
    case SECTION_LIMIT:
    case SECTION_NODE_GROUP:
    case SECTION_RESOURCE:
    case SECTION_PARALLEL:
        return MAX_DEFINITIONS;
    default:
        return HOSTLIST_MAX_COUNT;
    }
}

int config_expand_names(enum section_kind kind, const char *text, struct strv *names,
                        struct error *err)
{
    if (kind == SECTION_USER) {
        strv_split(names, text, ", \t");
        return 0;
    }
    if (kind == SECTION_NODE || kind == SECTION_PROVIDER || kind == SECTION_ENVIRONMENT)
        return hostlist_expand(text, names, err);
    return site_names_expand(text, names, err);
}

static int on_section(void *context, const char *kind, const char *name, int line,
                      struct error *err)
{
    struct config_parser *parser = context;
    TRY(config_parse_kind(kind, &parser->kind, err));
    parser->targets.count = 0;
    if (parser->kind == SECTION_CLUSTER) {
        VEC_PUSH(&parser->targets, &parser->config->cluster);
        return *name ? fail_as(err, cluster_section_named) : 0;
    }
    AUTO(strv) struct strv names = { 0 };
    TRY(config_expand_names(parser->kind, name, &names, err));
    if (!names.count)
        return fail_as(err, section_unnamed, .section = kind);
    VEC_EACH(each, &names) {
        struct section *section = section_get(parser->config, parser->kind, *each);
        section->line = line;
        VEC_PUSH(&parser->targets, section);
    }
    size_t most = most_sections(parser->kind);
    parser->settings += names.count;
    if (HASH_COUNT(parser->config->sections[parser->kind]) > most ||
        parser->settings > max_settings)
        return fail_as(err, too_many_sections, .most = most, .section = kind);
    return 0;
}

static int check_gpus(const struct strv *entries, struct error *err)
{
    int64_t total = 0;
    VEC_EACH(entry, entries) {
        struct gpu_group group;
        TRY(gpu_group_parse(*entry, &group, err));
        total += MIN(group.amount.count, INT32_MAX);
    }
    if (total > MAX_GPUS_PER_NODE)
        return fail_as(err, too_many_gpus_on_node, .most = MAX_GPUS_PER_NODE);
    return 0;
}

static int check_consumables(struct config_parser *parser, const struct strv *entries,
                             struct error *err)
{
    VEC_EACH(entry, entries) {
        struct amount amount;
        TRY(amount_parse(*entry, &amount, err));
        if (!strv_contains_nocase(&parser->consumables, amount.name))
            strv_add(&parser->consumables, amount.name);
        if (parser->consumables.count > MAX_CONSUMABLES)
            return fail_as(err, too_many_consumables, .most = MAX_CONSUMABLES);
    }
    return 0;
}

/* Whether it is a full path on Windows. */
static bool has_drive(const char *path)
{
    return *path && path[1] == ':' && (path[2] == '/' || path[2] == '\\');
}

static int check_command(const char *line, struct error *err)
{
    AUTO(strv) struct strv words = { 0 };
    TRY(text_split_words(line, &words, err));
    if (!words.count || (words.items[0][0] != '/' && !has_drive(words.items[0])))
        return fail_as(err, not_a_program_path, .value = line);
    return 0;
}

/* Also rewrites it as a browser writes an origin, so that the two can be compared. */
static int check_origin(char *text, struct error *err)
{
    size_t length = strlen(str_lower(text));
    if (text[length - 1] == '/')
        text[--length] = '\0';
    if (length > 4 && str_equal(text + length - 4, ":443"))
        text[length - 4] = '\0';
    if (address_parse(str_after(text, "https://") ?: "", 443, &(struct address){ 0 }, err) == 0)
        return 0;
    return fail_as(err, not_an_origin, .value = text);
}

static int check_attributes(const char *text, struct error *err)
{
    AUTO(strv) struct strv list = { 0 };
    return attributes_parse(text, &list, err);
}

static int check_networks(const struct strv *networks, struct error *err)
{
    VEC_EACH(text, networks)
        TRY(network_parse(*text, &(struct network){ 0 }, err));
    return 0;
}

static int check_full_paths(const struct strv *paths, struct error *err)
{
    VEC_EACH(path, paths)
        if (**path != '/')
            return fail_as(err, not_a_full_path, .path = *path);
    return 0;
}

static int check_choice(const char *key, char *text, struct error *err)
{
    static const char *const choices[][2] = {
        { "type", "count, number, size, time, flag, text, caseless, host" },
        { "compare", "<=, <, ==, !=, >, >=, excl" },
        { "requests", "allowed, required, refused" },
        { "consumed", "no, job, process" },
        { "prolog_dialect", "gridengine" },
        { "scheduler", "slurm, gridengine, htcondor" },
        { "budget_period", "day, week, month, quarter, year, never" },
    };
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (!str_equal(key, choices[i][0]))
            continue;
        AUTO(strv) struct strv allowed = { 0 };
        strv_split(&allowed, choices[i][1], ", ");
        if (!strv_contains(&allowed, str_lower(text)))
            return fail_as(err, not_one_of, .value = text, .choices = choices[i][1]);
    }
    return 0;
}

static int check_entries(const struct strv *entries, bool amounts, struct error *err)
{
    VEC_EACH(entry, entries) {
        if (amounts)
            TRY(amount_parse(*entry, &(struct amount){ 0 }, err));
        else if (!strchr(*entry + 1, '='))
            return fail_as(err, not_name_and_value, .value = *entry);
    }
    return 0;
}

static bool needs_full_path(const char *key, const char *text)
{
    if (str_equal(key, "scratch"))
        return !has_drive(text);
    return str_equal(key, "shell") || str_equal(key, "folder") || (str_equal(key, "apps") && *text);
}

/* Checks what a key's type cannot say about its value. */
static int check_value(struct config_parser *parser, const struct member *member, void *value,
                       struct error *err)
{
    const char *key = member->name;
    char *text = member->type == MEMBER_NAME || member->type == MEMBER_TEXT ? *(char **)value : "";
    TRY(check_choice(key, text, err));
    if (str_equal(key, "values") || str_equal(key, "node_slots"))
        return check_entries(value, str_equal(key, "node_slots"), err);
    if (str_equal(key, "gpus"))
        return check_gpus(value, err);
    if (str_equal(key, "gpu_prices"))
        return gpu_prices_read(parser->config, value, err);
    if (str_equal(key, "attributes"))
        return check_attributes(text, err);
    if (str_equal(key, "hours")) {
        TRY(week_includes(text, &(struct tm){ 0 }, err));
        return 0;
    }
    if (str_equal(key, "allow_from"))
        return check_networks(value, err);
    if (str_equal(key, "mounts"))
        return mounts_check(value, err);
    if (str_equal(key, "shared_folders"))
        return check_full_paths(value, err);
    if (str_equal(key, "consumables"))
        return check_consumables(parser, value, err);
    if (str_equal(key, "prolog") || str_equal(key, "epilog") || str_equal(key, "health_check") ||
        str_equal(key, "mail_program"))
        return check_command(text, err);
    if (str_equal(key, "url") || str_equal(key, "app_url"))
        return check_origin(text, err);
    if (str_equal(key, "app_listen") || str_equal(key, "address"))
        return address_parse(text, DEFAULT_PORT + 1, &(struct address){ 0 }, err);
    if (needs_full_path(key, text) && *text != '/')
        return fail_as(err, not_a_full_path, .path = text);
    if (str_equal(key, "throwaway_ids") && ranges_at(value, 0) < 1000)
        return fail_as(err, system_ids);
    if (str_equal(key, "webhook") && !str_after(text, "http://") && !str_after(text, "https://"))
        return fail_as(err, not_a_url);
    if (str_equal(key, "order") && !str_equal(str_lower(text), "fair") &&
        !str_equal(text, "arrival"))
        return fail_as(err, unknown_policy, .value = text);
    if (!str_equal(key, "confine") || str_equal(str_lower(text), "auto"))
        return 0;
    bool wanted;
    if (parse_flag(text, &wanted, err) < 0)
        return fail_as(err, not_auto_yes_or_no, .value = text);
    str_set(value, wanted ? "yes" : "no");
    return 0;
}

int config_find_key(enum section_kind kind, const char *key, const struct member **ret,
                    struct error *err)
{
    const struct record_type *type = config_section_type(kind);
    *ret = record_member(type, key);
    if (*ret)
        return 0;
    error_set_as(err, unknown_key, .name = key);
    record_suggest((const struct record_type *[]){ type, NULL }, key, err);
    for (enum section_kind other = 0; other <= SECTION_CLUSTER; other++)
        if (record_member(config_section_type(other), key))
            return fail_hint_as(err, -EINVAL, hint_other_section,
                                .section = config_section_name(other));
    return -EINVAL;
}

static int on_entry(void *context, const char *key, const char *value, int line, struct error *err)
{
    struct config_parser *parser = context;
    if (!parser->targets.count)
        return fail_as(err, key_outside_section, .key = key);
    const struct member *member;
    TRY(config_find_key(parser->kind, key, &member, err));
    if (!*value && !member_is_list(member) && member->type != MEMBER_HOSTS)
        return fail_as(err, key_without_value, .key = key);
    parser->settings += parser->targets.count * (1 + strlen(value) / 64);
    if (parser->settings > max_settings)
        return fail_as(err, too_many_settings, .most = max_settings);
    VEC_EACH(target, &parser->targets) {
        int rc = member->flags & TAKES_GPU_TYPES ? gpu_limit_set(member, *target, value, err)
                                                 : record_set(member, *target, value, err);
        if (rc == 0)
            rc = check_value(parser, member, (char *)*target + member->offset, err);
        if (rc < 0)
            return fail_wrap(err, rc, "%s", key);
        if (str_equal(key, "default") && ((struct queue_config *)*target)->is_default)
            parser->config->default_queue = *target;
        section_note_line(parser->kind, *target, key, line);
    }
    return links_note(&parser->links, parser->config, parser->kind, key, value, line, err);
}

/* In prose, a '#' is as likely to be text as a comment. A `title` gets only a warning, since stored
 * configurations have comments there. */
static int on_doubtful_comment(void *context, const char *key, int line, struct error *err)
{
    struct config_parser *parser = context;
    if (str_equal(key, "site_name") || str_equal(key, "site_notice") ||
        str_equal(key, "oidc_title"))
        return fail_as(err, text_cut_by_comment, .key = key);
    if (str_equal(key, "title"))
        strv_add(&parser->config->warnings,
                 phrase_of(warning_text_cut_by_comment, .key = key, .line = line).text);
    return 0;
}

/* Puts the place of a section before an error about it. */
static int fail_in_section(int rc, const char *source, const struct section *section,
                           struct error *err)
{
    return fail_wrap(err, rc, "%s:%d", source, section->line);
}

static int check_groups(const struct config *config, const struct section *section,
                        const struct strv *groups, const char *source, struct error *err)
{
    VEC_EACH(name, groups)
        if (!config_find(config, SECTION_NODE_GROUP, *name))
            return fail_in_section(
                fail_as(err, no_such_node_group, .section = section->name, .group = *name), source,
                section, err);
    return 0;
}

/* Keys that must agree, which may be set by different sections. */
static int check_sections(const struct config *config, const char *source, struct error *err)
{
    HASH_EACH(section, config->sections[SECTION_QUEUE]) {
        const struct queue_config *queue = (const void *)section;
        TRY(check_groups(config, section, &queue->node_groups, source, err));
        if (queue->max_time_s != NONE && queue->default_time_s > queue->max_time_s)
            return fail_in_section(fail_as(err, default_time_above_max, .queue = section->name),
                                   source, section, err);
    }
    HASH_EACH(section, config->sections[SECTION_NODE]) {
        const struct node_config *node = (const void *)section;
        int64_t unit = (node->sockets ?: 1) * (node->threads_per_core ?: 1);
        if (node->cpus % unit)
            return fail_in_section(fail_as(err, cpus_do_not_divide, .node = section->name), source,
                                   section, err);
        if (node->memory_bytes && node->reserved_memory_bytes >= node->memory_bytes)
            return fail_in_section(fail_as(err, all_memory_reserved, .node = section->name), source,
                                   section, err);
    }
    HASH_EACH(section, config->sections[SECTION_NODE_GROUP])
        TRY(check_groups(config, section, &((struct node_group_config *)section)->node_groups,
                         source, err));
    HASH_EACH(section, config->sections[SECTION_ENVIRONMENT])
        VEC_EACH(name, &((struct environment_config *)section)->queues)
            if (!config_find(config, SECTION_QUEUE, *name))
                return fail_in_section(fail_as(err, environment_queue_missing, .queue = *name),
                                       source, section, err);
    if (config->cluster.url && str_equal(config->cluster.url, config->cluster.app_url)) {
        error_set_as(err, app_url_same_as_url);
        return fail_wrap(err, -EINVAL, "%s", source);
    }
    return 0;
}

int config_parse(const char *text, const char *source, struct config **ret, struct error *err)
{
    static const struct ini_handler handler = { on_section, on_entry,
                                                .doubtful_comment = on_doubtful_comment };
    AUTO(config) struct config *config = NEW(struct config);
    clear_section(SECTION_CLUSTER, &config->cluster);
    struct config_parser parser = { .config = config };
    int rc = ini_parse(defaults, "defaults", &handler, &parser, err);
    parser.targets.count = 0;
    if (rc == 0)
        rc = ini_parse(text, source, &handler, &parser, err);
    free(parser.targets.items);
    strv_cleanup(&parser.consumables);
    AUTO(link_list) link_list links = parser.links;
    TRY(rc);
    if (!config->sections[SECTION_QUEUE])
        section_get(config, SECTION_QUEUE, "main");
    if (!config->default_queue || !config->default_queue->is_default)
        config->default_queue = (const void *)config->sections[SECTION_QUEUE];
    TRY(check_sections(config, source, err));
    TRY(links_resolve(&links, config, source, err));
    config_survey_limits(config);
    HASH_EACH(section, config->sections[SECTION_PROVIDER]) {
        rc = provider_complete((struct provider_config *)section, err);
        if (rc < 0)
            return fail_in_section(fail_wrap_as(err, rc, in_provider, .provider = section->name),
                                   source, section, err);
    }
    *ret = TAKE(config);
    return 0;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    for (enum section_kind kind = 0; kind < SECTION_CLUSTER; kind++) {
        HASH_EACH(section, config->sections[kind]) {
            HASH_DEL(config->sections[kind], section);
            clear_section(kind, section);
            free(section->name);
            free(section);
        }
    }
    clear_section(SECTION_CLUSTER, &config->cluster);
    VEC_EACH(group, &config->groups)
        free(group->name);
    free(config->groups.items);
    free(config->gpu_prices.items);
    strv_cleanup(&config->warnings);
    free(config);
}

const void *config_find(const struct config *config, enum section_kind kind, const char *name)
{
    struct section *section = NULL;
    if (name)
        HASH_FIND_STR(config->sections[kind], name, section);
    return section;
}

int64_t config_time_limit_s(const struct queue_config *queue, int64_t asked_s)
{
    int64_t limit_s = asked_s ?: queue->default_time_s ?: queue->max_time_s;
    return limit_s == UNLIMITED ? NONE : limit_s;
}

void config_list_nodes(const struct config *config, const char *nodes, const struct strv *groups,
                       struct strv *names)
{
    AUTO(strv) struct strv found = { 0 };
    struct error ignored; /* each list was checked when it was read */
    hostlist_expand(nodes ?: "", names, &ignored);
    strv_add_all(&found, groups->items, groups->count);
    for (size_t i = 0; i < found.count; i++) {
        const struct node_group_config *group =
            config_find(config, SECTION_NODE_GROUP, found.items[i]);
        if (!group)
            continue;
        hostlist_expand(group->nodes ?: "", names, &ignored);
        VEC_EACH(inner, &group->node_groups)
            if (!strv_contains(&found, *inner))
                strv_add(&found, *inner);
    }
}

int64_t config_slots(const struct queue_config *queue, const char *node)
{
    VEC_EACH(entry, &queue->node_slots) {
        const char *rest = str_after(*entry, node);
        if (rest && *rest == ':')
            return strtoll(rest + 1, NULL, 10);
    }
    return queue->slots;
}

const char *prolog_epilog_user(const struct prolog_epilog *scripts, bool epilog)
{
    const char *user = epilog && scripts->epilog_user ? scripts->epilog_user : scripts->user;
    return str_equal(user, PROLOG_AS_OWNER) ? NULL : user;
}

int64_t config_sleep_after_s(const struct config *config, const struct queue_config *queue)
{
    int64_t after_s = (queue ? queue->sleep_after_s : 0) ?: config->cluster.sleep_after_s;
    return after_s == UNLIMITED ? 0 : after_s;
}

struct job_defaults config_job_defaults(const struct config *config,
                                        const struct queue_config *queue)
{
    struct job_defaults chosen = queue ? queue->defaults : (struct job_defaults){ 0 };
    const struct job_defaults *usual = &config->cluster.defaults;
    chosen.cpus_per_gpu = chosen.cpus_per_gpu ?: usual->cpus_per_gpu;
    if (!config->cluster.reserve_memory)
        return chosen;
    chosen.memory_per_gpu_bytes = chosen.memory_per_gpu_bytes ?: usual->memory_per_gpu_bytes;
    if (!chosen.memory_per_cpu_bytes && !chosen.memory_per_node_bytes) {
        chosen.memory_per_cpu_bytes = usual->memory_per_cpu_bytes;
        chosen.memory_per_node_bytes = usual->memory_per_node_bytes;
    }
    return chosen;
}
