#include "transports/shm/heap.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* First fit, in a list of the extents in use that is sorted by offset. */
static void *take(struct hc_arena *arena, struct hc_extent *extent)
{
    int descriptor = arena->address.descriptor;
    if (!arena->heap)
        arena->heap = hc_arena_map_part(descriptor, HC_ARENA_BYTES, HC_HEAP_BYTES, true);
    struct hc_extent **link = &arena->heap_extents;
    for (; *link && extent->offset + extent->bytes > (*link)->offset; link = &(*link)->next)
        extent->offset = (*link)->offset + (*link)->bytes;
    if (!arena->heap || extent->offset + extent->bytes > HC_HEAP_BYTES ||
        hc_arena_reserve(arena, HC_ARENA_BYTES + extent->offset, extent->bytes))
        return nullptr;
    extent->next = *link;
    *link = extent;
    return arena->heap + extent->offset;
}

void *hc_heap_take(struct hc_arena *arena, size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    struct hc_extent *extent =
        arena->has_heap && bytes <= HC_HEAP_BYTES ? calloc(1, sizeof *extent) : nullptr;
    if (!extent)
        return nullptr;
    extent->bytes = (bytes + page - 1) / page * page;
    hc_arena_lock(arena);
    void *memory = take(arena, extent);
    hc_arena_unlock(arena);
    if (!memory)
        free(extent);
    return memory;
}

bool hc_heap_give(struct hc_arena *arena, void *memory)
{
    size_t offset = hc_heap_offset(arena, memory);
    if (offset >= HC_HEAP_BYTES)
        return false;
    hc_arena_lock(arena);
    struct hc_extent **link = &arena->heap_extents;
    while (*link && (*link)->offset != offset)
        link = &(*link)->next;
    struct hc_extent *extent = *link;
    if (extent) {
        *link = extent->next;
        (void)hc_arena_unreserve(arena, HC_ARENA_BYTES + offset, extent->bytes);
    }
    hc_arena_unlock(arena);
    free(extent);
    return true;
}

void hc_heap_destroy(struct hc_arena *arena)
{
    if (arena->heap && !arena->heap_extents)
        munmap(arena->heap, HC_HEAP_BYTES);
    hc_extents_free(arena->heap_extents);
}

const char *hc_heap_of(struct hc_arena_view *view)
{
    char *heap = atomic_load(&view->heap), *earlier = nullptr;
    if (heap || !(heap = hc_arena_map_peer(&view->address, HC_ARENA_BYTES, HC_HEAP_BYTES, false)))
        return heap;
    if (atomic_compare_exchange_strong(&view->heap, &earlier, heap))
        return heap;
    munmap(heap, HC_HEAP_BYTES);
    return earlier;
}
