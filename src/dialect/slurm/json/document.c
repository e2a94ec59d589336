#include "dialect/slurm/json/document.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/values.h"

#define PARSER "v0.0.45"

/* A command that fails before it has this much has printed nothing. */
static const size_t piece_bytes = 64 * KIB;

struct document {
    struct buf text;
    struct buf value, quoted; /* scratch space */
    size_t depth;
    bool is_compact, is_empty; /* the latter of the object or array that is open */
    json_t *about;
    const char *warning;
};

static void document_cleanup(struct document *document)
{
    buf_cleanup(&document->text);
    buf_cleanup(&document->value);
    buf_cleanup(&document->quoted);
    json_decref(document->about);
}

static void flush(struct document *document)
{
    fwrite(buf_text(&document->text), 1, document->text.length, stdout);
    buf_truncate(&document->text, 0);
}

static void begin_line(struct document *document)
{
    if (document->is_compact)
        return;
    buf_putc(&document->text, '\n');
    buf_pad(&document->text, 2 * document->depth);
}

/* Names are the tables' own, and need no escapes. */
static void begin_value(struct document *document, const char *name, size_t length)
{
    if (!document->is_empty)
        buf_putc(&document->text, ',');
    document->is_empty = false;
    if (document->depth)
        begin_line(document);
    if (!length)
        return;
    buf_putc(&document->text, '"');
    buf_put(&document->text, name, length);
    buf_puts(&document->text, document->is_compact ? "\":" : "\": ");
}

static void open_bracket(struct document *document, char bracket)
{
    buf_putc(&document->text, bracket);
    document->depth++;
    document->is_empty = true;
}

void document_open(struct document *document, const char *name, char bracket)
{
    begin_value(document, name, name ? strlen(name) : 0);
    open_bracket(document, bracket);
}

void document_close(struct document *document, char bracket)
{
    document->depth--;
    if (!document->is_empty)
        begin_line(document);
    buf_putc(&document->text, bracket);
    document->is_empty = false;
    if (document->text.length >= piece_bytes)
        flush(document);
}

/* It must stay a string, so bytes that are not UTF-8 are written as a listing shows them. */
static void put_text(struct document *document, const char *text)
{
    if (!*text)
        return buf_puts(&document->text, "\"\"");
    AUTO(buf) struct buf visible = { 0 };
    if (utf8_valid_prefix(text, strlen(text)) < strlen(text))
        text_put_visible(&visible, text);
    buf_truncate(&document->quoted, 0);
    json_put_text(&document->quoted, NULL, visible.data ?: text);
    buf_put(&document->text, document->quoted.data, document->quoted.length);
}

int64_t slurm_minutes(int64_t seconds)
{
    return seconds == NONE ? NONE : (seconds + MINUTE_S - 1) / MINUTE_S;
}

int64_t slurm_tres_id(const char *tres)
{
    static const char *const fixed[] = { "cpu",     "mem",     "energy", "node",
                                         "billing", "fs/disk", "vmem",   "pages" };
    static const char *const of_gpus[] = { "gres/gpu", "gres/gpumem", "gres/gpuutil" };
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (str_equal(tres, fixed[i]))
            return 1 + (int64_t)i;
    for (size_t i = 0; i < COUNT_OF(of_gpus); i++)
        if (str_equal(tres, of_gpus[i]))
            return 1001 + (int64_t)i;
    return slurm_number_for(tres, NULL);
}

void document_put_tres(struct document *document, const char *tres, int64_t count)
{
    AUTO(free) char *type = xstrndup(tres, strcspn(tres, "/"));
    const struct key keys[] = {
        { "type", AS_TEXT, .text = type },
        { "name", AS_TEXT, .text = str_after(tres + strlen(type), "/") },
        { "id", AS_INTEGER, .number = slurm_tres_id(tres) },
        { "count", AS_INTEGER, .number = count },
    };
    DOCUMENT_PUT(document, keys, NULL);
}

static int by_tres_id(const void *a, const void *b)
{
    int64_t x = slurm_tres_id(*(char *const *)a), y = slurm_tres_id(*(char *const *)b);
    return COMPARE(x, y);
}

/* Memory is in megabytes, and a part of a GPU counts as one. */
static void put_tres_list(struct document *document, const char *text)
{
    AUTO(strv) struct strv entries = { 0 };
    strv_split(&entries, text, ",");
    /* Each entry becomes a name, which its count follows. */
    VEC_EACH(entry, &entries) {
        assert(strchr(*entry, '='));
        *strrchr(*entry, '=') = '\0';
    }
    VEC_SORT(&entries, by_tres_id);
    VEC_EACH(entry, &entries) {
        const char *value = *entry + strlen(*entry) + 1;
        int64_t bytes, count = (int64_t)ceil(strtod(value, NULL));
        if (str_equal(*entry, "mem") && slurm_parse_size(value, &bytes, &(struct error){ 0 }) == 0)
            count = bytes / MIB;
        document_open(document, NULL, '{');
        document_put_tres(document, *entry, count);
        document_close(document, '}');
    }
}

