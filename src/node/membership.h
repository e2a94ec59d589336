/* How a node on another machine finds its controller and proves who it is. */
#pragma once

#include "base/record.h"

struct membership {
    struct strv addresses;
    char *key;
    struct strv controllers; /* as the leader last named them, if there are several */
};

void membership_cleanup(struct membership *membership);
/* `folder` is the node's own. */
bool membership_exists(const char *folder);
int membership_load(const char *folder, struct membership *membership, struct error *err);
int membership_save(const char *folder, const struct membership *membership, struct error *err);
/* Makes a key, has the controller accept it, and keeps it. */
int membership_join(const char *folder, const char *name, const char *invitation,
                    struct error *err);
