/* A call, checked and put in the executor's terms. */
#ifndef HC_CORE_JOB_H
#define HC_CORE_JOB_H

#include "algorithms/algorithm.h"
#include "core/ops.h"
#include "core/report.h"

enum { HC_LARGEST_UNIT = 1 << 20 };

/* The collectives whose blocks may differ in size. */
#define HC_VARYING                                                                                 \
    (HC_SERVES(HIERCOLL_GATHERV) | HC_SERVES(HIERCOLL_SCATTERV) | HC_SERVES(HIERCOLL_ALLGATHERV) | \
     HC_SERVES(HIERCOLL_ALLTOALLV) | HC_SERVES(HIERCOLL_ALLTOALLW) |                               \
     HC_SERVES(HIERCOLL_REDUCE_SCATTER))

/* The user's memory behind IN or OUT. */
struct hc_view {
    const char *data;
    const struct hiercoll_type *type; /* NULL if there are `types`, or no blocks */
    size_t count;                     /* of each block, unless there are `counts` */
    int blocks;
    const size_t *counts;
    const ptrdiff_t *displacements; /* without them, blocks follow each other */
    const hiercoll_type *const *types;
};

/* Everything that a plan depends on: equal on all ranks. */
struct hc_plan_key {
    size_t bytes, total; /* as in hc_problem */
    uint32_t unit;
    int32_t root;
    uint8_t collective;
    bool commutative, widened, in_place;
    uint64_t traits; /* the fields from `unit` on, as one word to compare */
};

struct hc_job {
    struct hc_plan_key key;
    struct hc_view views[2]; /* by role */
    size_t longest;          /* of this rank's blocks, in bytes of the stream */
    size_t bytes;            /* in all of them, for the report */
    bool empty;              /* no rank has anything to move, so the call leaves no trace */
    bool in_place;
    bool calls_host;      /* a user's op or an opaque type */
    uint8_t mode;         /* enum hc_mode; HC_MODES for the library's own calls */
    uint8_t on_behalf_of; /* the collective to name in messages */
    const hiercoll_op *op;
    struct hc_reducer reducer;
};

/* Logs and reports a refusal. The job borrows the call's arrays, but not the call itself. */
hiercoll_status hc_job_describe(struct hc_job *job, const hiercoll_context *context,
                                const hiercoll_call *call, enum hc_mode mode);

/* Keep the job's types and op alive while it is pending. */
void hc_job_retain(const struct hc_job *job);
void hc_job_release(const struct hc_job *job);

static inline const struct hiercoll_type *hc_view_type(const struct hc_view *view, int block)
{
    return view->types ? hc_type_resolve(view->types[block]) : view->type;
}

/* In the user's type: half of what a widened stream has. */
static inline size_t hc_view_bytes(const struct hc_view *view, int block)
{
    size_t count = view->counts ? view->counts[block] : view->count;
    return count ? count * hc_view_type(view, block)->size : 0;
}

/* The origin of a block's first element. In integers, since `data` may be NULL. */
static inline char *hc_view_origin(const struct hc_view *view, int block)
{
    size_t before =
        view->displacements ? (size_t)view->displacements[block] : (size_t)block * view->count;
    for (int i = 0; view->counts && !view->displacements && i < block; i++)
        before += view->counts[i];
    return (char *)((uintptr_t)view->data +
                    before * (view->types ? 1 : (size_t)view->type->extent));
}

#endif
