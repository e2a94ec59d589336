#include "model/gpu.h"

#include <assert.h>
#include <ctype.h>

#include "base/wording/configuration.h"

#define RECORD struct gpu
static const struct member gpu_members[] = {
    { MEMBER("uuid", TEXT, uuid), "What identifies the card", .max = 128 },
    { MEMBER("type", SITE_NAME, type), "The type that jobs ask for" },
    { MEMBER("name", TEXT, name), "Its maker's name for it", .max = 256 },
    { MEMBER("memory_bytes", SIZE, memory_bytes), "Its memory" },
    { MEMBER("problem", TEXT, problem), "Why it is withdrawn, and its jobs stopped", .max = 256 },
    { MEMBER("fault", TEXT, fault), "Why it takes no new job", .max = 256 },
    { MEMBER("capability", MILLI, capability_milli), "Its compute capability" },
    { MEMBER("cuda_version", INT, cuda_version), "The newest CUDA that its driver runs" },
    { 0 },
};
const struct record_type gpu_type = { sizeof(RECORD), gpu_members };

/* Cards up to this size have GDDR memory, of which ECC takes a sixteenth. Larger ones lose none to
 * it, and a sixteenth of theirs could be the step to another model. */
static const int64_t largest_with_ecc_loss = 48 * GIB;

static int64_t round_up(int64_t bytes, int64_t step)
{
    return (bytes + step - 1) / step * step;
}

int64_t gpu_rate_memory(int64_t reported_bytes)
{
    if (reported_bytes < GIB || reported_bytes > TIB)
        return reported_bytes;
    /* Those that lose to ECC come in steps of 4G. Firmware takes up to a fiftieth more; any more
     * slack, and an 11G card would pass for 12G. */
    int64_t with_ecc = reported_bytes / 15 * 16, step = round_up(with_ecc, 4 * GIB);
    if (step <= largest_with_ecc_loss && step - with_ecc <= step / 50)
        return step;
    return round_up(reported_bytes, GIB);
}

char *gpu_type_from_name(const char *name)
{
    static const char *const brands[] = { "nvidia", "geforce", "tesla", "quadro", "grid" };
    static const char *const grades[] = { "ti", "super", "ada" };
    AUTO(free) char *lower = str_lower(xstrdup(name));
    AUTO(strv) struct strv words = { 0 };
    strv_split(&words, lower, " -_/()");
    AUTO(buf) struct buf type = { 0 };
    bool numbered = false;
    VEC_EACH(word, &words) {
        if (strv_contains(&(struct strv){ (char **)brands, COUNT_OF(brands) }, *word))
            continue;
        /* The model ends with its number. What follows is packaging and grades, in any order. */
        if (numbered && !strv_contains(&(struct strv){ (char **)grades, COUNT_OF(grades) }, *word))
            continue;
        numbered = numbered || strpbrk(*word, "0123456789");
        buf_puts(&type, *word);
    }
    return xstrdup(str_is_name(buf_text(&type)) ? buf_text(&type) : "gpu");
}

static bool are_alike(const struct gpu *a, const struct gpu *b, bool with_sizes)
{
    return str_equal(a->type, b->type) &&
           (!with_sizes || gpu_rate_memory(a->memory_bytes) == gpu_rate_memory(b->memory_bytes));
}

static void describe(struct buf *out, const gpu_list *gpus, bool with_sizes)
{
    VEC_EACH(gpu, gpus) {
        int count = 0;
        bool is_first = true;
        VEC_EACH(other, gpus) {
            if (!are_alike(gpu, other, with_sizes))
                continue;
            count++;
            is_first = is_first && other >= gpu;
        }
        if (!is_first)
            continue;
        buf_printf(out, "%s%s:%d", gpu == gpus->items ? "" : ",", gpu->type, count);
        if (with_sizes && gpu->memory_bytes)
            buf_printf(out, ":%s", format_size(gpu_rate_memory(gpu->memory_bytes)).text);
    }
}

void gpus_describe(struct buf *out, const gpu_list *gpus)
{
    describe(out, gpus, false);
}

void gpus_describe_with_sizes(struct buf *out, const gpu_list *gpus)
{
    describe(out, gpus, true);
}

static int parse_group(char *text, struct gpu_group *group, struct error *err)
{
    /* A size ends with its unit, and a count does not. */
    char *colon = strrchr(text, ':');
    if (colon && isalpha((unsigned char)text[strlen(text) - 1])) {
        TRY(parse_size(colon + 1, &group->memory_bytes, err));
        *colon = '\0';
    }
    if (text[strspn(text, "0123456789")] == '\0')
        return parse_int(text, 0, INT32_MAX, &group->amount.count, err);
    return amount_parse(text, &group->amount, err);
}

int gpu_group_parse(const char *text, struct gpu_group *ret, struct error *err)
{
    AUTO(free) char *copy = xstrdup(text);
    struct gpu_group group = { 0 };
    if (parse_group(copy, &group, err) < 0)
        return fail_as(err, not_a_gpu_count, .value = text);
    *ret = group;
    return 0;
}

struct gpu_group gpu_group_of(const char *text)
{
    struct gpu_group group = { 0 };
    int rc = gpu_group_parse(text, &group, &(struct error){ 0 });
    assert(rc == 0);
    return group;
}

bool gpu_can_save(const struct gpu *gpu)
{
    if (str_after(gpu->uuid ?: "declared-", "declared-"))
        return true;
    return gpu->cuda_version >= CUDA_THAT_SAVES && !str_after(gpu->uuid, "MIG-");
}
