/* Every pair of ranks swaps its blocks, a chunk at a time. In turn t rank r meets (t - r) mod p,
 * and reads a few turns after it writes. A pair needs to know only its own sizes, and in place a
 * chunk has gone out before it is overwritten. A scatter is the pairs that hold the root, which
 * leaves its own block until nobody waits for it.
 *
 *   turn      0     1     2
 *   pairs    1-2   0-1   0-2       the one left over copies its own block
 */
#include "algorithms/patterns/shared.h"

enum { LONGEST_LAG = HC_RING_SLOTS / 2 };

struct turn {
    int peer;
    struct hc_place from, to;
    size_t outgoing, incoming;
};

static struct turn take_turn(const struct hc_shape *shape, unsigned number, int turn)
{
    int peer = turn >= shape->rank ? turn - shape->rank : turn - shape->rank + shape->size;
    bool scatter = hc_among(shape->collective, HC_SCATTERS);
    int out_block = scatter ? 0 : peer;
    struct hc_range from = {0, 0}, to = {0, 0};
    if (scatter && peer == shape->rank)
        return (struct turn){.peer = peer};
    if (!scatter || shape->rank == shape->root)
        from = hc_block_chunk(shape, HC_IN, peer, (size_t)shape->size, number);
    if (!scatter || peer == shape->root)
        to = hc_block_chunk(shape, HC_OUT, out_block, (size_t)shape->size, number);
    return (struct turn){peer, hc_at(hc_block(shape->in, peer), from.offset),
                         hc_at(hc_block(shape->out, out_block), to.offset), from.bytes, to.bytes};
}

static bool sends_in(const struct hc_shape *shape, unsigned number)
{
    for (int turn = 0; turn < shape->size; turn++)
        if (take_turn(shape, number, turn).outgoing)
            return true;
    return false;
}

static bool pairs_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int size = shape->size, lag = size < LONGEST_LAG ? size : LONGEST_LAG;
    size_t before = round->count;
    for (int turn = 0; turn < size; turn++) {
        unsigned index = number * (unsigned)size + (unsigned)turn;
        struct turn next = take_turn(shape, number, turn);
        if (next.outgoing && next.peer != shape->rank)
            hc_publish(round, next.peer, index, next.from, next.outgoing);
        if (index < (unsigned)lag)
            continue;

        struct turn due = turn >= lag ? take_turn(shape, number, turn - lag)
                                      : take_turn(shape, number - 1, turn - lag + size);
        if (due.incoming && due.peer == shape->rank) {
            hc_copy(round, due.to, due.from, due.incoming);
        } else if (due.incoming) {
            hc_read(round, due.peer, index - (unsigned)lag, 0, due.to, due.incoming);
            hc_release(round, index - (unsigned)lag);
        }
    }
    if (hc_among(shape->collective, HC_SCATTERS) && shape->rank == shape->root &&
        round->count == before && (number == 0 || sends_in(shape, number - 1)))
        hc_copy(round, shape->out, hc_block(shape->in, shape->rank),
                hc_block_bytes(shape, HC_OUT, 0));
    return number == 0 || round->count > before;
}

static double pairs_cost(const struct hc_shape *shape)
{
    int others = shape->size - 1;
    return hc_shared_cost(shape, 1, 2 * others, 2 * others + 1);
}

const struct hc_algorithm hc_shared_pairs = {
    .name = "shared_pairs",
    .serves = HC_SCATTERS | HC_ALLTOALLS,
    .medium = HC_SHARED_MEMORY,
    .flags = HC_SAFE_IN_PLACE,
    .cost = pairs_cost,
    .segment = hc_shared_blocks_segment,
    .round = pairs_round,
};
