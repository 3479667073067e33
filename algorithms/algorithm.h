/* What an algorithm is: a pure function from a shape and a round number to steps, or a composition
 * of such functions over the hierarchy. Neither does I/O, allocates or fails. */
#ifndef HC_ALGORITHMS_ALGORITHM_H
#define HC_ALGORITHMS_ALGORITHM_H

#include "algorithms/hierarchy.h"
#include "algorithms/steps.h"
#include "hiercoll.h"

/* The cost model, in nanoseconds and bytes. Never timed at run time: the same job must choose the
 * same algorithms, and so get the same bits, each time it runs. */
struct hc_link {
    double latency, overhead, per_byte; /* per round, per message, per byte */
};

/* Facts that all ranks agreed on at set-up. */
struct hc_machine {
    struct hc_link shared, network;
    size_t chunk;   /* the most bytes per block in one shared message; 0 lets algorithms choose */
    size_t segment; /* of a pipeline; 0 lets algorithms choose */
    bool crowded;   /* on some node ranks outnumber cores */
    bool reproducible;
    bool has_network; /* false only on one node */
    enum { HC_NO_MULTICAST, HC_MULTICAST_BY_RULE, HC_MULTICAST_PREFERRED } multicast;
};

/* A network this slow to answer is taken for sockets. There a send of up to HC_EAGER_BYTES returns
 * at once, and a longer one first waits for word from its receiver. */
static inline bool hc_over_sockets(const struct hc_machine *machine)
{
    return machine->network.latency >= 5000;
}

enum { HC_EAGER_BYTES = 63 << 10 };

/* The blocks of IN and OUT, with p ranks and in packed bytes:
 *
 *   bcast                   OUT only, on the root too, which must not write it
 *   reduce, allreduce, scan, exscan   one block each; no OUT where MPI has none
 *   gather(v), allgather(v) IN has 1, OUT has p
 *   scatter(v)              IN has p, OUT has 1
 *   alltoall(v, w)          p each
 *   reduce_scatter(_block)  IN has p, OUT has 1
 *
 * In place, the missing side is the same memory as its block of the other. For the alltoalls and
 * reduce-scatters the executor stages each segment instead, unless HC_SAFE_IN_PLACE says not to. */
struct hc_problem {
    hiercoll_collective collective;
    int root;
    /* Of every block; of the largest in allgatherv and reduce_scatter. HC_UNKNOWN_BYTES in the
     * other v-collectives, where ranks know only their own share. */
    size_t bytes;
    size_t total; /* of all blocks, in allgatherv and reduce_scatter; else 0 */
    size_t unit;  /* reductions are cut only at multiples of this; otherwise 1 */
    bool commutative;
    bool in_place; /* set in the alltoalls only, where it is so on all ranks or on none */
    const struct hc_hierarchy *hierarchy;
    const struct hc_machine *machine;
};

constexpr size_t HC_UNKNOWN_BYTES = SIZE_MAX;

/* The sizes of a row of blocks that differ, as this rank knows them: counts[i] * scale. `counts`
 * is NULL if every block has the shape's `bytes`. The one-block side of a v-collective is a row of
 * one count, and is never reordered. */
struct hc_row {
    const size_t *counts;
    size_t scale;
    const int *order; /* if set, block i is entry order[i] */
};

/* One phase on one segment: bytes [skip, skip + bytes) of every block. */
struct hc_shape {
    hiercoll_collective collective;
    int rank, size, root; /* within the phase's group */
    int parameter;        /* the algorithm's own: a radix, a number of owners */
    size_t skip, bytes; /* where blocks differ, `bytes` is their upper bound, equal on all ranks */
    size_t unit;
    bool node_major; /* as in the schedule */
    struct hc_place in, out, scratch;
    struct hc_row rows[2]; /* by role */
    const struct hc_problem *problem;
};

static inline size_t hc_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t hc_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t hc_divide_up(size_t a, size_t b) { return a / b + (a % b != 0); }

/* Rounds down, but to no less than one unit. */
static inline size_t hc_whole_units(size_t bytes, size_t unit)
{
    return unit == 1 ? hc_max(bytes, 1) : hc_max(bytes / unit, 1) * unit;
}

/* What is left of `total` bytes after `skip`, up to `most`. */
static inline size_t hc_clip(size_t total, size_t skip, size_t most)
{
    return total > skip ? hc_min(total - skip, most) : 0;
}

/* The bytes that fall in this segment, of a block counted from the phase's `in` or `out`. */
static inline size_t hc_block_bytes(const struct hc_shape *shape, enum hc_role role, int block)
{
    const struct hc_row *row = &shape->rows[role];
    if (!row->counts)
        return shape->bytes;
    block += role == HC_IN ? shape->in.block : shape->out.block;
    return hc_clip(row->counts[row->order ? row->order[block] : block] * row->scale, shape->skip,
                   shape->bytes);
}

