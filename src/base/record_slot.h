/* What the two readers of records share: a member's value on its way into a struct. */
#pragma once

#include "base/ranges.h"
#include "base/record.h"

/* A member, seen through whichever form it has. */
union slot {
    bool flag;
    int64_t number;
    char *string;
    struct strv list;
    struct ranges ranges;
    VEC(char) records;
};

int slot_from_json(const struct member *member, const json_t *value, union slot *slot,
                   struct error *err);
void *slot_add_record(const struct member *member, union slot *slot);
int slot_mistyped(const struct member *member, struct error *err);
/* Stores a value that was read with the result `rc`, if that and the member's limits allow. */
int slot_settle(const struct member *member, void *record, union slot *slot, int rc,
                struct error *err);
void slot_unset(const struct member *member, void *record);
