/* A rank publishes the blocks of all the others as one message, and each reader picks out its own.
 * A reduce-scatter folds what it picks; an alltoall or a scatter copies it.
 *
 *   rank 1 of 4 publishes   [ for 2 | for 3 | for 0 ]
 */
#include "algorithms/patterns/shared.h"

enum { LONGEST_BLOCK = 64 << 10, LONGEST_MESSAGE = 128 << 10 };

static bool row_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (number > 0)
        return false;
    int me = shape->rank;
    size_t mine = hc_block_bytes(shape, HC_IN, me), total = 0, before_mine = 0;
    for (int peer = 0; peer < shape->size; peer++) {
        before_mine = peer == me ? total : before_mine;
        total += hc_block_bytes(shape, HC_IN, peer);
    }
    bool scatter = shape->collective == HIERCOLL_SCATTER;
    bool folds = hc_among(shape->collective, HC_REDUCE_SCATTERS);
    if (total > mine && (!scatter || me == shape->root))
        hc_publish(round, HC_EVERYONE, 0, hc_block(shape->in, (me + 1) % shape->size),
                   total - mine);
    if (!mine)
        return true;

    size_t row_start = 0;
    for (int peer = 0; peer < shape->size; peer++) {
        row_start += hc_block_bytes(shape, HC_IN, peer);
        size_t offset = before_mine - row_start + (peer > me ? total : 0);
        struct hc_place to = hc_block(shape->out, scatter ? 0 : peer);
        if (scatter && peer != shape->root)
            continue;
        if (folds && peer == me)
            hc_operand(round, hc_block(shape->in, me), mine);
        else if (folds)
            hc_read_operand(round, peer, 0, offset, mine);
        else if (peer == me)
            hc_copy(round, to, hc_block(shape->in, me), mine);
        else
            hc_read(round, peer, 0, offset, to, mine);
    }
    if (folds)
        hc_reduce(round, shape->out, mine);
    return true;
}

static size_t row_segment(const struct hc_shape *shape)
{
    size_t chunk = shape->problem->machine->chunk;
    return chunk ? chunk : hc_min(LONGEST_BLOCK, LONGEST_MESSAGE / (size_t)shape->size);
}

static double row_cost(const struct hc_shape *shape)
{
    /* Fewer messages than in pairs, but nobody reads until the whole row is written. */
    int others = shape->size - 1;
    return hc_shared_cost(shape, 1, others, 2.2 * others + 1);
}

const struct hc_algorithm hc_shared_row = {
    .name = "shared_row",
    .serves = HC_REDUCE_SCATTERS | HC_SERVES(HIERCOLL_ALLTOALL) | HC_SERVES(HIERCOLL_SCATTER),
    .medium = HC_SHARED_MEMORY,
    .flags = HC_REPRODUCIBLE,
    .cost = row_cost,
    .segment = row_segment,
    .round = row_round,
};
