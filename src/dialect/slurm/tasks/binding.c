#include "dialect/slurm/tasks/binding.h"

#include <ctype.h>

#include "dialect/slurm/cluster.h"

/* As much as a node has CPUs for. */
enum { MOST_MASK_DIGITS = 2048, LARGEST_NUMBER = 4 * MOST_MASK_DIGITS - 1 };

typedef int binding_reader(const char *value, struct step_request *step, struct error *err);

static int read_mask(const char *text, struct ranges *ret, struct error *err)
{
    static const char digits[] = "0123456789abcdef";
    const char *hex = str_after(text, "0x") ?: text;
    size_t length = strlen(hex);
    if (hex[strspn(hex, digits)] || !hex[strspn(hex, "0")] || length > MOST_MASK_DIGITS)
        return fail(err, -EINVAL, "'%.80s' is not a mask, as in 0xf0", text);
    AUTO(ranges) struct ranges pieces = { 0 };
    for (int64_t bit = 0; bit < 4 * (int64_t)length; bit++)
        if ((strchr(digits, hex[length - 1 - bit / 4]) - digits) >> bit % 4 & 1)
            VEC_PUSH(&pieces, ((struct run){ bit, bit, 1 }));
    *ret = ranges_unite(&pieces);
    return 0;
}

static int read_number(const char *text, struct ranges *ret, struct error *err)
{
    char *end;
    long number = strtol(text, &end, str_after(text, "0x") ? 16 : 10);
    if (!isdigit((unsigned char)*text) || *end || number > LARGEST_NUMBER)
        return fail(err, -EINVAL, "'%.80s' is not a number up to %d", text, LARGEST_NUMBER);
    *ret = ranges_of(number);
    return 0;
}

/* Adds an entry of a map or of a list of masks, such as "3" or "0xf0*2". */
static int add_entry(const char *text, bool is_mask, struct strv *map, struct error *err)
{
    AUTO(free) char *bare = xstrndup(text, strcspn(text, "*"));
    AUTO(ranges) struct ranges set = { 0 };
    AUTO(buf) struct buf list = { 0 };
    int64_t times = 1;
    if (text[strlen(bare)])
        TRY(parse_int(text + strlen(bare) + 1, 1, INT32_MAX, &times, err));
    TRY(is_mask ? read_mask(bare, &set, err) : read_number(bare, &set, err));
    ranges_format(&list, &set);
    /* No node has tasks for the rest. */
    for (; times > 0 && map->count < MAX_STEP_PROCESSES_PER_NODE; times--)
        strv_add(map, list.data);
    return 0;
}

/* A value such as "verbose,map_cpu:0,2,4". */
struct binding_value {
    bool verbose, prefer;
    char *kind; /* NULL if there is none */
    struct strv entries;
};

static void binding_value_cleanup(struct binding_value *value)
{
    free(value->kind);
    strv_cleanup(&value->entries);
}

static struct binding_value split_value(const char *text)
{
    struct binding_value value = { 0 };
    AUTO(free) char *lower = str_lower(xstrdup(text));
    AUTO(strv) struct strv words = { 0 };
    strv_split(&words, lower, ",;");
    VEC_EACH(each, &words) {
        const char *word = *each;
        size_t length = strcspn(word, ":=");
        if (slurm_list_has("v,verbose,q,quiet", word)) {
            value.verbose = *word == 'v';
        } else if (slurm_list_has("p,prefer", word)) {
            value.prefer = true;
        } else if (value.entries.count && !word[strspn(word, "0123456789abcdefx*")]) {
            strv_add(&value.entries, word);
        } else if (!slurm_list_has("sort,nosort", word)) {
            binding_value_cleanup(&value);
            value.kind = xstrndup(word, length);
            if (word[length])
                strv_add(&value.entries, word + length + 1);
        }
    }
    return value;
}

static bool is_kind(const struct binding_value *value, const char *spellings)
{
    return value->kind && slurm_list_has(spellings, value->kind);
}

