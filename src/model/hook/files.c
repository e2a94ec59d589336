#include "model/hook/files.h"

#include "base/file.h"

char *hook_file_key(const char *folder, const char *path)
{
    AUTO(free) char *joined = path_join(folder, path);
    AUTO(strv) struct strv parts = { 0 };
    AUTO(buf) struct buf key = { 0 };
    strv_split(&parts, joined, "/");
    VEC_EACH(part, &parts) {
        if (str_equal(*part, "..") && key.length)
            buf_truncate(&key, strrchr(key.data, '/') - key.data);
        else if (!str_equal(*part, ".") && !str_equal(*part, ".."))
            buf_printf(&key, "/%s", *part);
    }
    return key.length ? buf_take(&key) : xstrdup("/");
}

bool hook_file_is_lua(const char *path)
{
    return str_equal(strrchr(path, '.'), ".lua");
}
