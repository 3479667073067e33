/* Plants one mistake at a time in a real algorithm, and expects the checker to name it. */
#include "algorithms/patterns/reductions.h"
#include "algorithms/select.h"
#include "tests/checker/sweep.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { RANKS = 5, UNIT = 8, BYTES = 40 * RANKS * UNIT, ALL_RANKS = -1 };

struct mistake {
    const char *fault; /* part of what the checker must say */
    const char *algorithm;
    hiercoll_collective collective;
    enum hc_step_kind kind; /* in each round, the first step of this kind is changed */
    void (*change)(struct hc_step *step, struct hc_round *round);
    int rank;
    bool ordered, in_place, reproducible;
};

static void drop(struct hc_step *step, struct hc_round *round)
{
    memmove(step, step + 1, (size_t)(round->steps + --round->count - step) * sizeof *step);
}

static void swap_with_next(struct hc_step *step, struct hc_round *round)
{
    struct hc_step first = step[0];
    if (step + 1 < round->steps + round->count) {
        step[0] = step[1];
        step[1] = first;
    }
}

static void repeat(struct hc_step *step, struct hc_round *round)
{
    memmove(step + 1, step, (size_t)(round->steps + round->count++ - step) * sizeof *step);
}

static void repeat_at_the_end(struct hc_step *step, struct hc_round *round)
{
    hc_emit(round, *step);
}

static void flood(struct hc_step *step, struct hc_round *round)
{
    while (round->count <= hc_round_capacity(RANKS))
        hc_emit(round, *step);
}

static void keep_only_this(struct hc_step *step, struct hc_round *round)
{
    round->steps[0] = *step;
    round->count = 1;
}

static void release_first(struct hc_step *step, struct hc_round *round)
{
    repeat(step, round);
    step->kind = HC_RELEASE;
}

#define CHANGE(name, effect)                                                                       \
    static void name(struct hc_step *step, struct hc_round *round)                                 \
    {                                                                                              \
        (void)round;                                                                               \
        effect;                                                                                    \
    }

CHANGE(shorten, step->bytes -= UNIT)
CHANGE(shift_target, step->to.offset += UNIT)
CHANGE(shift_source, step->from.offset += UNIT)
CHANGE(target_far_away, step->to.offset += 100 * BYTES)
CHANGE(target_the_input, step->to.role = HC_IN)
CHANGE(target_the_output, step->to = (struct hc_place){.role = HC_OUT})
CHANGE(read_the_output, step->from.role = HC_OUT)
CHANGE(use_next_block, step->from.block = (step->from.block + 1) % RANKS)
CHANGE(flip_order, step->order = HC_PEER_LAST)
CHANGE(wrong_peer, step->peer = RANKS)
CHANGE(address_rank_1, step->peer = 1)
CHANGE(wrap_index, step->index %= 4)