/* The same for blocks [first, end). */
static inline size_t hc_blocks_bytes(const struct hc_shape *shape, enum hc_role role, int first,
                                     int end)
{
    if (!shape->rows[role].counts)
        return (size_t)(end - first) * shape->bytes;
    size_t bytes = 0;
    for (int block = first; block < end; block++)
        bytes += hc_block_bytes(shape, role, block);
    return bytes;
}

/* A reduction's result on this rank is the fold of the first so many ranks' inputs. */
static inline int hc_inputs_needed(const struct hc_shape *shape)
{
    switch (shape->collective) {
    case HIERCOLL_SCAN:
        return shape->rank + 1;
    case HIERCOLL_EXSCAN:
        return shape->rank;
    case HIERCOLL_REDUCE:
        return shape->rank == shape->root ? shape->size : 0;
    default:
        return shape->size;
    }
}

static inline struct hc_place hc_block(struct hc_place place, int block)
{
    place.block += block;
    return place;
}

struct hc_range {
    size_t offset, bytes;
};

/* Parts [first, first + count) of `bytes` cut into `parts` near-equal runs of whole units. */
static inline struct hc_range hc_parts(size_t bytes, size_t unit, int parts, int first, int count)
{
    size_t units = bytes / unit, each = units / (size_t)parts, longer = units % (size_t)parts;
    size_t from = (size_t)first, to = from + (size_t)count;
    size_t begin = from * each + hc_min(from, longer), end = to * each + hc_min(to, longer);
    return (struct hc_range){begin * unit, (end - begin) * unit};
}

enum hc_medium { HC_SHARED_MEMORY, HC_NETWORK, HC_COMPOSED };

enum {
    HC_NEEDS_COMMUTATIVE = 1 << 0,
    HC_REPRODUCIBLE = 1 << 1, /* where the machine asks, folds from the left in rank order */
    HC_SAFE_IN_PLACE = 1 << 2,
    HC_NEEDS_MULTICAST = 1 << 8,
    HC_EAGER = 1 << 9, /* each round would lose much of its time to a rendezvous */
};

#define HC_SERVES(collective) (1U << (collective))

#define HC_GATHERS (HC_SERVES(HIERCOLL_GATHER) | HC_SERVES(HIERCOLL_GATHERV))
#define HC_SCATTERS (HC_SERVES(HIERCOLL_SCATTER) | HC_SERVES(HIERCOLL_SCATTERV))
#define HC_ALLGATHERS (HC_SERVES(HIERCOLL_ALLGATHER) | HC_SERVES(HIERCOLL_ALLGATHERV))
#define HC_ALLTOALLS                                                                               \
    (HC_SERVES(HIERCOLL_ALLTOALL) | HC_SERVES(HIERCOLL_ALLTOALLV) | HC_SERVES(HIERCOLL_ALLTOALLW))
#define HC_REDUCE_SCATTERS                                                                         \
    (HC_SERVES(HIERCOLL_REDUCE_SCATTER) | HC_SERVES(HIERCOLL_REDUCE_SCATTER_BLOCK))
#define HC_SCANS (HC_SERVES(HIERCOLL_SCAN) | HC_SERVES(HIERCOLL_EXSCAN))
#define HC_ROOTED                                                                                  \
    (HC_SERVES(HIERCOLL_BCAST) | HC_SERVES(HIERCOLL_REDUCE) | HC_GATHERS | HC_SCATTERS)
#define HC_REDUCTIONS                                                                              \
    (HC_SERVES(HIERCOLL_REDUCE) | HC_SERVES(HIERCOLL_ALLREDUCE) | HC_REDUCE_SCATTERS | HC_SCANS)

static inline bool hc_among(hiercoll_collective collective, unsigned collectives)
{
    return HC_SERVES(collective) & collectives;
}

static inline bool hc_block_per_rank(hiercoll_collective collective, enum hc_role role)
{
    return hc_among(collective, role == HC_IN ? HC_SCATTERS | HC_ALLTOALLS | HC_REDUCE_SCATTERS
                                              : HC_GATHERS | HC_ALLGATHERS | HC_ALLTOALLS);
}

struct hc_schedule;

/* cost, applies, segment and parameter see a shape with no rows, and must not read its rank: every
 * rank has to come to the same answer. */
struct hc_algorithm {
    const char *name;
    unsigned serves; /* HC_SERVES bits; 0 for one that is only ever a phase of another */
    enum hc_medium medium;
    unsigned flags;
    int window; /* optional: segments under way when it runs by itself */
    bool (*applies)(const struct hc_shape *shape); /* optional further precondition */
    double (*cost)(const struct hc_shape *shape);
    size_t (*segment)(const struct hc_shape *shape); /* optional: the most bytes per segment */
    int (*parameter)(const struct hc_shape *shape);  /* optional: its default */
    size_t (*scratch)(const struct hc_shape *shape); /* optional; no more for a shorter segment */
    /* Adds the steps of one round, which may be none. False if the last round has passed. */
    bool (*round)(const struct hc_shape *shape, unsigned number, struct hc_round *round);
    /* HC_COMPOSED has this in place of segment, parameter, scratch and round. */
    void (*compose)(const struct hc_problem *problem, struct hc_schedule *schedule);
};

#endif
