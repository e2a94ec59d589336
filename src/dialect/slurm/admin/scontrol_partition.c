/* scontrol create, update and delete for a partition. Each is one revision of the configuration. */
#include "dialect/slurm/admin/site.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/import.h"
#include "dialect/slurm/node_row.h"
#include "dialect/slurm/scontrol.h"
#include "dialect/slurm/values.h"

#include "base/hostlist.h"

struct partition_change {
    enum scontrol_deed deed;
    const setting_list *settings; /* the first names it */
    struct strv notes;
};

/* "n[1-4]", "ALL", or "+n5,-n1" from `Nodes+=` and `Nodes-=`. */
static int set_nodes(struct config_edit *edit, struct config_place queue, const char *value,
                     struct error *err)
{
    AUTO(strv) struct strv names = { 0 }, given = { 0 }, groups = { 0 };
    AUTO(buf) struct buf list = { 0 }, plain = { 0 };
    char sign = *value == '+' || *value == '-' ? *value : 0;
    for (const char *at = value; *at; at++)
        if (*at != sign || (at > value && at[-1] != ','))
            buf_putc(&plain, *at);
    TRY(hostlist_expand(buf_text(&plain), &given, err));
    if (sign) {
        AUTO(free) char *nodes = config_edit_get(edit, queue, "nodes");
        config_edit_get_list(edit, queue, "node_groups", &groups);
        if (!nodes && !groups.count)
            return fail(err, -EINVAL, "the queue has every node; give its whole list with Nodes=");
        config_list_nodes(edit->before->config, nodes, &groups, &names);
    }
    for (size_t i = names.count; i-- > 0;)
        if (strv_contains(&given, names.items[i]))
            strv_remove(&names, i);
    if (sign != '-')
        strv_add_all(&names, given.items, given.count);
    slurm_put_hosts(&list, &names);
    config_edit_set(edit, queue, "nodes", str_equal_nocase(value, "ALL") ? NULL : buf_text(&list));
    config_edit_set(edit, queue, "node_groups", NULL);
    return 0;
}

static int set_default(struct config_edit *edit, struct config_place queue, const char *value,
                       struct error *err)
{
    AUTO(strv) struct strv queues = { 0 };
    bool is_default;
    TRY(parse_flag(value, &is_default, err));
    config_edit_list(edit, SECTION_QUEUE, &queues);
    VEC_EACH(name, &queues)
        if (is_default)
            config_edit_set_item(edit, (struct config_place){ SECTION_QUEUE, *name }, "default",
                                 "yes", false);
    config_edit_set(edit, queue, "default", is_default ? "yes" : NULL);
    return 0;
}

static int set(struct site *site, struct config_place queue, const struct setting *setting,
               struct error *err)
{
    if (setting_is(setting, "Nodes"))
        return set_nodes(site->edit, queue, setting->value, err);
    if (setting_is(setting, "Default"))
        return set_default(site->edit, queue, setting->value, err);
    if (setting_is(setting, "State"))
        return slurm_list_has("UP,DOWN", setting->value)
                   ? 0
                   : fail(err, -ENOTSUP, "a queue is UP, or DOWN so that its jobs wait");
    if (*setting->value == '+' || *setting->value == '-')
        return fail(err, -ENOTSUP, "give the whole value");
    const struct rule *rule = rule_find(partition_rules, setting->key);
    if (rule && rule->form == OF_ACCOUNTING)
        return site_set_queue(site, queue.name, setting, err);
    bool is_neutral = rule && rule->neutral && slurm_list_has(rule->neutral, setting->value);
    if (!rule || rule->form == HANDLED)
        return fail(err, -ENOTSUP, "berth has nothing like it");
    if (rule->form == LOST)
        return is_neutral ? 0 : fail(err, -ENOTSUP, "%s", rule->text);
    AUTO(free) char *value = NULL;
    if (!is_neutral)
        TRY(rule_convert(rule, setting->value, &value, err));
    config_edit_set(site->edit, queue, rule->text, value);
    /* Slurm has one default for memory, which is either for each CPU or for each node. */
    if (value && slurm_list_has("DefMemPerCPU,DefMemPerNode", setting->key))
        config_edit_set(site->edit, queue,
                        setting_is(setting, "DefMemPerCPU") ? "default_memory_per_node"
                                                            : "default_memory_per_cpu",
                        NULL);
    return 0;
}

