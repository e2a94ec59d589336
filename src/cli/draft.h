/* A job as a command puts it together, in any dialect, and what follows its submission. */
#pragma once

#include "api/api.h"
#include "base/ranges.h"
#include "cli/command.h"
#include "model/items.h"
#include "model/view.h"

struct draft {
    struct request request;
    struct program program;
    struct payload payload;
    struct ranges array;
    char *bundle_path;
    char *bundle_start;     /* the folder of it that was asked for, or NULL */
    char *items_path;       /* of a list that is yet to be read into: */
    struct items *items;    /* one for each index of the array */
    char *items_file;       /* their hash, if they are uploaded */
    bool image_is_on_nodes; /* so a file of that name is not uploaded */
    bool hold;
    int64_t id;           /* from draft_book_id() */
    int64_t submitted_by; /* the job of a workflow's stage that is submitting it, or 0 */
    json_t *tasks;        /* from draft_add_task() */
    json_t *first;        /* what those are patches on */
    struct strv touched;  /* the members of the request that draft_set() has set or unset */
    struct strv given;    /* berth's own options so far, in the script or on the command line */
};

/* One that starts here: in this folder, with this environment, group and umask. */
int draft_init(struct draft *draft, struct error *err);
void draft_cleanup(struct draft *draft);

/* Sets a member of the request or the program from text. NULL unsets it. */
int draft_set(struct draft *draft, const char *member, const char *text, struct error *err);
int draft_set_number(struct draft *draft, const char *member, int64_t value, struct error *err);
/* "1-100:2%8" */
int draft_set_array(struct draft *draft, const char *text, struct error *err);
/* Relative to the current folder. */
void draft_set_folder(struct draft *draft, const char *path);
/* For an option whose `data` names the member, and whose target starts with a draft. */
int draft_option(const struct cli_option *option, void *target, const char *value,
                 struct error *err);

/* Reads a script, cleaned of CRLF and a byte-order mark. "-" is standard input. */
int draft_read_script(struct draft *draft, const char *path, struct error *err);
/* Applies the options on the script's lines that start with `marker`, up to its first command.
 * Returns how many such lines there are. With no `command` it only counts them. */
int draft_read_directives(const struct draft *draft, const char *marker,
                          const struct command *command, void *target, struct error *err);

/* Sets an id aside for a draft whose `array` is settled. */
int draft_book_id(struct draft *draft, struct api *api, struct error *err);
/* Call for each index of the array in turn, with what that task is to be. The first must be the
 * draft itself. Only their request, program and hold may differ. */
void draft_add_task(struct draft *draft, const struct draft *task);

/* Uploads its files first. Prints what the controller has to say to stderr. */
int draft_submit(struct draft *draft, struct api *api, int64_t *id, struct error *err);
int draft_dry_run(struct draft *draft, struct api *api, json_t **why, struct error *err);
/* Each uploads its files, and then writes or prints the body that would submit it. */
int draft_put_body(struct draft *draft, struct api *api, struct buf *body, struct error *err);
int draft_print(struct draft *draft, struct api *api, struct error *err);
/* Prints what the controller, or its submit hook, has to say in a reply. */
void print_messages(const json_t *reply);
/* The touched members as a JSON object, with null for those that have been unset. */
int draft_changes(const struct draft *draft, json_t **ret, struct error *err);
/* Sends those as a change to a job. */
int draft_update(const struct draft *draft, struct api *api, const char *job, struct error *err);
