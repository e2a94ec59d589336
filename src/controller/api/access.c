/* Getting in: tokens, login links, and invitations for nodes. */
#include "base/wording/access.h"
#include "base/log.h"
#include "base/wording/cluster.h"
#include "controller/api/api.h"
#include "controller/api/installer.h"
#include "controller/auth/browser.h"
#include "controller/auth/credentials.h"
#include "controller/auth/guests.h"
#include "controller/auth/people.h"
#include "controller/core/leadership.h"
#include "controller/core/revision.h"
#include "controller/http/account_checks.h"
#include "controller/nodes/node_link.h"

static const int64_t token_lifetime_s = 365 * DAY_S, invitation_lifetime_s = DAY_S,
                     login_lifetime_s = 15 * MINUTE_S;

struct credential_request {
    char *name, *user;
    int64_t lifetime_s;
    bool access, is_login;
};

#define RECORD struct credential_request
#define LIFETIME(usual)                                                                            \
    MEMBER("lifetime_s", DURATION, lifetime_s), "How long it is good for; " usual " if absent",    \
        .min = 1, .max = MAX_TIME_LIMIT_S
static const struct member token_request_members[] = {
    { MEMBER("name", TEXT, name), "What it is for", .max = 200 },
    { MEMBER("user", TEXT, user), "Whose it is; only an admin may name another", .max = 256 },
    { LIFETIME("a year for a token, 15 minutes for a link,") },
    { 0 },
};
static const struct record_type token_request_type = { sizeof(RECORD), token_request_members };

static const struct member invitation_request_members[] = {
    { MEMBER("access", FLAG, access), "Let the node vouch for everyone who is logged in there" },
    { LIFETIME("a day") },
    { 0 },
};
static const struct record_type invitation_request_type = { sizeof(RECORD),
                                                            invitation_request_members };
#undef RECORD

struct grant {
    char *id, *name, *user, *secret, *url, *link, *install;
    int64_t created_ms, expires_ms;
    bool link_is_local;
};

#define RECORD struct grant
static const struct member grant_members[] = {
    { MEMBER("id", TEXT, id), "What to call it, to revoke it", .always = true },
    { MEMBER("name", TEXT, name), "What it is for" },
    { MEMBER("user", TEXT, user), "Whose it is", .always = true },
    { MEMBER("created_ms", INT, created_ms), "When it was made" },
    { MEMBER("expires_ms", INT, expires_ms), "When it expires", .nullable = true },
    { MEMBER("secret", TEXT, secret), "Given only once, when it is made" },
    { MEMBER("url", TEXT, url),
      "Where to use it: the controller's addresses, with commas between" },
    { MEMBER("link", TEXT, link),
      "Of a login link: the whole, for a browser or for `berth login`" },
    { MEMBER("link_is_local", FLAG, link_is_local),
      "Whether that link works only on the controller's own machine" },
    { MEMBER("install", TEXT, install),
      "Of an invitation: a shell command that fetches berth and joins; null with no tarball" },
    { 0 },
};
static const struct record_type grant_type = { sizeof(RECORD), grant_members };
#undef RECORD

struct joining {
    char *name, *key_hash;
};

#define RECORD struct joining
static const struct member joining_members[] = {
    { MEMBER("name", NAME, name), "The node's name" },
    { MEMBER("key_hash", TEXT, key_hash), "The SHA-256 of the key that it has made", .max = 64 },
    { 0 },
};
static const struct record_type joining_type = { sizeof(RECORD), joining_members };
#undef RECORD

struct about {
    char *name, *version, *listen, *url, *app_url, *user;
    bool admin, guest;
    int64_t revision, now_ms;
    char *leader;
    bool is_local, needs_password;
};

#define RECORD struct about
static const struct member about_members[] = {
    { MEMBER("name", TEXT, name), "The cluster's name", .always = true },
    { MEMBER("version", TEXT, version), "The controller's version", .always = true },
    { MEMBER("listen", TEXT, listen), "The address that it listens on", .always = true },
    { MEMBER("listens_locally", FLAG, is_local), "Whether no other machine can reach that" },
    { MEMBER("leader", TEXT, leader), "Its name among the controllers; null under SQLite" },
    { MEMBER("url", TEXT, url), "Where the caller can reach the portal", .always = true },
    { MEMBER("app_url", TEXT, app_url), "And her sessions; null if they cannot be served" },
    { MEMBER("revision", INT, revision), "Of its configuration" },
    { MEMBER("now_ms", INT, now_ms), "The time by its clock" },
    { MEMBER("user", TEXT, user), "Who the caller is", .always = true },
    { MEMBER("admin", FLAG, admin), "Whether the caller is an admin" },
    { MEMBER("guest", FLAG, guest), "Whether her account is berth's own, and not a Unix one" },
    { MEMBER("needs_password", FLAG, needs_password), "Whether that account has no password yet" },
    { 0 },
};
static const struct record_type about_type = { sizeof(RECORD), about_members };

