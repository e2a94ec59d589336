/* berth import. The first line names the scheduler, and the rest is the files of its folder. */
#include "client/commands.h"
#include "fuzz.h"

void fuzz(const char *input, size_t length)
{
    AUTO(free) char *scheduler = fuzz_unpack(input);
    cli_main(&import_command, (char *[]){ scheduler, ".", NULL });
    fuzz_remove_files();
}
