/* In round n each rank signals those 1 to k - 1 times k^n places ahead, and waits for those as far
 * behind. By then it has heard, directly or not, from k^(n+1) ranks.
 *
 *   radix 2   round 0:  r -> r+1    round 1:  r -> r+2    round 2:  r -> r+4
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/splits.h"

static bool dissemination_round(const struct hc_shape *shape, unsigned number,
                                struct hc_round *round)
{
    long step = 1;
    for (unsigned n = 0; n < number; n++)
        step *= shape->parameter;
    long end = step * shape->parameter < shape->size ? step * shape->parameter : shape->size;
    for (long distance = step; distance < end; distance += step)
        hc_send(round, hc_around(shape->rank, (int)distance, shape->size), shape->scratch, 0);
    for (long distance = step; distance < end; distance += step)
        hc_receive(round, hc_around(shape->rank, (int)-distance, shape->size), shape->scratch, 0);
    return step < shape->size;
}

static double dissemination_cost(const struct hc_shape *shape)
{
    return hc_network_cost(shape, hc_split_work(shape));
}

static int dissemination_radix(const struct hc_shape *shape)
{
    return hc_tree_radix(shape, dissemination_cost);
}

const struct hc_algorithm hc_barrier_dissemination = {
    .name = "dissemination",
    .serves = HC_SERVES(HIERCOLL_BARRIER),
    .medium = HC_NETWORK,
    .cost = dissemination_cost,
    .parameter = dissemination_radix,
    .round = dissemination_round,
};
