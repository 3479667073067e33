/* Träff's reduce-scatter: each rank passes on the far half of the shares that it holds, and folds
 * what it is passed into the near half. Any p takes ceil(log2 p) rounds and p - 1 shares a rank.
 * An allreduce works in OUT, and then spreads the shares the same way backwards.
 *
 *   rank 0 of 5 holds shares   0 1 2 | 3 4  -> rank 3
 *                              0 1 | 2      -> rank 2
 *                              0 | 1        -> rank 1
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/shares.h"

/* A reduce-scatter keeps its partial results in the scratch, from its own share on. */
static struct hc_place partial(const struct hc_shape *shape, int share)
{
    if (shape->collective == HIERCOLL_ALLREDUCE)
        return hc_share_place(shape, shape->out, share);
    if (share >= shape->rank)
        return hc_at(shape->scratch, hc_share_bytes(shape, shape->rank, share));
    return hc_at(shape->scratch,
                 hc_share_bytes(shape, shape->rank, shape->size) + hc_share_bytes(shape, 0, share));
}

static struct hc_place operand(const struct hc_shape *shape, unsigned number, int share)
{
    return number ? partial(shape, share) : hc_share_place(shape, shape->in, share);
}

static bool circulant_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int size = shape->size, me = shape->rank;
    unsigned rounds = (unsigned)hc_depth(size, 2);
    bool allreduce = shape->collective == HIERCOLL_ALLREDUCE;
    if (number >= rounds)
        return allreduce && hc_spread_shares(shape, number - rounds, round);
    int kept = hc_circulant_skip(size, (int)number + 1);
    int count = hc_circulant_skip(size, (int)number) - kept, ahead = hc_around(me, kept, size);

    struct hc_runs far = hc_runs_from(ahead, count, size), near = hc_runs_from(me, count, size);
    for (int i = 0; i < 2; i++) {
        size_t bytes = hc_share_bytes(shape, far.first[i], far.end[i]);
        if (bytes)
            hc_send(round, ahead, operand(shape, number, far.first[i]), bytes);
    }
    for (int i = 0; i < 2; i++) {
        size_t bytes = hc_share_bytes(shape, near.first[i], near.end[i]);
        if (bytes)
            hc_receive_reduce(round, hc_around(me, -kept, size), HC_PEER_FIRST,
                              kept > 1 || allreduce ? partial(shape, near.first[i]) : shape->out,
                              operand(shape, number, near.first[i]), bytes);
    }
    if (number == 0 && count < kept) {
        int odd = hc_around(me, count, size);
        hc_copy(round, partial(shape, odd), operand(shape, 0, odd),
                hc_share_bytes(shape, odd, odd + 1));
    }
    return true;
}

static size_t circulant_scratch(const struct hc_shape *shape)
{
    bool needed = shape->collective != HIERCOLL_ALLREDUCE && shape->size > 2;
    return needed ? hc_share_limit(shape, hc_circulant_skip(shape->size, 1)) : 0;
}

static size_t circulant_segment(const struct hc_shape *shape)
{
    if (shape->collective == HIERCOLL_ALLREDUCE)
        return SIZE_MAX;
    return hc_network_segment(shape, (size_t)shape->problem->hierarchy->everyone.size / 2);
}

static double circulant_cost(const struct hc_shape *shape)
{
    struct hc_work half = hc_circulant_work(shape);
    double halves = shape->collective == HIERCOLL_ALLREDUCE ? 2 : 1;
    return hc_network_cost(shape, (struct hc_work){halves * half.rounds, halves * half.messages,
                                                   halves * half.bytes, half.bytes,
                                                   circulant_segment(shape)});
}

const struct hc_algorithm hc_reduce_scatter_circulant = {
    .name = "circulant",
    .serves = HC_REDUCE_SCATTERS | HC_SERVES(HIERCOLL_ALLREDUCE),
    .medium = HC_NETWORK,
    .flags = HC_NEEDS_COMMUTATIVE,
    .window = HC_NETWORK_WINDOW,
    .applies = hc_has_peers,
    .cost = circulant_cost,
    .segment = circulant_segment,
    .scratch = circulant_scratch,
    .round = circulant_round,
};
