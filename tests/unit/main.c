#include "test.h"

static VEC(struct CMUnitTest) tests;

void test_register(const char *name, CMUnitTestFunction function)
{
    VEC_PUSH(&tests, (struct CMUnitTest){ .name = name, .test_func = function });
}

int64_t test_random(uint64_t *seed, int64_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(*seed >> 33) % bound;
}

/* With --list, names the tests. With any other argument, runs those that match it. */
int main(int argc, char **argv)
{
    if (argc > 1 && str_equal(argv[1], "--list")) {
        VEC_EACH(test, &tests)
            print_message("%s\n", test->name);
        return 0;
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(argv[0], tests.items, tests.count, NULL, NULL) != 0;
}
