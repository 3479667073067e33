/* Whoever has the data splits its team into k parts and sends to a leader in each of the others.
 *
 *   round 0   [0 1 2 3 4 5 6]     0 -> 3, 5        radix 3, root 0
 *   round 1   [0 1 2][3 4][5 6]   0 -> 1, 2   3 -> 4   5 -> 6
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/splits.h"

static bool knomial_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    struct hc_split split = hc_split_at(shape, (int)number);
    int leader = hc_leader_of(split.whole, shape->root);
    if (shape->rank == leader) {
        for (int part = 0; part < split.parts; part++)
            if (part != split.mine)
                hc_send(round, hc_split_part(split, part).first, shape->out, shape->bytes);
    } else if (shape->rank == hc_leader_of(hc_split_part(split, split.mine), shape->root)) {
        hc_receive(round, leader, shape->out, shape->bytes);
    }
    return split.parts > 1;
}

static double knomial_cost(const struct hc_shape *shape)
{
    return hc_network_cost(shape, hc_split_work(shape));
}

static int knomial_radix(const struct hc_shape *shape)
{
    return hc_tree_radix(shape, knomial_cost);
}

const struct hc_algorithm hc_bcast_knomial = {
    .name = "knomial",
    .serves = HC_SERVES(HIERCOLL_BCAST),
    .medium = HC_NETWORK,
    .cost = knomial_cost,
    .parameter = knomial_radix,
    .round = knomial_round,
};
