/* The k-nomial broadcast backwards. Teams are runs of ranks, and a leader folds its parts in their
 * order, so it serves any op at any root.
 *
 *   [a b c][d e][f g]     1, 2 -> 0   3 -> 4   6 -> 5       radix 3, root 4
 *   [abc    de   fg ]     0, 5 -> 4
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/splits.h"

/* A slot for each part. The one for my own holds nothing, so the running result goes after them. */
static size_t scratch_slots(const struct hc_shape *shape)
{
    return shape->size <= 2 ? 0 : shape->parameter == 2 ? 1 : (size_t)shape->parameter + 1;
}

static struct hc_place slot(const struct hc_shape *shape, int part)
{
    return hc_at(shape->scratch, (size_t)(part + 1) * shape->bytes);
}

/* Each depth takes two rounds: transfers, then the fold. */
static bool knomial_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (shape->size == 1 && number == 0)
        hc_copy(round, shape->out, shape->in, shape->bytes);
    int depth = hc_depth(shape->size, shape->parameter) - 1 - (int)number / 2;
    if (depth < 0)
        return round->count > 0;
    struct hc_split split = hc_split_at(shape, depth);
    struct hc_members mine = hc_split_part(split, split.mine);
    if (shape->rank != hc_leader_of(mine, shape->root))
        return false;
    struct hc_place result = shape->rank == shape->root ? shape->out : shape->scratch;
    struct hc_place partial = mine.size > 1 ? result : shape->in;
    int leader = hc_leader_of(split.whole, shape->root);
    bool folding = number % 2;

    if (shape->rank != leader && !folding) {
        hc_send(round, leader, partial, shape->bytes);
    } else if (shape->rank == leader && split.parts == 2 && !folding) {
        hc_receive_reduce(round, hc_split_part(split, !split.mine).first,
                          split.mine ? HC_PEER_FIRST : HC_PEER_LAST, result, partial, shape->bytes);
    } else if (shape->rank == leader && split.parts > 2) {
        for (int part = 0; part < split.parts; part++)
            if (folding)
                hc_operand(round, part == split.mine ? partial : slot(shape, part), shape->bytes);
            else if (part != split.mine)
                hc_receive(round, hc_split_part(split, part).first, slot(shape, part),
                           shape->bytes);
        if (folding)
            hc_reduce(round, result, shape->bytes);
    }
    return true;
}

static size_t knomial_scratch(const struct hc_shape *shape)
{
    return scratch_slots(shape) * shape->bytes;
}

static size_t knomial_segment(const struct hc_shape *shape)
{
    return hc_network_segment(shape, scratch_slots(shape));
}

static double knomial_cost(const struct hc_shape *shape)
{
    struct hc_work work = hc_split_work(shape);
    work.reduced = work.bytes;
    work.segment = knomial_segment(shape);
    return hc_network_cost(shape, work);
}

static int knomial_radix(const struct hc_shape *shape)
{
    return hc_tree_radix(shape, knomial_cost);
}

const struct hc_algorithm hc_reduce_knomial = {
    .name = "knomial",
    .serves = HC_SERVES(HIERCOLL_REDUCE),
    .medium = HC_NETWORK,
    .window = HC_NETWORK_WINDOW,
    .cost = knomial_cost,
    .segment = knomial_segment,
    .parameter = knomial_radix,
    .scratch = knomial_scratch,
    .round = knomial_round,
};
