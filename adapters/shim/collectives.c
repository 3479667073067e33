/* The shim's collectives: offer the call to hiercoll, or else pass it to the host. */
#include "common/call.h"
#include "shim/requests.h"

#if MPI_VERSION >= 4 && !defined(OPEN_MPI)
#define OWN_COLLECTIVES(F) HC_COLLECTIVES(F) HC_LARGE_COLLECTIVES(F)
#define NEIGHBOR_COLLECTIVES(F) HC_NEIGHBOR_COLLECTIVES(F) HC_LARGE_NEIGHBOR_COLLECTIVES(F)
#else
#define OWN_COLLECTIVES(F) HC_COLLECTIVES(F)
#define NEIGHBOR_COLLECTIVES(F) HC_NEIGHBOR_COLLECTIVES(F)
#endif

HC_INLINE int offer(MPI_Comm handle, const struct hc_mpi_call *call)
{
    struct hc_comm *comm = hc_shim_comm(handle);
    return HC_UNLIKELY(!comm) ? MPI_ERR_NO_MEM : hc_run(comm, call);
}

static int offer_request(MPI_Comm handle, const struct hc_mpi_call *call, enum hc_mode mode,
                         MPI_Request *token)
{
    if (HC_UNLIKELY(!token || !hc_process.runtime))
        return hc_decline(call->name, HC_INVALID_REASON);
    struct hc_comm *comm = hc_shim_comm(handle);
    struct hc_request *request = comm ? hc_request_take() : nullptr;
    if (HC_UNLIKELY(!request))
        return MPI_ERR_NO_MEM;
    int code = hc_begin(comm, call, mode, &request->operands, &request->collective);
    if (HC_UNLIKELY(code)) {
        request->collective = nullptr;
        hc_request_give_back(request);
        return code;
    }
    request->comm = handle;
    request->persistent = mode == HC_PERSISTENT;
    request->active = !request->persistent;
    *token = request->token;
    return MPI_SUCCESS;
}

#define OFFER_BLOCKING(call) offer(comm, call)
#define OFFER_NONBLOCKING(call) offer_request(comm, call, HC_NONBLOCKING, request)
#define OFFER_PERSISTENT(call) offer_request(comm, call, HC_PERSISTENT, request)

#define ENTRY(Name, MODE, SHAPE, C, D, attempt)                                                    \
    static int (*host_##Name)(HC_PARAMETERS(MODE, SHAPE, C, D));                                   \
    static int shim_##Name(HC_PARAMETERS(MODE, SHAPE, C, D))                                       \
    {                                                                                              \
        int code = attempt;                                                                        \
        if (!HC_UNLIKELY(code))                                                                    \
            return MPI_SUCCESS;                                                                    \
        return code == HC_TO_HOST ? host_##Name(HC_ARGUMENTS(MODE, SHAPE))                         \
                                  : hc_shim_raise(comm, code);                                     \
    }
#define OWN_ENTRY(Name, name, MODE, ID, SHAPE, C, D)                                               \
    ENTRY(Name, MODE, SHAPE, C, D, OFFER_##MODE(HC_DESCRIBE(name, ID, SHAPE, C)))
#define NEIGHBOR_ENTRY(Name, name, MODE, ID, SHAPE, C, D)                                          \
    ENTRY(Name, MODE, SHAPE, C, D, hc_decline(#name, HC_NEIGHBOR_REASON))

OWN_COLLECTIVES(OWN_ENTRY)
NEIGHBOR_COLLECTIVES(NEIGHBOR_ENTRY)

void hc_collectives_attach(hc_intercept *intercept)
{
#define CLAIM(Name, ...)                                                                           \
    if ((host_##Name = hc_host_function(#Name)))                                                   \
        intercept(#Name, shim_##Name);
    OWN_COLLECTIVES(CLAIM)
    NEIGHBOR_COLLECTIVES(CLAIM)
}

int hc_adapter_allgather(struct hc_comm *comm, const void *mine, void *all, int bytes,
                         MPI_Request *request)
{
    if (request)
        return host_Iallgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm->handle, request);
    return host_Allgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm->handle);
}
