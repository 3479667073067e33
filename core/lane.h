/* What the executor keeps of a segment that is under way. */
#ifndef HC_CORE_LANE_H
#define HC_CORE_LANE_H

#include "algorithms/schedule.h"

/* Stream offsets below `limit` are plain memory: base + block * stride + offset. */
struct hc_direct {
    char *base;
    size_t stride, limit;
};

struct hc_fragment {
    void *pending;
    char *bounce; /* if the data is not moved straight to or from its place */
    size_t bytes;
};

enum { HC_FRAGMENTS_IN_FLIGHT = 8 };

/* A network step that has begun. */
struct hc_transfer {
    const struct hc_step *step;
    const struct hc_transfer *after; /* the same way between the same ranks, so it goes first */
    size_t fragment_bytes, posted_bytes, finished_bytes;
    size_t posted, finished; /* fragments */
    bool bounces;            /* so fewer of them may be in flight */
    struct hc_fragment fragments[HC_FRAGMENTS_IN_FLIGHT];
};

enum hc_lane_state { HC_LANE_BETWEEN_PHASES, HC_LANE_IN_PHASE, HC_LANE_DONE };

/* Takes one segment after another through the phases. */
struct hc_lane {
    const struct hc_step *next, *end;
    struct hc_direct direct[HC_ROLES];
    const struct hc_phase *phase;
    size_t segment, skip;
    bool listens; /* as in its plan */
    size_t transfer_count;
    struct hc_transfer *transfers;
    char *stage[2]; /* by role: the lane's own copy of the segment, if it needs one */
    int number, phase_number;
    enum hc_lane_state state;
    unsigned round, passes;
    struct hc_step *steps;
    struct hc_shape shape;
};

/* NULL if the range is not one run of plain memory that is known in advance. */
static inline char *hc_lane_direct(const struct hc_lane *lane, const struct hc_place *place,
                                   size_t bytes)
{
    const struct hc_direct *direct = &lane->direct[place->role];
    size_t offset = (size_t)place->block * direct->stride + place->offset;
    return offset + bytes <= direct->limit ? direct->base + offset : nullptr;
}

enum { HC_CARVED_ALIGNMENT = 64 };

/* Sets aside `bytes` of an allocation that has `used` so far, and returns their offset. */
static inline size_t hc_carve(size_t *used, size_t bytes)
{
    size_t offset = *used;
    *used += hc_divide_up(bytes, HC_CARVED_ALIGNMENT) * HC_CARVED_ALIGNMENT;
    return offset;
}

#endif
