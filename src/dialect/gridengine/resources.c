/* What -l asks for in amounts: time, memory, GPUs, consumables, and limits on each process. */
#include <inttypes.h>
#include <math.h>
#include <signal.h>

#include "dialect/gridengine/request.h"

static bool cluster_offers(const struct ge_cell *cell, const struct complex *complex)
{
    return complex_role(complex) != ROLE_CONSUMABLE ||
           config_offers_consumable(cell->file.config, complex->name);
}

/* What the job asks for, or else what every job consumes; or NULL. */
static const char *asked_of(const struct ge_cell *cell, const struct terms *terms,
                            const struct complex *complex)
{
    const char *asked = env_get(&terms->hard, complex->name);
    if (!asked && complex->consumed && complex->usual && cluster_offers(cell, complex))
        return complex->usual;
    return asked;
}

/* NONE if there is no such limit. */
static int64_t limit_of(const struct ge_cell *cell, const struct terms *terms, const char *name)
{
    const struct complex *complex = complexes_find(&cell->complexes, name);
    const char *text = asked_of(cell, terms, complex);
    double number;
    bool set = text && !ge_type_is_text(complex->type) &&
               ge_parse_number(complex->type, text, &number, &(struct error){ 0 }) == 0 &&
               isfinite(number);
    return set && (number > 0 || strstr(name, "core")) ? (int64_t)number : NONE;
}

static bool is_per_job(const struct ge_cell *cell, const char *name)
{
    return complexes_find(&cell->complexes, name)->consumed == GE_PER_JOB;
}

/* s_rt warns with SIGUSR1, and ends the job a minute later. */
static int set_time(const struct ge_cell *cell, const struct terms *terms, struct draft *draft,
                    struct error *err)
{
    int64_t hard_s = limit_of(cell, terms, "h_rt"), soft_s = limit_of(cell, terms, "s_rt");
    if (soft_s == NONE || (hard_s != NONE && soft_s >= hard_s))
        return hard_s == NONE ? 0 : draft_set_number(draft, "time_limit_s", hard_s, err);
    int64_t limit_s = MIN(soft_s + MINUTE_S, hard_s == NONE ? UNLIMITED : hard_s);
    VEC_EACH(name, &draft->request.queues) {
        const struct queue_config *queue = config_find(cell->file.config, SECTION_QUEUE, *name);
        if (queue->max_time_s >= soft_s)
            limit_s = MIN(limit_s, queue->max_time_s);
    }
    draft->request.warn_signal = SIGUSR1;
    draft->request.warn_all = true;
    draft->request.warn_before_s = limit_s - soft_s;
    return draft_set_number(draft, "time_limit_s", limit_s, err);
}

static int set_memory(const struct ge_cell *cell, const struct terms *terms, struct draft *draft,
                      struct error *err)
{
    const char *name = limit_of(cell, terms, "h_rss") == NONE ? "h_vmem" : "h_rss";
    int64_t bytes = limit_of(cell, terms, name);
    if (bytes == NONE)
        return 0;
    int rc = draft_set_number(
        draft, is_per_job(cell, name) ? "memory_bytes" : "memory_per_cpu_bytes", bytes, err);
    return rc < 0 ? fail_wrap(err, rc, "%s", name) : 0;
}

static void set_ulimits(const struct ge_cell *cell, const struct terms *terms,
                        struct request *request)
{
    static const struct {
        const char *complex, *name;
        bool per_slot;
    } limits[] = {
        { "vmem", "as", true },     { "data", "data", true }, { "cpu", "cpu", true },
        { "stack", "stack", true }, { "fsize", "fsize" },     { "core", "core" },
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct label hard_name = format_label("h_%s", limits[i].complex);
        int64_t hard = limit_of(cell, terms, hard_name.text);
        int64_t soft = limit_of(cell, terms, format_label("s_%s", limits[i].complex).text);
        if (hard != NONE || soft != NONE)
            VEC_PUSH(&request->ulimits,
                     (struct ulimit){ xstrdup(limits[i].name), soft, hard,
                                      limits[i].per_slot && !is_per_job(cell, hard_name.text) });
    }
}

static int consume(const struct complex *complex, const char *text, struct draft *draft,
                   struct error *err)
{
    struct request *request = &draft->request;
    enum complex_role role = complex_role(complex);
    bool per_slot = complex->consumed == GE_PER_SLOT;
    int64_t count = 0;
    if (role == ROLE_VALUE || role == ROLE_SLOTS || role == ROLE_MEMORY)
        return 0;
    TRY(complex_count(complex, text, &count, err));
    if (!count)
        return 0;
    if (role == ROLE_EXCLUSIVE)
        return draft_set(draft, "exclusive", "yes", err);
    if (role == ROLE_CONSUMABLE) {
        strv_adopt(per_slot ? &request->consumables_per_process : &request->consumables,
                   xasprintf("%s:%" PRId64, complex->name, count));
        return 0;
    }
    /* Sites write gpu=0.25 with four slots for one GPU, where it is counted by the slot. */
    double gpus;
    TRY(ge_parse_number(complex->type, text, &gpus, err));
    if (complex->type == GE_INT)
        gpus = (double)count;
    if (per_slot && gpus == (double)count)
        return draft_set_number(draft, "gpus_per_process", count, err);
    if (per_slot)
        gpus *= (double)(request->processes_per_node ?: request->processes ?: 1);
    return draft_set(draft, "gpus", format_label("%.3f", gpus).text, err);
}

int ge_translate_resources(const struct ge_cell *cell, const struct terms *terms,
                           struct draft *draft, struct error *err)
{
    VEC_EACH(complex, &cell->complexes) {
        const char *text = asked_of(cell, terms, complex);
        int rc = text ? consume(complex, text, draft, err) : 0;
        if (rc < 0)
            return fail_wrap(err, rc, "%s", complex->name);
    }
    set_ulimits(cell, terms, &draft->request);
    TRY(set_memory(cell, terms, draft, err));
    int rc = set_time(cell, terms, draft, err);
    return rc < 0 ? fail_wrap(err, rc, "h_rt") : 0;
}
