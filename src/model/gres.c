#include "model/gres.h"

#include <ctype.h>

#include "base/units.h"
#include "base/wording/values.h"
#include "model/request.h"

static const char separators[] = ":=";

const char *gres_skip_prefix(const char *text)
{
    bool has_prefix = str_after(text, "gres/") || str_after(text, "gres:");
    return has_prefix ? text + strlen("gres/") : text;
}

bool gres_is_gpu(const char *text)
{
    const char *rest = str_after(gres_skip_prefix(text), "gpu");
    return rest && (!*rest || strchr(separators, *rest));
}

bool gres_parse_count(const char *text, int64_t *ret)
{
    static const char units[] = "KMGT";
    int64_t count;
    if (!scan_digits(&text, &count))
        return false;
    const char *unit = *text ? strchr(units, toupper((unsigned char)*text++)) : "";
    int shift = unit && *unit ? 10 * (int)(unit - units + 1) : 0;
    bool ends = !*text || str_equal_nocase(text, "B") || str_equal_nocase(text, "iB");
    if (!unit || !ends || count > MAX_AMOUNT >> shift)
        return false;
    *ret = count << shift;
    return true;
}

static bool is_digits(const char *word)
{
    return !word[strspn(word, "0123456789")];
}

/* `text` is what follows the name. */
static bool read_type_and_count(const char *text, struct gres *gres)
{
    AUTO(strv) struct strv words = { 0 };
    strv_split(&words, text, separators);
    if (!words.count)
        return true;
    /* A script whose variable for the count was empty must not get one by default. */
    if (strchr(separators, text[strlen(text) - 1]))
        return false;
    const char *last = words.items[words.count - 1];
    if (is_digits(last) || !str_equal(gres->name, "gpu"))
        gres->counted = gres_parse_count(last, &gres->count);
    bool is_too_many = str_equal(gres->name, "gpu") && gres->count > INT32_MAX;
    if (is_digits(last) && (!gres->counted || is_too_many))
        return false;
    size_t types = words.count - gres->counted;
    if (types > 1 || (types == 1 && (!str_is_site_name(words.items[0]) || *words.items[0] == '-')))
        return false;
    if (types == 1)
        strcpy(gres->type, words.items[0]);
    return true;
}

int gres_parse(const char *text, struct gres *ret, struct error *err)
{
    const char *entry = gres_skip_prefix(text);
    AUTO(free) char *name = xstrndup(entry, strcspn(entry, separators));
    struct gres gres = { .count = 1 };
    if (str_is_site_name(name)) {
        strcpy(gres.name, name);
        if (read_type_and_count(entry + strlen(name), &gres)) {
            *ret = gres;
            return 0;
        }
    }
    if (gres_is_gpu(text))
        return fail_as(err, not_a_gpu_resource, .value = text);
    return fail_as(err, not_a_resource, .value = text);
}

int gres_parse_gpus(const char *text, struct gres *ret, struct error *err)
{
    struct gres gres = { .name = "gpu", .count = 1 };
    if (!read_type_and_count(text, &gres))
        return fail_as(err, not_a_number_of_gpus, .value = text);
    *ret = gres;
    return 0;
}
