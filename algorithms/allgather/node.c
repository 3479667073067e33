/* Each block enters each node once, and each cell of a node once. Segments overlap, so the network
 * is kept busy while the nodes copy.
 *
 *   segment k     [cells -> leader][ring or circulant among leaders][leader -> cells]
 *   segment k+1                    [cells -> leader]                [among leaders]...
 */
#include "algorithms/patterns/blocks.h"
#include "algorithms/patterns/multicast.h"
#include "algorithms/patterns/shared.h"

enum { CHUNKS_PER_ROUND = 16 };

static void read_between(const struct hc_shape *shape, unsigned index, struct hc_range chunk,
                         size_t from, size_t to, struct hc_round *round)
{
    from = hc_max(from, chunk.offset);
    to = hc_min(to, chunk.offset + chunk.bytes);
    if (from < to)
        hc_read(round, 0, index, from - chunk.offset, hc_at(shape->out, from), to - from);
}

static bool row_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    struct hc_run mine = hc_cell_at(hierarchy, shape->parameter - 1, hc_my_position(shape));
    struct hc_shape row = *shape;
    row.bytes = hc_run_bytes(shape, (struct hc_run){0, hierarchy->everyone.size});
    size_t length = hc_shared_chunk(&row, row.bytes, 1);
    size_t before = hc_run_bytes(shape, (struct hc_run){0, mine.first});
    size_t after = before + hc_run_bytes(shape, mine);

    unsigned first = number * CHUNKS_PER_ROUND;
    for (unsigned index = first; index < first + CHUNKS_PER_ROUND; index++) {
        struct hc_range chunk = hc_chunk_of(row.bytes, length, index);
        if (!chunk.bytes)
            return index > first;
        if (shape->rank == 0) {
            hc_publish(round, HC_EVERYONE, index, hc_at(shape->out, chunk.offset), chunk.bytes);
            continue;
        }
        read_between(shape, index, chunk, 0, before, round);
        read_between(shape, index, chunk, after, row.bytes, round);
        hc_release(round, index);
    }
    return true;
}

static const struct hc_algorithm row_to_cells = {
    .name = "row_to_cells",
    .medium = HC_SHARED_MEMORY,
    .round = row_round,
};

static void compose_around(const struct hc_problem *problem, const struct hc_algorithm *network,
                           struct hc_schedule *schedule)
{
    const struct hc_hierarchy *hierarchy = problem->hierarchy;
    struct hc_shape shape = hc_between_nodes(problem, network);
    schedule->segment =
        hc_min(network->segment(&shape),
               hc_segment_within(&shape, HC_BLOCKS_BUFFER, (size_t)hierarchy->largest_node));

    hc_add_blocks_phase(problem, &hc_cells_tree, &hierarchy->node_run, schedule);
    /* A multicast goes to its whole group, which must therefore hold the leaders alone. */
    const struct hc_group *leaders = network == &hc_multicast_from_each
                                         ? &hierarchy->level[hierarchy->levels - 1].group
                                         : &hierarchy->everyone;
    if (hierarchy->nodes > 1 && hierarchy->node_run.rank == 0)
        hc_add_blocks_phase(problem, network, leaders, schedule);
    for (int level = hc_shared_levels(hierarchy) - 1; level >= 0; level--) {
        const struct hc_group *group = &hierarchy->level[level].group;
        int position = hc_my_position(&shape);
        if (hc_cell_at(hierarchy, level - 1, position).first != position || group->size == 1)
            continue;
        struct hc_phase *phase = hc_add_blocks_phase(problem, &row_to_cells, group, schedule);
        phase->parameter = level;
        phase->ring = 1 + level;
    }
}

static double cost_around(const struct hc_shape *shape, const struct hc_algorithm *network)
{
    const struct hc_problem *problem = shape->problem;
    int levels = hc_shared_levels(problem->hierarchy);
    double blocks = problem->total ? (double)problem->total / (double)problem->bytes : shape->size;
    /* The leader writes the row once for each level, while the others read. */
    return hc_cells_tree_cost(shape) + hc_cost_between_nodes(problem, network) +
           hc_shared_cost(shape, levels, levels, levels * blocks);
}

static void ring_compose(const struct hc_problem *problem, struct hc_schedule *schedule)
{
    compose_around(problem, &hc_allgather_ring, schedule);
}

static double ring_cost(const struct hc_shape *shape)
{
    return cost_around(shape, &hc_allgather_ring);
}

const struct hc_algorithm hc_allgather_node_ring = {
    .name = "node_ring",
    .serves = HC_ALLGATHERS,
    .medium = HC_COMPOSED,
    .applies = hc_has_levels,
    .cost = ring_cost,
    .compose = ring_compose,
};

static void circulant_compose(const struct hc_problem *problem, struct hc_schedule *schedule)
{
    compose_around(problem, &hc_allgather_circulant, schedule);
}

static double circulant_cost(const struct hc_shape *shape)
{
    return cost_around(shape, &hc_allgather_circulant);
}

const struct hc_algorithm hc_allgather_node_circulant = {
    .name = "node_circulant",
    .serves = HC_ALLGATHERS,
    .medium = HC_COMPOSED,
    .applies = hc_has_shared_nodes,
    .cost = circulant_cost,
    .compose = circulant_compose,
};

static void multicast_compose(const struct hc_problem *problem, struct hc_schedule *schedule)
{
    compose_around(problem, &hc_multicast_from_each, schedule);
}

static double multicast_cost(const struct hc_shape *shape)
{
    return cost_around(shape, &hc_multicast_from_each);
}

const struct hc_algorithm hc_allgather_multicast = {
    .name = "multicast",
    .serves = HC_ALLGATHERS,
    .medium = HC_COMPOSED,
    .flags = HC_NEEDS_MULTICAST,
    .cost = multicast_cost,
    .compose = multicast_compose,
};
