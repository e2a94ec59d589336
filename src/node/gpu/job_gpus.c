/* docs/using/gpus.md lists these variables. */
#include "node/gpu/job_gpus.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "node/gpu/sysfs.h"

/* An OpenCL loader that is sent here for its drivers finds none. */
static const char no_opencl_drivers[] = "/nonexistent/berth";

struct job_gpus {
    const struct launch *launch;
    const struct share *share, *shown;
    struct cards cards;           /* all of the node's, as they were at the launch */
    VEC(const struct card *) own; /* those of its GPUs that are more than declared */
};

static bool is_declared(const struct gpu_share *gpu)
{
    return str_after(gpu->uuid ?: "declared-", "declared-");
}

/* One that was only declared when it was given is the card that has since come in its place. */
static const struct card *card_of(const struct cards *cards, const struct gpu_share *gpu)
{
    if (!is_declared(gpu))
        return cards_find(cards, gpu->uuid);
    return (size_t)gpu->index < cards->list.count ? &cards->list.items[gpu->index] : NULL;
}

/* A fault keeps only a job that is `starting` away, and not the steps of one that runs. */
static int check_own(const struct cards *cards, const struct share *share, bool starting,
                     struct error *err)
{
    VEC_EACH(gpu, &share->gpus) {
        const struct card *card = card_of(cards, gpu);
        const char *why = is_declared(gpu) ? NULL : "the node no longer has it";
        if (card)
            why = starting ? gpu_why_withdrawn(&card->gpu) : card->gpu.problem;
        if (why)
            return fail(err, -ENODEV, "GPU %d of %s was withdrawn: %s", (int)gpu->index,
                        share->node, why);
    }
    return 0;
}

int job_gpus_confirm(const struct launch *launch, struct error *err)
{
    const struct share *share = launch_share(launch);
    if (!share->gpus.count)
        return 0;
    AUTO(cards) struct cards cards = { 0 };
    /* A record that cannot be read is no card's fault, and job_gpus_open() reports it. */
    if (cards_load_fresh(&cards, &(struct error){ 0 }) < 0)
        return 0;
    int rc = check_own(&cards, share, true, err);
    return rc < 0 ? fail_wrap(err, rc, "it did not start, and can be run again on a sound GPU") : 0;
}

static int find_own(struct job_gpus *gpus, struct error *err)
{
    TRY(cards_load(&gpus->cards, err));
    TRY(check_own(&gpus->cards, gpus->share, false, err));
    VEC_EACH(gpu, &gpus->share->gpus) {
        const struct card *card = card_of(&gpus->cards, gpu);
        if (card)
            VEC_PUSH(&gpus->own, card);
    }
    return 0;
}

int job_gpus_open(const struct launch *launch, struct job_gpus **ret, struct error *err)
{
    struct job_gpus *gpus = NEW(struct job_gpus);
    *gpus = (struct job_gpus){ launch, launch_share(launch), launch_share(launch) };
    int rc = find_own(gpus, err);
    if (rc < 0)
        job_gpus_free(gpus);
    else
        *ret = gpus;
    return rc;
}

void job_gpus_free(struct job_gpus *gpus)
{
    if (!gpus)
        return;
    cards_cleanup(&gpus->cards);
    free(gpus->own.items);
    free(gpus);
}

void job_gpus_show_only(struct job_gpus *gpus, const struct share *share)
{
    gpus->shown = share;
}

static bool is_shown(const struct job_gpus *gpus, const struct card *card)
{
    VEC_EACH(gpu, &gpus->shown->gpus)
        if (card_of(&gpus->cards, gpu) == card)
            return true;
    return false;
}

static bool node_has(const struct job_gpus *gpus, enum gpu_kind kind)
{
    VEC_EACH(card, &gpus->cards.list)
        if (card->kind == kind)
            return true;
    return false;
}

static bool job_has(const struct job_gpus *gpus, enum gpu_kind kind)
{
    VEC_EACH(card, &gpus->own)
        if ((*card)->kind == kind)
            return true;
    return false;
}

/* Whether denying device files leaves the job just its own cards of this kind to count. */
static bool sees_only_own(const struct job_gpus *gpus, enum gpu_kind kind, bool confined)
{
    VEC_EACH(card, &gpus->cards.list)
        if (card->kind == kind && !card->gpu.problem)
            confined = confined && card->files.count && file_exists(card->files.items[0]);
    return confined;
}

/* Its cards of one kind: counted among themselves, or else among the host's. A runtime takes either
 * numbers or UUIDs, so one card that has no number makes it UUIDs for all. */
