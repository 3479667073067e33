/* Even chunks flow down one of the two trees and odd chunks down the other, so each rank receives
 * the data once and sends no more than that. Rounds count from the root's first, on every rank:
 *
 *   round     0    1    2    3
 *   root     0,1  2,3  4,5             chunks sent
 *   depth 1        0    2    4         to both children, in the first tree
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/two_trees.h"

static bool double_tree_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (hc_two_trees_done(shape, number))
        return false;
    for (int tree = 0; tree < 2; tree++) {
        struct hc_tree_node node = hc_two_trees_node(shape, tree);
        long chunk = 2 * ((long)number - node.depth) + tree;
        struct hc_range passed = hc_pipeline_range(shape, chunk);
        struct hc_range coming = hc_pipeline_range(shape, chunk + 2);
        for (int i = 0; passed.bytes && i < node.children; i++)
            hc_send(round, node.child[i], hc_at(shape->out, passed.offset), passed.bytes);
        if (coming.bytes && node.depth)
            hc_receive(round, node.parent, hc_at(shape->out, coming.offset), coming.bytes);
    }
    return true;
}

static double double_tree_cost(const struct hc_shape *shape)
{
    return hc_network_cost(shape, hc_two_trees_work(shape));
}

const struct hc_algorithm hc_bcast_double_tree = {
    .name = "double_tree",
    .serves = HC_SERVES(HIERCOLL_BCAST),
    .medium = HC_NETWORK,
    .cost = double_tree_cost,
    .parameter = hc_two_trees_chunk,
    .round = double_tree_round,
};