static void put_words(struct document *document, const char *text)
{
    AUTO(strv) struct strv words = { 0 };
    strv_split(&words, text, ",");
    VEC_EACH(word, &words) {
        begin_value(document, NULL, 0);
        put_text(document, *word);
    }
}

/* The caller writes the number, and closes the object. */
static void begin_number(struct document *document, bool is_set, bool is_infinite)
{
    open_bracket(document, '{');
    begin_value(document, "set", strlen("set"));
    buf_puts(&document->text, is_set ? "true" : "false");
    begin_value(document, "infinite", strlen("infinite"));
    buf_puts(&document->text, is_infinite ? "true" : "false");
    begin_value(document, "number", strlen("number"));
}

static void put_number(struct document *document, int64_t number)
{
    bool is_set = number != NONE && number != UNLIMITED;
    begin_number(document, is_set, number == UNLIMITED);
    buf_put_int(&document->text, is_set ? number : 0);
    document_close(document, '}');
}

static void put_real(struct document *document, double real)
{
    bool is_set = real >= 0 && !isinf(real);
    begin_number(document, is_set, isinf(real));
    buf_printf(&document->text, "%f", is_set ? real : 0);
    document_close(document, '}');
}

/* What a listing shows in place of a value that is not set is left out. */
static const char *text_of_field(struct document *document, const char *name,
                                 struct key_source source)
{
    const struct field *field = source.fields;
    while (field->name && (*field->name != *name || strcmp(field->name, name) != 0))
        field++;
    assert(field->put);
    buf_truncate(&document->value, 0);
    field->put(&document->value, source.row);
    return buf_text(&document->value);
}

static void put_value(struct document *document, const struct key *key, struct key_source source)
{
    const char *text = key->field ? text_of_field(document, key->field, source) : key->text ?: "";
    int64_t number = key->number;
    if (key->field && !scan_digits(&(const char *){ text }, &number))
        number = NONE;
    switch (key->form) {
    case AS_TEXT:
        return put_text(document, text);
    case AS_FLAG:
        return buf_puts(&document->text, number ? "true" : "false");
    case AS_INTEGER:
        return buf_put_int(&document->text, number);
    case AS_NUMBER:
        return put_number(document, number);
    case AS_LIMIT:
        return put_number(document, number == NONE ? UNLIMITED : number);
    case AS_TIME:
        return put_number(document, MAX(number, 0) / 1000);
    case AS_REAL:
        return put_real(document, key->real);
    case AS_NULL:
        return buf_puts(&document->text, "null");
    case AS_LIST:
        open_bracket(document, '[');
        put_words(document, text);
        return document_close(document, ']');
    case AS_TRES:
        open_bracket(document, '[');
        put_tres_list(document, text);
        return document_close(document, ']');
    case AS_OBJECT:
    case AS_ARRAY:
        open_bracket(document, key->form == AS_OBJECT ? '{' : '[');
        key->fill(document, source.row);
        return document_close(document, key->form == AS_OBJECT ? '}' : ']');
    }
}

/* Closes the objects around the key at `from`, and opens those around the one at `to`, but for
 * those that they share. Returns the last name of `to`. */
static const char *move(struct document *document, const char *from, const char *to)
{
    size_t shared = 0;
    for (size_t at = 0; from[at] && from[at] == to[at]; at++)
        shared = from[at] == '.' ? at + 1 : shared;
    for (const char *dot = from + shared; (dot = strchr(dot, '.')); dot++)
        document_close(document, '}');
    to += shared;
    for (const char *dot; (dot = strchr(to, '.')); to = dot + 1) {
        begin_value(document, to, dot - to);
        open_bracket(document, '{');
    }
    return to;
}

void document_put_keys(struct document *document, const struct key *keys, size_t count,
                       struct key_source source)
{
    const char *previous = "";
    for (const struct key *key = keys; key < keys + count; previous = key++->path) {
        const char *name = move(document, previous, key->path);
        begin_value(document, name, strlen(name));
        put_value(document, key, source);
    }
    move(document, previous, "");
}

