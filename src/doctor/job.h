/* One job that runs berth-probe, and what it shows. */
#pragma once

#include "doctor/report.h"
#include "doctor/trial.h"

struct probe_job {
    struct doctor_check *check; /* its runtime is the job's */
    const struct card *card;    /* the one that it asks for, if any */
    int64_t memory_bytes;
    struct strv tests; /* for the probe's command line */
    bool overruns;     /* it is to be killed for its memory */

    /* What the check says if the job finds no fault. */
    enum grade grade;
    const char *finding, *remedy;

    int64_t id; /* 0 until it is submitted */
};

/* Where the image of the jobs that have a runtime must be. */
char *probe_job_image_path(const struct trial_cluster *trial);
int probe_job_submit(struct probe_job *job, struct trial_cluster *trial, struct error *err);
int probe_job_read(struct trial_cluster *trial, int64_t id, struct job_view *view,
                   struct error *err);
/* Waits until its test "hold" has filled its memory, or until it is clear that it will not. */
int probe_job_await_holding(const struct probe_job *job, struct trial_cluster *trial,
                            int64_t deadline_ms, bool *is_holding, struct error *err);
/* Waits for its end, or for the deadline on the steady clock, and grades its check. */
int probe_job_judge(struct probe_job *job, struct trial_cluster *trial,
                    struct doctor_report *report, int64_t deadline_ms, struct error *err);
