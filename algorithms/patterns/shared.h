/* The shared-memory algorithms, and what they have in common. Each is flat: a rank may read every
 * other member of its group, so on a large node they run as phases on the hierarchy's levels.
 * All of them fold operands from the left, in member order. */
#ifndef HC_ALGORITHMS_PATTERNS_SHARED_H
#define HC_ALGORITHMS_PATTERNS_SHARED_H

#include "algorithms/algorithm.h"

extern const struct hc_algorithm hc_shared_barrier; /* barrier */
extern const struct hc_algorithm hc_shared_bcast;   /* bcast; with no bytes, the root's signal */
extern const struct hc_algorithm hc_shared_direct;  /* allreduce, reduce, scan, exscan */
extern const struct hc_algorithm hc_shared_slices;  /* allreduce, reduce */
extern const struct hc_algorithm hc_shared_chain;   /* scan, exscan */
extern const struct hc_algorithm hc_shared_blocks;  /* gather(v), allgather(v) */
extern const struct hc_algorithm hc_shared_deal;    /* scatter(v) */
extern const struct hc_algorithm hc_shared_pairs;   /* scatter(v), alltoall(v, w) */
extern const struct hc_algorithm hc_shared_row;     /* scatter, alltoall, reduce_scatter(_block) */

enum { HC_MOST_DEALT_UNEVENLY = 16 }; /* members of a scatterv by hc_shared_deal */

static inline bool hc_can_deal(hiercoll_collective collective, int members)
{
    return collective == HIERCOLL_SCATTER || members <= HC_MOST_DEALT_UNEVENLY;
}

/* Phases only. Members 0 to parameter - 1 each own a part of the block, as hc_parts cuts it.
 * The first leaves each owner its part of the result in OUT; the second copies those to everyone.
 * They move the whole segment at once, so keep it to a few hundred KiB. */
extern const struct hc_algorithm hc_shared_reduce_to_owners;
extern const struct hc_algorithm hc_shared_spread_from_owners;

/* Bytes per message for a block of `bytes`, in a stream with `indices` numbers for each chunk. */
size_t hc_shared_chunk(const struct hc_shape *shape, size_t bytes, size_t indices);

/* Short enough for a rank to number its messages to all the others without making chunks longer. */
size_t hc_shared_blocks_segment(const struct hc_shape *shape);

/* Chunk `number` of `total` bytes. Empty past the end, and for a number that wrapped below 0. */
static inline struct hc_range hc_chunk_of(size_t total, size_t chunk, unsigned number)
{
    return (struct hc_range){number * chunk, hc_clip(total, number * chunk, chunk)};
}

/* Chunk `number` of a block of the call's IN or OUT, whose writer and readers all know its size. */
static inline struct hc_range hc_block_chunk(const struct hc_shape *shape, enum hc_role role,
                                             int block, size_t indices, unsigned number)
{
    size_t bytes = hc_block_bytes(shape, role, block);
    return hc_chunk_of(bytes, hc_shared_chunk(shape, bytes, indices), number);
}

/* Ends a round in which a stream's message `index` was the last one due, and says whether the
 * stream goes on. `before` is the step count at which the round began. */
static inline bool hc_shared_continue(struct hc_round *round, size_t before, unsigned number,
                                      unsigned index)
{
    if (number > 0 && round->count == before)
        return false;
    if (number > 0)
        hc_release(round, index);
    return true;
}

/* `hops` dependent cache-line trips, `messages` polled, and `copies` of the shape's block. */
double hc_shared_cost(const struct hc_shape *shape, double hops, double messages, double copies);

/* A slice is one owner's part of `whole`, a range of the block. */
struct hc_range hc_slice(const struct hc_shape *shape, struct hc_range whole, int owners, int rank);
/* Publishes the other owners' slices of IN, as messages `index` and `index` + 1. */
void hc_offer_slices(const struct hc_shape *shape, struct hc_range whole, int owners,
                     unsigned index, struct hc_round *round);
/* Names everyone's contribution to my slice as operands. */
void hc_slice_operands(const struct hc_shape *shape, struct hc_range whole, int owners,
                       unsigned index, struct hc_round *round);
/* Reads the other owners' slices, each its owner's message `index`, into OUT. */
void hc_collect_slices(const struct hc_shape *shape, struct hc_range whole, int owners,
                       unsigned index, struct hc_round *round);

#endif
