/* One request to the provider. It follows no redirect. */
#pragma once

#include "base/json.h"

struct fetch {
    const char *url;
    const char *form;          /* the body of a POST; NULL for a GET */
    const char *authorization; /* the value of that header, or NULL */
    int64_t deadline_ms;       /* on the steady clock */
};

/* Returns the status of the reply. `*ret` is its body if that is a JSON object, and else NULL. */
int fetch_json(const struct fetch *fetch, json_t **ret, struct error *err);
