/* Quotas: which limits and budgets a job counts against, and whether they have room for it.
 *
 * Limits count what jobs are given, not what they ask for, so no way of asking gets around one. */
#include "sched/core.h"

static const struct amounts no_cap = { UNLIMITED, UNLIMITED, UNLIMITED, UNLIMITED };

static enum reason reason_for(const struct holder *holder)
{
    if (holder->user || holder->kind == SECTION_USER)
        return REASON_USER_LIMIT;
    if (holder->account || holder->kind == SECTION_ACCOUNT)
        return REASON_ACCOUNT_LIMIT;
    if (holder->kind == SECTION_QOS)
        return REASON_QOS_LIMIT;
    return holder->kind == SECTION_QUEUE ? REASON_QUEUE_LIMIT : REASON_SHARED_LIMIT;
}

/* The scheduler's own quota that is like `model`, which borrows its texts. */
static struct quota *quota_get(struct sched *sched, const struct quota *model)
{
    AUTO(buf) struct buf key = { 0 };
    buf_printf(&key, "%d %s ", model->reason, model->gpu_type ?: "");
    if (model->budget)
        buf_puts(&key, model->budget->key);
    else
        holder_put_key(&key, &model->holder);
    struct quota *quota;
    HASH_FIND_STR(sched->quotas, key.data, quota);
    if (quota)
        return quota;
    quota = xmemdup(model, sizeof *model);
    quota->key = buf_take(&key);
    quota->holder = holder_copy(&model->holder);
    quota->gpu_type = xstrdup(model->gpu_type);
    HASH_ADD_KEYPTR(hh, sched->quotas, quota->key, strlen(quota->key), quota);
    return quota;
}

void quotas_free(struct sched *sched)
{
    HASH_EACH(quota, sched->quotas) {
        HASH_DEL(sched->quotas, quota);
        holder_cleanup(&quota->holder);
        free(quota->gpu_type);
        free(quota->key);
        free(quota);
    }
}

static void list_consumables(struct sched *sched, const struct request *request, charge_list *ret)
{
    AUTO(strv) struct strv charged = { 0 }, asked = { 0 };
    const struct strv *each = &request->consumables_per_process;
    strv_add_all(&asked, request->consumables.items, request->consumables.count);
    strv_add_all(&asked, each->items, each->count);
    /* A quota takes the same from every job of a shape, so a range is charged for its top. */
    int64_t processes = each->count ? request->max_processes ?: request_min_processes(request) : 0;
    VEC_EACH(text, &asked) {
        AUTO(free) char *name = str_lower(xstrndup(*text, strcspn(*text, ":")));
        int64_t total = amount_of(&sched_config(sched)->consumables, name);
        if (total == NONE && strv_contains_nocase(&sched->layout.consumables, name))
            continue;
        int64_t count = MAX(amount_of(&request->consumables, name), 0) +
                        processes * MAX(amount_of(each, name), 0);
        struct quota model = { .holder = { SECTION_RESOURCE, name },
                               .reason = REASON_CONSUMABLE,
                               .cap = no_cap };
        model.cap.jobs = MAX(total, 0);
        if (!strv_contains(&charged, name))
            VEC_PUSH(ret, (struct charge){ quota_get(sched, &model), count });
        strv_add(&charged, name);
    }
}

static bool may_get_gpus(const struct shape *shape)
{
    return shape->least.gpus_milli || shape->request.exclusive;
}

static bool may_get_free_gpus(const struct config *config, const struct request *request)
{
    VEC_EACH(price, &config->gpu_prices)
        if (!price->milli &&
            (!request->gpu_type || str_equal_nocase(price->type, request->gpu_type)))
            return true;
    return false;
}

