/* A context's ranks as a tree of cells: shared cache, NUMA node, package, node, everyone.
 * It is pure data, made from locations that all ranks know, so every rank sees the same tree. */
#ifndef HC_ALGORITHMS_HIERARCHY_H
#define HC_ALGORITHMS_HIERARCHY_H

enum { HC_MAX_NODE_LEVELS = 4, HC_MAX_LEVELS = HC_MAX_NODE_LEVELS + 1 };

/* Equal numbers mean the same object. A rank whose binding spans several objects gives -1. */
struct hc_location {
    int node, package, numa, cache;
};

struct hc_group {
    int size;
    int rank;           /* mine among the members */
    const int *members; /* their ranks in the context */
    bool shared;        /* steps go through shared memory rather than the network */
};

/* At each level a cell has children: ranks at level 0, cells of the level below otherwise. They are
 * sorted by their lowest rank. A rank's index among its siblings at each level is its path, and its
 * group at a level holds, from each child of its cell, the rank with the same path below.
 *
 * With one leader per cell, only ranks whose path is all zeros go up. With m leaders, m <= fewest,
 * those with an index below m do, each with a part of the buffer.
 *
 *    level 1    0-------4        1-------5        two leaders: groups {0, 4} and {1, 5}
 *    level 0    0 1 2 3  |  4 5 6
 */
struct hc_level {
    struct hc_group group; /* size 0 if my path below is missing from some cell */
    int fewest, most;      /* children of any cell at this level, over the whole context */
    const int *cell_of;    /* per rank: its cell at this level */
    const int *child_of;   /* per rank: which child of that cell holds it */
};

struct hc_hierarchy {
    struct hc_group everyone; /* in rank order, over the network */
    struct hc_group node;     /* the ranks of my node in rank order, in shared memory */
    struct hc_group node_run; /* the same ranks, in the order of node_order */
    int nodes, my_node;
    int smallest_node, largest_node;
    const int *node_of;    /* per rank; nodes are sorted by their lowest rank */
    const int *node_order; /* the ranks, node by node and depth first: every cell is a run */
    const int *node_first; /* nodes + 1 positions in node_order */
    /* Levels where no cell has two children are left out. With several nodes the last level is the
     * network, and its children are the nodes. */
    int levels;
    struct hc_level level[HC_MAX_LEVELS];
    bool nodes_ordered; /* every node is a run of consecutive ranks */
    bool ordered;       /* every cell is a run of consecutive ranks, so any op may use the tree */
};

/* `fan` bounds the children of a cell inside a node, as far as the levels last. The result is one
 * allocation, for free(); NULL if memory ran out. */
struct hc_hierarchy *hc_hierarchy_create(const struct hc_location *locations, int size, int rank,
                                         int fan);

#endif
