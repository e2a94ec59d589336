/* Finds the keys among a description's macros, and applies each. */
#include <ctype.h>

#include "dialect/htcondor/keys.h"
#include "dialect/htcondor/parallel/plan.h"

/* Beside these, a key can be called by the name of its attribute. */
static const char *const spellings[][2] = {
    { "initialdir", "initial_dir" },
    { "arguments", "args" },
    { "environment", "env" },
    { "getenv", "get_env" },
    { "input", "stdin" },
    { "output", "stdout" },
    { "error", "stderr" },
    { "priority", "prio" },
    { "rank", "preferences" },
    { "notify_user", "notifyuser" },
    { "max_idle", "materialize_max_idle" },
    { "java_vm_args", "java_vm_arguments" },
    { "use_scitokens", "use_scitoken" },
    { "coresize", "core_size" },
};

static const struct macro *find_key(struct macros *macros, const struct cli_option *key)
{
    /* These are far likelier to be the user's own macros. */
    static char *common[] = { "In", "Out", "Err", "Cmd" };
    const struct macro *macro = macros_find(macros, key->name);
    for (size_t i = 0; !macro && i < COUNT_OF(spellings); i++)
        if (str_equal(spellings[i][0], key->name))
            macro = macros_find(macros, spellings[i][1]);
    bool by_attribute =
        key->arg && !strv_contains(&(struct strv){ common, COUNT_OF(common) }, key->arg);
    if (!macro && by_attribute)
        macro = macros_find(macros, key->arg);
    return macro;
}

void proposal_warn(struct proposal *job, const char *key, const char *why)
{
    if (!job->warned || strv_contains(job->warned, key))
        return;
    strv_add(job->warned, key);
    cli_warn("%s is not honoured: %s", key, why);
}

static int apply(struct proposal *job, struct macros *macros, const struct macro *macro,
                 const struct cli_option *key, struct error *err)
{
    AUTO(free) char *value = NULL;
    int rc = macros_get(macros, macro->name, &value, err);
    /* To switch off what berth does not do asks for nothing. */
    if (key->data && (str_equal_nocase(value, "false") || str_equal_nocase(value, "no")))
        return 0;
    if (rc == 0 && value && key->data && key->set != cli_accept && key->set != cli_refuse)
        proposal_warn(job, key->name, key->data);
    if (rc == 0 && value && key->set != cli_ignore)
        rc = key->set(key, job, value, err);
    if (rc >= 0)
        return 0;
    if (macro->place)
        return fail_wrap(err, rc, "%s: %s", macro->place, macro->name);
    return fail_wrap(err, rc, "%s", macro->name);
}

/* +Name, MY.Name, and request_NAME for a machine's own resources. */
static int apply_custom(struct proposal *job, struct macros *macros, const struct macro *macro,
                        struct error *err)
{
    const char *custom = str_after(macro->key, "my."),
               *resource = str_after(macro->key, "request_");
    if (custom) {
        const char *name = macro->name + strlen(macro->name) - strlen(custom);
        if (!isalpha((unsigned char)*name) && *name != '_')
            return fail(err, -EINVAL, "%s: '%.80s' cannot name an attribute", macro->place ?: "",
                        macro->name);
        struct cli_option key = custom_key(name);
        int rc = apply(job, macros, macro, &key, err);
        if (rc == -EINVAL && !err->hint[0])
            return fail_hint(err, rc, "text needs double quotes around it");
        return rc;
    }
    if (!resource || cli_option_named(&(struct command){ .options = { submit_keys } }, macro->key))
        return 0;
    if (str_equal(resource, "cpu") || str_equal(resource, "gpu"))
        return 0; /* a misspelling, which the warning about unused macros will name */
    AUTO(free) char *attribute = xasprintf("Request%s", resource);
    struct cli_option key = resource_key(resource, attribute);
    return apply(job, macros, macro, &key, err);
}

int proposal_read_keys(struct proposal *job, struct macros *macros, struct error *err)
{
    enum { MOST_ATTRIBUTES = 1000 };
    for (const struct cli_option *key = submit_keys; key->name; key++) {
        const struct macro *macro = find_key(macros, key);
        if (macro)
            TRY(apply(job, macros, macro, key, err));
        /* The universe is the first key. */
        if (key == submit_keys && job_ad_is_parallel(&job->given))
            macros_set_live(macros, "Node", NODE_MARK);
    }
    HASH_EACH(macro, macros->table) {
        TRY(apply_custom(job, macros, macro, err));
        if (job->given.count > MOST_ATTRIBUTES)
            return fail(err, -E2BIG, "a job can have at most %d attributes", MOST_ATTRIBUTES);
    }
    macros->work += 16 * HASH_COUNT(macros->table);
    return 0;
}
