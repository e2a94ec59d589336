/* The wording of errors and of the answers of `berth why`: one table, in base/wording/, with a file
 * for each area. A row joins a code to its sentence and to the names and types of its arguments:
 *
 *     ERROR_CODE(queue_time_limit, 422, ERANGE,
 *                "queue '{queue}' allows {most_s}, but this job asks for {asked_s}",
 *                text(queue), duration(most_s), duration(asked_s));
 *
 *     return fail_as(err, queue_time_limit, .queue = name, .most_s = most_s, .asked_s = asked_s);
 *
 * The compiler refuses a call whose arguments are not those of the row. The API sends the code and
 * the arguments beside the sentence, for programs and for translations. So a sentence may be
 * reworded at any time, but a code and the names of its arguments never change.
 *
 * In a sentence, {name} stands for an argument, and {name|node|nodes} for the singular or the
 * plural that a count calls for. Arguments are never English words, which could not be translated:
 * write a row for each case, or pass a phrase.
 *
 * docs/internals/contributing.md says how a new row is translated. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* The rows. `status` is what the API answers with, and `number` the errno that callers get. */
#define ERROR_CODE(code, status, number, sentence, ...)                                            \
    WORDING_ROW(code, status, number, sentence, NULL, __VA_ARGS__)
#define ERROR_WITH_HINT(code, status, number, sentence, hint, ...)                                 \
    WORDING_ROW(code, status, number, sentence, hint, __VA_ARGS__)
/* What is no error itself: a hint, a context, a sentence of `berth why`, or a part of another. */
#define PHRASE(code, sentence, ...) WORDING_ROW(code, 0, 0, sentence, NULL, __VA_ARGS__)

/* The types of arguments: how a row declares one, its C type, and its member of the enum below. */
#define DECLARED_text(name) name, const char *, ARGUMENT_TEXT
#define DECLARED_long_text(name) name, const char *, ARGUMENT_LONG_TEXT
#define DECLARED_count(name) name, int64_t, ARGUMENT_COUNT
#define DECLARED_id(name) name, int64_t, ARGUMENT_ID
#define DECLARED_milli(name) name, int64_t, ARGUMENT_MILLI
#define DECLARED_bytes(name) name, int64_t, ARGUMENT_BYTES
#define DECLARED_duration(name) name, int64_t, ARGUMENT_DURATION
#define DECLARED_time(name) name, int64_t, ARGUMENT_TIME
#define DECLARED_exact_time(name) name, int64_t, ARGUMENT_EXACT_TIME
#define DECLARED_all_of(name) name, const struct strv *, ARGUMENT_ALL_OF
#define DECLARED_any_of(name) name, const struct strv *, ARGUMENT_ANY_OF
#define DECLARED_phrase(name) name, struct phrase, ARGUMENT_PHRASE

enum argument_type {
    ARGUMENT_TEXT,       /* cut after 200 bytes; NULL is empty */
    ARGUMENT_LONG_TEXT,  /* such as what another program said; it may fill the sentence */
    ARGUMENT_COUNT,      /* how many */
    ARGUMENT_ID,         /* a number that names something, such as a job or a line */
    ARGUMENT_MILLI,      /* thousandths, shown as in 0.5 */
    ARGUMENT_BYTES,      /* its name ends in _bytes */
    ARGUMENT_DURATION,   /* in _s */
    ARGUMENT_TIME,       /* in _ms; shown to the minute */
    ARGUMENT_EXACT_TIME, /* the same, to the second */
    ARGUMENT_ALL_OF,     /* joined by "and" */
    ARGUMENT_ANY_OF,     /* joined by "or" */
    ARGUMENT_PHRASE,     /* another row with its arguments, or the error that caused this one */
};

struct wording_argument {
    const char *name;
    enum argument_type type;
    size_t offset;
};

struct wording {
    const char *code;
    int status; /* 0 for a phrase */
    const char *sentence, *hint;
    const struct wording_argument *arguments; /* ends with an empty row */
};

/* A row with its arguments filled in, in English and as a JSON object. */
struct phrase {
    char text[512];
    char json[1152];
};

