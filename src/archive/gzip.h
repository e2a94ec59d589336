/* Writing gzip to standard output. What would hardly shrink is stored as it is, which is about
 * fifty times quicker than trying. The same input always gives the same bytes. */
#pragma once

#include <archive.h>
#include <zlib.h>

#include "base/mem.h"

DEFINE_CLEANUP(gzip, gzFile, gzclose)

/* Both return what libarchive would. The file must outlast the writer, unless it is closed here. */
int gzip_open_output(struct archive *writer, gzFile *ret);
int gzip_close_output(struct archive *writer, gzFile file);
