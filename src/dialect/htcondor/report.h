/* The ways to print attributes that condor_q, condor_history and condor_status share. */
#pragma once

#include "cli/command.h"
#include "cli/layout.h"
#include "cli/xml.h"
#include "dialect/htcondor/jobs.h"

extern const struct cli_option report_options[];

struct report_item {
    const char *text;
    struct expr *expr;
    char *format;          /* of -format; or else: */
    const char *modifiers; /* of -autoformat */
};

struct report {
    VEC(struct report_item) items;
    struct strv attributes; /* for -long and -json; all if empty */
    bool whole;
    enum { AS_LINES, AS_JSON, AS_JSON_LINES, AS_RECORDS, AS_XML } form; /* of whole ones */
    struct xml xml;
    size_t rows;
    struct sorter table; /* rows of strings, kept until the widths of their columns are known */
    VEC(size_t) widths;
};

void report_cleanup(struct report *report);
int report_open(struct report *report, const struct cli_args *args, struct error *err);
/* False if the command is to print its own table. */
bool report_is_wanted(const struct report *report);
void report_add_list(struct report *report, const struct strv *attributes);
void report_finish(struct report *report);
/* Adds each of the selection's jobs, and finishes. */
int report_selection(struct report *report, struct selection *selection, struct error *err);

/* The fields that `names` has, with blanks between them, each as wide as its `width`. */
void condor_layout(struct layout *layout, const struct field *fields, const char *names);
/* The columns of a table of jobs, over a struct job_ad. */
extern const struct field job_ad_fields[];
