#include "core/log.h"
#include "core/runtime.h"
#include "transports/shm/heap.h"

#include <stdlib.h>

enum { ALIGNMENT = 64 };

hiercoll_status hiercoll_alloc(hiercoll_runtime *runtime, size_t bytes, void **memory)
{
    if (!runtime || !memory)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "hiercoll_alloc: an argument is NULL");
    /* Less than this is copied in any case. */
    *memory = runtime->arena.base && bytes > HC_LONGEST_SHORT_MESSAGE
                  ? hc_heap_take(&runtime->arena, bytes)
                  : nullptr;
    if (!*memory && posix_memalign(memory, ALIGNMENT, bytes ? bytes : 1))
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "hiercoll_alloc: no memory for %zu bytes", bytes);
    return HIERCOLL_OK;
}

void hiercoll_free(hiercoll_runtime *runtime, void *memory)
{
    if (runtime && !hc_heap_give(&runtime->arena, memory))
        free(memory);
}
