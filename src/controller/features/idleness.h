/* Finds the jobs that are idle, and puts them to sleep after `sleep_after`.
 *
 * A job is idle while its node says that its GPUs and CPUs are quiet, and its owner gives it no
 * input. None of this is stored, so after a restart of the controller the count begins again. */
#pragma once

#include "controller/core/controller.h"

void idleness_close(struct controller *ctl);

/* Has a new job take turns if it is interactive, and a queue that it asks for lets it sleep. */
void idleness_settle_request(const struct controller *ctl, const struct program *program,
                             struct request *request);

/* What its node has just said. */
void idleness_note_quiet(struct controller *ctl, struct job *job, bool is_quiet);
/* Its owner has done something in it. If it sleeps, that wakes it. */
void idleness_note_input(struct controller *ctl, struct job *job);

/* A page of its app is open, and says whether she has just used it. This does not wake it. */
void idleness_note_page(struct controller *ctl, struct job *job, bool was_used);
/* Whether such a page is open and has not been used lately. What her browser then sends is only the
 * app talking to itself. */
bool idleness_page_is_unused(const struct controller *ctl, const struct job *job);
