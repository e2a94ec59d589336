/* What the fuzz targets share. Each is built with libFuzzer by scripts/fuzz, and with replay.c for
 * scripts/test. A target fails by a sanitizer's report, or by breaking an assertion. */
#pragma once

#include <assert.h>

#include "base/error.h"
#include "base/str.h"

/* Each target defines this. The input is followed by a NUL, and may hold others. */
void fuzz(const char *input, size_t length);

/* The current folder is the only one that can be written. These fill it, and empty it. */
void fuzz_write_file(const char *name, const char *text);
/* Writes a file for each "==> NAME" line and what follows it. Returns what precedes the first. */
char *fuzz_unpack(const char *input);
void fuzz_remove_files(void);

/* sandbox.c: leaves this process no network, no programs, and no files but those of ./sandbox. */
void sandbox_enter(void);

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
