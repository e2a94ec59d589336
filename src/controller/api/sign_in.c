/* A browser's way in through the OpenID Connect provider. The visitor learns only that she was
 * refused, and the cause goes to the admins. */
#include "base/encoding.h"
#include "base/log.h"
#include "base/wording/access.h"
#include "controller/api/api.h"
#include "controller/auth/browser.h"
#include "controller/auth/identities.h"
#include "controller/auth/login_throttle.h"
#include "controller/auth/oidc_client.h"
#include "controller/auth/people.h"
#include "controller/auth/sign_ins.h"
#include "controller/auth/visitors.h"
#include "controller/http/account_checks.h"
#include "controller/http/forked_call.h"
#include "net/tls.h"

/* Each is a process that a stranger can start. They are counted apart from passwords, so that a
 * provider which hangs does not keep admins out. */
static const int most_redeemed_at_once = 6;
/* Any longer, and browsers would be sent to a provider that has gone down. Any shorter, and a
 * stranger could keep the controller forking. */
static const int64_t provider_seen_within_ms = 1000;

struct offer {
    char *title, *origin;
    bool guests, passwords;
};

#define RECORD struct offer
static const struct member offer_members[] = {
    { MEMBER("title", TEXT, title), "What to call the provider; null if there is none" },
    { MEMBER("origin", TEXT, origin), "The portal's address, where a sign-in must start",
      .always = true },
    { MEMBER("guests", FLAG, guests), "Whether people with no account may have one made" },
    { MEMBER("passwords", FLAG, passwords), "Whether everyone may log in with a password instead" },
    { 0 },
};
static const struct record_type offer_type = { sizeof(RECORD), offer_members };
#undef RECORD

struct departure {
    char *url, *state, *ticket;
};

#define RECORD struct departure
static const struct member departure_members[] = {
    { MEMBER("url", TEXT, url), "Where to send the browser", .always = true },
    { MEMBER("state", TEXT, state), "What the provider will send it back with", .always = true },
    { MEMBER("ticket", TEXT, ticket), "A secret for the browser to keep until then",
      .always = true },
    { 0 },
};
static const struct record_type departure_type = { sizeof(RECORD), departure_members };
#undef RECORD

struct callback {
    char *ticket, *state, *code, *issuer, *error, *error_description;
    bool as_guest, as_proven;
};

#define RECORD struct callback
static const struct member callback_members[] = {
    { MEMBER("ticket", TEXT, ticket), "The secret that the browser has kept", .max = 64 },
    { MEMBER("state", TEXT, state), "From the provider's redirect, like the next four",
      .max = 256 },
    { MEMBER("code", TEXT, code), "The authorization code", .max = 8 * KIB },
    { MEMBER("iss", TEXT, issuer), "The issuer, if it names one", .max = KIB },
    { MEMBER("error", TEXT, error), "In place of a code", .max = 256 },
    { MEMBER("error_description", TEXT, error_description), "The same in words", .max = 4 * KIB },
    { MEMBER("as_guest", FLAG, as_guest), "She has no account, and asks for one" },
    { MEMBER("as_proven", FLAG, as_proven),
      "Link her to the account whose password was given with this ticket" },
    { 0 },
};
static const struct record_type callback_type = { sizeof(RECORD), callback_members };
#undef RECORD

struct landing {
    char *user, *name;
};

#define RECORD struct landing
static const struct member landing_members[] = {
    { MEMBER("user", TEXT, user),
      "Who is logged in; null if she must first link an account, or ask for one" },
    { MEMBER("name", TEXT, name), "What the provider calls her" },
    { 0 },
};
static const struct record_type landing_type = { sizeof(RECORD), landing_members };
#undef RECORD

int sign_in_require_provider(const struct call *call, struct error *err)
{
    return controller_config(call->ctl)->oidc.issuer ? 0 : fail_as(err, no_provider_for_sign_in);
}

char *sign_in_redirect_uri(const struct call *call)
{
    AUTO(free) char *origin = browser_portal_origin(call->ctl, call->request);
    return xasprintf("%s/sign-in", origin);
}

static int get_offer(struct call *call, struct error *err)
{
    const struct oidc_config *config = &controller_config(call->ctl)->oidc;
    AUTO(free) char *origin = browser_portal_origin(call->ctl, call->request), *title = NULL;
    if (config->issuer) {
        const char *host = strstr(config->issuer, "://") + 3;
        title = config->title ? xstrdup(config->title) : xstrndup(host, strcspn(host, "/"));
    }
    struct offer offer = { title, origin, config->guests && !config->trust_names,
                           !config->issuer || config->passwords };
    record_put_chosen(&call->reply, NULL, &offer_type, &offer, RECORD_ALL);
    return call_reply(call);
}

