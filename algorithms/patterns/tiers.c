#include "algorithms/patterns/tiers.h"

#include "algorithms/patterns/multicast.h"
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/shared.h"
#include "algorithms/select.h"

enum { PIPELINE_WINDOW = 4, MOST_CANDIDATES = 5 };

/* What may be a phase: each takes any places for its IN and OUT. */
static const struct hc_algorithm *const candidates[2][HIERCOLL_COLLECTIVE_COUNT][MOST_CANDIDATES] =
    {
        [HC_SHARED_MEMORY] =
            {
                [HIERCOLL_BARRIER] = {&hc_shared_barrier},
                [HIERCOLL_BCAST] = {&hc_shared_bcast},
                [HIERCOLL_REDUCE] = {&hc_shared_direct, &hc_shared_slices},
                [HIERCOLL_ALLREDUCE] = {&hc_shared_direct, &hc_shared_slices},
            },
        [HC_NETWORK] =
            {
                [HIERCOLL_BARRIER] = {&hc_barrier_dissemination},
                [HIERCOLL_BCAST] = {&hc_bcast_knomial, &hc_bcast_chain, &hc_bcast_double_tree},
                [HIERCOLL_REDUCE] = {&hc_reduce_knomial, &hc_scan_chain, &hc_reduce_double_tree,
                                     &hc_reduce_scatter_direct},
                [HIERCOLL_ALLREDUCE] = {&hc_allreduce_radix_exchange,
                                        &hc_allreduce_recursive_doubling, &hc_allreduce_ring,
                                        &hc_reduce_scatter_circulant, &hc_reduce_scatter_direct},
                [HIERCOLL_REDUCE_SCATTER] = {&hc_reduce_scatter_circulant,
                                             &hc_reduce_scatter_direct},
                [HIERCOLL_REDUCE_SCATTER_BLOCK] = {&hc_reduce_scatter_circulant,
                                                   &hc_reduce_scatter_direct},
                [HIERCOLL_EXSCAN] = {&hc_scan_chain, &hc_scan_doubling},
            },
};

static bool needs_order(const struct hc_problem *problem)
{
    return !problem->commutative || hc_among(problem->collective, HC_SCANS);
}

bool hc_tiers_apply(const struct hc_shape *shape)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    return hierarchy->levels > 1 && (hierarchy->ordered || !needs_order(shape->problem) ||
                                     (hierarchy->nodes > 1 && hierarchy->nodes_ordered));
}

static struct hc_tier tier_of(const struct hc_hierarchy *hierarchy, const struct hc_level *level,
                              int root)
{
    int cell = level->cell_of[hierarchy->everyone.rank], root_child = level->child_of[root];
    return (struct hc_tier){.group = &level->group,
                            .fewest = level->fewest,
                            .most = level->most,
                            .holds_root = cell == level->cell_of[root],
                            .first_cell = cell == 0,
                            .last_cell = cell == level->cell_of[hierarchy->everyone.size - 1],
                            .root_child = root_child,
                            .leader = root_child < level->fewest ? root_child : 0};
}

/* For nodes that are runs of ranks while their cells are not. Only the lowest rank can lead. */
static struct hc_tier whole_node_tier(const struct hc_hierarchy *hierarchy, int root)
{
    return (struct hc_tier){.group = &hierarchy->node,
                            .fewest = 1,
                            .most = hierarchy->largest_node,
                            .holds_root = hierarchy->node_of[root] == hierarchy->my_node,
                            .first_cell = hierarchy->my_node == 0,
                            .last_cell = hierarchy->my_node == hierarchy->nodes - 1,
                            .root_child = root - hierarchy->node.members[0]};
}

static void describe_to(struct hc_composer *composer, hc_description *describe)
{
    const struct hc_problem *problem = composer->problem;
    const struct hc_hierarchy *hierarchy = problem->hierarchy;
    bool rooted = problem->collective == HIERCOLL_BCAST || problem->collective == HIERCOLL_REDUCE;
    int root = rooted ? problem->root : 0, count = 0, first = 0;
    if (needs_order(problem) && !hierarchy->ordered) {
        composer->tier[count++] = whole_node_tier(hierarchy, root);
        first = hierarchy->levels - 1;
    }
    for (int level = first; level < hierarchy->levels; level++)
        composer->tier[count++] = tier_of(hierarchy, &hierarchy->level[level], root);
    composer->top = count - 1;
    composer->next_rings = count - (hierarchy->nodes > 1);
    composer->segment = SIZE_MAX;
    describe(composer);
}

/* One segment passes every shared phase. After that, the network or the nodes set the pace. */
double hc_tiers_cost(const struct hc_shape *shape, hc_description *describe)
{
    struct hc_composer composer = {.problem = shape->problem};
    describe_to(&composer, describe);
    double later = (double)hc_max(hc_divide_up(shape->bytes, composer.segment), 1) - 1;
    double inside = later * (composer.shared + composer.busiest) / 2, between = composer.network;
    if (between > 0)
        between += later * shape->problem->machine->network.overhead;
    return composer.shared + (inside > between ? inside : between);
}

void hc_tiers_compose(const struct hc_problem *problem, hc_description *describe,
                      struct hc_schedule *schedule)
{
    struct hc_composer composer = {.problem = problem, .schedule = schedule};
    describe_to(&composer, describe);
}

