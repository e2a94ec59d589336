#include "test.h"

#include "base/units.h"
#include "expr/expr.h"

static struct error err;

struct attribute {
    const char *name, *source;
};

static void look_in_sources(const void *object, const char *name, struct expr_answer *answer)
{
    for (const struct attribute *attribute = object; attribute->name; attribute++)
        if (str_equal_nocase(attribute->name, name))
            expr_answer_source(answer, attribute->source);
}

static const struct attribute job_sources[] = {
    { "Owner", "\"ana\"" },    { "Cores", "4" },
    { "Shared", "\"job\"" },   { "Fits", "Slots >= MY.Cores" },
    { "Ping", "Pong" },        { "Pong", "Ping" },
    { "Broken", "1 +" },       { "Card", "Vram >= 40" },
    { "Peer", "TARGET.Peer" }, { 0 },
};
static const struct attribute node_sources[] = {
    { "Slots", "16" },
    { "Shared", "\"node\"" },
    { "Welcome", "TARGET.Owner" },
    { "Own", "Shared" },
    { "Peer", "Cores + 1" },
    { "Cards", "{ [Vram = 24], [Vram = 80] }" },
    { 0 },
};
static const struct expr_ad job = { look_in_sources, job_sources };
static const struct expr_ad node = { look_in_sources, node_sources };
static const struct expr_scope scope = { .my = &job, .target = &node, .now_s = 86400 };

static struct expr *parsed(const char *text)
{
    struct expr *expr = NULL;
    CHECK_OK(expr_parse(text, &expr, &err));
    return expr;
}

static char *printed(const char *text, const struct expr_scope *where)
{
    AUTO(expr) struct expr *expr = parsed(text);
    struct buf out = { 0 };
    expr_print(&out, expr, where);
    return buf_take(&out);
}

static char *formatted(const struct expr *expr)
{
    struct buf out = { 0 };
    expr_format(&out, expr);
    return buf_take(&out);
}

static char *repeated(const char *before, const char *piece, int times, const char *after)
{
    struct buf out = { 0 };
    buf_puts(&out, before);
    for (int i = 0; i < times; i++)
        buf_puts(&out, piece);
    buf_puts(&out, after);
    return buf_take(&out);
}

static void check_value(const char *text, const char *expected, const struct expr_scope *where)
{
    AUTO(free) char *actual = printed(text, where);
    if (!str_equal(actual, expected))
        print_error("in %.200s\n", text);
    CHECK_STR(actual, expected);
}

struct example {
    const char *text, *expected;
};

#define CHECK_VALUES(examples)                                                                     \
    for (size_t i = 0; i < COUNT_OF(examples); i++)                                                \
    check_value((examples)[i].text, (examples)[i].expected, &scope)

TEST(arithmetic_keeps_integers_until_a_real_joins)
{
    static const struct example examples[] = {
        { "20 - 2 * 3 - 1", "13" }, { "-9 / 4", "-2" },
        { "-9 % 4", "-1" },         { "9 / 4.0", "2.25" },
        { "2.5 * 4", "10.0" },      { "1.1 + 2.2", "3.3" },
        { "4e20", "4E+20" },        { "false + 8", "8" },
        { "5 ^ 1 | 8 & ~0", "12" }, { "1 << 2 + 1", "8" },
        { "-16 >> 2", "-4" },       { "-1 >>> 60", "15" },
        { "5.5 % 2", "error" },     { "true | 1", "error" },
        { "2 * \"2\"", "error" },   { "\"2\" * Nothing", "undefined" },
    };
    CHECK_VALUES(examples);
}

TEST(numbers_have_a_value_at_every_edge)
{
    static const struct example examples[] = {
        { "9223372036854775807 + 1", "-9223372036854775808" },
        { "(1 << 63) / -1", "-9223372036854775808" },
        { "(1 << 63) % -1", "0" },
        { "-(1 << 63)", "-9223372036854775808" },
        { "3 << 65", "6" },
        { "2.0 / 0", "error" },
        { "1e300 * 1e300", "error" },
        { "int(1e19)", "error" },
        { "round(real(\"NaN\"))", "error" },
        { "real(\"NaN\") <= 1", "false" },
        { "real(\"-inf\")", "real(\"-INF\")" },
        { "pow(-1, 9223372036854775807)", "-1" },
        { "quantize(1 << 63, -1)", "-9223372036854775808" },
        { "substr(\"abc\", 1 << 63, 1 << 63)", "\"\"" },
        { "interval(1 << 63)", "\"-106751991167300+15:30:08\"" },
        { "formatTime(1 << 62)", "error" },
    };
    CHECK_VALUES(examples);
}

