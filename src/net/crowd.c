#include "net/crowd.h"

#include <uthash.h>
#include <utlist.h>

#include "base/str.h"
#include "base/units.h"

/* Enough for a whole site behind one proxy. */
static const size_t most_per_party = 4096, most_bytes_per_party = 512 * MIB;
/* Strangers can make a server hold about 300 KiB for each. */
static const size_t most_in_all = 16384;

struct party {
    char *name;
    size_t count, held_bytes;
    struct seat *seats; /* oldest first */
    UT_hash_handle hh;
};

void crowd_enter(struct crowd *crowd, struct seat *seat, const char *name)
{
    struct party *party;
    HASH_FIND_STR(crowd->parties, name, party);
    if (!party) {
        party = NEW(struct party);
        party->name = xstrdup(name);
        HASH_ADD_KEYPTR(hh, crowd->parties, party->name, strlen(name), party);
    }
    seat->party = party;
    DL_APPEND(party->seats, seat);
    party->count++;
    crowd->count++;
}

void crowd_leave(struct crowd *crowd, struct seat *seat)
{
    seat_hold(seat, 0);
    struct party *party = TAKE(seat->party);
    DL_DELETE(party->seats, seat);
    crowd->count--;
    if (--party->count)
        return;
    HASH_DEL(crowd->parties, party);
    free(party->name);
    free(party);
}

/* The newcomer is its party's last, and is not busy. */
static struct seat *first_to_go(const struct party *party)
{
    LIST_EACH(seat, party->seats, next)
        if (!seat->busy)
            return seat;
    return party->seats;
}

struct seat *crowd_surplus(const struct crowd *crowd, struct seat *newcomer, size_t extra)
{
    /* The rest of the files are for the other listener, for links and for streams. */
    size_t files = crowd->open_files ?: SIZE_MAX;
    const struct party *largest = newcomer->party;
    extra = MIN(extra, files / 2);
    if (largest->count > MIN(most_per_party, files / 8) + extra)
        return first_to_go(largest);
    if (crowd->count <= MIN(most_in_all, files / 4) + extra)
        return NULL;
    HASH_EACH(party, crowd->parties)
        largest = party->count > largest->count ? party : largest;
    /* Among equals the oldest goes, or else strangers could keep every newcomer out. */
    return first_to_go(largest->count > 1 ? largest : crowd->parties);
}

bool seat_hold(struct seat *seat, size_t bytes)
{
    if (!seat->party)
        return true;
    seat->party->held_bytes += bytes - seat->held_bytes;
    seat->held_bytes = bytes;
    return seat->party->held_bytes <= most_bytes_per_party;
}
