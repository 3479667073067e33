/* On the way up, each member of a cell folds the totals of those before it, and the first member,
 * which has none, folds the cell's. The top leaders exscan the totals. On the way down, each cell's
 * prefix is put in front of its members'. Cells have to be runs of ranks.
 *
 *   input    a   b   c    |  d    e     f
 *   up       abc a   ab   |       d     de          the last cell's total is never needed
 *   leaders               |  abc
 *   down     a   ab  abc  |  abcd abcde abcdef
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/shared.h"
#include "algorithms/patterns/tiers.h"

enum { SEGMENT = 128 << 10 };
enum { FIRST_CELL = 1 << 0, LAST_CELL = 1 << 1, OF_RANKS = 1 << 2 }; /* as the parameter */

static bool up_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (number > 0)
        return false;
    bool totals = !(shape->parameter & LAST_CELL);
    if (totals || shape->rank < shape->size - 1)
        hc_publish(round, HC_EVERYONE, 0, shape->in, shape->bytes);
    if (shape->rank == 0 && !totals)
        return true;
    if (shape->rank == 0)
        hc_operand(round, shape->in, shape->bytes);
    for (int peer = shape->rank == 0; peer < (shape->rank ? shape->rank : shape->size); peer++)
        hc_read_operand(round, peer, 0, 0, shape->bytes);
    hc_reduce(round, shape->out, shape->bytes);
    return true;
}

static double up_cost(const struct hc_shape *shape)
{
    return hc_shared_cost(shape, 1, shape->size - 1, shape->size);
}

/* IN is the cell's prefix on the first member, and the prefix within the cell on the others. */
static bool down_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (number > 0)
        return false;
    bool has_prefix = !(shape->parameter & FIRST_CELL);
    if (has_prefix && shape->rank == 0 && shape->size > 1)
        hc_publish(round, HC_EVERYONE, 0, shape->in, shape->bytes);
    if (shape->rank == 0 && !(shape->parameter & OF_RANKS))
        return true;
    size_t before = round->count;
    if (has_prefix && shape->rank > 0)
        hc_read_operand(round, 0, 0, 0, shape->bytes);
    if (has_prefix || shape->rank > 0)
        hc_operand(round, shape->in, shape->bytes);
    if (shape->parameter & OF_RANKS && shape->collective == HIERCOLL_SCAN)
        hc_operand(round, (struct hc_place){.role = HC_IN}, shape->bytes);
    if (round->count > before)
        hc_reduce(round, shape->out, shape->bytes);
    return true;
}

static double down_cost(const struct hc_shape *shape) { return hc_shared_cost(shape, 1, 1, 3); }

static const struct hc_algorithm up = {
    .name = "scan_up", .medium = HC_SHARED_MEMORY, .cost = up_cost, .round = up_round};
static const struct hc_algorithm down = {
    .name = "scan_down", .medium = HC_SHARED_MEMORY, .cost = down_cost, .round = down_round};

static struct hc_phase phase_on(const struct hc_composer *composer, int tier,
                                const struct hc_algorithm *algorithm, struct hc_place in,
                                struct hc_place out)
{
    const struct hc_tier *the = &composer->tier[tier];
    return (struct hc_phase){.algorithm = algorithm,
                             .collective = composer->problem->collective,
                             .parameter = the->first_cell * FIRST_CELL |
                                          the->last_cell * LAST_CELL | (tier == 0) * OF_RANKS,
                             .ring = algorithm == &up ? tier : composer->next_rings + tier,
                             .in = in,
                             .out = out};
}

static void describe(struct hc_composer *composer)
{
    int inside = composer->next_rings, top = composer->top;
    hc_tiers_pipeline(composer, SEGMENT);
    struct hc_place prefix = hc_tiers_carry(composer, 1), total = hc_tiers_carry(composer, 1);
    struct hc_place partial = {.role = HC_IN}, out = {.role = HC_OUT};

    for (int tier = 0; tier < inside; tier++) {
        const struct hc_group *group = composer->tier[tier].group;
        bool takes_part = hc_tiers_reach(composer, tier) && group->size > 1;
        hc_tiers_add(composer, tier, takes_part,
                     phase_on(composer, tier, &up, partial, group->rank ? prefix : total));
        partial = takes_part ? total : partial;
    }
    if (inside == top)
        hc_tiers_add(
            composer, top, hc_tiers_reach(composer, top),
            (struct hc_phase){.collective = HIERCOLL_EXSCAN, .in = partial, .out = prefix});
    for (int tier = top - 1; tier >= 0; tier--) {
        bool needed = tier == 0 || !composer->tier[tier].first_cell;
        hc_tiers_add(composer, tier, needed && hc_tiers_reach(composer, tier),
                     phase_on(composer, tier, &down, prefix, tier ? prefix : out));
    }
}

HC_TIERED_ALGORITHM(hc_scan_node_pipeline, "node_pipeline", HC_SCANS, describe);
