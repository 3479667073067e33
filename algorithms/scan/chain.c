/* Chunks flow from rank to rank, and each rank appends its own input: a fold from the left, with
 * each link used once. A reduce starts after the root and ends at it, so unless the root is the
 * last rank it needs a commutative op.
 *
 *   round k:   send the sum of chunk k-1  |  receive chunk k
 *
 *   0 --a--> 1 --ab--> 2 --abc--> 3
 */
#include "algorithms/patterns/network.h"
#include "algorithms/patterns/reductions.h"

static int position_of(const struct hc_shape *shape)
{
    if (shape->collective != HIERCOLL_REDUCE)
        return shape->rank;
    return hc_around(shape->rank, -1 - shape->root, shape->size);
}

/* In a scan, and at the end of the chain, sums are made in OUT. Otherwise two slots take turns. */
static struct hc_place landing(const struct hc_shape *shape, unsigned chunk, struct hc_range range)
{
    if (shape->collective == HIERCOLL_SCAN || position_of(shape) == shape->size - 1)
        return hc_at(shape->out, range.offset);
    return hc_at(shape->scratch, chunk % 2 * hc_chunk_bytes(shape));
}

static void pass_on(const struct hc_shape *shape, unsigned chunk, struct hc_range range,
                    struct hc_round *round)
{
    struct hc_place mine = hc_at(shape->in, range.offset), result = hc_at(shape->out, range.offset);
    struct hc_place sum = position_of(shape) ? landing(shape, chunk, range) : mine;
    if (shape->collective == HIERCOLL_EXSCAN && shape->rank > 0) {
        /* In place, the input has to be used before the prefix replaces it. */
        struct hc_place prefix = sum;
        sum = hc_at(shape->scratch, 2 * hc_chunk_bytes(shape));
        hc_operand(round, prefix, range.bytes);
        hc_operand(round, mine, range.bytes);
        hc_reduce(round, sum, range.bytes);
        hc_copy(round, result, prefix, range.bytes);
    }
    hc_send(round, hc_around(shape->rank, 1, shape->size), sum, range.bytes);
    if (shape->collective == HIERCOLL_SCAN && shape->rank == 0)
        hc_copy(round, result, mine, range.bytes);
}

static bool chain_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int position = position_of(shape), previous = hc_around(shape->rank, -1, shape->size);
    struct hc_range done = hc_pipeline_range(shape, (long)number - 1);
    struct hc_range coming = hc_pipeline_range(shape, number);
    if (done.bytes && position < shape->size - 1)
        pass_on(shape, number - 1, done, round);
    if (coming.bytes && position > 0 && shape->collective == HIERCOLL_EXSCAN)
        hc_receive(round, previous, landing(shape, number, coming), coming.bytes);
    else if (coming.bytes && position > 0)
        hc_receive_reduce(round, previous, HC_PEER_FIRST, landing(shape, number, coming),
                          hc_at(shape->in, coming.offset), coming.bytes);
    return done.bytes || coming.bytes;
}

static bool chain_applies(const struct hc_shape *shape)
{
    bool any_order = shape->problem->commutative && !shape->problem->machine->reproducible;
    return shape->size > 1 &&
           (shape->collective != HIERCOLL_REDUCE || any_order || shape->root == shape->size - 1);
}

static size_t chain_scratch(const struct hc_shape *shape)
{
    return shape->collective == HIERCOLL_SCAN || shape->size == 2 ? 0 : 3 * hc_chunk_bytes(shape);
}

static double chain_cost(const struct hc_shape *shape)
{
    struct hc_work work = hc_pipeline_work(shape, 1, shape->size - 2);
    work.reduced = work.bytes;
    return hc_network_cost(shape, work);
}

const struct hc_algorithm hc_scan_chain = {
    .name = "chain",
    .serves = HC_SCANS | HC_SERVES(HIERCOLL_REDUCE),
    .medium = HC_NETWORK,
    .flags = HC_REPRODUCIBLE,
    .applies = chain_applies,
    .cost = chain_cost,
    .parameter = hc_chain_chunk,
    .scratch = chain_scratch,
    .round = chain_round,
};
