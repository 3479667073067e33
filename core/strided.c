#include "core/strided.h"

#include "core/inline.h"

struct blocks {
    uintptr_t to, to_stride, from, from_stride;
    size_t bytes, count;
};

enum { WAYS = 8 };

typedef uint32_t four_words __attribute__((vector_size(16)));
typedef uint64_t two_words __attribute__((vector_size(16)));

HC_INLINE uint32_t load_4(uintptr_t from)
{
    uint32_t word;
    memcpy(&word, (const void *)from, sizeof word);
    return word;
}

HC_INLINE uint64_t load_8(uintptr_t from)
{
    uint64_t word;
    memcpy(&word, (const void *)from, sizeof word);
    return word;
}

/* With a constant `width`, a block is one or two moves. */
HC_INLINE void copy_by(struct blocks b, size_t width)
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

/* Processors load faster than they store, so words are stored 16 bytes at a time. */
HC_INLINE void gather(uintptr_t to, uintptr_t from, uintptr_t s, size_t width, size_t rounds)
{
    for (; rounds; rounds--, from += WAYS * s)
#pragma GCC unroll 4
        for (size_t i = 0; i < WAYS; i += 16 / width, to += 16) {
            uintptr_t at = from + i * s;
            two_words words = width == 8
                                  ? (two_words){load_8(at), load_8(at + s)}
                                  : (two_words)(four_words){load_4(at), load_4(at + s),
                                                            load_4(at + 2 * s), load_4(at + 3 * s)};
            memcpy((void *)to, &words, sizeof words);
        }
}

HC_INLINE void scatter(uintptr_t to, uintptr_t stride, uintptr_t from, size_t width, size_t rounds)
{
    uintptr_t offsets[] = {0, stride, 2 * stride, 3 * stride};
    /* Hidden, or the compiler adds the stride for each store, and those additions set the pace. */
    __asm__("" : "+r"(offsets[1]), "+r"(offsets[2]), "+r"(offsets[3]));
    for (rounds *= WAYS / 4; rounds; rounds--, to += 4 * stride, from += 4 * width)
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            memcpy((void *)(to + offsets[i]), (const void *)(from + i * width), width);
}

/* Out of line, so that their loops have the registers to themselves. */
[[gnu::noinline]] static void gather_words(uintptr_t to, uintptr_t from, uintptr_t stride,
                                           size_t width, size_t rounds)
{
    if (width == 8)
        gather(to, from, stride, 8, rounds);
    else
        gather(to, from, stride, 4, rounds);
}

[[gnu::noinline]] static void scatter_words(uintptr_t to, uintptr_t stride, uintptr_t from,
                                            size_t width, size_t rounds)
{
    if (width == 8)
        scatter(to, stride, from, 8, rounds);
    else
        scatter(to, stride, from, 4, rounds);
}

/* Blocks that are one word, with one side packed, are the common case. */
HC_INLINE void copy_words(struct blocks b, size_t width)
{
    size_t done = b.bytes == width ? b.count / WAYS * WAYS : 0;
    if (done && b.to_stride == width)
        gather_words(b.to, b.from, b.from_stride, width, done / WAYS);
    else if (done && b.from_stride == width)
        scatter_words(b.to, b.to_stride, b.from, width, done / WAYS);
    else
        done = 0;
    b.to += done * b.to_stride;
    b.from += done * b.from_stride;
    b.count -= done;
    copy_by(b, width);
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
        copy_words(b, 8);
    else if (bytes >= 4)
        copy_words(b, 4);
    else if (bytes >= 2)
        copy_by(b, 2);
    else
        copy_by(b, 1);
}