static void put_parameter(struct buf *url, const char *name, const char *value)
{
    buf_printf(url, "%c%s=", strchr(url->data, '?') ? '&' : '?', name);
    url_encode(url, value);
}

static char *list_scopes(const struct oidc_config *config)
{
    struct buf scopes = { 0 };
    buf_puts(&scopes, config->scopes.count ? "openid" : "openid profile email");
    VEC_EACH(scope, &config->scopes)
        if (!str_equal(*scope, "openid"))
            buf_printf(&scopes, " %s", *scope);
    return buf_take(&scopes);
}

static int send_off(struct call *call, const char *endpoint, struct error *err)
{
    const struct oidc_config *config = &controller_config(call->ctl)->oidc;
    TRY(sign_in_require_provider(call, err));
    struct label ticket = tls_secret(), state = ticket_derive(ticket.text, "state"),
                 verifier = ticket_derive(ticket.text, "verifier");
    AUTO(free) char *redirect_uri = sign_in_redirect_uri(call), *scopes = list_scopes(config);
    AUTO(buf) struct buf url = { 0 };
    buf_puts(&url, endpoint);
    put_parameter(&url, "response_type", "code");
    put_parameter(&url, "client_id", config->client_id);
    put_parameter(&url, "redirect_uri", redirect_uri);
    put_parameter(&url, "scope", scopes);
    put_parameter(&url, "state", state.text);
    put_parameter(&url, "nonce", ticket_derive(ticket.text, "nonce").text);
    put_parameter(&url, "code_challenge", tls_hash(verifier.text, strlen(verifier.text)).text);
    put_parameter(&url, "code_challenge_method", "S256");
    struct departure departure = { url.data, state.text, ticket.text };
    record_put_chosen(&call->reply, NULL, &departure_type, &departure, RECORD_ALL);
    return call_reply(call);
}

static void on_discovered(void *context, const char *answer, const struct error *failure)
{
    struct call *call = context;
    struct error err;
    int rc = fail_as(&err, provider_unavailable);
    if (answer && *answer == '+')
        rc = send_off(call, answer + 1, &err);
    else if (!call->ctl->closing)
        oidc_client_note_problem(call->ctl, "nobody can sign in: %s",
                                 answer ? answer + 1 : "the provider does not answer");
    if (rc < 0)
        call_fail(call, rc, &err);
}

static int post_sign_in(struct call *call, struct error *err)
{
    TRY(browser_check_api(call->ctl, call->request, err));
    TRY(sign_in_require_provider(call, err));
    const char *issuer = controller_config(call->ctl)->oidc.issuer;
    struct lookups *endpoints = oidc_client_endpoints(call->ctl);
    const char *answer = lookups_within(endpoints, issuer, provider_seen_within_ms);
    if (answer && *answer == '+')
        return send_off(call, answer + 1, err);
    return lookups_ask(endpoints, issuer, on_discovered, call, err);
}

static void note_refusal(struct call *call, const char *cause)
{
    oidc_client_note_problem(call->ctl, "a sign-in from %s was refused: %s",
                             login_client_address(call->request).text, cause);
}

static int refuse(struct call *call, const char *cause, struct error *err)
{
    note_refusal(call, cause);
    return fail_as(err, sign_in_refused);
}

static int conclude(struct call *call, struct visitor *visitor, struct error *err)
{
    struct controller *ctl = call->ctl;
    const struct oidc_claims *claims = &visitor->claims;
    const char *user;
    if (visitor->is_spent)
        return refuse(call, "its code has been used already", err);
    if (visitor_settle(ctl, visitor, ((struct callback *)call->body)->as_guest, &user, err) < 0) {
        AUTO(free) char *cause = xasprintf("'%.100s', with the subject '%s': %s",
                                           claims->name ?: "", claims->subject, err->message);
        visitor->is_spent = true;
        return refuse(call, cause, err);
    }
    /* The account may have expired, or have passed to someone else, since she was linked. */
    if (user && account_check_defers_grant(call, user))
        return 0;
    struct landing landing = { (char *)user, claims->name };
    record_put_chosen(&call->reply, NULL, &landing_type, &landing, RECORD_ALL);
    if (!user) {
        oidc_client_note_problem(ctl,
                                 "'%.100s', with the subject '%s', is linked to no account yet",
                                 claims->name ?: "", claims->subject);
        return call_reply(call);
    }
    const struct credential *sign_in;
    visitor->is_spent = true;
    int rc = sign_in_begin(ctl, user, claims, &sign_in, err);
    if (rc < 0) {
        /* She has shown who she is, so she may know the cause too. */
        note_refusal(call, err->message);
        return rc;
    }
    log_line("%s signed in from %s", user, login_client_address(call->request).text);
    return login_admit_browser(call, user, sign_in->hash, err);
}

