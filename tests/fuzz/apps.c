/* An app's app.conf, and the values of its fields: each field is given each line of the input. */
#include "controller/features/apps.h"
#include "base/text.h"
#include "fuzz.h"
#include "model/session.h"

static struct error err;

static void try_value(const struct app *app, const char *name, const char *value)
{
    AUTO(json) json_t *given = json_pack("{so?}", name, json_string(value));
    AUTO(strv) struct strv variables = { 0 };
    app_fields_fill(&app->fields, given, &variables, &err);
    VEC_EACH(variable, &variables)
        assert(str_after(*variable, APP_FIELD_PREFIX) && !strchr(*variable, '\n'));
}

void fuzz(const char *input, size_t length)
{
    AUTO(app) struct app app = { 0 };
    AUTO(free) char *copy = xstrdup(input);
    if (app_parse(&app, input, "app.conf", &err) < 0)
        return;
    char *rest = copy;
    for (const char *line; (line = text_next_line(&rest));)
        VEC_EACH(field, &app.fields)
            try_value(&app, field->name, strchr(line, '=') ? strchr(line, '=') + 1 : line);
}
