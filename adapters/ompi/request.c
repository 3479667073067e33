/* The component's requests: Open MPI's own kind, completed from hiercoll's callback. */
#include "ompi/component.h"

#include <ompi/mca/coll/base/coll_base_util.h>

typedef struct hc_request_t {
    ompi_coll_base_nbc_request_t super; /* Open MPI keeps its references to types and ops in it */
    hiercoll_request *collective;
    struct hc_request_t *next_spare;
    struct hc_operands operands;
} hc_request_t;

static hc_request_t *spares;

static void construct(hc_request_t *request)
{
    request->super.super.req_type = OMPI_REQUEST_COLL;
    request->operands = (struct hc_operands){};
}

static void destruct(hc_request_t *request) { hc_operands_free(&request->operands); }

static OBJ_CLASS_INSTANCE(hc_request_t, ompi_coll_base_nbc_request_t, construct, destruct);

static hc_request_t *take_request(void)
{
    hc_lock();
    hc_request_t *request = spares;
    if (request)
        spares = request->next_spare;
    hc_unlock();
    return request ? request : OBJ_NEW(hc_request_t);
}

static void give_back(hc_request_t *request)
{
    hc_lock();
    request->next_spare = spares;
    spares = request;
    hc_unlock();
}

static void on_complete(void *user, hiercoll_status status)
{
    ompi_request_t *request = user;
    request->req_status.MPI_ERROR = hc_error_code(status);
    ompi_request_complete(request, true);
}

static void activate(hc_request_t *request)
{
    ompi_request_t *base = &request->super.super;
    base->req_status = ompi_status_empty;
    base->req_state = OMPI_REQUEST_ACTIVE;
    base->req_complete = REQUEST_PENDING;
    hiercoll_on_complete(request->collective, on_complete, base);
}

static int start_requests(size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; i < count; i++) {
        hc_request_t *request = (hc_request_t *)requests[i];
        if (!requests[i]->req_persistent || !REQUEST_COMPLETE(requests[i]))
            return MPI_ERR_REQUEST;
        hiercoll_status status = hiercoll_restart(request->collective);
        if (status != HIERCOLL_OK)
            return hc_error_code(status);
        activate(request);
    }
    return OMPI_SUCCESS;
}

static int free_request(ompi_request_t **handle)
{
    hc_request_t *request = (hc_request_t *)*handle;
    ompi_communicator_t *comm = (*handle)->req_mpi_object.comm;
    if (!REQUEST_COMPLETE(*handle))
        return MPI_ERR_REQUEST;
    if (hc_process.runtime)
        hiercoll_request_free(request->collective);
    hc_operands_release(&request->operands);
    OMPI_REQUEST_FINI(*handle);
    give_back(request);
    OBJ_RELEASE(comm);
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

static int refuse_cancel(ompi_request_t *, int) { return MPI_ERR_REQUEST; }

int hc_component_begin(struct hc_comm *comm, const struct hc_mpi_call *call, enum hc_mode mode,
                       ompi_request_t **result)
{
    hc_request_t *request = take_request();
    if (HC_UNLIKELY(!request))
        return MPI_ERR_NO_MEM;
    int code = hc_begin(comm, call, mode, &request->operands, &request->collective);
    if (HC_UNLIKELY(code)) {
        give_back(request);
        return code;
    }
    ompi_request_t *base = *result = &request->super.super;
    OMPI_REQUEST_INIT(base, mode == HC_PERSISTENT);
    base->req_start = start_requests;
    base->req_free = free_request; /* Open MPI wraps this one, so it is set afresh each time */
    base->req_cancel = refuse_cancel;
    base->req_mpi_object.comm = comm->handle;
    OBJ_RETAIN(comm->handle);
    request->super.data.objs.objs[0] = request->super.data.objs.objs[1] = nullptr;
    if (mode == HC_NONBLOCKING)
        activate(request);
    return MPI_SUCCESS;
}

void hc_adapter_stop(void)
{
    while (spares) {
        hc_request_t *request = take_request();
        OBJ_RELEASE(request);
    }
}

/* Open MPI keeps no constructor arguments for the types of its own collectives. */
bool hc_adapter_can_decode(MPI_Datatype type)
{
    return ompi_datatype_is_predefined(type) || type->args;
}

bool hc_adapter_hold_type(MPI_Datatype type)
{
    OBJ_RETAIN(type);
    return true;
}

void hc_adapter_release_type(MPI_Datatype type) { OBJ_RELEASE(type); }

bool hc_adapter_hold_op(MPI_Op op)
{
    OBJ_RETAIN(op);
    return true;
}

void hc_adapter_release_op(MPI_Op op) { OBJ_RELEASE(op); }
