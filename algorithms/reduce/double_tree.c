/* The double-tree broadcast backwards: even chunks are folded up one tree and odd ones up the
 * other. A rank has children in one tree at most, so three chunks of scratch are enough.
 *
 *   round n:   fold chunk k with the children's, and send it up  |  receive their chunk k+2
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/two_trees.h"

enum { SUM_SLOT = 2, SLOTS };

static struct hc_place slot(const struct hc_shape *shape, int index)
{
    return hc_at(shape->scratch, (size_t)index * hc_chunk_bytes(shape));
}

static void pass_up(const struct hc_shape *shape, struct hc_tree_node node, struct hc_range chunk,
                    struct hc_round *round)
{
    struct hc_place sum = hc_at(shape->in, chunk.offset);
    if (node.children) {
        hc_operand(round, sum, chunk.bytes);
        for (int i = 0; i < node.children; i++)
            hc_operand(round, slot(shape, i), chunk.bytes);
        sum = slot(shape, SUM_SLOT);
        hc_reduce(round, sum, chunk.bytes);
    }
    hc_send(round, node.parent, sum, chunk.bytes);
}

static bool double_tree_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (hc_two_trees_done(shape, number))
        return false;
    for (int tree = 0; tree < 2; tree++) {
        struct hc_tree_node node = hc_two_trees_node(shape, tree);
        long chunk = 2 * ((long)number - hc_two_trees_height(shape->size) + node.depth) + tree;
        struct hc_range ready = hc_pipeline_range(shape, chunk);
        struct hc_range coming = hc_pipeline_range(shape, chunk + 2);
        if (ready.bytes && node.depth)
            pass_up(shape, node, ready, round);
        for (int i = 0; coming.bytes && i < node.children; i++)
            if (node.depth)
                hc_receive(round, node.child[i], slot(shape, i), coming.bytes);
            else
                hc_receive_reduce(round, node.child[i], HC_PEER_LAST,
                                  hc_at(shape->out, coming.offset), hc_at(shape->in, coming.offset),
                                  coming.bytes);
    }
    return true;
}

static size_t double_tree_scratch(const struct hc_shape *shape)
{
    return SLOTS * hc_chunk_bytes(shape);
}

static double double_tree_cost(const struct hc_shape *shape)
{
    struct hc_work work = hc_two_trees_work(shape);
    work.reduced = work.bytes;
    return hc_network_cost(shape, work);
}

const struct hc_algorithm hc_reduce_double_tree = {
    .name = "double_tree",
    .serves = HC_SERVES(HIERCOLL_REDUCE),
    .medium = HC_NETWORK,
    .flags = HC_NEEDS_COMMUTATIVE,
    .applies = hc_has_peers,
    .cost = double_tree_cost,
    .parameter = hc_two_trees_chunk,
    .scratch = double_tree_scratch,
    .round = double_tree_round,
};
