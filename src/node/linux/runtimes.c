#include "node/linux/runtimes.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "node/system.h"

char *runtimes_find_program(const char *name)
{
    AUTO(strv) struct strv folders = { 0 };
    strv_split(&folders, getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin", ":");
    VEC_EACH(folder, &folders) {
        AUTO(free) char *path = path_join(*folder, name);
        if (*path == '/' && access(path, X_OK) == 0)
            return TAKE(path);
    }
    return NULL;
}

static bool has_program(const char *name)
{
    AUTO(free) char *path = runtimes_find_program(name);
    return path;
}

const char *runtimes_docker_socket(void)
{
    const char *host = getenv("DOCKER_HOST");
    return host && *host ? str_after(host, "unix://") : "/var/run/docker.sock";
}

static bool has_range(const char *path, const char *user, uid_t uid)
{
    AUTO(buf) struct buf text = { 0 };
    file_read(path, 16 * MIB, &text, &(struct error){ 0 });
    struct label number = format_label("%u", uid);
    for (char *rest = text.data, *line; rest && (line = text_next_line(&rest));) {
        line[strcspn(line, ":")] = '\0';
        if (str_equal(line, user) || str_equal(line, number.text))
            return true;
    }
    return false;
}

bool runtimes_has_subordinate_ids(const char *user, uid_t uid)
{
    return has_range("/etc/subuid", user, uid) && has_range("/etc/subgid", user, uid);
}

bool runtimes_has_fuse(void)
{
    struct stat info;
    return stat("/dev/fuse", &info) == 0 && (info.st_mode & S_IWOTH);
}

bool runtimes_has_nvidia_cdi(void)
{
    AUTO(strv) struct strv names = { 0 };
    folder_list("/etc/cdi", &names);
    folder_list("/var/run/cdi", &names);
    VEC_EACH(name, &names)
        if (str_after(*name, "nvidia"))
            return true;
    return false;
}

bool runtimes_has_nvidia_hook(void)
{
    return has_program("nvidia-container-runtime-hook");
}

static bool is_usable(const char *name)
{
    const char *socket = runtimes_docker_socket();
    if (str_equal(name, "docker"))
        return has_program(name) && socket && access(socket, W_OK) == 0;
    return (str_equal(name, "podman") || str_equal(name, "apptainer")) && has_program(name);
}

void runtimes_probe(struct strv *runtimes)
{
    AUTO(strv) struct strv wanted = { 0 };
    strv_split(&wanted, getenv("BERTH_RUNTIMES") ?: "podman,docker,apptainer", ", ");
    VEC_EACH(name, &wanted)
        if (!strv_contains(runtimes, *name) && is_usable(*name))
            strv_add(runtimes, *name);
}
