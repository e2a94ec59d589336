/* The half of ini.h that changes a text. */
#include "base/hostlist.h"
#include "base/ini.h"
#include "base/json.h"
#include "base/text.h"

/* A heading, and the lines up to the next. The first of a text's blocks has no heading. */
struct ini_block {
    struct strv lines;
    bool own;   /* it is about names in question, and no others */
    bool whole; /* and about all of them */
};

typedef VEC(struct ini_block) block_list;

/* A line without its comment and its blanks. */
static char *bare(const char *line)
{
    AUTO(free) char *copy = xstrdup(line);
    text_soften_spaces(copy);
    copy[ini_comment_at(copy)] = '\0';
    const char *text = str_trim(copy);
    return xstrdup(*text == ';' ? "" : text);
}

static bool sets(const char *line, const char *key)
{
    AUTO(free) char *text = bare(line);
    text[strcspn(text, "=")] = '\0';
    return *text && (!key || str_equal_nocase(str_trim(text), key));
}

/* The lines up to its last key. What follows is about the next section. */
static size_t body_size(const struct ini_block *block)
{
    size_t size = block->lines.count;
    while (size > 1 && !sets(block->lines.items[size - 1], NULL))
        size--;
    return size;
}

static char *heading_for(const char *kind, const char *name)
{
    return xasprintf("[%s%s%s]", kind, *name ? " " : "", name);
}

/* The names of users need not be a host list. */
static void expand(const char *list, struct strv *names)
{
    if (site_names_expand(list, names, &(struct error){ 0 }) < 0) {
        strv_cleanup(names);
        strv_split(names, list, ", \t\"");
    }
}

/* Whether the heading is of that kind. If so, it adds the heading's names. */
static bool read_heading(const char *heading, const char *kind, struct strv *names)
{
    AUTO(free) char *text = bare(heading);
    text[strlen(text) - 1] = '\0';
    char *word = str_trim(text + 1), *rest = word + strcspn(word, " \t");
    if (*rest)
        *rest++ = '\0';
    if (!str_equal_nocase(word, kind))
        return false;
    expand(rest, names);
    return true;
}

/* Gives a heading other names, and keeps its comment. */
static char *rename_heading(const char *heading, const char *kind, const struct strv *names)
{
    AUTO(buf) struct buf list = { 0 };
    const char *comment = heading + ini_comment_at(heading);
    if (str_equal(kind, "user"))
        strv_join(&list, names, ", ");
    else
        hostlist_format(&list, names);
    return xasprintf("[%s %s]%s%s", kind, list.data, *comment ? "  " : "", comment);
}

/* `wanted` is the set of the names in question. */
static void add_block(block_list *blocks, struct ini_block block, const char *kind,
                      const json_t *wanted)
{
    AUTO(strv) struct strv names = { 0 }, own = { 0 }, others = { 0 };
    bool is_of_kind = blocks->count && read_heading(block.lines.items[0], kind, &names);
    VEC_EACH(name, &names)
        strv_add(json_object_get(wanted, *name) ? &own : &others, *name);
    block.own = is_of_kind && (own.count || !json_object_size(wanted));
    block.whole = block.own && own.count == json_object_size(wanted);
    if (own.count && others.count) {
        AUTO(free) char *heading = block.lines.items[0];
        struct ini_block shared = { 0 };
        strv_adopt(&shared.lines, rename_heading(heading, kind, &others));
        strv_add_all(&shared.lines, block.lines.items + 1, body_size(&block) - 1);
        strv_add(&shared.lines, "");
        VEC_PUSH(blocks, shared);
        block.lines.items[0] = rename_heading(heading, kind, &own);
    }
    VEC_PUSH(blocks, block);
}

static block_list take_apart(struct buf *text, const char *kind, const char *name)
{
    AUTO(strv) struct strv names = { 0 };
    AUTO(json) json_t *wanted = json_object();
    expand(name, &names);
    VEC_EACH(each, &names)
        json_object_set_nocheck(wanted, *each, json_true());
    block_list blocks = { 0 };
    struct ini_block block = { 0 };
    struct error ignored; /* the text has been parsed, which refuses what cannot be cleaned */
    text_clean(text, &ignored);
    for (char *rest = text->data, *line; (line = text_next_line(&rest));) {
        AUTO(free) char *content = bare(line);
        if (*content == '[') {
            add_block(&blocks, block, kind, wanted);
            block = (struct ini_block){ 0 };
        }
        strv_add(&block.lines, line);
    }
    add_block(&blocks, block, kind, wanted);
    return blocks;
}

static void put_together(struct buf *text, block_list *blocks)
{
    buf_truncate(text, 0);
    VEC_EACH(block, blocks) {
        VEC_EACH(line, &block->lines)
            buf_printf(text, "%s\n", *line);
        strv_cleanup(&block->lines);
    }
    free(blocks->items);
    while (text->length > 1 && str_equal(text->data + text->length - 2, "\n\n"))
        buf_truncate(text, text->length - 1);
}

static void set_key(struct ini_block *block, const char *key, const char *value)
{
    size_t at = 1, size = body_size(block);
    while (at < size && !sets(block->lines.items[at], key))
        at++;
    if (at == size) {
        strv_add(&block->lines, "");
        char **lines = block->lines.items, *added = lines[block->lines.count - 1];
        memmove(lines + at + 1, lines + at, (block->lines.count - 1 - at) * sizeof *lines);
        lines[at] = added;
    }
    AUTO(free) char *old = block->lines.items[at];
    const char *comment = old + ini_comment_at(old),
               *quote = value[ini_comment_at(value)] ? "\"" : "";
    block->lines.items[at] = xasprintf("%s =%s%s%s%s%s%s", key, *value ? " " : "", quote, value,
                                       quote, *comment ? "  " : "", comment);
}

bool ini_can_hold(const char *value)
{
    size_t quotes = 0;
    for (const char *at = value; *at; at++)
        quotes += *at == '"';
    return !strpbrk(value, "\r\n") && quotes % 2 == 0 && !(quotes && value[ini_comment_at(value)]);
}

void ini_set(struct buf *text, const char *kind, const char *name, const char *key,
             const char *value)
{
    block_list blocks = take_apart(text, kind, name);
    struct ini_block *last = NULL;
    VEC_EACH(block, &blocks)
        if (block->whole)
            last = block;
    if (!last && (value || !key)) {
        struct strv *before = &blocks.items[blocks.count - 1].lines;
        struct ini_block added = { .own = true };
        if (before->count && *before->items[before->count - 1])
            strv_add(before, "");
        strv_adopt(&added.lines, heading_for(kind, name));
        VEC_PUSH(&blocks, added);
        last = &blocks.items[blocks.count - 1];
    }
    VEC_EACH(block, &blocks) {
        if (!key || !block->own)
            continue;
        /* Every line that sets the key goes, except the very last, which is rewritten below. */
        bool keep = value && block == last;
        for (size_t i = block->lines.count; i-- > 1;) {
            if (!sets(block->lines.items[i], key))
                continue;
            if (!keep)
                strv_remove(&block->lines, i);
            keep = false;
        }
    }
    if (last && key && value)
        set_key(last, key, value);
    put_together(text, &blocks);
}

void ini_remove(struct buf *text, const char *kind, const char *name)
{
    block_list blocks = take_apart(text, kind, name);
    VEC_EACH(block, &blocks) {
        if (!block->own)
            continue;
        for (size_t size = body_size(block); size > 0; size--)
            strv_remove(&block->lines, 0);
        if (block->lines.count && !*block->lines.items[0])
            strv_remove(&block->lines, 0);
    }
    put_together(text, &blocks);
}
