/* What is wrong in an admin's files. An import leaves each such line out, and goes on. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* Takes the result of reading one line. It moves an error to `faults` and returns 0, unless
 * `faults` is NULL, the error is about a limit, or there are so many that the file must be of
 * another kind. */
int faults_add(struct strv *faults, int rc, struct error *err);
