#include "archive/gzip.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/units.h"

/* A sample from the middle of each block decides for the whole block. */
enum { BLOCK_BYTES = 512 * KIB, SAMPLE_BYTES = 4 * KIB };
static const unsigned buffer_bytes = 128 * KIB;

static bool is_worth_compressing(const unsigned char *block, size_t length)
{
    if (length < BLOCK_BYTES)
        return true;
    /* It fails if the sample does not shrink by a tenth. */
    unsigned char shrunk[SAMPLE_BYTES * 9 / 10];
    uLongf room = sizeof shrunk;
    return compress2(shrunk, &room, block + length / 2, SAMPLE_BYTES, Z_BEST_SPEED) == Z_OK;
}

static int fail_writing(struct archive *writer)
{
    archive_set_error(writer, errno, "gzip failed");
    return ARCHIVE_FATAL;
}

static la_ssize_t write_block(struct archive *writer, void *file, const void *block, size_t length)
{
    int level = is_worth_compressing(block, length) ? Z_BEST_SPEED : Z_NO_COMPRESSION;
    if (gzsetparams(file, level, Z_DEFAULT_STRATEGY) != Z_OK ||
        gzwrite(file, block, (unsigned)length) != (int)length)
        return fail_writing(writer);
    return (la_ssize_t)length;
}

int gzip_open_output(struct archive *writer, gzFile *ret)
{
#ifdef _WIN32
    _setmode(STDOUT_FILENO, _O_BINARY);
#endif
    *ret = gzdopen(STDOUT_FILENO, "wb1");
    if (!*ret)
        return fail_writing(writer);
    gzbuffer(*ret, buffer_bytes);
    archive_write_set_bytes_per_block(writer, BLOCK_BYTES);
    archive_write_set_bytes_in_last_block(writer, 1);
    return archive_write_open(writer, *ret, NULL, write_block, NULL);
}

/* libarchive would not report a failure of its last write, nor one of a callback that closes. */
int gzip_close_output(struct archive *writer, gzFile file)
{
    int rc = archive_write_close(writer), number;
    gzerror(file, &number);
    return gzclose(file) != Z_OK || number != Z_OK ? fail_writing(writer) : rc;
}
