/* The commands of `berth`, each defined beside its code. */
#pragma once

#include "cli/configuration.h"
#include "cli/draft.h"
#include "cli/table.h"
#include "model/launch.h"

extern const struct command logo_command;
extern const struct command cancel_command, certificate_command, config_command, doctor_command,
    down_command, fetch_command, shell_command, hold_command, jobs_command, login_command,
    logs_command, node_command, nodes_command, queues_command, release_command, reserve_command,
    run_command, session_command, show_command, simulate_command, submit_command, token_command,
    top_command, up_command, update_command, usage_command, user_command, wait_command, why_command;

extern const struct command audit_command, import_command, requeue_command, step_command;

extern const struct command items_command, rerun_command, script_command;

extern const struct command forward_command, ssh_command;

extern const struct command sleep_command, wake_command;

extern const struct command backup_command, budgets_command, controllers_command, restore_command;

/* job_options.c: for a draft. The first two tables are what `berth update` can change. */
extern const struct cli_option size_options[], request_options[], launch_options[];

/* words.c: how the commands put things. */
enum colour state_colour(const char *state);
/* "09:15" today, and with the date otherwise. NONE is empty. */
struct label format_moment(int64_t time_ms);
/* "2 a100", or nothing. */
struct label format_gpus(int64_t milli, const char *type);
/* Cut to that many columns. */
void table_add_brief(struct table *table, const char *text, size_t columns);
void table_add_limit(struct table *table, int64_t limit_s);
/* "falling asleep", "asleep" and so on for a job's or session's `sleep`; NULL if it is awake. */
const char *sleep_state_for_people(const char *sleep);
const char *reason_phrase(const struct job_view *job);
/* Prints a `why` object. `job` is NULL for one that has not been submitted. */
void print_why(const json_t *why, const char *job);

/* efficiency.c: adds rows to a list of labels and values. */
void efficiency_add(struct table *table, const struct job_view *job, const struct result *use);

/* failures.c: prints the tasks of an array that did not complete, by cause. */
int print_failures(struct api *api, const struct job_view *array, struct error *err);

/* items.c */
/* NULL if it cannot be read, as another user's cannot. */
char *fetch_item(struct api *api, const char *task);
/* Warns if the file no longer has the job's items. If it cannot tell, it says nothing. */
void warn_of_changed_list(struct api *api, const char *job, const char *path);

/* jobs.c */
#define JOB_TABLE_HEADINGS "ID|NAME|USER|QUEUE|STATE|>TIME|>LIMIT?|>CPUS|GPUS?|NODES?|NOTE?"
#define JOB_TABLE_FIELDS                                                                           \
    "ref,name,user,queue,state,reason,held,exit_code,started_ms,elapsed_s,time_limit_s,cpus,gpus," \
    "gpu_type,nodes,tasks,cancelled_by,stages,stages_done,stages_failed,sleep,paused"
void job_table_add(struct table *table, const struct job_view *job);

/* calls.c */
extern const struct cli_option json_options[];
/* One GET. With --json it prints the reply's member `list` and returns 1; else that is `*ret`. */
int fetch_list(const struct cli_args *args, const char *path, const char *list, json_t **ret,
               struct error *err);
/* One call of any other kind, to the usual controller. */
int call_api(const struct api_call *call, json_t **ret, struct error *err);

/* config.c */
/* Reads and checks a configuration, and reads the hook that it names. */
int config_file_read(struct config_file *file, const char *path, struct error *err);

extern const struct command sign_in_command;
/* admin/user.c: asks at the terminal without showing what is typed, or reads standard input. */
int read_secret(const char *prompt, struct buf *out, struct error *err);
