/* berth-archive: everything that reads or writes an archive. It is a program of its own so that it
 * runs as the archive's owner, and so that no other has to load libarchive. */
#include "archive/archive.h"

int main(int argc, char **argv)
{
    return archive_command(argc, argv);
}
