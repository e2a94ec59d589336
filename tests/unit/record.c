/* Reading a record with no tree, and packing it, give what the plain ways do. */
#include "test.h"

#include "base/ranges.h"
#include "base/record.h"
#include "base/units.h"

static struct error err;

struct thing {
    bool flag;
    int64_t number, milli;
    char *text, *name, *object;
    struct strv texts;
    struct ranges ranges;
    VEC(struct thing) things;
};

static const struct record_type thing_type;
#define RECORD struct thing
static const struct member members[] = {
    { MEMBER("flag", FLAG, flag) },
    { MEMBER("number", INT, number), .min = -5, .nullable = true },
    { MEMBER("milli", MILLI, milli) },
    { MEMBER("text", TEXT, text), .max = 20 },
    { MEMBER("name", NAME, name) },
    { MEMBER("object", OBJECT, object) },
    { MEMBER("texts", TEXTS, texts) },
    { MEMBER("ranges", RANGES, ranges) },
    { MEMBER("things", RECORDS, things), .of = &thing_type },
    { 0 },
};
static const struct record_type thing_type = { sizeof(RECORD), members };

static void thing_cleanup(struct thing *thing)
{
    record_clear(&thing_type, thing);
}

static char *written(const struct thing *thing)
{
    struct buf out = { 0 };
    record_put(&out, NULL, &thing_type, thing);
    return buf_take(&out);
}

/* Most of its values suit their keys. */
static void put_random(struct buf *out, uint64_t *seed, int depth)
{
    static const char *const values[][4] = {
        { "true", "false", "null", "true" },
        { "0", "-3", "9223372036854775807", "-6" },
        { "2", "0.5", "1e1", "99999999999999999" },
        { "\"a\\\\\"", "\"\\\"},[\\n\\u00e9é\"", "{\"base64\":\"/w==\"}", "\"\"" },
        { "\"n1\"", "\"n1\"", "\"n.2\"", "\"a b\"" },
        { "{}", "{\"a\":\"b\"}", "{\"a\":[1,{\"b\":\"]\"}]}", "{\"\\n\":\"é\"}" },
        { "[]", "[\"a\",\"\"]", "[ \"\\t\" , {\"base64\":\"/w==\"} ]", "[\"a\",1]" },
        { "\"1-9:2,20\"", "\"3\"", "null", "\"3-1\"" },
        { "[]", "[{}]", "[{},{\"flag\":true}]", "[1]" },
    };
    json_open(out, NULL, '{');
    size_t first = test_random(seed, COUNT_OF(values));
    for (size_t i = 0; i < COUNT_OF(values); i += 1 + test_random(seed, 3)) {
        size_t at = (first + i) % COUNT_OF(values);
        size_t kind = test_random(seed, 30) ? at : (size_t)test_random(seed, COUNT_OF(values));
        if (members[at].of && depth < 2) {
            json_open(out, members[at].name, '[');
            put_random(out, seed, depth + 1);
            json_close(out, ']');
        } else {
            json_put_raw(out, members[at].name, values[kind][test_random(seed, 4)]);
        }
    }
    json_put_raw(out, "unknown", values[test_random(seed, COUNT_OF(values))][1]);
    json_close(out, '}');
}

TEST(scanning_and_packing_agree_with_a_tree)
{
    uint64_t seed = 1;
    int accepted = 0;
    for (int round = 0; round < 3000; round++) {
        AUTO(buf) struct buf text = { 0 };
        put_random(&text, &seed, 0);
        AUTO(json) json_t *tree = NULL;
        AUTO(thing) struct thing read = { 0 }, scanned = { 0 };
        CHECK_OK(json_parse_object(text.data, text.length, &tree, &err));
        bool sound = record_read(&thing_type, &read, tree, &err) == 0;
        CHECK_INT(record_parse(&thing_type, &scanned, text.data, &err) == 0, sound);
        if (!sound)
            continue;
        accepted++;
        AUTO(free) struct packed *packed = record_pack(&thing_type, &scanned);
        thing_cleanup(&scanned);
        AUTO(free) char *expected = written(&read);
        AUTO(free) char *actual = written(record_unpack(packed, &(struct thing){ 0 }));
        CHECK_STR(actual, expected);
    }
    CHECK(accepted > 500);
}

TEST(text_that_is_cut_short_is_refused)
{
    uint64_t seed = 2;
    for (int round = 0; round < 50; round++) {
        AUTO(buf) struct buf text = { 0 };
        put_random(&text, &seed, 0);
        for (size_t length = 1; length < text.length; length++) {
            AUTO(free) char *part = xmemdup(text.data, length);
            AUTO(thing) struct thing thing = { 0 };
            CHECK(record_scan(&thing_type, &thing, (struct json_span){ part, length }, &err) < 0);
        }
    }
}

TEST(a_damaged_object_is_not_kept_as_text)
{
    AUTO(thing) struct thing thing = { 0 };
    CHECK_FAILS(record_parse(&thing_type, &thing, "{\"object\":{\"a\":tru}}", &err), "malformed");
    CHECK_FAILS(record_parse(&thing_type, &thing, "{\"flag\":true}x", &err), "malformed");
}
