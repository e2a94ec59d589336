/* lib/berth-oidc.so: the struct oidc_module of oidc.h.
 *
 * Nothing is cached from one process to the next, so a new key or endpoint counts at once. */
#include "base/clock.h"
#include "base/encoding.h"
#include "base/units.h"
#include "oidc/module/fetch.h"
#include "oidc/module/id_token.h"

/* Together these are less than the 20 seconds that the controller gives a child. */
static const int64_t open_within_ms = 8000, grant_within_ms = 10000;
static const size_t longest_refresh_token = 16 * KIB;

struct oidc_provider {
    const struct oidc_client *client;
    json_t *discovery, *key_set;
    int64_t deadline_ms;
};

static void provider_close(struct oidc_provider *provider)
{
    json_decref(provider->discovery);
    json_decref(provider->key_set);
    free(provider);
}

DEFINE_CLEANUP(provider, struct oidc_provider *, provider_close)

static const char *endpoint(const struct oidc_provider *provider, const char *name)
{
    return json_get_string(provider->discovery, name);
}

static int get(const struct oidc_provider *provider, const char *url, const char *authorization,
               json_t **ret, struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    struct fetch fetch = { url, NULL, authorization, provider->deadline_ms };
    int status = fetch_json(&fetch, &reply, err);
    TRY(status);
    if (status != 200)
        return fail(err, -EPROTO, "%.200s answers with status %d", url, status);
    if (!reply)
        return fail(err, -EPROTO, "%.200s does not answer with a JSON object", url);
    *ret = TAKE(reply);
    return 0;
}

static int read_keys(struct oidc_provider *provider, struct error *err)
{
    json_decref(TAKE(provider->key_set));
    return get(provider, endpoint(provider, "jwks_uri"), NULL, &provider->key_set, err);
}

static int discover(struct oidc_provider *provider, struct error *err)
{
    const char *issuer = provider->client->issuer;
    const char *slash = issuer[strlen(issuer) - 1] == '/' ? "" : "/";
    AUTO(free) char *url = xasprintf("%s%s.well-known/openid-configuration", issuer, slash);
    TRY(get(provider, url, NULL, &provider->discovery, err));
    if (!str_equal(endpoint(provider, "issuer"), issuer))
        return fail(err, -EPROTO,
                    "the provider's issuer is '%.200s', but `oidc_issuer` is '%.200s'",
                    endpoint(provider, "issuer") ?: "", issuer);
    static const char *const needed[] = { "authorization_endpoint", "token_endpoint", "jwks_uri" };
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        int rc = oidc_check_url(endpoint(provider, needed[i]) ?: "", err);
        if (rc < 0)
            return fail_wrap(err, rc, "the provider's `%s`", needed[i]);
    }
    return 0;
}

static int provider_open(const struct oidc_client *client, struct oidc_provider **ret,
                         struct error *err)
{
    AUTO(provider) struct oidc_provider *provider = NEW(struct oidc_provider);
    *provider = (struct oidc_provider){ client, .deadline_ms = clock_steady_ms() + open_within_ms };
    TRY(discover(provider, err));
    TRY(read_keys(provider, err));
    *ret = TAKE(provider);
    return 0;
}

static const char *authorization_endpoint(const struct oidc_provider *provider)
{
    return endpoint(provider, "authorization_endpoint");
}

static void put_field(struct buf *form, const char *name, const char *value)
{
    buf_separate(form, "&");
    buf_printf(form, "%s=", name);
    url_encode(form, value);
}

/* The header is the standard's default. The form is for a provider that takes nothing else. */
static void authenticate(const struct oidc_provider *provider, struct buf *form, struct buf *header)
{
    const struct oidc_client *client = provider->client;
    AUTO(strv) struct strv methods = { 0 };
    json_read_list(json_object_get(provider->discovery, "token_endpoint_auth_methods_supported"),
                   &methods);
    if (!client->secret || (methods.count && !strv_contains(&methods, "client_secret_basic"))) {
        put_field(form, "client_id", client->id);
        if (client->secret)
            put_field(form, "client_secret", client->secret);
        return;
    }
    AUTO(buf) struct buf pair = { 0 };
    url_encode(&pair, client->id);
    buf_putc(&pair, ':');
    url_encode(&pair, client->secret);
    buf_puts(header, "Basic ");
    base64_encode(header, pair.data, pair.length);
}

/* Whether the text has a piece of the secret, as it is or as a form would have it. */
static bool quotes(const char *text, const char *secret)
{
    const size_t piece = 8;
    AUTO(buf) struct buf encoded = { 0 };
    url_encode(&encoded, secret ?: "");
    const char *const forms[] = { secret ?: "", buf_text(&encoded) };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        size_t length = strlen(forms[i]), size = MIN(length, piece);
        for (size_t at = 0; size && at + size <= length; at++)
            if (memmem(text, strlen(text), forms[i] + at, size))
                return true;
    }
    return false;
}

