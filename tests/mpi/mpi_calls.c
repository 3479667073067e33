/* Errors are left to MPI's default handler, which ends the job. */
#include "tests/mpi/mpi_backend.h"
#include "tests/support/watch.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#if defined OPEN_MPI && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define PERSISTENT_NAME(Name, suffix) MPIX_##Name##_init
#else
#define PERSISTENT_NAME(Name, suffix) MPI_##Name##_init##suffix
#endif

/* ---- Groups ---- */

static struct mpi_group describe(MPI_Comm comm)
{
    struct mpi_group self = {.group.has_messages = true, .comm = comm};
    int level, everyone;
    MPI_Comm_rank(comm, &self.group.rank);
    MPI_Comm_size(comm, &self.group.size);
    MPI_Comm_size(MPI_COMM_WORLD, &everyone);
    MPI_Query_thread(&level);
    self.group.has_threads = level == MPI_THREAD_MULTIPLE;
#ifndef OPEN_MPI
    self.group.is_slow = everyone > sysconf(_SC_NPROCESSORS_ONLN);
    self.group.host_lacks_hook = MPICH_NUMVERSION < 40300000 && !self.group.has_threads;
#endif
    return self;
}

struct mpi_group mpi_world(void) { return describe(MPI_COMM_WORLD); }

static struct group *new_group(MPI_Comm comm)
{
    struct mpi_group *self = test_allocate(1, sizeof *self);
    *self = describe(comm);
    return &self->group;
}

struct group *group_split(struct group *parent, int color, int key)
{
    MPI_Comm comm;
    MPI_Comm_split(comm_of(parent), color, key, &comm);
    return new_group(comm);
}

struct group *group_dup(struct group *parent)
{
    MPI_Comm comm;
    MPI_Comm_dup(comm_of(parent), &comm);
    return new_group(comm);
}

void group_free(struct group *group)
{
    MPI_Comm_free(&((struct mpi_group *)group)->comm);
    free(group);
}

/* ---- Calls ---- */

/* The arrays hold ints, or MPI_Count and MPI_Aint for a large-count call. */
struct arguments {
    void *data, *counts, *displacements;
    MPI_Count count;
    MPI_Datatype type, *types;
};

struct request {
    MPI_Request handle;
    unsigned spelling;
    bool persistent;
    struct arguments send, receive;
};

static void *convert_array(const void *from, int ranks, bool large)
{
    static_assert(sizeof(MPI_Count) == sizeof(ptrdiff_t) && sizeof(MPI_Aint) == sizeof(size_t), "");
    if (!from)
        return nullptr;
    void *to = test_allocate((size_t)ranks, sizeof(MPI_Count));
    for (int i = 0; i < ranks; i++) {
        ptrdiff_t value = ((const ptrdiff_t *)from)[i];
        REQUIRE(large || value <= INT_MAX);
        if (large)
            ((MPI_Count *)to)[i] = value;
        else
            ((int *)to)[i] = (int)value;
    }
    return to;
}

static struct arguments convert(const hiercoll_buffer *buffer, int ranks, bool large)
{
    struct arguments arguments = {
        .data = buffer->data == HIERCOLL_IN_PLACE ? MPI_IN_PLACE : (void *)buffer->data,
        .counts = convert_array(buffer->counts, ranks, large),
        .displacements = convert_array(buffer->displacements, ranks, large),
        .count = (MPI_Count)buffer->count,
        .type = buffer->type ? buffer->type->handle : MPI_DATATYPE_NULL};
    REQUIRE(large || buffer->count <= INT_MAX);
    if (buffer->types) {
        arguments.types = test_allocate((size_t)ranks, sizeof(MPI_Datatype));
        for (int i = 0; i < ranks; i++)
            arguments.types[i] = buffer->types[i]->handle;
    }
    return arguments;
}

static void release(struct request *request)
{
    const struct arguments *sides[] = {&request->send, &request->receive};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        free(sides[i]->counts);
        free(sides[i]->displacements);
        free(sides[i]->types);
    }
    free(request);
}

#define IN_MODE(Name, name, suffix, ...)                                                           \
    (mode == BLOCKING ? MPI_##Name##suffix(__VA_ARGS__)                                            \
     : mode == NONBLOCKING                                                                         \
         ? MPI_I##name##suffix(__VA_ARGS__, &request->handle)                                      \
         : PERSISTENT_NAME(Name, suffix)(__VA_ARGS__, MPI_INFO_NULL, &request->handle))
#if MPI_VERSION >= 4
#define CALL(Name, name, ...)                                                                      \
    (large ? IN_MODE(Name, name, _c, __VA_ARGS__, comm) : IN_MODE(Name, name, , __VA_ARGS__, comm))
#else
#define CALL(Name, name, ...) ((void)large, IN_MODE(Name, name, , __VA_ARGS__, comm))
#endif
#define ONE(side) (side).data, (side).count, (side).type
#define VARIED(side) (side).data, (side).counts, (side).displacements, (side).type
#define TYPED(side) (side).data, (side).counts, (side).displacements, (side).types

