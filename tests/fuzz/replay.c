/* In place of libFuzzer: runs a target once, on the file that is named. */
#include "base/file.h"
#include "base/units.h"
#include "fuzz.h"

int main(int argc, char **argv)
{
    AUTO(buf) struct buf input = { 0 };
    struct error err;
    if (file_read(argc == 2 ? argv[1] : "-", 16 * MIB, &input, &err) < 0) {
        error_print("replay", &err);
        return EXIT_FAILURE;
    }
    LLVMFuzzerInitialize(&argc, &argv);
    return LLVMFuzzerTestOneInput((const uint8_t *)buf_text(&input), input.length);
}
