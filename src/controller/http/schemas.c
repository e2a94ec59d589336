#include "controller/http/schemas.h"

#define TEXT_SCHEMA "{\"$ref\":\"#/components/schemas/Text\"}"

static const char *const type_names[] = {
    [MEMBER_FLAG] = "boolean",  [MEMBER_INT... MEMBER_DURATION] = "integer",
    [MEMBER_MILLI] = "number",  [MEMBER_TEXT... MEMBER_HOSTS] = "string",
    [MEMBER_OBJECT] = "object", [MEMBER_TEXTS... MEMBER_NAMES] = "array",
    [MEMBER_RANGES] = "string", [MEMBER_RECORDS] = "array",
};

static void put_type(struct buf *out, const struct member *member, bool nullable)
{
    json_open(out, "type", '[');
    json_put_text(out, NULL, type_names[member->type]);
    if (nullable)
        json_put_text(out, NULL, "null");
    json_close(out, ']');
}

static void put_values(struct buf *out, const char *const *values, bool nullable)
{
    json_open(out, "enum", '[');
    for (; *values; values++)
        json_put_text(out, NULL, *values);
    if (nullable)
        json_put_raw(out, NULL, "null");
    json_close(out, ']');
}

/* An object that a reply holds for the caller to send back has only the members that are set. */
static void put_object_properties(struct buf *out, const struct member *member)
{
    if (!member->holds)
        return json_put_bool(out, "additionalProperties", true);
    json_open(out, "properties", '{');
    for (const struct record_type *const *type = member->holds; *type; type++)
        schema_put_members(out, *type, SCHEMA_OF_REQUEST, NULL);
    json_close(out, '}');
}

static void put_member(struct buf *out, const struct member *member, enum schema_use use)
{
    bool nullable = use == SCHEMA_OF_REQUEST || (member_may_be_null(member) && !member->always);
    json_open(out, member->name, '{');
    if (member->help)
        json_put_text(out, "description", member->help);
    if (member->type == MEMBER_TEXT && !member->values)
        json_put_raw(out, "anyOf",
                     nullable ? "[" TEXT_SCHEMA ",{\"type\":\"null\"}]" : "[" TEXT_SCHEMA "]");
    else
        put_type(out, member, nullable);
    if (member->values)
        put_values(out, member->values, nullable);
    if (member->type == MEMBER_OBJECT)
        put_object_properties(out, member);
    else if (member->type == MEMBER_TEXTS)
        json_put_raw(out, "items", TEXT_SCHEMA);
    else if (member->type == MEMBER_NAMES || member->type == MEMBER_SITE_NAMES)
        json_put_raw(out, "items", "{\"type\":\"string\"}");
    else if (member->type == MEMBER_RECORDS)
        schema_put(out, "items", (const struct record_type *[]){ member->of, NULL }, use);
    json_close(out, '}');
}

void schema_open(struct buf *out, const char *key)
{
    json_open(out, key, '{');
    json_put_text(out, "type", "object");
    json_open(out, "properties", '{');
}

void schema_put_members(struct buf *out, const struct record_type *type, enum schema_use use,
                        struct strv *required)
{
    for (const struct member *member = type->members; member->name; member++) {
        put_member(out, member, use);
        if (use == SCHEMA_OF_REPLY)
            strv_add(required, member->name);
    }
}

void schema_close(struct buf *out, const struct strv *required)
{
    json_close(out, '}');
    if (required->count)
        json_put_list(out, "required", required);
    json_close(out, '}');
}

void schema_put(struct buf *out, const char *key, const struct record_type *const *types,
                enum schema_use use)
{
    AUTO(strv) struct strv required = { 0 };
    schema_open(out, key);
    for (; *types; types++)
        schema_put_members(out, *types, use, &required);
    schema_close(out, &required);
}
