#include "controller/features/app_fields.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "base/wording/app_fields.h"
#include "base/wording/values.h"
#include "model/session.h"

enum { MOST_FIELDS = 32, LONGEST_NAME = 32, LONGEST_VALUE = 4096, LONGEST_NUMBER = 32 };

#define RECORD struct app_field
static const struct member members[] = {
    { MEMBER("name", NAME, name), "Its key in a session's `fields`", .always = true },
    /* The keys of its section. */
    { MEMBER("type", NAME, type), "What it takes", .always = true,
      .values = ONE_OF("text", "path", "integer", "number", "choice", "flag") },
    { MEMBER("label", TEXT, label), "What the form calls it", .max = 120, .always = true },
    { MEMBER("note", TEXT, note), "A line of help", .max = 400 },
    { MEMBER("default", TEXT, default_value), "Its value if none is given" },
    { MEMBER("required", FLAG, required), "Whether it may not be empty" },
    { MEMBER("min", TEXT, min), "The least number" },
    { MEMBER("max", TEXT, max), "The greatest number" },
    { MEMBER("max_length", INT, max_length), "The most characters in a text or a path", .min = 1,
      .max = LONGEST_VALUE },
    { MEMBER("choices", TEXTS, choices), "What can be chosen" },
    { 0 },
};
const struct record_type app_field_type = { sizeof(RECORD), members };
static const struct record_type keys_type = { sizeof(RECORD), members + 1 };

static int read_number(const char *text, double *ret, struct error *err)
{
    char *end;
    *ret = strtod(text, &end);
    size_t length = strspn(text, "0123456789+-.eE");
    if (end == text || *end || text[length] || length > LONGEST_NUMBER || !isfinite(*ret))
        return fail_as(err, not_a_number, .value = text);
    return 0;
}

/* Each of these checks a value that is not empty, and adds it to `out` as the app is to get it. */

static int take_text(const struct app_field *field, const char *text, struct buf *out,
                     struct error *err)
{
    int64_t characters = 0;
    for (const unsigned char *at = (const void *)text; *at; at++) {
        if (*at < ' ' || *at == 0x7f)
            return fail_as(err, field_has_control_character);
        characters += (*at & 0xc0) != 0x80;
    }
    if (strlen(text) > LONGEST_VALUE)
        return fail_as(err, text_too_long, .length = (int64_t)strlen(text),
                       .most_bytes = LONGEST_VALUE);
    if (field->max_length && characters > field->max_length)
        return fail_as(err, field_too_long, .length = characters, .most = field->max_length);
    buf_puts(out, text);
    return 0;
}

static int take_number(const struct app_field *field, const char *text, struct buf *out,
                       struct error *err)
{
    double number;
    TRY(read_number(text, &number, err));
    if (field->min && number < strtod(field->min, NULL))
        return fail_as(err, field_too_small, .value = text, .least = field->min);
    if (field->max && number > strtod(field->max, NULL))
        return fail_as(err, field_too_large, .value = text, .most = field->max);
    buf_puts(out, text);
    return 0;
}

/* It is written anew, because a shell would take 010 for eight. */
static int take_integer(const struct app_field *field, const char *text, struct buf *out,
                        struct error *err)
{
    int64_t number;
    TRY(parse_int(text, INT64_MIN, INT64_MAX, &number, err));
    return take_number(field, format_label("%" PRId64, number).text, out, err);
}

static int take_choice(const struct app_field *field, const char *text, struct buf *out,
                       struct error *err)
{
    if (!strv_contains(&field->choices, text))
        return fail_as(err, field_not_a_choice, .value = text, .choices = &field->choices);
    buf_puts(out, text);
    return 0;
}

static int take_flag(const struct app_field *field, const char *text, struct buf *out,
                     struct error *err)
{
    bool flag;
    TRY(parse_flag(text, &flag, err));
    buf_puts(out, flag ? "yes" : "no");
    return 0;
}

static const struct field_kind {
    const char *type;
    int (*take)(const struct app_field *, const char *text, struct buf *out, struct error *err);
    bool has_length, has_range, has_choices;
} kinds[] = {
    { "text", take_text, .has_length = true },      { "path", take_text, .has_length = true },
    { "integer", take_integer, .has_range = true }, { "number", take_number, .has_range = true },
    { "choice", take_choice, .has_choices = true }, { "flag", take_flag },
};

static const struct field_kind *kind_of(const struct app_field *field)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (str_equal(kinds[i].type, field->type))
            return &kinds[i];
    return NULL;
}

static const struct app_field *find_field(const app_field_list *fields, const char *name)
{
    VEC_EACH(field, fields)
        if (str_equal(field->name, name))
            return field;
    return NULL;
}

int app_fields_add(app_field_list *fields, const char *name, struct error *err)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (!length || name[length] || length > LONGEST_NAME)
        return fail_as(err, field_name_invalid, .name = name, .most = LONGEST_NAME);
    if (find_field(fields, name))
        return fail_as(err, field_repeated, .name = name);
    if (fields->count == MOST_FIELDS)
        return fail_as(err, too_many_fields, .most = MOST_FIELDS);
    VEC_PUSH(fields, (struct app_field){ xstrdup(name), xstrdup("text"), xstrdup(name) });
    return 0;
}