static int read_map(const struct binding_value *value, struct strv *map, struct error *err)
{
    if (!value->entries.count)
        return fail(err, -EINVAL, "%s needs a list, as in %s:1,2", value->kind, value->kind);
    VEC_EACH(entry, &value->entries)
        TRY(add_entry(*entry, str_after(value->kind, "mask"), map, err));
    return 0;
}

static int read_cpu_bind(const char *text, struct step_request *step, struct error *err)
{
    static const struct {
        const char *spellings, *bind, *order;
        bool has_map;
    } kinds[] = {
        { "no,none", BIND_NONE },
        { "thread,threads", BIND_THREADS },
        { "core,cores", BIND_CORES },
        { "socket,sockets", BIND_SOCKETS },
        { "ldom,ldoms", BIND_NUMA },
        { "board,boards", BIND_AUTO },
        { "rank", BIND_THREADS, ORDER_BLOCK },
        { "rank_ldom,rankldom", BIND_NUMA, ORDER_CYCLIC },
        { "map_cpu,mapcpu,mask_cpu,maskcpu", BIND_THREADS, .has_map = true },
        { "map_ldom,mapldom,mask_ldom,maskldom", BIND_NUMA, .has_map = true },
    };
    AUTO(binding_value) struct binding_value value = split_value(text);
    step->reports_binding = step->reports_binding || value.verbose;
    if (!value.kind)
        return 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!is_kind(&value, kinds[i].spellings))
            continue;
        str_set(&step->bind, kinds[i].bind);
        if (kinds[i].order)
            str_set(&step->bind_order, kinds[i].order);
        return kinds[i].has_map ? read_map(&value, &step->bind_map, err) : 0;
    }
    return fail(err, -EINVAL,
                "'%.80s' is not none, threads, cores, sockets, ldoms, rank_ldom, map_cpu:LIST, "
                "mask_cpu:LIST, map_ldom:LIST or mask_ldom:LIST",
                value.kind);
}

static int read_mem_bind(const char *text, struct step_request *step, struct error *err)
{
    AUTO(binding_value) struct binding_value value = split_value(text);
    step->prefers_memory = value.prefer;
    if (!value.kind || is_kind(&value, "no,none"))
        return 0;
    str_set(&step->memory_bind, is_kind(&value, "local") ? MEMORY_LOCAL : MEMORY_IN_TURN);
    if (is_kind(&value, "map_mem,mapmem,mask_mem,maskmem"))
        return read_map(&value, &step->memory_map, err);
    if (!is_kind(&value, "local,rank"))
        return fail(err, -EINVAL, "'%.80s' is not none, local, rank, map_mem:LIST or mask_mem:LIST",
                    value.kind);
    return 0;
}

static int read_gpu_bind(const char *text, struct step_request *step, struct error *err)
{
    AUTO(binding_value) struct binding_value value = split_value(text);
    const char *count = value.entries.count ? value.entries.items[0] : "1";
    if (!value.kind)
        return 0;
    step->split_gpus = is_kind(&value, "per_task,single");
    step->nearest_gpus = is_kind(&value, "closest");
    if (is_kind(&value, "map_gpu,map,mask_gpu,mask"))
        return read_map(&value, &step->gpu_map, err);
    if (is_kind(&value, "per_task"))
        return parse_int(count, 1, 1000, &step->split_size, err);
    if (is_kind(&value, "single"))
        return parse_int(count, 1, MAX_STEP_PROCESSES_PER_NODE, &step->split_sharers, err);
    if (!is_kind(&value, "none,closest"))
        return fail(err, -EINVAL,
                    "'%.80s' is not none, closest, per_task:N, single:N, map_gpu:LIST or "
                    "mask_gpu:LIST",
                    value.kind);
    return 0;
}

static int read_order_of_nodes(const char *word, struct step_request *step, struct error *err)
{
    if (str_after(word, "plane="))
        return parse_int(str_after(word, "plane="), 1, MAX_STEP_PROCESSES_PER_NODE, &step->turn,
                         err);
    if (!slurm_list_has("block,cyclic,*", word))
        return fail(err, -EINVAL,
                    "berth deals tasks to nodes by block, cyclic or plane=N, not by '%.80s'", word);
    step->turn = *word == 'c';
    return 0;
}

