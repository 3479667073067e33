/* A node's blocks gathered, or scattered, through its cells. Each cell is a run and travels as one
 * message, so a rank reads only the heads of its cell's children, and a block crosses between
 * packages once. A cell's head is the node's leader if it holds that rank, and otherwise its first.
 *
 *   level 1    0 <-------------- 3 [3 4 5]
 *   level 0    0 <- 1, 2         3 <- 4, 5
 */
#include "algorithms/patterns/blocks.h"
#include "algorithms/patterns/shared.h"

struct hc_run hc_cell_at(const struct hc_hierarchy *hierarchy, int level, int position)
{
    int first = position, end = position + 1;
    if (level >= 0) {
        const int *order = hierarchy->node_order, *cell_of = hierarchy->level[level].cell_of;
        while (first > 0 && cell_of[order[first - 1]] == cell_of[order[position]])
            first--;
        while (end < hierarchy->everyone.size && cell_of[order[end]] == cell_of[order[position]])
            end++;
    }
    return (struct hc_run){first, end - first};
}

/* Positions, and the level at which I am no longer a head. */
struct tree {
    const struct hc_hierarchy *hierarchy;
    int node_first, me, leader, top;
};

static int head_of(const struct tree *tree, struct hc_run cell)
{
    bool holds_leader = tree->leader >= cell.first && tree->leader < cell.first + cell.count;
    return holds_leader ? tree->leader : cell.first;
}

static struct tree tree_of(const struct hc_hierarchy *hierarchy, int leader)
{
    int first = hierarchy->node_first[hierarchy->my_node];
    struct tree tree = {hierarchy, first, first + hierarchy->node_run.rank, first + leader, 0};
    while (tree.top < hc_shared_levels(hierarchy) &&
           head_of(&tree, hc_cell_at(hierarchy, tree.top, tree.me)) == tree.me)
        tree.top++;
    return tree;
}

struct hc_run hc_cell_led(const struct hc_hierarchy *hierarchy, int leader)
{
    struct tree tree = tree_of(hierarchy, leader);
    return hc_cell_at(hierarchy, tree.top - 1, tree.me);
}

/* A scatter's messages are numbered from the top level down, so that the largest leave first. */
static unsigned index_of(const struct hc_shape *shape, int level, struct hc_run child)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    int index = hierarchy->level[level].child_of[hierarchy->node_order[child.first]];
    while (++level < hc_shared_levels(hierarchy))
        index += hierarchy->level[level].most;
    return hc_scatters(shape) ? (unsigned)index : 0;
}

static void with_parent(const struct hc_shape *shape, const struct tree *tree,
                        struct hc_round *round)
{
    struct hc_run mine = hc_cell_at(tree->hierarchy, tree->top - 1, tree->me);
    size_t bytes = hc_run_bytes(shape, mine);
    if (tree->me == tree->leader || !bytes)
        return;
    int parent = head_of(tree, hc_cell_at(tree->hierarchy, tree->top, tree->me)) - tree->node_first;
    struct hc_place store = hc_place_at(shape, hc_row_of(shape), mine.first);
    if (hc_scatters(shape))
        hc_read(round, parent, index_of(shape, tree->top, mine), 0, tree->top ? store : shape->out,
                bytes);
    else
        hc_publish(round, parent, 0, tree->top ? store : shape->in, bytes);
}

static void with_children(const struct hc_shape *shape, const struct tree *tree, int level,
                          struct hc_round *round)
{
    struct hc_run cell = hc_cell_at(tree->hierarchy, level, tree->me), child;
    for (int position = cell.first; position < cell.first + cell.count; position += child.count) {
        child = hc_cell_at(tree->hierarchy, level - 1, position);
        int head = head_of(tree, child);
        size_t bytes = hc_run_bytes(shape, child);
        struct hc_place place = hc_place_at(shape, hc_row_of(shape), position);
        if (head == tree->me || !bytes)
            continue;
        if (hc_scatters(shape))
            hc_publish(round, head - tree->node_first, index_of(shape, level, child), place, bytes);
        else
            hc_read(round, head - tree->node_first, 0, 0, place, bytes);
    }
}

static bool tree_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (number > 0)
        return false;
    struct tree tree = tree_of(shape->problem->hierarchy, shape->root);
    if (hc_scatters(shape)) {
        with_parent(shape, &tree, round);
        for (int level = tree.top - 1; level >= 0; level--)
            with_children(shape, &tree, level, round);
    }
    if (tree.top > 0)
        hc_copy_own_block(shape, hc_row_of(shape), round);
    if (!hc_scatters(shape)) {
        for (int level = 0; level < tree.top; level++)
            with_children(shape, &tree, level, round);
        with_parent(shape, &tree, round);
    }
    if (tree.top == 0 && hc_among(shape->collective, HC_ALLGATHERS))
        hc_copy_own_block(shape, shape->out, round);
    return true;
}

double hc_cells_tree_cost(const struct hc_shape *shape)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    double messages = 0, copies = 0, child = 1;
    for (int level = 0; level < hc_shared_levels(hierarchy); level++) {
        int children = hierarchy->level[level].most;
        messages += children - 1;
        copies += (children + 1) * child;
        child *= children;
    }
    /* Where ranks share cores, the children cannot write at the same time. */
    copies *= shape->problem->machine->crowded && hierarchy->nodes > 1 ? 2 : 1;
    return hc_shared_cost(shape, hc_shared_levels(hierarchy), messages,
                          copies * hc_relay_factor(shape));
}

const struct hc_algorithm hc_cells_tree = {
    .name = "cells_tree",
    .medium = HC_SHARED_MEMORY,
    .round = tree_round,
};
