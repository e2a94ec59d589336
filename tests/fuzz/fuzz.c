#include "fuzz.h"

#include <fcntl.h>
#include <sanitizer/common_interface_defs.h>
#include <unistd.h>

#include "base/file.h"

static const char file_mark[] = "\n==> ";

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    /* The symbolizer must be running before it is out of reach. */
    char name[64];
    __sanitizer_symbolize_pc(__builtin_return_address(0), "%f", name, sizeof name);
    sandbox_enter();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Of the exact size, so that reading past the NUL is caught. */
    AUTO(free) char *input = xcalloc(size + 1, 1);
    memcpy(input, data, size);
    fuzz(input, size);
    return 0;
}

void fuzz_write_file(const char *name, const char *text)
{
    AUTO(fd) int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);
    if (fd >= 0)
        fd_write_all(fd, text, strlen(text));
}

char *fuzz_unpack(const char *input)
{
    const char *end = input + strlen(input), *first = strstr(input, file_mark) ?: end;
    for (const char *at = first, *next; at < end; at = next) {
        at += strlen(file_mark);
        next = strstr(at, file_mark) ?: end;
        size_t length = strcspn(at, "\n");
        AUTO(free) char *name = xstrndup(at, length), *text = xstrndup(at, next - at);
        if (str_is_name(name))
            fuzz_write_file(name, text + length + (text[length] != '\0'));
    }
    return xstrndup(input, first - input);
}

void fuzz_remove_files(void)
{
    AUTO(strv) struct strv names = { 0 };
    folder_list(".", &names);
    VEC_EACH(name, &names)
        if (unlink(*name) < 0)
            folder_remove(*name, &(struct error){ 0 });
}
