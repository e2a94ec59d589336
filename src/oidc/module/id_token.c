#include "oidc/module/id_token.h"

#include <cjose/cjose.h>

#include "base/units.h"

/* How far apart the two machines' clocks may be. */
static const double leeway_s = 60;
static const size_t longest_token = 256 * KIB, longest_subject = 255, most_keys = 100;
static const size_t most_groups = 2000, longest_group = 512;
static const size_t least_rsa_bits = 2048;

DEFINE_CLEANUP(jws, cjose_jws_t *, cjose_jws_release)
DEFINE_CLEANUP(jwk, cjose_jwk_t *, cjose_jwk_release)

/* Only algorithms with a public key count. With `none` or an HMAC, whoever knew the client's secret
 * or the public key could write a token. */
static const char *key_type_for(const char *algorithm)
{
    static const char *const types[][2] = {
        { "RS256", "RSA" }, { "RS384", "RSA" }, { "RS512", "RSA" },
        { "PS256", "RSA" }, { "PS384", "RSA" }, { "PS512", "RSA" },
        { "ES256", "EC" },  { "ES384", "EC" },  { "ES512", "EC" },
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (str_equal(algorithm, types[i][0]))
            return types[i][1];
    return NULL;
}

/* cjose aborts on some malformed base64, so it is given none. `end` is what must follow. */
static bool is_base64url(const char *text, char end)
{
    size_t length =
        strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_");
    return length % 4 != 1 && text[length] == end;
}

/* The JSON object in the part of a token that starts at `part`, or NULL. */
static json_t *decode_part(const char *part)
{
    AUTO(free) uint8_t *bytes = NULL;
    size_t length = 0;
    if (!cjose_base64url_decode(part, strcspn(part, "."), &bytes, &length, NULL))
        return NULL;
    AUTO(json) json_t *json = json_loadb((char *)bytes, length, JSON_REJECT_DUPLICATES, NULL);
    return json_is_object(json) ? TAKE(json) : NULL;
}

static bool allows(const json_t *object, const char *member, const char *value)
{
    return !json_has(object, member) || str_equal(json_get_string(object, member), value);
}

static bool key_suits(const json_t *key, const json_t *header)
{
    const char *algorithm = json_get_string(header, "alg");
    return str_equal(json_get_string(key, "kty"), key_type_for(algorithm)) &&
           allows(key, "use", "sig") && allows(key, "alg", algorithm) &&
           allows(header, "kid", json_get_string(key, "kid"));
}

/* Takes only the members of a public key. Some providers pad those, against the standard. */
static cjose_jwk_t *import_key(const json_t *key)
{
    static const char *const members[] = { "n", "e", "x", "y" };
    AUTO(json) json_t *plain = json_pack("{s:s, s:s*}", "kty", json_get_string(key, "kty"), "crv",
                                         json_get_string(key, "crv"));
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const char *text = json_get_string(key, members[i]) ?: "";
        AUTO(free) char *unpadded = xstrndup(text, strcspn(text, "="));
        if (*unpadded && is_base64url(unpadded, '\0'))
            json_object_set_new(plain, members[i], json_string(unpadded));
    }
    bool is_rsa = str_equal(json_get_string(key, "kty"), "RSA");
    bool is_whole = is_rsa ? json_has(plain, "n") && json_has(plain, "e")
                           : json_has(plain, "x") && json_has(plain, "y");
    return is_whole ? cjose_jwk_import_json(plain, NULL) : NULL;
}

static bool is_signed_by(const char *token, const json_t *key)
{
    AUTO(jwk) cjose_jwk_t *jwk = import_key(key);
    AUTO(jws) cjose_jws_t *jws = cjose_jws_import(token, strlen(token), NULL);
    if (!jwk || !jws)
        return false;
    bool is_weak = cjose_jwk_get_kty(jwk, NULL) == CJOSE_JWK_KTY_RSA &&
                   cjose_jwk_get_keysize(jwk, NULL) < least_rsa_bits;
    return !is_weak && cjose_jws_verify(jws, jwk, NULL);
}

static int check_signature(const char *token, const json_t *keys, struct error *err)
{
    AUTO(json) json_t *header = decode_part(token);
    const char *algorithm = json_get_string(header, "alg");
    if (!algorithm || json_has(header, "crit"))
        return fail(err, -EPROTO, "the ID token has a header that berth cannot read");
    if (!key_type_for(algorithm))
        return fail(err, -EPROTO,
                    "the ID token's algorithm is '%.20s'; have the provider sign it with RS256, "
                    "PS256 or ES256",
                    algorithm);
    for (size_t i = 0; i < MIN(json_array_size(keys), most_keys); i++) {
        const json_t *key = json_array_get(keys, i);
        if (key_suits(key, header) && is_signed_by(token, key))
            return 0;
    }
    return fail(err, -ENOKEY,
                "the ID token's signature is not by any of the provider's keys; an RSA key must "
                "have at least %zu bits",
                least_rsa_bits);
}

