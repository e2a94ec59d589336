/* The files that a submit hook may read. The admin's command reads them, and they are stored with
 * the configuration. So they reach a controller that has no right to read them, a standby and a
 * backup, and no read can hang. They are a JSON object, which is empty if there are none:
 *
 *     { "folder": "/etc/berth", "files": { "/etc/berth/rules.lua": "return {}" } }
 *
 * `folder` is the hook's own, from which its relative paths start. */
#pragma once

#include "base/units.h"

#define MAX_HOOK_FILES_BYTES (4 * MIB)
enum { MAX_HOOK_FILES = 1000 };

/* Where modules are looked for, after the hook's own folder. */
#define LUA_MODULE_FOLDERS                                                                         \
    "/usr/local/share/lua/5.4", "/usr/share/lua/5.4", "/usr/local/share/lua/5.1",                  \
        "/usr/share/lua/5.1"

/* The key in `files` of `path` as seen from `folder`. It has no ".", ".." or empty part. */
char *hook_file_key(const char *folder, const char *path);
bool hook_file_is_lua(const char *path);
