/* Two binary trees under one root, such that every other member is a leaf in at least one. Each
 * tree carries half of the data, so no link carries more than the whole (Sanders, Speck and Träff).
 * The trees are in-order, with inner nodes at even labels; the second's labels are one higher.
 *
 *          0                 0
 *          4                 3
 *      2       6         1       5         members, with root 0
 *    1   3   5   7     7   2   4   6
 */
#ifndef HC_ALGORITHMS_PATTERNS_TWO_TREES_H
#define HC_ALGORITHMS_PATTERNS_TWO_TREES_H

#include "algorithms/patterns/network.h"

struct hc_tree_node {
    int depth, parent; /* the root has depth 0, and no parent */
    int children, child[2];
};

/* The depth of the deepest member. */
static inline int hc_two_trees_height(int size) { return hc_depth(size, 2); }

struct hc_tree_node hc_two_trees_node(const struct hc_shape *shape, int tree);

/* The default parameter, and the work of one pass through the trees. */
int hc_two_trees_chunk(const struct hc_shape *shape);
struct hc_work hc_two_trees_work(const struct hc_shape *shape);

/* Whether a pass is over before round `number`. */
static inline bool hc_two_trees_done(const struct hc_shape *shape, unsigned number)
{
    long pair = (long)number - hc_two_trees_height(shape->size);
    return pair >= 0 && !hc_pipeline_range(shape, 2 * pair + 2).bytes;
}

#endif
