/* A recurring job: a job that the controller submits again and again, by a schedule. */
#pragma once

#include "base/record.h"
#include "base/units.h"

/* Each run has the recurring job's name in this. */
#define RECURRING_VARIABLE "BERTH_RECURRING"
