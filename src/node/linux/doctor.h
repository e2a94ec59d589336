/* What `berth doctor` examines on Linux. */
#pragma once

#include "node/doctor.h"

void confinement_examine(struct doctor *doctor);
void gpus_examine(struct doctor *doctor);
/* The runtimes, and the subordinate ids that rootless Podman needs. */
void runtimes_examine(struct doctor *doctor);
