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
    CHECK_FAILS(record_parse(&thing_type, &thing, "{\"object\":{\"a\":[01]}}", &err), "malformed");
    CHECK_FAILS(record_parse(&thing_type, &thing, "{\"object\":{\"a\":\"\\x\"}}", &err),
                "malformed");
    CHECK_FAILS(record_parse(&thing_type, &thing, "{\"object\":{\"a\":\"b\"\"c\"}}", &err),
                "malformed");
}

enum { WIDE_ROWS = 200 };

/* A table of `count` numbers, named m0, m1 and so on. Its struct is an array. */
static struct record_type wide_type(size_t count)
{
    static struct label names[WIDE_ROWS];
    static struct member rows[WIDE_ROWS + 1];
    memset(rows, 0, sizeof rows);
    for (size_t i = 0; i < count; i++) {
        names[i] = format_label("m%zu", i);
        rows[i] = (struct member){ names[i].text, MEMBER_INT, i * sizeof(int64_t) };
    }
    return (struct record_type){ count * sizeof(int64_t), rows };
}

TEST(any_member_of_a_long_table_can_be_chosen)
{
    struct record_type type = wide_type(WIDE_ROWS);
    int64_t record[WIDE_ROWS] = { [0] = 1, [64] = 2, [128] = 3, [199] = 4 };
    AUTO(member_choice) struct member_choice choice = RECORD_NONE;
    CHECK_OK(record_choose(&type, "m199,m64,m65", &choice, &err));
    AUTO(buf) struct buf chosen = { 0 }, sparse = { 0 }, all = { 0 }, none = { 0 };
    record_put_chosen(&chosen, NULL, &type, record, choice);
    record_put_sparse(&sparse, NULL, &type, record, choice);
    record_put_sparse(&all, NULL, &type, record, RECORD_ALL);
    record_put_chosen(&none, NULL, &type, record, RECORD_NONE);
    CHECK_STR(chosen.data, "{\"m64\":2,\"m65\":0,\"m199\":4}");
    CHECK_STR(sparse.data, "{\"m64\":2,\"m199\":4}");
    CHECK_STR(all.data, "{\"m0\":1,\"m64\":2,\"m128\":3,\"m199\":4}");
    CHECK_STR(none.data, "{}");
}

TEST(a_struct_of_any_size_can_be_packed)
{
    uint64_t seed = 3;
    for (size_t count = 1; count <= WIDE_ROWS; count++) {
        struct record_type type = wide_type(count);
        /* With every word set, with some, and with hardly any. */
        for (int64_t one_in = 1; one_in <= 100; one_in *= 10) {
            int64_t record[WIDE_ROWS] = { 0 }, unpacked[WIDE_ROWS] = { 0 };
            for (size_t i = 0; i < count; i++)
                record[i] = test_random(&seed, one_in) ? 0 : -(int64_t)i - 1;
            AUTO(free) struct packed *packed = record_pack(&type, record);
            assert_memory_equal(record_unpack(packed, unpacked), record, sizeof record);
        }
    }
}
