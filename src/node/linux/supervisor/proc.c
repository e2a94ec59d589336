#include "node/linux/supervisor/proc.h"

#include "base/file.h"
#include "base/units.h"

/* More than the variables that the kernel lets a program start with. */
static const int64_t max_file_bytes = 4 * MIB;

void proc_read(const char *pid, const char *file, struct buf *text)
{
    struct label path = format_label("/proc/%s/%s", pid, file);
    /* It fails for a process that has ended, which has nothing to tell. */
    file_read(path.text, max_file_bytes, text, &(struct error){ 0 });
}

void proc_read_stat(const char *pid, struct strv *fields)
{
    AUTO(buf) struct buf text = { 0 };
    proc_read(pid, "stat", &text);
    /* The name is in brackets, and may itself hold any. */
    strv_split(fields, strrchr(buf_text(&text), ')') ?: "", ") ");
}

int64_t proc_read_number(pid_t pid, enum proc_field field)
{
    AUTO(strv) struct strv fields = { 0 };
    proc_read_stat(format_label("%d", pid).text, &fields);
    return fields.count > field ? strtoll(fields.items[field], NULL, 10) : 0;
}

bool proc_read_ids(pid_t pid, uid_t *uid, gid_t *gid)
{
    AUTO(buf) struct buf text = { 0 };
    proc_read(format_label("%d", pid).text, "status", &text);
    const char *uids = strstr(buf_text(&text), "\nUid:"), *gids = strstr(buf_text(&text), "\nGid:");
    if (!uids || !gids)
        return false;
    *uid = (uid_t)strtoul(uids + strlen("\nUid:"), NULL, 10);
    *gid = (gid_t)strtoul(gids + strlen("\nGid:"), NULL, 10);
    return true;
}
