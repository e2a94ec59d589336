#include "node/linux/cgroup/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

/* Room for the pids of a full machine. */
static const int64_t max_file_size = 64 * MIB;

const struct control_names control_names[CONTROL_COUNT] = {
    [CONTROL_CORES] = { "cores", "cpuset", "cpuset" },
    [CONTROL_MEMORY] = { "memory", "memory", "memory" },
    [CONTROL_PROCESSES] = { "processes", "pids", "pids" },
    [CONTROL_DEVICES] = { "devices", "devices", NULL },
    [CONTROL_CPU_TIME] = { "cpu_time", "cpuacct", NULL },
};

/* pam_berth reads these too. */
#define RECORD struct cgroups
static const struct member cgroups_members[] = {
    { MEMBER("unified", FLAG, unified) },
    { MEMBER("cores", TEXT, folders[CONTROL_CORES]) },
    { MEMBER("memory", TEXT, folders[CONTROL_MEMORY]) },
    { MEMBER("processes", TEXT, folders[CONTROL_PROCESSES]) },
    { MEMBER("devices", TEXT, folders[CONTROL_DEVICES]) },
    { MEMBER("cpu_time", TEXT, folders[CONTROL_CPU_TIME]) },
    { MEMBER("others", TEXTS, others) },
    { MEMBER("path", TEXT, path) },
    { 0 },
};
const struct record_type cgroups_type = { sizeof(RECORD), cgroups_members };
#undef RECORD

void cgroups_cleanup(struct cgroups *cgroups)
{
    record_clear(&cgroups_type, cgroups);
}

struct cgroups cgroups_beneath(const struct cgroups *parent, const char *name)
{
    struct cgroups child = { parent->unified };
    child.path = parent->path && *parent->path ? path_join(parent->path, name) : xstrdup(name);
    for (enum control control = 0; control < CONTROL_COUNT; control++)
        if (parent->folders[control])
            child.folders[control] = path_join(parent->folders[control], name);
    VEC_EACH(other, &parent->others)
        strv_adopt(&child.others, path_join(*other, name));
    return child;
}

const char *cgroups_distinct(const struct cgroups *cgroups, enum control control)
{
    for (enum control earlier = 0; earlier < control; earlier++)
        if (str_equal(cgroups->folders[earlier], cgroups->folders[control]))
            return NULL;
    return cgroups->folders[control];
}

void cgroups_drop(struct cgroups *cgroups, enum control control)
{
    AUTO(free) char *folder = TAKE(cgroups->folders[control]);
    if (folder && !cgroups->unified)
        strv_add(&cgroups->others, folder);
}

int cgroup_write(const char *folder, const char *file, struct error *err, const char *format, ...)
{
    AUTO(buf) struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    AUTO(free) char *path = path_join(folder, file);
    AUTO(fd) int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, text.data, text.length) < 0)
        return fail_errno(err, "cannot write '%.60s' to %s", buf_text(&text), path);
    return 0;
}

char *cgroup_read(const char *folder, const char *file)
{
    AUTO(buf) struct buf text = { 0 };
    AUTO(free) char *path = folder ? path_join(folder, file) : NULL;
    /* Which files a cgroup has depends on the kernel, so callers expect some to be missing. */
    if (path)
        file_read(path, max_file_size, &text, &(struct error){ 0 });
    if (text.length && text.data[text.length - 1] == '\n')
        buf_truncate(&text, text.length - 1);
    return buf_take(&text);
}

int64_t cgroup_number(const char *text)
{
    int64_t number;
    return scan_digits(&text, &number) ? number : NONE;
}

int64_t cgroup_field(const char *text, const char *key)
{
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *rest = str_after(line, key);
        if (rest && *rest == ' ')
            return cgroup_number(rest + 1);
    }
    return NONE;
}

void cgroup_list_children(const char *folder, struct strv *children)
{
    /* Most have none, which the count of links tells without a walk through dozens of files. */
    struct stat info;
    DIR *listing = stat(folder, &info) == 0 && info.st_nlink != 2 ? opendir(folder) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_type == DT_DIR && !str_equal(entry->d_name, ".") &&
            !str_equal(entry->d_name, ".."))
            strv_adopt(children, path_join(folder, entry->d_name));
    closedir(listing);
}

void cgroup_list_pids(const char *folder, bool deep, pid_list *pids)
{
    AUTO(free) char *text = cgroup_read(folder, "cgroup.procs");
    const char *rest = text;
    /* A process of another pid namespace is listed as 0, which kill() would take for our group. */
    for (int64_t pid; scan_digits(&rest, &pid); rest += *rest == '\n')
        if (pid > 0)
            VEC_PUSH(pids, (pid_t)pid);
    AUTO(strv) struct strv children = { 0 };
    if (deep)
        cgroup_list_children(folder, &children);
    VEC_EACH(child, &children)
        cgroup_list_pids(*child, true, pids);
}

bool cgroup_remove(const char *folder)
{
    if (rmdir(folder) == 0 || errno != EBUSY)
        return true;
    AUTO(strv) struct strv children = { 0 };
    cgroup_list_children(folder, &children);
    VEC_EACH(child, &children)
        cgroup_remove(*child);
    return rmdir(folder) == 0 || errno != EBUSY;
}