static const struct mistake mistakes[] = {
    {"nothing matches a receive", "knomial", HIERCOLL_BCAST, HC_SEND, drop, .rank = 0},
    {"nothing matches a send", "knomial", HIERCOLL_BCAST, HC_RECEIVE, drop, .rank = 4},
    {"deadlock", "ring", HIERCOLL_ALLREDUCE, HC_SEND, keep_only_this, .rank = ALL_RANKS},
    {"bytes match", "chain", HIERCOLL_BCAST, HC_SEND, shorten, .rank = 1},
    {"is no peer", "chain", HIERCOLL_BCAST, HC_SEND, wrong_peer, .rank = 1},
    {"do not follow", "ring", HIERCOLL_ALLREDUCE, HC_SEND, repeat_at_the_end, .rank = 1},
    {"capacity", "chain", HIERCOLL_BCAST, HC_SEND, flood, .rank = 1},
    {"bounds of OUT", "knomial", HIERCOLL_BCAST, HC_RECEIVE, shift_target, .rank = 4},
    {"bounds of SCRATCH", "linear", HIERCOLL_REDUCE, HC_RECEIVE, target_far_away, .rank = 0},
    {"OUT has no block", "chain", HIERCOLL_REDUCE, HC_SEND, read_the_output, .rank = 1},
    {"writes an input", "ring", HIERCOLL_ALLREDUCE, HC_RECEIVE, target_the_input, .rank = 2},
    {"never written", "ring", HIERCOLL_ALLREDUCE, HC_SEND, read_the_output, .rank = 2},
    {"overlaps a transfer", "recursive_doubling", HIERCOLL_ALLREDUCE, HC_RECEIVE, target_the_output,
     .rank = 2, .in_place = true},
    {"never wrote", "shared_stream", HIERCOLL_BCAST, HC_READ, shorten, .rank = 3},
    {"wrong place", "pairwise", HIERCOLL_ALLTOALL, HC_SEND, use_next_block, .rank = 2},
    {"different elements", "direct", HIERCOLL_REDUCE_SCATTER_BLOCK, HC_SEND, use_next_block,
     .rank = 2},
    {"wrong set", "linear", HIERCOLL_REDUCE, HC_OPERAND, drop, .rank = 0},
    {"wrong set", "linear", HIERCOLL_REDUCE, HC_OPERAND, repeat, .rank = 0},
    {"rank order", "chain", HIERCOLL_SCAN, HC_RECEIVE_REDUCE, flip_order, .rank = 3,
     .ordered = true},
    {"reproducible", "chain", HIERCOLL_SCAN, HC_RECEIVE_REDUCE, flip_order, .rank = 3,
     .reproducible = true},
    {"different associations", "recursive_doubling", HIERCOLL_ALLREDUCE, HC_OPERAND, swap_with_next,
     .rank = 3},
    {"not followed by their fold", "linear", HIERCOLL_REDUCE, HC_REDUCE, drop, .rank = 0},
    {"can leave before", "shared_flags", HIERCOLL_BARRIER, HC_READ, drop, .rank = 2},
    {"waits for a shared", "shared_flags", HIERCOLL_BARRIER, HC_PUBLISH, drop, .rank = 2},
    {"waits for a shared", "shared_direct", HIERCOLL_ALLREDUCE, HC_RELEASE, drop,
     .rank = ALL_RANKS},
    {"after releasing", "shared_stream", HIERCOLL_BCAST, HC_READ, release_first, .rank = 2},
    {"past the end of message", "shared_stream", HIERCOLL_BCAST, HC_READ, shift_source, .rank = 2},
    {"another reader", "shared_stream", HIERCOLL_BCAST, HC_PUBLISH, address_rank_1, .rank = 0},
    {"index limit", "shared_stream", HIERCOLL_BCAST, HC_PUBLISH, wrap_index, .rank = 0},
};

/* A round function gets no argument of ours, so what it is to plant is kept here. */
static const struct hc_algorithm *original;
static const struct mistake *planted;

static bool mistaken_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    bool more = original->round(shape, number, round);
    for (size_t i = 0; i < round->count; i++)
        if (round->steps[i].kind == planted->kind &&
            (planted->rank == ALL_RANKS || planted->rank == shape->rank)) {
            planted->change(&round->steps[i], round);
            break;
        }
    return more;
}

static struct checker_world *world_for(const struct hc_algorithm *algorithm)
{
    int nodes = algorithm->medium == HC_NETWORK ? RANKS : 1;
    return checker_world_grid((struct checker_grid){nodes, 1, 1, RANKS / nodes, .fan = RANKS});
}

static void expect_fault(struct checker_case call, const struct hc_algorithm *mistaken,
                         const char *fault)
{
    assert_int_equal(checker_run(&call).verdict, CHECKER_PASSED);
    call.algorithm = mistaken;
    struct checker_result result = checker_run(&call);
    if (result.verdict != CHECKER_FAILED || !strstr(result.fault, fault))
        fail_msg("%s: expected \"%s\", got \"%s\"", mistaken->name, fault, result.fault);
}