// NOLINTBEGIN(bugprone-narrowing-conversions): convert() has checked that the counts fit
static int dispatch(const hiercoll_call *call, enum mode mode, bool large, MPI_Comm comm,
                    struct request *request)
{
    struct arguments in = request->send, out = request->receive;
    MPI_Op op = call->op ? call->op->handle : MPI_OP_NULL;
    switch (call->collective) {
    case HIERCOLL_BCAST:
        return CALL(Bcast, bcast, ONE(out), call->root);
    case HIERCOLL_REDUCE:
        return CALL(Reduce, reduce, in.data, ONE(out), op, call->root);
    case HIERCOLL_ALLREDUCE:
        return CALL(Allreduce, allreduce, in.data, ONE(out), op);
    case HIERCOLL_GATHER:
        return CALL(Gather, gather, ONE(in), ONE(out), call->root);
    case HIERCOLL_GATHERV:
        return CALL(Gatherv, gatherv, ONE(in), VARIED(out), call->root);
    case HIERCOLL_SCATTER:
        return CALL(Scatter, scatter, ONE(in), ONE(out), call->root);
    case HIERCOLL_SCATTERV:
        return CALL(Scatterv, scatterv, VARIED(in), ONE(out), call->root);
    case HIERCOLL_ALLGATHER:
        return CALL(Allgather, allgather, ONE(in), ONE(out));
    case HIERCOLL_ALLGATHERV:
        return CALL(Allgatherv, allgatherv, ONE(in), VARIED(out));
    case HIERCOLL_ALLTOALL:
        return CALL(Alltoall, alltoall, ONE(in), ONE(out));
    case HIERCOLL_ALLTOALLV:
        return CALL(Alltoallv, alltoallv, VARIED(in), VARIED(out));
    case HIERCOLL_ALLTOALLW:
        return CALL(Alltoallw, alltoallw, TYPED(in), TYPED(out));
    case HIERCOLL_REDUCE_SCATTER:
        return CALL(Reduce_scatter, reduce_scatter, in.data, out.data, out.counts, out.type, op);
    case HIERCOLL_REDUCE_SCATTER_BLOCK:
        return CALL(Reduce_scatter_block, reduce_scatter_block, in.data, ONE(out), op);
    case HIERCOLL_SCAN:
        return CALL(Scan, scan, in.data, ONE(out), op);
    case HIERCOLL_EXSCAN:
        return CALL(Exscan, exscan, in.data, ONE(out), op);
    default:
        return IN_MODE(Barrier, barrier, , comm);
    }
}
// NOLINTEND(bugprone-narrowing-conversions)

static bool needs_large_counts(const hiercoll_buffer *buffer, int ranks)
{
    for (int i = 0; buffer->counts && i < ranks; i++)
        if (buffer->counts[i] > INT_MAX ||
            (buffer->displacements && buffer->displacements[i] > INT_MAX))
            return true;
    return buffer->count > INT_MAX;
}

struct request *call_make(struct group *group, const hiercoll_call *call, enum mode mode,
                          unsigned spelling)
{
    bool large = backend.has_large_counts &&
                 (spelling % 4 == 1 || needs_large_counts(&call->send, group->size) ||
                  needs_large_counts(&call->receive, group->size));
    struct request *request = test_allocate(1, sizeof *request);
    *request = (struct request){MPI_REQUEST_NULL, spelling / 4, mode == PERSISTENT,
                                convert(&call->send, group->size, large),
                                convert(&call->receive, group->size, large)};
    REQUIRE(dispatch(call, mode, large, comm_of(group), request) == MPI_SUCCESS);
    if (mode != BLOCKING)
        return request;
    release(request);
    return nullptr;
}

void request_restart(struct request *request)
{
    if (request->spelling % 3)
        MPI_Start(&request->handle);
    else
        MPI_Startall(1, &request->handle);
}

bool request_test(struct request *request)
{
    int done = 0, index;
    MPI_Status status;
    unsigned form = request->spelling % 5;
    if (form == 1 && request->persistent) /* MPICH's Testall fails on those that it runs itself */
        form = 0;
    if (form == 0)
        MPI_Test(&request->handle, &done, MPI_STATUS_IGNORE);
    else if (form == 1)
        MPI_Testall(1, &request->handle, &done, &status);
    else if (form == 2)
        MPI_Testany(1, &request->handle, &index, &done, &status);
    else if (form == 3)
        MPI_Testsome(1, &request->handle, &done, &index, &status);
    else
        MPI_Request_get_status(request->handle, &done, &status);
    return done != 0;
}

void request_wait(struct request *request)
{
    int done, index;
    MPI_Status status;
    unsigned form = request->spelling % 4;
    if (form == 0)
        MPI_Wait(&request->handle, MPI_STATUS_IGNORE);
    else if (form == 1)
        MPI_Waitall(1, &request->handle, &status);
    else if (form == 2)
        MPI_Waitany(1, &request->handle, &index, &status);
    else
        MPI_Waitsome(1, &request->handle, &done, &index, &status);
}

void request_free(struct request *request)
{
    if (request->handle != MPI_REQUEST_NULL)
        MPI_Request_free(&request->handle);
    release(request);
}

/* ---- Messages ---- */

struct message {
    MPI_Request handle;
};

struct message *message_send(struct group *group, int to, const void *data, size_t bytes)
{
    struct message *message = test_allocate(1, sizeof *message);
    MPI_Issend(data, (int)bytes, MPI_BYTE, to, 0, comm_of(group), &message->handle);
    return message;
}

struct message *message_receive(struct group *group, int from, void *data, size_t bytes)
{
    struct message *message = test_allocate(1, sizeof *message);
    MPI_Irecv(data, (int)bytes, MPI_BYTE, from, MPI_ANY_TAG, comm_of(group), &message->handle);
    return message;
}

void message_wait(struct message *message)
{
    MPI_Wait(&message->handle, MPI_STATUS_IGNORE);
    free(message);
}

void message_receive_blocking(struct group *group, int from, void *data, size_t bytes)
{
    MPI_Recv(data, (int)bytes, MPI_BYTE, from, MPI_ANY_TAG, comm_of(group), MPI_STATUS_IGNORE);
}