TEST(logic_stops_at_the_operand_that_decides)
{
    static const struct example examples[] = {
        { "Nothing && 1 && 0", "false" },   { "Nothing && 1 && 2", "undefined" },
        { "0 || Nothing || 0.5", "true" },  { "0 && 1 / 0", "false" },
        { "1 / 0 || 1", "error" },          { "Nothing || \"x\"", "error" },
        { "!Nothing", "undefined" },        { "Cores > 2 ? \"big\" : 1 / 0", "\"big\"" },
        { "Nothing ? 0 : 0", "undefined" }, { "ifThenElse(0, 1 / 0, 9)", "9" },
        { "Nothing ?: Cores", "4" },        { "Cores ?: 1 + 10", "14" },
        { "Cores ? : 1 + 10", "4" },        { "(1 / 0) ?: 1", "error" },
    };
    CHECK_VALUES(examples);
}

TEST(equality_ignores_case_and_identity_does_not)
{
    static const struct example examples[] = {
        { "Owner == \"ANA\"", "true" },
        { "Owner is \"ANA\"", "false" },
        { "\"Zed\" > Owner", "true" },
        { "Cores == 4.0", "true" },
        { "Cores =!= 4.0", "true" },
        { "Cores == \"4\"", "error" },
        { "Nothing < 1", "undefined" },
        { "Nothing IS undefined", "true" },
        { "9007199254740993 > 9007199254740992", "true" },
        { "{} == {}", "error" },
    };
    CHECK_VALUES(examples);
}

TEST(an_attribute_is_evaluated_from_its_own_ads_side)
{
    static const struct example examples[] = {
        { "shared", "\"job\"" },
        { "Target.Shared", "\"node\"" },
        { "MY.Slots", "undefined" },
        { "Fits", "true" },
        { "Welcome", "\"ana\"" },
        { "Own", "\"node\"" },
        { "Peer", "5" },
        { "Broken", "error" },
        { "isError(Ping)", "true" },
        { "CurrentTime + time()", "172800" },
        { "eval(strcat(\"Co\", \"res\"))", "4" },
        { "unparse(Fits)", "\"Slots >= MY.Cores\"" },
        { "countMatches(MY.Card, Cards)", "1" },
        { "evalInEachContext(Vram / 8, Cards)", "{ 3,10 }" },
    };
    CHECK_VALUES(examples);
    check_value("Cores ?: TARGET.Slots", "undefined", &(struct expr_scope){ 0 });
}

static void look_in_fields(const void *object, const char *name, struct expr_answer *answer)
{
    char text[] = "copied";
    if (str_equal(name, "flag"))
        expr_answer_bool(answer, true);
    else if (str_equal(name, "count"))
        expr_answer_int(answer, -7);
    else if (str_equal(name, "load"))
        expr_answer_real(answer, 0.25);
    else if (str_equal(name, "text"))
        expr_answer_string(answer, text);
    else if (str_equal(name, "list"))
        expr_answer_strings(answer, &(struct strv){ (char *[]){ text, "b" }, 2 });
    else if (str_equal(name, "formula"))
        expr_answer_expr(answer, object);
    else
        expr_answer_string(answer, NULL);
    explicit_bzero(text, sizeof text);
}

TEST(an_ad_can_answer_with_any_type)
{
    AUTO(expr) struct expr *formula = parsed("MY.count * 2");
    struct expr_ad ad = { look_in_fields, formula };
    check_value("{flag, count, load, text, list, formula, other}",
                "{ true,-7,0.25,\"copied\",{ \"copied\",\"b\" },-14,undefined }",
                &(struct expr_scope){ .target = &ad });
}

TEST(lists_and_records_nest)
{
    static const struct example examples[] = {
        { "{5, {6, Cores}}[1][1]", "4" },
        { "{5}[-1]", "error" },
        { "{5}[Nothing]", "undefined" },
        { "[Cores = 1; n = Cores + MY.Cores].N", "5" },
        { "[x = 2; in = [y = x * Slots];].in[\"y\"]", "32" },
        { "[x = 1; x = 2].x", "2" },
        { "[x = 1].Cores", "undefined" },
        { "[x = y; y = x].x", "error" },
        { "Cores.x", "error" },
        { "[x=1+1;y={}]", "[ x = 1 + 1; y = {  } ]" },
    };
    CHECK_VALUES(examples);
}

