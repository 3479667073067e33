#include "core/strided.h"

struct blocks {
    uintptr_t to, to_stride, from, from_stride;
    size_t bytes, count;
};

/* Inlined for each constant `width`, so that a block is one or two moves. */
__attribute__((always_inline)) static inline void copy_by(struct blocks b, size_t width)
{
    if (b.bytes == width) {
#pragma GCC unroll 4
        for (; b.count; b.count--, b.to += b.to_stride, b.from += b.from_stride)
            memcpy((void *)b.to, (const void *)b.from, width);
        return;
    }
    for (; b.count; b.count--, b.to += b.to_stride, b.from += b.from_stride)
        hc_copy_ends(b.to, b.from, b.bytes, width);
}

void hc_copy_strided(uintptr_t to, uintptr_t to_stride, uintptr_t from, uintptr_t from_stride,
                     size_t bytes, size_t count)
{
    struct blocks b = {to, to_stride, from, from_stride, bytes, count};
    if (bytes >= 128)
        for (; count; count--, to += to_stride, from += from_stride)
            memcpy((void *)to, (const void *)from, bytes);
    else if (bytes >= 64)
        copy_by(b, 64);
    else if (bytes >= 32)
        copy_by(b, 32);
    else if (bytes >= 16)
        copy_by(b, 16);
    else if (bytes >= 8)
        copy_by(b, 8);
    else if (bytes >= 4)
        copy_by(b, 4);
    else if (bytes >= 2)
        copy_by(b, 2);
    else
        copy_by(b, 1);
}
