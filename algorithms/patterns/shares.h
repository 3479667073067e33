/* A member's share is the part of IN whose reduction it computes: its block in a reduce-scatter,
 * the blocks of its node in a node-major one, and otherwise a slice of the one block. */
#ifndef HC_ALGORITHMS_PATTERNS_SHARES_H
#define HC_ALGORITHMS_PATTERNS_SHARES_H

#include "algorithms/patterns/network.h"

/* Of members [first, end), one after another. */
size_t hc_share_bytes(const struct hc_shape *shape, int first, int end);
/* Where a member's share lies in `whole`, which is laid out like IN. */
struct hc_place hc_share_place(const struct hc_shape *shape, struct hc_place whole, int member);
/* The most that `count` shares in a row can hold. It needs no rows. */
size_t hc_share_limit(const struct hc_shape *shape, int count);
/* The same for the cost model, which knows the total of uneven blocks. */
double hc_share_volume(const struct hc_shape *shape, int count);

/* Circulant graphs (Träff): the member count is halved, rounding up, until it is 1. After
 * `halvings` of them, member r holds the partial results of shares r to r + this - 1. */
static inline int hc_circulant_skip(int size, int halvings) { return ((size - 1) >> halvings) + 1; }

/* `count` shares from `first` on, round the ring, are up to two runs of members. */
struct hc_runs {
    int first[2], end[2];
};

static inline struct hc_runs hc_runs_from(int first, int count, int size)
{
    int end = count < size - first ? first + count : size;
    return (struct hc_runs){{first, 0}, {end, count - (end - first)}};
}

/* From each member's own share in OUT to all of them, in hc_depth(size, 2) rounds. */
bool hc_spread_shares(const struct hc_shape *shape, unsigned number, struct hc_round *round);
/* Of that, or of the reduce-scatter that mirrors it. */
struct hc_work hc_circulant_work(const struct hc_shape *shape);

/* Folding in member order. Member m's operand is in slot (m - rank) mod size of the scratch, but
 * for my own, whose slot holds the running result. */
struct hc_fold {
    int members; /* the first so many */
    struct hc_place own, to;
    size_t bytes;
};

enum { HC_FOLD_BATCH = 48 };

static inline unsigned hc_fold_rounds(int members)
{
    return (unsigned)hc_divide_up((size_t)members, HC_FOLD_BATCH);
}

bool hc_fold_round(const struct hc_shape *shape, struct hc_fold fold, unsigned number,
                   struct hc_round *round);
/* For folding whole blocks. */
size_t hc_fold_segment(const struct hc_shape *shape);
size_t hc_fold_scratch(const struct hc_shape *shape);

/* Linear patterns meet the other members in turns 1 to size - 1, a batch a round. */
struct hc_turns {
    int first, end;
};

static inline unsigned hc_turn_rounds(int size)
{
    return (unsigned)hc_divide_up((size_t)size - 1, HC_MOST_RADIX);
}

static inline struct hc_turns hc_turns_of(int size, unsigned number)
{
    int first = 1 + (int)number * HC_MOST_RADIX;
    return (struct hc_turns){first, size - first < HC_MOST_RADIX ? size : first + HC_MOST_RADIX};
}

#endif
