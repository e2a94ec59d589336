/* Telling people that a job has started or ended, by mail and by webhook. An array is one job. */
#pragma once

#include "controller/controller.h"

/* Whether the cluster has any means of sending one. */
bool notices_are_possible(const struct controller *ctl);
void notices_watch(struct controller *ctl, struct submission *submission);
void notices_started(struct controller *ctl, const struct job *job);
/* Sends the job's message, whether or not it asked for notices. */
void notices_warn(struct controller *ctl, const struct job *job);
void notices_close(struct controller *ctl);
