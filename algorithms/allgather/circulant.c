/* A member holds the runs of the `reach` members from itself on. In each round it gets the same
 * from the members 1 to k-1 reaches ahead, cut short where they would come back round to it. So any
 * size takes ceil(log_k p) rounds, and every block arrives once, in its final place.
 *
 *   5 members, radix 2, at member 0:    [0]   +[1] from 1   +[2 3] from 2   +[4] from 4
 */
#include "algorithms/patterns/blocks.h"

enum { LONGEST_ROW = 2 << 20 }; /* runs that are not contiguous have to be staged */

static bool circulant_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    struct hc_team team = hc_team_of(shape);
    int radix = shape->parameter;
    long reach = 1;
    for (unsigned i = 0; i < number; i++)
        reach *= radix;

    for (long ahead = reach; ahead < reach * radix && ahead < team.size; ahead += reach) {
        int members = (int)hc_min((size_t)reach, (size_t)(team.size - ahead));
        hc_pass_runs(shape, -(int)ahead, hc_team_run(shape, team.me, members),
                     hc_team_run(shape, team.me + (int)ahead, members), radix - 1, round);
    }
    if (number == 0 && !shape->node_major)
        hc_copy_own_block(shape, shape->out, round);
    return number == 0 || reach < team.size;
}

static size_t circulant_segment(const struct hc_shape *shape)
{
    return hc_segment_within(shape, LONGEST_ROW, (size_t)shape->size);
}

static double circulant_cost(const struct hc_shape *shape)
{
    const struct hc_problem *problem = shape->problem;
    struct hc_traffic traffic = hc_radix_traffic(hc_team_of(shape).size, shape->parameter);
    double own = shape->node_major ? problem->hierarchy->smallest_node : 1;
    double longest = shape->node_major ? problem->hierarchy->largest_node : 1;
    if (problem->total)
        longest *= (double)problem->bytes * shape->size / (double)problem->total;
    /* A member's own run is in every message that it sends. Distant peers share a network's inner
     * links, which a ring leaves alone, and runs that wrap are packed. */
    traffic.blocks = shape->size - own + (longest - own) * traffic.messages;
    traffic.blocks *= hc_link_sharers(shape) * (traffic.messages > 1 ? 1.15 : 1);
    traffic.messages *= hc_message_contention(shape, hc_link_sharers(shape));
    return hc_traffic_cost(shape, traffic, circulant_segment(shape));
}

static int circulant_radix(const struct hc_shape *shape)
{
    return hc_cheapest_radix(shape, circulant_cost);
}

const struct hc_algorithm hc_allgather_circulant = {
    .name = "circulant",
    .serves = HC_ALLGATHERS,
    .medium = HC_NETWORK,
    .window = HC_BLOCKS_WINDOW,
    .cost = circulant_cost,
    .segment = circulant_segment,
    .parameter = circulant_radix,
    .round = circulant_round,
};
