/* From the name that a provider gives a person to the name of a user. */
#pragma once

#include "base/error.h"

/* For a name that the provider controls. An address in `domain`, which may be NULL, loses that
 * part. It refuses what could not be an account's name. */
int oidc_trusted_name(const char *claimed, const char *domain, char **ret, struct error *err);
/* For a name that she may have chosen herself, or NULL. The result ends in a hash of her identity,
 * so she cannot make it the name of anyone else. */
char *oidc_unique_name(const char *claimed, const char *issuer, const char *subject);
bool oidc_name_is_in_domain(const char *claimed, const char *domain);
