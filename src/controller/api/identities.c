/* Managing sign-in with OpenID Connect: the client's secret, a check of the provider, and the links
 * between its people and the cluster's users. */
#include "controller/auth/identities.h"
#include "base/wording/access.h"
#include "controller/api/api.h"
#include "controller/auth/guests.h"
#include "controller/auth/oidc_client.h"
#include "controller/auth/people.h"
#include "controller/auth/visitors.h"
#include "controller/http/account_checks.h"
#include "controller/http/forked_call.h"

struct text {
    char *text;
};

#define RECORD struct text
static const struct member secret_members[] = {
    { MEMBER("secret", TEXT, text), "As the provider gave it; null removes it", .max = 4 * KIB },
    { 0 },
};
static const struct record_type secret_type = { sizeof(RECORD), secret_members };

static const struct member subject_members[] = {
    { MEMBER("subject", TEXT, text), "Her `sub` claim at the provider", .max = 255 },
    { 0 },
};
static const struct record_type subject_type = { sizeof(RECORD), subject_members };

static const struct member ticket_members[] = {
    { MEMBER("ticket", TEXT, text), "Of a sign-in that has found no user", .max = 64 },
    { 0 },
};
static const struct record_type ticket_type = { sizeof(RECORD), ticket_members };
#undef RECORD

#define RECORD struct oidc_problem
static const struct member problem_members[] = {
    { MEMBER("at_ms", INT, at_ms), "When it last happened" },
    { MEMBER("message", TEXT, message), "What happened, and why", .always = true },
    { 0 },
};
static const struct record_type problem_type = { sizeof(RECORD), problem_members };
#undef RECORD

struct status {
    const char *issuer, *client_id, *redirect_uri, *problem;
    bool has_secret, client_accepted;
    struct strv warnings;
    oidc_problem_list recent;
};

#define RECORD struct status
static const struct member status_members[] = {
    { MEMBER("issuer", TEXT, issuer), "From the configuration", .always = true },
    { MEMBER("client_id", TEXT, client_id), "Likewise", .always = true },
    { MEMBER("redirect_uri", TEXT, redirect_uri), "What to register at the provider",
      .always = true },
    { MEMBER("has_secret", FLAG, has_secret), "Whether this client's secret has been set" },
    { MEMBER("client_accepted", FLAG, client_accepted),
      "Whether the provider, given a made-up code, found fault with the code and not the client" },
    { MEMBER("warnings", TEXTS, warnings), "What is likely a mistake in the setup" },
    { MEMBER("problem", TEXT, problem), "Why the provider cannot be used now; null if it can" },
    { MEMBER("recent", RECORDS, recent), "The latest refusals and failures", .of = &problem_type },
    { 0 },
};
static const struct record_type status_type = { sizeof(RECORD), status_members };
#undef RECORD

static int put_secret(struct call *call, struct error *err)
{
    TRY(sign_in_require_provider(call, err));
    oidc_client_set_secret(call->ctl, ((struct text *)call->body)->text);
    return call_reply_after_commit(call);
}

static bool has_admin_of_its_own(const struct controller *ctl)
{
    VEC_EACH(name, &controller_config(ctl)->admins)
        if (access_lists_as_admin(ctl, *name))
            return true;
    HASH_EACH(guest, ctl->guests)
        if (guest->admin && guest->password_hash)
            return true;
    return false;
}

static void list_warnings(const struct controller *ctl, struct strv *warnings)
{
    if (!has_admin_of_its_own(ctl))
        strv_adopt(warnings,
                   xasprintf("nobody is in `admins`, so while the provider is down the portal's "
                             "only admin is %s, who can get a link with `berth login`",
                             ctl->owner));
    if (controller_config(ctl)->oidc.passwords)
        strv_add(warnings, "`oidc_passwords` is set, so someone whom the provider refuses can "
                           "still log in with her password");
}

