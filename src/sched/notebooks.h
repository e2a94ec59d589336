/* Simulates a week of people who use notebooks, each in a session with one GPU.
 *
 * All ask for their sessions within the first hour. Each then works in bursts and rests in between,
 * around the clock, and both lengths are exponentially distributed. A burst that has to wait for
 * its GPU is put off, and is no shorter for that. */
#pragma once

#include "model/cluster.h"

enum { MAX_NOTEBOOK_PEOPLE = 1000, MAX_NOTEBOOK_WEEKS = 100 };

struct notebook_model {
    int64_t people, gpus;
    int64_t weeks; /* each is a run of its own, with the seeds from 1 on */
    int64_t busy_percent, burst_s;
    int64_t notice_s; /* from the end of a burst until berth finds the session idle */
    int64_t save_s, restore_s;
    int64_t sleep_after_s; /* 0 for no sleep at all */
};

/* Of all the weeks together, but `served` and `work_s` are for one. NONE if it cannot be had. */
struct notebook_figures {
    int64_t served_milli, longest_start_s;
    int64_t bursts, quick_bursts_milli;
    int64_t wakes, quick_wakes_milli, worst_week_milli, best_week_milli;
    int64_t median_wake_s, p95_wake_s, longest_wake_s;
    int64_t interruptions, work_s;
};

extern const struct record_type notebook_figures_type;

/* Adopts the configuration, and replaces its nodes with one that has the model's GPUs. */
struct cluster *notebooks_cluster_new(struct config *config, const struct notebook_model *model);
/* Fails if the configuration refuses such a session. */
int notebooks_simulate(const struct notebook_model *model, struct cluster *cluster,
                       struct notebook_figures *ret, struct error *err);