TEST(functions_check_their_arguments)
{
    static const struct example examples[] = {
        { "size()", "error" },
        { "size(Owner, Owner)", "error" },
        { "time(1)", "error" },
        { "substr(Cores, 1)", "error" },
        { "substr(Nothing, 1)", "undefined" },
        { "strcat(Owner, 1 / 0)", "error" },
        { "strcmp(Nothing, 1 / 0)", "undefined" },
        { "int(Nothing)", "undefined" },
        { "floor(Nothing)", "error" },
        { "isClassAd([]) && isList(Cards) && !isReal(Cores)", "true" },
        { "mystery(1)", "error" },
    };
    CHECK_VALUES(examples);
}

TEST(number_functions_convert_and_round)
{
    static const struct example examples[] = {
        { "int(\"-8.7 GB\")", "-8" },
        { "int(\"9007199254740993\")", "9007199254740993" },
        { "real(\"many\")", "error" },
        { "{bool(\"FALSE\"), bool(0.1), bool(\"no\")}", "{ false,true,undefined }" },
        { "{floor(-0.5), ceiling(-1.5), round(3.5), round(4.5)}", "{ -1,-1,4,4 }" },
        { "{pow(3, 4), pow(4, -2), pow(9, 0.5)}", "{ 81,0.0625,3.0 }" },
        { "{quantize(9, 4), quantize(8, 4), quantize(-5, 4)}", "{ 12,8,-4 }" },
        { "{quantize(5, {2, 6}), quantize(13, {2, 6}), quantize(1.2, 0.5)}", "{ 6,18,1.5 }" },
        { "{interval(0), interval(605), interval(90061)}", "{ \"0\",\"10:05\",\"1+01:01:01\" }" },
        { "formatTime(time(), \"%F %R\")", "\"1970-01-02 00:00\"" },
    };
    CHECK_VALUES(examples);
}

TEST(string_functions_work_on_bytes)
{
    static const struct example examples[] = {
        { "strcat(Owner, \"-\", Cores, false)", "\"ana-4false\"" },
        { "string(0.5)", "\"5.000000000000000E-01\"" },
        { "join(\"+\", 1, Nothing, Owner)", "\"1+ana\"" },
        { "join(split(\"x y, z\"))", "\"xyz\"" },
        { "split(\":x::y\", \":\")", "{ \"x\",\"\",\"y\" }" },
        { "{substr(\"cluster\", -3), substr(\"cluster\", 1, -3)}", "{ \"ter\",\"lus\" }" },
        { "{toUpper(\"az[ñ\"), toLower(\"AZ@\")}", "{ \"AZ[ñ\",\"az@\" }" },
        { "{strcmp(\"B\", \"a\"), stricmp(\"B\", \"a\"), versioncmp(\"r10\", \"r9\")}",
          "{ -1,1,1 }" },
        { "versionLT(\"5.4\", \"5.15\") && version_in_range(\"8.10\", \"8.2\", \"9\")", "true" },
        { "{splitUserName(\"bo\"), splitSlotName(\"n4\")}", "{ { \"bo\",\"\" },{ \"\",\"n4\" } }" },
        { "size(\"\\t\\\\\\\"\")", "4" },
    };
    CHECK_VALUES(examples);
}

TEST(list_functions_pass_over_undefined_items)
{
    static const struct example examples[] = {
        { "{sum({1, Nothing, 2.5}), avg({2, Nothing, 4}), sum({})}", "{ 3.5,3.0,0 }" },
        { "{min({3, 7.5}), max({-3, -7}), max({})}", "{ 3.0,-3,undefined }" },
        { "sum({1, \"2\"})", "error" },
        { "member(\"ANA\", {1, Nothing, Owner})", "true" },
        { "identicalMember(4.0, {Cores})", "false" },
        { "anyCompare(\"<=\", {Nothing, 9, 4}, Cores)", "true" },
        { "allCompare(\"isnt\", {1, 2}, 2)", "false" },
        { "anyCompare(\"+\", {1}, 1)", "error" },
        { "stringListSize(\" x,,y  z \")", "3" },
        { "stringListMember(\"y z\", \"x | y z \", \"|\")", "true" },
        { "stringListMember(\"x\", Nothing)", "false" },
        { "stringListIMember(Owner, \"BO,ANA\")", "true" },
        { "{stringListAvg(\"1 4\"), stringListMin(\"5,-2\"), stringListSum(\"1,x\")}",
          "{ 2.5,-2,error }" },
        { "stringListsIntersect(\"x,y\", \"Y,z\")", "false" },
        { "stringListISubsetMatch(\"x,y\", \"Y,z,X\")", "true" },
        { "stringListSubsetMatch(\"x,w\", \"x,z\")", "false" },
    };
    CHECK_VALUES(examples);
}