/* Each of these three is an expression whose value is to be returned: the row's errno, or `rc`. */
#define fail_as(err, code, ...) (error_set_as(err, code, __VA_ARGS__), -errno_of_##code)
/* Puts a phrase and a colon before the sentence. The error keeps its code and its status. */
#define fail_wrap_as(err, rc, code, ...)                                                           \
    (error_prefix_worded(err, &wording_##code, ARGUMENTS_OF(code, __VA_ARGS__)), (rc))
#define fail_hint_as(err, rc, code, ...) (error_hint_as(err, code, __VA_ARGS__), (rc))

#define error_set_as(err, code, ...)                                                               \
    error_set_worded(err, &wording_##code, ARGUMENTS_OF(code, __VA_ARGS__))
#define error_hint_as(err, code, ...)                                                              \
    error_hint_worded(err, &wording_##code, ARGUMENTS_OF(code, __VA_ARGS__))
/* A pointer to an error that lasts until the end of the block, to hand to a callback. */
#define error_of(code, ...) error_set_as(&(struct error){ 0 }, code, __VA_ARGS__)
#define error_is(err, code) ((err)->wording == &wording_##code)

#define phrase_of(code, ...) phrase_make(&wording_##code, ARGUMENTS_OF(code, __VA_ARGS__))
/* The English of a row that has no arguments. */
#define words_of(code) ((void)ARGUMENTS_OF(code), wording_##code.sentence)
/* An error, without its hint, as the cause of another. */
struct phrase error_phrase(const struct error *err);

/* An argument that is a time, as a sentence shows it in this process's time zone. */
struct label wording_format_time(const struct wording_argument *argument, int64_t time_ms);

/* What those macros call. `arguments` is the struct that the row declares. */
struct error *error_set_worded(struct error *err, const struct wording *wording,
                               const void *arguments);
void error_prefix_worded(struct error *err, const struct wording *wording, const void *arguments);
void error_hint_worded(struct error *err, const struct wording *wording, const void *arguments);
struct phrase phrase_make(const struct wording *wording, const void *arguments);

/* A row declares a struct of its arguments, so that a wrong name or type does not compile. Nor does
 * one that is given twice, so counting them is enough to find one that is missing. */
#define WORDING_DECLARE(code, number, ...)                                                         \
    struct arguments_of_##code {                                                                   \
        EACH_ARGUMENT(ARGUMENT_MEMBER, code, __VA_ARGS__)                                          \
    };                                                                                             \
    enum { errno_of_##code = number, arity_of_##code = ARITY(__VA_ARGS__) };                       \
    extern const struct wording wording_##code
#define ARGUMENT_MEMBER(code, name, c_type, type) c_type name;
#define ARGUMENTS_OF(code, ...)                                                                    \
    ((void)sizeof(struct {                                                                         \
         _Static_assert(ARITY(__VA_ARGS__) == arity_of_##code, "wrong arguments for " #code);      \
     }),                                                                                           \
     &(struct arguments_of_##code){ __VA_ARGS__ })

/* base/wording_rows.c and base/wording_list.c give rows another meaning. */
#ifndef WORDING_ROW
#define WORDING_ROW(code, status, number, sentence, hint, ...)                                     \
    WORDING_DECLARE(code, number, __VA_ARGS__)
#endif

/* Calls macro(code, name, C type, type) for each of up to five declared arguments. */
#define EACH_ARGUMENT(macro, code, ...)                                                            \
    SIXTH_OF(__VA_ARGS__ __VA_OPT__(, ) EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, EACH_0, )          \
    (macro, code, __VA_ARGS__)
#define ARITY(...) SIXTH_OF(__VA_ARGS__ __VA_OPT__(, ) 5, 4, 3, 2, 1, 0, )
#define SIXTH_OF(...) SIXTH_OF_EXPANDED(__VA_ARGS__)
#define SIXTH_OF_EXPANDED(first, second, third, fourth, fifth, sixth, ...) sixth
#define EACH_0(...)
#define EACH_1(macro, code, argument) CALL_EXPANDED(macro, code, DECLARED_##argument)
#define EACH_2(macro, code, first, ...) EACH_1(macro, code, first) EACH_1(macro, code, __VA_ARGS__)
#define EACH_3(macro, code, first, ...) EACH_1(macro, code, first) EACH_2(macro, code, __VA_ARGS__)
#define EACH_4(macro, code, first, ...) EACH_1(macro, code, first) EACH_3(macro, code, __VA_ARGS__)
#define EACH_5(macro, code, first, ...) EACH_1(macro, code, first) EACH_4(macro, code, __VA_ARGS__)
#define CALL_EXPANDED(macro, ...) macro(__VA_ARGS__)
