/* Allreduce over the levels. Every rank has an OUT, so no sum needs scratch between phases.
 *
 *   node_simple         [node reduce][allreduce among leaders][node bcast]
 *
 *   node_pipeline       [node reduce][network reduce][network bcast][node bcast]     segment k
 *                                    [node reduce]   [network reduce]...             segment k+1
 *
 *   node_multi_leader   0 [a0 a1]   [A0   ]  <->  other nodes' A0   [S0 S1]          by segments
 *                       1 [b0 b1]   [   A1]  <->  other nodes' A1   [S0 S1]
 *                       2 [c0 c1]                                   [S0 S1]
 */
#include "algorithms/patterns/multicast.h"
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/shared.h"
#include "algorithms/patterns/tiers.h"

enum { SEGMENT = 256 << 10, LEAST_SHARED_PART = 1 << 10, LEAST_NETWORK_PART = 32 << 10 };

static const struct hc_place out = {.role = HC_OUT};

static void at_top(struct hc_composer *composer, bool takes_part, hiercoll_collective collective,
                   struct hc_place partial)
{
    hc_tiers_add(composer, composer->top, takes_part,
                 (struct hc_phase){
                     .collective = collective, .ring = composer->top, .in = partial, .out = out});
}

static void describe_simple(struct hc_composer *composer)
{
    int top = composer->top;
    at_top(composer, hc_tiers_reach(composer, top), HIERCOLL_ALLREDUCE,
           hc_tiers_reduce(composer, top, out));
    for (int tier = top - 1; tier >= 0; tier--)
        hc_tiers_bcast(composer, tier, hc_tiers_reach(composer, tier));
}

static void describe_pipeline(struct hc_composer *composer)
{
    int top = composer->top;
    hc_tiers_pipeline(composer, SEGMENT);
    at_top(composer, hc_tiers_reach(composer, top), HIERCOLL_REDUCE,
           hc_tiers_reduce(composer, top, out));
    for (int tier = top; tier >= 0; tier--)
        hc_tiers_bcast(composer, tier, hc_tiers_reach(composer, tier));
}

/* How many parts a segment is worth cutting into. Where ranks share cores, more leaders add
 * messages and no speed. */
static size_t most_leaders(const struct hc_composer *composer)
{
    const struct hc_problem *problem = composer->problem;
    bool network = problem->hierarchy->nodes > 1;
    if (network && problem->machine->crowded)
        return 1;
    size_t least = network ? LEAST_NETWORK_PART : LEAST_SHARED_PART;
    if (problem->machine->segment)
        least = hc_min(least, problem->machine->segment / (SEGMENT / least));
    return hc_min(problem->bytes, composer->segment) / hc_max(least, 1);
}

static void describe_multi_leader(struct hc_composer *composer)
{
    int top = composer->top, highest = 0;
    /* Ranks that share a core share its cache too. */
    hc_tiers_pipeline(composer, composer->problem->machine->crowded ? 2 * HC_EAGER_BYTES : SEGMENT);
    struct hc_place partial = {.role = HC_IN};
    struct hc_phase *cut = &composer->cut;
    size_t leaders = most_leaders(composer);

    for (int tier = 0; tier < top; tier++) {
        const struct hc_group *group = composer->tier[tier].group;
        int owners = (int)hc_max(hc_min(leaders, (size_t)composer->tier[tier].fewest), 1);
        leaders /= (size_t)owners;
        bool takes_part = highest == tier && group->size > 1;
        hc_tiers_add(
            composer, tier, takes_part,
            (struct hc_phase){.algorithm = owners > 1 ? &hc_shared_reduce_to_owners : nullptr,
                              .collective = HIERCOLL_REDUCE,
                              .parameter = owners,
                              .ring = tier,
                              .in = partial,
                              .out = out});
        partial = takes_part ? out : partial;
        highest += highest == tier && group->rank < owners;
        cut->cuts[cut->depth++] = (struct hc_cut){owners, group->rank};
    }
    at_top(composer, highest == top, HIERCOLL_ALLREDUCE, partial);
    for (int tier = top - 1; tier >= 0; tier--) {
        int owners = cut->cuts[--cut->depth].parts;
        if (owners == 1)
            hc_tiers_bcast(composer, tier, highest >= tier);
        else
            hc_tiers_add(composer, tier, highest >= tier,
                         (struct hc_phase){.algorithm = &hc_shared_spread_from_owners,
                                           .collective = HIERCOLL_BCAST,
                                           .parameter = owners,
                                           .ring = composer->next_rings + tier,
                                           .out = out});
    }
}

/* node_pipeline, with one multicast as the network bcast. */
static void describe_multicast(struct hc_composer *composer)
{
    composer->multicast = true;
    describe_pipeline(composer);
}

HC_TIERED_ALGORITHM(hc_allreduce_node_simple, "node_simple", HC_SERVES(HIERCOLL_ALLREDUCE),
                    describe_simple);
HC_TIERED_ALGORITHM(hc_allreduce_node_pipeline, "node_pipeline", HC_SERVES(HIERCOLL_ALLREDUCE),
                    describe_pipeline);
HC_TIERED_ALGORITHM(hc_allreduce_node_multi_leader, "node_multi_leader",
                    HC_SERVES(HIERCOLL_ALLREDUCE), describe_multi_leader);
HC_MULTICAST_ALGORITHM(hc_allreduce_multicast, HIERCOLL_ALLREDUCE, describe_multicast);
