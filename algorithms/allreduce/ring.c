/* Each slice goes once round the ring to be reduced, ending at its owner, and once more to be
 * copied. A rank talks to its two neighbours alone.
 *
 *   slice 0 of 3:   1 -> 2 -> 0 -> 1 -> 2
 *                   b   bc   bca  bca  bca
 *
 * The segmented form runs several rings at once on successive segments, so that one reduces while
 * another is on the wire.
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/shares.h"

enum { SEGMENTED_SLICE = 256 << 10 };

static bool ring_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int size = shape->size, me = shape->rank;
    if (number >= 2 * ((unsigned)size - 1))
        return false;
    int next = hc_around(me, 1, size), previous = hc_around(me, -1, size);
    int leaving = hc_around(previous, -(int)(number % (unsigned)size), size);
    int coming = hc_around(leaving, -1, size);

    size_t bytes = hc_share_bytes(shape, leaving, leaving + 1);
    if (bytes)
        hc_send(round, next, hc_share_place(shape, number ? shape->out : shape->in, leaving),
                bytes);

    bytes = hc_share_bytes(shape, coming, coming + 1);
    struct hc_place to = hc_share_place(shape, shape->out, coming);
    if (bytes && number < (unsigned)size - 1)
        hc_receive_reduce(round, previous, HC_PEER_FIRST, to,
                          hc_share_place(shape, shape->in, coming), bytes);
    else if (bytes)
        hc_receive(round, previous, to, bytes);
    return true;
}

static struct hc_work ring_work(const struct hc_shape *shape, size_t segment)
{
    double rounds = 2 * (shape->size - 1.0), bytes = rounds * hc_share_volume(shape, 1);
    return (struct hc_work){rounds, rounds, bytes, bytes / 2, segment};
}

static double ring_cost(const struct hc_shape *shape)
{
    return hc_network_cost(shape, ring_work(shape, 0));
}

const struct hc_algorithm hc_allreduce_ring = {
    .name = "ring",
    .serves = HC_SERVES(HIERCOLL_ALLREDUCE),
    .medium = HC_NETWORK,
    .flags = HC_NEEDS_COMMUTATIVE | HC_EAGER,
    .applies = hc_has_peers,
    .cost = ring_cost,
    .round = ring_round,
};

static size_t segmented_segment(const struct hc_shape *shape)
{
    size_t asked = shape->problem->machine->segment;
    return asked ? asked : (size_t)shape->size * SEGMENTED_SLICE;
}

static double segmented_cost(const struct hc_shape *shape)
{
    return hc_network_cost(shape, ring_work(shape, segmented_segment(shape)));
}

const struct hc_algorithm hc_allreduce_segmented_ring = {
    .name = "segmented_ring",
    .serves = HC_SERVES(HIERCOLL_ALLREDUCE),
    .medium = HC_NETWORK,
    .flags = HC_NEEDS_COMMUTATIVE,
    .window = HC_NETWORK_WINDOW,
    .applies = hc_has_peers,
    .cost = segmented_cost,
    .segment = segmented_segment,
    .round = ring_round,
};
