/* The loop that every vector kernel shares, for whichever instruction set is being compiled. */
#ifndef HC_CORE_KERNELS_FOLD_H
#define HC_CORE_KERNELS_FOLD_H

#include "core/ops.h"

#include <string.h>

#if defined __AVX512F__
#define HC_INSTRUCTION_SET "avx512"
#define HC_VECTOR_BYTES 64
#elif defined __AVX2__
#define HC_INSTRUCTION_SET "avx2"
#define HC_VECTOR_BYTES 32
#elif defined __ARM_NEON
#define HC_INSTRUCTION_SET "neon"
#define HC_VECTOR_BYTES 16
#else
#define HC_INSTRUCTION_SET "baseline"
#define HC_VECTOR_BYTES 16
#endif

#define HC_VECTOR __attribute__((vector_size(HC_VECTOR_BYTES)))
#ifdef HC_SHARED_LOOPS /* instrumenting a copy of the loops for each kernel takes minutes */
#define HC_INLINE [[gnu::noinline, maybe_unused]] static
#else
#define HC_INLINE [[gnu::always_inline]] static inline
#endif

typedef uint64_t hc_lanes HC_VECTOR; /* any vector, as bits */

/* Constant in each kernel, so that it is all inlined. */
struct hc_fold {
    hc_lanes (*combine)(hc_lanes, hc_lanes);
    hc_lanes (*finish)(hc_lanes); /* applied once, to the result */
    size_t unit;
};

/* A whole vector, or at most 16 bytes followed by zeros. */
HC_INLINE hc_lanes hc_load(const void *base, size_t at, size_t bytes)
{
    if (bytes == HC_VECTOR_BYTES) {
        hc_lanes whole;
        memcpy(&whole, (const char *)base + at, sizeof whole);
        return whole;
    }
    uint64_t words[2] = {};
    memcpy(words, (const char *)base + at, bytes);
    return (hc_lanes){words[0], words[1]};
}

HC_INLINE void hc_store(void *base, size_t at, size_t bytes, hc_lanes lanes)
{
    uint64_t words[2] = {lanes[0], lanes[1]};
    memcpy((char *)base + at, bytes == HC_VECTOR_BYTES ? (void *)&lanes : words, bytes);
}

HC_INLINE void hc_fold_once(struct hc_fold fold, void *result, const void *const *operands,
                            size_t count, size_t at, size_t bytes)
{
    hc_lanes lanes = fold.combine(hc_load(operands[0], at, bytes), hc_load(operands[1], at, bytes));
    for (size_t i = 2; __builtin_expect(i < count, 0); i++)
        lanes = fold.combine(lanes, hc_load(operands[i], at, bytes));
    hc_store(result, at, bytes, fold.finish(lanes));
}

/* Four vectors at a time, which hides the loop over the operands. Returns how far it got. */
HC_INLINE size_t hc_fold_bulk(struct hc_fold fold, void *result, const void *const *operands,
                              size_t count, size_t bytes)
{
    enum { WAYS = 4, V = HC_VECTOR_BYTES };
    const void *first = operands[0], *second = operands[1];
    size_t at = 0;
    for (; bytes - at >= WAYS * V; at += WAYS * V) {
        hc_lanes lanes[WAYS];
#pragma GCC unroll 4
        for (size_t way = 0; way < WAYS; way++)
            lanes[way] =
                fold.combine(hc_load(first, at + way * V, V), hc_load(second, at + way * V, V));
        for (size_t i = 2; __builtin_expect(i < count, 0); i++) {
#pragma GCC unroll 4
            for (size_t way = 0; way < WAYS; way++)
                lanes[way] = fold.combine(lanes[way], hc_load(operands[i], at + way * V, V));
        }
#pragma GCC unroll 4
        for (size_t way = 0; way < WAYS; way++)
            hc_store(result, at + way * V, V, fold.finish(lanes[way]));
    }
    return at;
}

/* The tail goes through the same vector operation, so an element's position can't matter. */
HC_INLINE void hc_fold(struct hc_fold fold, void *result, const void *const *operands, size_t count,
                       size_t bytes)
{
    size_t word = fold.unit > 8 ? fold.unit : 8, at = 0;
    if (__builtin_expect(bytes == word, 1)) {
        hc_fold_once(fold, result, operands, count, 0, word);
        return;
    }
    if (bytes >= HC_VECTOR_BYTES)
        at = hc_fold_bulk(fold, result, operands, count, bytes);
#pragma GCC unroll 1
    for (; bytes - at >= HC_VECTOR_BYTES; at += HC_VECTOR_BYTES)
        hc_fold_once(fold, result, operands, count, at, HC_VECTOR_BYTES);
#pragma GCC unroll 1
    for (; bytes - at >= word; at += word)
        hc_fold_once(fold, result, operands, count, at, word);
    if (fold.unit == word)
        return;
#pragma GCC unroll 1
    for (; at < bytes; at += fold.unit)
        hc_fold_once(fold, result, operands, count, at, fold.unit);
}

#endif
