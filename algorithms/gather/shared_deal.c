/* A scatter's root publishes all of one rank's block before it begins the next. So a rank that
 * shares its core takes its block in one turn, and the first ranks can leave early.
 *
 *   root   [1][1][1][2][2][2][3][3][3][own]
 */
#include "algorithms/patterns/network.h"
#include "algorithms/patterns/shared.h"

static bool deal_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    size_t chunk = hc_shared_chunk(shape, shape->bytes, (size_t)shape->size);
    unsigned chunks = (unsigned)hc_divide_up(shape->bytes, chunk);
    if (shape->rank != shape->root) {
        if (number >= chunks)
            return false;
        unsigned earlier = (unsigned)hc_around(shape->rank, -1 - shape->root, shape->size);
        struct hc_range part = hc_chunk_of(shape->bytes, chunk, number);
        hc_read(round, shape->root, earlier * chunks + number, 0, hc_at(shape->out, part.offset),
                part.bytes);
        hc_release(round, earlier * chunks + number);
        return true;
    }
    unsigned messages = chunks * (unsigned)(shape->size - 1);
    if (number < messages) {
        int peer = hc_around(shape->root, 1 + (int)(number / chunks), shape->size);
        struct hc_range part = hc_chunk_of(shape->bytes, chunk, number % chunks);
        hc_publish(round, peer, number, hc_at(hc_block(shape->in, peer), part.offset), part.bytes);
    } else if (number == messages) {
        hc_copy(round, shape->out, hc_block(shape->in, shape->rank), shape->bytes);
    }
    return number <= messages;
}

static double deal_cost(const struct hc_shape *shape)
{
    int others = shape->size - 1;
    return hc_shared_cost(shape, 1, 2 * others, 2 * others);
}

const struct hc_algorithm hc_shared_deal = {
    .name = "shared_deal",
    .serves = HC_SERVES(HIERCOLL_SCATTER),
    .medium = HC_SHARED_MEMORY,
    .cost = deal_cost,
    .segment = hc_shared_blocks_segment,
    .round = deal_round,
};
