/* Finds the files that a submit hook reads, to be stored with it: see model/hook/files.h. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* Takes those that are `named`, as files or as folders, and those that a string in the hook or in
 * one of its Lua files names. It tells the admin which they are. */
int hook_files_gather(const char *hook_path, const char *hook_text, const struct strv *named,
                      char **ret_json, struct error *err);
