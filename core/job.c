#include "core/job.h"

#include "core/context.h"
#include "core/inline.h"
#include "core/log.h"

#include <stdckdint.h>

/* No buffer is larger, and a sum of such sizes over all ranks can't overflow. */
constexpr size_t LARGEST_BUFFER = (size_t)1 << 43;

/* Functions that check return what is wrong, or NULL. */
typedef const char *fault;

struct extent {
    size_t longest, total;
};

HC_INLINE fault measure(struct hc_job *job, const hiercoll_type *handle, size_t count,
                        size_t *bytes)
{
    if (!handle)
        return count ? "the type is NULL" : nullptr;
    const struct hiercoll_type *type = hc_type_resolve(handle);
    job->calls_host |= type->opaque;
    if (ckd_mul(bytes, count, type->size) || *bytes > LARGEST_BUFFER)
        return "the size is beyond the limit of 8 TiB";
    return nullptr;
}

HC_INLINE fault check_data(const void *data, const hiercoll_type *handle, size_t bytes)
{
    if (data == HIERCOLL_IN_PLACE)
        return "HIERCOLL_IN_PLACE is not allowed there";
    return !data && bytes && hc_type_is_predefined(handle) ? "a buffer is NULL" : nullptr;
}

HC_INLINE fault view_equal_blocks(struct hc_job *job, enum hc_role role, const void *data,
                                  const hiercoll_buffer *layout, int blocks, struct extent *extent)
{
    size_t bytes = 0;
    fault wrong = measure(job, layout->type, layout->count, &bytes);
    job->views[role] = (struct hc_view){.data = data,
                                        .type = hc_type_resolve(layout->type),
                                        .count = layout->count,
                                        .blocks = blocks};
    *extent = (struct extent){bytes, bytes * (size_t)blocks};
    return wrong ? wrong : check_data(data, layout->type, bytes);
}

HC_INLINE fault view_varying_blocks(struct hc_job *job, enum hc_role role, const void *data,
                                    const hiercoll_buffer *layout, int blocks,
                                    struct extent *extent)
{
    bool typed = job->key.collective == HIERCOLL_ALLTOALLW;
    bool placed = job->key.collective != HIERCOLL_REDUCE_SCATTER;
    *extent = (struct extent){0, 0};
    if (!layout->counts || (placed && !layout->displacements) || (typed && !layout->types))
        return "an array of counts, displacements or types is NULL";
    job->views[role] = (struct hc_view){.data = data,
                                        .type = typed ? nullptr : hc_type_resolve(layout->type),
                                        .blocks = blocks,
                                        .counts = layout->counts,
                                        .displacements = placed ? layout->displacements : nullptr,
                                        .types = typed ? layout->types : nullptr};
    for (int block = 0; block < blocks; block++) {
        size_t bytes = 0;
        const hiercoll_type *type = typed ? layout->types[block] : layout->type;
        fault wrong =
            layout->counts[block] ? measure(job, type, layout->counts[block], &bytes) : nullptr;
        if (!wrong)
            wrong = check_data(data, type, placed && layout->displacements[block] ? 0 : bytes);
        if (wrong)
            return wrong;
        extent->longest = hc_max(extent->longest, bytes);
        extent->total += bytes;
    }
    return nullptr;
}

HC_INLINE fault view_row(struct hc_job *job, hiercoll_collective collective, enum hc_role role,
                         const void *data, const hiercoll_buffer *layout, int size,
                         struct extent *extent)
{
    return hc_among(collective, HC_VARYING)
               ? view_varying_blocks(job, role, data, layout, size, extent)
               : view_equal_blocks(job, role, data, layout, size, extent);
}

HC_INLINE void set_sizes(struct hc_job *job, hiercoll_collective collective, struct extent extent)
{
    bool known = collective == HIERCOLL_ALLGATHERV || collective == HIERCOLL_REDUCE_SCATTER;
    job->longest = extent.longest;
    job->bytes = extent.total;
    job->key.bytes = hc_among(collective, HC_VARYING) && !known ? HC_UNKNOWN_BYTES : extent.longest;
    job->key.total = known ? extent.total : 0;
    job->empty = !job->key.bytes && collective != HIERCOLL_BARRIER;
}

