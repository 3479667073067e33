/* One message to the root of a shared-memory group: a result on its last hop, or with no bytes
 * the news that a member has arrived. */
#include "algorithms/patterns/shared.h"
#include "algorithms/patterns/tiers.h"

static bool relay_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (number > 0)
        return false;
    for (int giver = 0; giver < shape->size; giver++) {
        if (giver == shape->root || (shape->parameter != HC_EVERYONE && giver != shape->parameter))
            continue;
        if (shape->rank == giver)
            hc_publish(round, shape->root, 0, shape->in, shape->bytes);
        else if (shape->rank == shape->root)
            hc_read(round, giver, 0, 0, shape->out, shape->bytes);
    }
    return true;
}

static double relay_cost(const struct hc_shape *shape)
{
    return hc_shared_cost(shape, 1, shape->parameter == HC_EVERYONE ? shape->size - 1 : 1, 2);
}

const struct hc_algorithm hc_relay = {
    .name = "relay",
    .medium = HC_SHARED_MEMORY,
    .cost = relay_cost,
    .round = relay_round,
};