static void list_budgets(struct sched *sched, const struct shape *shape, const struct scope *scope,
                         charge_list *ret)
{
    const struct config *config = sched->cluster->config;
    double price = level_price(config, shape->request.qos);
    struct budget *budgets[] = { may_get_gpus(shape) ? budget_get(sched, scope, true) : NULL,
                                 budget_get(sched, scope, false) };
    for (size_t i = 0; price > 0 && i < COUNT_OF(budgets); i++) {
        if (!budgets[i])
            continue;
        struct quota model = {
            .holder = scope->holder, .budget = budgets[i], .reason = REASON_BUDGET, .cap = no_cap
        };
        struct charge charge = { quota_get(sched, &model), .price = price };
        if (budgets[i]->is_for_gpus && may_get_free_gpus(config, &shape->request))
            charge.depends_on_cards = true;
        else
            charge.least_gpus_milli = shape->least.gpus_milli;
        VEC_PUSH(ret, charge);
    }
}

static void list_limits(struct sched *sched, const struct shape *shape, const struct scope *scope,
                        charge_list *ret)
{
    const struct limits *limits = &scope->limits;
    struct quota model = {
        .holder = scope->holder,
        .reason = reason_for(&scope->holder),
        .cap = { limits->cpus, limits->gpus_milli, limits->jobs, limits->memory_bytes },
    };
    if (memcmp(&model.cap, &no_cap, sizeof no_cap) != 0)
        VEC_PUSH(ret, (struct charge){ quota_get(sched, &model), 1 });
    if (!may_get_gpus(shape))
        return;
    const char *asked = shape->request.gpu_type;
    VEC_EACH(entry, &limits->gpu_types) {
        struct typed_amount most;
        struct error ignored; /* the configuration was checked when it was read */
        if (typed_amount_parse(*entry, &most, &ignored) < 0 || most.milli == UNLIMITED)
            continue;
        bool is_asked = str_equal_nocase(asked, most.type);
        if (asked && !is_asked && !shape->request.exclusive)
            continue;
        model.gpu_type = most.type;
        model.cap = no_cap;
        model.cap.gpus_milli = most.milli;
        VEC_PUSH(ret, (struct charge){ quota_get(sched, &model),
                                       .least_gpus_milli = is_asked ? shape->least.gpus_milli : 0,
                                       .depends_on_cards = !asked || shape->request.exclusive });
    }
}

void quotas_list_charges(struct sched *sched, const struct shape *shape, const struct queue *queue,
                         charge_list *ret)
{
    const struct config *config = sched->cluster->config;
    list_consumables(sched, &shape->request, ret);
    if (shape->request.preemptible)
        return;
    AUTO(vec) scope_list scopes = { 0 };
    scopes_list(config, shape_payer(shape), queue ? queue->config : NULL, &scopes);
    /* Budgets come first, since a job that waits for one waits longer than for any limit. */
    for (size_t i = 0; config->has_budgets && i < scopes.count; i++)
        list_budgets(sched, shape, &scopes.items[i], ret);
    VEC_EACH(scope, &scopes)
        list_limits(sched, shape, scope, ret);
}

/* ---- What a job holds ---- */

struct holding holding_of_attempt(const struct attempt *attempt)
{
    struct holding holding = { .totals = { .jobs = 1 },
                               .shares = &attempt->shares,
                               .started_ms = attempt->started_ms,
                               .time_limit_s = attempt->time_limit_s,
                               .woken_ms = attempt->sleep.woken_ms,
                               .uncounted_ms = attempt->sleep.uncounted_ms };
    VEC_EACH(share, &attempt->shares) {
        holding.totals.cpus += share->cpus;
        holding.totals.memory_bytes += share->memory_bytes;
        VEC_EACH(gpu, &share->gpus)
            holding.totals.gpus_milli += gpu->milli;
    }
    return holding;
}

struct holding holding_asleep(struct holding holding)
{
    holding.totals.cpus = holding.totals.gpus_milli = 0;
    holding.shares = NULL;
    return holding;
}

