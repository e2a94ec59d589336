/* Errors about the fields that an app adds to the launch form: in its app.conf, and in values.
 * base/wording.h says how to write a row. */
#pragma once

#include "base/wording.h"

ERROR_CODE(app_section_unknown, 400, EINVAL, "the only sections are [app] and [field NAME]");
ERROR_CODE(field_name_invalid, 400, EINVAL,
           "'{name}' cannot name a field; use up to {most} of a-z, 0-9 and _", text(name),
           count(most));
ERROR_CODE(field_repeated, 400, EINVAL, "there is a field '{name}' already", text(name));
ERROR_CODE(too_many_fields, 422, ERANGE, "an app may have up to {most} fields", count(most));
ERROR_CODE(field_type_unknown, 400, EINVAL,
           "'{type}' is not `text`, `path`, `integer`, `number`, `choice` or `flag`", text(type));
ERROR_CODE(field_key_misfit, 400, EINVAL, "a field of the type '{type}' has no key '{key}'",
           text(type), text(key));
ERROR_CODE(field_without_choices, 400, EINVAL, "it needs the key `choices`");

ERROR_WITH_HINT(no_such_app_field, 422, ERANGE, "the app has no field '{name}'",
                "`berth session offers` lists them", text(name));
ERROR_CODE(field_empty, 422, ERANGE, "it needs a value");
ERROR_CODE(field_has_control_character, 400, EINVAL,
           "it cannot hold a line break, a tab or another control character");
ERROR_CODE(field_too_long, 422, ERANGE, "{length} characters is too long; the most is {most}",
           count(length), count(most));
ERROR_CODE(field_too_small, 422, ERANGE, "{value} is too small; the least is {least}", text(value),
           text(least));
ERROR_CODE(field_too_large, 422, ERANGE, "{value} is too large; the most is {most}", text(value),
           text(most));
ERROR_CODE(field_not_a_choice, 422, ERANGE, "'{value}' is not on offer; choose {choices}",
           text(value), any_of(choices));
