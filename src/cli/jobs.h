/* What commands of every dialect do with jobs that exist. */
#pragma once

#include "api/listing.h"
#include "model/view.h"

/* `wait` is NULL, "started" or "ended". `view` must be zeroed, and `json` may be NULL. */
int job_fetch(struct api *api, const char *job, const char *wait, struct job_view *view,
              json_t **json, struct error *err);
int job_view_read(struct job_view *view, const json_t *json, struct error *err);
/* The same for a job on a page of a listing. */
int job_view_scan(struct job_view *view, struct json_span json, struct error *err);
/* Gets the object that has a job's `script`, `script_path`, `items_path` and `command`. */
int job_fetch_script(struct api *api, const char *job, json_t **ret, struct error *err);
/* What a command that waited for the job exits with: never 0 unless it completed. */
int job_exit_status(const struct job_view *view);
/* For a job that is wanted now or not at all. -EAGAIN, with the reason, if it was cancelled. */
int job_start_or_cancel(struct api *api, const char *job, struct error *err);

/* Cancels, holds, releases or signals any number of jobs. Returns how many tasks that changed. */
int64_t jobs_act(struct api *api, const struct strv *jobs, const char *action, const char *body,
                 struct error *err);
/* The same, with a hint that says what a refusal of one job has meant for the others. */
int64_t jobs_act_together(struct api *api, const struct strv *jobs, const char *action,
                          const char *body, struct error *err);
/* Adds the references of the jobs that a listing finds. */
int jobs_find(struct api *api, const struct buf *query, struct strv *jobs, struct error *err);

/* Who the controller takes the caller for. */
int caller_name(struct api *api, char **ret, struct error *err);
/* For a command that goes through several jobs, when its call for `job` has returned `rc`. If the
 * controller refused that job, this prints why and returns 1, so that the others still get their
 * turn. Any other `rc` is returned as it is. */
int job_report_refusal(const char *job, int rc, struct error *err);
