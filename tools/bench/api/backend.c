#include "../backend.h"

#include "../support.h"

#include <hiercoll.h>
#include <stdlib.h>

static_assert((int)BENCH_COLLECTIVES == (int)HIERCOLL_COLLECTIVE_COUNT &&
                  (int)BENCH_ALLTOALLW == (int)HIERCOLL_ALLTOALLW,
              "the two lists of collectives are in one order");

struct bench_call {
    hiercoll_context *context;
    bench_mode mode;
    hiercoll_request *request;
    hiercoll_call call;
    size_t *counts;
    ptrdiff_t *displacements;
    const hiercoll_type **types;
};

static void require(hiercoll_status status)
{
    if (status == HIERCOLL_OK)
        return;
    bench_log("a call failed: %s", hiercoll_status_string(status));
    exit(EXIT_FAILURE);
}

static bool accepted(hiercoll_status status)
{
    if (status != HIERCOLL_NOT_SUPPORTED)
        require(status);
    return status == HIERCOLL_OK;
}

void bench_share(const bench_group *group, const void *mine, void *all, size_t bytes)
{
    require(hiercoll_allgather(group->context, mine, all, bytes, HIERCOLL_BYTE));
}

void *bench_special_create(const bench_group *group, size_t bytes)
{
    void *buffer;
    return hiercoll_alloc(hiercoll_context_runtime(group->context), bytes, &buffer) ? nullptr
                                                                                    : buffer;
}

void bench_special_destroy(const bench_group *group, void *buffer)
{
    hiercoll_free(hiercoll_context_runtime(group->context), buffer);
}

static hiercoll_buffer describe_block(const bench_cell *cell)
{
    static const hiercoll_type *const types[BENCH_TYPES] = {
        HIERCOLL_INT8,        HIERCOLL_INT16,       HIERCOLL_INT32,         HIERCOLL_INT64,
        HIERCOLL_UINT8,       HIERCOLL_UINT16,      HIERCOLL_UINT32,        HIERCOLL_UINT64,
        HIERCOLL_FLOAT,       HIERCOLL_DOUBLE,      HIERCOLL_FLOAT_COMPLEX, HIERCOLL_DOUBLE_COMPLEX,
        HIERCOLL_INT32_INT32, HIERCOLL_FLOAT_INT32,
    };
    if (cell->stride == 1)
        return (hiercoll_buffer){.count = cell->count, .type = types[cell->type]};
    ptrdiff_t step = (ptrdiff_t)(cell->stride * bench_type_size(cell->type));
    const hiercoll_type *vector, *block;
    require(hiercoll_type_vector(cell->count, 1, step, types[cell->type], &vector));
    require(hiercoll_type_resized(vector, 0, step * (ptrdiff_t)cell->count, &block));
    hiercoll_type_free(vector);
    return (hiercoll_buffer){.count = 1, .type = block};
}

static hiercoll_buffer describe_blocks(bench_call *call, const bench_cell *cell, size_t ranks)
{
    hiercoll_buffer side = describe_block(cell);
    side.counts = call->counts = bench_allocate(ranks, sizeof(size_t));
    side.displacements = call->displacements = bench_allocate(ranks, sizeof(ptrdiff_t));
    side.types = call->types = bench_allocate(ranks, sizeof(hiercoll_type *));
    for (size_t rank = 0; rank < ranks; rank++) {
        call->counts[rank] = side.count;
        call->displacements[rank] = (ptrdiff_t)(rank * bench_block_spacing(cell));
        call->types[rank] = side.type;
    }
    return side;
}

bench_call *bench_call_create(const bench_group *group, const bench_cell *cell, int root,
                              void *send, void *receive)
{
    static const hiercoll_op *const ops[BENCH_OPS] = {
        HIERCOLL_SUM,  HIERCOLL_PROD, HIERCOLL_MIN, HIERCOLL_MAX,  HIERCOLL_LAND,   HIERCOLL_LOR,
        HIERCOLL_LXOR, HIERCOLL_BAND, HIERCOLL_BOR, HIERCOLL_BXOR, HIERCOLL_MINLOC, HIERCOLL_MAXLOC,
    };
    bench_call *call = bench_allocate(1, sizeof *call);
    call->context = group->context;
    call->mode = cell->mode;
    hiercoll_buffer side = describe_blocks(call, cell, (size_t)group->size);
    call->call =
        (hiercoll_call){(hiercoll_collective)cell->collective, root, ops[cell->op], side, side};
    call->call.send.data = send ? send : HIERCOLL_IN_PLACE;
    call->call.receive.data = receive ? receive : HIERCOLL_IN_PLACE;
    if (call->mode != BENCH_PERSISTENT ||
        accepted(hiercoll_prepare(call->context, &call->call, &call->request)))
        return call;
    call->request = nullptr;
    bench_call_destroy(call);
    return nullptr;
}

void bench_call_destroy(bench_call *call)
{
    if (call->mode == BENCH_PERSISTENT)
        hiercoll_request_free(call->request);
    hiercoll_type_free(call->call.receive.type);
    free(call->counts);
    free(call->displacements);
    free(call->types);
    free(call);
}

static hiercoll_status start(bench_call *call)
{
    if (call->mode == BENCH_PERSISTENT)
        return hiercoll_restart(call->request);
    return hiercoll_start(call->context, &call->call, &call->request);
}

void bench_call_start(bench_call *call) { require(start(call)); }

void bench_call_wait(bench_call *call)
{
    require(hiercoll_wait(call->request));
    if (call->mode == BENCH_NONBLOCKING)
        hiercoll_request_free(call->request);
}

static bool run_on_duplicate(bench_call *call)
{
    hiercoll_context *copy;
    require(hiercoll_context_split(call->context, 0, 0, &copy));
    bool ran = accepted(hiercoll_run(copy, &call->call));
    hiercoll_context_destroy(copy);
    return ran;
}

bool bench_call_run(bench_call *call)
{
    if (call->mode == BENCH_BLOCKING)
        return accepted(hiercoll_run(call->context, &call->call));
    if (call->mode == BENCH_DUP)
        return run_on_duplicate(call);
    if (!accepted(start(call)))
        return false;
    bench_call_wait(call);
    return true;
}