TEST(patterns_match_and_substitute)
{
    static const struct example examples[] = {
        { "regexp(\"^rack\\d\\b\", \"rack7-b\")", "true" },
        { "{regexp(\"NA$\", Owner), regexp(\"NA$\", Owner, \"I\")}", "{ false,true }" },
        { "regexp(\"[\", Owner)", "error" },
        { "regexpMember(\"^a\", {\"bo\", Nothing})", "undefined" },
        { "stringList_regexpMember(\"^AV\", \"sse;avx\", \";\", \"i\")", "true" },
        { "regexps(\"(x)?(\\d+)G\", \"mem 80G\", \"\\1\\2\\9 GiB\")", "\"80 GiB\"" },
        { "regexps(\"z\", Owner, \"y\")", "\"\"" },
        { "replace(\"a\", Owner, \"[\\0]\")", "\"[a]na\"" },
        { "replaceAll(\"a\", Owner, \"\")", "\"n\"" },
        { "replaceAll(\"z*\", Owner, \".\")", "\".a.n.a.\"" },
    };
    CHECK_VALUES(examples);
}

TEST(random_numbers_follow_the_seed)
{
    const char *text = "{random(1000000), random(1000000)}";
    AUTO(free) char *first = printed(text, &(struct expr_scope){ .seed = 1 });
    AUTO(free) char *second = printed(text, &(struct expr_scope){ .seed = 2 });
    check_value(text, first, &(struct expr_scope){ .seed = 1 });
    CHECK(!str_equal(first, second));
    for (uint64_t seed = 0; seed < 100; seed++)
        check_value("member(random(3), {0, 1, 2}) && int(random()) == 0 && random() != random()",
                    "true", &(struct expr_scope){ .seed = seed });
}

TEST(only_numbers_and_booleans_match_or_rank)
{
    static const struct {
        const char *text;
        bool matches;
        double rank;
    } examples[] = {
        { "Fits", true, 1 },     { "-0.5", true, -0.5 }, { "0", false, 0 },   { "Owner", false, 0 },
        { "Nothing", false, 0 }, { "error", false, 0 },  { "{1}", false, 0 },
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        AUTO(expr) struct expr *expr = parsed(examples[i].text);
        CHECK_INT(expr_matches(expr, &scope), examples[i].matches);
        CHECK(expr_rank(expr, &scope) == examples[i].rank);
    }
    AUTO(expr) struct expr *not_a_number = parsed("real(\"NaN\")");
    CHECK(expr_rank(not_a_number, &scope) == 0);
}

TEST(a_result_has_its_type_and_unquoted_text)
{
    AUTO(expr) struct expr *name = parsed("Owner"), *ratio = parsed("Slots / 2.5");
    AUTO(expr_result) struct expr_result text = expr_evaluate(name, &scope);
    CHECK_INT(text.type, EXPR_STRING);
    CHECK_STR(text.text, "ana");
    AUTO(expr_result) struct expr_result number = expr_evaluate(ratio, &scope);
    CHECK_INT(number.type, EXPR_REAL);
    CHECK_INT(number.integer, 6);
    CHECK(number.real == 6.4);
    CHECK_STR(number.text, "6.4");
}

TEST(a_syntax_error_names_the_column_and_what_was_expected)
{
    static const struct example examples[] = {
        { "", "column 1: expected a value, but the expression ends" },
        { "a && || b", "column 6: expected a value, but found '||'" },
        { "(a", "column 3: expected ')'" },
        { "f(a b)", "column 5: expected ',' or ')', but found 'b'" },
        { "a ? b", "column 6: expected ':'" },
        { "[a 1]", "column 4: expected '='" },
        { "MY.", "column 4: expected a name" },
        { "a == \"b", "column 6: expected a closing quote" },
        { "\"ñ\" ≥ 1", "column 5: expected an operator, but found '≥'" },
        { "\xff", "not UTF-8" },
        { "99999999999999999999", "fits in 64 bits" },
        { "1e999", "fits in 64 bits" },
        { "a = 1", "column 3: expected an operator" },
    };
    struct expr *expr;
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        CHECK_FAILS(expr_parse(examples[i].text, &expr, &err), examples[i].expected);
    CHECK_STR(err.hint, "compare with ==");
}

