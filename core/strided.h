/* Copies of short and evenly spaced blocks, for which a call to memcpy would cost the most. */
#ifndef HC_CORE_STRIDED_H
#define HC_CORE_STRIDED_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Copies between `width` and twice `width` bytes. */
static inline void hc_copy_ends(uintptr_t to, uintptr_t from, size_t bytes, size_t width)
{
    memcpy((void *)to, (const void *)from, width);
    memcpy((void *)(to + bytes - width), (const void *)(from + bytes - width), width);
}

static inline void hc_copy_run(uintptr_t to, uintptr_t from, size_t bytes)
{
    if (bytes - 8 <= 8)
        hc_copy_ends(to, from, bytes, 8);
    else if (bytes - 4 <= 4)
        hc_copy_ends(to, from, bytes, 4);
    else if (bytes - 16 <= 16)
        hc_copy_ends(to, from, bytes, 16);
    else
        memcpy((void *)to, (const void *)from, bytes);
}

void hc_copy_strided(uintptr_t to, uintptr_t to_stride, uintptr_t from, uintptr_t from_stride,
                     size_t bytes, size_t count);

#endif
