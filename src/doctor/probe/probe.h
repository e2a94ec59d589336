/* berth-probe: the job that `berth doctor --test` runs. It links only the C library, so that an
 * image can be made for it from a few files. */
#pragma once

#include "account.h"

/* Adds a line to the account. */
__attribute__((format(printf, 2, 3))) void probe_tell(const char *word, const char *format, ...);
/* The same, and it ends the program. */
#define probe_fail(fault, ...) (probe_tell(fault, __VA_ARGS__), exit(EXIT_FAILURE))

/* cuda.c. Each returns only if it finds no fault. */
void cuda_expect_nothing(void);
/* It computes only once it knows that this is the one card in sight. */
void cuda_expect_card(const char *uuid);
/* After that: fills so much of the card, waits for the SIGCONT of a wake, and reads it all back. */
void cuda_hold(const char *megabytes);