struct holding holding_of_placement(const struct sched *sched, const placement *allotments,
                                    int64_t time_limit_s)
{
    struct holding holding = { .totals = { .jobs = 1 },
                               .allotments = *allotments,
                               .started_ms = sched->now_ms,
                               .time_limit_s = time_limit_s };
    VEC_EACH(allotment, allotments) {
        holding.totals.cpus += allotment->cpus;
        holding.totals.memory_bytes += allotment->memory_bytes;
        holding.totals.gpus_milli += allotment->gpu_count * allotment->gpu_milli;
    }
    return holding;
}

static bool tells_types_apart(const struct quota *quota)
{
    return quota->gpu_type || (quota->budget && quota->budget->is_for_gpus);
}

int64_t quota_weigh_gpu(const struct sched *sched, const struct quota *quota, const char *type)
{
    if (quota->budget)
        return config_gpu_price_milli(sched->cluster->config, type);
    return str_equal_nocase(quota->gpu_type, type) ? 1000 : 0;
}

int64_t quota_count_gpus(const struct sched *sched, const struct quota *quota,
                         const struct holding *holding)
{
    if (!tells_types_apart(quota))
        return holding->totals.gpus_milli;
    int64_t millionths = 0;
    for (size_t i = 0; holding->shares && i < holding->shares->count; i++)
        VEC_EACH(gpu, &holding->shares->items[i].gpus)
            millionths += gpu->milli * quota_weigh_gpu(sched, quota, gpu->type);
    VEC_EACH(allotment, &holding->allotments) {
        const gpu_list *gpus = &sched->cluster->order.items[allotment->position]->gpus;
        for (size_t i = 0; i < gpus->count; i++)
            if (allotment_has_gpu(allotment, i))
                millionths +=
                    allotment->gpu_milli * quota_weigh_gpu(sched, quota, gpus->items[i].type);
    }
    return (millionths + 999) / 1000;
}

void quotas_charge(const struct sched *sched, const struct shape *shape, const charge_list *charges,
                   const struct holding *holding, int sign)
{
    VEC_EACH(charge, charges) {
        struct quota *quota = charge->quota;
        int64_t gpus_milli = quota_count_gpus(sched, quota, holding);
        if (quota->budget) {
            int64_t milli = quota->budget->is_for_gpus ? gpus_milli : holding->totals.cpus * 1000;
            budget_charge(sched, quota->budget, (double)milli * charge->price, holding, sign);
        } else if (!quota->holder.per_job) {
            quota->held.cpus += sign * holding->totals.cpus;
            quota->held.memory_bytes += sign * holding->totals.memory_bytes;
            quota->held.gpus_milli += sign * gpus_milli;
            quota->held.jobs += sign * charge->count;
            quota->preemptible += shape->request.preemptible ? sign * charge->count : 0;
        }
    }
}

/* ---- Whether there is room ---- */

/* A job that takes none of something is not stopped by others being over the limit on it. */
static bool exceeds(int64_t wanted, int64_t held, int64_t cap)
{
    return wanted > 0 && wanted > cap - held;
}

/* What the choice's jobs cannot have of a quota. */
static struct amounts unavailable(const struct quota *quota, const struct choice *choice,
                                  enum holders holders)
{
    if (holders == HOLDERS_NONE)
        return (struct amounts){ 0 };
    struct amounts held = quota->held;
    if (holders == HOLDERS_STAYING)
        held.jobs -= quota->leaving;
    if (holders == HOLDERS_ORDINARY)
        held.jobs -= quota->preemptible;
    if (quota->keeper && quota->keeper != choice) {
        held.cpus += quota->kept.cpus;
        held.gpus_milli += quota->kept.gpus_milli;
        held.jobs += quota->kept.jobs;
        held.memory_bytes += quota->kept.memory_bytes;
    }
    return held;
}

static bool lacks_room(const struct sched *sched, const struct quota *quota,
                       const struct choice *choice, struct amounts wanted, enum holders holders)
{
    if (quota->budget)
        return holders != HOLDERS_NONE && (wanted.gpus_milli || !quota->budget->is_for_gpus) &&
               budget_is_exhausted(sched, quota->budget);
    struct amounts held = unavailable(quota, choice, holders);
    return exceeds(wanted.cpus, held.cpus, quota->cap.cpus) ||
           exceeds(wanted.gpus_milli, held.gpus_milli, quota->cap.gpus_milli) ||
           exceeds(wanted.jobs, held.jobs, quota->cap.jobs) ||
           exceeds(wanted.memory_bytes, held.memory_bytes, quota->cap.memory_bytes);
}

