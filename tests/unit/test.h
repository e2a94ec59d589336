/* Unit tests, on cmocka. TEST(the_promise_it_checks) { ... } registers itself. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* berth's own fail() makes an error */
#include "base/error.h"
#include "base/str.h"

void test_register(const char *name, CMUnitTestFunction function);
/* A seeded generator, so that a property test fails the same way each time: 0 to `bound` - 1. */
int64_t test_random(uint64_t *seed, int64_t bound);

#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        test_register(#name, name);                                                                \
    }                                                                                              \
    static void name(void **state)

#define CHECK(condition) assert_true(condition)
#define CHECK_INT(actual, expected) assert_int_equal(actual, expected)
#define CHECK_STR(actual, expected) assert_string_equal((actual) ?: "(null)", expected)

/* For calls that report into a `struct error err` in scope. */
#define CHECK_OK(call) CHECK_STR((call) < 0 ? err.message : "ok", "ok")
#define CHECK_FAILS(call, words)                                                                   \
    CHECK_STR((call) >= 0 ? "no error" : strstr(err.message, words) ? (words) : err.message, words)
