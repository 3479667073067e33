/* Each node reduces the whole row to its leader. The leaders reduce-scatter it by nodes, so the
 * network carries one row a node instead of one a rank, and each then deals out its node's blocks.
 *
 *   segment k     [node reduce][reduce-scatter among leaders][deal]
 *   segment k+1                [node reduce]                 [among leaders][deal]
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/shared.h"
#include "algorithms/patterns/tiers.h"

enum { ROW_SEGMENT = 256 << 10, SHORTEST_SEGMENT = 1 << 10 };

/* The leader's IN holds the node's blocks. */
static bool deal_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (number > 0)
        return false;
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    int first = hierarchy->node_first[hierarchy->my_node];
    size_t mine = hc_block_bytes(shape, HC_IN, first + shape->rank);
    if (shape->rank == 0) {
        hc_publish(round, HC_EVERYONE, 0, hc_at(shape->in, mine),
                   hc_blocks_bytes(shape, HC_IN, first + 1, first + shape->size));
        hc_copy(round, shape->out, shape->in, mine);
    } else if (mine) {
        hc_read(round, 0, 0, hc_blocks_bytes(shape, HC_IN, first + 1, first + shape->rank),
                shape->out, mine);
    }
    return true;
}

static double deal_cost(const struct hc_shape *shape)
{
    return hc_shared_cost(shape, 1, 1, shape->problem->hierarchy->largest_node + 1);
}

static const struct hc_algorithm deal = {
    .name = "deal",
    .medium = HC_SHARED_MEMORY,
    .cost = deal_cost,
    .round = deal_round,
};

static void describe(struct hc_composer *composer)
{
    const struct hc_problem *problem = composer->problem;
    const struct hc_hierarchy *hierarchy = problem->hierarchy;
    size_t ranks = (size_t)hierarchy->everyone.size;
    int inside = composer->next_rings;
    bool alone = hierarchy->node.size == 1, leads = hc_tiers_reach(composer, inside);
    hc_tiers_pipeline(composer, hc_max(ROW_SEGMENT / ranks, SHORTEST_SEGMENT));
    if (composer->schedule)
        composer->schedule->node_major = true;

    struct hc_place out = {.role = HC_OUT};
    struct hc_place row = hc_tiers_carry(composer, hc_tiers_reach(composer, 1) ? ranks : 0);
    composer->cut.whole_row = true;
    struct hc_place blocks = hc_tiers_reduce(composer, inside, row);
    composer->cut.whole_row = false;
    if (hierarchy->nodes > 1) {
        struct hc_place partial = blocks;
        blocks = alone ? out : hc_tiers_carry(composer, leads ? (size_t)hierarchy->node.size : 0);
        hc_tiers_add(
            composer, composer->top, leads,
            (struct hc_phase){.collective = problem->collective, .in = partial, .out = blocks});
    }
    hc_tiers_add(composer, 0, !alone,
                 (struct hc_phase){.algorithm = &deal,
                                   .collective = problem->collective,
                                   .group = &hierarchy->node_run,
                                   .ring = inside,
                                   .in = blocks,
                                   .out = out});
}

HC_TIERED_ALGORITHM(hc_reduce_scatter_node_pipeline, "node_pipeline", HC_REDUCE_SCATTERS, describe);
