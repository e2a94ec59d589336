/* The file that scrontab takes: schedules with commands, #SCRON lines, and variables. */
#pragma once

#include "dialect/slurm/request.h"

struct crontab_entry {
    char *name; /* it follows from the command, so that it outlasts an edit of the other lines */
    char *schedule, *command;
    char *time_zone;     /* from CRON_TZ, or NULL */
    struct strv options; /* the lines from `first_line` on, less #SCRON; any others are empty */
    int64_t first_line, last_line;
};

struct crontab {
    VEC(struct crontab_entry) entries;
};

void crontab_cleanup(struct crontab *crontab);
/* Takes text that has been through text_clean(). Errors begin "line N: ". */
int crontab_parse(struct crontab *crontab, const char *text, struct error *err);
/* Makes a request, which must be empty, that of an entry which starts in `home`. */
int crontab_entry_translate(const struct crontab_entry *entry, const char *home,
                            struct slurm_request *request, struct error *err);
