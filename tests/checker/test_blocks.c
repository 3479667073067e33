/* What the gathers, scatters, allgathers and alltoalls promise about bytes, peers and memory. */
#include "algorithms/select.h"
#include "tests/checker/sweep.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { FAN = 16, MIB = 1 << 20 };

static void an_allgather_sends_each_block_into_a_node_once(void **)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct checker_world *world = checker_world_random(seed, 24);
        size_t others = (size_t)world->hierarchies[0]->nodes - 1;
        for (size_t bytes = 8; bytes <= MIB; bytes *= 256) {
            struct checker_case call = sweep_plain_case(world, HIERCOLL_ALLGATHER, bytes, seed % 2);
            assert_int_equal(sweep_counts(call).between_nodes,
                             others * (size_t)world->size * bytes);
        }
        checker_world_free(world);
    }
}

static void a_large_node_is_crossed_once_with_bounded_fan_in(void **)
{
    struct checker_world *world =
        checker_world_grid((struct checker_grid){1, 2, 8, 16, .fan = FAN});
    static const hiercoll_collective collectives[] = {HIERCOLL_GATHER, HIERCOLL_SCATTER,
                                                      HIERCOLL_ALLGATHER};
    for (size_t i = 0; i < sizeof collectives / sizeof *collectives; i++)
        for (size_t bytes = 8; bytes <= 256; bytes *= 32) {
            struct checker_case call = sweep_plain_case(world, collectives[i], bytes, true);
            call.root = 201;
            struct checker_counts counts = sweep_counts(call);
            assert_in_range(counts.fan_in, 1, 2 * FAN);
            assert_int_equal(counts.between_packages,
                             (collectives[i] == HIERCOLL_ALLGATHER ? 256 : 128) * bytes);
        }
    checker_world_free(world);
}

static void a_small_alltoall_has_few_peers(void **)
{
    struct checker_world *world =
        checker_world_grid((struct checker_grid){33, 1, 1, 3, .fan = FAN, .dealt = true});
    struct checker_counts counts =
        sweep_counts(sweep_plain_case(world, HIERCOLL_ALLTOALL, 8, false));
    assert_in_range(counts.network_peers, 1, world->size / 4);
    checker_world_free(world);
}

/* The sweep's groups are too small for a stage's copies to take several rounds. */
static void bruck_spreads_its_copies_over_rounds(void **)
{
    struct checker_world *world =
        checker_world_grid((struct checker_grid){127, 1, 1, 1, .fan = FAN});
    struct checker_case call = sweep_plain_case(world, HIERCOLL_ALLTOALL, 3, true);
    call.algorithm = hc_algorithm_find(HIERCOLL_ALLTOALL, "bruck");
    assert_in_range(sweep_counts(call).rounds, 2, 7);
    checker_world_free(world);
}

static void scratch_does_not_grow_with_the_message(void **)
{
    struct checker_world *world = checker_world_grid((struct checker_grid){5, 1, 1, 3, .fan = FAN});
    for (const struct hc_algorithm *const *row = hc_algorithms; *row; row++)
        for (hiercoll_collective c = HIERCOLL_GATHER; c <= HIERCOLL_ALLTOALLW; c++) {
            struct checker_case call = sweep_plain_case(world, c, 0, true);
            struct hc_problem problem = {.collective = c,
                                         .root = 4,
                                         .bytes = (size_t)8 << 30,
                                         .unit = 1,
                                         .in_place = hc_among(c, HC_ALLTOALLS),
                                         .machine = &call.machine};
            for (int rank = 0; rank < world->size; rank++) {
                problem.hierarchy = world->hierarchies[rank];
                if (hc_algorithm_obstacle(*row, &problem))
                    continue;
                struct hc_schedule schedule;
                hc_schedule_build(&problem, *row, &schedule);
                bool staged = problem.in_place && !((*row)->flags & HC_SAFE_IN_PLACE);
                size_t lane = schedule.scratch + (staged ? schedule.segment * world->size : 0);
                assert_in_range(lane * (size_t)schedule.window, 0, 8 * MIB);
            }
        }
    checker_world_free(world);
}

static void four_thousand_ranks_are_crossed_least(void **)
{
    enum { NODES = 16, EACH = 256, RANKS = NODES * EACH, BYTES = 8 };
    struct checker_world *world =
        checker_world_grid((struct checker_grid){NODES, 2, 8, 16, .fan = FAN});
    for (hiercoll_collective c = HIERCOLL_GATHER; c <= HIERCOLL_ALLGATHERV; c++) {
        struct checker_case call = sweep_plain_case(world, c, BYTES, true);
        call.root = hc_among(c, HC_ALLGATHERS) ? 0 : 1201;
        struct checker_counts counts = sweep_counts(call);
        print_message("%s: fan-in %zu, %zu bytes between nodes, %zu between packages\n",
                      checker_collectives[c].name, counts.fan_in, counts.between_nodes,
                      counts.between_packages);
        if (checker_collectives[c].uneven)
            continue;
        assert_in_range(counts.fan_in, 1, 2 * FAN);
        assert_int_equal(counts.between_packages,
                         NODES * (c == HIERCOLL_ALLGATHER ? RANKS : EACH / 2) * BYTES);
        /* A short gather or scatter goes through a tree of nodes, so only its root's is least. */
        assert_int_equal(c == HIERCOLL_SCATTER ? counts.node_bytes_out : counts.node_bytes_in,
                         (RANKS - EACH) * BYTES);
    }
    checker_world_free(world);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_allgather_sends_each_block_into_a_node_once),
        cmocka_unit_test(a_large_node_is_crossed_once_with_bounded_fan_in),
        cmocka_unit_test(a_small_alltoall_has_few_peers),
        cmocka_unit_test(bruck_spreads_its_copies_over_rounds),
        cmocka_unit_test(scratch_does_not_grow_with_the_message),
    };
    const struct CMUnitTest large[] = {cmocka_unit_test(four_thousand_ranks_are_crossed_least)};
    if (argc > 1 && !strcmp(argv[1], "large"))
        return cmocka_run_group_tests(large, nullptr, nullptr);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