static int edit_partition(struct config_edit *edit, void *context, struct error *err)
{
    struct partition_change *change = context;
    AUTO(site) struct site site = site_of(edit, false);
    struct config_place queue = { SECTION_QUEUE, change->settings->items[0].value };
    bool exists = config_edit_has(edit, queue);
    if (change->deed == DEED_CREATE)
        TRY(section_name_check(queue.name, err));
    if (change->deed == DEED_CREATE && exists)
        return fail(err, -EEXIST, "'%.80s' cannot name a new partition", queue.name);
    if (change->deed != DEED_CREATE && !exists)
        return fail(err, -ENOENT, "Partition %.80s not found", queue.name);
    if (change->deed == DEED_DELETE) {
        if (HASH_COUNT(edit->before->config->sections[SECTION_QUEUE]) == 1)
            return fail(err, -EPERM, "berth always has one queue at least, and this is the last");
        site_remove_queue(&site, queue.name);
        return 0;
    }
    config_edit_add(edit, queue);
    /* A queue that names no nodes has them all, and a partition has none. */
    if (change->deed == DEED_CREATE)
        config_edit_set(edit, queue, "nodes", "");
    for (size_t i = 1; i < change->settings->count; i++) {
        const struct setting *setting = &change->settings->items[i];
        int rc = set(&site, queue, setting, err);
        if (rc < 0)
            return fail_wrap(err, rc, "%.80s=%.80s", setting->key, setting->value);
    }
    strv_cleanup(&change->notes);
    site_list_notes(&site, &change->notes);
    return 0;
}

int scontrol_list_nodes(struct scontrol *self, const char *queue, struct buf *list,
                        struct error *err)
{
    AUTO(machines) struct machines machines = { 0 };
    AUTO(strv) struct strv names = { 0 };
    TRY(machines_fetch(&machines, &self->api, err));
    VEC_EACH(node, &machines.nodes)
        if (strv_contains(&node->queues, queue))
            strv_add(&names, node->name);
    slurm_put_hosts(list, &names);
    return config_find(machines.config, SECTION_QUEUE, queue)
               ? 0
               : fail(err, -ENOENT, "Partition %.80s not found", queue);
}

/* A queue is down when each of its nodes is drained for it. */
static int set_state(struct scontrol *self, const char *queue, bool is_up, struct error *err)
{
    AUTO(buf) struct buf nodes = { 0 }, body = { 0 };
    TRY(scontrol_list_nodes(self, queue, &nodes, err));
    if (!nodes.length)
        return 0;
    AUTO(free) char *path = api_path("nodes", nodes.data, is_up ? "resume" : "drain");
    json_open(&body, NULL, '{');
    json_put_text(&body, "queue", queue);
    json_close(&body, '}');
    return api_call(&self->api, &(struct api_call){ "POST", path, body.data }, NULL, err);
}

int scontrol_change_partition(struct scontrol *self, enum scontrol_deed deed,
                              const setting_list *settings, struct error *err)
{
    struct partition_change wanted = { deed, settings };
    AUTO(config_change) struct config_change change = { edit_partition, &wanted };
    if (deed == DEED_UPDATE && settings->count == 1)
        return fail(err, -EINVAL, "it needs a change, as in PartitionName=long MaxTime=7-0");
    int rc = config_change_apply(&change, &self->api, err);
    AUTO(strv) struct strv notes = wanted.notes;
    TRY(rc);
    VEC_EACH(note, &notes)
        cli_warn("%s", *note);
    const char *state = settings_get(settings, "State");
    return state ? set_state(self, settings->items[0].value, str_equal_nocase(state, "UP"), err)
                 : 0;
}
