/* The checks that are jobs: of each GPU, of having none, of a memory limit, and of sleep; each
 * plainly and through every runtime. */
#pragma once

#include "doctor/report.h"
#include "doctor/trial.h"

/* They run side by side as far as the node has room. One that has not ended by the deadline, which
 * is on the steady clock, has failed. */
void plan_run(struct trial_cluster *trial, struct doctor_report *report, int64_t deadline_ms);