static int get_cluster(struct call *call, struct error *err)
{
    const struct controller *ctl = call->ctl;
    AUTO(free) char *listen = address_format(&ctl->address);
    AUTO(free) char *url = browser_portal_origin(ctl, call->request),
                    *app_url = browser_app_origin(ctl, call->request);
    const struct guest *guest = guest_find(ctl, call->caller.user);
    struct about about = { controller_config(ctl)->name,
                           BERTH_VERSION,
                           listen,
                           url,
                           app_url,
                           call->caller.user,
                           call->caller.admin,
                           guest,
                           ctl->revision->number,
                           controller_now_ms(call->ctl),
                           ctl->leadership ? ctl->leadership->name : NULL,
                           address_is_loopback(&ctl->address),
                           guest && !guest->password_hash && !call->caller.sign_in };
    record_put_chosen(&call->reply, NULL, &about_type, &about, RECORD_ALL);
    return call_reply(call);
}

static bool is_loopback_origin(const char *origin)
{
    struct address address;
    struct error ignored; /* what is no address is not loopback */
    return address_parse(str_after(origin, "https://") ?: "", 443, &address, &ignored) == 0 &&
           address_is_loopback(&address);
}

/* The caller may have come by way of 127.0.0.1, which would lead anyone else to her own machine. */
static char *link_origin(const struct call *call, const struct strv *addresses, const char *user)
{
    AUTO(free) char *origin = browser_portal_origin(call->ctl, call->request);
    if (str_equal(user, call->caller.user) || controller_config(call->ctl)->url ||
        !is_loopback_origin(origin))
        return TAKE(origin);
    return xasprintf("https://%s", addresses->items[0]);
}

/* A browser can go to only one address. The link lists the others too, for `berth login`. */
static char *make_link(const char *origin, const struct strv *addresses, const char *secret)
{
    AUTO(buf) struct buf others = { 0 };
    VEC_EACH(address, addresses) {
        if (str_equal(*address, str_after(origin, "https://")))
            continue;
        buf_puts(&others, others.length ? "," : "?or=");
        buf_puts(&others, *address);
    }
    return xasprintf("%s/login/%s%s", origin, secret, buf_text(&others));
}

static void put_grant(struct call *call, const struct credential *credential, char *secret)
{
    AUTO(strv) struct strv addresses = { 0 };
    AUTO(buf) struct buf url = { 0 };
    if (secret) {
        controller_addresses(call->ctl, &addresses);
        buf_puts(&url, "https://");
        strv_join(&url, &addresses, ",");
    }
    AUTO(free) char *origin = NULL, *link = NULL;
    if (secret && str_equal(credential->kind, CREDENTIAL_LOGIN)) {
        origin = link_origin(call, &addresses, credential->user);
        link = make_link(origin, &addresses, secret);
    }
    AUTO(free) char *install = NULL;
    if (secret && str_equal(credential->kind, CREDENTIAL_INVITATION)) {
        AUTO(free) char *invitation = xasprintf("%s/join/%s", url.data, secret);
        install = installer_line(call->ctl, &addresses, invitation);
    }
    struct grant grant = { credential->id,
                           credential->name,
                           credential->user,
                           secret,
                           url.data,
                           link,
                           install,
                           credential->created_ms,
                           credential->expires_ms,
                           origin && is_loopback_origin(origin) };
    record_put_chosen(&call->reply, NULL, &grant_type, &grant, RECORD_ALL);
}

static int grant(struct call *call, const char *kind, const struct credential_request *asked,
                 int64_t usual_s, struct error *err)
{
    struct credential model = { .kind = (char *)kind,
                                .name = asked->name,
                                .user = asked->user ?: call->caller.user,
                                .access = asked->access,
                                .is_login = asked->is_login };
    if (call->caller.user && !call_may_act_for(call, model.user))
        return str_equal(kind, CREDENTIAL_TOKEN) ? fail_as(err, token_for_other_user)
                                                 : fail_as(err, login_link_for_other_user);
    if (call->caller.user && !str_equal(call->caller.user, model.user)) {
        person_meet(call->ctl, model.user);
        if (account_check_defers_grant(call, model.user))
            return 0;
    }
    /* What she makes for herself must not outlast the provider's word for her. */
    if (!call->caller.user || str_equal(call->caller.user, model.user))
        model.parent = call->caller.sign_in;
    const struct credential *credential;
    AUTO(free) char *secret = NULL;
    TRY(credential_issue(call->ctl, &model, asked->lifetime_s ?: usual_s, &credential, &secret,
                         err));
    put_grant(call, credential, secret);
    return call_reply_after_commit(call);
}

static int post_token(struct call *call, struct error *err)
{
    return grant(call, CREDENTIAL_TOKEN, call->body, token_lifetime_s, err);
}

