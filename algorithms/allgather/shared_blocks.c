/* Each rank copies its block in once, a chunk at a time, and the root or everyone reads it.
 *
 *   round k:   publish chunk k, and copy it to my own place  |  read the others' chunk k-1
 *
 * A gather's root copies all of its own block first, while the others arrive and fill their rings.
 */
#include "algorithms/patterns/shared.h"

static bool blocks_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    size_t before = round->count;
    int reader = hc_among(shape->collective, HC_GATHERS) ? shape->root : HC_EVERYONE;
    bool reads = reader == HC_EVERYONE || reader == shape->rank;

    struct hc_range mine = hc_block_chunk(shape, HC_IN, 0, 1, number);
    if (reader == shape->rank)
        mine = (struct hc_range){0, number ? 0 : hc_block_bytes(shape, HC_IN, 0)};
    struct hc_place from = hc_at(shape->in, mine.offset);
    if (mine.bytes && reader != shape->rank)
        hc_publish(round, reader, number, from, mine.bytes);
    if (mine.bytes && reads)
        hc_copy(round, hc_at(hc_block(shape->out, shape->rank), mine.offset), from, mine.bytes);

    for (int turn = 1; reads && number > 0 && turn < shape->size; turn++) {
        int peer = (shape->rank + turn) % shape->size;
        struct hc_range due = hc_block_chunk(shape, HC_OUT, peer, 1, number - 1);
        if (due.bytes)
            hc_read(round, peer, number - 1, 0, hc_at(hc_block(shape->out, peer), due.offset),
                    due.bytes);
    }
    return hc_shared_continue(round, before, number, number - 1);
}

static double blocks_cost(const struct hc_shape *shape)
{
    /* In an allgather, all the ranks of a cell pull the whole row through that cell's one link. */
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    bool across = hc_among(shape->collective, HC_ALLGATHERS) && hierarchy->levels > 1;
    double copies = (shape->size + 1.0) * (across ? 1 + hierarchy->level[0].most / 2.0 : 1);
    return hc_shared_cost(shape, 1, shape->size - 1, copies);
}

const struct hc_algorithm hc_shared_blocks = {
    .name = "shared_blocks",
    .serves = HC_GATHERS | HC_ALLGATHERS,
    .medium = HC_SHARED_MEMORY,
    .cost = blocks_cost,
    .round = blocks_round,
};
