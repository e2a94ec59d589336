#include "model/entitlement.h"

#include "base/system.h"
#include "base/text.h"
#include "base/wording/policy.h"
#include "base/wording/requests.h"

/* A hint with more names than this would be cut short. */
static const size_t most_names_in_hint = 8;

void entitlement_list_groups(const struct config *config, const char *user, struct strv *groups)
{
    AUTO(strv) struct strv all = *groups;
    *groups = (struct strv){ 0 };
    VEC_EACH(group, &config->groups)
        strv_add(&all, group->name);
    HASH_EACH(section, config->sections[SECTION_QUEUE]) {
        const struct queue_config *queue = (const void *)section;
        if (!user || !strv_contains(&queue->users, user))
            strv_add_all(&all, queue->groups.items, queue->groups.count);
    }
    strv_sort_natural(&all);
    VEC_EACH(name, &all)
        if (name == all.items || !str_equal(name[-1], *name))
            strv_add(groups, *name);
}

static bool lists_her_group(const struct strv *users, struct applicant who)
{
    for (size_t i = 0; who.groups.count && i < users->count; i++)
        if (users->items[i][0] == '@' && strv_contains(&who.groups, users->items[i] + 1))
            return true;
    return false;
}

static bool lists_her(const struct strv *users, struct applicant who)
{
    return strv_contains(users, who.user) || lists_her_group(users, who);
}

bool account_is_within(const struct config *config, const char *account, const struct strv *names)
{
    for (const struct party_config *each = config_find(config, SECTION_ACCOUNT, account); each;
         each = each->parent)
        if (strv_contains(names, each->section.name))
            return true;
    return false;
}

bool may_use_queue(const struct queue_config *queue, struct applicant who)
{
    VEC_EACH(group, &queue->groups)
        if (strv_contains(&who.groups, *group))
            return true;
    return (!queue->groups.count && !queue->users.count) || lists_her(&queue->users, who);
}

bool config_queue_admits(const struct queue_config *queue, const char *user)
{
    if (may_use_queue(queue, (struct applicant){ user }))
        return true;
    AUTO(strv) struct strv groups = { 0 }, own = { 0 };
    strv_add_all(&groups, queue->groups.items, queue->groups.count);
    VEC_EACH(name, &queue->users)
        if (**name == '@')
            strv_add(&groups, *name + 1);
    system_find_groups(user, &groups, &own);
    return own.count;
}

/* Her own name counts for more than a group of hers, and then the innermost account wins. */
static int closeness(const struct party_config *account, struct applicant who)
{
    bool is_named = strv_contains(&account->users, who.user);
    if (!is_named && !lists_her_group(&account->users, who))
        return 0;
    int closeness = is_named ? MAX_NESTING : 0;
    for (; account; account = account->parent)
        closeness++;
    return closeness;
}

const char *default_account(const struct config *config, struct applicant who)
{
    const struct party_config *own = config_find(config, SECTION_USER, who.user);
    if (own && own->account)
        return own->account;
    const char *best = config->cluster.default_account;
    int closest = 0;
    HASH_EACH(section, config->sections[SECTION_ACCOUNT]) {
        int how_close = closeness((const void *)section, who);
        if (how_close > closest)
            best = section->name;
        closest = MAX(closest, how_close);
    }
    return best;
}

const char *config_default_account(const struct config *config, const char *user)
{
    return default_account(config, (struct applicant){ user });
}

static bool is_member(const struct party_config *account, struct applicant who)
{
    /* Or else anyone could get around the limits of the accounts within it. */
    if (account->has_children && !account->users.count)
        return false;
    while (account && !account->users.count)
        account = account->parent;
    return !account || lists_her(&account->users, who);
}

bool may_use_account(const struct config *config, const struct party_config *account,
                     struct applicant who)
{
    return is_member(account, who) ||
           str_equal(default_account(config, who), account->section.name);
}

/* The default that is set for her or for the account, and not for the whole cluster. */
static const char *own_default_level(const struct config *config, const char *user,
                                     const char *account)
{
    const struct party_config *party = config_find(config, SECTION_USER, user);
    if (!party || !party->default_qos)
        party = config_find(config, SECTION_ACCOUNT, account);
    while (party && !party->default_qos)
        party = party->parent;
    return party ? party->default_qos : NULL;
}

const char *default_level(const struct config *config, const char *user, const char *account)
{
    const char *level = own_default_level(config, user, account) ?: config->cluster.default_qos;
    return !level && config_find(config, SECTION_QOS, USUAL_LEVEL) ? USUAL_LEVEL : level;
}

bool may_use_level(const struct config *config, const struct party_config *level,
                   struct applicant who, const char *account)
{
    if (lists_her(&level->except_users, who))
        return false;
    if (lists_her(&level->users, who) ||
        str_equal(own_default_level(config, who.user, account), level->section.name))
        return true;
    /* The innermost account that is listed decides. */
    for (const struct party_config *each = config_find(config, SECTION_ACCOUNT, account); each;
         each = each->parent) {
        if (strv_contains(&level->except_accounts, each->section.name))
            return false;
        if (strv_contains(&level->accounts, each->section.name))
            return true;
    }
    return !level->users.count && !level->accounts.count;
}

void list_usable_accounts(const struct config *config, struct applicant who, struct strv *names)
{
    const char *usual = default_account(config, who);
    HASH_EACH(section, config->sections[SECTION_ACCOUNT])
        if (str_equal(section->name, usual) || is_member((const void *)section, who))
            strv_add(names, section->name);
}

