/* Zip files and tarballs, in the current folder. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* Writes a .tar.gz of what has been made or changed since a time in nanoseconds. With 0, that is
 * everything, and the same files always give the same bytes. */
int archive_pack(int64_t since_ns, struct error *err);
/* Refuses an entry that would lie outside the folder or lead out of it, and more than
 * `limit_bytes`. If `lenient`, such a link is only left out, with a warning. */
int archive_unpack(int64_t limit_bytes, bool lenient, struct error *err);
/* 0 if the archive has a file of this name, which it may print, and else 1. */
int archive_find(const char *name, bool print, struct error *err);
