/* The check that a job which holds GPU memory can sleep, and wakes with all of it in place. */
#pragma once

#include "doctor/job.h"

/* Submits the job, whose last test must be "hold", and grades its check. */
int sleep_check_run(struct probe_job *job, struct trial_cluster *trial,
                    struct doctor_report *report, int64_t deadline_ms, struct error *err);
