#include "algorithms/patterns/shared.h"

enum {
    SHORTEST_CHUNK = 16 << 10,
    LONGEST_CHUNK = 64 << 10,
    MUTUAL_ROUND = 256 << 10, /* what a core's own cache can spare for all ranks' chunks */
    HANDED_OVER = 512 << 10,
    CHUNK_OVERHEAD = 8 << 10, /* one more chunk costs as much as copying this many bytes */
    TYPICAL_BYTES = 4 << 10   /* stands in for a size that only some ranks know */
};

/* Where data flows one way, readers idle until the first chunk is written: that loss and the
 * chunks' overhead are least together when they are equal. Elsewhere everyone is busy writing,
 * or has the core to itself for a while. */
static size_t best_chunk(const struct hc_shape *shape, size_t bytes)
{
    /* A root that shares its core then takes each rank's block as it finds it, and need not wait
     * for the last rank's first chunk before it reads anyone's second. */
    unsigned inward = HC_GATHERS | HC_SERVES(HIERCOLL_REDUCE);
    if (shape->problem->machine->crowded && hc_among(shape->collective, inward) &&
        bytes <= 2 * HANDED_OVER)
        return HANDED_OVER;
    unsigned mutual = HC_SERVES(HIERCOLL_ALLREDUCE) | HC_ALLGATHERS | HC_ALLTOALLS;
    if (shape->problem->machine->crowded)
        return LONGEST_CHUNK;
    if (hc_among(shape->collective, mutual))
        return hc_max(LONGEST_CHUNK, MUTUAL_ROUND / (size_t)shape->size);
    size_t chunk = SHORTEST_CHUNK;
    while (chunk < LONGEST_CHUNK && 4 * chunk * chunk <= bytes * CHUNK_OVERHEAD)
        chunk *= 2;
    return chunk;
}

size_t hc_shared_chunk(const struct hc_shape *shape, size_t bytes, size_t indices)
{
    size_t chunk = shape->problem->machine->chunk;
    chunk = chunk ? chunk : best_chunk(shape, bytes);
    if (bytes <= chunk)
        return chunk;
    /* Two chunks' worth of numbers are left for the rounds that drain a pipeline. */
    size_t most_chunks = HC_INDEX_LIMIT / indices - 2;
    return hc_whole_units(hc_max(chunk, bytes / most_chunks + shape->unit), shape->unit);
}

size_t hc_shared_blocks_segment(const struct hc_shape *shape)
{
    return shape->size > 16 ? 2 << 20 : 32 << 20;
}

double hc_shared_cost(const struct hc_shape *shape, double hops, double messages, double copies)
{
    const struct hc_link *link = &shape->problem->machine->shared;
    double bytes = shape->bytes == HC_UNKNOWN_BYTES ? TYPICAL_BYTES : (double)shape->bytes;
    /* With ranks sharing cores, a hop means waiting for each of them to be scheduled. */
    double hop = link->latency * (shape->problem->machine->crowded ? 10 : 1);
    return hops * hop + messages * link->overhead + copies * bytes * link->per_byte;
}

struct hc_range hc_slice(const struct hc_shape *shape, struct hc_range whole, int owners, int rank)
{
    if (rank >= owners)
        return (struct hc_range){whole.offset + whole.bytes, 0};
    struct hc_range slice = hc_parts(whole.bytes, shape->unit, owners, rank, 1);
    slice.offset += whole.offset;
    return slice;
}

void hc_offer_slices(const struct hc_shape *shape, struct hc_range whole, int owners,
                     unsigned index, struct hc_round *round)
{
    struct hc_range mine = hc_slice(shape, whole, owners, shape->rank);
    size_t after = mine.offset + mine.bytes, end = whole.offset + whole.bytes;
    if (mine.offset > whole.offset)
        hc_publish(round, HC_EVERYONE, index, hc_at(shape->in, whole.offset),
                   mine.offset - whole.offset);
    if (end > after)
        hc_publish(round, HC_EVERYONE, index + 1, hc_at(shape->in, after), end - after);
}

void hc_slice_operands(const struct hc_shape *shape, struct hc_range whole, int owners,
                       unsigned index, struct hc_round *round)
{
    struct hc_range mine = hc_slice(shape, whole, owners, shape->rank);
    for (int peer = 0; peer < shape->rank; peer++) {
        struct hc_range theirs = hc_slice(shape, whole, owners, peer);
        hc_read_operand(round, peer, index + 1, mine.offset - theirs.offset - theirs.bytes,
                        mine.bytes);
    }
    hc_operand(round, hc_at(shape->in, mine.offset), mine.bytes);
    for (int peer = shape->rank + 1; peer < shape->size; peer++)
        hc_read_operand(round, peer, index, mine.offset - whole.offset, mine.bytes);
}

void hc_collect_slices(const struct hc_shape *shape, struct hc_range whole, int owners,
                       unsigned index, struct hc_round *round)
{
    for (int turn = 1; turn < shape->size; turn++) {
        int peer = (shape->rank + turn) % shape->size;
        struct hc_range slice = hc_slice(shape, whole, owners, peer);
        if (slice.bytes)
            hc_read(round, peer, index, 0, hc_at(shape->out, slice.offset), slice.bytes);
    }
}