static int check_proven_user(struct call *call, struct buf *user, struct error *err)
{
    const struct visitor *visitor =
        visitor_find(call->ctl, ((struct callback *)call->body)->ticket);
    if (!visitor)
        return fail_as(err, sign_in_lapsed);
    buf_puts(user, visitor->proven_user);
    return user_check_linkable(call->ctl, visitor->proven_user, err);
}

static int link_proven_user(struct call *call, const struct buf *user, struct error *err)
{
    struct visitor *visitor = visitor_find(call->ctl, ((struct callback *)call->body)->ticket);
    if (!visitor || visitor->is_spent)
        return fail_as(err, sign_in_lapsed);
    struct identity *identity;
    int rc = identity_link(call->ctl, buf_text(user), visitor->claims.subject, &identity, err);
    str_set(&visitor->proven_user, NULL);
    if (rc < 0) {
        note_refusal(call, err->message);
        return rc;
    }
    person_meet(call->ctl, identity->user);
    return conclude(call, visitor, err);
}

/* What it writes starts with '+' for a visitor, or '-' for the cause of a refusal. */
static int redeem(struct call *call, struct buf *out, struct error *err)
{
    const struct callback *callback = call->body;
    AUTO(free) char *redirect_uri = sign_in_redirect_uri(call);
    struct label verifier = ticket_derive(callback->ticket, "verifier"),
                 nonce = ticket_derive(callback->ticket, "nonce");
    const struct oidc_code code = { callback->code, redirect_uri, verifier.text, nonce.text };
    AUTO(buf) struct buf visitor = { 0 };
    if (visitor_redeem(call->ctl, &code, &visitor, err) < 0)
        buf_printf(out, "-%s", err->message);
    else
        buf_printf(out, "+%s", visitor.data);
    return 0;
}

/* Failed sign-ins are counted apart from wrong passwords. */
static char *throttle_key(const struct call *call)
{
    return xasprintf("sign-in %s", login_client_address(call->request).text);
}

static int on_redeemed(struct call *call, const struct buf *out, struct error *err)
{
    const struct callback *callback = call->body;
    if (*out->data == '-')
        return refuse(call, out->data + 1, err);
    if (visitor_add(call->ctl, callback->ticket, out->data + 1, err) < 0)
        return refuse(call, err->message, err);
    AUTO(free) char *address = throttle_key(call);
    login_throttle_forgive(call->ctl, callback->state, address);
    return conclude(call, visitor_find(call->ctl, callback->ticket), err);
}

static void release(void *state)
{
    (*(struct controller **)state)->codes_being_redeemed--;
}

static int post_browser_sign_in(struct call *call, struct error *err)
{
    struct controller *ctl = call->ctl;
    const struct callback *callback = call->body;
    TRY(browser_check_api(ctl, call->request, err));
    TRY(sign_in_require_provider(call, err));
    if (!callback->ticket ||
        !str_equal(callback->state, ticket_derive(callback->ticket, "state").text))
        return fail_as(err, sign_in_lapsed);
    struct visitor *visitor = visitor_find(ctl, callback->ticket);
    if (visitor && visitor->proven_user && callback->as_proven)
        return call_in_child(call, check_proven_user, link_proven_user, err);
    if (visitor)
        return conclude(call, visitor, err);
    if (!callback->code && !callback->error)
        return fail_as(err, sign_in_lapsed);
    AUTO(free) char *address = throttle_key(call);
    if (ctl->codes_being_redeemed >= most_redeemed_at_once ||
        login_throttle_admit(ctl, callback->state, address, err) < 0)
        return fail_as(err, logins_busy);
    if (callback->issuer && !str_equal(callback->issuer, controller_config(ctl)->oidc.issuer))
        return refuse(call, "the redirect names another issuer", err);
    if (!callback->code) {
        AUTO(free) char *cause = xasprintf("the provider answers '%s': %.300s", callback->error,
                                           callback->error_description ?: "it gives no reason");
        return refuse(call, cause, err);
    }
    *(struct controller **)call_keep(call, sizeof(struct controller *), release) = ctl;
    ctl->codes_being_redeemed++;
    return call_in_child(call, redeem, on_redeemed, err);
}

const struct route sign_in_routes[] = {
    { "GET", "/api/v1/sign-in", FOR_ANYONE, get_offer,
      "Whether one can sign in with OpenID Connect", .reply = &offer_type },
    { "POST", "/api/v1/sign-ins", FOR_ANYONE, post_sign_in, "Start to sign in",
      .reply = &departure_type, .creates = true },
    { "POST", "/api/v1/browser-sign-in", FOR_ANYONE, post_browser_sign_in,
      "Log a browser in, with a cookie, once it is back from the provider",
      .body = { &callback_type }, .reply = &landing_type },
    { 0 },
};