/* What is traded for tokens. */
struct grant {
    const char *name, *secret;
    struct buf form;
};

static void grant_cleanup(struct grant *grant)
{
    buf_cleanup(&grant->form);
}

static void grant_code(struct grant *grant, const struct oidc_code *code)
{
    *grant = (struct grant){ "code", code->code };
    put_field(&grant->form, "grant_type", "authorization_code");
    put_field(&grant->form, "code", code->code);
    put_field(&grant->form, "redirect_uri", code->redirect_uri);
    put_field(&grant->form, "code_verifier", code->verifier);
}

/* Returns the reply's status. Some providers quote the request in `error_description`, which is
 * then removed. */
static int send_grant(struct oidc_provider *provider, struct grant *grant, json_t **reply,
                      struct error *err)
{
    AUTO(buf) struct buf header = { 0 };
    authenticate(provider, &grant->form, &header);
    provider->deadline_ms = clock_steady_ms() + grant_within_ms;
    struct fetch fetch = { endpoint(provider, "token_endpoint"), grant->form.data, header.data,
                           provider->deadline_ms };
    int status = fetch_json(&fetch, reply, err);
    TRY(status);
    AUTO(free) char *said = xasprintf("%.200s", json_get_string(*reply, "error_description") ?: "");
    if (quotes(said, provider->client->secret) || quotes(said, header.data) ||
        quotes(said, grant->secret))
        json_object_del(*reply, "error_description");
    return status;
}

static bool refuses_client(int status, const json_t *reply)
{
    const char *code = json_get_string(reply, "error");
    return status == 401 || str_equal(code, "invalid_client") ||
           str_equal(code, "unauthorized_client");
}

/* A provider that is in trouble, or that doubts the client, has said nothing about the person. */
static int explain_refusal(int status, const json_t *reply, const char *grant, struct error *err)
{
    const char *code = json_get_string(reply, "error"),
               *description = json_get_string(reply, "error_description");
    AUTO(free) char *answer = xasprintf("status %d, '%.40s'%s%.200s", status, code ?: "",
                                        description ? ": " : "", description ?: "");
    if (refuses_client(status, reply))
        return fail(err, -EPROTO,
                    "the provider refuses the client (%s); check `oidc_client_id`, and run "
                    "`berth sign-in secret`",
                    answer);
    bool is_final =
        code ? str_equal(code, "invalid_grant") || str_equal(code, "access_denied") : status == 400;
    return fail(err, is_final ? -EACCES : -EAGAIN, "the provider refuses the %s (%s)", grant,
                answer);
}

static int ask_for_tokens(struct oidc_provider *provider, struct grant *grant, json_t **tokens,
                          struct error *err)
{
    int status = send_grant(provider, grant, tokens, err);
    TRY(status);
    if (status != 200 || !json_get_string(*tokens, "access_token"))
        return explain_refusal(status, *tokens, grant->name, err);
    return 0;
}

static int try_client(struct oidc_provider *provider, const char *redirect_uri, bool *accepted,
                      struct error *err)
{
    static const char made_up[] = "berth-sign-in-check-0000000000000000000000000000";
    AUTO(grant) struct grant grant = { 0 };
    AUTO(json) json_t *reply = NULL;
    grant_code(&grant, &(struct oidc_code){ made_up, redirect_uri, made_up });
    int status = send_grant(provider, &grant, &reply, err);
    TRY(status);
    if (refuses_client(status, reply))
        return explain_refusal(status, reply, grant.name, err);
    *accepted = str_equal(json_get_string(reply, "error"), "invalid_grant");
    return 0;
}

static void keep_refresh_token(const json_t *tokens, struct oidc_claims *claims)
{
    const char *token = json_get_string(tokens, "refresh_token");
    if (token && strlen(token) <= longest_refresh_token)
        str_set(&claims->refresh_token, token);
}

/* The provider may have changed its key since its keys were read. */
static int verify(struct oidc_provider *provider, const char *token, const char *nonce,
                  json_t **payload, struct error *err)
{
    struct id_token_rules rules = { provider->client, json_object_get(provider->key_set, "keys"),
                                    nonce, clock_wall_ms() / 1000 };
    int rc = id_token_verify(token, &rules, payload, err);
    if (rc != -ENOKEY)
        return rc;
    TRY(read_keys(provider, err));
    rules.keys = json_object_get(provider->key_set, "keys");
    return id_token_verify(token, &rules, payload, err);
}

