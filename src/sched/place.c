/* Placement: the nodes and GPUs for one job, given what is free. */
#include <assert.h>

#include "sched/core.h"

/* A job without a time limit is kept off reserved nodes from this long before the reservation. If
 * that were for ever, maintenance months away would idle the cluster today. */
static const int64_t reservation_notice_s = DAY_S;

/* What a job may borrow, on top of what the scenario has. */
struct loans {
    const int64_t *lent;      /* rooms; NULL if it does not borrow */
    int64_t per_gpu, per_cpu; /* the most others that may then have a claim to each */
};

struct search {
    const struct sched *sched;
    const struct shape *shape;
    const struct choice *choice;
    const struct scenario *scenario;
    struct loans loans;
    struct quota *limit;
    cards_left cards;
};

/* What one node could give to a job that spans several. */
struct offer {
    struct candidate candidate;
    bool required;
    int64_t cost, processes, gpus;
    struct allotment least;
};

typedef VEC(struct offer) offers;

static const struct node *node_at(const struct sched *sched, size_t position)
{
    return sched->cluster->order.items[position];
}

int64_t choice_time_limit_s(const struct choice *choice, const struct node *node)
{
    return choice->time_limit_s == NONE && node->provider ? node->provider->default_time_s
                                                          : choice->time_limit_s;
}

int64_t placement_time_limit_s(const struct sched *sched, const struct choice *choice,
                               const placement *allotments)
{
    int64_t shortest_s = NONE;
    VEC_EACH(allotment, allotments) {
        int64_t limit_s = choice_time_limit_s(choice, node_at(sched, allotment->position));
        if (limit_s != NONE && (shortest_s == NONE || limit_s < shortest_s))
            shortest_s = limit_s;
    }
    return shortest_s;
}

bool choice_is_open(const struct choice *choice, const struct node *node, int64_t start_ms)
{
    if (!queue_starts_jobs_on(choice->queue, node))
        return false;
    return !node->pilot_user ||
           (node->provider &&
            start_ms + choice_time_limit_s(choice, node) * 1000 <= node->hardware.ends_ms);
}

static bool is_open(const struct search *search, const struct node *node)
{
    return node->vacancy && !node->connected
               ? node->vacancy <= search->scenario->vacancy
               : choice_is_open(search->choice, node, search->scenario->at_ms);
}

const struct reservation *place_reserved(const struct sched *sched, const struct shape *shape,
                                         const struct choice *choice, size_t position,
                                         int64_t at_ms)
{
    int64_t run_s = choice->time_limit_s == NONE ? reservation_notice_s : choice->time_limit_s;
    VEC_EACH(window, &sched->windows) {
        const struct reservation *reservation = window->reservation;
        if (window->has_node[position] && at_ms < reservation->end_ms &&
            at_ms + run_s * 1000 > reservation->start_ms &&
            !strv_contains(&reservation->users, shape->user))
            return reservation;
    }
    return NULL;
}

bool place_may_use(const struct shape *shape, size_t position)
{
    bool named = (int64_t)shape->required.count < shape->max_nodes;
    VEC_EACH(required, &shape->required)
        named = named || *required == position;
    return named;
}

static void size_cpus(const struct sched *sched, const struct request *request,
                      const struct choice *choice, struct allotment *allotment)
{
    const struct node *node = node_at(sched, allotment->position);
    int64_t cpus = MAX(request->cpus, allotment->processes * (request->cpus_per_process ?: 1));
    if (choice->defaults.cpus_per_gpu && !request->cpus && !request->cpus_per_process) {
        int64_t milli = allotment->gpu_count * allotment->gpu_milli * choice->defaults.cpus_per_gpu;
        cpus = MAX(cpus, (milli + WHOLE_GPU - 1) / WHOLE_GPU);
    }
    allotment->cpus = request->exclusive ? MAX(cpus, node->cpus) : cpus;
    int64_t threads = node->threads_per_core;
    if (threads == 1 || (!request->threads_per_core && !sched_config(sched)->whole_cores))
        return;
    int64_t used_threads = MIN(request->threads_per_core ?: threads, threads);
    int64_t cores = (cpus + used_threads - 1) / used_threads;
    cores = request->exclusive ? MAX(cores, node->cpus / threads) : cores;
    allotment->cpus = cores * threads;
    allotment->idle_cpus = cores * (threads - used_threads);
}

