#include "controller/auth/identities.h"

#include "base/log.h"
#include "base/wording/access.h"
#include "controller/auth/credentials.h"
#include "controller/core/events.h"
#include "store/read.h"

#define RECORD struct identity
static const struct member members[] = {
    { MEMBER("user", TEXT, user), "Who she is in the cluster", .always = true },
    { MEMBER("issuer", TEXT, issuer), "Her provider", .always = true },
    { MEMBER("subject", TEXT, subject), "Her `sub` claim there", .always = true },
    { MEMBER("name", TEXT, name), "What the provider last called her" },
    { MEMBER("groups", TEXTS, groups), "Her groups there, as it last gave them" },
    { MEMBER("linked_ms", INT, linked_ms), "When she was linked" },
    { 0 },
};
const struct record_type identity_type = { sizeof(RECORD), members };

static bool is_current(const struct controller *ctl, const struct identity *identity)
{
    return str_equal(identity->issuer, controller_config(ctl)->oidc.issuer);
}

struct identity *identity_of_user(const struct controller *ctl, const char *user)
{
    struct identity *identity;
    HASH_FIND_STR(ctl->identities, user, identity);
    return identity && is_current(ctl, identity) ? identity : NULL;
}

struct identity *identity_of_subject(const struct controller *ctl, const char *subject)
{
    HASH_EACH(identity, ctl->identities)
        if (str_equal(identity->subject, subject) && is_current(ctl, identity))
            return identity;
    return NULL;
}

static void add(struct controller *ctl, struct identity *identity)
{
    HASH_ADD_KEYPTR(hh, ctl->identities, identity->user, strlen(identity->user), identity);
}

static void identity_free(struct identity *identity)
{
    record_clear(&identity_type, identity);
    free(identity);
}

static void publish_groups(struct controller *ctl, const struct identity *identity)
{
    cluster_set_provider_groups(ctl->cluster, identity->user,
                                is_current(ctl, identity) ? &identity->groups
                                                          : &(struct strv){ 0 });
}

int identity_link(struct controller *ctl, const char *user, const char *subject,
                  struct identity **ret, struct error *err)
{
    const struct identity *other = identity_of_user(ctl, user) ?: identity_of_subject(ctl, subject);
    if (other)
        return fail_as(err, already_linked, .user = other->user);
    identity_unlink(ctl, user);
    struct identity *identity = *ret = NEW(struct identity);
    *identity = (struct identity){ xstrdup(user), xstrdup(controller_config(ctl)->oidc.issuer),
                                   xstrdup(subject), .linked_ms = controller_now_ms(ctl) };
    add(ctl, identity);
    controller_save(ctl, "oidc_identity", user, &identity_type, identity);
    log_line("%s is linked to the subject '%s' of %s", user, subject, identity->issuer);
    return 0;
}

bool identity_unlink(struct controller *ctl, const char *user)
{
    struct identity *identity;
    HASH_FIND_STR(ctl->identities, user, identity);
    if (!identity)
        return false;
    HASH_EACH(credential, ctl->credentials)
        if (str_equal(credential->kind, CREDENTIAL_SIGN_IN) && str_equal(credential->user, user))
            credential_revoke(ctl, credential);
    cluster_set_provider_groups(ctl->cluster, user, &(struct strv){ 0 });
    controller_save(ctl, "oidc_identity", user, NULL, NULL);
    HASH_DEL(ctl->identities, identity);
    identity_free(identity);
    return true;
}

void identity_note_claims(struct controller *ctl, struct identity *identity, const char *name,
                          const struct strv *groups)
{
    AUTO(buf) struct buf before = { 0 }, after = { 0 };
    record_put(&before, NULL, &identity_type, identity);
    if (name)
        str_set(&identity->name, name);
    strv_cleanup(&identity->groups);
    strv_add_all(&identity->groups, groups->items, groups->count);
    strv_sort_natural(&identity->groups);
    record_put(&after, NULL, &identity_type, identity);
    if (str_equal(before.data, after.data))
        return;
    controller_save(ctl, "oidc_identity", identity->user, &identity_type, identity);
    publish_groups(ctl, identity);
    /* Her open pages read her role again. */
    events_note(ctl, TOPIC_CONFIG, identity->user);
}

void identities_configure(struct controller *ctl)
{
    HASH_EACH(identity, ctl->identities)
        publish_groups(ctl, identity);
}

static bool have_one_in_common(const struct strv *named, const struct strv *groups)
{
    VEC_EACH(name, named)
        if (strv_contains(groups, *name))
            return true;
    return false;
}

bool groups_are_admitted(const struct controller *ctl, const struct strv *groups)
{
    const struct oidc_config *config = &controller_config(ctl)->oidc;
    return !config->groups.count || have_one_in_common(&config->groups, groups) ||
           have_one_in_common(&config->admin_groups, groups);
}

bool identity_is_admin(const struct controller *ctl, const char *user)
{
    const struct identity *identity = identity_of_user(ctl, user);
    return identity &&
           have_one_in_common(&controller_config(ctl)->oidc.admin_groups, &identity->groups);
}

static int load_identity(void *ctl, const char *user, const char *json, struct error *err)
{
    struct identity *identity = NEW(struct identity);
    int rc = record_parse(&identity_type, identity, json, err);
    if (rc == 0 && str_equal(identity->user, user) && identity->issuer && identity->subject)
        add(ctl, identity);
    else
        identity_free(identity);
    return rc;
}

int identities_load(struct controller *ctl, struct error *err)
{
    TRY(read_objects(store_reader(ctl->store), "oidc_identity", load_identity, ctl, err));
    identities_configure(ctl);
    return 0;
}

void identities_close(struct controller *ctl)
{
    HASH_EACH(identity, ctl->identities) {
        HASH_DEL(ctl->identities, identity);
        identity_free(identity);
    }
}
