/* The ways to a controller that a client knows, for api.c. */
#pragma once

#include "api/api.h"

/* Whether another is worth trying if the present one leads nowhere. */
bool ways_are_left(const struct api *api);
/* Connects by the first that works, beginning with the one that did last. */
int ways_connect(struct api *api, struct error *err);
/* Hangs up, and begins with such another next time. */
void ways_move_on(struct api *api);
/* Asks on a second connection, to tell a controller that is slow from one that hangs or no longer
 * leads. */
bool ways_is_answering(const struct api *api);
/* Adds to a saved login the addresses that a controller has named, with commas between. */
void ways_learn(const struct api *api, const char *told);