static int64_t times(int64_t count, int64_t each_bytes)
{
    int64_t bytes;
    return __builtin_mul_overflow(count, each_bytes, &bytes) ? UNLIMITED : bytes;
}

static int64_t default_memory(const struct sched *sched, const struct choice *choice,
                              const struct allotment *allotment)
{
    const struct node *node = node_at(sched, allotment->position);
    const struct job_defaults *defaults = &choice->defaults;
    if (allotment->gpu_count && defaults->memory_per_gpu_bytes) {
        int64_t each_mib = defaults->memory_per_gpu_bytes / MIB * allotment->gpu_milli / WHOLE_GPU;
        return times(allotment->gpu_count, MAX(each_mib, 1) * MIB);
    }
    if (defaults->memory_per_cpu_bytes)
        return times(allotment->cpus - allotment->idle_cpus, defaults->memory_per_cpu_bytes);
    if (defaults->memory_per_node_bytes)
        return MIN(defaults->memory_per_node_bytes, node->memory_bytes);
    if (!sched_config(sched)->reserve_memory || !sched_config(sched)->count_memory)
        return 0;
    return times(allotment->cpus, node->memory_bytes / MAX(node->cpus, 1) / MIB * MIB);
}

/* The amounts for `processes` processes and at least `gpus` GPUs, with no GPU picked yet. */
static struct allotment size_allotment(const struct sched *sched, const struct shape *shape,
                                       const struct choice *choice, size_t position,
                                       int64_t processes, int64_t gpus)
{
    const struct request *request = &shape->request;
    const struct node *node = node_at(sched, position);
    struct allotment allotment = { position, processes };
    int64_t milli =
        MAX(request->gpus_milli, MAX(gpus, processes * request->gpus_per_process) * WHOLE_GPU);
    allotment.gpu_milli = MIN(milli, WHOLE_GPU);
    allotment.gpu_count = (milli + WHOLE_GPU - 1) / WHOLE_GPU;
    size_cpus(sched, request, choice, &allotment);
    if (request->memory_bytes || request->all_memory)
        allotment.memory_bytes = request->memory_bytes ?: node->memory_bytes;
    else if (request->memory_per_cpu_bytes)
        allotment.memory_bytes =
            times(allotment.cpus - allotment.idle_cpus, request->memory_per_cpu_bytes);
    else if (request->exclusive)
        allotment.memory_bytes = MIN(default_memory(sched, choice, &allotment), node->memory_bytes);
    else
        allotment.memory_bytes = default_memory(sched, choice, &allotment);
    /* A job that is given no amount could use any. */
    if (request->max_memory_bytes)
        allotment.memory_bytes =
            MIN(allotment.memory_bytes ?: UNLIMITED, request->max_memory_bytes);
    return allotment;
}

/* Whole GPUs go by index. A fraction goes on the fullest card that holds it. */
static bool pick_gpus(const struct sched *sched, const struct shape *shape, const int64_t *room,
                      struct allotment *allotment)
{
    const gpu_list *gpus = &node_at(sched, allotment->position)->gpus;
    const int64_t *left = room + sched->layout.gpus_at;
    int64_t found = 0;
    size_t fullest = 0;
    for (size_t i = 0; i < gpus->count; i++) {
        if (shape->request.exclusive && left[i] < WHOLE_GPU)
            return false;
        if (left[i] < allotment->gpu_milli || !gpu_suits(&gpus->items[i], &shape->request))
            continue;
        fullest = !found || left[i] < left[fullest] ? i : fullest;
        if (found++ < allotment->gpu_count && allotment->gpu_milli == WHOLE_GPU)
            allotment_add_gpu(allotment, i);
    }
    if (found < allotment->gpu_count)
        return false;
    if (allotment->gpu_milli % WHOLE_GPU)
        allotment_add_gpu(allotment, fullest);
    if (shape->request.exclusive) {
        for (size_t i = 0; i < gpus->count; i++)
            allotment_add_gpu(allotment, i);
        allotment->gpu_count = (int64_t)gpus->count;
        allotment->gpu_milli = WHOLE_GPU;
    }
    return true;
}

