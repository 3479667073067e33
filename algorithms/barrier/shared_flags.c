/* Everyone raises a flag and waits for all the others: one cache-line trip. */
#include "algorithms/patterns/shared.h"

static bool flags_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (number > 0)
        return false;
    hc_publish(round, HC_EVERYONE, 0, shape->scratch, 0);
    for (int peer = 0; peer < shape->size; peer++)
        if (peer != shape->rank)
            hc_read(round, peer, 0, 0, shape->scratch, 0);
    return true;
}

static double flags_cost(const struct hc_shape *shape)
{
    return hc_shared_cost(shape, 1, shape->size - 1, 0);
}

const struct hc_algorithm hc_shared_barrier = {
    .name = "shared_flags",
    .serves = HC_SERVES(HIERCOLL_BARRIER),
    .medium = HC_SHARED_MEMORY,
    .cost = flags_cost,
    .round = flags_round,
};
