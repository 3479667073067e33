/* A scatter's root publishes all of one rank's block before it begins the next. So a rank that
 * shares its core takes its block in one turn, and the first ranks can leave early.
 *
 *   root   [1][1][1][2][2][2][3][3][3][own]
 */
#include "algorithms/patterns/network.h"
#include "algorithms/patterns/shared.h"

enum {
    /* No rank knows how many messages those before it get, so each has this many numbers. Counted
     * round a ring, the ranks' first messages then lie well apart. */
    UNEVEN_NUMBERS = HC_INDEX_LIMIT / HC_MOST_DEALT_UNEVENLY - 64 + 9,
};

static size_t chunk_for(const struct hc_shape *shape, size_t bytes)
{
    bool even = shape->collective == HIERCOLL_SCATTER;
    return hc_shared_chunk(shape, bytes, even ? (size_t)shape->size : 2 * HC_MOST_DEALT_UNEVENLY);
}

static unsigned chunks_in(const struct hc_shape *shape, size_t bytes)
{
    return (unsigned)hc_divide_up(bytes, chunk_for(shape, bytes));
}

static unsigned first_index(const struct hc_shape *shape, int turn)
{
    bool even = shape->collective == HIERCOLL_SCATTER;
    return (unsigned)turn * (even ? chunks_in(shape, shape->bytes) : UNEVEN_NUMBERS);
}

static bool root_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int turn = 0;
    if (shape->collective == HIERCOLL_SCATTER && shape->bytes) {
        turn = (int)hc_min(number / first_index(shape, 1), (size_t)shape->size - 1);
        number -= first_index(shape, turn);
    }
    for (; turn < shape->size - 1; turn++) {
        int peer = hc_around(shape->root, 1 + turn, shape->size);
        size_t bytes = hc_block_bytes(shape, HC_IN, peer);
        struct hc_range part = hc_chunk_of(bytes, chunk_for(shape, bytes), number);
        if (part.bytes) {
            hc_publish(round, peer, first_index(shape, turn) + number,
                       hc_at(hc_block(shape->in, peer), part.offset), part.bytes);
            return true;
        }
        number -= chunks_in(shape, bytes);
    }
    if (number == 0)
        hc_copy(round, shape->out, hc_block(shape->in, shape->rank),
                hc_block_bytes(shape, HC_OUT, 0));
    return number == 0;
}

static bool deal_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (shape->rank == shape->root)
        return root_round(shape, number, round);
    size_t bytes = hc_block_bytes(shape, HC_OUT, 0);
    struct hc_range part = hc_chunk_of(bytes, chunk_for(shape, bytes), number);
    if (!part.bytes)
        return false;
    unsigned index =
        first_index(shape, hc_around(shape->rank, -1 - shape->root, shape->size)) + number;
    hc_read(round, shape->root, index, 0, hc_at(shape->out, part.offset), part.bytes);
    hc_release(round, index);
    return true;
}

static bool deal_applies(const struct hc_shape *shape)
{
    return hc_can_deal(shape->collective, shape->size);
}

static double deal_cost(const struct hc_shape *shape)
{
    int others = shape->size - 1;
    return hc_shared_cost(shape, 1, 2 * others, 2 * others);
}

const struct hc_algorithm hc_shared_deal = {
    .name = "shared_deal",
    .serves = HC_SCATTERS,
    .medium = HC_SHARED_MEMORY,
    .applies = deal_applies,
    .cost = deal_cost,
    .segment = hc_shared_blocks_segment,
    .round = deal_round,
};