static int64_t count_cards(const struct sched *sched, const struct card_limit *limit,
                           struct allotment *allotment)
{
    struct holding holding = { .allotments = { allotment, 1 } };
    return quota_count_gpus(sched, limit->quota, &holding);
}

static void take_cards(struct search *search, struct allotment *allotment, int sign)
{
    VEC_EACH(limit, &search->cards)
        limit->left_milli -= sign * count_cards(search->sched, limit, allotment);
}

static bool cards_are_within_limits(const struct search *search, struct allotment *allotment)
{
    VEC_EACH(limit, &search->cards)
        if (count_cards(search->sched, limit, allotment) > limit->left_milli)
            return false;
    return true;
}

static bool is_limited(const struct search *search, const struct gpu *gpu)
{
    VEC_EACH(limit, &search->cards)
        if (quota_weigh_gpu(search->sched, limit->quota, gpu->type))
            return true;
    return false;
}

/* Like pick_gpus(), where only so many of some types may be taken. Other types come first. */
static bool pick_limited_gpus(const struct search *search, const int64_t *room,
                              struct allotment *allotment)
{
    const struct sched *sched = search->sched;
    if (search->shape->request.exclusive)
        return pick_gpus(sched, search->shape, room, allotment) &&
               cards_are_within_limits(search, allotment);
    const gpu_list *gpus = &node_at(sched, allotment->position)->gpus;
    const int64_t *left = room + sched->layout.gpus_at;
    AUTO(vec) struct heap order = { 0 };
    for (size_t i = 0; i < gpus->count; i++)
        if (left[i] >= allotment->gpu_milli && gpu_suits(&gpus->items[i], &search->shape->request))
            heap_push(&order, (struct heap_entry){ is_limited(search, &gpus->items[i]),
                                                   (double)left[i], (int64_t)i });
    int64_t found = 0;
    while (found < allotment->gpu_count && order.count) {
        struct allotment with_it = *allotment;
        allotment_add_gpu(&with_it, (size_t)heap_pop(&order).order);
        if (!cards_are_within_limits(search, &with_it))
            continue;
        *allotment = with_it;
        found++;
    }
    return found == allotment->gpu_count;
}

