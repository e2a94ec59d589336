/* The cluster as a client of its OpenID Connect provider: its secret, and what has gone wrong.
 *
 * The secret is in the store, and not in the configuration, which every user can read. It belongs
 * to one issuer and one client id, so a change of configuration cannot send it anywhere else. */
#pragma once

#include "controller/auth/lookups.h"
#include "controller/core/controller.h"
#include "oidc/oidc.h"

struct oidc_problem {
    int64_t at_ms;
    char *message;
};

typedef VEC(struct oidc_problem) oidc_problem_list;

/* Refuses a configuration whose keys for OpenID Connect cannot work. */
int oidc_client_check_config(const struct oidc_config *config, struct error *err);

int oidc_client_load(struct controller *ctl, struct error *err);
void oidc_client_close(struct controller *ctl);

/* It borrows from the configuration. Its issuer is NULL if there is no provider. */
struct oidc_client oidc_client_of(const struct controller *ctl);
/* NULL removes the secret. */
void oidc_client_set_secret(struct controller *ctl, const char *secret);

/* Looks up where browsers sign in. A question is an issuer. An answer is '+' and the URL, or '-'
 * and the reason why there is none. */
struct lookups *oidc_client_endpoints(struct controller *ctl);

/* Logs a problem, and keeps the latest for `berth sign-in check`. */
PRINTF(2, 3) void oidc_client_note_problem(struct controller *ctl, const char *format, ...);
const oidc_problem_list *oidc_client_problems(const struct controller *ctl);
