#include "node/linux/binding.h"

#include "test.h"

/* Two sockets of two cores of two threads. As on most machines, a core's threads are N and N + 4.
 */
static const char whole[] = "0:0:0:0:0 4:0:0:0:0 1:0:0:0:1 5:0:0:0:1 "
                            "2:1:1:1:2 6:1:1:1:2 3:1:1:1:3 7:1:1:1:3";

static void check_on(const char *machine, int64_t processes, struct step_request request,
                     const char *expected)
{
    AUTO(vec) topology cpus = { 0 };
    AUTO(free) struct ranges *sets = xcalloc(processes, sizeof *sets);
    AUTO(buf) struct buf text = { 0 };
    cores_parse(machine, &cpus);
    binding_lay_out(&cpus, &request, processes, sets);
    for (int64_t local = 0; local < processes; local++) {
        buf_separate(&text, " ");
        for (int64_t rank = 0; rank < ranges_size(&sets[local]); rank++)
            buf_put_int(&text, ranges_at(&sets[local], rank));
        ranges_cleanup(&sets[local]);
    }
    assert_string_equal(text.data, expected);
}

#define CHECK_LAYOUT(processes, expected, ...)                                                     \
    check_on(whole, processes, (struct step_request){ __VA_ARGS__ }, expected)

TEST(processes_are_bound_to_the_unit_that_they_fill_and_otherwise_not_at_all)
{
    CHECK_LAYOUT(2, "0145 2367", .bind = BIND_AUTO);
    CHECK_LAYOUT(4, "04 26 15 37", .bind = BIND_AUTO);
    CHECK_LAYOUT(8, "0 2 4 6 1 3 5 7", .bind = BIND_AUTO);
    CHECK_LAYOUT(2, "0145 2367", .bind = BIND_AUTO, .cpus_per_process = 4);
    CHECK_LAYOUT(3, "01234567 01234567 01234567", .bind = BIND_AUTO);
}

TEST(sockets_of_unequal_size_are_not_a_unit_to_fill)
{
    check_on("0:0:0:0:0 1:0:0:0:1 2:0:0:0:2 3:1:1:1:3", 2,
             (struct step_request){ .bind = BIND_AUTO }, "0123 0123");
}

TEST(processes_go_to_sockets_in_turn_in_blocks_or_scattered)
{
    CHECK_LAYOUT(2, "04 26", .bind = BIND_CORES);
    CHECK_LAYOUT(2, "04 15", .bind = BIND_CORES, .bind_order = ORDER_BLOCK);
    CHECK_LAYOUT(2, "0246 1357", .bind = BIND_CORES, .bind_order = ORDER_SCATTER,
                 .cpus_per_process = 2);
    CHECK_LAYOUT(3, "0145 2367 0145", .bind = BIND_NUMA);
}

TEST(idle_threads_stay_idle_unless_processes_would_share_the_others)
{
    CHECK_LAYOUT(2, "01 23", .bind = BIND_AUTO, .threads_per_core = 1, .cpus_per_process = 2);
    CHECK_LAYOUT(8, "0 2 4 6 1 3 5 7", .bind = BIND_THREADS, .threads_per_core = 1);
}

TEST(more_processes_than_cpus_share_them_evenly)
{
    check_on("0:0:0:0:0 1:0:0:0:1", 5, (struct step_request){ .bind = BIND_CORES }, "0 1 0 1 0");
    check_on("0:0:0:0:0 1:0:0:0:1", 2,
             (struct step_request){ .bind = BIND_CORES, .cpus_per_process = 64 }, "01 01");
}
