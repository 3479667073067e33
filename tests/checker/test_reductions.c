/* What barrier, bcast and the reductions promise about bytes, rounds, peers and memory, with the
 * algorithms that selection picks. `test_reductions large` checks 4,096 ranks instead. */
#include "algorithms/patterns/network.h"
#include "algorithms/select.h"
#include "tests/checker/sweep.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { FAN = 16, MIB = 1 << 20 };

static const unsigned ours =
    HC_REDUCTIONS | HC_SERVES(HIERCOLL_BARRIER) | HC_SERVES(HIERCOLL_BCAST);

/* Every node has to hear of the data once, and in an allreduce to be heard once as well. */
static size_t least_crossings(hiercoll_collective collective, size_t parts)
{
    return (collective == HIERCOLL_ALLREDUCE ? 2 : 1) * (parts - 1);
}

static void check_grid(struct checker_grid grid)
{
    static const hiercoll_collective collectives[] = {HIERCOLL_BCAST, HIERCOLL_REDUCE,
                                                      HIERCOLL_ALLREDUCE};
    struct checker_world *world = checker_world_grid(grid);
    size_t nodes = (size_t)grid.nodes;
    for (size_t i = 0; i < sizeof collectives / sizeof *collectives; i++)
        for (size_t bytes = 8; bytes <= MIB; bytes *= MIB / 8) {
            struct checker_case call = sweep_plain_case(world, collectives[i], bytes, true);
            call.root = world->size * 4 / 5;
            struct checker_counts counts = sweep_counts(call);
            assert_in_range(counts.fan_in, 0, FAN);
            assert_int_equal(counts.between_packages,
                             nodes * least_crossings(collectives[i], (size_t)grid.packages) *
                                 bytes);
            /* A short allreduce trades bytes for half of the rounds. */
            if (bytes == MIB || collectives[i] != HIERCOLL_ALLREDUCE)
                assert_int_equal(counts.between_nodes,
                                 least_crossings(collectives[i], nodes) * bytes);
            assert_in_range(counts.network_peers, 0, 4 * (size_t)hc_depth(grid.nodes, 2));
        }
    for (hiercoll_collective c = 0; c < HIERCOLL_COLLECTIVE_COUNT; c++)
        if (hc_among(c, ours) && !(hc_among(c, HC_REDUCE_SCATTERS) && world->size > 256))
            assert_in_range(sweep_counts(sweep_plain_case(world, c, 8, true)).fan_in, 0, FAN);
    checker_world_free(world);
}

static void a_large_node_is_crossed_least_with_bounded_fan_in(void **)
{
    check_grid((struct checker_grid){1, 2, 16, 8, .fan = FAN});
    check_grid((struct checker_grid){1, 2, 1, 128, .fan = FAN});
}

static void several_nodes_are_crossed_least(void **)
{
    check_grid((struct checker_grid){4, 1, 1, 2, .fan = FAN});
    check_grid((struct checker_grid){5, 2, 2, 6, .fan = FAN, .dealt = true});
    check_grid((struct checker_grid){70, 1, 1, 1, .fan = FAN});
}

static void four_thousand_ranks_are_crossed_least(void **)
{
    check_grid((struct checker_grid){16, 2, 16, 8, .fan = FAN});
    check_grid((struct checker_grid){128, 2, 2, 8, .fan = FAN, .dealt = true});
    check_grid((struct checker_grid){1024, 1, 1, 4, .fan = FAN});
}

static void unequal_nodes_keep_the_hierarchy(void **)
{
    for (uint64_t seed = 1; seed <= 30; seed++) {
        struct checker_world *world = checker_world_random(seed, 24);
        const struct hc_hierarchy *hierarchy = world->hierarchies[0];
        size_t nodes = (size_t)hierarchy->nodes, row = (size_t)world->size * MIB / 8;
        for (hiercoll_collective c = HIERCOLL_BCAST; c <= HIERCOLL_ALLREDUCE; c++) {
            struct checker_case call = sweep_plain_case(world, c, MIB, seed % 2);
            call.root = (int)seed % world->size;
            call.commutative = !hierarchy->nodes_ordered;
            /* An order-keeping reduce among few nodes may send its result a second time. */
            size_t least = least_crossings(c, nodes) * MIB;
            assert_in_range(sweep_counts(call).between_nodes, least,
                            least + (c == HIERCOLL_REDUCE && !call.commutative ? MIB : 0));
        }
        struct checker_case call =
            sweep_plain_case(world, HIERCOLL_REDUCE_SCATTER_BLOCK, MIB / 8, seed % 2);
        assert_int_equal(sweep_counts(call).between_nodes, (nodes - 1) * row);
        checker_world_free(world);
    }
}

