/* Pairs at distance 1, 2, 4, ... swap their sums. First the ranks beyond a power of two are folded
 * into their right-hand neighbours, which keeps operand order, and at the end they get the result.
 *
 *   rank        0   1     2     3     4
 *   fold in     a-> ab    c     d     e
 *   distance 1      abc   abc   de    de
 *   distance 2   <- abcde abcde abcde abcde
 */
#include "algorithms/patterns/network.h"
#include "algorithms/patterns/reductions.h"

static int doublings(int size) { return hc_depth(size / 2 + 1, 2); }

/* Round 0 folds in; each doubling is an exchange and a fold; the last round hands back. */
static bool doubling_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int me = shape->rank, extra = shape->size - (1 << doublings(shape->size));
    unsigned last = 2 * (unsigned)doublings(shape->size) + 1;
    bool paired = me < 2 * extra;
    if (number > last)
        return false;
    if (paired && me % 2 == 0) {
        if (number == 0)
            hc_send(round, me + 1, shape->in, shape->bytes);
        if (number == last)
            hc_receive(round, me + 1, shape->out, shape->bytes);
        return true;
    }
    if (number == 0 || number == last) {
        if (paired && number == 0)
            hc_receive_reduce(round, me - 1, HC_PEER_FIRST, shape->out, shape->in, shape->bytes);
        else if (paired)
            hc_send(round, me - 1, shape->out, shape->bytes);
        else if (shape->size == 1 && number == 0)
            hc_copy(round, shape->out, shape->in, shape->bytes);
        return true;
    }

    int partner = (paired ? me / 2 : me - extra) ^ 1 << (number - 1) / 2;
    int peer = partner < extra ? 2 * partner + 1 : partner + extra;
    struct hc_place partial = paired || number > 2 ? shape->out : shape->in;
    if (number % 2) {
        hc_send(round, peer, partial, shape->bytes);
        hc_receive(round, peer, shape->scratch, shape->bytes);
    } else {
        hc_operand(round, peer < me ? shape->scratch : partial, shape->bytes);
        hc_operand(round, peer < me ? partial : shape->scratch, shape->bytes);
        hc_reduce(round, shape->out, shape->bytes);
    }
    return true;
}

static size_t doubling_scratch(const struct hc_shape *shape) { return shape->bytes; }

static size_t doubling_segment(const struct hc_shape *shape)
{
    return hc_network_segment(shape, 1);
}

static double doubling_cost(const struct hc_shape *shape)
{
    double rounds = doublings(shape->size) + (shape->size & (shape->size - 1) ? 2 : 0);
    double bytes = rounds * (double)shape->bytes;
    return hc_network_cost(shape,
                           (struct hc_work){rounds, rounds, bytes, bytes, doubling_segment(shape)});
}

const struct hc_algorithm hc_allreduce_recursive_doubling = {
    .name = "recursive_doubling",
    .serves = HC_SERVES(HIERCOLL_ALLREDUCE),
    .medium = HC_NETWORK,
    .window = HC_NETWORK_WINDOW,
    .cost = doubling_cost,
    .segment = doubling_segment,
    .scratch = doubling_scratch,
    .round = doubling_round,
};
