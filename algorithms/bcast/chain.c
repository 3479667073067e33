/* Chunks flow from the root through the ranks in turn. Each link carries the data once, in the
 * fewest messages, but the pipeline takes p - 2 chunks to fill: it is for few ranks.
 *
 *   root   [0][1][2][3]
 *   +1        [0][1][2][3]
 *   +2           [0][1][2][3]
 */
#include "algorithms/patterns/network.h"
#include "algorithms/patterns/reductions.h"

static bool chain_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int next = hc_around(shape->rank, 1, shape->size);
    struct hc_range passed = hc_pipeline_range(shape, (long)number - 1);
    struct hc_range coming = hc_pipeline_range(shape, number);
    if (passed.bytes && next != shape->root)
        hc_send(round, next, hc_at(shape->out, passed.offset), passed.bytes);
    if (coming.bytes && shape->rank != shape->root)
        hc_receive(round, hc_around(shape->rank, -1, shape->size), hc_at(shape->out, coming.offset),
                   coming.bytes);
    return passed.bytes || coming.bytes;
}

static double chain_cost(const struct hc_shape *shape)
{
    return hc_network_cost(shape, hc_pipeline_work(shape, 1, shape->size - 2));
}

const struct hc_algorithm hc_bcast_chain = {
    .name = "chain",
    .serves = HC_SERVES(HIERCOLL_BCAST),
    .medium = HC_NETWORK,
    .cost = chain_cost,
    .parameter = hc_chain_chunk,
    .round = chain_round,
};