static void mistakes_in_steps_are_named(void **)
{
    for (planted = mistakes; planted < mistakes + sizeof mistakes / sizeof *mistakes; planted++) {
        original = hc_algorithm_find(planted->collective, planted->algorithm);
        assert_non_null(original);
        struct hc_algorithm mistaken = *original;
        mistaken.round = mistaken_round;
        struct checker_world *world = world_for(original);
        struct checker_case call = sweep_plain_case(world, planted->collective, BYTES, true);
        call.algorithm = original;
        call.machine.chunk = 2 * UNIT;
        call.machine.reproducible = planted->reproducible;
        call.commutative = !planted->ordered;
        call.in_place = planted->in_place;
        expect_fault(call, &mistaken, planted->fault);
        checker_world_free(world);
    }
}

static size_t segment_by_rank(const struct hc_shape *shape) { return shape->rank ? UNIT : BYTES; }
static bool applies_by_rank(const struct hc_shape *shape) { return shape->rank == 0; }
static size_t too_little_scratch(const struct hc_shape *shape) { return shape->bytes; }

/* Cuts slices at any byte. */
static bool byte_slices_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    struct hc_shape finer = *shape;
    finer.unit = 1;
    return hc_allreduce_ring.round(&finer, number, round);
}

static void mistakes_in_descriptors_are_named(void **)
{
    struct checker_world *world = world_for(&hc_allreduce_ring);
    struct checker_case call = sweep_plain_case(world, HIERCOLL_ALLREDUCE, BYTES + UNIT, true);
    call.algorithm = &hc_allreduce_linear;
    struct hc_algorithm mistaken = hc_allreduce_linear;
    mistaken.segment = segment_by_rank;
    expect_fault(call, &mistaken, "differ in algorithm, segment or window");

    mistaken = hc_allreduce_linear;
    mistaken.applies = applies_by_rank;
    expect_fault(call, &mistaken, "differ on whether it applies");

    mistaken = hc_allreduce_linear;
    mistaken.scratch = too_little_scratch;
    expect_fault(call, &mistaken, "bounds of SCRATCH");

    mistaken = hc_allreduce_ring;
    mistaken.round = byte_slices_round;
    expect_fault(call, &mistaken, "inside a unit");

    mistaken = hc_allreduce_ring;
    mistaken.flags = 0;
    call.commutative = false;
    expect_fault(call, &mistaken, "rank order");

    /* In place and not staged, the result replaces a block that has yet to be sent. */
    call = sweep_plain_case(world, HIERCOLL_REDUCE_SCATTER_BLOCK, BYTES, true);
    call.algorithm = &hc_reduce_scatter_circulant;
    call.in_place = true;
    mistaken = hc_reduce_scatter_circulant;
    mistaken.flags |= HC_SAFE_IN_PLACE;
    checker_world_free(world);
    call.world = world = checker_world_grid((struct checker_grid){2, 1, 1, 1, .fan = RANKS});
    expect_fault(call, &mistaken, "overlaps a transfer");
    checker_world_free(world);
}

static void share_one_ring(const struct hc_problem *problem, struct hc_schedule *schedule)
{
    hc_allreduce_node_simple.compose(problem, schedule);
    for (int i = 0; i < schedule->phases; i++)
        schedule->phase[i].ring = 0;
}

static void forget_what_is_carried(const struct hc_problem *problem, struct hc_schedule *schedule)
{
    hc_scan_node_pipeline.compose(problem, schedule);
    schedule->carried = 0;
}

static void mistakes_in_schedules_are_named(void **)
{
    struct checker_world *world = checker_world_grid((struct checker_grid){3, 1, 1, 2, .fan = 2});
    struct checker_case call = sweep_plain_case(world, HIERCOLL_ALLREDUCE, BYTES, true);
    call.algorithm = &hc_allreduce_node_simple;
    struct hc_algorithm mistaken = *call.algorithm;
    mistaken.compose = share_one_ring;
    expect_fault(call, &mistaken, "use ring 0");

    call.collective = HIERCOLL_SCAN;
    call.algorithm = &hc_scan_node_pipeline;
    mistaken = *call.algorithm;
    mistaken.compose = forget_what_is_carried;
    expect_fault(call, &mistaken, "never written");
    checker_world_free(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_in_steps_are_named),
        cmocka_unit_test(mistakes_in_descriptors_are_named),
        cmocka_unit_test(mistakes_in_schedules_are_named),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