/* Gives NULL if the provider has no such endpoint. */
static int read_user_info(const struct oidc_provider *provider, const json_t *tokens,
                          const char *subject, json_t **info, struct error *err)
{
    const char *url = endpoint(provider, "userinfo_endpoint");
    if (!url)
        return 0;
    AUTO(free) char *bearer = xasprintf("Bearer %s", json_get_string(tokens, "access_token"));
    TRY(get(provider, url, bearer, info, err));
    if (!str_equal(json_get_string(*info, "sub"), subject))
        return fail(err, -EPROTO, "the provider's UserInfo is about another subject");
    return 0;
}

/* Names them as `oidc_groups_claim` would, and leaves out those that only the protocol uses. */
static void list_claims(const json_t *object, const char *prefix, struct strv *names)
{
    static const char routine[] = " acr amr at_hash aud auth_time azp c_hash exp iat iss jti nbf "
                                  "nonce session_state sid sub typ ";
    const size_t most = 100;
    json_t *claims = (json_t *)object;
    for (void *at = json_object_iter(claims); at && names->count < most;
         at = json_object_iter_next(claims, at)) {
        AUTO(free) char *name = xasprintf("%s%s", prefix, json_object_iter_key(at)),
                        *word = xasprintf(" %s ", name), *inner = xasprintf("%s.", name);
        if (json_is_object(json_object_iter_value(at)))
            list_claims(json_object_iter_value(at), inner, names);
        else if (!strstr(routine, word) && !strv_contains(names, name))
            strv_add(names, name);
    }
}

static char *explain_missing_groups(const char *claim, const json_t *payload, const json_t *info)
{
    AUTO(strv) struct strv names = { 0 };
    AUTO(buf) struct buf list = { 0 };
    list_claims(payload, "", &names);
    list_claims(info, "", &names);
    strv_join(&list, &names, ", ");
    return xasprintf(
        "the claim `%.80s` is missing, so check `oidc_groups_claim` and `oidc_scopes`; "
        "the provider sent %.320s",
        claim, names.count ? list.data : "only the protocol's own claims");
}

/* Many providers keep some claims out of the ID token, and give them only as UserInfo. `payload`
 * may be NULL. */
static int read_claims(const struct oidc_provider *provider, const json_t *tokens,
                       const json_t *payload, bool wants_name, struct oidc_claims *claims,
                       struct error *err)
{
    const struct oidc_client *client = provider->client;
    bool lacks_name = wants_name && !claim_name(payload, client->name_claim);
    bool lacks_groups = client->groups_claim && !claim_find(payload, client->groups_claim);
    AUTO(json) json_t *info = NULL;
    if (lacks_name || lacks_groups)
        TRY(read_user_info(provider, tokens, claims->subject, &info, err));
    if (wants_name)
        str_set(&claims->name, claim_name(lacks_name ? info : payload, client->name_claim));
    if (!client->groups_claim || (!payload && !info))
        return 0;
    if (lacks_groups && !claim_find(info, client->groups_claim))
        claims->why_no_groups = explain_missing_groups(client->groups_claim, payload, info);
    return claim_groups(lacks_groups ? info : payload, client->groups_claim, &claims->groups, err);
}

static int redeem(struct oidc_provider *provider, const struct oidc_code *code,
                  struct oidc_claims *claims, struct error *err)
{
    AUTO(grant) struct grant grant = { 0 };
    AUTO(json) json_t *tokens = NULL, *payload = NULL;
    grant_code(&grant, code);
    TRY(ask_for_tokens(provider, &grant, &tokens, err));
    const char *token = json_get_string(tokens, "id_token");
    if (!token)
        return fail(err, -EPROTO, "the provider sends no ID token; allow the scope `openid` there");
    TRY(verify(provider, token, code->nonce, &payload, err));
    str_set(&claims->subject, json_get_string(payload, "sub"));
    keep_refresh_token(tokens, claims);
    return read_claims(provider, tokens, payload, true, claims, err);
}

static int refresh(struct oidc_provider *provider, struct oidc_claims *claims, struct error *err)
{
    AUTO(grant) struct grant grant = { "refresh token", claims->refresh_token };
    AUTO(json) json_t *tokens = NULL, *payload = NULL;
    put_field(&grant.form, "grant_type", "refresh_token");
    put_field(&grant.form, "refresh_token", claims->refresh_token);
    TRY(ask_for_tokens(provider, &grant, &tokens, err));
    keep_refresh_token(tokens, claims);
    const char *token = json_get_string(tokens, "id_token");
    if (token)
        TRY(verify(provider, token, NULL, &payload, err));
    if (token && !str_equal(json_get_string(payload, "sub"), claims->subject))
        return fail(err, -EACCES, "the new ID token is about another subject");
    return read_claims(provider, tokens, payload, false, claims, err);
}

__attribute__((visibility("default"))) const struct oidc_module berth_oidc = {
    provider_open, provider_close, authorization_endpoint, redeem, refresh, try_client,
};
