/* Submit files run commands and read what they name, so the kernel keeps them from doing harm: the
 * process gets namespaces and a root of its own, and then gives up its capabilities. */
#include <err.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "fuzz.h"

enum { CANNOT_CONFINE = 77 };

static void must(long outcome, const char *what)
{
    if (outcome < 0)
        err(CANNOT_CONFINE, "the sandbox cannot %s", what);
}

static void tell(const char *path, const char *text)
{
    AUTO(fd) int fd = open(path, O_WRONLY | O_CLOEXEC);
    must(fd < 0 ? fd : fd_write_all(fd, text, strlen(text)), "map its user");
}

/* The sanitizers read /proc, but need only this process's part of it. */
static void mount_own_proc(void)
{
    struct label pid = format_label("%d", getpid());
    must(mount("tmpfs", "proc", "tmpfs", 0, NULL), "mount /proc");
    must(chdir("proc") ?: mkdir(pid.text, 0700) ?: symlink(pid.text, "self"), "fill /proc");
    must(mount("/proc/self", pid.text, NULL, MS_BIND | MS_REC, NULL) ?: chdir(".."), "fill /proc");
}

void sandbox_enter(void)
{
    struct label user = format_label("1000 %u 1", geteuid()),
                 group = format_label("1000 %u 1", getegid());
    must(unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET), "make namespaces");
    tell("/proc/self/setgroups", "deny");
    tell("/proc/self/uid_map", user.text);
    tell("/proc/self/gid_map", group.text);

    mkdir("sandbox", 0700);
    must(chdir("sandbox"), "enter its folder");
    mkdir("proc", 0700);
    mkdir("work", 0700);
    mkdir("dev", 0700);
    fuzz_write_file("dev/null", "");
    mount_own_proc();
    must(mount("/dev/null", "dev/null", NULL, MS_BIND, NULL), "mount /dev/null");
    must(mount("tmpfs", "work", "tmpfs", MS_NOEXEC, "size=64m"), "mount /work");
    must(chroot(".") ?: chdir("/work"), "change its root");
    must(syscall(SYS_capset, &(struct __user_cap_header_struct){ _LINUX_CAPABILITY_VERSION_3 },
                 (struct __user_cap_data_struct[2]){ 0 }),
         "give up its capabilities");

    AUTO(fd) int nothing = open("/dev/null", O_RDONLY);
    must(dup2(nothing, STDIN_FILENO), "close its input");
    clearenv();
    setenv("HOME", "/work", true);
    setenv("TMPDIR", "/work", true);
}