static bool fit(const struct search *search, const int64_t *room, struct allotment *allotment)
{
    const struct sched *sched = search->sched;
    const struct shape *shape = search->shape;
    const struct room_layout *layout = &sched->layout;
    if (allotment->cpus > room[ROOM_CPUS] || allotment->memory_bytes > room[ROOM_MEMORY])
        return false;
    if (shape->request.disk_bytes > MAX(room[ROOM_DISK], 0))
        return false;
    if (!sched_config(sched)->count_memory &&
        allotment->memory_bytes > node_at(sched, allotment->position)->memory_bytes)
        return false;
    for (size_t i = 0; i < layout->consumables.count; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a room has them all */
        if (allotment_consumes(allotment, shape, i) > MAX(room[ROOM_CONSUMABLES + i], 0))
            return false;
    size_t queue_at = layout->queue_at[search->choice->queue - sched->cluster->queues.items];
    if (queue_at && (allotment->cpus > room[queue_at] || allotment->processes > room[queue_at + 1]))
        return false;
    if (!allotment->gpu_count && !shape->request.exclusive)
        return true;
    return search->cards.count ? pick_limited_gpus(search, room, allotment)
                               : pick_gpus(sched, shape, room, allotment);
}

struct allotment place_least_allotment(const struct sched *sched, const struct shape *shape,
                                       const struct choice *choice, size_t position)
{
    const struct request *request = &shape->request;
    if (shape->max_nodes == 1)
        return size_allotment(sched, shape, choice, position, request_min_processes(request),
                              request->total_gpus);
    int64_t processes = request->processes ? 1 : request->processes_per_node ?: 1;
    return size_allotment(sched, shape, choice, position, processes, request->total_gpus > 0);
}

bool place_node_fits(const struct sched *sched, const struct shape *shape,
                     const struct choice *choice, const int64_t *rooms, size_t position)
{
    struct allotment allotment = place_least_allotment(sched, shape, choice, position);
    return fit(&(struct search){ sched, shape, choice }, rooms + sched->layout.node_at[position],
               &allotment);
}

/* Lowers `room` to `most`, in `scratch`. */
static const int64_t *lower(const int64_t *room, const int64_t *most, size_t size, int64_t *scratch)
{
    for (size_t i = 0; i < size; i++)
        scratch[i] = MIN(room[i], most[i]);
    return scratch;
}

static bool has_loans(const struct search *search, size_t position)
{
    const int64_t *lent = search->loans.lent;
    return lent && lent[search->sched->layout.node_at[position] + ROOM_CPUS];
}

static bool claim_has_gpu(const struct claim *claim, size_t index)
{
    return claim->gpus[index / 64] >> index % 64 & 1;
}

/* What a borrower may have of a node, in `scratch`. The spare room of a claim has no lent GPUs, but
 * the claim is not delayed by what happens on those that it does not count on. */
static const int64_t *room_with_loans(const struct search *search, size_t position,
                                      int64_t *scratch)
{
    const struct sched *sched = search->sched;
    const struct scenario *scenario = search->scenario;
    const struct room_layout *layout = &sched->layout;
    size_t at = layout->node_at[position], size = layout->node_at[position + 1] - at;
    lower(scenario->rooms + at, (scenario->ceiling ?: scenario->rooms) + at, size, scratch);
    for (size_t i = 0; i < size; i++) {
        int64_t others = i < layout->gpus_at ? search->loans.per_cpu : search->loans.per_gpu;
        scratch[i] += MIN(search->loans.lent[at + i], times(others, layout->capacity[at + i]));
    }
    for (const struct claims *claims = scenario->claims; claims; claims = claims->next) {
        if (!claims_confine(claims, sched, search->shape, search->choice, position,
                            scenario->at_ms))
            continue;
        for (size_t i = 0; i < size; i++)
            if (i < layout->gpus_at ||
                claim_has_gpu(&claims->on_node[position], i - layout->gpus_at))
                scratch[i] = MIN(scratch[i], claims->spare[at + i]);
    }
    return scratch;
}

/* What the job may have of a node, perhaps in `scratch`; NULL if the node is closed to it. */
static const int64_t *room_on(const struct search *search, size_t position, int64_t *scratch)
{
    const struct sched *sched = search->sched;
    const struct scenario *scenario = search->scenario;
    size_t at = sched->layout.node_at[position], size = sched->layout.node_at[position + 1] - at;
    assert(scenario->rooms && size > ROOM_MEMORY);
    const int64_t *room = scenario->rooms + at;
    if (scenario->idle)
        return room;
    bool borrows = has_loans(search, position);
    if ((room[ROOM_CPUS] <= 0 && !borrows) || !is_open(search, node_at(sched, position)) ||
        place_reserved(sched, search->shape, search->choice, position, scenario->at_ms))
        return NULL;
    if (borrows)
        return room_with_loans(search, position, scratch);
    if (scenario->unclaimed_only)
        return scenario->claims->on_node[position].shape ? NULL : room;
    for (const struct claims *claims = scenario->claims; claims; claims = claims->next)
        if (claims_confine(claims, sched, search->shape, search->choice, position, scenario->at_ms))
            room = lower(room, claims->spare + at, size, scratch);
    return scenario->ceiling ? lower(room, scenario->ceiling + at, size, scratch) : room;
}

static enum holders holders_in(const struct scenario *scenario)
{
    return scenario->idle ? HOLDERS_NONE : scenario->holders;
}

static bool within_limits(struct search *search, struct allotment *allotments, size_t count)
{
    const placement placed = { allotments, count };
    struct quota *limit =
        quotas_check(search->sched, search->choice, &placed, holders_in(search->scenario));
    /* Waiting for a limit is no use if this is too much for it even with nothing held. */
    if (limit && (search->scenario->idle ||
                  !quotas_check(search->sched, search->choice, &placed, HOLDERS_NONE)))
        search->limit = limit;
    return !limit;
}

static int64_t cost_of(const struct search *search, const int64_t *room,
                       const struct allotment *allotment)
{
    return search->scenario->idle ? 0 : strand_cost(search->sched, room, allotment);
}

/* Whether what room_on() gave stands for every node of the same digest. */
static bool is_typical(const struct search *search, size_t position, const int64_t *given)
{
    const size_t *at = search->sched->layout.node_at + position;
    const int64_t *own = search->scenario->rooms + at[0];
    return own[ROOM_CPUS] <= 0 || (given && !memcmp(given, own, (at[1] - at[0]) * sizeof *own));
}

static bool place_on_one(struct search *search, placement *ret)
{
    const struct shape *shape = search->shape;
    int64_t processes = shape->request.processes ?: shape->request.processes_per_node ?: 1;
    /* Only a job that takes GPUs can leave fewer stranded than there were. */
    bool may_gain =
        !search->scenario->idle && (shape->least.gpus_milli || shape->request.exclusive);
    int64_t scratch[ROOM_MAX], best_cost = 0;
    const int64_t *digests = rooms_digests(search->sched, search->scenario->rooms);
    int64_t tried[256] = { 0 };
    const struct candidate *best = NULL;
    VEC_EACH(candidate, &search->choice->candidates) {
        /* Most nodes of a large cluster are like an earlier one, and so no better. */
        int64_t digest = digests[candidate->position], *slot = &tried[(uint64_t)digest >> 56];
        /* A job borrows only after it has tried the nodes where nothing is lent. */
        if (search->loans.lent ? !has_loans(search, candidate->position) : *slot == digest)
            continue;
        if (best && candidate->tier != best->tier)
            break;
        if (shape->required.count && shape->required.items[0] != candidate->position)
            continue;
        const int64_t *room = room_on(search, candidate->position, scratch);
        if (is_typical(search, candidate->position, room))
            *slot = digest;
        if (!room)
            continue;
        struct allotment allotment =
            size_allotment(search->sched, shape, search->choice, candidate->position, processes,
                           shape->request.total_gpus);
        if (!fit(search, room, &allotment) || !within_limits(search, &allotment, 1))
            continue;
        int64_t cost = cost_of(search, room, &allotment);

        if (best && cost >= best_cost)
            continue;
        best = candidate;
        best_cost = cost;
        ret->count = 0;
        VEC_PUSH(ret, allotment);
        if (!cost && !may_gain)
            break;
    }
    return best;
}

/* The most processes (or else GPUs), up to `most`, that fit along with the least of the other. */
static int64_t stretch(const struct search *search, const int64_t *room,
                       const struct allotment *least, bool processes, int64_t most)
{
    int64_t fits = 1;
    while (fits < most) {
        int64_t tried = (fits + most + 1) / 2;
        struct allotment allotment =
            size_allotment(search->sched, search->shape, search->choice, least->position,
                           processes ? tried : least->processes, processes ? 0 : tried);
        if (fit(search, room, &allotment))
            fits = tried;
        else
            most = tried - 1;
    }
    return fits;
}

/* Fills in an offer that has its node. False if that has no room for the job's least part. */
static bool make_offer(struct search *search, struct offer *offer)
{
    const struct request *request = &search->shape->request;
    size_t position = offer->candidate.position;
    int64_t scratch[ROOM_MAX];
    const int64_t *room = room_on(search, position, scratch);
    offer->least = place_least_allotment(search->sched, search->shape, search->choice, position);
    if (!room || !fit(search, room, &offer->least) || !within_limits(search, &offer->least, 1))
        return false;
    int64_t most = MIN(request->processes, request->processes_per_node ?: UNLIMITED);
    offer->cost = cost_of(search, room, &offer->least);
    offer->processes = stretch(search, room, &offer->least, true, most);
    offer->gpus = stretch(search, room, &offer->least, false, request->total_gpus);
    return true;
}

static void gather_offers(struct search *search, offers *ret)
{
    AUTO(free) bool *required = xcalloc(search->sched->cluster->order.count, sizeof(bool));
    VEC_EACH(position, &search->shape->required)
        if (*position != SIZE_MAX)
            required[*position] = true;
    VEC_EACH(candidate, &search->choice->candidates) {
        struct offer offer = { *candidate, required[candidate->position] };
        if (make_offer(search, &offer))
            VEC_PUSH(ret, offer);
    }
}

static int by_preference(const void *a, const void *b)
{
    const struct offer *x = a, *y = b;
    return COMPARE(y->required, x->required) ?: COMPARE(x->candidate.tier, y->candidate.tier)
           ?: COMPARE(x->cost, y->cost) ?: COMPARE(x->candidate.position, y->candidate.position);
}

static int largest_first(const void *a, const void *b)
{
    const struct offer *x = a, *y = b;
    return COMPARE(y->required, x->required) ?: COMPARE(y->gpus, x->gpus)
           ?: COMPARE(y->processes, x->processes) ?: by_preference(a, b);
}

static int smallest_first(const void *a, const void *b)
{
    const struct offer *x = a, *y = b;
    return COMPARE(y->required, x->required) ?: COMPARE(x->least.gpu_count, y->least.gpu_count)
           ?: COMPARE(x->least.cpus, y->least.cpus) ?: by_preference(a, b);
}

/* Deals `total` out as evenly as `caps` allow, and leaves each node's part in `caps`. */
static bool deal(int64_t *caps, size_t count, int64_t total)
{
    int64_t level = 1, too_high = total + 1, sum = 0;
    while (level + 1 < too_high) {
        int64_t tried = (level + too_high) / 2, needed = 0;
        for (size_t i = 0; i < count; i++)
            needed += MIN(caps[i], tried);
        if (needed <= total)
            level = tried;
        else
            too_high = tried;
    }
    for (size_t i = 0; i < count; i++)
        sum += MIN(caps[i], level);
    for (size_t i = 0; i < count; i++) {
        bool one_more = sum < total && caps[i] > level;
        caps[i] = MIN(caps[i], level) + one_more;
        sum += one_more;
    }
    return sum == total;
}

/* Places the job on exactly the first `count` of the offers. */
static bool allot_on(struct search *search, const offers *all, size_t count, placement *ret)
{
    const struct request *request = &search->shape->request;
    AUTO(free) int64_t *processes = xcalloc(count, sizeof(int64_t));
    AUTO(free) int64_t *gpus = xcalloc(count, sizeof(int64_t));
    for (size_t i = 0; i < count; i++) {
        processes[i] = request->processes ? all->items[i].processes : all->items[i].least.processes;
        gpus[i] = request->total_gpus ? all->items[i].gpus : 0;
    }
    if ((request->processes && !deal(processes, count, request->processes)) ||
        (request->total_gpus && !deal(gpus, count, request->total_gpus)))
        return false;
    ret->count = 0;
    int64_t scratch[ROOM_MAX];
    for (size_t i = 0; i < count; i++) {
        size_t position = all->items[i].candidate.position;
        struct allotment allotment = size_allotment(search->sched, search->shape, search->choice,
                                                    position, processes[i], gpus[i]);
        const int64_t *room = room_on(search, position, scratch);
        if (!room || !fit(search, room, &allotment))
            break;
        take_cards(search, &allotment, +1);
        VEC_PUSH(ret, allotment);
    }
    VEC_EACH(allotment, ret)
        take_cards(search, allotment, -1);
    return ret->count == count && within_limits(search, ret->items, count);
}

/* Takes as few nodes as will hold the job or, if it gave a range, as many as it may have. */
static bool allot_in_order(struct search *search, const offers *all, size_t most, placement *ret)
{
    const struct request *request = &search->shape->request;
    size_t least = 0;
    for (int64_t processes = 0, gpus = 0;
         (int64_t)least < search->shape->min_nodes || processes < request->processes ||
         gpus < request->total_gpus;
         least++) {
        if (least == most)
            return false;
        processes += all->items[least].processes;
        gpus += all->items[least].gpus;
    }
    if (!allot_on(search, all, least, ret))
        return false;
    while (request->max_nodes && least < most) {
        size_t tried = (least + most + 1) / 2;
        if (allot_on(search, all, tried, ret))
            least = tried;
        else
            most = tried - 1;
    }
    return allot_on(search, all, least, ret);
}

/* Each offer counts on all that is left of a type of GPU. Here each gets only what those before it
 * leave, so that a job can be made up of a few cards of one type and the rest of others. */
static bool allot_sharing_cards(struct search *search, const offers *all, size_t most,
                                placement *ret)
{
    const struct shape *shape = search->shape;
    AUTO(vec) offers narrowed = { 0 };
    AUTO(vec) placement taken = { 0 };
    size_t required = 0;
    VEC_EACH(wide, all) {
        struct offer offer = *wide;
        if (!make_offer(search, &offer))
            continue;
        int64_t scratch[ROOM_MAX];
        const int64_t *room = room_on(search, offer.candidate.position, scratch);
        struct allotment largest =
            size_allotment(search->sched, shape, search->choice, offer.candidate.position,
                           shape->request.processes ? offer.processes : offer.least.processes,
                           shape->request.total_gpus ? offer.gpus : 0);
        VEC_PUSH(&taken, room && fit(search, room, &largest) ? largest : offer.least);
        take_cards(search, &taken.items[taken.count - 1], +1);
        VEC_PUSH(&narrowed, offer);
        required += offer.required;
    }
    VEC_EACH(allotment, &taken)
        take_cards(search, allotment, -1);
    return required == shape->required.count && narrowed.count &&
           allot_in_order(search, &narrowed, MIN(narrowed.count, most), ret);
}

static bool place_on_several(struct search *search, int64_t max_nodes, placement *ret)
{
    AUTO(vec) offers all = { 0 };
    gather_offers(search, &all);
    size_t required = 0;
    VEC_EACH(offer, &all)
        required += offer->required;
    if (required < search->shape->required.count || (int64_t)all.count < search->shape->min_nodes)
        return false;
    size_t most = MIN(all.count, (size_t)max_nodes);
    VEC_SORT(&all, by_preference);
    if (allot_in_order(search, &all, most, ret))
        return true;

    /* Admission knows no costs. Without them, what it found a place for finds the same one. */
    VEC_EACH(offer, &all)
        offer->cost = 0;
    int (*const orders[])(const void *, const void *) = { by_preference, largest_first,
                                                          smallest_first };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        VEC_SORT(&all, orders[i]);
        if (allot_in_order(search, &all, most, ret) ||
            (search->cards.count && allot_sharing_cards(search, &all, most, ret)))
            return true;
    }
    return false;
}