TEST(formatting_spaces_operators_and_keeps_parentheses)
{
    static const struct example examples[] = {
        { "((a+1))*-b>=my.c", "(a + 1) * -b >= MY.c" },
        { "a is TRUE||target.b ISNT 1.50", "a =?= true || TARGET.b =!= 1.5" },
        { "a?b?:c:F(d[0].e, {1, 2})", "a ? b ?: c : F(d[0].e,{ 1,2 })" },
        { "0.30000000000000004", "0.30000000000000004" },
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        AUTO(expr) struct expr *expr = parsed(examples[i].text);
        AUTO(free) char *text = formatted(expr);
        CHECK_STR(text, examples[i].expected);
    }
}

TEST(attributes_are_listed_once_without_those_a_record_binds)
{
    AUTO(expr) struct expr *expr =
        parsed("MY.a + A + f(TARGET.b).c + [d = e; e = g + MY.h; h = 1].d");
    AUTO(strv) struct strv names = { 0 };
    strv_add(&names, "G");
    expr_attributes(expr, &names);
    AUTO(buf) struct buf text = { 0 };
    strv_join(&text, &names, " ");
    CHECK_STR(buf_text(&text), "G a b h");
    CHECK_STR(expr_unknown_function(expr), "f");
    AUTO(expr) struct expr *known = parsed("SIZE(split(a))");
    CHECK(!expr_unknown_function(known));
}

TEST(clauses_are_the_operands_of_the_outermost_and)
{
    AUTO(expr) struct expr *expr = parsed("(a && b > 1) && (c || d && e) && !f");
    const char *expected[] = { "a", "b > 1", "(c || d && e)", "!f" };
    CHECK_INT(expr_clause_count(expr), COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        AUTO(free) char *text = formatted(expr_clause(expr, i));
        CHECK_STR(text, expected[i]);
        CHECK_INT(expr_clause_count(expr_clause(expr, i)), 1);
    }
    CHECK(!expr_clause(expr, COUNT_OF(expected)));
}

TEST(long_or_deep_text_is_refused)
{
    static const struct {
        const char *piece;
        int times;
        const char *words;
    } examples[] = {
        { " ", EXPR_MAX_LENGTH, "bytes long" },
        { "a+", EXPR_MAX_LENGTH / 3, "operators spaced" },
        { "a", EXPR_MAX_NAME, "a name may have" },
        { "(", 5000, "levels deep" },
        { "!", 5000, "levels deep" },
        { "[a=", 5000, "levels deep" },
        { "a.", 5000, "levels deep" },
        { "a?:", 5000, "levels deep" },
        { "a?a:", 5000, "levels deep" },
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        AUTO(free) char *text = repeated("", examples[i].piece, examples[i].times, "a");
        struct expr *expr;
        CHECK_FAILS(expr_parse(text, &expr, &err), examples[i].words);
    }
}

TEST(a_thousand_alternatives_fit_the_limits)
{
    AUTO(free) char *text = repeated("", "Owner == \"somebody\" || ", 1000, "Fits");
    check_value(text, "true", &scope);
}

/* A record of fields f1 to fN, each made from the one before it by `rule`, where '@' names it. */
static char *ladder(const char *first, const char *rule, int rungs)
{
    struct buf out = { 0 };
    buf_printf(&out, "isError([f0 = %s", first);
    for (int i = 1; i <= rungs; i++) {
        buf_printf(&out, "; f%d = ", i);
        for (const char *c = rule; *c; c++)
            buf_puts(&out, *c == '@' ? format_label("f%d", i - 1).text : (char[]){ *c, 0 });
    }
    buf_printf(&out, "].f%d)", rungs);
    return buf_take(&out);
}

TEST(running_out_of_budget_is_an_error_that_cannot_be_caught)
{
    static const struct {
        const char *first, *rule;
        int too_many;
    } examples[] = {
        { "1", "@ + @", 60 },
        { "1", "{@, @}", 60 },
        { "1", "!!!!!!!!!!!!!!!!!!!!@", 25 },
        { "\"ab\"", "replaceAll(\".+\", @, \"\\0\\0\\0\\0\\0\\0\\0\\0\")", 12 },
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        AUTO(free) char *few = ladder(examples[i].first, examples[i].rule, 3);
        check_value(few, "false", &scope);
        AUTO(free) char *many = ladder(examples[i].first, examples[i].rule, examples[i].too_many);
        check_value(many, "error", &scope);
    }
    AUTO(free) char *backtracks = repeated("isError(regexp(\"^(x+x+)+$\", \"", "x", 60, "!\"))");
    check_value(backtracks, "error", &scope);
    check_value("isError([s = \"eval(s)\"; v = eval(s)].v)", "error", &scope);
}

