/* Teams merge k at a time: each rank gets the sum of every other part from its counterpart there,
 * and all fold the same k operands in the same order. Parts differ by one rank at most, and the
 * extra rank shares a counterpart, so no rank count needs a fold-in.
 *
 *   [a b c][d e]      0 <-> 3,  1 <-> 4,  3 -> 2         the last merge of 5 ranks at radix 2
 *    abc    de
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/splits.h"

static struct hc_place slot(const struct hc_shape *shape, struct hc_split split, int part)
{
    return hc_at(shape->scratch, (size_t)(part - (part > split.mine)) * shape->bytes);
}

static void exchange(const struct hc_shape *shape, struct hc_split split, struct hc_place partial,
                     struct hc_round *round)
{
    struct hc_members mine = hc_split_part(split, split.mine);
    int offset = shape->rank - mine.first;
    for (int turn = 1; turn < split.parts; turn++) {
        struct hc_members other = hc_split_part(split, hc_around(split.mine, turn, split.parts));
        for (int theirs = offset; theirs < other.size; theirs += mine.size)
            hc_send(round, other.first + theirs, partial, shape->bytes);
    }
    for (int turn = 1; turn < split.parts; turn++) {
        int part = hc_around(split.mine, -turn, split.parts);
        struct hc_members other = hc_split_part(split, part);
        hc_receive(round, other.first + offset % other.size, slot(shape, split, part),
                   shape->bytes);
    }
}

/* Each depth takes two rounds: the exchange, then the fold. */
static bool exchange_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int depths = shape->size == 1 ? 1 : hc_depth(shape->size, shape->parameter);
    int depth = depths - 1 - (int)number / 2;
    if (depth < 0)
        return false;
    struct hc_split split = hc_split_at(shape, depth);
    struct hc_place partial = hc_split_part(split, split.mine).size > 1 ? shape->out : shape->in;
    if (number % 2 == 0) {
        exchange(shape, split, partial, round);
    } else if (split.parts > 1 || depth == 0) {
        for (int part = 0; part < split.parts; part++)
            hc_operand(round, part == split.mine ? partial : slot(shape, split, part),
                       shape->bytes);
        hc_reduce(round, shape->out, shape->bytes);
    }
    return true;
}

static size_t exchange_scratch(const struct hc_shape *shape)
{
    return (size_t)(shape->parameter - 1) * shape->bytes;
}

static size_t exchange_segment(const struct hc_shape *shape)
{
    return hc_network_segment(shape, (size_t)shape->parameter - 1);
}

static double exchange_cost(const struct hc_shape *shape)
{
    struct hc_work work = hc_split_work(shape);
    work.reduced = work.bytes;
    /* Where parts differ, some ranks send twice to each longer one. */
    for (int size = shape->size, k = shape->parameter; size > k; size = (size - 1) / k + 1) {
        work.messages += size % k;
        work.bytes += size % k * (double)shape->bytes;
    }
    /* Two members would move no fewer bytes by halves. Over sockets, halving the op saves less than
     * going through the vector twice loses, so there only the bytes are counted. */
    if (shape->size == 2 && hc_over_sockets(shape->problem->machine))
        work.reduced = 0;
    else
        work.segment = exchange_segment(shape);
    return hc_network_cost(shape, work);
}

static int exchange_radix(const struct hc_shape *shape)
{
    return hc_tree_radix(shape, exchange_cost);
}

const struct hc_algorithm hc_allreduce_radix_exchange = {
    .name = "radix_exchange",
    .serves = HC_SERVES(HIERCOLL_ALLREDUCE),
    .medium = HC_NETWORK,
    .flags = HC_EAGER,
    .window = HC_NETWORK_WINDOW,
    .cost = exchange_cost,
    .segment = exchange_segment,
    .parameter = exchange_radix,
    .scratch = exchange_scratch,
    .round = exchange_round,
};
