/* Everyone publishes its input, and whoever wants a result folds the inputs that it needs straight
 * out of shared memory. One trip, but p - 1 inputs to read. Folding runs one chunk behind.
 *
 *   rank 0  a --+--> a+b+c       scan:  a
 *   rank 1  b --+--> a+b+c              a+b
 *   rank 2  c --+--> a+b+c              a+b+c
 */
#include "algorithms/patterns/shared.h"

static bool direct_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    size_t before = round->count, chunk = hc_shared_chunk(shape, shape->bytes, 1);
    int reader = shape->collective == HIERCOLL_REDUCE ? shape->root : HC_EVERYONE;
    bool unread = hc_among(shape->collective, HC_SCANS) ? shape->rank == shape->size - 1
                                                        : shape->rank == reader;
    struct hc_range next = hc_chunk_of(shape->bytes, chunk, number);
    if (next.bytes && !unread)
        hc_publish(round, reader, number, hc_at(shape->in, next.offset), next.bytes);

    struct hc_range due = hc_chunk_of(shape->bytes, chunk, number - 1);
    int inputs = hc_inputs_needed(shape);
    if (due.bytes && inputs) {
        for (int peer = 0; peer < inputs; peer++)
            if (peer == shape->rank)
                hc_operand(round, hc_at(shape->in, due.offset), due.bytes);
            else
                hc_read_operand(round, peer, number - 1, 0, due.bytes);
        hc_reduce(round, hc_at(shape->out, due.offset), due.bytes);
    }
    return hc_shared_continue(round, before, number, number - 1);
}

static double direct_cost(const struct hc_shape *shape)
{
    double copies = shape->size;
    /* In a reduce the copying in overlaps the root's work. And where ranks share cores, work that
     * one does alone takes at most half as long as the same work done by each. */
    if (shape->collective == HIERCOLL_REDUCE)
        copies = (copies - 1) / (shape->problem->machine->crowded ? 2 : 1);
    return hc_shared_cost(shape, 1, shape->size - 1, copies);
}

const struct hc_algorithm hc_shared_direct = {
    .name = "shared_direct",
    .serves = HC_SERVES(HIERCOLL_ALLREDUCE) | HC_SERVES(HIERCOLL_REDUCE) | HC_SCANS,
    .medium = HC_SHARED_MEMORY,
    .flags = HC_REPRODUCIBLE,
    .cost = direct_cost,
    .round = direct_round,
};
