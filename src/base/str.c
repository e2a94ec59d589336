#include "base/str.h"

#include <assert.h>
#include <ctype.h>
#include <strings.h>

#include "base/text.h"

char *xstrdup(const char *text)
{
    return text ? xmemdup(text, strlen(text) + 1) : NULL;
}

char *xstrndup(const char *text, size_t length)
{
    length = strnlen(text, length);
    char *copy = xrealloc(NULL, length + 1); /* calloc() passes over glibc's cache of blocks */
    copy[length] = '\0';
    return memcpy(copy, text, length);
}

char *xasprintf(const char *format, ...)
{
    struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    return buf_take(&text);
}

void str_set(char **target, const char *text)
{
    char *copy = xstrdup(text);
    free(*target);
    *target = copy;
}

bool str_equal(const char *a, const char *b)
{
    return a && b ? *a == *b && strcmp(a, b) == 0 : a == b;
}

bool str_equal_nocase(const char *a, const char *b)
{
    /* The two cases of a letter differ only in that bit. */
    return a && b ? (*a | 0x20) == (*b | 0x20) && strcasecmp(a, b) == 0 : a == b;
}

const char *str_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

char *str_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

char *str_lower(char *text)
{
    for (char *at = text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return text;
}

int str_compare_natural(const char *a, const char *b)
{
    if (strcmp(a, b) == 0)
        return 0;
    while (*a || *b) {
        size_t digits_a = strspn(a, "0123456789"), digits_b = strspn(b, "0123456789");
        if (digits_a && digits_b && digits_a != digits_b)
            return COMPARE(digits_a, digits_b);
        size_t length = digits_a && digits_b ? digits_a : 1;
        int order = strncmp(a, b, length);
        if (order)
            return order;
        a += length;
        b += length;
    }
    return 0;
}

bool str_is_name(const char *text)
{
    if (!isalnum((unsigned char)text[0]) || strlen(text) > 64)
        return false;
    for (; *text; text++)
        if (!isalnum((unsigned char)*text) && !strchr("._-", *text))
            return false;
    return true;
}

bool str_is_site_name(const char *text)
{
    if (strlen(text) > 64 || *text == '#' || str_after("..", text) || strpbrk(text, " ,\\\""))
        return false;
    return text_is_visible(text);
}

void strv_cleanup(struct strv *list)
{
    VEC_EACH(item, list)
        free(*item);
    free(list->items);
    *list = (struct strv){ 0 };
}

void strv_adopt(struct strv *list, char *text)
{
    /* The capacity is implied: it doubles whenever the count plus its NULL is a power of two. */
    size_t slots = list->count + 1;
    if ((slots & (slots - 1)) == 0)
        list->items = xrealloc(list->items, 2 * slots * sizeof(char *));
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strv_add(struct strv *list, const char *text)
{
    strv_adopt(list, xstrdup(text));
}

void strv_add_all(struct strv *list, char *const *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        strv_add(list, items[i]);
}

void strv_split(struct strv *list, const char *text, const char *separators)
{
    while (*(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        strv_adopt(list, xstrndup(text, length));
        text += length;
    }
}

void strv_remove(struct strv *list, size_t position)
{
    assert(position < list->count);
    free(list->items[position]);
    memmove(list->items + position, list->items + position + 1,
            (list->count - position) * sizeof(char *));
    list->count--;
}

void strv_join(struct buf *out, const struct strv *list, const char *separator)
{
    for (size_t i = 0; i < list->count; i++) {
        buf_puts(out, i ? separator : "");
        buf_puts(out, list->items[i]);
    }
}

bool strv_contains(const struct strv *list, const char *text)
{
    VEC_EACH(item, list)
        if (str_equal(*item, text))
            return true;
    return false;
}

bool strv_contains_nocase(const struct strv *list, const char *text)
{
    VEC_EACH(item, list)
        if (str_equal_nocase(*item, text))
            return true;
    return false;
}

static int compare_items(const void *a, const void *b)
{
    return str_compare_natural(*(char *const *)a, *(char *const *)b);
}

void strv_sort_natural(struct strv *list)
{
    VEC_SORT(list, compare_items);
}

static const char *value_of(const char *entry, const char *name)
{
    const char *rest = entry[0] == name[0] ? str_after(entry, name) : NULL;
    return rest && *rest == '=' ? rest + 1 : NULL;
}

const char *env_get(const struct strv *env, const char *name)
{
    VEC_EACH(entry, env)
        if (value_of(*entry, name))
            return value_of(*entry, name);
    return NULL;
}

void env_unset(struct strv *env, const char *name)
{
    for (size_t i = env->count; i-- > 0;)
        if (value_of(env->items[i], name))
            strv_remove(env, i);
}

void env_set(struct strv *env, const char *name, const char *format, ...)
{
    struct buf entry = { 0 };
    buf_puts(&entry, name);
    buf_putc(&entry, '=');
    va_list args;
    va_start(args, format);
    buf_vprintf(&entry, format, args);
    va_end(args);
    env_unset(env, name);
    strv_adopt(env, buf_take(&entry));
}

void env_set_all(struct strv *env, const struct strv *settings)
{
    VEC_EACH(setting, settings) {
        AUTO(free) char *name = xstrndup(*setting, strcspn(*setting, "="));
        env_set(env, name, "%s", str_after(*setting + strlen(name), "=") ?: "");
    }
}