/* Only commas divide them, so that a choice can have blanks in it. */
static int set_choices(struct app_field *field, const char *value, struct error *err)
{
    AUTO(strv) struct strv pieces = { 0 };
    AUTO(buf) struct buf checked = { 0 };
    TRY(take_text(&(struct app_field){ 0 }, value, &checked, err));
    strv_split(&pieces, value, ",");
    strv_cleanup(&field->choices);
    VEC_EACH(piece, &pieces) {
        const char *choice = str_trim(*piece);
        if (*choice && !strv_contains(&field->choices, choice))
            strv_add(&field->choices, choice);
    }
    return 0;
}

int app_field_set(struct app_field *field, const char *key, const char *value, struct error *err)
{
    const struct member *member = record_member(&keys_type, key);
    if (!member) {
        error_set_as(err, unknown_key, .name = key);
        return record_suggest((const struct record_type *[]){ &keys_type, NULL }, key, err);
    }
    int rc = str_equal(key, "choices") ? set_choices(field, value, err)
                                       : record_set(member, field, value, err);
    return rc < 0 ? fail_wrap(err, rc, "%s", key) : 0;
}

static int check_keys(const struct app_field *field, const struct field_kind *kind,
                      struct error *err)
{
    const char *misfit = NULL;
    if (field->max_length && !kind->has_length)
        misfit = "max_length";
    if ((field->min || field->max) && !kind->has_range)
        misfit = field->min ? "min" : "max";
    if (field->choices.count && !kind->has_choices)
        misfit = "choices";
    if (field->required && kind->take == take_flag)
        misfit = "required";
    if (misfit)
        return fail_as(err, field_key_misfit, .type = field->type, .key = misfit);
    if (kind->has_choices && !field->choices.count)
        return fail_as(err, field_without_choices);
    double least = -INFINITY, most = INFINITY;
    if (field->min)
        TRY(read_number(field->min, &least, err));
    if (field->max)
        TRY(read_number(field->max, &most, err));
    return least > most ? fail_as(err, field_too_large, .value = field->min, .most = field->max)
                        : 0;
}

int app_field_finish(struct app_field *field, struct error *err)
{
    str_lower(field->type);
    const struct field_kind *kind = kind_of(field);
    if (!kind)
        return fail_as(err, field_type_unknown, .type = field->type);
    TRY(check_keys(field, kind, err));
    const char *text = field->default_value ?: "";
    if (!*text && kind->has_choices)
        text = field->choices.items[0];
    if (!*text && kind->take == take_flag)
        text = "no";
    AUTO(buf) struct buf value = { 0 };
    int rc = *text ? kind->take(field, text, &value, err) : 0;
    if (rc < 0)
        return fail_wrap(err, rc, "default");
    str_set(&field->default_value, value.data);
    return 0;
}

static char *variable_of(const struct app_field *field)
{
    char *name = xasprintf(APP_FIELD_PREFIX "%s", field->name);
    for (char *at = name; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return name;
}

static int read_given(const json_t *given, struct buf *text, struct error *err)
{
    if (json_is_boolean(given))
        buf_puts(text, json_is_true(given) ? "yes" : "no");
    else if (json_is_integer(given))
        buf_printf(text, "%" PRId64, (int64_t)json_integer_value(given));
    else if (json_is_real(given))
        buf_printf(text, "%.15g", json_real_value(given));
    else if (!json_read_text(given, text))
        return fail_as(err, expected_text);
    return 0;
}

static int take_value(const struct app_field *field, const json_t *given, struct buf *out,
                      struct error *err)
{
    const struct field_kind *kind = kind_of(field);
    AUTO(buf) struct buf text = { 0 };
    if (given && !json_is_null(given))
        TRY(read_given(given, &text, err));
    else
        buf_puts(&text, field->default_value ?: "");
    /* An app must be able to count on a number that has a default, as on a choice or a flag. */
    if (!text.length && !kind->has_length)
        buf_puts(&text, field->default_value ?: "");
    if (!text.length)
        return field->required ? fail_as(err, field_empty) : 0;
    return kind->take(field, text.data, out, err);
}

static int check_names(const app_field_list *fields, const json_t *given, struct error *err)
{
    const char *name;
    const json_t *value;
    json_object_foreach((json_t *)given, name, value) {
        if (find_field(fields, name))
            continue;
        struct suggestion meant = { .word = name };
        VEC_EACH(field, fields)
            suggest(&meant, field->name);
        error_set_as(err, no_such_app_field, .name = name);
        return fail_suggest(err, -ERANGE, "", &meant);
    }
    return 0;
}

int app_fields_fill(const app_field_list *fields, const json_t *given, struct strv *variables,
                    struct error *err)
{
    TRY(check_names(fields, given, err));
    VEC_EACH(field, fields) {
        AUTO(buf) struct buf value = { 0 };
        AUTO(free) char *name = variable_of(field);
        int rc = take_value(field, json_object_get(given, field->name), &value, err);
        /* The form shows only the label, and the command takes only the name. */
        if (rc < 0 && !str_equal_nocase(field->label, field->name))
            return fail_wrap(err, rc, "%s (%s)", field->label, field->name);
        if (rc < 0)
            return fail_wrap(err, rc, "%s", field->label);
        env_set(variables, name, "%s", buf_text(&value));
    }
    return 0;
}

void app_fields_put_script(struct buf *script, const app_field_list *fields)
{
    VEC_EACH(field, fields) {
        AUTO(free) char *name = variable_of(field);
        if (str_equal(field->type, "path"))
            buf_printf(script, "complete_path %s \"$%s\"\n", name, name);
    }
}