void list_usable_levels(const struct config *config, struct applicant who, const char *account,
                        struct strv *names)
{
    HASH_EACH(section, config->sections[SECTION_QOS])
        if (may_use_level(config, (const void *)section, who, account))
            strv_add(names, section->name);
}

/* Adds what she could use instead to an error, or the name that she may have meant. */
static int fail_with_choices(int rc, const struct strv *usable, enum section_kind kind,
                             const char *unknown, struct error *err)
{
    const struct strv first = { usable->items, MIN(usable->count, most_names_in_hint) };
    if (first.count && kind == SECTION_ACCOUNT)
        error_hint_as(err, hint_accounts, .accounts = &first);
    else if (first.count)
        error_hint_as(err, hint_levels, .levels = &first);
    if (!unknown)
        return rc;
    struct suggestion meant = { .word = unknown };
    VEC_EACH(name, usable)
        suggest(&meant, *name);
    return fail_suggest(err, rc, "", &meant);
}

/* Slurm reads the names of accounts and levels without regard to case. */
static void match_case(const struct config *config, enum section_kind kind, char **name)
{
    if (!*name || config_find(config, kind, *name))
        return;
    HASH_EACH(section, config->sections[kind])
        if (str_equal_nocase(section->name, *name))
            return str_set(name, section->name);
}

static int admit_account(const struct config *config, struct applicant who, struct request *request,
                         struct error *err)
{
    match_case(config, SECTION_ACCOUNT, &request->account);
    match_case(config, SECTION_QOS, &request->qos);
    if (!request->account)
        request->account = xstrdup(default_account(config, who));
    /* If no account is configured, a job's account is only a label. */
    if (!config->sections[SECTION_ACCOUNT])
        return 0;
    if (!request->account && (!config->limits_accounts || request->preemptible))
        return 0;
    const struct party_config *account = config_find(config, SECTION_ACCOUNT, request->account);
    if (account && may_use_account(config, account, who))
        return 0;

    int rc;
    if (account)
        rc = fail_as(err, not_in_account, .user = who.user, .account = request->account);
    else if (request->account)
        rc = fail_as(err, no_such_account, .account = request->account);
    else
        rc = fail_as(err, account_needed, .user = who.user);
    AUTO(strv) struct strv usable = { 0 };
    list_usable_accounts(config, who, &usable);
    return fail_with_choices(rc, &usable, SECTION_ACCOUNT, account ? NULL : request->account, err);
}

/* Slurm ignores the case of a level's name, and so its scripts do. */
static const struct party_config *find_level(const struct config *config, const char *name)
{
    const void *level = config_find(config, SECTION_QOS, name);
    HASH_EACH(section, level ? NULL : config->sections[SECTION_QOS])
        if (str_equal_nocase(section->name, name))
            return (const void *)section;
    return level;
}

static int admit_level(const struct config *config, struct applicant who, struct request *request,
                       struct error *err)
{
    /* Likewise, with no level configured, it is only a label. */
    if (!config->sections[SECTION_QOS])
        return 0;
    /* Every Slurm cluster has the usual level, so scripts name it without a thought. */
    if (!request->qos ||
        (str_equal_nocase(request->qos, USUAL_LEVEL) && !find_level(config, USUAL_LEVEL)))
        str_set(&request->qos, default_level(config, who.user, request->account));
    if (!request->qos)
        return 0;
    const struct party_config *level = find_level(config, request->qos);
    if (level && may_use_level(config, level, who, request->account)) {
        str_set(&request->qos, level->section.name);
        return 0;
    }

    int rc;
    if (!level)
        rc = fail_as(err, no_such_level, .qos = request->qos);
    else if (level->accounts.count && request->account)
        rc = fail_as(err, level_not_for_account, .user = who.user, .qos = request->qos,
                     .account = request->account);
    else
        rc = fail_as(err, level_not_for_user, .user = who.user, .qos = request->qos);
    AUTO(strv) struct strv usable = { 0 };
    list_usable_levels(config, who, request->account, &usable);
    return fail_with_choices(rc, &usable, SECTION_QOS, level ? NULL : request->qos, err);
}

int entitlement_admit(const struct config *config, struct applicant who, struct request *request,
                      struct error *err)
{
    TRY(admit_account(config, who, request, err));
    return admit_level(config, who, request, err);
}

static bool is_in_both(const struct config *config, const struct config *earlier,
                       enum section_kind kind, const char *name)
{
    return config_find(config, kind, name) && config_find(earlier, kind, name);
}

int entitlement_readmit(const struct config *config, const struct config *earlier,
                        struct applicant who, struct request *request, struct error *err)
{
    int rc = 0;
    if (config->sections[SECTION_ACCOUNT] &&
        !is_in_both(config, earlier, SECTION_ACCOUNT, request->account) &&
        admit_account(config, who, request, err) < 0) {
        AUTO(free) char *former = TAKE(request->account);
        rc = admit_account(config, who, request, err);
        /* A mere label does no harm. */
        if (!request->account && !config_find(config, SECTION_ACCOUNT, former))
            request->account = TAKE(former);
    }
    struct error ignored; /* her default takes its place */
    if (!is_in_both(config, earlier, SECTION_QOS, request->qos) &&
        admit_level(config, who, request, &ignored) < 0)
        str_set(&request->qos, default_level(config, who.user, request->account));
    return rc;
}
