/* A function that can fail returns 0 or a negative errno, and writes the sentence that the user
 * will read into the caller's struct error. Only the outermost caller prints it. */
#pragma once

#include <errno.h>

#include "base/mem.h"

struct error {
    char message[512];
    char hint[256]; /* the next step, or empty */
};

/* Each is an expression whose value is the code, to be returned. */
#define fail(err, code, ...) (error_set(err, __VA_ARGS__), (code))
#define fail_errno(err, ...) error_negative(error_set_errno(err, __VA_ARGS__))
#define fail_wrap(err, code, ...) (error_prefix(err, __VA_ARGS__), (code))
#define fail_hint(err, code, ...) (error_set_hint(err, __VA_ARGS__), (code))

/* Returns from the calling function if the call failed. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int tried_ = (call);                                                                       \
        if (tried_ < 0)                                                                            \
            return tried_;                                                                         \
    } while (0)

PRINTF(2, 3) void error_set(struct error *err, const char *format, ...);
PRINTF(2, 3) int error_set_errno(struct error *err, const char *format, ...);
PRINTF(2, 3) void error_prefix(struct error *err, const char *format, ...);
PRINTF(2, 3) void error_set_hint(struct error *err, const char *format, ...);

static inline int error_negative(int number)
{
    return number > 0 ? -number : -EIO;
}

/* Writes "WHO: message" and the hint to stderr, with control characters made visible. */
void error_print(const char *who, const struct error *err);
