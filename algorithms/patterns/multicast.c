/* One send that the switches copy to all the other members.
 *
 *   once        0 => 1 2 3
 *   release     1 -> 0   3 -> 2;   2 -> 0;   0 => 1 2 3
 *   from_each   0 => 1 2 3   1 => 0 2 3   2 => 0 1 3   3 => 0 1 2
 */
#include "algorithms/patterns/multicast.h"

#include "algorithms/patterns/blocks.h"
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/splits.h"

enum {
    SENDERS_PER_ROUND = 16, /* so that their datagrams fit a receiver's buffers */
    SMALL_ALLREDUCE = 4 << 10,
    LARGE_BLOCK = 16 << 10,
};

static void move(const struct hc_shape *shape, int sender, struct hc_place place, size_t bytes,
                 struct hc_round *round)
{
    if (shape->rank == sender)
        hc_multicast(round, place, bytes);
    else
        hc_receive_multicast(round, sender, place, bytes);
}

static bool once_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (number == 0)
        move(shape, shape->root, shape->out, shape->bytes, round);
    return number == 0;
}

static double once_cost(const struct hc_shape *shape)
{
    return hc_network_cost(
        shape, (struct hc_work){.rounds = 1, .messages = 1, .bytes = (double)shape->bytes});
}

const struct hc_algorithm hc_multicast_once = {
    .name = "multicast_once",
    .medium = HC_NETWORK,
    .cost = once_cost,
    .round = once_round,
};

/* Arrivals climb a k-nomial tree, whose radix is the parameter. */
static bool release_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int depth = hc_depth(shape->size, shape->parameter) - 1 - (int)number;
    if (depth == -1)
        move(shape, 0, shape->scratch, 0, round);
    if (depth < 0)
        return depth == -1;
    struct hc_split split = hc_split_at(shape, depth);
    if (shape->rank == split.whole.first)
        for (int part = 1; part < split.parts; part++)
            hc_receive(round, hc_split_part(split, part).first, shape->scratch, 0);
    else if (shape->rank == hc_split_part(split, split.mine).first)
        hc_send(round, split.whole.first, shape->scratch, 0);
    return true;
}

static double release_cost(const struct hc_shape *shape)
{
    return hc_network_cost(shape, hc_split_work(shape)) + once_cost(shape);
}

const struct hc_algorithm hc_multicast_release = {
    .name = "multicast_release",
    .medium = HC_NETWORK,
    .cost = release_cost,
    .round = release_round,
};

static bool each_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int first = (int)number * SENDERS_PER_ROUND;
    for (int node = first; node < first + SENDERS_PER_ROUND && node < shape->size; node++) {
        struct hc_run run = hc_team_run(shape, node, 1);
        size_t bytes = hc_run_bytes(shape, run);
        if (bytes)
            move(shape, node, hc_block(shape->out, run.first), bytes, round);
    }
    return first < shape->size;
}

static size_t each_segment(const struct hc_shape *shape)
{
    return hc_allgather_ring.segment(shape);
}

static double each_cost(const struct hc_shape *shape)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    struct hc_traffic traffic = {(double)hc_divide_up((size_t)hierarchy->nodes, SENDERS_PER_ROUND),
                                 hierarchy->nodes,
                                 hierarchy->everyone.size - hierarchy->smallest_node};
    return hc_traffic_cost(shape, traffic, each_segment(shape));
}

const struct hc_algorithm hc_multicast_from_each = {
    .name = "multicast_from_each",
    .medium = HC_NETWORK,
    .cost = each_cost,
    .segment = each_segment,
    .round = each_round,
};

bool hc_multicast_applies(const struct hc_shape *shape)
{
    return shape->problem->hierarchy->levels == 1 || hc_tiers_apply(shape);
}

bool hc_multicast_pays(const struct hc_problem *problem)
{
    int nodes = problem->hierarchy->nodes;
    if (problem->collective == HIERCOLL_BCAST)
        return true;
    if (problem->collective == HIERCOLL_ALLREDUCE)
        return nodes > 2 && problem->bytes <= SMALL_ALLREDUCE;
    /* Each node takes a message from every other, where a tree would merge small ones. */
    if (hc_among(problem->collective, HC_ALLGATHERS))
        return nodes > 2 && (nodes <= SENDERS_PER_ROUND || problem->bytes >= LARGE_BLOCK);
    return nodes > 2;
}
