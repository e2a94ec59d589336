/* An ID token, a provider's array of keys, and a token's claims, on a line each. A fuzzer cannot
 * sign, so the claims are also checked on their own. */
#include "fuzz.h"
#include "oidc/module/id_token.h"
#include "oidc/names.h"

static void check_names(const char *claimed)
{
    AUTO(free) char *unique = oidc_unique_name(claimed, "issuer", "subject"), *trusted = NULL;
    struct error err;
    assert(str_is_name(unique) && *unique >= 'a' && *unique <= 'z');
    if (claimed && oidc_trusted_name(claimed, "example.org", &trusted, &err) == 0)
        assert(str_is_name(trusted) && strncasecmp(trusted, claimed, strlen(trusted)) == 0);
}

void fuzz(const char *input, size_t length)
{
    AUTO(free) char *copy = xstrdup(input);
    char *rest = copy;
    const char *token = strsep(&rest, "\n"), *key_text = strsep(&rest, "\n") ?: "";
    AUTO(json) json_t *keys = json_loads(key_text, 0, NULL), *payload = NULL,
                      *claims = json_loads(rest ?: "", 0, NULL);
    const struct oidc_client client = { "https://id.example.org", "berth" };
    const struct id_token_rules rules = { &client, keys, "nonce", 1000 };
    struct error err;
    if (id_token_verify(token, &rules, &payload, &err) == 0)
        assert(json_array_size(keys) && str_equal(json_get_string(payload, "nonce"), "nonce"));
    if (id_token_check_payload(claims, &rules, &err) == 0)
        assert(str_equal(json_get_string(claims, "iss"), client.issuer));
    AUTO(strv) struct strv groups = { 0 };
    claim_groups(claims, "realm.roles", &groups, &err);
    check_names(claim_name(claims, "email"));
    check_names(claim_name(claims, "preferred_username"));
}
