/* The server's side of PMI-1, the text protocol by which the processes of an MPICH program find
 * each other. It does no I/O. */
#pragma once

#include "model/step.h"

struct pmi;

struct pmi *pmi_new(const struct step *step,
                    void (*send)(void *context, int64_t rank, const char *line), void *context);
void pmi_free(struct pmi *pmi);
/* Takes bytes that a process has written. Fails if the program cannot go on. */
int pmi_receive(struct pmi *pmi, int64_t rank, const char *data, size_t length, struct error *err);
/* Whether the others would wait for ever if this process ended now. */
bool pmi_needs(const struct pmi *pmi, int64_t rank);
