/* Runs a context's current call: segments, lanes, scratch, packing, tags and errors. Blocking,
 * nonblocking and persistent calls all come through hc_executor_begin and hc_executor_advance. */
#ifndef HC_CORE_EXECUTOR_H
#define HC_CORE_EXECUTOR_H

#include "core/plan.h"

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
    struct hc_fragment fragments[HC_FRAGMENTS_IN_FLIGHT];
};

enum hc_lane_state { HC_LANE_BETWEEN_PHASES, HC_LANE_IN_PHASE, HC_LANE_DONE };

/* Takes one segment after another through the phases. */
struct hc_lane {
    const struct hc_step *next, *end;
    struct hc_direct direct[HC_ROLES];
    const struct hc_phase *phase;
    size_t segment, skip;
    size_t transfer_count;
    struct hc_transfer *transfers;
    char *stage[2]; /* by role: the lane's own copy of the segment, if it needs one */
    int number, phase_number;
    enum hc_lane_state state;
    unsigned round;
    struct hc_step *steps;
    struct hc_shape shape;
};

/* Memory that only some calls need. */
struct hc_workspace {
    size_t bytes;
    _Alignas(64) char memory[];
};

struct hc_executor {
    const struct hc_job *job; /* NULL between calls */
    const struct hc_plan *plan;
    hiercoll_status status;
    unsigned patience;
    bool moved;  /* a step has been completed since this was last cleared */
    bool simple; /* one lane replays a recorded plan, with nothing to do before or after */
    const void **operands;
    struct hc_lane first_lane;

    struct hc_lane *lanes;
    int lane_count;
    size_t segments, finished_segments;
    size_t passed[HC_MAX_PHASES]; /* segments that have left each shared-memory phase */
    struct hc_row rows[2];
    struct hc_workspace *workspace;
    uint64_t began;                     /* only with a report */
    uint64_t stalled_since, next_probe; /* see hc_watch */
    struct hc_plan_cache plans;
};

/* The job must stay in place until it is finished. A failure shows in the next advance. */
void hc_executor_begin(hiercoll_context *context, const struct hc_job *job);
/* Does what can be done now; a blocked step looks `patience` more times. True once the call has
 * ended, with its result in `status`. */
bool hc_executor_advance(hiercoll_context *context, unsigned patience);
/* Both at once, which is a little faster. */
bool hc_executor_run(hiercoll_context *context, const struct hc_job *job, unsigned patience);
void hc_executor_release(struct hc_executor *executor);

/* For a call that could not move: checks for a time-out and for failed or dead peers. */
hiercoll_status hc_watch(hiercoll_context *context);
/* For a call that is queued behind its context's exchange: checks for a time-out. */
hiercoll_status hc_watch_exchange(hiercoll_context *context, hiercoll_collective collective);

/* ---- Between the executor's own files ---- */

/* NULL if the range is not one run of plain memory that is known in advance. */
static inline char *hc_lane_direct(const struct hc_lane *lane, const struct hc_place *place,
                                   size_t bytes)
{
    const struct hc_direct *direct = &lane->direct[place->role];
    size_t offset = (size_t)place->block * direct->stride + place->offset;
    return offset + bytes <= direct->limit ? direct->base + offset : NULL;
}

/* executor_memory.c: any range, however the user's memory is laid out. */
char *hc_lane_address(const struct hc_executor *executor, const struct hc_lane *lane,
                      struct hc_place place, size_t bytes);
hiercoll_status hc_lane_load(const struct hc_executor *executor, const struct hc_lane *lane,
                             char *to, struct hc_place from, size_t bytes);
hiercoll_status hc_lane_store(const struct hc_executor *executor, const struct hc_lane *lane,
                              struct hc_place to, const char *from, size_t bytes);
hiercoll_status hc_lane_copy(const struct hc_executor *executor, const struct hc_lane *lane,
                             struct hc_place to, struct hc_place from, size_t bytes);

/* executor->operands has `count` addresses, NULL where the operand is at sources[i].from instead.
 * The result goes to `memory`, or to `place` if that is NULL. */
hiercoll_status hc_lane_fold(const struct hc_executor *executor, const struct hc_lane *lane,
                             const struct hc_step *sources, size_t count, char *memory,
                             struct hc_place place, size_t bytes);

/* Fills the lane's copy of IN, or empties its copy of OUT. */
hiercoll_status hc_lane_restage(const hiercoll_context *context, const struct hc_lane *lane,
                                enum hc_role role);

/* executor_network.c. A failure is left in the executor's status. */
void hc_transfer_begin(hiercoll_context *context, struct hc_lane *lane, const struct hc_step *step);
bool hc_transfers_finish(hiercoll_context *context, struct hc_lane *lane);
/* The buffers of cancelled transfers stay until they are released: MPI can't cancel a send. */
void hc_transfers_cancel(hiercoll_context *context, const struct hc_lane *lane);
void hc_transfers_release(const struct hc_lane *lane);

#endif