static int post_login_link(struct call *call, struct error *err)
{
    return grant(call, CREDENTIAL_LOGIN, call->body, login_lifetime_s, err);
}

static int post_login(struct call *call, struct error *err)
{
    const struct credential *link;
    TRY(credential_check(call->ctl, access_secret(call->request), CREDENTIAL_LOGIN, &link, err));
    struct credential_request *asked = call->body;
    str_set(&asked->user, link->user);
    asked->is_login = true;
    call->caller.sign_in = xstrdup(link->parent);
    credential_revoke(call->ctl, link);
    return grant(call, CREDENTIAL_TOKEN, asked, token_lifetime_s, err);
}

static bool is_visible_token(const struct call *call, const struct credential *credential)
{
    return str_equal(credential->kind, CREDENTIAL_TOKEN) &&
           (call->caller.admin || str_equal(credential->user, call->caller.user));
}

static int get_tokens(struct call *call, struct error *err)
{
    call_open_list(call);
    HASH_EACH(credential, call->ctl->credentials)
        if (is_visible_token(call, credential))
            put_grant(call, credential, NULL);
    call_close_list(call);
    return call_reply(call);
}

static int delete_token(struct call *call, struct error *err)
{
    HASH_EACH(credential, call->ctl->credentials) {
        if (is_visible_token(call, credential) && str_equal(credential->id, call->argument) &&
            call_may_act_for(call, credential->user)) {
            credential_revoke(call->ctl, credential);
            return call_reply_after_commit(call);
        }
    }
    return fail_as(err, no_such_token, .id = call->argument);
}

static int post_invitation(struct call *call, struct error *err)
{
    const struct address *address = &call->ctl->address;
    if (!address_is_loopback(address))
        return grant(call, CREDENTIAL_INVITATION, call->body, invitation_lifetime_s, err);
    return fail_as(err, listening_on_loopback, .host = address->host, .port = address->port);
}

/* The node makes its own key, so it can ask again if the reply is lost. */
static int post_node(struct call *call, struct error *err)
{
    struct controller *ctl = call->ctl;
    const struct joining *joining = call->body;
    if (!joining->name || !joining->key_hash)
        return fail_as(err, join_incomplete);
    struct node *node = cluster_node(ctl->cluster, joining->name);
    if (node && str_equal(node->key_hash, joining->key_hash))
        return call_reply_after_commit(call);
    const struct credential *invitation;
    TRY(credential_check(ctl, access_secret(call->request), CREDENTIAL_INVITATION, &invitation,
                         err));
    TRY(people_check_open(ctl, invitation->user, err));
    if (node && node->joined)
        return fail_as(err, node_exists, .node = node->name);
    /* A pilot's invitation is valid only for the node that it names. */
    if (!str_equal(invitation->name, node && node->provider ? node->name : NULL))
        return fail_as(err, invitation_for_other_name, .node = joining->name);
    node = node_link_join(ctl, joining->name);
    node->pilot_user = invitation->name ? xstrdup(invitation->user) : NULL;
    ctl->cluster->stale |= node->pilot_user != NULL;
    node->key_hash = xstrdup(joining->key_hash);
    node->access = invitation->access;
    log_line("node %s has joined, invited by %s", node->name, invitation->user);
    credential_revoke(ctl, invitation);
    node_link_save(ctl, node);
    return call_reply_after_commit(call);
}

const struct route access_routes[] = {
    { "GET", "/api/v1/cluster", FOR_USERS, get_cluster, "The cluster, and the caller",
      .reply = &about_type },
    { "GET", "/api/v1/tokens", FOR_PEOPLE, get_tokens,
      "The caller's tokens; for an admin, everyone's", .reply = &grant_type, .list = "tokens" },
    { "POST", "/api/v1/tokens", FOR_PEOPLE, post_token, "Make a token",
      .body = { &token_request_type }, .reply = &grant_type, .creates = true },
    { "DELETE", "/api/v1/tokens/{id}", FOR_PEOPLE, delete_token, "Revoke a token" },
    { "POST", "/api/v1/login-links", FOR_PEOPLE, post_login_link, "Make a secret that logs in once",
      .body = { &token_request_type }, .reply = &grant_type, .creates = true },
    { "POST", "/api/v1/logins", FOR_ANYONE, post_login,
      "Trade a login link's secret, sent as the bearer token, for a token",
      .body = { &token_request_type }, .reply = &grant_type, .creates = true },
    { "POST", "/api/v1/invitations", FOR_ADMINS, post_invitation,
      "Make a secret that lets one node join", .body = { &invitation_request_type },
      .reply = &grant_type, .creates = true },
    { "POST", "/api/v1/nodes", FOR_ANYONE, post_node,
      "Join, with an invitation's secret as the bearer token", .body = { &joining_type },
      .creates = true },
    { 0 },
};
