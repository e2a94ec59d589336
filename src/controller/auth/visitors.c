#include "controller/auth/visitors.h"

#include <pwd.h>

#include "base/clock.h"
#include "base/wording/access.h"
#include "controller/auth/account_changes.h"
#include "controller/auth/guests.h"
#include "controller/auth/identities.h"
#include "controller/auth/oidc_client.h"
#include "net/tls.h"
#include "oidc/names.h"

/* Long enough to find one's password, or to get a login link. */
static const int64_t remember_ms = 15 * MINUTE_S * 1000;
static const size_t most_remembered = 5000;

#define RECORD struct visitor
static const struct member members[] = {
    { MEMBER("user", TEXT, user) },
    { MEMBER("why_no_user", TEXT, why_no_user) },
    { MEMBER("uid", INT, uid), .nullable = true },
    { MEMBER("issuer", TEXT, issuer) },
    { 0 },
};
static const struct record_type visitor_type = { sizeof(RECORD), members };

static void visitor_cleanup(struct visitor *visitor)
{
    oidc_claims_cleanup(&visitor->claims);
    free(visitor->proven_user);
    record_clear(&visitor_type, visitor);
}

struct label ticket_derive(const char *ticket, const char *purpose)
{
    AUTO(free) char *text = xasprintf("%s %s", purpose, ticket);
    return tls_hash(text, strlen(text));
}

/* Between those two ranges are `nobody` and the dynamic users of systemd. */
bool uid_is_systems(int64_t uid)
{
    return uid < 1000 || (uid >= 61184 && uid <= 65535) || uid >= UINT32_MAX - 1;
}

int user_check_linkable(const struct controller *ctl, const char *user, struct error *err)
{
    if (guest_find(ctl, user))
        return 0;
    const struct passwd *account = getpwnam(user);
    if (!account || !str_equal(account->pw_name, user))
        return fail_as(err, no_such_user, .user = user);
    return uid_is_systems(account->pw_uid) ? fail_as(err, system_account_link, .user = user) : 0;
}

static int fail_for_want_of_name(const struct oidc_client *client, struct error *err)
{
    if (str_equal(client->name_claim, "email"))
        return fail(err, -EPERM, "the provider gives no `email` that it has verified");
    return fail(err, -EPERM,
                "the provider gives no claim `%s`; check `oidc_user_claim` and `oidc_scopes`",
                client->name_claim);
}

static int choose_name(const struct controller *ctl, struct visitor *visitor, struct error *err)
{
    const struct oidc_config *config = &controller_config(ctl)->oidc;
    const struct oidc_client client = oidc_client_of(ctl);
    const struct oidc_claims *claims = &visitor->claims;
    AUTO(free) char *name = NULL;
    if (!config->trust_names)
        name = oidc_unique_name(claims->name, config->issuer, claims->subject);
    else if (!claims->name)
        return fail_for_want_of_name(&client, err);
    else
        TRY(oidc_trusted_name(claims->name, config->domain, &name, err));
    errno = 0;
    const struct passwd *account = getpwnam(name);
    if (!account && errno && errno != ENOENT)
        return fail_errno(err, "cannot look up the account '%s'", name);
    /* A directory may ignore case, where the provider does not. */
    if (account && !str_equal(account->pw_name, name))
        return fail(err, -EPERM, "the provider writes '%s', but the account is '%s'", name,
                    account->pw_name);
    visitor->uid = account ? (int64_t)account->pw_uid : NONE;
    visitor->user = TAKE(name);
    return 0;
}

int visitor_redeem(const struct controller *ctl, const struct oidc_code *code, struct buf *out,
                   struct error *err)
{
    const struct oidc_client client = oidc_client_of(ctl);
    const struct oidc_module *module;
    struct oidc_provider *provider;
    AUTO(visitor) struct visitor visitor = { .uid = NONE, .issuer = xstrdup(client.issuer) };
    TRY(oidc_load(&module, err));
    TRY(module->open(&client, &provider, err));
    int rc = module->redeem(provider, code, &visitor.claims, err);
    module->close(provider);
    TRY(rc);
    if (choose_name(ctl, &visitor, err) < 0)
        visitor.why_no_user = xstrdup(err->message);
    json_open(out, NULL, '{');
    record_put_members(out, &visitor_type, &visitor);
    record_put_members(out, &oidc_claims_type, &visitor.claims);
    json_close(out, '}');
    return 0;
}

static void forget(struct controller *ctl, struct visitor *visitor)
{
    HASH_DEL(ctl->visitors, visitor);
    visitor_cleanup(visitor);
    free(visitor);
}

static bool is_stale(const struct controller *ctl, const struct visitor *visitor)
{
    return clock_steady_ms() - visitor->came_ms > remember_ms ||
           !str_equal(visitor->issuer, controller_config(ctl)->oidc.issuer);
}

