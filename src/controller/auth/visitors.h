/* People whom the provider has just vouched for, and which user each of them becomes.
 *
 * A browser is known by its ticket, a secret from which the state, the nonce and the PKCE verifier
 * of its sign-in are derived. So nothing is kept for a visitor until she has a valid ID token. */
#pragma once

#include "controller/core/controller.h"
#include "oidc/oidc.h"

struct visitor {
    struct oidc_claims claims;
    char *user; /* the name that her claims lead to, or NULL and then: */
    char *why_no_user;
    int64_t uid; /* of the Unix account with that name, or NONE */

    char *issuer;
    char *proven_user; /* whose password she has given, until she is linked */
    bool is_spent;     /* it has logged a browser in, or has been refused */
    struct label key;
    int64_t came_ms;
    UT_hash_handle hh;
};

/* `purpose` is "state", "nonce" or "verifier". */
struct label ticket_derive(const char *ticket, const char *purpose);

/* For a child process, since it blocks: trades the code for claims, and writes a visitor. */
int visitor_redeem(const struct controller *ctl, const struct oidc_code *code, struct buf *out,
                   struct error *err);
/* Keeps what that wrote for some minutes. */
int visitor_add(struct controller *ctl, const char *ticket, const char *json, struct error *err);
/* NULL if there is none. `ticket` may be NULL. */
struct visitor *visitor_find(const struct controller *ctl, const char *ticket);
void visitors_close(struct controller *ctl);

/* Finds her user, and links her to one if that is safe. It gives NULL if she must first prove which
 * account is hers. With `as_guest`, she has said that she has none. Its errors are for admins. */
int visitor_settle(struct controller *ctl, const struct visitor *visitor, bool as_guest,
                   const char **user, struct error *err);
/* Whether a Unix account is root's or a service's, and so can never be linked. */
bool uid_is_systems(int64_t uid);
/* Refuses such an account, and a user who does not exist. It asks the directory service, so it must
 * not run on the event loop. */
int user_check_linkable(const struct controller *ctl, const char *user, struct error *err);
