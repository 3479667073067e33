/* Each rank appends its input to the prefix of the rank before it, a chunk at a time, and publishes
 * the sum for the next. The work per rank does not grow with p, and a rank can run a ring's length
 * ahead of the next one, whatever the rest do.
 *
 *   0 --a--> 1 --ab--> 2 --abc--> 3
 */
#include "algorithms/patterns/shared.h"

static bool chain_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    struct hc_range chunk =
        hc_chunk_of(shape->bytes, hc_shared_chunk(shape, shape->bytes, 1), number);
    if (!chunk.bytes)
        return false;
    struct hc_place mine = hc_at(shape->in, chunk.offset), result = hc_at(shape->out, chunk.offset);
    int previous = shape->rank - 1, next = shape->rank + 1;
    bool inclusive = shape->collective == HIERCOLL_SCAN, last = next == shape->size;

    if (shape->rank == 0) {
        if (!last)
            hc_publish(round, next, number, mine, chunk.bytes);
        if (inclusive)
            hc_copy(round, result, mine, chunk.bytes);
        return true;
    }
    if (inclusive || !last) {
        hc_read_operand(round, previous, number, 0, chunk.bytes);
        hc_operand(round, mine, chunk.bytes);
    }
    if (inclusive)
        hc_reduce(round, result, chunk.bytes);
    if (inclusive && !last)
        hc_publish(round, next, number, result, chunk.bytes);
    /* In place, the input has to be used before the prefix replaces it. */
    if (!inclusive && !last)
        hc_publish_reduced(round, next, number, chunk.bytes);
    if (!inclusive)
        hc_read(round, previous, number, 0, result, chunk.bytes);
    hc_release(round, number);
    return true;
}

static double chain_cost(const struct hc_shape *shape)
{
    double chunk = (double)hc_min(hc_shared_chunk(shape, shape->bytes, 1), shape->bytes);
    double filling = shape->size - 2, share = shape->bytes ? chunk / (double)shape->bytes : 0;
    /* Where ranks share cores, the others have a core for as long as one of them waits. */
    if (shape->problem->machine->crowded)
        return hc_shared_cost(shape, 1, 1, 2);
    return hc_shared_cost(shape, 1 + filling, 1, 2 + 2 * filling * share);
}

const struct hc_algorithm hc_shared_chain = {
    .name = "shared_chain",
    .serves = HC_SCANS,
    .medium = HC_SHARED_MEMORY,
    .flags = HC_REPRODUCIBLE,
    .cost = chain_cost,
    .round = chain_round,
};
