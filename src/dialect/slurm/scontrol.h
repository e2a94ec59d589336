/* What scontrol's verbs share. */
#pragma once

#include "api/api.h"
#include "cli/command.h"

struct scontrol {
    const struct cli_args *args;
    struct api api;
    struct strv words; /* after the verb; it borrows them */
    bool details, one_line;
};

/* scontrol_show.c */
int scontrol_show(struct scontrol *self, struct error *err);
/* scontrol_update.c */
int scontrol_update(struct scontrol *self, struct error *err);

/* Puts a job that is unknown in the words that tools look for. Returns `rc`. */
int scontrol_explain(int rc, struct error *err);
