/* An attempt's folders. Their root is the node's, so the job can put nothing in their place. */
#include "base/file.h"
#include "base/log.h"
#include "base/system.h"
#include "node/windows/supervisor.h"

#include <shlobj.h>

/* Interpreters list each folder on the way to their own, so it cannot be the node's private one. */
char *scratch_default_parent(void)
{
    return path_in_known_folder(CSIDL_COMMON_APPDATA, "");
}

int scratch_add_folder(const struct supervisor *self, const char *name, char **ret,
                       struct error *err)
{
    /* All but the rights to remove the folder itself, and to change its owner and who may use it.
     */
    AUTO(free) char *path = path_join(self->root, name),
                    *rules = xasprintf("(A;;0x1201ff;;;%s)(A;OICIIO;FA;;;%s)", self->account.sid,
                                       self->account.sid);
    TRY(folder_make_guarded(path, rules, err));
    *ret = TAKE(path);
    return 0;
}

int scratch_make(struct supervisor *self, struct error *err)
{
    /* A path with no drive is the one that the cluster has for its Linux nodes. */
    const char *chosen = self->launch.scratch;
    AUTO(free) char *parent = chosen && *chosen != '/' ? xstrdup(chosen) : scratch_default_parent();
    AUTO(free) char *root =
                        xasprintf("%s/berth-%s-%.8s", parent, self->name, system_random_id().text),
                    *rules = xasprintf("(A;;0x1200a9;;;%s)", self->account.sid);
    AUTO(buf) struct buf json = { 0 };
    json_put_text(&json, NULL, root);
    TRY(folder_make_guarded(root, rules, err));
    self->root = TAKE(root);
    TRY(spool_note(self->name, "scratch", json.data, err));
    return scratch_add_folder(self, "tmp", &self->scratch, err)
               ?: scratch_add_folder(self, "work", &self->folder, err);
}

char *scratch_stream_path(const char *root, const char *path)
{
    /* The submitter's folders mean nothing here. */
    return str_equal(path, "/dev/null")
               ? xstrdup(path)
               : xasprintf("%s/work/%s", root, *path == '/' ? path_name(path) : path);
}

void scratch_remove(const struct supervisor *self)
{
    struct error err;
    if (self->root && folder_remove(self->root, &err) < 0)
        log_line("attempt %s: %s", self->name, err.message);
}
