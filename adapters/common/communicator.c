#include "common/communicator.h"

#include <stdckdint.h>
#include <stdlib.h>

#include "common/channel.h"
#include "common/provided.h"

enum {
    /* Many communicators live for a call or two, which would not repay a set-up. */
    CALLS_BEFORE_SETUP = 2,
    BYTES_WORTH_SETUP = 64 << 10,
};

static LIST_HEAD(, hc_comm) with_context = LIST_HEAD_INITIALIZER(with_context);

static void keep_context(struct hc_comm *comm, hiercoll_context *context)
{
    comm->context = context;
    hc_lock();
    LIST_INSERT_HEAD(&with_context, comm, link);
    hc_unlock();
}

static void drop_context(struct hc_comm *comm)
{
    hc_lock();
    LIST_REMOVE(comm, link);
    hc_unlock();
    comm->context = nullptr;
    comm->open = false;
}

void hc_comm_init(struct hc_comm *comm, MPI_Comm handle)
{
    int inter;
    comm->handle = handle;
    PMPI_Comm_test_inter(handle, &inter);
    PMPI_Comm_rank(handle, &comm->rank);
    PMPI_Comm_size(handle, &comm->size);
    comm->refusal = inter ? "intercommunicator" : nullptr;
    if (handle == MPI_COMM_WORLD) {
        keep_context(comm, hiercoll_runtime_world(hc_process.runtime));
        comm->open = true;
    }
}

void hc_comm_release(struct hc_comm *comm)
{
    hiercoll_context *context = comm->context;
    if (context) {
        drop_context(comm);
        if (comm->handle != MPI_COMM_WORLD)
            hiercoll_context_destroy(context);
    }
    hc_operands_free(&comm->operands);
}

void hc_comms_close(void)
{
    while (!LIST_EMPTY(&with_context))
        drop_context(LIST_FIRST(&with_context));
}

static size_t add_bytes(size_t total, size_t count, const hiercoll_type *type)
{
    size_t bytes;
    bool overflow =
        ckd_mul(&bytes, count, hiercoll_type_size(type)) || ckd_add(&total, total, bytes);
    return overflow ? SIZE_MAX : total;
}

/* A size that is the same on all ranks; 1 where they share none. */
static size_t agreed_bytes(const struct hc_comm *comm, const hiercoll_call *call)
{
    const hiercoll_buffer *side = &call->receive;
    size_t total = 0;
    switch (call->collective) {
    case HIERCOLL_BARRIER:
    case HIERCOLL_GATHERV:
    case HIERCOLL_SCATTERV:
    case HIERCOLL_ALLTOALLV:
    case HIERCOLL_ALLTOALLW:
        return 1;
    case HIERCOLL_ALLGATHERV:
    case HIERCOLL_REDUCE_SCATTER:
        for (int rank = 0; rank < comm->size; rank++)
            total = add_bytes(total, side->counts[rank], side->type);
        return total;
    case HIERCOLL_GATHER:
        side = call->root == comm->rank ? &call->receive : &call->send;
        break;
    case HIERCOLL_SCATTER:
        side = call->root == comm->rank ? &call->send : &call->receive;
        break;
    default:
        break;
    }
    return add_bytes(0, side->count, side->type);
}

/* A call that may wait uses the blocking allgather. In Open MPI a nonblocking one would take a tag
 * whose turn a pending MPI_Comm_idup makes uncertain. */
static int exchange_now(void *comm, const void *mine, void *all, size_t bytes, void **pending)
{
    *pending = nullptr;
    return hc_adapter_allgather(comm, mine, all, (int)bytes, nullptr);
}

static int exchange_later(void *self, const void *mine, void *all, size_t bytes, void **pending)
{
    struct hc_comm *comm = self;
    MPI_Request request;
    int code = hc_adapter_allgather(comm, mine, all, (int)bytes, &request);
    if (code)
        return code;
    *pending = hc_channel_adopt(request, comm->handle);
    return *pending ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

/* Fills the first half of `ranks`. If a member is missing from our world, we are missing from its
 * world, so all members get the same answer. */
static bool find_world_ranks(const struct hc_comm *comm, int *ranks)
{
    MPI_Group group, world;
    int *members = ranks + comm->size;
    for (int rank = 0; rank < comm->size; rank++)
        members[rank] = rank;
    PMPI_Comm_group(comm->handle, &group);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    bool inside = PMPI_Group_translate_ranks(group, comm->size, members, world, ranks) == 0;
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    for (int rank = 0; rank < comm->size; rank++)
        inside = inside && ranks[rank] != MPI_UNDEFINED;
    return inside;
}

/* Gives `comm` a context or a refusal, unless it fails. */
static int set_up(struct hc_comm *comm, bool may_wait)
{
    int *ranks = calloc(2 * (size_t)comm->size, sizeof *ranks);
    if (!ranks)
        return MPI_ERR_NO_MEM;
    hiercoll_status status = HIERCOLL_OK;
    if (find_world_ranks(comm, ranks)) {
        hiercoll_context_options options = {
            .struct_size = sizeof options,
            .size = comm->size,
            .ranks = ranks,
            .exchange = {may_wait ? exchange_now : exchange_later, comm},
        };
        hiercoll_context *context;
        status = hiercoll_context_create(hc_process.runtime, &options, &context);
        if (!may_wait)
            hc_family_hook();
        if (status == HIERCOLL_OK)
            keep_context(comm, context);
    } else {
        comm->refusal = "communicator reaches outside MPI_COMM_WORLD";
    }
    free(ranks);
    return hc_error_code(status);
}

int hc_comm_admit(struct hc_comm *comm, const char *name, enum hc_mode mode,
                  const hiercoll_call *call)
{
    if (!hc_process.runtime)
        return HC_TO_HOST;
    size_t bytes = agreed_bytes(comm, call);
    if (bytes == 0) /* must not count: Open MPI shows it to a component on some ranks only */
        return hc_decline(name, "no data");
    if (!comm->context) {
        if (mode != HC_PERSISTENT && bytes < BYTES_WORTH_SETUP &&
            comm->calls++ < CALLS_BEFORE_SETUP)
            return hc_decline(name, "new communicator");
        int code = set_up(comm, mode != HC_NONBLOCKING);
        if (code || comm->refusal)
            return code ? code : hc_decline(name, comm->refusal);
    }
    comm->open = true;
    hiercoll_progress(hc_process.runtime); /* notices a finished exchange */
    return MPI_SUCCESS;
}
