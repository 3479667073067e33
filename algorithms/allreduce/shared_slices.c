/* Each rank owns a slice of every chunk, folds it out of shared memory and publishes the result.
 * Two trips, but the work per rank does not grow with p. Three chunks are under way at once:
 *
 *   round k:   offer chunk k  |  fold my slice of k-1  |  collect the other slices of k-2
 */
#include "algorithms/patterns/shared.h"

enum { MESSAGES_PER_ROUND = 3, RESULT = 2, WIDEST_CHUNK = 2 };

static bool slices_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    size_t chunk = hc_shared_chunk(shape, shape->bytes, MESSAGES_PER_ROUND);
    chunk *= hc_min((size_t)shape->size, WIDEST_CHUNK);
    if (number >= hc_divide_up(shape->bytes, chunk) + 2)
        return false;
    int reader = shape->collective == HIERCOLL_REDUCE ? shape->root : HC_EVERYONE;
    bool wants_result = reader == HC_EVERYONE || reader == shape->rank;
    unsigned now = number * MESSAGES_PER_ROUND, earlier = now - MESSAGES_PER_ROUND;

    hc_offer_slices(shape, hc_chunk_of(shape->bytes, chunk, number), shape->size, now, round);

    struct hc_range offered = hc_chunk_of(shape->bytes, chunk, number - 1);
    struct hc_range mine = hc_slice(shape, offered, shape->size, shape->rank);
    if (mine.bytes) {
        struct hc_place result = hc_at(shape->out, mine.offset);
        hc_slice_operands(shape, offered, shape->size, earlier, round);
        if (wants_result)
            hc_reduce(round, result, mine.bytes);
        else
            hc_publish_reduced(round, reader, now + RESULT, mine.bytes);
        if (reader == HC_EVERYONE)
            hc_publish(round, reader, now + RESULT, result, mine.bytes);
    }

    if (wants_result)
        hc_collect_slices(shape, hc_chunk_of(shape->bytes, chunk, number - 2), shape->size,
                          earlier + RESULT, round);
    if (number > 0)
        hc_release(round, earlier + RESULT);
    return true;
}

static double slices_cost(const struct hc_shape *shape)
{
    double others = shape->size - 1;
    /* Where ranks share cores, each needs another turn on one. */
    double hops = 2 + (shape->problem->machine->crowded ? others / 2 : 0);
    return hc_shared_cost(shape, hops, 2 * others, (3 * others + 0.97) / shape->size);
}

const struct hc_algorithm hc_shared_slices = {
    .name = "shared_slices",
    .serves = HC_SERVES(HIERCOLL_ALLREDUCE) | HC_SERVES(HIERCOLL_REDUCE),
    .medium = HC_SHARED_MEMORY,
    .flags = HC_REPRODUCIBLE,
    .cost = slices_cost,
    .round = slices_round,
};