TEST(the_caller_can_count_steps_across_evaluations)
{
    uint64_t steps = 0;
    AUTO(expr) struct expr *expr = parsed("1 + 2");
    expr_matches(expr, &(struct expr_scope){ .steps = &steps });
    expr_rank(expr, &(struct expr_scope){ .steps = &steps });
    CHECK_INT(steps, 6);
}

#define PICK(seed, choices) ((choices)[test_random(seed, COUNT_OF(choices))])

TEST(any_string_survives_quoting)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char original[8] = "";
        for (size_t i = 0; i + 1 < sizeof original; i++)
            original[i] = PICK(&seed, "\\\\\"n\n");
        AUTO(buf) struct buf literal = { 0 };
        expr_quote(&literal, original);
        AUTO(expr) struct expr *expr = parsed(buf_text(&literal));
        AUTO(expr_result) struct expr_result result = expr_evaluate(expr, &scope);
        CHECK_STR(result.text, original);
    }
}

static void check_round_trip(const char *text, const struct expr *expr)
{
    AUTO(free) char *canonical = formatted(expr);
    AUTO(expr) struct expr *again = parsed(canonical);
    AUTO(free) char *twice = formatted(again);
    CHECK_STR(twice, canonical);
    AUTO(free) char *value = printed(text, &scope);
    check_value(canonical, value, &scope);
}

static void put_random_expression(struct buf *out, uint64_t *seed, int depth)
{
    static const char *const leaves[] = {
        "(0)",  "(3)",         "(.1)",         "(1e300)", "(1<<63)", "true",         "error",
        "\"\"", "\"a,\\1 2\"", "\"(a*)\\\"\"", "x",       "Owner",   "TARGET.Cards", "Ping",
    };
    static const char *const shapes[] = {
        "@+@",
        "@-@",
        "@*@",
        "@/@",
        "@%@",
        "@<<@",
        "@&@",
        "@<@",
        "@==@",
        "@ is @",
        "@&&@",
        "@||@",
        "-@",
        "!@",
        "~@",
        "(@)",
        "@?@:@",
        "@?:@",
        "@? :@",
        "{@,@}",
        "@[@]",
        "[x=@;y=@]",
        "@.x",
        "int(@)",
        "eval(@)",
        "max(@)",
        "split(@,@)",
        "join(@,@)",
        "quantize(@,@)",
        "substr(@,@,@)",
        "replaceAll(@,@,@)",
        "countMatches(@,@)",
        "stringListMember(@,@)",
        "formatTime(@,@)",
    };
    for (const char *c = depth > 0 ? PICK(seed, shapes) : PICK(seed, leaves); *c; c++) {
        if (*c == '@')
            put_random_expression(out, seed, (int)test_random(seed, depth));
        else
            buf_putc(out, *c);
    }
}

TEST(formatted_text_parses_back_to_the_same_value)
{
    uint64_t seed = 2;
    for (int round = 0; round < 3000; round++) {
        AUTO(buf) struct buf text = { 0 };
        put_random_expression(&text, &seed, 6);
        AUTO(expr) struct expr *expr = parsed(buf_text(&text));
        check_round_trip(buf_text(&text), expr);
    }
}

TEST(token_soup_is_either_an_expression_or_an_error)
{
    static const char *const tokens[] = {
        "a", "MY", "is", "size", "1", "e", ".", " ", "\"", "\\", "(", ")", "[",
        "]", "{",  "}",  ",",    ";", "=", "?", ":", "!",  "-",  ">", "&", "|",
    };
    uint64_t seed = 3;
    for (int round = 0; round < 30000; round++) {
        AUTO(buf) struct buf text = { 0 };
        for (int64_t left = test_random(&seed, 9); left > 0; left--) {
            if (test_random(&seed, 10) == 0)
                buf_putc(&text, (char)(1 + test_random(&seed, 255)));
            else
                buf_puts(&text, PICK(&seed, tokens));
        }
        AUTO(expr) struct expr *expr = NULL;
        if (expr_parse(buf_text(&text), &expr, &err) == 0)
            check_round_trip(buf_text(&text), expr);
        else
            CHECK(str_after(err.message, "column "));
    }
}
