/* The two halves of a sliced allreduce, as phases with the next level's work between them.
 *
 *   0 [a0 a1]          [A0   ]              [A0 A1]
 *   1 [b0 b1]  reduce  [   A1]  ...  spread [A0 A1]      two owners
 *   2 [c0 c1]                               [A0 A1]
 */
#include "algorithms/patterns/shared.h"

static bool reduce_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (number > 0)
        return false;
    struct hc_range whole = {0, shape->bytes};
    struct hc_range mine = hc_slice(shape, whole, shape->parameter, shape->rank);
    hc_offer_slices(shape, whole, shape->parameter, 0, round);
    if (mine.bytes) {
        hc_slice_operands(shape, whole, shape->parameter, 0, round);
        hc_reduce(round, hc_at(shape->out, mine.offset), mine.bytes);
    }
    return true;
}

static double reduce_cost(const struct hc_shape *shape)
{
    return hc_shared_cost(shape, 1, shape->size - 1, 1 + (shape->size - 1.0) / shape->parameter);
}

const struct hc_algorithm hc_shared_reduce_to_owners = {
    .name = "shared_reduce_to_owners",
    .medium = HC_SHARED_MEMORY,
    .cost = reduce_cost,
    .round = reduce_round,
};

static bool spread_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (number > 0)
        return false;
    struct hc_range whole = {0, shape->bytes};
    struct hc_range mine = hc_slice(shape, whole, shape->parameter, shape->rank);
    if (mine.bytes)
        hc_publish(round, HC_EVERYONE, 0, hc_at(shape->out, mine.offset), mine.bytes);
    hc_collect_slices(shape, whole, shape->parameter, 0, round);
    return true;
}

static double spread_cost(const struct hc_shape *shape)
{
    return hc_shared_cost(shape, 1, shape->parameter, 1 + 1.0 / shape->parameter);
}

const struct hc_algorithm hc_shared_spread_from_owners = {
    .name = "shared_spread_from_owners",
    .medium = HC_SHARED_MEMORY,
    .cost = spread_cost,
    .round = spread_round,
};