HC_INLINE fault describe_reduction(struct hc_job *job, hiercoll_collective collective,
                                   const hiercoll_call *call, int rank, int size)
{
    bool scatters = hc_among(collective, HC_REDUCE_SCATTERS);
    bool has_result = collective == HIERCOLL_REDUCE ? rank == call->root
                                                    : collective != HIERCOLL_EXSCAN || rank > 0;
    if (!call->op || !call->receive.type)
        return "the op or the type is NULL";
    job->in_place = call->send.data == HIERCOLL_IN_PLACE;
    if (job->in_place && collective == HIERCOLL_REDUCE && !has_result)
        return "only the root may reduce in place";

    struct extent in, out;
    const void *input = job->in_place ? call->receive.data : call->send.data;
    fault wrong = view_row(job, collective, HC_IN, input, &call->receive, scatters ? size : 1, &in);
    if (wrong)
        return wrong;
    set_sizes(job, collective, in);
    if (!has_result)
        return nullptr;
    hiercoll_buffer result = {.count = call->receive.count, .type = call->receive.type};
    if (collective == HIERCOLL_REDUCE_SCATTER)
        result.count = call->receive.counts[rank];
    return view_equal_blocks(job, HC_OUT, call->receive.data, &result, 1, &out);
}

/* A gather, allgather or scatter: one side has a block per rank, the other only mine. */
HC_INLINE fault describe_one_and_all(struct hc_job *job, hiercoll_collective collective,
                                     const hiercoll_call *call, int rank, int size)
{
    bool scatter = hc_among(collective, HC_SCATTERS);
    const hiercoll_buffer *one = scatter ? &call->receive : &call->send;
    const hiercoll_buffer *all = scatter ? &call->send : &call->receive;
    enum hc_role one_role = scatter ? HC_OUT : HC_IN, all_role = scatter ? HC_IN : HC_OUT;
    struct extent mine, row;
    fault wrong;
    if (hc_among(collective, HC_ROOTED) && rank != call->root) {
        wrong = view_equal_blocks(job, one_role, one->data, one, 1, &mine);
        set_sizes(job, collective, mine);
        return wrong;
    }
    if ((wrong = view_row(job, collective, all_role, all->data, all, size, &row)))
        return wrong;
    set_sizes(job, collective, row);
    const struct hc_view *view = &job->views[all_role];
    job->in_place = one->data == HIERCOLL_IN_PLACE;
    if (job->in_place) {
        job->views[one_role] =
            (struct hc_view){.data = hc_view_origin(view, rank),
                             .type = view->type,
                             .count = view->counts ? view->counts[rank] : view->count,
                             .blocks = 1};
        return nullptr;
    }
    wrong = view_equal_blocks(job, one_role, one->data, one, 1, &mine);
    return wrong || mine.total == hc_view_bytes(view, rank) ? wrong
                                                            : "the send and receive sizes differ";
}

HC_INLINE fault describe_alltoall(struct hc_job *job, hiercoll_collective collective,
                                  const hiercoll_call *call, int rank, int size)
{
    job->key.in_place = job->in_place = call->send.data == HIERCOLL_IN_PLACE;
    const hiercoll_buffer *send = job->in_place ? &call->receive : &call->send;
    struct extent in, out;
    fault wrong = view_row(job, collective, HC_OUT, call->receive.data, &call->receive, size, &out);
    if (wrong || (wrong = view_row(job, collective, HC_IN, send->data, send, size, &in)))
        return wrong;
    set_sizes(job, collective, (struct extent){hc_max(in.longest, out.longest), in.total});
    if (hc_view_bytes(&job->views[HC_IN], rank) != hc_view_bytes(&job->views[HC_OUT], rank))
        return "the send and receive sizes differ";
    return nullptr;
}

HC_INLINE fault describe_buffers(struct hc_job *job, hiercoll_collective collective,
                                 const hiercoll_call *call, int rank, int size)
{
    bool rooted = hc_among(collective, HC_ROOTED);
    job->key = (struct hc_plan_key){
        .unit = 1, .root = rooted ? call->root : 0, .collective = collective, .commutative = true};
    job->views[HC_IN] = job->views[HC_OUT] = (struct hc_view){};
    job->in_place = job->calls_host = false;
    job->op = nullptr;
    if (rooted && (unsigned)call->root >= (unsigned)size)
        return "the root is not a rank of the context";
    if (hc_among(collective, HC_REDUCTIONS))
        return describe_reduction(job, collective, call, rank, size);
    if (hc_among(collective, HC_ALLTOALLS))
        return describe_alltoall(job, collective, call, rank, size);
    if (hc_among(collective, HC_GATHERS | HC_ALLGATHERS | HC_SCATTERS))
        return describe_one_and_all(job, collective, call, rank, size);
    struct extent extent = {0, 0};
    fault wrong = nullptr;
    if (collective == HIERCOLL_BCAST)
        wrong = view_equal_blocks(job, HC_OUT, call->receive.data, &call->receive, 1, &extent);
    set_sizes(job, collective, extent);
    return wrong;
}