void document_put_unset(struct document *document, enum key_form form, const char *paths)
{
    AUTO(strv) struct strv words = { 0 };
    AUTO(vec) VEC(struct key) keys = { 0 };
    strv_split(&words, paths, " ");
    bool is_wrapped = form == AS_NUMBER || form == AS_LIMIT;
    VEC_EACH(path, &words)
        VEC_PUSH(&keys, (struct key){ *path, form, .number = is_wrapped ? NONE : 0 });
    document_put_keys(document, keys.items, keys.count, (struct key_source){ 0 });
}

void document_put_now(struct document *document, const char *name)
{
    const struct key keys[] = { { name, AS_TIME, .number = clock_wall_ms() } };
    DOCUMENT_PUT(document, keys, NULL);
}

const char *document_cluster(const struct document *document)
{
    return json_get_string(document->about, "name");
}

const struct cli_option document_options[] = {
    { "json", 0, "[VERSION]", "Print JSON, as Slurm's data parser " PARSER " does" },
    { "yaml", 0, "[VERSION]", "The same text, which is YAML too" },
    { 0 },
};

static const char *parser_asked_for(const struct cli_args *args)
{
    const char *asked = cli_text(args, "json") ?: cli_text(args, "yaml");
    return str_after(asked ?: "", "data_parser/") ?: asked;
}

bool document_is_wanted(const struct cli_args *args)
{
    return parser_asked_for(args);
}

void document_warn_if_empty(struct document *document, const char *warning)
{
    if (document->is_empty)
        document->warning = warning;
}

static void fill_warnings(struct document *document, const void *row)
{
    const struct key keys[] = {
        { "description", AS_TEXT, .text = document->warning },
        { "source", AS_TEXT },
    };
    if (document->warning)
        DOCUMENT_ADD(document, keys, NULL);
}

static void fill_command(struct document *document, const void *row)
{
    const struct cli_args *args = row;
    begin_value(document, NULL, 0);
    put_text(document, args->command->name);
    for (char *const *word = args->argv; word && *word; word++) {
        begin_value(document, NULL, 0);
        put_text(document, *word);
    }
}

static void put_meta(struct document *document, const struct cli_args *args)
{
    const char *user = json_get_string(document->about, "user");
    struct label group = slurm_group_name(user);
    const struct key keys[] = {
        { "meta.plugin.type", AS_TEXT },
        { "meta.plugin.name", AS_TEXT },
        { "meta.plugin.data_parser", AS_TEXT, .text = "data_parser/" PARSER },
        { "meta.plugin.accounting_storage", AS_TEXT, .text = "accounting_storage/slurmdbd" },
        { "meta.client.source", AS_TEXT },
        { "meta.client.user", AS_TEXT, .text = user },
        { "meta.client.group", AS_TEXT, .text = group.text },
        { "meta.command", AS_ARRAY, .fill = fill_command },
        { "meta.slurm.version.major", AS_TEXT, .text = SLURM_MAJOR },
        { "meta.slurm.version.micro", AS_TEXT, .text = SLURM_MICRO },
        { "meta.slurm.version.minor", AS_TEXT, .text = SLURM_MINOR },
        { "meta.slurm.release", AS_TEXT, .text = SLURM_RELEASE },
        { "meta.slurm.cluster", AS_TEXT, .text = document_cluster(document) },
        { "errors", AS_LIST },
        { "warnings", AS_ARRAY, .fill = fill_warnings },
    };
    DOCUMENT_PUT(document, keys, NULL, args);
}

/* Slurm still has the three parsers before this one, and they differ from it in few keys. */
static int check_parser(const char *asked, struct error *err)
{
    if (slurm_list_has("yes,latest," PARSER, asked))
        return 0;
    if (!slurm_list_has("v0.0.42,v0.0.43,v0.0.44", asked))
        return fail(err, -EINVAL, "berth has the data parser " PARSER ", and no '%.80s'", asked);
    cli_warn("the output is that of the data parser " PARSER ", not %s", asked);
    return 0;
}

int document_print(const struct cli_args *args, struct api *api,
                   int (*fill)(struct document *document, void *context, struct error *err),
                   void *context, struct error *err)
{
    if (str_equal(parser_asked_for(args), "list"))
        return puts("data_parser/" PARSER) < 0;
    TRY(check_parser(parser_asked_for(args), err));
    AUTO(document) struct document document = {
        .is_compact = str_equal_nocase(getenv("SLURM_JSON"), "compact"),
        .is_empty = true,
    };
    TRY(api_get(api, "/cluster", &document.about, err));
    document_open(&document, NULL, '{');
    TRY(fill(&document, context, err));
    put_meta(&document, args);
    document_close(&document, '}');
    buf_putc(&document.text, '\n');
    flush(&document);
    return 0;
}