static void put_own(struct buf *out, const struct job_gpus *gpus, enum gpu_kind kind, bool alone)
{
    bool by_uuid = false;
    VEC_EACH(card, &gpus->own)
        if ((*card)->kind == kind)
            by_uuid = by_uuid || (*card)->slice || (!alone && !(*card)->number);
    int64_t count = 0;
    VEC_EACH(card, &gpus->own) {
        if ((*card)->kind != kind)
            continue;
        count++;
        if (!is_shown(gpus, *card))
            continue;
        buf_separate(out, ",");
        if (alone && !by_uuid)
            buf_put_int(out, count - 1);
        else
            buf_puts(out, by_uuid ? (*card)->gpu.uuid : (*card)->number);
    }
}

static void describe_nvidia(const struct job_gpus *gpus, struct strv *env, bool confined)
{
    AUTO(buf) struct buf list = { 0 };
    put_own(&list, gpus, GPU_NVIDIA, sees_only_own(gpus, GPU_NVIDIA, confined));
    VEC_EACH(gpu, &gpus->shown->gpus) {
        if (card_of(&gpus->cards, gpu))
            continue;
        buf_separate(&list, ",");
        buf_put_int(&list, gpu->index);
    }
    /* Where there are cards, CUDA would read the lack of the variable as leave to use them all. */
    if (gpus->launch->node_has_gpus || gpus->cards.list.count)
        env_set(env, "CUDA_VISIBLE_DEVICES", "%s", buf_text(&list));
    /* Its own order puts the fastest card first. */
    if (list.length)
        env_set(env, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
}

/* The cards that ROCm would count in the job, were it not told otherwise. */
static int64_t count_reachable_amd(const struct job_gpus *gpus, bool alone)
{
    int64_t count = 0;
    if (alone) {
        VEC_EACH(card, &gpus->own)
            count += (*card)->kind == GPU_AMD;
        return count;
    }
    VEC_EACH(card, &gpus->cards.list)
        count += card->kind == GPU_AMD;
    VEC_EACH(card, &gpus->cards.passed_over)
        count += card->kind == GPU_AMD;
    return count;
}

static void describe_amd(const struct job_gpus *gpus, struct strv *env, bool confined)
{
    if (!node_has(gpus, GPU_AMD))
        return;
    bool alone = sees_only_own(gpus, GPU_AMD, confined);
    AUTO(buf) struct buf list = { 0 }, within = { 0 };
    put_own(&list, gpus, GPU_AMD, alone);
    /* HIP picks again from what ROCR leaves, by its own variable or else by CUDA's. */
    int64_t count = 0;
    VEC_EACH(card, &gpus->own)
        if ((*card)->kind == GPU_AMD && is_shown(gpus, *card))
            buf_printf(&within, "%s%" PRId64, within.length ? "," : "", count++);
    /* Only ROCR's variable binds OpenMP and OpenCL too, but Ray and verl refuse to run with it. So
     * it is set only where there is a card to hide. */
    if (count < count_reachable_amd(gpus, alone))
        env_set(env, "ROCR_VISIBLE_DEVICES", "%s", buf_text(&list));
    if (!count)
        return;
    env_set(env, "HIP_VISIBLE_DEVICES", "%s", buf_text(&within));
    if (!node_has(gpus, GPU_NVIDIA))
        env_set(env, "CUDA_VISIBLE_DEVICES", "%s", buf_text(&within));
}

/* OpenCL has no variable that picks devices, so a job is told its own, or shown none. */
static void describe_opencl(const struct job_gpus *gpus, struct strv *env, bool confined)
{
    if (!node_has(gpus, GPU_OPENCL) || sees_only_own(gpus, GPU_OPENCL, confined))
        return;
    AUTO(buf) struct buf list = { 0 };
    put_own(&list, gpus, GPU_OPENCL, false);
    env_set(env, "BERTH_OPENCL_DEVICES", "%s", buf_text(&list));
    if (!gpus->share->gpus.count)
        env_set(env, "OCL_ICD_VENDORS", "%s", no_opencl_drivers);
}

void job_gpus_describe(const struct job_gpus *gpus, struct strv *env, bool confined)
{
    /* The submitter's are about other cards. */
    static const char *const stale[] = {
        "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",    "NVIDIA_VISIBLE_DEVICES",
        "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",  "GPU_DEVICE_ORDINAL",
        "ZE_AFFINITY_MASK",     "BERTH_OPENCL_DEVICES", "BERTH_GPU_UUIDS",
    };
    for (size_t i = 0; i < COUNT_OF(stale); i++)
        env_unset(env, stale[i]);
    if (str_equal(env_get(env, "OCL_ICD_VENDORS"), no_opencl_drivers))
        env_unset(env, "OCL_ICD_VENDORS");
    describe_nvidia(gpus, env, confined);
    describe_amd(gpus, env, confined);
    describe_opencl(gpus, env, confined);
    AUTO(buf) struct buf uuids = { 0 };
    VEC_EACH(card, &gpus->own) {
        if (!is_shown(gpus, *card))
            continue;
        buf_separate(&uuids, ",");
        buf_puts(&uuids, (*card)->gpu.uuid);
    }
    if (uuids.length)
        env_set(env, "BERTH_GPU_UUIDS", "%s", uuids.data);
}

static void add_files(struct strv *to, const struct strv *files, const struct strv *except)
{
    VEC_EACH(file, files)
        if (!strv_contains(to, *file) && !strv_contains(except, *file) && file_exists(*file))
            strv_add(to, *file);
}

/* A card that failed from the start is in no record, and CUDA would count it if it recovered. */
static void list_nvidia_files(struct strv *files)
{
    AUTO(free) char *folder = gpu_path("/dev");
    AUTO(strv) struct strv names = { 0 };
    folder_list(folder, &names);
    VEC_EACH(name, &names) {
        const char *rest = str_after(*name, "nvidia");
        if (rest && scan_digits(&rest, &(int64_t){ 0 }) && !*rest)
            strv_adopt(files, path_join(folder, *name));
    }
}

void job_gpus_files(const struct job_gpus *gpus, struct strv *own, struct strv *others)
{
    VEC_EACH(card, &gpus->own) {
        add_files(own, &(*card)->files, own);
        add_files(own, &(*card)->control_files, own);
    }
    VEC_EACH(card, &gpus->cards.list)
        add_files(others, &card->files, own);
    VEC_EACH(card, &gpus->cards.passed_over)
        add_files(others, &card->files, own);
    AUTO(strv) struct strv unrecorded = { 0 };
    if (node_has(gpus, GPU_NVIDIA) && gpus->own.count == gpus->share->gpus.count)
        list_nvidia_files(&unrecorded);
    add_files(others, &unrecorded, own);
}

const struct card *job_gpus_card(const struct job_gpus *gpus, size_t index)
{
    return index < gpus->own.count ? gpus->own.items[index] : NULL;
}

static int64_t numa_node_of(const struct job_gpus *gpus, const struct gpu_share *gpu)
{
    const struct card *card = card_of(&gpus->cards, gpu);
    return card ? card->numa_node : NONE;
}

int64_t job_gpus_numa_node(const struct job_gpus *gpus, const struct share *share)
{
    int64_t best = NONE, most = 0;
    VEC_EACH(gpu, &share->gpus) {
        int64_t node = numa_node_of(gpus, gpu), count = 0;
        VEC_EACH(other, &share->gpus)
            count += numa_node_of(gpus, other) == node;
        if (node != NONE && count > most) {
            best = node;
            most = count;
        }
    }
    return best;
}

int64_t job_gpus_memory_bytes(const struct job_gpus *gpus)
{
    int64_t bytes = 0;
    VEC_EACH(card, &gpus->own)
        bytes += (*card)->gpu.memory_bytes;
    return bytes;
}

bool job_gpus_are_nvidia(const struct job_gpus *gpus)
{
    return job_has(gpus, GPU_NVIDIA);
}

struct gpu_reading job_gpus_read(const struct job_gpus *gpus)
{
    const struct gpu_reading unknown = { NONE, NONE };
    AUTO(cards) struct cards now = { 0 };
    /* A record that cannot be read only costs one sample. */
    if (!gpus->own.count || cards_load(&now, &(struct error){ 0 }) < 0)
        return unknown;
    int64_t busy_sum = 0, most_bytes = 0;
    bool has_busy = true, has_memory = true;
    VEC_EACH(gpu, &gpus->share->gpus) {
        const struct card *card = card_of(&now, gpu);
        if (!card || card->gpu.problem || gpu->milli < WHOLE_GPU ||
            clock_steady_ms() > card->stale_ms)
            return unknown;
        has_busy = has_busy && card->busy_percent != NONE;
        has_memory = has_memory && card->used_bytes != NONE;
        busy_sum += card->busy_percent;
        most_bytes = MAX(most_bytes, card->used_bytes);
    }
    /* Rounded up, so that one card at work among many is not taken for none. */
    int64_t count = (int64_t)gpus->own.count;
    return (struct gpu_reading){ has_busy ? (busy_sum + count - 1) / count : NONE,
                                 has_memory ? most_bytes : NONE };
}
