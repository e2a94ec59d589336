/* Files that a supervisor keeps open, since opening one costs several times as much as using it.
 * They stay the same files when their folder is renamed.
 *
 * A child of fork() has none of them, whichever user it becomes, and opens its own. */
#pragma once

/* The descriptor of `name` in `folder`, which is opened unless `holder` has it with these flags
 * already; or -1. `holder` is any address, and `name` must outlast the file. Do not close it. */
int held_file(const void *holder, const char *folder, const char *name, int flags);
void held_files_close(const void *holder);
