/* Checks an ID token, as section 3.1.3.7 of OpenID Connect Core asks, and reads its claims. */
#pragma once

#include "oidc/oidc.h"

struct id_token_rules {
    const struct oidc_client *client;
    const json_t *keys; /* the array of a JWK set */
    const char *nonce;  /* NULL after a refresh, when it need have none */
    int64_t now_s;
};

/* Gives the token's payload. -ENOKEY if none of the keys has signed it. */
int id_token_verify(const char *token, const struct id_token_rules *rules, json_t **ret,
                    struct error *err);
/* The claims, without their checks. id_token_verify() calls this. */
int id_token_check_payload(const json_t *payload, const struct id_token_rules *rules,
                           struct error *err);

/* A name with dots may lead into nested objects, as in `realm_access.roles`. */
const json_t *claim_find(const json_t *payload, const char *name);
/* These take a token's payload, or a reply of the UserInfo endpoint. */
const char *claim_name(const json_t *payload, const char *claim);
int claim_groups(const json_t *payload, const char *claim, struct strv *groups, struct error *err);