static void any_rank_count_takes_the_fewest_rounds(void **)
{
    for (int size = 2; size <= 70; size += 1 + size / 8) {
        struct checker_world *world =
            checker_world_grid((struct checker_grid){size, 1, 1, 1, .fan = FAN});
        size_t bytes = (size_t)size * 64, depth = (size_t)hc_depth(size, 2);
        struct checker_case call = sweep_plain_case(world, HIERCOLL_ALLREDUCE, bytes, true);
        assert_in_range(sweep_counts(call).rounds, 1, 2 * depth);
        call.algorithm = hc_algorithm_find(HIERCOLL_ALLREDUCE, "radix_exchange");
        assert_in_range(sweep_counts(call).rounds, 1, depth);
        call.algorithm = hc_algorithm_find(HIERCOLL_ALLREDUCE, "circulant");
        struct checker_counts counts = sweep_counts(call);
        assert_int_equal(counts.rounds, 2 * depth);
        assert_int_equal(counts.node_bytes_out, 2 * (bytes - 64));

        call = sweep_plain_case(world, HIERCOLL_BCAST, MIB, true);
        call.algorithm = hc_algorithm_find(HIERCOLL_BCAST, "double_tree");
        assert_in_range(sweep_counts(call).node_bytes_out, MIB, MIB + MIB / 100);
        checker_world_free(world);
    }
}

/* Folds and turns come in batches, which the sweep's groups are too small to fill. */
static void reproducible_algorithms_serve_many_ranks(void **)
{
    struct checker_world *world =
        checker_world_grid((struct checker_grid){101, 1, 1, 1, .fan = FAN});
    for (const struct hc_algorithm *const *row = hc_algorithms; *row; row++)
        for (hiercoll_collective c = 0; c < HIERCOLL_COLLECTIVE_COUNT; c++) {
            if (!hc_among(c, (*row)->serves) || (*row)->medium != HC_NETWORK ||
                !((*row)->flags & HC_REPRODUCIBLE))
                continue;
            struct checker_case call = sweep_plain_case(world, c, 8 * 150, true);
            call.algorithm = *row;
            call.root = 100;
            call.in_place = call.machine.reproducible = true;
            assert_true(sweep_counts(call).between_nodes > 0);
        }
    checker_world_free(world);
}

static void scratch_does_not_grow_with_the_message(void **)
{
    struct checker_world *world = checker_world_grid((struct checker_grid){5, 1, 1, 3, .fan = FAN});
    struct checker_case call = sweep_plain_case(world, 0, (size_t)1 << 36, false);
    struct hc_problem problem = {
        .bytes = call.bytes, .unit = call.unit, .commutative = true, .machine = &call.machine};
    for (const struct hc_algorithm *const *row = hc_algorithms; *row; row++)
        for (problem.collective = 0; problem.collective < HIERCOLL_COLLECTIVE_COUNT;
             problem.collective++)
            for (int rank = 0; rank < world->size && hc_among(problem.collective, ours); rank++) {
                problem.hierarchy = world->hierarchies[rank];
                if (hc_algorithm_obstacle(*row, &problem))
                    continue;
                struct hc_schedule schedule;
                hc_schedule_build(&problem, *row, &schedule);
                assert_in_range(schedule.scratch * (size_t)schedule.window, 0, 8 * MIB);
            }
    checker_world_free(world);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_node_is_crossed_least_with_bounded_fan_in),
        cmocka_unit_test(several_nodes_are_crossed_least),
        cmocka_unit_test(unequal_nodes_keep_the_hierarchy),
        cmocka_unit_test(any_rank_count_takes_the_fewest_rounds),
        cmocka_unit_test(reproducible_algorithms_serve_many_ranks),
        cmocka_unit_test(scratch_does_not_grow_with_the_message),
    };
    const struct CMUnitTest large[] = {cmocka_unit_test(four_thousand_ranks_are_crossed_least)};
    if (argc > 1 && !strcmp(argv[1], "large"))
        return cmocka_run_group_tests(large, nullptr, nullptr);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