static bool search_nodes(struct search *search, placement *ret)
{
    const struct shape *shape = search->shape;
    int64_t max_nodes = MIN(shape->max_nodes, search->choice->max_nodes);
    bool prefers_one = shape->min_nodes == 1 && (max_nodes == 1 || !shape->request.max_nodes);
    if (shape->min_nodes > max_nodes)
        return false;
    return (prefers_one && place_on_one(search, ret)) ||
           (max_nodes > 1 && place_on_several(search, max_nodes, ret));
}

static bool place_exactly(const struct sched *sched, const struct shape *shape,
                          const struct choice *choice, const struct scenario *scenario,
                          struct loans loans, placement *ret, struct quota **limit)
{
    *limit = quotas_check_least(sched, choice, holders_in(scenario));
    if (*limit)
        return false;
    struct search search = { sched, shape, choice, scenario, loans };
    if (choice->depends_on_cards)
        quotas_list_cards_left(sched, choice, holders_in(scenario), &search.cards);
    bool is_placed = search_nodes(&search, ret);
    /* Cards that a limit rules out were passed over as if they were taken. If the job would fit but
     * for what others hold of that limit, a search that counts on those cards runs into it. */
    if (!is_placed && search.cards.count && !search.limit) {
        search.cards.count = 0;
        if (!scenario->idle)
            quotas_list_cards_left(sched, choice, HOLDERS_NONE, &search.cards);
        is_placed = search_nodes(&search, ret);
    }
    free(search.cards.items);
    *limit = is_placed ? NULL : search.limit;
    return is_placed;
}

