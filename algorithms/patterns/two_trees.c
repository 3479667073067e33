#include "algorithms/patterns/two_trees.h"

static int member_with(const struct hc_shape *shape, int tree, int label)
{
    int position = tree == 0 || label == 0 ? label : label == 1 ? shape->size - 1 : label - 1;
    return hc_around(shape->root, position, shape->size);
}

struct hc_tree_node hc_two_trees_node(const struct hc_shape *shape, int tree)
{
    struct hc_tree_node node = {};
    if (shape->size == 1)
        return node;
    int last = shape->size - 1, position = hc_around(shape->rank, -shape->root, shape->size);
    int mine = tree == 0 || position == 0 ? position : position % last + 1;
    /* Walks down from label 0. Its children lie `reach` to either side, or nearer at the edge. */
    int label = 0, reach = 1 << (hc_two_trees_height(shape->size) - 1);
    for (; label != mine; reach /= 2) {
        if (mine > label && label + reach > last)
            continue;
        node.parent = member_with(shape, tree, label);
        node.depth++;
        label += mine > label ? reach : -reach;
    }
    if (reach && label)
        node.child[node.children++] = member_with(shape, tree, label - reach);
    while (label + reach > last)
        reach /= 2;
    if (reach)
        node.child[node.children++] = member_with(shape, tree, label + reach);
    return node;
}

int hc_two_trees_chunk(const struct hc_shape *shape)
{
    return hc_pipeline_chunk(shape, 2, hc_two_trees_height(shape->size) - 1);
}

struct hc_work hc_two_trees_work(const struct hc_shape *shape)
{
    struct hc_work work = hc_pipeline_work(shape, 2, hc_two_trees_height(shape->size) - 1);
    /* Two TCP flows take a while to settle on their shares of a link. */
    if (hc_over_sockets(shape->problem->machine))
        work.bytes += 0.1 * (double)shape->bytes;
    return work;
}
