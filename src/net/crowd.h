/* A server's connections, by the party that each is from, so that no party can use up the files or
 * the memory that the others need. A party is one account on a machine, or one address. */
#pragma once

#include "base/mem.h"

/* One connection's place. The crowd fills in all but `owner` and `busy`. */
struct seat {
    void *owner;
    bool busy; /* it waits for a reply, and so is the last to be turned out */
    struct party *party;
    size_t held_bytes;
    struct seat *prev, *next;
};

struct crowd {
    size_t open_files; /* how many the process may have; 0 if that is not known */
    size_t count;
    struct party *parties;
};

void crowd_enter(struct crowd *crowd, struct seat *seat, const char *party);
void crowd_leave(struct crowd *crowd, struct seat *seat);
/* Who must leave now that `newcomer` has entered, or NULL. That may be the newcomer itself.
 * There are `extra` more seats than usual. */
struct seat *crowd_surplus(const struct crowd *crowd, struct seat *newcomer, size_t extra);
/* Sets how much of a request is in memory. False if its party then holds too much. */
bool seat_hold(struct seat *seat, size_t bytes);
