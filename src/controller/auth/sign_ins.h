/* Keeps each sign-in only for as long as the provider vouches for it.
 *
 * A sign-in is a credential whose secret nobody has. It is the parent of the browser's login, and
 * of every token and link that comes from that, so they all end with it. Its expiry moves forward
 * each time that the provider accepts its refresh token. */
#pragma once

#include "controller/auth/credentials.h"
#include "oidc/oidc.h"

void sign_ins_open(struct controller *ctl);
void sign_ins_close(struct controller *ctl);

/* Whether her password is enough to log in. It would be a way round the provider, so it counts only
 * for the cluster's own admins, and for accounts of berth's own that are not linked. */
bool sign_in_is_optional(const struct controller *ctl, const char *user);

/* `user` must be linked to the subject of the claims. The sign-in is dropped unless it gets a child
 * in this turn of the event loop. */
int sign_in_begin(struct controller *ctl, const char *user, const struct oidc_claims *claims,
                  const struct credential **ret, struct error *err);
