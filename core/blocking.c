/* Blocking calls. On a context with an empty queue they need no request and no lock. */
#include "core/progress.h"
#include "core/request.h"

void hc_report_empty(const hiercoll_context *context, const struct hc_job *job)
{
    if (context->runtime->report)
        hc_report_taken(context->runtime->report, job->key.collective, job->mode, "empty", 0, 0);
}

[[gnu::noinline]] static void wait_for_executor(hiercoll_context *context)
{
    hiercoll_runtime *runtime = context->runtime;
    const struct hc_waiter fresh = hc_waiter_for(context->executor.job);
    struct hc_waiter waiter = fresh;
    atomic_store_explicit(&context->blocking, true, memory_order_relaxed);
    do {
        bool others = atomic_load_explicit(&runtime->pending, memory_order_relaxed);
        if ((others && hc_progress(runtime, 0)) | context->executor.moved)
            waiter = fresh;
        else
            hc_wait_turn(runtime, &waiter);
    } while (!hc_executor_advance(context, hc_patience(runtime)));
}

HC_INLINE hiercoll_status see_through(hiercoll_context *context, bool ended)
{
    if (!HC_LIKELY(ended))
        wait_for_executor(context);
    hiercoll_status status = context->executor.status;
    atomic_store_explicit(&context->blocking, false, memory_order_release);
    return status;
}

[[gnu::noinline]] static hiercoll_status run(hiercoll_context *context, const hiercoll_call *call,
                                             enum hc_mode mode)
{
    struct hc_job job;
    hiercoll_status status = hc_job_describe(&job, context, call, mode);
    if (status)
        return status;
    if (job.empty) {
        hc_report_empty(context, &job);
        return HIERCOLL_OK;
    }
    if (!hc_context_is_idle(context))
        return hc_request_run(context, &job);
    hc_executor_begin(context, &job);
    hc_routine_learn(context, call);
    return see_through(context, hc_executor_advance(context, hc_patience(context->runtime)));
}

hiercoll_status hiercoll_run(hiercoll_context *context, const hiercoll_call *call)
{
    struct hc_routine *routine =
        HC_LIKELY(context && call && hc_context_is_idle(context))
            ? hc_routine_find(&context->executor.routines, call, HC_BLOCKING)
            : nullptr;
    if (!HC_LIKELY(routine))
        return run(context, call, HC_BLOCKING);
    return see_through(context,
                       hc_executor_repeat(context, routine, call, hc_patience(context->runtime)));
}

static hiercoll_call plain_call(hiercoll_collective collective, const void *send, void *receive,
                                size_t count, const hiercoll_type *type, const hiercoll_op *op,
                                int root)
{
    return (hiercoll_call){.collective = collective,
                           .root = root,
                           .op = op,
                           .send = {.data = send, .count = count, .type = type},
                           .receive = {.data = receive, .count = count, .type = type}};
}

hiercoll_status hc_run_internally(hiercoll_context *context, hiercoll_collective collective,
                                  const void *send, void *receive, size_t bytes)
{
    hiercoll_call call =
        plain_call(collective, send, receive, bytes, HIERCOLL_UINT8, HIERCOLL_MAX, 0);
    return run(context, &call, HC_MODES);
}

static hiercoll_status run_plain(hiercoll_context *context, hiercoll_collective collective,
                                 const void *send, void *receive, size_t count,
                                 const hiercoll_type *type, const hiercoll_op *op, int root)
{
    hiercoll_call call = plain_call(collective, send, receive, count, type, op, root);
    return hiercoll_run(context, &call);
}

hiercoll_status hiercoll_barrier(hiercoll_context *context)
{
    return run_plain(context, HIERCOLL_BARRIER, nullptr, nullptr, 0, nullptr, nullptr, 0);
}

hiercoll_status hiercoll_bcast(hiercoll_context *context, void *data, size_t count,
                               const hiercoll_type *type, int root)
{
    return run_plain(context, HIERCOLL_BCAST, nullptr, data, count, type, nullptr, root);
}

hiercoll_status hiercoll_reduce(hiercoll_context *context, const void *send, void *receive,
                                size_t count, const hiercoll_type *type, const hiercoll_op *op,
                                int root)
{
    return run_plain(context, HIERCOLL_REDUCE, send, receive, count, type, op, root);
}

hiercoll_status hiercoll_allreduce(hiercoll_context *context, const void *send, void *receive,
                                   size_t count, const hiercoll_type *type, const hiercoll_op *op)
{
    return run_plain(context, HIERCOLL_ALLREDUCE, send, receive, count, type, op, 0);
}

hiercoll_status hiercoll_gather(hiercoll_context *context, const void *send, void *receive,
                                size_t count, const hiercoll_type *type, int root)
{
    return run_plain(context, HIERCOLL_GATHER, send, receive, count, type, nullptr, root);
}

hiercoll_status hiercoll_scatter(hiercoll_context *context, const void *send, void *receive,
                                 size_t count, const hiercoll_type *type, int root)
{
    return run_plain(context, HIERCOLL_SCATTER, send, receive, count, type, nullptr, root);
}

hiercoll_status hiercoll_allgather(hiercoll_context *context, const void *send, void *receive,
                                   size_t count, const hiercoll_type *type)
{
    return run_plain(context, HIERCOLL_ALLGATHER, send, receive, count, type, nullptr, 0);
}

hiercoll_status hiercoll_alltoall(hiercoll_context *context, const void *send, void *receive,
                                  size_t count, const hiercoll_type *type)
{
    return run_plain(context, HIERCOLL_ALLTOALL, send, receive, count, type, nullptr, 0);
}
