/* berth-probe ACCOUNT [TEST ARGUMENT]... makes the tests in order, up to the first fault. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe.h"

static FILE *account;

void probe_tell(const char *word, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fprintf(account, "%s ", word);
    vfprintf(account, format, args);
    va_end(args);
    if (fputc('\n', account) == EOF || fflush(account) == EOF)
        err(EXIT_FAILURE, "cannot write its account");
}

static void expect_told(const char *uuid)
{
    const char *told = getenv("BERTH_GPU_UUIDS") ?: "";
    if (strcmp(told, uuid) != 0)
        probe_fail(FAULT_WRONG_CARD, "BERTH_GPU_UUIDS is '%s', and should be '%s'", told, uuid);
}

/* Why a device file is closed to this job, or 0. Any other error is the driver's, which was
 * therefore reached. */
static int refusal_of(const char *path)
{
    probe_tell(ACCOUNT_STEP, "opening %s", path);
    int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == EPERM || errno == EACCES || errno == ENOENT ? errno : 0;
    close(fd);
    return 0;
}

static void expect_allowed(const char *path)
{
    int refusal = refusal_of(path);
    if (refusal)
        probe_fail(FAULT_OWN_FILE, "the job cannot open %s: %s", path, strerror(refusal));
}

static void expect_refused(const char *path)
{
    if (!refusal_of(path))
        probe_fail(FAULT_OTHER_FILE, "the job may open %s, which is not its own", path);
}

static void expect_cuda(const char *uuid)
{
    if (*uuid)
        cuda_expect_card(uuid);
    else
        cuda_expect_nothing();
}

static void expect_killed(const char *megabytes)
{
    size_t size = strtoul(megabytes, NULL, 10) << 20, page = sysconf(_SC_PAGESIZE);
    probe_tell(ACCOUNT_STEP, "filling %sM of memory", megabytes);
    volatile char *memory = malloc(size);
    if (!memory)
        probe_fail(FAULT_MEMORY, "the job was refused %sM of addresses", megabytes);
    for (size_t at = 0; at < size; at += page)
        memory[at] = 1;
    probe_fail(FAULT_MEMORY, "the job filled %sM, far past its limit, and lived", megabytes);
}

static void run_test(const char *name, const char *argument)
{
    static const struct {
        const char *name;
        void (*run)(const char *argument);
    } tests[] = {
        { "told", expect_told }, { "allowed", expect_allowed }, { "refused", expect_refused },
        { "cuda", expect_cuda }, { "fill", expect_killed },     { "hold", cuda_hold },
    };
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
        if (strcmp(tests[i].name, name) == 0)
            return tests[i].run(argument);
    errx(2, "there is no test '%s'", name);
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc % 2)
        errx(2, "only `berth doctor --test` has a use for this program");
    account = fopen(argv[1], "ae");
    if (!account)
        err(EXIT_FAILURE, "cannot open %s", argv[1]);
    for (int i = 2; i < argc; i += 2)
        run_test(argv[i], argv[i + 1]);
    probe_tell(ACCOUNT_PASSED, "all");
    return 0;
}
