/* The options that ask for GPUs, licences and other consumables. */
#include <inttypes.h>

#include "dialect/slurm/options.h"
#include "model/gres.h"

#define ONE_TYPE "berth gives a job GPUs of one type only"

static int set_gpu_count(struct draft *draft, const char *member, const struct gres *gpus,
                         struct error *err)
{
    TRY(draft_set(draft, "gpu_type", gpus->count && *gpus->type ? gpus->type : NULL, err));
    return draft_set_number(draft, member, gpus->count, err);
}

CLI_SETTER(slurm_set_gpus)
{
    if (strchr(value, ','))
        return fail(err, -EINVAL, ONE_TYPE);
    TRY(slurm_keep(option, target, value, err));
    struct gres gpus;
    TRY(gres_parse_gpus(value, &gpus, err));
    return set_gpu_count(target, option->data, &gpus, err);
}

/* --gres and --licenses fill the same list, and each replaces only what it gave before. */
static void replace_consumables(struct slurm_request *slurm, const struct cli_option *option,
                                const struct strv *amounts)
{
    struct strv *all = &slurm->draft.request.consumables;
    AUTO(strv) struct strv earlier = { 0 };
    strv_split(&earlier, slurm_setting(slurm, option->name) ?: "", ",");
    for (size_t at = all->count; at-- > 0;)
        if (strv_contains(&earlier, all->items[at]))
            strv_remove(all, at);
    strv_add_all(all, amounts->items, amounts->count);
    AUTO(buf) struct buf list = { 0 };
    strv_join(&list, amounts, ",");
    slurm_set_setting(slurm, option->name, buf_text(&list));
}

static void add_consumable(struct slurm_request *slurm, const struct gres *gres,
                           struct strv *amounts)
{
    if (*gres->type)
        slurm_warn(slurm, "the type of %s:%s is ignored: in berth only GPUs have types", gres->name,
                   gres->type);
    strv_adopt(amounts, gres->counted ? xasprintf("%s:%" PRId64, gres->name, gres->count)
                                      : xstrdup(gres->name));
}

static int add_gres(struct slurm_request *slurm, const char *entry, struct strv *amounts,
                    struct error *err)
{
    const struct request *request = &slurm->draft.request;
    const char *after_equals = str_after(gres_skip_prefix(entry), "gpu=");
    if (after_equals)
        return fail(err, -EINVAL, "the count follows a colon, as in gpu:%.20s", after_equals);
    struct gres gres;
    TRY(gres_parse(entry, &gres, err));
    if (!gres_is_gpu(entry)) {
        add_consumable(slurm, &gres, amounts);
        return 0;
    }
    if (request->gpus_milli && !str_equal_nocase(request->gpu_type ?: "", gres.type))
        return fail(err, -EINVAL, ONE_TYPE);
    return set_gpu_count(&slurm->draft, "gpus", &gres, err);
}

CLI_SETTER(slurm_set_gres)
{
    struct draft *draft = target;
    AUTO(strv) struct strv entries = { 0 }, amounts = { 0 };
    strv_split(&entries, str_equal_nocase(value, "none") ? "" : value, ",");
    bool names_gpus = false;
    VEC_EACH(entry, &entries)
        names_gpus = names_gpus || gres_is_gpu(*entry);
    /* GPUs that --gpus-per-node gave can stand beside other resources. */
    if (names_gpus || !json_has(((struct slurm_request *)target)->typed, "gpus-per-node")) {
        TRY(draft_set(draft, "gpus", NULL, err));
        if (!draft->request.total_gpus && !draft->request.gpus_per_process)
            TRY(draft_set(draft, "gpu_type", NULL, err));
    }
    TRY(slurm_keep(option, target, value, err));
    VEC_EACH(entry, &entries)
        TRY(add_gres(target, *entry, &amounts, err));
    replace_consumables(target, option, &amounts);
    return 0;
}

CLI_SETTER(slurm_set_licences)
{
    AUTO(free) char *first = slurm_first_choice(target, option, value, "|");
    AUTO(strv) struct strv amounts = { 0 };
    strv_split(&amounts, first, ",; ");
    /* Slurm 22.05 also writes matlab*2. */
    VEC_EACH(amount, &amounts)
        if (strchr(*amount, '*'))
            *strchr(*amount, '*') = ':';
    replace_consumables(target, option, &amounts);
    return slurm_keep(option, target, value, err);
}

static int add_per_task(struct slurm_request *slurm, const char *entry, struct error *err)
{
    struct draft *draft = &slurm->draft;
    const char *cpus = str_after(entry, "cpu"), *licence = str_after(entry, "license/");
    if (cpus && *cpus)
        return draft_set(draft, "cpus_per_process", cpus + 1, err);
    if (!licence && gres_skip_prefix(entry) == entry)
        return fail(err, -EINVAL, "'%.80s' is not cpu=N, gres/NAME=N or license/NAME=N", entry);
    struct gres gres;
    TRY(gres_parse(licence ?: entry, &gres, err));
    if (gres_is_gpu(entry))
        return set_gpu_count(draft, "gpus_per_process", &gres, err);
    add_consumable(slurm, &gres, &draft->request.consumables_per_process);
    return 0;
}

/* "cpu=2,gres/gpu:a100=1,license/ansys=1" */
CLI_SETTER(slurm_set_per_task)
{
    AUTO(strv) struct strv entries = { 0 };
    strv_split(&entries, value, ",");
    strv_cleanup(&((struct draft *)target)->request.consumables_per_process);
    VEC_EACH(entry, &entries)
        TRY(add_per_task(target, *entry, err));
    return slurm_keep(option, target, value, err);
}

int slurm_settle_gpus(struct slurm_request *slurm, struct error *err)
{
    struct draft *draft = &slurm->draft;
    const struct request *request = &draft->request;
    const char *per_socket = json_get_string(slurm->typed, "gpus-per-socket");
    if (per_socket) {
        struct gres gpus;
        TRY(gres_parse_gpus(per_socket, &gpus, err));
        if (!slurm->sockets)
            return fail(err, -EINVAL, "--gpus-per-socket needs --sockets-per-node");
        gpus.count *= slurm->sockets;
        TRY(set_gpu_count(draft, "gpus", &gpus, err));
    }
    int64_t per_node = request->gpus_milli / WHOLE_GPU, per_task = request->gpus_per_process;
    if (request->total_gpus && per_node && !request->nodes)
        TRY(draft_set_number(draft, "nodes", (request->total_gpus + per_node - 1) / per_node, err));
    if (!per_task || request->processes || request->processes_per_node)
        return 0;
    if (request->total_gpus >= per_task)
        return draft_set_number(draft, "processes", request->total_gpus / per_task, err);
    if (per_node >= per_task)
        return draft_set_number(draft, "processes_per_node", per_node / per_task, err);
    return 0;
}
