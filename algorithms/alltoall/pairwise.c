/* Every block goes straight to its rank. In step d a rank sends to the one d ahead and receives
 * from the one d behind, so no rank is everyone's target at once. A round is a batch of steps. A
 * pair needs only its own sizes, so this also serves alltoallv and alltoallw.
 *
 *   d = 1    0 -> 1 -> 2 -> 3 -> 0        d = 2    0 <-> 2, 1 <-> 3
 *
 * Node-aware, pairs on one node use shared memory instead.
 */
#include "algorithms/patterns/blocks.h"
#include "algorithms/patterns/shared.h"

enum {
    STAGED_ROW = 2 << 20,  /* in place, a segment of the whole row is copied aside */
    BATCH_BYTES = 2 << 20, /* more than this in flight only congests the network */
    LEAST_BATCH = 4,
    UNEVEN_BATCH = 16
};

static bool pairwise_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int size = shape->size, me = hc_my_position(shape), first = 1 + (int)number * shape->parameter;
    int end = first + shape->parameter < size ? first + shape->parameter : size;
    for (int distance = first; distance < end; distance++) {
        int from = (me - distance + size) % size;
        size_t bytes = hc_block_bytes(shape, HC_OUT, from);
        if (bytes && hc_is_remote(shape, hc_rank_at(shape, from)))
            hc_receive(round, hc_rank_at(shape, from), hc_block(shape->out, from), bytes);
    }
    for (int distance = first; distance < end; distance++) {
        int to = (me + distance) % size;
        size_t bytes = hc_block_bytes(shape, HC_IN, to);
        if (bytes && hc_is_remote(shape, hc_rank_at(shape, to)))
            hc_send(round, hc_rank_at(shape, to), hc_block(shape->in, to), bytes);
    }
    /* Last, since a long copy would stall the transfers. */
    size_t own = hc_block_bytes(shape, HC_OUT, me);
    bool copies = first >= size && (number == 0 || first - shape->parameter < size);
    if (copies && own && !shape->node_major)
        hc_copy(round, hc_block(shape->out, me), hc_block(shape->in, me), own);
    return first < size || copies;
}

static size_t pairwise_segment(const struct hc_shape *shape)
{
    size_t segment = hc_direct_segment(shape);
    if (shape->problem->in_place)
        segment = hc_min(segment, hc_segment_within(shape, STAGED_ROW, (size_t)shape->size));
    return segment;
}

static int pairwise_batch(const struct hc_shape *shape)
{
    if (shape->bytes == HC_UNKNOWN_BYTES)
        return UNEVEN_BATCH;
    size_t message = hc_max(hc_min(shape->bytes, pairwise_segment(shape)), 1);
    return (int)hc_min(hc_max(BATCH_BYTES / message, LEAST_BATCH), HC_BLOCKS_PEERS);
}

static double pairwise_cost(const struct hc_shape *shape)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    double remote = shape->size - hierarchy->largest_node;
    double rounds = (double)hc_divide_up((size_t)shape->size - 1, (size_t)shape->parameter);
    struct hc_traffic traffic = {rounds,
                                 remote * hc_message_contention(shape, hierarchy->largest_node),
                                 remote * hierarchy->largest_node};
    return hc_traffic_cost(shape, traffic, pairwise_segment(shape)) +
           hc_neighbours_cost(shape, hierarchy->largest_node - 1);
}

const struct hc_algorithm hc_alltoall_pairwise = {
    .name = "pairwise",
    .serves = HC_ALLTOALLS,
    .medium = HC_NETWORK,
    .window = HC_BLOCKS_WINDOW,
    .cost = pairwise_cost,
    .segment = pairwise_segment,
    .parameter = pairwise_batch,
    .round = pairwise_round,
};

static void node_pairwise_compose(const struct hc_problem *problem, struct hc_schedule *schedule)
{
    const struct hc_hierarchy *hierarchy = problem->hierarchy;
    struct hc_shape shape = hc_between_nodes(problem, &hc_alltoall_pairwise);
    schedule->segment = pairwise_segment(&shape);
    hc_add_blocks_phase(problem, &hc_alltoall_pairwise, &hierarchy->everyone, schedule);
    struct hc_phase *local =
        hc_add_blocks_phase(problem, &hc_shared_pairs, &hierarchy->node_run, schedule);
    local->in.block = local->out.block = hierarchy->node_first[hierarchy->my_node];
}

static double node_pairwise_cost(const struct hc_shape *shape)
{
    return hc_cost_between_nodes(shape->problem, &hc_alltoall_pairwise);
}

const struct hc_algorithm hc_alltoall_node_pairwise = {
    .name = "node_pairwise",
    .serves = HC_ALLTOALLS,
    .medium = HC_COMPOSED,
    .applies = hc_has_shared_nodes,
    .cost = node_pairwise_cost,
    .compose = node_pairwise_compose,
};
