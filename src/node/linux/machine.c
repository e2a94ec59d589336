#include "node/linux/machine.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "model/machine.h"
#include "node/linux/runtimes.h"

static void take_flags(struct machine_facts *machine, const char *text)
{
    AUTO(strv) struct strv flags = { 0 };
    strv_split(&flags, text, " ");
    VEC_EACH(flag, &flags)
        if (machine_is_known_cpu_flag(*flag))
            strv_add(&machine->cpu_flags, *flag);
}

/* Only the first processor's lines are read, since the kernel is slow to write those of all. */
static void read_processor(struct machine_facts *machine)
{
    char text[8 * KIB] = "";
    AUTO(fd) int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof text - 1) < 0)
        return;
    for (char *rest = text, *line; (line = text_next_line(&rest)) && *line;) {
        const char *key = str_trim(strsep(&line, ":")), *value = line ? str_trim(line) : "";
        if (str_equal(key, "model name") && !machine->cpu_model)
            machine->cpu_model = machine_copy_text(value);
        else if (str_equal(key, "cpu family"))
            scan_digits(&value, &machine->cpu_family);
        else if (str_equal(key, "model"))
            scan_digits(&value, &machine->cpu_model_number);
        else if (str_equal(key, "flags"))
            take_flags(machine, value);
    }
}

void machine_probe(struct machine_facts *machine)
{
    struct utsname names;
    uname(&names);
    machine->kernel = machine_copy_text(names.release);
    machine_read_release(machine);
    read_processor(machine);
    AUTO(free) char *java = runtimes_find_program("java");
    machine->has_java = java;
}
