/* Runs a context's current call: segments, lanes, scratch, packing, tags and errors. Blocking,
 * nonblocking and persistent calls all come through hc_executor_begin and hc_executor_advance. */
#ifndef HC_CORE_EXECUTOR_H
#define HC_CORE_EXECUTOR_H

#include "core/routine.h"

/* Memory that only some calls need. */
struct hc_workspace {
    size_t bytes;
    alignas(64) char memory[];
};

struct hc_executor {
    const struct hc_job *job; /* NULL between calls */
    const struct hc_plan *plan;
    hiercoll_status status;
    unsigned patience;
    bool moved;  /* a step has been completed since this was last cleared */
    bool simple; /* one lane replays a recorded plan, with nothing to do before or after */
    const void **operands;
    struct hc_lane *lanes;
    int lane_count;

    struct hc_lane first_lane;
    size_t segments, finished_segments;
    size_t passed[HC_MAX_PHASES]; /* segments that have left each shared-memory phase */
    struct hc_row rows[2];
    struct hc_workspace *workspace;
    uint64_t began;                     /* only with a report */
    uint64_t stalled_since, next_probe; /* see hc_watch */
    struct hc_plan_cache plans;
    struct hc_routines routines;
};

/* The job must stay in place until it is finished. A failure shows in the next advance. */
void hc_executor_begin(hiercoll_context *context, const struct hc_job *job);
/* Does what can be done now; a blocked step looks `patience` more times. True once the call has
 * ended, with its result in `status`. */
bool hc_executor_advance(hiercoll_context *context, unsigned patience);
/* Begins a call that has a routine, and advances it. */
bool hc_executor_repeat(hiercoll_context *context, struct hc_routine *routine,
                        const hiercoll_call *call, unsigned patience);
void hc_executor_release(hiercoll_context *context);

/* For a call that could not move: checks for a time-out and for failed or dead peers. */
hiercoll_status hc_watch(hiercoll_context *context);
/* For a call that is queued behind its context's exchange: checks for a time-out. */
hiercoll_status hc_watch_exchange(hiercoll_context *context, hiercoll_collective collective);

/* ---- Between the executor's own files ---- */

/* executor_memory.c: any range, however the user's memory is laid out. */
char *hc_lane_address(const struct hc_executor *executor, const struct hc_lane *lane,
                      struct hc_place place, size_t bytes);
hiercoll_status hc_lane_load(const struct hc_executor *executor, const struct hc_lane *lane,
                             char *to, struct hc_place from, size_t bytes);
/* The same into memory of the library's own, with that copier for what is plain. */
hiercoll_status hc_lane_load_with(hc_copier copy, const struct hc_executor *executor,
                                  const struct hc_lane *lane, char *to, struct hc_place from,
                                  size_t bytes);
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
