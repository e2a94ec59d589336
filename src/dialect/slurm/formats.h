/* The ways in which Slurm's commands let people describe a listing. */
#pragma once

#include "cli/layout.h"

/* As the `letter` of a field of a ruled table: the name ALL does not stand for it. */
enum { NOT_IN_ALL = '-' };

/* Whether it has a field whose name starts so. */
bool layout_uses(const struct layout *layout, const char *start_of_name);

/* "%.10i %j", or "%all". */
int layout_from_letters(struct layout *layout, const struct field *fields, const char *format,
                        struct error *err);
/* "JobID:.10,Name:|" */
int layout_from_names(struct layout *layout, const struct field *fields, const char *list,
                      struct error *err);
/* "JobID,Name%-30", for a ruled table. A name may be cut short. */
int layout_from_table(struct layout *layout, const struct field *fields, const char *list,
                      struct error *err);
/* "P,-t": keys to sort by, for which `right` means descending. */
int layout_from_order(struct layout *layout, const struct field *fields, const char *letters,
                      struct error *err);
