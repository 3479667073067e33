#include "common/call.h"

/* Some hosts are built, or run, without checks. */
static bool host_checks_arguments(void)
{
    return !hc_process.runtime ||
           hc_host.Send("", -1, MPI_BYTE, MPI_PROC_NULL, 0, hc_process.channel) != MPI_SUCCESS;
}

int hc_translate_alias(const struct hc_comm *comm, hiercoll_call *call)
{
    bool receives = call->collective != HIERCOLL_REDUCE || call->root == comm->rank;
    if (!receives || !call->send.data || call->receive.count == 0)
        return MPI_SUCCESS;
    if (hc_family_refuses_alias(call->collective, call->receive.count) && host_checks_arguments())
        return HC_TO_HOST;
    call->send.data = HIERCOLL_IN_PLACE;
    return MPI_SUCCESS;
}

int hc_untranslated(const char *name, int code, const hiercoll_call *call)
{
    if (code != HC_TO_HOST)
        return code;
    return hc_decline(name, call->op ? "op not defined on this datatype" : HC_INVALID_REASON);
}

int hc_not_run(const char *name, hiercoll_status status)
{
    if (status == HIERCOLL_NOT_SUPPORTED)
        return HC_TO_HOST; /* hiercoll has reported why */
    if (status == HIERCOLL_ERR_ARGUMENT)
        return hc_decline(name, HC_INVALID_REASON);
    return hc_error_code(status);
}

/* Why a request could stall while its rank waits in a host without a progress hook, or NULL.
 * Polling would not do: MPI_Comm_split, MPI_Win_fence and their like have no nonblocking form. */
static const char *needs_host(const struct hc_comm *comm, const struct hc_mpi_call *from)
{
    if (from->reduces && !hc_map_find(&hc_predefined_ops, (uintptr_t)from->op))
        return "user op, and this MPI has no progress hook";
    if (hiercoll_context_uses_host(comm->context))
        return "host transport, and this MPI has no progress hook";
    return nullptr;
}

static int begin(struct hc_comm *comm, const struct hc_mpi_call *from, enum hc_mode mode,
                 struct hc_operands *operands, hiercoll_request **request)
{
    hiercoll_call call;
    int code = hc_translate((struct hc_translation){comm, from, operands, true}, &call);
    if (HC_UNLIKELY(code))
        return hc_untranslated(from->name, code, &call);
    if (HC_UNLIKELY(!comm->open) && (code = hc_comm_admit(comm, from->name, mode, &call)))
        return code;
    const char *reason = hc_process.unreachable ? needs_host(comm, from) : nullptr;
    if (HC_UNLIKELY(reason))
        return hc_decline(from->name, reason);

    hiercoll_status status = mode == HC_PERSISTENT ? hiercoll_prepare(comm->context, &call, request)
                                                   : hiercoll_start(comm->context, &call, request);
    hc_family_hook();
    return HC_UNLIKELY(status) ? hc_not_run(from->name, status) : MPI_SUCCESS;
}

int hc_begin(struct hc_comm *comm, const struct hc_mpi_call *from, enum hc_mode mode,
             struct hc_operands *operands, hiercoll_request **request)
{
    if (HC_UNLIKELY(comm->refusal))
        return hc_decline(from->name, comm->refusal);
    int code = begin(comm, from, mode, operands, request);
    if (HC_UNLIKELY(code))
        hc_operands_release(operands);
    return code;
}
