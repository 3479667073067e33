/* Each rank sends every share straight to its owner, which folds all p operands in rank order. It
 * moves the fewest bytes for any op, in p - 1 messages a rank. An allreduce then spreads the
 * shares, and a reduce sends them to the root.
 *
 *   0 [a0 a1 a2]      (a0 b0) c0
 *   1 [b0 b1 b2]  ->  (a1 b1) c1
 *   2 [c0 c1 c2]      (a2 b2) c2
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/shares.h"

static void swap_shares(const struct hc_shape *shape, struct hc_turns turns, size_t mine,
                        struct hc_round *round)
{
    for (int turn = turns.first; turn < turns.end; turn++) {
        int ahead = hc_around(shape->rank, turn, shape->size);
        size_t bytes = hc_share_bytes(shape, ahead, ahead + 1);
        if (bytes)
            hc_send(round, ahead, hc_share_place(shape, shape->in, ahead), bytes);
        if (mine)
            hc_receive(round, hc_around(shape->rank, -turn, shape->size),
                       hc_at(shape->scratch, (size_t)(shape->size - turn) * mine), mine);
    }
}

static bool gather_shares(const struct hc_shape *shape, unsigned number, size_t mine,
                          struct hc_round *round)
{
    if (shape->rank != shape->root) {
        if (number == 0 && mine)
            hc_send(round, shape->root, shape->scratch, mine);
        return number == 0;
    }
    struct hc_turns turns = hc_turns_of(shape->size, number);
    for (int turn = turns.first; turn < turns.end; turn++) {
        int owner = hc_around(shape->rank, turn, shape->size);
        size_t bytes = hc_share_bytes(shape, owner, owner + 1);
        if (bytes)
            hc_receive(round, owner, hc_share_place(shape, shape->out, owner), bytes);
    }
    return number < hc_turn_rounds(shape->size);
}

static bool direct_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int size = shape->size, me = shape->rank;
    size_t mine = hc_share_bytes(shape, me, me + 1);
    if (number < hc_turn_rounds(size)) {
        swap_shares(shape, hc_turns_of(size, number), mine, round);
        return true;
    }
    number -= hc_turn_rounds(size);
    bool scatters = hc_among(shape->collective, HC_REDUCE_SCATTERS);
    bool reduce = shape->collective == HIERCOLL_REDUCE;
    struct hc_place to = scatters                      ? shape->out
                         : reduce && me != shape->root ? shape->scratch
                                                       : hc_share_place(shape, shape->out, me);
    struct hc_fold fold = {size, hc_share_place(shape, shape->in, me), to, mine};
    if (hc_fold_round(shape, fold, number, round))
        return true;
    number -= hc_fold_rounds(size);
    return reduce ? gather_shares(shape, number, mine, round)
                  : !scatters && hc_spread_shares(shape, number, round);
}

static size_t direct_scratch(const struct hc_shape *shape)
{
    return (size_t)shape->size * hc_share_limit(shape, 1);
}

static size_t direct_segment(const struct hc_shape *shape)
{
    if (hc_among(shape->collective, HC_REDUCE_SCATTERS))
        return hc_network_segment(shape, (size_t)shape->problem->hierarchy->everyone.size);
    return hc_fold_segment(shape) * (shape->problem->machine->segment ? 1 : (size_t)shape->size);
}

static double direct_cost(const struct hc_shape *shape)
{
    double others = shape->size - 1, bytes = others * hc_share_volume(shape, 1);
    struct hc_work swap = {hc_turn_rounds(shape->size), others, bytes, bytes,
                           direct_segment(shape)};
    struct hc_work after = shape->collective == HIERCOLL_ALLREDUCE ? hc_circulant_work(shape)
                           : shape->collective == HIERCOLL_REDUCE  ? swap
                                                                   : (struct hc_work){};
    after.segment = swap.segment;
    return hc_network_cost(shape, swap) + hc_network_cost(shape, after);
}

const struct hc_algorithm hc_reduce_scatter_direct = {
    .name = "direct",
    .serves = HC_REDUCE_SCATTERS | HC_SERVES(HIERCOLL_ALLREDUCE) | HC_SERVES(HIERCOLL_REDUCE),
    .medium = HC_NETWORK,
    .flags = HC_REPRODUCIBLE | HC_EAGER,
    .window = HC_NETWORK_WINDOW,
    .cost = direct_cost,
    .segment = direct_segment,
    .scratch = direct_scratch,
    .round = direct_round,
};
