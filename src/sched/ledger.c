/* Who holds what now, for limits; and who has used what, for fair share.
 *
 * Limits count what jobs are given, not what they ask for, so no way of asking gets around one. */
#include <math.h>

#include "sched/core.h"

static struct party *party_get(const struct sched *sched, struct party **table, const char *name)
{
    struct party *party;
    HASH_FIND_STR(*table, name, party);
    if (party)
        return party;
    party = NEW(struct party);
    party->name = xstrdup(name);
    party->as_of_ms = sched->now_ms;
    HASH_ADD_KEYPTR(hh, *table, party->name, strlen(name), party);
    return party;
}

/* An account that is only a label has no share: else a new label would wipe out past use. */
static struct party *account_get(struct sched *sched, const char *name)
{
    return config_find(sched->cluster->config, SECTION_ACCOUNT, name)
               ? party_get(sched, &sched->accounts, name)
               : NULL;
}

static double decay(const struct sched *sched, int64_t since_ms)
{
    return exp2((double)(since_ms - sched->now_ms) / 1000 /
                (double)sched_config(sched)->half_life_s);
}

double party_use(const struct sched *sched, struct party *party)
{
    if (party->as_of_ms < sched->now_ms) {
        double kept = decay(sched, party->as_of_ms);
        double plateau =
            (double)party->rate_milli / 1000 * (double)sched_config(sched)->half_life_s / M_LN2;
        party->use = party->use * kept + plateau * (1 - kept);
        party->as_of_ms = sched->now_ms;
    }
    return party->use;
}

void sched_learn_use(struct sched *sched, const char *user, const char *account, int64_t cpu_s,
                     int64_t gpu_s, int64_t when_ms)
{
    double use = (double)cpu_s + (double)gpu_s * (double)sched_config(sched)->gpu_weight;
    struct party *parties[] = { &sched->everyone, party_get(sched, &sched->users, user),
                                account_get(sched, account) };
    for (size_t i = 0; i < COUNT_OF(parties) && parties[i]; i++)
        parties[i]->use =
            party_use(sched, parties[i]) + use * decay(sched, MIN(when_ms, sched->now_ms));
}

void sched_list_past_use(struct sched *sched, past_use_list *ret)
{
    HASH_EACH(party, sched->users)
        VEC_PUSH(ret, (struct past_use){ party->name, NULL, (int64_t)party_use(sched, party) });
    HASH_EACH(party, sched->accounts)
        VEC_PUSH(ret, (struct past_use){ NULL, party->name, (int64_t)party_use(sched, party) });
}

void sched_learn_run_time(struct sched *sched, const char *user, int64_t run_ms)
{
    struct party *party = party_get(sched, &sched->users, user);
    party->run_ms[1] = party->run_ms[0];
    party->run_ms[0] = MAX(run_ms, 1);
    double weight = sched->usual_run_ms > 0 ? 0.05 : 1;
    sched->usual_run_ms += weight * ((double)party->run_ms[0] - sched->usual_run_ms);
}

static int64_t shares_of(const struct sched *sched, enum section_kind kind, const char *name)
{
    const struct party_config *config = config_find(sched->cluster->config, kind, name);
    return config && config->shares ? config->shares : 1;
}

void ledger_bind(struct sched *sched, struct shape *shape)
{
    shape->party = party_get(sched, &sched->users, shape->user);
    shape->account = account_get(sched, shape->request.account);
    shape->shares = shares_of(sched, SECTION_USER, shape->user);
    shape->account_shares = shares_of(sched, SECTION_ACCOUNT, shape->request.account);
}

static void add_charge(struct sched *sched, struct lane *lane, char *adopted_name,
                       enum reason reason, struct limits cap, int64_t count)
{
    AUTO(free) char *name = adopted_name;
    if (cap.cpus == UNLIMITED && cap.gpus_milli == UNLIMITED && cap.jobs == UNLIMITED)
        return;
    struct tally *tally;
    HASH_FIND_STR(sched->tallies, name, tally);
    if (!tally) {
        tally = NEW(struct tally);
        *tally = (struct tally){ TAKE(name), reason, cap };
        HASH_ADD_KEYPTR(hh, sched->tallies, tally->name, strlen(tally->name), tally);
    }
    VEC_PUSH(&lane->charges, (struct charge){ tally, count });
}