/* The most processes that there is room for, of a range whose least has been placed in `ret`. */
static void grow(const struct sched *sched, const struct shape *shape, const struct choice *choice,
                 const struct scenario *scenario, placement *ret)
{
    struct shape larger = *shape;
    int64_t fits = shape->request.processes;
    int64_t most = MIN(shape->request.max_processes, rooms_total(sched, scenario->rooms).cpus);
    while (fits < most) {
        AUTO(vec) placement allotments = { 0 };
        larger.request.processes = (fits + most + 1) / 2;
        if (!place_exactly(sched, &larger, choice, scenario, (struct loans){ 0 }, &allotments,
                           &(struct quota *){ NULL })) {
            most = larger.request.processes - 1;
            continue;
        }
        fits = larger.request.processes;
        ret->count = 0;
        VEC_EACH(allotment, &allotments)
            VEC_PUSH(ret, *allotment);
    }
}

/* A session goes where it has the fewest others to take turns with. */
static bool borrow(const struct sched *sched, const struct shape *shape,
                   const struct choice *choice, const struct scenario *scenario, placement *ret,
                   struct quota **limit)
{
    enum borrower borrower = lending_classify(sched, shape, choice);
    int64_t most = sched_config(sched)->sessions_per_gpu - 1;
    struct quota *over = NULL;
    bool is_placed = false;
    if (borrower == BORROWS_BRIEFLY) {
        struct loans loans = { sched->lent, UNLIMITED, UNLIMITED };
        is_placed = place_exactly(sched, shape, choice, scenario, loans, ret, &over);
    }
    for (int64_t others = 0; borrower == BORROWS_IN_TURN && others <= most && !is_placed;
         others++) {
        struct loans loans = { sched->lent_by_sessions, others, most };
        is_placed = place_exactly(sched, shape, choice, scenario, loans, ret, &over);
    }
    *limit = is_placed ? NULL : *limit ?: over;
    return is_placed;
}

bool place(const struct sched *sched, const struct shape *shape, const struct choice *choice,
           const struct scenario *scenario, placement *ret, struct quota **limit)
{
    if (!place_exactly(sched, shape, choice, scenario, (struct loans){ 0 }, ret, limit))
        return scenario->may_borrow && borrow(sched, shape, choice, scenario, ret, limit);
    /* Nobody is preempted, and no node is claimed, for more than the least. */
    if (shape->request.max_processes && scenario->rooms == sched->free)
        grow(sched, shape, choice, scenario, ret);
    return true;
}
