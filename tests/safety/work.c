#include "tests/safety/work.h"

#include "tests/support/watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int64_t input(size_t rank, size_t index) { return (int64_t)((rank + 1) << 32 | index); }

static size_t step(const struct work *work) { return work->spaced ? 2 : 1; }

/* It gets past one injected failure. */
static int64_t *allocate(const struct work *work)
{
    void *memory = nullptr;
    size_t bytes = work->length * sizeof(int64_t);
    for (int tries = 0; work->special && !memory && tries < 2; tries++)
        hiercoll_alloc(hiercoll_context_runtime(work->context), bytes, &memory);
    if (!work->special)
        memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory && memory != MAP_FAILED && (uintptr_t)memory % 64 == 0);
    return memory;
}

static void release(const struct work *work, int64_t *memory)
{
    if (work->special)
        hiercoll_free(hiercoll_context_runtime(work->context), memory);
    else
        munmap(memory, work->length * sizeof *memory);
}

static bool has_rows(const struct work *work)
{
    return work->collective >= HIERCOLL_GATHER && work->collective < HIERCOLL_SCAN;
}

void work_begin(struct work *work)
{
    size_t rank = (size_t)hiercoll_context_rank(work->context);
    size_t blocks = has_rows(work) ? (size_t)hiercoll_context_size(work->context) : 1;
    work->length = blocks * work->count * step(work);
    work->send = allocate(work);
    work->receive = allocate(work);
    for (size_t i = 0; i < blocks * work->count; i++)
        work->send[i * step(work)] = input(rank, i);
    hiercoll_buffer send = {.data = work->send,
                            .count = work->count,
                            .type = work->spaced ? work->spaced : HIERCOLL_INT64};
    work->call = (hiercoll_call){work->collective, 0, HIERCOLL_SUM, send, send};
    if (work->collective != HIERCOLL_BCAST || rank != 0)
        work->call.receive.data = work->receive;
}

void work_spoil_input(struct work *work) { memset(work->send, -1, work->length * sizeof(int64_t)); }

static int64_t sum(size_t ranks, size_t index)
{
    int64_t total = 0;
    for (size_t rank = 0; rank < ranks; rank++)
        total += input(rank, index);
    return total;
}

static int64_t expected(const struct work *work, size_t rank, size_t size, size_t index)
{
    size_t count = work->count;
    switch (work->collective) {
    case HIERCOLL_BCAST:
        return input(0, index);
    case HIERCOLL_SCATTER:
        return input(0, rank * count + index);
    case HIERCOLL_GATHER:
    case HIERCOLL_ALLGATHER:
        return input(index / count, index % count);
    case HIERCOLL_ALLTOALL:
        return input(index / count, rank * count + index % count);
    case HIERCOLL_REDUCE_SCATTER_BLOCK:
        return sum(size, rank * count + index);
    case HIERCOLL_SCAN:
        return sum(rank + 1, index);
    default:
        return sum(size, index);
    }
}

static size_t result_blocks(hiercoll_collective collective, size_t rank, size_t size)
{
    switch (collective) {
    case HIERCOLL_BARRIER:
        return 0;
    case HIERCOLL_BCAST:
        return rank != 0;
    case HIERCOLL_REDUCE:
        return rank == 0;
    case HIERCOLL_GATHER:
        return rank == 0 ? size : 0;
    case HIERCOLL_ALLGATHER:
    case HIERCOLL_ALLTOALL:
        return size;
    default:
        return 1;
    }
}

hiercoll_status work_end(struct work *work, hiercoll_status status)
{
    size_t rank = (size_t)hiercoll_context_rank(work->context);
    size_t size = (size_t)hiercoll_context_size(work->context);
    size_t results = status ? 0 : work->count * result_blocks(work->collective, rank, size);
    for (size_t i = 0; i < results; i++)
        if (work->receive[i * step(work)] != expected(work, rank, size, i))
            test_fail("%s of %zu: element %zu is wrong on rank %zu",
                      hiercoll_collective_name(work->collective), work->count, i, rank);
    release(work, work->send);
    release(work, work->receive);
    return status;
}

hiercoll_status work_run(struct work work)
{
    work_begin(&work);
    hiercoll_status status = hiercoll_run(work.context, &work.call);
    work_spoil_input(&work);
    return work_end(&work, status);
}

hiercoll_status work_await(hiercoll_request *request)
{
    hiercoll_status status = hiercoll_wait(request);
    hiercoll_request_free(request);
    return status;
}