/* Returns why the reduction is declined, or NULL. */
HC_INLINE fault bind_op(struct hc_job *job, const struct hc_kernels *kernels, const hiercoll_op *op)
{
    struct hc_reducer *reducer = &job->reducer;
    if (!hc_reducer_bind(reducer, kernels, op, job->views[HC_IN].type))
        return "the op has no meaning for the type";
    if (reducer->unit > HC_LARGEST_UNIT)
        return "one element is larger than 1 MiB";
    job->op = op;
    job->calls_host |= !hc_op_is_predefined(op);
    job->key.unit = (uint32_t)reducer->unit;
    job->key.commutative = reducer->commutative;
    if (reducer->widened) {
        job->key.widened = true;
        job->key.bytes *= 2;
        job->key.total *= 2;
        job->longest *= 2;
    }
    return nullptr;
}

[[gnu::cold]] static hiercoll_status refuse(const hiercoll_runtime *runtime,
                                            const struct hc_job *job, hiercoll_status status,
                                            fault reason)
{
    if (runtime->report)
        hc_report_refused(runtime->report, job->key.collective, job->mode, reason);
    if (status == HIERCOLL_ERR_ARGUMENT && !(runtime->flags & HIERCOLL_QUIET_ARGUMENTS))
        hc_log("%s: %s", hiercoll_collective_name(job->key.collective), reason);
    return status;
}

HC_INLINE hiercoll_status describe(struct hc_job *job, hiercoll_collective collective,
                                   const hiercoll_context *context, const hiercoll_call *call)
{
    fault wrong = describe_buffers(job, collective, call, context->rank, context->size);
    if (wrong)
        return refuse(context->runtime, job, HIERCOLL_ERR_ARGUMENT, wrong);
    if (hc_among(collective, HC_REDUCTIONS) && !job->empty &&
        (wrong = bind_op(job, context->runtime->kernels, call->op)))
        return refuse(context->runtime, job, HIERCOLL_NOT_SUPPORTED, wrong);
    struct hc_plan_key *key = &job->key;
    key->traits = (uint64_t)key->unit << 40 | (uint64_t)key->root << 8 | (unsigned)collective << 3 |
                  (unsigned)(key->commutative << 2 | key->widened << 1 | key->in_place);
    return HIERCOLL_OK;
}

/* With the collective a constant, the compiler keeps only that one's checks. */
#define SPECIALIZED(collective)                                                                    \
    case collective:                                                                               \
        return describe(job, collective, context, call)

hiercoll_status hc_job_describe(struct hc_job *job, const hiercoll_context *context,
                                const hiercoll_call *call, enum hc_mode mode)
{
    if (!context || !call || (unsigned)call->collective >= HIERCOLL_COLLECTIVE_COUNT)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "a collective needs a context and a valid call");
    job->mode = mode;
    job->on_behalf_of = call->collective;
    switch (call->collective) {
        SPECIALIZED(HIERCOLL_BARRIER);
        SPECIALIZED(HIERCOLL_BCAST);
        SPECIALIZED(HIERCOLL_REDUCE);
        SPECIALIZED(HIERCOLL_ALLREDUCE);
        SPECIALIZED(HIERCOLL_GATHER);
        SPECIALIZED(HIERCOLL_SCATTER);
        SPECIALIZED(HIERCOLL_ALLGATHER);
        SPECIALIZED(HIERCOLL_ALLTOALL);
        SPECIALIZED(HIERCOLL_GATHERV);
        SPECIALIZED(HIERCOLL_SCATTERV);
        SPECIALIZED(HIERCOLL_ALLGATHERV);
        SPECIALIZED(HIERCOLL_ALLTOALLV);
        SPECIALIZED(HIERCOLL_ALLTOALLW);
        SPECIALIZED(HIERCOLL_REDUCE_SCATTER);
        SPECIALIZED(HIERCOLL_REDUCE_SCATTER_BLOCK);
        SPECIALIZED(HIERCOLL_SCAN);
    default:
        return describe(job, HIERCOLL_EXSCAN, context, call);
    }
}

static void visit_types(const struct hc_job *job, void (*visit)(const hiercoll_type *))
{
    for (const struct hc_view *view = job->views; view <= &job->views[HC_OUT]; view++) {
        if (view->type && !hc_type_resolves_predefined(view->type))
            visit(view->type);
        for (int block = 0; view->types && block < view->blocks; block++)
            if (view->counts[block])
                visit(view->types[block]);
    }
}

void hc_job_retain(const struct hc_job *job)
{
    visit_types(job, hc_type_retain);
    if (!hc_op_is_predefined(job->op))
        hc_op_retain(job->op);
}

void hc_job_release(const struct hc_job *job)
{
    visit_types(job, hiercoll_type_free);
    if (!hc_op_is_predefined(job->op))
        hiercoll_op_free(job->op);
}
