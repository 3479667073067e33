/* Every block goes straight between its rank and the root, which has a batch of transfers under way
 * at a time. No rank needs another's size, so this also serves the v-forms.
 *
 *      1   2   3   4
 *       \  |   |  /          gather downwards, scatter upwards
 *          root
 *
 * Node-aware, the root's neighbours use shared memory instead.
 */
#include "algorithms/patterns/blocks.h"
#include "algorithms/patterns/shared.h"

static bool linear_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    bool scatters = hc_scatters(shape);
    if (shape->rank != shape->root) {
        size_t bytes = hc_block_bytes(shape, scatters ? HC_OUT : HC_IN, 0);
        if (number > 0 || !bytes || !hc_is_remote(shape, shape->root))
            return false;
        if (scatters)
            hc_receive(round, shape->root, shape->out, bytes);
        else
            hc_send(round, shape->root, shape->in, bytes);
        return true;
    }

    int first = (int)number * HC_BLOCKS_PEERS;
    for (int position = first; position < first + HC_BLOCKS_PEERS && position < shape->size;
         position++)
        if (hc_is_remote(shape, hc_rank_at(shape, position)))
            hc_move_run(shape, scatters ? HC_SEND : HC_RECEIVE, hc_rank_at(shape, position), 1,
                        hc_block(hc_row_of(shape), position), (struct hc_run){position, 1}, round);
    /* A long copy would hold up the sends that it followed, but it fills a wait for receives. */
    unsigned batches = (unsigned)hc_divide_up((size_t)shape->size, HC_BLOCKS_PEERS);
    if (number == (scatters ? batches : 0) && !shape->node_major)
        hc_copy_own_block(shape, hc_row_of(shape), round);
    return number <= batches;
}

static double linear_cost(const struct hc_shape *shape)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    const int *first = &hierarchy->node_first[hierarchy->node_of[shape->root]];
    int sharing = first[1] - first[0], remote = shape->size - sharing;
    return hc_traffic_cost(shape, (struct hc_traffic){1, remote, remote},
                           hc_direct_segment(shape)) +
           hc_neighbours_cost(shape, sharing - 1);
}

const struct hc_algorithm hc_gather_linear = {
    .name = "linear",
    .serves = HC_GATHERS | HC_SCATTERS,
    .medium = HC_NETWORK,
    .window = HC_BLOCKS_WINDOW,
    .cost = linear_cost,
    .segment = hc_direct_segment,
    .round = linear_round,
};

static const struct hc_algorithm *on_roots_node(const struct hc_problem *problem)
{
    if (hc_among(problem->collective, HC_GATHERS))
        return &hc_shared_blocks;
    return hc_can_deal(problem->collective, problem->hierarchy->largest_node) ? &hc_shared_deal
                                                                              : &hc_shared_pairs;
}

static void node_linear_compose(const struct hc_problem *problem, struct hc_schedule *schedule)
{
    const struct hc_hierarchy *hierarchy = problem->hierarchy;
    struct hc_shape shape = hc_between_nodes(problem, &hc_gather_linear);
    bool with_root = hierarchy->node_of[problem->root] == hierarchy->my_node;
    int first = hierarchy->node_first[hierarchy->my_node];
    schedule->segment = hc_direct_segment(&shape);

    /* What has furthest to go leaves first, unless the root would have to wait for it. What is
     * nearest is read first. */
    bool equal = problem->collective == HIERCOLL_SCATTER, scatters = hc_scatters(&shape);
    bool network_first = scatters && !(equal && problem->bytes > HC_EAGER_BYTES);
    if (network_first)
        hc_add_blocks_phase(problem, &hc_gather_linear, &hierarchy->everyone, schedule);
    if (with_root) {
        struct hc_phase *phase =
            hc_add_blocks_phase(problem, on_roots_node(problem), &hierarchy->node_run, schedule);
        (scatters ? &phase->in : &phase->out)->block = first;
    }
    if (!network_first)
        hc_add_blocks_phase(problem, &hc_gather_linear, &hierarchy->everyone, schedule);
}

static double node_linear_cost(const struct hc_shape *shape)
{
    return hc_cost_between_nodes(shape->problem, &hc_gather_linear);
}

const struct hc_algorithm hc_gather_node_linear = {
    .name = "node_linear",
    .serves = HC_GATHERS | HC_SCATTERS,
    .medium = HC_COMPOSED,
    .applies = hc_has_shared_nodes,
    .cost = node_linear_cost,
    .compose = node_linear_compose,
};
