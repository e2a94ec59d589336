/* The configuration in force, as one of the revisions that the store keeps. */
#pragma once

#include "controller/controller.h"

struct revision {
    int64_t number; /* 0 until there is a configuration */
    char *text, *hook, *user;
    int64_t applied_ms;
};

extern const struct record_type revision_type;

void revision_cleanup(struct revision *revision);
/* Makes the cluster from the latest revision. */
int revision_load(struct controller *ctl, struct error *err);
void revision_close(struct controller *ctl);
/* Makes a new one of text that has been checked. Adopts `config`, which was parsed from it. */
void revision_apply(struct controller *ctl, struct config *config, const char *text,
                    const char *hook, const char *user);
/* Blanks out what only admins may see. */
void revision_redact(struct revision *revision);
