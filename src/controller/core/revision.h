/* The configuration in force, as one of the revisions that the store keeps. */
#pragma once

#include "controller/core/controller.h"

struct revision {
    int64_t number; /* 0 until there is a configuration */
    char *text, *hook, *user;
    char *hook_files; /* see model/hook/files.h */
    int64_t applied_ms;
};

/* The rows for a revision in a record's table. `path` is the way to the revision within RECORD. */
/* clang-format off */
#define REVISION_MEMBERS(path)                                                                     \
    { MEMBER("revision", INT, path number),                                                        \
      "Its number; 0 for the empty one that a cluster starts with" },                              \
    { MEMBER("text", TEXT, path text), "The configuration, as it was written", .always = true },   \
    { MEMBER("hook", TEXT, path hook), "The text of its submit hook (admins only)" },              \
    { MEMBER("hook_files", OBJECT, path hook_files),                                               \
      "The files that are stored for the hook to read (admins only)" },                            \
    { MEMBER("user", TEXT, path user), "Who applied it" },                                         \
    { MEMBER("applied_ms", INT, path applied_ms), "When" }
/* clang-format on */

extern const struct record_type revision_type;

void revision_cleanup(struct revision *revision);
/* Makes the cluster from the latest revision. */
int revision_load(struct controller *ctl, struct error *err);
void revision_close(struct controller *ctl);
/* Stores the next revision. reconfigure() calls this, and puts it in force. */
void revision_add(struct controller *ctl, const char *text, const char *hook,
                  const char *hook_files, const char *user);
/* Blanks out what only admins may see. */
void revision_redact(struct revision *revision);
