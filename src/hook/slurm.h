/* What the files of Slurm's form share. */
#pragma once

#include "hook/review.h"

/* Hooks compare with these numbers, and often spell them out. */
#define NO_VAL16 UINT64_C(0xfffe)
#define NO_VAL UINT64_C(0xfffffffe)
#define NO_VAL64 UINT64_C(0xfffffffffffffffe)
#define INFINITE UINT64_C(0xffffffff)
#define NICE_OFFSET INT64_C(0x80000000)
#define BIT(number) (UINT64_C(1) << (number))
#define MEM_PER_CPU BIT(63)

/* Returns if slurm.SUCCESS is on top of the stack. Any other code ends the run with a refusal. */
void slurm_check_code(lua_State *lua, struct review *review);

/* slurm.jobs and slurm.reservations are made when they are read, and last for one call. */
void slurm_forget_lists(lua_State *lua);
void slurm_push_jobs(lua_State *lua, const json_t *jobs);
/* slurm_site.c */
void slurm_push_partitions(lua_State *lua);
void slurm_push_reservations(lua_State *lua);

/* A job_desc or a job_ptr: berth's members under Slurm's names. */
struct desc {
    const struct review *review;
    json_t *job;
    bool partial;           /* `job` is an update's changes, in which null unsets a member */
    const json_t *standing; /* only of a job that is in the queue */
};

/* NULL for a field that reads as nil. */
json_t *desc_get(const struct desc *desc, const char *name);
/* -ENOTSUP, with the reason, if berth cannot honour the write or a part of it. */
int desc_set(struct desc *desc, const char *name, const json_t *value, struct error *err);

/* A row of the table of fields. A field with no setter cannot be written. */
struct desc_field {
    const char *name, *member;
    json_t *(*get)(const struct desc *desc, const struct desc_field *field); /* NULL if unset */
    /* NULL and NO_VAL64 take back what the job asked for. */
    int (*set_text)(struct desc *desc, const struct desc_field *field, const char *text,
                    struct error *err);
    int (*set_number)(struct desc *desc, const struct desc_field *field, uint64_t number,
                      struct error *err);
    uint64_t unset; /* what an unset number reads as; 0 for nil */
};

/* The other two tables, which end in an empty row: the fields that few hooks use, and those that
 * only a job in the queue has. The latter come first, for such a job. */
extern const struct desc_field option_fields[], record_fields[];

#define FIELD_GETTER(name) json_t *name(const struct desc *desc, const struct desc_field *field)
#define TEXT_SETTER(name)                                                                          \
    int name(struct desc *desc, const struct desc_field *field, const char *text, struct error *err)
#define NUMBER_SETTER(name)                                                                        \
    int name(struct desc *desc, const struct desc_field *field, uint64_t number, struct error *err)

/* For a number that is always the row's `unset`. */
FIELD_GETTER(unset_get);
/* A figure for the request as it now stands. */
int64_t desc_measure(const struct desc *desc, int64_t (*figure)(const struct request *));
/* What berth has in `dialect_data`, or NULL. */
json_t *desc_data(const struct desc *desc, const char *key);
/* Sets a member to a value that it adopts. NULL takes the member out, and null unsets it. */
void desc_put(struct desc *desc, const char *member, json_t *value);
/* The same inside `dialect_data`. */
void desc_put_data(struct desc *desc, const char *key, json_t *value);

/* The fields whose text has a grammar of its own. */
json_t *gpus_get(const struct desc *desc, const struct desc_field *field);
int gpus_set(struct desc *desc, const struct desc_field *field, const char *text,
             struct error *err);
json_t *features_get(const struct desc *desc, const struct desc_field *field);
int features_set(struct desc *desc, const struct desc_field *field, const char *text,
                 struct error *err);
json_t *environment_get(const struct desc *desc, const struct desc_field *field);
int environment_set(struct desc *desc, const json_t *variables, struct error *err);
