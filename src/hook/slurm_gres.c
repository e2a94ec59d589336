/* GPUs as Slurm spells them: "gres/gpu:TYPE:COUNT". A job has three counts, but only one type. */
#include "hook/slurm.h"
#include "model/gres.h"

static const char *const count_members[] = { "gpus", "total_gpus", "gpus_per_process" };

/* Where an update says nothing, the job's own value stands. */
static const json_t *in_force(const struct desc *desc, const char *member)
{
    const json_t *value = json_object_get(desc->job, member);
    return value || !desc->partial ? value : json_object_get(desc->review->call->current, member);
}

static json_t *get_gpus(const struct desc *desc, const struct desc_field *field)
{
    if (!json_object_get(desc->job, field->member) && !json_object_get(desc->job, "gpu_type"))
        return NULL;
    double count = json_number_value(in_force(desc, field->member));
    if (count <= 0)
        return NULL;
    const char *type = json_string_value(in_force(desc, "gpu_type"));
    /* Slurm has no fractions, and a share of a GPU is still the use of one. */
    return json_sprintf("%sgpu:%s%s%.0f", slurm_style_gres_prefix(&desc->review->hook->style),
                        type ?: "", type ? ":" : "", MAX(count, 1));
}

/* Since 23.11, --cpus-per-task is there too. Only hooks that look for it are shown it: older ones
 * take any `tres_per_task` for GPUs. */
json_t *gpus_get(const struct desc *desc, const struct desc_field *field)
{
    AUTO(json) json_t *gpus = get_gpus(desc, field);
    json_int_t cpus = json_get_int(desc->job, "cpus_per_process");
    if (!cpus || !desc->review->hook->style.task_cpus || !str_equal(field->name, "tres_per_task"))
        return TAKE(gpus);
    return json_sprintf("cpu=%" JSON_INTEGER_FORMAT "%s%s", cpus, gpus ? "," : "",
                        json_string_value(gpus) ?: "");
}

static bool counts_other_gpus(const struct desc *desc, const struct desc_field *field)
{
    for (size_t i = 0; i < COUNT_OF(count_members); i++)
        if (!str_equal(count_members[i], field->member) &&
            json_number_value(in_force(desc, count_members[i])) > 0)
            return true;
    return false;
}

/* Without `gpus`, takes back what the job asked for. */
static void put_gpus(struct desc *desc, const struct desc_field *field, const struct gres *gpus)
{
    json_t *none = gpus ? json_null() : NULL;
    bool any = gpus && gpus->count;
    desc_put(desc, field->member, any ? json_integer(gpus->count) : none);
    if (any && gpus->type[0])
        desc_put(desc, "gpu_type", json_string(gpus->type));
    else if (!counts_other_gpus(desc, field))
        desc_put(desc, "gpu_type", none);
    if (!any && !counts_other_gpus(desc, field) && in_force(desc, "gpu_memory_bytes"))
        desc_put(desc, "gpu_memory_bytes", none);
}

int gpus_set(struct desc *desc, const struct desc_field *field, const char *text, struct error *err)
{
    AUTO(strv) struct strv items = { 0 };
    if (text && !str_equal_nocase(text, "none"))
        strv_split(&items, text, ", ");
    struct gres gpus = { 0 };
    int rc = 0; /* an entry that is left out is reported, and the others still apply */
    VEC_EACH(item, &items) {
        if (str_after(*item, "cpu=") && str_equal(field->name, "tres_per_task")) {
            AUTO(json) json_t *cpus = json_string(str_after(*item, "cpu="));
            TRY(desc_set(desc, "cpus_per_task", cpus, err));
            continue;
        }
        if (!gres_is_gpu(*item)) {
            rc =
                fail(err, -ENOTSUP, "'%.80s' is left out, since only GPUs are counted here", *item);
            continue;
        }
        struct gres more;
        TRY(gres_parse(*item, &more, err));
        if (gpus.count)
            rc = fail(err, -ENOTSUP, "'%.80s' is left out, since GPUs come twice", *item);
        else
            gpus = more;
    }
    put_gpus(desc, field, text ? &gpus : NULL);
    return rc;
}
