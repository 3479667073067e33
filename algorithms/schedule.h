/* A schedule is one rank's list of phases. The executor and the checker cut the call into segments
 * and take each through the phases in order, with up to `window` segments under way:
 *
 *   segment k    [node reduce][network reduce][network bcast][node bcast]
 *   segment k+1               [node reduce]   [network reduce][network bcast][node bcast]
 *
 * Segment k runs in lane k % window, after the lane's previous one. Lanes have their own scratch
 * and network tag. Segments pass through a shared-memory phase one at a time, in order. */
#ifndef HC_ALGORITHMS_SCHEDULE_H
#define HC_ALGORITHMS_SCHEDULE_H

#include "algorithms/algorithm.h"

enum { HC_MAX_PHASES = 3 * HC_MAX_LEVELS, HC_MAX_WINDOW = 8 };

/* How many rings of shared slots a context has. */
static inline int hc_ring_count(int node_levels) { return node_levels > 1 ? 2 * node_levels : 2; }

struct hc_phase {
    const struct hc_algorithm *algorithm; /* not a composed one */
    hiercoll_collective collective;       /* what it is asked to do */
    const struct hc_group *group;         /* part of the hierarchy */
    int root, parameter;
    int ring; /* in shared memory: equal on the group's members, and no other phase's */
    struct hc_place in, out;
    bool whole_row; /* it takes the segments of all blocks of IN, end to end, for a single block */
    /* The phase works on this part of a single block: the segment, cut `depth` times. */
    int depth;
    struct hc_cut {
        int parts, index;
    } cuts[HC_MAX_NODE_LEVELS];
};

struct hc_schedule {
    const struct hc_algorithm *algorithm;
    size_t segment;  /* bytes of each block, a multiple of the unit; equal on all ranks */
    int window;      /* equal on all ranks */
    bool node_major; /* block i of a row is that of rank node_order[i] */
    size_t carried;  /* scratch that lasts from phase to phase; the phases' own comes after it */
    size_t scratch;  /* all that one lane needs */
    int phases;
    struct hc_phase phase[HC_MAX_PHASES];
};

/* The whole problem as one phase on `group`: what a flat algorithm's cost and precondition see. */
struct hc_shape hc_problem_shape(const struct hc_problem *problem, const struct hc_group *group);

/* Fills in the schedule of an algorithm that serves the problem. */
void hc_schedule_build(const struct hc_problem *problem, const struct hc_algorithm *algorithm,
                       struct hc_schedule *schedule);

/* The shape of a phase on a segment. `rows` are the call's, or NULL if blocks are equal. */
struct hc_shape hc_schedule_shape(const struct hc_problem *problem,
                                  const struct hc_schedule *schedule, int phase, size_t segment,
                                  const struct hc_row rows[2]);

/* This rank runs as many segments as its longest block needs, and at least one. With
 * HC_UNKNOWN_BYTES that differs between ranks, so a segment may then involve only ranks that have a
 * block in it, but for the first. */
static inline size_t hc_schedule_segments(const struct hc_schedule *schedule, size_t longest)
{
    return longest <= schedule->segment ? 1 : hc_divide_up(longest, schedule->segment);
}

#endif