/* "block:cyclic:fcyclic,pack". The threads of a core always go together, so the third is unused. */
static int read_distribution(const char *text, struct step_request *step, struct error *err)
{
    AUTO(free) char *lower = str_lower(xstrdup(text));
    AUTO(strv) struct strv words = { 0 };
    strv_split(&words, lower, ":,");
    int level = 0;
    VEC_EACH(word, &words) {
        if (slurm_list_has("pack,nopack", *word))
            step->packed = **word == 'p';
        else if (++level == 1)
            TRY(read_order_of_nodes(*word, step, err));
        else if (level > 3 || !slurm_list_has("block,cyclic,fcyclic,*", *word))
            return fail(err, -EINVAL, "'%.80s' is not block, cyclic or fcyclic", *word);
        else if (level == 2 && slurm_list_has("block,fcyclic", *word))
            step->bind_order = xstrdup(**word == 'b' ? ORDER_BLOCK : ORDER_SCATTER);
    }
    return 0;
}

static int note(const char *name, binding_reader *read, void *request, const char *value,
                struct error *err)
{
    AUTO(step_request) struct step_request trial = { 0 };
    TRY(read(value, &trial, err));
    return slurm_note(&(struct cli_option){ name }, request, value, err);
}

CLI_SETTER(slurm_set_distribution)
{
    const char *size = slurm_getenv(target, "SLURM_DIST_PLANESIZE");
    AUTO(free) char *whole =
        size && str_equal_nocase(value, "plane") ? xasprintf("plane=%s", size) : xstrdup(value);
    return note("distribution", read_distribution, target, whole, err);
}

CLI_SETTER(slurm_set_cpu_bind)
{
    return note("cpu-bind", read_cpu_bind, target, value, err);
}

CLI_SETTER(slurm_set_mem_bind)
{
    return note("mem-bind", read_mem_bind, target, value, err);
}

CLI_SETTER(slurm_set_gpu_bind)
{
    return note("gpu-bind", read_gpu_bind, target, value, err);
}

/* "gres/gpu:closest+gres/nic:closest" */
CLI_SETTER(slurm_set_tres_bind)
{
    AUTO(strv) struct strv entries = { 0 };
    strv_split(&entries, value, "+");
    VEC_EACH(entry, &entries) {
        const char *kind = str_after(*entry, "gres/gpu:") ?: str_after(*entry, "gpu:");
        if (kind)
            TRY(slurm_set_gpu_bind(option, target, kind, err));
        else
            slurm_warn(target, "--tres-bind=%.80s is ignored: berth binds only GPUs", *entry);
    }
    return 0;
}

/* What other options imply, where there is no --cpu-bind. */
static const char *implied_binding(const struct slurm_request *request, const struct cli_args *args)
{
    if (request->tasks_per_core)
        return request->tasks_per_core == 1 ? BIND_CORES : BIND_THREADS;
    return cli_text(args, "ntasks-per-socket") ? BIND_SOCKETS : BIND_AUTO;
}

int slurm_bind_tasks(const struct slurm_request *request, const struct cli_args *args,
                     struct step_request *step, struct error *err)
{
    step->bind = xstrdup(implied_binding(request, args));
    step->threads_per_core = request->draft.request.threads_per_core;
    step->split_gpus = json_has(request->typed, "gpus-per-task") || request->tasks_per_gpu ||
                       request->draft.request.gpus_per_process;
    TRY(read_distribution(slurm_setting(request, "distribution") ?: "", step, err));
    TRY(read_cpu_bind(slurm_setting(request, "cpu-bind") ?: "", step, err));
    TRY(read_mem_bind(slurm_setting(request, "mem-bind") ?: "", step, err));
    return read_gpu_bind(slurm_setting(request, "gpu-bind") ?: "", step, err);
}
