/* For hosts without a progress hook: while a collective is pending, the common blocking calls
 * poll, so that it advances at full speed and can use the host. */
#include "shim/requests.h"

static int shim_Send(HC_SEND_PARAMETERS, MPI_Comm comm)
{
    if (!hc_shim_must_poll())
        return hc_host.Send(HC_SEND_ARGUMENTS, comm);
    MPI_Request request;
    int code = PMPI_Isend(HC_SEND_ARGUMENTS, comm, &request);
    return code ? code : hc_shim_wait_host(&request, MPI_STATUS_IGNORE);
}

static int shim_Ssend(HC_SEND_PARAMETERS, MPI_Comm comm)
{
    if (!hc_shim_must_poll())
        return hc_host.Ssend(HC_SEND_ARGUMENTS, comm);
    MPI_Request request;
    int code = PMPI_Issend(HC_SEND_ARGUMENTS, comm, &request);
    return code ? code : hc_shim_wait_host(&request, MPI_STATUS_IGNORE);
}

static int shim_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    hc_shim_must_poll();
    return hc_host.Iprobe(source, tag, comm, flag, status);
}

static int shim_Improbe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                        MPI_Status *status)
{
    hc_shim_must_poll();
    return hc_host.Improbe(source, tag, comm, flag, message, status);
}

/* Returns once a message is there or the host can be left to wait for it. */
static int await_message(int source, int tag, MPI_Comm comm)
{
    int code = MPI_SUCCESS, found = 0;
    for (unsigned polls = 0; !code && !found && hc_shim_must_poll(); hc_shim_pause(&polls))
        code = hc_host.Iprobe(source, tag, comm, &found, MPI_STATUS_IGNORE);
    return code;
}

static int shim_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    int code = await_message(source, tag, comm);
    return code ? code : hc_host.Probe(source, tag, comm, status);
}

static int shim_Mprobe(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    int code = await_message(source, tag, comm);
    return code ? code : hc_host.Mprobe(source, tag, comm, message, status);
}

/* MPICH raises a failed wait on MPI_COMM_WORLD, but a failed receive on its own communicator. So we
 * wait for the message and let the host receive it. */
static int shim_Recv(HC_RECEIVE_PARAMETERS, MPI_Comm comm, MPI_Status *status)
{
    int code = await_message(source, wanted, comm);
    return code ? code : hc_host.Recv(HC_RECEIVE_ARGUMENTS, comm, status);
}

static int shim_Sendrecv(HC_SEND_PARAMETERS, HC_RECEIVE_PARAMETERS, MPI_Comm comm,
                         MPI_Status *status)
{
    if (!hc_shim_must_poll())
        return hc_host.Sendrecv(HC_SEND_ARGUMENTS, HC_RECEIVE_ARGUMENTS, comm, status);
    MPI_Request request;
    int code = PMPI_Isend(HC_SEND_ARGUMENTS, comm, &request);
    if (code)
        return code;
    code = shim_Recv(HC_RECEIVE_ARGUMENTS, comm, status);
    int send_code = hc_shim_wait_host(&request, MPI_STATUS_IGNORE);
    return code ? code : send_code;
}

void hc_point_to_point_attach(hc_intercept *intercept) { HC_POINT_TO_POINT_FUNCTIONS(HC_INTERCEPT) }
