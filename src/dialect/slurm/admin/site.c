#include "dialect/slurm/admin/site.h"

#include <inttypes.h>

#include "base/hostlist.h"

static void index_member(struct site *site, const char *user, const char *account)
{
    json_t *accounts = json_object_get(site->accounts_of, user);
    if (!accounts)
        json_object_set_new_nocheck(site->accounts_of, user, accounts = json_object());
    json_object_set_nocheck(accounts, account, json_true());
}

struct site site_of(struct config_edit *edit, bool is_lenient)
{
    const struct config *config = edit->before->config;
    struct site site = { edit, is_lenient, json_object(), json_object(),
                         HASH_COUNT(config->sections[SECTION_LIMIT]) };
    HASH_EACH(section, config->sections[SECTION_ACCOUNT])
        VEC_EACH(user, &((const struct party_config *)section)->users)
            index_member(&site, *user, section->name);
    /* Her default account is hers to use, even if it does not list her. */
    HASH_EACH(section, config->sections[SECTION_USER])
        if (((const struct party_config *)section)->account)
            index_member(&site, section->name, ((const struct party_config *)section)->account);
    return site;
}

void site_cleanup(struct site *site)
{
    json_decref(site->accounts_of);
    json_decref(site->notes);
}

static char *describe(const struct setting *setting, const char *why)
{
    return xasprintf("%s%s%.80s=%.200s: %s", setting->place ?: "", setting->place ? ": " : "",
                     setting->key, setting->value, why);
}

/* A site may have one setting on thousands of users, and the admin should still read the rest. */
void site_note(struct site *site, const struct setting *setting, const char *how)
{
    AUTO(free) char *kind = xasprintf("%s %s", setting->key, how), *text = describe(setting, how);
    json_t *note = json_object_get(site->notes, kind);
    if (!note) {
        json_object_set_new_nocheck(site->notes, kind, note = json_object());
        json_object_set_new(note, "first", json_string_nocheck(text));
    }
    json_object_set_new(note, "count", json_integer(json_get_int(note, "count") + 1));
}

int site_lose(struct site *site, const struct setting *setting, const char *why, struct error *err)
{
    if (!site->is_lenient)
        return fail(err, -ENOTSUP, "%s", why);
    site_note(site, setting, why);
    return 0;
}

void site_list_notes(const struct site *site, struct strv *lines)
{
    for (void *at = json_object_iter(site->notes); at;
         at = json_object_iter_next(site->notes, at)) {
        const json_t *note = json_object_iter_value(at);
        int64_t more = json_get_int(note, "count") - 1;
        strv_adopt(
            lines,
            xasprintf("%s%s", json_get_string(note, "first"),
                      more ? format_label(" (and %" PRId64 " more like it)", more).text : ""));
    }
}

int site_check_account(const struct site *site, const char *name, struct error *err)
{
    if (str_equal(name, ROOT_ACCOUNT) || config_edit_has(site->edit, account_place(name)))
        return 0;
    return fail(err, -ENOENT, "there is no account '%.80s'", name);
}

int site_check_level(const struct site *site, const char *name, struct error *err)
{
    if (str_equal(name, USUAL_LEVEL) || config_edit_has(site->edit, level_place(name)))
        return 0;
    return fail(err, -ENOENT, "there is no QOS '%.80s'", name);
}

void site_list_accounts_of(const struct site *site, const char *user, struct strv *accounts)
{
    json_t *all = json_object_get(site->accounts_of, user);
    for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at))
        strv_add(accounts, json_object_iter_key(at));
}

/* An account that lists nobody is closed while it has accounts within it, and else open to all. */
static void make_parent(struct site *site, const char *name)
{
    AUTO(free) char *users = config_edit_get(site->edit, account_place(name), "users");
    const struct party_config *before =
        config_find(site->edit->before->config, SECTION_ACCOUNT, name);
    if (!users && before && !before->has_children)
        site_note(site, &(struct setting){ "Parent", (char *)name },
                  "it lists no users, so jobs can no longer be charged to it directly");
}

void site_add_root(struct site *site)
{
    if (config_edit_has(site->edit, account_place(ROOT_ACCOUNT)))
        return;
    AUTO(strv) struct strv accounts = { 0 };
    config_edit_list(site->edit, SECTION_ACCOUNT, &accounts);
    config_edit_add(site->edit, account_place(ROOT_ACCOUNT));
    VEC_EACH(name, &accounts) {
        AUTO(free) char *parent = config_edit_get(site->edit, account_place(*name), "parent");
        if (!parent)
            config_edit_set(site->edit, account_place(*name), "parent", ROOT_ACCOUNT);
    }
}

int site_set_parent(struct site *site, const char *name, const char *parent, struct error *err)
{
    TRY(site_check_account(site, parent, err));
    if (str_equal(name, ROOT_ACCOUNT))
        return fail(err, -EINVAL, "the account root has no parent");
    bool has_section = config_edit_has(site->edit, account_place(parent));
    config_edit_set(site->edit, account_place(name), "parent", has_section ? parent : NULL);
    make_parent(site, parent);
    return 0;
}

int site_add_account(struct site *site, const char *name, const char *parent, struct error *err)
{
    TRY(section_name_check(name, err));
    if (str_equal(name, ROOT_ACCOUNT) || config_edit_has(site->edit, account_place(name)))
        return false;
    TRY(site_check_account(site, parent, err));
    config_edit_add(site->edit, account_place(name));
    TRY(site_set_parent(site, name, parent, err));
    config_edit_set(site->edit, account_place(name), "users", NOBODY);
    return true;
}

int site_add_member(struct site *site, const char *user, const char *account, struct error *err)
{
    if (!*user || user[strcspn(user, ", \t\"#[]")] || str_equal(user, NOBODY))
        return fail(err, -EINVAL, "'%.80s' cannot name a user", user);
    TRY(site_check_account(site, account, err));
    if (json_object_get(json_object_get(site->accounts_of, user), account))
        return false;
    if (str_equal(account, ROOT_ACCOUNT))
        site_add_root(site);
    const struct party_config *before =
        config_find(site->edit->before->config, SECTION_ACCOUNT, account);
    if (before && !before->users.count && !before->has_children)
        site_note(site, &(struct setting){ "Account", (char *)account },
                  "it listed no users before, and now only those that it lists may use it");

    /* As in Slurm, another account does not change her default. */
    AUTO(strv) struct strv others = { 0 };
    AUTO(free) char *usual = config_edit_get(site->edit, user_place(user), "account");
    site_list_accounts_of(site, user, &others);
    if (others.count && !usual && *user != '@') {
        const char *earlier = config_default_account(site->edit->before->config, user);
        config_edit_set(site->edit, user_place(user), "account",
                        strv_contains(&others, earlier) ? earlier : others.items[0]);
    }
    site_set_member(site, account_place(account), user, true);
    index_member(site, user, account);
    return true;
}

int site_add_level(struct site *site, const char *name, struct error *err)
{
    TRY(section_name_check(name, err));
    if (config_edit_has(site->edit, level_place(name)))
        return false;
    /* Every Slurm cluster has the usual level, and nobody has a new one until she is given it. */
    if (!site->edit->before->config->sections[SECTION_QOS])
        config_edit_add(site->edit, level_place(USUAL_LEVEL));
    config_edit_add(site->edit, level_place(name));
    if (!str_equal(name, USUAL_LEVEL))
        config_edit_set(site->edit, level_place(name), "users", NOBODY);
    return true;
}
