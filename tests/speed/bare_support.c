/* What a bare loop's back end needs besides the loop. */
#include "tests/speed/bare.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

constexpr size_t HEAP_BYTES = (size_t)1 << 30;

const struct hc_kernels *bare_kernels;
size_t bare_heap_used;
static char *heaps;

void *bare_map(size_t bytes)
{
    void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    return memory;
}

[[gnu::constructor]] static void prepare(void)
{
    heaps = bare_map(2 * HEAP_BYTES);
    bare_kernels = hc_kernels_best();
}

void bench_share(const bench_group *group, const void *mine, void *all, size_t bytes)
{
    if (hiercoll_allgather(group->context, mine, all, bytes, HIERCOLL_BYTE))
        abort();
}

void *bench_special_create(const bench_group *group, size_t bytes)
{
    if (group->size != 2 || (bare_heap_used += bytes) > HEAP_BYTES)
        return nullptr;
    return heaps + (size_t)group->rank * HEAP_BYTES + bare_heap_used - bytes;
}

void bench_special_destroy(const bench_group *, void *) {}

void bench_call_destroy(bench_call *call) { free(call); }
void bench_call_start(bench_call *call) { bench_call_run(call); }
void bench_call_wait(bench_call *) {}
