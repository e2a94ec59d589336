#include "dialect/slurm/ruled.h"

#include <stdio.h>

const struct cli_option ruled_options[] = {
    { "noheader", 'n', NULL, "No heading" },
    { "parsable", 'p', NULL, "End each value with |, and pad none" },
    { "parsable2", 'P', NULL, "The same, with no | at the end of a line" },
    { 0 },
};

int ruled_read_layout(struct layout *layout, const struct field *fields, const char *names,
                      const struct cli_args *args, struct error *err)
{
    layout->ends_in_delimiter = cli_flag(args, "parsable") && !cli_flag(args, "parsable2");
    layout->delimiter = cli_flag(args, "parsable") || cli_flag(args, "parsable2") ? "|" : NULL;
    return layout_from_table(layout, fields, names, err);
}

int ruled_list_fields(const struct field *fields)
{
    for (const struct field *field = fields; field->name; field++)
        if (field->letter != NOT_IN_ALL && puts(field->name) < 0)
            return 1;
    return 0;
}
