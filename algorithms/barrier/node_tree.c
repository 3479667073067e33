/* Ranks report to the leaders of their cells, level by level. The top leaders hold a barrier, and
 * release the others on the way down.
 *
 *   [arrive][barrier among leaders][release]
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/tiers.h"

static void describe(struct hc_composer *composer)
{
    int top = composer->top;
    for (int tier = 0; tier < top; tier++)
        hc_tiers_add(composer, tier,
                     hc_tiers_reach(composer, tier) && composer->tier[tier].group->size > 1,
                     (struct hc_phase){.algorithm = &hc_relay,
                                       .collective = HIERCOLL_BARRIER,
                                       .parameter = HC_EVERYONE,
                                       .ring = tier});
    hc_tiers_add(composer, top, hc_tiers_reach(composer, top),
                 (struct hc_phase){.collective = HIERCOLL_BARRIER, .ring = top});
    for (int tier = top - 1; tier >= 0; tier--)
        hc_tiers_bcast(composer, tier, hc_tiers_reach(composer, tier));
}

HC_TIERED_ALGORITHM(hc_barrier_node_tree, "node_tree", HC_SERVES(HIERCOLL_BARRIER), describe);
