/* A client of an OpenID Connect provider, for the code flow. The work is done by lib/berth-oidc.so,
 * which brings libcurl and a JOSE library. Its calls block, so they belong in a child process.
 *
 * Its errors are for admins: they name the cause, and never quote a secret or a token. */
#pragma once

#include "base/record.h"

/* It borrows its strings. */
struct oidc_client {
    const char *issuer, *id;
    const char *secret; /* NULL for a public client */
    const char *name_claim;
    const char *groups_claim; /* NULL if groups are of no use */
};

/* What the browser came back with, and what it had set out with. */
struct oidc_code {
    const char *code, *redirect_uri, *verifier, *nonce;
};

/* What the provider says of a person. */
struct oidc_claims {
    char *subject;
    char *name; /* NULL if it gives none, or only an address that it has not verified */
    struct strv groups;
    char *refresh_token;
    char *why_no_groups; /* set if the claim for them is missing altogether */
};

extern const struct record_type oidc_claims_type;
void oidc_claims_cleanup(struct oidc_claims *claims);

struct oidc_provider;

struct oidc_module {
    /* Reads the provider's discovery document and its keys. `client` must outlive the result. */
    int (*open)(const struct oidc_client *client, struct oidc_provider **ret, struct error *err);
    void (*close)(struct oidc_provider *provider);
    const char *(*authorization_endpoint)(const struct oidc_provider *provider);
    int (*redeem)(struct oidc_provider *provider, const struct oidc_code *code,
                  struct oidc_claims *claims, struct error *err);
    /* Uses the subject and the refresh token in `claims`, and brings the rest up to date. -EACCES
     * means that the provider no longer vouches for her. The token may be replaced even if this
     * fails. */
    int (*refresh)(struct oidc_provider *provider, struct oidc_claims *claims, struct error *err);
    /* Offers a made-up code, and fails if the provider refuses the client. `*accepted` says whether
     * it refused the code as the standard says; any other answer tells nothing. */
    int (*try_client)(struct oidc_provider *provider, const char *redirect_uri, bool *accepted,
                      struct error *err);
};

int oidc_load(const struct oidc_module **ret, struct error *err);
/* Call it before giving up root. It loads the module now if only root could do that. */
void oidc_load_if_private(void);

/* Refuses a URL that is not https, unless it is on this machine. */
int oidc_check_url(const char *text, struct error *err);