struct amounts charge_least(const struct charge *charge, const struct choice *choice)
{
    struct amounts least = choice->least;
    least.jobs = charge->count;
    if (tells_types_apart(charge->quota))
        least.gpus_milli = charge->least_gpus_milli;
    return least;
}

/* It may be what a job is given beyond its least that does not fit, so the fullest cap is named. */
struct limit_name quota_name_limit(const struct quota *quota, const struct choice *choice)
{
    if (quota->budget || quota->reason == REASON_CONSUMABLE)
        return (struct limit_name){ 0 };
    const struct amounts held = unavailable(quota, choice, HOLDERS_ALL), least = choice->least;
    const struct {
        int64_t wanted, held, cap;
        const char *keys[3];
    } caps[] = {
#define KEYS(key) { key, key "_per_user", key "_per_account" }
        { 1, held.jobs, quota->cap.jobs, KEYS("max_jobs") },
        { least.cpus, held.cpus, quota->cap.cpus, KEYS("max_cpus") },
        { least.memory_bytes, held.memory_bytes, quota->cap.memory_bytes, KEYS("max_memory") },
        { least.gpus_milli, held.gpus_milli, quota->cap.gpus_milli, KEYS("max_gpus") },
#undef KEYS
    };
    size_t chosen = 0;
    double fullest = -1;
    for (size_t i = 0; i < COUNT_OF(caps); i++) {
        if (exceeds(caps[i].wanted, caps[i].held, caps[i].cap)) {
            chosen = i;
            break;
        }
        double fullness = (double)(caps[i].held + caps[i].wanted) / (double)MAX(caps[i].cap, 1);
        if (caps[i].cap != UNLIMITED && fullness > fullest) {
            chosen = i;
            fullest = fullness;
        }
    }
    const struct holder *holder = &quota->holder;
    size_t whose = holder->user ? 1 : holder->account ? 2 : 0;
    return (struct limit_name){ config_section_name(holder->kind), caps[chosen].keys[whose] };
}

struct quota *quotas_check_least(const struct sched *sched, const struct choice *choice,
                                 enum holders holders)
{
    VEC_EACH(charge, &choice->charges)
        if (lacks_room(sched, charge->quota, choice, charge_least(charge, choice), holders))
            return charge->quota;
    return NULL;
}

struct quota *quotas_check(const struct sched *sched, const struct choice *choice,
                           const placement *allotments, enum holders holders)
{
    if (!choice->charges.count)
        return NULL;
    const struct holding holding = holding_of_placement(sched, allotments, NONE);
    VEC_EACH(charge, &choice->charges) {
        struct amounts wanted = holding.totals;
        wanted.jobs = charge->count;
        wanted.gpus_milli = quota_count_gpus(sched, charge->quota, &holding);
        if (lacks_room(sched, charge->quota, choice, wanted, holders))
            return charge->quota;
    }
    return NULL;
}

void quotas_list_cards_left(const struct sched *sched, const struct choice *choice,
                            enum holders holders, cards_left *ret)
{
    VEC_EACH(charge, &choice->charges) {
        const struct quota *quota = charge->quota;
        if (!charge->depends_on_cards)
            continue;
        if (!quota->budget) {
            int64_t held_milli = unavailable(quota, choice, holders).gpus_milli;
            VEC_PUSH(ret, (struct card_limit){ quota, MAX(quota->cap.gpus_milli - held_milli, 0) });
        } else if (holders != HOLDERS_NONE && budget_is_exhausted(sched, quota->budget)) {
            VEC_PUSH(ret, (struct card_limit){ quota, 0 });
        }
    }
}
