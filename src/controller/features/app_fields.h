/* The fields that an app adds to the launch form. A value reaches the app only as a variable whose
 * name has APP_FIELD_PREFIX, so it is never shell text, and cannot replace one such as PATH. */
#pragma once

#include "base/record.h"

struct app_field {
    char *name, *type, *label, *note;
    char *default_value, *min, *max;
    int64_t max_length;
    bool required;
    struct strv choices;
};

typedef VEC(struct app_field) app_field_list;

extern const struct record_type app_field_type;

/* For app.conf: a [field NAME] heading, one of its keys, and the check after the last key. */
int app_fields_add(app_field_list *fields, const char *name, struct error *err);
int app_field_set(struct app_field *field, const char *key, const char *value, struct error *err);
int app_field_finish(struct app_field *field, struct error *err);

/* Checks the values in the JSON object `given`, which may be NULL, and sets a variable for every
 * field. */
int app_fields_fill(const app_field_list *fields, const json_t *given, struct strv *variables,
                    struct error *err);
/* Adds the lines of shell that turn paths into full ones, which only the node can do. */
void app_fields_put_script(struct buf *script, const app_field_list *fields);
