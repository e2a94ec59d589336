/* Plain structs described by a table, one row per member.
 *
 * The table reads a struct from JSON or from a configuration value, checks its limits, writes,
 * copies and frees it, and describes it in the OpenAPI document. Zero means "not set", and is not
 * written. */
#pragma once

#include "base/json.h"
#include "base/json_walk.h"

enum member_type {
    MEMBER_FLAG,       /* bool */
    MEMBER_INT,        /* int64_t */
    MEMBER_SIZE,       /* int64_t bytes */
    MEMBER_DURATION,   /* int64_t seconds */
    MEMBER_MILLI,      /* int64_t thousandths; in JSON, a number such as 0.5 */
    MEMBER_TEXT,       /* char *, any bytes but NUL */
    MEMBER_NAME,       /* char *, as str_is_name() allows */
    MEMBER_SITE_NAME,  /* char *, as str_is_site_name() allows */
    MEMBER_HOSTS,      /* char *, a host list in short form */
    MEMBER_OBJECT,     /* char *, a JSON object kept as text */
    MEMBER_TEXTS,      /* struct strv */
    MEMBER_SITE_NAMES, /* struct strv of site names */
    MEMBER_NAMES,      /* struct strv of names */
    MEMBER_RANGES,     /* struct ranges; in JSON, text */
    MEMBER_RECORDS,    /* a VEC of the structs that `of` describes */
};

struct member {
    const char *name;
    enum member_type type;
    size_t offset;
    const char *help;
    int64_t min, max; /* of a number, or of the bytes in text; a `max` of 0 sets no limit */
    bool unlimited;   /* the word "unlimited" is allowed, and reads as UNLIMITED */
    bool nullable;    /* a number for which zero is a value, and NONE means "not set" */
    const struct record_type *of;
    unsigned flags; /* the owner of the table defines these; model/request.h has an example */

    /* These three only make the OpenAPI document more exact, and nothing checks them. */
    bool always;                            /* text or an object that is never null in a reply */
    const char *const *values;              /* all that the text can be, from ONE_OF() */
    const struct record_type *const *holds; /* the members of an object; it ends in NULL */
};

static inline bool member_is_list(const struct member *member)
{
    return member->type >= MEMBER_TEXTS && member->type <= MEMBER_NAMES;
}

struct record_type {
    size_t size;
    const struct member *members; /* ends with an empty row */
};

/* A row's first three columns, inside a table for the struct that RECORD names. */
#define MEMBER(name, type, field) name, MEMBER_##type, offsetof(RECORD, field)
#define ONE_OF(...) ((const char *const[]){ __VA_ARGS__, NULL })

const struct member *record_member(const struct record_type *type, const char *name);
/* Whether it is written as null, and not as 0, false or [], while it is not set. */
bool member_may_be_null(const struct member *member);

/* Sets the members that `object` has, and ignores its other keys. Null unsets a member. */
int record_read(const struct record_type *type, void *record, const json_t *object,
                struct error *err);
/* Like record_read(), but straight from the text, which is many times quicker. A repeated key is
 * not refused. */
int record_scan(const struct record_type *type, void *record, struct json_span json,
                struct error *err);
int record_parse(const struct record_type *type, void *record, const char *json, struct error *err);
/* Refuses a key that is in none of the `known` types, a list that ends in NULL. */
int record_check_keys(const struct record_type *const *known, const json_t *object,
                      struct error *err);
/* For the error about a `name` that none of them has: adds the nearest name as a hint, and returns
 * -EINVAL. */
int record_suggest(const struct record_type *const *known, const char *name, struct error *err);
/* Sets one member from the text that a person wrote. */
int record_set(const struct member *member, void *record, const char *text, struct error *err);

/* Writes the members into an object that is already open, or as an object of their own. */
void record_put_members(struct buf *out, const struct record_type *type, const void *record);
void record_put(struct buf *out, const char *key, const struct record_type *type,
                const void *record);
/* Like record_put(), but it also leaves out the members that have any of `flags`. */
void record_put_except(struct buf *out, const char *key, const struct record_type *type,
                       const void *record, unsigned flags);

/* A choice among the members of one table. */
struct member_choice {
    bool all;
    bool *rows; /* otherwise an entry for each row of the table, or NULL if none is chosen */
};

#define RECORD_ALL ((struct member_choice){ .all = true })
#define RECORD_NONE ((struct member_choice){ .all = false })

static inline bool member_is_chosen(struct member_choice choice, size_t row)
{
    return choice.all || (choice.rows && choice.rows[row]);
}

/* Makes a choice from names separated by commas. Clean it up afterwards. */
int record_choose(const struct record_type *type, const char *names, struct member_choice *ret,
                  struct error *err);
void member_choice_cleanup(struct member_choice *choice);
/* Writes the chosen members whether they are set or not, so that the reader need not know the
 * defaults. */
void record_put_chosen(struct buf *out, const char *key, const struct record_type *type,
                       const void *record, struct member_choice chosen);
/* Writes only those of the chosen members that are set. */
void record_put_sparse(struct buf *out, const char *key, const struct record_type *type,
                       const void *record, struct member_choice chosen);

/* `to` must be zeroed. */
void record_copy(const struct record_type *type, void *to, const void *from);
/* Frees and unsets every member. Also call it to initialise a record that has nullable members. */
void record_clear(const struct record_type *type, void *record);

/* Returns how many bytes the record's members point to. */
size_t record_extent(const struct record_type *type, const void *record);

/* A copy that cannot be changed, and spends no memory on what is not set. Release it with free().
 */
struct packed;
struct packed *record_pack(const struct record_type *type, const void *record);
/* Fills and returns a zeroed `record`, which then borrows from `packed`. That may be NULL. */
const void *record_unpack(const struct packed *packed, void *record);
