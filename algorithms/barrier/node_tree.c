/* Ranks report to the leaders of their cells, level by level. The top leaders hold a barrier, and
 * release the others on the way down.
 *
 *   [arrive][barrier among leaders][release]
 */
#include "algorithms/patterns/multicast.h"
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/tiers.h"

enum { ARRIVAL_RADIX = 8 };

static void describe_around(struct hc_composer *composer, struct hc_phase leaders)
{
    int top = composer->top;
    for (int tier = 0; tier < top; tier++)
        hc_tiers_add(composer, tier,
                     hc_tiers_reach(composer, tier) && composer->tier[tier].group->size > 1,
                     (struct hc_phase){.algorithm = &hc_relay,
                                       .collective = HIERCOLL_BARRIER,
                                       .parameter = HC_EVERYONE,
                                       .ring = tier});
    leaders.collective = HIERCOLL_BARRIER;
    leaders.ring = top;
    hc_tiers_add(composer, top, hc_tiers_reach(composer, top), leaders);
    for (int tier = top - 1; tier >= 0; tier--)
        hc_tiers_bcast(composer, tier, hc_tiers_reach(composer, tier));
}

static void describe(struct hc_composer *composer)
{
    describe_around(composer, (struct hc_phase){});
}

static void describe_multicast(struct hc_composer *composer)
{
    describe_around(composer, (struct hc_phase){.algorithm = &hc_multicast_release,
                                                .parameter = ARRIVAL_RADIX});
}

HC_TIERED_ALGORITHM(hc_barrier_node_tree, "node_tree", HC_SERVES(HIERCOLL_BARRIER), describe);
HC_MULTICAST_ALGORITHM(hc_barrier_multicast, HIERCOLL_BARRIER, describe_multicast);
