/* The complexes: Grid Engine's own, and over them the configuration's [resource] sections. */
#pragma once

#include "dialect/gridengine/values.h"
#include "model/config.h"

enum ge_requests { GE_ALLOWED, GE_REQUIRED, GE_REFUSED };
enum ge_consumed { GE_NOT_CONSUMED, GE_PER_SLOT, GE_PER_JOB };

/* It borrows its text. */
struct complex {
    const char *name, *alias;
    enum ge_type type;
    const char *compare;
    enum ge_requests requests;
    enum ge_consumed consumed;
    const char *usual; /* NULL for none */
};

typedef VEC(struct complex) complex_list;

/* Each choice, in Grid Engine's word and then in berth's. */
extern const char *const ge_type_words[GE_TYPE_COUNT][2], *const ge_requests_words[3][2],
                                                              *const ge_consumed_words[3][2];

/* `names` keeps the text that the configuration does not. */
void complexes_list(const struct config *config, complex_list *ret, struct strv *names);
const struct complex *complex_built_in(const char *name);
/* By name or shortcut. */
const struct complex *complexes_find(const complex_list *complexes, const char *name);
int complexes_require(const complex_list *complexes, const char *name, const struct complex **ret,
                      struct error *err);
/* Checks NAME=VALUE, and points into it. */
int complexes_read_entry(const complex_list *complexes, const char *entry,
                         const struct complex **ret, const char **value, struct error *err);

/* What a complex stands for in berth. */
enum complex_role {
    ROLE_VALUE,
    ROLE_SLOTS,
    ROLE_GPUS,
    ROLE_MEMORY,
    ROLE_EXCLUSIVE,
    ROLE_CONSUMABLE
};
enum complex_role complex_role(const struct complex *complex);
/* A value in the whole units that berth counts, rounded up: megabytes for memory. */
int complex_count(const struct complex *complex, const char *text, int64_t *ret, struct error *err);
struct label complex_format_count(const struct complex *complex, int64_t count);
/* Whether what a job asks for is met by what is there. */
bool complex_is_met(const struct complex *complex, const char *asked, const char *there);
