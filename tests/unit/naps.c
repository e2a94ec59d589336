#include "model/sleep/log.h"
#include "test.h"

TEST(a_period_gets_the_part_of_a_nap_that_lies_in_it)
{
    AUTO(vec) nap_list naps = { 0 };
    naps_add(&naps, 100, 200);
    naps_add(&naps, 300, 700);
    assert_int_equal(naps_within_ms(&naps, 150, 400), 150);
    assert_int_equal(naps_within_ms(&naps, 200, 300), 0);
}

TEST(merging_naps_keeps_their_sum_and_the_long_ones_exact)
{
    AUTO(vec) nap_list naps = { 0 };
    naps_add(&naps, 0, 1000000);
    for (int64_t i = 0; i < 1000; i++)
        naps_add(&naps, 2000000 + 10 * i, 2000003 + 10 * i);
    assert_int_equal(naps.count, MAX_NAPS);
    assert_int_equal(naps_within_ms(&naps, 0, 3000000), 1003000);
    assert_int_equal(naps_within_ms(&naps, 500000, 2000000), 500000);
}
