/* What scontrol's verbs share. */
#pragma once

#include "api/api.h"
#include "cli/command.h"
#include "dialect/slurm/conf.h"

struct scontrol {
    const struct cli_args *args;
    struct api api;
    struct strv words; /* after the verb; it borrows them */
    bool details, one_line;
};

/* reports/scontrol_show.c */
int scontrol_show(struct scontrol *self, struct error *err);
/* reports/scontrol_list.c */
int scontrol_list_jobs(struct scontrol *self, struct error *err);
int scontrol_list_steps(struct scontrol *self, struct error *err);
int scontrol_list_pids(struct scontrol *self, struct error *err);
int scontrol_completing(struct scontrol *self, struct error *err);
/* scontrol_update.c */
int scontrol_update(struct scontrol *self, struct error *err);
int scontrol_create(struct scontrol *self, struct error *err);
int scontrol_delete(struct scontrol *self, struct error *err);
int scontrol_top(struct scontrol *self, struct error *err);

/* In admin/. The first of the settings names the partition or the reservation. */
enum scontrol_deed { DEED_CREATE, DEED_UPDATE, DEED_DELETE };

int scontrol_change_partition(struct scontrol *self, enum scontrol_deed deed,
                              const setting_list *settings, struct error *err);
int scontrol_change_reservation(struct scontrol *self, enum scontrol_deed deed,
                                const setting_list *settings, struct error *err);
/* Appends a queue's nodes, as a host list. */
int scontrol_list_nodes(struct scontrol *self, const char *queue, struct buf *list,
                        struct error *err);

/* Puts a job that is unknown in the words that tools look for. Returns `rc`. */
int scontrol_explain(int rc, struct error *err);