static bool is_for(const json_t *payload, const char *client_id)
{
    const json_t *audience = json_object_get(payload, "aud");
    bool is_listed = str_equal(json_string_value(audience), client_id);
    JSON_EACH(each, audience)
        is_listed = is_listed || str_equal(json_string_value(each), client_id);
    if (json_array_size(audience) > 1 && !json_has(payload, "azp"))
        return false;
    return is_listed && allows(payload, "azp", client_id);
}

static int check_times(const json_t *payload, double now_s, struct error *err)
{
    const json_t *expires = json_object_get(payload, "exp"),
                 *issued = json_object_get(payload, "iat");
    if (!json_is_number(expires) || !json_is_number(issued))
        return fail(err, -EPROTO, "the ID token lacks the claim `exp` or `iat`");
    double late_s = now_s - json_number_value(expires);
    double not_before_s = json_number_value(json_object_get(payload, "nbf"));
    double early_s = MAX(json_number_value(issued), not_before_s) - now_s;
    if (late_s > leeway_s)
        return fail(err, -EPROTO,
                    "the ID token expired %.9g seconds ago; check the clocks of the controller and "
                    "of the provider",
                    late_s);
    if (early_s > leeway_s)
        return fail(err, -EPROTO,
                    "the ID token is dated %.9g seconds from now; check the clocks of the "
                    "controller and of the provider",
                    early_s);
    return 0;
}

int id_token_check_payload(const json_t *payload, const struct id_token_rules *rules,
                           struct error *err)
{
    const char *issuer = json_get_string(payload, "iss"),
               *subject = json_get_string(payload, "sub");
    if (!str_equal(issuer, rules->client->issuer))
        return fail(err, -EPROTO, "the ID token's issuer is '%.200s', which is not `oidc_issuer`",
                    issuer ?: "");
    if (!is_for(payload, rules->client->id))
        return fail(err, -EPROTO, "the ID token's audience is not the client '%.200s'",
                    rules->client->id);
    if (rules->nonce && !str_equal(json_get_string(payload, "nonce"), rules->nonce))
        return fail(err, -EPROTO, "the ID token's nonce is not that of this browser");
    if (!subject || !*subject || strlen(subject) > longest_subject)
        return fail(err, -EPROTO, "the ID token has no claim `sub` of 1 to %zu bytes",
                    longest_subject);
    return check_times(payload, (double)rules->now_s, err);
}

int id_token_verify(const char *token, const struct id_token_rules *rules, json_t **ret,
                    struct error *err)
{
    if (strlen(token) > longest_token)
        return fail(err, -EPROTO, "the ID token is longer than %zu bytes", longest_token);
    const char *first = strchr(token, '.'), *second = first ? strchr(first + 1, '.') : NULL;
    if (!second || !is_base64url(token, '.') || !is_base64url(first + 1, '.') ||
        !is_base64url(second + 1, '\0'))
        return fail(err, -EPROTO, "the ID token is not a signed JWT; it must not be encrypted");
    TRY(check_signature(token, rules->keys, err));
    AUTO(json) json_t *payload = decode_part(first + 1);
    if (!payload)
        return fail(err, -EPROTO, "the ID token's claims are not a JSON object");
    TRY(id_token_check_payload(payload, rules, err));
    *ret = TAKE(payload);
    return 0;
}

const json_t *claim_find(const json_t *payload, const char *name)
{
    while (payload && !json_has(payload, name) && strchr(name, '.')) {
        AUTO(free) char *outer = xstrndup(name, strcspn(name, "."));
        payload = json_object_get(payload, outer);
        name += strlen(outer) + 1;
    }
    return json_has(payload, name) ? json_object_get(payload, name) : NULL;
}

const char *claim_name(const json_t *payload, const char *claim)
{
    bool is_verified = json_get_bool(payload, "email_verified") ||
                       str_equal(json_get_string(payload, "email_verified"), "true");
    if (str_equal(claim, "email") && !is_verified)
        return NULL;
    return json_string_value(claim_find(payload, claim));
}

static void add_group(struct strv *groups, const json_t *value)
{
    const char *name = json_string_value(value);
    if (name && *name && strlen(name) <= longest_group)
        strv_add(groups, name);
}

int claim_groups(const json_t *payload, const char *claim, struct strv *groups, struct error *err)
{
    const json_t *value = claim_find(payload, claim);
    if (json_array_size(value) > most_groups)
        return fail(err, -E2BIG, "the claim `%s` has more than %zu groups", claim, most_groups);
    strv_cleanup(groups);
    add_group(groups, value);
    JSON_EACH(each, value)
        add_group(groups, each);
    return 0;
}
