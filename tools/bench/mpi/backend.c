/* MPI's default error handler ends the job on any failure. */
#include "../backend.h"

#include "../support.h"

#include <limits.h>
#include <mpi.h>
#include <stdlib.h>

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(Name) MPI_##Name##_init
#elif defined(OPEN_MPI)
#include <mpi-ext.h>
#define PERSISTENT(Name) MPIX_##Name##_init
#else
#error "the benchmark needs persistent collectives: MPI 4, or Open MPI 4"
#endif

struct bench_call {
    bench_collective collective;
    bench_mode mode;
    void *send, *receive;
    int count, root;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Request request;
    bool owns_type;
    int *counts, *displacements;
    MPI_Datatype *types;
};

void bench_share(const bench_group *, const void *mine, void *all, size_t bytes)
{
    MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD);
}

void *bench_special_create(const bench_group *, size_t bytes)
{
    void *buffer = nullptr;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "hiercoll_shared", "true"); /* an MPI ignores a key that it doesn't know */
    MPI_Alloc_mem((MPI_Aint)bytes, info, &buffer);
    MPI_Info_free(&info);
    return buffer;
}

void bench_special_destroy(const bench_group *, void *buffer) { MPI_Free_mem(buffer); }

/* Calls one collective in the form that `mode` needs; the persistent form only prepares. */
#define ISSUE(Name, name, ...)                                                                     \
    (mode == BENCH_BLOCKING      ? MPI_##Name(__VA_ARGS__)                                         \
     : mode == BENCH_NONBLOCKING ? MPI_I##name(__VA_ARGS__, &c->request)                           \
                                 : PERSISTENT(Name)(__VA_ARGS__, MPI_INFO_NULL, &c->request))

[[gnu::always_inline]] static inline int issue(bench_call *c, bench_mode mode, MPI_Comm comm)
{
    switch (c->collective) {
    case BENCH_BARRIER:
        return ISSUE(Barrier, barrier, comm);
    case BENCH_BCAST:
        return ISSUE(Bcast, bcast, c->receive, c->count, c->type, c->root, comm);
    case BENCH_REDUCE:
        return ISSUE(Reduce, reduce, c->send, c->receive, c->count, c->type, c->op, c->root, comm);
    case BENCH_ALLREDUCE:
        return ISSUE(Allreduce, allreduce, c->send, c->receive, c->count, c->type, c->op, comm);
    case BENCH_GATHER:
        return ISSUE(Gather, gather, c->send, c->count, c->type, c->receive, c->count, c->type,
                     c->root, comm);
    case BENCH_GATHERV:
        return ISSUE(Gatherv, gatherv, c->send, c->count, c->type, c->receive, c->counts,
                     c->displacements, c->type, c->root, comm);
    case BENCH_SCATTER:
        return ISSUE(Scatter, scatter, c->send, c->count, c->type, c->receive, c->count, c->type,
                     c->root, comm);
    case BENCH_SCATTERV:
        return ISSUE(Scatterv, scatterv, c->send, c->counts, c->displacements, c->type, c->receive,
                     c->count, c->type, c->root, comm);
    case BENCH_ALLGATHER:
        return ISSUE(Allgather, allgather, c->send, c->count, c->type, c->receive, c->count,
                     c->type, comm);
    case BENCH_ALLGATHERV:
        return ISSUE(Allgatherv, allgatherv, c->send, c->count, c->type, c->receive, c->counts,
                     c->displacements, c->type, comm);
    case BENCH_ALLTOALL:
        return ISSUE(Alltoall, alltoall, c->send, c->count, c->type, c->receive, c->count, c->type,
                     comm);
    case BENCH_ALLTOALLV:
        return ISSUE(Alltoallv, alltoallv, c->send, c->counts, c->displacements, c->type,
                     c->receive, c->counts, c->displacements, c->type, comm);
    case BENCH_ALLTOALLW:
        return ISSUE(Alltoallw, alltoallw, c->send, c->counts, c->displacements, c->types,
                     c->receive, c->counts, c->displacements, c->types, comm);
    case BENCH_REDUCE_SCATTER:
        return ISSUE(Reduce_scatter, reduce_scatter, c->send, c->receive, c->counts, c->type, c->op,
                     comm);
    case BENCH_REDUCE_SCATTER_BLOCK:
        return ISSUE(Reduce_scatter_block, reduce_scatter_block, c->send, c->receive, c->count,
                     c->type, c->op, comm);
    case BENCH_SCAN:
        return ISSUE(Scan, scan, c->send, c->receive, c->count, c->type, c->op, comm);
    default:
        return ISSUE(Exscan, exscan, c->send, c->receive, c->count, c->type, c->op, comm);
    }
}

