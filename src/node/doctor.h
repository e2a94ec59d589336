/* `berth doctor`. Each part of the node checks what it needs, and changes nothing that lasts. */
#pragma once

#include "base/error.h"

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

/* The system's: reports on everything. */
void doctor_examine(struct doctor *doctor);
/* Prints what is right and wrong with this machine as a node, and returns the exit status. */
int doctor_run(bool json, struct error *err);
