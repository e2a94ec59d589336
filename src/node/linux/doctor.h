/* `berth doctor`. Each part of the node checks what it needs, and changes nothing that lasts. */
#pragma once

#include "base/mem.h"

enum verdict {
    VERDICT_GOOD,
    VERDICT_LACKING, /* the node works, with less than it could have */
    VERDICT_BAD,
};

struct doctor;

/* `remedy` says what to type or change, and is NULL only for what is good. */
PRINTF(5, 6)
void doctor_report(struct doctor *doctor, const char *topic, enum verdict verdict,
                   const char *remedy, const char *format, ...);

void confinement_examine(struct doctor *doctor);
void gpus_examine(struct doctor *doctor);
/* The runtimes, and the subordinate ids that rootless Podman needs. */
void runtimes_examine(struct doctor *doctor);