static void choose_type_and_op(bench_call *call, const bench_cell *cell)
{
    const MPI_Datatype types[BENCH_TYPES] = {
        MPI_INT8_T,          MPI_INT16_T,          MPI_INT32_T,  MPI_INT64_T,   MPI_UINT8_T,
        MPI_UINT16_T,        MPI_UINT32_T,         MPI_UINT64_T, MPI_FLOAT,     MPI_DOUBLE,
        MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_2INT,     MPI_FLOAT_INT,
    };
    const MPI_Op ops[BENCH_OPS] = {
        MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,  MPI_LAND,   MPI_LOR,
        MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MINLOC, MPI_MAXLOC,
    };
    call->type = types[cell->type];
    call->op = ops[cell->op];
    call->count = (int)cell->count;
    call->owns_type = cell->stride > 1;
    if (!call->owns_type)
        return;
    MPI_Datatype vector;
    MPI_Type_vector(call->count, 1, (int)cell->stride, call->type, &vector);
    MPI_Type_create_resized(vector, 0, (MPI_Aint)(bench_cell_bytes(cell) * cell->stride),
                            &call->type);
    MPI_Type_free(&vector);
    MPI_Type_commit(&call->type);
    call->count = 1;
}

bench_call *bench_call_create(const bench_group *group, const bench_cell *cell, int root,
                              void *send, void *receive)
{
    size_t ranks = (size_t)group->size, spacing = bench_block_spacing(cell);
    if (cell->count > INT_MAX || spacing * (ranks - 1) > INT_MAX)
        return nullptr;
    bench_call *call = bench_allocate(1, sizeof *call);
    *call = (bench_call){
        .collective = cell->collective,
        .mode = cell->mode,
        .send = send ? send : MPI_IN_PLACE,
        .receive = receive ? receive : MPI_IN_PLACE,
        .root = root,
        .counts = bench_allocate(ranks, sizeof(int)),
        .displacements = bench_allocate(ranks, sizeof(int)),
        .types = bench_allocate(ranks, sizeof(MPI_Datatype)),
    };
    choose_type_and_op(call, cell);
    for (size_t rank = 0; rank < ranks; rank++) {
        call->counts[rank] = call->count;
        call->displacements[rank] = (int)(rank * spacing);
        call->types[rank] = call->type;
    }
    if (call->mode == BENCH_PERSISTENT)
        issue(call, BENCH_PERSISTENT, MPI_COMM_WORLD);
    return call;
}

void bench_call_destroy(bench_call *call)
{
    if (call->mode == BENCH_PERSISTENT)
        MPI_Request_free(&call->request);
    if (call->owns_type)
        MPI_Type_free(&call->type);
    free(call->counts);
    free(call->displacements);
    free(call->types);
    free(call);
}

void bench_call_start(bench_call *call)
{
    if (call->mode == BENCH_PERSISTENT)
        MPI_Start(&call->request);
    else
        issue(call, BENCH_NONBLOCKING, MPI_COMM_WORLD);
}

void bench_call_wait(bench_call *call) { MPI_Wait(&call->request, MPI_STATUS_IGNORE); }

static void run_on_duplicate(bench_call *call)
{
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    issue(call, BENCH_BLOCKING, copy);
    MPI_Comm_free(&copy);
}

bool bench_call_run(bench_call *call)
{
    if (call->mode == BENCH_BLOCKING) {
        issue(call, BENCH_BLOCKING, MPI_COMM_WORLD);
    } else if (call->mode == BENCH_DUP) {
        run_on_duplicate(call);
    } else {
        bench_call_start(call);
        bench_call_wait(call);
    }
    return true;
}
