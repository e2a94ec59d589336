/* Accounts for people who have no Unix login. */
#pragma once

#include "controller/core/controller.h"

enum { MAX_GUESTS = 100000 };

struct guest {
    char *name, *password_hash; /* with no hash, she can log in only by a link */
    bool admin;
    int64_t created_ms;
    UT_hash_handle hh;
};

int guests_load(struct controller *ctl, struct error *err);
void guests_close(struct controller *ctl);

struct guest *guest_find(const struct controller *ctl, const char *name);
/* Call guest_save() after adding or changing a guest. */
struct guest *guest_add(struct controller *ctl, const char *name);
void guest_save(struct controller *ctl, const struct guest *guest);
void guest_remove(struct controller *ctl, struct guest *guest);
/* This asks the directory service, so it must not run on the event loop. */
bool guest_or_unix_user_exists(const struct controller *ctl, const char *name);
