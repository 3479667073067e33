/* Members split again and again into `radix` near-equal runs. Runs keep rank order, so any op may
 * fold along them, and any member count takes hc_depth(size, radix) splits.
 *
 *   depth 0   [0 1 2 3 4 5 6]        radix 3
 *   depth 1   [0 1 2][3 4][5 6]
 */
#ifndef HC_ALGORITHMS_PATTERNS_SPLITS_H
#define HC_ALGORITHMS_PATTERNS_SPLITS_H

#include "algorithms/patterns/network.h"

struct hc_members {
    int first, size;
};

/* My team at some depth, about to be split. */
struct hc_split {
    struct hc_members whole;
    int parts, mine;
};

static inline struct hc_members hc_split_part(struct hc_split split, int part)
{
    int each = split.whole.size / split.parts, longer = split.whole.size % split.parts;
    return (struct hc_members){split.whole.first + part * each + (part < longer ? part : longer),
                               each + (part < longer)};
}

/* The radix is the shape's parameter. */
static inline struct hc_split hc_split_at(const struct hc_shape *shape, int depth)
{
    struct hc_split split = {.whole = {0, shape->size}};
    for (;; split.whole = hc_split_part(split, split.mine)) {
        split.parts = split.whole.size < shape->parameter ? split.whole.size : shape->parameter;
        int each = split.whole.size / split.parts, longer = split.whole.size % split.parts;
        int offset = shape->rank - split.whole.first;
        split.mine = offset < longer * (each + 1) ? offset / (each + 1) : (offset - longer) / each;
        if (depth-- == 0)
            return split;
    }
}

/* In a rooted tree: the root if the team holds it, and otherwise its first member. */
static inline int hc_leader_of(struct hc_members team, int root)
{
    return root >= team.first && root < team.first + team.size ? root : team.first;
}

/* Each split costs a round, in which one member deals with all the other parts. */
static inline struct hc_work hc_split_work(const struct hc_shape *shape)
{
    struct hc_work work = {};
    for (int size = shape->size; size > 1; size = (size - 1) / shape->parameter + 1) {
        work.rounds++;
        work.messages += (size < shape->parameter ? size : shape->parameter) - 1;
    }
    work.bytes = work.messages * (double)shape->bytes;
    return work;
}

#endif
