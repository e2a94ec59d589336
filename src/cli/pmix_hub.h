/* The client's part in PMIx. Each node of a step has a server of its own, lib/berth-pmix, and this
 * joins them: it completes their fences, and passes on their questions. It does no I/O.
 *
 * A `node` is a position among the step's nodes. */
#pragma once

#include "base/channel.h"
#include "model/step.h"

struct pmix_hub;

struct pmix_hub *pmix_hub_new(const struct step *step);
void pmix_hub_free(struct pmix_hub *hub);

/* Takes bytes from a node's server. Fails if the program cannot go on. */
int pmix_hub_receive(struct pmix_hub *hub, size_t node, const char *data, size_t length,
                     struct error *err);
/* Sends what is waiting for a node's server, as far as the channel has room. */
void pmix_hub_send(struct pmix_hub *hub, size_t node, struct channel *channel);

void pmix_hub_note_exit(struct pmix_hub *hub, int64_t rank);
/* Whether some processes would wait for ever, because another has ended without finalizing. */
bool pmix_hub_is_stranded(const struct pmix_hub *hub);
/* The exit status that a process has aborted the program with, or 0. */
int pmix_hub_abort_status(const struct pmix_hub *hub);
