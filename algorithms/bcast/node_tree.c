/* A broadcast among the leaders of the nodes, then down their levels. The root leads its own node,
 * and whoever has its place leads each other one. If some cell has no such place, or in a
 * pipeline across nodes, the first members lead, and the root's own cells get the data first.
 *
 *   node_simple     [network bcast            ][node bcast               ]
 *
 *   node_pipeline   segment k     [network bcast][node bcast]
 *                   segment k+1                  [network bcast][node bcast]
 */
#include "algorithms/patterns/multicast.h"
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/shared.h"
#include "algorithms/patterns/tiers.h"

enum { SEGMENT = 128 << 10 };

static void describe_simple(struct hc_composer *composer)
{
    /* Tiers below `early` run upwards in the root's cells. */
    int early = 0;
    for (int tier = 0; tier < composer->top; tier++)
        if (composer->tier[tier].root_child != composer->tier[tier].leader)
            early = tier + 1;

    for (int tier = 0; tier < early; tier++) {
        const struct hc_tier *the = &composer->tier[tier];
        if (the->holds_root && hc_tiers_reach(composer, tier) && the->group->size > 1)
            hc_tiers_append(composer, (struct hc_phase){.algorithm = &hc_shared_bcast,
                                                        .collective = HIERCOLL_BCAST,
                                                        .group = the->group,
                                                        .root = the->root_child,
                                                        .ring = tier,
                                                        .out.role = HC_OUT});
    }
    for (int tier = composer->top; tier >= 0; tier--) {
        bool done = tier < early && composer->tier[tier].holds_root;
        hc_tiers_bcast(composer, tier, !done && hc_tiers_reach(composer, tier));
    }
}

static void describe_pipeline(struct hc_composer *composer)
{
    hc_tiers_pipeline(composer, SEGMENT);
    /* With the same leaders for every root, successive broadcasts queue on one connection.
     * Otherwise the later one takes half of a link while the next node can't yet pass it on. */
    for (int tier = 0; tier < composer->top && composer->problem->hierarchy->nodes > 1; tier++)
        composer->tier[tier].leader = 0;
    describe_simple(composer);
}

/* node_pipeline, with one multicast as the network bcast. */
static void describe_multicast(struct hc_composer *composer)
{
    composer->multicast = true;
    describe_pipeline(composer);
}

HC_TIERED_ALGORITHM(hc_bcast_node_simple, "node_simple", HC_SERVES(HIERCOLL_BCAST),
                    describe_simple);
HC_TIERED_ALGORITHM(hc_bcast_node_pipeline, "node_pipeline", HC_SERVES(HIERCOLL_BCAST),
                    describe_pipeline);
HC_MULTICAST_ALGORITHM(hc_bcast_multicast, HIERCOLL_BCAST, describe_multicast);
