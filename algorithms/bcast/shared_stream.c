/* The root copies each chunk in once and everyone reads it. It may run a ring's length ahead.
 *
 *   root     [0][1][2][3]
 *   others      [0][1][2][3]
 */
#include "algorithms/patterns/shared.h"

static bool stream_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    struct hc_range chunk =
        hc_chunk_of(shape->bytes, hc_shared_chunk(shape, shape->bytes, 1), number);
    if (number > 0 && !chunk.bytes)
        return false;
    if (shape->rank == shape->root) {
        hc_publish(round, HC_EVERYONE, number, hc_at(shape->out, chunk.offset), chunk.bytes);
    } else {
        hc_read(round, shape->root, number, 0, hc_at(shape->out, chunk.offset), chunk.bytes);
        hc_release(round, number);
    }
    return true;
}

static double stream_cost(const struct hc_shape *shape)
{
    /* Readers of one line queue for it, and the root polls each of them now and then. */
    return hc_shared_cost(shape, 1, (shape->size - 1) / 4.0, 1.25);
}

const struct hc_algorithm hc_shared_bcast = {
    .name = "shared_stream",
    .serves = HC_SERVES(HIERCOLL_BCAST),
    .medium = HC_SHARED_MEMORY,
    .cost = stream_cost,
    .round = stream_round,
};