static int check_provider(struct call *call, struct buf *out, struct error *err)
{
    const struct oidc_client client = oidc_client_of(call->ctl);
    const struct oidc_module *module;
    struct oidc_provider *provider;
    bool works = oidc_load(&module, err) == 0 && module->open(&client, &provider, err) == 0;
    bool accepted = false;
    AUTO(free) char *redirect_uri = sign_in_redirect_uri(call);
    if (works) {
        works = module->try_client(provider, redirect_uri, &accepted, err) == 0;
        module->close(provider);
    }
    AUTO(strv) struct strv warnings = { 0 };
    list_warnings(call->ctl, &warnings);
    struct status status = { .issuer = client.issuer,
                             .client_id = client.id,
                             .redirect_uri = redirect_uri,
                             .problem = works ? NULL : err->message,
                             .has_secret = client.secret,
                             .client_accepted = accepted,
                             .warnings = warnings,
                             .recent = *oidc_client_problems(call->ctl) };
    record_put_chosen(out, NULL, &status_type, &status, RECORD_ALL);
    return 0;
}

static int get_status(struct call *call, struct error *err)
{
    TRY(sign_in_require_provider(call, err));
    return call_in_child(call, check_provider, NULL, err);
}

static int get_identities(struct call *call, struct error *err)
{
    call_open_list(call);
    HASH_EACH(identity, call->ctl->identities)
        record_put_chosen(&call->reply, NULL, &identity_type, identity, RECORD_ALL);
    call_close_list(call);
    return call_reply(call);
}

static const char *user_to_link(const struct call *call)
{
    return call->argument ?: call->caller.user;
}

static int check_account(struct call *call, struct buf *out, struct error *err)
{
    return user_check_linkable(call->ctl, user_to_link(call), err);
}

/* An admin names the subject. Anyone else shows that she has just signed in as it. */
static int find_subject(const struct call *call, const char **ret, struct error *err)
{
    const char *text = ((struct text *)call->body)->text;
    TRY(sign_in_require_provider(call, err));
    if (call->argument) {
        *ret = text;
        return text && *text ? 0 : fail_as(err, subject_missing);
    }
    const struct visitor *visitor = visitor_find(call->ctl, text);
    if (!visitor || visitor->is_spent)
        return fail_as(err, sign_in_lapsed);
    *ret = visitor->claims.subject;
    return 0;
}

static int make_link(struct call *call, const struct buf *out, struct error *err)
{
    const char *subject;
    struct identity *identity;
    TRY(find_subject(call, &subject, err));
    TRY(identity_link(call->ctl, user_to_link(call), subject, &identity, err));
    /* From now on, berth notices if the account passes to someone else. */
    person_meet(call->ctl, identity->user);
    return call_reply_after_commit(call);
}

static int on_link(struct call *call, struct error *err)
{
    const char *subject;
    TRY(find_subject(call, &subject, err));
    if (account_check_defers_grant(call, user_to_link(call)))
        return 0;
    return call_in_child(call, check_account, make_link, err);
}

static int delete_identity(struct call *call, struct error *err)
{
    if (!identity_unlink(call->ctl, call->argument))
        return fail_as(err, not_linked, .user = call->argument);
    return call_reply_after_commit(call);
}

const struct route identity_routes[] = {
    { "PUT", "/api/v1/sign-in/secret", FOR_ADMINS, put_secret,
      "Set the secret of the OpenID Connect client, which nobody can read back",
      .body = { &secret_type } },
    { "GET", "/api/v1/sign-in/status", FOR_ADMINS, get_status,
      "Try the provider, and say why people have been refused", .reply = &status_type },
    { "GET", "/api/v1/identities", FOR_ADMINS, get_identities,
      "The users who are linked to people at the provider", .reply = &identity_type,
      .list = "identities" },
    { "POST", "/api/v1/identities", FOR_PEOPLE, on_link,
      "Link the caller to the person who has just signed in", .body = { &ticket_type },
      .creates = true },
    { "PUT", "/api/v1/identities/{name}", FOR_ADMINS, on_link, "Link any user to a subject",
      .body = { &subject_type } },
    { "DELETE", "/api/v1/identities/{name}", FOR_ADMINS, delete_identity,
      "Remove a link, and end the logins that came by it" },
    { 0 },
};
