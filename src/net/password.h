/* Stored passwords: scrypt, with the salt and the costs in the text. Each call takes a tenth of a
 * second and 32 MiB, on purpose. */
#pragma once

#include "base/str.h"

enum { MAX_PASSWORD_BYTES = 1024 };

/* NULL if it cannot be worked out. */
char *password_hash(const char *password);
bool password_matches(const char *password, const char *hash);