void hc_tiers_pipeline(struct hc_composer *composer, size_t bytes)
{
    size_t asked = composer->problem->machine->segment;
    composer->segment = hc_whole_units(asked ? asked : bytes, composer->problem->unit);
    if (composer->schedule) {
        composer->schedule->segment = composer->segment;
        composer->schedule->window = PIPELINE_WINDOW;
    }
}

struct hc_place hc_tiers_carry(struct hc_composer *composer, size_t blocks)
{
    struct hc_place place = {.role = HC_SCRATCH};
    if (composer->schedule) {
        place.offset = composer->schedule->carried;
        composer->schedule->carried += blocks * hc_min(composer->segment, composer->problem->bytes);
    }
    return place;
}

/* What every member takes the phase for. Segments overlap on the network, and the parts of several
 * leaders share one link, so there it is the whole call. */
static struct hc_shape typical_shape(const struct hc_composer *composer, int tier,
                                     const struct hc_phase *phase)
{
    const struct hc_problem *problem = composer->problem;
    struct hc_shape shape = hc_problem_shape(problem, phase->group);
    shape.collective = phase->collective;
    shape.size = composer->tier[tier].most;
    shape.parameter = phase->parameter;
    shape.node_major = hc_among(phase->collective, HC_REDUCE_SCATTERS);
    shape.root = phase->group->shared ? 0 : phase->root;
    if (!phase->group->shared)
        return shape;
    shape.bytes = hc_min(shape.bytes, composer->segment);
    if (composer->cut.whole_row)
        shape.bytes *= (size_t)problem->hierarchy->everyone.size;
    if (composer->cut.whole_row && problem->total)
        shape.bytes = hc_min(shape.bytes, problem->total);
    for (int i = 0; i < composer->cut.depth; i++)
        shape.bytes /= (size_t)composer->cut.cuts[i].parts;
    return shape;
}

void hc_tiers_append(struct hc_composer *composer, struct hc_phase phase)
{
    if (!composer->schedule)
        return;
    phase.whole_row = composer->cut.whole_row;
    for (phase.depth = 0; phase.depth < composer->cut.depth; phase.depth++)
        phase.cuts[phase.depth] = composer->cut.cuts[phase.depth];
    composer->schedule->phase[composer->schedule->phases++] = phase;
}

void hc_tiers_add(struct hc_composer *composer, int tier, bool takes_part, struct hc_phase phase)
{
    if (!phase.group)
        phase.group = composer->tier[tier].group;
    if (composer->multicast && !phase.group->shared && phase.collective == HIERCOLL_BCAST)
        phase.algorithm = &hc_multicast_once;
    struct hc_shape shape = typical_shape(composer, tier, &phase);
    double cost = 0;
    if (phase.algorithm) {
        cost = phase.algorithm->cost(&shape);
    } else {
        enum hc_medium medium = phase.group->shared ? HC_SHARED_MEMORY : HC_NETWORK;
        /* Where ranks share cores, slicing a reduce adds a copy and no speed. */
        bool whole = medium == HC_SHARED_MEMORY && phase.collective == HIERCOLL_REDUCE &&
                     composer->problem->machine->crowded;
        phase.algorithm = hc_cheapest(candidates[medium][phase.collective],
                                      whole ? 1 : MOST_CANDIDATES, &shape, &cost);
        phase.parameter = shape.parameter;
    }
    *(phase.group->shared ? &composer->shared : &composer->network) += cost;
    if (phase.group->shared && cost > composer->busiest)
        composer->busiest = cost;

    struct hc_schedule *schedule = composer->schedule;
    if (schedule && phase.algorithm->segment)
        schedule->segment = hc_min(schedule->segment, phase.algorithm->segment(&shape));
    if (takes_part)
        hc_tiers_append(composer, phase);
}

bool hc_tiers_reach(const struct hc_composer *composer, int tier)
{
    for (const struct hc_tier *below = composer->tier; below < composer->tier + tier; below++)
        if (below->group->rank != below->leader)
            return false;
    return true;
}

int hc_tiers_root(const struct hc_composer *composer, int tier)
{
    const struct hc_tier *the = &composer->tier[tier];
    return the->holds_root ? the->root_child : the->leader;
}

struct hc_place hc_tiers_reduce(struct hc_composer *composer, int end, struct hc_place sum)
{
    struct hc_place partial = {.role = HC_IN};
    for (int tier = 0; tier < end; tier++) {
        const struct hc_tier *the = &composer->tier[tier];
        bool takes_part = hc_tiers_reach(composer, tier) && the->group->size > 1;
        hc_tiers_add(composer, tier, takes_part,
                     (struct hc_phase){.collective = HIERCOLL_REDUCE,
                                       .root = the->leader,
                                       .ring = tier,
                                       .in = partial,
                                       .out = sum});
        partial = takes_part ? sum : partial;
    }
    return partial;
}

void hc_tiers_bcast(struct hc_composer *composer, int tier, bool takes_part)
{
    hc_tiers_add(composer, tier, takes_part && composer->tier[tier].group->size > 1,
                 (struct hc_phase){.collective = HIERCOLL_BCAST,
                                   .root = hc_tiers_root(composer, tier),
                                   .ring = composer->next_rings + tier,
                                   .out.role = HC_OUT});
}
