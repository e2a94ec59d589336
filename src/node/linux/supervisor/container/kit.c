/* berth's own programs for one container: berth-init, and the client with all that it needs of this
 * machine. They are copies, so that an upgrade of berth or of the system changes no running job. */
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "node/linux/init/interface.h"
#include "node/linux/supervisor/container/runtime.h"

#define SPOOL_KIT ".kit"

char *kit_path(const struct supervisor *self)
{
    return xasprintf("%s/spool/%s" SPOOL_KIT, self->place->folder, self->name);
}

static int copy(const char *source, int kit, const char *name, struct error *err)
{
    AUTO(fd) int from = open(source, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return fail_errno(err, "the node cannot copy %s to its spool", source);
    AUTO(fd) int to = openat(kit, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0755);
    ssize_t sent = to < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(to, from, NULL, 64 * MIB);
    return sent < 0 ? fail_errno(err, "the node cannot copy %s to its spool", source) : 0;
}

struct libraries {
    struct strv paths;
    const char *loader;
};

static int add_library(struct dl_phdr_info *info, size_t size, void *context)
{
    struct libraries *libraries = context;
    if (info->dlpi_addr == getauxval(AT_BASE))
        libraries->loader = info->dlpi_name;
    /* The loader goes by its own name too, under which the C library asks for it. */
    if (*info->dlpi_name == '/')
        strv_add(&libraries->paths, info->dlpi_name);
    return 0;
}

/* The supervisor is built on every layer that the client is, so it has loaded all that is needed,
 * and also libm, which the client loads late.
 */
static int copy_libraries(int kit, struct error *err)
{
    struct libraries libraries = { 0 };
    dl_iterate_phdr(add_library, &libraries);
    AUTO(strv) struct strv paths = libraries.paths;
    VEC_EACH(path, &paths) {
        AUTO(free) char *name = path_join(KIT_LIBRARIES, path_name(*path));
        TRY(copy(*path, kit, name, err));
    }
    if (libraries.loader && symlinkat(path_name(libraries.loader), kit, KIT_LOADER) < 0)
        return fail_errno(err, "the node cannot write its spool");
    return 0;
}

static int link_commands(const struct supervisor *self, int kit, struct error *err)
{
    AUTO(free) char *compat = path_join(self->place->prefix, "compat");
    AUTO(strv) struct strv names = { 0 };
    folder_list(compat, &names);
    strv_add(&names, "berth");
    VEC_EACH(name, &names) {
        AUTO(free) char *command = path_join(KIT_COMMANDS, *name);
        AUTO(free) char *client = path_join(KIT_CLIENTS, *name);
        if (symlinkat("../" KIT_INIT, kit, command) < 0 || symlinkat("../berth", kit, client) < 0)
            return fail_errno(err, "the node cannot write its spool");
    }
    return 0;
}

int kit_make(const struct supervisor *self, struct error *err)
{
    const char *path = self->container->kit;
    AUTO(fd) int kit = mkdir(path, 0755) < 0 ? -1 : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (kit < 0 || mkdirat(kit, KIT_COMMANDS, 0755) < 0 || mkdirat(kit, KIT_CLIENTS, 0755) < 0 ||
        mkdirat(kit, KIT_LIBRARIES, 0755) < 0)
        return fail_errno(err, "the node cannot write its spool");
    AUTO(free) char *init = path_join(self->place->prefix, "lib/" KIT_INIT);
    AUTO(free) char *client = path_join(self->place->prefix, "bin/berth");
    TRY(copy(init, kit, KIT_INIT, err));
    TRY(copy(client, kit, "berth", err));
    TRY(copy_libraries(kit, err));
    return link_commands(self, kit, err);
}

void kit_remove(const struct supervisor *self)
{
    struct error err;
    if (file_exists(self->container->kit) && folder_remove(self->container->kit, &err) < 0)
        log_line("attempt %s: %s", self->name, err.message);
}