int visitor_add(struct controller *ctl, const char *ticket, const char *json, struct error *err)
{
    AUTO(visitor) struct visitor parsed = { .uid = NONE,
                                            .key = ticket_derive(ticket, "key"),
                                            .came_ms = clock_steady_ms() };
    TRY(record_parse(&visitor_type, &parsed, json, err));
    TRY(record_parse(&oidc_claims_type, &parsed.claims, json, err));
    if (is_stale(ctl, &parsed))
        return fail(err, -EPERM, "the provider was changed meanwhile");
    HASH_EACH(other, ctl->visitors)
        if (HASH_COUNT(ctl->visitors) >= most_remembered || is_stale(ctl, other))
            forget(ctl, other);
    if (visitor_find(ctl, ticket))
        return fail(err, -EPERM, "its code has been used already");
    struct visitor *visitor = xmemdup(&parsed, sizeof parsed);
    parsed = (struct visitor){ 0 };
    HASH_ADD_KEYPTR(hh, ctl->visitors, visitor->key.text, strlen(visitor->key.text), visitor);
    return 0;
}

struct visitor *visitor_find(const struct controller *ctl, const char *ticket)
{
    struct label key = ticket_derive(ticket ?: "", "key");
    struct visitor *visitor;
    HASH_FIND_STR(ctl->visitors, key.text, visitor);
    return visitor && !is_stale(ctl, visitor) ? visitor : NULL;
}

void visitors_close(struct controller *ctl)
{
    HASH_EACH(visitor, ctl->visitors)
        forget(ctl, visitor);
}

static int check_admission(const struct controller *ctl, const struct oidc_claims *claims,
                           struct error *err)
{
    const struct oidc_client client = oidc_client_of(ctl);
    const char *domain = controller_config(ctl)->oidc.domain;
    if (domain && !claims->name)
        return fail_for_want_of_name(&client, err);
    if (domain && !oidc_name_is_in_domain(claims->name, domain))
        return fail(err, -EPERM, "her `%s` is not an address in `oidc_domain`", client.name_claim);
    if (groups_are_admitted(ctl, &claims->groups))
        return 0;
    if (claims->why_no_groups)
        return fail(err, -EPERM, "%s", claims->why_no_groups);
    if (!claims->groups.count)
        return fail(err, -EPERM,
                    "the provider gives no groups in the claim `%s`; check `oidc_groups_claim` and "
                    "`oidc_scopes`",
                    client.groups_claim);
    AUTO(buf) struct buf groups = { 0 };
    strv_join(&groups, &claims->groups, ", ");
    return fail(err, -EPERM, "she is in none of `oidc_groups`, but in %.300s", groups.data);
}

static int add_guest(struct controller *ctl, const struct visitor *visitor, struct error *err)
{
    const char *name = visitor->user;
    const struct person *person = person_find(ctl, name);
    if (!controller_config(ctl)->oidc.guests)
        return fail(err, -EPERM,
                    "the controller's machine has no account '%s', and `oidc_guests` is not set",
                    name);
    if (visitor->uid != NONE || guest_find(ctl, name) || (person && person->node))
        return fail(err, -EPERM, "the name '%s' is another account's, or has been", name);
    if (HASH_COUNT(ctl->guests) >= MAX_GUESTS)
        return fail(err, -EPERM, "there are %d accounts already", MAX_GUESTS);
    people_start_afresh(ctl, name);
    struct guest *guest = guest_add(ctl, name);
    guest->created_ms = controller_now_ms(ctl);
    guest_save(ctl, guest);
    return 0;
}

static bool is_admins_name(const struct controller *ctl, const char *name)
{
    const struct guest *guest = guest_find(ctl, name);
    return str_equal(name, ctl->owner) || strv_contains(&controller_config(ctl)->admins, name) ||
           (guest && guest->admin);
}

int visitor_settle(struct controller *ctl, const struct visitor *visitor, bool as_guest,
                   const char **user, struct error *err)
{
    bool trusts_names = controller_config(ctl)->oidc.trust_names;
    TRY(check_admission(ctl, &visitor->claims, err));
    struct identity *identity = identity_of_subject(ctl, visitor->claims.subject);
    *user = identity ? identity->user : NULL;
    if (identity || (!trusts_names && !as_guest))
        return 0;
    if (!visitor->user)
        return fail(err, -EPERM, "%s", visitor->why_no_user);
    if (visitor->uid != NONE && uid_is_systems(visitor->uid))
        return fail(err, -EPERM, "'%s' is a system account", visitor->user);
    if (identity_of_user(ctl, visitor->user))
        return fail(err, -EPERM,
                    "'%s' is linked to another subject; if both are hers, run "
                    "`berth sign-in unlink %s`",
                    visitor->user, visitor->user);
    /* No name is trusted so far that it alone makes an admin. */
    if (is_admins_name(ctl, visitor->user))
        return 0;
    if (!trusts_names || (visitor->uid == NONE && !guest_find(ctl, visitor->user)))
        TRY(add_guest(ctl, visitor, err));
    TRY(identity_link(ctl, visitor->user, visitor->claims.subject, &identity, err));
    *user = identity->user;
    return 0;
}
