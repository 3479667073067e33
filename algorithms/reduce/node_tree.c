/* Cells reduce to their leaders, level by level, and the top leaders reduce to the one on the
 * root's node. That is the root itself if every cell has a member in the root's place. If not, it
 * hands the result on.
 *
 *   segment k     [node reduce][network reduce][to the root]
 *   segment k+1                [node reduce]   [network reduce][to the root]
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/tiers.h"

enum { SEGMENT = 256 << 10 };

static int place_of(const struct hc_group *group, int rank)
{
    int member = 0;
    while (member < group->size && group->members[member] != rank)
        member++;
    return member;
}

/* Of the ranks that share the root's child of the top tier, the one that reaches it. */
static int carrier_of(const struct hc_composer *composer)
{
    const struct hc_hierarchy *hierarchy = composer->problem->hierarchy;
    const int *top_child = hierarchy->level[hierarchy->levels - 1].child_of;
    for (int member = 0; member < hierarchy->node.size; member++) {
        int rank = hierarchy->node.members[member], tier = 0;
        while (tier < composer->top &&
               hierarchy->level[tier].child_of[rank] == composer->tier[tier].leader)
            tier++;
        if (tier == composer->top && top_child[rank] == top_child[composer->problem->root])
            return member;
    }
    return 0;
}

static void describe(struct hc_composer *composer)
{
    const struct hc_group *node = &composer->problem->hierarchy->node;
    int top = composer->top, root = place_of(node, composer->problem->root);
    hc_tiers_pipeline(composer, SEGMENT);
    struct hc_place out = {.role = HC_OUT}, sum = out;
    if (node->rank != root && hc_tiers_reach(composer, 1))
        sum = hc_tiers_carry(composer, 1);

    struct hc_place partial = hc_tiers_reduce(composer, top, sum);
    hc_tiers_add(composer, top, hc_tiers_reach(composer, top),
                 (struct hc_phase){.collective = HIERCOLL_REDUCE,
                                   .root = hc_tiers_root(composer, top),
                                   .ring = top,
                                   .in = partial,
                                   .out = sum});

    int carrier = root < node->size ? carrier_of(composer) : root;
    if (carrier != root && (node->rank == carrier || node->rank == root))
        hc_tiers_append(composer, (struct hc_phase){.algorithm = &hc_relay,
                                                    .collective = HIERCOLL_REDUCE,
                                                    .group = node,
                                                    .root = root,
                                                    .parameter = carrier,
                                                    .ring = composer->next_rings,
                                                    .in = sum,
                                                    .out = out});
}

HC_TIERED_ALGORITHM(hc_reduce_node_pipeline, "node_pipeline", HC_SERVES(HIERCOLL_REDUCE), describe);
