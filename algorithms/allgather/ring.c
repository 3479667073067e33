/* Each member passes on to the next what it got in the round before, beginning with its own run.
 * Every link carries each block once, and only between neighbours.
 *
 *   round 0    0 -[0]-> 1 -[1]-> 2 -[2]-> 0
 *   round 1    0 -[2]-> 1 -[0]-> 2 -[1]-> 0
 */
#include "algorithms/patterns/blocks.h"

static bool ring_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    struct hc_team team = hc_team_of(shape);
    int turn = (int)number;
    if (turn < team.size - 1) {
        struct hc_run going = hc_team_run(shape, team.me - turn, 1);
        struct hc_run coming = hc_team_run(shape, team.me - turn - 1, 1);
        hc_pass_runs(shape, 1, going, coming, 1, round);
    }
    /* Last, since a long copy would stall the transfers, and push their data out of the cache. */
    if (turn == team.size - 1 && !shape->node_major)
        hc_copy_own_block(shape, shape->out, round);
    return turn < team.size;
}

static size_t ring_segment(const struct hc_shape *shape)
{
    int run = shape->node_major ? shape->problem->hierarchy->largest_node : 1;
    /* Equal blocks keep every link busy without a pipeline, and two ranks forward nothing. */
    bool whole =
        !shape->node_major && (shape->collective == HIERCOLL_ALLGATHER || shape->size == 2);
    return hc_segment_within(shape, whole ? SIZE_MAX : HC_BLOCKS_BUFFER, (size_t)run);
}

static double ring_cost(const struct hc_shape *shape)
{
    int hops = hc_team_of(shape).size - 1;
    int own = shape->node_major ? shape->problem->hierarchy->smallest_node : 1;
    struct hc_traffic traffic = {hops, hops * hc_message_contention(shape, hc_link_sharers(shape)),
                                 (double)(shape->size - own) * hc_link_sharers(shape)};
    return hc_traffic_cost(shape, traffic, ring_segment(shape));
}

const struct hc_algorithm hc_allgather_ring = {
    .name = "ring",
    .serves = HC_ALLGATHERS,
    .medium = HC_NETWORK,
    .window = HC_BLOCKS_WINDOW,
    .cost = ring_cost,
    .segment = ring_segment,
    .round = ring_round,
};