void ledger_list_charges(struct sched *sched, const struct shape *shape, const struct queue *queue,
                         struct lane *lane)
{
    const struct config *config = sched->cluster->config;
    const struct request *request = &shape->request;
    AUTO(strv) struct strv charged = { 0 }, asked = { 0 };
    const struct strv *each = &request->consumables_per_process;
    strv_add_all(&asked, request->consumables.items, request->consumables.count);
    strv_add_all(&asked, each->items, each->count);
    /* A tally takes the same from every job of a shape, so a range is charged for its top. */
    int64_t processes = each->count ? request->max_processes ?: request_min_processes(request) : 0;
    VEC_EACH(text, &asked) {
        AUTO(free) char *name = str_lower(xstrndup(*text, strcspn(*text, ":")));
        int64_t total = amount_of(&config->cluster.consumables, name);
        if (total == NONE && strv_contains_nocase(&sched->layout.consumables, name))
            continue;
        if (!strv_contains(&charged, name))
            add_charge(sched, lane, xasprintf("'%s'", name), REASON_CONSUMABLE,
                       (struct limits){ UNLIMITED, UNLIMITED, MAX(total, 0) },
                       MAX(amount_of(&request->consumables, name), 0) +
                           processes * MAX(amount_of(each, name), 0));
        strv_add(&charged, name);
    }
    if (request->preemptible)
        return;
    add_charge(sched, lane, xasprintf("user '%s'", shape->user), REASON_USER_LIMIT,
               config_limits(config, SECTION_USER, shape->user), 1);
    if (request->account)
        add_charge(sched, lane, xasprintf("account '%s'", request->account), REASON_ACCOUNT_LIMIT,
                   config_limits(config, SECTION_ACCOUNT, request->account), 1);
    if (!queue)
        return;
    add_charge(sched, lane, xasprintf("queue '%s'", queue->name), REASON_QUEUE_LIMIT,
               limits_or(queue->config->total, no_limits), 1);
    add_charge(sched, lane, xasprintf("user '%s' in queue '%s'", shape->user, queue->name),
               REASON_USER_LIMIT, limits_or(queue->config->per_user, no_limits), 1);
}

void ledger_charge(struct sched *sched, const struct shape *shape, const struct lane *lane,
                   struct limits amounts, int sign)
{
    VEC_EACH(charge, &lane->charges) {
        charge->tally->held.cpus += sign * amounts.cpus;
        charge->tally->held.gpus_milli += sign * amounts.gpus_milli;
        charge->tally->held.jobs += sign * charge->count;
    }
    /* What would otherwise stand idle costs no share. */
    if (shape->request.preemptible)
        return;
    int64_t rate_milli = amounts.cpus * 1000 + amounts.gpus_milli * sched_config(sched)->gpu_weight;
    struct party *parties[] = { &sched->everyone, shape->party, shape->account };
    for (size_t i = 0; i < COUNT_OF(parties) && parties[i]; i++) {
        party_use(sched, parties[i]);
        parties[i]->rate_milli += sign * rate_milli;
    }
}

/* A job that takes none of something is not stopped by others being over the limit on it. */
static bool exceeds(int64_t wanted, int64_t held, int64_t cap)
{
    return wanted > 0 && held + wanted > cap;
}

struct tally *ledger_check(const struct lane *lane, struct limits amounts, bool idle)
{
    VEC_EACH(charge, &lane->charges) {
        struct tally *tally = charge->tally;
        struct limits held = idle ? (struct limits){ 0 } : tally->held;
        if (tally->keeper && tally->keeper != lane && !idle)
            held = (struct limits){ held.cpus + tally->kept.cpus,
                                    held.gpus_milli + tally->kept.gpus_milli,
                                    held.jobs + tally->kept.jobs };
        if (exceeds(amounts.cpus, held.cpus, tally->cap.cpus) ||
            exceeds(amounts.gpus_milli, held.gpus_milli, tally->cap.gpus_milli) ||
            exceeds(charge->count, held.jobs, tally->cap.jobs))
            return tally;
    }
    return NULL;
}

void ledger_reset_holdings(struct sched *sched)
{
    HASH_EACH(tally, sched->tallies) {
        HASH_DEL(sched->tallies, tally);
        free(tally->name);
        free(tally);
    }
    party_use(sched, &sched->everyone);
    sched->everyone.rate_milli = 0;
    struct party *tables[] = { sched->users, sched->accounts };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        HASH_EACH(party, tables[i]) {
            party_use(sched, party);
            party->rate_milli = 0;
        }
    }
}

void ledger_cleanup(struct sched *sched)
{
    ledger_reset_holdings(sched);
    struct party **tables[] = { &sched->users, &sched->accounts };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        HASH_EACH(party, *tables[i]) {
            HASH_DEL(*tables[i], party);
            free(party->name);
            free(party);
        }
    }
}
