/* The state of one checked call: every rank's memory, lanes and shared slots. */
#ifndef HC_TESTS_CHECKER_MODEL_H
#define HC_TESTS_CHECKER_MODEL_H

#include "tests/checker/checker.h"
#include "tests/checker/symbols.h"

enum {
    SEND_SPACE,
    RECEIVE_SPACE,
    SCRATCH_SPACES,
    STAGING_SPACES = SCRATCH_SPACES + HC_MAX_WINDOW,
    SPACES = STAGING_SPACES + HC_MAX_WINDOW,
    MOST_RINGS = 2 * HC_MAX_NODE_LEVELS,
};

/* Where the blocks of IN or OUT lie, one after another. */
struct view {
    int blocks, space;
    size_t base;
    size_t *counts, *starts; /* NULL if blocks are equal */
    bool read_only;
};

struct extent {
    int space;
    size_t at, bytes;
};

struct extents {
    struct extent *extent;
    size_t count, capacity;
};

/* What travels in a message. */
struct payload {
    struct spans data;
    size_t bytes, hops;
    uint64_t *heard; /* in a barrier: a bit for each rank known to have entered */
};

struct transfer {
    struct hc_step step;
    int peer; /* in the context */
    bool matched;
    struct extents reads, writes;
    struct payload payload;
};

struct lane {
    int rank, number;
    bool active, in_phase;
    size_t segment, hops;
    int phase, next_index;
    unsigned round;
    struct hc_shape shape;
    struct hc_step *steps;
    size_t step_count, step_capacity, next_step;
    struct transfer *transfers;
    size_t transfer_count, transfer_capacity, unmatched;
    struct spans fold;
    size_t fold_bytes, operands;
};

struct slot {
    bool used;
    size_t segment;
    int index, reader; /* as the step has them */
    struct payload payload;
};

struct ring {
    const struct hc_phase *phase; /* NULL if this rank has none on the ring */
    struct slot *slots;
    size_t segment; /* this rank is done with earlier segments, */
    int released;   /* and with this many indices of this one */
    bool *read_from;
    size_t fan_in;
};

struct link {
    int peer;
    size_t bytes_sent;
};

struct rank {
    struct hc_problem problem;
    struct hc_schedule schedule;
    struct hc_row rows[2];
    struct view view[2];
    bool staged;
    size_t input_source; /* what symbols call the first byte of IN */
    struct spans space[SPACES];
    size_t segments, begun, finished;
    struct lane lane[HC_MAX_WINDOW];
    struct ring ring[MOST_RINGS];
    uint64_t *heard;
    struct link *links;
    size_t link_count, link_capacity;
};

struct model {
    const struct checker_case *call;
    const struct checker_collective *kind;
    struct checker_result *result;
    int size;
    struct rank *rank;
    size_t (*node_bytes)[2]; /* per node: in, out */
    /* Working space. */
    struct hc_step *steps;
    struct extents from, to;
    struct spans data, piece;
};

/* Keeps the first fault. `lane` may be NULL. Returns false. */
[[gnu::format(printf, 3, 4)]] bool model_fail(struct model *model, const struct lane *lane,
                                              const char *format, ...);

static inline bool model_failed(const struct model *model)
{
    return model->result->verdict == CHECKER_FAILED;
}

static inline const struct hc_phase *lane_phase(const struct model *model, const struct lane *lane)
{
    return &model->rank[lane->rank].schedule.phase[lane->phase];
}

static inline size_t heard_words(const struct model *model)
{
    return model->call->collective == HIERCOLL_BARRIER ? hc_divide_up((size_t)model->size, 64) : 0;
}

/* semantics.c: what each collective begins with, and must end with. */
void semantics_pose(struct model *model, int rank);
void semantics_fill(struct model *model);
void semantics_verify(struct model *model);
size_t view_size(const struct model *model, const struct view *view, int block);
size_t view_start(const struct model *model, const struct view *view, int block);

/* memory.c: checked access. Data is a run of spans from 0. Each returns false after a fault. */
void memory_stage(struct model *model, const struct lane *lane);
bool memory_resolve(struct model *model, const struct lane *lane, struct hc_place place,
                    size_t bytes, struct extents *extents);
bool memory_may_write(struct model *model, const struct lane *lane, struct hc_place place,
                      const struct extents *extents);
bool memory_load(struct model *model, const struct lane *lane, const struct extents *extents,
                 struct spans *data);
void memory_store(struct model *model, const struct lane *lane, const struct extents *extents,
                  const struct spans *data);
/* left = left op right. */
bool memory_combine(struct model *model, const struct lane *lane, struct spans *left,
                    const struct spans *right);
bool extents_equal(const struct extents *a, const struct extents *b);
bool extents_overlap(const struct extents *a, const struct extents *b);

/* steps.c. A step returns false if it has to wait, or after a fault. */
bool step_run(struct model *model, struct lane *lane, const struct hc_step *step);
void step_finish_transfers(struct model *model, struct lane *lane);

#endif
