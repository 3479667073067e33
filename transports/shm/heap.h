/* Users' buffers in the far part of the arena's file, which peers read where they lie. Few programs
 * have any, so both sides map that part only on first need. */
#ifndef HC_TRANSPORTS_SHM_HEAP_H
#define HC_TRANSPORTS_SHM_HEAP_H

#include "transports/shm/arena.h"

/* NULL if there is no room. */
void *hc_heap_take(struct hc_arena *arena, size_t bytes);
/* False if `memory` is not from hc_heap_take. */
bool hc_heap_give(struct hc_arena *arena, void *memory);
/* Memory that was never given back stays usable. */
void hc_heap_destroy(struct hc_arena *arena);

/* The peer's heap, or NULL with errno set. */
const char *hc_heap_of(struct hc_arena_view *view);

/* Where `memory` lies in the heap: HC_HEAP_BYTES or more if it doesn't. */
static inline size_t hc_heap_offset(const struct hc_arena *arena, const void *memory)
{
    const char *heap = atomic_load_explicit(&arena->heap, memory_order_relaxed);
    return heap ? (uintptr_t)memory - (uintptr_t)heap : HC_HEAP_BYTES;
}

#endif
